//! A group's part of the pool's list of agents, and when that list must be read again.
//!
//! It is not read while nothing changes, so that an idle pool costs little more than one request a round.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use super::Goal;
use super::identity::Identity;
use super::waits::AgentVersion;
use crate::azure::{Agent, Job};
use crate::runtime::podset::PodSummary;

/// The list is read this often even if nothing changes, so that a deleted placeholder is restored within a minute.
const RESYNC: Duration = Duration::from_secs(45);
/// While jobs wait, an agent that we believe to be idle is checked this often.
const RECHECK: Duration = Duration::from_secs(10);

pub struct Registrations {
    /// Includes the placeholder once the group is leaving.
    pub ours: Vec<Agent>,
    pub predecessors: Vec<Agent>,
    /// Agents that something else runs, and whose registrations are ours to remove.
    pub dependants: Vec<Agent>,
    pub is_placeholder_missing: bool,
    /// The version of the newest agent, if any is registered.
    pub version: Option<AgentVersion>,
    pub read: Instant,
    /// As it was when the list was read.
    pub activity: Activity,
}

/// What the pods and the jobs show. A change in it may mean a change in the registrations.
pub struct Activity {
    pods: Vec<PodProgress>,
    /// The names of our agents that have a job.
    busy: HashSet<String>,
    has_waiting_jobs: bool,
}

#[derive(PartialEq)]
struct PodProgress {
    name: String,
    has_started: bool,
    is_active: bool,
}

impl Activity {
    pub fn of(identity: &Identity, pods: &[PodSummary], jobs: &[Job]) -> Self {
        let progress = |pod: &PodSummary| PodProgress {
            name: pod.name.clone(),
            has_started: pod.has_started(),
            is_active: pod.is_active(),
        };
        let names: HashSet<_> = pods.iter().map(|pod| pod.name.as_str()).collect();
        Self {
            pods: pods.iter().map(progress).collect(),
            busy: jobs
                .iter()
                .filter_map(Job::agent_name)
                .filter(|name| identity.owns(name) || names.contains(name))
                .map(String::from)
                .collect(),
            has_waiting_jobs: jobs.iter().any(Job::is_waiting),
        }
    }
}

impl Registrations {
    pub fn select(all: &[Agent], identity: &Identity, goal: &Goal, activity: Activity, now: Instant) -> Self {
        let placeholder = identity.placeholder();
        // A pod that was adopted from an earlier owner keeps that owner's tag in its name.
        let pods: HashSet<_> = activity.pods.iter().map(|pod| &pod.name).collect();
        let is_ours = |agent: &&Agent| {
            identity.owns(&agent.name) || pods.contains(&agent.name) || (goal.is_leaving() && agent.name == placeholder)
        };
        let is_predecessor =
            |agent: &&Agent| goal.predecessors().into_iter().flatten().any(|name| agent.name.ends_with(name));
        let is_real = |agent: &&Agent| match goal {
            _ if agent.name == placeholder => false,
            Goal::Reserve(reservation) => agent.is_online() && agent.name.starts_with(&reservation.name_prefix),
            _ => is_ours(agent),
        };
        let version = |agent: &Agent| {
            let pending = agent.pending_update.as_ref().and_then(|update| update.target_version);
            Some(AgentVersion { has: agent.version?, pending })
        };
        Self {
            version: all.iter().filter(is_real).filter_map(version).max_by_key(|it| (it.has, it.pending)),
            ours: all.iter().filter(is_ours).cloned().collect(),
            predecessors: all.iter().filter(is_predecessor).cloned().collect(),
            dependants: all.iter().filter(|it| identity.pod_of_dependant(&it.name).is_some()).cloned().collect(),
            is_placeholder_missing: goal.is_leaving() || all.iter().all(|agent| agent.name != placeholder),
            read: now,
            activity,
        }
    }

    /// Groups with one `epoch` read the list again in the same round, and so share the reply.
    pub fn is_current(&self, activity: &Activity, goal: &Goal, epoch: Instant, now: Instant) -> bool {
        let period = |time: Instant| (time - epoch).as_secs() / RESYNC.as_secs();
        let online: HashSet<_> = self.ours.iter().filter(|agent| agent.is_online()).map(|agent| &agent.name).collect();
        let is_connecting = activity.pods.iter().any(|pod| pod.has_started && !online.contains(&pod.name));
        let is_passed_over = activity.pods.len() > activity.busy.len() && activity.has_waiting_jobs;
        self.activity.pods == activity.pods
            && self.activity.busy == activity.busy
            && !is_connecting
            && goal.predecessors().is_none()
            && (self.dependants.is_empty() || !goal.is_leaving())
            && !matches!(goal, Goal::Reserve(_))
            && period(self.read) == period(now)
            && !(is_passed_over && now - self.read >= RECHECK)
    }
}
