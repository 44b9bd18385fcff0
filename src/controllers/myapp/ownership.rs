//! Which pods are a MyApp's: those with its label that no other controller owns.

use std::sync::Arc;

use http::Method;
use serde_json::{Value, json};

use super::{KIND, LABEL, MyApps};
use crate::runtime::podset::Pod;
use crate::runtime::{ApiError, Cached, Change, Key, Kind, Meta};

/// The MyApp that a pod's label names.
pub fn labelled_for(pod: &Meta) -> Option<Key> {
    pod.labels.get(LABEL).map(|name| pod.key.sibling(name))
}

/// A pod that a MyApp controls and that left its label without being seen to be deleted.
pub fn departed(change: &Change<Pod>) -> Option<(Key, Key)> {
    let old = change.old.as_ref().filter(|old| !old.is_deleting())?;
    let owner = old.meta.controller.as_ref().filter(|owner| owner.kind == KIND.name)?;
    let owner = old.meta.key.sibling(&owner.name);
    (change.new.as_ref().and_then(|new| labelled_for(&new.meta)).as_ref() != Some(&owner))
        .then(|| (owner, old.meta.key.clone()))
}

impl MyApps {
    pub(super) fn members(&self, app: &Meta) -> Vec<Arc<Cached<Pod>>> {
        let mut pods = self.pods.indexed(&app.key.to_string());
        pods.retain(|pod| pod.meta.controller.is_none() || pod.meta.is_controlled_by(app));
        pods
    }

    /// Returns false if the MyApp turns out to be gone or going: the garbage collector would delete what we adopted.
    pub(super) async fn adopt_strays(&self, app: &Meta) -> Result<bool, ApiError> {
        let mut strays = self.members(app);
        strays.retain(|pod| pod.meta.controller.is_none() && !pod.is_deleting());
        if strays.is_empty() {
            return Ok(true);
        }
        let live = self.context.client.get(&KIND, &app.key).await?.map(|live| Meta::of(&live));
        if !live.is_some_and(|live| live.uid == app.uid && live.deleted.is_none()) {
            return Ok(false);
        }
        for stray in strays {
            match self.patch_owners(&stray.meta, app.controller_reference(&KIND)).await {
                Ok(adopted) => drop(self.pods.record(&adopted)),
                // It has changed, and the watch will say how.
                Err(error) if error.is_conflict() || error.is_not_found() => return Ok(false),
                Err(error) => return Err(error),
            }
        }
        Ok(true)
    }

    /// Taking the label off a pod sets it free, as with a ReplicaSet.
    pub(super) async fn release(&self, app: &Meta, pod: &Key) -> Result<(), ApiError> {
        let Some(pod) = self.context.client.get(&Kind::POD, pod).await?.map(|pod| Meta::of(&pod)) else {
            return Ok(());
        };
        if pod.is_controlled_by(app) && labelled_for(&pod).as_ref() != Some(&app.key) {
            self.patch_owners(&pod, json!({"$patch": "delete", "uid": app.uid})).await?;
        }
        Ok(())
    }

    async fn patch_owners(&self, pod: &Meta, entry: Value) -> Result<Value, ApiError> {
        let patch = json!({"metadata": {"resourceVersion": pod.resource_version, "ownerReferences": [entry]}});
        let path = format!("{}?fieldManager=paddock", Kind::POD.path(&pod.key));
        let body = Some(("application/strategic-merge-patch+json", &patch));
        self.context.client.call(Method::PATCH, &format!("change the owner of Pod {}", pod.key), path, body).await
    }
}
