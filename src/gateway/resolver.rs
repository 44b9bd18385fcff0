//! The addresses of the names that the gateway dials. Connections that need one name at once share one lookup.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{OnceCell, Semaphore};

use crate::dns::Dns;
use crate::fence::{Answer, Host};

const MOST_NAMES: usize = 10_000;

pub struct Resolver {
    pub dns: Dns,
    known: Mutex<HashMap<Host, Arc<OnceCell<Known>>>>,
}

struct Known {
    answer: Answer,
    expires: Instant,
}

fn is_stale(entry: &OnceCell<Known>) -> bool {
    entry.get().is_some_and(|known| known.expires <= Instant::now())
}

impl Resolver {
    pub fn new(dns: Dns) -> Self {
        Self { dns, known: Mutex::default() }
    }

    /// A lookup takes one of the caller's `slots`, and one that fails is tried again after `retry`.
    pub async fn resolve(&self, host: &Host, slots: &Semaphore, retry: Duration) -> Answer {
        let entry = self.entry(host);
        if let Some(known) = entry.get() {
            return known.answer.clone();
        }
        // The slot is acquired first, so that a target with no free slot does not block other targets' lookups of this
        // name.
        let _slot = slots.acquire().await;
        let look_up = async || {
            let (answer, ttl) = self.dns.lookup(host).await;
            Known { expires: Instant::now() + if answer.is_ok() { ttl } else { retry }, answer }
        };
        Box::pin(entry.get_or_init(look_up)).await.answer.clone()
    }

    fn entry(&self, host: &Host) -> Arc<OnceCell<Known>> {
        let mut known = self.known.lock();
        if let Some(entry) = known.get(host).filter(|entry| !is_stale(entry)) {
            return entry.clone();
        }
        if known.len() >= MOST_NAMES {
            known.clear();
        }
        known.entry(host.clone()).insert_entry(Arc::default()).get().clone()
    }
}
