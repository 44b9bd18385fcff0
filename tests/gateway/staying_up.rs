//! The gateway without an API server, and while it is replaced.

use hickory_resolver::proto::rr::RecordType;
use serde_json::json;
use testbed::gateway::bridge;
use testbed::{eventually, shared_plane};

use super::{AGENT, GATEWAY, Lab, address, assert_is_reset, still_echoes};

const NAME: &str = "echo.cdn.example.com";
const REPORT: &str = "cnad.gofound.nl/v1alpha1/ConnectionReport";

#[tokio::test]
async fn it_serves_from_its_last_known_state_while_the_api_server_is_away() {
    let Some(mut lab) = Lab::new(json!({}), json!({"hosts": ["*.cdn.example.com"]})).await else { return };
    let gateway = lab.gateway(&[]).await;
    lab.bridge.shutdown().await;
    let has_noticed = || gateway.process.log().contains("watch pods") || gateway.process.log().contains("list pods");
    eventually("its watches to fail", async || has_noticed().then_some(()).ok_or_else(|| gateway.process.log_tail()))
        .await;

    let mut open = lab.tls(AGENT, NAME).await.unwrap();
    lab.assert_denied(AGENT, "closed.example.org").await;
    assert_eq!(lab.ask(AGENT, NAME, RecordType::A).await, GATEWAY.to_string());
    assert!(gateway.is_ready().await);

    lab.set_spec(json!({"hosts": []})).await;
    lab.bridge = bridge(&lab.network, shared_plane());
    assert_is_reset(&mut open).await;
    lab.team.wait(REPORT, "shop", |report| report["spec"]["entries"][0]["name"] == "closed.example.org").await;
}

#[tokio::test]
async fn on_sigterm_it_lets_open_connections_end_and_still_follows_the_rules() {
    let spec = json!({"hosts": ["*.cdn.example.com", "*.other.example.com"]});
    let Some(lab) = Lab::new(json!({}), spec).await else { return };
    let (other_name, second) = ("echo.other.example.com", address(10, 244, 9, 2));
    lab.dns.set(other_name, testbed::dns::Answer::Lasting("203.0.113.20"));
    let mut patient = lab.gateway(&["--shutdown-delay=10ms"]).await;
    let mut hasty = lab.replica(second, &["--shutdown-delay=10ms", "--drain-timeout=100ms"], &[]).await;
    let (mut download, mut withdrawn) = (lab.until_open(AGENT, NAME).await, lab.until_open(AGENT, other_name).await);
    let mut too_long = lab.tls_at(second, AGENT, NAME).await.unwrap();

    patient.process.signal("TERM");
    eventually("its doors to close", async || {
        lab.network.connect(AGENT, (GATEWAY, 443)).await.err().ok_or_else(String::new)
    })
    .await;
    assert!(!patient.is_ready().await && still_echoes(&mut download).await);
    lab.set_spec(json!({"hosts": ["*.cdn.example.com"]})).await;
    assert_is_reset(&mut withdrawn).await;
    assert!(still_echoes(&mut download).await && patient.process.exit_status().is_none());
    drop(download);
    hasty.process.signal("TERM");
    assert_is_reset(&mut too_long).await;
    for (replica, ended) in [(&mut patient, "closed"), (&mut hasty, "shutdown")] {
        assert!(
            eventually("it to end", async || replica.process.exit_status().ok_or_else(String::new)).await.success()
        );
        assert!(replica.connections().iter().any(|line| line["name"] == NAME && line["ended"] == ended));
    }

    // Both have added what they saw to one report.
    let entries = lab.team.get(REPORT, "shop").await["spec"]["entries"].clone();
    let entry = entries.as_array().unwrap().iter().find(|entry| entry["name"] == NAME).unwrap();
    assert!(entry["count"] == 2 && entry["bytesReceived"].as_u64() > Some(400), "{entry}");
}
