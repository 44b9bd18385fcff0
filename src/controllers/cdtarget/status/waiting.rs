//! The condition `JobsWaiting`: why jobs stay queued although agents can start.

use super::agents::Agents;
use super::readiness::AGENT_LIMIT;
use super::verdict::Verdict;
use crate::api::cdtarget::{DEFAULT_MAX_REPLICAS, MAX_AGENTS, Scaler};
use crate::controllers::cdtarget::agent_limit::Share;
use crate::controllers::cdtarget::apply::Applied;
use crate::controllers::cdtarget::observe::Observed;
use crate::controllers::cdtarget::target::ValidTarget;
use crate::scaler::Wait;

pub const JOBS_WAITING: &str = "JobsWaiting";

/// Its reason is that of the first cause, and its message names them all.
pub fn jobs_waiting(target: &ValidTarget, observed: &Observed, applied: &Applied, agents: Option<&Agents>) -> Verdict {
    let (Some(worker), Ok(spec)) = (&applied.builtin.worker, &target.agents) else { return Verdict::Absent };
    let most = spec.max_replicas.unwrap_or(DEFAULT_MAX_REPLICAS);
    let share = observed.share.map(|share| share.most).filter(|share| *share < most);
    let is_keda_full = target.scaler == Scaler::Keda
        && agents.is_some_and(|it| it.queued > Some(0) && it.counts.ready >= share.unwrap_or(most));
    let full = if share.is_some() { &Wait::NamespaceFull } else { &Wait::AtMaximum };
    let waits = is_keda_full.then_some(full).into_iter().chain(&worker.waits);
    let (reasons, messages): (Vec<_>, Vec<_>) =
        waits.map(|wait| (reason(wait), message(wait, most, observed.share))).unzip();
    reasons.first().map_or(Verdict::Absent, |reason| Verdict::yes(reason, messages.join(". Also, ")))
}

fn reason(wait: &Wait) -> &'static str {
    match wait {
        Wait::AtMaximum => "AtMaximum",
        Wait::NamespaceFull => AGENT_LIMIT,
        Wait::AgentTooOld { .. } => "AgentTooOld",
        Wait::ToolOverwritten(_) => "CapabilityOverwritten",
        Wait::UnmetDemands(_) => "UnmetDemand",
    }
}

fn message(wait: &Wait, most: i32, share: Option<Share>) -> String {
    match wait {
        Wait::NamespaceFull => {
            let (limit, most) = share.map_or((0, 0), |share| (share.limit, share.most));
            format!(
                "the admin's maxAgents allows the namespace {limit} agents, and the {most} available to this target are in use"
            )
        }
        Wait::AtMaximum if most > MAX_AGENTS => {
            format!("the target runs the maximum of {MAX_AGENTS} agents; add another target")
        }
        Wait::AtMaximum => format!("the target is at its maximum of {most}; raise spec.maxReplicaCount"),
        Wait::AgentTooOld { has, needs } => format!(
            "a job needs agent version {needs}, and these agents are {has}; use a newer image, since the egress rules may block the agent's self-update"
        ),
        Wait::ToolOverwritten(demand) => format!(
            "a job demands {demand:?}, but agents publish that tool's path as its value; use another name for the capability"
        ),
        Wait::UnmetDemands(demands) => format!(
            "jobs in the pool demand {}, which no target here offers; if the image has it, add it to spec.capabilities",
            demands.iter().map(|demand| format!("{demand:?}")).collect::<Vec<_>>().join(" and ")
        ),
    }
}
