//! The operator as a process: probes, leadership, stopping, and outages.

use serde_json::{Value, json};
use testbed::{ControlPlane, Operator, eventually, manifests, open_crd, shared_plane};

use crate::cdtarget::{POLICY, TARGET, Team};

const LEASE: &str = "coordination.k8s.io/v1/Lease";
const ELECTION: [&str; 4] = [
    "--leader-elect",
    "--leader-elect-lease-duration=8s",
    "--leader-elect-renew-deadline=6s",
    "--leader-elect-retry-period=300ms",
];

async fn leads(operator: &Operator) {
    eventually(
        "leadership",
        async || if operator.metric("paddock_leader").await == 1.0 { Ok(()) } else { Err(String::new()) },
    )
    .await;
}

async fn exit_code(operator: &mut Operator) -> Option<i32> {
    eventually("the operator to end", async || operator.process.exit_status().ok_or_else(String::new)).await.code()
}

#[tokio::test]
async fn a_standby_is_ready_but_idle_and_takes_over_when_the_leader_stops_or_freezes() {
    let team = Team::on(shared_plane()).await;
    let mut first = team.tenant.run(&ELECTION).await;
    leads(&first).await;
    let mut second = team.tenant.run(&ELECTION).await;
    team.apply("one", json!({}), "Reconciled").await;
    assert_eq!((second.metric("paddock_leader").await, second.metric("reconciles_total").await), (0.0, 0.0));

    first.process.signal("TERM");
    assert_eq!(exit_code(&mut first).await, Some(0));
    leads(&second).await;
    let third = team.tenant.run(&ELECTION).await;
    second.process.signal("STOP");
    team.apply("two", json!({}), "Reconciled").await;
    leads(&third).await;
    second.process.signal("CONT");
    assert_eq!(exit_code(&mut second).await, Some(1));
    // It may try before it notices, and its own client then refuses.
    let is_write = |line: &str| line.contains("/two") && (line.contains(": created ") || line.contains(": updated "));
    assert!(third.process.log().lines().any(is_write) && !second.process.log().lines().any(is_write));
    assert_eq!(team.api.get(LEASE, &team.tenant.system, "paddock").await.unwrap()["spec"]["leaseTransitions"], 2);
}

#[tokio::test]
async fn two_processes_that_run_different_controllers_both_work() {
    let team = Team::on(shared_plane()).await;
    let agents = team.tenant.run(&[&["--controllers=cdtarget"], &ELECTION[..]].concat()).await;
    let apps = team.tenant.run(&[&["--controllers=myapp"], &ELECTION[..]].concat()).await;
    team.apply("web", json!({}), "Reconciled").await;
    add_app(&team, "first").await;
    leads(&agents).await;
    leads(&apps).await;

    // A process that runs both takes over whichever is free.
    let both = team.tenant.run(&ELECTION).await;
    apps.process.signal("TERM");
    leads(&both).await;
    add_app(&team, "second").await;
    assert_eq!(both.metric("paddock_reconcile_duration_seconds_count{controller=\"cdtarget\"}").await, 0.0);
}

/// Release 0.1.0 runs both controllers under the Lease `paddock`. After a rollback, that still has our annotations.
#[tokio::test]
async fn myapp_alone_waits_for_an_older_release_and_gives_way_to_one() {
    let team = Team::on(shared_plane()).await;
    let annotations = json!({"paddock/controllers": "cdtarget", "paddock/declared-by": "newer"});
    let held_by = async |holder: &str| {
        let mut lease = team.object(LEASE, "paddock", json!({"metadata": {"annotations": annotations}}));
        lease["metadata"]["namespace"] = json!(team.tenant.system);
        lease["spec"] = json!({"holderIdentity": holder, "leaseDurationSeconds": 3600});
        team.api.apply(&lease).await;
    };
    held_by("older").await;
    let mut apps = team.tenant.run(&[&["--controllers=myapp"], &ELECTION[..]].concat()).await;
    // Each look at its own Lease finds that nobody has made it.
    let looks = async || apps.metric("paddock_api_requests_total{verb=\"GET\",code=\"404\"}").await;
    eventually("five looks", async || if looks().await >= 5.0 { Ok(()) } else { Err(String::new()) }).await;
    assert_eq!(apps.metric("paddock_leader").await, 0.0);

    held_by("").await;
    add_app(&team, "first").await;
    held_by("older").await;
    assert_eq!(exit_code(&mut apps).await, Some(1));
}

/// Waits until an operator has reported on it.
async fn add_app(team: &Team<'_>, name: &str) {
    const MYAPP: &str = "stable.example.com/v1/MyApp";
    team.api.apply(&team.object(MYAPP, name, json!({"spec": {"image": "app:1", "replica": 0}}))).await;
    team.wait(MYAPP, name, |app| app["status"]["observedGeneration"] == 1).await;
}

#[tokio::test]
async fn what_a_new_leader_cannot_list_again_does_not_hold_it_up() {
    let team = Team::on(shared_plane()).await;
    let first = team.tenant.run(&ELECTION).await;
    leads(&first).await;
    let scope = format!("{},not-granted", team.name);
    let flags = [&["--namespace", &team.tenant.system], &ELECTION[..]].concat();
    let second = Operator::start(&team.tenant.kubeconfig, &flags, &[("WATCH_NAMESPACE", &scope)]).await;
    first.process.signal("TERM");
    leads(&second).await;
    team.apply("web", json!({}), "Reconciled").await;
}

#[tokio::test]
async fn a_forbidden_namespace_stalls_only_itself() {
    let team = Team::on(shared_plane()).await;
    let scope = format!("{},not-granted", team.name);
    let flags = ["--namespace", &team.tenant.system, "--log-format=json"];
    let operator = Operator::start(&team.tenant.kubeconfig, &flags, &[("WATCH_NAMESPACE", &scope)]).await;
    team.apply("web", json!({}), "Reconciled").await;
    let lines: Vec<Value> = operator.process.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().any(|line| line["namespace"] == "not-granted" && line["level"] == "WARN"));
    assert!(operator.metric("paddock_api_requests_total{verb=\"GET\",code=\"403\"}").await > 0.0);
    assert!(operator.metric("paddock_reconcile_duration_seconds_count{controller=\"cdtarget\"}").await > 0.0);
}

#[tokio::test]
async fn it_waits_for_the_api_server_and_its_crd_and_rides_out_an_outage() {
    let plane = ControlPlane::start().await;
    let team = Team::on(&plane).await;
    team.api.apply_all(&[open_crd("operators.coreos.com", "v2", "OperatorCondition", "operatorconditions")]).await;
    plane.stop_api_server();
    let variables = [("WATCH_NAMESPACE", team.name.as_str()), ("OPERATOR_CONDITION_NAME", "v1")];
    let mut operator = Operator::spawn(&team.tenant.kubeconfig, &["--namespace", &team.tenant.system], &variables);
    eventually("liveness", async || operator.probe("/healthz").await).await;
    assert!(operator.probe("/readyz").await.unwrap_err().contains("caches are not filled"));

    plane.start_api_server().await;
    operator.ready().await;
    team.api.apply_all(&manifests(&["--only=crds"])).await;
    team.apply("web", json!({}), "Reconciled").await;

    // Changes that the operator's watches cannot resume from.
    operator.process.signal("STOP");
    plane.start_api_server().await;
    team.api.delete(POLICY, &team.name, "web-pool").await;
    team.patch(TARGET, "web", json!({"spec": {"ip": ["10.0.0.1"]}})).await;
    plane.start_api_server().await;
    operator.process.signal("CONT");
    team.wait(POLICY, "web", |policy| policy.to_string().contains("10.0.0.1/32")).await;
    team.wait(POLICY, "web-pool", |_| true).await;

    // OLM makes this object and grants the right to it only after the pod has started.
    let (system, rbac) = (&team.tenant.system, "rbac.authorization.k8s.io/v1");
    let metadata = json!({"namespace": system, "name": "v1"});
    let rule = json!({"apiGroups": ["operators.coreos.com"], "resources": ["operatorconditions"], "resourceNames": ["v1"], "verbs": ["get", "update", "patch"]});
    let subject = json!({"kind": "ServiceAccount", "name": "paddock", "namespace": system});
    let granted = [
        json!({"apiVersion": "operators.coreos.com/v2", "kind": "OperatorCondition", "metadata": metadata}),
        json!({"apiVersion": rbac, "kind": "Role", "metadata": metadata, "rules": [rule]}),
        json!({"apiVersion": rbac, "kind": "RoleBinding", "metadata": metadata, "roleRef": {"kind": "Role", "name": "v1"}, "subjects": [subject]}),
    ];
    team.api.apply_all(&granted).await;
    let is_upgradeable = |it: &Value| {
        it["spec"]["conditions"][0]["type"] == "Upgradeable" && it["spec"]["conditions"][0]["status"] == "True"
    };
    team.api.wait("operators.coreos.com/v2/OperatorCondition", system, "v1", is_upgradeable).await;
}

#[tokio::test]
async fn unrelated_objects_are_never_fetched_and_wake_nothing() {
    let (team, operator) = Team::running().await;
    team.apply("web", json!({}), "Reconciled").await;
    let reads = async || operator.metric("paddock_api_requests_total{verb=\"GET\",code=\"2xx\"}").await;
    let before = reads().await;
    for number in 0..30 {
        team.set_secret(&format!("unrelated-{number}"), json!({"key": "value"})).await;
    }
    // The Secret watch delivers in order, so the roll shows that it has seen them all.
    let settings = |it: &Value| it["spec"]["template"]["metadata"]["annotations"].clone();
    let old = settings(&team.get("apps/v1/Deployment", "web").await);
    team.set_secret("token", json!({"AZP_TOKEN": "rotated"})).await;
    team.wait("apps/v1/Deployment", "web", |now| settings(now) != old).await;
    assert!(reads().await - before < 10.0);
}

#[tokio::test]
async fn an_object_that_nests_deeper_than_we_read_stalls_only_itself() {
    let (team, mut operator) = Team::running().await;
    let nest = (0..200).fold(json!(1), |inner, _| json!({"a": inner}));
    let deep = team.target("deep", json!({"podTemplate": {"spec": nest}}));
    let path = testbed::Api::path(TARGET, &team.name, "");
    team.api.call(http::Method::POST, &path, Some(("application/json", &deep))).await.unwrap();
    // The test's own client reads it as text.
    team.wait(TARGET, "deep", |target| target.as_str().unwrap().contains("levels deep")).await;
    operator.restart().await;
    team.apply("web", json!({}), "Reconciled").await;
    team.api.delete(TARGET, &team.name, "deep").await;
    team.api.wait_gone(TARGET, &team.name, "deep").await;
}
