//! CDTarget: fenced Azure Pipelines agents.
//!
//! ```text
//! CDTarget ──owns──▶ NetworkPolicy NAME, NAME-pool; CiliumNetworkPolicy NAME      the fence, written first
//!    │               ConfigMap NAME-config, Deployment NAME                       the agents
//!    │               ScaledObject NAME, TriggerAuthentication NAME-trigger-auth   their scaling
//!    │               or, with `scaler: Builtin`, a Pod for each job              in place of the last three
//!    └──reads──▶ its token, proxy and CA Secrets; the admin's ConfigMap; DNS
//! ```
//!
//! No agent starts before its fence is in place, and the fence stays until the last agent has ended.

mod admin_policy;
mod apply;
mod builtin;
mod deployment;
pub mod egress;
mod keda;
mod metrics;
mod observe;
mod permissions;
pub mod plan;
mod pod;
mod reconciler;
mod report;
mod resolver;
mod resource;
mod secrets;
pub mod target;

pub use resolver::Dns;

use crate::api::cdtarget;
use crate::runtime::{Controller, Kind, Package};

pub const CDTARGET: Kind = Kind::new("cnad.gofound.nl/v1alpha1", "CDTarget", "cdtargets");
pub const CILIUM_POLICY: Kind = Kind::new("cilium.io/v2", "CiliumNetworkPolicy", "ciliumnetworkpolicies");
const NAME: &str = "cdtarget";

pub const CONTROLLER: Controller = Controller {
    name: NAME,
    package: Some(Package::Paddock),
    crds: || vec![cdtarget::crd()],
    user_kinds: &[("cnad.gofound.nl", "cdtargets")],
    permissions: permissions::all,
    run: |context| Box::pin(reconciler::run(context)),
};
