//! The fence follows every withdrawal, whatever else the operator cannot read.

use serde_json::{Value, json};
use testbed::{condition, eventually, shared_plane};

use super::{DEPLOYMENT, TARGET, Team};

const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// Leaves the operator its shipped rights in the team's namespace, less those to `resources`.
async fn take_rights(team: &Team<'_>, resources: &[&str]) {
    let mut rules = team.api.get(&format!("{RBAC}/ClusterRole"), "", "paddock").await.unwrap()["rules"].take();
    for rule in rules.as_array_mut().unwrap() {
        rule["resources"].as_array_mut().unwrap().retain(|resource| resources.iter().all(|taken| resource != taken));
    }
    rules.as_array_mut().unwrap().retain(|rule| rule["resources"] != json!([]));
    team.api.apply(&team.object(&format!("{RBAC}/Role"), "reduced", json!({"rules": rules}))).await;
    let binding = json!({
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "reduced"},
        "subjects": [{"kind": "ServiceAccount", "name": "paddock", "namespace": team.tenant.system}],
    });
    team.api.apply(&team.object(&format!("{RBAC}/RoleBinding"), "reduced", binding)).await;
    team.api.delete(&format!("{RBAC}/RoleBinding"), &team.name, "paddock").await;

    let operator = team.tenant.plane.api_with(&team.api.token(&team.tenant.system, "paddock").await);
    let path = testbed::Api::path(DEPLOYMENT, &team.name, "");
    let is_refused = async || operator.call(http::Method::GET, &path, None).await.err().ok_or_else(String::new);
    eventually("the rights to go", is_refused).await;
}

#[tokio::test]
async fn withdrawals_take_effect_while_deployments_and_pods_cannot_be_read() {
    let team = Team::on(shared_plane()).await;
    team.set_policy(json!({"ports": "22/tcp,443/tcp"})).await;
    let mut operator = team.tenant.run(&["--controllers=cdtarget"]).await;
    let addresses = json!(["10.0.0.1", "10.0.0.2"]);
    team.apply("keda", json!({"ip": addresses}), "Reconciled").await;
    team.apply("builtin", json!({"ip": addresses, "scaler": "Builtin", "tokenRef": "none"}), "TokenMissing").await;
    team.apply("deleted", json!({"ip": addresses}), "Reconciled").await;
    let deployment = team.get(DEPLOYMENT, "keda").await;

    // A watch that is open keeps its rights.
    operator.kill().await;
    take_rights(&team, &["deployments", "pods"]).await;
    team.api.delete(TARGET, &team.name, "deleted").await;
    operator.restart().await;

    for name in ["keda", "builtin"] {
        team.patch(TARGET, name, json!({"spec": {"ip": ["10.0.0.1"]}})).await;
        team.opens(name, &["10.0.0.1/32 on 22/TCP,443/TCP"]).await;
    }
    team.set_policy(json!({"ports": "443/tcp"})).await;
    team.opens("keda", &["10.0.0.1/32 on 443/TCP"]).await;
    team.opens("builtin", &["10.0.0.1/32 on 443/TCP"]).await;
    team.opens("deleted", &["10.0.0.1/32,10.0.0.2/32 on 443/TCP"]).await;

    let target = team.reason("keda", "OperandDeploymentNotAvailable").await;
    assert_eq!(condition(&target, "Ready")["status"], "False");
    let unchanged = |object: &Value| object["metadata"]["resourceVersion"].clone();
    assert_eq!(unchanged(&team.get(DEPLOYMENT, "keda").await), unchanged(&deployment));
}
