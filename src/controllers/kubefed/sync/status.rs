//! The status of a federated object, and the Events that report changes to it.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::rollout::Phase;
use super::state::{ClusterProblem, ClusterResult, ClusterResults, Hold};
use crate::api::kubefed::federated::{
    ClusterStatus, CopyHealth, FederatedCondition, FederatedStatus, HEALTHY, PROPAGATION, ROLLED_OUT, WARNING,
};
use crate::runtime::Event;

/// A condition's message may have a part for each member.
const LONGEST_MESSAGE: usize = 2000;

/// What a pass found, once every member had answered.
#[derive(Default)]
pub struct Findings {
    pub clusters: ClusterResults,
    /// Whether the kind is a built-in one that reports health. For a custom kind, that is inferred from its copies.
    pub has_health: bool,
    pub rollout: Option<Phase>,
    /// Warnings about parts of the federated object that are ignored.
    pub warnings: Vec<String>,
}

/// The status to report. It equals `previous` when nothing but the time has changed.
pub fn status(
    previous: &FederatedStatus,
    generation: i64,
    found: &Result<Findings, Hold>,
    now: Time,
) -> FederatedStatus {
    let (mut conditions, clusters) = match found {
        Ok(found) => {
            let all = [Some(propagation(found)), health(found), found.rollout.as_ref().map(rollout), warning(found)];
            (Vec::from_iter(all.into_iter().flatten()), found.clusters.iter().map(cluster_status).collect())
        }
        Err(hold) => {
            let unknown = [HEALTHY, ROLLED_OUT].into_iter().filter(|name| previous.condition(name).is_some());
            let all = [(PROPAGATION, "False")].into_iter().chain(unknown.map(|name| (name, "Unknown")));
            (all.map(|(name, status)| condition(name, status, hold.reason(), &hold.to_string())).collect(), Vec::new())
        }
    };
    for condition in &mut conditions {
        let before = previous.condition(&condition.type_).cloned().unwrap_or_default();
        let has_changed = (&condition.status, &condition.reason) != (&before.status, &before.reason);
        condition.last_transition_time = if has_changed { Some(now.clone()) } else { before.last_transition_time };
        condition.last_update_time = before.last_update_time;
    }
    let mut status = FederatedStatus { observed_generation: Some(generation), conditions, clusters };
    if as_stored(status.clone(), previous) == *previous {
        return previous.clone();
    }
    status.conditions.iter_mut().for_each(|condition| condition.last_update_time = Some(now.clone()));
    status
}

/// Removes from `status` the fields that the federated CRD has pruned from `stored`, so that they do not look like a
/// change on every pass. Upstream's CRDs have no messages, and only CRDs from the current `kubefedctl enable` have
/// `health`.
fn as_stored(mut status: FederatedStatus, stored: &FederatedStatus) -> FederatedStatus {
    if stored.conditions.iter().any(|condition| condition.reason.is_some() && condition.message.is_none()) {
        status.conditions.iter_mut().for_each(|condition| condition.message = None);
        status.clusters.iter_mut().for_each(|cluster| cluster.message = None);
    }
    if stored.condition(HEALTHY).is_some() && stored.clusters.iter().all(|cluster| cluster.health.is_none()) {
        status.clusters.iter_mut().for_each(|cluster| cluster.health = None);
    }
    status
}

fn condition(name: &str, status: &str, reason: &str, message: &str) -> FederatedCondition {
    let message = Some(message.chars().take(LONGEST_MESSAGE).collect());
    FederatedCondition {
        type_: name.into(),
        status: status.into(),
        reason: Some(reason.into()),
        message,
        ..Default::default()
    }
}

fn propagation(found: &Findings) -> FederatedCondition {
    let failing: Vec<_> = (found.clusters.iter())
        .filter_map(|(name, result)| Some(format!("{name}: {:?}", result.failure.as_ref()?.problem)))
        .collect();
    if failing.is_empty() {
        return FederatedCondition { type_: PROPAGATION.into(), status: "True".into(), ..Default::default() };
    }
    condition(PROPAGATION, "False", "CheckClusters", &failing.join(", "))
}

/// A copy that is not up to date is at best Progressing, however well its old version runs.
fn health(found: &Findings) -> Option<FederatedCondition> {
    let placed: Vec<_> = found.clusters.iter().filter(|(_, result)| result.is_placed).collect();
    if !placed.iter().any(|(_, result)| found.has_health || result.verdict.is_some()) {
        return None;
    }
    let unwell = placed.iter().filter_map(|(name, result)| match (&result.verdict, &result.failure) {
        (Some(verdict), _) if verdict.health == CopyHealth::Failed => {
            Some((verdict.health, name, verdict.message.clone()))
        }
        (_, Some(failure)) => Some((CopyHealth::Progressing, name, format!("{:?}", failure.problem))),
        (Some(verdict), None) => {
            (verdict.health != CopyHealth::Healthy).then(|| (verdict.health, name, verdict.message.clone()))
        }
        (None, None) => Some((CopyHealth::Progressing, name, "it has no status yet".into())),
    });
    let mut unwell: Vec<_> = unwell.collect();
    unwell.sort_by_key(|(health, ..)| std::cmp::Reverse(*health));
    let parts: Vec<_> = unwell.iter().map(|(_, name, why)| format!("{name}: {why}")).collect();
    Some(match unwell.first() {
        Some((worst, ..)) => condition(HEALTHY, "False", &worst.to_string(), &parts.join("; ")),
        None => condition(HEALTHY, "True", &CopyHealth::Healthy.to_string(), "every copy is up to date and healthy"),
    })
}

fn rollout(phase: &Phase) -> FederatedCondition {
    condition(ROLLED_OUT, if *phase == Phase::Complete { "True" } else { "False" }, phase.reason(), &phase.to_string())
}

fn warning(found: &Findings) -> Option<FederatedCondition> {
    let members = found.clusters.iter().filter_map(|(name, it)| Some(format!("{name}: {}", it.warning.as_ref()?)));
    let all: Vec<_> = found.warnings.iter().cloned().chain(members).collect();
    let reason = if found.warnings.is_empty() { "MemberWarned" } else { "UnknownCluster" };
    (!all.is_empty()).then(|| condition(WARNING, "True", reason, &all.join("; ")))
}

fn cluster_status((name, result): (&String, &ClusterResult)) -> ClusterStatus {
    ClusterStatus {
        name: name.clone(),
        status: result.failure.as_ref().map(|failure| format!("{:?}", failure.problem)),
        message: result.failure.as_ref().map(|failure| failure.message.clone()),
        remote_status: result.remote_status.clone().filter(|_| result.failure.is_none()),
        health: result.verdict.as_ref().map(|verdict| verdict.health),
    }
}

/// Returns Events for the changes since `previous` that someone should know about. With upstream's CRDs, the messages
/// appear only in these Events.
pub fn events(previous: &FederatedStatus, status: &FederatedStatus) -> Vec<Event> {
    let conditions = status.conditions.iter().filter_map(|condition| {
        let (reason, message) = (condition.reason.as_deref()?, condition.message.as_deref()?);
        let is_same = |before: &FederatedCondition| {
            before.reason == condition.reason && before.message.as_ref().is_none_or(|before| before == message)
        };
        match (condition.type_.as_str(), reason) {
            _ if previous.condition(&condition.type_).is_some_and(is_same) => None,
            (HEALTHY, "Failed") => Some(Event::warning("CopyFailed", message)),
            (ROLLED_OUT, "Halted" | "Blocked") => Some(Event::warning(format!("Rollout{reason}"), message)),
            (ROLLED_OUT, "Complete") => Some(Event::normal("RolloutComplete", message)),
            (WARNING, _) => Some(Event::warning(reason, message)),
            _ => None,
        }
    });
    let told = [ClusterProblem::Conflict, ClusterProblem::DeletionHeld].map(|problem| format!("{problem:?}"));
    let clusters = status.clusters.iter().filter_map(|cluster| {
        let (problem, message) = (cluster.status.as_ref().filter(|it| told.contains(it))?, cluster.message.as_ref()?);
        let is_new = !previous.clusters.iter().any(|it| it.name == cluster.name && it.status == cluster.status);
        is_new.then(|| Event::warning(problem, format!("In cluster {}: {message}", cluster.name)))
    });
    conditions.chain(clusters).collect()
}

#[cfg(test)]
mod tests {
    use k8s_openapi::jiff::Timestamp;

    use super::super::health::Verdict;
    use super::super::state::Failure;
    use super::*;

    fn at(second: i64) -> Time {
        Time(Timestamp::from_second(second).unwrap())
    }

    /// The copy in a has `health`, and b has `failure`.
    fn found(health: CopyHealth, failure: Option<ClusterProblem>) -> Result<Findings, Hold> {
        let copy = |health| ClusterResult {
            is_placed: true,
            verdict: Some(Verdict { health, message: "why".into() }),
            ..Default::default()
        };
        let b = ClusterResult { failure: failure.map(|it| Failure::new(it, "down")), ..copy(CopyHealth::Healthy) };
        Ok(Findings { clusters: [("a".into(), copy(health)), ("b".into(), b)].into(), ..Default::default() })
    }

    fn one_down() -> Result<Findings, Hold> {
        found(CopyHealth::Healthy, Some(ClusterProblem::ClusterNotReady))
    }

    #[test]
    fn failing_clusters_are_named_and_time_alone_changes_nothing() {
        let first = status(&FederatedStatus::default(), 1, &one_down(), at(1));
        assert_eq!(first.conditions[0].reason.as_deref(), Some("CheckClusters"));
        assert_eq!(first.conditions[0].message.as_deref(), Some("b: ClusterNotReady"));
        assert_eq!(status(&first, 1, &one_down(), at(2)), first);
        let edited = &status(&first, 2, &one_down(), at(3)).conditions[0];
        assert_eq!((&edited.last_transition_time, &edited.last_update_time), (&Some(at(1)), &Some(at(3))));
    }

    #[test]
    fn fields_that_older_crds_prune_cause_no_rewrite() {
        for found in [one_down(), found(CopyHealth::Healthy, None)] {
            let mut stored = status(&FederatedStatus::default(), 1, &found, at(1));
            stored.clusters.iter_mut().for_each(|cluster| cluster.health = None);
            assert_eq!(status(&stored, 1, &found, at(2)), stored);
            stored.clusters.iter_mut().for_each(|cluster| cluster.message = None);
            stored.conditions.iter_mut().for_each(|condition| condition.message = None);
            assert_eq!(status(&stored, 1, &found, at(2)), stored);
        }
    }

    #[test]
    fn healthy_means_that_the_present_spec_works_everywhere() {
        let cases = [
            (CopyHealth::Healthy, None, "Healthy"),
            (CopyHealth::Healthy, Some(ClusterProblem::WaitingForWave), "Progressing"),
            (CopyHealth::Failed, Some(ClusterProblem::WaitingForWave), "Failed"),
        ];
        for (health, failure, reason) in cases {
            let status = status(&FederatedStatus::default(), 1, &found(health, failure), at(1));
            assert_eq!(status.condition(HEALTHY).unwrap().reason.as_deref(), Some(reason));
            assert_eq!(events(&FederatedStatus::default(), &status).len(), usize::from(reason == "Failed"));
            assert!(events(&status, &status).is_empty());
        }
    }
}
