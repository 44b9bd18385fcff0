//! The status of whole passes.

use k8s_openapi::jiff::SignedDuration;
use serde_json::json;

use super::*;
use crate::api::cdtarget::{AgentsStatus, Scaler};
use crate::azure;
use crate::controllers::cdtarget::builtin::BuiltinStatus;
use crate::controllers::cdtarget::deployment::Replicas;
use crate::controllers::cdtarget::failure::Operand;
use crate::controllers::cdtarget::plan::plan;
use crate::controllers::cdtarget::secrets::Secrets;
use crate::controllers::cdtarget::testing::{NOW, observed, target, unread};
use crate::fence::PolicyState;
use crate::runtime::{Halt, Kind, SyncError};
use crate::scaler::{Counts, ScalerStatus};

/// After a pass in which every write succeeded.
fn applied(target: &ValidTarget, observed: &Observed) -> Applied {
    let replicas = Some(Replicas::ByKeda).filter(|_| target.scaler == Scaler::Keda);
    Applied { findings: plan(target, observed, NOW).findings, replicas, ..Applied::default() }
}

fn polled(worker: ScalerStatus) -> Applied {
    let builtin = BuiltinStatus { is_serving: true, is_active: true, worker: Some(worker), ..BuiltinStatus::default() };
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
    let update =
        status(&web, &observed, &Applied { failure: Some(unread()), replicas: None, ..applied(&web, &observed) }, NOW);
    let conditions = ["Ready", SCALING].map(|name| condition(&update, name));
    assert_eq!(conditions, ["False OperandDeploymentNotAvailable", "True Keda"]);
    assert_eq!(update.report.status.egress.unwrap().addresses, 0);
}

#[test]
fn an_outage_warns_and_leaves_a_target_ready_and_a_bad_token_does_not() {
    let web = target(json!({"scaler": "Builtin"}));
    let update =
        |error| status(&web, &observed(), &polled(ScalerStatus { pool_error: Some(error), ..Default::default() }), NOW);
    let outage = update(azure::Error::Throttled);
    assert_eq!(["Ready", SCALING].map(|name| condition(&outage, name)), ["True Reconciled", "False Throttled"]);
    assert_eq!(events(&outage), ["Warning Throttled"]);
    assert_eq!(condition(&update(azure::Error::Unauthorized(String::new())), "Ready"), "False TokenRejected");
}

#[test]
fn after_a_restart_the_status_stands_until_the_first_poll_unless_the_spec_has_changed() {
    let web = target(json!({"scaler": "Builtin"}));
    let counts = Some(Counts { queued: 4, busy: 2, idle: 1, starting: 1 });
    let mut web = after(status(&web, &observed(), &polled(ScalerStatus { counts, ..Default::default() }), NOW), web);
    assert_eq!(web.status.agents, Some(AgentsStatus { total: 4, ready: 3, busy: Some(2), idle: Some(1) }));

    let builtin = BuiltinStatus { is_serving: true, is_active: true, is_resuming: true, ..BuiltinStatus::default() };
    let resuming = Applied { builtin, ..Applied::default() };
    assert_eq!(status(&web, &observed(), &resuming, NOW).report.status, web.status);
    web.meta.generation += 1;
    let edited = status(&web, &observed(), &resuming, NOW);
    assert_eq!(
        (condition(&edited, "Ready"), &edited.report.status.agents),
        ("False Connecting".into(), &web.status.agents)
    );
}

#[test]
fn a_server_that_has_never_answered_makes_a_target_unready_and_is_the_reason_for_having_no_agent() {
    let web = target(json!({"scaler": "Builtin", "minReplicaCount": 1}));
    let conditions = |error, was_reached| {
        let update = status(
            &web,
            &observed(),
            &polled(ScalerStatus { pool_error: Some(error), was_reached, ..Default::default() }),
            NOW,
        );
        ["Ready", AVAILABLE].map(|name| condition(&update, name))
    };
    let (down, unready) = (azure::Error::Unreachable(String::new()), "False ServerUnreachable");
    assert_eq!(conditions(down.clone(), true), ["True Reconciled", unready]);
    assert_eq!(conditions(down, false), [unready; 2]);
    assert_eq!(conditions(azure::Error::Untrusted(String::new()), true), [unready; 2]);
}

#[test]
fn trouble_with_pods_makes_a_target_unready_unless_it_can_pass_by_itself() {
    let web = target(json!({"scaler": "Builtin"}));
    for (reason, cause, busy, is_waiting_for_node, is_ready) in [
        ("PodsRefused", "violates PodSecurity", 1, false, false),
        ("PodsRefused", "exceeded quota: pods", 0, false, false),
        ("PodsRefused", "exceeded quota: pods", 1, false, true),
        ("PodsFailing", "exit code 1", 0, false, false),
        ("PodsFailing", "exit code 1", 1, false, true),
        ("PodsCannotStart", "Unschedulable", 0, true, true),
        ("PodsCannotStart", "Unschedulable", 0, false, false),
        ("ApiRequestFailed", "timed out", 0, false, true),
    ] {
        let (counts, pod_problem) = (Some(Counts { busy, ..Counts::default() }), Some(Problem::waiting(reason, cause)));
        let worker = ScalerStatus { counts, pod_problem, is_waiting_for_node, ..Default::default() };
        let update = status(&web, &observed(), &polled(worker), NOW);
        assert_eq!(
            (update.problem.is_none(), events(&update)),
            (is_ready, vec![format!("Warning {reason}")]),
            "{cause}"
        );
    }
}
