//! The PersistentVolumeClaims of all groups, and the annotations that record which pod each is lent to.

use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::CacheSpec;
use super::io::Claim;
use crate::runtime::{ApiError, Cache, Cached, Client, Context, Health, Key, Kind, MANAGED_LABEL, Meta, Queue};

/// The name of its owner, which stays when the owner reference is taken away.
const CACHE_OF: &str = "paddock/cache-of";
const REVISION: &str = "paddock/cache-revision";
/// A pod's name. It is absent while the claim is free.
const LENT_TO: &str = "paddock/lent-to";
/// When it was last lent or given back.
const LAST_USED: &str = "paddock/last-used";

pub struct ClaimStore {
    /// Indexed by their owner's key.
    pub cache: Cache<()>,
    client: Client,
}

impl ClaimStore {
    /// An owner is queued in `owners` when it gets a claim or one of its claims is orphaned, since it may not want that
    /// claim.
    pub fn start(context: &Context, controller: &str, owners: &Queue) -> Self {
        let watch = context.watch(Kind::of::<PersistentVolumeClaim>()).labels(format!("{MANAGED_LABEL}={controller}"));
        let cache = Cache::start_indexed(watch, |_| (), |claim| owner_of(claim).iter().map(Key::to_string).collect());
        let owners = owners.clone();
        cache.on_change(move |change| {
            let news = change.new.as_deref().filter(|claim| change.old.is_none() || claim.meta.controller().is_none());
            news.and_then(owner_of).into_iter().for_each(|owner| owners.add_bulk(owner));
        });
        Self { cache, client: context.client.clone() }
    }

    pub fn of_owner(&self, owner: &Key, uid: &str) -> Result<Vec<Claim>, String> {
        match self.cache.health(&owner.namespace) {
            Health::Live => {}
            Health::Failing(cause) => return Err(cause),
            Health::Loading | Health::NotInstalled => return Err("the claims have not been read yet".into()),
        }
        let (all, now) = (self.cache.indexed(&owner.to_string()), self.client.now());
        let ours = all.iter().filter(|it| !it.is_deleting() && it.meta.controller().is_some_and(|it| it.uid == uid));
        Ok(ours.map(|claim| read(&claim.meta, now)).collect())
    }

    /// Returns the new claim's name, which starts with `prefix`.
    pub async fn create(&self, owner: &Key, cache: &CacheSpec, prefix: &str, pod: &str) -> Result<String, ApiError> {
        let mut claim: Value = serde_json::from_str(&cache.claim).unwrap_or_default();
        let metadata = &mut claim["metadata"];
        (metadata["namespace"], metadata["generateName"]) = (owner.namespace.as_str().into(), prefix.into());
        metadata["annotations"] = json!({CACHE_OF: owner.name, REVISION: cache.revision, LENT_TO: pod});
        Ok(self.cache.create(&claim).await?.meta.key.name.clone())
    }

    pub async fn set_borrower(&self, owner: &Key, claim: &Claim, pod: Option<&str>) -> Result<(), ApiError> {
        let annotations = json!({LENT_TO: pod, LAST_USED: self.client.now()});
        let patch = json!({"metadata": {"resourceVersion": claim.resource_version, "annotations": annotations}});
        self.cache.merge_patch(&owner.sibling(&claim.name), &patch).await.map(drop)
    }

    pub async fn delete(&self, owner: &Key, claim: &Claim) -> Result<(), ApiError> {
        self.cache.delete(&Meta { key: owner.sibling(&claim.name), uid: claim.uid.clone(), ..Meta::default() }).await
    }

    /// Deletes the claims that were made for `owner` and now have the controller with this UID, or have none.
    pub async fn delete_all(&self, owner: &Key, controller: Option<&str>) -> Result<(), ApiError> {
        for claim in self.cache.indexed(&owner.to_string()) {
            if !claim.is_deleting() && claim.meta.controller().map(|it| it.uid.as_str()) == controller {
                self.cache.delete(&claim.meta).await?;
            }
        }
        Ok(())
    }
}

fn owner_of(claim: &Cached<()>) -> Option<Key> {
    Some(claim.meta.key.sibling(claim.meta.annotation(CACHE_OF)?))
}

fn read(claim: &Meta, now: Timestamp) -> Claim {
    let last_used = claim.annotation(LAST_USED).and_then(|time| time.parse().ok()).or(claim.created);
    Claim {
        name: claim.key.name.clone(),
        uid: claim.uid.clone(),
        resource_version: claim.resource_version.clone(),
        revision: claim.annotation(REVISION).unwrap_or_default().to_owned(),
        borrower: claim.annotation(LENT_TO).map(String::from),
        idle_for: last_used.and_then(|time| now.duration_since(time).try_into().ok()).unwrap_or_default(),
    }
}
