//! The API server's clock, as the `Date` of its replies shows it.
//!
//! A deletion's deadline is in the server's time. Compared with a node's clock that runs ahead, it would expire at
//! once.

use std::sync::Arc;
use std::time::Instant;

use http::HeaderMap;
use http::header::DATE;
use k8s_openapi::jiff::fmt::rfc2822::DateTimeParser;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;

/// `Date` has only whole seconds and arrives late, so our own clock is used while the two differ by at most this much.
const TOLERANCE: SignedDuration = SignedDuration::from_secs(5);

#[derive(Clone, Default)]
pub(super) struct ServerClock(Arc<Mutex<Option<LastReply>>>);

#[derive(Clone, Copy)]
struct LastReply {
    date: Timestamp,
    received: Instant,
}

impl ServerClock {
    pub fn note(&self, headers: &HeaderMap) {
        if let Some(date) = headers.get(DATE).and_then(|date| DateTimeParser::new().parse_timestamp(date).ok()) {
            *self.0.lock() = Some(LastReply { date, received: Instant::now() });
        }
    }

    pub fn now(&self) -> Timestamp {
        let ours = Timestamp::now();
        let servers = self.0.lock().and_then(|last| last.date.checked_add(last.received.elapsed()).ok());
        servers.filter(|servers| servers.duration_since(ours).abs() > TOLERANCE).unwrap_or(ours)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_servers_time_holds_where_ours_is_far_from_it() {
        let clock = ServerClock::default();
        for date in ["Sun, 06 Nov 1994 08:49:37 GMT", "not a date"] {
            clock.note(&HeaderMap::from_iter([(DATE, date.parse().unwrap())]));
            assert_eq!(clock.now().as_second() / 3600, 784_111_777 / 3600);
        }
    }
}
