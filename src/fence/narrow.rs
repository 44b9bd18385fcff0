//! What stays open of an `AllowList` under a `Limit`.
//!
//! Nothing here ever adds access, and narrowing twice by the same limit changes nothing more. So it is safe to use
//! wherever paddock lacks the inputs for a full decision: under a broken policy, for a deleted target, and when another
//! paddock install serves the same target.

use std::collections::BTreeMap;

use ipnet::IpNet;
use k8s_openapi::api::networking::v1::NetworkPolicySpec;
use serde::{Deserialize, Serialize};

use super::address;
use super::allow_list::{denial, listed_ranges, resolvers};
use super::name_rules::{Lookups, NameRules};
use super::name_servers::{cluster_dns_rules, gateway_namespace, is_cluster_dns_rule};
use super::policy::Unlisted;
use super::{
    AllowList, Coverage, Extra, GatewayRules, Host, NameRule, Names, Origin, Peer, Ports, Rendered, Rule, cilium,
    network_policy, render,
};

/// The most that a target's agents may reach.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Limit {
    pub(super) allowed: AllowList,
    /// The ranges that Cilium or the gateway must block, whatever a name resolves to.
    pub(super) denied: Vec<IpNet>,
}

/// A `Limit` in the serialized form that another process reads.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredLimit {
    team: NetworkPolicySpec,
    shared: NetworkPolicySpec,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    extra: Option<(NetworkPolicySpec, String)>,
    cilium: Option<cilium::Spec>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    gateway: Option<String>,
    team_hosts: Vec<String>,
    denied: Vec<String>,
}

impl Limit {
    /// The limit under which nothing new opens.
    pub fn frozen_at(live: AllowList) -> Self {
        Self { allowed: live, denied: Vec::new() }
    }

    pub fn to_text(&self) -> String {
        let Rendered { team, shared, extra, cilium, gateway } = render(&self.allowed, &BTreeMap::new());
        let extra = extra.map(|spec| (spec, Extra::record(&self.allowed.extra)));
        let team_hosts = self.allowed.team_hosts().iter().map(Host::to_string).collect();
        let denied = self.denied.iter().map(IpNet::to_string).collect();
        serde_json::json!(StoredLimit { team, shared, extra, cilium, gateway, team_hosts, denied }).to_string()
    }

    /// Reads what `to_text` writes.
    pub fn from_text(text: &str) -> Option<Self> {
        let StoredLimit { team, shared, extra, cilium, gateway, team_hosts, denied } =
            serde_json::from_str(text).ok()?;
        let team_hosts: Vec<_> = team_hosts.iter().flat_map(|host| Host::parse(host)).collect();
        let names = match gateway {
            Some(text) => Names::ByGateway(GatewayRules::from_text(&text)?.into()),
            None => cilium.map_or(Names::AsAddresses, |spec| spec.names(&team_hosts)),
        };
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
        let is_cluster_dns = is_cluster_dns_rule();
        let others = open.shared.iter().filter(|rule| !is_cluster_dns(rule) && gateway_namespace(rule).is_none());
        let shared = self.name_servers(open).into_iter().chain(others.flat_map(|rule| rule.within(&shared_limit)));
        let extra = open.extra.iter().filter_map(|extra| self.narrow_extra(extra)).collect();
        let mut narrowed =
            AllowList { team: team.collect(), shared: shared.collect(), extra, names: Names::AsAddresses };
        narrowed.names = match &open.names {
            Names::AsAddresses => Names::AsAddresses,
            Names::ByCilium(names) => Names::ByCilium(self.narrow_cilium(names, &narrowed).into()),
            Names::ByGateway(rules) => Names::ByGateway(self.narrow_gateway(rules, &narrowed).into()),
        };
        narrowed
    }

    /// No limit takes away the agents' name server. Every target gets the cluster's DNS, unless the gateway replaces
    /// it.
    fn name_servers(&self, open: &AllowList) -> Vec<Rule> {
        let is_closed_by = |list: &AllowList| list.gateway().is_some() && !list.opens_cluster_dns();
        let is_closed = match open.names {
            Names::AsAddresses => !open.opens_cluster_dns() && is_closed_by(&self.allowed),
            Names::ByCilium(_) | Names::ByGateway(_) => is_closed_by(open),
        };
        let gateway = open.shared.iter().filter(|rule| gateway_namespace(rule).is_some()).cloned();
        cluster_dns_rules().into_iter().filter(|_| !is_closed).chain(gateway).collect()
    }

    /// A grant's or a Service's rule stays open only if the limit allows it for the same origin.
    fn narrow_extra(&self, open: &Extra) -> Option<Extra> {
        let limit = self.allowed.extra.iter().find(|it| it.origin == open.origin && it.origin != Origin::Unknown)?;
        let limit = Coverage::of(&limit.rules);
        Extra::new(open.origin.clone(), open.rules.iter().flat_map(|rule| rule.within(&limit)))
    }

    fn narrow_names(&self, open: &NameRules) -> NameRules {
        let none = NameRules::default();
        let limit = self.allowed.names.rules().unwrap_or(&none);
        let team = NameRule {
            hosts: open.team.hosts.iter().filter(|host| limit.team.hosts.contains(host)).cloned().collect(),
            ports: open.team.ports.intersection(&limit.team.ports),
        };
        let lasting: Vec<_> = limit.platform.iter().chain([&limit.team]).collect();
        NameRules {
            team,
            platform: open.platform.iter().flat_map(|rule| names_within(rule, &lasting)).collect(),
            presets: within_the_same(&open.presets, &limit.presets),
            granted: within_the_same(&open.granted, &limit.granted),
            lookups: open.lookups.intersection(&limit.lookups),
            ..NameRules::default()
        }
    }

    /// `staying` holds the address rules that remain after narrowing.
    fn narrow_gateway(&self, open: &GatewayRules, staying: &AllowList) -> GatewayRules {
        let limit = self.allowed.gateway();
        let allowed = match (&open.allowed, limit.and_then(|limit| limit.allowed.as_ref())) {
            (Some(open), Some(limit)) => Some(address::intersection(open, limit)),
            (open, limit) => open.as_ref().or(limit).cloned(),
        };
        let is_learning = |grant: &&String| limit.is_some_and(|limit| limit.learning.contains(grant));
        let azure_devops = limit.map_or_else(|| listed_ranges(&self.allowed.shared), |it| it.azure_devops.clone());
        GatewayRules {
            names: self.narrow_names(&open.names),
            learning: open.learning.iter().filter(is_learning).cloned().collect(),
            unlisted: open.unlisted.min(limit.map_or(Unlisted::Deny, |limit| limit.unlisted)),
            denied: IpNet::aggregate(&[&open.denied[..], &self.denied].concat()),
            allowed,
            azure_devops: address::intersection(&open.azure_devops, &azure_devops),
            direct: staying.open_addresses_of(&open.direct),
            cluster_domain: open.cluster_domain.clone(),
            offer: open.offer.clone(),
        }
    }

    /// `staying` holds the address rules that remain after narrowing.
    fn narrow_cilium(&self, open: &NameRules, staying: &AllowList) -> NameRules {
        let names = self.narrow_names(open);
        // Narrowing never restricts open DNS. Only `decide` does, since it knows whether the admin has asked for that.
        let lookups = if open.lookups == Lookups::Any { Lookups::Any } else { names.lookups.clone() };

        // Denials only grow: by the admin's new ranges, and by the exceptions that the admin has withdrawn.
        let was_denied = |peer: &Peer| if let Peer::Block { net, .. } = peer { Some(*net) } else { None };
        let denied = open.denied.peers.iter().filter_map(was_denied).chain(self.denied.iter().copied()).collect();
        let mut opened = listed_ranges(&staying.shared);
        opened.retain(|net| !open.denied.peers.iter().any(|peer| peer.touches(net)));
        let ports = open.open().fold(open.denied.ports.clone(), |all, rule| all.union(&rule.ports));

        let still_open = resolvers(staying);
        let still_open = Coverage::of(&still_open);
        let resolvers = open.resolvers.iter().flat_map(|rule| rule.within(&still_open)).collect();
        NameRules { denied: denial(&denied, &opened, ports), resolvers, lookups, ..names }
    }
}

/// Narrows the rules of presets or grants. A rule stays open only if `limit` allows it for the same preset or grant.
fn within_the_same(open: &[(String, NameRule)], limit: &[(String, NameRule)]) -> Vec<(String, NameRule)> {
    let narrow = |(origin, rule): &(String, NameRule)| {
        let same: Vec<_> = limit.iter().filter(|(name, _)| name == origin).map(|(_, rule)| rule).collect();
        names_within(rule, &same).into_iter().map(|rule| (origin.clone(), rule)).collect::<Vec<_>>()
    };
    open.iter().flat_map(narrow).collect()
}

/// The part of `rule` that `limit` allows too: all of it, or a rule for each host.
fn names_within(rule: &NameRule, limit: &[&NameRule]) -> Vec<NameRule> {
    let allowed = |host| limit.iter().filter(|it| it.hosts.contains(host)).flat_map(|it| it.ports.ranges()).collect();
    if rule.hosts.iter().all(|host| rule.ports.without(&allowed(host)).is_empty()) {
        return vec![rule.clone()];
    }
    let parts = rule
        .hosts
        .iter()
        .map(|host| NameRule { hosts: vec![host.clone()], ports: rule.ports.intersection(&allowed(host)) });
    parts.filter(|part| !part.is_empty()).collect()
}
