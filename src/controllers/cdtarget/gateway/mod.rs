//! Connects CDTargets to the gateway, which knows nothing about CDTargets.
//!
//! ```text
//! the operator ──keeper──▶ the gateway's Deployment, Service, disruption budget and NetworkPolicy
//!      └──writes──▶ each target's rules, on NetworkPolicy NAME-pool ──┐
//! the admin's ConfigMap, CDTargetPolicies and EgressGrants ───────────┼──serve──▶ the gateway's Directory
//! the agents' pods ───────────────────────────────────────────────────┘
//! ```

mod callers;
mod keeper;
mod objects;
mod serve;
mod switch;
mod targets;

pub(super) use keeper::{Demand, GatewayKeeper, GatewayState};
pub use objects::PROXY_SECRET;
pub use serve::serve;
pub(super) use switch::has_agents_on_former_dns;
