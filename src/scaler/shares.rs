//! How the waiting jobs of one pool are divided among the groups that serve it.
//!
//! Azure DevOps picks the agent, so this only counts: no pod is tied to a job.

use std::collections::{BTreeMap, HashSet};
use std::time::Instant;

use super::Rank;
use crate::azure::{Capabilities, Demands, Job};

/// What one group has, and could add.
#[derive(Clone, Debug, Default)]
pub struct Offer {
    pub capabilities: Capabilities,
    pub rank: Rank,
    /// Agents that are idle or starting.
    pub spare: usize,
    /// How many of the spare agents it keeps even while no job is queued.
    pub warm: usize,
    /// How many more it may start.
    pub room: usize,
    /// Its pods have long waited for a node or an image, so it gets only the jobs that nobody else can take.
    pub is_stuck: bool,
}

/// An offer, as of its group's last poll.
pub struct Bid {
    pub offer: Offer,
    /// Jobs that this group saw assigned to an agent. An older poll may still show them as waiting.
    pub taken: HashSet<i64>,
    pub expires: Instant,
}

/// The bids of the groups in one pool, by their owners' UIDs.
#[derive(Default)]
pub struct Shares(BTreeMap<String, Bid>);

impl Shares {
    /// How many of `waiting` are allotted to `group`. The agents for them count as its supply at once, so no other
    /// group starts agents for the same jobs.
    pub fn claim(&mut self, group: &str, bid: Bid, waiting: &[&Job], now: Instant) -> usize {
        let bids = &mut self.0;
        bids.retain(|_, bid| now < bid.expires);
        bids.insert(group.to_owned(), bid);
        let untaken = waiting.iter().filter(|job| !bids.values().any(|bid| bid.taken.contains(&job.id)));
        let offers: Vec<_> = bids.values().map(|bid| &bid.offer).collect();
        let shares = divide(&untaken.copied().collect::<Vec<_>>(), &offers);
        let own = bids.iter_mut().zip(shares).find(|((name, _), _)| *name == group);
        own.map_or(0, |((_, Bid { offer, .. }), share)| {
            let starting = (offer.warm + share).saturating_sub(offer.spare).min(offer.room);
            (offer.spare, offer.room) = (offer.spare + starting, offer.room - starting);
            share
        })
    }

    pub fn can_any_group_meet(&self, demands: &Demands) -> bool {
        self.0.values().any(|bid| bid.offer.capabilities.meet(demands))
    }

    /// `group` starts nothing for now. What it has started still counts until its bid expires.
    pub fn suspend(&mut self, group: &str) {
        if let Some(bid) = self.0.get_mut(group) {
            bid.offer.room = 0;
        }
    }

    pub fn withdraw(&mut self, group: &str) {
        self.0.remove(group);
    }
}

/// How many of `waiting` are allotted to each offer. Existing agents are used up before any is started, since the
/// service hands them jobs whatever their rank.
fn divide(waiting: &[&Job], offers: &[&Offer]) -> Vec<usize> {
    let mut by_demands = BTreeMap::<&Demands, usize>::new();
    for job in waiting {
        *by_demands.entry(&job.demands).or_default() += 1;
    }
    let mut ranked: Vec<_> = (0..offers.len()).collect();
    ranked.sort_by_key(|&index| &offers[index].rank);
    let able =
        |demands| ranked.iter().copied().filter(|&index| offers[index].capabilities.meet(demands)).collect::<Vec<_>>();
    let mut classes: Vec<_> = by_demands.into_iter().map(|(demands, count)| (able(demands), count)).collect();
    // A job that anyone can run must not use up the one group that can run another.
    classes.sort_by_key(|(able, _)| able.len());

    let tiers: [fn(&Offer) -> usize; 3] =
        [|offer| offer.spare.saturating_sub(offer.warm), |offer| offer.spare, |offer| offer.spare + offer.room];
    let mut shares = vec![0; offers.len()];
    for (able, mut left) in classes {
        for (is_stuck, capacity) in [false, true].into_iter().flat_map(|is_stuck| tiers.map(|tier| (is_stuck, tier))) {
            for &index in able.iter().filter(|&&index| offers[index].is_stuck == is_stuck) {
                let taken = left.min(capacity(offers[index]).saturating_sub(shares[index]));
                shares[index] += taken;
                left -= taken;
            }
        }
    }
    shares
}

#[cfg(test)]
mod tests {
    use super::*;

    fn offer(capabilities: &[&str], spare: usize, room: usize) -> Offer {
        let capabilities = capabilities.iter().map(|name| (name.to_string(), String::new())).collect();
        Offer { capabilities, spare, room, ..Offer::default() }
    }

    fn shares(demands: &[&[&str]], offers: &[Offer]) -> Vec<usize> {
        let job = |demands| serde_json::from_value(serde_json::json!({"requestId": 1, "demands": demands})).unwrap();
        let jobs: Vec<Job> = demands.iter().map(job).collect();
        divide(&jobs.iter().collect::<Vec<_>>(), &offers.iter().collect::<Vec<_>>())
    }

    #[test]
    fn a_job_goes_to_an_agent_that_exists_before_one_is_started() {
        assert_eq!(shares(&[&[]], &[offer(&[], 0, 5), offer(&[], 1, 5)]), [0, 1]);
    }

    #[test]
    fn priority_decides_then_the_fewest_capabilities_then_the_name_and_a_full_group_passes_jobs_on() {
        let ranked = |priority, capabilities, name: &str| Offer {
            rank: Rank { priority: std::cmp::Reverse(priority), capabilities, name: name.into(), ..Rank::default() },
            ..offer(&[], 0, 2)
        };
        let offers = [ranked(-1, 0, "a"), ranked(0, 1, "b"), ranked(0, 0, "d"), ranked(0, 0, "c"), ranked(1, 9, "e")];
        let none: &[&str] = &[];
        for (jobs, expected) in [(1, [0, 0, 0, 0, 1]), (3, [0, 0, 0, 1, 2]), (5, [0, 0, 1, 2, 2]), (7, [0, 1, 2, 2, 2])]
        {
            assert_eq!(shares(&vec![none; jobs], &offers), expected);
        }
    }

    #[test]
    fn a_stuck_group_keeps_only_the_jobs_that_nobody_else_can_take() {
        assert_eq!(shares(&[&[], &[]], &[Offer { is_stuck: true, ..offer(&[], 2, 5) }, offer(&[], 0, 1)]), [1, 1]);
    }

    #[test]
    fn the_only_group_that_can_run_a_job_is_kept_for_it() {
        assert_eq!(shares(&[&[], &["gpu"], &["mainframe"]], &[offer(&["gpu"], 0, 1), offer(&[], 0, 1)]), [1, 1]);
    }

    #[test]
    fn no_job_counts_twice_and_a_division_holds_once_its_agents_have_started() {
        let mut random = fastrand::Rng::with_seed(5);
        let kinds: [&[&str]; 3] = [&[], &["a"], &["a", "b"]];
        for _ in 0..2000 {
            let jobs: Vec<_> = (0..random.usize(..12)).map(|_| kinds[random.usize(..3)]).collect();
            let offers = [(); 3].map(|()| offer(kinds[random.usize(..3)], random.usize(..3), random.usize(..6)));
            let first = shares(&jobs, &offers);
            assert!(first.iter().sum::<usize>() <= jobs.len());
            let mut after = offers.clone();
            for (offer, share) in after.iter_mut().zip(&first) {
                let started = share.saturating_sub(offer.spare);
                offer.room = offer.room.checked_sub(started).expect("a share fits the room");
                offer.spare += started;
            }
            let second = shares(&jobs, &after);
            assert!(second.iter().zip(&after).all(|(share, offer)| *share <= offer.spare), "{jobs:?} {offers:?}");
        }
    }
}
