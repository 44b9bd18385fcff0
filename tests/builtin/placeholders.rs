//! The offline agent that makes jobs wait in a pool where no agent runs.

use std::time::{Duration, Instant};

use serde_json::json;
use testbed::azure::Outcome;
use testbed::keda::Keda;
use testbed::within;

use super::{LONG, SHORT, TARGET, Team};
use crate::cdtarget::SCALED_OBJECT;

#[tokio::test]
async fn a_default_target_under_keda_keeps_its_pool_usable_and_leaves_nothing_behind() {
    let team = Team::new().await;
    team.add_keda_target("web", json!({"capabilities": {"terraform": ""}})).await;
    team.wait_for_reason("web", "Placeholder", "Registered").await;
    team.api.patch("apps/v1/Deployment", &team.namespace, "web", json!({"spec": {"replicas": 0}})).await;
    team.until("only the placeholder", |state| state.agents.len() == 1).await;
    let scaled = team.api.get(SCALED_OBJECT, &team.namespace, "web").await.unwrap();
    assert!(scaled["spec"]["minReplicaCount"].is_null());

    team.queue(1, &["terraform", "sh"], SHORT);
    assert_eq!(team.azure.state().job(1).outcome, None);
    team.api.patch("apps/v1/Deployment", &team.namespace, "web", json!({"spec": {"replicas": 1}})).await;
    team.until("the job to run", |state| state.count(Outcome::Succeeded) == 1).await;

    team.api.delete(TARGET, &team.namespace, "web").await;
    team.api.wait_gone(TARGET, &team.namespace, "web").await;
    team.until("an empty pool", |state| state.agents.is_empty()).await;
}

#[tokio::test]
#[ignore = "waits out KEDA's cooldown: make check-keda"]
async fn real_keda_takes_a_default_target_from_no_agent_through_a_job_and_back() {
    let team = Team::new().await;
    let keda = Keda::start(team.tenant.plane, &team.namespace).await;
    let show = |stage: &str| println!("== {stage}\n{}", team.paddock(&["status", "web"]).1);
    let wait_for_zero = async || {
        // KEDA polls every 30 s, and waits five minutes before it stops the last agent.
        within(Duration::from_secs(420), "KEDA to stop the agent", async || {
            let pods = team.pod_names().await;
            if pods.is_empty() { Ok(()) } else { Err(pods.join(", ")) }
        })
        .await;
        team.until("only the placeholder", |state| state.agents.len() == 1).await;
        team.wait_for_reason("web", "AgentsAvailable", "ScaledToZero").await;
    };
    team.add_keda_target("web", json!({})).await;
    team.wait_for_reason("web", "Placeholder", "Registered").await;
    team.api.wait("apps/v1/Deployment", &team.namespace, "web", |it| it["spec"]["replicas"] == 0).await;
    wait_for_zero().await;
    show("no job");

    team.queue(1, &[], LONG);
    team.until("KEDA to start an agent for the job", |state| state.running() == 1).await;
    team.wait_for_status("web", |status| status["agents"]["ready"] == 1 && status["queuedJobs"] == 0).await;
    show("a job was queued, and runs");
    team.end_jobs();
    team.until("the job to succeed", |state| state.count(Outcome::Succeeded) == 1).await;
    wait_for_zero().await;
    show("the job is done");
    keda.log().lines().filter(|line| line.contains("scaleexecutor")).for_each(|line| println!("{line}"));
}

#[tokio::test]
async fn where_no_placeholder_can_be_kept_keda_keeps_one_agent() {
    let team = Team::new().await;
    team.set_policy(json!({"serverURLs": "https://tfs.example.com"})).await;
    team.add_keda_target("web", json!({})).await;
    assert!(team.wait_for_reason("web", "Placeholder", "ServerNotListed").await.contains("one agent stays up"));
    let minimum = async |wanted: Option<i64>| {
        team.api
            .wait(SCALED_OBJECT, &team.namespace, "web", |it| it["spec"]["minReplicaCount"].as_i64() == wanted)
            .await
    };
    minimum(Some(1)).await;
    team.set_policy(json!({"serverURLs": team.azure.url()})).await;
    team.wait_for_reason("web", "Placeholder", "Registered").await;
    minimum(None).await;
}

#[tokio::test]
async fn a_target_whose_pool_never_answered_goes_on_reporting_when_its_token_goes() {
    let team = Team::new().await;
    team.azure.state().tokens.clear();
    team.add_keda_target("web", json!({})).await;
    team.wait_for_reason("web", "Placeholder", "TokenRejected").await;
    team.set_secret("token", json!({"AZP_TOKEN": ""})).await;
    team.wait_for_reason("web", "Ready", "TokenMissing").await;
}

#[tokio::test]
async fn a_deleted_placeholder_is_back_within_a_minute_under_both_scalers() {
    let team = Team::with_target(json!({})).await;
    team.add_keda_target("lasting", json!({})).await;
    team.wait_for_placeholders(2).await;
    team.polls(2).await;
    team.azure.state().agents.retain(|_, agent| !agent.name.ends_with("-placeholder"));
    let deleted = Instant::now();
    team.wait_for_placeholders(2).await;
    assert!(deleted.elapsed() < Duration::from_secs(60));
}

#[tokio::test]
async fn a_job_that_demands_a_tool_of_the_shipped_image_gets_an_agent_from_zero() {
    let team = Team::with_target(json!({})).await;
    team.queue(1, &["sh", "git", "curl"], SHORT);
    team.assert_all_done(1).await;
}

#[tokio::test]
async fn a_job_goes_to_the_highest_priority_then_the_plainest_target_then_the_first_name() {
    let team = Team::new().await;
    for (name, spec) in
        [("large", json!({"capabilities": {"size": "large"}})), ("second", json!({})), ("plain", json!({}))]
    {
        team.add_target(name, spec).await;
        team.wait_for_reason(name, "Scaling", "Builtin").await;
    }
    team.wait_for_placeholders(3).await;
    let run_a_job = async |count| {
        team.polls(2).await;
        team.queue(1, &[], LONG);
        team.until("the job to run", |state| state.running() == 1).await;
        team.end_jobs();
        team.assert_all_done(count).await;
        team.azure.state().jobs[count - 1].agent.clone().unwrap().1
    };
    assert!(run_a_job(1).await.starts_with("plain-"));
    team.edit("large", json!({"priority": 1})).await;
    team.wait_for_status("large", |status| status["observedGeneration"] == 2).await;
    assert!(run_a_job(2).await.starts_with("large-"));
    assert_eq!(team.pods_created(), 2);
}
