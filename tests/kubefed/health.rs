//! What status says of each copy, and of each cluster that has none.

use serde_json::json;
use testbed::eventually;
use testbed::federation::{CLUSTER, Federation, MEMBERS, Scope, TYPE_CONFIG, federated, on, run_replica, short_lease};

use super::{config_map, deployment, enable_custom_kind, event, refused, status_row, status_rows, words};

#[tokio::test]
async fn a_copy_that_passes_its_progress_deadline_shows_as_failed_everywhere() {
    let federation = Federation::start(Scope::Namespaced).await;
    let _kubelets = (federation.kubelet(0).await, federation.kubelet(1).await);
    let mut web = deployment(1);
    let broken =
        [("/spec/template/spec/containers/0/image", json!("missing")), ("/spec/progressDeadlineSeconds", json!(1))];
    let broken = broken.map(|(path, value)| json!({"op": "add", "path": path, "value": value}));
    web["overrides"] = json!([{"clusterName": "cluster2", "clusterOverrides": broken}]);
    federation.federate("Deployment", "web", web).await;

    federation.has_condition("Deployment", "web", "Healthy", "Failed").await;
    status_row(&federation, "deploy web", "cluster1 Propagated Healthy").await;
    status_row(&federation, "deploy web", "cluster2 Propagated Failed ProgressDeadlineExceeded").await;
    assert!(event(&federation, "web", "CopyFailed").await.starts_with("cluster2: ProgressDeadlineExceeded"));
    refused(&federation, "wait", "cluster2: ProgressDeadlineExceeded").await;
    let series = format!(
        r#"paddock_kubefed_copy_health{{kind="FederatedDeployment",namespace="{}",name="web",cluster="cluster2",health="Failed"}}"#,
        federation.namespace
    );
    assert_eq!(federation.control_plane.metric(&series).await, 1.0);

    federation.federate("Deployment", "web", deployment(1)).await;
    let printed = federation.kubefedctl(&words("wait deploy web")).await;
    assert!(printed.ends_with("up to date and healthy in every cluster\n"), "{printed}");
    assert_eq!(federation.control_plane.metric(&series).await, 0.0);
    federation.host.delete(&federated("Deployment"), &federation.namespace, "web").await;
    eventually("the series to go", async || {
        let left = federation.control_plane.metric("paddock_kubefed_copy_").await;
        if left == 0.0 { Ok(()) } else { Err(left.to_string()) }
    })
    .await;
}

#[tokio::test]
async fn a_custom_kind_is_judged_by_the_conventions_of_kstatus() {
    let federation = Federation::start(Scope::Namespaced).await;
    let kind = enable_custom_kind(&federation, "Database").await;
    federation.federate("Database", "db", json!({"template": {"spec": {}}, "placement": on(&["cluster1"])})).await;
    federation.reports("Database", "db", "True cluster1").await;
    for (name, health) in [("Reconciling", "Progressing"), ("Stalled", "Failed"), ("Ready", "Healthy")] {
        let status =
            json!({"observedGeneration": 1, "conditions": [{"type": name, "status": "True", "reason": "Test"}]});
        federation.members[0].patch(&kind, &federation.namespace, "db/status", json!({"status": status})).await;
        federation.has_condition("Database", "db", "Healthy", health).await;
    }
    federation
        .federate("Database", "db", json!({"template": {"spec": {"size": 2}}, "placement": on(&["cluster1"])}))
        .await;
    refused(&federation, "wait databases db --timeout 1s", "timed out after 1s").await;
}

#[tokio::test]
async fn status_says_that_the_namespace_keeps_an_object_out_of_a_cluster() {
    let federation = Federation::start(Scope::Namespaced).await;
    federation.federate("Namespace", &federation.namespace, json!({"placement": on(&["cluster1"])})).await;
    federation.federate("ConfigMap", "web", config_map("1", &MEMBERS)).await;
    federation.reports("ConfigMap", "web", "True cluster1").await;
    let row = status_row(&federation, "cm", "cluster2 NamespaceNotPlaced").await;
    assert!(row.ends_with("the placement of the FederatedNamespace does not name it"), "{row}");
}

#[tokio::test]
async fn status_says_which_label_keeps_an_object_out_of_a_cluster() {
    let federation = Federation::start(Scope::Namespaced).await;
    federation.label("cluster1", json!({"stage": "prod"})).await;
    federation.label("cluster2", json!({"stage": "Prod"})).await;
    let mut web = config_map("1", &[]);
    web["placement"] = json!({"clusterSelector": {"matchLabels": {"stage": "prod"}}});
    federation.federate("ConfigMap", "web", web).await;
    status_row(&federation, "cm", "cluster1 Propagated").await;
    assert_eq!(status_rows(&federation, "cm").await.len(), 1);
    let why = "cluster2 NotSelected - its placement selects stage=prod, and the member has stage=Prod";
    assert_eq!(status_rows(&federation, "cm --cluster cluster2").await, [why]);
}

#[tokio::test]
async fn an_override_for_a_cluster_that_does_not_exist_is_reported() {
    let federation = Federation::start(Scope::Namespaced).await;
    let mut web = config_map("1", &MEMBERS);
    web["overrides"] = json!([{"clusterName": "bb", "clusterOverrides": [{"path": "/data/v", "value": "2"}]}]);
    federation.federate("ConfigMap", "web", web).await;
    assert!(event(&federation, "web", "UnknownCluster").await.contains("bb"));
    federation.has_condition("ConfigMap", "web", "Warning", "UnknownCluster").await;
    status_row(&federation, "cm", "bb NotJoined - an override names it").await;
}

#[tokio::test]
async fn a_members_warning_is_reported_until_the_template_is_corrected() {
    let mut federation = Federation::start(Scope::Namespaced).await;
    let mut web = deployment(0);
    web["template"]["spec"]["template"]["spec"]["containers"][0]["readynessProbe"] = json!({"tcpSocket": {"port": 80}});
    federation.federate("Deployment", "web", web).await;
    assert!(event(&federation, "web", "MemberWarned").await.contains("readynessProbe"));
    federation.propagated("Deployment", "web").await;
    federation.has_condition("Deployment", "web", "Healthy", "Healthy").await;

    federation.control_plane.restart().await;
    federation.control_plane.settled().await;
    let row = status_row(&federation, "deploy", "cluster2 Propagated Healthy warning").await;
    assert!(row.contains("readynessProbe"), "{row}");
    federation.federate("Deployment", "web", deployment(0)).await;
    let corrected = federation.propagated("Deployment", "web").await;
    assert!(testbed::condition(&corrected, "Warning").is_null(), "{corrected}");
}

#[tokio::test]
async fn status_fails_when_every_process_of_the_control_plane_is_dead() {
    let mut federation = Federation::start_with(Scope::Namespaced, short_lease()).await;
    federation.control_plane = run_replica(&federation.clusters.host, &federation.system).await;
    federation.federate("ConfigMap", "web", config_map("1", &MEMBERS)).await;
    status_row(&federation, "cm", "cluster1 Propagated").await;

    federation.control_plane.kill().await;
    let complaint = eventually("status to fail", async || {
        let output = federation.try_kubefedctl(&["status"]).await;
        (!output.status.success()).then(|| super::complaint(output, 1)).ok_or_else(String::new)
    });
    assert!(complaint.await.contains("the control plane is not running"));
    refused(&federation, "wait", "the control plane is not running").await;
}

#[tokio::test]
async fn status_says_forbidden_of_a_type_that_the_control_plane_may_not_list() {
    let federation = Federation::start(Scope::Namespaced).await;
    let (host, namespace) = (&federation.host, federation.namespace.as_str());
    host.apply_all(&[testbed::open_crd("example.com", "v1", "Lamp", "lamps")]).await;
    federation.kubefedctl(&words("enable lamps.example.com --federated-group types.example.com")).await;
    let lamp = json!({
        "apiVersion": "types.example.com/v1beta1", "kind": "FederatedLamp",
        "metadata": {"namespace": namespace, "name": "one"}, "spec": {"template": {}, "placement": on(&MEMBERS)},
    });
    eventually("the kind to be served", async || host.try_apply(&lamp).await.map_err(|refusal| refusal.message)).await;
    host.wait(TYPE_CONFIG, namespace, "lamps.example.com", |it| it["status"]["message"].is_string()).await;
    assert!(status_row(&federation, "", "- Forbidden").await.contains("federatedlamps"));
}

#[tokio::test]
async fn a_deletion_does_not_wait_for_a_member_that_was_never_reached() {
    let federation = Federation::start(Scope::Namespaced).await;
    let (host, namespace) = (&federation.host, federation.namespace.as_str());
    host.create(&json!({
        "apiVersion": "core.kubefed.io/v1beta1", "kind": "KubeFedCluster", "metadata": {"namespace": namespace, "name": "never"},
        "spec": {"apiEndpoint": federation.clusters.members[0].server, "secretRef": {"name": "absent"}},
    }))
    .await;
    host.wait(CLUSTER, namespace, "never", |it| it["status"].is_object()).await;
    federation.federate("ConfigMap", "web", config_map("1", &["cluster1", "never"])).await;
    federation.reports("ConfigMap", "web", "CheckClusters cluster1 never=ClusterNotReady").await;
    host.delete(&federated("ConfigMap"), namespace, "web").await;
    host.wait_gone(&federated("ConfigMap"), namespace, "web").await;
}
