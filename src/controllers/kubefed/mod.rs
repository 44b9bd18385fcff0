//! KubeFed: the operator that installs control planes, and the control plane itself.
//!
//! ```text
//! KubeFed ─operator─▶ Deployment running `kubefed`, set up by the KubeFedConfig
//!   KubeFedCluster + Secret ─members─▶ a client and a verdict for each cluster
//!   FederatedTypeConfig ─types─▶ a sync controller for each kind
//!   Federated<Kind> ─sync─▶ a copy in each placed member, and status back
//!   ReplicaSchedulingPreference ─scheduling─▶ the placement and overrides of a Federated<Kind>
//!   ServiceDNSRecord, IngressDNSRecord ─dns─▶ DNSEndpoint
//! KubeFedWebHook ─webhook::install─▶ Deployment running `kubefed-webhook`, its certificate and registration
//! ```

mod control_plane;
mod deployment;
mod dns;
mod federation;
pub mod kinds;
mod members;
mod operator;
pub mod placement;
mod ready;
mod scheduling;
mod service_status;
pub mod sync;
mod types;
mod webhook;

pub use self::control_plane::CONTROL_PLANE;
pub use self::operator::OPERATOR;
pub use self::webhook::WEBHOOK;
