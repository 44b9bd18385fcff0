//! The statuses and metrics of CDTargetPolicies and EgressGrants.
//!
//! Every install sees all of them, and reports on those that concern a namespace that it serves.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use serde_json::Map;

use super::admin_policy::INVALID_POLICY;
use super::inheritance;
use super::limits::{NO_POLICY, ReadGrant, ReadPolicy, Source};
use super::services::Services;
use crate::api::cdtarget_policy::CDTargetPolicyStatus;
use crate::api::egress_grant::EgressGrantStatus;
use crate::fence::{self, Grant, Selection};
use crate::runtime::{Cached, Concurrency, Conditions, Context, Halt, Key, Precondition, Problem, Scope};

const WARN_AHEAD: SignedDuration = SignedDuration::from_hours(24);
/// Changes that come close together are counted once.
const GATHER: Duration = Duration::from_millis(200);

type GrantLabels = [(&'static str, String); 2];

pub struct Reporter<'a> {
    services: &'a Services,
    scope: Scope,
    policy_ready: Family<[(&'static str, String); 1], Gauge>,
    grant_expiry: Family<GrantLabels, Gauge>,
    grant_expiring: Family<GrantLabels, Gauge>,
    /// By the grant's name, the labels of its series.
    grant_series: Mutex<BTreeMap<String, GrantLabels>>,
}

/// Where one policy is in force.
#[derive(Default)]
struct Census {
    namespaces: Vec<String>,
    /// It selects a namespace that this install serves.
    is_ours: bool,
    tie: Option<String>,
}

impl<'a> Reporter<'a> {
    pub fn start(context: &Context, services: &'a Services) -> Self {
        let (policy_ready, grant_expiry, grant_expiring, grant_series) = Default::default();
        let this =
            Self { services, scope: context.scope.clone(), policy_ready, grant_expiry, grant_expiring, grant_series };
        let metrics = &context.metrics;
        metrics.register("paddock_team_policy_ready", "1 if the CDTargetPolicy is Ready", this.policy_ready.clone());
        metrics.register(
            "paddock_grant_expiry_timestamp_seconds",
            "When an EgressGrant expires",
            this.grant_expiry.clone(),
        );
        metrics.register("paddock_grant_expiring", "1 in the last day of an EgressGrant", this.grant_expiring.clone());

        let rulebook = &services.sources.rulebook;
        let (policies, grants) = (rulebook.policies.clone(), rulebook.grants.clone());
        let recount = move |namespace: &str| {
            if policies.cache.count_in("") > 0 {
                policies.queue.add_after(Key::default(), GATHER);
            }
            let concerned = if namespace.is_empty() { grants.cache.all() } else { grants.cache.indexed(namespace) };
            concerned.iter().for_each(|grant| grants.queue.add_after(grant.meta.key.clone(), GATHER));
        };
        let (on_target, on_namespace, on_policy) = (recount.clone(), recount.clone(), recount.clone());
        services.targets.cache.on_change(move |change| {
            if let (Some(only), None) | (None, Some(only)) = (&change.old, &change.new) {
                on_target(&only.meta.key.namespace);
            }
        });
        rulebook.namespaces.on_change(move |change| change.states().for_each(|it| on_namespace(&it.meta.key.name)));
        rulebook.policies.cache.on_change(move |change| {
            if change.is_edit() {
                on_policy("");
            }
        });
        services.sources.policy.cache().on_any_change(move || recount(""));
        this
    }

    /// Runs until cancelled.
    pub async fn run(&self) {
        let rulebook = &self.services.sources.rulebook;
        tokio::join!(
            rulebook.policies.run(Concurrency::at_most(1), |key| self.on_policies(key)),
            rulebook.grants.run(Concurrency::at_most(4), |key| self.on_grant(key)),
        );
    }

    /// Where one policy applies depends on all the others, so they are counted together, under the empty key.
    async fn on_policies(&self, key: Key) -> Result<(), Halt> {
        let rulebook = &self.services.sources.rulebook;
        if key != Key::default() {
            if rulebook.policies.cache.get(&key).is_none() {
                self.policy_ready.remove(&[("name", key.name)]);
            }
            rulebook.policies.queue.add_after(Key::default(), GATHER);
            return Ok(());
        }
        let policies = rulebook.policies.cache.all();
        let mut counted = self.count(&policies);
        let mut outcome = Ok(());
        for policy in &policies {
            let census = counted.remove(&policy.meta.key.name).unwrap_or_default();
            outcome = outcome.and(self.report_policy(policy, census).await);
        }
        outcome
    }

    fn count(&self, policies: &[Arc<Cached<ReadPolicy>>]) -> BTreeMap<String, Census> {
        let mut counted = BTreeMap::<String, Census>::new();
        for namespace in self.services.sources.rulebook.namespaces.all() {
            let (name, labels) = (&namespace.meta.key.name, namespace.meta.labels.to_map());
            let selecting = policies.iter().map(|it| &it.view.policy).filter(|policy| policy.selects(&labels));
            for policy in selecting.clone() {
                counted.entry(policy.name.clone()).or_default().is_ours |= self.scope.contains(name);
            }
            let selection = fence::select(selecting, &labels);
            for policy in selection.policies() {
                let census = counted.entry(policy.name.clone()).or_default();
                if let Selection::Tie(tied) = &selection {
                    let rival = tied.iter().find(|other| other.name != policy.name).map_or("", |other| &other.name);
                    census.tie.get_or_insert_with(|| {
                        format!("CDTargetPolicy {rival} selects namespace {name} with the same priority, so nothing new is opened there; raise one policy's priority")
                    });
                } else {
                    census.namespaces.push(name.clone());
                }
            }
        }
        counted
    }

    async fn report_policy(&self, policy: &Cached<ReadPolicy>, census: Census) -> Result<(), Halt> {
        let (Services { targets, client, sources, .. }, ReadPolicy { status: stored, defaults, .. }) =
            (self.services, &policy.view);
        if !census.is_ours
            && self.scope != Scope::All
            && !stored.targets_by_namespace.keys().any(|it| self.scope.contains(it))
        {
            return Ok(());
        }
        let fault = policy.view.policy.faults().first().map(fence::Fault::in_spec);
        let fault = fault.or_else(|| inheritance::check(defaults.as_ref()?).err().map(|invalid| invalid.to_string()));
        let problem = (fault.map(|fault| Problem::stalled("InvalidSpec", fault)))
            .or_else(|| sources.rulebook.why_undecided().map(|cause| Problem::transient("NotRead", cause)))
            .or_else(|| census.tie.map(|tie| Problem::stalled("Tie", tie)));
        self.policy_ready.get_or_create(&[("name", policy.meta.key.name.clone())]).set(problem.is_none().into());
        let mut conditions = Conditions::new(&stored.conditions, policy.meta.generation, client.now());
        conditions.set_ready(problem.as_ref(), "InForce", "the policy applies wherever it has the highest priority");
        // Another install counts the namespaces that this one does not serve.
        let count = |namespace: &String| match self.scope.contains(namespace) {
            true => targets.cache.count_in(namespace).try_into().unwrap_or(i32::MAX),
            false => stored.targets_by_namespace.get(namespace).copied().unwrap_or(0),
        };
        let counts = census.namespaces.iter().map(|namespace| (namespace.clone(), count(namespace)));
        let targets_by_namespace: BTreeMap<_, _> = counts.filter(|(_, count)| *count > 0).collect();
        let status = CDTargetPolicyStatus {
            observed_generation: policy.meta.generation,
            conditions: conditions.finish(),
            namespaces: census.namespaces.len().try_into().unwrap_or(i32::MAX),
            targets: targets_by_namespace.values().fold(0, |sum, count| sum.saturating_add(*count)),
            targets_by_namespace,
        };
        sources
            .rulebook
            .policies
            .report_if(&policy.meta, Precondition::SameVersion, stored, status.into(), Map::new())
            .await?;
        problem.filter(|problem| !problem.needs_a_person()).map_or(Ok(()), |problem| Err(problem.into()))
    }

    async fn on_grant(&self, key: Key) -> Result<(), Halt> {
        let (grants, now) = (&self.services.sources.rulebook.grants, self.services.client.now());
        let read = grants.cache.get(&key).filter(|grant| self.scope.contains(&grant.view.namespace));
        self.publish_expiry(&key, read.as_ref().map(|grant| &grant.view), now);
        let Some(read) = read else { return Ok(()) };
        let ReadGrant { namespace, grant, status: stored, .. } = &read.view;
        let in_namespace = self.services.targets.cache.all_in(namespace);
        let targets: Vec<_> = in_namespace.iter().map(|it| &it.meta.key).filter(|key| read.view.is_for(key)).collect();
        let verdict = match grant {
            Err(invalid) => Err(Problem::stalled("InvalidSpec", invalid)),
            Ok(grant) if grant.expires <= now => {
                Err(Problem::waiting("Expired", format!("it expired at {}", grant.expires)))
            }
            Ok(grant) => {
                let times = [grant.expires.saturating_sub(WARN_AHEAD).unwrap_or(now), grant.expires];
                times
                    .into_iter()
                    .filter(|time| *time > now)
                    .for_each(|time| grants.queue.add_at(key.clone(), time, now));
                self.judge(grant, targets.first().copied(), now).ok_or(Halt::Loading)?
            }
        };
        let mut conditions = Conditions::new(&stored.conditions, read.meta.generation, now);
        match verdict {
            Ok((reason, message)) => conditions.set_true("Active", reason, &message),
            Err(problem) => conditions.set_false("Active", problem.reason, &problem.message),
        }
        let (conditions, targets) = (conditions.finish(), targets.len().try_into().unwrap_or(i32::MAX));
        let status = EgressGrantStatus { observed_generation: read.meta.generation, conditions, targets };
        grants.report(&read.meta, stored, status.into()).await
    }

    /// The reason and the message of a grant that has not expired. `None` while the limits are not known yet.
    fn judge(
        &self,
        grant: &Grant,
        target: Option<&Key>,
        now: Timestamp,
    ) -> Option<Result<(&'static str, String), Problem>> {
        let Some(target) = target else {
            return Some(Err(Problem::waiting("NoTarget", "no CDTarget has this namespace and name")));
        };
        let limits = self.services.sources.rulebook.limits(&self.services.sources.policy, target, now)?;
        Some(match limits.policy.valid().map(|policy| grant.obstacle(policy)) {
            _ if limits.source == Source::Nothing => {
                Err(Problem::waiting(NO_POLICY, "no CDTargetPolicy selects the namespace, and requirePolicy is set"))
            }
            None => Err(Problem::waiting(INVALID_POLICY, "the namespace's policy is broken, so nothing new is opened")),
            Some(Some(obstacle)) => Ok(("Restricted", obstacle)),
            Some(None) => Ok(("Open", format!("it expires at {}", grant.expires))),
        })
    }

    /// Only a grant that is still open has series.
    fn publish_expiry(&self, key: &Key, read: Option<&ReadGrant>, now: Timestamp) {
        let mut series = self.grant_series.lock();
        if let Some(labels) = series.remove(&key.name) {
            self.grant_expiry.remove(&labels);
            self.grant_expiring.remove(&labels);
        }
        let Some((read, grant)) = read.and_then(|read| Some((read, read.grant.as_ref().ok()?))) else { return };
        if now < grant.expires {
            let labels = [("namespace", read.namespace.clone()), ("name", key.name.clone())];
            self.grant_expiry.get_or_create(&labels).set(grant.expires.as_second());
            self.grant_expiring.get_or_create(&labels).set((now.duration_until(grant.expires) <= WARN_AHEAD).into());
            series.insert(key.name.clone(), labels);
        }
    }
}
