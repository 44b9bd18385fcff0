//! The Azure DevOps stand-in, held against replies that were recorded from the real service.

use std::time::Duration;

use serde_json::Value;
use testbed::azure::{Azure, Outcome, Work};
use testbed::{eventually, fixture};

async fn get(azure: &Azure, path: &str, token: &str) -> Value {
    testbed::install_tls_provider();
    let http = reqwest::Client::builder().tls_certs_only([]).no_proxy().build().unwrap();
    let request = http.get(format!("{}/_apis/distributedtask/{path}", azure.url())).basic_auth("", Some(token));
    request.send().await.unwrap().json().await.unwrap()
}

/// The stand-in may leave fields out, but what it sends must have a recorded name and type.
fn assert_shaped_like(ours: &Value, recorded: &Value, path: &str) {
    assert_eq!(std::mem::discriminant(ours), std::mem::discriminant(recorded), "{path}: {ours} against {recorded}");
    for (name, value) in ours.as_object().into_iter().flatten() {
        assert_shaped_like(value, &recorded[name], &format!("{path}.{name}"));
    }
    for (ours, recorded) in ours.as_array().into_iter().flatten().zip(recorded.as_array().into_iter().flatten()) {
        assert_shaped_like(ours, recorded, &format!("{path}[]"));
    }
}

#[tokio::test]
async fn its_replies_have_the_recorded_shapes() {
    let Some(folder) = fixture("azure-pipelines") else { return };
    let azure = Azure::start().await.unwrap();
    azure.state().add_pool("Hosted", "token");
    azure.state().refusal = testbed::azure::Refusal::Json;
    let agent = azure.register("token", "Hosted", "one").unwrap();
    agent.connect(Default::default(), true);
    for _ in 0..2 {
        azure.state().queue("Hosted", &[], Duration::MAX);
    }
    eventually("a job", async || matches!(agent.next(), Work::Job(_)).then_some(()).ok_or_else(String::new)).await;

    for (path, token, file, count) in [
        ("pools?poolName=hosted", "token", "pools-by-name", Some(1)),
        ("pools?poolName=other", "token", "pools-none", Some(0)),
        ("pools/1/agents", "token", "agents-list", Some(1)),
        ("pools/1/agents/1", "token", "agent", None),
        ("pools/1/jobrequests", "token", "jobrequests-running-and-queued", Some(2)),
        ("pools", "wrong", "error-401-unauthorized", None),
    ] {
        let recorded = serde_json::from_slice(&std::fs::read(folder.join(format!("{file}.json"))).unwrap()).unwrap();
        let ours = get(&azure, path, token).await;
        assert_eq!(ours["count"].as_u64(), count, "{path}");
        assert_shaped_like(&ours, &recorded, file);
    }
}

#[tokio::test]
async fn it_punishes_what_the_real_service_punishes() {
    let azure = Azure::start().await.unwrap();
    azure.state().add_pool("Linux", "token");
    azure.state().queue("Linux", &[], Duration::MAX);
    assert_eq!(azure.state().count(Outcome::Unmatched), 1);

    let agent = azure.register("token", "Linux", "one").unwrap();
    for _ in 0..250 {
        azure.state().queue("Linux", &[], Duration::MAX);
    }
    for (query, count) in [("", 251), ("completedRequestCount=0", 250), ("completedRequestCount=0&$top=999", 200)] {
        assert_eq!(get(&azure, &format!("pools/1/jobrequests?{query}"), "token").await["count"], count, "{query}");
    }

    agent.connect(Default::default(), true);
    eventually("a job", async || agent.is_assigned().then_some(()).ok_or_else(String::new)).await;
    drop(agent);
    assert_eq!(azure.state().count(Outcome::Killed), 1);
}
