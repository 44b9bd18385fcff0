//! Cordons and drains: replicas leave a cluster only once their replacements are ready. Pure.

use std::collections::BTreeMap;

use super::usage::Usage;
use crate::api::kubefed::core::Cordon;
use crate::api::kubefed::scheduling::{ReplicaSchedulingPreferenceSpec as Spec, ScheduledCluster};

/// What the scheduler knows of the clusters before it plans.
#[derive(Clone, Copy)]
pub struct Present<'a> {
    pub usages: &'a BTreeMap<String, Option<Usage>>,
    pub last: &'a [ScheduledCluster],
}

impl Present<'_> {
    fn usage(&self, cluster: &str) -> Option<&Usage> {
        self.usages.get(cluster)?.as_ref()
    }

    /// The replicas that a cluster has: the lower of its last scheduled count and its copy's `spec.replicas`.
    fn replicas(&self, cluster: &str) -> u32 {
        let asked = self.last.iter().find(|it| it.name == cluster).map(|it| it.replicas);
        asked.into_iter().chain(self.usage(cluster).map(|usage| usage.desired)).min().unwrap_or(0)
    }
}

/// Returns `spec` with each cordoned cluster capped at its current replicas, and each draining cluster at zero.
pub fn limited<'a>(spec: &Spec, cordons: impl Iterator<Item = (&'a str, Cordon)>, present: Present) -> Spec {
    let mut limited = spec.clone();
    limited.clusters.extend(spec.preference("*").map(|others| ("*".to_owned(), others)));
    for (cluster, cordon) in cordons {
        let most = match cordon {
            Cordon::Open => continue,
            Cordon::Cordoned => present.replicas(cluster),
            Cordon::Draining => 0,
        };
        if let Some(mut preference) = spec.preference(cluster) {
            preference.max_replicas = Some(preference.max_replicas.unwrap_or(most).min(most));
            preference.min_replicas = preference.min_replicas.min(most);
            limited.clusters.insert(cluster.to_owned(), preference);
        }
    }
    limited
}

/// Returns `planned`, except that shrinking clusters keep enough replicas to cover those not yet ready elsewhere.
pub fn held_back(planned: &[ScheduledCluster], total: u32, present: Present) -> Vec<ScheduledCluster> {
    let ready =
        |cluster: &ScheduledCluster| present.usage(&cluster.name).map_or(0, |it| it.ready.min(cluster.replicas));
    let mut lacking = planned.iter().fold(total, |lacking, cluster| lacking.saturating_sub(ready(cluster)));
    let mut held = planned.to_vec();
    // Only ready replicas can cover for missing ones, so they are kept first.
    let most_ready = |name: &str| present.usage(name).map_or(0, |usage| usage.ready);
    for is_ready_only in [true, false] {
        for cluster in &mut held {
            let has = present.replicas(&cluster.name);
            let has = if is_ready_only { has.min(most_ready(&cluster.name)) } else { has };
            let kept = has.saturating_sub(cluster.replicas).min(lacking);
            cluster.replicas += kept;
            lacking -= kept;
        }
    }
    held
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::schedule::schedule;
    use super::*;

    /// One pass over the clusters a, b and c, each given as the replicas that it has and those that are ready.
    fn pass(total: u32, cordons: [Cordon; 3], clusters: [(u32, u32); 3]) -> [u32; 3] {
        let spec = json!({"targetKind": "FederatedDeployment", "totalReplicas": total, "rebalance": true});
        let (mut usages, mut last) = (BTreeMap::new(), Vec::new());
        for (name, (desired, ready)) in ["a", "b", "c"].into_iter().zip(clusters) {
            usages.insert(name.to_owned(), Some(Usage { desired, ready, scheduled: desired, ..Usage::default() }));
            last.push(ScheduledCluster { name: name.into(), replicas: desired, capacity: None });
        }
        let present = Present { usages: &usages, last: &last };
        let spec = limited(&serde_json::from_value(spec).unwrap(), ["a", "b", "c"].into_iter().zip(cordons), present);
        let held = held_back(&schedule(&spec, "ns/web", &usages, &last), total, present);
        [0, 1, 2].map(|index| held[index].replicas)
    }

    #[test]
    fn a_drain_gives_up_replicas_as_their_replacements_become_ready() {
        let draining = [Cordon::Draining, Cordon::Open, Cordon::Open];
        assert_eq!(pass(6, draining, [(2, 2); 3]), [2, 3, 3]);
        assert_eq!(pass(6, draining, [(2, 2), (3, 3), (3, 2)]), [1, 3, 3]);
        assert_eq!(pass(6, draining, [(1, 1), (3, 3), (3, 3)]), [0, 3, 3]);
        assert_eq!(pass(6, [Cordon::Draining; 3], [(2, 2); 3]), [2, 2, 2]);
    }

    #[test]
    fn a_cordoned_cluster_keeps_what_it_has_and_gets_no_more() {
        assert_eq!(pass(12, [Cordon::Cordoned, Cordon::Open, Cordon::Open], [(2, 2); 3]), [2, 5, 5]);
    }

    #[test]
    fn a_handover_never_takes_ready_replicas_below_the_total() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..5000 {
            let cordons = [(); 3].map(|()| random.choice([Cordon::Open, Cordon::Cordoned, Cordon::Draining]).unwrap());
            let clusters = [(); 3].map(|()| random.u32(..6)).map(|has| (has, random.u32(..=has)));
            let total = random.u32(..12);
            let next = pass(total, cordons, clusters);
            let before: u32 = clusters.iter().map(|(_, ready)| ready).sum();
            let after: u32 = clusters.iter().zip(next).map(|((_, ready), next)| next.min(*ready)).sum();
            assert!(after >= before.min(total), "{total} {cordons:?} {clusters:?} {next:?}");
            assert!((0..3).all(|index| cordons[index] == Cordon::Open || next[index] <= clusters[index].0));
        }
    }
}
