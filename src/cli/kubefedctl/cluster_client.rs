//! The client that subcommands use for one cluster. It prints every change, and makes none in a dry run.

use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;

use super::output::print;
use crate::runtime::{Client, Key, Kind, Meta};

pub struct ClusterClient {
    /// The cluster's kubeconfig context.
    pub context: String,
    pub client: Client,
    pub dry_run: bool,
}

impl ClusterClient {
    pub async fn get(&self, kind: &Kind, key: &Key) -> Result<Option<Value>> {
        self.client.get(kind, key).await.with_context(|| self.context.clone())
    }

    pub async fn list(&self, kind: &Kind, namespace: &str) -> Result<Vec<Value>> {
        match self.client.list(kind, namespace, "").await {
            Err(error) if error.is_not_found() => Ok(Vec::new()),
            result => result.with_context(|| self.context.clone()),
        }
    }

    pub async fn create(&self, kind: &Kind, object: &Value) -> Result<()> {
        if !self.dry_run {
            self.client.create(kind, object).await.with_context(|| self.context.clone())?;
        }
        self.announce(kind, &Key::of(object), "created")
    }

    /// Merges `patch` into `live`, unless that would change nothing.
    pub async fn update(&self, kind: &Kind, live: &Value, mut patch: Value) -> Result<()> {
        let (key, mut patched) = (Key::of(live), live.clone());
        json_patch::merge(&mut patched, &patch);
        if patched == *live {
            return self.announce(kind, &key, "unchanged");
        }
        if !self.dry_run {
            patch["metadata"]["uid"] = live["metadata"]["uid"].clone();
            self.client.merge_patch(kind, &key, &patch).await.with_context(|| self.context.clone())?;
        }
        self.announce(kind, &key, "updated")
    }

    pub async fn delete(&self, kind: &Kind, live: &Value) -> Result<()> {
        if !self.dry_run {
            self.client.delete(kind, &Meta::of(live)).await.with_context(|| self.context.clone())?;
        }
        self.announce(kind, &Key::of(live), "deleted")
    }

    pub fn announce(&self, kind: &Kind, key: &Key, outcome: &str) -> Result<()> {
        print(&format!("{}: {kind} {key} {outcome}{}\n", self.context, if self.dry_run { " (dry run)" } else { "" }))
    }

    /// The object once it is `ready`, or `None` if `patience` runs out first.
    pub async fn wait_for(
        &self,
        kind: &Kind,
        key: &Key,
        patience: Duration,
        ready: impl Fn(&Value) -> bool,
    ) -> Result<Option<Value>> {
        let deadline = tokio::time::Instant::now() + patience;
        loop {
            let object = self.get(kind, key).await?.filter(&ready);
            if object.is_some() || tokio::time::Instant::now() >= deadline {
                return Ok(object);
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }
}
