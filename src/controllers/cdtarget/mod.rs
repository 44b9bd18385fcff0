//! CDTarget: fenced Azure Pipelines agents.
//!
//! ```text
//! CDTarget ──owns──▶ NetworkPolicy NAME, NAME-pool, NAME-extra; Cilium's NAME     the fence, written first
//!    │               ConfigMap NAME-config, Deployment NAME                       the agents
//!    │               ScaledObject NAME, TriggerAuthentication NAME-trigger-auth   their scaling
//!    │               or, with `scaler: Builtin`, a Pod for each job              in place of the last three
//!    └──reads──▶ its token, proxy and CA Secrets; the admin's ConfigMap, CDTargetPolicies and EgressGrants; DNS; Services
//! ```
//!
//! No agent starts before its fence is in place, and the fence stays until the last agent has ended. Start reading
//! at `reconcile.rs`.

mod admin_policy;
mod agent_limit;
mod agent_pods;
mod alteration;
mod apply;
mod audit;
pub mod backends;
mod builtin;
mod cache;
mod cluster_services;
mod defaults;
mod deletion;
mod deployment;
mod deployment_pods;
pub mod egress;
mod failure;
mod fence_basis;
pub mod gateway;
pub mod inheritance;
mod installs;
mod keda;
mod large_passes;
pub mod limits;
mod metrics;
mod observe;
pub mod oversize;
mod permissions;
mod placeholder;
pub mod plan;
mod pod;
mod pod_trouble;
pub mod policies;
mod port_change;
mod probes;
pub mod proxy;
mod reconcile;
mod recovery;
mod resolver;
mod rulebook;
mod rulebook_status;
mod schedule;
mod secret_reads;
mod secrets;
mod services;
mod staleness;
mod status;
mod stored;
mod takeover;
pub mod target;
#[cfg(test)]
mod testing;
mod token_hints;
mod unowned;
mod validate;
mod warnings;
mod workload_identity;
mod yielding;

pub use self::agent_limit::{Claim, Share};
pub use self::alteration::POLICY_ALTERED;
pub use self::builtin::SERVER_NOT_ALLOWED;
pub use self::keda::{SCALED_OBJECT_CRD, stops_busy_agents};
pub use self::observe::Observed;
pub use self::secrets::TOKEN_MISSING;
pub use self::status::{ENTRIES_REFUSED, JOBS_WAITING, KEDA_STOPS_BUSY_AGENTS, PARALLEL_JOB_LIMIT};
pub use self::target::SCALED_TO_ZERO;
pub use self::validate::validate;
pub use self::warnings::WARNINGS;
use super::declaration::{Controller, Package};
use crate::api::{cdtarget, cdtarget_policy, connection_report, egress_grant};

pub const CONTROLLER: Controller = Controller {
    name: target::CONTROLLER_NAME,
    lease: "paddock",
    former_lease: None,
    package: Some(Package::Paddock),
    crds: || vec![cdtarget::crd(), cdtarget_policy::crd(), egress_grant::crd(), connection_report::crd()],
    user_kinds: &[("cnad.gofound.nl", "cdtargets")],
    permissions: permissions::all,
    run: |context, settings| Box::pin(reconcile::run(context, settings)),
};
