//! The conditions `Scaling` and `Placeholder`.

use super::readiness::{is_an_outage, padded_token};
use super::verdict::Verdict;
use crate::api::cdtarget::Scaler;
use crate::controllers::cdtarget::apply::Applied;
use crate::controllers::cdtarget::deployment::Replicas;
use crate::controllers::cdtarget::keda;
use crate::controllers::cdtarget::observe::Observed;
use crate::controllers::cdtarget::placeholder::Placeholder;
use crate::controllers::cdtarget::target::ValidTarget;
use crate::runtime::{Class, Problem};

pub const KEDA_STOPS_BUSY_AGENTS: &str = "KedaStopsBusyAgents";
pub const PARALLEL_JOB_LIMIT: &str = "ParallelJobLimit";

pub fn scaling(target: &ValidTarget, observed: &Observed, applied: &Applied) -> Verdict {
    match applied.replicas {
        Some(_) if applied.awaits_sign_in => held(),
        Some(replicas) => {
            // Under a workload identity, KEDA's new pods register with the operator's token.
            let signed_out = applied.builtin.problem().filter(|_| target.builtin.identity.is_some());
            let trouble = signed_out.or_else(|| padded_token(target, observed, applied));
            trouble.map_or_else(|| by_keda(observed, replicas), Verdict::Trouble)
        }
        None if applied.is_spec_invalid => Verdict::Absent,
        None if target.scaler == Scaler::Builtin => builtin(target, applied),
        None => Verdict::Unchanged,
    }
}

fn held() -> Verdict {
    Verdict::no("Held", "no agent may start yet; see the condition Ready")
}

fn by_keda(observed: &Observed, replicas: Replicas) -> Verdict {
    let Some(installed) = &observed.keda else {
        let message = "nothing scales the agents, because KEDA's CRDs are not installed; scaling starts when they are";
        return Verdict::no("KedaNotInstalled", message);
    };
    match (replicas, &installed.version) {
        (Replicas::Fixed(_), _) => Verdict::no("NoPool", "KEDA has no pool to watch; set spec.config.poolName"),
        (Replicas::Held, _) => held(),
        (Replicas::ByKeda, Some(version)) if keda::stops_busy_agents(version) => {
            let message = format!(
                "KEDA {version} does not count running jobs, so it scales down busy agents; they finish their jobs first, but you should use another KEDA release"
            );
            Verdict::yes(KEDA_STOPS_BUSY_AGENTS, message)
        }
        (Replicas::ByKeda, _) => Verdict::yes("Keda", "KEDA scales the agents"),
    }
}

fn builtin(target: &ValidTarget, applied: &Applied) -> Verdict {
    let builtin = &applied.builtin;
    match builtin.problem() {
        _ if !builtin.is_serving => held(),
        Some(problem) if is_an_outage(target, applied, &problem) => Verdict::Trouble(problem),
        Some(problem) => Verdict::no(problem.reason, problem.message),
        None if builtin.worker.as_ref().is_some_and(|worker| worker.is_held_back) => Verdict::yes(
            PARALLEL_JOB_LIMIT,
            "jobs wait although an agent is idle, which happens at the organization's limit of parallel jobs",
        ),
        None => Verdict::yes("Builtin", "paddock starts an agent for each job"),
    }
}

pub fn placeholder(target: &ValidTarget, applied: &Applied) -> Verdict {
    let builtin = &applied.builtin;
    // An outage does not remove a placeholder that is already registered.
    let lasting_problem = builtin.problem().filter(|problem| problem.class != Class::Waiting || !builtin.was_used);
    let cause = match (&applied.placeholder, lasting_problem) {
        (Placeholder::NotNeeded, _) if applied.warnings.is_none() && target.scaler == Scaler::Keda => {
            return Verdict::Unchanged;
        }
        (Placeholder::NotNeeded, _) => return Verdict::Absent,
        (Placeholder::Impossible(cause), _) => cause.clone(),
        (Placeholder::Wanted(_), Some(cause)) => cause,
        (Placeholder::Wanted(_), None) if builtin.worker.as_ref().is_some_and(|worker| worker.has_placeholder) => {
            return Verdict::yes(
                "Registered",
                "an offline placeholder agent makes jobs wait in the pool while no agent runs",
            );
        }
        (Placeholder::Wanted(_), None) => return Verdict::Unchanged,
    };
    let Problem { reason, message, .. } = cause;
    let effect = match target.agents.as_ref().is_ok_and(|spec| spec.min_replicas.is_none()) {
        true => "one agent stays up instead",
        false => "jobs fail while no agent is registered; register one by hand, or raise minReplicaCount",
    };
    Verdict::no(reason, format!("paddock keeps no offline agent in the pool, so {effect}: {message}"))
}
