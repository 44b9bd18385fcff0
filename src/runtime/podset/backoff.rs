//! How long to wait before creating pods again, after some were refused or failed as they started. It is pure: the
//! caller gives the time.

use std::time::{Duration, Instant};

use super::PodSummary;
use crate::runtime::{Backoff, Problem};

/// Nothing tells us when a quota is raised, so refusals are retried sooner.
const AFTER_REFUSAL: Backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(30));
const AFTER_FAILURE: Backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(300));

/// Why pod creation is paused.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Setback {
    /// A quota, an admission rule or the API server's validation refused a pod.
    Refused(String),
    /// A pod ended as soon as it started.
    Failed(String),
}

/// How the API server answered a request to create pods.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Creation {
    Accepted,
    Refused(String),
}

#[derive(Debug, Default)]
pub struct StartBackoff {
    revision: String,
    pause: Option<Pause>,
    /// The UID of the last pod that failed as it started.
    last_false_start: String,
}

#[derive(Debug)]
struct Pause {
    setback: Setback,
    retries: u32,
    until: Instant,
}

impl StartBackoff {
    /// A new revision resets the backoff, since it may fix the problem.
    pub fn set_revision(&mut self, revision: &str) {
        if self.revision != revision {
            (self.revision, self.pause) = (revision.to_owned(), None);
        }
    }

    pub fn note_creation(&mut self, creation: Creation, now: Instant) {
        match creation {
            Creation::Accepted => drop(self.pause.take_if(|pause| matches!(pause.setback, Setback::Refused(_)))),
            Creation::Refused(cause) => self.note(Setback::Refused(cause), now),
        }
    }

    /// Delays creation because `pod` failed as it started. Returns false if that failure was already recorded.
    pub fn note_false_start(&mut self, pod: &PodSummary, cause: String, now: Instant) -> bool {
        let is_news = !self.is_last_false_start(pod);
        if is_news {
            self.last_false_start.clone_from(&pod.uid);
            self.note(Setback::Failed(cause), now);
        }
        is_news
    }

    pub fn is_last_false_start(&self, pod: &PodSummary) -> bool {
        self.last_false_start == pod.uid
    }

    /// Ends a backoff that failing pods caused. One caused by a refusal stays, since a working pod says nothing about a
    /// quota.
    pub fn note_success(&mut self) {
        self.pause.take_if(|pause| matches!(pause.setback, Setback::Failed(_)));
    }

    pub fn are_pods_failing(&self) -> bool {
        self.pause.as_ref().is_some_and(|pause| matches!(pause.setback, Setback::Failed(_)))
    }

    /// How long creation is still held back.
    pub fn remaining(&self, now: Instant) -> Option<Duration> {
        Some(self.pause.as_ref()?.until.saturating_duration_since(now)).filter(|left| !left.is_zero())
    }

    /// Why pods do not come up: the last setback, or else the trouble of one of `pods`.
    pub fn problem<'a>(&self, pods: impl IntoIterator<Item = &'a PodSummary>) -> Option<Problem> {
        let stuck = |pod: &PodSummary| Some(format!("pod {}: {}", pod.name, pod.trouble.as_ref()?));
        match self.pause.as_ref().map(|pause| &pause.setback) {
            Some(Setback::Refused(cause)) => Some(Problem::waiting("PodsRefused", cause)),
            Some(Setback::Failed(cause)) => Some(Problem::waiting("PodsFailing", cause)),
            None => pods.into_iter().find_map(stuck).map(|why| Problem::waiting("PodsCannotStart", why)),
        }
    }

    fn note(&mut self, setback: Setback, now: Instant) {
        let backoff = if matches!(setback, Setback::Refused(_)) { AFTER_REFUSAL } else { AFTER_FAILURE };
        self.pause = Some(match self.pause.take() {
            // Pods that were started together fail together, which counts once.
            Some(pause) if now < pause.until => Pause { setback, ..pause },
            earlier => {
                let retries = earlier.map_or(0, |it| it.retries + u32::from(!backoff.is_at_longest(it.retries)));
                Pause { setback, retries, until: now + backoff.delay(retries) }
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_doubles_once_a_round_up_to_a_limit() {
        let (mut now, mut backoff, mut waits) = (Instant::now(), StartBackoff::default(), Vec::new());
        for _ in 0..7 {
            for _ in 0..3 {
                backoff.note_creation(Creation::Refused(String::new()), now);
            }
            let wait = backoff.remaining(now).unwrap();
            waits.push(wait.as_secs());
            now += wait;
        }
        assert_eq!(waits, [1, 2, 4, 8, 16, 30, 30]);
    }

    #[test]
    fn each_setback_ends_with_its_own_cure_or_a_new_revision() {
        let (now, mut backoff) = (Instant::now(), StartBackoff::default());
        let reason = |backoff: &StartBackoff| backoff.problem([]).map(|problem| problem.reason);
        backoff.note_creation(Creation::Refused(String::new()), now);
        backoff.note_success();
        assert_eq!(reason(&backoff), Some("PodsRefused"));
        backoff.note_creation(Creation::Accepted, now);
        assert_eq!(reason(&backoff), None);

        backoff.note_false_start(&PodSummary { uid: "1".into(), ..PodSummary::default() }, String::new(), now);
        backoff.note_creation(Creation::Accepted, now);
        assert_eq!(reason(&backoff), Some("PodsFailing"));
        backoff.set_revision("new");
        assert_eq!(reason(&backoff), None);
    }
}
