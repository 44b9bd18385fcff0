//! The source of each cluster's copy. Sources differ between clusters only during a staged rollout.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::source::Source;
use crate::api::kubefed::rollout::{Revision, RevisionId, RolloutState};

pub struct Sources {
    /// The federated object as it is now.
    pub current: Arc<Source>,
    /// `None` if there is no rollout. During a rollout, nothing is written to a cluster that has no entry.
    staged: Option<BTreeMap<String, Stage>>,
}

enum Stage {
    Current,
    Earlier(RevisionId, Arc<Source>),
}

impl Sources {
    pub fn new(current: &Arc<Source>, rollout: Option<&RolloutState>) -> Self {
        Self { current: current.clone(), staged: rollout.map(|state| stages(current, state)) }
    }

    /// Returns `None` if nothing should be written to the cluster, whether or not it has a copy.
    pub fn of(&self, cluster: &str) -> Option<&Arc<Source>> {
        match self.staged.as_ref().map_or(Some(&Stage::Current), |staged| staged.get(cluster))? {
            Stage::Current => Some(&self.current),
            Stage::Earlier(_, source) => Some(source),
        }
    }

    pub fn is_current_in(&self, cluster: &str) -> bool {
        self.of(cluster).is_some_and(|source| Arc::ptr_eq(source, &self.current))
    }

    /// The clusters that are kept at an earlier revision.
    pub fn held_back(&self) -> BTreeMap<&String, &RevisionId> {
        let earlier = self.staged.iter().flatten().filter_map(|(cluster, stage)| match stage {
            Stage::Current => None,
            Stage::Earlier(id, _) => Some((cluster, id)),
        });
        earlier.collect()
    }
}

fn stages(current: &Source, state: &RolloutState) -> BTreeMap<String, Stage> {
    let (latest, mut earlier) = (Revision::of(&current.spec), BTreeMap::new());
    let latest_id = latest.id();
    let stages = state.clusters.iter().filter_map(|(cluster, id)| {
        let revision = if *id == latest_id { &latest } else { state.revisions.get(id)? };
        if revision.is_same_in(&latest, cluster) {
            return Some((cluster.clone(), Stage::Current));
        }
        let source =
            earlier.entry(id).or_insert_with(|| Arc::new(current.with_spec(revision.applied_to(&current.spec))));
        Some((cluster.clone(), Stage::Earlier(id.clone(), source.clone())))
    });
    stages.collect()
}
