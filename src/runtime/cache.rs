//! A watched kind, kept as the small views that one controller reads.
//!
//! A cache never goes back in time. `record` puts the reply to a write in at once, and older watch
//! events are dropped, so a controller never acts twice because a watch is behind.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, RwLock};
use serde_json::Value;
use tokio::sync::Notify;

use super::store::{Cached, Change, Indexer, Store};
use super::watch::{Event, ordinal};
use super::{ApiError, Client, Health, Key, Kind, Meta, Task, Watch};

type Listener<T> = Box<dyn Fn(&Change<T>) + Send + Sync>;
type HealthListener = Box<dyn Fn(&str, &Health) + Send + Sync>;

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
        let shard = || Shard { health: Health::Loading, version: 0, listing: None };
        let shards = watch.scope.shards().into_iter().map(|namespace| (namespace, shard())).collect();
        let shared = Arc::new(Shared {
            client: watch.client.clone(),
            kind: watch.kind.clone(),
            view: Box::new(view),
            state: RwLock::new(State { objects: Store::new(indexer), shards }),
            listeners: RwLock::default(),
            health_listeners: RwLock::default(),
            health_changed: Notify::new(),
            held: Mutex::default(),
            watches: Mutex::default(),
        });
        for namespace in watch.scope.shards() {
            let (weak, shard) = (Arc::downgrade(&shared), namespace.clone());
            let sink = Box::new(move |event: Event| {
                if let Some(shared) = Weak::upgrade(&weak) {
                    Self(shared).handle(&shard, event);
                }
            });
            shared.watches.lock().push(Task::spawn(watch.clone().run(namespace, sink)));
        }
        Self(shared)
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

    /// Calls `listener` with a namespace (empty for all) when its watch's health changes.
    pub fn on_health(&self, listener: impl Fn(&str, &Health) + Send + Sync + 'static) {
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
    pub async fn filled(&self) {
        self.loaded(|all| all.iter().any(|health| !matches!(health, Health::Failing(_)))).await;
    }

    /// Like `filled`, for a kind that the controller can do without.
    pub async fn tried(&self) {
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
    pub fn view_of(&self, object: &Value) -> Arc<Cached<T>> {
        Arc::new(Cached::new(Meta::of(object), (self.0.view)(object)))
    }

    /// Takes in the reply to a write. The object must match the watch's selectors, or have just stopped to.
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
        let change = is_news.then(|| state.objects.put(written.clone(), false));
        drop(guard);
        self.announce(change.flatten());
        written
    }

    /// Sends a write that the server takes only from the version `guard`, empty for a create, and records the reply.
    pub async fn write(
        &self,
        (key, guard): (&Key, &str),
        request: impl Future<Output = Result<Value, ApiError>>,
    ) -> Result<Arc<Cached<T>>, ApiError> {
        self.0.held.lock().entry(key.clone()).or_default();
        let mut writing = Writing { cache: self, key, echo: None };
        let written = self.record(&request.await?);
        writing.echo = Some((ordinal(guard), written.version()));
        Ok(written)
    }

    /// Adds a finalizer, without waking the caller again.
    pub async fn add_finalizer(&self, object: &Meta, name: &str) -> Result<Arc<Cached<T>>, ApiError> {
        let request = self.0.client.set_finalizer(&self.0.kind, object, name, true);
        self.write((&object.key, &object.resource_version), request).await
    }

    /// Deletes exactly this object, and remembers that it did.
    pub async fn delete(&self, object: &Meta) -> Result<(), ApiError> {
        self.0.client.delete(&self.0.kind, object).await?;
        if let Some(cached) = self.0.state.read().objects.get(&object.key).filter(|it| it.meta.uid == object.uid) {
            cached.note_deletion();
        }
        Ok(())
    }

    fn handle(&self, namespace: &str, event: Event) {
        // Most events tell of our own writes, whose replies came first.
        let is_known = |key, version| self.get(key).is_some_and(|known| known.meta.resource_version == version);
        let read = match &event {
            Event::Seen(object) if !is_known(&object.key, object.resource_version.as_str()) => {
                Some(self.view_of(&object.read()))
            }
            _ => None,
        };
        let mut guard = self.0.state.write();
        let State { objects, shards } = &mut *guard;
        let Some(shard) = shards.get_mut(namespace) else { return };
        let changes: Vec<_> = match event {
            Event::ListStarted => {
                let keys = objects.iter().map(|object| &object.meta.key);
                let unlisted = keys.filter(|key| namespace.is_empty() || key.namespace == namespace).cloned().collect();
                shard.listing = Some(Listing { unlisted, written: BTreeSet::new() });
                return;
            }
            Event::Seen(object) => {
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
                read.and_then(|object| objects.put(object, overrules)).into_iter().collect()
            }
            Event::Deleted(object) => {
                shard.version = ordinal(&object.resource_version);
                objects.remove(&object.key, shard.version).into_iter().collect()
            }
            Event::ListEnded { version } => {
                shard.version = version;
                let Listing { unlisted, written } = shard.listing.take().unwrap_or_default();
                let known_as_of = |key| if written.contains(key) { version } else { u64::MAX };
                unlisted.iter().filter_map(|key| objects.remove(key, known_as_of(key))).collect()
            }
            Event::Health(health) => {
                if std::mem::replace(&mut shard.health, health.clone()) != health {
                    drop(guard);
                    self.0.health_changed.notify_waiters();
                    self.0.health_listeners.read().iter().for_each(|listener| listener(namespace, &health));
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
    /// The versions before and after it.
    echo: Option<(u64, u64)>,
}

impl<T> Drop for Writing<'_, T> {
    fn drop(&mut self) {
        let held = self.cache.0.held.lock().remove(self.key);
        for change in held.unwrap_or_default() {
            let version = |state: &Option<Arc<Cached<T>>>| state.as_ref().map_or(0, |state| state.version());
            let is_echo = self.echo == Some((version(&change.old), version(&change.new)));
            self.cache.0.tell(&Change { is_echo, ..change });
        }
    }
}
