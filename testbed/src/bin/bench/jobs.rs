//! Long queues of jobs, under the Builtin scaler.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use testbed::Operator;
use testbed::azure::Azure;
use testbed::kubelet::Kubelet;

use crate::measure::{Audit, flood, post};
use crate::pods::until_pods;
use crate::report::Report;
use crate::rig::{Rig, SYSTEM, TARGET, as_sent, object};

const POLL: Duration = Duration::from_secs(2);
const POD_START: Duration = Duration::from_secs(5);
const JOB_LENGTH: Duration = Duration::from_secs(3600);

/// A target whose pool has no jobs yet.
struct Pool {
    operator: Option<Operator>,
    azure: Azure,
    rig: Rig,
}

impl Pool {
    async fn new(most_agents: usize, builtin: Value) -> Self {
        let (rig, azure) = (Rig::new().await, Azure::start().await.unwrap());
        azure.state().add_pool("pool", "token");
        let policy = json!({"data": {"serverURLs": azure.url()}});
        rig.admin.create(&object("v1/ConfigMap", SYSTEM, "cdtarget-ports", policy)).await;
        let operator = Some(rig.operator().await);
        rig.add_team("team").await;
        let spec = json!({
            "scaler": "Builtin", "builtin": builtin, "maxReplicaCount": most_agents, "tokenRef": "token",
            "additionalSelector": {"app": "web"}, "config": {"url": azure.url(), "poolName": "pool"},
        });
        rig.admin.create(&object(TARGET, "team", "web", json!({"spec": spec}))).await;
        testbed::eventually("the placeholder agent", async || {
            if azure.state().agents.is_empty() { Err(String::new()) } else { Ok(()) }
        })
        .await;
        Self { operator, azure, rig }
    }

    async fn start_kubelet(&self) -> Kubelet {
        Kubelet::with_slow_agents(self.rig.plane.kube_client().await, &self.azure, POD_START)
    }

    /// Queues the jobs just after a poll, so that they wait as long as any can for the next.
    async fn queue_after_a_poll(&self, count: usize) -> Instant {
        // The operator starts no agents in its first second.
        tokio::time::sleep(POLL).await;
        let polls = || self.azure.state().requests.iter().filter(|it| it.path.contains("jobrequests")).count();
        let before = polls();
        while polls() == before {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        self.queue(count)
    }

    fn queue(&self, count: usize) -> Instant {
        let mut azure = self.azure.state();
        for _ in 0..count {
            azure.queue("pool", &[], JOB_LENGTH);
        }
        Instant::now()
    }

    /// Seconds from `started` until `count` jobs have an agent.
    async fn until_running(&self, count: usize, started: Instant) -> f64 {
        while self.azure.state().running() < count {
            assert!(started.elapsed() < Duration::from_secs(300), "only some of the {count} jobs have an agent");
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        started.elapsed().as_secs_f64()
    }

    /// One of the operator's pods, as a client would send it.
    async fn any_pod(&self) -> Value {
        as_sent(self.rig.admin.list("v1/Pod", "team", "").await.remove(0))
    }

    /// The seconds that a bare client takes to create `count` copies of `pod`.
    async fn create_copies(&self, pod: &Value, count: usize) -> f64 {
        let copy = |number| object("v1/Pod", "team", &format!("bare-{number}"), pod.clone());
        flood(0..count, async |number| drop(post(&self.rig.bare, &copy(number)).await)).await
    }
}

/// No kubelet runs, so this times the scaler and the API server alone.
pub async fn until_pods_exist(count: usize, report: &mut Report) {
    let mut pool = Pool::new(count, json!({"burst": count})).await;
    let audit = Audit::follow(&pool.rig.plane);
    let seconds = until_pods(audit, count, pool.queue(count)).await;
    pool.operator = None;
    let pod = pool.any_pod().await;
    let beside = ("a bare client, plus one poll", pool.create_copies(&pod, count).await + POLL.as_secs_f64());
    report.add(&format!("{count} jobs queued at once, until all pods exist"), "s", seconds, beside, Some(1.5));
}

/// With default settings, apart from `maxReplicaCount`.
pub async fn until_jobs_run(count: usize, report: &mut Report) {
    let pool = Pool::new(count, json!({})).await;
    let kubelet = pool.start_kubelet().await;
    let seconds = pool.until_running(count, pool.queue_after_a_poll(count).await).await;
    let mut pod = pool.any_pod().await;
    drop((kubelet, pool));

    // The least that is possible: every pod is created the instant that the jobs are queued.
    let mut pool = Pool::new(count, json!({})).await;
    (pool.operator, pod["spec"]["nodeName"]) = (None, Value::Null);
    let (kubelet, started) = (pool.start_kubelet().await, pool.queue(count));
    pool.create_copies(&pod, count).await;
    let least = ("the least possible", pool.until_running(count, started).await);
    drop((kubelet, pool));
    report.add(&format!("{count} jobs queued at once, until all run"), "s", seconds, least, Some(1.5));

    let pool = Pool::new(count, json!({})).await;
    pool.azure.state().hides_parallel_jobs = true;
    let kubelet = pool.start_kubelet().await;
    let seconds = pool.until_running(count, pool.queue_after_a_poll(count).await).await;
    drop((kubelet, pool));
    report.add("The same, if the server reports no parallel-job limit", "s", seconds, least, None);

    let (pool, limit) = (Pool::new(count, json!({})).await, count / 4);
    pool.azure.state().parallel_jobs = Some(limit);
    let kubelet = pool.start_kubelet().await;
    pool.until_running(limit, pool.queue_after_a_poll(count).await).await;
    tokio::time::sleep(3 * POLL).await;
    let (started, work) =
        (kubelet.history().created.len(), format!("Agents started for them under a limit of {limit}"));
    report.add(&work, "", started as f64, ("the limit, plus one", limit as f64 + 1.0), Some(1.0));
}
