//! Everything that one target's agents may reach, whatever enforces it.

use ipnet::IpNet;

use super::address::known;
use super::{Host, Peer, Ports, Rule};

/// NodeLocal DNSCache is on the host's network, so no selector finds it.
const NODE_LOCAL_DNS: &str = "169.254.20.10";
/// Policies see the port after a Service has translated it, and OpenShift's DNS pods listen on 5353.
pub(super) const CLUSTER_DNS: [DnsPods; 2] =
    [DnsPods { namespace: "kube-system", port: 53 }, DnsPods { namespace: "openshift-dns", port: 5353 }];

pub(super) struct DnsPods {
    pub namespace: &'static str,
    pub port: u16,
}

/// The default allows nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AllowList {
    /// The team's own addresses and name servers.
    pub team: Vec<Rule>,
    /// What every agent gets: DNS, Azure DevOps and the admin's `platformEgress`.
    pub shared: Vec<Rule>,
    pub names: Names,
}

/// How host names are opened.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Names {
    /// There are none, or their addresses are among the rules.
    #[default]
    AsAddresses,
    /// Cilium follows the agents' own lookups.
    ByCilium(NameRules),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NameRules {
    pub team: NameRule,
    /// From the admin's `platformEgress`.
    pub platform: Vec<NameRule>,
    /// paddock never sees these names' addresses, so the enforcer must keep the denied ranges shut.
    pub denied: Rule,
}

/// Each host, on each port.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NameRule {
    pub hosts: Vec<Host>,
    pub ports: Ports,
}

impl AllowList {
    /// The rules that open something by name.
    pub fn name_rules(&self) -> Vec<&NameRule> {
        match &self.names {
            Names::AsAddresses => Vec::new(),
            Names::ByCilium(names) => names.open().collect(),
        }
    }

    /// The team's own hosts that are open by name.
    pub fn team_hosts(&self) -> &[Host] {
        match &self.names {
            Names::ByCilium(names) if !names.team.is_empty() => &names.team.hosts,
            Names::ByCilium(_) | Names::AsAddresses => &[],
        }
    }
}

impl NameRules {
    /// The rules that open something, the team's first.
    pub fn open(&self) -> impl Iterator<Item = &NameRule> {
        [&self.team].into_iter().chain(&self.platform).filter(|rule| !rule.is_empty())
    }
}

impl NameRule {
    pub fn is_empty(&self) -> bool {
        self.hosts.is_empty() || self.ports.is_empty()
    }

    pub fn each_host(&self) -> impl Iterator<Item = (&Host, &Ports)> {
        self.hosts.iter().map(|host| (host, &self.ports))
    }
}

/// No key of the policy closes DNS, so every target has these rules.
pub(super) fn dns_rules() -> Vec<Rule> {
    let pods = CLUSTER_DNS.map(|dns| Rule::new([Peer::Namespace(dns.namespace.into())], Ports::tcp_and_udp(dns.port)));
    pods.into_iter().chain([Rule::new(known(NODE_LOCAL_DNS), Ports::tcp_and_udp(53))]).collect()
}

/// The ranges that `rules` open one by one, as opposed to the whole internet.
pub(super) fn listed_ranges(rules: &[Rule]) -> Vec<IpNet> {
    let range = |peer: &Peer| match peer {
        Peer::Block { net, except } if except.is_empty() => Some(*net),
        _ => None,
    };
    rules.iter().flat_map(|rule| &rule.peers).filter_map(range).collect()
}

/// A denial beats every other rule, so what the admin has `opened` inside the `denied` ranges is left out of it.
pub(super) fn denial(denied: &Vec<IpNet>, opened: &[IpNet], ports: Ports) -> Rule {
    Rule::new(IpNet::aggregate(denied).into_iter().filter_map(|net| Peer::block_without(net, opened)), ports)
}
