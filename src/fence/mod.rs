//! What a target's agents may reach. It is pure: no client, no clock, and no resource of ours.
//!
//! ```text
//! the ConfigMap, team policies, grants ─effective─▶ PolicyState
//!
//! Destinations  the team's entries ──┐                            ┌─▶ NetworkPolicy NAME        the team's addresses
//! PolicyState   the admin's limits ──┼─decide─▶ AllowList ─render─┼─▶ NetworkPolicy NAME-pool   what all agents get,
//!                                    │                            │                             and the gateway's rules
//! DNS answers and Services ──────────┤                            ├─▶ NetworkPolicy NAME-extra  grants and Services
//! what is open now ──────────────────┘                            └─▶ CiliumNetworkPolicy NAME  names, under Cilium
//! ```

mod address;
mod allow_list;
mod answers;
pub mod cilium;
mod decide;
mod destinations;
mod difference;
mod draft;
mod extra;
mod gateway;
#[cfg(test)]
mod gateway_tests;
mod grant;
mod host;
mod inputs;
mod lookup;
mod name_rules;
mod name_servers;
mod narrow;
pub mod network_policy;
mod orphan;
mod pasted;
mod policy;
mod policy_keys;
mod policy_state;
mod policy_text;
mod ports;
mod presets;
#[cfg(test)]
mod properties;
mod render;
mod rule;
mod service;
mod service_name;
mod suggest;
mod team_policy;

pub use address::{parse as parse_address, starred_range};
pub use allow_list::{AllowList, Names};
pub use answers::{Answer, HostRecord, Retiring};
pub use decide::{Decision, decide, limit, names_to_resolve, services_to_read};
pub use destinations::{Destinations, Entries, Refusal};
pub use difference::{ANY_PUBLIC_HOST, Access, Part};
pub use extra::{Extra, Origin};
pub use gateway::{Basis, Denial, GatewayRules, Resolved};
pub use host::Host;
pub use inputs::{Findings, Inputs};
pub use lookup::{Lookup, QueryName};
pub use name_rules::{Listing, NameRule, NameRules};
pub use name_servers::{Door, GATEWAY_NAME, gateway_labels, gateway_namespace, name_server_rules};
pub use narrow::Limit;
pub use orphan::Orphan;
pub use policy::{Enforcement, Grant, PUBLIC_ENTRA, Policy};
pub use policy_keys::policy_keys;
pub use policy_state::{POLICY_NAME, PolicyState, ServerVerdict, default_policy_data};
pub use policy_text::Fault;
pub use ports::{Ports, Protocol};
pub use presets::Presets;
pub use render::{Rendered, render, render_for_cilium};
pub use rule::{Coverage, Peer, Rule};
pub use service::{Backend, ServiceAnswer};
pub use service_name::ServiceName;
pub use suggest::{Needs, Suggestion};
pub use team_policy::{Selection, TeamPolicy, effective, select};
