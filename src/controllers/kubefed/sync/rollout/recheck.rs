//! Reads the copies of finished waves directly from their members, just before the next wave starts.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::future::join_all;
use tokio::time::Instant;

use super::super::copies::CopyView;
use crate::runtime::{Cache, Client, Key, Task};

/// How long a result remains valid. It is also the delay before a failed recheck is retried.
pub const FRESH: Duration = Duration::from_secs(2);

pub struct Recheck {
    clusters: BTreeSet<String>,
    /// When it ended, and whether every member answered.
    outcome: Arc<OnceLock<(Instant, bool)>>,
    _task: Task,
}

impl Recheck {
    /// Reads the copies into the members' caches, and then calls `wake`.
    pub fn start(
        clusters: BTreeSet<String>,
        members: Vec<(Client, Cache<CopyView>)>,
        key: Key,
        wake: impl FnOnce() + Send + 'static,
    ) -> Self {
        let (outcome, asked) = (Arc::<OnceLock<_>>::default(), clusters.len());
        let slot = outcome.clone();
        let task = Task::spawn(async move {
            let reads = members.iter().map(async |(client, cache)| match client.get(cache.kind(), &key).await {
                Ok(Some(copy)) => cache.record(&copy).meta.deleted.is_none(),
                Ok(None) => cache.get(&key).is_none(),
                Err(_) => false,
            });
            let answered = join_all(reads).await.into_iter().filter(|agrees| *agrees).count();
            slot.get_or_init(|| (Instant::now(), answered == asked));
            wake();
        });
        Self { clusters, outcome, _task: task }
    }

    /// The clusters, if they have all just answered.
    pub fn confirmed(&self) -> Option<&BTreeSet<String>> {
        self.outcome.get().is_some_and(|(ended, passed)| *passed && ended.elapsed() < FRESH).then_some(&self.clusters)
    }

    /// Whether this recheck is for `clusters`, and is in progress or has just ended.
    pub fn stands_for(&self, clusters: &BTreeSet<String>) -> bool {
        self.clusters == *clusters && self.outcome.get().is_none_or(|(ended, _)| ended.elapsed() < FRESH)
    }
}
