//! What one `Policy` gives a team, before the enforcement of host names is added. Each entry is checked separately.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use ipnet::IpNet;

use super::address::{self, MAYBE_PUBLIC, NOT_PUBLIC, known};
use super::grant::open_part;
use super::name_rules::NameRules;
use super::name_servers::{Door, cluster_dns_rules, gateway_rule};
use super::policy::{Destination, Unlisted};
use super::policy_keys::PolicyKey;
use super::policy_state::Bound;
use super::presets;
use super::{
    AllowList, Destinations, Enforcement, Extra, Findings, GatewayRules, Grant, Host, Inputs, Limit, NameRule, Names,
    Origin, Peer, Policy, Ports, Protocol, Refusal, Rule, ServiceName,
};

/// The Services that the policy allows, each with the field that lists it.
pub(super) fn admit_services(
    destinations: &Destinations,
    policy: &Policy,
    refused: &mut Vec<Refusal>,
) -> BTreeMap<ServiceName, String> {
    destinations.services.accept(refused, |text| {
        let service = ServiceName::parse(text)?;
        policy.admit_service(&service, &destinations.namespace).map(|()| service)
    })
}

/// How one decision handles host names.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum NameMode {
    /// Their addresses are opened, as DNS gives them.
    Resolved,
    LeftToCilium,
    /// Only the names that need a port which the gateway does not forward are resolved.
    ThroughGateway,
    /// The admin asks for Cilium, and the cluster has none.
    CiliumMissing,
    /// The policy is broken, so each name keeps the addresses that it had.
    Frozen,
}

impl NameMode {
    const NO_CILIUM: &str = "the admin set hostPolicy: cilium, but the cluster has no CiliumNetworkPolicy CRD";

    pub fn of(policy: &Policy, has_cilium: bool) -> Self {
        match policy.enforcement {
            Enforcement::Addresses => Self::Resolved,
            Enforcement::Cilium if has_cilium => Self::LeftToCilium,
            Enforcement::Cilium => Self::CiliumMissing,
            Enforcement::Gateway => Self::ThroughGateway,
        }
    }

    fn check_presets_enforceable(self) -> Result<(), String> {
        match self {
            Self::CiliumMissing => Err(Self::NO_CILIUM.into()),
            Self::Resolved => Err("its hosts have no fixed addresses; ask the admin for hostPolicy: gateway".into()),
            Self::LeftToCilium | Self::ThroughGateway | Self::Frozen => Ok(()),
        }
    }

    fn check_enforceable(self, host: &Host) -> Result<(), String> {
        match self {
            Self::CiliumMissing => Err(Self::NO_CILIUM.into()),
            Self::Resolved if host.is_wildcard() => Err("a wildcard has no addresses to open; list each name, or go \
                through a proxy (spec.proxyRef and the admin's platformEgress), or ask for hostPolicy: gateway or cilium"
                .into()),
            Self::Resolved | Self::LeftToCilium | Self::ThroughGateway | Self::Frozen => Ok(()),
        }
    }
}

pub(super) struct Draft {
    /// The rules by address.
    pub allowed: AllowList,
    /// The names that the policy allows. The deny rule is not filled in yet.
    pub names: NameRules,
    /// The team's addresses that the policy allows.
    pub addresses: BTreeSet<IpNet>,
    pub findings: Findings,
}

impl Draft {
    /// Turns a draft that was made from `bound` into a limit: the most that the team can have been allowed.
    pub fn into_limit(self, bound: &Bound, inputs: &Inputs) -> Limit {
        let (mut names, policy) = (self.names, &bound.policy);
        if let Some(live) = inputs.live.names.rules() {
            if bound.is_uncertain(PolicyKey::PlatformEgress) {
                names.platform.clone_from(&live.platform);
            }
            if bound.is_uncertain(PolicyKey::Presets) {
                let listed = inputs.destinations.presets.accept(&mut Vec::new(), presets::parse_name);
                let is_allowed = |name| policy.allowed_presets.as_ref().is_none_or(|allowed| allowed.contains(name));
                let kept = live.presets.iter().filter(|(name, _)| listed.contains_key(name) && is_allowed(name));
                names.presets = kept.cloned().collect();
            }
        }
        // The gateway's rules include everything that Cilium's do, so they serve as the limit for both.
        let names = Names::ByGateway(GatewayRules::new(names, policy, BTreeMap::new()).into());
        Limit { allowed: AllowList { names, ..self.allowed }, denied: policy.denied.clone() }
    }
}

/// The names that a team and its admin have listed, without those that the policy refuses.
pub(super) struct ListedNames {
    pub rules: NameRules,
    /// Where the team wrote each of its hosts.
    fields: BTreeMap<Host, String>,
}

pub(super) fn listed_names(
    destinations: &Destinations,
    policy: &Policy,
    mode: NameMode,
    refused: &mut Vec<Refusal>,
) -> ListedNames {
    let fields = destinations.hosts.accept(refused, |text| {
        let host = Host::parse(text)?;
        policy.admit_host(&host)?;
        mode.check_enforceable(&host).map(|()| host)
    });
    let presets = destinations.presets.accept(refused, |text| {
        let name = policy.admit_preset(text)?;
        mode.check_presets_enforceable().map(|()| name)
    });
    let named =
        |name: &String, rules: Vec<NameRule>| rules.into_iter().map(|rule| (name.clone(), rule)).collect::<Vec<_>>();
    let rules = NameRules {
        team: NameRule { hosts: fields.keys().cloned().collect(), ports: policy.ports.clone() },
        platform: policy
            .platform_hosts()
            .map(|(host, ports)| NameRule { hosts: vec![host.clone()], ports: ports.clone() })
            .collect(),
        presets: presets.keys().flat_map(|name| named(name, policy.presets.rules(name))).collect(),
        granted: policy.grants.iter().flat_map(|grant| named(&grant.name, grant.name_rules())).collect(),
        lookups: policy.lookups(),
        ..NameRules::default()
    };
    ListedNames { rules, fields }
}

/// Only TLS and HTTP say which host they are for. So under the gateway, an exact name that has any other port is opened
/// by address.
pub(super) fn names_to_open_directly(names: &NameRules) -> BTreeSet<Host> {
    let has_other_ports = |rule: &&NameRule| {
        rule.ports.ranges().any(|range| range.first < range.last || !Door::passes_unaided(range.first))
    };
    names
        .open()
        .filter(has_other_ports)
        .flat_map(|rule| &rule.hosts)
        .filter(|host| !host.is_wildcard())
        .cloned()
        .collect()
}

pub(super) fn draft(inputs: &Inputs, policy: &Policy, mode: NameMode) -> Draft {
    let (destinations, mut findings) = (inputs.destinations, Findings::default());
    let admit_address = |text: &str| address::parse(text).and_then(|net| policy.admit(&net).map(|()| net));
    let mut addresses: BTreeSet<_> =
        destinations.addresses.accept(&mut findings.refused, admit_address).into_keys().collect();
    let ListedNames { rules: names, fields } = listed_names(destinations, policy, mode, &mut findings.refused);

    let mut hosts = Hosts { inputs, policy, mode, direct: direct_names(inputs, &names, mode), findings: &mut findings };
    for (host, field) in &fields {
        let resolved = hosts.addresses(host, field, |net| policy.admit(net));
        hosts.findings.resolved_team_hosts.extend((!resolved.is_empty()).then(|| host.clone()));
        addresses.extend(resolved);
    }
    let mut shared = match policy.enforcement {
        Enforcement::Gateway => vec![gateway_rule(inputs.gateway_namespace)],
        Enforcement::Addresses | Enforcement::Cilium => cluster_dns_rules(),
    };
    shared.push(Rule::new(policy.azure_devops.iter().copied(), Ports::one(443, &[Protocol::Tcp])));
    for (destination, ports) in &policy.platform {
        let nets = match destination {
            Destination::Net(net) => vec![*net],
            Destination::Host(host) => hosts.addresses(host, "platformEgress", |net| policy.check_not_denied(net)),
        };
        shared.push(Rule::new(nets, ports.clone()));
    }
    shared.extend(names.presets.iter().filter_map(|(_, rule)| hosts.of_preset(rule)));
    shared.extend(unlisted_rule(policy));
    let mut extra: Vec<_> = policy.grants.iter().filter_map(|grant| hosts.granted(grant)).collect();
    extra.extend(services(inputs, policy, &mut findings));

    let name_servers = name_servers(destinations, policy, &shared, &mut findings.refused);
    let team =
        vec![Rule::new(addresses.clone(), policy.ports.clone()), Rule::new(name_servers, Ports::tcp_and_udp(53))];
    findings.open_addresses = if policy.ports.is_empty() { 0 } else { addresses.len() };
    Draft { allowed: AllowList { team, shared, extra, names: Names::AsAddresses }, names, addresses, findings }
}

/// The names that are opened by address although the gateway is in use.
fn direct_names(inputs: &Inputs, names: &NameRules, mode: NameMode) -> BTreeSet<Host> {
    let earlier = inputs.earlier_hosts.keys().cloned();
    match mode {
        // Agents that still ask the cluster's DNS get the real addresses of every name.
        NameMode::ThroughGateway if inputs.has_agents_on_former_dns => {
            earlier.chain(names_to_open_directly(names)).collect()
        }
        NameMode::ThroughGateway => names_to_open_directly(names),
        NameMode::Frozen if inputs.live.gateway().is_some() => earlier.collect(),
        _ => BTreeSet::new(),
    }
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
    direct: BTreeSet<Host>,
    findings: &'a mut Findings,
}

impl Hosts<'_> {
    /// The parts of a grant that the admin has denied are left out without a refusal, since they are not the team's
    /// mistake.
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

    /// The rule for those of a preset's hosts that are open by address.
    fn of_preset(&mut self, rule: &NameRule) -> Option<Rule> {
        let policy = self.policy;
        let nets: Vec<_> =
            rule.hosts.iter().flat_map(|host| self.covered(host, |net| policy.check_not_denied(net))).collect();
        (!nets.is_empty()).then(|| Rule::new(nets, rule.ports.clone()))
    }

    /// The addresses to open for an entry. An agent that is given a name's real addresses uses them on every port, so
    /// each entry that covers such a name opens them.
    fn addresses(&mut self, host: &Host, field: &str, admit: impl Fn(&IpNet) -> Result<(), String>) -> Vec<IpNet> {
        let is_beside_gateway = self.mode == NameMode::ThroughGateway || !self.direct.is_empty();
        match is_beside_gateway && !self.direct.contains(host) {
            true => self.covered(host, admit),
            false => self.own_addresses(host, field, admit),
        }
    }

    /// The addresses of the `direct` names that `pattern` covers. An address that fails `admit` is not reported as a
    /// refusal of this entry.
    fn covered(&mut self, pattern: &Host, admit: impl Fn(&IpNet) -> Result<(), String>) -> Vec<IpNet> {
        let names: Vec<_> = self.direct.iter().filter(|name| pattern.covers(name)).cloned().collect();
        let refusals = self.findings.refused.len();
        let nets = names.iter().flat_map(|name| self.own_addresses(name, "", &admit)).collect();
        self.findings.refused.truncate(refusals);
        nets
    }

    /// The current and retiring addresses of `host` that pass `admit` now.
    fn own_addresses(&mut self, host: &Host, field: &str, admit: impl Fn(&IpNet) -> Result<(), String>) -> Vec<IpNet> {
        let Inputs { answers, earlier_hosts, now, .. } = *self.inputs;
        let mut refuse =
            |reason| self.findings.refused.push(Refusal { field: field.to_owned(), entry: host.to_string(), reason });
        if let Err(reason) = self.mode.check_enforceable(host) {
            refuse(reason);
            return Vec::new();
        }
        let earlier = earlier_hosts.get(host).cloned().unwrap_or_default();
        let record = match self.mode {
            NameMode::Resolved | NameMode::ThroughGateway => {
                earlier.advance(answers.get(host), self.policy.host_grace, now)
            }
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
            let public = known(MAYBE_PUBLIC).into_iter().filter_map(|net| Peer::block_without(net, &holes));
            Some(Rule::new(public, Ports::one(443, &[Protocol::Tcp])))
        }
    }
}

/// The team's own name servers. The admin's address limits apply to them as to the team's other addresses.
fn name_servers(
    destinations: &Destinations,
    policy: &Policy,
    shared: &[Rule],
    refused: &mut Vec<Refusal>,
) -> Vec<IpNet> {
    let accepted = destinations.name_servers.accept(refused, |text| {
        let net = address::parse(text).ok().filter(|_| !text.contains('/')).ok_or("it is not an IP address")?;
        if policy.enforcement == Enforcement::Gateway {
            return Err("under hostPolicy: gateway agents have no other name server; remove it, and ask the admin to \
                list its zones in internalZones"
                .into());
        }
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
