//! How an object stands in each member, and the status that says so.

use std::{collections::BTreeMap, fmt};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde_json::Value;

use crate::api::kubefed::federated::{ClusterStatus, FederatedCondition, FederatedStatus, PROPAGATION};

/// The values of `status.clusters[].status`, spelled as they are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClusterProblem {
    WaitingForRemoval,
    ClusterNotReady,
    AlreadyExists,
    ManagedLabelFalse,
    ApplyOverridesFailed,
    ComputeResourceFailed,
    CachedRetrievalFailed,
    RetrievalFailed,
    CreationFailed,
    CreationTimedOut,
    UpdateFailed,
    UpdateTimedOut,
    DeletionFailed,
    DeletionTimedOut,
    LabelRemovalFailed,
    LabelRemovalTimedOut,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub problem: ClusterProblem,
    pub message: String,
}

impl Failure {
    pub fn new(problem: ClusterProblem, message: impl fmt::Display) -> Self {
        // A member may answer with any amount of text, and the status has an entry for each member.
        Self { problem, message: message.to_string().chars().take(800).collect() }
    }
}

/// Why no member can be told anything. Copies stay as they are.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Hold {
    #[error("namespace {0} has no FederatedNamespace; create one named {0} in it")]
    NamespaceNotFederated(String),
    #[error("{0}")]
    ComputePlacementFailed(String),
    #[error("a FederatedNamespace must be named after its namespace, {0}")]
    InvalidName(String),
}

impl Hold {
    pub fn reason(&self) -> &'static str {
        match self {
            Self::NamespaceNotFederated(_) => "NamespaceNotFederated",
            Self::ComputePlacementFailed(_) => "ComputePlacementFailed",
            Self::InvalidName(_) => "InvalidName",
        }
    }
}

/// Each concerned cluster: its failure, or success with the copy's status if that is collected.
pub type ClusterResults = BTreeMap<String, Result<Option<Value>, Failure>>;

/// The status to report. It equals `previous` when nothing but the time has changed.
pub fn status(
    previous: &FederatedStatus,
    generation: Option<i64>,
    results: Result<ClusterResults, Hold>,
    now: Time,
) -> FederatedStatus {
    let (clusters, trouble) = match results {
        Ok(results) => {
            let clusters: Vec<_> = results.into_iter().map(|(name, result)| cluster_status(name, result)).collect();
            let failing: Vec<_> = (clusters.iter())
                .filter_map(|cluster| Some(format!("{}: {}", cluster.name, cluster.status.as_ref()?)))
                .collect();
            (clusters, (!failing.is_empty()).then(|| ("CheckClusters", failing.join(", "))))
        }
        Err(hold) => (Vec::new(), Some((hold.reason(), hold.to_string()))),
    };
    let before = previous.propagation().cloned().unwrap_or_default();
    let mut condition = FederatedCondition {
        type_: PROPAGATION.into(),
        status: if trouble.is_some() { "False" } else { "True" }.into(),
        reason: trouble.as_ref().map(|(reason, _)| (*reason).into()),
        message: trouble.map(|(_, message)| message),
        ..before.clone()
    };
    if (&condition.status, &condition.reason) != (&before.status, &before.reason) {
        condition.last_transition_time = Some(now.clone());
    }
    let mut status = FederatedStatus { observed_generation: generation, conditions: vec![condition], clusters };
    // Upstream's CRDs prune messages, which must not look like news on every pass.
    let pruned = before.status == "False" && before.message.is_none();
    if status == *previous || (pruned && without_messages(status.clone()) == *previous) {
        return previous.clone();
    }
    status.conditions[0].last_update_time = Some(now);
    status
}

fn cluster_status(name: String, result: Result<Option<Value>, Failure>) -> ClusterStatus {
    match result {
        Ok(remote_status) => ClusterStatus { name, remote_status, ..ClusterStatus::default() },
        Err(Failure { problem, message }) => {
            ClusterStatus { name, status: Some(format!("{problem:?}")), message: Some(message), remote_status: None }
        }
    }
}

fn without_messages(mut status: FederatedStatus) -> FederatedStatus {
    status.conditions.iter_mut().for_each(|condition| condition.message = None);
    status.clusters.iter_mut().for_each(|cluster| cluster.message = None);
    status
}

#[cfg(test)]
mod tests {
    use k8s_openapi::jiff::Timestamp;

    use super::*;

    fn at(second: i64) -> Time {
        Time(Timestamp::from_second(second).unwrap())
    }

    fn one_down() -> Result<ClusterResults, Hold> {
        Ok([("a".into(), Ok(None)), ("b".into(), Err(Failure::new(ClusterProblem::ClusterNotReady, "down")))].into())
    }

    #[test]
    fn failing_clusters_are_named_and_time_alone_changes_nothing() {
        let first = status(&FederatedStatus::default(), Some(1), one_down(), at(1));
        assert_eq!(first.conditions[0].reason.as_deref(), Some("CheckClusters"));
        assert_eq!(first.conditions[0].message.as_deref(), Some("b: ClusterNotReady"));
        assert_eq!(status(&first, Some(1), one_down(), at(2)), first);
        let edited = &status(&first, Some(2), one_down(), at(3)).conditions[0];
        assert_eq!((&edited.last_transition_time, &edited.last_update_time), (&Some(at(1)), &Some(at(3))));
    }

    #[test]
    fn messages_pruned_by_upstreams_crds_cause_no_rewrite() {
        let stored = without_messages(status(&FederatedStatus::default(), Some(1), one_down(), at(1)));
        assert_eq!(status(&stored, Some(1), one_down(), at(2)), stored);
    }
}
