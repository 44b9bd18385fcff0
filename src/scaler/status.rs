//! What a worker reports to its owner.

use super::{Federation, Wait};
use crate::azure;
use crate::runtime::Problem;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ScalerStatus {
    /// As of the last poll that worked.
    pub counts: Option<Counts>,
    /// Why the pool can't be read or changed.
    pub pool_error: Option<azure::Error>,
    /// The pool has answered at least once with this token and route.
    pub was_reached: bool,
    pub has_placeholder: bool,
    /// Why agents don't come online.
    pub pod_problem: Option<Problem>,
    /// `pod_problem` is only an unscheduled pod, for which an autoscaler may yet add a node.
    pub is_waiting_for_node: bool,
    pub waits: Vec<Wait>,
    /// Idle agents are passed over while jobs wait, as at the organization's limit of parallel jobs.
    pub is_held_back: bool,
    /// The group's predecessors, once none of them has a job or can get one.
    pub retired_predecessors: Option<Vec<String>>,
    pub departure: Option<Departure>,
    pub cache: Option<CacheReport>,
    pub sign_in: SignInReport,
}

/// It is empty unless the group has a workload identity.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SignInReport {
    /// For pods that something else starts: the identity, once the pool has accepted it and its access token is in the
    /// group's Secret.
    pub proved: Option<Federation>,
    /// Why the Secret could not be written.
    pub delivery_problem: Option<Problem>,
    /// Why renewal fails, while the last token still lasts.
    pub renewal_failure: Option<azure::Error>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CacheReport {
    pub claims: usize,
    pub lent: usize,
    /// Why pods start without a claim.
    pub trouble: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    /// Waiting jobs that this group could run.
    pub queued: usize,
    pub busy: usize,
    pub idle: usize,
    pub starting: usize,
}

/// The group's last pod in this pool is gone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Departure {
    Clean,
    /// The pool could not be cleaned up.
    RegistrationsLeft,
}

impl ScalerStatus {
    pub fn pool_problem(&self) -> Option<Problem> {
        self.pool_error
            .as_ref()
            .map(|error| match error.passes_by_itself() {
                true => Problem::waiting(error.reason(), error),
                false => Problem::stalled(error.reason(), error),
            })
            .or_else(|| self.sign_in.delivery_problem.clone())
    }
}
