//! Host names.

use std::fmt;

use super::pasted::REMARK_HINT;
use crate::api::names::is_label;

/// A full DNS name or `*.SUFFIX`, in lower case and without the final dot.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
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
}
