//! The admin's policy as it was read: valid, or broken.

use std::collections::{BTreeMap, BTreeSet};

use url::Url;

use super::policy::{DEFAULT_PORTS, Unlisted};
use super::policy_keys::{KEYS, PolicyKey};
use super::policy_text::Value;
use super::{Enforcement, Fault, Grant, Policy, Ports};

pub const POLICY_NAME: &str = "cdtarget-ports";

#[derive(Clone, Debug, PartialEq)]
pub enum PolicyState {
    Valid(Policy),
    /// Nothing new opens, and what is open closes once it lies outside the `bound`.
    Broken {
        bound: Bound,
        faults: Vec<Fault>,
    },
}

/// The most that a broken policy can have meant: each uncertain key has its loosest value. The fields are private to
/// `fence`, so other code cannot mistake this for what the admin allows.
#[derive(Clone, Debug, PartialEq)]
pub struct Bound {
    pub(super) policy: Policy,
    uncertain: BTreeSet<PolicyKey>,
}

/// The keys that one policy sets.
#[derive(Clone, Debug)]
pub(super) struct Keys {
    /// Any other key has its default here.
    values: Policy,
    set: BTreeSet<PolicyKey>,
    uncertain: BTreeSet<PolicyKey>,
    pub faults: Vec<Fault>,
}

/// Whether the operator may send a team's token to a server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ServerVerdict {
    Allowed,
    Refused,
    /// `serverURLs` is broken or may be misspelt.
    Uncertain {
        is_allowed_by_default: bool,
    },
}

/// The data of the ConfigMap that paddock creates.
pub fn default_policy_data() -> BTreeMap<String, String> {
    [("ports".to_owned(), DEFAULT_PORTS.to_owned())].into()
}

impl Bound {
    fn new(mut policy: Policy, uncertain: BTreeSet<PolicyKey>) -> Self {
        uncertain.iter().for_each(|key| key.loosen(&mut policy));
        Self { policy, uncertain }
    }

    pub(super) fn is_uncertain(&self, key: PolicyKey) -> bool {
        self.uncertain.contains(&key)
    }

    /// Overrides its own values with those that `keys` sets.
    pub(super) fn replace(&mut self, keys: &Keys) {
        for key in keys.set.difference(&keys.uncertain) {
            key.copy(&keys.values, &mut self.policy);
            self.uncertain.remove(key);
        }
        self.doubt_each(keys.uncertain.iter().copied());
    }

    /// Marks as uncertain every key that `keys` sets, for a policy that may or may not apply.
    pub(super) fn doubt(&mut self, keys: &Keys) {
        self.doubt_each(keys.set.union(&keys.uncertain).copied());
    }

    pub(super) fn doubt_all(&mut self) {
        self.doubt_each(KEYS.map(|(_, key)| key));
    }

    fn doubt_each(&mut self, keys: impl IntoIterator<Item = PolicyKey>) {
        for key in keys {
            key.loosen(&mut self.policy);
            self.uncertain.insert(key);
        }
    }

    /// Opens nothing but DNS, and runs no agents. The operator may still call the pool, to remove agents from it.
    pub(super) fn dns_only(Self { policy, mut uncertain }: Self) -> Self {
        uncertain.retain(|key| [PolicyKey::ServerUrls, PolicyKey::EntraAuthority].contains(key));
        let policy = Policy {
            ports: Ports::default(),
            allowed: Some(Vec::new()),
            azure_devops: Vec::new(),
            unlisted: Unlisted::Deny,
            max_agents: Some(0),
            server_urls: policy.server_urls,
            entra_authority: policy.entra_authority,
            ..Policy::default()
        };
        Self { policy, uncertain }
    }
}

impl Keys {
    pub fn parse(data: &BTreeMap<String, String>) -> Self {
        let (mut policy, mut faults) = (Policy::default(), Vec::new());
        let (mut present, mut set, mut uncertain) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        let mut has_unknown_key = false;
        for (written, text) in data {
            let mut value = Value::new(written, text);
            if let Some((name, key)) = PolicyKey::find(written) {
                // Each preset has its own key, so however many are present, an unknown key may still be a misspelt one.
                let is_single = key != PolicyKey::Presets;
                present.extend(is_single.then_some(key));
                if is_single && set.contains(&key) {
                    value.fault(1, format!("{name} is given twice; keep one"));
                } else if !value.words.is_empty() || key == PolicyKey::Ports {
                    // An empty value counts as an absent key, except that an empty `ports` means no ports.
                    set.insert(key);
                    key.set(&mut policy, &mut value);
                }
                uncertain.extend((!value.faults.is_empty()).then_some(key));
            } else {
                has_unknown_key = true;
                value.fault(1, format!("there is no such key; the keys are {}", KEYS.map(|(name, _)| name).join(", ")));
            }
            faults.append(&mut value.faults);
        }
        // An unknown key may be a misspelling of any absent key.
        uncertain.extend(KEYS.map(|(_, key)| key).into_iter().filter(|key| has_unknown_key && !present.contains(key)));
        Self { values: policy, set, uncertain, faults }
    }

    pub fn asks_for_gateway(&self) -> bool {
        self.values.enforcement == Enforcement::Gateway
    }
}

impl PolicyState {
    pub fn of(config_map: &serde_json::Value) -> Self {
        // kubectl puts a file under binaryData when it is not UTF-8, as PowerShell's output may be. Ignoring the file
        // would apply the defaults.
        if let Some(key) = config_map["binaryData"].as_object().and_then(|files| files.keys().next()) {
            return Self::unreadable(&format!("key {key} is under binaryData; save it as UTF-8 text"));
        }
        let entries = config_map["data"].as_object().into_iter().flatten();
        Self::parse(&entries.map(|(key, text)| (key.clone(), text.as_str().unwrap_or_default().to_owned())).collect())
    }

    pub fn parse(data: &BTreeMap<String, String>) -> Self {
        let Keys { values: policy, uncertain, faults, .. } = Keys::parse(data);
        if faults.is_empty() {
            Self::Valid(policy)
        } else {
            Self::Broken { bound: Bound::new(policy, uncertain), faults }
        }
    }

    /// For a ConfigMap that cannot be read at all.
    pub fn unreadable(cause: &str) -> Self {
        let bound = Bound::new(Policy::default(), KEYS.map(|(_, key)| key).into());
        Self::Broken { bound, faults: vec![Fault::Unreadable(cause.to_owned())] }
    }

    /// Marks the policy as broken: the limits are the same, but nothing new opens.
    pub fn with_fault(&self, fault: Fault) -> Self {
        Self::Broken { bound: self.bound(), faults: self.faults().iter().cloned().chain([fault]).collect() }
    }

    pub fn valid(&self) -> Option<&Policy> {
        match self {
            Self::Valid(policy) => Some(policy),
            Self::Broken { .. } => None,
        }
    }

    /// The most that this policy can mean. For a valid policy, that is the policy itself.
    pub(super) fn bound(&self) -> Bound {
        match self {
            Self::Valid(policy) => Bound::new(policy.clone(), BTreeSet::new()),
            Self::Broken { bound, .. } => bound.clone(),
        }
    }

    pub fn faults(&self) -> &[Fault] {
        match self {
            Self::Valid(_) => &[],
            Self::Broken { faults, .. } => faults,
        }
    }

    fn known(&self) -> &Policy {
        match self {
            Self::Valid(policy) | Self::Broken { bound: Bound { policy, .. }, .. } => policy,
        }
    }

    /// Whether it is certain that a namespace without a team policy gets only DNS.
    pub fn requires_policy(&self) -> bool {
        self.known().requires_policy
    }

    /// The most agents that a namespace may run. While `maxAgents` is uncertain, the `last` value applies.
    pub fn max_agents(&self, last: Option<i32>) -> Option<i32> {
        match self {
            Self::Broken { bound, .. } if bound.is_uncertain(PolicyKey::MaxAgents) => last,
            _ => self.known().max_agents,
        }
    }

    pub fn grants(&self) -> &[Grant] {
        &self.known().grants
    }

    pub fn may_use_cilium(&self) -> bool {
        match self {
            Self::Valid(policy) => policy.enforcement == Enforcement::Cilium,
            Self::Broken { bound, .. } => {
                bound.policy.enforcement == Enforcement::Cilium || bound.is_uncertain(PolicyKey::HostPolicy)
            }
        }
    }

    /// Whether it is certain that `hostPolicy` is `gateway`.
    pub fn asks_for_gateway(&self) -> bool {
        self.known().enforcement == Enforcement::Gateway
    }

    /// Where identities sign in, as far as the policy can be read.
    pub fn entra_authority(&self) -> &Url {
        &self.known().entra_authority
    }

    /// Whether `entraAuthority` is broken or may be misspelt.
    pub fn doubts_entra_authority(&self) -> bool {
        matches!(self, Self::Broken { bound, .. } if bound.is_uncertain(PolicyKey::EntraAuthority))
    }

    pub fn check_server(&self, url: &Url) -> ServerVerdict {
        match self {
            Self::Broken { bound, .. } if bound.is_uncertain(PolicyKey::ServerUrls) => {
                ServerVerdict::Uncertain { is_allowed_by_default: bound.policy.allows_server(url) }
            }
            Self::Valid(policy) | Self::Broken { bound: Bound { policy, .. }, .. } => match policy.allows_server(url) {
                true => ServerVerdict::Allowed,
                false => ServerVerdict::Refused,
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fence::address;

    fn state(entries: &[(&str, &str)]) -> PolicyState {
        PolicyState::parse(&entries.iter().map(|(key, text)| (key.to_string(), text.to_string())).collect())
    }

    #[test]
    fn a_fault_in_another_key_does_not_bring_cilium_in() {
        assert!(!state(&[("ports", "ssh")]).may_use_cilium());
        assert!(state(&[("ports", "ssh"), ("hostPolicy", "cilium")]).may_use_cilium());
        assert!(state(&[("hostPolicy", "cillium")]).may_use_cilium());
    }

    fn policy(entries: &[(&str, &str)]) -> Policy {
        state(entries).valid().expect("the policy has no fault").clone()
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
            assert_eq!(policy(&[("Ports", text)]).ports.to_string(), "22,443", "{text:?}");
        }
        assert!(policy(&[("ports", "# none\n")]).ports.is_empty());
        let spelt_out = [("allowedCIDRs", "Any"), ("platformEgress", "none"), ("allowedHosts", "none")];
        assert_eq!(policy(&spelt_out), Policy::default());
        assert_eq!(policy(&[("allowedCIDRs", ""), ("unlistedEgress", " ")]), Policy::default());
    }

    #[test]
    fn a_fault_names_its_key_and_line() {
        let fault = |key, text| state(&[(key, text)]).faults()[0].to_string();
        assert_eq!(fault("ports", "443\r\nssh"), "key ports, line 2: \"ssh\": it is not a port from 1 to 65535");
        assert!(fault("deniedCIDR", "10.0.0.0/8").contains("no such key"));
        assert!(fault("ports", "8000 - 8100").contains("\"-\""));
        assert!(fault("platformEgress", "2001:db8::1:443").contains("[IPV6]:PORT"));
        for url in ["http://me:secret@proxy:3128", "http://me:secret#1@proxy:3128", "me:a,secret;b@proxy:3128"] {
            assert!(!format!("{:?}", state(&[("platformEgress", url)]).faults()).contains("secret"), "{url}");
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

    #[test]
    fn the_servers_of_a_broken_policy_count_unless_the_fault_may_be_in_them() {
        let verdict = |entries| state(entries).check_server(&Url::parse("https://dev.azure.com/org").unwrap());
        let uncertain = ServerVerdict::Uncertain { is_allowed_by_default: true };
        assert_eq!(verdict(&[("ports", "ssh")]), ServerVerdict::Allowed);
        assert_eq!(verdict(&[("ports", "ssh"), ("serverURLs", "https://tfs.example.com")]), ServerVerdict::Refused);
        assert_eq!([verdict(&[("serverURLs", "tfs")]), verdict(&[("serverURL", "x")])], [uncertain; 2]);
    }

    #[test]
    fn an_authority_is_one_host_that_is_reached_over_tls() {
        let authority = |text| Some(state(&[("entraAuthority", text)])).filter(|it| !it.doubts_entra_authority());
        assert_eq!(
            authority(" https://Login.example.com\r\n").unwrap().entra_authority().as_str(),
            "https://login.example.com/"
        );
        for text in
            ["login.example.com", "http://login.example.com", "https://*.example.com", "https://a.test https://b.test"]
        {
            assert_eq!(authority(text), None, "{text}");
        }
    }
}
