//! From a spec and the admin's policy to rules.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use ipnet::IpNet;
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use super::address::{self, known};
use super::policy::{Destination, Unlisted};
use super::{Host, HostPolicy, Lookup, Peer, Policy, Ports, Protocol, Rule, cilium, host};
use crate::api::cdtarget::{CDTargetSpec, EgressStatus, HostStatus, MAX_ADDRESSES, MAX_HOSTS, Refused};

/// NodeLocal DNSCache is on the host's network, so no selector finds it.
pub(super) const NODE_LOCAL_DNS: &str = "169.254.20.10";
/// Policies see the port after a Service has translated it, and OpenShift's DNS pods listen on 5353.
pub(super) const CLUSTER_DNS: [(&str, u16); 2] = [("kube-system", 53), ("openshift-dns", 5353)];
/// Private, shared, benchmarking, multicast and reserved. In IPv6 only 2000::/3 is public, less its tunnels to IPv4.
const NOT_PUBLIC: &str = "10.0.0.0/8 100.64.0.0/10 172.16.0.0/12 192.0.0.0/24 192.168.0.0/16 198.18.0.0/15 \
                          224.0.0.0/3 2001::/32 2002::/16";

pub struct Inputs<'a> {
    pub spec: &'a CDTargetSpec,
    pub policy: &'a Policy,
    pub has_cilium: bool,
    /// A name is missing until its first lookup ends.
    pub lookups: &'a BTreeMap<Host, Lookup>,
    pub earlier_hosts: &'a [HostStatus],
    pub live: LiveRules<'a>,
    pub now: Timestamp,
}

/// What is in the cluster. It matters only while the policy is broken.
#[derive(Clone, Copy, Default)]
pub struct LiveRules<'a> {
    pub team: &'a [Rule],
    pub pool: &'a [Rule],
    pub cilium: Option<&'a Value>,
}

#[derive(Debug)]
pub struct Egress {
    pub team: Vec<Rule>,
    pub pool: Vec<Rule>,
    /// The spec of a CiliumNetworkPolicy, without its selector.
    pub cilium: Option<Value>,
    pub status: EgressStatus,
}

pub fn decide(inputs: &Inputs) -> Egress {
    let Inputs { spec, policy, .. } = inputs;
    let mut refused = Vec::new();
    let mut addresses: BTreeSet<IpNet> = accept("spec.ip", &spec.ip, MAX_ADDRESSES, &mut refused, |text| {
        address::parse(text).and_then(|net| policy.admit(&net).map(|()| net))
    })
    .into_keys()
    .collect();
    let team_hosts = accept("spec.hosts", &spec.hosts, MAX_HOSTS, &mut refused, |text| {
        let host = Host::parse(text)?;
        policy.admit_host(&host)?;
        check_enforceable(&host, inputs).map(|()| host)
    });

    let mut hosts = Hosts { inputs, statuses: BTreeMap::new(), refused };
    for (host, field) in &team_hosts {
        addresses.extend(hosts.addresses(host, field, |net| policy.admit(net)));
    }
    let mut platform = Vec::new();
    for (destination, ports) in &policy.platform {
        let nets = match destination {
            Destination::Net(net) => vec![*net],
            Destination::Host(host) => hosts.addresses(host, "platformEgress", |net| policy.check_not_denied(net)),
        };
        platform.push(Rule::new(nets, ports.clone()));
    }
    let Hosts { mut statuses, mut refused, .. } = hosts;

    let mut pool = [base_rules(policy), platform, unlisted_rule(policy).into_iter().collect()].concat();
    let name_servers = name_servers(spec, policy, &pool, &mut refused);
    let mut team =
        vec![Rule::new(addresses.clone(), policy.ports.clone()), Rule::new(name_servers, Ports::tcp_and_udp(53))];
    let mut cilium = (policy.host_policy == HostPolicy::Cilium && inputs.has_cilium)
        .then(|| cilium::spec(team_hosts.keys(), policy))
        .flatten();
    if !policy.is_sound() {
        team = inputs.live.team.iter().flat_map(|rule| keep(rule, &team)).collect();
        pool = standing_pool_rules(inputs.live.pool, &pool);
        cilium = inputs.live.cilium.and_then(|live| cilium::narrow(live, team_hosts.keys(), &policy.ports));
        addresses.retain(|net| !Rule::ports_to(&team, &Peer::from(*net)).is_empty());
        // The admin's names may only be unreadable for now, and their last answers must outlast that.
        for earlier in inputs.earlier_hosts {
            statuses.entry(earlier.name.clone()).or_insert_with(|| earlier.clone());
        }
    }
    let status = EgressStatus { addresses: addresses.len() as i32, refused, hosts: statuses.into_values().collect() };
    Egress { team, pool, cilium, status }
}

/// The names that `decide` wants lookups for. One that the admin does not allow is never looked up.
pub fn names_to_resolve(spec: &CDTargetSpec, policy: &Policy) -> BTreeSet<Host> {
    if policy.host_policy == HostPolicy::Cilium || !policy.is_sound() {
        return BTreeSet::new();
    }
    let admit = |text: &str| Host::parse(text).and_then(|host| policy.admit_host(&host).map(|()| host));
    let team = accept("", &spec.hosts, MAX_HOSTS, &mut Vec::new(), admit).into_keys();
    team.chain(policy.platform_hosts().map(|(host, _)| host.clone())).filter(|host| !host.is_wildcard()).collect()
}

/// Reads each entry alone, and gives those that pass with their fields. People put several on a line, with commas.
fn accept<T: Ord>(
    list: &str,
    entries: &[String],
    limit: usize,
    refused: &mut Vec<Refused>,
    read: impl Fn(&str) -> Result<T, String>,
) -> BTreeMap<T, String> {
    let parts =
        entries.iter().enumerate().flat_map(|(index, entry)| entry.split(',').map(move |part| (index, part.trim())));
    let mut accepted = BTreeMap::new();
    for (count, (index, text)) in parts.filter(|(_, text)| !text.is_empty()).enumerate().take(limit + 1) {
        let field = format!("{list}[{index}]");
        let too_many = || Err(format!("it and all after it are past the limit of {limit} entries"));
        match if count < limit { read(text) } else { too_many() } {
            Ok(item) => drop(accepted.entry(item).or_insert(field)),
            Err(reason) => {
                refused.push(Refused { entry: text[..text.floor_char_boundary(256)].to_owned(), reason, field })
            }
        }
    }
    accepted
}

fn check_enforceable(host: &Host, inputs: &Inputs) -> Result<(), String> {
    match inputs.policy.host_policy {
        _ if !inputs.policy.is_sound() => Ok(()),
        HostPolicy::Cilium if !inputs.has_cilium => {
            Err("the admin set hostPolicy: cilium, but the cluster has no CiliumNetworkPolicy CRD".into())
        }
        HostPolicy::Addresses if host.is_wildcard() => {
            Err("a wildcard has no addresses to open; list each name, or go \
             through a proxy (spec.proxyRef and the admin's platformEgress), or ask for hostPolicy: cilium"
                .into())
        }
        _ => Ok(()),
    }
}

struct Hosts<'a> {
    inputs: &'a Inputs<'a>,
    statuses: BTreeMap<String, HostStatus>,
    refused: Vec<Refused>,
}

impl Hosts<'_> {
    /// The addresses to open for `host`: its own and its retiring ones, as far as they pass `admit` now.
    fn addresses(&mut self, host: &Host, field: &str, admit: impl Fn(&IpNet) -> Result<(), String>) -> Vec<IpNet> {
        let Inputs { policy, lookups, earlier_hosts, now, .. } = *self.inputs;
        let mut refuse =
            |reason| self.refused.push(Refused { entry: host.to_string(), reason, field: field.to_owned() });
        if let Err(reason) = check_enforceable(host, self.inputs) {
            refuse(reason);
            return Vec::new();
        }
        let earlier = earlier_hosts.iter().find(|earlier| earlier.name == host.as_str()).cloned();
        let status = match (policy.is_sound(), earlier) {
            (false, Some(earlier)) => earlier,
            (false, None) => return Vec::new(),
            (true, _) if policy.host_policy == HostPolicy::Cilium => return Vec::new(),
            (true, earlier) => {
                let earlier = earlier.unwrap_or_else(|| HostStatus { name: host.to_string(), ..HostStatus::default() });
                host::advance(earlier, lookups.get(host), policy.host_grace, now)
            }
        };
        let net = |address: &IpAddr| IpNet::from(address.to_canonical());
        if let Some((address, reason)) = status.addresses.iter().find_map(|it| Some((it, admit(&net(it)).err()?))) {
            refuse(format!("its address {address} is left out: {reason}"));
        }
        let all = status.addresses.iter().chain(status.retiring.iter().map(|old| &old.address));
        let open = all.map(net).filter(|net| admit(net).is_ok()).collect::<BTreeSet<_>>();
        self.statuses.insert(status.name.clone(), status);
        open.into_iter().collect()
    }
}

fn dns_rules() -> Vec<Rule> {
    let pods =
        CLUSTER_DNS.map(|(namespace, port)| Rule::new([Peer::Namespace(namespace.into())], Ports::tcp_and_udp(port)));
    pods.into_iter().chain([Rule::new(known(NODE_LOCAL_DNS), Ports::tcp_and_udp(53))]).collect()
}

fn base_rules(policy: &Policy) -> Vec<Rule> {
    [dns_rules(), vec![Rule::new(policy.azure_devops.iter().copied(), Ports::one(443, &[Protocol::Tcp]))]].concat()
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
fn name_servers(spec: &CDTargetSpec, policy: &Policy, pool: &[Rule], refused: &mut Vec<Refused>) -> Vec<IpNet> {
    /// A pod takes no more.
    const LIMIT: usize = 3;
    let in_template = spec.pod_template.as_ref().and_then(|template| template.pointer("/spec/dnsConfig/nameservers"));
    let (field, list) = match in_template.filter(|list| !list.is_null()) {
        Some(list) => ("spec.podTemplate.spec.dnsConfig.nameservers", Some(list)),
        None => ("spec.dnsConfig.nameservers", spec.dns_config.as_ref().map(|config| &config["nameservers"])),
    };
    let texts =
        list.and_then(Value::as_array).into_iter().flatten().map(|it| it.as_str().unwrap_or_default().to_owned());
    let accepted = accept(field, &texts.collect::<Vec<_>>(), LIMIT, refused, |text| {
        let net = address::parse(text).ok().filter(|_| !text.contains('/')).ok_or("it is not an IP address")?;
        let is_open_to_all = Rule::ports_to(pool, &net.into()).contains(53, Protocol::Udp);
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

/// cdtarget-operator wrote a rule for every port when it could read none. No policy asks for that.
fn keep(live: &Rule, bound: &[Rule]) -> Vec<Rule> {
    live.within(bound).into_iter().filter(|rule| rule.ports != Ports::all()).collect()
}

/// DNS is nobody's choice, so even a new target gets it.
fn standing_pool_rules(live: &[Rule], bound: &[Rule]) -> Vec<Rule> {
    let dns = dns_rules();
    let others = live.iter().filter(|rule| !dns.contains(rule)).flat_map(|rule| rule.within(bound));
    dns.iter().cloned().chain(others).collect()
}
