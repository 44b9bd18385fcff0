//! What paddock creates for people to fill in, and a policy that vanishes.

use serde_json::{Value, json};
use testbed::eventually;

use super::*;

const CONFIG_MAP: &str = "v1/ConfigMap";
const NAME: &str = "cdtarget-ports";

fn limits() -> Value {
    json!({"ports": "443/tcp", "deniedCIDRs": "10.9.0.0/16"})
}

async fn says_that_it_is_missing(team: &Team<'_>, operator: &Operator) {
    let is_counted =
        async || (operator.metric("paddock_policy_faults").await == 1.0).then_some(()).ok_or_else(String::new);
    eventually("the metric", is_counted).await;
    assert_eq!(team.events(&team.tenant.system, NAME, "PolicyMissing").await[0]["type"], "Warning");
    operator.settled().await;
    assert_eq!(team.api.get(CONFIG_MAP, &team.tenant.system, NAME).await, None);
}

#[tokio::test]
async fn a_policy_that_vanishes_opens_nothing_and_everybody_is_told_also_after_a_restart() {
    let (team, mut operator) = Team::running_under(limits()).await;
    team.apply("web", json!({"ip": ["10.0.0.1", "10.0.0.2", "10.9.0.1"]}), "EntriesRefused").await;
    team.api.delete(CONFIG_MAP, &team.tenant.system, NAME).await;
    assert!(message(&team.reason("web", "InvalidPolicy").await, "Ready").contains("it does not exist"));
    says_that_it_is_missing(&team, &operator).await;

    // The policies that it has made show that this is no first install.
    operator.kill().await;
    team.api.delete(CONFIG_MAP, &team.tenant.system, "paddock-installed").await;
    operator.restart().await;
    team.apply("web", json!({"ip": ["10.0.0.1", "10.0.0.3", "10.9.0.1"]}), "InvalidPolicy").await;
    says_that_it_is_missing(&team, &operator).await;
    team.opens("web", &["10.0.0.1/32 on 443/TCP"]).await;

    team.set_policy(limits()).await;
    team.opens("web", &["10.0.0.1/32,10.0.0.3/32 on 443/TCP"]).await;
}

#[tokio::test]
async fn a_policy_that_is_deleted_while_the_operator_is_down_is_not_replaced_even_with_no_targets() {
    let (team, mut operator) = Team::running_under(limits()).await;
    operator.settled().await;
    team.api.wait(CONFIG_MAP, &team.tenant.system, "paddock-installed", |_| true).await;
    operator.kill().await;
    team.api.delete(CONFIG_MAP, &team.tenant.system, NAME).await;
    operator.restart().await;
    team.apply("web", json!({"ip": ["10.9.0.1"]}), "InvalidPolicy").await;
    says_that_it_is_missing(&team, &operator).await;
    team.opens("web", &[]).await;
}

fn kubectl(team: &Team, arguments: &[&str], object: &Value) {
    let plane = team.tenant.plane;
    let file = plane.scratch.write(&format!("{}.json", team.name), object.to_string());
    let output = plane.kubectl(&[arguments, &["-f", file.to_str().unwrap()]].concat());
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

fn policy(team: &Team) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": team.tenant.system, "name": NAME}, "data": limits()})
}

fn token(team: &Team, name: &str) -> Value {
    team.object("v1/Secret", name, json!({"data": {"AZP_TOKEN": "YS10b2tlbg=="}}))
}

#[tokio::test]
async fn the_policy_and_the_token_can_be_replaced_by_force() {
    let (team, operator) = Team::running_under(limits()).await;
    team.apply("web", json!({"ip": ["10.0.0.1", "10.9.0.1"]}), "EntriesRefused").await;
    let before = team.get(POLICY, "web").await;
    for _ in 0..3 {
        kubectl(&team, &["replace", "--force"], &policy(&team));
        kubectl(&team, &["replace", "--force"], &token(&team, "token"));
    }
    team.reason("web", "EntriesRefused").await;
    operator.settled().await;
    assert_eq!(team.get(POLICY, "web").await, before);
}

#[tokio::test]
async fn what_paddock_has_made_can_be_applied_over_by_anyone_without_a_conflict() {
    let (team, _operator) = Team::running().await;
    team.apply("web", json!({"ip": ["10.0.0.1"], "tokenRef": "later"}), "TokenMissing").await;
    assert_eq!(team.get("v1/Secret", "later").await["data"], json!({"AZP_TOKEN": ""}));
    for object in [policy(&team), token(&team, "later")] {
        kubectl(&team, &["apply", "--server-side", "--field-manager=helm"], &object);
    }
    team.reason("web", "Reconciled").await;
    team.opens("web", &["10.0.0.1/32 on 443/TCP"]).await;
}

#[tokio::test]
async fn one_flag_stops_paddock_from_creating_either_and_takes_the_rights_to() {
    const FLAG: &str = "--create-defaults=false";
    let (plane, api) = (shared_plane(), shared_plane().admin());
    let name = api.namespace("team").await;
    let tenant = Tenant::install(plane, &name, &format!("{name}-system"), &[FLAG]).await;
    let team = Team { tenant, api, name };
    let operator = team.tenant.run(&["--controllers=cdtarget", FLAG]).await;
    team.apply("web", json!({}), "InvalidPolicy").await;
    says_that_it_is_missing(&team, &operator).await;
    team.set_policy(limits()).await;
    team.reason("web", "TokenMissing").await;
    let writes = team.settled_writes(&operator).await;
    assert!(writes.iter().all(|write| write.resource != "secrets"), "{writes:?}");

    let account = plane.api_with(&team.api.token(&team.tenant.system, "paddock").await);
    for object in [token(&team, "token"), policy(&team)] {
        assert_eq!(account.try_create(&object, "test").await.unwrap_err().code, 403);
    }
}
