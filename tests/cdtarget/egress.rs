//! What agents may reach.

use serde_json::json;
use testbed::{condition, shared_plane};

use super::*;

#[tokio::test]
async fn agents_reach_dns_azure_devops_and_their_addresses_and_nothing_else() {
    let (team, _operator) = Team::running().await;
    let target = team.apply("web", json!({"ip": ["10.0.0.1", "10.1.0.0/24", "2001:db8::1"]}), "Reconciled").await;
    assert_eq!(condition(&target, "ReconcileSuccess")["reason"], "OperatorSucceeded");
    assert_eq!(target["status"]["egress"], json!({"addresses": 3}));

    let (own, pool) = (team.get(POLICY, "web").await, team.get(POLICY, "web-pool").await);
    let ports = "22/TCP,22/UDP,443/TCP,443/UDP,5986/TCP,5986/UDP";
    assert_eq!(openings(&own), [format!("10.0.0.1/32,10.1.0.0/24,2001:db8::1/128 on {ports}")]);
    let pool_rules = openings(&pool);
    let dns = [
        "kube-system on 53/TCP,53/UDP",
        "openshift-dns on 5353/TCP,5353/UDP",
        "169.254.20.10/32,169.254.10.10/32,169.254.10.11/32 on 53/TCP,53/UDP",
    ];
    assert_eq!((&pool_rules[..3], pool_rules.len()), (&dns.map(String::from)[..], 4));
    assert!(pool_rules[3].starts_with("150.171.22.0/24,") && pool_rules[3].ends_with(" on 443/TCP"), "{pool_rules:?}");
    for policy in [own, pool] {
        assert_eq!(policy["spec"]["policyTypes"], json!(["Egress"]), "ingress is left alone");
        assert_eq!(policy["spec"]["podSelector"], json!({"matchLabels": {"paddock/cdtarget": "web"}}));
    }
    let created = team.api.get("v1/ConfigMap", &team.tenant.system, "cdtarget-ports").await.unwrap();
    assert_eq!(created["data"], json!({"ports": "443\n22\n5986\n"}));
}

#[tokio::test]
async fn no_addresses_or_no_ports_open_nothing_and_new_ports_arrive_by_themselves() {
    let (team, _operator) = Team::running().await;
    team.apply("web", json!({}), "Reconciled").await;
    team.opens("web", &[]).await;
    team.apply("web", json!({"ip": ["10.0.0.1"]}), "Reconciled").await;
    team.set_policy(json!({"ports": "# none"})).await;
    team.opens("web", &[]).await;
    team.set_policy(json!({"ports": "443/tcp \r\n# ssh\r\n22/tcp, 8443/TCP\r\n"})).await;
    team.opens("web", &["10.0.0.1/32 on 22/TCP,443/TCP,8443/TCP"]).await;
}

#[tokio::test]
async fn a_port_change_plans_only_the_policies_unless_it_changes_the_status() {
    let team = Team::on(shared_plane()).await;
    let variables = [("WATCH_NAMESPACE", team.name.as_str()), ("RUST_LOG", "paddock=debug")];
    let operator = Operator::start(&team.tenant.kubeconfig, &["--namespace", &team.tenant.system], &variables).await;
    team.apply("web", json!({"ip": ["10.0.0.1"]}), "Reconciled").await;
    team.apply("own-dns", json!({"dnsConfig": {"nameservers": ["10.0.0.53"]}}), "Reconciled").await;
    // A late change to the Deployment's status would make the next pass a full one, so this tries several ports.
    let mut port = 8000;
    testbed::eventually("a short pass", async || {
        port += 1;
        team.set_policy(json!({"ports": format!("{port}/tcp")})).await;
        team.opens("web", &[&format!("10.0.0.1/32 on {port}/TCP")]).await;
        operator.process.log().contains("only the policies were planned").then_some(()).ok_or_else(String::new)
    })
    .await;
    team.set_policy(json!({"ports": "none"})).await;
    team.opens("web", &[]).await;
    team.reason("own-dns", "EntriesRefused").await;
    team.wait(TARGET, "web", |target| target["status"]["egress"]["addresses"] != 1).await;
}

#[tokio::test]
async fn a_bad_entry_is_refused_alone_and_removals_still_take_effect() {
    let (team, _operator) = Team::running().await;
    team.set_policy(json!({"ports": "22/tcp", "deniedCIDRs": "10.9.0.0/16"})).await;
    team.apply("web", json!({"ip": ["10.0.0.1", "10.0.0.2"]}), "Reconciled").await;
    let entries = ["10.0.0.2", "10.0.0.300", "169.254.169.254", "10.9.1.1", "10.0.0.0/8", " 10.0.0.3 "];
    let target = team.apply("web", json!({"ip": entries}), "EntriesRefused").await;
    team.opens("web", &["10.0.0.2/32,10.0.0.3/32 on 22/TCP"]).await;
    let refused = target["status"]["egress"]["refused"].as_array().unwrap();
    assert_eq!(refused.iter().map(|it| it["entry"].as_str().unwrap()).collect::<Vec<_>>(), entries[1..5]);
    assert!(refused[1]["reason"].as_str().unwrap().contains("169.254.0.0/16"));
    assert_eq!(
        (&condition(&target, "Stalled")["status"], &condition(&target, "ReconcileSuccess")["status"]),
        (&json!("True"), &json!("True"))
    );
}

#[tokio::test]
async fn a_broken_policy_widens_nothing_even_after_a_restart() {
    let (team, mut operator) = Team::running().await;
    team.set_policy(json!({"ports": "22/tcp", "platformEgress": "10.5.0.1:3128/tcp"})).await;
    team.apply("web", json!({"ip": ["10.0.0.1", "10.0.0.2"]}), "Reconciled").await;
    let pool = team.wait(POLICY, "web-pool", |pool| openings(pool).contains(&"10.5.0.1/32 on 3128/TCP".into())).await;

    team.set_policy(json!({"ports": "22\n443\nssh", "platformEgress": "10.5.0.1:3128", "unlistedEgress": "allow"}))
        .await;
    let target = team.reason("web", "InvalidPolicy").await;
    assert!(message(&target, "Ready").contains("key ports, line 3"), "{target}");
    operator.restart().await;
    team.apply("web", json!({"ip": ["10.0.0.2", "10.0.0.3"]}), "InvalidPolicy").await;
    team.opens("web", &["10.0.0.2/32 on 22/TCP"]).await;
    assert_eq!(team.get(POLICY, "web-pool").await["spec"], pool["spec"]);
    assert_eq!(operator.metric("paddock_policy_faults").await, 1.0);

    team.set_policy(json!({"ports": "ssh", "azureDevOpsCIDRs": "none"})).await;
    team.wait(POLICY, "web-pool", |pool| openings(pool).len() == 3).await;
    team.opens("web", &["10.0.0.2/32 on 22/TCP"]).await;
}

#[tokio::test]
async fn only_the_admin_opens_a_proxy_a_server_or_the_internet() {
    let (team, _operator) = Team::running().await;
    team.set_policy(json!({"ports": "22/tcp", "allowedCIDRs": "10.0.0.0/16", "azureDevOpsCIDRs": "none"})).await;
    team.set_secret("proxy", json!({"HTTPS_PROXY": "http://10.7.0.1:3128"})).await;
    let spec = json!({
        "proxyRef": "proxy", "config": {"url": "https://10.7.0.2/tfs", "poolName": "p"},
        "dnsConfig": {"nameservers": ["10.0.0.53", "10.7.0.53", "169.254.20.10"]},
    });
    let target = team.apply("web", spec, "EntriesRefused").await;
    assert_eq!(target["status"]["egress"]["refused"].as_array().unwrap().len(), 1);
    team.opens("web", &["10.0.0.53/32 on 53/TCP,53/UDP"]).await;
    assert_eq!(openings(&team.get(POLICY, "web-pool").await).len(), 3, "only DNS");

    team.set_policy(json!({"unlistedEgress": "Public-HTTPS", "azureDevOpsCIDRs": "none"})).await;
    let pool =
        team.wait(POLICY, "web-pool", |pool| openings(pool).last().unwrap() == "0.0.0.0/0,2000::/3 on 443/TCP").await;
    let shut = pool["spec"]["egress"][3]["to"][0]["ipBlock"]["except"].as_array().unwrap();
    assert!(["10.0.0.0/8", "169.254.0.0/16", "168.63.129.16/32"].iter().all(|range| shut.contains(&json!(range))));
}

#[tokio::test]
async fn someone_elses_policy_is_left_alone_and_no_agent_starts() {
    let (team, _operator) = Team::running().await;
    let deny_all = json!({"spec": {"podSelector": {}, "policyTypes": ["Ingress", "Egress"]}});
    let theirs = team.api.create(&team.object(POLICY, "default-deny", deny_all)).await;
    let their_settings = team.api.create(&team.object("v1/ConfigMap", "web-config", json!({"data": {"a": "b"}}))).await;

    let target = team.apply("default-deny", json!({"ip": ["10.0.0.1"]}), "NameConflict").await;
    assert_eq!(condition(&target, "ReconcileSuccess")["reason"], "OperandNetworkPolicyFailed");
    let target = team.apply("web", json!({}), "NameConflict").await;
    assert_eq!(condition(&target, "ReconcileSuccess")["reason"], "OperandConfigMapFailed");
    assert_eq!(
        (team.get(POLICY, "default-deny").await, team.get("v1/ConfigMap", "web-config").await),
        (theirs, their_settings)
    );
    assert_eq!(team.api.list(DEPLOYMENT, &team.name, "").await, [] as [Value; 0]);

    team.api.delete(POLICY, &team.name, "default-deny").await;
    team.reason("default-deny", "Reconciled").await;
}

#[tokio::test]
async fn a_target_that_loses_its_spec_still_follows_the_admins_policy() {
    let (team, _operator) = Team::running().await;
    team.set_policy(json!({"unlistedEgress": "allow"})).await;
    team.apply("web", json!({"ip": ["10.0.0.1"]}), "Reconciled").await;
    team.wait(POLICY, "web-pool", |pool| openings(pool).contains(&"* on *".into())).await;
    team.patch(TARGET, "web", json!({"spec": null})).await;
    team.reason("web", "InvalidSpec").await;
    team.opens("web", &[]).await;
    team.set_policy(json!({})).await;
    team.wait(POLICY, "web-pool", |pool| !openings(pool).contains(&"* on *".into())).await;
}

#[tokio::test]
async fn agents_stop_when_neither_policy_can_be_put_back() {
    let (team, _operator) = Team::running().await;
    team.apply("web", json!({}), "Reconciled").await;
    let hard = json!({"count/networkpolicies.networking.k8s.io": "0"});
    team.api.create(&team.object("v1/ResourceQuota", "none", json!({"spec": {"hard": hard}}))).await;
    team.wait("v1/ResourceQuota", "none", |quota| quota["status"]["hard"] == hard).await;
    team.wait_until_refused(POLICY, &team.object(POLICY, "probe", json!({"spec": {}}))).await;

    team.api.delete(POLICY, &team.name, "web").await;
    team.reason("web", "OperandNetworkPolicyFailed").await;
    assert!(!team.get(DEPLOYMENT, "web").await.is_null(), "one policy still fences them");
    team.api.delete(POLICY, &team.name, "web-pool").await;
    team.api.wait_gone(DEPLOYMENT, &team.name, "web").await;
    team.api.delete("v1/ResourceQuota", &team.name, "none").await;
    team.reason("web", "Reconciled").await;
}

#[tokio::test]
async fn hand_edits_and_deletions_are_undone() {
    let (team, _operator) = Team::running().await;
    team.apply("web", json!({"ip": ["10.0.0.1"]}), "Reconciled").await;
    let edits = [
        (POLICY, "web", "/spec", json!({"spec": {"egress": [{}]}})),
        (
            POLICY,
            "web-pool",
            "/spec",
            json!({"metadata": {"labels": null}, "spec": {"podSelector": {"matchLabels": {"a": "b"}}}}),
        ),
        ("v1/ConfigMap", "web-config", "/data", json!({"data": {"AZP_POOL": "other", "EXTRA": "1"}})),
        (DEPLOYMENT, "web", "/spec/template", json!({"spec": {"template": {"spec": {"hostNetwork": true}}}})),
        (SCALED_OBJECT, "web", "/spec", json!({"spec": {"maxReplicaCount": 99}})),
        (TRIGGER_AUTH, "web-trigger-auth", "/spec", json!({"spec": {"secretTargetRef": []}})),
    ];
    for (kind, name, part, mut edit) in edits {
        let before = team.get(kind, name).await;
        edit["metadata"]["annotations"] = json!({"example.com/note": "mine"});
        assert_ne!(team.patch(kind, name, edit).await.pointer(part), before.pointer(part));
        let restored = team.wait(kind, name, |now| now.pointer(part) == before.pointer(part)).await;
        assert_eq!(restored["metadata"]["annotations"]["example.com/note"], "mine");
        team.api.delete(kind, &team.name, name).await;
        team.wait(kind, name, |now| {
            now["metadata"]["uid"] != before["metadata"]["uid"] && now.pointer(part) == before.pointer(part)
        })
        .await;
    }
}

#[tokio::test]
async fn targets_with_one_selector_share_no_access_and_are_told() {
    let (team, _operator) = Team::running().await;
    let shared = json!({"additionalSelector": {"app": "database"}});
    for name in ["one", "two"] {
        team.apply(name, shared.clone(), "Reconciled").await;
        assert_eq!(
            team.get(POLICY, name).await["spec"]["podSelector"]["matchLabels"],
            json!({"paddock/cdtarget": name})
        );
    }
    team.wait(TARGET, "one", |target| message(target, "SelectorShared").contains("CDTarget two")).await;
    team.apply("two", json!({}), "Reconciled").await;
    team.wait(TARGET, "one", |target| condition(target, "SelectorShared").is_null()).await;
}

#[tokio::test]
async fn the_old_operators_sample_and_ports_work_unchanged() {
    let (Some(sample), Some(ports)) =
        (testbed::fixture("cdtarget/sample.yaml"), testbed::fixture("cdtarget/ports.yaml"))
    else {
        return;
    };
    let (plane, api) = (shared_plane(), shared_plane().admin());
    api.ensure_namespace("test").await;
    let mut install = testbed::manifests(&["--namespace=cdtarget-operator", "--watch-namespace=test"]);
    install.retain(|object| object["kind"] != "Deployment");
    api.apply_all(&install).await;
    let applied = plane.kubectl(&["apply", "-f", ports.to_str().unwrap(), "-f", sample.to_str().unwrap()]);
    assert!(applied.status.success(), "{applied:?}");
    let kubeconfig = plane.account_kubeconfig("cdtarget-operator", "paddock").await;
    let _operator =
        Operator::start(&kubeconfig, &["--namespace=cdtarget-operator"], &[("WATCH_NAMESPACE", "test")]).await;

    let name = "cdtarget-agent-keda";
    api.wait(TARGET, "test", name, |target| condition(target, "ReconcileSuccess")["status"] == "True").await;
    api.patch("v1/Secret", "test", "cdtarget-token", json!({"stringData": {"AZP_TOKEN": TOKEN}})).await;
    api.wait(TARGET, "test", name, |target| condition(target, "Ready")["status"] == "True").await;
    let policy = api.get(POLICY, "test", name).await.unwrap();
    assert_eq!(openings(&policy), ["10.0.0.1/32,10.0.0.2/32 on 22/TCP,22/UDP,443/TCP,443/UDP,5986/TCP,5986/UDP"]);
}

#[tokio::test]
async fn a_label_that_admission_refuses_holds_back_no_removal() {
    let (team, _operator) = Team::running().await;
    team.apply("web", json!({"ip": ["10.0.0.1"]}), "Reconciled").await;
    let rule = json!({"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["*"], "resources": ["networkpolicies"]});
    let ours = json!({"matchLabels": {"kubernetes.io/metadata.name": team.name}});
    let check = json!({"expression": "!has(object.metadata.labels) || !('shady' in object.metadata.labels)"});
    let policy =
        json!({"matchConstraints": {"resourceRules": [rule], "namespaceSelector": ours}, "validations": [check]});
    let binding = json!({"policyName": team.name, "validationActions": ["Deny"]});
    for (kind, spec) in [("ValidatingAdmissionPolicy", policy), ("ValidatingAdmissionPolicyBinding", binding)] {
        let (version, metadata) = ("admissionregistration.k8s.io/v1", json!({"name": team.name}));
        team.api.create(&json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec})).await;
    }
    let probe = team.object(POLICY, "probe", json!({"metadata": {"labels": {"shady": "yes"}}, "spec": {}}));
    team.wait_until_refused(POLICY, &probe).await;

    let changed = json!({"ip": [], "additionalSelector": {"app": "web", "shady": "yes"}});
    team.apply("web", changed, "OperandNetworkPolicyFailed").await;
    team.opens("web", &[]).await;
}
