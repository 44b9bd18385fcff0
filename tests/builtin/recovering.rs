//! Agents whose labels, annotations or owner somebody has changed, and an operator whose clock is wrong.

use testbed::webhook::{Verdict, Webhook};

use super::*;

fn has_our_labels(pod: &Value) -> bool {
    let labels = &pod["metadata"]["labels"];
    labels["paddock/cdtarget"] == "web" && labels["paddock/managed"] == "cdtarget"
}

async fn busy_team() -> (Team, String) {
    let team = Team::with_target(json!({})).await;
    team.queue(1, &[], LONG);
    team.wait_for_status("web", |status| status["agents"]["busy"] == 1).await;
    let pod = team.pod_names().await.remove(0);
    (team, pod)
}

async fn replace_on(team: &Team, operations: &'static [&str], field: &'static str) -> Webhook {
    Webhook::start(team.tenant.plane, &team.namespace, "pods", move |request| {
        let patch = json!({"op": "add", "path": format!("/metadata/{field}"), "value": {"company": "ours"}});
        Verdict::Allow(operations.iter().filter(|it| request["operation"] == **it).map(|_| patch.clone()).collect())
    })
    .await
}

#[tokio::test]
async fn an_agent_gets_its_labels_back_even_if_they_went_while_the_operator_was_down() {
    let (mut team, pod) = busy_team().await;
    let relabel = |labels: Value| json!({"metadata": {"labels": labels}});
    for labels in
        [json!({"paddock/cdtarget": null}), json!({"paddock/cdtarget": "other"}), json!({"paddock/managed": null})]
    {
        team.api.patch("v1/Pod", &team.namespace, &pod, relabel(labels)).await;
        team.api.wait("v1/Pod", &team.namespace, &pod, has_our_labels).await;
    }
    team.operator.kill().await;
    team.api.patch("v1/Pod", &team.namespace, &pod, relabel(Value::Null)).await;
    team.operator.restart().await;
    team.api.wait("v1/Pod", &team.namespace, &pod, has_our_labels).await;
    team.end_jobs();
    team.assert_all_done(1).await;
}

#[tokio::test]
async fn an_agent_that_may_not_have_its_label_back_finishes_its_job_and_ends() {
    let (team, pod) = busy_team().await;
    let _webhook = replace_on(&team, &["UPDATE"], "labels").await;
    team.api.patch("v1/Pod", &team.namespace, &pod, json!({"metadata": {"labels": null}})).await;
    team.api.wait("v1/Pod", &team.namespace, &pod, |pod| pod["metadata"]["deletionGracePeriodSeconds"] == 3900).await;
    team.end_jobs();
    team.assert_all_done(1).await;
}

#[tokio::test]
async fn a_webhook_that_replaces_annotations_or_labels_does_not_make_the_scaler_lose_count() {
    for field in ["annotations", "labels"] {
        let team = Team::new().await;
        let _webhook = replace_on(&team, &["CREATE"], field).await;
        team.add_target("web", json!({"minReplicaCount": 1})).await;
        team.polls(5).await;
        assert_eq!(team.pods_created(), 1, "{field}");
        team.wait_for_status("web", |status| status["agents"]["idle"] == 1).await;
        assert!(team.pods().await.iter().all(has_our_labels));
    }
}

#[tokio::test]
async fn pods_that_cannot_keep_their_labels_are_deleted_and_the_status_says_why() {
    let team = Team::new().await;
    let webhook = replace_on(&team, &["CREATE", "UPDATE"], "labels").await;
    team.add_target("web", json!({"minReplicaCount": 1})).await;
    let told = team.wait_for_reason("web", "AgentsAvailable", "PodsRefused").await;
    assert!(told.contains("webhook removes the label paddock/cdtarget"), "{told}");
    drop(webhook);
    team.wait_for_status("web", |status| status["agents"]["idle"] == 1).await;
    eventually("only that pod", async || match &team.pods().await[..] {
        [pod] if has_our_labels(pod) => Ok(()),
        pods => Err(format!("{} pods", pods.len())),
    })
    .await;
}

#[tokio::test]
async fn orphaned_agents_are_taken_up_and_retired_by_a_new_target() {
    let (team, busy) = busy_team().await;
    team.edit("web", json!({"minReplicaCount": 1})).await;
    team.wait_for_status("web", |status| status["agents"]["idle"] == 1).await;
    team.api.delete_with(TARGET, &team.namespace, "web", json!({"propagationPolicy": "Orphan"})).await;
    team.api.wait_gone(TARGET, &team.namespace, "web").await;

    team.add_target("web", json!({"minReplicaCount": 1})).await;
    let target = team.wait_for_status("web", |it| it["agents"]["idle"] == 1 && it["agents"]["busy"] == 1).await;
    assert_eq!(team.pods_created(), 2);
    let pod = team.api.get("v1/Pod", &team.namespace, &busy).await.unwrap();
    assert_eq!(pod["metadata"]["ownerReferences"][0]["uid"], target["metadata"]["uid"]);
    team.edit("web", json!({"minReplicaCount": 0})).await;
    team.end_jobs();
    team.assert_all_done(1).await;
}

#[tokio::test]
async fn a_clock_that_is_hours_ahead_ends_no_job_of_a_deleted_target() {
    let Some(library) = testbed::peer("libfaketime.so.1") else { return };
    let (mut team, pod) = busy_team().await;
    team.operator.kill().await;
    let variables = [
        ("WATCH_NAMESPACE", team.namespace.as_str()),
        ("LD_PRELOAD", library.to_str().unwrap()),
        ("FAKETIME", "+2h"),
        ("FAKETIME_DONT_FAKE_MONOTONIC", "1"),
    ];
    let flags = ["--controllers=cdtarget", "--namespace", &team.tenant.system];
    team.operator = Operator::start(&team.tenant.kubeconfig, &flags, &variables).await;
    let logged: k8s_openapi::jiff::Timestamp = team.operator.process.log().split(' ').next().unwrap().parse().unwrap();
    assert!(logged.duration_since(k8s_openapi::jiff::Timestamp::now()).as_mins() > 100, "its clock is not wrong");

    team.api.delete(TARGET, &team.namespace, "web").await;
    team.wait_for_reason("web", "Ready", "Deleting").await;
    assert_eq!(team.pods_deleted().await, 0);
    team.polls(3).await;
    assert_eq!(team.pod_names().await, [pod]);
    assert_eq!(team.api.list("networking.k8s.io/v1/NetworkPolicy", &team.namespace, "").await.len(), 2);
    team.end_jobs();
    team.assert_all_done(1).await;
    team.api.wait_gone(TARGET, &team.namespace, "web").await;
}
