//! Limits for each team.

use serde_json::json;
use testbed::{Scratch, eventually};

use super::*;

const RBAC: &str = "rbac.authorization.k8s.io/v1";

async fn label(team: &Team<'_>, value: Value) {
    team.api.patch("v1/Namespace", "", &team.name, json!({"metadata": {"labels": {"tier": value}}})).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_policy_replaces_the_defaults_of_the_namespaces_that_it_selects() {
    let team = Team::on(shared_plane()).await;
    team.set_policy(json!({"ports": "22/tcp", "allowedCIDRs": "10.1.0.0/16", "deniedCIDRs": "10.2.9.0/24"})).await;
    let operator = team.tenant.run(&["--controllers=cdtarget", "--log-format=json"]).await;
    let ip = json!(["10.1.0.1", "10.2.0.1", "10.2.8.1", "10.2.9.1"]);
    let status = team.apply("web", json!({"ip": ip}), "EntriesRefused").await["status"]["policy"].take();
    assert_eq!(
        status,
        json!({"kind": "ConfigMap", "name": "cdtarget-ports", "limits": {"allowedCIDRs": "10.1.0.0/16"}})
    );
    audited(&operator, "gained 10.1.0.1/32 22/tcp created").await;

    let selector = json!({"matchLabels": {"tier": team.name}});
    let spec = json!({"namespaceSelector": selector, "ports": ["443/tcp", 53], "allowedCIDRs": ["10.2.0.0/16"], "deniedCIDRs": ["10.2.8.0/24"]});
    let (policy, name) = (team.team_policy("own", spec), team.admins_name("own"));
    label(&team, json!(team.name)).await;
    let folder = Scratch::default();
    let file = folder.write("policy.json", policy.to_string());
    let (_, preview, _) = team.paddock(&["render", "--live", "-f", file.to_str().unwrap()]);
    for line in [
        "web loses 10.1.0.1/32 22/tcp it lies outside the admin's allowedCIDRs\n",
        "web gains 10.2.0.1/32 53,443/tcp -\n",
    ] {
        assert!(preview.contains(line) && preview.lines().count() == 3, "{preview}");
    }

    team.api.apply(&policy).await;
    team.opens("web", &["10.2.0.1/32 on 53/TCP,53/UDP,443/TCP"]).await;
    assert_eq!(audited(&operator, "lost 10.1.0.1/32 22/tcp policy").await["by"], format!("CDTargetPolicy {name}"));
    team.wait(TARGET, "web", |it| it["status"]["policy"]["name"] == name).await;
    team.api.wait(TEAM_POLICY, "", &name, |it| it["status"]["namespaces"] == 1 && it["status"]["targets"] == 1).await;
    let (code, answer, _) = team.paddock(&["explain", "web", "10.2.0.1:22"]);
    let advice = format!(
        "policy: CDTargetPolicy {name}\nto open: the admin adds 22/tcp to the key ports of CDTargetPolicy {name}"
    );
    assert!(code == 1 && answer.contains(&advice), "{answer}");
    assert!(team.paddock(&["status", "web"]).1.contains("Limit: allowedCIDRs: 10.2.0.0/16\n"));

    team.apply("web", json!({"ip": ["10.1.0.1", "10.2.0.2"]}), "EntriesRefused").await;
    audited(&operator, "lost 10.2.0.1/32 53,443/tcp edited").await;
    let events = team.events(&team.name, "web", "EgressChanged").await;
    assert_eq!(
        Vec::from_iter(events.iter().map(|it| &it["message"])),
        ["Opened 10.2.0.2/32 on 53,443/tcp. Closed 10.2.0.1/32 on 53,443/tcp."]
    );
    team.patch(POLICY, "web", json!({"spec": {"egress": [{}]}})).await;
    audited(&operator, "lost anywhere any port repaired").await;

    label(&team, Value::Null).await;
    team.opens("web", &["10.1.0.1/32 on 22/TCP"]).await;
    team.api.delete(TARGET, &team.name, "web").await;
    audited(&operator, "lost 10.1.0.1/32 22/tcp deleted").await;
}

#[tokio::test]
async fn a_tie_opens_nothing_new_and_a_required_policy_leaves_only_dns_when_it_goes() {
    let (team, _operator) = Team::running_under(json!({"requirePolicy": "true"})).await;
    team.api.apply(&team.team_policy("one", json!({"ports": ["22/tcp"]}))).await;
    team.apply("web", json!({"ip": ["10.0.0.1", "10.0.0.2"]}), "Reconciled").await;
    team.api.apply(&team.team_policy("two", json!({"ports": ["443/tcp"]}))).await;
    team.admins_reason(TEAM_POLICY, "one", ("Ready", "Tie")).await;
    let tied = team.apply("web", json!({"ip": ["10.0.0.1", "10.0.0.3"]}), "InvalidPolicy").await;
    assert!(message(&tied, "Ready").contains("the same priority"), "{tied}");
    team.opens("web", &["10.0.0.1/32 on 22/TCP"]).await;

    team.api.apply(&team.team_policy("two", json!({"ports": ["443/tcp"], "priority": 1}))).await;
    team.opens("web", &["10.0.0.1/32,10.0.0.3/32 on 443/TCP"]).await;
    team.api.apply(&team.team_policy("two", json!({"priority": 1, "allowedCIDRs": ["10.0.0.1/8"]}))).await;
    let broken = team.admins_reason(TEAM_POLICY, "two", ("Ready", "InvalidSpec")).await;
    assert!(message(&broken, "Ready").starts_with("spec.allowedCIDRs, item 1"), "{broken}");

    team.api.apply(&team.grant("wide", &["10.9.0.1:22"], 3600)).await;
    for name in ["two", "one"] {
        team.api.delete(TEAM_POLICY, "", &team.admins_name(name)).await;
    }
    team.reason("web", "NoPolicy").await;
    team.opens("web", &[]).await;
    team.wait(POLICY, "web-pool", |it| openings(it).iter().all(|rule| rule.ends_with("53/UDP"))).await;
    team.api.wait_gone(POLICY, &team.name, "web-extra").await;
    team.wait(DEPLOYMENT, "web", |it| it["spec"]["replicas"] == 0).await;
}

#[tokio::test]
async fn a_change_wakes_only_the_targets_that_it_concerns() {
    let team = Team::on(shared_plane()).await;
    team.api.apply(&team.team_policy("own", json!({"priority": 5}))).await;
    let operator = team.tenant.run(&["--controllers=cdtarget"]).await;
    team.apply("web", json!({"minReplicaCount": 1}), "Reconciled").await;
    // The Deployment's controller has the last word on a new target.
    team.wait(DEPLOYMENT, "web", |it| it["status"]["unavailableReplicas"] == 1 && it["status"]["replicas"] == 1).await;
    let passes = async || {
        operator.settled().await;
        operator.metric("paddock_reconcile_duration_seconds_count{controller=\"cdtarget\"}").await
    };
    team.api.wait(TEAM_POLICY, "", &team.admins_name("own"), |it| it["status"]["targets"] == 1).await;
    let before = passes().await;

    team.api
        .apply(&team.team_policy("elsewhere", json!({"namespaceSelector": {"matchLabels": {"tier": "none"}}})))
        .await;
    label(&team, json!("irrelevant")).await;
    team.api.apply(&team.team_policy("outranked", json!({"ports": [1]}))).await;
    let mut grant = team.grant("another", &["10.9.0.1:22"], 3600);
    grant["spec"]["target"] = json!("another");
    team.api.apply(&grant).await;
    team.admins_reason(TEAM_POLICY, "outranked", ("Ready", "InForce")).await;
    team.admins_reason(GRANT, "another", ("Active", "NoTarget")).await;
    assert_eq!(passes().await, before);
}

#[tokio::test]
async fn without_the_right_to_read_a_kind_nothing_widens() {
    let team = Team::on(shared_plane()).await;
    team.set_policy(json!({"ports": "22/tcp,443/tcp"})).await;
    team.api.apply(&team.team_policy("own", json!({"ports": ["22/tcp"]}))).await;
    let mut operator = team.tenant.run(&["--controllers=cdtarget"]).await;
    let mut listed: Vec<_> = (1..=4).map(|last| format!("10.0.0.{last}/32")).collect();
    team.apply("web", json!({"ip": listed}), "Reconciled").await;

    let (kind, role) = (format!("{RBAC}/ClusterRole"), format!("paddock-cluster:{}", team.tenant.system));
    let shipped = team.api.get(&kind, "", &role).await.unwrap()["rules"].take();
    let account = team.tenant.plane.api_with(&team.api.token(&team.tenant.system, "paddock").await);
    for (hidden, told) in [(TEAM_POLICY, "CDTargetPolicies"), ("v1/Namespace", "namespaces"), (GRANT, "EgressGrants")] {
        let rules = shipped.to_string().replace(&format!("\"{}\"", told.to_lowercase()), "\"nothing\"");
        team.api.patch(&kind, "", &role, json!({"rules": serde_json::from_str::<Value>(&rules).unwrap()})).await;
        let path = Api::path(hidden, "", "");
        eventually("the right to go", async || {
            account.call(http::Method::GET, &path, None).await.err().ok_or_else(String::new)
        })
        .await;
        operator.restart().await;
        listed.pop();
        let target =
            team.apply("web", json!({"ip": ([&listed[..], &["10.0.0.9".into()]].concat())}), "InvalidPolicy").await;
        assert!(message(&target, "Ready").contains(&format!("cannot read the {told}")), "{target}");
        team.opens("web", &[&format!("{} on 22/TCP", listed.join(","))]).await;
    }
    team.api.patch(&kind, "", &role, json!({"rules": shipped})).await;
    team.opens("web", &["10.0.0.1/32,10.0.0.9/32 on 22/TCP"]).await;
}

#[tokio::test]
async fn the_api_server_refuses_what_it_can_and_a_namespaces_admin_may_write_neither_kind() {
    let team = Team::on(shared_plane()).await;
    let path = |kind| Api::path(kind, "", "") + "?dryRun=All";
    let create = async |api: &Api, kind, object: &Value| {
        api.call(http::Method::POST, &path(kind), Some(("application/json", object))).await
    };
    let full = team.team_policy("full", json!({
        "ports": [443, "22/tcp", "8000-8100/UDP"], "allowedCIDRs": ["10.0.0.0/8", "2001:db8::/32"], "deniedCIDRs": ["10.0.0.1"],
        "platformEgress": ["proxy.example.com:3128/tcp", "[2001:db8::1]:443", "10.0.0.0/24:1-9", "microsoft-hosts"],
        "allowedHosts": ["*.example.com"], "allowedServices": ["./*", "default/kubernetes:443"], "hostGracePeriod": "1h30m",
        "serverURLs": ["https://tfs.example.com/a"], "unlistedEgress": "public-https", "hostPolicy": "cilium", "maxAgents": 0,
        "minPrefixLengthIPv4": 16, "minPrefixLengthIPv6": 48, "azureDevOpsCIDRs": [],
    }));
    create(&team.api, TEAM_POLICY, &full).await.unwrap();
    for (field, value) in [
        ("ports", json!([70000])),
        ("ports", json!(["ssh"])),
        ("ports", json!(["65536/tcp"])),
        ("allowedCIDRs", json!(["10.0.0.256"])),
        ("deniedCIDRs", json!(["any"])),
        ("platformEgress", json!(["10.0.0.1"])),
        ("allowedHosts", json!(["https://a.example.com"])),
        ("allowedServices", json!(["*/*"])),
        ("unlistedEgress", json!("Allow")),
        ("maxAgents", json!(-1)),
        ("minPrefixLengthIPv4", json!(33)),
        ("namespaceSelector", json!({"matchExpressions": [{"key": "a", "operator": "In"}]})),
    ] {
        let refusal =
            create(&team.api, TEAM_POLICY, &team.team_policy("bad", json!({field: value}))).await.unwrap_err();
        assert!(refusal.message.contains(&format!("spec.{field}")), "{}", refusal.message);
    }
    let grant = team.grant("sound", &["10.0.0.1:22"], 60);
    for (field, value) in
        [("to", json!([])), ("expires", json!("tomorrow")), ("reason", json!("")), ("namespace", Value::Null)]
    {
        let mut bad = grant.clone();
        bad["spec"][field] = value;
        assert!(
            create(&team.api, GRANT, &bad).await.unwrap_err().message.contains(&format!("spec.{field}")),
            "{field}"
        );
    }
    let admin = team.tenant.plane.api_with(&team.api.token(&team.name, team.user("admin").await).await);
    for (kind, object) in [(TEAM_POLICY, &full), (GRANT, &grant)] {
        assert!(create(&admin, kind, object).await.unwrap_err().message.contains("forbidden"));
    }
}
