//! The DNS answers for a name, and how old addresses expire.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;

/// Limits the size of a status and a NetworkPolicy, however often a name's addresses change.
const MAX_ADDRESSES_PER_HOST: usize = 64;

/// The result of the latest lookup: a name's addresses, or why there are none.
pub type Answer = Result<BTreeSet<IpAddr>, String>;

/// What is remembered of a name from one decision to the next.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HostRecord {
    /// From the last successful lookup.
    pub addresses: Vec<IpAddr>,
    pub retiring: Vec<Retiring>,
    /// Why the last lookup failed, if it did.
    pub error: Option<String>,
}

/// An address that the name no longer has. It stays open for a while, since clients may have cached it.
#[derive(Clone, Debug, PartialEq)]
pub struct Retiring {
    pub address: IpAddr,
    pub until: Timestamp,
}

impl HostRecord {
    /// The next record. Without a new answer, the addresses of the last successful lookup are kept.
    pub(super) fn advance(mut self, answer: Option<&Answer>, grace: Duration, now: Timestamp) -> Self {
        // A status holds whole seconds.
        let whole_seconds = Timestamp::from_second(now.as_second()).unwrap_or(now);
        let latest = whole_seconds.checked_add(grace).unwrap_or(whole_seconds);
        match answer {
            None => {}
            Some(Err(error)) => self.error = Some(error.clone()),
            Some(Ok(addresses)) => {
                let addresses = addresses.iter().copied().take(MAX_ADDRESSES_PER_HOST).collect();
                let dropped = std::mem::replace(&mut self.addresses, addresses);
                self.retiring.extend(dropped.into_iter().map(|address| Retiring { address, until: latest }));
                self.retiring.retain(|old| !self.addresses.contains(&old.address));
                self.error = None;
            }
        }
        for old in &mut self.retiring {
            old.until = old.until.min(latest);
        }
        self.retiring.retain(|old| old.until > now);
        self.retiring.drain(..self.retiring.len().saturating_sub(MAX_ADDRESSES_PER_HOST));
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_address_closes_after_the_grace_period_unless_it_returns() {
        let answer = |address: &str| Ok([address.parse().unwrap()].into());
        let step = |record: HostRecord, answer: &Answer, second| {
            record.advance(Some(answer), Duration::from_secs(60), Timestamp::from_second(second).unwrap())
        };
        let rotated = step(step(HostRecord::default(), &answer("192.0.2.1"), 0), &answer("192.0.2.2"), 10);
        assert_eq!(rotated.retiring[0].address.to_string(), "192.0.2.1");
        assert_eq!(step(rotated.clone(), &answer("192.0.2.2"), 69), rotated);
        assert_eq!(step(rotated.clone(), &answer("192.0.2.2"), 70).retiring, []);
        assert_eq!(step(rotated.clone(), &answer("192.0.2.1"), 20).retiring[0].address.to_string(), "192.0.2.2");
        assert_eq!(step(rotated.clone(), &Err("timed out".into()), 9999).addresses, rotated.addresses);
    }
}
