//! A target's part of the pool's list of agents, and when that list must be read again.
//!
//! It is not read while nothing changes, so that an idle pool costs one request a round.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::identity::Identity;
use super::orders::Goal;
use crate::azure::{Agent, Job};
use crate::runtime::podset::Pod;

const RESYNC: Duration = Duration::from_secs(300);
/// While jobs wait, an agent that we take for idle is checked this often.
const RECHECK: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Registrations {
    /// With the placeholder, once the target is leaving.
    pub ours: Arc<[Agent]>,
    pub predecessors: Arc<[Agent]>,
    pub has_placeholder: bool,
    pub read: Instant,
    circumstances: Circumstances,
}

/// What the pods and the queue show. A change in it may mean a change in the registrations.
#[derive(Clone, PartialEq)]
pub struct Circumstances {
    /// Each with whether it has started, and whether it is active.
    pods: Vec<(String, bool, bool)>,
    busy: HashSet<String>,
}

impl Circumstances {
    pub fn of(identity: &Identity, pods: &[Pod], jobs: &[Job]) -> Self {
        Self {
            pods: pods.iter().map(|pod| (pod.name.clone(), pod.has_started(), pod.is_active())).collect(),
            busy: jobs
                .iter()
                .filter_map(Job::agent_name)
                .filter(|name| identity.owns(name))
                .map(String::from)
                .collect(),
        }
    }
}

impl Registrations {
    pub fn select(all: &[Agent], identity: &Identity, goal: &Goal, circumstances: Circumstances) -> Self {
        let placeholder = identity.placeholder();
        let is_leaving = matches!(goal, Goal::Leave { .. });
        let is_ours = |agent: &&Agent| identity.owns(&agent.name) || (is_leaving && agent.name == placeholder);
        let is_predecessor =
            |agent: &&Agent| goal.predecessors().into_iter().flatten().any(|name| agent.name.ends_with(name));
        Self {
            ours: all.iter().filter(is_ours).cloned().collect(),
            predecessors: all.iter().filter(is_predecessor).cloned().collect(),
            has_placeholder: !is_leaving && all.iter().any(|agent| agent.name == placeholder),
            read: Instant::now(),
            circumstances,
        }
    }

    pub fn is_current(&self, now: &Circumstances, jobs: &[Job], goal: &Goal) -> bool {
        let online: HashSet<_> = self.ours.iter().filter(|agent| agent.is_online()).map(|agent| &agent.name).collect();
        let is_connecting = now.pods.iter().any(|(name, has_started, _)| *has_started && !online.contains(name));
        let is_passed_over = now.pods.len() > now.busy.len() && jobs.iter().any(Job::is_waiting);
        self.circumstances == *now
            && !is_connecting
            && goal.predecessors().is_none()
            && self.read.elapsed() < if is_passed_over { RECHECK } else { RESYNC }
    }
}
