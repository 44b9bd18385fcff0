//! Health, credentials, and members that fail.

use std::time::Duration;

use serde_json::json;
use testbed::condition;
use testbed::federation::{CLUSTER, Clusters, Federation, Line, MEMBERS, Scope, federated};

use super::{CONFIG_MAP, config_map, copy, is_managed};

in_both_scopes!(lost_member_holds_up_only_what_it_holds, rotated_credentials_take_effect_at_once);

async fn lost_member_holds_up_only_what_it_holds(scope: Scope) {
    let mut federation = Federation::start(scope).await;
    let (host, namespace, kind) = (federation.host.clone(), federation.namespace.clone(), federated("ConfigMap"));
    for name in ["edited", "dropped"] {
        federation.federate("ConfigMap", name, config_map("1", &MEMBERS)).await;
        federation.propagated("ConfigMap", name).await;
    }
    federation.set_line(1, Line::Down);
    let lost = federation.wait_ready("cluster2", false).await;
    assert_eq!(condition(&lost, "Offline")["reason"], "ClusterNotReachable");

    federation.federate("ConfigMap", "edited", config_map("2", &MEMBERS)).await;
    federation.reports("ConfigMap", "edited", "CheckClusters cluster1 cluster2=ClusterNotReady").await;
    assert_eq!(federation.control_plane.metric("paddock_kubefed_cluster_ready").await, 1.0);
    federation.federate("ConfigMap", "unrelated", config_map("1", &["cluster1"])).await;
    federation.reports("ConfigMap", "unrelated", "True cluster1").await;
    host.delete(&kind, &namespace, "unrelated").await;
    host.wait_gone(&kind, &namespace, "unrelated").await;

    // Dropped from its placement, the lost member still holds a copy, and a new leader must know that too.
    federation.federate("ConfigMap", "dropped", config_map("1", &["cluster1"])).await;
    federation.reports("ConfigMap", "dropped", "CheckClusters cluster1 cluster2=ClusterNotReady").await;
    federation.control_plane.restart().await;
    host.delete(&kind, &namespace, "dropped").await;
    federation.reports("ConfigMap", "dropped", "CheckClusters cluster2=ClusterNotReady").await;

    federation.set_line(1, Line::Open);
    federation.propagated("ConfigMap", "edited").await;
    assert_eq!(copy(&federation, 1, CONFIG_MAP, "edited").await["data"]["v"], "2");
    host.wait_gone(&kind, &namespace, "dropped").await;
    assert_eq!(federation.members[1].get(CONFIG_MAP, &namespace, "dropped").await, None);

    federation.set_line(1, Line::Down);
    federation.wait_ready("cluster2", false).await;
    host.delete(&kind, &namespace, "edited").await;
    federation.reports("ConfigMap", "edited", "CheckClusters cluster2=ClusterNotReady").await;
    federation.kubefedctl(&["unjoin", "cluster2", "--force"]).await;
    host.wait_gone(&kind, &namespace, "edited").await;
    assert!(is_managed(&copy(&federation, 1, CONFIG_MAP, "edited").await));
}

async fn rotated_credentials_take_effect_at_once(scope: Scope) {
    let federation = Federation::start(scope).await;
    let (host, system) = (&federation.host, federation.system.as_str());
    let cluster = host.get(CLUSTER, system, "cluster2").await.unwrap();
    assert!(cluster["status"]["kubernetesVersion"].as_str().unwrap().starts_with("v1."));
    let secret = cluster["spec"]["secretRef"]["name"].as_str().unwrap();
    let store = async |token: String| {
        let metadata = json!({"namespace": system, "name": secret});
        host.apply(
            &json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"token": token}}),
        )
        .await;
    };

    store("revoked-token".into()).await;
    federation.wait_ready("cluster2", false).await;
    host.delete("v1/Secret", system, secret).await;
    host.wait(CLUSTER, system, "cluster2", |it| condition(it, "ConfigMalformed")["status"] == "True").await;
    federation.federate("ConfigMap", "web", config_map("1", &MEMBERS)).await;
    federation.reports("ConfigMap", "web", "CheckClusters cluster1 cluster2=ClusterNotReady").await;

    let token = federation.members[1].token(system, "cluster2-host").await;
    store(format!("{token}\n")).await;
    federation.propagated("ConfigMap", "web").await;
    assert!(!federation.control_plane.process.log().contains(&token));
}

#[tokio::test]
async fn silent_member_that_still_counts_as_ready_delays_no_other() {
    // It stays ready throughout, so every write to it waits for its whole deadline.
    let patient = json!({"clusterHealthCheck": {"period": "300ms", "timeout": "1h"}});
    let federation = Federation::start_with(Scope::Namespaced, patient).await;
    federation.federate("ConfigMap", "web-0", config_map("0", &MEMBERS)).await;
    federation.propagated("ConfigMap", "web-0").await;
    federation.set_line(0, Line::Silent);
    let edits = async {
        // More objects than there are workers, or writes allowed at once.
        for (name, value) in
            (0..12).map(|number| format!("web-{number}")).flat_map(|name| [(name.clone(), "1"), (name, "2")])
        {
            federation.federate("ConfigMap", &name, config_map(value, &MEMBERS)).await;
            federation.members[1].wait(CONFIG_MAP, &federation.namespace, &name, |it| it["data"]["v"] == value).await;
        }
    };
    // Waiting for the silent member would cost 30 s for each of the 24 edits.
    tokio::time::timeout(Duration::from_secs(120), edits).await.expect("the edits waited for the silent member");
    federation.set_line(0, Line::Open);
    federation.members[0].wait(CONFIG_MAP, &federation.namespace, "web-11", |it| it["data"]["v"] == "2").await;
}

#[tokio::test]
async fn member_whose_api_server_froze_or_stopped_catches_up() {
    let clusters = Clusters::start().await;
    let node = json!({"topology.kubernetes.io/zone": "eu1", "failure-domain.beta.kubernetes.io/region": "eu"});
    let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "node", "labels": node}});
    clusters.members[0].admin().create(&node).await;
    let federation = Federation::on(&clusters, Scope::Cluster, json!({})).await;
    let status = &federation.wait_ready("cluster1", true).await["status"];
    assert_eq!((&status["zones"], &status["region"]), (&json!(["eu1"]), &json!("eu")));
    let edit = async |value| {
        federation.federate("ConfigMap", "web", config_map(value, &MEMBERS)).await;
        federation.members[0].wait(CONFIG_MAP, &federation.namespace, "web", |it| it["data"]["v"] == value).await;
    };

    clusters.members[1].signal_api_server("STOP");
    edit("frozen").await;
    clusters.members[1].signal_api_server("CONT");
    federation.propagated("ConfigMap", "web").await;

    clusters.members[1].stop_api_server();
    edit("stopped").await;
    federation.reports("ConfigMap", "web", "CheckClusters cluster1 cluster2=ClusterNotReady").await;
    clusters.members[1].start_api_server().await;
    federation.propagated("ConfigMap", "web").await;
    assert_eq!(copy(&federation, 1, CONFIG_MAP, "web").await["data"]["v"], "stopped");
}

#[tokio::test]
async fn certificate_is_checked_unless_the_cluster_says_otherwise() {
    let federation = Federation::start(Scope::Namespaced).await;
    let (host, system) = (&federation.host, federation.system.as_str());
    let others = host.get(CLUSTER, system, "cluster1").await.unwrap()["spec"]["caBundle"].take();
    host.patch(CLUSTER, system, "cluster1", json!({"spec": {"disabledTLSValidations": ["SubjectName"]}})).await;
    let wrong_authority = json!({"caBundle": others, "disabledTLSValidations": ["SubjectName", "ValidityPeriod"]});
    host.patch(CLUSTER, system, "cluster2", json!({"spec": wrong_authority})).await;
    federation.wait_ready("cluster2", false).await;
    host.patch(CLUSTER, system, "cluster2", json!({"spec": {"disabledTLSValidations": ["*"]}})).await;
    federation.federate("ConfigMap", "web", config_map("1", &MEMBERS)).await;
    federation.propagated("ConfigMap", "web").await;
}
