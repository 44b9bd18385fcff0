//! Divides a namespace's `maxAgents` among its targets. It is pure.
//!
//! KEDA scales each target separately, so each KEDA target gets a fixed share. The Builtin scaler counts the pods of
//! all its targets, so they share the remainder.

use serde_json::Value;

use crate::api::cdtarget::DEFAULT_MAX_REPLICAS;
use crate::api::items;

/// What a target asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Claim {
    is_builtin: bool,
    least: i32,
    most: i32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Share {
    /// The namespace's `maxAgents`.
    pub limit: i32,
    /// The most agents that the target may keep while no job is queued.
    pub least: i32,
    /// Under the Builtin scaler, this is for all its targets together.
    pub most: i32,
}

impl Claim {
    fn new(is_builtin: bool, min_replicas: Option<i32>, max_replicas: Option<i32>) -> Self {
        let most = max_replicas.unwrap_or(DEFAULT_MAX_REPLICAS).max(0);
        Self { is_builtin, least: min_replicas.unwrap_or(0).clamp(0, most), most }
    }

    /// `spec` need not be valid. A spec with a schedule claims its highest minimum at all hours, so that the other
    /// targets' shares do not depend on the time.
    pub fn of(spec: &Value) -> Self {
        let count = |count: &Value| count.as_i64().and_then(|count| count.try_into().ok());
        let least = items(&spec["schedule"]).chain([spec]).filter_map(|it| count(&it["minReplicaCount"])).max();
        Self::new(spec["scaler"] == "Builtin", least, count(&spec["maxReplicaCount"]))
    }
}

impl Share {
    /// The share of `claims[own]`. Everyone gets one agent, then the minimums are met, and then the maximums, each as
    /// evenly as can be. What cannot be divided goes to the earlier claims.
    pub fn of(limit: i32, claims: &[Claim], own: usize) -> Self {
        let (mut shares, mut left) = (vec![0; claims.len()], limit);
        let goals: [fn(&Claim) -> i32; 3] = [|claim| claim.most.min(1), |claim| claim.least, |claim| claim.most];
        for goal in goals {
            raise_evenly(&mut shares, &claims.iter().map(goal).collect::<Vec<_>>(), &mut left);
        }
        let fixed: i32 = claims.iter().zip(&shares).filter(|(claim, _)| !claim.is_builtin).map(|(_, it)| it).sum();
        let (claim, share) = (claims.get(own).copied().unwrap_or_default(), shares.get(own).copied().unwrap_or(0));
        Self { limit, least: claim.least.min(share), most: if claim.is_builtin { limit - fixed } else { share } }
    }
}

fn raise_evenly(shares: &mut [i32], goals: &[i32], left: &mut i32) {
    while *left > 0 {
        let short: Vec<_> = shares.iter_mut().zip(goals).filter(|(share, goal)| **share < **goal).collect();
        let Some(step) = left.checked_div(short.len().try_into().unwrap_or(i32::MAX)) else { return };
        for (share, goal) in short {
            let raise = step.max(1).min(goal - *share).min(*left);
            (*share, *left) = (*share + raise, *left - raise);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shares(limit: i32, claims: &[Claim]) -> Vec<Share> {
        (0..claims.len()).map(|own| Share::of(limit, claims, own)).collect()
    }

    #[test]
    fn what_a_small_target_leaves_goes_to_the_others_and_builtin_targets_pool_theirs() {
        let (small, keda, builtin) =
            (Claim::new(false, None, Some(1)), Claim::new(false, None, None), Claim::new(true, None, None));
        let most: Vec<_> = shares(11, &[small, keda, builtin, builtin]).iter().map(|share| share.most).collect();
        assert_eq!(most, [1, 4, 6, 6]);
    }

    #[test]
    fn no_mix_of_targets_exceeds_the_limit_or_is_shut_out_while_there_is_room() {
        for seed in 0..2000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let limit = [random.i32(0..30), i32::MAX][usize::from(seed % 50 == 0)];
            let claim = |_| {
                let most = [random.i32(1..12), i32::MAX][usize::from(random.u8(..) < 20)];
                Claim::new(random.bool(), Some(random.i32(0..5)), Some(most))
            };
            let claims: Vec<_> = (0..seed % 7).map(claim).collect();
            let (pooled, fixed): (Vec<_>, Vec<_>) =
                claims.iter().zip(shares(limit, &claims)).partition(|it| it.0.is_builtin);
            let pool = pooled.first().map_or(0, |(_, share)| share.most);
            assert!(fixed.iter().map(|(_, share)| share.most).sum::<i32>() <= limit - pool, "seed {seed}");
            assert!(pooled.iter().map(|(_, share)| share.least).sum::<i32>() <= pool, "seed {seed}");
            assert!(
                fixed.iter().all(|(claim, share)| share.least <= share.most && share.most <= claim.most),
                "seed {seed}"
            );
            let has_room = claims.iter().map(|claim| claim.least.max(1)).sum::<i32>() <= limit;
            let is_served = |(claim, share): &(&Claim, Share)| share.most > 0 && share.least == claim.least;
            assert!(!has_room || pooled.iter().chain(&fixed).all(is_served), "seed {seed}");
        }
    }
}
