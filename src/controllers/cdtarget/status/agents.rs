//! How many agents a target has, and what keeps more from starting, under either scaler.

use super::verdict::Verdict;
use crate::api::cdtarget::{AgentsStatus, Scaler};
use crate::controllers::cdtarget::apply::Applied;
use crate::controllers::cdtarget::deployment::Live;
use crate::controllers::cdtarget::observe::{Observed, summary};
use crate::controllers::cdtarget::placeholder::Placeholder;
use crate::controllers::cdtarget::probes::PODS_REFUSED;
use crate::controllers::cdtarget::target::{PODS_READY, SCALED_TO_ZERO, ValidTarget};
use crate::runtime::Problem;
use crate::scaler::Counts;

pub struct Agents {
    pub counts: AgentsStatus,
    pub queued: Option<i32>,
    /// Why pods do not come up.
    trouble: Option<Problem>,
    /// No agent can start until someone fixes `trouble`.
    is_trouble_lasting: bool,
    /// Why the Builtin scaler does not know whether agents are wanted.
    blindness: Option<Problem>,
}

impl Agents {
    /// `None` if the Deployment could not be read.
    pub fn of(target: &ValidTarget, observed: &Observed, applied: &Applied) -> Option<Self> {
        let mut agents = match target.scaler {
            Scaler::Builtin => Self::builtin(target, applied),
            Scaler::Keda if observed.deployment.is_err() => return None,
            Scaler::Keda => {
                Self::keda(applied.deployment.as_ref().or(summary(&observed.deployment)), observed, applied)
            }
        };
        if let Some(refusal) = &applied.refused_trial {
            (agents.trouble, agents.is_trouble_lasting) = (Some(refusal.clone()), true);
        }
        Some(agents)
    }

    fn builtin(target: &ValidTarget, applied: &Applied) -> Self {
        let (builtin, worker) = (&applied.builtin, applied.builtin.worker.as_ref());
        let (counts, queued) = match worker.and_then(|worker| worker.counts) {
            // Without a poll result, the earlier counts remain.
            None if builtin.is_active => (target.status.agents.clone().unwrap_or_default(), target.status.queued_jobs),
            None => (AgentsStatus::default(), None),
            Some(Counts { queued, busy, idle, starting }) => {
                let (total, ready) = (number(busy + idle + starting), number(busy + idle));
                (
                    AgentsStatus { total, ready, busy: Some(number(busy)), idle: Some(number(idle)) },
                    Some(number(queued)),
                )
            }
        };
        let trouble = worker.and_then(|worker| worker.pod_problem.clone());
        let is_trouble_lasting = trouble.as_ref().is_some_and(|trouble| match trouble.reason {
            PODS_REFUSED => refusal_lasts(trouble, &counts),
            "PodsFailing" | "PodsCannotStart" => counts.ready == 0 && !worker.is_some_and(|it| it.is_waiting_for_node),
            _ => false,
        });
        Self { counts, queued, trouble, is_trouble_lasting, blindness: builtin.problem() }
    }

    fn keda(deployment: Option<&Live>, observed: &Observed, applied: &Applied) -> Self {
        let counts =
            deployment.map(|live| AgentsStatus { total: live.replicas, ready: live.ready, busy: None, idle: None });
        let (counts, troubles) = (counts.unwrap_or_default(), &observed.troubles);
        let refusal =
            deployment.and_then(|live| live.failure.as_ref()).map(|cause| Problem::waiting(PODS_REFUSED, cause));
        let is_trouble_lasting = match &refusal {
            Some(refusal) => refusal_lasts(refusal, &counts),
            // A container that crashes counts as ready while it runs.
            None => troubles.lasting > 0 && (counts.ready == 0 || number(troubles.lasting) >= counts.total),
        };
        let worker = applied.builtin.worker.as_ref().filter(|_| matches!(applied.placeholder, Placeholder::Wanted(_)));
        let queued = worker.and_then(|worker| worker.counts).map(|counts| number(counts.queued));
        Self { counts, queued, trouble: refusal.or(troubles.first.clone()), is_trouble_lasting, blindness: None }
    }

    pub fn lasting_trouble(&self) -> Option<Problem> {
        let trouble = self.trouble.as_ref().filter(|_| self.is_trouble_lasting)?;
        Some(Problem::stalled(trouble.reason, &trouble.message))
    }

    pub fn availability(&self) -> Verdict {
        match (&self.trouble, &self.blindness) {
            (Some(trouble), _) => Verdict::Trouble(trouble.clone()),
            (None, Some(cause)) if self.counts.total == 0 => Verdict::no(cause.reason, &cause.message),
            _ if self.counts.total == 0 => Verdict::no(SCALED_TO_ZERO, "no agent is wanted now"),
            _ if self.counts.ready == 0 => Verdict::no("PodsNotReady", "no agent pod is ready yet"),
            _ => Verdict::yes(PODS_READY, "agent pods are ready"),
        }
    }
}

/// A quota that the target's own agents fill has room again when one of them exits. Only the message distinguishes a
/// quota's refusal from other refusals.
fn refusal_lasts(refusal: &Problem, counts: &AgentsStatus) -> bool {
    let has_pods = counts.ready > 0 || (counts.busy.is_some() && counts.total > 0);
    !(has_pods && refusal.message.contains("exceeded quota"))
}

pub fn number(count: usize) -> i32 {
    i32::try_from(count).unwrap_or(i32::MAX)
}
