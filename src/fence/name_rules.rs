//! Egress rules by host name, which Cilium or the gateway enforces.

use serde::{Deserialize, Serialize};

use super::{Host, Ports, Rule};

/// The names of Azure DevOps itself. In Cilium a `*` matches one label, so each depth needs its own pattern.
pub(super) const AZURE_DEVOPS_HOSTS: [&str; 6] = [
    "dev.azure.com",
    "*.dev.azure.com",
    "*.*.dev.azure.com",
    "*.visualstudio.com",
    "*.*.visualstudio.com",
    "*.*.*.visualstudio.com",
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NameRules {
    pub team: NameRule,
    /// From the admin's `platformEgress`.
    pub platform: Vec<NameRule>,
    /// Each with the name of its preset.
    pub presets: Vec<(String, NameRule)>,
    /// Each with the name of its grant.
    pub granted: Vec<(String, NameRule)>,
    pub lookups: Lookups,
    /// Under Cilium, paddock never sees these names' addresses, so Cilium itself must block the denied ranges.
    #[serde(skip)]
    pub denied: Rule,
    /// Under Cilium, the name servers that are open by address. Cilium learns a name's addresses only from lookups that
    /// it is told to watch.
    #[serde(skip)]
    pub resolvers: Vec<Rule>,
}

/// Allows each of the hosts on each of the ports.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NameRule {
    pub hosts: Vec<Host>,
    pub ports: Ports,
}

/// The names that agents may look up, in addition to the open hosts and those of Azure DevOps.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Lookups {
    #[default]
    Any,
    Zones(Vec<Host>),
}

/// Why a name is open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing<'a> {
    Team,
    Platform,
    Preset(&'a str),
    Grant(&'a str),
}

impl NameRules {
    /// The rules that open something: the team's, the admin's, the presets' and then the grants'.
    pub fn listed(&self) -> impl Iterator<Item = (Listing<'_>, &NameRule)> {
        let platform = self.platform.iter().map(|rule| (Listing::Platform, rule));
        let presets = self.presets.iter().map(|(name, rule)| (Listing::Preset(name), rule));
        let granted = self.granted.iter().map(|(name, rule)| (Listing::Grant(name), rule));
        let all = [(Listing::Team, &self.team)].into_iter().chain(platform).chain(presets).chain(granted);
        all.filter(|(_, rule)| !rule.is_empty())
    }

    pub fn open(&self) -> impl Iterator<Item = &NameRule> {
        self.listed().map(|(_, rule)| rule)
    }

    /// Whether any rule covers `host`, on any port.
    pub fn holds(&self, host: &Host) -> bool {
        self.open().flat_map(|rule| &rule.hosts).any(|pattern| pattern.covers(host))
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

impl Lookups {
    pub fn hold(&self, host: &Host) -> bool {
        match self {
            Self::Any => true,
            Self::Zones(zones) => zones.iter().any(|zone| host.is_in_zone(zone)),
        }
    }

    pub(super) fn intersection(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Any, only) | (only, Self::Any) => only.clone(),
            (Self::Zones(ours), Self::Zones(theirs)) => {
                let kept = Self::Zones(ours.iter().filter(|zone| other.hold(zone)).cloned().collect());
                let inner = theirs.iter().filter(|zone| self.hold(zone) && !kept.hold(zone));
                Self::Zones(ours.iter().filter(|zone| other.hold(zone)).chain(inner).cloned().collect())
            }
        }
    }
}

/// Only Microsoft's name servers answer for these names, so a query for one cannot leak data to anyone else.
pub(super) fn is_azure_devops(host: &Host) -> bool {
    let name = host.as_str();
    let covers = |pattern: &&str| pattern.strip_prefix('*').map_or(*pattern == name, |suffix| name.ends_with(suffix));
    AZURE_DEVOPS_HOSTS.iter().any(covers)
}
