//! From a team's destinations and the admin's policy to one `AllowList`.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::net::IpAddr;

use ipnet::IpNet;
use k8s_openapi::jiff::Timestamp;

use super::address::{self, known};
use super::allow_list::{NameRules, denial, dns_rules, listed_ranges, resolvers};
use super::destinations::Refusal;
use super::grant::open_part;
use super::policy::{Destination, Unlisted};
use super::policy_keys::PolicyKey;
use super::policy_state::Bound;
use super::{
    AllowList, Answer, Coverage, Destinations, Enforcement, Extra, Grant, Host, HostRecord, Limit, NameRule, Names,
    Origin, Peer, Policy, PolicyState, Ports, Protocol, Rule, ServiceAnswer, ServiceName,
};

/// Private, shared, benchmarking, multicast and reserved. In IPv6 only 2000::/3 is public, less its tunnels to IPv4.
const NOT_PUBLIC: &str = "10.0.0.0/8 100.64.0.0/10 172.16.0.0/12 192.0.0.0/24 192.168.0.0/16 198.18.0.0/15 \
                          224.0.0.0/3 2001::/32 2002::/16";

pub struct Inputs<'a> {
    pub destinations: &'a Destinations,
    pub policy: &'a PolicyState,
    pub has_cilium: bool,
    /// A name is missing until its first lookup ends.
    pub answers: &'a BTreeMap<Host, Answer>,
    /// A Service that has not been read keeps the rules that it has.
    pub services: &'a BTreeMap<ServiceName, ServiceAnswer>,
    /// `Findings::hosts` of the last decision.
    pub earlier_hosts: &'a BTreeMap<Host, HostRecord>,
    /// What is open now. Under a valid policy only its `extra` matters.
    pub live: &'a AllowList,
    pub now: Timestamp,
}

#[derive(Debug)]
pub struct Decision {
    pub allowed: AllowList,
    pub findings: Findings,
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
}

pub fn decide(inputs: &Inputs) -> Decision {
    match inputs.policy {
        PolicyState::Valid(policy) => {
            let mode = match policy.enforcement {
                Enforcement::Addresses => NameMode::Resolved,
                Enforcement::Cilium if inputs.has_cilium => NameMode::LeftToCilium,
                Enforcement::Cilium => NameMode::CiliumMissing,
            };
            let Draft { mut allowed, names, findings, .. } = draft(inputs, policy, mode);
            if mode == NameMode::LeftToCilium && names.open().next().is_some() {
                let ports = names.open().fold(names.team.ports.clone(), |all, rule| all.union(&rule.ports));
                let denied = denial(&policy.denied, &listed_ranges(&allowed.shared), ports);
                allowed.names = Names::ByCilium(NameRules { denied, resolvers: resolvers(&allowed), ..names });
            }
            Decision { allowed, findings }
        }
        PolicyState::Broken { bound, .. } => {
            let mut loosest = draft(inputs, &bound.policy, NameMode::Frozen);
            let (addresses, mut findings) = (take(&mut loosest.addresses), take(&mut loosest.findings));
            let allowed = loosest.into_limit(bound, inputs.live).narrow(inputs.live);
            let open = Coverage::of(&allowed.team);
            let is_open = |net: &&IpNet| !open.ports_to(&Peer::from(**net)).is_empty();
            findings.open_addresses = addresses.iter().filter(is_open).count();
            // The admin's names may only be unreadable for now, and their last answers must outlast that.
            findings.hosts.clone_from(inputs.earlier_hosts);
            findings
                .open_services
                .retain(|name| allowed.extra.iter().any(|it| it.origin == Origin::Service(name.clone())));
            Decision { allowed, findings }
        }
    }
}

/// What `decide` has `allowed` under `policy`, as a limit on what another install opens.
pub fn limit(allowed: &AllowList, policy: &PolicyState) -> Limit {
    Limit { allowed: allowed.clone(), denied: policy.bound().policy.denied }
}

/// What stays open of the `live` policies, if their team asked for `destinations` and each of the admin's names has the
/// addresses in its `answers`.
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
        // What closes never opens again. So while a name has no answer, any single address may be one of its.
        _ if bound.policy.enforcement == Enforcement::Addresses => {
            HostRecord { addresses: open.clone(), ..Default::default() }
        }
        _ => HostRecord::default(),
    };
    let earlier_hosts = &bound.policy.admins_hosts().map(|host| (host.clone(), record(host))).collect();
    let services = &BTreeMap::new();
    let inputs =
        Inputs { destinations, policy, has_cilium: true, answers, services, earlier_hosts, live, now: Timestamp::MIN };
    draft(&inputs, &bound.policy, NameMode::Frozen).into_limit(&bound, live).narrow(live)
}

/// The names that `decide` wants answers for. One that the admin does not allow is never looked up.
pub fn names_to_resolve(destinations: &Destinations, policy: &PolicyState) -> BTreeSet<Host> {
    let Some(policy) = policy.valid().filter(|policy| policy.enforcement == Enforcement::Addresses) else {
        return BTreeSet::new();
    };
    let admit = |text: &str| Host::parse(text).and_then(|host| policy.admit_host(&host).map(|()| host));
    let team = destinations.hosts.accept(&mut Vec::new(), admit).into_keys();
    team.chain(policy.admins_hosts().cloned()).filter(|host| !host.is_wildcard()).collect()
}

/// The Services that `decide` wants answers for. One that the admin does not allow is never read.
pub fn services_to_read(destinations: &Destinations, policy: &PolicyState) -> Vec<ServiceName> {
    let admitted = policy.valid().map(|policy| admit_services(destinations, policy, &mut Vec::new()));
    admitted.unwrap_or_default().into_keys().collect()
}

/// Each with its field.
fn admit_services(
    destinations: &Destinations,
    policy: &Policy,
    refused: &mut Vec<Refusal>,
) -> BTreeMap<ServiceName, String> {
    destinations.services.accept(refused, |text| {
        let service = ServiceName::parse(text)?;
        policy.admit_service(&service, &destinations.namespace).map(|()| service)
    })
}

/// What becomes of host names in one decision.
#[derive(Clone, Copy, PartialEq)]
enum NameMode {
    /// Their addresses are opened, as DNS gives them.
    Resolved,
    LeftToCilium,
    /// The admin asks for Cilium, and the cluster has none.
    CiliumMissing,
    /// The policy is broken, so each name keeps the addresses that it had.
    Frozen,
}

impl NameMode {
    fn check_enforceable(self, host: &Host) -> Result<(), String> {
        match self {
            Self::CiliumMissing => {
                Err("the admin set hostPolicy: cilium, but the cluster has no CiliumNetworkPolicy CRD".into())
            }
            Self::Resolved if host.is_wildcard() => Err("a wildcard has no addresses to open; list each name, or go \
                through a proxy (spec.proxyRef and the admin's platformEgress), or ask for hostPolicy: cilium"
                .into()),
            Self::Resolved | Self::LeftToCilium | Self::Frozen => Ok(()),
        }
    }
}

/// What one `Policy` gives a team.
struct Draft {
    /// The rules by address.
    allowed: AllowList,
    /// The names that passed, with no denial yet.
    names: NameRules,
    /// The team's addresses that passed.
    addresses: BTreeSet<IpNet>,
    findings: Findings,
}

impl Draft {
    /// For a draft from `bound`, which is the most that the team can have been given.
    fn into_limit(self, bound: &Bound, live: &AllowList) -> Limit {
        let mut names = self.names;
        if let (true, Names::ByCilium(live)) = (bound.is_uncertain(PolicyKey::PlatformEgress), &live.names) {
            names.platform.clone_from(&live.platform);
        }
        Limit {
            allowed: AllowList { names: Names::ByCilium(names), ..self.allowed },
            denied: bound.policy.denied.clone(),
        }
    }
}

fn draft(inputs: &Inputs, policy: &Policy, mode: NameMode) -> Draft {
    let (destinations, mut findings) = (inputs.destinations, Findings::default());
    let admit_address = |text: &str| address::parse(text).and_then(|net| policy.admit(&net).map(|()| net));
    let mut addresses: BTreeSet<_> =
        destinations.addresses.accept(&mut findings.refused, admit_address).into_keys().collect();
    let team_hosts = destinations.hosts.accept(&mut findings.refused, |text| {
        let host = Host::parse(text)?;
        policy.admit_host(&host)?;
        mode.check_enforceable(&host).map(|()| host)
    });

    let mut hosts = Hosts { inputs, policy, mode, findings: &mut findings };
    for (host, field) in &team_hosts {
        let resolved = hosts.addresses(host, field, |net| policy.admit(net));
        hosts.findings.resolved_team_hosts.extend((!resolved.is_empty()).then(|| host.clone()));
        addresses.extend(resolved);
    }
    let mut shared = dns_rules();
    shared.push(Rule::new(policy.azure_devops.iter().copied(), Ports::one(443, &[Protocol::Tcp])));
    for (destination, ports) in &policy.platform {
        let nets = match destination {
            Destination::Net(net) => vec![*net],
            Destination::Host(host) => hosts.addresses(host, "platformEgress", |net| policy.check_not_denied(net)),
        };
        shared.push(Rule::new(nets, ports.clone()));
    }
    shared.extend(unlisted_rule(policy));
    let mut extra: Vec<_> = policy.grants.iter().filter_map(|grant| hosts.granted(grant)).collect();
    extra.extend(services(inputs, policy, &mut findings));

    let name_servers = name_servers(destinations, policy, &shared, &mut findings.refused);
    let team =
        vec![Rule::new(addresses.clone(), policy.ports.clone()), Rule::new(name_servers, Ports::tcp_and_udp(53))];
    let names = NameRules {
        team: NameRule { hosts: team_hosts.into_keys().collect(), ports: policy.ports.clone() },
        platform: policy
            .platform_hosts()
            .map(|(host, ports)| NameRule { hosts: vec![host.clone()], ports: ports.clone() })
            .collect(),
        granted: policy
            .grants
            .iter()
            .flat_map(|grant| grant.name_rules().into_iter().map(|rule| (grant.name.clone(), rule)))
            .collect(),
        ..NameRules::default()
    };
    findings.open_addresses = addresses.len();
    Draft { allowed: AllowList { team, shared, extra, names: Names::AsAddresses }, names, addresses, findings }
}

fn services(inputs: &Inputs, policy: &Policy, findings: &mut Findings) -> Vec<Extra> {
    let mut opened = Vec::new();
    for (service, field) in admit_services(inputs.destinations, policy, &mut findings.refused) {
        let origin = Origin::Service(service.clone());
        let rules = match inputs.services.get(&service) {
            Some(answer) => {
                answer.as_ref().map_err(String::clone).and_then(|it| service.rules(it, policy)).map(Vec::from)
            }
            None => {
                let live = inputs
                    .live
                    .extra
                    .iter()
                    .find(|live| live.origin == origin)
                    .filter(|live| service.may_keep(&live.rules, policy));
                Ok(live.map(|live| live.rules.clone()).unwrap_or_default())
            }
        };
        match rules.map(|rules| Extra::new(origin, rules)) {
            Ok(Some(extra)) => {
                opened.push(extra);
                findings.open_services.push(service);
            }
            Ok(None) => {}
            Err(reason) => findings.refused.push(Refusal { field, entry: service.to_string(), reason }),
        }
    }
    opened
}

struct Hosts<'a> {
    inputs: &'a Inputs<'a>,
    policy: &'a Policy,
    mode: NameMode,
    findings: &'a mut Findings,
}

impl Hosts<'_> {
    /// What the admin has denied of a grant is left out in silence: it is no fault of the team's.
    fn granted(&mut self, grant: &Grant) -> Option<Extra> {
        let (policy, refusals) = (self.policy, self.findings.refused.len());
        let mut peers = |destination: &Destination| match destination {
            Destination::Net(net) => Vec::from_iter(open_part(net, policy)),
            Destination::Host(host) => {
                self.addresses(host, "", |net| policy.check_not_denied(net)).into_iter().map(Peer::from).collect()
            }
        };
        let rule = |(ports, all): (&Ports, Vec<_>)| Rule::new(all.into_iter().flat_map(&mut peers), ports.clone());
        let rules: Vec<_> = grant.by_ports().into_iter().map(rule).collect();
        self.findings.refused.truncate(refusals);
        Extra::new(Origin::Grant(grant.name.clone()), rules)
    }

    /// The addresses to open for `host`: its own and its retiring ones, as far as they pass `admit` now.
    fn addresses(&mut self, host: &Host, field: &str, admit: impl Fn(&IpNet) -> Result<(), String>) -> Vec<IpNet> {
        let Inputs { answers, earlier_hosts, now, .. } = *self.inputs;
        let mut refuse =
            |reason| self.findings.refused.push(Refusal { field: field.to_owned(), entry: host.to_string(), reason });
        if let Err(reason) = self.mode.check_enforceable(host) {
            refuse(reason);
            return Vec::new();
        }
        let earlier = earlier_hosts.get(host).cloned().unwrap_or_default();
        let record = match self.mode {
            NameMode::Resolved => earlier.advance(answers.get(host), self.policy.host_grace, now),
            NameMode::Frozen => earlier,
            NameMode::LeftToCilium | NameMode::CiliumMissing => return Vec::new(),
        };
        let net = |address: &IpAddr| IpNet::from(address.to_canonical());
        if let Some((address, reason)) = record.addresses.iter().find_map(|it| Some((it, admit(&net(it)).err()?))) {
            refuse(format!("its address {address} is left out: {reason}"));
        }
        let all = record.addresses.iter().chain(record.retiring.iter().map(|old| &old.address));
        let open = all.map(net).filter(|net| admit(net).is_ok()).collect::<BTreeSet<_>>();
        self.findings.hosts.insert(host.clone(), record);
        open.into_iter().collect()
    }
}

fn unlisted_rule(policy: &Policy) -> Option<Rule> {
    match policy.unlisted {
        Unlisted::Deny => None,
        Unlisted::Allow => Some(Rule::allow_all()),
        Unlisted::PublicHttps => {
            let holes = [known(NOT_PUBLIC), policy.denied.clone()].concat();
            let public = known("0.0.0.0/0 2000::/3").into_iter().filter_map(|net| Peer::block_without(net, &holes));
            Some(Rule::new(public, Ports::one(443, &[Protocol::Tcp])))
        }
    }
}

/// The team's own name servers, which the admin's address limits bind like any of its addresses.
fn name_servers(
    destinations: &Destinations,
    policy: &Policy,
    shared: &[Rule],
    refused: &mut Vec<Refusal>,
) -> Vec<IpNet> {
    let accepted = destinations.name_servers.accept(refused, |text| {
        let net = address::parse(text).ok().filter(|_| !text.contains('/')).ok_or("it is not an IP address")?;
        let is_open_to_all = Rule::ports_to(shared, &net.into()).contains(53, Protocol::Udp);
        match policy.admit(&net) {
            Ok(()) if !policy.ports.is_empty() => Ok(Some(net)),
            _ if is_open_to_all => Ok(None),
            verdict => {
                Err(verdict.err().unwrap_or_else(|| "the admin's policy opens no ports to teams' addresses".into()))
            }
        }
    });
    accepted.into_keys().flatten().collect()
}
