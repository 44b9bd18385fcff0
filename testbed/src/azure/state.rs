//! Pools, agents and jobs, and the rules by which jobs reach agents.

use std::{
    collections::{BTreeMap, VecDeque},
    time::{Duration, Instant, SystemTime},
};

use super::{Entra, Fault, Refusal};

const AGENT_VERSION: &str = "5.279.0";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Read,
    Manage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Succeeded,
    /// No registered agent met its demands when it was queued.
    Unmatched,
    Canceled,
    /// Its agent disappeared while it ran.
    Killed,
}

#[derive(Clone, Debug)]
pub struct Job {
    pub id: i64,
    pub pool: i64,
    pub demands: Vec<String>,
    pub length: Duration,
    /// It is listed as a public project's.
    pub is_public: bool,
    /// What a stand-in agent on a real pod runs.
    pub script: String,
    pub output: String,
    pub queued: SystemTime,
    pub assigned: Option<SystemTime>,
    pub received: Option<SystemTime>,
    pub agent: Option<(i64, String)>,
    pub outcome: Option<Outcome>,
}

#[derive(Clone, Debug, Default)]
pub struct Agent {
    pub id: i64,
    pub pool: i64,
    pub name: String,
    pub enabled: bool,
    pub version: String,
    /// The version that it has been asked to update itself to. It never does, like an agent whose egress rules block
    /// the download.
    pub pending_update: Option<String>,
    pub capabilities: BTreeMap<String, String>,
    pub job: Option<i64>,
    pub last_job: Option<i64>,
    pub listening: bool,
    once: bool,
    missed_after: Option<Instant>,
}

impl Agent {
    pub fn is_online(&self) -> bool {
        self.listening || self.missed_after.is_some_and(|time| Instant::now() < time)
    }

    pub(super) fn meets(&self, demands: &[String]) -> bool {
        let value = |name: &str| self.capabilities.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|c| c.1);
        demands.iter().all(|demand| match demand.splitn(3, ' ').collect::<Vec<_>>()[..] {
            [name] => value(name).is_some(),
            [name, "-equals", wanted] => value(name).is_some_and(|value| value.eq_ignore_ascii_case(wanted)),
            ["Agent.Version", "-gtVersion", _] => true,
            [name, "-gtVersion", wanted] => value(name).is_some_and(|value| numbers(value) >= numbers(wanted)),
            _ => false,
        })
    }

    /// The version that it must have before it gets a job with these demands.
    pub(super) fn update_for<'a>(&self, demands: &'a [String]) -> Option<&'a str> {
        let mut wanted = demands.iter().filter_map(|demand| demand.strip_prefix("Agent.Version -gtVersion "));
        wanted.find(|wanted| numbers(wanted) > numbers(&self.version))
    }
}

fn numbers(version: &str) -> Vec<u32> {
    version.split('.').flat_map(str::parse).collect()
}

/// What a listener is told when it asks for work.
#[derive(Debug)]
pub enum Work {
    None,
    Job(Box<Job>),
    /// The registration is gone.
    Revoked,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub at: Instant,
    pub method: String,
    /// With the query.
    pub path: String,
    pub token: String,
}

#[derive(Default)]
pub struct State {
    /// A pool's id is its position, from 1.
    pub pools: Vec<String>,
    pub tokens: BTreeMap<String, Scope>,
    pub entra: Entra,
    pub agents: BTreeMap<i64, Agent>,
    /// A job's id is its position, from 1.
    pub jobs: Vec<Job>,
    pub requests: Vec<Request>,
    /// How a bad token is answered.
    pub refusal: Refusal,
    /// A fault that affects every request.
    pub outage: Option<Fault>,
    /// Each fault affects the next request whose `METHOD /path` contains the text.
    pub faults: VecDeque<(&'static str, Fault)>,
    pub parallel_jobs: Option<usize>,
    /// There is no `resourceusage`, so a client can only observe the limit.
    pub hides_parallel_jobs: bool,
    /// The delay between a job's assignment and its delivery to the agent.
    pub assignment_gap: Duration,
    pub highest_api_version: Option<f64>,
    /// A job that is queued and assigned to the next agent to be disabled, an instant before that takes effect.
    pub job_before_disable: Option<Duration>,
    /// Lists show no job and no agent as busy; only a removal finds out.
    pub hides_assignments: bool,
    last_agent: i64,
}

impl State {
    /// Adds the pool, and a token that may manage it.
    pub fn add_pool(&mut self, name: &str, token: &str) {
        self.pools.push(name.to_owned());
        self.tokens.insert(token.to_owned(), Scope::Manage);
    }

    pub(super) fn scope_of(&self, token: &str) -> Option<Scope> {
        self.tokens.get(token).copied().or(self.entra.admits(token).then_some(Scope::Manage))
    }

    pub(super) fn pool_id(&self, name: &str) -> Option<i64> {
        self.pools.iter().position(|pool| pool.to_lowercase() == name.to_lowercase()).map(|index| index as i64 + 1)
    }

    /// Returns the job's id.
    pub fn queue(&mut self, pool: &str, demands: &[&str], length: Duration) -> i64 {
        let pool = self.pool_id(pool).expect("the pool was added");
        let demands: Vec<_> =
            demands.iter().chain(&["Agent.Version -gtVersion 2.182.1"]).map(|d| d.to_string()).collect();
        let matched = self.agents.values().any(|agent| agent.pool == pool && agent.meets(&demands));
        let id = self.jobs.len() as i64 + 1;
        self.jobs.push(Job {
            id,
            pool,
            demands,
            length,
            is_public: false,
            script: String::new(),
            output: String::new(),
            queued: SystemTime::now(),
            assigned: None,
            received: None,
            agent: None,
            outcome: (!matched).then_some(Outcome::Unmatched),
        });
        id
    }

    pub fn job(&mut self, id: i64) -> &mut Job {
        &mut self.jobs[id as usize - 1]
    }

    pub fn count(&self, outcome: Outcome) -> usize {
        self.jobs.iter().filter(|job| job.outcome == Some(outcome)).count()
    }

    pub fn running(&self) -> usize {
        self.agents.values().filter(|agent| agent.job.is_some()).count()
    }

    pub fn idle(&self) -> usize {
        self.agents.values().filter(|agent| agent.listening && agent.enabled && agent.job.is_none()).count()
    }

    pub fn add_agent(&mut self, pool: i64, name: &str) -> &mut Agent {
        self.last_agent += 1;
        let (name, version) = (name.to_owned(), AGENT_VERSION.to_owned());
        let agent = Agent { id: self.last_agent, pool, name, version, enabled: true, ..Agent::default() };
        self.agents.entry(agent.id).or_insert(agent)
    }

    pub(super) fn find_agent(&self, pool: i64, name: &str) -> Option<i64> {
        self.agents.values().find(|agent| agent.pool == pool && agent.name.eq_ignore_ascii_case(name)).map(|a| a.id)
    }

    pub(super) fn register(&mut self, token: &str, pool: &str, name: &str) -> Result<i64, &'static str> {
        if self.scope_of(token.trim()) != Some(Scope::Manage) {
            return Err("VS30063: You are not authorized to access this organization.");
        }
        let pool = self.pool_id(pool).ok_or("Agent pool not found")?;
        if let Some(replaced) = self.find_agent(pool, name) {
            self.end_job(replaced, Outcome::Killed);
            self.agents.remove(&replaced);
        }
        Ok(self.add_agent(pool, name).id)
    }

    pub(super) fn connect(&mut self, id: i64, mut capabilities: BTreeMap<String, String>, once: bool) {
        let Some(agent) = self.agents.get_mut(&id) else { return };
        let built_in = [("Agent.OS", "Linux"), ("Agent.OSArchitecture", "X64"), ("Agent.Name", &agent.name)];
        capabilities.extend(built_in.map(|(name, value)| (name.to_owned(), value.to_owned())));
        (agent.capabilities, agent.once, agent.listening) = (capabilities, once, true);
    }

    pub(super) fn dispatch(&mut self) {
        let mut free = self.parallel_jobs.unwrap_or(usize::MAX).saturating_sub(self.running());
        for index in 0..self.jobs.len() {
            let job = &self.jobs[index];
            if free == 0 || job.outcome.is_some() || job.agent.is_some() {
                continue;
            }
            let candidates = self.agents.values_mut().filter(|agent| {
                agent.pool == job.pool
                    && agent.listening
                    && agent.enabled
                    && agent.job.is_none()
                    && agent.meets(&job.demands)
            });
            let candidates = candidates.filter_map(|agent| match agent.update_for(&job.demands) {
                Some(version) => {
                    agent.pending_update = Some(version.to_owned());
                    None
                }
                None => Some(agent.id),
            });
            // Not the oldest, nor the newest: a client can't tell which agent will be picked.
            if let Some(agent) = candidates.min_by_key(|agent| (agent + job.id) * 7919 % 101) {
                self.assign(job.id, agent);
                free -= 1;
            }
        }
    }

    pub(super) fn assign(&mut self, job: i64, agent: i64) {
        let Some(agent) = self.agents.get_mut(&agent) else { return };
        agent.job = Some(job);
        let job = &mut self.jobs[job as usize - 1];
        (job.agent, job.assigned) = (Some((agent.id, agent.name.clone())), Some(SystemTime::now()));
    }

    pub(super) fn next(&mut self, id: i64) -> Work {
        let Some(agent) = self.agents.get(&id) else { return Work::Revoked };
        let (Some(job), gap) = (agent.job, self.assignment_gap) else { return Work::None };
        let job = self.job(job);
        if job.received.is_some() || job.assigned.is_some_and(|time| SystemTime::now() < time + gap) {
            return Work::None;
        }
        job.received = Some(SystemTime::now());
        Work::Job(Box::new(job.clone()))
    }

    pub(super) fn end_job(&mut self, id: i64, outcome: Outcome) {
        let Some(agent) = self.agents.get_mut(&id) else { return };
        let Some(job) = agent.job.take() else { return };
        agent.last_job = Some(job);
        agent.listening &= !agent.once;
        self.job(job).outcome = Some(outcome);
    }

    pub(super) fn leave(&mut self, id: i64, missed_after: Duration) {
        self.end_job(id, Outcome::Killed);
        if let Some(agent) = self.agents.get_mut(&id).filter(|agent| agent.listening) {
            (agent.listening, agent.missed_after) = (false, Some(Instant::now() + missed_after));
        }
    }
}
