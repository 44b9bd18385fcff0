//! Thousands of jobs through the real cycle, round and retirement code, with no cluster and no waiting.
//!
//! The model itself fails a test when a pod is ended in the middle of a job, a group goes past its maximum, or
//! a claim is on two pods.

mod caches;
mod loans;
mod storage;
mod world;

use std::cell::RefCell;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use futures::FutureExt;
use parking_lot::Mutex;

use self::world::{Handle, World};
use super::cycle::{Cycle, Link};
use super::identity::Identity;
use super::shares::Shares;
use super::state::State;
use super::{Departure, Goal, GroupSpec, PoolKey, Tuning, WorkerConfig};
use crate::runtime::Meta;

const SECOND: Duration = Duration::from_secs(1);
const TUNING: Tuning = Tuning {
    poll_interval: Duration::from_secs(2),
    idle_timeout: Duration::from_secs(6),
    start_timeout: Duration::from_secs(600),
    burst: 10,
    asks_for_limit: true,
    claim_idle_timeout: Duration::from_secs(900),
    attach_timeout: Duration::from_secs(20),
};

/// Several groups in one pool.
struct Simulation {
    world: RefCell<World>,
    groups: Vec<Group>,
    shares: Mutex<Shares>,
    first_round: OnceLock<Instant>,
    epoch: Instant,
    restarts: usize,
}

struct Group {
    identity: Identity,
    config: WorkerConfig,
    state: State,
}

impl Simulation {
    fn new(seed: u64, specs: Vec<GroupSpec>) -> Self {
        let group = |(number, spec): (usize, GroupSpec)| Group {
            identity: Identity::new(
                &Meta { uid: number.to_string(), ..Meta::default() },
                PoolKey::parse("https://example.com pool").unwrap(),
            ),
            config: WorkerConfig::simulated(Goal::Serve(spec.into()), TUNING),
            state: State::default(),
        };
        let groups = specs.into_iter().enumerate().map(group).collect();
        let world = World::new(seed);
        Self {
            epoch: world.now,
            world: world.into(),
            groups,
            shares: Mutex::default(),
            first_round: OnceLock::new(),
            restarts: 0,
        }
    }

    /// Two general groups, one of them with warm agents, and a small one that alone has a GPU.
    fn mixed(seed: u64) -> Self {
        let gpu = [("gpu".to_owned(), String::new())].into_iter().collect();
        let specs = vec![
            GroupSpec { max: 25, ..GroupSpec::default() },
            GroupSpec { warm: 2, max: 15, ..GroupSpec::default() },
            GroupSpec { max: 5, capabilities: gpu, ..GroupSpec::default() },
        ];
        Self::new(seed, specs)
    }

    /// A cycle of each group, and the pause until the next poll.
    fn poll(&mut self) {
        let is_killed = self.groups.iter_mut().any(|Group { identity, config, state }| {
            let (mut handle, clock) = (Handle { world: &self.world, identity }, || self.world.borrow().now);
            let (shares, first_round, epoch) = (&self.shares, &self.first_round, self.epoch);
            let cycle = Cycle { identity, config, shares, first_round, epoch, clock };
            let link = Link::Open(handle);
            // The model makes a cycle wait only where the operator is killed.
            cycle.run(state, &mut handle, link).now_or_never().is_none()
        });
        if is_killed {
            self.restart();
        }
        (0..4).for_each(|_| self.world.get_mut().pass(TUNING.poll_interval / 4));
    }

    fn restart(&mut self) {
        self.groups.iter_mut().for_each(|group| group.state = State::default());
        (self.shares, self.first_round) = Default::default();
        self.restarts += 1;
    }

    /// Jobs come singly and in bursts, and some are shorter than a poll.
    fn queue_some_jobs(&mut self) {
        let world = self.world.get_mut();
        let count = if world.random.usize(..40) == 0 { 30 } else { world.random.usize(..3) };
        for _ in 0..count {
            let demands: &[_] = if world.random.usize(..12) == 0 { &["gpu"] } else { &[] };
            let length = Duration::from_millis(world.random.u64(300..25_000));
            world.queue(demands, length);
        }
    }

    fn upset_something(&mut self) {
        let world = self.world.get_mut();
        let group = world.random.usize(..self.groups.len());
        match (world.random.usize(..60), &mut self.groups[group]) {
            (0, _) => self.restart(),
            (1..=4, Group { config: WorkerConfig { goal: Goal::Serve(spec), .. }, state, .. }) => {
                spec.revision.spec = world.random.u32(..).to_string();
                state.reconfigure();
            }
            (5..=7, _) => {
                let evicted = world.random.choice(world.pods.keys().cloned());
                evicted.iter().for_each(|name| world.terminate(name));
            }
            (8, _) => world.failure_percent = [30, 100][world.random.usize(..2)],
            (9, _) => world.refuses_pods = true,
            (10..=20, _) => (world.failure_percent, world.refuses_pods) = (0, false),
            _ => {}
        }
    }

    fn poll_until(&mut self, what: &str, holds: impl Fn(&Self) -> bool) {
        for _ in 0..1000 {
            if holds(self) {
                return;
            }
            self.poll();
        }
        panic!("{what} never came about: {:?}", self.world.borrow().tally);
    }

    /// Every job succeeds, only the warm agents stay, and then each group leaves without a trace.
    fn assert_winds_down(&mut self) {
        self.poll_until("the end of the jobs", |this| this.world.borrow().jobs.is_empty());
        let warm: usize = self.groups.iter().filter_map(|group| group.config.goal.spec()).map(|spec| spec.warm).sum();
        self.poll_until("rest", |this| {
            let world = this.world.borrow();
            world.pods.len() == warm && world.agents.len() == warm + this.groups.len()
        });
        for group in &mut self.groups {
            group.config.goal = Goal::Leave { is_owner_deleted: true };
            group.state.reconfigure();
        }
        self.poll_until("departure", |this| {
            this.groups.iter().all(|it| it.state.status.departure == Some(Departure::Clean))
        });
        let world = self.world.borrow();
        assert_eq!((world.tally.succeeded, world.pods.len(), world.agents.len()), (world.tally.queued, 0, 0));
    }
}

#[test]
fn no_job_is_ended_and_nothing_leaks_through_restarts_rollouts_evictions_and_outages() {
    let mut near_misses = 0;
    for seed in 0..8 {
        println!("seed {seed}");
        let mut simulation = Simulation::mixed(seed);
        simulation.world.get_mut().race_percent = 30;
        while simulation.world.get_mut().tally.queued < 1000 {
            // Agents are retired only in the lulls, when some are idle.
            for poll in 0..60 {
                if poll < 25 {
                    simulation.queue_some_jobs();
                }
                simulation.upset_something();
                simulation.poll();
            }
        }
        let world = simulation.world.get_mut();
        (world.failure_percent, world.race_percent, world.refuses_pods) = (0, 0, false);
        simulation.assert_winds_down();
        near_misses += simulation.world.get_mut().tally.near_misses;
    }
    assert!(near_misses >= 100, "only {near_misses} jobs raced a retirement, so that was hardly tested");
}

#[test]
fn groups_that_share_a_pool_start_about_one_pod_for_each_job() {
    for seed in 0..3 {
        let mut simulation = Simulation::mixed(seed);
        while simulation.world.get_mut().tally.queued < 1000 {
            simulation.queue_some_jobs();
            simulation.poll();
        }
        simulation.assert_winds_down();
        let tally = &simulation.world.get_mut().tally;
        assert!(tally.pods as i64 <= tally.queued * 105 / 100, "seed {seed}: {tally:?}");
    }
}

#[test]
fn a_lone_job_waits_for_one_poll_and_one_start_and_an_idle_pool_costs_about_one_request_a_poll() {
    let mut simulation = Simulation::new(1, vec![GroupSpec { max: 5, ..GroupSpec::default() }]);
    simulation.poll();
    for _ in 0..50 {
        simulation.world.get_mut().queue(&[], 5 * SECOND);
        simulation
            .poll_until("rest", |this| this.world.borrow().jobs.is_empty() && this.world.borrow().pods.is_empty());
    }
    // The model's pods take up to 9 s to come online, and it moves in steps of half a second.
    assert!(simulation.world.get_mut().tally.longest_wait <= TUNING.poll_interval + 10 * SECOND);

    simulation.poll();
    let before = simulation.world.get_mut().tally.requests;
    (0..100).for_each(|_| simulation.poll());
    // The agents are read too, every 45 s, which is four or five times in these 200 s.
    let requests = simulation.world.get_mut().tally.requests - before;
    assert!((104..=105).contains(&requests), "{requests}");
}

#[test]
fn a_parallel_job_limit_keeps_few_agents_idle_however_long_the_queue_is() {
    let mut simulation = Simulation::new(1, vec![GroupSpec { max: 100, ..GroupSpec::default() }]);
    let world = simulation.world.get_mut();
    world.parallel_limit = 3;
    (0..60).for_each(|_| world.queue(&[], 60 * SECOND));
    (0..30).for_each(|_| simulation.poll());
    for _ in 0..300 {
        simulation.poll();
        let counts = simulation.groups[0].state.status.counts.unwrap();
        assert!(counts.idle + counts.starting <= 4 && simulation.groups[0].state.status.is_held_back, "{counts:?}");
    }
    simulation.assert_winds_down();
}

#[test]
fn a_reported_limit_is_reached_without_idle_agents_beyond_the_one_that_stands_by() {
    let mut simulation = Simulation::new(2, vec![GroupSpec { max: 500, ..GroupSpec::default() }]);
    let world = simulation.world.get_mut();
    (world.parallel_limit, world.reports_limit) = (50, true);
    (0..200).for_each(|_| world.queue(&[], 600 * SECOND));
    (0..2).for_each(|_| simulation.poll());
    for _ in 0..30 {
        assert_eq!(simulation.world.get_mut().pods.len(), 51);
        simulation.poll();
    }
    assert_eq!(simulation.groups[0].state.status.counts.unwrap().busy, 50);
}
