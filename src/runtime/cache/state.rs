//! A cache's contents, and the rules that decide which of two versions of an object is newer.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::runtime::store::{Cached, Change, Indexer, Origin, Store};
use crate::runtime::{Health, Key};

/// Which of the watched objects are stored.
#[derive(Clone, Copy)]
pub(super) enum Keep {
    All,
    /// Those to which the indexer gives a term.
    Indexed,
}

pub(super) struct State<T> {
    pub objects: Store<T>,
    /// By namespace; one entry with an empty name when all are watched.
    shards: BTreeMap<String, Shard>,
    indexer: Indexer<T>,
    keep: Keep,
}

struct Shard {
    health: Health,
    /// The watch has delivered everything up to this version.
    version: u64,
    listing: Option<Listing>,
}

/// A list in progress. Its result replaces everything that was cached before, even if resource versions have gone back,
/// as after a restore from backup. Only our own writes during the list can be newer.
#[derive(Default)]
struct Listing {
    /// What was known before, and has been neither listed nor written since.
    outdated: BTreeSet<Key>,
    /// What we have written, and the list has not shown.
    written: BTreeSet<Key>,
    /// The UIDs of the objects that we have deleted. The list may predate their deletion.
    deleted: BTreeSet<String>,
}

impl<T> State<T> {
    pub fn new(namespaces: Vec<String>, indexer: Indexer<T>, keep: Keep) -> Self {
        let shard = || Shard { health: Health::Loading, version: 0, listing: None };
        let shards = namespaces.into_iter().map(|namespace| (namespace, shard())).collect();
        Self { objects: Store::new(indexer), shards, indexer, keep }
    }

    pub fn health(&self, namespace: &str) -> Option<Health> {
        self.shards.get(namespace).or_else(|| self.shards.get("")).map(|shard| shard.health.clone())
    }

    pub fn healths(&self) -> impl Iterator<Item = Health> {
        self.shards.values().map(|shard| shard.health.clone())
    }

    /// Returns whether it has changed.
    pub fn set_health(&mut self, namespace: &str, health: &Health) -> bool {
        shard_of(&mut self.shards, namespace)
            .is_some_and(|it| std::mem::replace(&mut it.health, health.clone()) != *health)
    }

    pub fn start_list(&mut self, namespace: &str) {
        let Some(shard) = shard_of(&mut self.shards, namespace) else { return };
        let outdated = self.objects.keys_in(namespace).cloned().collect();
        (shard.version, shard.listing) = (0, Some(Listing { outdated, ..Listing::default() }));
    }

    pub fn end_list(&mut self, namespace: &str, version: u64) -> Vec<Change<T>> {
        let Some(shard) = shard_of(&mut self.shards, namespace) else { return Vec::new() };
        shard.version = version;
        let Listing { outdated, written, deleted: _ } = shard.listing.take().unwrap_or_default();
        let mut changes: Vec<_> = outdated.iter().filter_map(|key| self.objects.remove(key)).collect();
        changes.extend(written.iter().filter_map(|key| self.objects.remove_as_of(key, version)));
        changes
    }

    pub fn clear(&mut self, namespace: &str) -> Vec<Change<T>> {
        self.start_list(namespace);
        self.end_list(namespace, 0)
    }

    /// Skips a watch event without parsing it, if that version of the object is already cached. Returns whether it did.
    pub fn skip_if_known(&mut self, namespace: &str, key: &Key, version: u64) -> bool {
        let is_known = self.objects.get(key).is_some_and(|known| known.version() == version);
        let shard = shard_of(&mut self.shards, namespace).filter(|shard| is_known && shard.listing.is_none());
        shard.map(|shard| shard.version = version).is_some()
    }

    /// Stores an object from a list or a watch event.
    pub fn take_sighting(&mut self, namespace: &str, seen: Arc<Cached<T>>) -> Option<Change<T>> {
        let (shard, key) = (shard_of(&mut self.shards, namespace)?, &seen.meta.key);
        let is_kept = matches!(self.keep, Keep::All) || !(self.indexer)(&seen).is_empty();
        let Some(listing) = &mut shard.listing else {
            shard.version = seen.version();
            return if is_kept { self.objects.put_if_newer(seen) } else { self.objects.remove(key) };
        };
        if !is_kept {
            return None;
        }
        listing.written.remove(key);
        if listing.deleted.contains(&seen.meta.uid) {
            seen.note_deletion();
        }
        let change =
            if listing.outdated.remove(key) { self.objects.put(seen) } else { self.objects.put_if_newer(seen)? };
        Some(Change { origin: Origin::List, ..change })
    }

    pub fn take_deletion(&mut self, namespace: &str, key: &Key, version: u64) -> Option<Change<T>> {
        shard_of(&mut self.shards, namespace)?.version = version;
        self.objects.remove_as_of(key, version)
    }

    /// Stores the reply to one of our own writes.
    pub fn take_reply(&mut self, written: Arc<Cached<T>>) -> Option<Change<T>> {
        let (shard, key) = (shard_of(&mut self.shards, &written.meta.key.namespace)?, &written.meta.key);
        // A watch that is already past this write may have seen the object's deletion too.
        if shard.version >= written.version() {
            return None;
        }
        let Some(listing) = &mut shard.listing else { return self.objects.put_if_newer(written) };
        if listing.outdated.remove(key) {
            listing.written.insert(key.clone());
            return Some(Change { origin: Origin::List, ..self.objects.put(written) });
        }
        if self.objects.get(key).is_none() {
            listing.written.insert(key.clone());
        }
        self.objects.put_if_newer(written)
    }

    /// Records that we have deleted an object.
    pub fn note_deletion(&mut self, key: &Key, uid: &str) {
        if let Some(listing) = shard_of(&mut self.shards, &key.namespace).and_then(|shard| shard.listing.as_mut()) {
            listing.deleted.insert(uid.to_owned());
        }
        if let Some(known) = self.objects.get(key).filter(|known| known.meta.uid == uid) {
            known.note_deletion();
        }
    }
}

fn shard_of<'a>(shards: &'a mut BTreeMap<String, Shard>, namespace: &str) -> Option<&'a mut Shard> {
    let name = if shards.contains_key("") { "" } else { namespace };
    shards.get_mut(name)
}
