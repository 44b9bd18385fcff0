//! Staged rollouts. The first member is the first wave.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use testbed::federation::{Federation, Line, MEMBERS, Scope, federated, on};
use testbed::{fixture, parse_yaml};

use super::{CONFIG_MAP, DEPLOYMENT, config_map, copy, deployment, enable_custom_kind, event, refused};
use super::{round_trip, status_row, words};

const IMAGE: &str = "/spec/template/spec/containers/0/image";

/// Federates `spec` as `web`, gives it waves, and waits until it is rolled out.
async fn stage(federation: &Federation<'_>, kind: &str, spec: Value, soak: &str) {
    federation.label("cluster1", json!({"stage": "canary"})).await;
    federation.federate(kind, "web", spec).await;
    federation.propagated(kind, "web").await;
    let rules = json!({"kubefed.io/rollout-waves": "stage=canary", "kubefed.io/rollout-soak": soak});
    federation.annotate(kind, "web", rules).await;
    federation.has_condition(kind, "web", "RolledOut", "Complete").await;
}

fn rollout(federation: &Federation<'_>, verb: &str, kind: &str) -> String {
    format!("rollout {verb} {kind}/web -n {}", federation.namespace)
}

async fn values(federation: &Federation<'_>) -> [Value; 2] {
    let value = async |member| copy(federation, member, CONFIG_MAP, "web").await["data"]["v"].take();
    [value(0).await, value(1).await]
}

#[tokio::test]
async fn a_bad_image_stops_at_the_first_wave_through_a_restart_and_is_undone() {
    let mut federation = Federation::start(Scope::Namespaced).await;
    let _kubelets = (federation.kubelet(0).await, federation.kubelet(1).await);
    let (later, namespace) = (federation.members[1].clone(), federation.namespace.clone());
    stage(&federation, "Deployment", deployment(1), "0s").await;
    let mut bad = deployment(1);
    *bad["template"].pointer_mut(IMAGE).unwrap() = json!("web:missing");
    bad["template"]["spec"]["progressDeadlineSeconds"] = json!(1);
    federation.federate("Deployment", "web", bad.clone()).await;
    refused(&federation, &rollout(&federation, "status", "deploy"), "the copy in cluster1 has failed").await;
    assert!(event(&federation, "web", "RolloutHalted").await.contains("ProgressDeadlineExceeded"));
    assert_eq!(federation.control_plane.metric("paddock_kubefed_rollout_halted").await, 1.0);
    assert_eq!(copy(&federation, 1, DEPLOYMENT, "web").await["metadata"]["generation"], 1);

    // A new process knows the old template, and scaling is not held back.
    federation.control_plane.restart().await;
    later.delete(DEPLOYMENT, &namespace, "web").await;
    later.wait(DEPLOYMENT, &namespace, "web", |it| it.pointer(IMAGE).unwrap() == "web:1").await;
    later.patch(DEPLOYMENT, &namespace, "web", json!({"spec": {"paused": true}})).await;
    bad["template"]["spec"]["replicas"] = json!(2);
    federation.federate("Deployment", "web", bad).await;
    let scaled =
        later.wait(DEPLOYMENT, &namespace, "web", |it| it["spec"]["replicas"] == 2 && it["spec"]["paused"].is_null());
    assert_eq!(scaled.await.pointer(IMAGE).unwrap(), "web:1");
    federation.has_condition("Deployment", "web", "RolledOut", "Halted").await;
    status_row(&federation, "deploy", "cluster2 WaitingForWave").await;

    federation.kubefedctl(&words(&rollout(&federation, "undo", "deploy"))).await;
    federation.kubefedctl(&words(&rollout(&federation, "status", "deploy"))).await;
    let undone = copy(&federation, 0, DEPLOYMENT, "web").await;
    assert_eq!((undone.pointer(IMAGE).unwrap(), &undone["spec"]["replicas"]), (&json!("web:1"), &json!(2)));
}

#[tokio::test]
async fn a_wave_waits_for_the_soak_time_and_for_a_resume() {
    let federation = Federation::start(Scope::Namespaced).await;
    let run = async |verb| federation.kubefedctl(&words(&rollout(&federation, verb, "cm"))).await;
    stage(&federation, "ConfigMap", config_map("1", &MEMBERS), "2s").await;
    let edited = Instant::now();
    federation.federate("ConfigMap", "web", config_map("2", &MEMBERS)).await;
    federation.members[1].wait(CONFIG_MAP, &federation.namespace, "web", |it| it["data"]["v"] == "2").await;
    assert!(edited.elapsed() >= Duration::from_secs(2));
    run("status").await;

    federation.annotate("ConfigMap", "web", json!({"kubefed.io/rollout-soak": "1h"})).await;
    federation.federate("ConfigMap", "web", config_map("3", &MEMBERS)).await;
    federation.has_condition("ConfigMap", "web", "RolledOut", "Soaking").await;
    assert!(run("status --watch=false").await.contains("wave 2 starts when"));
    run("pause").await;
    refused(&federation, &rollout(&federation, "pause", "cm"), "paused already").await;
    federation.annotate("ConfigMap", "web", json!({"kubefed.io/rollout-soak": "0s"})).await;
    federation.has_condition("ConfigMap", "web", "RolledOut", "Paused").await;
    round_trip(&federation).await;
    assert_eq!(values(&federation).await, ["3", "2"]);
    run("resume").await;
    run("status").await;
    assert_eq!(values(&federation).await, ["3", "3"]);

    // As with kubectl, a second undo undoes the first.
    for value in ["2", "3"] {
        run("undo").await;
        run("status").await;
        assert_eq!(values(&federation).await, [value, value]);
    }
}

#[tokio::test]
async fn a_first_wave_that_is_lost_or_empty_holds_up_the_rest() {
    let federation = Federation::start(Scope::Namespaced).await;
    stage(&federation, "ConfigMap", config_map("1", &MEMBERS), "0s").await;
    federation.label("cluster1", json!({"stage": "Canary"})).await;
    round_trip(&federation).await;
    federation.federate("ConfigMap", "web", config_map("2", &MEMBERS)).await;
    federation.has_condition("ConfigMap", "web", "RolledOut", "Blocked").await;
    assert_eq!(values(&federation).await, ["1", "1"]);

    federation.set_line(0, Line::Down);
    federation.annotate("ConfigMap", "web", json!({"kubefed.io/rollout-deadline": "1s"})).await;
    federation.label("cluster1", json!({"stage": "canary"})).await;
    let halt = federation.has_condition("ConfigMap", "web", "RolledOut", "Halted").await;
    assert!(halt["message"].as_str().unwrap().contains("cluster1 was not healthy by the deadline"), "{halt}");
    federation.set_line(0, Line::Open);
    federation.reports("ConfigMap", "web", "CheckClusters cluster1 cluster2=WaitingForWave").await;
    assert_eq!(values(&federation).await, ["2", "1"]);

    federation.kubefedctl(&words(&rollout(&federation, "resume", "cm"))).await;
    federation.propagated("ConfigMap", "web").await;
}

/// Upstream's CRDs prune messages and health from the status, and any unknown field from the spec.
#[tokio::test]
async fn a_rollout_works_with_a_federated_crd_of_upstreams() {
    let federation = Federation::start(Scope::Namespaced).await;
    let (host, namespace) = (&federation.host, federation.namespace.as_str());
    let kind = enable_custom_kind(&federation, "Queue").await;
    let Some(file) = fixture("kubefed/crds/federated-types.yaml") else { return };
    let crds = parse_yaml(&std::fs::read_to_string(file).unwrap());
    let versions =
        &crds.iter().find(|crd| crd["spec"]["names"]["kind"] == "FederatedConfigMap").unwrap()["spec"]["versions"];
    let crd = "apiextensions.k8s.io/v1/CustomResourceDefinition";
    host.patch(crd, "", "federatedqueues.types.kubefed.io", json!({"spec": {"versions": versions}})).await;

    let queue = |size: u32| json!({"template": {"spec": {"size": size}}, "placement": on(&MEMBERS)});
    let report = async |member: usize, size: u32, condition: &str| {
        let member = &federation.members[member];
        let copy = member.wait(&kind, namespace, "web", |it| it["spec"]["size"] == size).await;
        let conditions = json!([{"type": condition, "status": "True", "reason": "DiskFull"}]);
        let status =
            json!({"status": {"observedGeneration": copy["metadata"]["generation"], "conditions": conditions}});
        member.patch(&kind, namespace, "web/status", status).await;
    };
    tokio::join!(stage(&federation, "Queue", queue(1), "0s"), report(0, 1, "Ready"), report(1, 1, "Ready"));
    federation.federate("Queue", "web", queue(2)).await;
    report(0, 2, "Stalled").await;
    let halt = federation.has_condition("Queue", "web", "RolledOut", "Halted").await;
    assert!(halt["message"].is_null(), "upstream's schema is not in force: {halt}");
    status_row(&federation, "queues", "cluster1 Propagated Failed DiskFull").await;
    status_row(&federation, "queues", "- RolloutHalted - the copy in cluster1 has failed: DiskFull").await;
    refused(&federation, &rollout(&federation, "status", "queues"), "the copy in cluster1 has failed").await;

    // What is pruned must not look like news on each pass.
    let version =
        async || host.get(&federated("Queue"), namespace, "web").await.unwrap()["metadata"]["resourceVersion"].take();
    let before = version().await;
    federation.label("cluster2", json!({"any": "label"})).await;
    round_trip(&federation).await;
    assert_eq!((version().await, copy(&federation, 1, &kind, "web").await["spec"]["size"].take()), (before, json!(1)));

    federation.federate("Queue", "web", queue(3)).await;
    report(0, 3, "Ready").await;
    report(1, 3, "Ready").await;
    federation.kubefedctl(&words(&rollout(&federation, "status", "queues"))).await;
}
