//! PropagatedVersions in the host, shared by the controllers of all kinds.

use serde_json::{Value, json};

use super::render::Source;
use super::versions::{self, Holders};
use crate::api::kubefed::core::{PropagatedVersionStatus, Scope};
use crate::controllers::kubefed::{Federation, kinds, parse_field};
use crate::runtime::{ApiError, Cache, Client, Key, Kind, Meta};

#[derive(Clone)]
pub struct Records {
    client: Client,
    namespaced: Cache<Record>,
    /// Only with scope Cluster.
    cluster_wide: Option<Cache<Record>>,
}

struct Record {
    owner_uid: String,
    status: Option<PropagatedVersionStatus>,
}

impl Records {
    /// Returns once they are all read.
    pub async fn start(federation: &Federation) -> Self {
        let start = |kind| {
            Cache::start(federation.watch(kind), |object: &Value| Record {
                owner_uid: object["metadata"]["ownerReferences"][0]["uid"].as_str().unwrap_or_default().to_owned(),
                status: parse_field(object, "status").ok(),
            })
        };
        let namespaced = start(kinds::VERSION);
        let cluster_wide = (federation.config.scope == Scope::Cluster).then(|| start(kinds::CLUSTER_VERSION));
        for cache in cluster_wide.iter().chain([&namespaced]) {
            cache.filled().await;
        }
        Self { client: federation.context.client.clone(), namespaced, cluster_wide }
    }

    pub fn load(&self, owner: &Meta, source: &Source) -> Option<Holders> {
        let (cache, key) = self.place(owner, source);
        let record = cache.get(&key).filter(|record| record.view.owner_uid == owner.uid)?;
        Some(versions::load(source, record.view.status.as_ref()?))
    }

    /// Writes only what differs.
    pub async fn store(&self, kind: &Kind, owner: &Meta, source: &Source, holders: &Holders) -> Result<(), ApiError> {
        let (cache, key) = self.place(owner, source);
        let owners =
            json!([{"apiVersion": kind.api_version, "kind": kind.name, "name": owner.key.name, "uid": owner.uid}]);
        let record = match cache.get(&key) {
            Some(record) if record.view.owner_uid == owner.uid => record,
            // Left by an earlier object of the same name.
            Some(_) => {
                let patch = json!({"metadata": {"ownerReferences": owners}});
                cache.record(&self.client.merge_patch(cache.kind(), &key, &patch).await?)
            }
            None => {
                let metadata = json!({"namespace": key.namespace, "name": key.name, "ownerReferences": owners});
                let record =
                    json!({"apiVersion": cache.kind().api_version, "kind": cache.kind().name, "metadata": metadata});
                cache.record(&self.client.create(cache.kind(), &record).await?)
            }
        };
        let status = versions::store(source, holders);
        if record.view.status.as_ref() != Some(&status) {
            cache.record(&self.client.write_status(cache.kind(), &record.meta, &json!(status)).await?);
        }
        Ok(())
    }

    fn place(&self, owner: &Meta, source: &Source) -> (&Cache<Record>, Key) {
        let cluster_wide = self.cluster_wide.as_ref().filter(|_| owner.key.namespace.is_empty());
        let name = versions::record_name(&source.target.kind, &source.name);
        (cluster_wide.unwrap_or(&self.namespaced), owner.key.sibling(name))
    }
}
