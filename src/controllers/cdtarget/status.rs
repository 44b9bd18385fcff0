//! A target's status and Events, as a pure function of what a pass saw and did.

use k8s_openapi::jiff::Timestamp;

use super::admin_policy::INVALID_POLICY;
use super::apply::Applied;
use super::builtin::BuiltinStatus;
use super::deployment::Replicas;
use super::failure::Failure;
use super::observe::{Observed, summary};
use super::secrets::{TOKEN_MISSING, missing_token_message};
use super::target::ValidTarget;
use super::{egress, keda};
use crate::api::cdtarget::{AgentsStatus, CDTargetStatus, Scaler};
use crate::fence::Findings;
use crate::runtime::{Class, Conditions, Event, Problem, Report};
use crate::scaler::Counts;

pub const ENTRIES_REFUSED: &str = "EntriesRefused";
pub const SCALED_TO_ZERO: &str = "ScaledToZero";
pub const KEDA_STOPS_BUSY_AGENTS: &str = "KedaStopsBusyAgents";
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
    // After a restart the status stands until the first poll, which queues the target again.
    let is_undisturbed = applied.failure.is_none() && fence_problem(observed, applied).is_none();
    if applied.builtin.is_resuming && is_undisturbed && earlier.observed_generation == Some(target.meta.generation) {
        return Update { report: earlier.clone().into(), problem: None };
    }
    let problem = applied.failure.clone().map(|it| it.problem).or_else(|| why_not_ready(target, observed, applied));
    let mut draft = Draft::new(target, problem.as_ref(), applied.failure.as_ref(), now);
    if let Some(ready) = draft.conditions.transition("Ready") {
        let needs_attention = problem.as_ref().is_some_and(|problem| problem.class != Class::Waiting);
        draft.events.push(if needs_attention { Event::warning } else { Event::normal }(&ready.reason, &ready.message));
    }

    let mut status = CDTargetStatus { egress: Some(egress::status(&applied.findings)), ..earlier.clone() };
    let is_builtin = target.scaler == Scaler::Builtin;
    let deployment = applied.deployment.as_ref().or(summary(&observed.deployment));
    if is_builtin {
        count_builtin_agents(&mut status, &applied.builtin);
        draft.set_available(&status, applied.builtin.worker.as_ref().and_then(|worker| worker.pod_problem.clone()));
    } else if observed.deployment.is_ok() {
        let counts =
            deployment.map(|live| AgentsStatus { total: live.replicas, ready: live.ready, busy: None, idle: None });
        (status.agents, status.queued_jobs) = (Some(counts.unwrap_or_default()), None);
        let refusal = deployment.and_then(|live| live.failure.as_ref());
        draft.set_available(&status, refusal.map(|cause| Problem::waiting("PodsRefused", cause)));
    } else {
        draft.conditions.keep(AVAILABLE);
    }
    if let Some(condition) = applied.condition {
        draft.conditions.set_true(condition.name, condition.reason, condition.message);
    }
    match applied.replicas {
        Some(replicas) => draft.set_keda_scaling(observed, replicas),
        None if applied.is_spec_invalid => {}
        None if is_builtin => draft.set_builtin_scaling(&applied.builtin),
        None => draft.conditions.keep(SCALING),
    }
    if let Some(other) = &observed.shares_selector_with {
        let message = format!(
            "CDTarget {other} has the same additionalSelector, so whatever selects those labels gets the agents of both; give each its own"
        );
        draft.conditions.set_true("SelectorShared", "SharedSelector", &message);
    }
    draft.set_hosts_resolved(&applied.findings);
    Update { report: draft.finish(target, status), problem }
}

/// For a pass that did not get to the agents. Only readiness changes, and no Event tells of it.
pub fn readiness_only(target: &ValidTarget, obstacle: Failure, now: Timestamp) -> Update {
    let mut draft = Draft::new(target, Some(&obstacle.problem), Some(&obstacle), now);
    draft.conditions.keep_others();
    Update { report: draft.finish(target, target.status.clone()), problem: Some(obstacle.problem) }
}

fn more(count: usize) -> String {
    if count > 1 { format!(" (and {} more)", count - 1) } else { String::new() }
}

/// Why the fence is not the one that this install's policy and the spec call for.
fn fence_problem(observed: &Observed, applied: &Applied) -> Option<Problem> {
    let faults = observed.policy.faults();
    let broken = faults.first().map(|fault| {
        let (key, more) = (&observed.policy_key, more(faults.len()));
        let message = format!("the admin's ConfigMap {key} is broken, so nothing new is opened: {fault}{more}");
        Problem::stalled(INVALID_POLICY, message)
    });
    applied.alteration.clone().or_else(|| observed.installs.problem()).or(broken)
}

/// Why a target whose objects are all in place is not ready.
fn why_not_ready(target: &ValidTarget, observed: &Observed, applied: &Applied) -> Option<Problem> {
    if let Some(problem) = fence_problem(observed, applied) {
        return Some(problem);
    }
    let Findings { refused, hosts, .. } = &applied.findings;
    if let Some(first) = refused.first() {
        let message = format!("{}: {:?}: {}{}", first.field, first.entry, first.reason, more(refused.len()));
        return Some(Problem::stalled(ENTRIES_REFUSED, message));
    }
    if let (Ok(spec), Ok(secrets)) = (&target.agents, &observed.secrets)
        && !secrets.can_sign_in(spec)
    {
        return Some(Problem::waiting(TOKEN_MISSING, missing_token_message(&spec.token_secret)));
    }
    if let Some((name, record)) = hosts.iter().find(|(_, record)| record.addresses.is_empty()) {
        let cause = record.error.as_deref().unwrap_or("it is being looked up");
        return Some(Problem::waiting("HostNotResolved", format!("{name} has no address yet: {cause}")));
    }
    let builtin = &applied.builtin;
    builtin.problem().filter(|problem| target.scaler == Scaler::Builtin && !passes_by_itself(builtin, problem))
}

/// An outage or throttling is no fault of the target's, and leaves it ready.
fn passes_by_itself(builtin: &BuiltinStatus, problem: &Problem) -> bool {
    problem.class == Class::Waiting && !builtin.is_connecting()
}

/// Without a poll to go by, the earlier counts stand.
fn count_builtin_agents(status: &mut CDTargetStatus, builtin: &BuiltinStatus) {
    let number = |count: usize| i32::try_from(count).unwrap_or(i32::MAX);
    match builtin.worker.as_ref().and_then(|worker| worker.counts) {
        None if builtin.is_active => drop(status.agents.get_or_insert_default()),
        None => (status.agents, status.queued_jobs) = (Some(AgentsStatus::default()), None),
        Some(Counts { queued, busy, idle, starting }) => {
            let (total, ready) = (number(busy + idle + starting), number(busy + idle));
            status.agents = Some(AgentsStatus { total, ready, busy: Some(number(busy)), idle: Some(number(idle)) });
            status.queued_jobs = Some(number(queued));
        }
    }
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

    /// Sets a condition that does not decide `Ready` to false, with an Event when that is news.
    fn warn(&mut self, name: &str, problem: &Problem) {
        self.conditions.set_false(name, problem.reason, &problem.message);
        self.events.extend(self.conditions.is_news(problem).then(|| Event::warning(problem.reason, &problem.message)));
    }

    fn set_available(&mut self, status: &CDTargetStatus, pod_problem: Option<Problem>) {
        let AgentsStatus { total, ready, .. } = status.agents.clone().unwrap_or_default();
        match pod_problem {
            Some(problem) => self.warn(AVAILABLE, &problem),
            None if total == 0 => self.conditions.set_false(AVAILABLE, SCALED_TO_ZERO, "no agent is wanted now"),
            None if ready == 0 => self.conditions.set_false(AVAILABLE, "PodsNotReady", "no agent pod is ready yet"),
            None => self.conditions.set_true(AVAILABLE, "PodsReady", "agent pods are ready"),
        }
    }

    fn set_held(&mut self) {
        self.conditions.set_false(SCALING, "Held", "no agent may start yet; see the condition Ready");
    }

    fn set_keda_scaling(&mut self, observed: &Observed, replicas: Replicas) {
        let Some(installed) = &observed.keda else {
            let message =
                "nothing scales the agents, because KEDA's CRDs are not installed; scaling starts when they are";
            return self.conditions.set_false(SCALING, "KedaNotInstalled", message);
        };
        match (replicas, &installed.version) {
            (Replicas::Fixed(_), _) => {
                self.conditions.set_false(SCALING, "NoPool", "KEDA has no pool to watch; set spec.config.poolName")
            }
            (Replicas::Held, _) => self.set_held(),
            (Replicas::ByKeda, Some(version)) if keda::stops_busy_agents(version) => {
                let message = format!(
                    "KEDA {version} does not count running jobs, so it scales busy agents away; they finish their jobs first, but move to another release"
                );
                self.conditions.set_true(SCALING, KEDA_STOPS_BUSY_AGENTS, &message);
            }
            (Replicas::ByKeda, _) => self.conditions.set_true(SCALING, "Keda", "KEDA scales the agents"),
        }
    }

    fn set_builtin_scaling(&mut self, builtin: &BuiltinStatus) {
        match builtin.problem() {
            _ if !builtin.is_serving => self.set_held(),
            Some(problem) if passes_by_itself(builtin, &problem) => self.warn(SCALING, &problem),
            Some(problem) => self.conditions.set_false(SCALING, problem.reason, &problem.message),
            None if builtin.worker.as_ref().is_some_and(|worker| worker.is_held_back) => {
                let message = "jobs wait beside an idle agent, as they do at the organization's limit of parallel jobs";
                self.conditions.set_true(SCALING, "ParallelJobLimit", message);
            }
            None => self.conditions.set_true(SCALING, "Builtin", "paddock starts an agent for each job"),
        }
    }

    fn set_hosts_resolved(&mut self, findings: &Findings) {
        let hosts = &findings.hosts;
        if let Some((name, error)) = hosts.iter().find_map(|(name, record)| Some((name, record.error.as_ref()?))) {
            let message = format!("{name}: {error}; its last answer, if any, stands");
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

#[cfg(test)]
mod tests {
    use k8s_openapi::jiff::SignedDuration;
    use serde_json::json;

    use super::*;
    use crate::azure;
    use crate::controllers::cdtarget::failure::Operand;
    use crate::controllers::cdtarget::plan::plan;
    use crate::controllers::cdtarget::secrets::Secrets;
    use crate::controllers::cdtarget::testing::{NOW, observed, target, unread};
    use crate::fence::PolicyState;
    use crate::runtime::{Halt, Kind, SyncError};
    use crate::scaler::ScalerStatus;

    /// After a pass in which every write succeeded.
    fn applied(target: &ValidTarget, observed: &Observed) -> Applied {
        let replicas = Some(Replicas::ByKeda).filter(|_| target.scaler == Scaler::Keda);
        Applied { findings: plan(target, observed, NOW).findings, replicas, ..Applied::default() }
    }

    fn polled(worker: ScalerStatus) -> Applied {
        let builtin =
            BuiltinStatus { is_serving: true, is_active: true, worker: Some(worker), ..BuiltinStatus::default() };
        Applied { builtin, ..Applied::default() }
    }

    fn condition(update: &Update, name: &str) -> String {
        let found = update.report.status.conditions.iter().find(|condition| condition.type_ == name);
        found.map(|condition| format!("{} {}", condition.status, condition.reason)).unwrap_or_default()
    }

    fn events(update: &Update) -> Vec<String> {
        update.report.events.iter().map(|event| format!("{:?} {}", event.severity, event.reason)).collect()
    }

    fn after(update: Update, target: ValidTarget) -> ValidTarget {
        ValidTarget { status: update.report.status, ..target }
    }

    #[test]
    fn the_same_pass_later_gives_the_same_status_and_no_event() {
        let web = target(json!({"ip": ["10.0.0.1"]}));
        let first = status(&web, &observed(), &applied(&web, &observed()), NOW);
        assert_eq!((condition(&first, "Ready"), events(&first)), ("True Reconciled".into(), vec![]));
        let web = after(first, web);
        let second = status(&web, &observed(), &applied(&web, &observed()), NOW + SignedDuration::from_hours(1));
        assert_eq!((&second.report.status, events(&second)), (&web.status, vec![]));
    }

    #[test]
    fn ready_names_the_cause_that_must_be_fixed_first() {
        let ready = |fields, observed: Observed| {
            let web = target(fields);
            condition(&status(&web, &observed, &applied(&web, &observed), NOW), "Ready")
        };
        let no_token = || Observed { secrets: Ok(Secrets::new(None, None, None)), ..observed() };
        let broken = Observed { policy: PolicyState::unreadable("gone").into(), ..no_token() };
        assert_eq!(ready(json!({"ip": ["nonsense"]}), broken), "False InvalidPolicy");
        assert_eq!(ready(json!({"ip": ["nonsense"]}), no_token()), "False EntriesRefused");
        assert_eq!(ready(json!({}), no_token()), "False TokenMissing");
        assert_eq!(ready(json!({"env": [{"name": "AZP_CLIENTID"}]}), no_token()), "True Reconciled");
    }

    #[test]
    fn a_taken_name_stalls_the_target_under_the_reason_of_its_kind_and_is_told_once() {
        let web = target(json!({}));
        let web = after(status(&web, &observed(), &applied(&web, &observed()), NOW), web);
        let taken = SyncError::Foreign { kind: Kind::new("v1", "ConfigMap", "configmaps"), key: web.config_key() };
        let Halt::Problem(failure) = Operand::ConfigMap.write_failed(taken) else { panic!("it is no conflict") };
        let failed = Applied { failure: Some(failure), ..applied(&web, &observed()) };
        let update = status(&web, &observed(), &failed, NOW);
        let conditions = ["Stalled", "ReconcileSuccess"].map(|name| condition(&update, name));
        assert_eq!(conditions, ["True NameConflict", "False OperandConfigMapFailed"]);
        assert_eq!(events(&update), ["Warning NameConflict"]);
        assert_eq!(events(&status(&after(update, web), &observed(), &failed, NOW)), [""; 0]);
    }

    #[test]
    fn an_unread_deployment_keeps_what_was_known_of_the_agents_and_not_of_the_fence() {
        let before = target(json!({"ip": ["10.0.0.1"]}));
        let web = after(status(&before, &observed(), &applied(&before, &observed()), NOW), target(json!({})));
        let observed = Observed { deployment: Err(unread()), ..observed() };
        let update = status(
            &web,
            &observed,
            &Applied { failure: Some(unread()), replicas: None, ..applied(&web, &observed) },
            NOW,
        );
        let conditions = ["Ready", SCALING].map(|name| condition(&update, name));
        assert_eq!(conditions, ["False OperandDeploymentNotAvailable", "True Keda"]);
        assert_eq!(update.report.status.egress.unwrap().addresses, 0);
    }

    #[test]
    fn an_outage_warns_and_leaves_a_target_ready_and_a_bad_token_does_not() {
        let web = target(json!({"scaler": "Builtin"}));
        let update = |error| {
            status(&web, &observed(), &polled(ScalerStatus { pool_error: Some(error), ..Default::default() }), NOW)
        };
        let outage = update(azure::Error::Throttled);
        assert_eq!(["Ready", SCALING].map(|name| condition(&outage, name)), ["True Reconciled", "False Throttled"]);
        assert_eq!(events(&outage), ["Warning Throttled"]);
        assert_eq!(condition(&update(azure::Error::Unauthorized(String::new())), "Ready"), "False TokenRejected");
    }

    #[test]
    fn after_a_restart_the_status_stands_until_the_first_poll_unless_the_spec_has_changed() {
        let web = target(json!({"scaler": "Builtin"}));
        let counts = Some(Counts { queued: 4, busy: 2, idle: 1, starting: 1 });
        let mut web =
            after(status(&web, &observed(), &polled(ScalerStatus { counts, ..Default::default() }), NOW), web);
        assert_eq!(web.status.agents, Some(AgentsStatus { total: 4, ready: 3, busy: Some(2), idle: Some(1) }));

        let builtin =
            BuiltinStatus { is_serving: true, is_active: true, is_resuming: true, ..BuiltinStatus::default() };
        let resuming = Applied { builtin, ..Applied::default() };
        assert_eq!(status(&web, &observed(), &resuming, NOW).report.status, web.status);
        web.meta.generation += 1;
        let edited = status(&web, &observed(), &resuming, NOW);
        assert_eq!(
            (condition(&edited, "Ready"), &edited.report.status.agents),
            ("False Connecting".into(), &web.status.agents)
        );
    }
}
