//! Computes each member's replica count from what the members report, without oscillating.
//!
//! Moving replicas out of a full cluster also removes the pending pods that showed it was full. The last schedule,
//! stored in the preference's status, therefore remembers each cluster's capacity.

use std::collections::BTreeMap;

use super::planner::{self, Load};
use super::usage::Usage;
use crate::api::kubefed::scheduling::{ReplicaSchedulingPreferenceSpec, ScheduledCluster};

/// The replicas of each cluster in `usages`, by name. A usage of `None` is a cluster that could not be read.
pub fn schedule(
    spec: &ReplicaSchedulingPreferenceSpec,
    key: &str,
    usages: &BTreeMap<String, Option<Usage>>,
    last: &[ScheduledCluster],
) -> Vec<ScheduledCluster> {
    let ready = usages.values().flatten().fold(0, |sum: u32, usage| sum.saturating_add(usage.ready));
    let asked = last.iter().fold(0, |sum: u32, cluster| sum.saturating_add(cluster.replicas));
    let replicas = if ready < spec.total_replicas.min(asked) { Replicas::Moving } else { Replicas::Settled };
    let loads: BTreeMap<String, Load> = usages
        .iter()
        .map(|(name, usage)| {
            let load = match (usage, last.iter().find(|cluster| cluster.name == *name)) {
                (Some(usage), Some(last)) => Load { current: usage.ready, capacity: capacity(usage, last, replicas) },
                (Some(usage), None) if last.is_empty() => {
                    Load { current: usage.ready, capacity: (usage.stuck > 0).then(|| usage.fitting()) }
                }
                (None, Some(last)) => Load { current: last.replicas, capacity: last.capacity },
                // A cluster that rejoins the schedule starts from zero, because its replicas were already replaced
                // elsewhere.
                (_, None) => Load::default(),
            };
            (name.clone(), load)
        })
        .collect();

    let shares = planner::plan(spec, key, &loads);
    let settled = shares.iter().map(|(name, share)| (name.clone(), Load { current: share.placed, capacity: None }));
    let unconstrained = planner::plan(spec, key, &settled.collect());
    shares
        .into_iter()
        .map(|(name, share)| {
            let capacity = loads[&name].capacity;
            // If replicas would move back as soon as the cluster stopped looking full, keep one pending pod there as
            // proof that it still is.
            let proof = capacity.filter(|&fits| unconstrained[&name].placed > fits).map_or(0, |fits| fits + 1);
            ScheduledCluster { replicas: share.replicas().max(proof), capacity, name }
        })
        .collect()
}

/// Whether the members together are running all the replicas that were scheduled.
#[derive(Clone, Copy, PartialEq)]
enum Replicas {
    Settled,
    Moving,
}

fn capacity(usage: &Usage, last: &ScheduledCluster, replicas: Replicas) -> Option<u32> {
    match last.capacity {
        // A cluster that is known to be full gets no second grace period. Its capacity grows only as pods are
        // scheduled.
        Some(known) if usage.unschedulable > 0 => Some(usage.fitting().min(known.max(usage.scheduled))),
        Some(known) if usage.scheduled > known => None,
        // Either the pending pods that we asked for have yet to appear, or their replacements have yet to start.
        Some(known) if last.replicas > known || replicas == Replicas::Moving => Some(known),
        _ => (usage.stuck > 0).then(|| usage.fitting()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn spec(total: u32, rebalance: bool, clusters: Value) -> ReplicaSchedulingPreferenceSpec {
        let spec = json!({
            "targetKind": "FederatedDeployment", "totalReplicas": total, "rebalance": rebalance, "clusters": clusters,
        });
        serde_json::from_value(spec).unwrap()
    }

    /// A cluster that was asked for `desired` replicas long ago, and has room for `room`.
    fn usage(desired: u32, room: u32) -> Option<Usage> {
        let (scheduled, stuck) = (desired.min(room), desired.saturating_sub(room));
        Some(Usage { desired, ready: scheduled, scheduled, unschedulable: stuck, stuck })
    }

    fn step(
        spec: &ReplicaSchedulingPreferenceSpec,
        last: &mut Vec<ScheduledCluster>,
        both: [Option<Usage>; 2],
    ) -> [u32; 2] {
        *last = schedule(spec, "ns/web", &["a", "b"].map(String::from).into_iter().zip(both).collect(), last);
        [last[0].replicas, last[1].replicas]
    }

    #[test]
    fn moved_replicas_stay_moved_while_they_start() {
        let spec = spec(60, false, json!({"a": {"weight": 1}, "b": {"weight": 2}}));
        let last = &mut Vec::new();
        assert_eq!(step(&spec, last, [usage(20, 99), usage(40, 10)]), [50, 10]);
        let starting = Some(Usage { desired: 50, ready: 20, scheduled: 50, ..Usage::default() });
        assert_eq!(step(&spec, last, [starting, usage(10, 10)]), [50, 10]);
        assert_eq!(step(&spec, last, [usage(50, 99), usage(10, 10)]), [50, 10]);
        assert_eq!(last[1].capacity, None);
    }

    #[test]
    fn a_full_cluster_settles_and_gets_its_share_back_when_it_has_room() {
        let cases = [
            (spec(60, true, json!({"a": {"weight": 1}, "b": {"weight": 2}})), [20, 40], [50, 40]),
            (spec(60, true, json!({"a": {"weight": 1}, "b": {"minReplicas": 40}})), [20, 40], [50, 11]),
            (spec(60, false, json!({"a": {"weight": 1}, "b": {"minReplicas": 40}})), [20, 40], [50, 11]),
        ];
        for (spec, roomy, cramped) in cases {
            let (last, mut now) = (&mut Vec::new(), roomy);
            for _ in 0..5 {
                now = step(&spec, last, [usage(now[0], 99), usage(now[1], 10)]);
                assert_eq!(now, cramped);
            }
            assert_eq!(step(&spec, last, [usage(now[0], 99), usage(now[1], 99)]), roomy);
        }
    }

    #[test]
    fn pods_that_have_only_just_failed_to_schedule_move_nothing() {
        let spec = spec(10, true, json!({}));
        let young = Some(Usage { desired: 5, unschedulable: 5, ..Usage::default() });
        assert_eq!(step(&spec, &mut Vec::new(), [usage(5, 99), young]), [5, 5]);
    }

    #[test]
    fn an_unreadable_cluster_keeps_what_it_has() {
        let spec = spec(10, false, json!({}));
        let last = &mut Vec::new();
        assert_eq!(step(&spec, last, [usage(1, 99), usage(9, 99)]), [1, 9]);
        assert_eq!(step(&spec, last, [usage(1, 99), None]), [1, 9]);
    }

    #[test]
    fn without_rebalance_a_returning_cluster_takes_nothing_back() {
        let spec = spec(10, false, json!({"a": {"weight": 2}, "b": {"weight": 3}}));
        let last = &mut vec![ScheduledCluster { name: "a".into(), replicas: 10, capacity: None }];
        assert_eq!(step(&spec, last, [usage(10, 99), usage(6, 99)]), [10, 0]);
    }
}
