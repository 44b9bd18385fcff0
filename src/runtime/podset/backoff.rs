//! How long a pod set waits before it tries again.

use std::time::{Duration, Instant};

const FIRST: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Setback {
    /// By a quota, an admission rule or the API server's validation.
    Refused(String),
    /// A pod ended as soon as it started.
    Failed(String),
}

impl Setback {
    /// Nothing tells us when a quota is raised, so refusals are retried sooner.
    fn longest_wait(&self) -> Duration {
        Duration::from_secs(match self {
            Self::Refused(_) => 30,
            Self::Failed(_) => 300,
        })
    }
}

#[derive(Debug)]
pub(super) struct Backoff {
    pub setback: Setback,
    wait: Duration,
    until: Instant,
}

impl Backoff {
    /// Pods that were started together fail together, which counts once.
    pub fn after(previous: Option<Self>, setback: Setback, now: Instant) -> Self {
        match previous {
            Some(previous) if now < previous.until => Self { setback, ..previous },
            previous => {
                let wait = previous.map_or(FIRST, |previous| previous.wait * 2).min(setback.longest_wait());
                Self { setback, wait, until: now + wait }
            }
        }
    }

    pub fn remaining(&self, now: Instant) -> Option<Duration> {
        Some(self.until.saturating_duration_since(now)).filter(|left| !left.is_zero())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_doubles_once_a_round_up_to_a_limit() {
        let (mut now, mut backoff, mut waits) = (Instant::now(), None, Vec::new());
        for _ in 0..7 {
            for _ in 0..3 {
                backoff = Some(Backoff::after(backoff, Setback::Refused(String::new()), now));
            }
            let wait = backoff.as_ref().unwrap().remaining(now).unwrap();
            waits.push(wait.as_secs());
            now += wait;
        }
        assert_eq!(waits, [1, 2, 4, 8, 16, 30, 30]);
    }
}
