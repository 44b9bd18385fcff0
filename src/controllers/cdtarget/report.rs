//! A target's status and Events.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde_json::json;

use super::apply::{Failure, NAME_CONFLICT, failed_reason};
use super::builtin::Standing;
use super::deployment::Sizing;
use super::plan::{Observed, Plan, Runner};
use super::reconciler::{POLL, Reconciler};
use super::resource::Resource;
use super::secrets::TOKEN_KEY;
use super::{CDTARGET, keda};
use crate::api::cdtarget::{AgentsStatus, CDTargetStatus, EgressStatus};
use crate::runtime::{Cached, Class, Conditions, Key, Problem, Severity};

/// What one pass found.
pub struct Findings {
    /// Why not every object is in place.
    failure: Option<Problem>,
    /// Why the target is not ready although they are.
    lack: Option<Problem>,
    details: Option<Details>,
    now: Timestamp,
}

struct Details {
    egress: EgressStatus,
    agents: AgentsStatus,
    queued_jobs: Option<i32>,
    verdicts: Vec<Verdict>,
}

/// A condition that does not decide `Ready`.
pub struct Verdict {
    name: &'static str,
    holds: bool,
    reason: &'static str,
    message: String,
    /// Its arrival gets an Event.
    warns: bool,
}

impl Verdict {
    pub fn new(name: &'static str, holds: bool, reason: &'static str, message: impl Into<String>) -> Self {
        Self { name, holds, reason, message: message.into(), warns: false }
    }

    pub fn warning(name: &'static str, problem: &Problem) -> Self {
        Self { warns: true, ..Self::new(name, false, problem.reason, &problem.message) }
    }

    pub fn held() -> Self {
        Self::new("Scaling", false, "Held", "no agent may start yet; see the condition Ready")
    }
}

impl Findings {
    /// For a pass that ended before there was a plan. The rest of the status stands.
    pub fn only(failure: Problem, now: Timestamp) -> Self {
        Self { failure: Some(failure), lack: None, details: None, now }
    }
}

impl Reconciler {
    pub fn findings(
        &self,
        resource: &Cached<Resource>,
        observed: &Observed,
        plan: &Plan,
        standing: &Standing,
        failure: Option<Problem>,
    ) -> Findings {
        let (key, egress) = (&resource.meta.key, &plan.egress.status);
        let live = self.deployments.cache.get(key).filter(|live| live.meta.is_controlled_by(&resource.meta));
        let live = live.as_ref().map(|live| &live.view.facts).or(observed.deployment);
        let is_builtin = observed.target.spec.is_builtin();
        let (agents, queued_jobs) = match live {
            _ if is_builtin => standing.counts(&resource.view.status),
            Some(live) => (AgentsStatus { total: live.replicas, ready: live.ready, busy: None, idle: None }, None),
            None => (AgentsStatus::default(), None),
        };
        let refused = live.and_then(|live| live.failure.as_ref()).map(|cause| Problem::waiting("PodsRefused", cause));
        let available = match if is_builtin { standing.pod_problem() } else { refused } {
            Some(problem) => Verdict::warning("AgentsAvailable", &problem),
            None if agents.total == 0 => {
                Verdict::new("AgentsAvailable", false, "ScaledToZero", "no agent is wanted now")
            }
            None if agents.ready == 0 => {
                Verdict::new("AgentsAvailable", false, "PodsNotReady", "no agent pod is ready yet")
            }
            None => Verdict::new("AgentsAvailable", true, "PodsReady", "agent pods are ready"),
        };
        let takeover = observed.old_selector.map(|_| {
            let message = "the policies keep cdtarget-operator's selector until the last of its pods has ended";
            Verdict::new("TakingOver", true, "OldPodsRemain", message)
        });
        let verdicts = [
            Some(available),
            takeover,
            self.scaling(observed, plan, standing),
            self.selector_sharing(resource),
            lookups(egress),
        ];
        let details =
            Details { egress: egress.clone(), agents, queued_jobs, verdicts: verdicts.into_iter().flatten().collect() };
        let failure = failure.or(plan.agents.as_ref().err().map(Problem::from));
        let lack = lack(observed, egress, &self.policy.key).or_else(|| standing.lack().filter(|_| is_builtin));
        Findings { failure, lack, details: Some(details), now: observed.now }
    }

    fn scaling(&self, observed: &Observed, plan: &Plan, standing: &Standing) -> Option<Verdict> {
        let Runner::Deployment { sizing, .. } = plan.agents.as_ref().ok()?.runner else {
            return Some(standing.scaling());
        };
        let crd = self.keda_crd.get(&Key::new("", keda::SCALED_OBJECT_CRD));
        let version = crd.as_ref().and_then(|crd| crd.meta.labels.get("app.kubernetes.io/version"));
        let (holds, reason, message): (_, _, String) = match (sizing, version) {
            _ if !observed.has_keda => (
                false,
                "KedaNotInstalled",
                "nothing scales the agents, because KEDA's CRDs are not installed; scaling starts when they are".into(),
            ),
            (Sizing::Fixed(_), _) => (false, "NoPool", "KEDA has no pool to watch; set spec.config.poolName".into()),
            (Sizing::Held, _) => return Some(Verdict::held()),
            (Sizing::Keda, Some(version)) if keda::stops_busy_agents(version) => (
                true,
                "KedaStopsBusyAgents",
                format!(
                    "KEDA {version} does not count running jobs, so it scales busy agents away; they finish their jobs first, but move to another release"
                ),
            ),
            (Sizing::Keda, _) => (true, "Keda", "KEDA scales the agents".into()),
        };
        Some(Verdict::new("Scaling", holds, reason, message))
    }

    fn selector_sharing(&self, resource: &Cached<Resource>) -> Option<Verdict> {
        let sharing = self.targets.indexed(self.targets.get(&resource.meta.key)?.selector_term().first()?);
        let other = &sharing.iter().find(|other| other.meta.key != resource.meta.key)?.meta.key.name;
        let message = format!(
            "CDTarget {other} has the same additionalSelector, so whatever selects those labels gets the agents of both; give each its own"
        );
        Some(Verdict::new("SelectorShared", true, "SharedSelector", message))
    }

    /// Writes the status if it changed, and an Event if readiness did. Returns the problem, for the queue.
    pub async fn report(&self, resource: &Cached<Resource>, findings: Findings) -> Result<(), Failure> {
        let (meta, earlier) = (&resource.meta, &resource.view.status);
        let Findings { failure, lack, details, now } = findings;
        let problem = failure.as_ref().or(lack.as_ref());
        let mut conditions = Conditions::new(&earlier.conditions, meta.generation, now);
        conditions.set_ready(problem, "Reconciled", "the policies and agents are in place");
        match &failure {
            Some(failure) => conditions.set("ReconcileSuccess", false, old_reason(failure), &failure.message),
            None => conditions.set("ReconcileSuccess", true, "OperatorSucceeded", "every object is in place"),
        }
        for verdict in details.iter().flat_map(|details| &details.verdicts) {
            conditions.set(verdict.name, verdict.holds, verdict.reason, &verdict.message);
        }
        if details.is_none() {
            conditions.keep_others();
        }
        let transition = conditions.transition("Ready").cloned();
        let mut status = CDTargetStatus {
            observed_generation: Some(meta.generation),
            conditions: conditions.finish(),
            ..earlier.clone()
        };
        let mut warnings = Vec::new();
        if let Some(Details { egress, agents, queued_jobs, verdicts }) = details {
            (status.egress, status.agents, status.queued_jobs) = (Some(egress), Some(agents), queued_jobs);
            warnings.extend(
                verdicts
                    .into_iter()
                    .filter(|it| it.warns && earlier.conditions.iter().all(|old| old.reason != it.reason)),
            );
        }

        self.metrics.set(&meta.key, &status);
        self.schedule(&meta.key, &status, problem, now);
        if status != *earlier {
            self.targets.record(&self.context.client.write_status(&CDTARGET, meta, &json!(status)).await?);
            if let Some(ready) = transition.filter(|_| meta.deleted.is_none()) {
                let severity = if problem.is_some_and(|it| it.class != Class::Waiting) {
                    Severity::Warning
                } else {
                    Severity::Normal
                };
                self.context.events.publish(&CDTARGET, meta, severity, &ready.reason, &ready.message).await;
            }
            for warning in warnings {
                self.context.events.publish(&CDTARGET, meta, Severity::Warning, warning.reason, &warning.message).await;
            }
        }
        failure.or(lack).map_or(Ok(()), |problem| Err(problem.into()))
    }

    /// Comes back for what no watch will report.
    fn schedule(&self, key: &Key, status: &CDTargetStatus, problem: Option<&Problem>, now: Timestamp) {
        if problem.is_some_and(|problem| problem.reason == NAME_CONFLICT) {
            self.queue.add_after(key.clone(), POLL * 3);
        }
        let retiring = status.egress.iter().flat_map(|egress| &egress.hosts).flat_map(|host| &host.retiring);
        if let Some(delay) = retiring.filter_map(|old| Duration::try_from(now.duration_until(old.until.0)).ok()).min() {
            self.queue.add_after(key.clone(), delay);
        }
    }
}

/// `ReconcileSuccess` has only cdtarget-operator's reasons.
fn old_reason(failure: &Problem) -> &'static str {
    match failure.reason {
        reason if reason.starts_with("Operand") => reason,
        // The message of a conflict starts with the kind.
        NAME_CONFLICT => failed_reason(failure.message.split(' ').next().unwrap_or_default()),
        _ => failed_reason("Deployment"),
    }
}

fn lack(observed: &Observed, egress: &EgressStatus, policy: &Key) -> Option<Problem> {
    let more = |count: usize| if count > 1 { format!(" (and {} more)", count - 1) } else { String::new() };
    if let Some(fault) = observed.policy.faults.first() {
        let more = more(observed.policy.faults.len());
        let message = format!("the admin's ConfigMap {policy} is broken, so nothing new is opened: {fault}{more}");
        return Some(Problem::stalled("InvalidPolicy", message));
    }
    if let Some(first) = egress.refused.first() {
        let message = format!("{}: {:?}: {}{}", first.field, first.entry, first.reason, more(egress.refused.len()));
        return Some(Problem::stalled("EntriesRefused", message));
    }
    if !observed.has_token() {
        let message = format!(
            "Secret {} has no {TOKEN_KEY}; put a personal access token there",
            observed.target.spec.token_ref.trim()
        );
        return Some(Problem::waiting("TokenMissing", message));
    }
    let unresolved = egress.hosts.iter().find(|host| host.addresses.is_empty())?;
    let cause = unresolved.error.as_deref().unwrap_or("it is being looked up");
    Some(Problem::waiting("HostNotResolved", format!("{} has no address yet: {cause}", unresolved.name)))
}

fn lookups(egress: &EgressStatus) -> Option<Verdict> {
    let failing = egress.hosts.iter().find_map(|host| Some((&host.name, host.error.as_ref()?)));
    Some(match failing {
        Some((name, error)) => Verdict::new(
            "HostsResolved",
            false,
            "LookupFailed",
            format!("{name}: {error}; its last answer, if any, stands"),
        ),
        None if egress.hosts.is_empty() || egress.hosts.iter().any(|host| host.addresses.is_empty()) => return None,
        None => Verdict::new("HostsResolved", true, "Resolved", "every host name has an answer"),
    })
}
