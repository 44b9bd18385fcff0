//! The two things that a worker reads and changes. The simulation puts a model in place of each.

use std::sync::Arc;

use super::GroupSpec;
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
}

#[derive(Default)]
pub struct PodList {
    pub in_pool: Vec<PodSummary>,
    /// How many pods the group has in all pools that count towards its maximum.
    pub total: usize,
    /// How many more `GroupSpec::namespace_max` leaves room for, if it is set.
    pub room_in_namespace: Option<usize>,
}

/// An agent pool in Azure DevOps.
pub trait Pool {
    /// Every unfinished job, oldest first.
    async fn jobs(&self) -> Result<Arc<[Job]>, azure::Error>;

    async fn agents(&self) -> Result<Arc<[Agent]>, azure::Error>;

    /// Stops new jobs from reaching `agent`, and returns it as it is afterwards, if it still exists.
    async fn disable(&self, agent: &Agent) -> Result<Option<Agent>, azure::Error>;

    async fn remove(&self, agent: &Agent) -> Result<Removal, azure::Error>;

    async fn ensure_placeholder(&self, name: &str, capabilities: &Capabilities) -> Result<(), azure::Error>;
}
