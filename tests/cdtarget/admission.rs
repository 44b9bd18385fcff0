//! What a company's admission webhooks do to our objects shows in the status.

use serde_json::{Value, json};
use testbed::webhook::{Verdict, Webhook};

use super::commands::paddock;
use super::*;

#[tokio::test]
async fn a_rule_that_a_webhook_adds_is_reported_and_not_listed_as_ours() {
    let (team, operator) = Team::running_under(json!({"ports": "443/tcp"})).await;
    let webhook = Webhook::start(team.tenant.plane, &team.name, "networkpolicies", |request| {
        let rule = json!({"to": [{"ipBlock": {"cidr": "192.0.2.0/24"}}], "ports": [{"port": 22, "protocol": "TCP"}]});
        let is_due = request["name"] == "web" && !request["object"]["spec"].to_string().contains("192.0.2.0");
        Verdict::Allow(
            is_due.then(|| json!({"op": "add", "path": "/spec/egress/-", "value": rule})).into_iter().collect(),
        )
    })
    .await;
    let target = team.apply("web", json!({"ip": ["10.0.0.1"]}), "PolicyAltered").await;
    assert!(
        message(&target, "Ready").contains("NetworkPolicy web, so that it also opens 192.0.2.0/24 on 22/tcp"),
        "{target}"
    );
    assert!(team.get(DEPLOYMENT, "web").await.is_object());
    assert!(team.settled_writes(&operator).await.len() <= 8);
    let (_, table, _) = paddock(&team.tenant.plane.admin_kubeconfig(), &["status", "--egress", "-n", &team.name]);
    assert!(table.contains("192.0.2.0/24 22/tcp web (a webhook may have changed it)"), "{table}");

    drop(webhook);
    team.apply("web", json!({"ip": ["10.0.0.2"]}), "Reconciled").await;
}

#[tokio::test]
async fn no_agent_starts_while_a_webhook_points_the_policies_at_other_pods() {
    let (team, operator) = Team::running().await;
    let elsewhere = json!({"op": "add", "path": "/spec/podSelector", "value": {"matchLabels": {"app": "other"}}});
    let judge = move |_: &Value| Verdict::Allow(vec![elsewhere.clone()]);
    let _webhook = Webhook::start(team.tenant.plane, &team.name, "networkpolicies", judge).await;
    let target = team.apply("web", json!({}), "PolicyAltered").await;
    assert!(message(&target, "Ready").contains("might not restrict the agents"), "{target}");
    let writes = team.settled_writes(&operator).await;
    assert!(writes.iter().all(|write| write.resource != "deployments"), "{writes:?}");
}

#[tokio::test]
async fn a_refusal_to_remove_our_finalizer_is_in_the_status() {
    let (team, _operator) = Team::running().await;
    team.apply("web", json!({}), "Reconciled").await;
    let webhook = Webhook::start(team.tenant.plane, &team.name, "cdtargets", |request| {
        match request["object"]["metadata"]["finalizers"][0].is_null() {
            true => Verdict::Deny("finalizers are frozen on Fridays"),
            false => Verdict::Allow(Vec::new()),
        }
    })
    .await;
    team.api.delete(TARGET, &team.name, "web").await;
    assert!(message(&team.reason("web", "FinalizerNotRemoved").await, "Ready").contains("frozen on Fridays"));
    drop(webhook);
    team.api.wait_gone(TARGET, &team.name, "web").await;
}
