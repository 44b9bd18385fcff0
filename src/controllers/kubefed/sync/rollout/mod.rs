//! Staged rollouts: a change reaches one wave of clusters after another.
//!
//! Copies are only ever rendered from a rollout state that is stored in the host. A pass plans from the stored state,
//! decides the next state, and stores it for the following pass. A wave that has started is therefore never forgotten,
//! and a leader that has been replaced cannot start one.

mod clocks;
mod recheck;
mod waves;

use std::collections::BTreeSet;

pub use self::clocks::{Clocks, Reading};
pub use self::recheck::{FRESH, Recheck};
pub use self::waves::{Decision, Observed, Phase, decide};
use super::source::Source;
use super::versions::Holders;
use crate::api::kubefed::rollout::{Revision, RolloutState, STATE_ANNOTATION};
use crate::runtime::Meta;

/// How much of the 256 KiB limit on an object's annotations the revisions may use.
const MOST_BYTES: usize = 128 << 10;
const ANNOTATION_BYTES: usize = 240 << 10;

/// The in-memory state of one object's rollout.
#[derive(Default)]
pub struct Staging {
    /// The latest stored state that we have seen. It survives a `kubectl replace` that drops the annotation.
    pub state: RolloutState,
    pub clocks: Clocks,
    pub recheck: Option<Recheck>,
}

impl Staging {
    /// Starts staging an object that has just been given waves. Each cluster is pinned to the first source in `known`
    /// that its copy was rendered from.
    pub fn begin(uid: &str, known: &[&Source], holders: &Holders) -> Self {
        let mut state = RolloutState { uid: uid.to_owned(), ..RolloutState::default() };
        for (cluster, holder) in holders {
            let Some(source) = known.iter().find(|source| holder.was_given(source, cluster)) else { continue };
            let revision = Revision::of(&source.spec);
            state.clusters.insert(cluster.clone(), revision.id());
            state.revisions.insert(revision.id(), revision);
        }
        // The revision that every copy has is the one to roll back to.
        let is_everywhere = |revision: &Revision| {
            let held = |cluster| state.revisions.get(state.clusters.get(cluster)?);
            holders.keys().all(|cluster| held(cluster).is_some_and(|held| held.is_same_in(revision, cluster)))
        };
        state.stable = state.revisions.iter().find(|(_, revision)| is_everywhere(revision)).map(|(id, _)| id.clone());
        Self { state, ..Self::default() }
    }

    /// Adopts the state from the object's annotation, unless it is older than the state that we already have.
    pub fn follow(&mut self, stored: Option<&RolloutState>) {
        if let Some(stored) = stored.filter(|stored| stored.serial >= self.state.serial) {
            self.state = stored.clone();
        }
    }

    pub fn rechecked(&self) -> BTreeSet<String> {
        self.recheck.as_ref().and_then(Recheck::confirmed).cloned().unwrap_or_default()
    }
}

/// Returns how many bytes are left for revisions, allowing for `kubectl apply` to store a copy of the object in an
/// annotation too.
pub fn room(object: &Meta, source: &Source) -> usize {
    let others = object.annotations.iter().filter(|(key, _)| *key != STATE_ANNOTATION);
    let others: usize = others.map(|(key, value)| key.len() + value.len()).sum();
    ANNOTATION_BYTES.saturating_sub(2 * others + serde_json::json!(source.spec).to_string().len()).min(MOST_BYTES)
}

#[cfg(test)]
mod tests;
