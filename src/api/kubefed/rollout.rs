//! The state of a staged rollout. It is stored in an annotation of the federated object, so that the old templates have
//! the same readers as the current one, and so that it works with any federated CRD.

use std::collections::BTreeMap;

use md5::{Digest, Md5};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::federated::{ClusterOverrides, FederatedSpec, Override, REPLICAS_PATH};

pub const STATE_ANNOTATION: &str = "kubefed.io/rollout-state";

/// A digest of a `Revision`.
pub type RevisionId = String;

/// What a rollout stages: a template and its overrides. Replica counts are left out, because scaling is not staged.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Revision {
    pub template: Option<Map<String, Value>>,
    pub overrides: Vec<ClusterOverrides>,
}

impl Revision {
    pub fn of(spec: &FederatedSpec) -> Self {
        let (mut template, mut overrides) = (spec.template.clone(), spec.overrides.clone());
        if let Some(workload) = workload_spec(&mut template) {
            workload.remove("replicas");
        }
        overrides.iter_mut().for_each(|entry| entry.cluster_overrides.retain(|it| it.path != REPLICAS_PATH));
        overrides.retain(|entry| !entry.cluster_overrides.is_empty());
        overrides.sort_by(|one, other| one.cluster_name.cmp(&other.cluster_name));
        Self { template, overrides }
    }

    pub fn id(&self) -> RevisionId {
        Md5::digest(json!(self).to_string()).iter().take(8).map(|byte| format!("{byte:02x}")).collect()
    }

    /// Returns `spec` with this revision's template and overrides. `spec` keeps its placement and replica counts.
    pub fn applied_to(&self, spec: &FederatedSpec) -> FederatedSpec {
        let Self { mut template, mut overrides } = self.clone();
        let replicas = spec.template.as_ref().and_then(|template| template.get("spec")?.get("replicas"));
        if let Some((workload, replicas)) = workload_spec(&mut template).zip(replicas) {
            workload.insert("replicas".into(), replicas.clone());
        }
        for ClusterOverrides { cluster_name, cluster_overrides } in &spec.overrides {
            let Some(count) = cluster_overrides.iter().find(|it| it.path == REPLICAS_PATH).cloned() else { continue };
            match overrides.iter_mut().find(|entry| entry.cluster_name == *cluster_name) {
                Some(entry) => entry.cluster_overrides.push(count),
                None => overrides
                    .push(ClusterOverrides { cluster_name: cluster_name.clone(), cluster_overrides: vec![count] }),
            }
        }
        FederatedSpec { template, overrides, placement: spec.placement.clone(), retain_replicas: spec.retain_replicas }
    }

    /// Returns this revision, adding `later`'s overrides for `cluster` if this revision has none for that cluster.
    pub fn extended_to(&self, cluster: &str, later: &Self) -> Self {
        let mut extended = self.clone();
        if self.overrides_for(cluster).next().is_none() {
            extended.overrides.extend(later.overrides.iter().filter(|entry| entry.cluster_name == cluster).cloned());
        }
        extended
    }

    /// Whether both revisions give `cluster` the same template and overrides.
    pub fn is_same_in(&self, other: &Self, cluster: &str) -> bool {
        self.template == other.template && self.overrides_for(cluster).eq(other.overrides_for(cluster))
    }

    fn overrides_for(&self, cluster: &str) -> impl Iterator<Item = &Override> {
        let entries = self.overrides.iter().filter(move |entry| entry.cluster_name == cluster);
        entries.flat_map(|entry| &entry.cluster_overrides)
    }
}

fn workload_spec(template: &mut Option<Map<String, Value>>) -> Option<&mut Map<String, Value>> {
    template.as_mut()?.get_mut("spec")?.as_object_mut()
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct RolloutState {
    /// The federated object's UID, so that an object created from an export of another does not inherit its state.
    pub uid: String,
    /// Incremented on each write, so that we can detect when someone reapplies an old value.
    pub serial: u64,
    /// The revision that the object had when this was written.
    pub target: RevisionId,
    /// Whether `target` has been healthy in every selected cluster.
    pub is_complete: bool,
    /// Why the rollout has halted. No further wave starts until someone resumes it, undoes it or edits the object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub halted: Option<String>,
    /// The last revision that reached every cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stable: Option<RevisionId>,
    /// The revision that `stable` replaced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous: Option<RevisionId>,
    /// The revision that each cluster should have.
    pub clusters: BTreeMap<String, RevisionId>,
    /// The contents of the revisions above, for as many as fit in the annotation.
    pub revisions: BTreeMap<RevisionId, Revision>,
}

impl RolloutState {
    /// Returns `None` if the annotation is absent, is malformed or belongs to another object.
    pub fn read(annotation: Option<&str>, uid: &str) -> Option<Self> {
        serde_json::from_str(annotation?).ok().filter(|state: &Self| state.uid == uid)
    }

    /// Serializes this state with the next serial number, to replace the annotation that it was read from.
    pub fn next_annotation(&self) -> String {
        json!(Self { serial: self.serial.saturating_add(1), ..self.clone() }).to_string()
    }

    /// The revision that an undo of `current` returns to, if it is kept.
    pub fn before(&self, current: &RevisionId) -> Option<&Revision> {
        let earlier = if self.stable.as_ref() == Some(current) { &self.previous } else { &self.stable };
        self.revisions.get(earlier.as_ref()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spec(image: &str, replicas: u32, overrides: Value) -> FederatedSpec {
        let template = json!({"spec": {"replicas": replicas, "image": image}});
        serde_json::from_value(json!({"template": template, "overrides": overrides})).unwrap()
    }

    fn scaled(cluster: &str, count: u32) -> Value {
        json!({"clusterName": cluster, "clusterOverrides": [{"path": REPLICAS_PATH, "value": count}]})
    }

    #[test]
    fn scaling_makes_no_new_revision_and_reaches_an_old_one() {
        let old = Revision::of(&spec("v1", 1, json!([scaled("a", 2)])));
        assert_eq!(old.id(), Revision::of(&spec("v1", 9, json!([scaled("b", 7)]))).id());
        let new = spec("v2", 9, json!([scaled("b", 7)]));
        assert_ne!(old.id(), Revision::of(&new).id());
        assert_eq!(old.applied_to(&new), spec("v1", 9, json!([scaled("b", 7)])));
    }

    #[test]
    fn another_objects_state_is_not_read() {
        let annotation = RolloutState { uid: "1".into(), ..Default::default() }.next_annotation();
        assert_eq!(RolloutState::read(Some(&annotation), "1").unwrap().serial, 1);
        assert_eq!(RolloutState::read(Some(&annotation), "2"), None);
        assert_eq!(RolloutState::read(Some("{"), "1"), None);
    }
}
