//! A watched kind, kept as the small views that one controller reads.
//!
//! A cache never goes back to an older version of an object. The reply to each write is stored at once, and older watch
//! events are dropped, so a controller never acts twice because a watch lags.

mod state;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, RwLock};
use serde_json::{Value, json};
use tokio::sync::Notify;

use self::state::{Keep, State};
use super::client::Precondition;
use super::object::ordinal;
use super::store::{Cached, Change, Indexer, Origin};
use super::watch::WatchEvent;
use super::wire::Reading;
use super::{ApiError, Client, Health, Key, Kind, Meta, Task, Watch};

type Listener<T> = Box<dyn Fn(&Change<T>) + Send + Sync>;
type HealthListener = Box<dyn Fn(&Health) + Send + Sync>;

/// The watches stop when the last clone is dropped.
pub struct Cache<T>(Arc<Shared<T>>);

struct Shared<T> {
    client: Client,
    kind: Kind,
    view: Box<dyn Fn(&Value) -> T + Send + Sync>,
    state: RwLock<State<T>>,
    listeners: RwLock<Vec<Listener<T>>>,
    health_listeners: RwLock<Vec<HealthListener>>,
    health_changed: Notify,
    /// Changes to objects that are being written. They are held back until the write's reply shows which one is ours.
    held: Mutex<BTreeMap<Key, Vec<Change<T>>>>,
    watches: Mutex<Vec<Task>>,
}

impl<T> Clone for Cache<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Send + Sync + 'static> Cache<T> {
    /// Starts watching. Of each object, the metadata and what `view` returns are kept.
    pub fn start(watch: Watch, view: impl Fn(&Value) -> T + Send + Sync + 'static) -> Self {
        Self::start_indexed(watch, view, |_| Vec::new())
    }

    /// Like `start`; `indexed` then finds an object by each term that `indexer` gives it.
    pub fn start_indexed(
        watch: Watch,
        view: impl Fn(&Value) -> T + Send + Sync + 'static,
        indexer: Indexer<T>,
    ) -> Self {
        Self::new(&watch, view, indexer, Keep::All).follow(&watch)
    }

    /// Like `start_indexed`, for a filter that no selector can express: an object without an index term counts as
    /// absent, and uses no memory.
    pub fn start_filtered(
        watch: Watch,
        view: impl Fn(&Value) -> T + Send + Sync + 'static,
        indexer: Indexer<T>,
    ) -> Self {
        Self::new(&watch, view, indexer, Keep::Indexed).follow(&watch)
    }

    fn follow(self, watch: &Watch) -> Self {
        for namespace in watch.scope.shards() {
            let (weak, shard) = (Arc::downgrade(&self.0), namespace.clone());
            let sink = Box::new(move |event: WatchEvent| {
                if let Some(shared) = Weak::upgrade(&weak) {
                    Self(shared).handle(&shard, event);
                }
            });
            self.0.watches.lock().push(Task::spawn(watch.clone().run(namespace, sink)));
        }
        self
    }

    fn new(watch: &Watch, view: impl Fn(&Value) -> T + Send + Sync + 'static, indexer: Indexer<T>, keep: Keep) -> Self {
        Self(Arc::new(Shared {
            client: watch.client.clone(),
            kind: watch.kind.clone(),
            view: Box::new(view),
            state: RwLock::new(State::new(watch.scope.shards(), indexer, keep)),
            listeners: RwLock::default(),
            health_listeners: RwLock::default(),
            health_changed: Notify::new(),
            held: Mutex::default(),
            watches: Mutex::default(),
        }))
    }

    /// Calls `listener` for each existing object, and after each change. The listener must not block. If it holds a
    /// clone of this cache, the watches never stop.
    pub fn on_change(&self, listener: impl Fn(&Change<T>) + Send + Sync + 'static) {
        let listener = Arc::new(listener);
        let later = listener.clone();
        self.0.listeners.write().push(Box::new(move |change| later(change)));
        for object in self.all() {
            listener(&Change { old: None, new: Some(object), origin: Origin::List });
        }
    }

    /// Calls `listener` after each later change, whatever it is.
    pub fn on_any_change(&self, listener: impl Fn() + Send + Sync + 'static) {
        self.0.listeners.write().push(Box::new(move |_| listener()));
    }

    /// Calls `listener` when the health of the watch in any namespace changes.
    pub fn on_health(&self, listener: impl Fn(&Health) + Send + Sync + 'static) {
        self.0.health_listeners.write().push(Box::new(listener));
    }

    pub fn kind(&self) -> &Kind {
        &self.0.kind
    }

    pub fn get(&self, key: &Key) -> Option<Arc<Cached<T>>> {
        self.0.state.read().objects.get(key).cloned()
    }

    pub fn all(&self) -> Vec<Arc<Cached<T>>> {
        self.0.state.read().objects.iter().cloned().collect()
    }

    /// A function that gives every key. Unlike a clone, it does not keep the watches running.
    pub(super) fn key_lister(&self) -> impl Fn() -> BTreeSet<Key> + Clone + Send + Sync + use<T> {
        let weak = Arc::downgrade(&self.0);
        move || {
            weak.upgrade().map(|shared| shared.state.read().objects.keys_in("").cloned().collect()).unwrap_or_default()
        }
    }

    /// The objects in one namespace, or in all if it is empty.
    pub fn all_in(&self, namespace: &str) -> Vec<Arc<Cached<T>>> {
        let objects = &self.0.state.read().objects;
        objects.keys_in(namespace).filter_map(|key| objects.get(key).cloned()).collect()
    }

    pub fn count_in(&self, namespace: &str) -> usize {
        self.0.state.read().objects.keys_in(namespace).count()
    }

    pub fn indexed(&self, term: &str) -> Vec<Arc<Cached<T>>> {
        self.0.state.read().objects.indexed(term)
    }

    /// A cache miss means that the object is absent only while this is `Live`.
    pub fn health(&self, namespace: &str) -> Health {
        let health = self.0.state.read().health(namespace);
        health.unwrap_or_else(|| Health::Failing(format!("namespace {namespace} is not watched")))
    }

    pub fn is_failing_everywhere(&self) -> bool {
        self.0.state.read().healths().all(|health| matches!(health, Health::Failing(_)))
    }

    /// Resolves once every namespace has been tried and at least one has succeeded, so that a forbidden namespace does
    /// not block the others.
    pub async fn synced(&self) {
        self.loaded(|all| all.iter().any(|health| !matches!(health, Health::Failing(_)))).await;
    }

    /// Resolves once every namespace has been tried, even if all failed. Use it for a kind that the controller can do
    /// without.
    pub async fn attempted(&self) {
        self.loaded(|_| true).await;
    }

    async fn loaded(&self, suffices: fn(&[Health]) -> bool) {
        loop {
            let changed = self.0.health_changed.notified();
            let all: Vec<_> = self.0.state.read().healths().collect();
            if !all.contains(&Health::Loading) && suffices(&all) {
                return;
            }
            changed.await;
        }
    }

    /// An object as this cache would keep it.
    pub(super) fn view_of(&self, object: &Value) -> Arc<Cached<T>> {
        let meta = match self.0.client.reading {
            Reading::Whole => Meta::of(object),
            Reading::Frugal => Meta::with_own_annotations(object),
        };
        Arc::new(Cached::new(meta, (self.0.view)(object)))
    }

    /// Stores the reply to a write that bypassed this cache. The object must match the watch's selectors, or must have
    /// matched them until this write.
    pub fn record(&self, object: &Value) -> Arc<Cached<T>> {
        let written = self.view_of(object);
        let change = self.0.state.write().take_reply(written.clone());
        self.announce(change);
        written
    }

    pub async fn create(&self, object: &Value) -> Result<Arc<Cached<T>>, ApiError> {
        Ok(self.record(&self.0.client.create(&self.0.kind, object).await?))
    }

    pub async fn merge_patch(&self, key: &Key, patch: &Value) -> Result<Arc<Cached<T>>, ApiError> {
        Ok(self.record(&self.0.client.merge_patch(&self.0.kind, key, patch).await?))
    }

    pub async fn strategic_patch(&self, key: &Key, patch: &Value) -> Result<Arc<Cached<T>>, ApiError> {
        Ok(self.record(&self.0.client.strategic_patch(&self.0.kind, key, patch).await?))
    }

    /// Sets an annotation, or removes it, on exactly this object.
    pub async fn annotate(&self, object: &Meta, key: &str, value: Option<&str>) -> Result<Arc<Cached<T>>, ApiError> {
        self.merge_patch(&object.key, &json!({"metadata": {"uid": object.uid, "annotations": {key: value}}})).await
    }

    /// A controller reports on its own resources through `Resources::report`, which calls this.
    pub async fn write_status(&self, object: &Meta, status: &Value) -> Result<Arc<Cached<T>>, ApiError> {
        self.write_status_if(object, Precondition::SameObject, status).await
    }

    pub(super) async fn write_status_if(
        &self,
        object: &Meta,
        precondition: Precondition,
        status: &Value,
    ) -> Result<Arc<Cached<T>>, ApiError> {
        Ok(self.record(&self.0.client.write_status(&self.0.kind, object, precondition, status).await?))
    }

    pub(super) async fn set_finalizers(
        &self,
        object: &Meta,
        finalizers: Vec<&str>,
    ) -> Result<Arc<Cached<T>>, ApiError> {
        let request = self.0.client.set_finalizers(&self.0.kind, object, finalizers);
        self.write_guarded(&object.key, Some(&object.resource_version), request).await
    }

    /// Sends a write that is conditional on the resource version `guard`, or a create if `guard` is `None`. The reply
    /// to such a write cannot include anyone else's change, so listeners get it as `Origin::Echo`.
    pub(super) async fn write_guarded(
        &self,
        key: &Key,
        guard: Option<&str>,
        request: impl Future<Output = Result<Value, ApiError>>,
    ) -> Result<Arc<Cached<T>>, ApiError> {
        self.0.held.lock().entry(key.clone()).or_default();
        let mut writing = Writing { cache: self, key, before: guard.map(ordinal), after: None };
        let written = self.record(&request.await?);
        writing.after = Some(written.version());
        Ok(written)
    }

    /// Deletes exactly this object, and remembers that it did.
    pub async fn delete(&self, object: &Meta) -> Result<(), ApiError> {
        self.0.client.delete(&self.0.kind, object).await?;
        self.note_deletion(&object.key, &object.uid);
        Ok(())
    }

    /// Records a deletion that bypassed this cache.
    pub(super) fn note_deletion(&self, key: &Key, uid: &str) {
        self.0.state.write().note_deletion(key, uid);
    }

    fn handle(&self, namespace: &str, event: WatchEvent) {
        let changes = match event {
            WatchEvent::ListStarted => return self.0.state.write().start_list(namespace),
            WatchEvent::Seen(object) => {
                let version = ordinal(&object.resource_version);
                // Most events are for our own writes, whose replies have already been stored.
                if self.0.state.write().skip_if_known(namespace, &object.key, version) {
                    return;
                }
                let seen = self.view_of(&object.read(self.0.client.reading));
                Vec::from_iter(self.0.state.write().take_sighting(namespace, seen))
            }
            WatchEvent::Deleted(object) => {
                let version = ordinal(&object.resource_version);
                Vec::from_iter(self.0.state.write().take_deletion(namespace, &object.key, version))
            }
            WatchEvent::ListEnded { version } => self.0.state.write().end_list(namespace, version),
            WatchEvent::Cleared => self.0.state.write().clear(namespace),
            WatchEvent::Health(health) => {
                let has_changed = self.0.state.write().set_health(namespace, &health);
                if has_changed {
                    self.0.health_changed.notify_waiters();
                    self.0.health_listeners.read().iter().for_each(|listener| listener(&health));
                }
                return;
            }
        };
        self.announce(changes);
    }

    fn announce(&self, changes: impl IntoIterator<Item = Change<T>>) {
        for change in changes {
            let mut held = self.0.held.lock();
            match change.new.as_ref().or(change.old.as_ref()).and_then(|state| held.get_mut(&state.meta.key)) {
                Some(waiting) => waiting.push(change),
                None => {
                    drop(held);
                    self.0.tell(&change);
                }
            }
        }
    }
}

impl<T> Shared<T> {
    fn tell(&self, change: &Change<T>) {
        self.listeners.read().iter().for_each(|listener| listener(change));
    }
}

/// A write in progress. However it ends, the changes that were held back for it are then passed to the listeners.
struct Writing<'a, T> {
    cache: &'a Cache<T>,
    key: &'a Key,
    /// The resource version that the write is conditional on, or `None` for a create.
    before: Option<u64>,
    /// The resource version that the write produced, once it has succeeded.
    after: Option<u64>,
}

impl<T> Drop for Writing<'_, T> {
    fn drop(&mut self) {
        let held = self.cache.0.held.lock().remove(self.key);
        for change in held.unwrap_or_default() {
            let version = |state: &Option<Arc<Cached<T>>>| state.as_ref().map(|state| state.version());
            let is_echo =
                self.after.is_some() && (self.before, self.after) == (version(&change.old), version(&change.new));
            let origin = if is_echo && change.origin == Origin::Update { Origin::Echo } else { change.origin };
            self.cache.0.tell(&Change { origin, ..change });
        }
    }
}
