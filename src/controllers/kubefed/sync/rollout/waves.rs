//! Decides which revision each cluster should have. Pure.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::Duration;

use serde_json::json;

use super::clocks::Standing;
use crate::api::kubefed::federated::Labels;
use crate::api::kubefed::rollout::{Revision, RevisionId, RolloutState};
use crate::api::kubefed::rules::{ROLLOUT_WAVES, RolloutRules};
use crate::controllers::kubefed::placement;

/// A Deployment briefly keeps reporting its previous template's failure after it has observed a new template.
const FAILURE_GRACE: Duration = Duration::from_secs(2);

pub struct Observed<'a> {
    pub rules: &'a RolloutRules,
    /// The federated object's present revision.
    pub target: &'a Revision,
    /// The labels of every joined cluster.
    pub labels: &'a BTreeMap<String, Labels>,
    /// The clusters that may have a copy.
    pub holding: &'a BTreeSet<String>,
    /// The health of each selected cluster's copy, at the revision that the cluster should have.
    pub standings: &'a BTreeMap<String, Standing>,
    /// The clusters whose copies have just been read directly from the member.
    pub rechecked: &'a BTreeSet<String>,
    /// How many bytes the revisions may take.
    pub room: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Phase {
    Complete,
    /// The named clusters have the change and are not healthy yet.
    Progressing(Vec<String>),
    /// The wave of this number waits for the soak time.
    Soaking(usize),
    Paused,
    Halted(String),
    /// The wave with this selector matches no joined cluster.
    Blocked(String),
    NotPlaced,
}

impl Phase {
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Complete => "Complete",
            Self::Progressing(_) | Self::NotPlaced => "Progressing",
            Self::Soaking(_) => "Soaking",
            Self::Paused => "Paused",
            Self::Halted(_) => "Halted",
            Self::Blocked(_) => "Blocked",
        }
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Complete => write!(f, "every cluster has the last change"),
            Self::Progressing(clusters) => write!(f, "waiting for {} to be healthy", clusters.join(", ")),
            Self::Soaking(wave) => {
                write!(f, "wave {wave} starts when the earlier ones have been healthy for the soak time")
            }
            Self::Paused => write!(f, "no wave starts until `kubefedctl rollout resume`"),
            Self::Halted(why) => write!(f, "{why}; correct the template, or run `kubefedctl rollout undo` or `resume`"),
            Self::Blocked(wave) => {
                write!(f, "the wave {wave} matches no joined cluster; label one, or correct {ROLLOUT_WAVES}")
            }
            Self::NotPlaced => write!(f, "no cluster is selected"),
        }
    }
}

pub struct Decision {
    pub state: RolloutState,
    pub phase: Phase,
    /// The clusters whose copies must be read directly before the next wave starts, because the cache of an
    /// unresponsive member is stale.
    pub to_recheck: BTreeSet<String>,
    pub look_again: Option<Duration>,
}

pub fn decide(mut state: RolloutState, observed: &Observed) -> Decision {
    let Observed { target, standings, .. } = *observed;
    let id = target.id();
    if state.target != id {
        state = RolloutState { target: id.clone(), is_complete: false, halted: None, ..state };
    }
    state.revisions.insert(id.clone(), target.clone());
    state.clusters.retain(|cluster, _| standings.contains_key(cluster) || observed.holding.contains(cluster));
    for (cluster, held) in &mut state.clusters {
        if state.revisions.get(held).is_some_and(|held| held.is_same_in(target, cluster)) {
            *held = id.clone();
        }
    }
    let mut decision = Decision { state, phase: Phase::Complete, to_recheck: BTreeSet::new(), look_again: None };
    decision.phase = decision.advance(observed);
    decision.give_newcomers_the_stable_revision(observed);
    prune(&mut decision.state, observed.room);
    decision
}

impl Decision {
    fn advance(&mut self, observed: &Observed) -> Phase {
        let id = self.state.target.clone();
        let (started, waiting): (BTreeMap<_, _>, BTreeMap<_, _>) =
            observed.standings.iter().partition(|(cluster, _)| self.state.clusters.get(*cluster) == Some(&id));
        let unwell = started.iter().filter(|(_, standing)| !matches!(standing, Standing::Healthy(_)));
        let unwell: Vec<_> = unwell.map(|(cluster, _)| cluster.to_string()).collect();
        if waiting.is_empty() && unwell.is_empty() && !started.is_empty() {
            self.complete();
        }
        // A revision that has been healthy everywhere needs no staging, and an undo is urgent.
        if self.state.stable.as_ref() == Some(&id) {
            let released = self.release(waiting.into_keys());
            return match self.state.is_complete {
                true => Phase::Complete,
                false if observed.standings.is_empty() => Phase::NotPlaced,
                false => Phase::Progressing([unwell, released].concat()),
            };
        }
        for (cluster, standing) in &started {
            self.halt_if_due(cluster, standing, observed.rules.deadline);
        }
        match &self.state.halted {
            Some(why) => Phase::Halted(why.clone()),
            None if observed.standings.is_empty() => Phase::NotPlaced,
            None if waiting.is_empty() => Phase::Progressing(unwell),
            None if observed.rules.is_paused => Phase::Paused,
            None => self.start_next_wave(observed, &started, unwell),
        }
    }

    fn complete(&mut self) {
        let state = &mut self.state;
        (state.is_complete, state.halted) = (true, None);
        if state.stable.as_ref() != Some(&state.target) {
            state.previous = state.stable.replace(state.target.clone());
        }
    }

    fn halt_if_due(&mut self, cluster: &str, standing: &Standing, deadline: Duration) {
        let Standing::Unwell { time, failed_time, why } = standing else { return };
        if failed_time.is_some_and(|time| self.has_lasted(time, FAILURE_GRACE)) {
            self.state.halted.get_or_insert(format!("the copy in {cluster} has failed: {why}"));
        } else if self.has_lasted(*time, deadline) {
            self.state.halted.get_or_insert(format!("the copy in {cluster} was not healthy by the deadline: {why}"));
        }
    }

    fn start_next_wave(
        &mut self,
        observed: &Observed,
        started: &BTreeMap<&String, &Standing>,
        unwell: Vec<String>,
    ) -> Phase {
        let mut earlier = BTreeSet::new();
        // The clusters that no wave matches come last.
        for (index, wave) in observed.rules.waves.iter().map(Some).chain([None]).enumerate() {
            let selector = wave.map(|wave| wave.selector.clone()).unwrap_or_default();
            let mut clusters = placement::select_by_labels(&selector, observed.labels).unwrap_or_default();
            if let Some(wave) = wave.filter(|_| clusters.is_empty()) {
                return Phase::Blocked(wave.text.clone());
            }
            clusters.retain(|cluster| observed.standings.contains_key(cluster));
            if clusters.iter().all(|cluster| started.contains_key(cluster)) {
                earlier.extend(clusters);
                continue;
            }
            let healthy_time = |cluster| match started.get(cluster) {
                Some(Standing::Healthy(time)) => Some(*time),
                _ => None,
            };
            return match earlier.iter().map(healthy_time).min() {
                Some(None) => Phase::Progressing(unwell),
                Some(Some(shortest)) if !self.has_lasted(shortest, observed.rules.soak) => Phase::Soaking(index + 1),
                _ if !earlier.is_subset(observed.rechecked) => {
                    self.to_recheck = earlier;
                    Phase::Soaking(index + 1)
                }
                _ => Phase::Progressing(self.release(clusters.difference(&earlier))),
            };
        }
        Phase::Progressing(unwell)
    }

    fn release<'a>(&mut self, clusters: impl Iterator<Item = &'a String>) -> Vec<String> {
        let clusters: Vec<_> = clusters.cloned().collect();
        self.state.clusters.extend(clusters.iter().map(|cluster| (cluster.clone(), self.state.target.clone())));
        clusters
    }

    /// Whether `time` has reached `limit`. If not, this schedules another pass for when it will.
    fn has_lasted(&mut self, time: Duration, limit: Duration) -> bool {
        let left = limit.checked_sub(time).filter(|left| !left.is_zero());
        self.look_again = self.look_again.into_iter().chain(left).min();
        left.is_none()
    }

    /// A cluster that is selected during a rollout, as in a failover, must not be left without a copy until its wave
    /// starts.
    fn give_newcomers_the_stable_revision(&mut self, observed: &Observed) {
        let state = &mut self.state;
        let Some(stable) = state.stable.as_ref().and_then(|id| state.revisions.get(id)).cloned() else { return };
        for cluster in observed.standings.keys().filter(|cluster| !observed.holding.contains(*cluster)) {
            if !state.clusters.contains_key(cluster) {
                let revision = stable.extended_to(cluster, observed.target);
                state.clusters.insert(cluster.clone(), revision.id());
                state.revisions.insert(revision.id(), revision);
            }
        }
    }
}

/// Drops the contents of revisions that are no longer referenced, and of the least important ones if they do not all
/// fit.
fn prune(state: &mut RolloutState, mut room: usize) {
    let held = state.clusters.values().filter(|id| **id != state.target);
    let named: Vec<&RevisionId> =
        state.stable.iter().chain(held).chain([&state.target]).chain(&state.previous).collect();
    let mut all = std::mem::take(&mut state.revisions);
    for id in named {
        if let Some(revision) = all.remove(id)
            && let Some(left) = room.checked_sub(json!(revision).to_string().len())
        {
            room = left;
            state.revisions.insert(id.clone(), revision);
        }
    }
}
