//! What a target's status says of the built-in scaler.

use super::super::report::Verdict;
use super::Standing;
use crate::api::cdtarget::{AgentsStatus, CDTargetStatus};
use crate::runtime::{Class, Problem};

impl Standing {
    /// For a pass that failed before it could ask.
    pub fn unknown() -> Self {
        Self { is_active: true, ..Self::default() }
    }

    pub fn is_connecting(&self) -> bool {
        self.is_serving && self.report.is_none() && self.refusal.is_none()
    }

    fn problem(&self) -> Option<Problem> {
        let connecting = || self.is_connecting().then(|| Problem::waiting("Connecting", "the pool is being looked up"));
        self.refusal.clone().or_else(|| self.report.as_ref()?.pool_problem.clone()).or_else(connecting)
    }

    /// Why the target is not ready. An outage or throttling passes by itself, and is no fault of the target's.
    pub fn lack(&self) -> Option<Problem> {
        self.problem().filter(|problem| problem.class != Class::Waiting || self.is_connecting())
    }

    pub fn scaling(&self) -> Verdict {
        match (self.problem(), &self.report) {
            _ if !self.is_serving => Verdict::held(),
            (Some(problem), _) if self.lack().is_some() => {
                Verdict::new("Scaling", false, problem.reason, problem.message)
            }
            (Some(problem), _) => Verdict::warning("Scaling", &problem),
            (None, Some(report)) if report.held_back => {
                let message = "jobs wait beside an idle agent, as they do at the organization's limit of parallel jobs";
                Verdict::new("Scaling", true, "ParallelJobLimit", message)
            }
            (None, _) => Verdict::new("Scaling", true, "Builtin", "paddock starts an agent for each job"),
        }
    }

    pub fn pod_problem(&self) -> Option<Problem> {
        self.report.as_ref()?.pod_problem.clone()
    }

    /// The agents and the queued jobs. Without a poll to go by, the earlier counts stand.
    pub fn counts(&self, earlier: &CDTargetStatus) -> (AgentsStatus, Option<i32>) {
        let number = |count: usize| i32::try_from(count).unwrap_or(i32::MAX);
        match self.report.as_ref().and_then(|report| report.counts) {
            None if self.is_active => (earlier.agents.clone().unwrap_or_default(), earlier.queued_jobs),
            None => (AgentsStatus::default(), None),
            Some(counts) => {
                let (busy, idle) = (number(counts.busy), number(counts.idle));
                let total = number(counts.busy + counts.idle + counts.starting);
                (
                    AgentsStatus { total, ready: busy + idle, busy: Some(busy), idle: Some(idle) },
                    Some(number(counts.queued)),
                )
            }
        }
    }
}
