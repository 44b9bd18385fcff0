//! Everything that one target's agents may reach, whatever enforces it.

use std::net::IpAddr;

use ipnet::IpNet;

use super::address::known;
use super::{Extra, Host, Origin, Peer, Ports, Protocol, Rule};

/// NodeLocal DNSCache, and the two addresses of AKS' LocalDNS. They are on the host's network, so no selector finds them.
const NODE_LOCAL_DNS: &str = "169.254.20.10 169.254.10.10 169.254.10.11";
pub(super) const DNS_PORT: u16 = 53;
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
    /// What grants and Services open.
    pub extra: Vec<Extra>,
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
    /// Each with the name of its grant.
    pub granted: Vec<(String, NameRule)>,
    /// paddock never sees these names' addresses, so the enforcer must keep the denied ranges shut.
    pub denied: Rule,
    /// The name servers that are open by address. The enforcer learns a name's addresses only from lookups that it
    /// is told to watch.
    pub resolvers: Vec<Rule>,
}

/// Each host, on each port.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NameRule {
    pub hosts: Vec<Host>,
    pub ports: Ports,
}

impl AllowList {
    /// The rules that open something by address or selector.
    pub fn all_rules(&self) -> Vec<Rule> {
        [self.team.clone(), self.shared.clone(), Extra::all_rules(&self.extra)].concat()
    }

    /// The ports on which the API server is open, behind its Service.
    pub(super) fn api_server_ports(&self) -> Ports {
        let is_api_server = |extra: &&Extra| matches!(&extra.origin, Origin::Service(name) if name.is_api_server());
        let behind = self.extra.iter().filter(is_api_server).filter_map(|extra| extra.rules.first());
        behind.flat_map(|rule| rule.ports.ranges()).collect()
    }

    /// The rules that open something by name.
    pub fn name_rules(&self) -> Vec<&NameRule> {
        match &self.names {
            Names::AsAddresses => Vec::new(),
            Names::ByCilium(names) => names.open().collect(),
        }
    }

    /// Whether this TCP port of `address` is open.
    pub fn opens_address(&self, address: IpAddr, port: u16) -> bool {
        let peer = Peer::from(IpNet::from(address));
        Rule::ports_to(&self.all_rules(), &peer).contains(port, Protocol::Tcp)
    }

    /// Whether this TCP port of `host` is open whatever its addresses are.
    pub fn opens_name(&self, host: &Host, port: u16) -> bool {
        let mut names = self.name_rules().into_iter().flat_map(NameRule::each_host);
        names.any(|(name, ports)| name.covers(host) && ports.contains(port, Protocol::Tcp))
            || Rule::ports_to(&self.shared, &Peer::Anywhere).contains(port, Protocol::Tcp)
    }

    /// For a preview, in which a name stands for the addresses that it will have.
    pub fn add_name(&mut self, host: Host, ports: Ports) {
        let mut names =
            if let Names::ByCilium(names) = std::mem::take(&mut self.names) { names } else { NameRules::default() };
        names.platform.push(NameRule { hosts: vec![host], ports });
        self.names = Names::ByCilium(names);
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
    /// The rules that open something: the team's, the admin's, and then the grants'.
    pub fn open(&self) -> impl Iterator<Item = &NameRule> {
        let granted = self.granted.iter().map(|(_, rule)| rule);
        [&self.team].into_iter().chain(&self.platform).chain(granted).filter(|rule| !rule.is_empty())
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
    pods.into_iter().chain([Rule::new(known(NODE_LOCAL_DNS), Ports::tcp_and_udp(DNS_PORT))]).collect()
}

/// The rules that open DNS and nothing else to listed addresses.
pub(super) fn resolvers(allowed: &AllowList) -> Vec<Rule> {
    let is_dns = |rule: &&Rule| !rule.ports.is_empty() && rule.ports.without(&Ports::tcp_and_udp(DNS_PORT)).is_empty();
    let by_address = |rule: &Rule| Rule::new(listed_ranges(std::slice::from_ref(rule)), rule.ports.clone());
    let rules = allowed.shared.iter().chain(&allowed.team).filter(is_dns).map(by_address);
    rules.filter(|rule| !rule.peers.is_empty()).collect()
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
