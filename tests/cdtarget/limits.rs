//! A target past a limit is refused alone, and its fence still follows the admin. `make bench ARGS=tenants` has the
//! inputs at their full size.

use serde_json::json;
use testbed::dns::{Answer, DnsServer};
use testbed::{eventually, process_figure, tenants};

use super::*;

fn peak_mib(operator: &Operator) -> f64 {
    process_figure(operator.process.id(), "VmHWM") / 1024.0
}

#[tokio::test]
async fn a_target_past_a_limit_says_which_and_its_fence_follows_its_team_and_the_admin() {
    let (team, mut operator) = Team::running_under(json!({"ports": "22/tcp,443/tcp"})).await;
    team.set_secret("keys", Value::from_iter((0..1001).map(|number| (format!("k{number}"), "v")))).await;
    team.set_secret("long", json!({"AZP_TOKEN": "t".repeat(65 << 10)})).await;
    let cases = [
        (
            "tolerations",
            tenants::tolerations(40_000),
            "InvalidSpec",
            "spec.podTemplate.spec.tolerations: it takes the spec past",
        ),
        (
            "variables",
            tenants::variables(4000),
            "InvalidSpec",
            "spec.env: it takes the spec past the limit of 256 KiB and 10000 values",
        ),
        (
            "agents",
            json!({"minReplicaCount": 1_000_000, "maxReplicaCount": 1_000_000}),
            "InvalidSpec",
            "limit of 2000 agents",
        ),
        ("keys", json!({"caCertRef": "keys"}), "SecretTooLarge", "Secret keys has more than 1000 keys"),
        ("token", json!({"tokenRef": "long"}), "SecretTooLarge", "Secret long has over 64 KiB in AZP_TOKEN"),
    ];
    team.apply("ordinary", json!({}), "Reconciled").await;
    let before = peak_mib(&operator);
    for (name, fields, reason, told) in &cases {
        let mut target = team.target(name, fields.clone());
        target["spec"]["ip"] = json!(["10.0.0.1", "10.0.0.2"]);
        team.api.create(&target).await;
        let target = team.reason(name, reason).await;
        assert!(message(&target, "Ready").contains(told), "{}", target["status"]);
        assert_eq!(team.get(DEPLOYMENT, name).await, Value::Null);
    }
    assert!(peak_mib(&operator) < before + 25.0, "from {before} to {} MiB", peak_mib(&operator));

    operator.restart().await;
    team.set_policy(json!({"ports": "443/tcp"})).await;
    for (name, ..) in cases {
        team.patch(TARGET, name, json!({"spec": {"ip": ["10.0.0.2"]}})).await;
        team.opens(name, &["10.0.0.2/32 on 443/TCP"]).await;
    }
    assert!(peak_mib(&operator) < before + 25.0, "from {before} to {} MiB", peak_mib(&operator));
}

#[tokio::test]
async fn a_large_target_within_the_limits_runs() {
    let (team, _operator) = Team::running().await;
    let mut fields = tenants::variables(2000);
    fields["ip"] = (0..1000).map(|number| format!("10.0.{}.{}", number / 250, number % 250)).collect();
    team.apply("web", fields, "Reconciled").await;
    let variables = team.get(DEPLOYMENT, "web").await["spec"]["template"]["spec"]["containers"][0]["env"].take();
    assert!(variables.as_array().unwrap().len() > 2000);
}

#[tokio::test]
async fn a_target_with_no_room_for_a_status_gets_one_event_and_a_fence() {
    let (team, mut operator) = Team::running_under(json!({"ports": "443/tcp"})).await;
    operator.kill().await;
    tenants::create_at_size_limit(&team.api, team.target("web", json!({"ip": ["10.0.0.1"]}))).await;
    operator.restart().await;
    team.opens("web", &["10.0.0.1/32 on 443/TCP"]).await;
    team.events(&team.name, "web", "StatusNotWritten").await;
    team.set_policy(json!({"ports": "80/tcp"})).await;
    team.opens("web", &["10.0.0.1/32 on 80/TCP"]).await;
    operator.settled().await;
    let events = team.events(&team.name, "web", "StatusNotWritten").await;
    assert!(events.len() == 1 && events[0]["message"].as_str().unwrap().contains("spec.agentImage"), "{events:?}");
}

#[tokio::test]
async fn names_that_get_no_answer_hold_few_sockets_and_delay_no_other_team() {
    let (team, other, dns) = (Team::on(shared_plane()).await, Team::on(shared_plane()).await, DnsServer::start().await);
    let tenant = Tenant::install(shared_plane(), &other.name, &team.tenant.system, &[]).await;
    team.set_policy(json!({"ports": "443/tcp", "allowedHosts": "*.example.com"})).await;
    let served = format!("--watch-namespace={},{}", team.name, other.name);
    let operator = tenant.run(&["--controllers=cdtarget", &served, "--dns-server", &dns.address.to_string()]).await;
    dns.set("db.example.com", Answer::Addresses("10.0.0.1"));
    for target in 0..5 {
        let mut hosts: Vec<_> = (0..99).map(|host| format!("h{host}.t{target}.example.com")).collect();
        hosts.iter().for_each(|host| dns.set(host, Answer::Silence));
        hosts.push("db.example.com".into());
        team.apply(&format!("t{target}"), json!({"hosts": hosts}), "HostNotResolved").await;
    }
    eventually("lookups", async || (dns.lookups("h0.t0.example.com") > 0).then_some(()).ok_or_else(String::new)).await;
    let open_files = std::fs::read_dir(format!("/proc/{}/fd", operator.process.id())).unwrap().count();
    assert!(open_files < 150, "{open_files} open files");
    other.apply("web", json!({"hosts": ["db.example.com"]}), "Reconciled").await;
    assert_eq!(dns.lookups("h98.t4.example.com"), 0, "the other team did not wait for all of these");
}

#[tokio::test]
async fn a_list_of_large_objects_is_read_in_small_pages() {
    let team = Team::on(shared_plane()).await;
    let mut operator = team.tenant.run(&["--controllers=cdtarget"]).await;
    team.apply("web", json!({}), "Reconciled").await;
    let before = peak_mib(&operator);
    operator.kill().await;
    let metadata = json!({"labels": {"paddock/managed": "cdtarget"}, "annotations": {"theirs": "a".repeat(250 << 10)}});
    let large = json!({"metadata": metadata, "data": {"file": "a".repeat(250 << 10)}});
    for number in 0..80 {
        team.api.create(&team.object("v1/ConfigMap", &format!("large-{number}"), large.clone())).await;
    }
    operator.restart().await;
    team.apply("web", json!({"ip": ["10.0.0.1"]}), "Reconciled").await;
    assert!(peak_mib(&operator) < before + 15.0, "from {before} to {} MiB", peak_mib(&operator));
}
