//! Who may use which name, and what a change does to connections that are open.

use serde_json::{Value, json};
use testbed::dns::Answer;
use testbed::eventually;

use super::{AGENT, Lab, address, assert_is_reset, policy, still_echoes};
use crate::cdtarget::{GRANT, POLICY};

const SHOPS: &str = "echo.cdn.example.com";
const OTHERS: &str = "echo.other.example.com";

#[tokio::test]
async fn one_teams_pod_cannot_use_anothers_names_and_only_a_running_pod_holds_its_address() {
    let Some(lab) = Lab::new(json!({}), json!({"hosts": ["*.cdn.example.com"]})).await else { return };
    let (gateway, theirs, late) = (lab.gateway(&[]).await, address(10, 244, 1, 2), address(10, 244, 1, 3));
    lab.dns.set(OTHERS, Answer::Lasting("203.0.113.20"));
    // The other team's target has the same name, and so its pods have the same label.
    lab.add_target(&lab.other, "shop", json!({"hosts": ["*.other.example.com"]})).await;
    lab.add_agent(&lab.other, "shop", "shop-1", theirs).await;
    let (mut ours, _) = (lab.until_open(AGENT, SHOPS).await, lab.until_open(theirs, OTHERS).await);
    lab.assert_denied(AGENT, OTHERS).await;
    lab.assert_denied(theirs, SHOPS).await;
    gateway.logged(json!({"namespace": lab.other, "name": SHOPS, "verdict": "refused"})).await;

    lab.network.add_address(late);
    lab.assert_denied(late, SHOPS).await;
    gateway.logged(json!({"source": late, "target": null, "name": SHOPS, "verdict": "refused"})).await;

    // The pod ends, and keeps its address in its status. The other team's next pod gets that address.
    lab.set_status(&lab.team.name, "shop-1", json!({"phase": "Succeeded"})).await;
    assert_is_reset(&mut ours).await;
    lab.add_agent(&lab.other, "shop", "shop-2", AGENT).await;
    lab.until_open(AGENT, OTHERS).await;
    lab.assert_denied(AGENT, SHOPS).await;
}

#[tokio::test]
async fn rules_are_followed_live_and_a_withdrawn_name_loses_its_open_connections() {
    let spec = json!({"hosts": ["*.cdn.example.com", "*.other.example.com"]});
    let Some(mut lab) = Lab::new(json!({}), spec).await else { return };
    let gateway = lab.gateway(&[]).await;
    ["granted.example.org", OTHERS].into_iter().for_each(|name| lab.dns.set(name, Answer::Lasting("203.0.113.20")));
    let (mut kept, mut withdrawn) = (lab.until_open(AGENT, SHOPS).await, lab.until_open(AGENT, OTHERS).await);

    // A broken policy opens nothing and closes nothing, and a team's withdrawal still holds.
    lab.team.set_policy(policy(json!({"allowedHosts": "not a name!"}))).await;
    lab.team.reason("shop", "InvalidPolicy").await;
    lab.set_spec(json!({"hosts": ["*.cdn.example.com", "granted.example.org"]})).await;
    assert_is_reset(&mut withdrawn).await;
    gateway.logged(json!({"name": OTHERS, "verdict": "allowed", "ended": "withdrawn"})).await;
    lab.assert_denied(AGENT, "granted.example.org").await;
    assert!(still_echoes(&mut kept).await);

    // With no operator, a grant ends on time and the admin's limits hold, also against rules that someone else wrote.
    lab.team.set_policy(policy(json!({}))).await;
    lab.team.api.apply(&lab.team.grant("brief", &["granted.example.org:443"], 3600)).await;
    let mut granted = lab.until_open(AGENT, "granted.example.org").await;
    lab.operator.kill().await;
    let soon = lab.team.grant("brief", &[], 2)["spec"]["expires"].clone();
    lab.team.api.patch(GRANT, "", &lab.team.admins_name("brief"), json!({"spec": {"expires": soon}})).await;
    assert_is_reset(&mut granted).await;

    let stored = lab.team.get(POLICY, "shop-pool").await;
    let mut rules: Value =
        serde_json::from_str(stored["metadata"]["annotations"]["paddock/gateway-rules"].as_str().unwrap()).unwrap();
    rules["names"]["team"]["hosts"] = json!(["*.cdn.example.com", "*.other.example.com", "granted.example.org"]);
    (rules["unlisted"], rules["learning"]) = (json!("allow"), json!(["made-up"]));
    lab.team
        .patch(POLICY, "shop-pool", json!({"metadata": {"annotations": {"paddock/gateway-rules": rules.to_string()}}}))
        .await;
    lab.until_open(AGENT, OTHERS).await;
    lab.assert_denied(AGENT, "granted.example.org").await;

    assert!(still_echoes(&mut kept).await);
    lab.team.set_policy(policy(json!({"deniedCIDRs": "203.0.113.20"}))).await;
    assert_is_reset(&mut kept).await;
    eventually("a refusal", async || lab.tls(AGENT, SHOPS).await.err().ok_or_else(String::new)).await;
}
