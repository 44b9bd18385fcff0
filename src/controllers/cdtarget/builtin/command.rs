//! The reconcile's side: which workers a target needs, and their orders.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde_json::json;
use tokio::sync::watch;
use tracing::Instrument;

use super::super::CDTARGET;
use super::super::egress::Policy;
use super::super::pod::GRACE_SECONDS;
use super::super::target::{Target, given};
use super::Scaler;
use super::access::Credentials;
use super::identity::{Identity, POOL_ANNOTATION, pool_identity};
use super::orders::{Access, Departure, Goal, Orders, Report, Service, Tuning};
use super::pod::AgentPod;
use super::pool::Connection;
use super::worker::Worker;
use crate::api::cdtarget::{CDTargetSpec, DEFAULT_MAX_REPLICAS};
use crate::azure::Organization;
use crate::runtime::podset::{Exit, PodSet};
use crate::runtime::{ApiError, Meta, Problem, Severity, Task};

/// On the target: every pool in which it may have registrations. It is written before the first of them.
const POOLS_ANNOTATION: &str = "paddock/pools";
/// A deleted target waits this much longer than its pods' grace period, and no more.
const OVERTIME: Duration = Duration::from_secs(90);
/// A proxy's name is looked up again this often.
const PROXY_LOOKUP: Duration = Duration::from_secs(60);

/// What the reconcile wants of the scaler.
pub enum Duty<'a> {
    /// `predecessors` are the pods of the Deployment that the Keda scaler ran, while it exists.
    Serve { pod: &'a AgentPod, predecessors: Option<&'a [Meta]> },
    /// Something is amiss, so no agent starts.
    Hold,
    /// The target uses KEDA, has lost its fence, or is being deleted.
    Leave,
}

#[derive(Debug, Default)]
pub struct Standing {
    /// All on the cluster's side is in place for agents to start.
    pub is_serving: bool,
    /// About the pool that the spec names, once it has been tried.
    pub report: Option<Report>,
    /// Why the operator may not call that pool.
    pub refusal: Option<Problem>,
    /// No predecessor has a job, or can be handed one.
    pub predecessors_retired: bool,
    /// Pods or registrations may remain.
    pub is_active: bool,
}

/// One target's workers, by pool.
#[derive(Default)]
pub struct Crew {
    uid: String,
    workers: BTreeMap<String, Handle>,
    /// With the digest of the Secrets that they came from.
    credentials: Option<(String, Credentials)>,
    connection: Option<Connection>,
}

struct Handle {
    orders: watch::Sender<Orders>,
    reports: watch::Receiver<Option<Report>>,
    _task: Task,
}

impl Scaler {
    /// `secrets` is the digest of the target's Secrets, if they could be read.
    pub async fn command(
        &self,
        meta: &Meta,
        target: Target<'_>,
        (policy, secrets): (&Policy, Option<&str>),
        duty: Duty<'_>,
    ) -> Result<Standing, ApiError> {
        let crew = self.crews.lock().remove(&meta.key).filter(|crew| crew.uid == meta.uid);
        let mut crew = crew.unwrap_or_else(|| Crew { uid: meta.uid.clone(), ..Crew::default() });
        let standing = self.direct(&mut crew, meta, target, (policy, secrets), duty).await;
        if crew.workers.is_empty() {
            self.shared.series.forget(&meta.key);
        } else {
            self.crews.lock().insert(meta.key.clone(), crew);
        }
        standing
    }

    async fn direct(
        &self,
        crew: &mut Crew,
        meta: &Meta,
        target: Target<'_>,
        (policy, secrets): (&Policy, Option<&str>),
        duty: Duty<'_>,
    ) -> Result<Standing, ApiError> {
        let config = target.spec.config.as_ref();
        let named = config.and_then(|config| Some((Organization::parse(&config.url).ok()?, config.pool_name.trim())));
        let current = named.as_ref().map(|(organization, pool)| pool_identity(organization, pool));
        let recorded: BTreeSet<String> =
            meta.annotation(POOLS_ANNOTATION).and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default();
        let pods = self.shared.pods.indexed(&meta.uid);
        let mut pools: BTreeSet<_> = recorded.iter().chain(crew.workers.keys()).cloned().collect();
        // A pod that is stuck past its end must not bring back a pool that has been left.
        let living = pods.iter().filter(|pod| pod.view.gone_by.is_none_or(|time| Timestamp::now() < time));
        pools.extend(living.filter_map(|pod| pod.meta.annotation(POOL_ANNOTATION)).map(String::from));
        if pools.is_empty() && !matches!(duty, Duty::Serve { .. }) {
            return Ok(Standing::default());
        }

        let mut standing = Standing { is_serving: matches!(duty, Duty::Serve { .. }), ..Standing::default() };
        let access = match &named {
            Some((organization, pool)) => {
                let was_used = current.as_ref().is_some_and(|current| recorded.contains(current));
                self.access(crew, target, (organization, pool), was_used, (policy, secrets)).await?
            }
            None => Ok(None),
        };
        standing.refusal = access.as_ref().err().cloned();
        if matches!((&duty, &access), (Duty::Serve { .. }, Ok(Some(_)))) {
            pools.extend(current.clone());
        }
        let departed = self
            .departed(crew, meta, target.spec, |pool| matches!(duty, Duty::Leave) || current.as_deref() != Some(pool))
            .await?;
        pools.retain(|pool| !departed.contains(pool));
        if pools != recorded {
            let list = (!pools.is_empty()).then(|| json!(pools).to_string());
            let patch = json!({"metadata": {"uid": meta.uid, "annotations": {POOLS_ANNOTATION: list}}});
            self.shared.targets.record(&self.shared.context.client.merge_patch(&CDTARGET, &meta.key, &patch).await?);
        }
        crew.workers.retain(|pool, _| pools.contains(pool));

        for pool in &pools {
            let (identity, is_current) = (Identity::new(meta, pool), current.as_ref() == Some(pool));
            let goal = match duty {
                Duty::Serve { pod, predecessors } if is_current => {
                    Goal::Serve(service(meta, target.spec, &identity, pod, predecessors).into())
                }
                Duty::Hold => Goal::Hold,
                Duty::Serve { .. } | Duty::Leave => Goal::Leave { deleting: meta.deleted.is_some() },
            };
            let predecessors = goal.predecessors().cloned();
            let orders = Orders {
                access: access_to(pool, named.as_ref().map(|named| &named.0), &access, policy),
                goal,
                tuning: tuning(target.spec),
            };
            let handle = crew.workers.entry(pool.clone()).or_insert_with(|| self.spawn(identity, orders.clone()));
            handle.orders.send_if_modified(|held| std::mem::replace(held, orders.clone()) != orders);
            if is_current {
                standing.report = handle.reports.borrow().clone();
                let retired = standing.report.as_ref().and_then(|report| report.retired_predecessors.as_ref());
                standing.predecessors_retired = retired.is_some() && retired == predecessors.as_ref();
            }
        }
        standing.is_active = !pools.is_empty();
        Ok(standing)
    }

    async fn access(
        &self,
        crew: &mut Crew,
        target: Target<'_>,
        pool: (&Organization, &str),
        was_used: bool,
        (policy, secrets): (&Policy, Option<&str>),
    ) -> Result<Result<Option<Connection>, Problem>, ApiError> {
        if let Some(digest) = secrets.filter(|digest| crew.credentials.as_ref().is_none_or(|(read, _)| read != digest))
        {
            crew.credentials = Some((digest.to_owned(), Credentials::read(&self.shared.context.client, target).await?));
        }
        let Some((_, credentials)) = &crew.credentials else { return Ok(Ok(None)) };
        let access = credentials.connection(target, pool, policy, (crew.connection.as_ref(), was_used)).await;
        crew.connection = access.clone().ok().flatten();
        if crew.connection.iter().flat_map(|it| &it.route.proxy).any(|proxy| !proxy.addresses.is_empty()) {
            self.shared.queue.add_after(target.key.clone(), PROXY_LOOKUP);
        }
        Ok(access)
    }

    /// The pools that the target has finished leaving. Past its deadline, a deleted target has left them all.
    async fn departed(
        &self,
        crew: &Crew,
        meta: &Meta,
        spec: &CDTargetSpec,
        is_leaving: impl Fn(&str) -> bool,
    ) -> Result<BTreeSet<String>, ApiError> {
        let grace = spec.pod_template.as_ref().and_then(|own| own["spec"]["terminationGracePeriodSeconds"].as_u64());
        let patience = Duration::from_secs(grace.unwrap_or(GRACE_SECONDS.into())).saturating_add(OVERTIME);
        let waited =
            meta.deleted.map(|deleted| Timestamp::now().duration_since(deleted).try_into().unwrap_or_default());
        let is_overdue = waited.is_some_and(|waited: Duration| waited >= patience);
        if is_overdue {
            let mut set = PodSet::new(&self.shared.context.client, &self.shared.pods, &meta.key.namespace);
            let pods = set.observe(self.shared.pods.indexed(&meta.uid).iter().map(AsRef::as_ref));
            set.delete(&pods.iter().collect::<Vec<_>>(), Exit::Prompt).await?;
        } else if let Some(waited) = waited {
            self.shared.queue.add_after(meta.key.clone(), patience - waited);
        }

        let mut departed = BTreeSet::new();
        for (pool, handle) in crew.workers.iter().filter(|(pool, _)| is_leaving(pool)) {
            let departure = handle.reports.borrow().as_ref().and_then(|report| report.departure);
            let Some(departure) = departure.or(is_overdue.then_some(Departure::Blind)) else { continue };
            if departure == Departure::Blind {
                let names = Identity::new(meta, pool).tag().to_owned();
                let message =
                    format!("could not clean up the pool at {pool}; remove its agents whose names hold {names}");
                self.shared
                    .context
                    .events
                    .publish(&CDTARGET, meta, Severity::Warning, "RegistrationsLeft", &message)
                    .await;
            }
            departed.insert(pool.clone());
        }
        Ok(departed)
    }

    fn spawn(&self, identity: Identity, orders: Orders) -> Handle {
        let span = tracing::info_span!(parent: None, "scaler", object = %identity.target);
        let ((orders, inbox), (outbox, reports)) = (watch::channel(orders), watch::channel(None));
        let worker = Worker::new(self.shared.clone(), identity, inbox, outbox);
        Handle { orders, reports, _task: Task::spawn(worker.run().instrument(span)) }
    }
}

/// The spec's token serves a former pool of the same organization, and is never sent to another.
fn access_to(
    pool: &str,
    named: Option<&Organization>,
    access: &Result<Option<Connection>, Problem>,
    policy: &Policy,
) -> Access {
    let (organization, name) = pool.split_once(' ').unwrap_or_default();
    let is_former = named.is_none_or(|named| named.identity() != organization);
    let is_forbidden = |former: Organization| policy.knows_servers && !policy.allows_server(former.url());
    match access {
        _ if is_former && Organization::parse(organization).is_ok_and(is_forbidden) => Access::Denied,
        _ if is_former => Access::NoToken,
        Ok(Some(own)) if own.pool.to_lowercase() == name => Access::Granted(own.clone().into()),
        Ok(Some(own)) => Access::Granted(Connection { pool: name.to_owned(), ..own.clone() }.into()),
        Ok(None) => Access::NoToken,
        Err(_) => Access::Denied,
    }
}

fn service(
    meta: &Meta,
    spec: &CDTargetSpec,
    identity: &Identity,
    pod: &AgentPod,
    predecessors: Option<&[Meta]>,
) -> Service {
    let mut object = pod.object.clone();
    object["metadata"]["ownerReferences"] = json!([meta.controller_reference(&CDTARGET)]);
    object["metadata"]["annotations"][POOL_ANNOTATION] = json!(identity.pool);
    let count = |count: i32| usize::try_from(count).unwrap_or_default();
    Service {
        pod: object,
        prefix: identity
            .prefix(spec.config.as_ref().and_then(|config| given(&config.agent_name)).unwrap_or(&meta.key.name)),
        revision: pod.revision.clone(),
        capabilities: pod.capabilities.clone(),
        warm: count(spec.min_replica_count.unwrap_or(0)),
        most: count(spec.max_replica_count.unwrap_or(DEFAULT_MAX_REPLICAS)),
        // Their agents' names end in one or the other.
        predecessors: predecessors
            .map(|pods| pods.iter().flat_map(|pod| [pod.key.name.clone(), pod.uid.clone()]).collect()),
    }
}

fn tuning(spec: &CDTargetSpec) -> Tuning {
    let builtin = spec.builtin.clone().unwrap_or_default();
    let number = |given: Option<i32>, default, least| given.unwrap_or(default).max(least).unsigned_abs();
    let seconds = |given, default, least| Duration::from_secs(number(given, default, least).into());
    Tuning {
        poll_interval: seconds(builtin.poll_interval_seconds, 2, 1),
        idle_timeout: seconds(builtin.idle_timeout_seconds, 30, 0),
        start_timeout: seconds(builtin.start_timeout_seconds, 600, 1),
        burst: number(builtin.burst, 10, 1) as usize,
    }
}
