//! What is cached of each copy in a member, including the states that it went through between two passes.

use std::collections::{BTreeMap, HashMap};

use parking_lot::Mutex;
use serde_json::Value;

use super::assignment::Assignment;
use super::health::{self, Verdict};
use crate::api::kubefed::federated::CopyHealth;
use crate::controllers::kubefed::members;
use crate::runtime::{Change, Key};

#[derive(Debug, Default)]
pub struct CopyView {
    /// Set only if the type collects status.
    pub status: Option<Value>,
    pub verdict: Option<Verdict>,
}

impl CopyView {
    pub fn of(assignment: &Assignment, copy: &Value) -> Self {
        let status = copy.get("status").filter(|status| assignment.collects_status && status.is_object());
        Self { status: status.cloned(), verdict: health::judge(&assignment.target, copy) }
    }
}

/// What a member's cache knows of the copy.
pub type Seen = members::Seen<CopyView>;

/// The health of copies as seen in watch events. A Job can finish and be deleted, and a workload can fail and recover,
/// before a pass reads the cache.
#[derive(Default)]
pub struct Sightings(Mutex<HashMap<Key, BTreeMap<String, Sighting>>>);

pub struct Sighting {
    pub last: Verdict,
    pub was_unwell: bool,
}

impl Sightings {
    pub fn note(&self, key: &Key, cluster: &str, change: &Change<CopyView>) {
        let Some(last) = change.new.as_ref().and_then(|copy| copy.view.verdict.clone()) else { return };
        let mut all = self.0.lock();
        let clusters = all.entry(key.clone()).or_default();
        let was_unwell = last.health != CopyHealth::Healthy || clusters.get(cluster).is_some_and(|it| it.was_unwell);
        clusters.insert(cluster.to_owned(), Sighting { last, was_unwell });
    }

    pub fn take(&self, key: &Key) -> BTreeMap<String, Sighting> {
        self.0.lock().remove(key).unwrap_or_default()
    }
}
