//! How fast one identity may call. Azure DevOps throttles by identity, so all that use a token share one `Pace`.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use reqwest::{StatusCode, header::HeaderMap};

const PAUSE_WITHOUT_ADVICE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);
const MOST_DOUBLINGS: u32 = 6;
/// Intervals halve again after each quiet spell this long.
const RECOVERY: Duration = Duration::from_secs(10);

#[derive(Debug, Default)]
pub struct Pace(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    paused_until: Option<Instant>,
    doublings: u32,
    changed: Option<Instant>,
}

impl Pace {
    /// How long no call may be made.
    pub fn pause(&self, now: Instant) -> Duration {
        self.0.lock().paused_until.map_or(Duration::ZERO, |until| until.saturating_duration_since(now))
    }

    /// How many times callers should double the interval between their polls, while the service signals throttling.
    pub fn doublings(&self) -> u32 {
        self.0.lock().doublings
    }

    /// The signals also come with a 200, as a warning before requests are refused.
    pub(super) fn observe(&self, status: StatusCode, headers: &HeaderMap, now: Instant) {
        let number = |name: &str| headers.get(name)?.to_str().ok()?.trim().parse::<f64>().ok();
        let pause = number("retry-after")
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
            .or((status == StatusCode::TOO_MANY_REQUESTS).then_some(PAUSE_WITHOUT_ADVICE));
        let delayed = number("x-ratelimit-delay").is_some_and(|seconds| seconds > 0.0);
        let nearly_spent = number("x-ratelimit-remaining")
            .zip(number("x-ratelimit-limit"))
            .is_some_and(|(left, all)| left < all / 10.0);

        let mut state = self.0.lock();
        // Replies to requests that were in flight together are one signal.
        let already_paused = state.paused_until.is_some_and(|until| now < until);
        state.paused_until = state.paused_until.max(pause.map(|pause| now + pause.min(LONGEST_PAUSE)));
        if pause.is_some() || delayed || nearly_spent {
            state.doublings = (state.doublings + u32::from(!already_paused)).min(MOST_DOUBLINGS);
            state.changed = Some(now);
        } else if state.changed.is_some_and(|changed| now >= changed + RECOVERY) {
            state.doublings = state.doublings.saturating_sub(1);
            state.changed = Some(now);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    fn after(status: StatusCode, headers: &[(&'static str, &str)], now: Instant) -> Pace {
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        let pace = Pace::default();
        pace.observe(status, &headers, now);
        pace
    }

    #[test]
    fn retry_after_pauses_even_on_a_200() {
        let now = Instant::now();
        let pace = after(StatusCode::OK, &[("retry-after", "7")], now);
        assert_eq!(pace.pause(now + SECOND), 6 * SECOND);
    }

    #[test]
    fn a_429_with_unusable_advice_still_pauses() {
        let now = Instant::now();
        for advice in ["soon", "-1", "NaN", "1e300"] {
            let pace = after(StatusCode::TOO_MANY_REQUESTS, &[("retry-after", advice)], now);
            assert_eq!(pace.pause(now), PAUSE_WITHOUT_ADVICE, "{advice}");
        }
    }

    #[test]
    fn the_interval_grows_on_a_warning_and_recovers() {
        let now = Instant::now();
        for warning in
            [&[("x-ratelimit-delay", "0.5")][..], &[("x-ratelimit-remaining", "3"), ("x-ratelimit-limit", "200")]]
        {
            let pace = after(StatusCode::OK, warning, now);
            assert_eq!(pace.pause(now), Duration::ZERO);
            pace.observe(StatusCode::OK, &HeaderMap::new(), now + SECOND);
            assert_eq!(pace.doublings(), 1);
            pace.observe(StatusCode::OK, &HeaderMap::new(), now + RECOVERY);
            assert_eq!(pace.doublings(), 0);
        }
    }
}
