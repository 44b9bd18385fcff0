//! The state of a federated object in each member.

use std::{collections::BTreeMap, fmt};

use serde_json::Value;

use super::health::Verdict;
use crate::api::kubefed::rules::InvalidRule;

/// The values of `status.clusters[].status`. The variant names are written to the status verbatim.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClusterProblem {
    WaitingForRemoval,
    WaitingForWave,
    DeletionHeld,
    Conflict,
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
        // Truncated, because a member can return any amount of text and the status has an entry for each member.
        Self { problem, message: message.to_string().chars().take(800).collect() }
    }

    pub fn waiting_for_wave() -> Self {
        Self::new(ClusterProblem::WaitingForWave, "the rollout has not reached this cluster's wave")
    }
}

/// Why the object cannot be propagated to any member. Existing copies are left as they are.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Hold {
    #[error("namespace {0} has no FederatedNamespace; create one named {0} in it")]
    NamespaceNotFederated(String),
    #[error("{0}")]
    ComputePlacementFailed(String),
    #[error("a FederatedNamespace must be named after its namespace, {0}")]
    InvalidName(String),
    #[error("{0}")]
    InvalidRule(InvalidRule),
}

impl Hold {
    pub fn reason(&self) -> &'static str {
        match self {
            Self::NamespaceNotFederated(_) => "NamespaceNotFederated",
            Self::ComputePlacementFailed(_) => "ComputePlacementFailed",
            Self::InvalidName(_) => "InvalidName",
            Self::InvalidRule(_) => "InvalidRule",
        }
    }
}

/// A result for each cluster that is selected or still has a copy.
pub type ClusterResults = BTreeMap<String, ClusterResult>;

#[derive(Clone, Debug, Default)]
pub struct ClusterResult {
    pub is_placed: bool,
    pub failure: Option<Failure>,
    /// The copy's status, if that is collected.
    pub remote_status: Option<Value>,
    pub verdict: Option<Verdict>,
    pub warning: Option<String>,
}
