//! What stays open of an `AllowList` under a `Limit`.
//!
//! Nothing here ever adds access, and a second narrowing by the same limit changes nothing. So it is safe wherever
//! paddock lacks what it needs to decide: under a broken policy, for a target that is gone, and beside another install.

use std::collections::BTreeMap;

use ipnet::IpNet;
use k8s_openapi::api::networking::v1::NetworkPolicySpec;
use serde::{Deserialize, Serialize};

use super::allow_list::{NameRules, denial, dns_rules, listed_ranges, resolvers};
use super::{
    AllowList, Coverage, Extra, Host, NameRule, Names, Origin, Peer, Ports, Rendered, Rule, cilium, network_policy,
    render,
};

/// The most that a target's agents may reach.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Limit {
    pub(super) allowed: AllowList,
    /// Where the enforcer follows names, it must keep these shut.
    pub(super) denied: Vec<IpNet>,
}

/// A `Limit` as another process reads it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredLimit {
    team: NetworkPolicySpec,
    shared: NetworkPolicySpec,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    extra: Option<(NetworkPolicySpec, String)>,
    cilium: Option<cilium::Spec>,
    team_hosts: Vec<String>,
    denied: Vec<String>,
}

impl Limit {
    /// The limit under which nothing new opens.
    pub fn frozen_at(live: AllowList) -> Self {
        Self { allowed: live, denied: Vec::new() }
    }

    pub fn to_text(&self) -> String {
        let Rendered { team, shared, extra, cilium } = render(&self.allowed, &BTreeMap::new());
        let extra = extra.map(|spec| (spec, Extra::record(&self.allowed.extra)));
        let team_hosts = self.allowed.team_hosts().iter().map(Host::to_string).collect();
        let denied = self.denied.iter().map(IpNet::to_string).collect();
        serde_json::json!(StoredLimit { team, shared, extra, cilium, team_hosts, denied }).to_string()
    }

    /// Reads what `to_text` writes.
    pub fn from_text(text: &str) -> Option<Self> {
        let StoredLimit { team, shared, extra, cilium, team_hosts, denied } = serde_json::from_str(text).ok()?;
        let team_hosts: Vec<_> = team_hosts.iter().flat_map(|host| Host::parse(host)).collect();
        let names = cilium.map_or(Names::AsAddresses, |spec| spec.names(&team_hosts));
        let extra = extra.map(|(spec, record)| Extra::read(&network_policy::read(&spec), &record)).unwrap_or_default();
        Some(Self {
            allowed: AllowList {
                team: network_policy::read(&team),
                shared: network_policy::read(&shared),
                extra,
                names,
            },
            denied: denied.iter().map(|net| net.parse().ok()).collect::<Option<_>>()?,
        })
    }

    /// The part of `open` that this limit allows too.
    pub fn narrow(&self, open: &AllowList) -> AllowList {
        let (team_limit, shared_limit) = (Coverage::of(&self.allowed.team), Coverage::of(&self.allowed.shared));
        // cdtarget-operator wrote a rule for every port when it could read none. No policy asks for that.
        let team = open.team.iter().flat_map(|rule| rule.within(&team_limit)).filter(|rule| rule.ports != Ports::all());
        let dns = dns_rules();
        let is_dns = |rule: &Rule| {
            dns.iter().any(|ours| ours.ports == rule.ports && rule.peers.iter().all(|peer| ours.peers.contains(peer)))
        };
        let others = open.shared.iter().filter(|rule| !is_dns(rule)).flat_map(|rule| rule.within(&shared_limit));
        let shared = dns.iter().cloned().chain(others).collect();
        let extra = open.extra.iter().filter_map(|extra| self.narrow_extra(extra)).collect();
        let mut narrowed = AllowList { team: team.collect(), shared, extra, names: Names::AsAddresses };
        if let Names::ByCilium(names) = &open.names {
            narrowed.names = Names::ByCilium(self.narrow_names(names, &narrowed));
        }
        narrowed
    }

    /// Only the same origin keeps such a rule open.
    fn narrow_extra(&self, open: &Extra) -> Option<Extra> {
        let limit = self.allowed.extra.iter().find(|it| it.origin == open.origin && it.origin != Origin::Unknown)?;
        let limit = Coverage::of(&limit.rules);
        Extra::new(open.origin.clone(), open.rules.iter().flat_map(|rule| rule.within(&limit)))
    }

    /// `staying` has the address rules that stay.
    fn narrow_names(&self, open: &NameRules, staying: &AllowList) -> NameRules {
        let none = NameRules::default();
        let limit = if let Names::ByCilium(names) = &self.allowed.names { names } else { &none };
        let team = NameRule {
            hosts: open.team.hosts.iter().filter(|host| limit.team.hosts.contains(host)).cloned().collect(),
            ports: open.team.ports.intersection(&limit.team.ports),
        };
        let lasting: Vec<_> = limit.platform.iter().chain([&limit.team]).collect();
        let platform = open.platform.iter().flat_map(|rule| names_within(rule, &lasting)).collect();
        let granted = open.granted.iter().flat_map(|(grant, rule)| {
            let same: Vec<_> = limit.granted.iter().filter(|(name, _)| name == grant).map(|(_, rule)| rule).collect();
            names_within(rule, &same).into_iter().map(|rule| (grant.clone(), rule))
        });
        let granted = granted.collect();

        // Denials only grow: by the admin's new ranges, and by the exceptions that the admin has withdrawn.
        let was_denied = |peer: &Peer| if let Peer::Block { net, .. } = peer { Some(*net) } else { None };
        let denied = open.denied.peers.iter().filter_map(was_denied).chain(self.denied.iter().copied()).collect();
        let mut opened = listed_ranges(&staying.shared);
        opened.retain(|net| !open.denied.peers.iter().any(|peer| peer.touches(net)));
        let ports = open.open().fold(open.denied.ports.clone(), |all, rule| all.union(&rule.ports));

        let still_open = resolvers(staying);
        let still_open = Coverage::of(&still_open);
        let resolvers = open.resolvers.iter().flat_map(|rule| rule.within(&still_open)).collect();
        NameRules { team, platform, granted, denied: denial(&denied, &opened, ports), resolvers }
    }
}

/// The part of `rule` that `limit` allows too, as a rule for each host.
fn names_within(rule: &NameRule, limit: &[&NameRule]) -> Vec<NameRule> {
    let allowed = |host| limit.iter().filter(|it| it.hosts.contains(host)).flat_map(|it| it.ports.ranges()).collect();
    let parts = rule
        .hosts
        .iter()
        .map(|host| NameRule { hosts: vec![host.clone()], ports: rule.ports.intersection(&allowed(host)) });
    parts.filter(|part| !part.is_empty()).collect()
}
