//! A real control plane on loopback, and the stand-ins that paddock is tested with.

mod api;
mod audit;
pub mod azure;
pub mod chaos;
pub mod compatibility;
mod control_plane;
pub mod dns;
mod etcd;
pub mod federation;
mod fixtures;
pub mod keda;
pub mod kubelet;
mod operator;
mod process;
pub mod tenants;
pub mod webhook;

pub use api::{Api, PATIENCE, Refusal, condition, eventually, parse_yaml, within};
pub use audit::{AUDIT_ANSWERS_ONLY, Request};
pub use control_plane::{ControlPlane, USUAL_CONTROLLERS};
pub use etcd::Etcd;
pub use fixtures::{fixture, peer, repository, skip};
pub use operator::{Operator, Tenant, block_on, built, keda_crds, manifests, open_crd, shared_plane, use_programs_in};
pub use process::{Process, Scratch, find_program, free_port, process_figure, program};

/// Call before building any TLS client or server.
#[allow(deprecated, reason = "the same provider as paddock's")]
pub fn install_tls_provider() {
    let _ = rustls::crypto::ring::default_provider().install_default();
}
