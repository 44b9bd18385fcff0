//! How long to wait before trying again.

use std::time::Duration;

/// A delay that doubles with each retry, from `first` up to `longest`. The caller counts the retries.
#[derive(Clone, Copy, Debug)]
pub struct Backoff {
    first: Duration,
    longest: Duration,
}

impl Backoff {
    pub const fn new(first: Duration, longest: Duration) -> Self {
        Self { first, longest }
    }

    /// The delay after this many earlier retries; `first` when there were none.
    pub fn delay(self, retries: u32) -> Duration {
        self.first.saturating_mul(2u32.saturating_pow(retries)).min(self.longest)
    }

    /// Up to a quarter less than `delay`, so that callers who failed together do not retry together.
    pub fn jittered(self, retries: u32) -> Duration {
        self.delay(retries).mul_f64(1.0 - fastrand::f64() / 4.0)
    }

    pub fn is_at_longest(self, retries: u32) -> bool {
        self.delay(retries) == self.longest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BACKOFF: Backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(30));

    #[test]
    fn the_delay_doubles_up_to_the_limit_and_never_overflows() {
        let delays = [0, 1, 2, 3, 4, 5, 64, u32::MAX].map(|retries| BACKOFF.delay(retries).as_secs());
        assert_eq!(delays, [1, 2, 4, 8, 16, 30, 30, 30]);
        assert_eq!([4, 5].map(|retries| BACKOFF.is_at_longest(retries)), [false, true]);
    }

    #[test]
    fn jitter_takes_off_at_most_a_quarter() {
        let delays: std::collections::BTreeSet<_> = (0..100).map(|_| BACKOFF.jittered(2)).collect();
        assert!(delays.len() > 1 && delays.iter().all(|delay| (3.0..=4.0).contains(&delay.as_secs_f64())));
    }
}
