//! Installing, mending, refusing and removing control planes.

use serde_json::{Value, json};
use testbed::federation::{
    CONFIG, Clusters, Federation, KUBEFED, MEMBERS, SYSTEM, Scope, TRUSTED, TYPE_CONFIG, kubefed, start_host,
};
use testbed::kubelet::Kubelet;
use testbed::{Api, Operator, condition, eventually, manifests};

use super::{CONFIG_MAP, DEPLOYMENT, config_map, copy};

const MANAGER: &str = "kubefed-controller-manager";
const ROLE: &str = "rbac.authorization.k8s.io/v1/Role";
const CLUSTER_ROLE: &str = "rbac.authorization.k8s.io/v1/ClusterRole";
const CLUSTER_BINDING: &str = "rbac.authorization.k8s.io/v1/ClusterRoleBinding";
const CRD: &str = "apiextensions.k8s.io/v1/CustomResourceDefinition";

in_both_scopes!(removing_a_control_plane_touches_no_member);

async fn reason(host: &Api, namespace: &str, name: &str, reason: &str) -> Value {
    host.wait(KUBEFED, namespace, name, |it| condition(it, "Ready")["reason"] == reason).await
}

async fn remove(host: &Api, namespace: &str, name: &str) {
    host.delete(KUBEFED, namespace, name).await;
    host.wait_gone(KUBEFED, namespace, name).await;
}

async fn has_cluster_rights(host: &Api, namespace: &str) -> bool {
    host.get(CLUSTER_BINDING, "", &format!("kubefed-controller:{namespace}")).await.is_some()
}

async fn removing_a_control_plane_touches_no_member(scope: Scope) {
    let mut federation = Federation::start(scope).await;
    let (host, system) = (&federation.host, federation.system.as_str());
    federation.federate("ConfigMap", "web", config_map("1", &MEMBERS)).await;
    federation.propagated("ConfigMap", "web").await;
    let before = (copy(&federation, 0, CONFIG_MAP, "web").await, federation.member_writes(0).await);
    assert_eq!(has_cluster_rights(host, system).await, scope == Scope::Cluster);

    // A second KubeFed is refused, and its removal takes nothing of the first's.
    host.apply(&kubefed(system, "second", scope)).await;
    reason(host, system, "second", "ScopeOverlaps").await;
    let deployment = host.get(DEPLOYMENT, system, MANAGER).await.unwrap();
    remove(host, system, "second").await;
    assert_eq!(host.get(DEPLOYMENT, system, MANAGER).await.unwrap()["metadata"]["uid"], deployment["metadata"]["uid"]);

    remove(host, system, "kubefed").await;
    assert_eq!(host.get(DEPLOYMENT, system, MANAGER).await, None);
    assert!(!has_cluster_rights(host, system).await);
    host.wait_gone(TYPE_CONFIG, system, "jobs.batch").await;
    eventually("the default types to go", async || {
        let left = host.list(TYPE_CONFIG, system, "").await;
        left.iter().find(|it| it["metadata"]["ownerReferences"].is_array()).map_or(Ok(()), |it| Err(it.to_string()))
    })
    .await;
    assert!(host.get(CRD, "", "federatedconfigmaps.types.kubefed.io").await.is_some());
    // Its pod would end with the Deployment. Left running without its account, it may retry a write for ever.
    federation.control_plane.kill().await;
    assert_eq!((copy(&federation, 0, CONFIG_MAP, "web").await, federation.member_writes_so_far(0).await), before);
}

#[tokio::test]
async fn control_plane_is_installed_mended_and_given_its_types_once() {
    let plane = &Clusters::shared().host;
    let host = plane.admin();
    let namespace = host.namespace("team").await;
    let _kubelet = Kubelet::in_namespace(plane.kube_client().await, &namespace);
    host.apply(&kubefed(&namespace, "kubefed", Scope::Namespaced)).await;
    let installed = reason(&host, &namespace, "kubefed", "Installed").await;
    assert_eq!(installed["status"]["version"], env!("CARGO_PKG_VERSION"));
    let config = host.get(CONFIG, &namespace, "kubefed").await.unwrap();
    assert_eq!(
        (&config["spec"]["scope"], &config["spec"]["clusterHealthCheck"]["period"]),
        (&json!("Namespaced"), &json!("10s"))
    );
    assert_eq!(host.list(TYPE_CONFIG, &namespace, "").await.len(), 10);

    host.delete(TYPE_CONFIG, &namespace, "secrets").await;
    let pull_secrets = json!({"imagePullSecrets": [{"name": "registry"}]});
    host.patch("v1/ServiceAccount", &namespace, "kubefed-controller", pull_secrets.clone()).await;
    host.delete(DEPLOYMENT, &namespace, MANAGER).await;
    host.wait(DEPLOYMENT, &namespace, MANAGER, |it| it["spec"]["replicas"] == 2).await;
    host.patch(ROLE, &namespace, "kubefed-controller", json!({"rules": []})).await;
    host.wait(ROLE, &namespace, "kubefed-controller", |it| it["rules"][0].is_object()).await;
    host.patch(CONFIG, &namespace, "kubefed", json!({"spec": {"leaderElect": {"leaseDuration": "1m"}}})).await;
    host.wait(DEPLOYMENT, &namespace, MANAGER, |it| it.to_string().contains("lease-duration=60000ms")).await;
    assert_eq!(host.get(TYPE_CONFIG, &namespace, "secrets").await, None);
    let account = host.get("v1/ServiceAccount", &namespace, "kubefed-controller").await.unwrap();
    assert_eq!(account["imagePullSecrets"], pull_secrets["imagePullSecrets"]);

    host.patch(CONFIG, &namespace, "kubefed", json!({"spec": {"clusterHealthCheck": {"period": "10"}}})).await;
    let stalled = reason(&host, &namespace, "kubefed", "InvalidConfig").await;
    assert!(condition(&stalled, "Ready")["message"].as_str().unwrap().contains("spec.clusterHealthCheck.period"));
}

#[tokio::test]
async fn namespace_editor_gets_nothing_beyond_the_namespace() {
    let host = Clusters::shared().host.admin();
    let namespace = host.namespace("team").await;
    host.apply(&kubefed(&namespace, "kubefed", Scope::Cluster)).await;
    reason(&host, &namespace, "kubefed", "NamespaceNotTrusted").await;
    assert_eq!(host.get(DEPLOYMENT, &namespace, MANAGER).await, None);

    host.apply(&kubefed(&namespace, "kubefed", Scope::Namespaced)).await;
    reason(&host, &namespace, "kubefed", "PodsUnavailable").await;
    assert!(!has_cluster_rights(&host, &namespace).await);
    let has = |list: &Value, item: &Value| list.as_array().unwrap().contains(item);
    let admin = host.wait(CLUSTER_ROLE, "", "admin", |it| it["rules"].to_string().contains("leases")).await;
    let role = host.get(ROLE, &namespace, "kubefed-controller").await.unwrap();
    let outside_kubefed = |rule: &&Value| !rule["apiGroups"][0].as_str().unwrap().ends_with(".kubefed.io");
    for rule in role["rules"].as_array().unwrap().iter().filter(outside_kubefed) {
        for (resource, verb) in rule["resources"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|resource| rule["verbs"].as_array().unwrap().iter().map(move |verb| (resource, verb)))
        {
            let covers = |theirs: &Value| {
                has(&theirs["apiGroups"], &rule["apiGroups"][0])
                    && has(&theirs["resources"], resource)
                    && has(&theirs["verbs"], verb)
            };
            assert!(admin["rules"].as_array().unwrap().iter().any(covers), "an admin cannot {verb} {resource}");
        }
    }
}

#[tokio::test]
async fn overlapping_scope_waits_its_turn_and_a_new_release_upgrades_in_place() {
    let (plane, operator) = start_host().await;
    let host = plane.admin();
    let team = host.namespace("team").await;
    host.ensure_namespace(TRUSTED).await;
    host.apply(&kubefed(TRUSTED, "kubefed", Scope::Cluster)).await;
    reason(&host, TRUSTED, "kubefed", "PodsUnavailable").await;
    host.apply(&kubefed(&team, "kubefed", Scope::Namespaced)).await;
    let refused = reason(&host, &team, "kubefed", "ScopeOverlaps").await;
    assert!(condition(&refused, "Ready")["message"].as_str().unwrap().contains("trusted/kubefed"));
    assert_eq!(host.get(DEPLOYMENT, &team, MANAGER).await, None);

    host.apply(&kubefed(TRUSTED, "kubefed", Scope::Namespaced)).await;
    reason(&host, TRUSTED, "kubefed", "ScopeMismatch").await;
    assert!(!has_cluster_rights(&host, TRUSTED).await);
    reason(&host, &team, "kubefed", "PodsUnavailable").await;

    drop(operator);
    let (jobs, old_schema) = ("federatedjobs.types.kubefed.io", json!({"annotations": {"paddock/schema": "old"}}));
    host.patch(KUBEFED, &team, "kubefed/status", json!({"status": {"version": "0.0.1"}})).await;
    host.patch(CRD, "", jobs, json!({"metadata": old_schema})).await;
    let kubeconfig = plane.account_kubeconfig(SYSTEM, "paddock-kubefed").await;
    let flags = ["--controllers=kubefed-operator", "--namespace", SYSTEM];
    let _upgraded = Operator::start(&kubeconfig, &flags, &[("RELATED_IMAGE_KUBEFED", "paddock:next")]).await;
    host.wait(KUBEFED, &team, "kubefed", |it| it["status"]["version"] == env!("CARGO_PKG_VERSION")).await;
    let deployment = host.get(DEPLOYMENT, &team, MANAGER).await.unwrap();
    assert_eq!(deployment["spec"]["template"]["spec"]["containers"][0]["image"], "paddock:next");
    assert_ne!(host.get(CRD, "", jobs).await.unwrap()["metadata"]["annotations"]["paddock/schema"], "old");
}

#[tokio::test]
async fn a_successor_is_admitted_at_once_and_gets_default_types_of_its_own() {
    let (plane, _operator) = start_host().await;
    let host = plane.admin();
    let team = host.namespace("team").await;
    let mut first = kubefed(&team, "first", Scope::Namespaced);
    first["metadata"]["finalizers"] = json!(["example.com/hold"]);
    host.apply(&first).await;
    reason(&host, &team, "first", "PodsUnavailable").await;
    host.apply(&kubefed(&team, "second", Scope::Namespaced)).await;
    reason(&host, &team, "second", "ScopeOverlaps").await;
    host.delete(KUBEFED, &team, "first").await;
    let second = reason(&host, &team, "second", "OldTypesRemain").await;
    assert_eq!(second["status"]["scope"], "Namespaced");
    host.patch(KUBEFED, &team, "first", json!({"metadata": {"finalizers": null}})).await;
    reason(&host, &team, "second", "PodsUnavailable").await;
    host.wait(TYPE_CONFIG, &team, "configmaps", |it| it["metadata"]["ownerReferences"][0]["name"] == "second").await;
}

#[test]
fn paddock_package_has_none_of_federations_rights() {
    let rules =
        |package| manifests(&["--package", package]).iter().map(|it| it["rules"].to_string()).collect::<String>();
    assert!(!rules("paddock").contains("kubefed") && !rules("paddock").contains("clusterroles"));
    let federation = rules("paddock-kubefed");
    assert!(
        federation.contains("types.kubefed.io") && !federation.contains("escalate") && !federation.contains("\"bind\"")
    );
}
