//! FederatedServiceStatus: the status of a Service's copies, for control planes without raw status collection.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::sync::Notify;

use super::Federation;
use super::members::{MemberCaches, Seen};
use crate::api::kubefed::MANAGED_SELECTOR;
use crate::api::kubefed::core::ServiceClusterStatus;
use crate::runtime::{Cache, Key, Kind, Permission, Problem, Queue, Reach};

pub const PERMISSIONS: &[Permission] = &[Permission::new(
    Reach::Watched,
    "core.kubefed.io",
    "federatedservicestatuses",
    "list watch create patch",
    "Collect the status of Services.",
)];

#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    pub target: Kind,
    pub federated: Kind,
    pub status: Kind,
}

struct Collector {
    federation: Federation,
    services: Cache<()>,
    copies: MemberCaches<Value>,
    collected: Cache<Collected>,
}

struct Collected {
    owner: Value,
    clusters: Value,
}

pub async fn run(federation: Federation, assignment: Assignment) {
    let (queue, everything) = (Queue::default(), Arc::new(Notify::new()));
    let services = Cache::start(federation.watch(assignment.federated), |_| ());
    let collected = Cache::start(federation.watch(assignment.status), |object| Collected {
        owner: object["metadata"]["ownerReferences"][0].clone(),
        clusters: object.get("clusterStatus").cloned().unwrap_or(json!([])),
    });
    queue.follow(&services);
    queue.follow(&collected);
    let (on_copy, on_members) = (queue.clone(), everything.clone());
    let view = |service: &Value| service.get("status").cloned().unwrap_or(json!({}));
    let copies = federation.members.watch(assignment.target, MANAGED_SELECTOR, view, move |change| match change {
        Some(change) => change.states().for_each(|copy| on_copy.add(copy.meta.key.clone())),
        None => on_members.notify_one(),
    });
    collected.filled().await;
    let workers = federation.config.status_controller.max_concurrent_reconciles.get() as usize;
    let this = Collector { federation, services, copies, collected };
    let requeue = async {
        loop {
            everything.notified().await;
            this.services.all().iter().for_each(|service| queue.add_bulk(service.meta.key.clone()));
        }
    };
    tokio::join!(requeue, queue.run(&this.federation.context, "kubefed-status", workers, |key| this.reconcile(key)));
}

impl Collector {
    async fn reconcile(&self, key: Key) -> Result<(), Problem> {
        let Some(service) = self.services.get(&key).filter(|service| !service.is_deleting()) else { return Ok(()) };
        let before = self.collected.get(&key);
        let clusters = json!(self.statuses(&key, before.as_ref().map_or(&Value::Null, |before| &before.view.clusters)));
        let (client, kind, owner_kind) = (&self.federation.context.client, self.collected.kind(), self.services.kind());
        let owner = json!({"apiVersion": owner_kind.api_version, "kind": owner_kind.name, "name": key.name, "uid": service.meta.uid});
        let object = json!({
            "apiVersion": kind.api_version, "kind": kind.name,
            "metadata": {"namespace": key.namespace, "name": key.name, "ownerReferences": [owner]},
            "clusterStatus": clusters,
        });
        let written = match before.as_ref().map(|before| &before.view) {
            None => client.create(kind, &object).await?,
            Some(before) if before.owner["kind"] != owner["kind"] => {
                return Err(Problem::stalled("Conflict", format!("{kind} {key} belongs to something else")));
            }
            Some(before) if before.owner["uid"] == owner["uid"] && before.clusters == clusters => return Ok(()),
            Some(_) => client.merge_patch(kind, &key, &object).await?,
        };
        self.collected.record(&written);
        Ok(())
    }

    /// An entry for each ready member. One that cannot be read just now keeps the entry that it had `before`.
    fn statuses(&self, key: &Key, before: &Value) -> Vec<ServiceClusterStatus> {
        let roster = self.federation.members.roster();
        let entries = roster.values().filter_map(|member| {
            let status = match self.copies.get(member, key) {
                Seen::Unready(_) => return None,
                Seen::Present(copy) => copy.view.clone(),
                Seen::Missing => json!({}),
                Seen::Loading | Seen::Unreadable(_) => {
                    before.as_array()?.iter().find(|entry| entry["clusterName"] == member.name)?["status"].clone()
                }
            };
            Some(ServiceClusterStatus { cluster_name: member.name.clone(), status })
        });
        entries.collect()
    }
}
