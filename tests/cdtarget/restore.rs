//! After etcd is restored, resource versions are lower than those that the operator has seen.

use serde_json::json;
use testbed::federation::{Line, Relay};
use testbed::{ControlPlane, manifests};

use super::*;

async fn plane(flags: &[&str]) -> ControlPlane {
    let plane = ControlPlane::start_restorable(flags).await;
    plane.admin().apply_all(&manifests(&["--only=crds"])).await;
    plane
}

/// Backs up a cluster in which `web` has one address on two ports, and goes on for 300 revisions.
async fn back_up_and_go_on(team: &Team<'_>) {
    team.apply("web", json!({"ip": ["10.0.0.1"]}), "Reconciled").await;
    team.tenant.plane.etcd.back_up();
    team.tenant.plane.etcd.advance(300).await;
    team.set_policy(json!({"ports": "22/tcp,80/tcp,443/tcp"})).await;
    team.apply("web", json!({"ip": ["10.0.0.2"]}), "Reconciled").await;
    team.opens("web", &["10.0.0.2/32 on 22/TCP,80/TCP,443/TCP"]).await;
}

async fn edits_take_effect(team: &Team<'_>) {
    team.set_policy(json!({"ports": "443/tcp"})).await;
    // This generation is one that the operator has seen, with another address.
    team.patch(TARGET, "web", json!({"spec": {"ip": ["10.0.0.3"]}})).await;
    team.api.apply(&team.target("new", json!({}))).await;
}

#[tokio::test]
async fn after_a_restore_withdrawals_take_effect_and_new_targets_are_served() {
    let plane = plane(&[]).await;
    let (team, relay) = (Team::on(&plane).await, Relay::to(&plane.server).await);
    team.set_policy(json!({"ports": "22/tcp,443/tcp"})).await;
    let kubeconfig = std::fs::read_to_string(&team.tenant.kubeconfig).unwrap().replace(&plane.server, &relay.server);
    std::fs::write(&team.tenant.kubeconfig, kubeconfig).unwrap();
    let _operator = team.tenant.run(&["--controllers=cdtarget"]).await;
    back_up_and_go_on(&team).await;

    // As a load balancer does, so that the operator gets no refusal from a server that is starting.
    relay.set(Line::Down);
    plane.stop_api_server();
    plane.etcd.restore().await;
    plane.start_api_server().await;
    edits_take_effect(&team).await;
    relay.set(Line::Open);
    team.opens("web", &["10.0.0.3/32 on 443/TCP"]).await;
    team.reason("new", "Reconciled").await;
}

#[tokio::test]
async fn a_restore_that_breaks_no_connection_is_noticed_when_the_watch_is_renewed() {
    let plane = plane(&["--watch-cache=false"]).await;
    let team = Team::on(&plane).await;
    team.set_policy(json!({"ports": "22/tcp,443/tcp"})).await;
    let operator = team.tenant.run(&["--controllers=cdtarget"]).await;
    back_up_and_go_on(&team).await;

    plane.etcd.restore().await;
    edits_take_effect(&team).await;
    team.opens("web", &["10.0.0.3/32 on 443/TCP"]).await;
    team.reason("new", "Reconciled").await;
    assert!(operator.process.log().contains("have gone back, as after a restore"));
}
