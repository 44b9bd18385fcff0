//! KubeFed in bulk: the host and two other API servers are the members.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use testbed::federation::{CLUSTER, Clusters, Federation, MEMBERS, Scope, federated, summary};
use testbed::{Api, ControlPlane};

use crate::measure::{Audit, Memory, flood, post, process_figure};
use crate::report::Report;
use crate::rig::{as_sent, object};

const VERSION: &str = "core.kubefed.io/v1alpha1/PropagatedVersion";

pub async fn run(count: usize, report: &mut Report) {
    let clusters = Clusters::start().await;
    let settings = json!({"clusterHealthCheck": {}, "syncController": {"maxConcurrentReconciles": 16}});
    let federation = Federation::on(&clusters, Scope::Cluster, settings).await;
    federation.join("host").await;
    many_clusters(&federation, count / 10, report).await;

    let (kind, namespace, host) = (federated("ConfigMap"), &federation.namespace, &federation.host);
    let spec = json!({"spec": {"placement": {"clusterSelector": {}}, "template": {"data": {"key": "value"}}}});
    let create = async |prefix: &str| {
        flood(0..count, async |number| {
            drop(post(host, &object(&kind, namespace, &format!("{prefix}-{number}"), spec.clone())).await)
        })
        .await
    };
    let process = &federation.control_plane.process;
    process.signal("STOP");
    create("ours").await;
    let planes = [&clusters.host, &clusters.members[0], &clusters.members[1]];
    let (mut audits, started) = (planes.map(Audit::follow), Instant::now());
    let (mut totals, mut statuses) = (planes.map(Audit::follow), Audit::follow(&clusters.host));
    process.signal("CONT");
    for audit in &mut audits {
        audit.wait(&["/configmaps"], count, false).await;
    }
    statuses.wait(&["/federatedconfigmaps/ours-", "/status"], count, true).await;
    let seconds = started.elapsed().as_secs_f64();
    let all = host.list(&kind, namespace, "").await;
    assert!(all.iter().all(|it| summary(it) == "True cluster1 cluster2 host"), "not every object is propagated");

    tokio::time::sleep(Duration::from_secs(1)).await;
    let writes = writes_in(&mut totals);
    let event = as_sent(host.events(namespace, "ours-0").await.remove(0));
    let record = host.get(VERSION, namespace, "configmap-ours-0").await.unwrap();
    let copy = as_sent(host.get("v1/ConfigMap", namespace, "ours-0").await.unwrap());
    let account = async |plane: &ControlPlane, name: &str| -> Api {
        plane.api_with(&plane.admin().token(&federation.system, name).await)
    };
    let bare = account(planes[0], "kubefed-controller").await;
    let members = [
        account(planes[0], "host-host").await,
        account(planes[1], "cluster1-host").await,
        account(planes[2], "cluster2-host").await,
    ];
    process.signal("KILL");
    create("bare").await;
    let mut totals = planes.map(Audit::follow);
    let part = |of: &Value, field: &str| json!({field: of[field]});
    let replay = flood(0..count, async |number| {
        let (name, record_name) = (format!("bare-{number}"), format!("configmap-bare-{number}"));
        bare.patch(&kind, namespace, &name, json!({"metadata": part(&all[0]["metadata"], "finalizers")})).await;
        for (index, member) in members.iter().enumerate() {
            post(member, &object("v1/ConfigMap", namespace, &name, copy.clone())).await;
            post(&bare, &object("v1/Event", namespace, &format!("{name}.{index}"), event.clone())).await;
        }
        post(&bare, &object(VERSION, namespace, &record_name, as_sent(record.clone()))).await;
        bare.patch(VERSION, namespace, &format!("{record_name}/status"), part(&record, "status")).await;
        bare.patch(&kind, namespace, &format!("{name}/status"), part(&all[0], "status")).await;
    });
    report.add(
        &format!("{count} federated objects to 3 members"),
        "s",
        seconds,
        ("a bare client", replay.await),
        Some(1.5),
    );
    report.add("Writes for that", "", writes, ("a bare client", writes_in(&mut totals)), None);
}

/// Without those that keep Leases and clusters' health.
fn writes_in(audits: &mut [Audit]) -> f64 {
    let mut writes = 0.0;
    for audit in audits {
        audit.read(|path| writes += f64::from(!path.contains("/leases") && !path.contains("/kubefedclusters")));
    }
    writes
}

/// More KubeFedClusters that lead to the first member.
async fn many_clusters(federation: &Federation<'_>, most: usize, report: &mut Report) {
    let (host, system, pid) = (&federation.host, &federation.system, federation.control_plane.process.id());
    let joined = as_sent(host.get(CLUSTER, system, MEMBERS[0]).await.unwrap());
    let name = |number| format!("more-{number}");
    let grow = async |from: usize, to: usize| {
        for number in from..to {
            post(host, &object(CLUSTER, system, &name(number), joined.clone())).await;
        }
        for number in from..to {
            federation.wait_ready(&name(number), true).await;
        }
        tokio::time::sleep(Duration::from_secs(5)).await;
        (Memory::of(pid).resident, process_figure(pid, "Threads"))
    };
    let few = (most / 10).max(3);
    let (before, after) = (grow(3, few).await, grow(few, most).await);
    let beside = format!("{few} clusters");
    report.add(&format!("Memory with {most} joined clusters"), "MiB", after.0, (&beside, before.0), Some(10.0));
    report.add("The same", "MiB", after.0, ("the limit", 150.0), Some(1.0));
    report.add("Threads with them", "", after.1, (&beside, before.1), Some(10.0));
    for number in 3..most {
        host.delete(CLUSTER, system, &name(number)).await;
    }
    federation.reports("Namespace", &federation.namespace, "True cluster1 cluster2 host").await;
}
