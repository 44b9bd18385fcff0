//! The values of the admin's policy, as people type them.

use std::fmt;
use std::time::Duration;

use k8s_openapi::jiff::SignedDuration;
use url::Url;

use super::policy::Destination;
use super::{Host, Ports, address};

const MICROSOFT_HOSTS_WORD: &str = "microsoft-hosts";
/// The hosts that Microsoft lists for agents, as of February 2026. In Cilium a `*` matches one label, so the deeper
/// names that are known to occur have patterns of their own.
const MICROSOFT_HOSTS: &str = "dev.azure.com *.dev.azure.com download.agent.dev.azure.com \
    *.visualstudio.com *.pkgs.visualstudio.com *.vsrm.visualstudio.com *.vssps.visualstudio.com \
    *.vsblob.visualstudio.com *.vstmr.visualstudio.com \
    *.vsassets.io *.vsblob.vsassets.io *.vstmrblob.vsassets.io *.gallery.vsassets.io *.gallerycdn.vsassets.io \
    *.blob.core.windows.net *.dedup.microsoft.com \
    login.microsoftonline.com management.azure.com management.core.windows.net";

/// What is wrong with the policy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The line counts from 1, within the key's value.
    Line { key: String, line: usize, message: String },
    /// The policy could not be read at all.
    Unreadable(String),
    /// The fault is in a team policy or in selecting one, not in the ConfigMap.
    InTeamPolicy(String),
}

impl Fault {
    /// The message for a team policy, whose keys are the fields of a spec.
    pub fn in_spec(&self) -> String {
        match self {
            Self::Line { key, line, message } => format!("spec.{key}, item {line}: {message}"),
            other => other.to_string(),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line { key, line, message } => write!(f, "key {key}, line {line}: {message}"),
            Self::Unreadable(cause) | Self::InTeamPolicy(cause) => f.write_str(cause),
        }
    }
}

/// One key's words, each with its line.
pub struct Value<'a> {
    pub key: &'a str,
    pub words: Vec<(usize, &'a str)>,
    pub faults: Vec<Fault>,
    /// Whether a fault may quote the value. A URL may contain a password, and every team can read the faults.
    may_be_quoted: bool,
}

fn words(text: &str) -> Vec<(usize, &str)> {
    let lines = text.lines().flat_map(|line| line.split('\r'));
    let mut words = Vec::new();
    for (number, line) in (1..).zip(lines) {
        let line = line.split('#').next().unwrap_or_default().trim_start_matches(is_separator);
        // People write a YAML list inside the string.
        let line = line.strip_prefix("- ").unwrap_or(line);
        words.extend(line.split(is_separator).filter(|word| !word.is_empty()).map(|word| (number, word)));
    }
    words
}

fn is_separator(letter: char) -> bool {
    letter.is_whitespace() || ",;\"'\u{feff}\u{200b}".contains(letter)
}

impl<'a> Value<'a> {
    pub fn new(key: &'a str, text: &'a str) -> Self {
        Self { key, words: words(text), faults: Vec::new(), may_be_quoted: !text.contains('@') }
    }

    pub fn fault(&mut self, line: usize, message: String) {
        self.faults.push(Fault::Line { key: self.key.to_owned(), line, message });
    }

    pub fn is(&self, word: &str) -> bool {
        matches!(self.words[..], [(_, only)] if only.eq_ignore_ascii_case(word))
    }

    pub fn list<T>(&mut self, parse: impl Fn(&str) -> Result<T, String>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        for (line, word) in self.words.clone() {
            match parse(word) {
                Ok(item) => items.push(item),
                Err(reason) if !self.may_be_quoted => self.fault(line, reason),
                Err(reason) => self.fault(line, format!("{:?}: {reason}", &word[..word.floor_char_boundary(80)])),
            }
        }
        self.faults.is_empty().then_some(items)
    }

    pub fn one<T>(&mut self, parse: impl Fn(&str) -> Result<T, String>) -> Option<T> {
        if let Some((line, _)) = self.words.get(1) {
            self.fault(*line, "it takes one value".into());
        }
        self.list(parse)?.pop()
    }
}

pub fn choice<T: Copy>(word: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)).map(|(_, choice)| *choice);
    found
        .ok_or_else(|| format!("write one of {}", choices.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ")))
}

pub fn prefix_length(word: &str, most: u8) -> Result<u8, String> {
    let length = word.trim_start_matches('/').parse().ok().filter(|length| *length <= most);
    length.ok_or_else(|| format!("write a number from 0 to {most}"))
}

pub fn agent_count(word: &str) -> Result<i32, String> {
    word.parse().ok().filter(|count| *count >= 0).ok_or_else(|| "write a whole number, 0 or more".into())
}

pub fn grace_period(word: &str) -> Result<Duration, String> {
    let time = if word == "0" { Some(SignedDuration::ZERO) } else { word.to_lowercase().parse().ok() };
    let time = time.and_then(|time| Duration::try_from(time).ok()).filter(|time| time.as_secs() <= 7 * 86_400);
    time.ok_or_else(|| "write a time of up to 168h, such as 90s, 10m or 1h".into())
}

/// A domain with all names below it. People write it with a dot or `*.` in front, too.
pub fn zone(word: &str) -> Result<Host, String> {
    let name = word.strip_prefix("*.").or(word.strip_prefix('.')).unwrap_or(word);
    Host::parse(name)
        .ok()
        .filter(|zone| !zone.is_wildcard())
        .ok_or_else(|| "write a domain, such as corp.example.com".into())
}

/// One word of `platformEgress`, which may stand for several entries.
pub fn platform_entries(word: &str) -> Result<Vec<(Destination, Ports)>, String> {
    match word.eq_ignore_ascii_case(MICROSOFT_HOSTS_WORD) {
        true => MICROSOFT_HOSTS.split_whitespace().map(|host| platform_entry(&format!("{host}:443/tcp"))).collect(),
        false => platform_entry(word).map(|entry| vec![entry]),
    }
}

fn platform_entry(word: &str) -> Result<(Destination, Ports), String> {
    const FORM: &str = "write ADDRESS:PORT, [IPV6]:PORT or NAME:PORT";
    let (place, ports) = word.rsplit_once(':').ok_or(FORM)?;
    let destination = match place.strip_prefix('[') {
        Some(bracketed) => Destination::Net(address::parse(&bracketed.replacen(']', "", 1))?),
        None if place.contains(':') || ports.starts_with("//") => return Err(FORM.into()),
        None if place.contains(|letter: char| letter.is_alphabetic()) => Destination::Host(Host::parse(place)?),
        None => Destination::Net(address::parse(place)?),
    };
    Ok((destination, Ports::parse(ports)?))
}

pub fn server_url(word: &str) -> Result<Url, String> {
    let is_plain = |url: &Url| {
        let name = url.host_str().unwrap_or("*");
        ["http", "https"].contains(&url.scheme())
            && !word.contains(['@', '?'])
            && !name.trim_start_matches("*.").contains('*')
    };
    Url::parse(word).ok().filter(is_plain).ok_or_else(|| "write a URL such as https://devops.example.com/tfs".into())
}

/// Sign-in assertions are sent to this URL, so plain HTTP is allowed only to loopback, within the operator's own pod.
pub fn authority_url(word: &str) -> Result<Url, String> {
    let is_loopback =
        |url: &Url| url.host_str().is_some_and(|host| ["localhost", "127.0.0.1", "[::1]"].contains(&host));
    let url = server_url(word).ok().filter(|url| !word.contains('*') && (url.scheme() == "https" || is_loopback(url)));
    url.ok_or_else(|| "write a URL such as https://login.microsoftonline.com, without a tenant".into())
}

#[cfg(test)]
mod tests {
    use crate::fence::{AllowList, Destinations, Host, Inputs, PolicyState, decide};

    fn with_microsofts_hosts(host_policy: &str) -> (AllowList, Vec<String>) {
        let data = [("platformEgress", "Microsoft-Hosts"), ("hostPolicy", host_policy)];
        let decision = decide(&Inputs {
            destinations: &Destinations::default(),
            policy: &PolicyState::parse(&data.map(|(key, text)| (key.into(), text.into())).into()),
            has_cilium: true,
            gateway_namespace: "",
            has_agents_on_former_dns: false,
            answers: &Default::default(),
            services: &Default::default(),
            earlier_hosts: &Default::default(),
            live: &AllowList::default(),
            now: Default::default(),
        });
        (decision.allowed, decision.findings.refused.into_iter().map(|it| it.entry).collect())
    }

    #[test]
    fn one_word_opens_what_microsoft_lists_with_a_pattern_for_each_depth() {
        let (allowed, refused) = with_microsofts_hosts("cilium");
        let open: Vec<_> = allowed.name_rules().into_iter().flat_map(|rule| &rule.hosts).map(Host::as_str).collect();
        for name in
            ["*.dedup.microsoft.com", "management.azure.com", "*.vsblob.vsassets.io", "*.gallerycdn.vsassets.io"]
        {
            assert!(open.contains(&name), "{name}");
        }
        assert!(refused.is_empty() && !allowed.opens_name(&Host::parse("a.dedup.microsoft.com").unwrap(), 80));
        assert!(with_microsofts_hosts("addresses").1.contains(&"*.blob.core.windows.net".to_owned()));
    }
}
