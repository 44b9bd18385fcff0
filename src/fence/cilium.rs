//! Converts host names to and from Cilium's `toFQDNs` rules. Cilium learns the addresses from the agents' own DNS
//! lookups, so these rules work for wildcards and CDNs.

use std::collections::BTreeSet;

use ipnet::IpNet;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use serde::{Deserialize, Serialize};

use super::name_rules::{AZURE_DEVOPS_HOSTS, Lookups, NameRules};
use super::name_servers::{CLUSTER_DNS, DNS_PORT, DnsPods, cluster_dns_rules};
use super::ports::Range;
use super::{Host, NameRule, Names, Peer, Ports, Protocol, Rule};

/// The most ports that Cilium accepts in one list.
const PORTS_PER_LIST: usize = 40;
const ANY_PROTOCOL: &str = "ANY";
const WITH_TEAM_HOSTS: &str = "DNS, the team's hosts, then the admin's";
/// In a policy's description, these headings precede the names of the presets and grants that its last rules came from,
/// one name for each rule.
const THEN_PRESETS: &str = "; then the presets ";
const THEN_GRANTS: &str = "; then the grants ";
const NODE_DNS_ONLY: &str = "DNS on the node";
const WITHOUT_DNS: &str = "The API server, if the target lists it";
/// A `*` matches one label, so a zone needs a pattern for each depth. Seven covers a name of up to five labels, which a
/// resolver tries under NAMESPACE.svc in the cluster's domain.
const DEEPEST_IN_ZONE: usize = 7;
/// Cilium's name for the node that a pod runs on.
const OWN_NODE: &str = "host";
const API_SERVER: &str = "kube-apiserver";
/// The entities that include every address outside the cluster.
const OUTSIDE: [&str; 2] = ["world", "all"];

/// The part of a CiliumNetworkPolicy's spec that we write and read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    description: String,
    pub endpoint_selector: LabelSelector,
    egress: Option<Vec<EgressRule>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    egress_deny: Vec<EgressRule>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct EgressRule {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    to_endpoints: Vec<LabelSelector>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    to_entities: Vec<String>,
    #[serde(rename = "toFQDNs", skip_serializing_if = "Vec::is_empty")]
    to_names: Vec<NameSelector>,
    /// We read these in other people's policies, but never write them.
    #[serde(rename = "toCIDR", skip_serializing_if = "Vec::is_empty")]
    to_plain_ranges: Vec<String>,
    #[serde(rename = "toCIDRSet", skip_serializing_if = "Vec::is_empty")]
    to_ranges: Vec<CidrRule>,
    to_ports: Vec<PortList>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct NameSelector {
    #[serde(skip_serializing_if = "Option::is_none")]
    match_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    match_pattern: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct CidrRule {
    cidr: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    except: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct PortList {
    ports: Vec<Port>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rules: Option<ApplicationRules>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct ApplicationRules {
    dns: Vec<NameSelector>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Port {
    port: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    end_port: Option<u16>,
    protocol: String,
}

pub(super) fn render(names: &NameRules, selector: &LabelSelector) -> Spec {
    let description = match names.team.is_empty() {
        true => "DNS, then the admin's hosts",
        false => WITH_TEAM_HOSTS,
    };
    let origins = |heading: &str, rules: &[(String, NameRule)]| {
        let names: Vec<_> = rules.iter().filter(|(_, rule)| !rule.is_empty()).map(|(name, _)| name.as_str()).collect();
        if names.is_empty() { String::new() } else { format!("{heading}{}", names.join(" ")) }
    };
    let (presets, grants) = (origins(THEN_PRESETS, &names.presets), origins(THEN_GRANTS, &names.granted));
    let lookups = allowed_lookups(names);
    let to_names = names.open().map(|rule| EgressRule {
        to_names: rule.hosts.iter().map(NameSelector::of).collect(),
        to_ports: port_lists(&rule.ports),
        ..EgressRule::default()
    });
    let denial = EgressRule {
        to_ranges: names.denied.peers.iter().filter_map(CidrRule::of).collect(),
        to_ports: port_lists(&names.denied.ports),
        ..EgressRule::default()
    };
    // As in a NetworkPolicy, an empty list would mean everything.
    let denies_something = !denial.to_ranges.is_empty() && !denial.to_ports.is_empty();
    let to_resolvers = names.resolvers.iter().map(|rule| EgressRule {
        to_ranges: rule.peers.iter().filter_map(CidrRule::of).collect(),
        to_ports: port_lists(&rule.ports),
        ..EgressRule::default()
    });
    let to_resolvers = to_resolvers.filter(|rule| !rule.to_ranges.is_empty() && !rule.to_ports.is_empty());
    let dns = CLUSTER_DNS.iter().map(to_cluster_dns).chain([to_node_dns()]).chain(to_resolvers);
    Spec {
        description: format!("{description}{presets}{grants}"),
        endpoint_selector: selector.clone(),
        egress: Some(dns.map(|rule| watching_lookups(rule, &lookups)).chain(to_names).collect()),
        egress_deny: denies_something.then_some(denial).into_iter().collect(),
    }
}

impl Spec {
    /// The policy for agents that have no host names to enforce. Cilium never matches an address rule against the node
    /// itself, so without this policy a resolver on the host network would be blocked.
    pub(super) fn node_dns_only(endpoint_selector: LabelSelector) -> Self {
        Self {
            description: NODE_DNS_ONLY.into(),
            endpoint_selector,
            egress: Some(vec![to_node_dns()]),
            egress_deny: Vec::new(),
        }
    }

    /// The policy for agents whose name server is the gateway.
    pub(super) fn without_dns(endpoint_selector: LabelSelector) -> Self {
        Self { description: WITHOUT_DNS.into(), endpoint_selector, egress: Some(Vec::new()), egress_deny: Vec::new() }
    }

    pub fn opens_nothing(&self) -> bool {
        self.egress.as_ref().is_none_or(Vec::is_empty)
    }

    pub(super) fn with_api_server(mut self, ports: &Ports) -> Self {
        let rule =
            EgressRule { to_entities: vec![API_SERVER.into()], to_ports: port_lists(ports), ..Default::default() };
        self.egress.get_or_insert_default().extend(Some(rule).filter(|_| !ports.is_empty()));
        self
    }

    /// The rules that open addresses, in any policy. Its denials are not read.
    pub fn address_rules(&self) -> Vec<Rule> {
        let read = |rule: &EgressRule| {
            let plain = rule.to_plain_ranges.iter().filter_map(|net| net.parse::<IpNet>().ok()).map(Peer::from);
            let is_everywhere = rule.to_entities.iter().any(|entity| OUTSIDE.contains(&entity.as_str()));
            let peers = rule.to_ranges.iter().filter_map(CidrRule::peer).chain(plain);
            Rule::new(peers.chain(is_everywhere.then_some(Peer::Anywhere)), rule.ports())
        };
        self.egress.iter().flatten().map(read).collect()
    }

    /// The name servers that one of our policies opens for certain names only. No NetworkPolicy repeats these rules.
    pub fn limited_dns_rules(&self) -> Vec<Rule> {
        if self.has_no_names() || self.lookups() == Lookups::Any {
            return Vec::new();
        }
        let to_pods = cluster_dns_rules().into_iter().take(CLUSTER_DNS.len());
        to_pods.chain(self.address_rules().into_iter().skip(CLUSTER_DNS.len())).collect()
    }

    /// The rules that open names, grouped by origin. The description of one of our policies says which rules came from
    /// a preset or a grant. All other rules count as the admin's.
    pub fn rules_by_origin(&self) -> NameRules {
        let mut platform = self.name_rules();
        let (rest, grants) = self.description.split_once(THEN_GRANTS).unwrap_or((&self.description, ""));
        let presets = rest.split_once(THEN_PRESETS).map_or("", |(_, presets)| presets);
        let mut take_last = |names: &str| {
            let names: Vec<_> = names.split_whitespace().map(String::from).collect();
            let rules = platform.split_off(platform.len().saturating_sub(names.len()));
            names.into_iter().zip(rules).collect()
        };
        let (granted, presets) = (take_last(grants), take_last(presets));
        NameRules { platform, presets, granted, ..NameRules::default() }
    }

    /// Like `read`, for one of our policies that may have no host names.
    pub fn names(&self, team_hosts: &[Host]) -> Names {
        if self.has_no_names() { Names::AsAddresses } else { Names::ByCilium(self.read(team_hosts).into()) }
    }

    fn has_no_names(&self) -> bool {
        [NODE_DNS_ONLY, WITHOUT_DNS].contains(&self.description.as_str())
    }

    /// Reads what `allowed_lookups` writes.
    fn lookups(&self) -> Lookups {
        let lists = self.egress.iter().flatten().flat_map(|rule| &rule.to_ports);
        let first = lists.filter_map(|list| list.rules.as_ref()).next().map_or(&[][..], |rules| &rules.dns);
        let (patterns, deepest) =
            (first.iter().filter_map(|it| it.match_pattern.as_deref()), "*.".repeat(DEEPEST_IN_ZONE));
        match patterns.clone().any(|pattern| pattern == "*") {
            true => Lookups::Any,
            false => Lookups::Zones(patterns.filter_map(|it| Host::parse(it.strip_prefix(&deepest)?).ok()).collect()),
        }
    }

    /// The rules that open names, in any policy.
    fn name_rules(&self) -> Vec<NameRule> {
        let read = |rule: &EgressRule| NameRule {
            hosts: rule.to_names.iter().filter_map(NameSelector::host).collect(),
            ports: rule.ports(),
        };
        self.egress.iter().flatten().map(read).filter(|rule| !rule.is_empty()).collect()
    }

    /// What one of our policies opens and denies. The spec does not record who listed a name, so the rule that has
    /// exactly `team_hosts` is assumed to be the team's.
    fn read(&self, team_hosts: &[Host]) -> NameRules {
        let NameRules { mut platform, presets, granted, .. } = self.rules_by_origin();
        let place = platform.iter().position(|rule| rule.hosts == team_hosts).or_else(|| self.unrecorded_team_rule());
        let team = place.filter(|place| *place < platform.len()).map(|place| platform.remove(place));
        let denied = Rule {
            peers: self.egress_deny.iter().flat_map(|rule| &rule.to_ranges).filter_map(CidrRule::peer).collect(),
            ports: self.egress_deny.iter().fold(Ports::default(), |all, rule| all.union(&rule.ports())),
        };
        let by_address = self.egress.iter().flatten().filter(|rule| !rule.to_ranges.is_empty());
        let resolvers =
            by_address.map(|rule| Rule::new(rule.to_ranges.iter().filter_map(CidrRule::peer), rule.ports()));
        let (team, lookups) = (team.unwrap_or_default(), self.lookups());
        NameRules { team, platform, presets, granted, lookups, denied, resolvers: resolvers.collect() }
    }

    /// Release 0.1.0 stored no record of the team's hosts. In its policies, only the description shows that the first
    /// rule is the team's.
    fn unrecorded_team_rule(&self) -> Option<usize> {
        self.description.starts_with(WITH_TEAM_HOSTS).then_some(0)
    }
}

fn to_cluster_dns(dns: &DnsPods) -> EgressRule {
    let labels = [("k8s:io.kubernetes.pod.namespace".to_owned(), dns.namespace.to_owned())];
    let port = Port { port: dns.port.to_string(), end_port: None, protocol: ANY_PROTOCOL.into() };
    EgressRule {
        to_endpoints: vec![LabelSelector { match_labels: Some(labels.into()), match_expressions: None }],
        to_ports: vec![PortList { ports: vec![port], rules: None }],
        ..EgressRule::default()
    }
}

fn to_node_dns() -> EgressRule {
    let to_ports = port_lists(&Ports::tcp_and_udp(DNS_PORT));
    EgressRule { to_entities: vec![OWN_NODE.into()], to_ports, ..EgressRule::default() }
}

/// The names that Cilium's DNS proxy lets through.
fn allowed_lookups(names: &NameRules) -> Vec<NameSelector> {
    let Lookups::Zones(zones) = &names.lookups else { return vec![NameSelector::matching("*")] };
    let in_zone = |zone| (0..=DEEPEST_IN_ZONE).map(move |depth| format!("{}{zone}", "*.".repeat(depth)));
    let open: BTreeSet<_> =
        names.open().flat_map(|rule| &rule.hosts).map(Host::as_str).chain(AZURE_DEVOPS_HOSTS).collect();
    zones
        .iter()
        .flat_map(in_zone)
        .chain(open.into_iter().map(String::from))
        .map(|it| NameSelector::matching(&it))
        .collect()
}

/// Cilium learns addresses only from lookups that pass its DNS proxy.
fn watching_lookups(mut rule: EgressRule, lookups: &[NameSelector]) -> EgressRule {
    rule.to_ports.iter_mut().for_each(|list| list.rules = Some(ApplicationRules { dns: lookups.to_vec() }));
    rule
}

fn port_lists(ports: &Ports) -> Vec<PortList> {
    let port = |range: Range| Port {
        port: range.first.to_string(),
        end_port: (range.last > range.first).then_some(range.last),
        protocol: range.protocol.name().into(),
    };
    let all: Vec<_> = ports.ranges().map(port).collect();
    all.chunks(PORTS_PER_LIST).map(|chunk| PortList { ports: chunk.to_vec(), rules: None }).collect()
}

impl EgressRule {
    fn ports(&self) -> Ports {
        let listed: Vec<_> = self.to_ports.iter().flat_map(|list| &list.ports).collect();
        if listed.is_empty() { Ports::all() } else { listed.into_iter().flat_map(Port::ranges).collect() }
    }
}

impl Port {
    /// A named port belongs to a pod, and matches no name.
    fn ranges(&self) -> impl Iterator<Item = Range> {
        let is_meant = |protocol: &Protocol| ["", ANY_PROTOCOL, protocol.name()].contains(&self.protocol.as_str());
        Protocol::ALL.into_iter().filter(is_meant).filter_map(|protocol| match self.port.parse().ok()? {
            0 => Some(Range::all(protocol)),
            first => Some(Range { first, last: self.end_port.unwrap_or(first).max(first), protocol }),
        })
    }
}

impl NameSelector {
    fn of(host: &Host) -> Self {
        Self::matching(host.as_str())
    }

    fn matching(name: &str) -> Self {
        match name.starts_with('*') {
            true => Self { match_name: None, match_pattern: Some(name.to_owned()) },
            false => Self { match_name: Some(name.to_owned()), match_pattern: None },
        }
    }

    fn host(&self) -> Option<Host> {
        Host::parse(self.match_name.as_ref().or(self.match_pattern.as_ref())?).ok()
    }
}

impl CidrRule {
    fn of(peer: &Peer) -> Option<Self> {
        let Peer::Block { net, except } = peer else { return None };
        Some(Self { cidr: net.to_string(), except: except.iter().map(IpNet::to_string).collect() })
    }

    fn peer(&self) -> Option<Peer> {
        Some(Peer::Block {
            net: self.cidr.parse().ok()?,
            except: self.except.iter().flat_map(|net| net.parse()).collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_teams_hosts_are_told_from_the_admins_even_in_a_policy_that_has_no_record_of_them() {
        let rule =
            |host| NameRule { hosts: vec![Host::parse(host).unwrap()], ports: Ports::one(443, &[Protocol::Tcp]) };
        for team in [rule("db.example.com"), NameRule::default()] {
            let names = NameRules { team, platform: vec![rule("proxy.example.com")], ..NameRules::default() };
            let spec = render(&names, &LabelSelector::default());
            assert_eq!([spec.read(&names.team.hosts), spec.read(&[])], [names.clone(), names]);
        }
    }
}
