//! Propagation of one kind.
//!
//! ```text
//! caches ─▶ plan ─▶ a step for each member ─▶ progress ─▶ act, as a task for each member
//!                                                 └─▶ status, PropagatedVersion, Events
//! ```

mod act;
pub mod overrides;
mod plan;
mod progress;
mod reconcile;
mod records;
mod render;
mod retain;
mod state;
mod versions;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;

use self::progress::Progress;
pub use self::records::Records;
use self::render::Source;
use super::members::MemberCaches;
use super::{Federation, kinds, parse_field};
use crate::api::kubefed::MANAGED_SELECTOR;
use crate::api::kubefed::core::ApiType;
use crate::api::kubefed::federated::{FederatedSpec, FederatedStatus, Placement};
use crate::api::kubefed::types::FEDERATED_GROUP;
use crate::runtime::{Cache, Change, Health, Key, Permission, Queue, Reach};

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
        "Record what each member was given.",
    ),
    Permission::new(
        Reach::Cluster,
        "core.kubefed.io",
        "clusterpropagatedversions clusterpropagatedversions/status",
        "list watch create patch",
        "Record what each member was given of cluster-scoped kinds.",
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

/// What one sync controller does. It is started anew when this changes.
#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    pub target: ApiType,
    pub federated: ApiType,
    /// The kind FederatedNamespace, for a namespaced target.
    pub namespaces: Option<ApiType>,
    pub collects_status: bool,
}

/// The placements of the FederatedNamespaces. One that cannot be read counts as missing.
pub type NamespacePlacements = Cache<Option<Placement>>;

pub fn watch_namespaces(federation: &Federation, kind: &ApiType) -> NamespacePlacements {
    Cache::start(federation.watch(kinds::of(kind)), |object| parse_field(&object["spec"], "placement").ok())
}

/// A federated object as it is cached.
struct Federated {
    source: Arc<Source>,
    /// Why the spec cannot be read; `source` then has an empty one.
    fault: Option<String>,
    status: FederatedStatus,
}

struct Propagator {
    federation: Federation,
    assignment: Assignment,
    queue: Queue,
    objects: Cache<Federated>,
    namespaces: Option<NamespacePlacements>,
    copies: MemberCaches<Option<Value>>,
    records: Records,
    progress: Mutex<HashMap<Key, Progress>>,
}

/// Propagates until cancelled. Cancelling leaves the copies as they are. `on_health` hears whether the federated
/// kind can be read.
pub async fn run(
    federation: Federation,
    assignment: Assignment,
    records: Records,
    namespaces: Option<NamespacePlacements>,
    on_health: impl Fn(&Health) + Send + Sync + 'static,
) {
    let (queue, target) = (Queue::default(), assignment.target.clone());
    let watch = federation.watch(kinds::of(&assignment.federated));
    let objects =
        Cache::start_indexed(watch, move |object| read(&target, object), |it| vec![it.meta.key.namespace.clone()]);
    queue.follow(&objects);

    let everything = Arc::new(tokio::sync::Notify::new());
    let (on_copy, on_members, target) = (queue.clone(), everything.clone(), assignment.target.clone());
    let view = if assignment.collects_status { status_of } else { |_: &Value| None };
    let copies = federation.members.watch(kinds::of(&target), MANAGED_SELECTOR, view, move |change| match change {
        Some(Change { old: Some(old), .. }) => on_copy.add(federated_key(&target, &old.meta.key)),
        Some(added) => added.states().for_each(|new| on_copy.add_bulk(federated_key(&target, &new.meta.key))),
        None => on_members.notify_one(),
    });
    let on_objects = everything.clone();
    objects.on_health(move |_, health| {
        on_health(health);
        on_objects.notify_one();
    });

    let workers = federation.config.sync_controller.max_concurrent_reconciles.get() as usize;
    let progress = Mutex::default();
    let this = Arc::new(Propagator { federation, assignment, queue, objects, namespaces, copies, records, progress });
    if let Some(namespaces) = &this.namespaces {
        let (weak, on_health) = (Arc::downgrade(&this), everything.clone());
        namespaces.on_health(move |_, _| on_health.notify_one());
        namespaces.on_change(move |change| {
            let (Some(this), Some(namespace)) = (weak.upgrade(), change.states().next()) else { return };
            let contents = this.objects.indexed(&namespace.meta.key.namespace);
            contents.iter().for_each(|object| this.queue.add_bulk(object.meta.key.clone()));
        });
    }
    let requeue = async {
        loop {
            everything.notified().await;
            let objects = this.objects.all().into_iter().map(|object| object.meta.key.clone());
            let copies = this.copies.keys().into_iter().map(|key| federated_key(&this.assignment.target, &key));
            objects.chain(copies).for_each(|key| this.queue.add_bulk(key));
        }
    };
    tokio::join!(requeue, this.queue.run(&this.federation.context, "kubefed-sync", workers, |key| this.reconcile(key)));
}

fn read(target: &ApiType, object: &Value) -> Federated {
    let spec = parse_field::<FederatedSpec>(object, "spec");
    Federated {
        fault: spec.as_ref().err().cloned(),
        source: source(target, &Key::of(object), spec.unwrap_or_default()),
        status: parse_field(object, "status").unwrap_or_default(),
    }
}

fn source(target: &ApiType, key: &Key, spec: FederatedSpec) -> Arc<Source> {
    let namespace = target.is_namespaced().then(|| key.namespace.clone());
    Arc::new(Source { target: target.clone(), namespace, name: key.name.clone(), spec })
}

fn status_of(copy: &Value) -> Option<Value> {
    copy.get("status").filter(|status| status.is_object()).cloned()
}

/// A FederatedNamespace lives inside the namespace that it stands for.
fn federated_key(target: &ApiType, copy: &Key) -> Key {
    if target.is_namespace() { Key::new(&copy.name, &copy.name) } else { copy.clone() }
}
