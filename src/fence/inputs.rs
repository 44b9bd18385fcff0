//! What a decision is made from, and what a team is told of it.

use std::collections::BTreeMap;

use k8s_openapi::jiff::Timestamp;

use super::{AllowList, Answer, Destinations, Host, HostRecord, PolicyState, Refusal, ServiceAnswer, ServiceName};

pub struct Inputs<'a> {
    pub destinations: &'a Destinations,
    pub policy: &'a PolicyState,
    pub has_cilium: bool,
    /// Where the gateway runs, or would.
    pub gateway_namespace: &'a str,
    /// `hostPolicy` has changed to or from `gateway`, and agents still run that have the name server from before.
    pub has_agents_on_former_dns: bool,
    /// A name is missing until its first lookup ends.
    pub answers: &'a BTreeMap<Host, Answer>,
    /// A Service that has not been read keeps the rules that it has.
    pub services: &'a BTreeMap<ServiceName, ServiceAnswer>,
    /// `Findings::hosts` of the last decision.
    pub earlier_hosts: &'a BTreeMap<Host, HostRecord>,
    /// What is open now. Under a valid policy, its `shared` matters only for agents on the former DNS, and its `team` never.
    pub live: &'a AllowList,
    pub now: Timestamp,
}

/// What a team is told of a decision.
#[derive(Debug, Default)]
pub struct Findings {
    /// How many of the team's addresses and ranges are open, those of hosts included.
    pub open_addresses: usize,
    pub refused: Vec<Refusal>,
    /// The names whose addresses are followed.
    pub hosts: BTreeMap<Host, HostRecord>,
    /// The team's names whose addresses are among its rules.
    pub resolved_team_hosts: Vec<Host>,
    pub open_services: Vec<ServiceName>,
    /// Why agents can still look up any name, under a `hostPolicy` that closes DNS.
    pub open_dns: Option<&'static str>,
}
