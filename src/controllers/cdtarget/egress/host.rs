//! Host names, and how their answers age.

use std::collections::BTreeSet;
use std::fmt;
use std::net::IpAddr;
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;

use crate::api::cdtarget::{HostStatus, RetiringAddress};
use crate::api::names::is_label;

/// Bounds a status and a policy, however fast a name rotates.
pub const MAX_ADDRESSES_PER_HOST: usize = 64;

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

/// The latest answer for a name, or why there is none.
pub type Lookup = Result<BTreeSet<IpAddr>, String>;

/// The next status of a name. Without a new answer, the last one stands.
pub fn advance(mut status: HostStatus, lookup: Option<&Lookup>, grace: Duration, now: Timestamp) -> HostStatus {
    let whole_seconds = Timestamp::from_second(now.as_second()).unwrap_or(now);
    let latest = Time(whole_seconds.checked_add(grace).unwrap_or(whole_seconds));
    match lookup {
        None => {}
        Some(Err(error)) => status.error = Some(error.clone()),
        Some(Ok(answer)) => {
            let dropped =
                std::mem::replace(&mut status.addresses, answer.iter().copied().take(MAX_ADDRESSES_PER_HOST).collect());
            status
                .retiring
                .extend(dropped.into_iter().map(|address| RetiringAddress { address, until: latest.clone() }));
            status.retiring.retain(|old| !status.addresses.contains(&old.address));
            status.error = None;
        }
    }
    for old in &mut status.retiring {
        old.until.0 = old.until.0.min(latest.0);
    }
    status.retiring.retain(|old| old.until.0 > now);
    status.retiring.drain(..status.retiring.len().saturating_sub(MAX_ADDRESSES_PER_HOST));
    status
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
    fn an_old_address_closes_after_the_grace_period_unless_it_returns() {
        let answer = |address: &str| Ok([address.parse().unwrap()].into());
        let step = |status, lookup: &Lookup, second| {
            advance(status, Some(lookup), Duration::from_secs(60), Timestamp::from_second(second).unwrap())
        };
        let rotated = step(step(HostStatus::default(), &answer("192.0.2.1"), 0), &answer("192.0.2.2"), 10);
        assert_eq!(rotated.retiring[0].address.to_string(), "192.0.2.1");
        assert_eq!(step(rotated.clone(), &answer("192.0.2.2"), 69), rotated);
        assert_eq!(step(rotated.clone(), &answer("192.0.2.2"), 70).retiring, []);
        assert_eq!(step(rotated.clone(), &answer("192.0.2.1"), 20).retiring[0].address.to_string(), "192.0.2.2");
        assert_eq!(step(rotated.clone(), &Err("timed out".into()), 9999).addresses, rotated.addresses);
    }
}
