//! Objects that others own and our resources name, such as a team's Secrets.
//!
//! They have none of our labels, so a cache would have to hold every object of their kind. Instead each is read when it
//! is first needed, and a metadata watch shows when that copy is stale. Unrelated objects use no memory.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;

use super::watch::WatchEvent;
use super::{ApiError, Client, Key, Kind, Task, Watch};

pub struct OnDemand<T> {
    client: Client,
    kind: Kind,
    view: fn(&Value) -> T,
    state: Arc<Mutex<State<T>>>,
    _watches: Vec<Task>,
}

struct State<T> {
    readings: BTreeMap<Key, Reading<T>>,
    /// What each reader has asked for.
    wanted: BTreeMap<Key, Box<[Key]>>,
}

struct Reading<T> {
    readers: BTreeSet<Key>,
    /// Replaced on each change, so that a request that was under way fills a cell that nobody reads.
    cell: Arc<tokio::sync::OnceCell<Option<Arc<T>>>>,
}

impl<T: Send + Sync + 'static> OnDemand<T> {
    /// `wake` is called with each reader of an object that has changed.
    pub fn start(watch: Watch, view: fn(&Value) -> T, wake: impl Fn(Key) + Send + Sync + 'static) -> Self {
        let watch = watch.changes_only();
        let state = Arc::new(Mutex::new(State { readings: BTreeMap::new(), wanted: BTreeMap::new() }));
        let wake = Arc::new(wake);
        let watches = watch.scope.shards().into_iter().map(|namespace| {
            let (state, wake) = (state.clone(), wake.clone());
            let sink = Box::new(move |event: WatchEvent| {
                let mut state = state.lock();
                let stale: Vec<&mut Reading<T>> = match event {
                    WatchEvent::Seen(object) | WatchEvent::Deleted(object) => {
                        state.readings.get_mut(&object.key).into_iter().collect()
                    }
                    // Anything may have changed while there was no watch.
                    WatchEvent::ListEnded { .. } | WatchEvent::Cleared => state.readings.values_mut().collect(),
                    WatchEvent::ListStarted | WatchEvent::Health(_) => return,
                };
                for reading in stale {
                    reading.cell = Arc::default();
                    reading.readers.iter().cloned().for_each(&*wake);
                }
            });
            Task::spawn(watch.clone().run(namespace, sink))
        });
        Self { _watches: watches.collect(), client: watch.client, kind: watch.kind, view, state }
    }

    /// The view of an object, or `None` if it is absent. From now on `reader` is woken when it changes.
    pub async fn read(&self, key: &Key, reader: &Key) -> Result<Option<Arc<T>>, ApiError> {
        let cell = {
            let mut state = self.state.lock();
            let wanted = state.wanted.entry(reader.clone()).or_default();
            if !wanted.contains(key) {
                *wanted = wanted.iter().chain([key]).cloned().collect();
            }
            let unread = || Reading { readers: BTreeSet::new(), cell: Arc::default() };
            let reading = state.readings.entry(key.clone()).or_insert_with(unread);
            reading.readers.insert(reader.clone());
            reading.cell.clone()
        };
        let fetch =
            || async { Ok(self.client.get(&self.kind, key).await?.map(|object| Arc::new((self.view)(&object)))) };
        cell.get_or_try_init(fetch).await.cloned()
    }

    /// Drops a cached copy that our own write has made stale.
    pub fn invalidate(&self, key: &Key) {
        if let Some(reading) = self.state.lock().readings.get_mut(key) {
            reading.cell = Arc::default();
        }
    }

    /// Unsubscribes `reader` from the objects that it no longer uses, and drops those that have no reader left.
    pub fn retain(&self, reader: &Key, is_used: impl Fn(&Key) -> bool) {
        let mut state = self.state.lock();
        let wanted = state.wanted.remove(reader).unwrap_or_default();
        let (kept, dropped): (Vec<_>, Vec<_>) = wanted.into_iter().partition(is_used);
        for key in dropped {
            if state.readings.get_mut(&key).is_some_and(|it| it.readers.remove(reader) && it.readers.is_empty()) {
                state.readings.remove(&key);
            }
        }
        if !kept.is_empty() {
            state.wanted.insert(reader.clone(), kept.into());
        }
    }
}
