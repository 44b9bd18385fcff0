//! From a team's destinations and the admin's policy to one `AllowList`.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use ipnet::IpNet;
use k8s_openapi::jiff::Timestamp;

use super::address;
use super::allow_list::{denial, listed_ranges, resolvers};
use super::draft::{Draft, NameMode, admit_services, draft, listed_names, names_to_open_directly};
use super::name_rules::{Lookups, NameRules};
use super::name_servers::{gateway_namespace, is_cluster_dns_rule};
use super::policy::Unlisted;
use super::{
    AllowList, Answer, Coverage, Destinations, Enforcement, Extra, Findings, GatewayRules, Host, HostRecord, Inputs,
    Limit, Names, Origin, Peer, Policy, PolicyState, Rule, ServiceName,
};

#[derive(Debug)]
pub struct Decision {
    pub allowed: AllowList,
    pub findings: Findings,
}

pub fn decide(inputs: &Inputs) -> Decision {
    match inputs.policy {
        PolicyState::Valid(policy) => {
            let mode = NameMode::of(policy, inputs.has_cilium);
            let Draft { mut allowed, names, mut findings, .. } = draft(inputs, policy, mode);
            allowed.names = match mode {
                NameMode::LeftToCilium => by_cilium(names, policy, &allowed, inputs.live),
                NameMode::ThroughGateway => by_gateway(names, policy, &allowed, &findings.hosts),
                NameMode::Resolved | NameMode::CiliumMissing | NameMode::Frozen => Names::AsAddresses,
            };
            if inputs.has_agents_on_former_dns {
                keep_former_name_server(&mut allowed, inputs.live);
            }
            findings.open_dns = why_dns_is_open(&allowed, policy);
            Decision { allowed, findings }
        }
        PolicyState::Broken { bound, .. } => {
            let mut loosest = draft(inputs, &bound.policy, NameMode::Frozen);
            let (addresses, mut findings) = (take(&mut loosest.addresses), take(&mut loosest.findings));
            let allowed = loosest.into_limit(bound, inputs).narrow(inputs.live);
            let open = Coverage::of(&allowed.team);
            let is_open = |net: &&IpNet| !open.ports_to(&Peer::from(**net)).is_empty();
            findings.open_addresses = addresses.iter().filter(is_open).count();
            // The admin's host names may be unreadable only temporarily, so their last DNS answers are kept.
            findings.hosts.clone_from(inputs.earlier_hosts);
            findings
                .open_services
                .retain(|name| allowed.extra.iter().any(|it| it.origin == Origin::Service(name.clone())));
            Decision { allowed, findings }
        }
    }
}

/// The host rules for Cilium, or `Names::AsAddresses` if Cilium has nothing to enforce.
fn by_cilium(names: NameRules, policy: &Policy, allowed: &AllowList, live: &AllowList) -> Names {
    let has_names = names.open().next().is_some();
    // Agents that can look up any name today may depend on that, to find their server or the addresses in spec.ip. So
    // their lookups are restricted only once the admin has set internalZones.
    let has_open_dns = matches!(&live.names, Names::ByCilium(live) if live.lookups == Lookups::Any);
    let stays_open = policy.internal_zones.is_none() && (has_open_dns || !has_names);
    let lookups = if stays_open || policy.unlisted != Unlisted::Deny { Lookups::Any } else { policy.lookups() };
    if !has_names && lookups == Lookups::Any {
        return Names::AsAddresses;
    }
    let ports = names.open().fold(Default::default(), |all, rule| rule.ports.union(&all));
    let ports = if has_names { names.team.ports.union(&ports) } else { ports };
    let denied = denial(&policy.denied, &listed_ranges(&allowed.shared), ports);
    Names::ByCilium(NameRules { denied, resolvers: resolvers(allowed), lookups, ..names }.into())
}

fn by_gateway(mut names: NameRules, policy: &Policy, allowed: &AllowList, hosts: &BTreeMap<Host, HostRecord>) -> Names {
    if names.team.is_empty() {
        names.team.hosts.clear();
    }
    let direct = allowed.open_addresses_of(hosts.iter().map(|(host, record)| (host, &record.addresses)));
    Names::ByGateway(GatewayRules::new(names, policy, direct).into())
}

/// Keeps the previous name server open: a running pod's name server cannot be changed, and a job must not lose DNS.
/// This only keeps rules that are open now.
fn keep_former_name_server(allowed: &mut AllowList, live: &AllowList) {
    let is_cluster_dns = is_cluster_dns_rule();
    let is_former = |rule: &&Rule| match allowed.gateway() {
        Some(_) => is_cluster_dns(rule),
        None => gateway_namespace(rule).is_some(),
    };
    let former: Vec<_> = live.shared.iter().filter(is_former).cloned().collect();
    // The rules go where `Limit::narrow` would put them, so that narrowing changes nothing.
    let place =
        if allowed.gateway().is_some() { 0 } else { allowed.shared.iter().filter(|it| is_cluster_dns(it)).count() };
    allowed.shared.splice(place..place, former);
}

/// Why agents can still look up any name. Returns `None` if the admin has asked for that.
fn why_dns_is_open(allowed: &AllowList, policy: &Policy) -> Option<&'static str> {
    match &allowed.names {
        Names::ByGateway(_) if allowed.opens_cluster_dns() => {
            Some("the cluster's DNS stays open until the agents that started before the gateway have ended")
        }
        Names::ByCilium(names) if names.lookups == Lookups::Any => {
            let is_undecided = policy.internal_zones.is_none() && policy.unlisted == Unlisted::Deny;
            is_undecided
                .then_some("agents can look up any name until the admin sets internalZones (none is a valid value)")
        }
        _ => None,
    }
}

/// Turns what `decide` has `allowed` under `policy` into a limit on what another paddock install may open.
pub fn limit(allowed: &AllowList, policy: &PolicyState) -> Limit {
    Limit { allowed: allowed.clone(), denied: policy.bound().policy.denied }
}

/// The part of the `live` policies that stays open, assuming that the team asked for `destinations` and that the
/// admin's host names resolve as in `answers`.
pub(super) fn narrow_to_policy(
    live: &AllowList,
    destinations: &Destinations,
    policy: &PolicyState,
    answers: &BTreeMap<Host, Answer>,
) -> AllowList {
    let bound = policy.bound();
    let open = listed_ranges(&[live.shared.clone(), Extra::all_rules(&live.extra)].concat());
    let open: Vec<_> = open.iter().filter_map(address::single).collect();
    let record = |host| match answers.get(host) {
        Some(Ok(addresses)) => HostRecord { addresses: addresses.iter().copied().collect(), ..Default::default() },
        // Narrowing never reopens what it closes. So while a name has no answer, assume that every open single address
        // may belong to it.
        _ if bound.policy.enforcement != Enforcement::Cilium => {
            HostRecord { addresses: open.clone(), ..Default::default() }
        }
        _ => HostRecord::default(),
    };
    let direct = |(host, addresses): (&Host, &Vec<_>)| {
        (host.clone(), HostRecord { addresses: addresses.clone(), ..Default::default() })
    };
    let earlier_hosts = match live.gateway() {
        Some(rules) => rules.direct.iter().map(direct).collect(),
        None => bound.policy.admins_hosts().map(|host| (host.clone(), record(host))).collect(),
    };
    let inputs = Inputs {
        destinations,
        policy,
        has_cilium: true,
        gateway_namespace: "",
        has_agents_on_former_dns: false,
        answers,
        services: &BTreeMap::new(),
        earlier_hosts: &earlier_hosts,
        live,
        now: Timestamp::MIN,
    };
    draft(&inputs, &bound.policy, NameMode::Frozen).into_limit(&bound, &inputs).narrow(live)
}

/// The names for which `decide` needs DNS answers. A name that the admin does not allow is never looked up.
pub fn names_to_resolve(destinations: &Destinations, policy: &PolicyState) -> BTreeSet<Host> {
    let Some(policy) = policy.valid() else { return BTreeSet::new() };
    let names = || listed_names(destinations, policy, NameMode::of(policy, true), &mut Vec::new()).rules;
    match policy.enforcement {
        Enforcement::Addresses => {
            let NameRules { team, .. } = names();
            team.hosts.into_iter().chain(policy.admins_hosts().cloned()).filter(|host| !host.is_wildcard()).collect()
        }
        Enforcement::Gateway => names_to_open_directly(&names()),
        Enforcement::Cilium => BTreeSet::new(),
    }
}

/// The Services that `decide` needs to have read. A Service that the admin does not allow is never read.
pub fn services_to_read(destinations: &Destinations, policy: &PolicyState) -> Vec<ServiceName> {
    let admitted = policy.valid().map(|policy| admit_services(destinations, policy, &mut Vec::new()));
    admitted.unwrap_or_default().into_keys().collect()
}
