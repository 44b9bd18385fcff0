//! Destinations inside the cluster.

use serde_json::json;

use super::*;

const SLICE: &str = "discovery.k8s.io/v1/EndpointSlice";

/// No controller writes them here.
fn slice(namespace: &str, service: &str, address: &str, port: Value) -> Value {
    json!({
        "apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "addressType": "IPv4",
        "metadata": {"namespace": namespace, "name": service, "labels": {"kubernetes.io/service-name": service}},
        "endpoints": [{"addresses": [address]}], "ports": [port],
    })
}

#[tokio::test(flavor = "multi_thread")]
async fn a_service_opens_its_pods_on_their_own_port_and_follows_them() {
    let team = Team::on(shared_plane()).await;
    let tools = team.api.namespace("tools").await;
    let ports =
        json!([{"name": "api", "port": 443, "targetPort": 8200}, {"name": "ui", "port": 80, "targetPort": "http"}]);
    let mut vault = team.object("v1/Service", "vault", json!({"spec": {"selector": {"app": "vault"}, "ports": ports}}));
    vault["metadata"]["namespace"] = json!(tools);
    let address = team.api.apply(&vault).await["spec"]["clusterIP"].as_str().unwrap().to_owned();
    team.api.apply(&slice(&tools, "vault", "10.244.0.5", json!({"name": "ui", "port": 8080}))).await;
    team.set_policy(json!({"allowedServices": format!("{tools}/*")})).await;
    let operator = team.tenant.run(&["--controllers=cdtarget", "--log-format=json"]).await;
    let [api, ui, missing] = ["vault:443", "vault:80", "vault:81"].map(|it| format!("{tools}/{it}"));

    let refused = team.apply("web", json!({"services": [ui, missing, "kube-system/dns:53"]}), "EntriesRefused").await;
    let reasons = refused["status"]["egress"]["refused"].to_string();
    assert!(reasons.contains("no such port; it has 443, 80") && reasons.contains("allowedServices"), "{reasons}");
    team.opens("web-extra", &[&format!("{tools} on 8080/TCP"), &format!("{address}/32 on 80/TCP")]).await;

    team.apply("web", json!({"services": [api]}), "Reconciled").await;
    let extra = team.opens("web-extra", &[&format!("{tools} on 8200/TCP"), &format!("{address}/32 on 443/TCP")]).await;
    assert_eq!(extra["spec"]["egress"][0]["to"][0]["podSelector"], json!({"matchLabels": {"app": "vault"}}));
    for name in [api.clone(), format!("https://vault.{tools}.svc.cluster.local")] {
        let (code, answer, _) = team.paddock(&["explain", "web", &name]);
        assert!(
            code == 0 && answer.contains(&format!("(pods in {tools} with app=vault on 8200/tcp), for Service {api}")),
            "{answer}"
        );
    }
    let (code, answer, _) = team.paddock(&["explain", "web", &ui]);
    assert!(code == 1 && answer.contains(&format!("to open: the team adds {ui} to spec.services\n")), "{answer}");
    let theirs = json!({"podSelector": {}, "egress": [{"to": [{"namespaceSelector": {}}], "ports": [{"port": 8080}]}]});
    team.api.apply(&team.object(POLICY, "theirs", json!({"spec": theirs}))).await;
    assert!(team.paddock(&["who-can", &ui]).1.contains("NetworkPolicy theirs, which is not paddock's"));

    team.api.patch("v1/Service", &tools, "vault", json!({"spec": {"selector": {"app": "new"}}})).await;
    audited(&operator, &format!("lost pods in {tools} with app=vault 8200/tcp service")).await;
    team.api.delete("v1/Service", &tools, "vault").await;
    team.api.wait_gone(POLICY, &team.name, "web-extra").await;
}

#[tokio::test]
async fn the_api_server_is_opened_at_its_endpoints_and_as_ciliums_entity() {
    let plane = ControlPlane::start().await;
    let cilium = testbed::open_crd("cilium.io", "v2", "CiliumNetworkPolicy", "ciliumnetworkpolicies");
    plane.admin().apply_all(&[testbed::manifests(&["--only=crds"]), vec![cilium]].concat()).await;
    let team = Team::on(&plane).await;
    team.api.apply(&slice("default", "kubernetes", "192.0.2.10", json!({"name": "https", "port": 6443}))).await;
    team.api
        .apply(&team.team_policy("own", json!({"allowedServices": ["default/kubernetes"], "allowedCIDRs": []})))
        .await;
    let mut operator = team.tenant.run(&["--controllers=cdtarget"]).await;
    team.apply("web", json!({"services": ["default/kubernetes:443"]}), "Reconciled").await;
    team.opens("web-extra", &["192.0.2.10/32 on 6443/TCP", "10.96.0.1/32 on 443/TCP"]).await;
    let entity =
        json!({"toEntities": ["kube-apiserver"], "toPorts": [{"ports": [{"port": "6443", "protocol": "TCP"}]}]});
    team.wait("cilium.io/v2/CiliumNetworkPolicy", "web", |it| it["spec"]["egress"][1] == entity).await;

    let writes = team.settled_writes(&operator).await;
    operator.restart().await;
    assert_eq!(team.settled_writes(&operator).await, writes);
    team.api.patch(SLICE, "default", "kubernetes", json!({"endpoints": [{"addresses": ["192.0.2.11"]}]})).await;
    team.opens("web-extra", &["192.0.2.11/32 on 6443/TCP", "10.96.0.1/32 on 443/TCP"]).await;
    team.api.apply(&team.team_policy("own", json!({}))).await;
    team.wait("cilium.io/v2/CiliumNetworkPolicy", "web", |it| it["spec"]["egress"][1].is_null()).await;
    team.api.wait_gone(POLICY, &team.name, "web-extra").await;
}
