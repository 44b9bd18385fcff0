//! A watched kind, kept as the small views that one controller reads.
//!
//! A cache never goes back in time. `record` puts the reply to a write in at once, and older watch
//! events are dropped, so a controller never acts twice because a watch is behind.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, RwLock};
use serde_json::Value;
use tokio::sync::Notify;

use super::watch::{Event, ordinal};
use super::{ApiError, Client, Health, Key, Kind, Meta, Task, Watch};

#[derive(Debug)]
pub struct Cached<T> {
    pub meta: Meta,
    pub view: T,
    deleted_by_us: AtomicBool,
}

impl<T> Cached<T> {
    pub fn new(meta: Meta, view: T) -> Self {
        Self { meta, view, deleted_by_us: AtomicBool::new(false) }
    }

    /// True from the moment that our own delete returns, whatever the watch has seen.
    pub fn is_deleting(&self) -> bool {
        self.meta.deleted.is_some() || self.deleted_by_us.load(Ordering::Relaxed)
    }

    fn version(&self) -> u64 {
        ordinal(&self.meta.resource_version)
    }
}

/// One object was added (no `old`), changed, or removed (no `new`).
pub struct Change<T> {
    pub old: Option<Arc<Cached<T>>>,
    pub new: Option<Arc<Cached<T>>>,
}

impl<T> Change<T> {
    /// The old and the new state, as far as they exist.
    pub fn states(&self) -> impl Iterator<Item = &Cached<T>> {
        self.old.iter().chain(&self.new).map(|state| &**state)
    }

    /// False when only the status changed, as after our own report.
    pub fn is_edit(&self) -> bool {
        let (Some(old), Some(new)) = (&self.old, &self.new) else { return true };
        !old.meta.is_same_but_for_version(&new.meta)
    }
}

type Listener<T> = Box<dyn Fn(&Change<T>) + Send + Sync>;
type HealthListener = Box<dyn Fn(&str, &Health) + Send + Sync>;
type Indexer<T> = fn(&Cached<T>) -> Vec<String>;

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
    watches: Mutex<Vec<Task>>,
}

struct State<T> {
    objects: BTreeMap<Key, Arc<Cached<T>>>,
    indexer: Indexer<T>,
    index: BTreeSet<(String, Key)>,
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
    listed: BTreeSet<Key>,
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
            state: RwLock::new(State { objects: BTreeMap::new(), indexer, index: BTreeSet::new(), shards }),
            listeners: RwLock::default(),
            health_listeners: RwLock::default(),
            health_changed: Notify::new(),
            watches: Mutex::default(),
        });
        for namespace in watch.scope.shards() {
            let (weak, shard) = (Arc::downgrade(&shared), namespace.clone());
            let sink = Box::new(move |event| {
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
            listener(&Change { old: None, new: Some(object) });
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
        self.0.state.read().objects.values().cloned().collect()
    }

    pub fn indexed(&self, term: &str) -> Vec<Arc<Cached<T>>> {
        let state = self.0.state.read();
        let entries = state.index.range((term.to_owned(), Key::default())..).take_while(|(found, _)| found == term);
        entries.filter_map(|(_, key)| state.objects.get(key).cloned()).collect()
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
        let mut state = self.0.state.write();
        let namespace = if state.shards.contains_key("") { "" } else { &written.meta.key.namespace };
        let is_news = state.shards.get_mut(namespace).is_some_and(|shard| {
            if let Some(listing) = &mut shard.listing {
                listing.written.insert(written.meta.key.clone());
            }
            // A watch that is already past this write may have seen the object's deletion too.
            shard.version < written.version()
        });
        let change = is_news.then(|| state.put(written.clone(), false));
        drop(state);
        self.announce(change.flatten());
        written
    }

    /// Deletes exactly this object, and remembers that it did.
    pub async fn delete(&self, object: &Meta) -> Result<(), ApiError> {
        self.0.client.delete(&self.0.kind, object).await?;
        if let Some(cached) = self.0.state.read().objects.get(&object.key).filter(|it| it.meta.uid == object.uid) {
            cached.deleted_by_us.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    fn handle(&self, namespace: &str, event: Event) {
        let object = match &event {
            Event::Seen(object) => Some(self.view_of(object)),
            _ => None,
        };
        let mut guard = self.0.state.write();
        let state = &mut *guard;
        let Some(shard) = state.shards.get_mut(namespace) else { return };
        let changes: Vec<_> = match (event, object) {
            (_, Some(object)) => {
                let overrules = match &mut shard.listing {
                    Some(listing) => {
                        listing.listed.insert(object.meta.key.clone());
                        !listing.written.contains(&object.meta.key)
                    }
                    None => {
                        shard.version = object.version();
                        false
                    }
                };
                state.put(object, overrules).into_iter().collect()
            }
            (Event::Deleted(object), _) => {
                let version = ordinal(object["metadata"]["resourceVersion"].as_str().unwrap_or_default());
                shard.version = version;
                state.remove(&Key::of(&object), version).into_iter().collect()
            }
            (Event::ListEnded { version }, _) => {
                shard.version = version;
                let Listing { listed, written } = shard.listing.take().unwrap_or_default();
                let is_gone =
                    |key: &&Key| (namespace.is_empty() || key.namespace == namespace) && !listed.contains(key);
                let gone: Vec<_> = state.objects.keys().filter(is_gone).cloned().collect();
                gone.iter()
                    .filter_map(|key| state.remove(key, if written.contains(key) { version } else { u64::MAX }))
                    .collect()
            }
            (Event::Health(health), _) => {
                if std::mem::replace(&mut shard.health, health.clone()) != health {
                    drop(guard);
                    self.0.health_changed.notify_waiters();
                    self.0.health_listeners.read().iter().for_each(|listener| listener(namespace, &health));
                }
                return;
            }
            (Event::ListStarted | Event::Seen(_), None) => {
                shard.listing = Some(Listing::default());
                return;
            }
        };
        drop(guard);
        self.announce(changes);
    }

    fn announce(&self, changes: impl IntoIterator<Item = Change<T>>) {
        for change in changes {
            self.0.listeners.read().iter().for_each(|listener| listener(&change));
        }
    }
}

impl<T> State<T> {
    fn put(&mut self, new: Arc<Cached<T>>, overrules: bool) -> Option<Change<T>> {
        if let Some(old) = self.objects.get(&new.meta.key) {
            if old.version() == new.version() || (old.version() > new.version() && !overrules) {
                return None;
            }
            if old.meta.uid == new.meta.uid && old.deleted_by_us.load(Ordering::Relaxed) {
                new.deleted_by_us.store(true, Ordering::Relaxed);
            }
        }
        let old = self.remove(&new.meta.key, u64::MAX).and_then(|change| change.old);
        self.index.extend((self.indexer)(&new).into_iter().map(|term| (term, new.meta.key.clone())));
        self.objects.insert(new.meta.key.clone(), new.clone());
        Some(Change { old, new: Some(new) })
    }

    /// Removes what was known as of `version`; a later write of ours stays.
    fn remove(&mut self, key: &Key, version: u64) -> Option<Change<T>> {
        self.objects.get(key).filter(|old| old.version() <= version)?;
        let old = self.objects.remove(key)?;
        for term in (self.indexer)(&old) {
            self.index.remove(&(term, key.clone()));
        }
        Some(Change { old: Some(old), new: None })
    }
}
