//! Which pods are a MyApp's: those with its label that no other controller owns.

use std::sync::Arc;

use serde_json::{Value, json};

use super::spec::{App, LABEL};
use crate::api::myapp::MyApp;
use crate::runtime::podset::PodSummary;
use crate::runtime::{ApiError, Cache, Cached, Change, Client, Halt, Key, Kind, Meta, Resources};

/// The MyApp that a pod's label names.
pub fn labelled_for(pod: &Meta) -> Option<Key> {
    pod.labels.get(LABEL).map(|name| pod.key.sibling(name))
}

/// The owner and the key of a pod that has lost its MyApp's label, or has left the watch without a visible deletion.
pub fn departed(change: &Change<PodSummary>) -> Option<(Key, Key)> {
    let old = change.old.as_ref().filter(|old| !old.is_deleting())?;
    let owner = old.meta.controller().filter(|owner| owner.kind == Kind::of::<MyApp>().name)?;
    let owner = old.meta.key.sibling(&owner.name);
    (change.new.as_ref().and_then(|new| labelled_for(&new.meta)).as_ref() != Some(&owner))
        .then(|| (owner, old.meta.key.clone()))
}

/// One MyApp's claim on pods.
pub struct Ownership<'a> {
    pub client: &'a Client,
    pub apps: &'a Resources<App>,
    pub pods: &'a Cache<PodSummary>,
    pub app: &'a Meta,
}

impl Ownership<'_> {
    pub fn members(&self) -> Vec<Arc<Cached<PodSummary>>> {
        let mut pods = self.pods.indexed(&self.app.key.to_string());
        pods.retain(|pod| pod.meta.controller().is_none() || pod.meta.is_owned_by(self.app));
        pods
    }

    pub async fn adopt_strays(&self) -> Result<(), Halt> {
        let mut strays = self.members();
        strays.retain(|pod| pod.meta.controller().is_none() && !pod.is_deleting());
        if strays.is_empty() {
            return Ok(());
        }
        self.apps.confirm_alive(self.app).await?;
        let kind = Kind::of::<MyApp>();
        for stray in strays {
            let patch = owners_patch(&stray.meta, json!(self.app.controller_reference(&kind)));
            self.pods.strategic_patch(&stray.meta.key, &patch).await.map_err(Halt::conflict_if_gone)?;
        }
        Ok(())
    }

    /// Removes our owner reference from a pod that has lost its label, as a ReplicaSet does.
    pub async fn release(&self, pod: &Key) -> Result<(), ApiError> {
        let Some(pod) = self.client.get(self.pods.kind(), pod).await?.map(|pod| Meta::of(&pod)) else { return Ok(()) };
        if pod.is_owned_by(self.app) && labelled_for(&pod).as_ref() != Some(&self.app.key) {
            // The pod may have left the watch's selector, so the reply must not be stored in the cache.
            let patch = owners_patch(&pod, json!({"$patch": "delete", "uid": self.app.uid}));
            self.client.strategic_patch(self.pods.kind(), &pod.key, &patch).await?;
        }
        Ok(())
    }
}

fn owners_patch(pod: &Meta, entry: Value) -> Value {
    json!({"metadata": {"resourceVersion": pod.resource_version, "ownerReferences": [entry]}})
}
