//! The admin's limits, and what they admit.

use std::time::Duration;

use ipnet::IpNet;
use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};
use url::Url;

use super::address::{self, known};
use super::name_rules::Lookups;
use super::presets;
use super::service_name::ServicePattern;
use super::{Host, Ports, Presets, Protocol, ServiceName};
use crate::api::names::near_miss;

pub(super) const DEFAULT_PORTS: &str = "443\n22\n5986\n";

/// "This host", loopback, link-local, the metadata services of Azure, Alibaba, AWS and Google that lie outside those
/// ranges, and the IPv6 notations for IPv4 addresses.
pub(super) const ALWAYS_DENIED: &str = "0.0.0.0/8 127.0.0.0/8 169.254.0.0/16 168.63.129.16 100.100.100.200 \
                             ::/80 fe80::/10 fd00:ec2::254 fd20:ce::254";

/// Microsoft's list of February 2026, then the ranges that it listed until 2025.
const AZURE_DEVOPS: &str = "150.171.22.0/24 150.171.23.0/24 150.171.73.0/24 150.171.74.0/24 150.171.75.0/24 \
                            150.171.76.0/24 2620:1ec:50::/48 2620:1ec:51::/48 2603:1061:10::/48 \
                            13.107.6.0/24 13.107.9.0/24 13.107.42.0/24 13.107.43.0/24 \
                            2620:1ec:4::/48 2620:1ec:a92::/48 2620:1ec:21::/48 2620:1ec:22::/48";
const AZURE_DEVOPS_URLS: [&str; 2] = ["https://dev.azure.com", "https://*.visualstudio.com"];

pub const PUBLIC_ENTRA: &str = "https://login.microsoftonline.com/";

/// From the strictest to the loosest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Unlisted {
    Deny,
    PublicHttps,
    Allow,
}

/// How host names are enforced: the key `hostPolicy`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Enforcement {
    /// paddock resolves names and writes their addresses.
    Addresses,
    /// Cilium learns the addresses from the agents' own DNS lookups.
    Cilium,
    /// paddock's gateway is the agents' name server, and forwards their connections by host name.
    Gateway,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    Net(IpNet),
    Host(Host),
}

/// An exception to the limits.
#[derive(Clone, Debug, PartialEq)]
pub struct Grant {
    pub name: String,
    pub expires: Timestamp,
    pub(super) to: Vec<(Destination, Ports)>,
    /// It opens HTTP and HTTPS to every public host, through the gateway.
    pub is_learning: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    pub ports: Ports,
    /// `None` for any.
    pub(super) allowed: Option<Vec<IpNet>>,
    pub denied: Vec<IpNet>,
    pub(super) min_prefix_v4: u8,
    pub(super) min_prefix_v6: u8,
    pub(super) platform: Vec<(Destination, Ports)>,
    pub azure_devops: Vec<IpNet>,
    pub(super) server_urls: Vec<Url>,
    pub(super) entra_authority: Url,
    pub(super) unlisted: Unlisted,
    /// `None` for any.
    pub(super) allowed_hosts: Option<Vec<Host>>,
    pub(super) presets: Presets,
    /// `None` for any.
    pub(super) allowed_presets: Option<Vec<String>>,
    /// `None` where the admin has not set the key.
    pub(super) internal_zones: Option<Lookups>,
    pub(super) cluster_domain: Host,
    pub enforcement: Enforcement,
    pub(super) host_grace: Duration,
    /// `None` for any.
    pub(super) allowed_services: Option<Vec<ServicePattern>>,
    pub(super) max_agents: Option<i32>,
    /// A namespace that no team policy selects gets DNS alone.
    pub(super) requires_policy: bool,
    /// The grants that are in force for the target that this policy was computed for.
    pub(super) grants: Vec<Grant>,
}

impl Destination {
    pub(super) fn host(&self) -> Option<&Host> {
        match self {
            Self::Host(host) => Some(host),
            Self::Net(_) => None,
        }
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            ports: DEFAULT_PORTS.lines().flat_map(Ports::parse).fold(Ports::default(), |all, it| all.union(&it)),
            allowed: None,
            denied: known(ALWAYS_DENIED),
            min_prefix_v4: 24,
            min_prefix_v6: 64,
            platform: Vec::new(),
            azure_devops: known(AZURE_DEVOPS),
            server_urls: AZURE_DEVOPS_URLS.into_iter().flat_map(Url::parse).collect(),
            entra_authority: Url::parse(PUBLIC_ENTRA).expect("it is a URL"),
            unlisted: Unlisted::Deny,
            allowed_hosts: Some(Vec::new()),
            presets: Presets::shipped(),
            allowed_presets: Some(Vec::new()),
            internal_zones: None,
            cluster_domain: Host::known("cluster.local"),
            enforcement: Enforcement::Addresses,
            host_grace: Duration::from_secs(3600),
            allowed_services: Some(Vec::new()),
            max_agents: None,
            requires_policy: false,
            grants: Vec::new(),
        }
    }
}

impl Policy {
    /// Whether a team may have `net` opened, or why not.
    pub fn admit(&self, net: &IpNet) -> Result<(), String> {
        self.check_not_denied(net)?;
        if let Some(behind) = address::behind_nat64(net) {
            return self.admit(&behind).map_err(|reason| format!("NAT64 maps it to {behind}, and {reason}"));
        }
        let (least, key) = match net {
            IpNet::V4(_) => (self.min_prefix_v4, "minPrefixLengthIPv4"),
            IpNet::V6(_) => (self.min_prefix_v6, "minPrefixLengthIPv6"),
        };
        if net.prefix_len() < least {
            return Err(format!("it is wider than /{least}, the admin's {key}"));
        }
        match &self.allowed {
            Some(allowed) if !allowed.iter().any(|range| range.contains(net)) => {
                Err("it lies outside the admin's allowedCIDRs".into())
            }
            _ => Ok(()),
        }
    }

    /// Whether the two differ in nothing but `ports`.
    pub fn is_same_but_for_ports(&self, other: &Self) -> bool {
        *self == Self { ports: self.ports.clone(), ..other.clone() }
    }

    pub fn check_not_denied(&self, net: &IpNet) -> Result<(), String> {
        address::check_outside(&self.denied, net)
    }

    pub fn platform_hosts(&self) -> impl Iterator<Item = (&Host, &Ports)> {
        self.platform.iter().filter_map(|(destination, ports)| Some((destination.host()?, ports)))
    }

    /// The names of `platformEgress` and of the grants.
    pub(super) fn admins_hosts(&self) -> impl Iterator<Item = &Host> {
        self.platform_hosts().map(|(host, _)| host).chain(self.grants.iter().flat_map(Grant::hosts))
    }

    /// The ports on which `platformEgress` or a grant opens `name`, or `None` if neither lists it.
    pub fn ports_of_admins_host(&self, name: &Host) -> Option<Ports> {
        let entries = self.platform.iter().chain(self.grants.iter().flat_map(|grant| &grant.to));
        let own = entries.filter(|(destination, _)| destination.host() == Some(name));
        Some(own.flat_map(|(_, ports)| ports.ranges()).collect()).filter(|ports: &Ports| !ports.is_empty())
    }

    /// Whether a team in `namespace` may use `service`, or why not.
    pub fn admit_service(&self, service: &ServiceName, namespace: &str) -> Result<(), String> {
        let is_allowed = |allowed: &Vec<ServicePattern>| allowed.iter().any(|it| it.covers(service, namespace));
        match self.allowed_services.as_ref().is_none_or(is_allowed) {
            true => Ok(()),
            false => Err("it is not among the admin's allowedServices".into()),
        }
    }

    /// Whether `platformEgress` opens this TCP port of a host, by its name.
    pub fn has_platform_host(&self, name: &str, port: u16) -> bool {
        let is_open = |host: &Host| {
            self.platform_hosts().any(|(it, ports)| it.covers(host) && ports.contains(port, Protocol::Tcp))
        };
        Host::parse(name).is_ok_and(|host| is_open(&host))
    }

    pub fn has_platform_address(&self, address: std::net::SocketAddr) -> bool {
        self.platform.iter().any(|(destination, ports)| {
            matches!(destination, Destination::Net(net) if net.contains(&address.ip()))
                && ports.contains(address.port(), Protocol::Tcp)
        })
    }

    /// Whether a team may use `host`, or why not.
    pub fn admit_host(&self, host: &Host) -> Result<(), String> {
        if self.allowed_hosts.as_ref().is_some_and(|allowed| !allowed.iter().any(|it| it.covers(host))) {
            return Err("it is not among the admin's allowedHosts".into());
        }
        Ok(())
    }

    /// The name of the preset that a team has listed as `text`, or why the team may not use it.
    pub(super) fn admit_preset(&self, text: &str) -> Result<String, String> {
        let name = presets::parse_name(text)?;
        if self.presets.names().all(|known| known != name) {
            return Err(match near_miss(&name, self.offered_presets().names()) {
                Some(meant) => format!("there is no such preset; did you mean {meant}?"),
                None => "there is no such preset; see the admin's allowedPresets".into(),
            });
        }
        match &self.allowed_presets {
            Some(allowed) if !allowed.contains(&name) => Err("it is not among the admin's allowedPresets".into()),
            _ => Ok(name),
        }
    }

    /// The presets that teams may list.
    pub fn offered_presets(&self) -> Presets {
        self.allowed_presets.as_ref().map_or_else(|| self.presets.clone(), |allowed| self.presets.only(allowed))
    }

    /// The names in `allowedPresets` that no preset has.
    pub fn undefined_presets(&self) -> impl Iterator<Item = &String> {
        self.allowed_presets.iter().flatten().filter(|name| self.presets.names().all(|known| known != *name))
    }

    /// The names that agents may look up when DNS is restricted.
    pub(super) fn lookups(&self) -> Lookups {
        let zones = match &self.internal_zones {
            _ if self.unlisted == Unlisted::Allow => return Lookups::Any,
            Some(Lookups::Any) => return Lookups::Any,
            Some(Lookups::Zones(zones)) => &zones[..],
            None => &[],
        };
        Lookups::Zones([&self.cluster_domain].into_iter().chain(zones).cloned().collect())
    }

    /// Whether the operator may call `url` with a team's token. A prefix matches only whole path segments.
    pub(super) fn allows_server(&self, url: &Url) -> bool {
        let path = |url: &Url| format!("{}/", url.path().trim_end_matches('/').to_lowercase());
        let host = url.host_str().unwrap_or_default();
        let has_host = |prefix: &str| prefix.strip_prefix('*').map_or(prefix == host, |suffix| host.ends_with(suffix));
        let is_plain = url.username().is_empty()
            && url.password().is_none()
            && !path(url).contains("%2f")
            && !path(url).contains("%5c");
        is_plain
            && self.server_urls.iter().any(|prefix| {
                (prefix.scheme(), prefix.port_or_known_default()) == (url.scheme(), url.port_or_known_default())
                    && prefix.host_str().is_some_and(has_host)
                    && path(url).starts_with(&path(prefix))
            })
    }
}
