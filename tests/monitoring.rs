//! The alerts and the dashboard.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::{Value, json};
use testbed::{Scratch, eventually, parse_yaml, repository};

use crate::cdtarget::Team;

fn shipped(name: &str) -> String {
    std::fs::read_to_string(repository().join("manifests/monitoring").join(name)).unwrap()
}

/// Runs promtool's `tests` of the PrometheusRule `alerts`, and has it check each of `queries`.
fn check_with_promtool(alerts: &str, tests: &str, queries: &[&Value]) {
    let Some(promtool) = testbed::peer("promtool") else { return };
    let folder = Scratch::default();
    folder.write("rules.json", parse_yaml(alerts)[0]["spec"].to_string());
    folder.write("test.yaml", tests);
    let records: Vec<_> = queries
        .iter()
        .enumerate()
        .map(|(number, it)| json!({"record": format!("panel{number}"), "expr": it["expr"]}))
        .collect();
    folder.write("panels.json", json!({"groups": [{"name": "panels", "rules": records}]}).to_string());
    for arguments in
        [["check", "rules", "rules.json"], ["check", "rules", "panels.json"], ["test", "rules", "test.yaml"]]
    {
        let output = Command::new(&promtool).args(arguments).current_dir(folder.path("")).output().unwrap();
        assert!(
            output.status.success(),
            "{}{}",
            String::from_utf8_lossy(&output.stdout),
            String::from_utf8_lossy(&output.stderr)
        );
    }
}

#[test]
fn promtool_accepts_the_alerts_and_the_dashboards_queries_and_each_alert_fires_when_it_should() {
    let dashboard = parse_yaml(&shipped("dashboard.json").replace("$__rate_interval", "5m")).remove(0);
    let queries = dashboard["panels"].as_array().unwrap().iter().flat_map(|panel| panel["targets"].as_array().unwrap());
    check_with_promtool(&shipped("alerts.yaml"), include_str!("alerts.test.yaml"), &Vec::from_iter(queries));
}

#[test]
fn each_alert_of_a_federation_fires_when_it_should() {
    let alerts = include_str!("../manifests/monitoring-kubefed/alerts.yaml");
    check_with_promtool(alerts, include_str!("kubefed/alerts.test.yaml"), &[]);
}

#[tokio::test]
async fn every_metric_that_the_alerts_and_the_dashboard_use_is_served() {
    let text = shipped("alerts.yaml") + &shipped("dashboard.json");
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    let used: BTreeSet<_> = words.filter(|word| word.starts_with("paddock_") || word.ends_with("_total")).collect();
    assert!(used.len() > 10, "{used:?}");

    let (team, operator) = Team::running().await;
    let azure = testbed::azure::Azure::start().await.unwrap();
    azure.state().add_pool("pool", crate::cdtarget::TOKEN);
    let _kubelet =
        testbed::kubelet::Kubelet::with_agents(team.tenant.plane.kube_client().await, Some(&team.name), &azure);
    team.set_policy(json!({"serverURLs": azure.url()})).await;
    let config = json!({"url": azure.url(), "poolName": "pool"});
    team.apply("working", json!({"scaler": "Builtin", "config": config, "minReplicaCount": 1}), "Reconciled").await;
    eventually("an agent", async || if azure.state().idle() > 0 { Ok(()) } else { Err(String::new()) }).await;
    azure.state().queue("pool", &[], std::time::Duration::from_secs(3));
    team.api.apply_all(&[team.team_policy("own", json!({})), team.grant("soon", &["10.0.0.1:22"], 3600)]).await;
    team.apply("failing", json!({"dnsPolicy": "Wrong"}), "OperandDeploymentFailed").await;
    eventually("every metric", async || {
        let served = operator.metrics().await;
        let missing: Vec<_> = used
            .iter()
            .filter(|name| !served.lines().any(|line| line.split(['{', ' ']).next() == Some(name)))
            .collect();
        if missing.is_empty() { Ok(()) } else { Err(format!("{missing:?} are missing")) }
    })
    .await;
}
