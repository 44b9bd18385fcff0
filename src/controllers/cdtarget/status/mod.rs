//! A target's status and Events, as a pure function of what a pass saw and did.

mod agents;
mod policy;
mod readiness;
mod scaling;
#[cfg(test)]
mod tests;
mod verdict;
mod waiting;

use k8s_openapi::jiff::Timestamp;

use self::agents::{Agents, number};
pub use self::readiness::ENTRIES_REFUSED;
use self::readiness::{fence_problem, why_not_ready};
pub use self::scaling::{KEDA_STOPS_BUSY_AGENTS, PARALLEL_JOB_LIMIT};
use self::verdict::Verdict;
pub use self::waiting::JOBS_WAITING;
use super::apply::Applied;
use super::egress;
use super::failure::Failure;
use super::observe::Observed;
use super::placeholder::PLACEHOLDER;
use super::target::ValidTarget;
use super::warnings::{self, CACHE_UNAVAILABLE, RENEWAL_FAILING, SELECTOR_SHARED, WARNINGS};
use crate::api::cdtarget::{CDTargetStatus, CacheStatus};
use crate::fence::Findings;
use crate::runtime::{Class, Conditions, Event, Problem, Report};
use crate::scaler::CacheReport;

const AVAILABLE: &str = "AgentsAvailable";
const SCALING: &str = "Scaling";

pub struct Update {
    pub report: Report<CDTargetStatus>,
    /// Why the target is not ready. Its class tells the queue whether to come back.
    pub problem: Option<Problem>,
}

/// The conditions so far, and the Events that go with them.
struct Draft<'a> {
    conditions: Conditions<'a>,
    events: Vec<Event>,
}

pub fn status(target: &ValidTarget, observed: &Observed, applied: &Applied, now: Timestamp) -> Update {
    let earlier = &target.status;
    // After a restart the status is left unchanged until the first poll, which queues the target again.
    let is_undisturbed =
        applied.failure.is_none() && applied.gateway_outage.is_none() && fence_problem(observed, applied).is_none();
    if applied.builtin.is_resuming && is_undisturbed && earlier.observed_generation == Some(target.meta.generation) {
        return Update { report: earlier.clone().into(), problem: None };
    }
    let agents = Agents::of(target, observed, applied);
    let failure = applied.failure.as_ref();
    let problem =
        failure.map(|it| it.problem.clone()).or_else(|| why_not_ready(target, observed, applied, agents.as_ref()));
    let mut draft = Draft::new(target, problem.as_ref(), failure, now);
    if let Some(ready) = draft.conditions.transition("Ready") {
        let needs_attention = problem.as_ref().is_some_and(|problem| problem.class != Class::Waiting);
        draft.events.push(if needs_attention { Event::warning } else { Event::normal }(&ready.reason, &ready.message));
    }

    let mut status = CDTargetStatus { egress: Some(egress::status(&applied.findings)), ..earlier.clone() };
    status.policy = Some(policy::status(target, observed, &applied.findings));
    let cache = cache_report(target, applied);
    status.cache = cache.map(|it| CacheStatus { claims: number(it.claims), lent: number(it.lent) });
    match &agents {
        Some(agents) => {
            (status.agents, status.queued_jobs) = (Some(agents.counts.clone()), agents.queued);
            draft.set(AVAILABLE, agents.availability());
        }
        None => draft.conditions.keep(AVAILABLE),
    }
    if let Some(condition) = applied.condition {
        draft.conditions.set_true(condition.name, condition.reason, condition.message);
    }
    draft.set(SCALING, scaling::scaling(target, observed, applied));
    draft.set(PLACEHOLDER, scaling::placeholder(target, applied));
    draft.set(JOBS_WAITING, waiting::jobs_waiting(target, observed, applied, agents.as_ref()));
    draft.set_warnings(observed, applied, cache);
    draft.set_hosts_resolved(&applied.findings);
    Update { report: draft.finish(target, status), problem }
}

/// For a pass that stopped before it reached the agents. Only readiness changes, and no Event is published.
pub fn readiness_only(target: &ValidTarget, obstacle: Failure, now: Timestamp) -> Update {
    let mut draft = Draft::new(target, Some(&obstacle.problem), Some(&obstacle), now);
    draft.conditions.keep_others();
    Update { report: draft.finish(target, target.status.clone()), problem: Some(obstacle.problem) }
}

/// Existing claims are still reported while the spec is invalid.
fn cache_report<'a>(target: &ValidTarget, applied: &'a Applied) -> Option<&'a CacheReport> {
    let report = applied.builtin.worker.as_ref()?.cache.as_ref()?;
    (report.claims > 0 || target.agents.as_ref().is_ok_and(|spec| spec.cache.is_some())).then_some(report)
}

impl<'a> Draft<'a> {
    fn new(target: &'a ValidTarget, problem: Option<&Problem>, failure: Option<&Failure>, now: Timestamp) -> Self {
        let mut conditions = Conditions::new(&target.status.conditions, target.meta.generation, now);
        conditions.set_ready(problem, "Reconciled", "the policies and agents are in place");
        match failure {
            Some(failure) => conditions.set_false("ReconcileSuccess", failure.operand_reason, &failure.problem.message),
            None => conditions.set_true("ReconcileSuccess", "OperatorSucceeded", "every object is in place"),
        }
        Self { conditions, events: Vec::new() }
    }

    fn set(&mut self, name: &str, verdict: Verdict) {
        match verdict {
            Verdict::Absent => {}
            Verdict::Unchanged => self.conditions.keep(name),
            Verdict::True { reason, message } => self.conditions.set_true(name, reason, &message),
            Verdict::False { reason, message } => self.conditions.set_false(name, reason, &message),
            Verdict::Trouble(problem) => {
                self.conditions.set_false(name, problem.reason, &problem.message);
                if self.conditions.is_news(&problem) && self.events.iter().all(|told| told.reason != problem.reason) {
                    self.events.push(Event::warning(problem.reason, &problem.message));
                }
            }
        }
    }

    fn set_warnings(&mut self, observed: &Observed, applied: &Applied, cache: Option<&CacheReport>) {
        if applied.warnings.is_none() && !applied.is_spec_invalid {
            let is_judged_below = |name: &&str| [SELECTOR_SHARED, CACHE_UNAVAILABLE, RENEWAL_FAILING].contains(name);
            WARNINGS.iter().filter(|name| !is_judged_below(name)).for_each(|name| self.conditions.keep(name));
        }
        let shared = observed.shares_selector_with.as_deref().map(warnings::shared_selector);
        let cache = cache.and_then(|cache| cache.trouble.as_deref()).map(warnings::unavailable_cache);
        let renewal = applied.builtin.worker.as_ref().and_then(|worker| worker.sign_in.renewal_failure.as_ref());
        let renewal = renewal.map(warnings::failing_renewal);
        for warning in applied.warnings.iter().flatten().chain(&shared).chain(&cache).chain(&renewal) {
            self.conditions.set_true(warning.condition, warning.reason, &warning.message);
        }
    }

    fn set_hosts_resolved(&mut self, findings: &Findings) {
        let hosts = &findings.hosts;
        if let Some((name, error)) = hosts.iter().find_map(|(name, record)| Some((name, record.error.as_ref()?))) {
            let message = format!("{name}: {error}; its last answer, if any, remains in effect");
            self.conditions.set_false("HostsResolved", "LookupFailed", &message);
        } else if !hosts.is_empty() && hosts.values().all(|record| !record.addresses.is_empty()) {
            self.conditions.set_true("HostsResolved", "Resolved", "every host name has an answer");
        }
    }

    fn finish(self, target: &ValidTarget, status: CDTargetStatus) -> Report<CDTargetStatus> {
        let (observed_generation, conditions) = (Some(target.meta.generation), self.conditions.finish());
        Report { status: CDTargetStatus { observed_generation, conditions, ..status }, events: self.events }
    }
}
