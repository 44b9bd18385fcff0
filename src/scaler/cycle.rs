//! The I/O around one round: read a snapshot, decide, and carry out the actions.
//!
//! It reads the pods, then the jobs, then the registrations. In that order, whatever is out of date makes supply
//! look larger than it is, so a race delays a start by one round and never doubles it.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::identity::Identity;
use super::io::{Claims, IoError, Pods, Pool};
use super::registrations::{Activity, Registrations};
use super::retire::{remove_departed, retire, retire_together};
use super::round::{Actions, Snapshot, round};
use super::shares::Shares;
use super::state::{Outcome, State};
use super::{Departure, Goal, WorkerConfig};
use crate::azure;
use crate::runtime::podset::Deletion;

/// After the process starts, groups get this long to report their existing agents before any group starts more.
const WARM_UP: Duration = Duration::from_millis(900);

pub struct Cycle<'a, Clock> {
    pub identity: &'a Identity,
    pub config: &'a WorkerConfig,
    pub shares: &'a Mutex<Shares>,
    /// When any group of this process first had the data to place a bid.
    pub first_round: &'a OnceLock<Instant>,
    /// Any time in the past that all groups share.
    pub epoch: Instant,
    pub clock: Clock,
}

/// Whether the pool can be called.
pub enum Link<P> {
    Open(P),
    NoAccess,
    Broken(azure::Error),
}

impl<Clock: Fn() -> Instant> Cycle<'_, Clock> {
    /// Afterwards `state.status` says how it went.
    pub async fn run(&self, state: &mut State, pods: &mut (impl Pods + Claims), link: Link<impl Pool>) {
        let WorkerConfig { goal, tuning, .. } = self.config;
        let cache = goal.spec().and_then(|spec| spec.cache.as_ref());
        state.status.cache = match cache.is_some() || *goal == Goal::Hold {
            true => Some(state.lender.tend(pods, cache, tuning, (self.clock)()).await),
            false => None,
        };
        let outcome = match link {
            Link::Open(pool) => {
                self.read_and_act(state, pods, &pool).await.map_or_else(Outcome::Failed, |()| Outcome::Done)
            }
            Link::NoAccess => Outcome::NoAccess,
            Link::Broken(error) => Outcome::Failed(error.into()),
        };
        if let Outcome::Failed(IoError::Kubernetes(error)) = &outcome {
            tracing::warn!("{error}");
        }
        if !matches!(outcome, Outcome::Done) {
            self.shares.lock().suspend(&self.identity.uid);
        }
        state.conclude(&outcome, &self.config.goal, (self.clock)());
        if state.gives_up_on_pool(self.config, &outcome, (self.clock)()) {
            leave_without_pool(state, pods).await;
        }
    }

    async fn read_and_act(
        &self,
        state: &mut State,
        pods: &mut (impl Pods + Claims),
        pool: &impl Pool,
    ) -> Result<(), IoError> {
        let (goal, listed) = (&self.config.goal, pods.list());
        let jobs = pool.jobs().await?;
        state.status.was_reached = true;
        if *goal == Goal::Probe {
            return Ok(());
        }
        let activity = Activity::of(self.identity, &listed.in_pool, &jobs);
        let registrations = match state.registrations.take() {
            Some(known) if known.is_current(&activity, goal, self.epoch, (self.clock)()) => known,
            _ => {
                let read = Registrations::select(&pool.agents().await?, self.identity, goal, activity, (self.clock)());
                remove_departed(&read.dependants, self.identity, pool, pods).await?;
                read
            }
        };
        if registrations.is_placeholder_missing {
            state.placeholder = None;
        }

        let waiting = jobs.iter().filter(|job| job.is_waiting()).count();
        if jobs.iter().any(|job| job.is_waiting() && job.is_public()) {
            state.sizing.forget_report();
        } else if goal.spec().is_some() && state.sizing.wants_report(waiting, &self.config.tuning, (self.clock)()) {
            let free = pool.free_parallel_jobs().await;
            state.sizing.note_report(free, jobs.len() - waiting, (self.clock)());
        }

        let now = (self.clock)();
        let snapshot = Snapshot {
            group: &self.identity.uid,
            pods: &listed,
            jobs: &jobs,
            registrations: &registrations,
            is_warming_up: goal.spec().is_some() && now - *self.first_round.get_or_init(|| now) < WARM_UP,
        };
        let Actions { delete, start, retire: retirements, note, placeholder } =
            round(state, &mut self.shares.lock(), self.config, &snapshot, now);

        futures::future::join_all(note.iter().map(|(pod, job)| pods.note_job(pod, job))).await;
        // The agents of these pods have ended. They get no grace period, because a sidecar that ignores SIGTERM
        // would hold its quota for as long as a job may take.
        pods.delete(&delete, Deletion::Immediate).await?;
        if let Some((spec, count)) = goal.spec().zip(start)
            && let Some(creation) = state.lender.start_pods(pods, spec, count, (self.clock)()).await?
        {
            state.backoff.note_creation(creation, (self.clock)());
        }
        retire(&retirements, pool, pods).await?;
        state.status.retired_predecessors = match goal.predecessors() {
            Some(names) => retire_together(&registrations.predecessors, pool).await?.then(|| names.clone()),
            None => None,
        };
        let placeholder = placeholder.cloned();
        if retirements.is_empty() {
            state.registrations = Some(Registrations { is_placeholder_missing: false, ..registrations });
        }
        if let Some(capabilities) = placeholder {
            pool.ensure_placeholder(&self.identity.placeholder(), &capabilities).await?;
            state.placeholder = Some(capabilities);
        }
        Ok(())
    }
}

/// Without the pool, we cannot ask which agents are busy. So every pod is deleted gracefully, and its preStop hook
/// keeps it running while it has a job.
async fn leave_without_pool(state: &mut State, pods: &mut impl Pods) {
    let listed = pods.list().in_pool;
    let staying: Vec<_> = listed.iter().filter(|pod| !pod.is_terminating()).collect();
    if let Err(error) = pods.delete(&staying, Deletion::Graceful).await {
        tracing::warn!("{error}");
    }
    state.status.departure = listed.is_empty().then_some(Departure::RegistrationsLeft);
}
