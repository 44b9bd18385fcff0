//! Writes a schedule into a FederatedDeployment or FederatedReplicaSet, preserving the user's other overrides.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::api::items;
use crate::api::kubefed::federated::REPLICAS_PATH;
use crate::api::kubefed::scheduling::ScheduledCluster;

/// Returns the merge patch that applies `schedule` to `target`, or `None` if nothing would change. The patch is
/// conditional on the resource version, so it cannot undo a concurrent edit. Clusters in `away` are left as they are.
pub fn patch(target: &Value, schedule: &[ScheduledCluster], away: &BTreeSet<String>) -> Option<Value> {
    let spec = &target["spec"];
    let clusters: Vec<Value> =
        schedule.iter().map(|cluster| &cluster.name).chain(away).map(|name| json!({"name": name})).collect();
    let overrides = overrides(items(&spec["overrides"]).as_slice(), schedule, away);
    let placed = items(&spec["placement"]["clusters"]).as_slice();
    let same_placement = placed.len() == clusters.len() && clusters.iter().all(|cluster| placed.contains(cluster));
    (!same_placement || items(&spec["overrides"]).as_slice() != overrides).then(|| {
        json!({
            "metadata": {"resourceVersion": target["metadata"]["resourceVersion"]},
            "spec": {"placement": {"clusters": clusters}, "overrides": overrides},
        })
    })
}

fn overrides(existing: &[Value], schedule: &[ScheduledCluster], away: &BTreeSet<String>) -> Vec<Value> {
    let unlisted = schedule.iter().filter(|cluster| !existing.iter().any(|entry| entry["clusterName"] == cluster.name));
    let entries = existing.iter().cloned().chain(unlisted.map(|cluster| json!({"clusterName": cluster.name})));
    entries
        .filter_map(|mut entry| {
            if entry["clusterName"].as_str().is_some_and(|name| away.contains(name)) {
                return Some(entry);
            }
            let mut operations = items(&entry["clusterOverrides"]).as_slice().to_vec();
            let scheduled = schedule.iter().find(|cluster| entry["clusterName"] == cluster.name);
            let ours = scheduled.map(|cluster| json!({"path": REPLICAS_PATH, "value": cluster.replicas}));
            if ours.is_none() || operations.iter().find(|operation| operation["path"] == REPLICAS_PATH) != ours.as_ref()
            {
                operations.retain(|operation| operation["path"] != REPLICAS_PATH);
                operations.extend(ours);
            }
            let keep = !operations.is_empty();
            entry.as_object_mut()?.insert("clusterOverrides".into(), operations.into());
            keep.then_some(entry)
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_overrides_and_selector_survive_and_a_second_pass_writes_nothing() {
        let image = json!({"path": "/spec/template/spec/containers/0/image", "value": "web:2"});
        let replicas = |count| json!({"path": REPLICAS_PATH, "value": count});
        let mut target = json!({"metadata": {"resourceVersion": "1"}, "spec": {
            "placement": {"clusterSelector": {}},
            "overrides": [
                {"clusterName": "down", "clusterOverrides": [replicas(4), image]},
                {"clusterName": "away", "clusterOverrides": [replicas(3)]},
                {"clusterName": "gone", "clusterOverrides": [replicas(1)]},
                {"clusterName": "b", "clusterOverrides": [replicas(1), image]},
            ],
        }});
        let schedule = [("a", 0), ("b", 6)].map(|(name, replicas)| ScheduledCluster {
            name: name.into(),
            replicas,
            capacity: None,
        });
        let away = BTreeSet::from(["away".into()]);
        let change = patch(&target, &schedule, &away).unwrap();
        json_patch::merge(&mut target, &change);
        let expected = json!({
            "placement": {"clusterSelector": {}, "clusters": [{"name": "a"}, {"name": "b"}, {"name": "away"}]},
            "overrides": [
                {"clusterName": "down", "clusterOverrides": [image]},
                {"clusterName": "away", "clusterOverrides": [replicas(3)]},
                {"clusterName": "b", "clusterOverrides": [image, replicas(6)]},
                {"clusterName": "a", "clusterOverrides": [replicas(0)]},
            ],
        });
        assert_eq!(target["spec"], expected);
        assert_eq!(patch(&target, &schedule, &away), None);
    }
}
