//! Objects of ours that have lost their owner, and agents that have lost their label.

use serde_json::{Value, json};
use testbed::dns::{Answer, DnsServer};
use testbed::kubelet::Kubelet;
use testbed::webhook::{Verdict, Webhook};
use testbed::{eventually, tenants};

use super::*;

const CHILDREN: [(&str, &str); 6] = [
    (POLICY, "web"),
    (POLICY, "web-pool"),
    ("v1/ConfigMap", "web-config"),
    (DEPLOYMENT, "web"),
    (TRIGGER_AUTH, "web-trigger-auth"),
    (SCALED_OBJECT, "web"),
];

async fn orphan(team: &Team<'_>, name: &str) {
    team.api.delete_with(TARGET, &team.name, name, json!({"propagationPolicy": "Orphan"})).await;
    team.api.wait_gone(TARGET, &team.name, name).await;
}

async fn uids(team: &Team<'_>) -> Vec<Value> {
    let objects = futures::future::join_all(CHILDREN.map(|(kind, name)| team.get(kind, name))).await;
    objects.into_iter().map(|mut object| object["metadata"]["uid"].take()).collect()
}

async fn assert_owned_by(team: &Team<'_>, target: &Value) {
    for (kind, name) in CHILDREN {
        let owners = team.get(kind, name).await["metadata"]["ownerReferences"].take();
        assert_eq!((&owners[0]["uid"], &owners[1]), (&target["metadata"]["uid"], &Value::Null), "{kind} {name}");
    }
}

#[tokio::test]
async fn orphans_are_taken_up_by_a_new_target_of_their_name_and_follow_the_admin() {
    let (team, _operator) = Team::running_under(json!({"ports": "22/tcp,443/tcp"})).await;
    team.apply("web", json!({"ip": ["10.0.0.1"]}), "Reconciled").await;
    let before = uids(&team).await;
    orphan(&team, "web").await;

    let target = team.apply("web", json!({"ip": ["10.0.0.1"]}), "Reconciled").await;
    team.set_policy(json!({"ports": "443/tcp"})).await;
    team.opens("web", &["10.0.0.1/32 on 443/TCP"]).await;
    assert_eq!(uids(&team).await, before);
    assert_owned_by(&team, &target).await;
}

#[tokio::test]
async fn objects_that_name_an_earlier_uid_are_taken_up() {
    // Without a garbage collector, as in the moments after a restore.
    let plane = ControlPlane::start().await;
    plane.admin().apply_all(&[testbed::manifests(&["--only=crds"]), testbed::keda_crds("latest")].concat()).await;
    let team = Team::on(&plane).await;
    let mut operator = team.tenant.run(&["--controllers=cdtarget"]).await;
    team.apply("web", json!({"ip": ["10.0.0.1"]}), "Reconciled").await;
    let before = uids(&team).await;
    operator.kill().await;
    team.patch(TARGET, "web", json!({"metadata": {"finalizers": null}})).await;
    team.api.delete(TARGET, &team.name, "web").await;
    team.api.apply(&team.target("web", json!({}))).await;
    operator.restart().await;

    let target = team.reason("web", "Reconciled").await;
    team.opens("web", &[]).await;
    assert_eq!(uids(&team).await, before);
    assert_owned_by(&team, &target).await;
}

#[tokio::test]
async fn policies_whose_target_is_gone_narrow_with_the_admin_and_never_widen() {
    let (team, dns) = (Team::on(shared_plane()).await, DnsServer::start().await);
    dns.set("db.example.com", Answer::Addresses("10.1.0.1"));
    dns.set("proxy.example.com", Answer::Addresses("10.2.0.1"));
    let platform = "proxy.example.com:3128/tcp 10.2.0.2:80/tcp";
    let mut policy = json!({"ports": "22/tcp,443/tcp", "allowedHosts": "*.example.com", "platformEgress": platform});
    team.set_policy(policy.clone()).await;
    let mut operator = team.tenant.run(&["--controllers=cdtarget", "--dns-server", &dns.address.to_string()]).await;
    team.apply("web", json!({"ip": ["10.0.0.0/24", "10.9.0.1"], "hosts": ["db.example.com"]}), "Reconciled").await;
    orphan(&team, "web").await;
    let mut copy = team.object(POLICY, "theirs", json!({"spec": team.get(POLICY, "web").await["spec"]}));
    copy["metadata"]["labels"] = json!({"paddock/managed": "cdtarget"});
    let copy = team.api.create(&copy).await;

    operator.restart().await;
    json_patch::merge(&mut policy, &json!({"ports": "443/tcp,8443/tcp", "deniedCIDRs": "10.9.0.0/16"}));
    team.set_policy(policy.clone()).await;
    team.opens("web", &["10.0.0.0/24,10.1.0.1/32 on 443/TCP"]).await;

    json_patch::merge(&mut policy, &json!({"allowedHosts": "", "platformEgress": "proxy.example.com:3128/tcp"}));
    team.set_policy(policy).await;
    team.opens("web", &["10.0.0.0/24 on 443/TCP"]).await;
    team.wait(POLICY, "web-pool", |pool| openings(pool).last().unwrap() == "10.2.0.1/32 on 3128/TCP").await;
    operator.settled().await;
    assert_eq!(team.get(POLICY, "theirs").await, copy);
}

#[tokio::test]
async fn an_orphan_is_not_taken_by_another_target_whose_name_it_happens_to_have() {
    let (team, operator) = Team::running().await;
    team.apply("web", json!({}), "Reconciled").await;
    orphan(&team, "web").await;
    let before = team.get(POLICY, "web-pool").await;
    team.apply("web-pool", json!({}), "NameConflict").await;
    operator.settled().await;
    assert_eq!(team.get(POLICY, "web-pool").await, before);
}

#[tokio::test]
async fn a_deployments_agent_that_loses_its_label_is_fenced_again_and_ends() {
    let (team, mut operator) = Team::running().await;
    team.apply("web", json!({}), "Reconciled").await;
    let agent =
        eventually("an agent", async || team.api.list("v1/Pod", &team.name, "").await.pop().ok_or_else(String::new));
    let name = agent.await["metadata"]["name"].as_str().unwrap().to_owned();
    let spec = json!({"containers": [{"name": "agent", "image": "theirs"}]});
    let lookalike = json!({"metadata": {"generateName": "web-0123456789-"}, "spec": spec});
    let lookalike = team.api.create(&team.object("v1/Pod", "web-0123456789-abcde", lookalike)).await;

    operator.kill().await;
    // The finalizer keeps it in sight, as a job would.
    let lost = json!({"labels": {"paddock/cdtarget": null}, "finalizers": ["example.com/job"]});
    team.patch("v1/Pod", &name, json!({"metadata": lost})).await;
    team.wait("v1/Pod", &name, |pod| pod["metadata"]["ownerReferences"].is_null()).await;
    operator.restart().await;
    let pod = team.wait("v1/Pod", &name, |pod| pod["metadata"]["labels"]["paddock/cdtarget"] == "web").await;
    assert!(pod["metadata"]["deletionTimestamp"].is_string());
    operator.settled().await;
    assert_eq!(team.get("v1/Pod", "web-0123456789-abcde").await, lookalike);
}

#[tokio::test]
async fn a_deleted_target_ends_an_agent_that_its_replica_set_has_let_go() {
    let (team, _operator) = Team::running().await;
    let _kubelet = Kubelet::in_namespace(team.tenant.plane.kube_client().await, &team.name);
    team.apply("web", json!({}), "Reconciled").await;
    let agent =
        eventually("an agent", async || team.api.list("v1/Pod", &team.name, "").await.pop().ok_or_else(String::new));
    let name = agent.await["metadata"]["name"].as_str().unwrap().to_owned();
    team.patch("v1/Pod", &name, json!({"metadata": {"labels": {"app": "quarantined"}}})).await;
    team.wait("v1/Pod", &name, |pod| pod["metadata"]["ownerReferences"].is_null()).await;

    team.api.delete(TARGET, &team.name, "web").await;
    team.api.wait_gone(POLICY, &team.name, "web-pool").await;
    assert_eq!(team.get("v1/Pod", &name).await, Value::Null);
}

#[tokio::test]
async fn policies_that_cannot_be_taken_up_keep_their_agents_and_still_narrow() {
    let (team, operator) = Team::running_under(json!({"ports": "22/tcp,443/tcp"})).await;
    team.apply("web", json!({"ip": ["10.0.0.1"]}), "Reconciled").await;
    let before = uids(&team).await;
    orphan(&team, "web").await;
    let webhook = Webhook::start(team.tenant.plane, &team.name, "networkpolicies", |request| {
        match request["object"]["metadata"]["ownerReferences"].is_null() {
            true => Verdict::Allow(Vec::new()),
            false => Verdict::Deny("no new owners"),
        }
    })
    .await;
    team.apply("web", json!({"ip": ["10.0.0.1"]}), "OperandNetworkPolicyFailed").await;
    team.set_policy(json!({"ports": "443/tcp"})).await;
    team.opens("web", &["10.0.0.1/32 on 443/TCP"]).await;

    drop(webhook);
    team.reason("web", "Reconciled").await;
    operator.settled().await;
    assert_eq!(uids(&team).await, before);
}

#[tokio::test]
async fn a_new_target_with_no_room_for_a_finalizer_is_not_written_over_and_over_and_its_orphans_still_narrow() {
    let (team, mut operator) = Team::running_under(json!({"ports": "22/tcp,443/tcp"})).await;
    team.apply("web", json!({"ip": ["10.0.0.1"]}), "Reconciled").await;
    orphan(&team, "web").await;
    operator.kill().await;
    tenants::create_at_size_limit(&team.api, team.target("web", json!({"ip": ["10.0.0.1"]}))).await;
    operator.restart().await;
    team.events(&team.name, "web", "StatusNotWritten").await;
    operator.settled().await;
    let status_writes =
        async || team.tenant.writes().await.iter().filter(|write| write.resource == "cdtargets/status").count();
    let before = status_writes().await;

    team.set_policy(json!({"ports": "443/tcp"})).await;
    team.opens("web", &["10.0.0.1/32 on 443/TCP"]).await;
    operator.settled().await;
    assert_eq!(status_writes().await, before);

    team.patch(TARGET, "web", json!({"spec": {"agentImage": null}})).await;
    assert_owned_by(&team, &team.reason("web", "Reconciled").await).await;
}
