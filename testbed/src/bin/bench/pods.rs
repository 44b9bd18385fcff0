//! Bursts of pods. No kubelet runs, so the pods only come to exist.

use std::time::{Duration, Instant};

use serde_json::json;
use testbed::azure::Azure;

use crate::measure::{Audit, flood, percentile, post};
use crate::report::Report;
use crate::rig::{Rig, SYSTEM, TARGET, as_sent, object};

const MYAPP: &str = "stable.example.com/v1/MyApp";
const REPLICA_SET: &str = "apps/v1/ReplicaSet";
const POLL_SECONDS: u32 = 2;

/// Seconds from `started` until `count` pods have been created. Asking the API server would slow it.
async fn until_pods(mut audit: Audit, count: usize, started: Instant) -> f64 {
    audit.wait(&["/pods"], count, false).await;
    started.elapsed().as_secs_f64()
}

/// Each controller has a control plane to itself, so that neither pays for the other's watch.
pub async fn myapp(count: usize, report: &mut Report) {
    let (ours, theirs) = (Rig::new().await, Rig::new().await);
    let _operator = ours.operator().await;
    theirs.plane.start_controller_manager("replicaset");
    let labels = json!({"app": "web"});
    let pod = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "app", "image": "busybox"}]}});
    let contenders = [
        (&ours, MYAPP, "replica", json!({"replica": 0, "image": "busybox"})),
        (
            &theirs,
            REPLICA_SET,
            "replicas",
            json!({"replicas": 0, "selector": {"matchLabels": labels}, "template": pod}),
        ),
    ];
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..5 {
        for ((rig, kind, field, spec), times) in contenders.iter().zip(&mut times) {
            let namespace = rig.admin.namespace("pods").await;
            rig.admin.create(&object(kind, &namespace, "web", json!({"spec": spec}))).await;
            rig.admin.wait(kind, &namespace, "web", |it| it["status"]["observedGeneration"] == 1).await;
            let (audit, started) = (Audit::follow(&rig.plane), Instant::now());
            rig.admin.patch(kind, &namespace, "web", json!({"spec": {*field: count}})).await;
            times.push(until_pods(audit, count, started).await);
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }
    let [ours, theirs] = times.map(|times| percentile(times, 50));
    report.add(&format!("MyApp from 0 to {count} pods"), "s", ours, ("the ReplicaSet controller", theirs), Some(1.0));
}

pub async fn jobs(count: usize, report: &mut Report) {
    let (rig, azure) = (Rig::new().await, Azure::start().await.unwrap());
    azure.state().add_pool("pool", "token");
    rig.admin
        .create(&object("v1/ConfigMap", SYSTEM, "cdtarget-ports", json!({"data": {"serverURLs": azure.url()}})))
        .await;
    let operator = rig.operator().await;
    rig.add_team("team").await;
    let spec = json!({
        "scaler": "Builtin", "builtin": {"pollIntervalSeconds": POLL_SECONDS, "burst": count}, "maxReplicaCount": count,
        "additionalSelector": {"app": "web"}, "tokenRef": "token", "config": {"url": azure.url(), "poolName": "pool"},
    });
    rig.admin.create(&object(TARGET, "team", "web", json!({"spec": spec}))).await;
    testbed::eventually("the placeholder agent", async || {
        if azure.state().agents.is_empty() { Err(String::new()) } else { Ok(()) }
    })
    .await;

    let (audit, started) = (Audit::follow(&rig.plane), Instant::now());
    for _ in 0..count {
        azure.state().queue("pool", &[], Duration::from_secs(60));
    }
    let seconds = until_pods(audit, count, started).await;
    drop(operator);

    let mut pod = as_sent(rig.admin.list("v1/Pod", "team", "").await.remove(0));
    (pod["apiVersion"], pod["kind"]) = (json!("v1"), json!("Pod"));
    let floor = flood(0..count, async |number| {
        post(&rig.bare, &object("v1/Pod", "team", &format!("floor-{number}"), pod.clone())).await;
    });
    let beside = ("the floor, plus one poll", floor.await + f64::from(POLL_SECONDS));
    report.add(&format!("{count} jobs queued at once, until all pods exist"), "s", seconds, beside, Some(1.5));
}
