//! The scaler as an owner sees it: it starts, configures and stops the workers of each group.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use k8s_openapi::api::core::v1::{Pod, Secret};
use k8s_openapi::jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::{broadcast, watch};
use tracing::Instrument;

use super::assertions::Assertions;
use super::claims::ClaimStore;
use super::identity::Identity;
use super::metrics::Series;
use super::pod::CachedPod;
use super::poller::Pollers;
use super::shared::Shared;
use super::worker::Worker;
use super::{Goal, PoolKey, ScalerStatus, WorkerConfig};
use crate::runtime::podset::{ControlledPods, Deletion, PodSet};
use crate::runtime::{
    ApiError, Cache, Cached, Change, Children, Context, Health, InUse, Key, Kind, MANAGED_LABEL, Meta, Queue, Task,
};

const MOST_PER_NAMESPACE: usize = 5000;

pub struct Scaler {
    shared: Arc<Shared>,
    groups: Mutex<HashMap<Key, Workers>>,
}

/// One group's workers.
struct Workers {
    owner_uid: String,
    by_pool: BTreeMap<PoolKey, Handle>,
}

struct Handle {
    configs: watch::Sender<WorkerConfig>,
    statuses: watch::Receiver<Option<ScalerStatus>>,
    _task: Task,
}

/// The pools in which a group has workers or pods.
#[derive(Debug, Default)]
pub struct GroupStatus {
    /// A worker has no status until its first cycle has ended.
    pub workers: BTreeMap<PoolKey, Option<ScalerStatus>>,
    /// The pool whose worker only probes it, and so has nothing to clean up.
    pub probed: Option<PoolKey>,
    pub pools_with_pods: BTreeSet<PoolKey>,
    /// Why the pods cannot be read. No worker runs a cycle until they can.
    pub pods_unreadable: Option<String>,
}

impl Scaler {
    /// Watches the pods that carry `controller`'s label. An owner is queued in `owners` when a worker's status changes.
    pub fn start(
        context: &Context,
        controller: &str,
        owners: &Queue,
        secrets: &Arc<Children<Secret>>,
        pod_selector: fn(&Key) -> String,
    ) -> Self {
        let watch = context.watch(Kind::of::<Pod>()).labels(format!("{MANAGED_LABEL}={controller}"));
        let by_owner = |pod: &Cached<CachedPod>| pod.meta.controller().iter().map(|owner| owner.uid.clone()).collect();
        let pods = Cache::start_indexed(watch, CachedPod::read, by_owner);
        let evictions = broadcast::Sender::new(64);
        let (announce, client) = (evictions.clone(), context.client.clone());
        pods.on_change(move |change| {
            if let Some(owner) = evicted(change, client.now()) {
                // Nobody may be listening.
                let _ = announce.send(owner);
            }
        });
        let series = Series::register(&context.metrics);
        let shared = Shared {
            client: context.client.clone(),
            owners: owners.clone(),
            pods: ControlledPods::new(&context.client, pods, MOST_PER_NAMESPACE),
            claims: ClaimStore::start(context, controller, owners),
            secrets: secrets.clone(),
            pod_selector,
            evictions,
            pollers: Pollers::new(series.observer(), Assertions::new(&context.client)),
            shares: InUse::default(),
            turns: InUse::default(),
            series,
            first_round: OnceLock::new(),
            started: Instant::now(),
        };
        Self { shared: Arc::new(shared), groups: Mutex::default() }
    }

    /// Resolves once the first list of pods and claims has been attempted. A worker does nothing while the pods can't
    /// be read.
    pub async fn attempted(&self) {
        self.shared.pods.cache.attempted().await;
        self.shared.claims.cache.attempted().await;
    }

    /// Stores in the cache a pod that its owner has just written, and that has the controller's label.
    pub fn record(&self, pod: &Value) {
        self.shared.pods.cache.record(pod);
    }

    pub fn observe(&self, owner: &Meta, now: Timestamp) -> GroupStatus {
        let pods = self.shared.pods.cache.indexed(&owner.uid);
        // A pod that is stuck terminating must not make the group rejoin a pool that it has left.
        let living = pods.iter().filter(|pod| !pod.view.summary.is_past_its_grace(now));
        let groups = self.groups.lock();
        let workers = groups.get(&owner.key).filter(|workers| workers.owner_uid == owner.uid);
        let handles = workers.into_iter().flat_map(|workers| &workers.by_pool);
        let probe = handles.clone().find(|(_, handle)| handle.configs.borrow().goal == Goal::Probe);
        GroupStatus {
            probed: probe.map(|(pool, _)| pool.clone()),
            workers: handles.map(|(pool, handle)| (pool.clone(), handle.statuses.borrow().clone())).collect(),
            pools_with_pods: living.filter_map(|pod| pod.view.pool.clone()).collect(),
            pods_unreadable: match self.shared.pods.cache.health(&owner.key.namespace) {
                Health::Failing(cause) => Some(cause),
                Health::Loading | Health::Live | Health::NotInstalled => None,
            },
        }
    }

    /// Makes the group's workers exactly these.
    pub fn configure(&self, owner: &Meta, configs: BTreeMap<PoolKey, WorkerConfig>) {
        if configs.is_empty() {
            return self.forget(&owner.key);
        }
        let mut groups = self.groups.lock();
        let running = groups.remove(&owner.key).filter(|workers| workers.owner_uid == owner.uid);
        let mut running = running.map(|workers| workers.by_pool).unwrap_or_default();
        let mut by_pool = BTreeMap::new();
        for (pool, config) in configs {
            let handle = match running.remove(&pool) {
                Some(handle) if *handle.configs.borrow() == config => handle,
                Some(handle) => {
                    handle.configs.send_replace(config);
                    handle
                }
                None => self.spawn(Identity::new(owner, pool.clone()), config),
            };
            by_pool.insert(pool, handle);
        }
        groups.insert(owner.key.clone(), Workers { owner_uid: owner.uid.clone(), by_pool });
    }

    /// Drops the metrics of a group that runs no agents any more.
    pub fn forget_metrics(&self, owner: &Key) {
        self.shared.series.forget(owner);
    }

    /// Stops the group's workers, and drops its metrics.
    pub fn forget(&self, owner: &Key) {
        if self.groups.lock().remove(owner).is_some() {
            self.shared.series.forget(owner);
        }
    }

    /// Stops the workers of an earlier owner with this name. The garbage collector would delete any pod that they start.
    pub fn forget_earlier_owner(&self, owner: &Meta) {
        let is_earlier = self.groups.lock().get(&owner.key).is_some_and(|workers| workers.owner_uid != owner.uid);
        if is_earlier {
            self.forget(&owner.key);
        }
    }

    /// Deletes the group's pods at once, whatever they are doing. It is for pods that have had their grace period.
    pub async fn kill(&self, owner: &Meta) -> Result<(), ApiError> {
        let mut set = PodSet::new(&self.shared.pods, &owner.key.namespace);
        let pods = set.observe(&self.shared.pods.cache.indexed(&owner.uid));
        set.delete(&pods.iter().collect::<Vec<_>>(), Deletion::Immediate).await.map(drop)
    }

    /// Deletes all the group's claims. Kubernetes keeps one that a pod has until the pod is gone.
    pub async fn drop_claims(&self, owner: &Meta) -> Result<(), ApiError> {
        self.shared.claims.delete_all(&owner.key, Some(&owner.uid)).await
    }

    /// Deletes the claims that an owner of this name has lost, as through `--cascade=orphan` or a restore. Nothing
    /// would ever lend or collect them.
    pub async fn drop_orphaned_claims(&self, owner: &Key) -> Result<(), ApiError> {
        self.shared.claims.delete_all(owner, None).await
    }

    fn spawn(&self, identity: Identity, config: WorkerConfig) -> Handle {
        let span = tracing::info_span!(parent: None, "scaler", object = %identity.owner);
        let (configs, config_receiver) = watch::channel(config);
        let (status_sender, statuses) = watch::channel(None);
        let worker = Worker::new(self.shared.clone(), identity, config_receiver, status_sender);
        Handle { configs, statuses, _task: Task::spawn(worker.run().instrument(span)) }
    }
}

/// The owner of a running pod that was just deleted with a real grace period, unlike those that we retire.
fn evicted(change: &Change<CachedPod>, now: Timestamp) -> Option<String> {
    let (old, new) = (&change.old.as_ref()?.view.summary, change.new.as_ref()?);
    let has_time = new.view.summary.gone_by?.duration_since(now).as_secs() > 2;
    let is_eviction = has_time && new.view.summary.has_started() && !old.is_terminating();
    new.meta.controller().filter(|_| is_eviction).map(|owner| owner.uid.clone())
}
