//! Why jobs stay in the queue although the pool answers and pods can start.

use std::collections::BTreeSet;

use super::shares::Shares;
use crate::azure::{Capabilities, Job, Version};

const MOST_DEMANDS: usize = 3;
const LONGEST_DEMAND: usize = 100;

#[derive(Clone, Debug, PartialEq)]
pub enum Wait {
    /// The group runs as many agents as it may.
    AtMaximum,
    /// The groups of its namespace together run as many agents as they may.
    NamespaceFull,
    /// The service asks the agents to update themselves first, which their fence may block.
    AgentTooOld { has: Version, needs: Version },
    /// An idle agent is passed over for a job with this demand, on a capability that agents set themselves.
    ToolOverwritten(String),
    /// Jobs that no known group can run have these demands, which this group does not meet.
    UnmetDemands(Vec<String>),
}

/// The version of a group's agents, as their registrations last showed it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AgentVersion {
    pub has: Version,
    /// The one that the service has asked for.
    pub pending: Option<Version>,
}

impl AgentVersion {
    pub fn is_too_old_for(&self, job: &Job) -> bool {
        job.demands.least_agent_version() > Some(self.has)
    }

    pub fn wait(&self, runnable: &[&Job]) -> Option<Wait> {
        let demanded = runnable.iter().filter_map(|job| job.demands.least_agent_version());
        let needs = demanded.chain(self.pending.filter(|_| !runnable.is_empty())).max()?;
        (needs > self.has).then_some(Wait::AgentTooOld { has: self.has, needs })
    }
}

pub fn tool_overwritten(runnable: &[&Job]) -> Option<Wait> {
    runnable.iter().find_map(|job| job.demands.on_a_tools_value()).map(|demand| Wait::ToolOverwritten(quote(demand)))
}

pub fn unmet_demands(waiting: &[&Job], own: &Capabilities, shares: &Shares) -> Option<Wait> {
    let kinds: BTreeSet<_> = waiting.iter().map(|job| &job.demands).collect();
    let nobodys = kinds.into_iter().filter(|demands| !shares.can_any_group_meet(demands));
    let mut named = BTreeSet::new();
    for demand in nobodys.flat_map(|demands| own.unmet(demands)) {
        named.insert(quote(demand));
        if named.len() == MOST_DEMANDS {
            break;
        }
    }
    (!named.is_empty()).then(|| Wait::UnmetDemands(named.into_iter().collect()))
}

fn quote(demand: &str) -> String {
    demand[..demand.floor_char_boundary(LONGEST_DEMAND)].to_owned()
}
