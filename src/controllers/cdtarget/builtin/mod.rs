//! Connects a target to the Builtin scaler: which pools it has agents in, and the credentials for calling them.

mod access;
mod pools;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::jiff::Timestamp;
use parking_lot::Mutex;
use url::Url;

pub use self::access::SERVER_NOT_ALLOWED;
use self::access::{Credentials, Precedent};
use self::pools::{Assignment, Situation};
use super::failure::Operand;
use super::secrets::Secrets;
use super::stored::Stored;
use super::target::{CONTROLLER_NAME, MOST_POOLS, POOLS_ANNOTATION, TARGET_LABEL, ValidTarget, label_value};
use super::{placeholder, proxy};
use crate::azure::Authorities;
use crate::fence::PolicyState;
use crate::runtime::{Children, Client, Context, Halt, InUse, Key, Problem, Resources, Stopwatches};
use crate::scaler::{Access, Connection, Counts, Goal, Scaler, ScalerStatus};

/// A deleted target waits this much longer than its pods' grace period, and no more.
const OVERTIME: Duration = Duration::from_secs(90);

pub struct Builtin {
    pub scaler: Scaler,
    client: Client,
    targets: Resources<Stored>,
    /// Only targets that have workers get a session, so that no other target's token is kept in memory.
    sessions: Mutex<HashMap<Key, Session>>,
    /// Keyed by digest, so that targets with the same certificates share them.
    authorities: InUse<[u8; 32], Authorities>,
    /// The UIDs of deleted targets.
    deletions: Stopwatches<String>,
}

#[derive(Clone)]
struct Session {
    target_uid: String,
    /// The digest of the Secrets that the credentials were read from.
    digest: String,
    credentials: Arc<Credentials>,
    /// The last connection that the admin's policy allowed.
    connection: Option<Connection>,
}

/// What the scaler does for a target.
#[derive(Debug, Default)]
pub struct BuiltinStatus {
    /// Everything that agents need in the cluster is in place.
    pub is_serving: bool,
    /// From the worker of the pool that the spec names, once it has tried the pool.
    pub worker: Option<ScalerStatus>,
    /// Why the operator may not call that pool.
    pub refusal: Option<Problem>,
    /// The stored status already describes that pool, but this process has not polled it yet, as happens after a
    /// restart.
    pub is_resuming: bool,
    /// That pool has answered at some time, and is recorded in the target.
    pub was_used: bool,
    /// None of the agents that this scaler replaces has a job, or can get one.
    pub are_predecessors_retired: bool,
    /// Pods or registrations may remain.
    pub is_active: bool,
}

impl BuiltinStatus {
    /// The status for a pass that failed before it could query the scaler.
    pub fn unknown() -> Self {
        Self { is_active: true, ..Self::default() }
    }

    pub fn is_connecting(&self) -> bool {
        self.is_serving && self.worker.is_none() && self.refusal.is_none()
    }

    /// The last poll found no agent, and none that was refused or failed.
    pub fn is_idle(&self) -> bool {
        let has_no_agent = |counts: Counts| counts.busy + counts.idle + counts.starting == 0;
        self.worker.as_ref().is_some_and(|it| it.pod_problem.is_none() && it.counts.is_some_and(has_no_agent))
    }

    /// Why the pool is not being polled.
    pub fn problem(&self) -> Option<Problem> {
        let connecting = || self.is_connecting().then(|| Problem::waiting("Connecting", "the pool is being looked up"));
        self.refusal.clone().or_else(|| self.worker.as_ref()?.pool_problem()).or_else(connecting)
    }
}

impl Builtin {
    pub fn start(context: &Context, targets: &Resources<Stored>, secrets: &Arc<Children<Secret>>) -> Self {
        let pod_selector = |target: &Key| format!("{TARGET_LABEL}={}", label_value(&target.name));
        let scaler = Scaler::start(context, CONTROLLER_NAME, &targets.queue, secrets, pod_selector);
        let (sessions, authorities, deletions) = Default::default();
        Self { scaler, client: context.client.clone(), targets: targets.clone(), sessions, authorities, deletions }
    }

    pub fn forget(&self, target: &Key) {
        self.scaler.forget(target);
        self.sessions.lock().remove(target);
        self.deletions.forget(target);
    }

    /// The Entra authority at which this process has verified the target's workload identity for KEDA's agents.
    pub fn signed_in_at(&self, target: &ValidTarget) -> Option<Url> {
        let pool = target.builtin.identity.as_ref().and(target.builtin.pool.as_ref())?.key();
        let proved = self.scaler.observe(&target.meta, self.client.now()).workers.remove(&pool)??.sign_in.proved?;
        let authority = proved.identity.authority.clone();
        (target.federation(&authority) == Some(proved)).then_some(authority)
    }

    /// Gives `goal` to the worker of the pool that the spec names, and has the target leave any other pool.
    /// `secrets` is `None` if they could not be read.
    pub async fn steer(
        &self,
        target: &ValidTarget,
        policy: &PolicyState,
        secrets: Option<&Secrets>,
        goal: Goal,
        now: Timestamp,
    ) -> Result<BuiltinStatus, Halt> {
        let (meta, recorded) = (&target.meta, target.recorded_pools.clone().unwrap_or_default());
        let group = self.scaler.observe(meta, now);
        if !goal.joins_pool() && recorded.is_empty() && group.workers.is_empty() && group.pools_with_pods.is_empty() {
            // An earlier target of this name may have left workers behind.
            self.forget(&meta.key);
            return Ok(BuiltinStatus::default());
        }
        let current = target.builtin.pool.as_ref().map(|pool| pool.key());
        let was_used = current.as_ref().is_some_and(|pool| recorded.contains(pool));
        let was_reached =
            current.as_ref().and_then(|pool| group.workers.get(pool)?.as_ref()).is_some_and(|it| it.was_reached);
        // KEDA works without our calls. So a pool that we cannot reach is not recorded, and does not delay deletion.
        let goal = match goal {
            Goal::Reserve(_) if !was_used && !was_reached && group.pools_with_pods.is_empty() => Goal::Probe,
            goal => goal,
        };
        if matches!(goal, Goal::Reserve(_)) {
            self.scaler.forget_metrics(&meta.key);
        }
        let mut session = self.session(target, secrets).await?;
        let access = match (&mut session, &target.builtin.pool) {
            (Some(session), Some(pool)) => {
                let precedent = Precedent { last: session.connection.as_ref(), was_used };
                let access = session.credentials.access(target, pool, policy, precedent).await;
                session.connection = if let Access::Granted(it) = &access { Some(Connection::clone(it)) } else { None };
                access
            }
            _ => Access::NoToken,
        };
        if access::uses_proxy_by_address(&access) {
            self.targets.queue.add_after(meta.key.clone(), proxy::RECHECK);
        }
        let is_overdue = self.enforce_deadline(target).await?;

        let mut status = BuiltinStatus {
            is_serving: goal.spec().is_some(),
            was_used,
            refusal: access::refusal(&access, &goal, target),
            ..BuiltinStatus::default()
        };
        let predecessors = goal.predecessors().cloned();
        let was_judged = goal.joins_pool() && (was_used || placeholder::has_failed(&target.status));
        let situation = Situation { target, policy, recorded: &recorded, group: &group, is_overdue };
        let Assignment { configs, events } = pools::assign(&situation, &access, goal);
        for event in events {
            self.targets.publish(meta, event).await;
        }
        if status.is_serving && status.refusal.is_none() && current.as_ref().is_some_and(|it| !configs.contains_key(it))
        {
            let message = format!(
                "the target is still leaving {MOST_POOLS} pools, which is the limit; it joins this pool once it has left one"
            );
            status.refusal = Some(Problem::transient("TooManyPools", message));
        }
        let joined = || configs.iter().filter(|(_, config)| config.goal != Goal::Probe).map(|(pool, _)| pool);
        if target.recorded_pools.is_some() && !joined().eq(&recorded) {
            self.targets.annotate(meta, POOLS_ANNOTATION, pools::annotation(joined()).as_deref()).await?;
        }

        status.is_active = joined().next().is_some();
        let polled = current.filter(|pool| configs.contains_key(pool));
        status.worker = polled.as_ref().and_then(|pool| group.workers.get(pool)?.clone());
        let awaits_first_poll = polled.is_some() && status.worker.is_none();
        status.is_resuming =
            was_judged && awaits_first_poll && status.refusal.is_none() && group.pods_unreadable.is_none();
        status.are_predecessors_retired =
            predecessors.is_some() && status.worker.as_ref().is_some_and(|it| it.retired_predecessors == predecessors);
        match session.filter(|_| !configs.is_empty()) {
            Some(session) => self.sessions.lock().insert(meta.key.clone(), session),
            None => self.sessions.lock().remove(&meta.key),
        };
        self.scaler.configure(meta, configs);
        match group.pods_unreadable.filter(|_| status.is_connecting()) {
            Some(cause) => Err(Problem::transient(Operand::Deployment.read_reason(), cause).into()),
            None => Ok(status),
        }
    }

    /// The target's credentials, read again if its Secrets have changed.
    async fn session(&self, target: &ValidTarget, secrets: Option<&Secrets>) -> Result<Option<Session>, Halt> {
        let known = self.sessions.lock().get(target.key()).filter(|it| it.target_uid == target.meta.uid).cloned();
        let Some(secrets) = secrets.filter(|now| known.as_ref().is_none_or(|known| known.digest != now.digest)) else {
            return Ok(known);
        };
        Ok(Some(Session {
            target_uid: target.meta.uid.clone(),
            digest: secrets.digest.clone(),
            credentials: Credentials::read(&self.client, target, &self.authorities).await?.into(),
            connection: known.and_then(|known| known.connection),
        }))
    }

    /// Kills the pods of a deleted target once the deadline has passed, and returns whether it has passed. The time
    /// counts from when this process saw the deletion, so clock skew cannot shorten it.
    async fn enforce_deadline(&self, target: &ValidTarget) -> Result<bool, Halt> {
        let deleted = target.meta.deleted.map(|_| target.meta.uid.clone());
        let Some(waited) = self.deletions.observe_one(target.key(), deleted) else { return Ok(false) };
        let left = target.builtin.grace.saturating_add(OVERTIME).saturating_sub(waited);
        match left.is_zero() {
            true => self.scaler.kill(&target.meta).await?,
            false => self.targets.queue.add_after(target.key().clone(), left),
        }
        Ok(left.is_zero())
    }
}
