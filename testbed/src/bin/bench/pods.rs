//! Bursts of pods. No kubelet runs, so the pods only come to exist.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::measure::{Audit, percentile};
use crate::report::Report;
use crate::rig::{Rig, object};

const MYAPP: &str = "stable.example.com/v1/MyApp";
const REPLICA_SET: &str = "apps/v1/ReplicaSet";

/// Seconds from `started` until `count` pods have been created. Asking the API server would slow it.
pub async fn until_pods(mut audit: Audit, count: usize, started: Instant) -> f64 {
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
