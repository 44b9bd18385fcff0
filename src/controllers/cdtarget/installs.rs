//! Decides which install manages a target when several serve its namespace. It is pure.
//!
//! Each install lists itself in the target's status, which no team can write. The first manages the objects. The others
//! yield: they only narrow the policies, and record their limits in the list, so that the first allows nothing that
//! they deny.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;

use crate::api::cdtarget::InstallStatus;
use crate::runtime::Problem;

pub const SERVED_TWICE: &str = "ServedTwice";
/// A running install writes a heartbeat as soon as another joins the list. One that has not done so within this time
/// has been removed, for example in a move to another namespace.
const TIME_TO_ANSWER: Duration = Duration::from_secs(30);
/// How often each install writes a heartbeat while there are several.
const HEARTBEAT: Duration = Duration::from_secs(60);
/// An install that has answered keeps its place and its limit through an outage of this length.
const LONGEST_SILENCE: Duration = Duration::from_secs(300);

/// The installs of one target, ours among them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Installs {
    pub entries: Vec<InstallStatus>,
    own: usize,
    /// When an entry is next due to be renewed or dropped.
    pub look_again: Option<Duration>,
}

/// A stored entry, and how long it has been unchanged while several installs were listed.
pub struct Sighting<'a> {
    pub entry: &'a InstallStatus,
    pub unchanged_for: Duration,
}

impl Installs {
    /// The next list, for the install in the namespace `own`.
    pub fn next(own: &str, stored: &[Sighting], now: Timestamp) -> Self {
        let time_left = |seen: &Sighting| match &seen.entry.last_seen {
            Some(_) if seen.entry.namespace == own => HEARTBEAT.saturating_sub(seen.unchanged_for),
            None if seen.entry.namespace == own => Duration::ZERO,
            Some(_) => LONGEST_SILENCE.saturating_sub(seen.unchanged_for),
            None => TIME_TO_ANSWER.saturating_sub(seen.unchanged_for),
        };
        let is_kept = |seen: &&Sighting| seen.entry.namespace == own || !time_left(seen).is_zero();
        let mut entries: Vec<_> = stored.iter().filter(is_kept).map(|seen| seen.entry.clone()).collect();
        let alone = InstallStatus { namespace: own.to_owned(), ..InstallStatus::default() };
        if entries.iter().all(|entry| entry.namespace == own) {
            return Self { entries: vec![alone], own: 0, look_again: None };
        }
        let place = entries.iter().position(|entry| entry.namespace == own).unwrap_or_else(|| {
            entries.push(alone);
            entries.len() - 1
        });
        if !stored.iter().any(|seen| seen.entry.namespace == own && !time_left(seen).is_zero()) {
            // The API server stores whole seconds.
            entries[place].last_seen = Some(Time(Timestamp::from_second(now.as_second()).unwrap_or(now)));
        }
        if place == 0 {
            entries[place].limit = None;
        }
        let look_again = stored.iter().map(time_left).filter(|left| !left.is_zero()).chain([HEARTBEAT]).min();
        Self { entries, own: place, look_again }
    }

    pub fn yields(&self) -> bool {
        self.own > 0
    }

    /// The limit of each install that has yielded to us, or `None` where it has given none yet.
    pub fn limits(&self) -> impl Iterator<Item = Option<&str>> {
        let others = if self.yields() { &[] } else { self.entries.get(1..).unwrap_or_default() };
        others.iter().map(|entry| entry.limit.as_deref())
    }

    /// The list, with our own limit in it.
    pub fn with_limit(&self, limit: String) -> Vec<InstallStatus> {
        let mut entries = self.entries.clone();
        entries[self.own].limit = Some(limit);
        entries
    }

    pub fn problem(&self) -> Option<Problem> {
        let [first, others @ ..] = self.entries.as_slice() else { return None };
        let others: Vec<_> = others.iter().map(|entry| entry.namespace.as_str()).collect();
        let message = format!(
            "the paddock installation in {} manages this target, and the one in {} also serves this namespace; agents \
             reach only what every installation allows. Remove one, or give each its own --watch-namespace",
            first.namespace,
            others.join(" and "),
        );
        (!others.is_empty()).then(|| Problem::stalled(SERVED_TWICE, message))
    }
}

/// The list that a new target starts with, if a `neighbour` in its namespace has several installs. It keeps each
/// install from allowing anything for the target before the others have recorded their limits.
pub fn inherited(neighbour: &[InstallStatus]) -> Vec<InstallStatus> {
    neighbour.iter().map(|it| InstallStatus { namespace: it.namespace.clone(), ..InstallStatus::default() }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each stored entry is a namespace, with `*` if it has answered, and the seconds since it last changed.
    fn next(own: &str, stored: &[(&str, u64)]) -> Installs {
        let entry = |name: &str| InstallStatus {
            namespace: name.trim_end_matches('*').into(),
            last_seen: name.ends_with('*').then_some(Time(Timestamp::UNIX_EPOCH)),
            limit: None,
        };
        let entries: Vec<_> =
            stored.iter().map(|(name, seconds)| (entry(name), Duration::from_secs(*seconds))).collect();
        let seen: Vec<_> = entries.iter().map(|(entry, it)| Sighting { entry, unchanged_for: *it }).collect();
        Installs::next(own, &seen, Timestamp::constant(1000, 0))
    }

    /// With `!` after an entry that was just renewed.
    fn shown(installs: &Installs) -> String {
        let mark = |entry: &InstallStatus| {
            entry.last_seen.as_ref().map_or("", |it| if it.0.as_second() > 0 { "!" } else { "*" })
        };
        installs.entries.iter().map(|entry| format!("{}{}", entry.namespace, mark(entry))).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn an_install_that_is_alone_has_nothing_to_renew_or_to_say() {
        for installs in [next("a", &[]), next("a", &[("a", 0)]), next("a", &[("a*", 0), ("b*", 300)])] {
            assert_eq!((shown(&installs), installs.look_again, installs.problem()), ("a".into(), None, None));
        }
    }

    #[test]
    fn a_newcomer_yields_and_takes_over_only_from_an_install_that_is_silent() {
        for (own, stored, expected, yields) in [
            ("b", &[("a", 0)][..], "a b!", true),
            ("a", &[("a", 0), ("b*", 0)], "a! b*", false),
            ("b", &[("a", 29), ("b*", 29)], "a b*", true),
            ("b", &[("a", 30), ("b*", 30)], "b", false),
            ("b", &[("a*", 299), ("b*", 60)], "a* b!", true),
            ("b", &[("a*", 300), ("b*", 1), ("c*", 1)], "b* c*", false),
        ] {
            let installs = next(own, stored);
            assert_eq!((shown(&installs).as_str(), installs.yields()), (expected, yields), "{own} in {stored:?}");
        }
        assert_eq!(next("b", &[("a", 20), ("b*", 20)]).look_again, Some(Duration::from_secs(10)));
    }
}
