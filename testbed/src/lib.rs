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
pub mod gateway;
pub mod keda;
pub mod kubelet;
mod network;
pub mod olm;
mod operator;
mod process;
pub mod tenants;
pub mod webhook;

pub use api::{Api, PATIENCE, Refusal, condition, eventually, parse_yaml, within};
pub use audit::{AUDIT_ANSWERS_ONLY, Request};
pub use control_plane::{ControlPlane, USUAL_CONTROLLERS};
pub use etcd::Etcd;
pub use fixtures::{fixture, peer, repository, skip};
pub use network::{Network, lend_sockets};
pub use operator::{Operator, Tenant, block_on, built, keda_crds, manifests, open_crd, shared_plane, use_programs_in};
pub use process::{Process, Scratch, find_program, free_port, process_figure, program};

#[allow(deprecated, reason = "the same provider as paddock's")]
fn tls_provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Call before building any TLS client or server.
pub fn install_tls_provider() {
    let _ = tls_provider().install_default();
}
