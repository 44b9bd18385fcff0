//! Detects when a member's controller keeps undoing our writes, as opposed to a single edit, and backs off our repairs.

use std::time::Duration;

use tokio::time::Instant;

use super::state::{ClusterProblem, Failure};
use crate::api::kubefed::rules::{MEMBER_ADDS, MEMBER_OWNED};
use crate::runtime::Backoff;

/// This many repairs in a row count as a conflict.
const REPAIRS: u32 = 5;
/// The count is reset if the copy needs no repair for this long after the last pause ends.
const PEACE: Duration = Duration::from_secs(120);
const PAUSE: Backoff = Backoff::new(Duration::from_secs(10), Duration::from_secs(600));

/// The consecutive repairs of one copy to one desired state.
pub struct Repairs {
    digest: String,
    count: u32,
    paused_until: Instant,
    what: String,
}

impl Repairs {
    /// Counts another repair to the state with this `digest`. `what` describes the drift.
    pub fn after(earlier: Option<Self>, digest: &str, what: &str, now: Instant) -> Self {
        let earlier = earlier.filter(|earlier| earlier.digest == digest && now < earlier.paused_until + PEACE);
        let count = earlier.map_or(1, |earlier| earlier.count.saturating_add(1));
        let pause = count.checked_sub(REPAIRS).map(|retries| PAUSE.delay(retries)).unwrap_or_default();
        Self { digest: digest.to_owned(), count, paused_until: now + pause, what: what.to_owned() }
    }

    /// The end of the pause, while there is one.
    pub fn paused_until(&self, now: Instant) -> Option<Instant> {
        (now < self.paused_until).then_some(self.paused_until)
    }

    /// Returns the conflict, if there have been enough repairs and `digest` is still the desired state.
    pub fn conflict(&self, digest: &str) -> Option<Failure> {
        (self.count >= REPAIRS && self.digest == digest).then(|| {
            let remedy = format!("stop that, or name the field in the annotation {MEMBER_OWNED} or {MEMBER_ADDS}");
            Failure::new(ClusterProblem::Conflict, format!("{}; {remedy}", self.what))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The repairs in an hour of a copy that is changed again `after` each.
    fn fight(after: Duration) -> Repairs {
        let (start, mut repairs) = (Instant::now(), None);
        let mut now = start;
        while now < start + Duration::from_secs(3600) {
            let counted = Repairs::after(repairs, "wanted", "it changed", now);
            now = counted.paused_until.max(now + after);
            repairs = Some(counted);
        }
        repairs.unwrap()
    }

    #[test]
    fn a_fight_costs_few_writes_and_ends_with_a_new_template() {
        for after in [Duration::from_millis(1), Duration::from_secs(15)] {
            let repairs = fight(after);
            assert!(repairs.count < 20 && repairs.conflict("wanted").is_some(), "{}", repairs.count);
            assert_eq!(repairs.conflict("edited"), None);
        }
    }

    #[test]
    fn occasional_edits_are_no_conflict() {
        assert_eq!(fight(Duration::from_secs(300)).conflict("wanted"), None);
    }
}
