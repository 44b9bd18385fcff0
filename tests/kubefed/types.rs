//! Types that come and go at run time, and the status of their copies.

use serde_json::{Value, json};
use testbed::federation::{Federation, MEMBERS, Scope, TYPE_CONFIG, federated, on};
use testbed::open_crd;

use super::{CONFIG_MAP, config_map, copy, is_managed};

in_both_scopes!(custom_kind_syncs_where_it_is_installed, stopped_type_leaves_its_copies, service_status_is_collected);

async fn custom_kind_syncs_where_it_is_installed(scope: Scope) {
    let raw = json!({"featureGates": [{"name": "RawResourceStatusCollection", "configuration": "Enabled"}]});
    let federation = Federation::start_with(scope, raw).await;
    let (host, namespace) = (&federation.host, federation.namespace.as_str());
    let (crd, gadget) = (open_crd("example.com", "v1", "Gadget", "gadgets"), "example.com/v1/Gadget");
    host.apply_all(std::slice::from_ref(&crd)).await;
    federation.members[0].apply_all(std::slice::from_ref(&crd)).await;
    federation.kubefedctl(&["enable", "gadgets.example.com"]).await;
    for name in ["gadgets.example.com", "configmaps"] {
        host.patch(TYPE_CONFIG, &federation.system, name, json!({"spec": {"statusCollection": "Enabled"}})).await;
        host.wait(TYPE_CONFIG, &federation.system, name, |it| it["status"]["statusController"] == "Running").await;
    }

    federation.federate("Gadget", "one", json!({"template": {"spec": {"size": 1}}, "placement": on(&MEMBERS)})).await;
    federation.reports("Gadget", "one", "CheckClusters cluster1 cluster2=CachedRetrievalFailed").await;
    federation.members[0].patch(gadget, namespace, "one/status", json!({"status": {"phase": "Up"}})).await;
    let collected = |it: &Value| it["status"]["clusters"][0]["remoteStatus"] == json!({"phase": "Up"});
    host.wait(&federated("Gadget"), namespace, "one", collected).await;
    assert!(!federation.try_kubefedctl(&["disable", "gadgets.example.com", "--delete-crd"]).await.status.success());
    federation.kubefedctl(&["enable", "gadgets.example.com"]).await;
    federation.members[1].apply_all(&[crd]).await;
    federation.propagated("Gadget", "one").await;

    // A kind without a status has nothing to collect, which is no failure.
    federation.federate("ConfigMap", "web", config_map("1", &MEMBERS)).await;
    federation.propagated("ConfigMap", "web").await;
}

async fn stopped_type_leaves_its_copies(scope: Scope) {
    let federation = Federation::start(scope).await;
    let (host, system) = (&federation.host, federation.system.as_str());
    let state = async |name, state: &str| {
        host.wait(TYPE_CONFIG, system, name, |it| it["status"]["propagationController"] == state).await
    };
    federation.federate("ConfigMap", "web", config_map("1", &MEMBERS)).await;
    federation.propagated("ConfigMap", "web").await;
    host.patch(TYPE_CONFIG, system, "configmaps", json!({"spec": {"propagation": "Disabled"}})).await;
    state("configmaps", "NotRunning").await;
    federation.federate("ConfigMap", "web", config_map("2", &MEMBERS)).await;
    host.delete(TYPE_CONFIG, system, "configmaps").await;
    host.wait_gone(TYPE_CONFIG, system, "configmaps").await;

    host.delete(TYPE_CONFIG, system, "namespaces").await;
    assert!(state("secrets", "NotRunning").await["status"]["message"].as_str().unwrap().contains("enable namespaces"));
    let left = copy(&federation, 0, CONFIG_MAP, "web").await;
    assert!(is_managed(&left) && left["data"]["v"] == "1", "{left}");

    host.wait_gone(TYPE_CONFIG, system, "namespaces").await;
    federation.kubefedctl(&["enable", "namespaces"]).await;
    federation.kubefedctl(&["enable", "configmaps"]).await;
    federation.propagated("ConfigMap", "web").await;
    state("clusterroles.rbac.authorization.k8s.io", if scope == Scope::Cluster { "Running" } else { "NotRunning" })
        .await;
}

async fn service_status_is_collected(scope: Scope) {
    const COLLECTED: &str = "core.kubefed.io/v1alpha1/FederatedServiceStatus";
    let federation = Federation::start(scope).await;
    let (host, namespace) = (&federation.host, federation.namespace.as_str());
    let status_type = json!({
        "group": "core.kubefed.io", "version": "v1alpha1", "scope": "Namespaced",
        "kind": "FederatedServiceStatus", "pluralName": "federatedservicestatuses",
    });
    let collecting = json!({"spec": {"statusCollection": "Enabled", "statusType": status_type}});
    host.patch(TYPE_CONFIG, &federation.system, "services", collecting).await;
    let template = json!({"spec": {"type": "LoadBalancer", "ports": [{"port": 80}]}});
    let service =
        federation.federate("Service", "web", json!({"template": template, "placement": on(&["cluster2"])})).await;
    federation.reports("Service", "web", "True cluster2").await;
    let status = json!({"loadBalancer": {"ingress": [{"hostname": "lb.example.com"}]}});
    federation.members[1].patch("v1/Service", namespace, "web/status", json!({"status": status})).await;

    let expected = json!([{"clusterName": "cluster1", "status": {}}, {"clusterName": "cluster2", "status": status}]);
    let collected = host.wait(COLLECTED, namespace, "web", |it| it["clusterStatus"] == expected).await;
    assert_eq!(collected["metadata"]["ownerReferences"][0]["uid"], service["metadata"]["uid"]);
}

#[tokio::test]
async fn type_whose_federated_kind_cannot_be_read_says_so_and_lets_no_copy_go() {
    let federation = Federation::start(Scope::Namespaced).await;
    let (host, system) = (&federation.host, federation.system.as_str());
    federation.federate("ConfigMap", "web", config_map("1", &MEMBERS)).await;
    federation.propagated("ConfigMap", "web").await;
    let before = federation.member_writes(0).await;
    let kind = |group, version, plural| json!({"spec": {"federatedType": {"group": group, "version": version, "pluralName": plural}}});
    for (edit, cause) in [
        (
            kind("types.kubefed.io", "v1beta1", "federatedmissing"),
            "the CRD federatedmissing.types.kubefed.io is missing",
        ),
        (kind("storage.k8s.io", "v1", "csistoragecapacities"), "forbidden"),
    ] {
        host.patch(TYPE_CONFIG, system, "configmaps", edit).await;
        host.wait(TYPE_CONFIG, system, "configmaps", |it| it["status"]["message"].to_string().contains(cause)).await;
    }
    host.patch(TYPE_CONFIG, system, "configmaps", kind("types.kubefed.io", "v1beta1", "federatedconfigmaps")).await;
    let is_well = |it: &Value| it["status"]["observedGeneration"] == 4 && it["status"]["message"].is_null();
    host.wait(TYPE_CONFIG, system, "configmaps", is_well).await;
    assert_eq!(federation.member_writes(0).await, before);
}
