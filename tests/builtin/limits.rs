//! What a team or its server can make the scaler hold or send is bounded.

use testbed::azure::Fault;
use testbed::{process_figure, tenants};

use super::*;

fn peak_mib(team: &Team) -> f64 {
    process_figure(team.operator.process.id(), "VmHWM") / 1024.0
}

#[tokio::test]
async fn a_reply_with_too_many_jobs_is_refused_and_takes_little_memory() {
    let team = Team::with_target(json!({})).await;
    let before = peak_mib(&team);
    team.azure.state().outage = Some(Fault::Flood(500_000));
    assert!(team.wait_for_reason("web", "Ready", "ReplyTooLarge").await.contains("more than 20000 jobs"));
    assert!(peak_mib(&team) < before + 15.0, "from {before} to {} MiB", peak_mib(&team));
    assert_eq!(team.pods_created(), 0);
    team.azure.state().outage = None;
    team.wait_for_reason("web", "Ready", "Reconciled").await;
}

#[tokio::test]
async fn targets_share_the_certificates_that_they_have_in_common() {
    let team = Team::new().await;
    team.set_secret("ca", json!({"bundle.pem": tenants::certificates(500 << 10)})).await;
    let add = async |numbers: std::ops::Range<usize>| {
        for number in numbers {
            let (name, config) = (format!("t{number}"), json!({"poolName": format!("pool-{number}")}));
            team.azure.state().add_pool(&format!("pool-{number}"), TOKEN);
            team.add_target(&name, json!({"caCertRef": "ca", "config": config})).await;
            team.wait_for_reason(&name, "Ready", "Reconciled").await;
        }
        peak_mib(&team)
    };
    let (before, after) = (add(0..3).await, add(3..23).await);
    assert!(after < before + 15.0, "from {before} to {after} MiB");
}

#[tokio::test]
async fn a_long_list_of_pools_in_the_annotation_is_refused_kept_and_not_followed() {
    let team = Team::with_target(json!({})).await;
    let pools = tenants::pools(&team.azure.url(), 300);
    let annotate = |pools: Value| json!({"metadata": {"annotations": {"paddock/pools": pools}}});
    team.api.patch(TARGET, &team.namespace, "web", annotate(json!(pools))).await;
    assert!(team.wait_for_reason("web", "Ready", "InvalidSpec").await.contains("more than 16 pools"));
    team.polls(2).await;
    assert_eq!(team.requests("poolName=p"), 0);
    let target = team.api.get(TARGET, &team.namespace, "web").await.unwrap();
    assert_eq!(target["metadata"]["annotations"]["paddock/pools"], pools);
    team.api.patch(TARGET, &team.namespace, "web", annotate(Value::Null)).await;
    team.wait_for_reason("web", "Ready", "Reconciled").await;
}
