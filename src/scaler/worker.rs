//! The task that runs the cycles of one group in one pool, against the real cluster and the real pool.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use futures::future::OptionFuture;
use parking_lot::Mutex;
use tokio::sync::{broadcast, watch};

use super::cycle::{Cycle, Link};
use super::identity::Identity;
use super::io::{PodList, Pods};
use super::metrics::Series;
use super::pod::CachedPod;
use super::poller::{Poll, Poller, Pollers};
use super::shares::Shares;
use super::state::{PATIENCE, State};
use super::{Access, Connection, GroupSpec, PoolKey, ScalerStatus, WorkerConfig};
use crate::azure;
use crate::runtime::podset::{ControlledPods, Creation, Deletion, NewPods, PodSet, PodSummary};
use crate::runtime::{ApiError, Cached, Client, Health, InUse, Queue};

/// What all workers have in common.
pub struct Shared {
    pub client: Client,
    /// An owner is queued here when its status changes.
    pub owners: Queue,
    /// Indexed by their owner's UID.
    pub pods: Arc<ControlledPods<CachedPod>>,
    /// The UIDs of owners that have a running pod on its way out. Its agent is disabled at once, however long the
    /// poll interval is.
    pub evictions: broadcast::Sender<String>,
    pub pollers: Pollers,
    pub shares: InUse<PoolKey, Mutex<Shares>>,
    /// By namespace. Where one has a limit, its groups take turns to count the pods and create more.
    pub turns: InUse<String, tokio::sync::Mutex<()>>,
    pub series: Series,
    pub first_round: OnceLock<Instant>,
    pub started: Instant,
}

pub struct Worker {
    shared: Arc<Shared>,
    identity: Identity,
    configs: watch::Receiver<WorkerConfig>,
    statuses: watch::Sender<Option<ScalerStatus>>,
    shares: Arc<Mutex<Shares>>,
    pod_set: PodSet<CachedPod>,
    connected: Option<Connected>,
    state: State,
}

struct Connected {
    connection: Connection,
    poller: Arc<Poller>,
}

impl Worker {
    pub fn new(
        shared: Arc<Shared>,
        identity: Identity,
        configs: watch::Receiver<WorkerConfig>,
        statuses: watch::Sender<Option<ScalerStatus>>,
    ) -> Self {
        Self {
            pod_set: PodSet::new(&shared.pods, &identity.owner.namespace),
            shares: shared.shares.get_or(identity.pool.clone(), Mutex::default),
            connected: None,
            state: State::default(),
            shared,
            identity,
            configs,
            statuses,
        }
    }

    pub async fn run(mut self) {
        let mut due = Instant::now();
        let mut config = self.configs.borrow_and_update().clone();
        loop {
            let mut evictions = self.shared.evictions.subscribe();
            let poller = self.connect(&config);
            if self.shared.pods.cache.health(&self.identity.owner.namespace) == Health::Live {
                let link = match &poller {
                    Ok(Some(poller)) => Link::Open(Poll { poller, since: due }),
                    Ok(None) => Link::NoAccess,
                    Err(error) => Link::Broken(error.clone()),
                };
                self.cycle(&config, link).await;
                self.publish(&config);
            }
            due = self.next_cycle(&config, poller.ok().flatten().as_deref());
            tokio::select! {
                biased;
                Ok(()) = self.configs.changed() => {
                    (config, due) = (self.configs.borrow_and_update().clone(), Instant::now());
                    self.state.reconfigure();
                    self.statuses.send_modify(|status| status.iter_mut().for_each(|status| status.departure = None));
                }
                () = tokio::time::sleep_until(due.into()) => {}
                () = eviction(&mut evictions, &self.identity.uid) => due = Instant::now(),
            }
        }
    }

    fn connect(&mut self, config: &WorkerConfig) -> Result<Option<Arc<Poller>>, azure::Error> {
        match &config.access {
            Access::Granted(wanted) if self.connected.as_ref().is_none_or(|it| it.connection != **wanted) => {
                self.connected = None;
                self.state.reconnect();
                let poller = self.shared.pollers.get(wanted)?;
                self.connected = Some(Connected { connection: Connection::clone(wanted), poller });
            }
            Access::Denied(_) => self.connected = None,
            Access::NoToken if !config.goal.is_leaving() => return Ok(None),
            Access::Granted(_) | Access::NoToken => {}
        }
        Ok(self.connected.as_ref().map(|connected| connected.poller.clone()))
    }

    async fn cycle(&mut self, config: &WorkerConfig, link: Link<Poll<'_>>) {
        let Self { shared, identity, configs, shares, pod_set, state, .. } = self;
        let mut pods = ClusterPods { shared, set: pod_set, identity, configs };
        Cycle {
            identity,
            config,
            shares,
            first_round: &shared.first_round,
            epoch: shared.started,
            clock: Instant::now,
        }
        .run(state, &mut pods, link)
        .await;
    }

    fn publish(&mut self, config: &WorkerConfig) {
        let (owner, status) = (&self.identity.owner, &self.state.status);
        self.shared.series.record(owner, std::mem::take(&mut self.state.samples));
        if config.goal.spec().is_some() {
            self.shared.series.publish(owner, status);
        }
        if self.statuses.send_replace(Some(status.clone())).as_ref() != Some(status) {
            self.shared.owners.add(owner.clone());
        }
    }

    fn next_cycle(&self, config: &WorkerConfig, poller: Option<&Poller>) -> Instant {
        let (now, interval) = (Instant::now(), config.tuning.poll_interval);
        let due = poller.map_or(now + interval, |it| it.next_round(interval, self.state.status.pool_error.as_ref()));
        if config.goal.is_leaving() { due.min(now + PATIENCE) } else { due }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.shares.lock().withdraw(&self.identity.uid);
    }
}

/// Resolves when one of the owner's pods is evicted, or may have been.
async fn eviction(evictions: &mut broadcast::Receiver<String>, owner: &str) {
    while evictions.recv().await.is_ok_and(|evicted| evicted != owner) {}
}

struct ClusterPods<'a> {
    shared: &'a Shared,
    set: &'a mut PodSet<CachedPod>,
    identity: &'a Identity,
    configs: &'a watch::Receiver<WorkerConfig>,
}

impl ClusterPods<'_> {
    /// How many of `pods` count towards a maximum.
    fn count(&self, pods: &[Arc<Cached<CachedPod>>]) -> usize {
        let now = self.shared.client.now();
        pods.iter().map(|pod| &pod.view.summary).filter(|pod| !pod.has_ended() && !pod.is_past_its_grace(now)).count()
    }

    fn room_in_namespace(&self, spec: &GroupSpec) -> Option<usize> {
        let most = spec.namespace_max?;
        Some(most.saturating_sub(self.count(&self.shared.pods.cache.all_in(&self.identity.owner.namespace))))
    }
}

impl Pods for ClusterPods<'_> {
    fn list(&mut self) -> PodList {
        let mut pods = self.shared.pods.cache.indexed(&self.identity.uid);
        let total = self.count(&pods);
        let room_in_namespace = self.configs.borrow().goal.spec().and_then(|spec| self.room_in_namespace(spec));
        // A pod whose pool cannot be told is still ours, and every worker would otherwise start another for it.
        pods.retain(|pod| pod.view.pool.as_ref().is_none_or(|pool| *pool == self.identity.pool));
        PodList { in_pool: self.set.observe(&pods), total, room_in_namespace }
    }

    async fn create(&mut self, spec: &GroupSpec, count: usize) -> Result<Option<Creation>, ApiError> {
        let turn = spec
            .namespace_max
            .filter(|_| count > 0)
            .map(|_| self.shared.turns.get_or(self.identity.owner.namespace.clone(), Default::default));
        let _turn = OptionFuture::from(turn.as_ref().map(|turn| turn.lock())).await;
        let count = self.room_in_namespace(spec).map_or(count, |room| count.min(room));
        // A slow poll may have outlived this config, and the fence that it relied on.
        if self.configs.has_changed().unwrap_or(true) {
            return Ok(None);
        }
        let GroupSpec { pod: template, required_labels, .. } = spec;
        let (revision, name_prefix) = (&spec.revision.to_string(), &self.identity.prefix(&spec.name_stem));
        self.set.create(NewPods { template, required_labels, revision, name_prefix, count }).await.map(Some)
    }

    async fn delete(&mut self, pods: &[&PodSummary], deletion: Deletion) -> Result<(), ApiError> {
        self.set.delete(pods, deletion).await.map(drop)
    }
}
