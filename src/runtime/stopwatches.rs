//! How long something has been seen to last, by this process's monotonic clock.
//!
//! A wrong or jumping wall clock cannot shorten a wait that is measured this way. A restart resets it.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::Key;

/// For each resource, since when each of some facts has been true of it.
pub struct Stopwatches<Fact>(Mutex<HashMap<Key, Vec<(Fact, Instant)>>>);

impl<Fact> Default for Stopwatches<Fact> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Fact: PartialEq> Stopwatches<Fact> {
    /// Records which `facts` are true now, and returns how long each has been true. The timers of all other facts are
    /// reset.
    pub fn observe(&self, resource: &Key, facts: impl IntoIterator<Item = Fact>) -> Vec<Duration> {
        let (mut all, now) = (self.0.lock(), Instant::now());
        let earlier = all.remove(resource).unwrap_or_default();
        let since = |fact: &Fact| earlier.iter().find(|(known, _)| known == fact).map_or(now, |(_, since)| *since);
        let running: Vec<_> = facts.into_iter().map(|fact| (since(&fact), fact)).map(|(at, fact)| (fact, at)).collect();
        let times = running.iter().map(|(_, since)| now - *since).collect();
        if !running.is_empty() {
            all.insert(resource.clone(), running);
        }
        times
    }

    /// Like `observe`, for at most one fact.
    pub fn observe_one(&self, resource: &Key, fact: Option<Fact>) -> Option<Duration> {
        self.observe(resource, fact).pop()
    }

    pub fn forget(&self, resource: &Key) {
        self.0.lock().remove(resource);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_fact_is_timed_only_while_it_is_true_without_a_break() {
        let (watches, key) = (Stopwatches::default(), Key::new("team", "web"));
        let mut seen = Vec::new();
        for facts in [["a", "b"], ["a", "c"], ["a", "b"]] {
            seen.push(watches.observe(&key, facts).iter().map(Duration::as_secs).collect::<Vec<_>>());
            tokio::time::advance(Duration::from_secs(10)).await;
        }
        assert_eq!(seen, [[0, 0], [10, 0], [20, 0]]);
    }
}
