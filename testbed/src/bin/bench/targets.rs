//! CDTargets in bulk.

use std::collections::BTreeSet;
use std::process::Command;
use std::time::{Duration, Instant};

use futures::{Stream, TryStreamExt};
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, WatchEvent, WatchParams};
use serde_json::{Value, json};
use testbed::{Api, Operator, Process, condition, eventually};
use tokio::task::JoinSet;

use crate::measure::{Audit, MERGE, Memory, cpu_seconds, flood, peer, percentile, post};
use crate::report::Report;
use crate::rig::{Rig, SYSTEM, TARGET, as_sent, object};

const POLICY: &str = "networking.k8s.io/v1/NetworkPolicy";
const CHILDREN: [(&str, &str); 6] = [
    (POLICY, ""),
    (POLICY, "-pool"),
    ("v1/ConfigMap", "-config"),
    ("apps/v1/Deployment", ""),
    ("keda.sh/v1alpha1/TriggerAuthentication", "-trigger-auth"),
    ("keda.sh/v1alpha1/ScaledObject", ""),
];
const BARE: &str = "a bare client";
const WATCHING: &str = "a bare client that also watches";
const PER_NAMESPACE: usize = 20;
/// The target whose edits are timed, and its namespace.
pub const PROBE: &str = "probe";
/// Long enough for late work to show.
const QUIET: Duration = Duration::from_secs(3);

#[derive(Clone, Copy)]
pub struct Baseline {
    seconds: f64,
    memory: Memory,
}

impl Baseline {
    pub fn median(rounds: Vec<Self>) -> Self {
        let median = |figure: fn(&Self) -> f64| percentile(rounds.iter().map(figure).collect(), 50);
        let memory = Memory {
            resident: median(|it| it.memory.resident),
            private: median(|it| it.memory.private),
            peak: median(|it| it.memory.peak),
        };
        Self { seconds: median(|it| it.seconds), memory }
    }
}

pub fn place(number: usize) -> (String, String) {
    (format!("team-{:04}", number / PER_NAMESPACE), format!("app-{number:05}"))
}

pub fn target(namespace: &str, name: &str) -> Value {
    let config = json!({"url": "https://ado.example.com/example", "poolName": name});
    let spec = json!({
        "additionalSelector": {"app": name}, "tokenRef": "token", "config": config, "agentImage": "example.com/agent:1",
        "minReplicaCount": 1, "maxReplicaCount": 5, "ip": ["10.0.0.1", "10.0.0.2"],
    });
    object(TARGET, namespace, name, json!({"spec": spec}))
}

pub async fn create_targets(rig: &Rig, count: usize) {
    flood((0..count).step_by(PER_NAMESPACE), async |number| rig.add_team(&place(number).0).await).await;
    flood((0..count).map(place), async |(namespace, name)| drop(post(&rig.admin, &target(&namespace, &name)).await))
        .await;
}

/// The operator is frozen while the targets are created, so that only its own work is timed.
async fn hold_and_create(rig: &Rig, operator: &Process, count: usize) -> (Audit, Instant) {
    operator.signal("STOP");
    create_targets(rig, count).await;
    let audit = Audit::follow(&rig.plane);
    operator.signal("CONT");
    (audit, Instant::now())
}

async fn all_reported(audit: &mut Audit, started: Instant, count: usize) -> f64 {
    audit.wait(&["/cdtargets/app-", "/status"], count, true).await;
    started.elapsed().as_secs_f64()
}

async fn check_all(rig: &Rig, name: &str) {
    let targets = rig.admin.list(TARGET, "", "").await;
    assert!(targets.iter().all(|target| condition(target, name)["status"] == "True"), "not every target is {name}");
}

/// What becomes of the probe's policy from now on.
pub async fn watch_probe(rig: &Rig) -> impl Stream<Item = kube::Result<WatchEvent<DynamicObject>>> + Unpin {
    watch_probe_object(rig, GroupVersionKind::gvk("networking.k8s.io", "v1", "NetworkPolicy")).await
}

/// The changes from now on to the probe's object of this kind.
pub async fn watch_probe_object(
    rig: &Rig,
    kind: GroupVersionKind,
) -> impl Stream<Item = kube::Result<WatchEvent<DynamicObject>>> + Unpin {
    let resource = ApiResource::from_gvk(&kind);
    let objects = kube::Api::<DynamicObject>::namespaced_with(rig.plane.kube_client().await, PROBE, &resource);
    let only_ours = WatchParams::default().fields(&format!("metadata.name={PROBE}"));
    let now = objects.list(&Default::default()).await.unwrap().metadata.resource_version.unwrap();
    Box::pin(objects.watch(&only_ours, &now).await.unwrap())
}

/// Of three edits, the most milliseconds from the reply until the policy has it.
async fn edits_from(rig: &Rig, first: u8) -> f64 {
    let (mut events, mut slowest) = (watch_probe(rig).await, 0.0_f64);
    for address in (first..first + 3).map(|number| format!("10.1.0.{number}/32")) {
        tokio::time::sleep(Duration::from_millis(200)).await;
        rig.admin.patch(TARGET, PROBE, PROBE, json!({"spec": {"ip": [address]}})).await;
        let started = Instant::now();
        while !json!(events.try_next().await.unwrap().unwrap()).to_string().contains(&address) {}
        slowest = slowest.max(started.elapsed().as_secs_f64() * 1000.0);
    }
    slowest
}

pub async fn run(count: usize, report: &mut Report) -> Baseline {
    let rig = Rig::new().await;
    let mut operator = rig.operator().await;
    let pid = operator.process.id();
    rig.add_team(PROBE).await;
    post(&rig.admin, &target(PROBE, PROBE)).await;
    rig.admin.wait(TARGET, PROBE, PROBE, |it| condition(it, "Ready")["status"] == "True").await;
    let idle_edit = edits_from(&rig, 1).await;

    let (mut audit, started) = hold_and_create(&rig, &operator.process, count).await;
    let (seconds, first_edit) = tokio::join!(all_reported(&mut audit, started, count), edits_from(&rig, 10));
    tokio::time::sleep(QUIET).await;
    check_all(&rig, "Ready").await;
    let (memory, cpu) = (Memory::of(pid), cpu_seconds(pid));
    let sample = Sample::read(&rig).await;

    let (mut audit, mut counter, started) = (Audit::follow(&rig.plane), Audit::follow(&rig.plane), Instant::now());
    rig.admin.patch("v1/ConfigMap", SYSTEM, "cdtarget-ports", json!({"data": {"ports": "443 22 8443"}})).await;
    let changed = async {
        audit.wait(&["/networkpolicies/app-"], count, true).await;
        started.elapsed().as_secs_f64()
    };
    let (change_seconds, second_edit) = tokio::join!(changed, edits_from(&rig, 20));
    tokio::time::sleep(QUIET).await;
    let mut change_writes = 0.0;
    counter.read(|path| change_writes += f64::from(path.contains("/app-")));

    let (comeback, one_write) = time_comebacks(&rig).await;
    let (idle_writes, without) = restart(&rig, &mut operator).await;
    add_unrelated(&rig, count * 10).await;
    let (_, with) = restart(&rig, &mut operator).await;
    drop((operator, rig));

    let (bare, bare_change) = sample.replay(count, Watches::None).await;
    let (watching, watching_change) = sample.replay(count, Watches::AsAnOperator).await;
    report.add(&format!("{count} new CDTargets, until all are Ready"), "s", seconds, (BARE, bare), Some(1.2));
    report.add("The same", "s", seconds, (WATCHING, watching), None);
    report.add("The operator's own processor time in that", "s", cpu, ("the time that passed", seconds), None);
    report.add("The admin changes a port", "s", change_seconds, (BARE, bare_change), Some(1.2));
    report.add("The same", "s", change_seconds, (WATCHING, watching_change), None);
    report.add("Writes for that", "", change_writes, ("targets", count as f64), Some(1.0));
    let slowest = first_edit.max(second_edit);
    report.add("The slowest edit during either burst", "ms", slowest, ("when idle", idle_edit), None);
    report.add("The same", "ms", slowest, ("the limit", 1000.0), Some(1.0));
    report.add("A deleted policy comes back, 99th percentile", "ms", comeback, ("one API write", one_write), Some(5.0));
    report.add("Writes when idle, and after a restart", "", idle_writes, ("wanted", 0.0), Some(1.0));
    let work = format!("Memory after a restart, with {} unrelated 10 KiB Secrets and ConfigMaps", count * 10);
    report.add(&work, "MiB", with.resident, ("without them", without.resident), Some(1.1));
    report.add("The same, at the peak", "MiB", with.peak, ("without them", without.peak), Some(1.1));
    Baseline { seconds, memory }
}

/// The writes from a quiet spell before a restart to one after it, and the new process's memory.
async fn restart(rig: &Rig, operator: &mut Operator) -> (f64, Memory) {
    let mut audit = Audit::follow(&rig.plane);
    tokio::time::sleep(QUIET).await;
    operator.restart().await;
    operator.settled().await;
    tokio::time::sleep(QUIET).await;
    audit.read(|_| {});
    (audit.writes as f64, Memory::of(operator.process.id()))
}

async fn add_unrelated(rig: &Rig, count: usize) {
    let content = json!({"data": {"file": "QUJD".repeat(2560)}});
    flood(0..count, async |number| {
        let kind = ["v1/Secret", "v1/ConfigMap"][number % 2];
        post(&rig.admin, &object(kind, PROBE, &format!("unrelated-{number}"), content.clone())).await;
    })
    .await;
}

/// Milliseconds from a delete's reply to the new policy's watch event, and for one create of the same policy.
async fn time_comebacks(rig: &Rig) -> (f64, f64) {
    let mut events = watch_probe(rig).await;
    let mut added = async || while !matches!(events.try_next().await.unwrap().unwrap(), WatchEvent::Added(_)) {};
    let mut copy = as_sent(rig.admin.get(POLICY, PROBE, PROBE).await.unwrap());
    copy["metadata"] = json!({"namespace": PROBE});
    let (mut comebacks, mut writes) = (Vec::new(), Vec::new());
    for number in 0..300 {
        rig.admin.delete(POLICY, PROBE, PROBE).await;
        let started = Instant::now();
        added().await;
        comebacks.push(started.elapsed().as_secs_f64() * 1000.0);
        copy["metadata"]["name"] = json!(format!("copy-{number}"));
        let started = Instant::now();
        post(&rig.bare, &copy).await;
        writes.push(started.elapsed().as_secs_f64() * 1000.0);
    }
    (percentile(comebacks, 99), percentile(writes, 99))
}

/// Whether the bare client also has the API server send it every change, which no operator can do without.
#[derive(Clone, Copy, PartialEq)]
enum Watches {
    None,
    AsAnOperator,
}

/// Opens a watch on targets and on each kind of child, and throws away what comes.
async fn watch_and_discard(rig: &Rig) -> JoinSet<()> {
    let (client, mut readers) = (rig.plane.kube_client().await, JoinSet::new());
    let kinds: BTreeSet<_> = CHILDREN.iter().map(|(kind, _)| *kind).chain([TARGET]).collect();
    for kind in kinds {
        let path = Api::path(kind, "", "");
        let page = rig.admin.call(reqwest::Method::GET, &format!("{path}?limit=1"), None).await.unwrap();
        let version = page["metadata"]["resourceVersion"].as_str().unwrap();
        let request = kube::core::Request::new(&path).watch(&WatchParams::default(), version);
        let events = client.request_stream(request.unwrap()).await.unwrap();
        readers.spawn(async move { drop(futures::io::copy_buf(events, &mut futures::io::sink()).await) });
    }
    readers
}

/// All that paddock wrote for the first target.
struct Sample {
    target: Value,
    children: String,
}

impl Sample {
    async fn read(rig: &Rig) -> Self {
        let ((namespace, name), mut children) = (place(0), Vec::new());
        for (kind, suffix) in CHILDREN {
            children.push(as_sent(rig.admin.get(kind, &namespace, &format!("{name}{suffix}")).await.unwrap()));
        }
        Self { target: rig.admin.get(TARGET, &namespace, &name).await.unwrap(), children: json!(children).to_string() }
    }

    /// A bare client's seconds for the same eight writes a target on a new control plane, then for one patch each.
    async fn replay(&self, count: usize, watches: Watches) -> (f64, f64) {
        let rig = Rig::new().await;
        create_targets(&rig, count).await;
        let text = |value: &Value, field: &str| value["metadata"][field].as_str().unwrap().to_owned();
        let copies = rig.admin.list(TARGET, "", "").await.into_iter().map(|target| {
            let swap = |all: String, field| all.replace(&text(&self.target, field), &text(&target, field));
            let children = ["namespace", "name", "uid"].into_iter().fold(self.children.clone(), swap);
            (text(&target, "namespace"), text(&target, "name"), serde_json::from_str::<Vec<Value>>(&children).unwrap())
        });
        let copies: Vec<_> = copies.collect();
        let _readers = if watches == Watches::AsAnOperator { Some(watch_and_discard(&rig).await) } else { None };
        let finalizer = json!({"metadata": {"finalizers": self.target["metadata"]["finalizers"]}});
        let creation = flood(&copies, async |(namespace, name, children)| {
            rig.bare.patch(TARGET, namespace, name, finalizer.clone()).await;
            for child in children {
                post(&rig.bare, child).await;
            }
            rig.bare
                .patch(TARGET, namespace, &format!("{name}/status"), json!({"status": self.target["status"]}))
                .await;
        })
        .await;
        tokio::time::sleep(QUIET).await;
        let spec = copies[0].2[0]["spec"]["egress"].to_string().replace("5986", "8443");
        let patch = json!({"spec": {"egress": serde_json::from_str::<Value>(&spec).unwrap()}});
        let change = flood(&copies, async |(namespace, name, _)| {
            let path = Api::path(POLICY, namespace, name) + "?fieldManager=bare&fieldValidation=Strict";
            rig.bare.call(reqwest::Method::PATCH, &path, Some((MERGE, &patch))).await.unwrap();
        });
        (creation, change.await)
    }
}

pub async fn tenfold(count: usize, baseline: Baseline, report: &mut Report) {
    let (rig, tenfold) = (Rig::new().await, count * 10);
    let operator = rig.operator().await;
    let (mut audit, started) = hold_and_create(&rig, &operator.process, tenfold).await;
    let seconds = all_reported(&mut audit, started, tenfold).await;
    tokio::time::sleep(QUIET).await;
    let memory = Memory::of(operator.process.id());
    check_all(&rig, "Ready").await;
    let beside = format!("{count} targets");
    report.add(&format!("{tenfold} new CDTargets"), "s", seconds, (&beside, baseline.seconds), Some(11.0));
    report.add("Memory with them, at the peak", "MiB", memory.peak, (&beside, baseline.memory.peak), Some(11.0));
}

pub async fn old_operator(count: usize, baseline: Baseline, report: &mut Report) {
    const NAME: &str = "cdtarget-operator";
    let Some(program) = peer(NAME, "CDTARGET_OPERATOR") else {
        return report.skip("cdtarget-operator, which is not on PATH or in CDTARGET_OPERATOR");
    };
    let rig = Rig::new().await;
    rig.admin.ensure_namespace(NAME).await;
    let subject = json!({"kind": "ServiceAccount", "namespace": NAME, "name": "default"});
    let binding = json!({"roleRef": {"kind": "ClusterRole", "name": "cluster-admin"}, "subjects": [subject]});
    rig.admin.create(&object("rbac.authorization.k8s.io/v1/ClusterRoleBinding", "", NAME, binding)).await;
    let mut command = Command::new(program);
    command.args(["--metrics-bind-address=0", "--health-probe-bind-address=0"]);
    command.env("KUBECONFIG", rig.plane.account_kubeconfig(NAME, "default").await);
    let process = Process::spawn(&mut command, &rig.plane.scratch.path("old.log"));
    eventually(NAME, async || {
        Some(process.log_tail()).filter(|log| log.contains("Starting workers")).ok_or_else(|| process.log_tail())
    })
    .await;

    let (mut audit, started) = hold_and_create(&rig, &process, count).await;
    let seconds = all_reported(&mut audit, started, count).await;
    let memory = Memory::of(process.id());
    check_all(&rig, "ReconcileSuccess").await;
    report.add(&format!("{count} new CDTargets"), "s", baseline.seconds, (NAME, seconds), Some(0.1));
    report.add("Memory with them", "MiB", baseline.memory.resident, (NAME, memory.resident), Some(0.5));
    report.add(
        "The same, without the program's own file",
        "MiB",
        baseline.memory.private,
        (NAME, memory.private),
        None,
    );
}
