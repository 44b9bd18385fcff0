//! The inputs of a decision, and the findings that are reported to the team.

use std::collections::BTreeMap;

use k8s_openapi::jiff::Timestamp;

use super::{AllowList, Answer, Destinations, Host, HostRecord, PolicyState, Refusal, ServiceAnswer, ServiceName};

pub struct Inputs<'a> {
    pub destinations: &'a Destinations,
    pub policy: &'a PolicyState,
    pub has_cilium: bool,
    /// The namespace in which the gateway runs, or would run.
    pub gateway_namespace: &'a str,
    /// `hostPolicy` has changed to or from `gateway`, and some running agents still use the previous name server.
    pub has_agents_on_former_dns: bool,
    /// A name is missing until its first lookup ends.
    pub answers: &'a BTreeMap<Host, Answer>,
    /// A Service that has not been read keeps the rules that it has.
    pub services: &'a BTreeMap<ServiceName, ServiceAnswer>,
    /// `Findings::hosts` of the last decision.
    pub earlier_hosts: &'a BTreeMap<Host, HostRecord>,
    /// What is open now. Under a valid policy, `live.shared` matters only for agents that use the previous name server,
    /// and `live.team` is ignored.
    pub live: &'a AllowList,
    pub now: Timestamp,
}

/// What a decision reports to the team.
#[derive(Debug, Default)]
pub struct Findings {
    /// How many of the team's addresses and ranges are open, those of hosts included.
    pub open_addresses: usize,
    pub refused: Vec<Refusal>,
    /// The names whose addresses paddock tracks.
    pub hosts: BTreeMap<Host, HostRecord>,
    /// The team's names whose addresses are among its rules.
    pub resolved_team_hosts: Vec<Host>,
    pub open_services: Vec<ServiceName>,
    /// Why agents can still look up any name, under a `hostPolicy` that closes DNS.
    pub open_dns: Option<&'static str>,
}
