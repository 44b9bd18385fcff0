//! What keeps a pool usable while KEDA runs no agent.
//!
//! Azure DevOps fails a job that no registered agent matches, so KEDA would never see it queued. An offline
//! registration makes the job wait. Where paddock cannot register one, a target that leaves its minimum unset keeps one
//! agent instead.

use super::pod::{self, PodTemplate};
use super::target::{AgentSpec, RunnerSpec, ValidTarget};
use crate::api::cdtarget::CDTargetStatus;
use crate::fence::{PolicyState, ServerVerdict};
use crate::runtime::Problem;
use crate::scaler::Reservation;

/// The condition that says whether it is registered.
pub const PLACEHOLDER: &str = "Placeholder";

#[derive(Clone, Debug, Default)]
pub enum Placeholder {
    /// KEDA does not scale this target to zero.
    #[default]
    NotNeeded,
    Wanted(Box<Reservation>),
    Impossible(Problem),
}

impl Placeholder {
    /// For a target that KEDA scales.
    pub fn plan(inputs: pod::Inputs, template: &PodTemplate, policy: &PolicyState) -> Self {
        let pod::Inputs { target, spec, .. } = inputs;
        if spec.schedule.lowest() > 0 {
            return Self::NotNeeded;
        }
        let impossible = |reason, cause: &str| Self::Impossible(Problem::stalled(reason, cause));
        match target.builtin.pool.as_ref().filter(|pool| !pool.name.is_empty() && !names_pool_elsewhere(spec)) {
            _ if spec.has_own_credentials => {
                impossible("OwnCredentials", "the agents sign in with credentials of their own")
            }
            None => impossible("PoolUnknown", "spec.config alone does not name the pool"),
            Some(pool) if policy.check_server(pool.organization.url()) == ServerVerdict::Refused => {
                impossible("ServerNotListed", &format!("{} is not within the admin's serverURLs", pool.organization))
            }
            Some(_) => Self::wanted(inputs, template),
        }
    }

    pub fn wanted(inputs: pod::Inputs, template: &PodTemplate) -> Self {
        let pod::Inputs { target, spec, default_image, .. } = inputs;
        let capabilities = pod::capabilities(spec, template, default_image);
        Self::Wanted(Box::new(Reservation { capabilities, name_prefix: target.reused_name_prefix(spec) }))
    }

    /// The minimum that KEDA is given.
    pub fn min_replicas(&self, target: &ValidTarget, spec: &AgentSpec) -> Option<i32> {
        let is_missing = match self {
            Self::NotNeeded => false,
            Self::Wanted(_) => has_failed(&target.status),
            Self::Impossible(_) => true,
        };
        spec.min_replicas.or(is_missing.then_some(1))
    }
}

/// Read from the status, so that the answer survives a restart.
pub fn has_failed(status: &CDTargetStatus) -> bool {
    status.conditions.iter().any(|condition| condition.type_ == PLACEHOLDER && condition.status == "False")
}

fn names_pool_elsewhere(spec: &AgentSpec) -> bool {
    let RunnerSpec::Keda { trigger_meta } = &spec.runner else { return false };
    let has_other_name = trigger_meta.get("poolName").is_some_and(|name| *name != spec.config.pool_name);
    has_other_name || spec.sets_variable("AZP_URL") || spec.sets_variable("AZP_POOL")
}
