//! The egress rules of agents whose target has been deleted. Their policies are the only remaining record of what the
//! team asked for.

use std::collections::{BTreeMap, BTreeSet};

use ipnet::IpNet;

use super::address::single;
use super::allow_list::listed_ranges;
use super::decide::narrow_to_policy;
use super::{AllowList, Answer, Destinations, Entries, Host, Origin, PolicyState, Ports};

pub struct Orphan {
    pub namespace: String,
    pub live: AllowList,
    /// The team's names whose addresses are among the `live` rules.
    pub resolved_team_hosts: Vec<Host>,
}

impl Orphan {
    /// What is open now, minus what `policy` no longer allows. `answers` are the DNS answers for the admin's own hosts.
    pub fn narrow(&self, policy: &PolicyState, answers: &BTreeMap<Host, Answer>) -> AllowList {
        let bound = policy.bound().policy;
        // Nothing records which address belongs to which name. So if one name is no longer allowed, all single
        // addresses are closed.
        let has_lost_host = self.resolved_team_hosts.iter().any(|host| bound.admit_host(host).is_err());
        let mut listed = listed_ranges(&self.live.team);
        listed.retain(|net| !has_lost_host || single(net).is_none());
        let dns: Vec<_> = self.live.team.iter().filter(|it| it.ports == Ports::tcp_and_udp(53)).cloned().collect();
        let entries = |texts: Vec<String>| Entries { field: "", limit: texts.len(), texts };
        let services = self.live.extra.iter().filter_map(|extra| match &extra.origin {
            Origin::Service(name) => Some(name.to_string()),
            Origin::Grant(_) | Origin::Unknown => None,
        });
        let presets = self.live.names.rules().into_iter().flat_map(|names| &names.presets);
        let presets: BTreeSet<_> = presets.map(|(name, _)| name.clone()).collect();
        let destinations = Destinations {
            namespace: self.namespace.clone(),
            services: entries(services.collect()),
            addresses: entries(listed.iter().map(IpNet::to_string).collect()),
            hosts: entries(self.live.team_hosts().iter().map(Host::to_string).collect()),
            presets: entries(presets.into_iter().collect()),
            name_servers: entries(listed_ranges(&dns).iter().flat_map(single).map(|it| it.to_string()).collect()),
        };
        narrow_to_policy(&self.live, &destinations, policy, answers)
    }
}
