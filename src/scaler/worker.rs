//! The task that runs the cycles of one group in one pool, against the real cluster and the real pool.

use std::sync::Arc;
use std::time::Instant;

use futures::future::OptionFuture;
use parking_lot::Mutex;
use tokio::sync::{broadcast, watch};

use super::cluster::GroupInCluster;
use super::cycle::{Cycle, Link};
use super::identity::Identity;
use super::pod::CachedPod;
use super::poller::{Poll, Poller};
use super::shared::Shared;
use super::shares::Shares;
use super::state::{PATIENCE, State};
use super::status::SignInReport;
use super::token_secret::TokenDelivery;
use super::{Access, Connection, ScalerStatus, WorkerConfig};
use crate::azure::{self, entra::Session};
use crate::runtime::podset::PodSet;
use crate::runtime::{Health, Problem, SyncError};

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
            let session = poller.as_ref().ok().and_then(|poller| poller.as_ref()?.session());
            let renewal = session.map(Session::next_change);
            if self.shared.pods.cache.health(&self.identity.owner.namespace) == Health::Live {
                let link = match &poller {
                    Ok(Some(poller)) => Link::Open(Poll { poller, since: due }),
                    Ok(None) => Link::NoAccess,
                    Err(error) => Link::Broken(error.clone()),
                };
                self.cycle(&config, link, session).await;
                self.state.status.sign_in = self.refresh_token(&config, session).await;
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
                Some(()) = OptionFuture::from(renewal) => due = Instant::now(),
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

    async fn cycle(&mut self, config: &WorkerConfig, link: Link<Poll<'_>>, session: Option<&Session>) {
        let Self { shared, identity, configs, shares, pod_set, state, .. } = self;
        let mut pods = GroupInCluster { shared, set: pod_set, identity, configs, config, session };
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

    /// Keeps the token in the group's Secret current for as long as a pod may read it. An idle group lets it expire.
    async fn refresh_token(&self, config: &WorkerConfig, session: Option<&Session>) -> SignInReport {
        let (Some(session), Some(secret)) = (session, &config.token_secret) else { return SignInReport::default() };
        let (status, token) = (&self.state.status, session.usable_token());
        let report =
            SignInReport { renewal_failure: session.failure().filter(|_| token.is_some()), ..status.sign_in.clone() };
        let delivery = TokenDelivery { secrets: &self.shared.secrets, secret, group: &self.identity };
        let is_needed = secret.is_always_needed
            || status.counts.is_some_and(|counts| counts.starting > 0)
            || report.delivery_problem.is_some()
            // Write the Secret early, so that a failure shows up before the first job.
            || (status.was_reached && !delivery.has_secret());
        let Some(token) = token.filter(|_| is_needed) else { return report };
        match delivery.deliver(&token).await {
            Ok(()) => {
                let workload = self.connected.as_ref().and_then(|it| it.connection.workload_identity());
                let proved = workload.filter(|_| secret.is_always_needed && status.was_reached);
                SignInReport { proved: proved.map(|it| it.federation.clone()), delivery_problem: None, ..report }
            }
            Err(SyncError::Api(error)) if error.is_conflict() => report,
            Err(SyncError::Api(error)) if !error.is_refusal() => {
                SignInReport { delivery_problem: Some(Problem::waiting("ApiRequestFailed", error)), ..report }
            }
            Err(error) => SignInReport { delivery_problem: Some(Problem::stalled("TokenNotWritten", error)), ..report },
        }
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
