//! The things that a worker reads and changes. The simulation puts a model in place of each.

use std::sync::Arc;
use std::time::Duration;

use super::{CacheSpec, GroupSpec};
use crate::azure::{self, Agent, Capabilities, Job, Removal};
use crate::runtime::ApiError;
use crate::runtime::podset::{Creation, Deletion, PodSummary};

#[derive(Debug, thiserror::Error)]
pub enum IoError {
    #[error(transparent)]
    Azure(#[from] azure::Error),
    #[error(transparent)]
    Kubernetes(#[from] ApiError),
}

/// One group's pods in one pool.
pub trait Pods {
    fn list(&mut self) -> PodList;

    /// `None` if nothing was asked for after all, because `spec` is out of date.
    async fn create(&mut self, spec: &GroupSpec, count: usize) -> Result<Option<Creation>, ApiError>;

    async fn delete(&mut self, pods: &[&PodSummary], deletion: Deletion) -> Result<(), ApiError>;

    /// Only logs depend on it, so a failure is not reported.
    async fn note_job(&self, pod: &PodSummary, job: &Job);

    /// Asks the API server for the UIDs of all the owner's pods, those that something else runs included.
    async fn all_uids(&self) -> Result<Vec<String>, ApiError>;
}

#[derive(Default)]
pub struct PodList {
    pub in_pool: Vec<PodSummary>,
    /// How many pods the group has in all pools that count towards its maximum.
    pub total: usize,
    /// How many more `GroupSpec::namespace_max` leaves room for, if it is set.
    pub room_in_namespace: Option<usize>,
}

/// One group's claims, and its pods in all pools that have one.
pub trait Claims {
    /// Those that are not being deleted, or why they cannot be read.
    fn claims(&self) -> Result<Vec<Claim>, String>;

    fn borrowers(&self) -> Vec<Borrower>;

    /// A name that no pod has had.
    fn new_pod_name(&self, spec: &GroupSpec) -> String;

    /// Makes a claim that is lent to `pod` from the start, and returns its name.
    async fn create_claim(&self, cache: &CacheSpec, pod: &str) -> Result<String, ApiError>;

    /// Fails if the claim has changed since it was listed.
    async fn set_borrower(&self, claim: &Claim, pod: Option<&str>) -> Result<(), ApiError>;

    async fn delete_claim(&self, claim: &Claim) -> Result<(), ApiError>;

    /// Like `Pods::create`, for the one pod of a loan.
    async fn create_borrower(&mut self, spec: &GroupSpec, loan: &Loan) -> Result<Option<Creation>, ApiError>;

    /// Asks the API server, since the watch loses sight of a pod that has lost its label.
    async fn has_pod(&self, name: &str) -> Result<bool, ApiError>;
}

#[derive(Clone, Debug, Default)]
pub struct Claim {
    pub name: String,
    pub uid: String,
    pub resource_version: String,
    /// The revision of the `CacheSpec` that it was made from.
    pub revision: String,
    /// The name of the pod that it is lent to. The pod may not exist yet, or any more.
    pub borrower: Option<String>,
    /// The time since the claim was last returned.
    pub idle_for: Duration,
}

/// A pod with a claim.
pub struct Borrower {
    pub pod: PodSummary,
    pub claim: String,
    /// Its volumes may be what keeps it from starting.
    pub awaits_volumes: bool,
}

/// The names of a claim and of the pod that is to get it.
pub struct Loan {
    pub claim: String,
    pub pod: String,
}

/// An agent pool in Azure DevOps.
pub trait Pool {
    /// Every unfinished job, oldest first.
    async fn jobs(&self) -> Result<Arc<[Job]>, azure::Error>;

    async fn agents(&self) -> Result<Arc<[Agent]>, azure::Error>;

    /// How many more jobs the organization's parallel-job limit lets run, if Azure DevOps says so.
    async fn free_parallel_jobs(&self) -> Option<usize>;

    /// Stops new jobs from reaching `agent`, and returns it as it is afterwards, if it still exists.
    async fn disable(&self, agent: &Agent) -> Result<Option<Agent>, azure::Error>;

    async fn remove(&self, agent: &Agent) -> Result<Removal, azure::Error>;

    async fn ensure_placeholder(&self, name: &str, capabilities: &Capabilities) -> Result<(), azure::Error>;
}
