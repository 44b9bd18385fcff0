//! The admin's `maxAgents`, over all targets of a namespace.

use serde_json::json;

use super::{LONG, SHORT, TARGET, Team};
use crate::cdtarget::{DEPLOYMENT, SCALED_OBJECT};

#[tokio::test]
async fn builtin_targets_never_pass_the_limit_together_and_one_may_use_all_of_it() {
    let team = Team::new().await;
    team.set_policy(json!({"maxAgents": "3"})).await;
    for name in ["a", "b"] {
        team.add_target(&format!("web-{name}"), json!({"capabilities": {name: ""}})).await;
    }
    team.wait_for_placeholders(2).await;
    team.queue(4, &["a"], LONG);
    team.until("three jobs to run", |state| state.running() == 3).await;
    team.queue(4, &["b"], SHORT);
    assert!(team.wait_for_reason("web-b", "JobsWaiting", "AgentLimit").await.contains("allows the namespace 3 agents"));
    team.end_jobs();
    team.assert_all_done(8).await;
    assert_eq!(team.kubelet.history().peaks["web"], 3);
}

#[tokio::test]
async fn targets_under_keda_get_shares_that_follow_their_neighbours() {
    let team = Team::new().await;
    team.set_policy(json!({"maxAgents": "5"})).await;
    let gets = async |name, most: i64| {
        team.api.wait(SCALED_OBJECT, &team.namespace, name, |it| it["spec"]["maxReplicaCount"] == most).await;
        team.wait_for_status(name, |status| status["policy"]["agentShare"] == most).await;
    };
    team.add_keda_target("first", json!({})).await;
    gets("first", 5).await;
    team.add_keda_target("second", json!({"maxReplicaCount": 2})).await;
    gets("second", 2).await;
    gets("first", 3).await;
    team.api.patch(DEPLOYMENT, &team.namespace, "first", json!({"spec": {"replicas": 9}})).await;
    team.api.wait(DEPLOYMENT, &team.namespace, "first", |it| it["spec"]["replicas"] == 3).await;

    team.edit("first", json!({"proxyRef": "Not a name"})).await;
    team.wait_for_reason("first", "Ready", "InvalidSpec").await;
    team.set_policy(json!({"maxAgents": "1"})).await;
    gets("first", 1).await;
    team.wait_for_reason("second", "Ready", "AgentLimit").await;
    team.api.wait(DEPLOYMENT, &team.namespace, "second", |it| it["spec"]["replicas"] == 0).await;
    team.api.delete(TARGET, &team.namespace, "first").await;
    gets("second", 1).await;
    team.api.wait(DEPLOYMENT, &team.namespace, "second", |it| it["spec"]["replicas"] == 1).await;
}
