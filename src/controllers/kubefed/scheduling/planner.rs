//! Divides a number of replicas among clusters. Pure: the same input gives the same plan, in any order of clusters.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::api::kubefed::scheduling::{ClusterPreference, ReplicaSchedulingPreferenceSpec};

/// What is known of the workload in one cluster that may take replicas.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Load {
    /// Replicas that run there now.
    pub current: u32,
    /// The most that fit, known only once the cluster has failed to schedule some.
    pub capacity: Option<u32>,
}

/// One cluster's share of a plan.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Share {
    /// Replicas that are expected to run.
    pub placed: u32,
    /// Replicas asked for beyond the cluster's capacity, which start if room appears.
    pub overflow: u32,
}

impl Share {
    pub fn replicas(self) -> u32 {
        self.placed + self.overflow
    }
}

struct Candidate<'a> {
    name: &'a str,
    preference: ClusterPreference,
    load: Load,
    share: Share,
    /// Replicas kept where they run, which count against the cluster's weighted share.
    credit: u32,
    full: bool,
}

impl Candidate<'_> {
    fn maximum(&self) -> u32 {
        self.preference.max_replicas.unwrap_or(u32::MAX)
    }

    fn limit(&self) -> u32 {
        self.maximum().min(self.load.capacity.unwrap_or(u32::MAX))
    }

    /// Raises the share to `wanted`, as far as the limits and `remainder` allow, and returns the increase.
    fn raise_to(&mut self, wanted: u32, remainder: &mut u32) -> u32 {
        let growth = wanted.min(self.limit()).saturating_sub(self.share.placed).min(*remainder);
        self.share.placed += growth;
        *remainder -= growth;
        growth
    }
}

/// Refuses bounds that contradict each other.
pub fn check(spec: &ReplicaSchedulingPreferenceSpec) -> Result<(), String> {
    let mut clusters = spec.clusters.iter();
    match clusters.find(|(_, it)| it.max_replicas.is_some_and(|maximum| maximum < it.min_replicas)) {
        Some((name, _)) => {
            Err(format!("spec.clusters[{name}]: minReplicas is above maxReplicas; lower the one or raise the other"))
        }
        None => Ok(()),
    }
}

/// The share of every cluster in `loads`. `key`, the workload's `namespace/name`, breaks ties, so that many small
/// workloads don't all land in the same cluster.
pub fn plan(
    spec: &ReplicaSchedulingPreferenceSpec,
    key: &str,
    loads: &BTreeMap<String, Load>,
) -> BTreeMap<String, Share> {
    let mut candidates: Vec<Candidate> = loads
        .iter()
        .filter_map(|(name, &load)| {
            let preference = spec.preference(name)?;
            Some(Candidate { name, preference, load, share: Share::default(), credit: 0, full: false })
        })
        .collect();
    candidates.sort_by_key(|candidate| (Reverse(candidate.preference.weight), fnv1(candidate.name, key)));

    let mut remainder = spec.total_replicas;
    for candidate in &mut candidates {
        candidate.raise_to(candidate.preference.min_replicas, &mut remainder);
    }
    if !spec.rebalance {
        for candidate in &mut candidates {
            candidate.credit = candidate.raise_to(candidate.load.current, &mut remainder);
        }
    }
    while remainder > 0 && share_by_weight(&mut candidates, &mut remainder) {}

    let mut shares: BTreeMap<_, _> = loads.keys().map(|name| (name.clone(), Share::default())).collect();
    for Candidate { name, mut share, .. } in candidates {
        if !spec.rebalance {
            share.overflow = share.overflow.min(remainder);
        }
        shares.insert(name.to_owned(), share);
    }
    shares
}

/// One round over the clusters that still have room. False when another round would change nothing.
fn share_by_weight(candidates: &mut [Candidate], remainder: &mut u32) -> bool {
    let opening = u128::from(*remainder);
    let weights: u128 = candidates.iter().filter(|c| !c.full).map(|c| u128::from(c.preference.weight)).sum();
    if weights == 0 {
        return false;
    }
    let mut progressed = false;
    for candidate in candidates.iter_mut().filter(|candidate| !candidate.full) {
        let due = (opening * u128::from(candidate.preference.weight)).div_ceil(weights);
        let due = u32::try_from(due).unwrap_or(u32::MAX).min(*remainder);
        let consumed = due.min(candidate.credit);
        candidate.credit -= consumed;
        let wanted = candidate.share.placed + due - consumed;
        let growth = candidate.raise_to(wanted, remainder);
        candidate.full = wanted > candidate.limit();
        candidate.share.overflow = wanted.min(candidate.maximum()).saturating_sub(candidate.limit());
        // A cluster that fills up changes the others' shares, even if this round placed nothing.
        progressed |= consumed > 0 || growth > 0 || candidate.full;
    }
    progressed
}

/// 32-bit FNV-1. Upstream KubeFed breaks ties with the same hash, so a workload that we adopt stays where it is.
fn fnv1(cluster: &str, key: &str) -> u32 {
    cluster.bytes().chain(key.bytes()).fold(0x811c_9dc5, |hash, byte| hash.wrapping_mul(0x0100_0193) ^ u32::from(byte))
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::{Value, json};

    use super::*;

    const IDLE: Load = Load { current: 0, capacity: None };

    fn running(current: u32) -> Load {
        Load { current, capacity: None }
    }

    fn fitting(capacity: u32) -> Load {
        Load { current: 0, capacity: Some(capacity) }
    }

    fn written(total: u32, clusters: Value, rebalance: bool, loads: &[Load]) -> Vec<u32> {
        let spec = json!({
            "targetKind": "FederatedDeployment", "totalReplicas": total, "rebalance": rebalance, "clusters": clusters,
        });
        let loads = ["a", "b", "c"].map(String::from).into_iter().zip(loads.iter().copied()).collect();
        plan(&serde_json::from_value(spec).unwrap(), "ns/web", &loads).into_values().map(Share::replicas).collect()
    }

    #[test]
    fn plans_match_upstreams() {
        let even = || json!({"*": {"weight": 1}});
        let one_two = || json!({"a": {"weight": 1}, "b": {"weight": 2}});
        let bounded = json!({
            "a": {"weight": 2, "minReplicas": 2, "maxReplicas": 6},
            "b": {"weight": 3, "minReplicas": 4, "maxReplicas": 8},
        });
        let narrow = json!({"*": {"weight": 1, "minReplicas": 10, "maxReplicas": 12}});
        assert_eq!(written(50, even(), false, &[IDLE; 3]), [17, 16, 17]);
        assert_eq!(written(1, even(), false, &[IDLE; 3]), [1, 0, 0]);
        assert_eq!(written(9, one_two(), false, &[IDLE; 3]), [3, 6, 0]);
        assert_eq!(written(10, bounded, true, &[IDLE; 2]), [3, 7]);
        assert_eq!(written(50, narrow, false, &[IDLE; 3]), [12, 12, 12]);
        assert_eq!(written(50, json!({"*": {"minReplicas": 20}}), false, &[IDLE; 3]), [20, 10, 20]);
        assert_eq!(written(50, even(), false, &[IDLE, IDLE, running(30)]), [10, 10, 30]);
        assert_eq!(written(50, even(), true, &[IDLE, IDLE, running(30)]), [17, 16, 17]);
        assert_eq!(written(60, one_two(), true, &[IDLE, fitting(10)]), [50, 40]);
        assert_eq!(written(60, one_two(), false, &[IDLE, fitting(10)]), [50, 10]);
        assert_eq!(written(60, even(), false, &[fitting(10); 2]), [30, 30]);
        assert_eq!(written(50, even(), false, &[running(70), running(10)]), [50, 0]);
    }

    #[test]
    fn no_preferences_means_equal_weights() {
        assert_eq!(written(6, json!({}), false, &[IDLE; 3]), [2, 2, 2]);
    }

    #[test]
    fn the_largest_numbers_do_not_overflow() {
        let heavy = json!({"*": {"weight": i64::MAX, "maxReplicas": i64::MAX}});
        assert_eq!(written(2_147_483_646, heavy, true, &[IDLE; 3]), [715_827_882; 3]);
    }

    fn cluster() -> impl Strategy<Value = (ClusterPreference, Load)> {
        let limit = || proptest::option::weighted(0.3, 0..40u32);
        (0..5u64, 0..12u32, limit(), 0..40u32, limit()).prop_map(|(weight, min_replicas, room, current, capacity)| {
            let max_replicas = room.map(|room| min_replicas + room);
            (ClusterPreference { min_replicas, max_replicas, weight }, Load { current, capacity })
        })
    }

    /// Names the clusters so that they sort as they are given.
    fn plan_in_order(total_replicas: u32, rebalance: bool, given: &[(ClusterPreference, Load)]) -> Vec<Share> {
        let named = || given.iter().enumerate().map(|(index, cluster)| (format!("c{index}"), cluster));
        let clusters = named().map(|(name, (preference, _))| (name, *preference)).collect();
        let spec = ReplicaSchedulingPreferenceSpec { total_replicas, rebalance, clusters, ..Default::default() };
        plan(&spec, "ns/web", &named().map(|(name, (_, load))| (name, *load)).collect()).into_values().collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn total_is_kept_and_bounds_hold(total in 0..150u32, rebalance: bool, clusters in vec(cluster(), 1..7)) {
            let shares = plan_in_order(total, rebalance, &clusters);
            let placed: u32 = shares.iter().map(|share| share.placed).sum();
            let minimums: u32 = clusters.iter().map(|(preference, _)| preference.min_replicas).sum();
            prop_assert!(placed <= total);
            for ((preference, load), share) in clusters.iter().zip(shares) {
                let maximum = preference.max_replicas.unwrap_or(u32::MAX);
                let limit = maximum.min(load.capacity.unwrap_or(u32::MAX));
                prop_assert!(share.placed <= limit && share.replicas() <= maximum);
                if minimums <= total {
                    prop_assert!(share.placed >= preference.min_replicas.min(limit));
                }
                if placed < total && preference.weight > 0 {
                    prop_assert_eq!(share.placed, limit, "replicas are left over while a cluster has room");
                }
            }
        }

        #[test]
        fn the_order_of_clusters_does_not_matter(total in 0..150u32, rebalance: bool, mut clusters in vec(cluster(), 1..7)) {
            // Reordering renames them, and names break ties, so no two weights may be equal.
            for (index, (preference, _)) in (0..).zip(&mut clusters) {
                preference.weight = preference.weight * 7 + index;
            }
            let mut shares = plan_in_order(total, rebalance, &clusters);
            clusters.reverse();
            shares.reverse();
            prop_assert_eq!(plan_in_order(total, rebalance, &clusters), shares);
        }
    }
}
