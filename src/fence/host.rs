//! Host names.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::pasted::REMARK_HINT;
use crate::api::names::is_label;

/// A full DNS name or `*.SUFFIX`, in lower case and without the final dot.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Host(String);

impl Host {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.strip_suffix('.').unwrap_or(text);
        if text.contains([':', '/']) {
            return Err("write the name alone, with no scheme, port or path".into());
        }
        let (wildcard, name) = text.strip_prefix("*.").map_or(("", text), |suffix| ("*.", suffix));
        // This also gives a name in another script its xn-- form.
        match url::Host::parse(name) {
            Ok(url::Host::Domain(name)) if name.len() <= 251 && name.split('.').all(is_label) => {
                Ok(Self(format!("{wildcard}{name}")))
            }
            Ok(url::Host::Ipv4(_)) => Err("it is an address, not a name".into()),
            _ if text.contains(' ') => Err(format!("it is not a DNS name or *.SUFFIX{REMARK_HINT}")),
            _ => Err("it is not a DNS name or *.SUFFIX".into()),
        }
    }

    /// Parses a name as a client sent it. The text may differ from the result only in letter case and a final dot, so
    /// that no server can read it as a different name from the one that was checked.
    pub fn from_wire(text: &str) -> Option<Self> {
        let is_plain = |host: &Self| host.0.eq_ignore_ascii_case(text.strip_suffix('.').unwrap_or(text));
        Self::parse(text).ok().filter(|host| is_plain(host) && !host.is_wildcard())
    }

    /// Parses a hard-coded name, and panics if it is invalid.
    pub(super) fn known(text: &str) -> Self {
        Self::parse(text).expect("a name written in the code is valid")
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_wildcard(&self) -> bool {
        self.0.starts_with('*')
    }

    /// `*.example.com` covers every name below `example.com`, but not that name itself.
    pub fn covers(&self, other: &Self) -> bool {
        self == other || self.0.strip_prefix('*').is_some_and(|suffix| other.0.ends_with(suffix))
    }

    /// Whether this is the name `zone`, or one below it.
    pub fn is_in_zone(&self, zone: &Self) -> bool {
        self.0.strip_suffix(&zone.0).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    }
}

impl TryFrom<String> for Host {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text)
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_covers_whole_labels_below_its_suffix() {
        let host = |text| Host::parse(text).unwrap();
        let wildcard = host("*.Example.COM.");
        assert!(["a.example.com", "a.b.example.com", "*.b.example.com"].iter().all(|it| wildcard.covers(&host(it))));
        assert!(["example.com", "badexample.com", "*.com"].iter().all(|it| !wildcard.covers(&host(it))));
        assert!(
            ["*", "a.*.com", "10.0.0.1", "0x7f.1", "https://a.com", "a b", ""]
                .iter()
                .all(|it| Host::parse(it).is_err())
        );
    }

    #[test]
    fn a_name_from_the_wire_has_one_spelling_and_anything_else_is_no_name() {
        for text in ["a.example.com", "A.Example.COM", "a.example.com."] {
            assert_eq!(Host::from_wire(text).unwrap().as_str(), "a.example.com");
        }
        let odd = ["[a.example.com]", "a.example.com..", "%61.example.com", "ａ.example.com", "a\\.example.com"];
        for text in
            odd.into_iter().chain(["*.example.com", "a.example.com:443", "192.0.2.1", "0xc0000201", "[::1]", ""])
        {
            assert_eq!(Host::from_wire(text), None, "{text}");
        }
    }
}
