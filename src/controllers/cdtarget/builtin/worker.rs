//! One target's agents in one pool: a task that polls, starts agents and retires them.
//!
//! Each round reads the pods, then the queue, then the registrations. In that order, whatever is out of date makes
//! supply look larger than it is, so a race delays a start by one round and never doubles it.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use k8s_openapi::jiff::Timestamp;
use tokio::sync::{broadcast, watch};

use super::Shared;
use super::identity::Identity;
use super::orders::{Access, Counts, Departure, Goal, Orders, Report, Service};
use super::pool::{Bid, Connection, Feed};
use super::registrations::{Circumstances, Registrations};
use super::retire::Retirer;
use super::roster::{Keep, Memory, Role, Roster};
use super::sizing::{Look, Sizing};
use crate::azure::{self, Agent, Capabilities, Job};
use crate::runtime::podset::{Exit, Pod, PodSet, Setback};
use crate::runtime::{ApiError, Class, Health, Problem};

/// After this long, other targets may take over the jobs that a pod which cannot start was meant for.
const STUCK: Duration = Duration::from_secs(60);
/// How long a target that leaves a pool tries to reach it, before it lets its pods stop by themselves.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Worker {
    shared: Arc<Shared>,
    identity: Identity,
    orders: watch::Receiver<Orders>,
    reports: watch::Sender<Option<Report>>,
    set: PodSet,
    memory: Memory,
    sizing: Sizing,
    feed: Option<(Connection, Arc<Feed>)>,
    registrations: Option<Registrations>,
    /// What the placeholder is known to carry.
    placeholder: Option<Capabilities>,
    failing_since: Option<Instant>,
    report: Report,
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Azure(#[from] azure::Error),
    #[error(transparent)]
    Api(#[from] ApiError),
}

impl Worker {
    pub fn new(
        shared: Arc<Shared>,
        identity: Identity,
        orders: watch::Receiver<Orders>,
        reports: watch::Sender<Option<Report>>,
    ) -> Self {
        let set = PodSet::new(&shared.context.client, &shared.pods, &identity.target.namespace);
        let (memory, sizing, report) = Default::default();
        let (feed, registrations, placeholder, failing_since) = Default::default();
        Self {
            shared,
            identity,
            orders,
            reports,
            set,
            memory,
            sizing,
            feed,
            registrations,
            placeholder,
            failing_since,
            report,
        }
    }

    pub async fn run(mut self) {
        let mut due = Instant::now();
        let mut orders = self.orders.borrow_and_update().clone();
        loop {
            let mut evictions = self.shared.evictions.subscribe();
            let feed = self.connect(&orders);
            if self.shared.pods.health(&self.identity.target.namespace) == Health::Live {
                let outcome = match &feed {
                    Ok(Some(feed)) => self.round(&orders, feed, due).await,
                    Ok(None) => Ok(()),
                    Err(error) => Err(error.clone().into()),
                };
                self.conclude(&orders, matches!(feed, Ok(None)), outcome).await;
            }
            due = self.next_round(&orders, feed.ok().flatten().as_deref());
            tokio::select! {
                biased;
                Ok(()) = self.orders.changed() => {
                    orders = self.orders.borrow_and_update().clone();
                    (due, self.registrations, self.report.departure) = (Instant::now(), None, None);
                    self.reports.send_modify(|report| report.iter_mut().for_each(|report| report.departure = None));
                }
                () = tokio::time::sleep_until(due.into()) => {}
                () = eviction(&mut evictions, &self.identity.uid) => due = Instant::now(),
            }
        }
    }

    fn next_round(&self, orders: &Orders, feed: Option<&Feed>) -> Instant {
        let (now, interval) = (Instant::now(), orders.tuning.poll_interval);
        let is_rejected = self.report.pool_problem.as_ref().is_some_and(|problem| problem.reason == "TokenRejected");
        let due = feed.map_or(now + interval, |feed| feed.next_round(interval, is_rejected));
        if matches!(orders.goal, Goal::Leave { .. }) { due.min(now + PATIENCE) } else { due }
    }

    fn connect(&mut self, orders: &Orders) -> Result<Option<Arc<Feed>>, azure::Error> {
        match &orders.access {
            Access::Granted(wanted) if self.feed.as_ref().is_none_or(|(held, _)| *held != **wanted) => {
                (self.feed, self.registrations, self.placeholder) = (None, None, None);
                self.feed = Some((Connection::clone(wanted), self.shared.pools.feed(wanted)?));
            }
            Access::Denied => self.feed = None,
            Access::NoToken if !matches!(orders.goal, Goal::Leave { .. }) => return Ok(None),
            Access::Granted(_) | Access::NoToken => {}
        }
        Ok(self.feed.as_ref().map(|(_, feed)| feed.clone()))
    }

    /// This pool's pods, and how many the target has in all that count towards its maximum.
    fn pods(&mut self) -> (Vec<Pod>, usize) {
        let mut members = self.shared.pods.indexed(&self.identity.uid);
        let now = Timestamp::now();
        let counts = |pod: &Pod| !pod.has_ended() && pod.gone_by.is_none_or(|time| now < time);
        let total = members.iter().filter(|pod| counts(&pod.view)).count();
        members.retain(|pod| self.identity.is_in_pool(&pod.meta));
        (self.set.observe(members.iter().map(AsRef::as_ref)), total)
    }

    async fn round(&mut self, orders: &Orders, feed: &Feed, due: Instant) -> Result<(), Failure> {
        let service = orders.goal.service();
        let (pods, total) = self.pods();
        let (pool, jobs) = feed.queue(due).await?;
        let circumstances = Circumstances::of(&self.identity, &pods, &jobs);
        let known =
            match self.registrations.take().filter(|known| known.is_current(&circumstances, &jobs, &orders.goal)) {
                Some(known) => known,
                None => {
                    let all = feed.agents(pool, due).await?;
                    let fresh = Registrations::select(&all, &self.identity, &orders.goal, circumstances);
                    self.placeholder.take_if(|_| !fresh.has_placeholder);
                    fresh
                }
            };
        let agents = &known.ours;

        let keep = match &orders.goal {
            Goal::Serve(service) => Keep::Revision(&service.revision),
            Goal::Hold => Keep::Any,
            Goal::Leave { .. } => Keep::Nothing,
        };
        let roster = self.memory.roster(&pods, agents, &jobs, (keep, orders.tuning.start_timeout), Instant::now());
        // The registrations are newer than the queue, and may show that a job no longer waits.
        let taken = jobs.iter().filter(|job| !job.is_waiting()).chain(agents.iter().filter_map(Agent::job));
        let taken: HashSet<_> = taken.map(|job| job.id).collect();
        let waiting: Vec<_> = jobs.iter().filter(|job| !taken.contains(&job.id)).collect();
        let ours: Vec<_> =
            waiting.iter().filter(|job| service.is_some_and(|it| it.capabilities.meet(&job.demands))).collect();

        service.inspect(|service| self.set.aim_at(&service.revision));
        self.learn(&roster, service.is_some_and(|service| service.warm + ours.len() > 0));
        self.remove_ended(&roster, service).await?;

        let mut surplus = 0;
        if let Some(service) = service {
            let look = Look {
                oldest_job: ours.first().map(|job| job.id),
                longest_idle: roster
                    .spare()
                    .filter(|member| member.role == Role::Idle)
                    .map(|member| member.tenure)
                    .max(),
                running_in_pool: jobs.len() - waiting.len(),
                busy: roster.count(Role::Busy),
                spare: roster.spare().count(),
                total,
                is_stuck: roster
                    .spare()
                    .any(|it| it.pod.trouble.is_some() && it.tenure >= STUCK.min(orders.tuning.start_timeout)),
                most_to_start: self.most_to_start(&roster),
            };
            surplus = self.scale(orders, service, &look, &waiting, taken).await?;
        } else {
            self.shared.pools.withdraw(&self.identity.pool, &self.identity.uid);
        }

        self.describe(&roster, ours.len());

        let retirements = roster.retirements(surplus);
        let retirer = Retirer { client: &feed.client, pool };
        self.registrations = retirements.is_empty().then(|| known.clone());
        retirer.retire(&mut self.set, &retirements).await?;
        self.report.retired_predecessors = match orders.goal.predecessors() {
            Some(names) => retirer.retire_together(&known.predecessors).await?.then(|| names.clone()),
            None => None,
        };
        if let Some(service) = service.filter(|service| self.placeholder.as_ref() != Some(&service.capabilities)) {
            feed.client.ensure_placeholder(pool, &self.identity.placeholder(), &service.capabilities).await?;
            self.placeholder = Some(service.capabilities.clone());
        }
        // A registration that is busy without a pod can't be removed until the service gives up on its job.
        let is_over = keep == Keep::Nothing && pods.is_empty() && retirements.is_empty();
        self.report.departure = match agents.is_empty() {
            true => is_over.then_some(Departure::Clean),
            false => (is_over && known.read.elapsed() > PATIENCE).then_some(Departure::Blind),
        };
        Ok(())
    }

    /// Feeds the backoff and the metrics. One agent that comes online outweighs any that failed beside it.
    fn learn(&mut self, roster: &Roster, agents_are_wanted: bool) {
        let target = &self.identity.target;
        for member in &roster.members {
            let overdue =
                || format!("pod {} had no agent online within spec.builtin.startTimeoutSeconds", member.pod.name);
            let cause = member.false_start(agents_are_wanted).or_else(|| roster.is_overdue(member).then(overdue));
            if cause.is_some_and(|cause| self.set.note_false_start(member.pod, cause)) {
                self.shared.series.count_failure(target);
            }
            if let Some(seconds) = member.new_job.and_then(Job::seconds_waited) {
                self.shared.series.record_wait(target, seconds);
            }
        }
        // A clean exit that we never saw online may have been a job shorter than a poll. With no job left
        // waiting it most likely was, and no later agent would come to say so.
        let was_misjudged = !agents_are_wanted
            && roster
                .members
                .iter()
                .any(|member| member.has_ended_cleanly() && self.set.is_last_false_start(member.pod));
        if was_misjudged || roster.members.iter().any(|member| member.has_just_connected()) {
            self.set.note_success();
        }
    }

    fn describe(&mut self, roster: &Roster, queued: usize) {
        let [busy, idle, starting] = [Role::Busy, Role::Idle, Role::Starting].map(|role| roster.count(role));
        self.report.counts = Some(Counts { queued, busy, idle, starting });
        let stuck = roster.spare().find_map(|member| Some((&member.pod.name, member.pod.trouble.as_ref()?)));
        self.report.pod_problem = match (self.set.setback(), stuck) {
            (Some(Setback::Refused(cause)), _) => Some(Problem::waiting("PodsRefused", cause)),
            (Some(Setback::Failed(cause)), _) => Some(Problem::waiting("PodsFailing", cause)),
            (None, stuck) => stuck.map(|(name, why)| Problem::waiting("PodsCannotStart", format!("pod {name}: {why}"))),
        };
    }

    /// While pods fail, the last one stays for its logs.
    async fn remove_ended(&mut self, roster: &Roster<'_>, service: Option<&Service>) -> Result<(), ApiError> {
        let is_failing = service.is_some() && matches!(self.set.setback(), Some(Setback::Failed(_)));
        let ended =
            roster.members.iter().map(|member| member.pod).filter(|pod| pod.has_ended() && !pod.is_terminating());
        let ended: Vec<_> = ended.filter(|pod| !(is_failing && self.set.is_last_false_start(pod))).collect();
        // A sidecar may ignore SIGTERM, and would hold its quota for as long as a job may take.
        self.set.delete(&ended, Exit::Prompt).await.map(drop)
    }

    fn most_to_start(&self, roster: &Roster) -> Option<usize> {
        match self.set.setback() {
            _ if self.set.wait().is_some() || self.shared.is_settling() => Some(0),
            Some(Setback::Failed(_)) => Some(usize::from(roster.count(Role::Starting) == 0)),
            Some(Setback::Refused(_)) | None => None,
        }
    }

    /// Starts this target's share of agents, and returns how many it has too many.
    async fn scale(
        &mut self,
        orders: &Orders,
        service: &Service,
        look: &Look,
        waiting: &[&Job],
        taken: HashSet<i64>,
    ) -> Result<usize, ApiError> {
        let (tuning, now) = (&orders.tuning, Instant::now());
        self.report.held_back = self.sizing.observe(look, now);
        let offer = self.sizing.offer(look, service, tuning);
        let bid = Bid { offer, taken, expires: now + 2 * tuning.poll_interval + Duration::from_secs(120) };
        let share = self.shared.pools.claim(&self.identity.pool, &self.identity.uid, bid, waiting);
        let change = self.sizing.change(look, share, service, tuning, now);
        // A slow poll may have outlived these orders, and the fence that they relied on.
        // During a backoff nothing is asked for, which must not pass for a success.
        if self.set.wait().is_none() && self.orders.has_changed().is_ok_and(|changed| !changed) {
            self.set.create(&service.pod, &service.prefix, change.start).await?;
        }
        Ok(change.retire)
    }

    async fn conclude(&mut self, orders: &Orders, is_cut_off: bool, outcome: Result<(), Failure>) {
        let was_failing = self.failing_since.is_some();
        let has_failed = is_cut_off || matches!(outcome, Err(Failure::Azure(_)));
        self.failing_since = has_failed.then(|| self.failing_since.unwrap_or_else(Instant::now));
        if is_cut_off || outcome.is_err() {
            self.memory.forget_starts();
            self.shared.pools.suspend(&self.identity.pool, &self.identity.uid);
        }
        match outcome {
            Ok(()) => self.report.pool_problem = None,
            // One lost request is not news.
            Err(Failure::Azure(azure::Error::Unreachable(_))) if !was_failing && self.reports.borrow().is_some() => {
                return;
            }
            Err(Failure::Azure(error)) => self.report.pool_problem = Some(problem(&error)),
            Err(Failure::Api(error)) => {
                tracing::warn!("{error}");
                self.report.pod_problem = Some(Problem::waiting("ApiRequestFailed", error));
            }
        }
        if let Goal::Leave { deleting } = orders.goal {
            let is_hopeless = deleting
                || orders.access == Access::NoToken
                || self.report.pool_problem.as_ref().is_some_and(|it| it.class == Class::Stalled);
            if is_cut_off || (is_hopeless && self.failing_since.is_some_and(|since| since.elapsed() >= PATIENCE)) {
                self.leave_blind().await;
            }
        }
        if orders.goal.service().is_some() {
            self.shared.series.publish(&self.identity.target, &self.report);
        }
        if self.reports.send_replace(Some(self.report.clone())).as_ref() != Some(&self.report) {
            self.shared.queue.add(self.identity.target.clone());
        }
    }

    /// With no way to ask, each pod is left to find out for itself: its hook holds it while it has a job.
    async fn leave_blind(&mut self) {
        let (pods, _) = self.pods();
        let staying: Vec<_> = pods.iter().filter(|pod| !pod.is_terminating()).collect();
        if let Err(error) = self.set.delete(&staying, Exit::Graceful).await {
            tracing::warn!("{error}");
        }
        self.report.departure = pods.is_empty().then_some(Departure::Blind);
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.shared.pools.withdraw(&self.identity.pool, &self.identity.uid);
    }
}

/// Resolves when one of the target's pods is evicted, or may have been.
async fn eviction(evictions: &mut broadcast::Receiver<String>, target: &str) {
    while evictions.recv().await.is_ok_and(|owner| owner != target) {}
}

fn problem(error: &azure::Error) -> Problem {
    match error {
        azure::Error::Throttled | azure::Error::Unreachable(_) => Problem::waiting(error.reason(), error),
        _ => Problem::stalled(error.reason(), error),
    }
}
