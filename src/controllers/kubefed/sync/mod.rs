//! Propagation of one kind.
//!
//! ```text
//! caches ─▶ plan ─▶ a step for each member ─▶ dispatch ─▶ act, as a task for each member
//!            ▲                                    ├─▶ status, PropagatedVersion, Events, metrics
//!            └──── the state in an annotation ◀── rollout
//! ```

mod act;
mod assignment;
mod conflict;
mod copies;
mod dispatch;
mod federated;
mod health;
mod jobs;
mod memory;
mod metrics;
pub mod overrides;
mod ownership;
mod pass;
mod plan;
mod progress;
mod propagator;
mod reconcile;
mod records;
mod render;
mod rollout;
mod source;
mod sources;
mod state;
mod status;
mod strays;
mod versions;

use std::sync::Arc;

use parking_lot::Mutex;

pub use self::assignment::{Assignment, NamespaceType};
use self::copies::{CopyView, Sightings};
pub use self::federated::{NamespacePlacements, is_guarded, watch_namespaces};
pub use self::metrics::register_metrics;
use self::propagator::Propagator;
pub use self::records::Records;
use super::federation::Federation;
use super::kinds;
use super::members::MemberCaches;
use crate::api::kubefed::MANAGED_SELECTOR;
use crate::api::kubefed::core::ApiType;
use crate::api::kubefed::types::FEDERATED_GROUP;
use crate::controllers::declaration::{Permission, Reach};
use crate::runtime::{Cache, Concurrency, Health, Key, Resources};

pub const PERMISSIONS: &[Permission] = &[
    Permission::new(
        Reach::Watched,
        FEDERATED_GROUP,
        "*",
        "get list watch patch",
        "Propagate federated objects and report on them. Users add kinds to this group at run time.",
    ),
    Permission::new(
        Reach::Watched,
        "core.kubefed.io",
        "propagatedversions propagatedversions/status",
        "list watch create patch",
        "Record what was written to each member.",
    ),
    Permission::new(
        Reach::Cluster,
        "core.kubefed.io",
        "clusterpropagatedversions clusterpropagatedversions/status",
        "list watch create patch",
        "Record what was written to each member, for cluster-scoped kinds.",
    ),
    Permission::new(
        Reach::Cluster,
        "",
        "namespaces",
        "get",
        "Recognise the host's namespaces, which are never deleted.",
    ),
    Permission::new(Reach::Watched, "", "events", "create", "Report writes to members."),
];

/// Propagates until cancelled. Cancelling leaves the copies as they are. `on_health` is told whether the federated kind
/// can be read.
pub async fn run(
    federation: Federation,
    assignment: Assignment,
    records: Records,
    namespaces: Option<NamespacePlacements>,
    on_health: impl Fn(&Health) + Send + Sync + 'static,
) {
    let (for_objects, for_copies) = (assignment.clone(), assignment.clone());
    let watch = federation.watch(kinds::of(&assignment.federated));
    let objects = Cache::start_indexed(
        watch,
        move |object| federated::read(&for_objects, object),
        |it| vec![it.meta.key.namespace.clone()],
    );
    let objects = Resources::new(&federation.context, "kubefed-sync", objects);

    let everything = Arc::new(tokio::sync::Notify::new());
    let (on_copy, on_members, target) = (objects.queue.clone(), everything.clone(), assignment.target.clone());
    let sightings = Arc::<Sightings>::default();
    let (noted, view) = (sightings.clone(), move |copy: &_| CopyView::of(&for_copies, copy));
    let copies =
        MemberCaches::start_naming(&federation.members, kinds::of(&target), MANAGED_SELECTOR, view, move |change| {
            let Some((cluster, change)) = change else { return on_members.notify_one() };
            let Some(key) = change.states().next().map(|copy| federated_key(&target, &copy.meta.key)) else { return };
            noted.note(&key, cluster, change);
            if change.old.is_some() { on_copy.add(key) } else { on_copy.add_bulk(key) }
        });
    let on_objects = everything.clone();
    objects.cache.on_health(move |health| {
        on_health(health);
        on_objects.notify_one();
    });

    let workers = federation.config.sync_controller.max_concurrent_reconciles.get() as usize;
    let memory = Mutex::default();
    let this = Arc::new(Propagator { federation, assignment, objects, namespaces, copies, sightings, records, memory });
    if let Some(namespaces) = &this.namespaces {
        let (weak, on_health) = (Arc::downgrade(&this), everything.clone());
        namespaces.on_health(move |_| on_health.notify_one());
        namespaces.on_change(move |change| {
            let (Some(this), Some(namespace)) = (weak.upgrade(), change.states().next()) else { return };
            let contents = this.objects.cache.indexed(&namespace.meta.key.namespace);
            contents.iter().for_each(|object| this.objects.queue.add_bulk(object.meta.key.clone()));
        });
    }
    let requeue = async {
        loop {
            everything.notified().await;
            let objects = this.objects.cache.all().into_iter().map(|object| object.meta.key.clone());
            let copies = this.copies.keys().into_iter().map(|key| federated_key(&this.assignment.target, &key));
            objects.chain(copies).for_each(|key| this.objects.queue.add_bulk(key));
        }
    };
    tokio::join!(requeue, this.objects.run(Concurrency::at_most(workers), |key| this.reconcile(key)));
}

/// A FederatedNamespace lives inside the namespace that it federates.
fn federated_key(target: &ApiType, copy: &Key) -> Key {
    if target.is_namespace() { Key::new(&copy.name, &copy.name) } else { copy.clone() }
}
