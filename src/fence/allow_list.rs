//! Everything that one target's agents may reach, regardless of how it is enforced.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use ipnet::IpNet;

use super::name_rules::{NameRule, NameRules};
use super::name_servers::{DNS_PORT, Door, is_cluster_dns_rule};
use super::{Extra, GatewayRules, Host, Origin, Peer, Ports, Protocol, Rule};

/// The default allows nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AllowList {
    /// The team's own addresses and name servers.
    pub team: Vec<Rule>,
    /// What every agent gets: DNS or the gateway, Azure DevOps and the admin's `platformEgress`.
    pub shared: Vec<Rule>,
    /// What grants and Services open.
    pub extra: Vec<Extra>,
    pub names: Names,
}

/// How host names are opened.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Names {
    /// There are no host names, or their addresses are among the address rules.
    #[default]
    AsAddresses,
    /// Cilium learns the addresses from the agents' own DNS lookups.
    ByCilium(Box<NameRules>),
    /// The agents connect to the gateway, which forwards what these rules allow.
    ByGateway(Arc<GatewayRules>),
}

impl Names {
    pub fn rules(&self) -> Option<&NameRules> {
        match self {
            Self::AsAddresses => None,
            Self::ByCilium(names) => Some(names),
            Self::ByGateway(rules) => Some(&rules.names),
        }
    }
}

impl AllowList {
    /// The rules that open something by address or selector.
    pub fn all_rules(&self) -> Vec<Rule> {
        [self.team.clone(), self.shared.clone(), Extra::all_rules(&self.extra)].concat()
    }

    /// The ports that are open on the API server's own addresses, as opposed to its Service's.
    pub(super) fn api_server_ports(&self) -> Ports {
        let is_api_server = |extra: &&Extra| matches!(&extra.origin, Origin::Service(name) if name.is_api_server());
        let behind = self.extra.iter().filter(is_api_server).filter_map(|extra| extra.rules.first());
        behind.flat_map(|rule| rule.ports.ranges()).collect()
    }

    /// The rules that open something by name.
    pub fn name_rules(&self) -> Vec<&NameRule> {
        self.names.rules().into_iter().flat_map(NameRules::open).collect()
    }

    pub fn gateway(&self) -> Option<&GatewayRules> {
        if let Names::ByGateway(rules) = &self.names { Some(rules) } else { None }
    }

    pub fn opens_cluster_dns(&self) -> bool {
        self.shared.iter().any(is_cluster_dns_rule())
    }

    /// Whether agents may connect to `address` without the gateway, on at least one port.
    pub fn opens_directly(&self, address: IpAddr) -> bool {
        let peer = Peer::from(IpNet::from(address.to_canonical()));
        let rules = self.team.iter().chain(&self.shared).chain(self.extra.iter().flat_map(|extra| &extra.rules));
        rules.filter(|rule| !rule.ports.is_empty()).flat_map(|rule| &rule.peers).any(|open| open.covers(&peer))
    }

    /// The open addresses of each name. A name that has none is left out.
    pub(super) fn open_addresses_of<'a>(
        &self,
        names: impl IntoIterator<Item = (&'a Host, &'a Vec<IpAddr>)>,
    ) -> BTreeMap<Host, Vec<IpAddr>> {
        let open = |(host, all): (&Host, &Vec<IpAddr>)| {
            let open: Vec<_> = all.iter().map(IpAddr::to_canonical).filter(|it| self.opens_directly(*it)).collect();
            (!open.is_empty()).then(|| (host.clone(), open))
        };
        names.into_iter().filter_map(open).collect()
    }

    /// Whether this TCP port of `address` is open.
    pub fn opens_address(&self, address: IpAddr, port: u16) -> bool {
        let peer = Peer::from(IpNet::from(address));
        Rule::ports_to(&self.all_rules(), &peer).contains(port, Protocol::Tcp)
    }

    /// Whether this TCP port of `host` is open whatever its addresses are.
    pub fn opens_name(&self, host: &Host, port: u16) -> bool {
        let mut names = self.name_rules().into_iter().flat_map(NameRule::each_host);
        let is_enforced_by_name = self.gateway().is_none() || Door::passes_unaided(port);
        (is_enforced_by_name && names.any(|(name, ports)| name.covers(host) && ports.contains(port, Protocol::Tcp)))
            || Rule::ports_to(&self.shared, &Peer::Anywhere).contains(port, Protocol::Tcp)
    }

    /// Adds a host for a preview, where the name is a placeholder for the addresses that it will resolve to.
    pub fn add_name(&mut self, host: Host, ports: Ports) {
        let rule = NameRule { hosts: vec![host], ports };
        match &mut self.names {
            Names::AsAddresses => {
                self.names = Names::ByCilium(NameRules { platform: vec![rule], ..Default::default() }.into())
            }
            Names::ByCilium(names) => names.platform.push(rule),
            Names::ByGateway(rules) => Arc::make_mut(rules).names.platform.push(rule),
        }
    }

    /// The team's own hosts that are open by name.
    pub fn team_hosts(&self) -> &[Host] {
        self.names.rules().filter(|names| !names.team.is_empty()).map_or(&[], |names| &names.team.hosts)
    }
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

/// The rule that denies the `denied` ranges. A deny rule overrides every other rule, so it excludes what the admin has
/// `opened` inside those ranges.
pub(super) fn denial(denied: &Vec<IpNet>, opened: &[IpNet], ports: Ports) -> Rule {
    Rule::new(IpNet::aggregate(denied).into_iter().filter_map(|net| Peer::block_without(net, opened)), ports)
}
