//! Why a job stays queued beside a target that is ready.

use serde_json::json;
use testbed::condition;

use super::{LONG, POOL, SHORT, TARGET, Team};

#[tokio::test]
async fn a_job_that_needs_a_newer_agent_is_named_until_it_is_gone() {
    let team = Team::with_target(json!({})).await;
    team.queue(1, &["Agent.Version -gtVersion 6.1.0"], SHORT);
    let message = team.wait_for_reason("web", "JobsWaiting", "AgentTooOld").await;
    assert!(message.contains("6.1.0") && message.contains("5.279.0"), "{message}");
    team.azure.state().job(1).outcome = Some(testbed::azure::Outcome::Canceled);
    team.api.wait(TARGET, &team.namespace, "web", |target| condition(target, "JobsWaiting").is_null()).await;
}

#[tokio::test]
async fn a_demand_for_the_value_of_a_tool_is_not_blamed_on_the_parallel_job_limit() {
    let team = Team::with_target(json!({"agentImage": "example.com/java", "capabilities": {"java": "17"}})).await;
    team.queue(1, &["java -equals 17"], SHORT);
    assert!(team.wait_for_reason("web", "JobsWaiting", "CapabilityOverwritten").await.contains("java -equals 17"));
    team.wait_for_reason("web", "Scaling", "Builtin").await;
}

#[tokio::test]
async fn status_names_the_parallel_job_limit() {
    let team = Team::with_target(json!({})).await;
    team.azure.state().parallel_jobs = Some(0);
    team.queue(1, &[], LONG);
    team.wait_for_reason("web", "Scaling", "ParallelJobLimit").await;
    let (_, overview, _) = team.paddock(&["status", "web"]);
    assert!(overview.contains("Jobs wait: ParallelJobLimit: "), "{overview}");
    let data: serde_json::Value = serde_json::from_str(&team.paddock(&["status", "web", "-o", "json"]).1).unwrap();
    assert_eq!(
        json!([data["ready"], data["pool"], data["findings"][0]["reason"]]),
        json!([true, POOL, "ParallelJobLimit"])
    );
    let (code, _, error) = team.paddock(&["status", "wbe"]);
    assert!(code == 1 && error.contains("there is no CDTarget"), "{error}");
}
