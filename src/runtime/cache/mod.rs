//! A watched kind, kept as the small views that one controller reads.
//!
//! A cache never goes back in time. Its writes put their replies in at once, and older watch
//! events are dropped, so a controller never acts twice because a watch is behind.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, RwLock};
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::object::ordinal;
use super::store::{Cached, Change, Indexer, Store};
use super::watch::WatchEvent;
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
    /// Changes to objects that are being written, until the reply tells which is ours.
    held: Mutex<BTreeMap<Key, Vec<Change<T>>>>,
    watches: Mutex<Vec<Task>>,
}

struct State<T> {
    objects: Store<T>,
    /// By namespace; one entry with an empty name when all are watched.
    shards: BTreeMap<String, Shard>,
}

struct Shard {
    health: Health,
    /// The watch has delivered everything up to this version.
    version: u64,
    listing: Option<Listing>,
}

/// A list that is under way. It overrules all that was known before it, even if versions have gone back,
/// as after a restore from backup. Only what we write meanwhile may be newer.
#[derive(Default)]
struct Listing {
    /// What is known or written and has not come yet.
    unlisted: BTreeSet<Key>,
    written: BTreeSet<Key>,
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
        let cache = Self::new(&watch, view, indexer);
        for namespace in watch.scope.shards() {
            let (weak, shard) = (Arc::downgrade(&cache.0), namespace.clone());
            let sink = Box::new(move |event: WatchEvent| {
                if let Some(shared) = Weak::upgrade(&weak) {
                    Self(shared).handle(&shard, event);
                }
            });
            cache.0.watches.lock().push(Task::spawn(watch.clone().run(namespace, sink)));
        }
        cache
    }

    fn new(watch: &Watch, view: impl Fn(&Value) -> T + Send + Sync + 'static, indexer: Indexer<T>) -> Self {
        let shard = || Shard { health: Health::Loading, version: 0, listing: None };
        let shards = watch.scope.shards().into_iter().map(|namespace| (namespace, shard())).collect();
        Self(Arc::new(Shared {
            client: watch.client.clone(),
            kind: watch.kind.clone(),
            view: Box::new(view),
            state: RwLock::new(State { objects: Store::new(indexer), shards }),
            listeners: RwLock::default(),
            health_listeners: RwLock::default(),
            health_changed: Notify::new(),
            held: Mutex::default(),
            watches: Mutex::default(),
        }))
    }

    /// Calls `listener` for what is there now, and after each change. It must not block. If it holds a
    /// clone of this cache, the watches never stop.
    pub fn on_change(&self, listener: impl Fn(&Change<T>) + Send + Sync + 'static) {
        let listener = Arc::new(listener);
        let later = listener.clone();
        self.0.listeners.write().push(Box::new(move |change| later(change)));
        for object in self.all() {
            listener(&Change { old: None, new: Some(object), is_echo: false });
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
        move || weak.upgrade().map(|shared| shared.state.read().objects.keys_in("")).unwrap_or_default()
    }

    pub fn indexed(&self, term: &str) -> Vec<Arc<Cached<T>>> {
        self.0.state.read().objects.indexed(term)
    }

    /// Only while this is `Live` does a miss mean that the object is absent.
    pub fn health(&self, namespace: &str) -> Health {
        let state = self.0.state.read();
        let shard = state.shards.get(namespace).or_else(|| state.shards.get(""));
        shard.map_or_else(
            || Health::Failing(format!("namespace {namespace} is not watched")),
            |shard| shard.health.clone(),
        )
    }

    /// Resolves once every namespace has been tried and one has answered, so that a forbidden
    /// namespace holds up no other.
    pub async fn synced(&self) {
        self.loaded(|all| all.iter().any(|health| !matches!(health, Health::Failing(_)))).await;
    }

    /// Resolves once every namespace has been tried, even in vain. It is for a kind that the controller can do without.
    pub async fn attempted(&self) {
        self.loaded(|_| true).await;
    }

    async fn loaded(&self, suffices: fn(&[Health]) -> bool) {
        loop {
            let changed = self.0.health_changed.notified();
            let all: Vec<_> = self.0.state.read().shards.values().map(|shard| shard.health.clone()).collect();
            if !all.contains(&Health::Loading) && suffices(&all) {
                return;
            }
            changed.await;
        }
    }

    /// An object as this cache would keep it.
    pub(super) fn view_of(&self, object: &Value) -> Arc<Cached<T>> {
        Arc::new(Cached::new(Meta::of(object), (self.0.view)(object)))
    }

    /// Takes in the reply to a write that went another way than through this cache. The object must match the watch's selectors, or have just stopped to.
    pub fn record(&self, object: &Value) -> Arc<Cached<T>> {
        let written = self.view_of(object);
        let mut guard = self.0.state.write();
        let state = &mut *guard;
        let namespace = if state.shards.contains_key("") { "" } else { &written.meta.key.namespace };
        let is_news = state.shards.get_mut(namespace).is_some_and(|shard| {
            if let Some(listing) = &mut shard.listing {
                listing.written.insert(written.meta.key.clone());
                if state.objects.get(&written.meta.key).is_none() {
                    listing.unlisted.insert(written.meta.key.clone());
                }
            }
            // A watch that is already past this write may have seen the object's deletion too.
            shard.version < written.version()
        });
        let change = is_news.then(|| state.objects.put_if_newer(written.clone()));
        drop(guard);
        self.announce(change.flatten());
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
        Ok(self.record(&self.0.client.write_status(&self.0.kind, object, status).await?))
    }

    pub(super) async fn set_finalizers(
        &self,
        object: &Meta,
        finalizers: Vec<&str>,
    ) -> Result<Arc<Cached<T>>, ApiError> {
        let request = self.0.client.set_finalizers(&self.0.kind, object, finalizers);
        self.write_guarded(&object.key, Some(&object.resource_version), request).await
    }

    /// Sends a write that the server takes only from the version `guard`, or a create without one. No other change
    /// can hide in such a write, so listeners are told that it is an echo.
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
        if let Some(cached) = self.0.state.read().objects.get(&object.key).filter(|it| it.meta.uid == object.uid) {
            cached.note_deletion();
        }
        Ok(())
    }

    fn handle(&self, namespace: &str, event: WatchEvent) {
        // Most events tell of our own writes, whose replies came first.
        let is_known = |key, version| self.get(key).is_some_and(|known| known.meta.resource_version == version);
        let read = match &event {
            WatchEvent::Seen(object) if !is_known(&object.key, object.resource_version.as_str()) => {
                Some(self.view_of(&object.read()))
            }
            _ => None,
        };
        let mut guard = self.0.state.write();
        let State { objects, shards } = &mut *guard;
        let Some(shard) = shards.get_mut(namespace) else { return };
        let changes: Vec<_> = match event {
            WatchEvent::ListStarted => {
                shard.listing = Some(Listing { unlisted: objects.keys_in(namespace), written: BTreeSet::new() });
                return;
            }
            WatchEvent::Seen(object) => {
                let overrules = match &mut shard.listing {
                    Some(listing) => {
                        listing.unlisted.remove(&object.key);
                        !listing.written.contains(&object.key)
                    }
                    None => {
                        shard.version = ordinal(&object.resource_version);
                        false
                    }
                };
                let put = if overrules { Store::put } else { Store::put_if_newer };
                read.and_then(|object| put(objects, object)).into_iter().collect()
            }
            WatchEvent::Deleted(object) => {
                shard.version = ordinal(&object.resource_version);
                objects.remove_as_of(&object.key, shard.version).into_iter().collect()
            }
            WatchEvent::ListEnded { version } => {
                shard.version = version;
                let Listing { unlisted, written } = shard.listing.take().unwrap_or_default();
                let remove =
                    |key| if written.contains(key) { objects.remove_as_of(key, version) } else { objects.remove(key) };
                unlisted.iter().filter_map(remove).collect()
            }
            WatchEvent::Cleared => {
                (shard.version, shard.listing) = (0, None);
                objects.keys_in(namespace).iter().filter_map(|key| objects.remove(key)).collect()
            }
            WatchEvent::Health(health) => {
                if std::mem::replace(&mut shard.health, health.clone()) != health {
                    drop(guard);
                    self.0.health_changed.notify_waiters();
                    self.0.health_listeners.read().iter().for_each(|listener| listener(&health));
                }
                return;
            }
        };
        drop(guard);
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

/// A write that is under way. However it ends, the changes that waited for it are told.
struct Writing<'a, T> {
    cache: &'a Cache<T>,
    key: &'a Key,
    /// The version that guards it; none for a create.
    before: Option<u64>,
    /// The version that it made, once it has succeeded.
    after: Option<u64>,
}

impl<T> Drop for Writing<'_, T> {
    fn drop(&mut self) {
        let held = self.cache.0.held.lock().remove(self.key);
        for change in held.unwrap_or_default() {
            let version = |state: &Option<Arc<Cached<T>>>| state.as_ref().map(|state| state.version());
            let is_echo =
                self.after.is_some() && (self.before, self.after) == (version(&change.old), version(&change.new));
            self.cache.0.tell(&Change { is_echo, ..change });
        }
    }
}
