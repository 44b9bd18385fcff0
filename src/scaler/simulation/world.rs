//! A model of a cluster and an agent pool, on a clock of its own.
//!
//! Time passes during every call, so that jobs are handed out and pods start between the scaler's reads and writes.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use k8s_openapi::jiff::Timestamp;

use super::storage::Storage;
use crate::azure::{Agent, Capabilities, Demands, Error, Job, Removal};
use crate::runtime::ApiError;
use crate::runtime::podset::{Creation, Deletion, Phase, PodSummary};
use crate::scaler::GroupSpec;
use crate::scaler::identity::Identity;
use crate::scaler::io::{PodList, Pods, Pool};

/// How long the pod's hook keeps a deleted agent listening.
const QUIET: Duration = Duration::from_secs(15);

pub struct World {
    pub now: Instant,
    pub random: fastrand::Rng,
    pub pods: BTreeMap<String, SimulatedPod>,
    pub agents: BTreeMap<String, Agent>,
    /// The unfinished jobs, by id.
    pub jobs: BTreeMap<i64, SimulatedJob>,
    pub parallel_limit: usize,
    pub reports_limit: bool,
    /// Of a hundred calls to the pool, how many fail. Half of those take effect all the same.
    pub failure_percent: u32,
    /// Of a hundred calls that disable or remove a listening agent, how many a new job beats to it.
    pub race_percent: u32,
    pub refuses_pods: bool,
    pub storage: Storage,
    /// Pods whose create got no answer, and when each appears all the same.
    pub late_pods: Vec<(Instant, SimulatedPod)>,
    pub tally: Tally,
}

#[derive(Debug, Default)]
pub struct Tally {
    pub queued: i64,
    pub succeeded: i64,
    pub pods: usize,
    names: usize,
    pub requests: usize,
    pub longest_wait: Duration,
    /// How often a job reached an agent that was about to be retired.
    pub near_misses: usize,
}

pub struct SimulatedJob {
    demands: Demands,
    length: Duration,
    queued: Instant,
    run: Option<Run>,
}

struct Run {
    agent: String,
    ends: Instant,
}

pub struct SimulatedPod {
    pub summary: PodSummary,
    pub owner: String,
    pub claim: Option<String>,
    /// Its claim never attaches, so it never starts.
    pub is_stuck: bool,
    capabilities: Capabilities,
    /// When it moves on to its next step: starting, registering, or exiting after its job.
    next_step: Instant,
    step: Step,
    /// When its hook lets it go, once it is deleted.
    quiet_until: Option<Instant>,
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Pending,
    Registering,
    Listening,
    Exiting,
    Ended,
}

impl World {
    pub fn new(seed: u64) -> Self {
        Self {
            now: Instant::now(),
            random: fastrand::Rng::with_seed(seed),
            pods: BTreeMap::new(),
            agents: BTreeMap::new(),
            jobs: BTreeMap::new(),
            parallel_limit: usize::MAX,
            reports_limit: seed.is_multiple_of(2),
            failure_percent: 0,
            race_percent: 0,
            refuses_pods: false,
            storage: Storage::default(),
            late_pods: Vec::new(),
            tally: Tally::default(),
        }
    }

    pub fn queue(&mut self, demands: &[&str], length: Duration) {
        let demands = demands.iter().collect();
        self.jobs.insert(self.tally.queued, SimulatedJob { demands, length, queued: self.now, run: None });
        self.tally.queued += 1;
    }

    pub fn new_pod(&mut self, owner: &str, spec: &GroupSpec, name: String) -> SimulatedPod {
        let revision = Some(spec.revision.to_string());
        SimulatedPod {
            summary: PodSummary { uid: name.clone(), name, revision, phase: Phase::Pending, ..Default::default() },
            owner: owner.to_owned(),
            claim: None,
            is_stuck: false,
            capabilities: spec.capabilities.clone(),
            next_step: self.now + self.millis(500..6000),
            step: Step::Pending,
            quiet_until: None,
        }
    }

    pub fn new_name(&mut self, prefix: &str) -> String {
        self.tally.names += 1;
        format!("{prefix}{:06}", self.tally.names)
    }

    pub fn add_pod(&mut self, mut pod: SimulatedPod) {
        if let Some(claim) = &pod.claim {
            let other = self.pods.values().find(|other| other.claim == pod.claim).map(|other| &other.summary.name);
            assert_eq!(other, None, "{claim} is on {} too", pod.summary.name);
            pod.is_stuck = self.storage.claims.get(claim).is_none_or(|claim| claim.is_broken);
        }
        self.pods.insert(pod.summary.name.clone(), pod);
        self.tally.pods += 1;
    }

    /// Starts a pod's grace period, as a deletion or an eviction does.
    pub fn terminate(&mut self, name: &str) {
        if let Some(pod) = self.pods.get_mut(name).filter(|pod| pod.quiet_until.is_none()) {
            pod.summary.gone_by = Some(Timestamp::MAX);
            pod.quiet_until = Some(if pod.step == Step::Pending { self.now } else { self.now + QUIET });
        }
    }

    pub fn pass(&mut self, time: Duration) {
        self.now += time;
        let now = self.now;
        for (_, pod) in self.late_pods.extract_if(.., |(arrives, _)| *arrives <= now).collect::<Vec<_>>() {
            self.add_pod(pod);
        }
        self.finish_jobs();
        self.move_pods();
        self.hand_out_jobs();
    }

    /// Now and then, gives the agent a job at the worst moment. The service may have chosen it before it was disabled.
    fn race_for(&mut self, name: &str) {
        let is_listening = self.pods.get(name).is_some_and(|pod| pod.step == Step::Listening);
        let is_idle = self.agents.get(name).is_some_and(|agent| !agent.is_busy());
        if is_listening && is_idle && self.random.u32(..100) < self.race_percent {
            let id = self.tally.queued;
            self.queue(&[], Duration::from_secs(20));
            self.assign(id, name);
            self.tally.near_misses += 1;
        }
    }

    fn assign(&mut self, id: i64, agent: &str) {
        let job = self.jobs.get_mut(&id).unwrap();
        self.agents.get_mut(agent).unwrap().assign(Job::simulated(id, job.demands.clone(), Some(agent.into())));
        self.tally.longest_wait = self.tally.longest_wait.max(self.now - job.queued);
        job.run = Some(Run { agent: agent.into(), ends: self.now + job.length });
    }

    pub fn millis(&mut self, range: std::ops::Range<u64>) -> Duration {
        Duration::from_millis(self.random.u64(range))
    }

    fn finish_jobs(&mut self) {
        let now = self.now;
        let ended: Vec<_> =
            self.jobs.extract_if(.., |_, job| job.run.as_ref().is_some_and(|run| run.ends <= now)).collect();
        for run in ended.into_iter().filter_map(|(_, job)| job.run) {
            self.agents.get_mut(&run.agent).expect("a busy agent cannot be removed").complete();
            let exits = now + self.millis(100..1500);
            let pod = self.pods.get_mut(&run.agent).expect("a job's pod outlives it");
            (pod.step, pod.next_step) = (Step::Exiting, exits);
            self.tally.succeeded += 1;
        }
    }

    fn move_pods(&mut self) {
        let mut gone = Vec::new();
        for (name, pod) in &mut self.pods {
            let is_busy = self.agents.get(name).is_some_and(Agent::is_busy);
            if pod.quiet_until.is_some_and(|until| until <= self.now) && !is_busy {
                gone.push(name.clone());
            } else if pod.next_step <= self.now && !pod.is_stuck {
                let before = pod.summary.phase;
                match pod.step {
                    Step::Pending => {
                        (pod.step, pod.summary.phase) = (Step::Registering, Phase::Running);
                        pod.next_step = self.now + Duration::from_millis(self.random.u64(200..3000));
                    }
                    Step::Registering => {
                        self.agents.insert(name.clone(), Agent::simulated(name));
                        pod.step = Step::Listening;
                    }
                    Step::Exiting => {
                        self.agents.get_mut(name).into_iter().for_each(Agent::set_offline);
                        let ended = Phase::Ended { at: Timestamp::UNIX_EPOCH, ran_for: Duration::MAX, failed: false };
                        (pod.step, pod.summary.phase) = (Step::Ended, ended);
                    }
                    Step::Listening | Step::Ended => {}
                }
                if pod.summary.phase != before {
                    pod.summary.resource_version.push('1');
                }
            }
        }
        gone.iter().for_each(|name| self.remove_pod(name));
    }

    fn remove_pod(&mut self, name: &str) {
        self.pods.remove(name);
        if let Some(agent) = self.agents.get_mut(name) {
            assert!(!agent.is_busy(), "pod {name} was ended in the middle of a job");
            agent.set_offline();
        }
    }

    fn hand_out_jobs(&mut self) {
        let is_free = |agent: &&Agent| {
            agent.is_enabled()
                && !agent.is_busy()
                && self.pods.get(&agent.name).is_some_and(|pod| pod.step == Step::Listening)
        };
        let mut free: Vec<_> = self.agents.values().filter(is_free).map(|agent| agent.name.clone()).collect();
        self.random.shuffle(&mut free);
        let mut running = self.jobs.values().filter(|job| job.run.is_some()).count();
        let waiting: Vec<_> = self.jobs.iter().filter(|(_, job)| job.run.is_none()).map(|(id, _)| *id).collect();
        for id in waiting {
            if running >= self.parallel_limit || free.is_empty() {
                return;
            }
            let demands = &self.jobs[&id].demands;
            let Some(place) = free.iter().position(|name| self.pods[name].capabilities.meet(demands)) else { continue };
            self.assign(id, &free.swap_remove(place));
            running += 1;
        }
    }
}

/// The world as one group's worker reaches it.
#[derive(Clone, Copy)]
pub struct Handle<'a> {
    pub world: &'a RefCell<World>,
    pub identity: &'a Identity,
}

impl Handle<'_> {
    /// A call to the pool, which takes time and may fail before or after it has taken effect.
    fn call<T>(&self, effect: impl FnOnce(&mut World) -> T) -> Result<T, Error> {
        let world = &mut *self.world.borrow_mut();
        let latency = world.millis(5..80);
        world.pass(latency);
        world.tally.requests += 1;
        if world.random.u32(..100) >= world.failure_percent {
            return Ok(effect(world));
        }
        if world.random.bool() {
            effect(world);
        }
        Err(Error::Unreachable("simulated".into()))
    }
}

impl Pool for Handle<'_> {
    async fn jobs(&self) -> Result<Arc<[Job]>, Error> {
        let listed = |(id, job): (&i64, &SimulatedJob)| {
            Job::simulated(*id, job.demands.clone(), job.run.as_ref().map(|run| run.agent.clone()))
        };
        self.call(|world| world.jobs.iter().map(listed).collect())
    }

    async fn agents(&self) -> Result<Arc<[Agent]>, Error> {
        self.call(|world| world.agents.values().cloned().collect())
    }

    async fn free_parallel_jobs(&self) -> Option<usize> {
        let free = self.call(|world| {
            let running = world.jobs.values().filter(|job| job.run.is_some()).count();
            world.reports_limit.then(|| world.parallel_limit.saturating_sub(running))
        });
        free.ok()?
    }

    async fn disable(&self, agent: &Agent) -> Result<Option<Agent>, Error> {
        self.call(|world| {
            world.race_for(&agent.name);
            let stored = world.agents.get_mut(&agent.name)?;
            stored.set_disabled();
            Some(stored.clone())
        })
    }

    async fn remove(&self, agent: &Agent) -> Result<Removal, Error> {
        self.call(|world| {
            world.race_for(&agent.name);
            match world.agents.get(&agent.name) {
                Some(stored) if stored.is_busy() => Removal::Busy,
                _ => world.agents.remove(&agent.name).map_or(Removal::Absent, |_| Removal::Removed),
            }
        })
    }

    async fn ensure_placeholder(&self, name: &str, _: &Capabilities) -> Result<(), Error> {
        self.call(|world| world.agents.entry(name.to_owned()).or_insert_with(|| Agent::simulated(name)).set_offline())
    }
}

impl Pods for Handle<'_> {
    fn list(&mut self) -> PodList {
        let world = self.world.borrow();
        let ours = world.pods.values().filter(|pod| pod.owner == self.identity.uid);
        let in_pool: Vec<_> = ours.map(|pod| pod.summary.clone()).collect();
        PodList { total: in_pool.iter().filter(|pod| !pod.has_ended()).count(), in_pool, room_in_namespace: None }
    }

    async fn create(&mut self, spec: &GroupSpec, count: usize) -> Result<Option<Creation>, ApiError> {
        let world = &mut *self.world.borrow_mut();
        if world.refuses_pods && count > 0 {
            return Ok(Some(Creation::Refused("quota".into())));
        }
        for _ in 0..count {
            let name = world.new_name(&self.identity.prefix(&spec.name_stem));
            let pod = world.new_pod(&self.identity.uid, spec, name);
            world.add_pod(pod);
        }
        let running = world.pods.values().filter(|pod| pod.owner == self.identity.uid && pod.step != Step::Ended);
        assert!(count == 0 || running.count() <= spec.max, "a group went past its maximum of {}", spec.max);
        Ok(Some(Creation::Accepted))
    }

    async fn delete(&mut self, pods: &[&PodSummary], deletion: Deletion) -> Result<(), ApiError> {
        let world = &mut *self.world.borrow_mut();
        for pod in pods {
            let latency = world.millis(1..20);
            world.pass(latency);
            let is_unchanged =
                world.pods.get(&pod.name).is_some_and(|it| it.summary.resource_version == pod.resource_version);
            match deletion {
                Deletion::Immediate => world.remove_pod(&pod.name),
                Deletion::GracefulIfUnchanged if !is_unchanged => {}
                Deletion::Graceful | Deletion::GracefulIfUnchanged => world.terminate(&pod.name),
            }
        }
        Ok(())
    }

    /// No decision depends on it.
    async fn note_job(&self, _: &PodSummary, _: &Job) {}

    async fn all_uids(&self) -> Result<Vec<String>, ApiError> {
        Ok(self.world.borrow().pods.values().map(|pod| pod.summary.uid.clone()).collect())
    }
}
