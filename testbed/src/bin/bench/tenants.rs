//! Every heavy tenant at once, beside ordinary targets, while one ordinary team keeps withdrawing addresses.

use std::time::{Duration, Instant};

use futures::{Stream, TryStreamExt};
use kube::api::{DynamicObject, GroupVersionKind, WatchEvent};
use serde_json::{Value, json};
use testbed::azure::{Azure, Fault};
use testbed::dns::{Answer, DnsServer};
use testbed::{Operator, condition, eventually, tenants};

use crate::measure::{Memory, percentile, post};
use crate::report::Report;
use crate::rig::{Rig, SYSTEM, TARGET, object};
use crate::targets::{PROBE, create_targets, target, watch_probe, watch_probe_object};

const MYAPP: &str = "stable.example.com/v1/MyApp";
const SHARING_CERTIFICATES: usize = 250;
const WITH_SILENT_NAMES: usize = 100;
const MEMORY_LIMIT: f64 = 200.0;
/// How long the tenants are left running once all are judged.
const STEADY: Duration = Duration::from_secs(15);

struct Servers {
    azure: Azure,
    /// It answers every request with 8 MB of empty jobs.
    flooding: Azure,
    dns: DnsServer,
}

/// The milliseconds from the reply to one of the probe's edits until each of these.
struct Withdrawal {
    /// The API server has told a bare watch of the edit. No operator can know sooner.
    delivered: f64,
    /// The probe's policy has it.
    applied: f64,
}

pub async fn run(count: usize, report: &mut Report) {
    let (rig, dns) = (Rig::new().await, DnsServer::start().await);
    let servers = Servers { azure: Azure::start().await.unwrap(), flooding: Azure::start().await.unwrap(), dns };
    let urls = format!("{} {}", servers.azure.url(), servers.flooding.url());
    let policy = json!({"data": {"serverURLs": urls, "allowedHosts": "*.example.com"}});
    rig.admin.create(&object("v1/ConfigMap", SYSTEM, "cdtarget-ports", policy)).await;
    let flags = ["--namespace", SYSTEM, "--dns-server", &servers.dns.address.to_string()];
    let mut operator = Operator::start(&rig.kubeconfig, &flags, &[]).await;
    rig.add_team(PROBE).await;
    post(&rig.admin, &target(PROBE, PROBE)).await;
    create_targets(&rig, count).await;
    until_judged(&rig, &operator, count + 1).await;

    let arrival = async {
        let heavy = add_heavy_tenants(&rig, &servers).await;
        until_judged(&rig, &operator, count + 1 + heavy).await;
        tokio::time::sleep(STEADY).await;
        (count + 1 + heavy, std::fs::read_dir(format!("/proc/{}/fd", operator.process.id())).unwrap().count())
    };
    let ((total, open_files), mut waits) = while_withdrawing(&rig, arrival).await;
    let arrived = Memory::of(operator.process.id());
    check_refusals(&rig).await;

    let started = Instant::now();
    operator.restart().await;
    let start_up = started.elapsed().as_secs_f64();
    let ((), later_waits) = while_withdrawing(&rig, async {
        until_judged(&rig, &operator, total).await;
        tokio::time::sleep(STEADY).await;
    })
    .await;
    waits.extend(later_waits);
    let restarted = Memory::of(operator.process.id());

    let work = format!("Memory at the peak, with all heavy tenants beside {count} targets");
    report.add(&work, "MiB", arrived.peak, ("the limit", MEMORY_LIMIT), Some(1.0));
    report.add("The same, after a restart", "MiB", restarted.peak, ("the limit", MEMORY_LIMIT), Some(1.0));
    let (delivered, applied): (Vec<_>, Vec<_>) = waits.iter().map(|it| (it.delivered, it.applied)).unzip();
    let slowest = percentile(applied.clone(), 100);
    report.add("An ordinary team's slowest withdrawal meanwhile", "ms", slowest, ("the limit", 1000.0), Some(1.0));
    report.add("The same", "ms", slowest, ("the median", percentile(applied, 50)), None);
    report.add("The same", "ms", slowest, ("the slowest edit to reach a bare watch", percentile(delivered, 100)), None);
    report.add("Open files with them", "", open_files as f64, ("a usual limit", 1024.0), Some(1.0));
    report.add("From a restart with them until it is ready", "s", start_up, ("a Lease's duration", 15.0), None);
}

/// Waits until the operator has judged this many targets.
async fn until_judged(rig: &Rig, operator: &Operator, count: usize) {
    eventually("every target to be judged", async || {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let judged = operator.metrics().await.lines().filter(|line| line.starts_with("paddock_target_ready{")).count();
        if judged >= count { Ok(()) } else { Err(format!("{judged} of {count}")) }
    })
    .await;
    rig.admin.wait(TARGET, PROBE, PROBE, |it| condition(it, "Ready")["status"] == "True").await;
}

/// Does `work`, and edits the probe's address all the while.
async fn while_withdrawing<T>(rig: &Rig, work: impl Future<Output = T>) -> (T, Vec<Withdrawal>) {
    let mut waits = Vec::new();
    let withdraw = async {
        let mut policies = watch_probe(rig).await;
        let mut targets =
            watch_probe_object(rig, GroupVersionKind::gvk("cnad.gofound.nl", "v1alpha1", "CDTarget")).await;
        loop {
            let [high, low] = fastrand::u16(..).to_be_bytes();
            let address = format!("10.1.{high}.{low}/32");
            rig.admin.patch(TARGET, PROBE, PROBE, json!({"spec": {"ip": [address]}})).await;
            let started = Instant::now();
            let (delivered, applied) =
                tokio::join!(until_seen(&mut targets, &address, started), until_seen(&mut policies, &address, started));
            waits.push(Withdrawal { delivered, applied });
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    let result = tokio::select! {
        result = work => result,
        () = withdraw => unreachable!(),
    };
    (result, waits)
}

/// The milliseconds from `started` until an object in `events` holds `address`.
async fn until_seen(
    events: &mut (impl Stream<Item = kube::Result<WatchEvent<DynamicObject>>> + Unpin),
    address: &str,
    started: Instant,
) -> f64 {
    while !json!(events.try_next().await.unwrap().unwrap()).to_string().contains(address) {}
    started.elapsed().as_secs_f64() * 1000.0
}

/// Each kind has a namespace of its name. Returns how many targets there are.
async fn add_heavy_tenants(rig: &Rig, servers: &Servers) -> usize {
    let Servers { azure, flooding, dns } = servers;
    let with = |namespace: &str, name: &str, fields: Value| {
        let mut target = target(namespace, name);
        fields.as_object().unwrap().iter().for_each(|(field, value)| target["spec"][field] = value.clone());
        target
    };
    let builtin = |namespace: &str, name: &str, server: &Azure| {
        server.state().add_pool(name, "token");
        with(
            namespace,
            name,
            json!({"scaler": "Builtin", "minReplicaCount": 0, "config": {"url": server.url(), "poolName": name}}),
        )
    };
    let mut targets = vec![
        with("tolerations", "heavy", tenants::tolerations(100_000)),
        with("variables", "heavy", tenants::variables(20_000)),
    ];
    targets.push(builtin("flood", "heavy", flooding));
    flooding.state().faults.extend(std::iter::repeat_n(("jobrequests", Fault::Flood(2_700_000)), 1000));
    let mut million = builtin("agents", "heavy", azure);
    (million["spec"]["minReplicaCount"], million["spec"]["maxReplicaCount"]) = (json!(1_000_000), json!(1_000_000));
    let mut pools = builtin("pools", "heavy", azure);
    pools["metadata"]["annotations"]["paddock/pools"] = tenants::pools(&azure.url(), 3000).into();
    targets.extend([million, pools]);
    for number in 0..SHARING_CERTIFICATES {
        targets.push(builtin("certificates", &format!("t{number}"), azure));
        targets.last_mut().unwrap()["spec"]["caCertRef"] = json!("ca");
    }
    for number in 0..WITH_SILENT_NAMES {
        let hosts: Vec<_> = (0..100).map(|host| format!("h{host}.t{number}.example.com")).collect();
        hosts.iter().for_each(|host| dns.set(host, Answer::Silence));
        targets.push(with("names", &format!("t{number}"), json!({"hosts": hosts})));
    }

    for namespace in
        ["tolerations", "variables", "flood", "agents", "pools", "certificates", "names", "full", "command"]
    {
        rig.add_team(namespace).await;
    }
    let bundle = json!({"stringData": {"bundle.pem": tenants::certificates(220_000)}});
    rig.admin.create(&object("v1/Secret", "certificates", "ca", bundle)).await;
    let app = json!({"spec": {"image": "example.com/app:1", "replica": 64, "command": tenants::command(300_000)}});
    rig.admin.create(&object(MYAPP, "command", "heavy", app)).await;
    tenants::create_at_size_limit(&rig.admin, target("full", "heavy")).await;
    // One request at a time, as kubectl sends them.
    for target in &targets {
        post(&rig.admin, target).await;
    }
    targets.len() + 1
}

/// The figures count only if each tenant was told, and those within the limits were served.
async fn check_refusals(rig: &Rig) {
    let refused =
        ["tolerations", "variables", "agents", "pools"].map(|namespace| (TARGET, namespace, "heavy", "InvalidSpec"));
    let others = [
        (TARGET, "flood", "heavy", "ReplyTooLarge"),
        (TARGET, "certificates", "t249", "Reconciled"),
        (TARGET, "names", "t99", "HostNotResolved"),
        (MYAPP, "command", "heavy", "InvalidCommand"),
    ];
    for (kind, namespace, name, reason) in refused.into_iter().chain(others) {
        rig.admin.wait(kind, namespace, name, |it| condition(it, "Ready")["reason"] == reason).await;
    }
    assert!(rig.admin.events("full", "heavy").await.iter().any(|event| event["reason"] == "StatusNotWritten"));
}
