//! Targets by host name, against a DNS server on loopback.

use serde_json::{Value, json};
use testbed::dns::{Answer, DnsServer};
use testbed::{condition, eventually, keda_crds, manifests, open_crd, parse_yaml};

use super::*;

const DB: &str = "db.example.com";

async fn start(mut policy: Value) -> (Team<'static>, DnsServer, Operator) {
    let (team, dns) = (Team::on(shared_plane()).await, DnsServer::start().await);
    (policy["ports"], policy["allowedHosts"]) = (json!("22/tcp"), json!("*.example.com"));
    team.set_policy(policy).await;
    let operator = team.tenant.run(&["--dns-server", &dns.address.to_string()]).await;
    (team, dns, operator)
}

async fn looked_up_again(dns: &DnsServer, name: &str) {
    let before = dns.lookups(name);
    eventually("more lookups", async || if dns.lookups(name) >= before + 2 { Ok(()) } else { Err(String::new()) })
        .await;
}

#[tokio::test]
async fn a_rotation_keeps_the_old_address_for_the_grace_period() {
    let (team, dns, operator) = start(json!({})).await;
    dns.set(DB, Answer::Alias("db.cloud.example.net"));
    dns.set("db.cloud.example.net", Answer::Addresses("10.0.0.1 2001:db8::1"));
    team.apply("web", json!({"hosts": ["DB.example.com."]}), "Reconciled").await;
    team.opens("web", &["10.0.0.1/32,2001:db8::1/128 on 22/TCP"]).await;
    let writes = team.settled_writes(&operator).await;
    looked_up_again(&dns, DB).await;
    assert_eq!(team.settled_writes(&operator).await, writes, "an unchanged answer causes no write");

    dns.set("db.cloud.example.net", Answer::Addresses("10.0.0.2"));
    team.opens("web", &["10.0.0.1/32,10.0.0.2/32,2001:db8::1/128 on 22/TCP"]).await;
    team.set_policy(json!({"ports": "22/tcp", "allowedHosts": DB, "hostGracePeriod": "2s"})).await;
    team.opens("web", &["10.0.0.2/32 on 22/TCP"]).await;
}

#[tokio::test]
async fn a_failed_lookup_keeps_the_last_answer_across_a_restart_and_says_so() {
    let (team, dns, mut operator) = start(json!({"hostGracePeriod": "0"})).await;
    let target = team.apply("web", json!({"hosts": [DB]}), "HostNotResolved").await;
    assert_eq!(target["status"]["egress"]["addresses"], 0);
    dns.set(DB, Answer::Addresses("10.0.0.1"));
    team.reason("web", "Reconciled").await;

    for (failure, told) in [(Answer::NoSuchName, "NXDOMAIN"), (Answer::Silence, "did not answer")] {
        dns.set(DB, failure);
        let target = team.wait(TARGET, "web", |target| message(target, "HostsResolved").contains(told)).await;
        assert_eq!(condition(&target, "Ready")["status"], "True");
    }
    let writes = team.settled_writes(&operator).await;
    operator.restart().await;
    looked_up_again(&dns, DB).await;
    assert_eq!(team.settled_writes(&operator).await, writes);
    assert_eq!(openings(&team.get(POLICY, "web").await), ["10.0.0.1/32 on 22/TCP"]);
    assert_eq!(operator.metric("paddock_target_failing_hosts").await, 1.0);
}

#[tokio::test]
async fn a_name_cannot_open_what_an_address_could_not() {
    let (team, dns, _operator) = start(json!({"deniedCIDRs": "10.9.0.0/16", "hostGracePeriod": "0"})).await;
    dns.set(DB, Answer::Addresses("10.0.0.1"));
    team.apply("web", json!({"hosts": [DB]}), "Reconciled").await;
    dns.set(DB, Answer::Addresses("10.9.0.1 169.254.169.254 ::ffff:10.9.0.2"));
    assert!(message(&team.reason("web", "EntriesRefused").await, "Ready").contains("its address 10.9.0.1 is left out"));
    team.opens("web", &[]).await;

    let target = team.apply("web", json!({"hosts": ["db.example.org", "*.cdn.example.com"]}), "EntriesRefused").await;
    let reason = |index: usize| target["status"]["egress"]["refused"][index]["reason"].as_str().unwrap();
    assert!(reason(0).contains("allowedHosts") && reason(1).contains("proxy"), "{target}");
    assert_eq!(dns.lookups("db.example.org"), 0);
}

#[tokio::test]
async fn one_name_is_looked_up_once_for_all_targets_and_the_admins_names_reach_every_agent() {
    let (team, dns, _operator) = start(json!({"platformEgress": "proxy.example.org:3128/tcp"})).await;
    dns.set(DB, Answer::Lasting("10.0.0.1"));
    dns.set("proxy.example.org", Answer::Lasting("10.5.0.1"));
    for name in ["one", "two", "three"] {
        team.apply(name, json!({"hosts": [DB]}), "Reconciled").await;
        assert!(openings(&team.get(POLICY, &format!("{name}-pool")).await).contains(&"10.5.0.1/32 on 3128/TCP".into()));
    }
    assert_eq!((dns.lookups(DB), dns.lookups("proxy.example.org")), (1, 1));
}

/// With the fixture, this also shows that Cilium's own CRD takes what we write.
#[tokio::test]
async fn under_cilium_names_and_wildcards_become_fqdn_rules() {
    const CILIUM: &str = "cilium.io/v2/CiliumNetworkPolicy";
    let plane = ControlPlane::start().await;
    plane.admin().apply_all(&[manifests(&["--only=crds"]), keda_crds("latest")].concat()).await;
    let (team, dns) = (Team::on(&plane).await, DnsServer::start().await);
    let ports: Vec<_> = (1000..1030).map(|port| port.to_string()).chain(["8000-8100/tcp".into()]).collect();
    let mut policy = json!({
        "hostPolicy": "cilium", "allowedHosts": "*.example.com", "ports": ports.join(","),
        "deniedCIDRs": "10.0.0.0/8", "platformEgress": "10.5.0.1:3128 *.blob.core.windows.net:443/tcp",
    });
    team.set_policy(policy.clone()).await;
    let _operator = team.tenant.run(&["--dns-server", &dns.address.to_string()]).await;
    let target = team.apply("web", json!({"hosts": [DB, "*.cdn.example.com"]}), "EntriesRefused").await;
    assert!(message(&target, "Ready").contains("no CiliumNetworkPolicy CRD"));

    let real = testbed::fixture("cilium/ciliumnetworkpolicies.yaml")
        .map(|file| parse_yaml(&std::fs::read_to_string(file).unwrap()));
    team.api
        .apply_all(
            &real.unwrap_or_else(|| vec![open_crd("cilium.io", "v2", "CiliumNetworkPolicy", "ciliumnetworkpolicies")]),
        )
        .await;
    team.reason("web", "Reconciled").await;
    let spec = team.get(CILIUM, "web").await["spec"].clone();
    assert_eq!(spec["endpointSelector"], json!({"matchLabels": {"paddock/cdtarget": "web"}}));
    assert_eq!(spec["egress"][4]["toFQDNs"], json!([{"matchPattern": "*.cdn.example.com"}, {"matchName": DB}]));
    assert_eq!(spec["egress"][5]["toPorts"], json!([{"ports": [{"port": "443", "protocol": "TCP"}]}]));
    assert!(
        spec["egressDeny"][0]["toCIDRSet"]
            .as_array()
            .unwrap()
            .contains(&json!({"cidr": "10.0.0.0/8", "except": ["10.5.0.1/32"]}))
    );
    assert_eq!(spec["egress"][2]["toEntities"], json!(["host"]));
    assert!(spec["egress"][3]["toCIDRSet"].as_array().unwrap().contains(&json!({"cidr": "169.254.10.10/32"})));
    for rule in 0..4 {
        let lookups = spec["egress"][rule]["toPorts"][0]["rules"]["dns"].as_array().unwrap();
        assert!(lookups.contains(&json!({"matchName": DB})) && !lookups.contains(&json!({"matchPattern": "*"})));
    }
    assert_eq!(dns.lookups(DB), 0);
    let asked = |host| {
        commands::paddock(
            &plane.admin_kubeconfig(),
            &["explain", "web", host, "-n", &team.name, "--dns-server", &dns.address.to_string()],
        )
    };
    assert!(asked("a.cdn.example.com:8050").1.contains("CiliumNetworkPolicy web, toFQDNs (*.cdn.example.com"));

    team.patch(CILIUM, "web", json!({"specs": [{"endpointSelector": {}, "egress": [{"toEntities": ["all"]}]}]})).await;
    team.wait(CILIUM, "web", |policy| policy["specs"].is_null()).await;

    policy["deniedCIDRs"] = json!("broken");
    team.set_policy(policy.clone()).await;
    team.reason("web", "InvalidPolicy").await;
    team.apply("web", json!({"hosts": [DB, "new.example.com"]}), "InvalidPolicy").await;
    let narrowed = team.get(CILIUM, "web").await["spec"].clone();
    assert_eq!(
        (&narrowed["egress"][4]["toFQDNs"], &narrowed["egressDeny"]),
        (&json!([{"matchName": DB}]), &spec["egressDeny"])
    );

    // The admin's readable keys still narrow the fence while another is broken.
    (policy["deniedCIDRs"], policy["hostGracePeriod"]) = (json!("10.0.0.0/8 192.0.2.0/24"), json!("soon"));
    policy["platformEgress"] = json!("none");
    team.set_policy(policy).await;
    let is_narrowed = |policy: &Value| !policy["spec"].to_string().contains("blob.core.windows.net");
    let narrowed = team.wait(CILIUM, "web", is_narrowed).await["spec"].take();
    assert_eq!(narrowed["egress"][4]["toFQDNs"], json!([{"matchName": DB}]));
    let denied = narrowed["egressDeny"][0]["toCIDRSet"].as_array().unwrap();
    assert!(denied.contains(&json!({"cidr": "192.0.2.0/24"})) && denied.contains(&json!({"cidr": "10.0.0.0/8"})));

    team.set_policy(json!({})).await;
    let only_dns = |policy: &Value| policy["spec"]["egress"].as_array().unwrap().len() == 1;
    let spec = team.wait(CILIUM, "web", only_dns).await["spec"].take();
    let ports = json!([{"port": "53", "protocol": "TCP"}, {"port": "53", "protocol": "UDP"}]);
    assert_eq!(spec["egress"][0], json!({"toEntities": ["host"], "toPorts": [{"ports": ports}]}));
    assert!(spec["egressDeny"].is_null());
}
