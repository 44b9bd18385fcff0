//! What the gateway lets one target's agents reach. The gateway, `explain` and `who-can` all ask `GatewayRules::judge`.
//!
//! A NetworkPolicy cannot express these rules, so they are stored as JSON in an annotation on one.

use std::collections::BTreeMap;
use std::fmt;
use std::net::IpAddr;
use std::sync::LazyLock;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

use super::address::{self, MAYBE_PUBLIC, NOT_PUBLIC, known};
use super::name_rules::{Listing, NameRules, is_azure_devops};
use super::name_servers::Door;
use super::policy::{ALWAYS_DENIED, Unlisted};
use super::{Host, Policy, Ports, Presets, Protocol};

/// Teredo, 6to4 and local-use NAT64. Each leads to an IPv4 address that cannot be determined reliably.
const TUNNELS: &str = "2001::/32 2002::/16 64:ff9b:1::/48";
const OTHER_PORTS: &str = "it is open only on";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GatewayRules {
    pub names: NameRules,
    /// The grants that open every public host for learning.
    pub learning: Vec<String>,
    pub(super) unlisted: Unlisted,
    pub(super) denied: Vec<IpNet>,
    /// The ranges that the team's own hosts may resolve to. `None` allows any address.
    pub(super) allowed: Option<Vec<IpNet>>,
    pub(super) azure_devops: Vec<IpNet>,
    /// The names that NetworkPolicies open by address, with those addresses.
    pub direct: BTreeMap<Host, Vec<IpAddr>>,
    pub cluster_domain: Host,
    pub offer: Offer,
}

/// The presets and hosts that the team may list. This opens nothing; it informs a team that is not allowed to read the
/// admin's policy.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    pub presets: Presets,
    pub hosts: Vec<Host>,
}

/// What is known about a name's address.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Resolved {
    /// The name has not been resolved. The question is whether it may be looked up at all.
    NotYet,
    To(IpAddr),
    /// The gateway cannot resolve the name, and leaves that to the company's proxy.
    ByProxy,
}

/// The reason why a connection is allowed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Basis<'a> {
    /// The list, the name or pattern in it that matches, and its ports.
    Listed(Listing<'a>, &'a Host, &'a Ports),
    AzureDevOps,
    /// The admin's `unlistedEgress`.
    Unlisted,
    /// The grant's name.
    Learning(&'a str),
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Denial {
    #[error("it is not among the target's hosts or presets")]
    NotListed,
    #[error("{OTHER_PORTS} {0}")]
    OtherPorts(Ports),
    #[error("its address {0} is refused: {1}")]
    Address(IpAddr, String),
    #[error("the gateway cannot resolve it, so the admin's allowedCIDRs cannot be checked")]
    Unjudged,
}

impl Denial {
    /// Whether `text` is the message of a denial that listing the name could fix.
    pub fn is_cured_by_an_entry(text: &str) -> bool {
        text == Self::NotListed.to_string() || text.starts_with(OTHER_PORTS)
    }
}

impl GatewayRules {
    pub(super) fn new(names: NameRules, policy: &Policy, direct: BTreeMap<Host, Vec<IpAddr>>) -> Self {
        Self {
            names,
            learning: policy.grants.iter().filter(|grant| grant.is_learning).map(|it| it.name.clone()).collect(),
            unlisted: policy.unlisted,
            denied: IpNet::aggregate(&policy.denied),
            allowed: policy.allowed.clone(),
            azure_devops: policy.azure_devops.clone(),
            direct,
            cluster_domain: policy.cluster_domain.clone(),
            offer: Offer { presets: policy.offered_presets(), hosts: policy.allowed_hosts.clone().unwrap_or_default() },
        }
    }

    pub fn to_text(&self) -> String {
        serde_json::json!(self).to_string()
    }

    /// Reads what `to_text` writes.
    pub fn from_text(text: &str) -> Option<Self> {
        serde_json::from_str(text).ok()
    }

    /// Whether a connection to this TCP port of `host` may pass, and why.
    pub fn judge(&self, host: &Host, port: u16, resolved: Resolved) -> Result<Basis<'_>, Denial> {
        let mut first_denial = None;
        for basis in self.bases(host).filter(|basis| self.opens_port(basis, port)) {
            match self.admit(&basis, resolved) {
                Ok(()) => return Ok(basis),
                // An Azure DevOps name that resolves outside Azure DevOps' ranges is treated like any other name.
                Err(_) if basis == Basis::AzureDevOps => {}
                Err(denial) => drop(first_denial.get_or_insert(denial)),
            }
        }
        Err(first_denial.unwrap_or_else(|| match self.listed_ports(host) {
            ports if ports.is_empty() => Denial::NotListed,
            ports => Denial::OtherPorts(ports),
        }))
    }

    /// Whether this TCP port of `host` is listed by anything but a grant.
    pub fn lists_for_good(&self, host: &Host, port: u16) -> bool {
        let is_lasting =
            |basis: &Basis| matches!(basis, Basis::Listed(listing, ..) if !matches!(listing, Listing::Grant(_)));
        self.bases(host).any(|basis| is_lasting(&basis) && self.opens_port(&basis, port))
    }

    /// The TCP ports on which any list covers `host`.
    pub fn listed_ports(&self, host: &Host) -> Ports {
        let holding = self.names.open().filter(|rule| rule.hosts.iter().any(|pattern| pattern.covers(host)));
        holding.flat_map(|rule| rule.ports.ranges()).filter(|range| range.protocol == Protocol::Tcp).collect()
    }

    /// The ports on which `basis` opens a name.
    pub fn ports(&self, basis: &Basis) -> Ports {
        let door = |door: Door| Ports::one(door.service_port(), &[Protocol::Tcp]);
        match basis {
            Basis::Listed(_, _, ports) => (*ports).clone(),
            Basis::Unlisted if self.unlisted == Unlisted::Allow => Ports::all(),
            Basis::Unlisted | Basis::AzureDevOps => door(Door::Tls),
            Basis::Learning(_) => door(Door::Tls).union(&door(Door::Http)),
        }
    }

    /// Whether the agents may reach everything, so that they need not wait for their egress rules to take effect.
    pub fn opens_everything(&self) -> bool {
        self.unlisted == Unlisted::Allow
    }

    pub(super) fn is_azure_devops(&self, host: &Host) -> bool {
        !self.azure_devops.is_empty() && is_azure_devops(host)
    }

    /// Every basis that could allow `host`. Learning comes last, so that it is reported only for a name that nothing
    /// else allows.
    fn bases<'a>(&'a self, host: &Host) -> impl Iterator<Item = Basis<'a>> {
        let listed = self.names.listed().filter_map(|(listing, rule)| {
            Some(Basis::Listed(listing, rule.hosts.iter().find(|pattern| pattern.covers(host))?, &rule.ports))
        });
        listed
            .chain(self.is_azure_devops(host).then_some(Basis::AzureDevOps))
            .chain((self.unlisted != Unlisted::Deny).then_some(Basis::Unlisted))
            .chain(self.learning.iter().map(|grant| Basis::Learning(grant)))
    }

    fn opens_port(&self, basis: &Basis, port: u16) -> bool {
        match basis {
            Basis::Listed(_, _, ports) => ports.contains(port, Protocol::Tcp),
            other => self.ports(other).contains(port, Protocol::Tcp),
        }
    }

    fn admit(&self, basis: &Basis, resolved: Resolved) -> Result<(), Denial> {
        let ranges = match basis {
            Basis::Listed(Listing::Team, ..) => self.allowed.as_deref(),
            Basis::AzureDevOps => Some(&self.azure_devops[..]),
            Basis::Listed(..) | Basis::Unlisted | Basis::Learning(_) => None,
        };
        let address = match resolved {
            Resolved::ByProxy if ranges.is_some() => return Err(Denial::Unjudged),
            Resolved::NotYet | Resolved::ByProxy => return Ok(()),
            Resolved::To(address) => address.to_canonical(),
        };
        let is_public_only =
            matches!(basis, Basis::Learning(_)) || (*basis == Basis::Unlisted && !self.opens_everything());
        self.admit_address(address.into(), ranges, is_public_only).map_err(|reason| Denial::Address(address, reason))
    }

    fn admit_address(&self, net: IpNet, ranges: Option<&[IpNet]>, is_public_only: bool) -> Result<(), String> {
        static FIXED: LazyLock<[Vec<IpNet>; 4]> =
            LazyLock::new(|| [ALWAYS_DENIED, TUNNELS, MAYBE_PUBLIC, NOT_PUBLIC].map(known));
        let [always_denied, tunnels, maybe_public, not_public] = &*FIXED;
        address::check_outside(always_denied, &net)?;
        address::check_outside(&self.denied, &net)?;
        let reached = address::behind_nat64(&net).unwrap_or(net);
        let is_in = |list: &[IpNet]| list.iter().any(|range| range.contains(&reached));
        if is_in(tunnels) {
            Err("it is an IPv6 tunnel address that leads to an IPv4 address".into())
        } else if is_public_only && (!is_in(maybe_public) || is_in(not_public)) {
            Err("it is not public".into())
        } else if ranges.is_some_and(|ranges| !is_in(ranges)) {
            Err("it lies outside the admin's allowedCIDRs".into())
        } else {
            Ok(())
        }
    }
}

impl fmt::Display for Basis<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Listed(Listing::Team, ..) => f.write_str("spec.hosts"),
            Self::Listed(Listing::Platform, ..) => f.write_str("platformEgress"),
            Self::Listed(Listing::Preset(name), ..) => write!(f, "preset {name}"),
            Self::Listed(Listing::Grant(name), ..) | Self::Learning(name) => write!(f, "EgressGrant {name}"),
            Self::AzureDevOps => f.write_str("azureDevOpsCIDRs"),
            Self::Unlisted => f.write_str("unlistedEgress"),
        }
    }
}
