//! The fence follows every withdrawal, whatever else the operator cannot read.

use serde_json::{Value, json};
use testbed::{condition, eventually, shared_plane};

use super::{DEPLOYMENT, TARGET, Team, message};

const POD: &str = "v1/Pod";
const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// Leaves the operator its shipped rights in the team's namespace, less those to `kinds`.
async fn take_rights(team: &Team<'_>, kinds: &[&str]) {
    let paths: Vec<_> = kinds.iter().map(|kind| testbed::Api::path(kind, &team.name, "")).collect();
    let resources: Vec<_> = paths.iter().filter_map(|path| path.trim_end_matches('/').rsplit('/').next()).collect();
    let mut rules =
        team.api.get(&format!("{RBAC}/ClusterRole"), "", &team.tenant.role()).await.unwrap()["rules"].take();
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
    team.api.delete(&format!("{RBAC}/RoleBinding"), &team.name, &team.tenant.role()).await;

    let operator = team.tenant.plane.api_with(&team.api.token(&team.tenant.system, "paddock").await);
    let is_refused = async || operator.call(http::Method::GET, &paths[0], None).await.err().ok_or_else(String::new);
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
    take_rights(&team, &[DEPLOYMENT, POD]).await;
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

#[tokio::test]
async fn a_builtin_target_whose_pods_cannot_be_listed_says_so() {
    let team = Team::on(shared_plane()).await;
    let azure = testbed::azure::Azure::start().await.unwrap();
    azure.state().add_pool("pool", super::TOKEN);
    team.set_policy(json!({"serverURLs": azure.url()})).await;
    let mut operator = team.tenant.run(&["--controllers=cdtarget"]).await;
    let config = json!({"url": azure.url(), "poolName": "pool"});
    team.apply("web", json!({"scaler": "Builtin", "config": config}), "Reconciled").await;

    operator.kill().await;
    take_rights(&team, &[POD]).await;
    operator.restart().await;
    let target = team.reason("web", "OperandDeploymentNotAvailable").await;
    assert!(message(&target, "Ready").contains("cannot list pods"), "{target}");
}
