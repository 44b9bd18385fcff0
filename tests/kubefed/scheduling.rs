//! ReplicaSchedulingPreference. Members have no scheduler or kubelet here, so the tests write what those would.

use serde_json::{Value, json};
use testbed::federation::{CLUSTER, Federation, Line, MEMBERS, Scope, federated, on};
use testbed::{condition, eventually, fixture, parse_yaml};

use super::{DEPLOYMENT, copy, deployment};

const PREFERENCE: &str = "scheduling.kubefed.io/v1alpha1/ReplicaSchedulingPreference";
const POD: &str = "v1/Pod";

in_both_scopes!(replicas_follow_the_weights_and_leave_a_lost_member);

pub async fn prefer(federation: &Federation<'_>, mut spec: Value) {
    spec["targetKind"] = spec.get("targetKind").cloned().unwrap_or(json!("FederatedDeployment"));
    let preference = json!({
        "apiVersion": "scheduling.kubefed.io/v1alpha1", "kind": "ReplicaSchedulingPreference",
        "metadata": {"namespace": federation.namespace, "name": "web"}, "spec": spec,
    });
    federation.host.apply(&preference).await;
}

/// Waits until the present spec is judged with this reason, and a message that holds `words`.
pub async fn judged(federation: &Federation<'_>, reason: &str, words: &str) -> Value {
    let holds = |it: &Value| {
        let ready = condition(it, "Ready");
        it["status"]["observedGeneration"] == it["metadata"]["generation"]
            && ready["reason"] == reason
            && ready["message"].as_str().unwrap().contains(words)
    };
    federation.host.wait(PREFERENCE, &federation.namespace, "web", holds).await
}

pub async fn members_run(federation: &Federation<'_>, kind: &str, counts: &[u32]) {
    for (member, count) in federation.members.iter().zip(counts) {
        member.wait(kind, &federation.namespace, "web", |it| it["spec"]["replicas"] == *count).await;
    }
}

/// Gives each of a member's `count` pods the status that `status_of` returns for its place in the list.
async fn set_pods(federation: &Federation<'_>, member: usize, count: usize, status_of: fn(usize) -> Value) {
    let (api, namespace) = (&federation.members[member], &federation.namespace);
    let pods = eventually("the pods", async || {
        let pods = api.list(POD, namespace, "app=web").await;
        if pods.len() == count { Ok(pods) } else { Err(format!("{} pods", pods.len())) }
    });
    for (index, pod) in pods.await.iter().enumerate() {
        let name = format!("{}/status", pod["metadata"]["name"].as_str().unwrap());
        // The scheduler may have answered the first pod's status by taking a replica away.
        if let Err(refusal) = api.try_patch(POD, namespace, &name, &json!({"status": status_of(index)})).await {
            assert_eq!(refusal.code, 404, "{refusal:?}");
        }
    }
}

fn ready(_: usize) -> Value {
    json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]})
}

async fn replicas_follow_the_weights_and_leave_a_lost_member(scope: Scope) {
    let mut federation = Federation::start(scope).await;
    let namespace = &federation.namespace.clone();
    let weights = json!({"cluster1": {"weight": 2}, "cluster2": {"weight": 3}});
    prefer(&federation, json!({"totalReplicas": 10, "rebalance": true, "clusters": weights})).await;
    judged(&federation, "TargetNotFound", "web").await;

    let (mut web, image) = (deployment(1), "/spec/template/spec/containers/0/image");
    web["overrides"] = json!([{"clusterName": "cluster2", "clusterOverrides": [{"path": image, "value": "web:2"}]}]);
    federation.federate("Deployment", "web", web).await;
    members_run(&federation, DEPLOYMENT, &[4, 6]).await;

    federation.set_line(1, Line::Down);
    members_run(&federation, DEPLOYMENT, &[10]).await;
    federation.set_line(1, Line::Open);
    judged(&federation, "Scheduled", "cluster1=4, cluster2=6").await;
    let settled = federation.propagated("Deployment", "web").await;
    members_run(&federation, DEPLOYMENT, &[4, 6]).await;
    assert_eq!(copy(&federation, 1, DEPLOYMENT, "web").await.pointer(image).unwrap(), "web:2");

    // An edit that gives the same numbers shows that the new process has planned, and the target must not move.
    federation.control_plane.restart().await;
    let doubled = json!({"cluster1": {"weight": 4}, "cluster2": {"weight": 6}});
    prefer(&federation, json!({"totalReplicas": 10, "rebalance": true, "clusters": doubled})).await;
    judged(&federation, "Scheduled", "cluster1=4, cluster2=6").await;
    federation.host.delete(PREFERENCE, namespace, "web").await;
    let left = federation.host.get(&federated("Deployment"), namespace, "web").await.unwrap();
    assert_eq!(left["metadata"]["generation"], settled["metadata"]["generation"]);
}

#[tokio::test]
async fn replicas_leave_a_member_that_cannot_schedule_them_and_stay_away() {
    let federation = Federation::start(Scope::Namespaced).await;
    let (host, namespace) = (&federation.host, federation.namespace.as_str());
    federation.federate("Deployment", "web", deployment(0)).await;
    prefer(&federation, json!({"totalReplicas": 6})).await;
    members_run(&federation, DEPLOYMENT, &[3, 3]).await;

    let stuck = |_| {
        let since = "2020-01-01T00:00:00Z";
        json!({"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "lastTransitionTime": since}]})
    };
    set_pods(&federation, 0, 3, ready).await;
    set_pods(&federation, 1, 3, stuck).await;
    members_run(&federation, DEPLOYMENT, &[6, 0]).await;
    let moved = federation.propagated("Deployment", "web").await;
    assert_eq!(judged(&federation, "Scheduled", "cluster1=6").await["status"]["clusters"][1]["capacity"], 0);

    // Until these start, nothing in the second member shows that it is full.
    set_pods(&federation, 1, 0, stuck).await;
    set_pods(&federation, 0, 6, ready).await;
    host.wait(PREFERENCE, namespace, "web", |it| {
        it["status"]["clusters"][1] == json!({"name": "cluster2", "replicas": 0})
    })
    .await;
    let target = host.get(&federated("Deployment"), namespace, "web").await.unwrap();
    assert_eq!(target["metadata"]["generation"], moved["metadata"]["generation"]);
}

#[tokio::test]
async fn replica_sets_go_only_where_the_selector_and_the_namespace_allow() {
    let federation = Federation::start(Scope::Cluster).await;
    let (host, namespace) = (&federation.host, federation.namespace.as_str());
    let mut web = deployment(1);
    web["placement"] = json!({"clusterSelector": {"matchExpressions": [{"key": "tier", "operator": "Exists"}]}});
    federation.federate("ReplicaSet", "web", web).await;
    let spec = json!({"targetKind": "FederatedReplicaSet", "totalReplicas": 4, "intersectWithClusterSelector": true, "rebalance": true});
    prefer(&federation, spec).await;
    judged(&federation, "NoClusters", "selector").await;

    for name in MEMBERS {
        host.patch(CLUSTER, &federation.system, name, json!({"metadata": {"labels": {"tier": "gold"}}})).await;
    }
    members_run(&federation, "apps/v1/ReplicaSet", &[2, 2]).await;
    federation.federate("Namespace", namespace, json!({"placement": on(&["cluster1"])})).await;
    members_run(&federation, "apps/v1/ReplicaSet", &[4]).await;
}

#[tokio::test]
async fn a_preference_that_cannot_be_met_says_why() {
    let federation = Federation::start(Scope::Namespaced).await;
    federation.federate("Deployment", "web", deployment(0)).await;
    let all = |preference| json!({"totalReplicas": 5, "clusters": {"*": preference}});
    prefer(&federation, all(json!({"weight": 1, "maxReplicas": 1}))).await;
    judged(&federation, "ReplicasUnplaced", "only 2 of 5").await;
    prefer(&federation, all(json!({"minReplicas": 2, "maxReplicas": 1}))).await;
    judged(&federation, "InvalidSpec", "spec.clusters[*]: minReplicas").await;
    prefer(&federation, json!({"targetKind": "Deployment", "totalReplicas": 5})).await;
    judged(&federation, "InvalidSpec", "spec.targetKind").await;
    members_run(&federation, DEPLOYMENT, &[1, 1]).await;

    let Some(example) = fixture("kubefed/config/federateddeployment-rsp.yaml") else { return };
    prefer(&federation, parse_yaml(&std::fs::read_to_string(example).unwrap())[0]["spec"].take()).await;
    members_run(&federation, DEPLOYMENT, &[4, 6]).await;
    federation.kubefedctl(&["disable", "deploy"]).await;
    judged(&federation, "TypeNotEnabled", "enable deployments.apps").await;
}
