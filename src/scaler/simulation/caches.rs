//! Claims that are lent from job to job.

use super::{SECOND, Simulation, TUNING};
use crate::scaler::{CacheSpec, Goal, GroupSpec};

impl Simulation {
    fn with_caches(mut self) -> Self {
        self.change_caches();
        self
    }

    fn alone_with_caches() -> Self {
        Self::new(1, vec![GroupSpec { max: 5, ..GroupSpec::default() }]).with_caches()
    }

    /// As a new size or class does.
    fn change_caches(&mut self) {
        let revision = self.world.get_mut().random.u32(..).to_string();
        for group in &mut self.groups {
            if let Goal::Serve(spec) = &mut group.config.goal {
                spec.cache = Some(CacheSpec { revision: revision.clone(), ..CacheSpec::default() });
            }
        }
    }

    fn upset_the_storage(&mut self) {
        let world = self.world.get_mut();
        match world.random.usize(..200) {
            0 => self.change_caches(),
            1 => world.storage.refuses_claims = true,
            2..=20 => world.storage.hidden_pods.extend(world.random.choice(world.pods.keys().cloned())),
            21..=40 => (world.storage.refuses_claims, world.storage.hidden_pods) = Default::default(),
            _ => {}
        }
    }

    /// Runs jobs of these lengths together, and returns their first pods' claims, the one given back last at the end.
    fn run_jobs(&mut self, seconds: &[u32]) -> Vec<Option<String>> {
        self.poll();
        seconds.iter().for_each(|length| self.world.get_mut().queue(&[], *length * SECOND));
        self.poll();
        let mut claims: Vec<_> = self.world.get_mut().pods.values().map(|pod| pod.claim.clone()).collect();
        self.poll_until("rest", |this| this.world.borrow().jobs.is_empty() && this.world.borrow().pods.is_empty());
        self.poll();
        let stored = &self.world.get_mut().storage.claims;
        claims.sort_by_key(|claim| Some(stored.get(claim.as_ref()?)?.last_used));
        claims
    }

    fn trouble(&self) -> Option<String> {
        self.groups[0].state.status.cache.clone()?.trouble
    }
}

#[test]
fn no_claim_is_ever_on_two_pods_and_none_leaks_through_kills_and_lost_answers() {
    let (mut loans, mut created, mut restarts) = (0, 0, 0);
    for seed in 0..6 {
        println!("seed {seed}");
        let mut simulation = Simulation::mixed(seed).with_caches();
        let storage = &mut simulation.world.get_mut().storage;
        (storage.kill_percent, storage.failure_percent, storage.broken_percent) = (1, 2, 3);
        while simulation.world.get_mut().tally.queued < 1000 {
            for poll in 0..60 {
                if poll < 25 {
                    simulation.queue_some_jobs();
                }
                simulation.upset_something();
                simulation.upset_the_storage();
                simulation.poll();
            }
        }
        let world = simulation.world.get_mut();
        (world.failure_percent, world.refuses_pods, world.storage.hidden_pods) = Default::default();
        (world.storage.kill_percent, world.storage.failure_percent, world.storage.broken_percent) = (0, 0, 0);
        simulation.poll_until("the end of the jobs", |this| this.world.borrow().jobs.is_empty());
        simulation.poll_until("the end of all claims but the warm agents'", |this| {
            let world = this.world.borrow();
            let is_mounted = |claim: &String| world.pods.values().any(|pod| pod.claim.as_ref() == Some(claim));
            world.pods.len() == 2 && world.storage.claims.keys().all(is_mounted)
        });
        simulation.assert_winds_down();
        let storage = &simulation.world.get_mut().storage;
        (loans, created, restarts) = (loans + storage.loans, created + storage.created, restarts + simulation.restarts);
    }
    println!("{loans} loans of {created} claims, {restarts} restarts");
    assert!(loans > 2 * created && restarts > 100, "claims were hardly lent again, or kills hardly tested");
}

#[test]
fn the_claim_that_was_used_last_is_lent_first_and_the_others_are_dropped_once_idle() {
    let mut simulation = Simulation::alone_with_caches();
    let first = simulation.run_jobs(&[10, 60, 30]);
    let started = simulation.world.get_mut().now;
    while simulation.world.get_mut().now - started < TUNING.claim_idle_timeout {
        assert_eq!(simulation.run_jobs(&[60]), first[2..]);
    }
    let kept: Vec<_> = simulation.world.get_mut().storage.claims.keys().cloned().map(Some).collect();
    assert_eq!(kept, first[2..]);
}

#[test]
fn a_claim_that_cannot_attach_costs_a_job_one_timeout_and_the_next_job_nothing() {
    let mut simulation = Simulation::alone_with_caches();
    simulation.world.get_mut().storage.broken_percent = 100;
    let broken = simulation.run_jobs(&[1]);
    assert!(simulation.world.get_mut().tally.longest_wait <= TUNING.attach_timeout + 20 * SECOND);
    assert!(simulation.trouble().unwrap().contains("did not get the claim"));
    assert_eq!(simulation.run_jobs(&[60]), [None]);

    simulation.world.get_mut().storage.broken_percent = 0;
    assert_eq!(simulation.run_jobs(&[200]), broken, "the claim gets a second chance");
    assert!(simulation.world.get_mut().storage.claims.is_empty(), "it has stranded a second pod");
    assert!(simulation.run_jobs(&[10])[0].is_some() && simulation.trouble().is_none());
}

#[test]
fn one_slow_start_on_a_node_does_not_cost_a_warm_claim() {
    let mut simulation = Simulation::alone_with_caches();
    let warm = simulation.run_jobs(&[1]);
    for _ in 0..2 {
        for (is_slow, length) in [(true, 200), (false, 1)] {
            simulation.world.get_mut().storage.claims.values_mut().for_each(|claim| claim.is_broken = is_slow);
            assert_eq!(simulation.run_jobs(&[length]), warm);
        }
    }
}

#[test]
fn under_a_full_quota_the_claims_that_exist_are_lent_and_other_jobs_do_without() {
    let mut simulation = Simulation::alone_with_caches();
    let only = simulation.run_jobs(&[1]).remove(0);
    simulation.world.get_mut().storage.refuses_claims = true;
    for _ in 0..2 {
        assert_eq!(simulation.run_jobs(&[1, 1]), [None, only.clone()]);
    }
    assert!(simulation.trouble().unwrap().contains("no claim could be created"));
}
