//! The objects of a cache, by key and by index term.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::object::ordinal;
use super::{Key, Meta};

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

    pub(super) fn note_deletion(&self) {
        self.deleted_by_us.store(true, Ordering::Relaxed);
    }

    pub(super) fn version(&self) -> u64 {
        ordinal(&self.meta.resource_version)
    }
}

/// One object was added (no `old`), changed, or removed (no `new`).
pub struct Change<T> {
    pub old: Option<Arc<Cached<T>>>,
    pub new: Option<Arc<Cached<T>>>,
    pub origin: Origin,
}

/// How a cache learnt of a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A watch event, or the reply to a write of ours that may also include someone else's change.
    Update,
    /// An echo is a change that consists only of one of our own conditional writes. The writer already knows about it,
    /// so it need not reconcile again.
    Echo,
    /// A list. After a restore the same version or generation may stand for other content, so every object in a list
    /// counts as edited.
    List,
}

impl<T> Change<T> {
    /// The old and the new state, as far as they exist.
    pub fn states(&self) -> impl Iterator<Item = &Cached<T>> {
        self.old.iter().chain(&self.new).map(|state| &**state)
    }

    /// False when only the status changed, as after our own report.
    pub fn is_edit(&self) -> bool {
        let (Some(old), Some(new)) = (&self.old, &self.new) else { return true };
        self.origin == Origin::List || !old.meta.is_same_but_for_version(&new.meta)
    }
}

pub(super) type Indexer<T> = fn(&Cached<T>) -> Vec<String>;

pub(super) struct Store<T> {
    objects: BTreeMap<Key, Arc<Cached<T>>>,
    indexer: Indexer<T>,
    index: BTreeSet<(String, Key)>,
}

impl<T> Store<T> {
    pub fn new(indexer: Indexer<T>) -> Self {
        Self { objects: BTreeMap::new(), indexer, index: BTreeSet::new() }
    }

    pub fn get(&self, key: &Key) -> Option<&Arc<Cached<T>>> {
        self.objects.get(key)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Cached<T>>> {
        self.objects.values()
    }

    /// The keys in one namespace, or in all if it is empty.
    pub fn keys_in(&self, namespace: &str) -> impl Iterator<Item = &Key> {
        let keys = self.objects.range(Key::new(namespace, "")..).map(|(key, _)| key);
        keys.take_while(move |key| namespace.is_empty() || key.namespace == namespace)
    }

    pub fn indexed(&self, term: &str) -> Vec<Arc<Cached<T>>> {
        let entries = self.index.range((term.to_owned(), Key::default())..).take_while(|(found, _)| found == term);
        entries.filter_map(|(_, key)| self.get(key).cloned()).collect()
    }

    /// Stores `new` unless the same or a later version is here.
    pub fn put_if_newer(&mut self, new: Arc<Cached<T>>) -> Option<Change<T>> {
        if let Some(old) = self.get(&new.meta.key) {
            if old.version() >= new.version() {
                return None;
            }
            if old.meta.uid == new.meta.uid && old.deleted_by_us.load(Ordering::Relaxed) {
                new.note_deletion();
            }
        }
        Some(self.put(new))
    }

    /// Stores `new`, replacing any cached version of the object.
    pub fn put(&mut self, new: Arc<Cached<T>>) -> Change<T> {
        let old = self.remove(&new.meta.key).and_then(|change| change.old);
        self.index.extend((self.indexer)(&new).into_iter().map(|term| (term, new.meta.key.clone())));
        self.objects.insert(new.meta.key.clone(), new.clone());
        Change { old, new: Some(new), origin: Origin::Update }
    }

    /// Removes the object, unless one of our own writes has stored a version later than `version`.
    pub fn remove_as_of(&mut self, key: &Key, version: u64) -> Option<Change<T>> {
        self.get(key).filter(|old| old.version() <= version)?;
        self.remove(key)
    }

    pub fn remove(&mut self, key: &Key) -> Option<Change<T>> {
        let old = self.objects.remove(key)?;
        for term in (self.indexer)(&old) {
            self.index.remove(&(term, key.clone()));
        }
        Some(Change { old: Some(old), new: None, origin: Origin::Update })
    }
}
