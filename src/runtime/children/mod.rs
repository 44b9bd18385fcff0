//! The child objects of one kind that a controller manages for its resources.
//!
//! A child is made with a create, which cannot overwrite someone else's object. It is corrected with one patch that
//! replaces its content, conditional on the version that was compared. Server-side apply would not be enough: it keeps
//! fields that others add (an extra `hostNetwork`, say) and those of the operator that we replace.

mod difference;

use std::collections::HashMap;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value, json};

pub use self::difference::Child;
use self::difference::{Fingerprint, Patch, Wanted, add, escape};
use super::client::version_guard;
use super::{
    ApiError, Cache, Cached, Client, Halt, Health, Key, Kind, MANAGED_LABEL, Manifest, Meta, Origin, Problem,
    Resources, Watch,
};
use crate::api::stored_form::StoredForm;

/// What was found under a child's name.
pub enum Found<T> {
    Absent,
    Ours(Arc<Cached<Child<T>>>),
    /// Someone else's object.
    Foreign,
}

impl<T> Found<T> {
    pub fn ours(&self) -> Option<&Cached<Child<T>>> {
        match self {
            Self::Ours(child) => Some(child),
            Self::Absent | Self::Foreign => None,
        }
    }

    /// What the controller reads of the child, if it is ours.
    pub fn summary(&self) -> Option<&T> {
        self.ours().map(|child| &child.view.summary)
    }

    fn judge(child: Option<Arc<Cached<Child<T>>>>, owner: &Meta) -> Self {
        match child {
            None => Self::Absent,
            Some(child) if child.meta.is_owned_by(owner) => Self::Ours(child),
            Some(_) => Self::Foreign,
        }
    }
}

/// How to treat a name that is not in the cache, which holds only objects with our label.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lookup {
    /// Assume that the name is free. If it is not, the create fails.
    CacheOnly,
    /// Ask the API server once, and reuse the answer until the watch or a `sync` shows otherwise.
    Confirmed,
    /// Ask the API server each time. Use this if the caller may return without calling `sync`, depending on what it
    /// finds.
    Fresh,
}

#[derive(Debug, thiserror::Error)]
pub enum SyncError {
    #[error("{kind} {key} exists and belongs to something else, so it is left alone; rename or remove one of the two")]
    Foreign { kind: Kind, key: Key },
    #[error(transparent)]
    Api(#[from] ApiError),
}

impl From<SyncError> for Halt {
    fn from(error: SyncError) -> Self {
        match error {
            // Other owners' objects are not watched, so only a retry notices that one has been deleted.
            SyncError::Foreign { .. } => Problem::transient("Conflict", error).into(),
            SyncError::Api(error) => error.into(),
        }
    }
}

/// The children of the kind `K`, each summarized as a `T`.
pub struct Children<K, T = ()> {
    pub cache: Cache<Child<T>>,
    client: Client,
    controller: &'static str,
    owner_kind: Kind,
    memory: Arc<Mutex<Memory>>,
    kind: PhantomData<fn(K)>,
}

/// State that only saves requests. Losing it costs a few extra ones.
#[derive(Default)]
struct Memory {
    /// What we last sent, and what the server stored. If admission changes an object, the two always differ, and
    /// writing again would not help.
    altered: HashMap<Key, Alteration>,
    /// By the owner's UID, names under which the API server had no child of that owner.
    misses: HashMap<String, Vec<Miss>>,
}

#[derive(Clone, Copy)]
struct Alteration {
    sent: Fingerprint,
    stored: Fingerprint,
    at: Instant,
}

struct Miss {
    key: Key,
    is_foreign: bool,
}

impl<K: StoredForm, T: Send + Sync + 'static> Children<K, T> {
    /// Watches the children of `owners` in the namespaces that the operator serves, and queues the owner of one
    /// that changes.
    pub fn start<R: Send + Sync + 'static>(owners: &Resources<R>, summarize: fn(&Value) -> T) -> Self {
        Self::start_with(owners, |kind| owners.context.watch(kind), summarize)
    }

    /// Like `start`, for a watch of another scope or of one name.
    pub fn start_with<R: Send + Sync + 'static>(
        owners: &Resources<R>,
        watch: impl FnOnce(Kind) -> Watch,
        summarize: fn(&Value) -> T,
    ) -> Self {
        let watch = watch(Kind::of::<K>()).labels(format!("{MANAGED_LABEL}={}", owners.controller));
        let cache = Cache::start(watch, move |object| Child::of::<K>(object, summarize(object)));
        let memory = Arc::<Mutex<Memory>>::default();
        let (queue, on_child, on_owner) = (owners.queue.clone(), memory.clone(), memory.clone());
        cache.on_change(move |change| {
            for child in change.states() {
                let Some(owner) = child.meta.owner() else { continue };
                let mut memory = on_child.lock();
                memory.misses.remove(owner.uid);
                if change.new.is_none() {
                    memory.altered.remove(&child.meta.key);
                }
                match change.origin {
                    Origin::Echo => {}
                    Origin::Update if change.old.is_some() => queue.add(owner.key),
                    Origin::Update | Origin::List => queue.add_bulk(owner.key),
                }
            }
        });
        owners.cache.on_change(move |change| {
            let is_gone = |old: &&Arc<Cached<R>>| change.new.as_ref().is_none_or(|new| new.meta.uid != old.meta.uid);
            if let Some(owner) = change.old.as_ref().filter(is_gone) {
                on_owner.lock().misses.remove(&owner.meta.uid);
            }
        });
        let (client, owner_kind) = (owners.context.client.clone(), owners.cache.kind().clone());
        Self { cache, client, controller: owners.controller, owner_kind, memory, kind: PhantomData }
    }

    /// Looks up the object named `key`. While the watch is not live, the API server is asked each time.
    pub async fn find(&self, owner: &Meta, key: &Key, lookup: Lookup) -> Result<Found<T>, ApiError> {
        let health = self.cache.health(&key.namespace);
        match (self.cache.get(key), &health) {
            (Some(child), Health::Live) if !child.is_deleting() => return Ok(Found::judge(Some(child), owner)),
            (None, Health::NotInstalled) => return Ok(Found::Absent),
            (None, Health::Live) if lookup == Lookup::CacheOnly => return Ok(Found::Absent),
            (None, Health::Live) if lookup == Lookup::Confirmed => {
                if let Some(miss) =
                    self.memory.lock().misses.get(&owner.uid).into_iter().flatten().find(|it| it.key == *key)
                {
                    return Ok(if miss.is_foreign { Found::Foreign } else { Found::Absent });
                }
            }
            _ => {}
        }
        let found = self.identify(owner, self.client.get(self.cache.kind(), key).await?.as_ref());
        if lookup == Lookup::Confirmed
            && health == Health::Live
            && found.ours().is_none()
            && self.cache.get(key).is_none()
        {
            let miss = Miss { key: key.clone(), is_foreign: matches!(found, Found::Foreign) };
            self.memory.lock().misses.entry(owner.uid.clone()).or_default().push(miss);
        }
        Ok(found)
    }

    /// Like `find`, for an object that the caller has read itself.
    pub fn identify(&self, owner: &Meta, object: Option<&Value>) -> Found<T> {
        Found::judge(object.map(|object| self.cache.view_of(object)), owner)
    }

    /// Makes what was `found` into what is `wanted`: creates it, corrects it, deletes it or, if the two agree, sends
    /// nothing. Someone else's object is never touched. Returns the child as it is afterwards.
    pub async fn sync(
        &self,
        owner: &Meta,
        found: &Found<T>,
        wanted: Option<Manifest<K>>,
    ) -> Result<Option<Arc<Cached<Child<T>>>>, SyncError> {
        let Some(wanted) = wanted else {
            if let Some(child) = found.ours().filter(|child| !child.is_deleting()) {
                self.cache.delete(&child.meta).await?;
            }
            return Ok(None);
        };
        let wanted = Wanted::new(wanted, owner, &self.owner_kind, self.controller);
        if found.ours().is_none() {
            // If the write below fails, the next reconcile must look the name up again.
            self.memory.lock().misses.remove(&owner.uid);
        }
        match found {
            Found::Foreign => Err(SyncError::Foreign { kind: self.cache.kind().clone(), key: wanted.key }),
            Found::Absent => Ok(Some(self.create(wanted).await?)),
            Found::Ours(live) => Ok(Some(self.correct(live, wanted).await?)),
        }
    }

    /// `find_and_sync` for a child that is wanted.
    pub async fn keep(&self, owner: &Meta, wanted: K) -> Result<(), SyncError> {
        let wanted = Manifest::from(wanted);
        self.find_and_sync(owner, &wanted.key(), Some(wanted)).await.map(drop)
    }

    /// `find_and_sync` for a child that is not wanted.
    pub async fn remove(&self, owner: &Meta, key: &Key) -> Result<(), SyncError> {
        self.find_and_sync(owner, key, None).await.map(drop)
    }

    /// What the controller reads of the child at `key`, if the cache holds one.
    pub fn summary(&self, key: &Key) -> Option<T>
    where
        T: Clone,
    {
        self.cache.get(key).map(|child| child.view.summary.clone())
    }

    /// `find` and `sync` in one, for a child that no decision depends on.
    pub async fn find_and_sync(
        &self,
        owner: &Meta,
        key: &Key,
        wanted: Option<Manifest<K>>,
    ) -> Result<Option<Arc<Cached<Child<T>>>>, SyncError> {
        self.sync(owner, &self.find(owner, key, Lookup::Confirmed).await?, wanted).await
    }

    /// The object at `key`, if we created it and `owner` may adopt it. `--cascade=orphan` leaves such objects, and so
    /// does a restore that gives the owner a new UID.
    pub fn orphan(&self, owner: &Meta, key: &Key) -> Option<Arc<Cached<Child<T>>>> {
        self.cache.get(key).filter(|child| !child.is_deleting() && child.meta.is_orphan_of(owner, &self.owner_kind))
    }

    /// Makes an `orphan` a child of `owner`. Check the owner with `Resources::confirm_alive` first.
    pub async fn adopt(&self, owner: &Meta, orphan: &Meta) -> Result<(), ApiError> {
        let (kind, key) = (self.cache.kind(), &orphan.key);
        let patch = adoption_patch(orphan, owner, &self.owner_kind);
        let request = self.client.json_patch(kind, key, &patch);
        self.cache.write_guarded(key, Some(&orphan.resource_version), request).await?;
        tracing::info!("adopted {kind} {key}, which had lost its owner");
        Ok(())
    }

    /// Replaces the spec of a child that the caller does not otherwise manage. Of the annotations in `wanted`, it
    /// updates only those that the child already has.
    pub async fn replace_spec(&self, live: &Meta, wanted: Manifest<K>) -> Result<(), ApiError> {
        let (kind, wanted) = (self.cache.kind(), wanted.into_json());
        let annotations = wanted["metadata"]["annotations"].as_object().into_iter().flatten();
        let annotations = annotations
            .filter(|(key, _)| live.annotation(key).is_some())
            .map(|(key, value)| add(&format!("/metadata/annotations/{}", escape(key)), value));
        let patch = annotations.chain([add("/spec", &wanted["spec"]), version_guard(&live.resource_version)]).collect();
        let request = self.client.json_patch_strictly(kind, &live.key, &patch);
        self.cache.write_guarded(&live.key, Some(&live.resource_version), request).await?;
        tracing::info!("updated {kind} {}", live.key);
        Ok(())
    }

    /// Whether admission changed the content of the child at `key` when we last wrote it.
    pub fn is_altered(&self, key: &Key) -> bool {
        let altered = self.memory.lock().altered.get(key).copied();
        altered.zip(self.cache.get(key)).is_some_and(|(altered, child)| altered.stored == child.view.fingerprint)
    }

    /// Makes the next `sync` send the content again if admission changed it at least this long ago, since admission may
    /// no longer change it.
    pub fn retry_if_altered(&self, key: &Key, after: Duration) {
        let altered = &mut self.memory.lock().altered;
        if altered.get(key).is_some_and(|altered| altered.at.elapsed() >= after) {
            altered.remove(key);
        }
    }

    /// Whether the API server would create `wanted` once its name is free. Nothing is written.
    pub async fn check(&self, wanted: &Manifest<K>) -> Result<(), ApiError> {
        self.client.try_create(self.cache.kind(), wanted.json()).await
    }

    async fn create(&self, wanted: Wanted) -> Result<Arc<Cached<Child<T>>>, ApiError> {
        let request = self.client.create_strictly(self.cache.kind(), &wanted.object);
        let created = self.cache.write_guarded(&wanted.key, None, request).await?;
        tracing::info!("created {} {}", self.cache.kind(), wanted.key);
        self.note_alteration(wanted.fingerprint, &created);
        Ok(created)
    }

    async fn correct(&self, live: &Arc<Cached<Child<T>>>, wanted: Wanted) -> Result<Arc<Cached<Child<T>>>, ApiError> {
        let sent = wanted.fingerprint;
        let altered = self.memory.lock().altered.get(&live.meta.key).copied();
        let expected = altered.filter(|altered| altered.sent == sent).map(|altered| altered.stored);
        let Patch { content, metadata } = Patch::between(live, wanted, expected);
        if content.is_empty() && metadata.is_empty() {
            return Ok(live.clone());
        }
        let result = self.patch(live, &[&content[..], &metadata].concat(), sent).await;
        // Labels come from users. A rejected label must not block a change to a policy's rules.
        let is_refused = result.as_ref().is_err_and(|error| error.code.is_some() && !error.is_conflict());
        if is_refused && !metadata.is_empty() && !content.is_empty() {
            self.patch(live, &content, sent).await?;
        }
        result
    }

    /// Patches the object if it is still as it was in `judged`. A change to its status alone is ignored: the caller's
    /// own steps may keep changing the status, as when it deletes a Deployment's pods, so starting over would never
    /// end.
    async fn patch(
        &self,
        judged: &Cached<Child<T>>,
        operations: &[Value],
        sent: Fingerprint,
    ) -> Result<Arc<Cached<Child<T>>>, ApiError> {
        const RETRIES: usize = 8;
        let (kind, key) = (self.cache.kind(), &judged.meta.key);
        let send = async |version: &str| {
            let patch = [operations, &[version_guard(version)]].concat().into();
            self.cache.write_guarded(key, Some(version), self.client.json_patch_strictly(kind, key, &patch)).await
        };
        let mut result = send(&judged.meta.resource_version).await;
        for _ in 0..RETRIES {
            if !result.as_ref().is_err_and(ApiError::is_conflict) {
                break;
            }
            let Some(now) = self.client.get(kind, key).await?.map(|now| self.cache.view_of(&now)) else { break };
            if !now.meta.is_same_but_for_version(&judged.meta) || now.view.fingerprint != judged.view.fingerprint {
                break;
            }
            result = send(&now.meta.resource_version).await;
        }
        let patched = result?;
        tracing::info!("updated {kind} {key}");
        self.note_alteration(sent, &patched);
        Ok(patched)
    }

    fn note_alteration(&self, sent: Fingerprint, child: &Cached<Child<T>>) {
        let stored = child.view.fingerprint;
        let altered = &mut self.memory.lock().altered;
        match stored == sent {
            true => altered.remove(&child.meta.key),
            false => altered.insert(child.meta.key.clone(), Alteration { sent, stored, at: Instant::now() }),
        };
    }
}

/// The JSON patch that makes `owner`, of `kind`, the controller of `orphan` as it was read. Its other owners stay.
pub fn adoption_patch(orphan: &Meta, owner: &Meta, kind: &Kind) -> Value {
    let reference = json!(owner.controller_reference(kind));
    let former = orphan.references.iter().position(|reference| Some(reference) == orphan.controller());
    let operation = match former {
        Some(place) => {
            json!({"op": "replace", "path": format!("/metadata/ownerReferences/{place}"), "value": reference})
        }
        None if orphan.references.is_empty() => add("/metadata/ownerReferences", &json!([reference])),
        None => add("/metadata/ownerReferences/-", &reference),
    };
    json!([operation, version_guard(&orphan.resource_version)])
}
