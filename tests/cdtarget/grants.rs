//! Exceptions that expire, and the auditor's question.

use serde_json::json;
use testbed::dns::{Answer, DnsServer};
use testbed::eventually;

use super::*;

#[tokio::test(flavor = "multi_thread")]
async fn a_grant_opens_at_once_never_beats_a_denial_and_closes_on_time() {
    let (team, dns) = (Team::on(shared_plane()).await, DnsServer::start().await);
    dns.set("db.example.com", Answer::Lasting("192.0.2.7"));
    team.set_policy(json!({"allowedCIDRs": "10.1.0.0/16", "deniedCIDRs": "10.9.0.128/25"})).await;
    let operator = team
        .tenant
        .run(&["--controllers=cdtarget", "--log-format=json", "--dns-server", &dns.address.to_string()])
        .await;
    for name in ["web", "other"] {
        team.apply(name, json!({}), "Reconciled").await;
    }
    let (mut grant, name) =
        (team.grant("db", &["10.9.0.0/24:5432/tcp", "db.example.com:5432/tcp"], 3600), team.admins_name("db"));
    grant["spec"]["target"] = json!("web");
    team.api.apply(&grant).await;
    let extra = team.opens("web-extra", &["10.9.0.0/24,192.0.2.7/32 on 5432/TCP"]).await;
    assert_eq!(extra["spec"]["egress"][0]["to"][0]["ipBlock"]["except"], json!(["10.9.0.128/25"]));
    assert_eq!(audited(&operator, "gained 192.0.2.7/32 5432/tcp grant").await["by"], format!("EgressGrant {name}"));
    assert!(
        message(&team.admins_reason(GRANT, "db", ("Active", "Restricted")).await, "Active").contains("10.9.0.128/25")
    );
    assert_eq!(operator.metric("paddock_grant_expiring{").await, 1.0);
    let expires = grant["spec"]["expires"].as_str().unwrap();
    let table = String::from_utf8(team.tenant.plane.kubectl(&["get", "egressgrant", &name]).stdout).unwrap();
    assert!(table.contains(expires) && table.contains("Restricted"), "{table}");

    team.wait(TARGET, "web", |it| it["status"]["egress"]["hosts"][0]["addresses"].is_array()).await;
    let (code, answer, _) = team.paddock(&["explain", "web", "10.9.0.1:5432"]);
    assert!(code == 0 && answer.contains(&format!("for EgressGrant {name}, until {expires}")), "{answer}");
    let theirs = json!({"podSelector": {"matchLabels": {"app": "other"}}, "egress": [{"to": [{"ipBlock": {"cidr": "192.0.2.0/24"}}]}]});
    team.api.apply(&team.object(POLICY, "theirs", json!({"spec": theirs}))).await;
    let (_, csv, summary) = team.paddock(&["who-can", "db.example.com:5432", "-o", "csv"]);
    let rows: Vec<_> = csv.lines().collect();
    assert!(rows.len() == 3 && summary.contains("2 of 2 targets"), "{csv}{summary}");
    assert!(rows[1].contains(",other,192.0.2.7,any port,\"NetworkPolicy theirs, which is not paddock's\""), "{csv}");
    assert!(
        rows[2].contains(",web,192.0.2.7,5432/tcp,") && rows[2].ends_with(&format!(",{expires},'=TICKET-1")),
        "{csv}"
    );
    assert!(team.paddock(&["who-can", "10.9.0.200"]).2.contains("0 of 2 targets"));
    let (_, preview, _) = team.paddock(&["render", "--live", "--without", &format!("egressgrant/{name}")]);
    assert!(preview.contains(&format!("web loses 192.0.2.7/32 5432/tcp EgressGrant {name}\n")), "{preview}");

    let soon = team.grant("db", &[], 3)["spec"]["expires"].take();
    team.api.patch(GRANT, "", &name, json!({"spec": {"expires": soon}})).await;
    team.api.wait_gone(POLICY, &team.name, "web-extra").await;
    assert!(Timestamp::now() >= soon.as_str().unwrap().parse().unwrap(), "it closed early");
    audited(&operator, "lost 192.0.2.7/32 5432/tcp grant-expired").await;
    team.admins_reason(GRANT, "db", ("Active", "Expired")).await;
    assert!(!operator.metrics().await.contains("paddock_grant_expiring{"));
    assert!(team.get(POLICY, "other-extra").await.is_null());
}

#[tokio::test]
async fn a_grant_that_expires_while_no_operator_runs_closes_even_without_a_policy_or_a_target() {
    let (team, mut operator) = Team::running_under(json!({})).await;
    team.api.apply(&team.grant("lasting", &["10.9.0.1:22/tcp"], 3600)).await;
    team.api.apply(&team.grant("short", &["10.9.0.2:22/tcp"], 3600)).await;
    for name in ["web", "gone", "held"] {
        team.apply(name, json!({"ip": ["10.9.0.2"]}), "Reconciled").await;
        team.opens(&format!("{name}-extra"), &["10.9.0.1/32 on 22/TCP", "10.9.0.2/32 on 22/TCP"]).await;
    }
    team.api.delete_with(TARGET, &team.name, "gone", json!({"propagationPolicy": "Orphan"})).await;
    team.api.wait_gone(TARGET, &team.name, "gone").await;
    team.patch(TARGET, "held", json!({"metadata": {"finalizers": ["cnad.gofound.nl/fence", "example.com/other"]}}))
        .await;
    operator.kill().await;
    team.api.delete_with(TARGET, &team.name, "held", json!({"propagationPolicy": "Orphan"})).await;
    team.wait(TARGET, "held", |target| !target["metadata"]["finalizers"].to_string().contains("orphan")).await;
    team.api.delete("v1/ConfigMap", &team.tenant.system, "cdtarget-ports").await;
    let short = team.api.apply(&team.grant("short", &["10.9.0.2:22/tcp"], 1)).await;
    let expires: Timestamp = short["spec"]["expires"].as_str().unwrap().parse().unwrap();
    eventually("the grant to expire", async || (Timestamp::now() > expires).then_some(()).ok_or_else(String::new))
        .await;
    operator.restart().await;
    for name in ["web-extra", "gone-extra", "held-extra"] {
        team.opens(name, &["10.9.0.1/32 on 22/TCP"]).await;
    }
}
