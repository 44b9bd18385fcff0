//! The faults that people cause in everyday operations.

use fastrand::Rng;
use reqwest::Method;
use serde_json::{Value, json};

use super::history::Bookmark;
use super::stage::{CONTROLLERS, Stage};
use super::workload::{POLICY_NAME, RELABELLED, TARGET, TARGETS, object};
use super::{lock, name};
use crate::{Api, condition, eventually};

/// Restores a backup. The restored cluster will not reach the current revision again for a while.
pub async fn restore(stage: &Stage, bookmark: Bookmark) {
    let (plane, weather) = (&stage.plane, &stage.network.weather);
    weather.send_modify(|now| (now.is_restoring, now.cuts) = (true, now.cuts + 1));
    plane.stop_api_server();
    stage.history.restore(&plane.etcd, bookmark).await;
    plane.start_api_server().await;
    // Kubernetes' restore guide says to restart these components. The operator is not restarted.
    plane.start_controller_manager(CONTROLLERS);
    stage.kubelet.list_again();
    lock(&stage.network.leaders).values_mut().for_each(|leaders| leaders.forget_versions());
    weather.send_modify(|now| now.is_restoring = false);
    stage.journal.count("etcd restores");
}

/// Deletes the admin's policy, sometimes restarts every replica, and recreates the policy once a target reports it
/// missing.
pub async fn delete_policy(stage: &Stage, random: &mut Rng) {
    stage.api.delete("v1/ConfigMap", &stage.system, POLICY_NAME).await;
    if random.bool() {
        stage.replicas.kill_all();
    }
    eventually("a target to say that the policy is missing", async || {
        let world = lock(&stage.history.world);
        let says_so = |target: &Value| condition(target, "Ready")["reason"] == "InvalidPolicy";
        world.all("cdtargets").any(says_so).then_some(()).ok_or_else(String::new)
    })
    .await;
    let data = lock(&stage.history.world).last_policy.clone();
    stage.api.create(&object("v1/ConfigMap", &stage.system, POLICY_NAME, json!({"data": data}))).await;
    stage.journal.count("policies deleted");
}

/// Deletes a target and orphans its objects. The workload then creates the target again, with a new UID.
pub async fn orphan(stage: &Stage, random: &mut Rng) {
    eventually("a target to orphan", async || {
        let name = TARGETS[random.usize(..TARGETS.len())];
        let live = stage.api.get(TARGET, &stage.team, name).await.unwrap_or_default();
        // One that is new has nothing to orphan, and one whose deletion has begun has lost objects already.
        if !live["metadata"]["deletionTimestamp"].is_null() || live["metadata"]["finalizers"].is_null() {
            return Err(format!("{name} is not ready for it"));
        }
        let preconditions = json!({"resourceVersion": live["metadata"]["resourceVersion"]});
        let options = json!({"propagationPolicy": "Orphan", "preconditions": preconditions});
        let path = Api::path(TARGET, &stage.team, name);
        stage.api.call(Method::DELETE, &path, Some(("application/json", &options))).await.map_err(|it| it.message)
    })
    .await;
    stage.journal.count("targets deleted with their objects orphaned");
}

/// Removes from a running agent the label that its NetworkPolicies select, and sometimes also the label that the
/// scaler's watch selects.
pub async fn relabel(stage: &Stage, random: &mut Rng) {
    let mut labels = json!({"paddock/cdtarget": null});
    if random.bool() {
        labels["paddock/managed"] = Value::Null;
    }
    let patch = json!({"metadata": {"labels": labels, "annotations": {RELABELLED: "true"}}});
    eventually("an agent to relabel", async || {
        let is_running =
            |pod: &&Value| pod["status"]["phase"] == "Running" && pod["metadata"]["deletionTimestamp"].is_null();
        let agents: Vec<_> =
            lock(&stage.history.world).agents().filter(is_running).map(|it| name(it).to_owned()).collect();
        let agent = random.choice(agents).ok_or("none runs")?;
        stage.api.try_patch("v1/Pod", &stage.team, &agent, &patch).await.map_err(|it| it.message)
    })
    .await;
    stage.journal.count("agents relabelled");
}
