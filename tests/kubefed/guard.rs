//! The guard against deletions that a changed placement or label would cause.

use serde_json::{Value, json};
use testbed::federation::{Federation, MEMBERS, Scope, federated, on};

use super::scheduling::{members_run, prefer};
use super::{CONFIG_MAP, DEPLOYMENT, config_map, copy, deployment, event, refused, status_row, words};

const CLAIM: &str = "v1/PersistentVolumeClaim";
const NAMESPACE: &str = "v1/Namespace";

async fn federate_claim(federation: &Federation<'_>, placement: Value) {
    let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    federation.kubefedctl(&["enable", "persistentvolumeclaims"]).await;
    federation
        .federate("PersistentVolumeClaim", "data", json!({"template": {"spec": claim}, "placement": placement}))
        .await;
    federation.propagated("PersistentVolumeClaim", "data").await;
}

fn is_staying(object: Option<Value>) -> bool {
    object.is_some_and(|object| object["metadata"]["deletionTimestamp"].is_null())
}

#[tokio::test]
async fn a_mistyped_label_deletes_nothing_in_a_guarded_namespace_until_that_is_confirmed() {
    let mut federation = Federation::start(Scope::Cluster).await;
    let (member, namespace) = (federation.members[1].clone(), &federation.namespace.clone());
    for cluster in MEMBERS {
        federation.label(cluster, json!({"stage": "prod"})).await;
    }
    federation.annotate("Namespace", namespace, json!({"kubefed.io/guard-deletion": "true"})).await;
    let in_prod = json!({"clusterSelector": {"matchLabels": {"stage": "prod"}}});
    federation.federate("Namespace", namespace, json!({"placement": in_prod})).await;
    federate_claim(&federation, in_prod).await;
    federation.federate("ConfigMap", "web", config_map("1", &MEMBERS)).await;
    federation.propagated("ConfigMap", "web").await;

    let held = "CheckClusters cluster1 cluster2=DeletionHeld";
    federation.label("cluster2", json!({"stage": "Prod"})).await;
    for (kind, name) in [("Namespace", namespace.as_str()), ("PersistentVolumeClaim", "data"), ("ConfigMap", "web")] {
        federation.reports(kind, name, held).await;
    }
    assert!(event(&federation, "data", "DeletionHeld").await.contains("kubefedctl confirm-deletion cluster2"));
    federation.control_plane.restart().await;
    federation.label("cluster2", json!({"stage": "prod"})).await;
    federation.propagated("PersistentVolumeClaim", "data").await;
    assert!(federation.member_writes(1).await.iter().all(|write| write.verb != "delete"));
    refused(&federation, &format!("confirm-deletion cluster2 -n {namespace}"), "no deletion is held").await;

    federation.label("cluster2", json!({"stage": null})).await;
    federation.reports("Namespace", namespace, held).await;
    federation.kubefedctl(&["confirm-deletion", "cluster2", "ns", namespace]).await;
    member.wait_gone(NAMESPACE, "", namespace).await;
    federation.reports("PersistentVolumeClaim", "data", "True cluster1").await;

    // A confirmation is good for one deletion.
    federation.label("cluster2", json!({"stage": "prod"})).await;
    federation.propagated("Namespace", namespace).await;
    federation.label("cluster2", json!({"stage": null})).await;
    federation.reports("Namespace", namespace, held).await;
    assert!(is_staying(member.get(NAMESPACE, "", namespace).await));
    federation.host.delete(NAMESPACE, "", namespace).await;
    member.wait_gone(NAMESPACE, "", namespace).await;
}

#[tokio::test]
async fn a_guarded_claim_holds_back_the_deletion_of_its_namespace() {
    let federation = Federation::start(Scope::Cluster).await;
    let (member, namespace) = (&federation.members[1], federation.namespace.as_str());
    federate_claim(&federation, on(&MEMBERS)).await;
    federation.annotate("PersistentVolumeClaim", "data", json!({"kubefed.io/guard-deletion": "true"})).await;
    member.wait(CLAIM, namespace, "data", |it| it["metadata"]["labels"]["kubefed.io/guarded"] == "true").await;

    federation.federate("Namespace", namespace, json!({"placement": on(&["cluster1"])})).await;
    let row = status_row(&federation, &format!("ns {namespace}"), "cluster2 DeletionHeld").await;
    assert!(row.contains("data"), "{row}");
    assert!(
        is_staying(member.get(NAMESPACE, "", namespace).await)
            && is_staying(member.get(CLAIM, namespace, "data").await)
    );
    federation.reports("PersistentVolumeClaim", "data", "CheckClusters cluster1 cluster2=DeletionHeld").await;
    federation.kubefedctl(&words(&format!("confirm-deletion cluster2 -n {namespace}"))).await;
    member.wait_gone(NAMESPACE, "", namespace).await;
}

#[tokio::test]
async fn a_guard_on_one_object_holds_its_copy_but_not_its_own_deletion() {
    let federation = Federation::start(Scope::Namespaced).await;
    federation.federate("ConfigMap", "web", config_map("1", &MEMBERS)).await;
    federation.annotate("ConfigMap", "web", json!({"kubefed.io/guard-deletion": "true"})).await;
    federation.propagated("ConfigMap", "web").await;
    federation.federate("ConfigMap", "web", config_map("2", &["cluster1"])).await;
    federation.reports("ConfigMap", "web", "CheckClusters cluster1 cluster2=DeletionHeld").await;
    assert_eq!(copy(&federation, 1, CONFIG_MAP, "web").await["data"]["v"], "1");
    federation.host.delete(&federated("ConfigMap"), &federation.namespace, "web").await;
    federation.members[1].wait_gone(CONFIG_MAP, &federation.namespace, "web").await;
}

#[tokio::test]
async fn a_scheduled_workload_outlasts_the_return_of_its_guarded_namespace() {
    let federation = Federation::start(Scope::Namespaced).await;
    let place = async |clusters| {
        federation.federate("Namespace", &federation.namespace, json!({"placement": on(clusters)})).await
    };
    place(&MEMBERS).await;
    federation.annotate("Namespace", &federation.namespace, json!({"kubefed.io/guard-deletion": "true"})).await;
    federation.federate("Deployment", "web", deployment(0)).await;
    prefer(&federation, json!({"totalReplicas": 2, "rebalance": true})).await;
    members_run(&federation, DEPLOYMENT, &[1, 1]).await;

    place(&MEMBERS[..1]).await;
    members_run(&federation, DEPLOYMENT, &[2, 1]).await;
    federation.reports("Deployment", "web", "CheckClusters cluster1 cluster2=DeletionHeld").await;
    place(&MEMBERS).await;
    members_run(&federation, DEPLOYMENT, &[1, 1]).await;
    federation.propagated("Deployment", "web").await;
    assert!(federation.member_writes(1).await.iter().all(|write| write.verb != "delete"));
}
