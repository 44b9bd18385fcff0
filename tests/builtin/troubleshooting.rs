//! The troubleshooting guide shows what the commands really print.

use std::process::Command;

use serde_json::json;
use testbed::{built, eventually, repository};

use super::{LONG, POOL, Team};

/// The width of a column depends on the names in it.
fn words(text: &str) -> String {
    text.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Waits until the guide holds the command and all that it prints, with the names that the guide uses.
async fn is_in_the_guide(team: &Team, command: &str) {
    let guide = std::fs::read_to_string(repository().join("docs/teams/troubleshooting.md")).unwrap();
    eventually("the guide to hold what is printed", async || {
        let mut paddock = Command::new(built("paddock"));
        paddock
            .args(command.split(' '))
            .args(["-n", &team.namespace])
            .env("KUBECONFIG", team.tenant.plane.admin_kubeconfig());
        let mut printed = String::from_utf8(paddock.output().unwrap().stdout).unwrap();
        for pod in team.pod_names().await {
            printed = printed.replace(&pod, "shop-x7k2mq");
        }
        let printed = printed.replace(&team.namespace, "team-a").replace(POOL, "linux");
        let block =
            format!("$ paddock {command}\n{}```", printed.replace(&team.azure.url(), "https://dev.azure.com/example"));
        if words(&guide).contains(&words(&block)) { Ok(()) } else { Err(format!("\n{block}")) }
    })
    .await;
}

async fn shop(spec: serde_json::Value) -> Team {
    let team = Team::new().await;
    team.add_target("shop", spec).await;
    team.wait_for_placeholders(1).await;
    team
}

#[tokio::test]
async fn a_bad_token() {
    let team = Team::new().await;
    team.azure.state().tokens.clear();
    team.add_target("shop", json!({})).await;
    is_in_the_guide(&team, "status shop").await;
}

#[tokio::test]
async fn an_unmet_demand() {
    let team = shop(json!({})).await;
    // The job is queued only because some registration has what it demands.
    team.azure.state().add_agent(1, "retired").capabilities.insert("terraform".into(), String::new());
    team.queue(1, &["terraform"], LONG);
    is_in_the_guide(&team, "status shop").await;
}

#[tokio::test]
async fn a_refused_pod() {
    let team = shop(json!({"podTemplate": {"spec": {"nodeselector": {"disk": "ssd"}}}})).await;
    is_in_the_guide(&team, "status shop").await;
}

#[tokio::test]
async fn a_closed_host() {
    let team = Team::new().await;
    team.set_policy(json!({"allowedCIDRs": "10.20.0.0/16"})).await;
    team.add_target("shop", json!({"ip": ["10.20.0.11", "10.30.0.5"]})).await;
    is_in_the_guide(&team, "status shop").await;
    is_in_the_guide(&team, "explain shop 10.20.0.12:443").await;
}

#[tokio::test]
async fn a_full_target() {
    let team = shop(json!({"maxReplicaCount": 1})).await;
    team.queue(5, &[], LONG);
    is_in_the_guide(&team, "status shop").await;
}
