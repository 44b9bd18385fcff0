//! PropagatedVersions in the host, shared by the controllers of all kinds.

use serde_json::{Value, json};

use super::source::Source;
use super::sources::Sources;
use super::versions::{self, Holders};
use crate::api::kubefed::core::{PropagatedVersionStatus, Scope};
use crate::api::parse_field;
use crate::controllers::kubefed::federation::Federation;
use crate::controllers::kubefed::kinds;
use crate::runtime::{ApiError, Cache, Cached, Key, Kind, Meta};

#[derive(Clone)]
pub struct Records {
    namespaced: Cache<Record>,
    /// Set only with scope Cluster.
    cluster_wide: Option<Cache<Record>>,
}

/// The status of a PropagatedVersion, if it can be read.
type Record = Option<PropagatedVersionStatus>;

/// KubeFed gives a PropagatedVersion a plain owner reference, not a controller reference.
fn is_about(record: &Cached<Record>, owner: &Meta) -> bool {
    record.meta.references.iter().any(|reference| reference.uid == owner.uid)
}

impl Records {
    /// Returns once all PropagatedVersions are cached.
    pub async fn start(federation: &Federation) -> Self {
        let start = |kind| Cache::start(federation.watch(kind), |object: &Value| parse_field(object, "status").ok());
        let namespaced = start(kinds::VERSION);
        let cluster_wide = (federation.config.scope == Scope::Cluster).then(|| start(kinds::CLUSTER_VERSION));
        for cache in cluster_wide.iter().chain([&namespaced]) {
            cache.synced().await;
        }
        Self { namespaced, cluster_wide }
    }

    pub fn load(&self, owner: &Meta, sources: &Sources) -> Option<Holders> {
        let (cache, key) = self.place(owner, &sources.current);
        let record = cache.get(&key).filter(|record| is_about(record, owner))?;
        Some(versions::load(sources, record.view.as_ref()?))
    }

    /// Writes only what differs.
    pub async fn store(&self, kind: &Kind, owner: &Meta, sources: &Sources, holders: &Holders) -> Result<(), ApiError> {
        let (cache, key) = self.place(owner, &sources.current);
        let owners = [owner.reference(kind)];
        let record = match cache.get(&key) {
            Some(record) if is_about(&record, owner) => record,
            // Left by an earlier object of the same name.
            Some(_) => {
                let patch = json!({"metadata": {"ownerReferences": owners}});
                cache.merge_patch(&key, &patch).await?
            }
            None => {
                let metadata = json!({"namespace": key.namespace, "name": key.name, "ownerReferences": owners});
                let record =
                    json!({"apiVersion": cache.kind().api_version, "kind": cache.kind().name, "metadata": metadata});
                cache.create(&record).await?
            }
        };
        let status = versions::store(sources, holders);
        if record.view.as_ref() != Some(&status) {
            cache.write_status(&record.meta, &json!(status)).await?;
        }
        Ok(())
    }

    fn place(&self, owner: &Meta, source: &Source) -> (&Cache<Record>, Key) {
        let cluster_wide = self.cluster_wide.as_ref().filter(|_| owner.key.namespace.is_empty());
        let name = versions::record_name(&source.target.kind, &source.name);
        (cluster_wide.unwrap_or(&self.namespaced), owner.key.sibling(name))
    }
}
