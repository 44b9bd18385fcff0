//! Which pods a MyApp gains and loses next.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;

use crate::runtime::podset::{Phase, PodSummary, least_useful};

/// A pod that exits sooner than this counts as a failed start.
pub const PROBATION: Duration = Duration::from_secs(10);

#[derive(Debug, Default)]
pub struct Plan<'a> {
    pub remove: Vec<&'a PodSummary>,
    pub create: usize,
    /// Pods of the wanted revision that have proved ready.
    pub ready: usize,
    /// Active pods of any other revision.
    pub outdated: usize,
    /// The latest pod of this revision to have ended as soon as it started.
    pub false_start: Option<&'a PodSummary>,
    /// When a pod's probation ends.
    pub look_again: Option<Duration>,
}

/// How many pods a rollout may add to the wanted number.
pub fn surge(replicas: usize) -> usize {
    replicas.div_ceil(4)
}

pub fn plan<'a>(replicas: usize, revision: &str, pods: &'a [PodSummary], now: Timestamp) -> Plan<'a> {
    let is_current = |pod: &PodSummary| pod.revision.as_deref() == Some(revision);
    let (active, ended): (Vec<_>, Vec<_>) =
        pods.iter().filter(|pod| !pod.is_terminating()).partition(|pod| pod.is_active());
    let (current, old): (Vec<_>, Vec<_>) = active.into_iter().partition(|pod| is_current(pod));

    let is_false_start = |pod: &PodSummary| matches!(pod.phase, Phase::Ended { ran_for, .. } if ran_for < PROBATION);
    let is_failure = |pod: &PodSummary| is_false_start(pod) || matches!(pod.phase, Phase::Ended { failed: true, .. });
    let kept = ended.iter().copied().filter(|pod| replicas > 0 && is_current(pod) && is_failure(pod));
    let kept = kept.max_by_key(|pod| (pod.created, pod.phase, &pod.name));
    let false_start = kept.filter(|pod| is_false_start(pod));
    let mut remove: Vec<_> = ended.into_iter().filter(|pod| Some(*pod) != kept).collect();

    // A pod with a bad command is ready for a moment. After such a failed start, the next pod must stay ready for a
    // while before it replaces an old one.
    let probation = if false_start.is_some() { PROBATION } else { Duration::ZERO };
    let ready_times = || current.iter().filter_map(|pod| pod.ready_for(now));
    let ready = ready_times().filter(|time| *time >= probation).count().min(replicas);
    let look_again = ready_times().filter(|time| *time < probation).map(|time| probation - time).min();

    let old_ready = old.iter().filter(|pod| pod.ready_for(now).is_some()).count();
    let old_needed = old_ready.min(replicas - ready);
    remove.extend(least_useful(old.iter().copied(), old.len() - old_needed));
    let current_allowed = replicas.min(replicas + surge(replicas) - old_needed);
    remove.extend(least_useful(current.iter().copied(), current.len().saturating_sub(current_allowed)));

    let create = current_allowed.saturating_sub(current.len());
    Plan { remove, create, ready, outdated: old.len(), false_start, look_again }
}

#[cfg(test)]
mod tests {
    use std::cmp::Reverse;

    use super::*;

    const NOW: Timestamp = Timestamp::constant(1000, 0);
    const READY: Phase = Phase::Ready { since: Reverse(Timestamp::UNIX_EPOCH) };
    const CRASHED: Phase = Phase::Ended { at: NOW, ran_for: Duration::ZERO, failed: true };

    fn pods(groups: &[(usize, &str, Phase)]) -> Vec<PodSummary> {
        let each = groups.iter().flat_map(|&(count, revision, phase)| std::iter::repeat_n((revision, phase), count));
        let pod = |(n, (revision, phase)): (usize, (&str, Phase))| PodSummary {
            name: format!("{revision}-{n}"),
            revision: Some(revision.into()),
            phase,
            ..PodSummary::default()
        };
        each.enumerate().map(pod).collect()
    }

    fn changes(replicas: usize, pods: &[PodSummary]) -> (usize, Vec<&str>) {
        let plan = plan(replicas, "new", pods, NOW);
        (plan.create, plan.remove.iter().map(|pod| pod.name.as_str()).collect())
    }

    #[test]
    fn ready_pods_stay_until_their_replacements_are_ready() {
        assert_eq!(changes(2, &pods(&[(2, "old", READY)])), (1, vec![]));
        assert_eq!(changes(2, &pods(&[(2, "old", READY), (1, "new", Phase::Pending)])), (0, vec![]));
        assert_eq!(changes(2, &pods(&[(2, "old", READY), (1, "new", READY)])), (1, vec!["old-0"]));
    }

    #[test]
    fn a_terminating_pod_is_replaced_and_not_deleted_again() {
        let mut pods = pods(&[(1, "new", READY), (1, "new", CRASHED)]);
        pods.iter_mut().for_each(|pod| pod.gone_by = Some(NOW));
        assert_eq!(changes(1, &pods), (1, vec![]));
    }

    #[test]
    fn only_the_last_failure_is_kept() {
        let done = Phase::Ended { at: NOW, ran_for: PROBATION, failed: false };
        let pods = pods(&[(2, "new", CRASHED), (1, "new", done), (1, "old", CRASHED)]);
        assert_eq!(changes(1, &pods), (1, vec!["new-0", "new-2", "old-3"]));
    }

    #[test]
    fn after_a_false_start_a_moment_of_readiness_displaces_nothing() {
        let pods = pods(&[(1, "old", READY), (1, "new", CRASHED), (1, "new", Phase::Ready { since: Reverse(NOW) })]);
        assert_eq!(changes(1, &pods), (0, vec![]));
        assert_eq!(plan(1, "new", &pods, NOW).look_again, Some(PROBATION));
        assert_eq!(plan(1, "new", &pods, NOW + PROBATION).remove.len(), 1);
    }

    #[test]
    fn any_state_converges_within_the_surge_and_gives_up_no_needed_ready_pod() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..2000 {
            let phases = [READY, READY, Phase::Pending, Phase::Running, CRASHED];
            let groups =
                [(); 5].map(|()| (random.usize(..6), ["old", "new"][random.usize(..2)], phases[random.usize(..5)]));
            let (replicas, mut state) = (random.usize(..12), pods(&groups));
            for round in 0..8 {
                let ready = |pods: &[PodSummary]| pods.iter().filter(|pod| pod.phase == READY).count().min(replicas);
                let plan = plan(replicas, "new", &state, NOW);
                let mut next: Vec<_> = state.iter().filter(|pod| !plan.remove.contains(pod)).cloned().collect();
                assert_eq!(ready(&next), ready(&state), "{replicas} {groups:?}");
                next.iter_mut().filter(|pod| pod.is_active()).for_each(|pod| pod.phase = READY);
                let fresh = pods(&[(plan.create, "new", READY)]);
                next.extend(fresh.into_iter().map(|pod| PodSummary { name: format!("{}-{round}", pod.name), ..pod }));
                assert!(next.iter().filter(|pod| pod.is_active()).count() <= replicas + surge(replicas));
                state = next;
            }
            let last = plan(replicas, "new", &state, NOW);
            assert_eq!((last.ready, last.outdated, last.create, last.remove.len()), (replicas, 0, 0, 0), "{groups:?}");
        }
    }
}
