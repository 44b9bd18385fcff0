//! No job is ended, and nothing is removed on a guess.

use serde_json::json;
use testbed::azure::{Fault, Outcome, Scope};
use testbed::eventually;

use super::{LONG, SHORT, TARGET, TOKEN, Team};

impl Team {
    /// One agent with a job, and one without.
    async fn at_work() -> Self {
        let team = Self::with_target(json!({"minReplicaCount": 1})).await;
        team.queue(1, &[], LONG);
        team.wait_for_status("web", |status| status["agents"]["busy"] == 1 && status["agents"]["idle"] == 1).await;
        team
    }

    fn assert_no_busy_pod_was_deleted(&self) {
        assert_eq!(self.kubelet.history().deleted_while_busy, [""; 0]);
    }
}

#[tokio::test]
async fn a_job_assigned_just_before_the_disable_keeps_its_pod() {
    let team = Team::with_target(json!({"minReplicaCount": 1})).await;
    team.azure.state().job_before_disable = Some(LONG);
    team.edit("web", json!({"minReplicaCount": 0})).await;
    team.wait_for_status("web", |status| status["agents"]["busy"] == 1).await;
    team.polls(2).await;
    assert_eq!((team.requests("DELETE"), team.pods_deleted().await), (0, 0));
    team.end_jobs();
    team.assert_all_done(1).await;
}

#[tokio::test]
async fn a_pod_that_seems_unstarted_keeps_its_whole_grace_period() {
    let mut team = Team::with_target(json!({"agentImage": "missing"})).await;
    team.edit("web", json!({"minReplicaCount": 1})).await;
    let is_pulling = |pod: &serde_json::Value| pod["status"]["containerStatuses"].is_array();
    let pod =
        eventually("a pod", async || team.pods().await.into_iter().find(is_pulling).ok_or_else(String::new)).await;
    // From here on its node reports nothing, so nobody knows what the pod does.
    team.kubelet = testbed::kubelet::Kubelet::in_namespace(team.tenant.plane.kube_client().await, "elsewhere");
    team.edit("web", json!({"minReplicaCount": 0})).await;
    let name = pod["metadata"]["name"].as_str().unwrap();
    let pod =
        team.api.wait("v1/Pod", &team.namespace, name, |pod| pod["metadata"]["deletionTimestamp"].is_string()).await;
    assert_eq!(pod["metadata"]["deletionGracePeriodSeconds"], pod["spec"]["terminationGracePeriodSeconds"]);
}

#[tokio::test]
async fn a_refused_removal_means_busy() {
    let team = Team::with_target(json!({"minReplicaCount": 1})).await;
    team.azure.state().hides_assignments = true;
    team.azure.state().job_before_disable = Some(LONG);
    team.edit("web", json!({"minReplicaCount": 0})).await;
    team.until("a second try", |state| state.requests.iter().filter(|it| it.method == "DELETE").count() >= 2).await;
    assert_eq!(team.pods_deleted().await, 0);
    team.end_jobs();
    team.assert_all_done(1).await;
}

#[tokio::test]
async fn a_failed_poll_is_not_an_empty_queue() {
    let team = Team::with_target(json!({"minReplicaCount": 1})).await;
    for (fault, reason) in [
        (Fault::CutReply, "ServerUnreachable"),
        (Fault::Page, "TokenRejected"),
        (Fault::Status(503), "ServerUnreachable"),
    ] {
        team.azure.state().outage = Some(fault);
        // An edit also brings the next poll forward.
        team.edit("web", json!({"minReplicaCount": 0, "builtin": {"burst": fastrand::u16(1..1000)}})).await;
        team.wait_for_reason("web", "Scaling", reason).await;
    }
    assert_eq!(team.pods_deleted().await, 0);
    assert_eq!(team.azure.state().idle(), 1);
    team.azure.state().faults.extend([("PATCH", Fault::CutReply), ("DELETE", Fault::CutReply)]);
    team.azure.state().outage = None;
    team.edit("web", json!({"builtin": {"burst": 1000}})).await;
    team.assert_all_done(0).await;
}

#[tokio::test]
async fn a_new_token_replaces_idle_agents_and_lets_a_busy_one_finish() {
    let team = Team::at_work().await;
    let before = team.pod_names().await;
    team.azure.state().tokens = [("s3cret-2".to_owned(), Scope::Manage)].into();
    team.set_secret("token", json!({"AZP_TOKEN": "s3cret-2"})).await;
    team.until("a new idle agent", |state| {
        let mut idle = state.agents.values().filter(|agent| agent.listening && agent.job.is_none());
        state.running() == 1 && state.idle() == 1 && idle.all(|agent| !before.contains(&agent.name))
    })
    .await;
    team.edit("web", json!({"minReplicaCount": 0})).await;
    team.end_jobs();
    team.assert_all_done(1).await;
    team.assert_no_busy_pod_was_deleted();
}

#[tokio::test]
async fn evicted_agents_get_no_new_job_and_a_busy_one_finishes() {
    let team = Team::at_work().await;
    let evicted = team.pod_names().await;
    // No poll is due in time, so only the watch on pods can bring the news.
    let polls = team.requests("jobrequests");
    team.edit("web", json!({"builtin": {"pollIntervalSeconds": 3600}})).await;
    team.wait_for_status("web", |status| status["observedGeneration"] == 2).await;
    team.until("the last poll", |state| {
        state.requests.iter().filter(|it| it.path.contains("jobrequests")).count() > polls
    })
    .await;
    for name in &evicted {
        team.api.delete("v1/Pod", &team.namespace, name).await;
    }
    team.until("both to be out of service, and a replacement", |state| {
        state.idle() == 1 && state.agents.values().all(|agent| !(agent.enabled && evicted.contains(&agent.name)))
    })
    .await;
    assert_eq!(team.azure.state().running(), 1);
    team.edit("web", json!({"minReplicaCount": 0, "builtin": {"pollIntervalSeconds": 1}})).await;
    team.end_jobs();
    team.assert_all_done(1).await;
}

#[tokio::test]
async fn a_deleted_target_keeps_its_fence_until_the_job_ends_and_then_leaves_nothing() {
    let team = Team::at_work().await;
    team.api.delete("v1/Secret", &team.namespace, "token").await;
    team.api.delete(TARGET, &team.namespace, "web").await;
    team.until("only the busy agent", |state| state.agents.len() == 1 && state.running() == 1).await;
    team.polls(2).await;
    assert!(team.api.get("networking.k8s.io/v1/NetworkPolicy", &team.namespace, "web").await.is_some());
    team.end_jobs();
    team.api.wait_gone(TARGET, &team.namespace, "web").await;
    team.assert_all_done(1).await;
    team.assert_no_busy_pod_was_deleted();
    assert!(team.azure.state().agents.is_empty());
    eventually("its metrics to go", async || {
        let metrics = team.operator.metrics().await;
        if metrics.contains("name=\"web\"") { Err(metrics) } else { Ok(()) }
    })
    .await;
}

#[tokio::test]
async fn a_deleted_namespace_goes_when_its_job_ends_and_leaves_the_pool_empty() {
    let team = Team::at_work().await;
    // As in a cluster-wide install. A RoleBinding would go with the namespace.
    let binding = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding", "metadata": {"name": team.namespace},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "paddock"},
        "subjects": [{"kind": "ServiceAccount", "name": "paddock", "namespace": team.tenant.system}],
    });
    team.api.create(&binding).await;
    team.api.delete("v1/Namespace", "", &team.namespace).await;
    team.until("the idle agent to go", |state| state.idle() == 0).await;
    team.end_jobs();
    team.assert_all_done(1).await;
    eventually("the namespace to go", async || {
        // Left alone, Kubernetes looks again only after half of the pods' grace period.
        let nudge = json!({"metadata": {"labels": {"nudge": fastrand::u32(..).to_string()}}});
        team.api
            .try_patch("v1/Namespace", "", &team.namespace, &nudge)
            .await
            .map_or(Ok(()), |it| Err(it["status"].to_string()))
    })
    .await;
    assert!(team.azure.state().agents.is_empty());
}

#[tokio::test]
async fn a_target_goes_even_when_its_token_is_lost_and_says_what_it_left() {
    let mut team = Team::at_work().await;
    team.api.delete("v1/Secret", &team.namespace, "token").await;
    team.operator.restart().await;
    team.api.delete(TARGET, &team.namespace, "web").await;
    team.until("the idle agent to stop", |state| state.idle() == 0).await;
    team.end_jobs();
    team.api.wait_gone(TARGET, &team.namespace, "web").await;
    assert_eq!(team.azure.state().count(Outcome::Succeeded), 1);
    assert!(team.api.events(&team.namespace, "web").await.iter().any(|event| event["reason"] == "RegistrationsLeft"));
}

#[tokio::test]
async fn a_move_to_another_pool_empties_the_first_even_across_a_restart() {
    let mut team = Team::at_work().await;
    team.azure.state().add_pool("Second", TOKEN);
    team.edit("web", json!({"config": {"poolName": "Second"}})).await;
    team.operator.restart().await;
    let in_pool =
        |state: &testbed::azure::State, pool| state.agents.values().filter(|agent| agent.pool == pool).count();
    team.until("the move", |state| in_pool(state, 1) == 1 && in_pool(state, 2) == 2).await;
    team.edit("web", json!({"minReplicaCount": 0})).await;
    team.end_jobs();
    team.assert_all_done(1).await;
    team.assert_no_busy_pod_was_deleted();
    team.api
        .wait(TARGET, &team.namespace, "web", |target| {
            !target["metadata"]["annotations"]["paddock/pools"].to_string().contains("linux")
        })
        .await;
}

#[tokio::test]
async fn a_switch_of_scaler_either_way_ends_no_job() {
    let team = Team::at_work().await;
    team.edit("web", json!({"scaler": "Keda"})).await;
    team.api.wait("keda.sh/v1alpha1/ScaledObject", &team.namespace, "web", |_| true).await;
    team.until("the Deployment's agent and the busy one", |state| state.agents.len() == 2 && state.idle() == 1).await;
    team.end_jobs();
    team.api
        .wait(TARGET, &team.namespace, "web", |target| target["metadata"]["annotations"]["paddock/pools"].is_null())
        .await;

    team.queue(1, &[], LONG);
    team.until("the Deployment's agent to work", |state| state.running() == 1).await;
    team.edit("web", json!({"scaler": "Builtin", "minReplicaCount": 0})).await;
    team.api.wait_gone("keda.sh/v1alpha1/ScaledObject", &team.namespace, "web").await;
    team.wait_for_placeholders(1).await;
    team.queue(1, &[], SHORT);
    team.until("a built-in agent to work", |state| state.count(Outcome::Succeeded) == 2).await;
    assert!(team.api.get("apps/v1/Deployment", &team.namespace, "web").await.is_some());
    team.end_jobs();
    team.api.wait_gone("apps/v1/Deployment", &team.namespace, "web").await;
    team.assert_all_done(3).await;
    team.assert_no_busy_pod_was_deleted();
}

#[tokio::test]
async fn a_switch_that_is_undone_half_way_leaves_no_agent_disabled() {
    let team = Team::new().await;
    team.add_target("web", json!({"scaler": "Keda"})).await;
    team.until("the Deployment's agent", |state| state.idle() == 1).await;
    team.queue(1, &[], LONG);
    team.until("the Deployment's agent to work", |state| state.running() == 1).await;
    team.edit("web", json!({"scaler": "Builtin"})).await;
    team.until("it to be disabled", |state| state.agents.values().any(|it| it.job.is_some() && !it.enabled)).await;

    team.edit("web", json!({"scaler": "Keda"})).await;
    team.wait_for_reason("web", "Placeholder", "Registered").await;
    team.queue(1, &[], SHORT);
    team.end_jobs();
    team.until("both jobs to succeed", |state| state.count(Outcome::Succeeded) == 2).await;
}

#[tokio::test]
async fn a_target_that_is_replaced_unseen_leaves_no_worker_behind() {
    let team = Team::with_target(json!({})).await;
    team.operator.process.signal("STOP");
    team.api.patch(TARGET, &team.namespace, "web", json!({"metadata": {"finalizers": null}})).await;
    team.api.delete(TARGET, &team.namespace, "web").await;
    team.add_target("web", json!({"scaler": "Keda", "builtin": null})).await;
    team.operator.process.signal("CONT");
    team.wait_for_reason("web", "Ready", "Reconciled").await;
    eventually("the worker's metrics to go", async || {
        let metrics = team.operator.metrics().await;
        if metrics.contains("paddock_pool_reachable{") { Err(metrics) } else { Ok(()) }
    })
    .await;
}
