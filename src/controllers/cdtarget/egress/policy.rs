//! The admin's policy: the ConfigMap `cdtarget-ports`.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use ipnet::IpNet;
use url::Url;

use super::address::{self, known, overlap};
use super::policy_text::{Value, choice, grace_period, platform_entry, prefix_length, server_url};
use super::{Host, Ports, Protocol};
use crate::api::cdtarget::CDTargetSpec;
use crate::azure::Organization;

pub const POLICY_NAME: &str = "cdtarget-ports";
const DEFAULT_PORTS: &str = "443\n22\n5986\n";

/// "This host", loopback, link-local, the metadata services of Azure, Alibaba, AWS and Google that lie
/// outside those, and IPv6's other spellings of IPv4.
const ALWAYS_DENIED: &str = "0.0.0.0/8 127.0.0.0/8 169.254.0.0/16 168.63.129.16 100.100.100.200 \
                             ::/80 fe80::/10 fd00:ec2::254 fd20:ce::254";

/// Microsoft's list of February 2026, then the ranges that it listed until 2025.
const AZURE_DEVOPS: &str = "150.171.22.0/24 150.171.23.0/24 150.171.73.0/24 150.171.74.0/24 150.171.75.0/24 \
                            150.171.76.0/24 2620:1ec:50::/48 2620:1ec:51::/48 2603:1061:10::/48 \
                            13.107.6.0/24 13.107.9.0/24 13.107.42.0/24 13.107.43.0/24 \
                            2620:1ec:4::/48 2620:1ec:a92::/48 2620:1ec:21::/48 2620:1ec:22::/48";
const AZURE_DEVOPS_URLS: [&str; 2] = ["https://dev.azure.com", "https://*.visualstudio.com"];

const KEYS: [&str; 12] = [
    "ports",
    "allowedCIDRs",
    "deniedCIDRs",
    "minPrefixLengthIPv4",
    "minPrefixLengthIPv6",
    "platformEgress",
    "azureDevOpsCIDRs",
    "serverURLs",
    "unlistedEgress",
    "allowedHosts",
    "hostPolicy",
    "hostGracePeriod",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unlisted {
    Deny,
    PublicHttps,
    Allow,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostPolicy {
    /// paddock resolves names and writes their addresses.
    Addresses,
    /// Cilium follows the agents' own lookups.
    Cilium,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    Net(IpNet),
    Host(Host),
}

/// What is wrong with one line of the policy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub key: String,
    /// Within the key's value, from 1.
    pub line: usize,
    pub message: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.key.as_str() {
            "" => f.write_str(&self.message),
            key => write!(f, "key {key}, line {}: {}", self.line, self.message),
        }
    }
}

/// A policy with faults is only an upper bound: each key that is not known for sure stands at its loosest,
/// and the bound serves only to take away from the rules that exist.
#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    pub faults: Vec<Fault>,
    pub ports: Ports,
    /// `None` for any.
    allowed: Option<Vec<IpNet>>,
    pub denied: Vec<IpNet>,
    min_prefix_v4: u8,
    min_prefix_v6: u8,
    pub platform: Vec<(Destination, Ports)>,
    pub azure_devops: Vec<IpNet>,
    server_urls: Vec<Url>,
    /// False if `serverURLs` is broken or may be misspelt. It then has its default.
    pub knows_servers: bool,
    pub unlisted: Unlisted,
    /// `None` for any.
    allowed_hosts: Option<Vec<Host>>,
    pub host_policy: HostPolicy,
    pub host_grace: Duration,
}

/// The data of the ConfigMap that paddock creates.
pub fn default_policy_data() -> BTreeMap<String, String> {
    [("ports".to_owned(), DEFAULT_PORTS.to_owned())].into()
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            faults: Vec::new(),
            ports: DEFAULT_PORTS.lines().flat_map(Ports::parse).fold(Ports::default(), |all, it| all.union(&it)),
            allowed: None,
            denied: known(ALWAYS_DENIED),
            min_prefix_v4: 24,
            min_prefix_v6: 64,
            platform: Vec::new(),
            azure_devops: known(AZURE_DEVOPS),
            server_urls: AZURE_DEVOPS_URLS.into_iter().flat_map(Url::parse).collect(),
            knows_servers: true,
            unlisted: Unlisted::Deny,
            allowed_hosts: Some(Vec::new()),
            host_policy: HostPolicy::Addresses,
            host_grace: Duration::from_secs(3600),
        }
    }
}

impl Policy {
    pub fn parse(data: &BTreeMap<String, String>) -> Self {
        let mut policy = Self::default().with(data);
        let is_key = |written: &str, key: &str| written.eq_ignore_ascii_case(key);
        // A key that does not exist may be any absent one, misspelt.
        let has_stranger = data.keys().any(|written| !KEYS.iter().any(|key| is_key(written, key)));
        for key in KEYS {
            let is_absent = !data.keys().any(|written| is_key(written, key));
            if (is_absent && has_stranger) || policy.faults.iter().any(|fault| is_key(&fault.key, key)) {
                policy.loosen(key);
            }
        }
        policy
    }

    pub fn of(config_map: &serde_json::Value) -> Self {
        // kubectl puts a file there when it is not UTF-8, as from PowerShell. Ignoring it would give the defaults.
        if let Some(key) = config_map["binaryData"].as_object().and_then(|files| files.keys().next()) {
            return Self::unreadable(&format!("key {key} is under binaryData; save it as UTF-8 text"));
        }
        let entries = config_map["data"].as_object().into_iter().flatten();
        Self::parse(&entries.map(|(key, text)| (key.clone(), text.as_str().unwrap_or_default().to_owned())).collect())
    }

    /// For a ConfigMap that cannot be read at all.
    pub fn unreadable(cause: &str) -> Self {
        let fault = Fault { key: String::new(), line: 0, message: cause.to_owned() };
        let mut policy = Self { faults: vec![fault], ..Self::default() };
        KEYS.into_iter().for_each(|key| policy.loosen(key));
        policy
    }

    /// True unless the fault is in what the admin wrote, so that trying again may help.
    pub fn is_unreadable(&self) -> bool {
        self.faults.iter().any(|fault| fault.key.is_empty())
    }

    pub fn is_sound(&self) -> bool {
        self.faults.is_empty()
    }

    /// The other keys are at their loosest when unset.
    fn loosen(&mut self, key: &str) {
        let everywhere = known("0.0.0.0/0 ::/0");
        match key {
            "ports" => self.ports = Ports::all(),
            "minPrefixLengthIPv4" => self.min_prefix_v4 = 0,
            "minPrefixLengthIPv6" => self.min_prefix_v6 = 0,
            "platformEgress" => {
                self.platform = everywhere.into_iter().map(|net| (Destination::Net(net), Ports::all())).collect()
            }
            "azureDevOpsCIDRs" => self.azure_devops = everywhere,
            "serverURLs" => self.knows_servers = false,
            "unlistedEgress" => self.unlisted = Unlisted::Allow,
            "allowedHosts" => self.allowed_hosts = None,
            _ => {}
        }
    }

    fn with(mut self, data: &BTreeMap<String, String>) -> Self {
        let mut seen = Vec::new();
        for (written, text) in data {
            let key = KEYS.into_iter().find(|key| key.eq_ignore_ascii_case(written));
            let mut value = Value::new(written, text);
            match key {
                None => value.fault(1, format!("there is no such key; the keys are {}", KEYS.join(", "))),
                Some(key) if seen.contains(&key) => value.fault(1, format!("{key} is given twice; keep one")),
                // An empty key is an absent one, except that no ports means none.
                Some(key) if value.words.is_empty() && key != "ports" => {}
                Some(key) => {
                    seen.push(key);
                    self.set(key, &mut value);
                }
            }
            self.faults.append(&mut value.faults);
        }
        self
    }

    /// Leaves the key as it was if any of its value is wrong.
    fn set(&mut self, key: &str, value: &mut Value) -> Option<()> {
        match key {
            "ports" if value.is("none") => self.ports = Ports::default(),
            "ports" => self.ports = value.list(Ports::parse)?.iter().flat_map(Ports::ranges).collect(),
            "allowedCIDRs" if value.is("any") => {}
            "allowedCIDRs" if value.is("none") => self.allowed = Some(Vec::new()),
            "deniedCIDRs" | "platformEgress" | "allowedHosts" if value.is("none") => {}
            "allowedCIDRs" => self.allowed = Some(IpNet::aggregate(&value.list(address::parse)?)),
            "deniedCIDRs" => self.denied.extend(value.list(address::parse)?),
            "minPrefixLengthIPv4" => self.min_prefix_v4 = value.one(|word| prefix_length(word, 32))?,
            "minPrefixLengthIPv6" => self.min_prefix_v6 = value.one(|word| prefix_length(word, 128))?,
            "platformEgress" => self.platform = value.list(platform_entry)?,
            "azureDevOpsCIDRs" if value.is("none") => self.azure_devops.clear(),
            "azureDevOpsCIDRs" => self.azure_devops = value.list(address::parse)?,
            "serverURLs" => self.server_urls = value.list(server_url)?,
            "unlistedEgress" => {
                let choices =
                    [("deny", Unlisted::Deny), ("public-https", Unlisted::PublicHttps), ("allow", Unlisted::Allow)];
                self.unlisted = value.one(|word| choice(word, &choices))?;
            }
            "allowedHosts" => self.allowed_hosts = Some(value.list(Host::parse)?),
            "hostPolicy" => {
                let choices = [("addresses", HostPolicy::Addresses), ("cilium", HostPolicy::Cilium)];
                self.host_policy = value.one(|word| choice(word, &choices))?;
            }
            "hostGracePeriod" => self.host_grace = value.one(grace_period)?,
            _ => {}
        }
        Some(())
    }

    /// Whether a team may have `net` opened, or why not.
    pub fn admit(&self, net: &IpNet) -> Result<(), String> {
        self.check_not_denied(net)?;
        if let Some(behind) = address::behind_nat64(net) {
            return self.admit(&behind).map_err(|reason| format!("NAT64 makes it {behind}, and {reason}"));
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

    pub fn check_not_denied(&self, net: &IpNet) -> Result<(), String> {
        let behind = address::behind_nat64(net);
        match self.denied.iter().find(|denied| behind.iter().chain([net]).any(|net| overlap(denied, net))) {
            Some(denied) => Err(format!("it touches {denied}, which is among the deniedCIDRs")),
            None => Ok(()),
        }
    }

    pub fn platform_hosts(&self) -> impl Iterator<Item = (&Host, &Ports)> {
        self.platform.iter().filter_map(|(destination, ports)| match destination {
            Destination::Host(host) => Some((host, ports)),
            Destination::Net(_) => None,
        })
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

    /// The server that the operator would have to call for `spec`, if it may not.
    pub fn refused_server(&self, spec: &CDTargetSpec) -> Option<Organization> {
        let config = spec.config.as_ref().filter(|_| spec.is_builtin())?;
        Organization::parse(&config.url).ok().filter(|organization| !self.allows_server(organization.url()))
    }

    /// Whether the operator may call `url` with a team's token. A prefix holds whole path segments.
    pub fn allows_server(&self, url: &Url) -> bool {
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

#[cfg(test)]
pub mod tests {
    use super::*;

    pub fn policy(entries: &[(&str, &str)]) -> Policy {
        Policy::parse(&entries.iter().map(|(key, text)| (key.to_string(), text.to_string())).collect())
    }

    #[test]
    fn ports_read_the_same_however_they_are_typed() {
        for text in [
            "443\r\n22\r\n",
            "\u{feff}443, 22",
            " 443 # https\n\n22 # ssh",
            "- 443\n- \"22\"",
            "443;22",
            "443\r22",
            "443/TCP 443/udp\t22",
        ] {
            let read = policy(&[("Ports", text)]);
            assert_eq!((read.ports.to_string().as_str(), &read.faults[..]), ("22,443", &[][..]), "{text:?}");
        }
        assert!(policy(&[("ports", "# none\n")]).ports.is_empty());
        let spelt_out = [("allowedCIDRs", "Any"), ("platformEgress", "none"), ("allowedHosts", "none")];
        assert_eq!(policy(&spelt_out), Policy::default());
        assert_eq!(policy(&[("allowedCIDRs", ""), ("unlistedEgress", " ")]), Policy::default());
    }

    #[test]
    fn a_fault_names_its_key_and_line() {
        let fault = |key, text| policy(&[(key, text)]).faults[0].to_string();
        assert_eq!(fault("ports", "443\r\nssh"), "key ports, line 2: \"ssh\": it is not a port from 1 to 65535");
        assert!(fault("deniedCIDR", "10.0.0.0/8").contains("no such key"));
        assert!(fault("ports", "8000 - 8100").contains("\"-\""));
        assert!(fault("platformEgress", "2001:db8::1:443").contains("[IPV6]:PORT"));
        for url in ["http://me:secret@proxy:3128", "http://me:secret#1@proxy:3128", "me:a,secret;b@proxy:3128"] {
            assert!(!format!("{:?}", policy(&[("platformEgress", url)]).faults).contains("secret"), "{url}");
        }
    }

    #[test]
    fn limits_refuse_what_touches_a_denied_range_or_is_too_wide_or_lies_outside() {
        let policy = policy(&[("allowedCIDRs", "10.0.0.0/8 169.254.0.0/16"), ("deniedCIDRs", "10.9.9.9")]);
        let verdict = |text| policy.admit(&address::parse(text).unwrap()).err().unwrap_or_default();
        assert_eq!(verdict("10.1.2.0/24"), "");
        assert!(verdict("10.9.9.0/24").contains("deniedCIDRs"));
        assert!(verdict("169.254.169.254").contains("deniedCIDRs"));
        assert!(verdict("10.2.0.0/16").contains("minPrefixLengthIPv4"));
        assert!(verdict("192.0.2.1").contains("allowedCIDRs"));
        assert_eq!(verdict("64:ff9b::10.1.2.0/120"), "");
        assert!(verdict("64:ff9b::10.2.0.0/112").contains("10.2.0.0/16, and it is wider"));
        assert!(
            ["64:ff9b::10.9.9.9", "64:ff9b::/96", "64:ff9b::/64"].iter().all(|it| verdict(it).contains("deniedCIDRs"))
        );
    }

    #[test]
    fn a_server_prefix_holds_whole_hosts_and_segments() {
        let allows = |policy: &Policy, url| policy.allows_server(&Url::parse(url).unwrap());
        let (default, own) = (Policy::default(), policy(&[("serverURLs", "https://tfs.example.com/Team")]));
        assert!(allows(&default, "https://dev.azure.com/org/") && allows(&default, "https://org.visualstudio.com"));
        for url in [
            "http://dev.azure.com/org",
            "https://dev.azure.com.example.com",
            "https://dev.azure.com@example.com",
            "https://dev.azure.com:8443",
        ] {
            assert!(!allows(&default, url), "{url}");
        }
        assert!(allows(&own, "https://TFS.example.com/team/a"));
        assert!(!allows(&own, "https://tfs.example.com/teams") && !allows(&own, "https://tfs.example.com/team/../x"));
    }
}
