//! What a target's agents may reach. Nothing here touches the network.
//!
//! ```text
//! the team's ip, hosts, name servers ─┐            ┌─▶ NetworkPolicy NAME        the team's destinations
//!                                     ├─▶ `decide` ┼─▶ NetworkPolicy NAME-pool   DNS, Azure DevOps, the admin's
//! the admin's policy, DNS answers ────┘            └─▶ CiliumNetworkPolicy NAME  names, under hostPolicy: cilium
//! ```

mod address;
mod cilium;
mod decide;
mod host;
mod policy;
mod policy_text;
mod ports;
#[cfg(test)]
mod properties;
mod rule;

pub use cilium::open_names;
pub use decide::{Egress, Inputs, LiveRules, decide, names_to_resolve};
pub use host::{Host, Lookup};
pub use policy::{HostPolicy, POLICY_NAME, Policy, default_policy_data};
pub use ports::{Ports, Protocol};
pub use rule::{Peer, Rule};
