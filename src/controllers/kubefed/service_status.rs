//! FederatedServiceStatus: the status of a Service's copies, for control planes without raw status collection.

use serde_json::{Value, json};

use super::federation::Federation;
use super::members::{MemberCaches, Seen};
use crate::api::kubefed::MANAGED_SELECTOR;
use crate::api::kubefed::core::ServiceClusterStatus;
use crate::controllers::declaration::{Permission, Reach};
use crate::runtime::{Cache, Concurrency, Halt, Key, Kind, Problem, Resources};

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
    services: Resources<()>,
    copies: MemberCaches<Value>,
    /// The `clusterStatus` of each FederatedServiceStatus.
    collected: Cache<Value>,
}

pub async fn run(federation: Federation, assignment: Assignment) {
    let services = Cache::start(federation.watch(assignment.federated), |_| ());
    let services = Resources::new(&federation.context, "kubefed-status", services);
    let collected = Cache::start(federation.watch(assignment.status), |object| {
        object.get("clusterStatus").cloned().unwrap_or(json!([]))
    });
    services.queue.follow(&collected);
    let (on_copy, on_members) = (services.queue.clone(), services.wake_all());
    let view = |service: &Value| service.get("status").cloned().unwrap_or(json!({}));
    let copies =
        MemberCaches::start(
            &federation.members,
            assignment.target,
            MANAGED_SELECTOR,
            view,
            move |change| match change {
                Some(change) => change.states().for_each(|copy| on_copy.add(copy.meta.key.clone())),
                None => on_members(),
            },
        );
    collected.synced().await;
    let workers = federation.config.status_controller.max_concurrent_reconciles.get() as usize;
    let this = Collector { federation, services, copies, collected };
    this.services.run(Concurrency::at_most(workers), |key| this.reconcile(key)).await;
}

impl Collector {
    async fn reconcile(&self, key: Key) -> Result<(), Halt> {
        let Some(service) = self.services.cache.get(&key).filter(|service| !service.is_deleting()) else {
            return Ok(());
        };
        let before = self.collected.get(&key);
        let clusters = json!(self.statuses(&key, before.as_ref().map_or(&Value::Null, |before| &before.view)));
        let (kind, owner) = (self.collected.kind(), service.meta.reference(self.services.cache.kind()));
        // The kind comes from the type config at run time, so there is no Rust type for it.
        let object = json!({
            "apiVersion": kind.api_version, "kind": kind.name,
            "metadata": {"namespace": key.namespace, "name": key.name, "ownerReferences": [owner]},
            "clusterStatus": clusters,
        });
        let Some(before) = before else { return Ok(self.collected.create(&object).await.map(drop)?) };
        match before.meta.references.first().filter(|reference| reference.kind == owner.kind) {
            None => Err(Problem::stalled("Conflict", format!("{kind} {key} belongs to something else")).into()),
            Some(reference) if reference.uid == owner.uid && before.view == clusters => Ok(()),
            Some(_) => Ok(self.collected.merge_patch(&key, &object).await.map(drop)?),
        }
    }

    /// Returns an entry for each ready member. A member that cannot be read now keeps its entry from `before`.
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
