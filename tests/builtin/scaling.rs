//! Supply follows demand.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use testbed::azure::{Outcome, Scope};

use super::{LONG, POOL, SHORT, TARGET, TOKEN, Team};

fn variable<'a>(container: &'a Value, name: &str) -> Option<&'a Value> {
    container["env"].as_array().unwrap().iter().find(|variable| variable["name"] == name)
}

#[tokio::test]
async fn each_job_gets_a_fresh_agent_from_zero_and_back_and_only_our_registrations_go() {
    let team = Team::with_target(json!({"config": {"agentName": "Build Agent"}})).await;
    team.azure.state().add_agent(1, "build-agent-0123abcd-bcdfgh");
    team.queue(3, &["Agent.OS -equals linux"], LONG);
    team.wait_for_status("web", |status| status["agents"]["busy"] == 3 && status["queuedJobs"] == 0).await;
    assert_eq!(team.operator.metric("paddock_agents{").await, 3.0);
    assert_eq!(team.operator.metric("paddock_job_wait_seconds_count").await, 3.0);
    assert!(team.pod_names().await.iter().all(|name| name.starts_with("build-agent-")));

    team.end_jobs();
    team.until("only the placeholder and the stranger", |state| state.agents.len() == 2).await;
    assert_eq!(team.azure.state().agents.remove(&2).unwrap().name, "build-agent-0123abcd-bcdfgh");
    team.assert_all_done(3).await;
    assert_eq!(team.pods_created(), 3);
}

#[tokio::test]
async fn only_our_image_is_kept_from_the_token_and_others_run_unchanged() {
    let team = Team::with_target(json!({"minReplicaCount": 1})).await;
    let pod = &team.pods().await[0]["spec"];
    assert!(variable(&pod["initContainers"][0], "AZP_TOKEN").is_some());
    assert!(!json!([pod["containers"], pod["volumes"]]).to_string().contains("\"token\""), "{pod}");

    team.edit("web", json!({"agentImage": "example.com/by-microsofts-instructions"})).await;
    team.until("a new agent", |state| state.agents.get(&3).is_some_and(|agent| agent.listening)).await;
    let pods = team.pods().await;
    let pod = pods.iter().map(|pod| &pod["spec"]).find(|spec| spec["initContainers"].is_null()).unwrap();
    let agent = &pod["containers"][0];
    assert_eq!(json!([agent["command"], agent["args"], pod["restartPolicy"]]), json!([null, ["--once"], "Never"]));
    assert!(variable(agent, "AZP_TOKEN").is_some());
    assert!(team.azure.state().agents.values().all(|agent| agent.capabilities.values().all(|value| value != TOKEN)));
}

#[tokio::test]
async fn only_jobs_whose_demands_are_met_start_agents_and_the_placeholder_follows_the_spec() {
    let team = Team::with_target(json!({"capabilities": {"Java": "17"}})).await;
    team.azure.state().add_agent(1, "other-placeholder").capabilities.insert("gpu".into(), String::new());
    team.queue(1, &["gpu"], SHORT);
    team.queue(1, &["java -equals 17"], SHORT);
    team.until("the Java job", |state| state.count(Outcome::Succeeded) == 1).await;
    team.polls(2).await;
    assert_eq!(team.pods_created(), 1);

    team.edit("web", json!({"capabilities": {"Java": null, "GPU": ""}})).await;
    team.assert_all_done(2).await;
    let placeholder = team.azure.state().agents[&1].capabilities.clone();
    assert!(placeholder.contains_key("GPU") && !placeholder.contains_key("Java"), "{placeholder:?}");
}

#[tokio::test]
async fn the_minimum_is_idle_agents_and_the_maximum_holds_under_a_huge_queue() {
    let team = Team::with_target(json!({"minReplicaCount": 2, "maxReplicaCount": 4})).await;
    team.queue(1, &[], LONG);
    team.wait_for_status("web", |status| status["agents"]["busy"] == 1 && status["agents"]["idle"] == 2).await;
    team.queue(2000, &[], LONG);
    team.wait_for_status("web", |status| status["agents"]["busy"] == 4 && status["queuedJobs"] == 1997).await;
    team.polls(2).await;
    assert_eq!(team.pods_created(), 4);
}

#[tokio::test]
async fn pods_that_are_still_starting_are_supply_even_after_a_restart() {
    let mut team = Team::with_target(json!({"agentImage": "missing"})).await;
    team.queue(2, &[], SHORT);
    assert!(team.wait_for_reason("web", "AgentsAvailable", "PodsCannotStart").await.contains("ImagePullBackOff"));
    team.operator.restart().await;
    team.polls(4).await;
    assert_eq!(team.pods_created(), 2);
    team.edit("web", json!({"agentImage": null})).await;
    team.assert_all_done(2).await;
}

#[tokio::test]
async fn an_agent_that_cannot_register_backs_off_and_status_says_why() {
    let team = Team::with_target(json!({"agentImage": "broken"})).await;
    team.queue(4, &[], SHORT);
    assert!(team.wait_for_reason("web", "AgentsAvailable", "PodsFailing").await.contains("exit code 1"));
    team.polls(6).await;
    let pods = team.pods().await;
    assert!(team.pods_created() <= 4 + 3 && pods.iter().any(|pod| pod["status"]["phase"] == "Failed"));
    let events = team.api.events(&team.namespace, "web").await;
    assert_eq!(events.iter().filter(|event| event["reason"] == "PodsFailing").count(), 1);
    team.edit("web", json!({"agentImage": null})).await;
    team.assert_all_done(4).await;
}

#[tokio::test]
async fn targets_on_one_pool_share_a_poll_and_start_one_agent_for_each_job() {
    let team = Team::new().await;
    team.azure.state().tokens.insert("s3cret-2".into(), Scope::Manage);
    team.set_secret("other-token", json!({"AZP_TOKEN": "s3cret-2\n"})).await;
    for name in ["a", "b", "c"] {
        team.add_target(name, json!({"maxReplicaCount": 2})).await;
    }
    let spelling = json!({"url": format!("{}/", team.azure.url()), "poolName": POOL.to_uppercase()});
    team.add_target("d", json!({"tokenRef": "other-token", "config": spelling})).await;
    team.wait_for_placeholders(4).await;
    // A job that starts and ends while a shared reply is being used can cost one more pod, so these jobs last.
    team.queue(8, &[], LONG);
    team.until("every job to run", |state| state.running() == 8).await;
    team.polls(2).await;
    team.end_jobs();
    team.assert_all_done(8).await;
    assert_eq!(team.pods_created(), 8);

    team.polls(4).await;
    team.azure.state().requests.clear();
    let started = std::time::Instant::now();
    team.polls(6).await;
    let requests = team.azure.state().requests.clone();
    assert!(requests.iter().all(|request| request.path.contains("jobrequests")), "{requests:?}");
    let shared = requests.iter().filter(|request| request.token == TOKEN).count();
    assert!(shared as u64 <= started.elapsed().as_secs() + 2, "{requests:?}");
    assert_eq!(requests.iter().map(|request| &request.token).collect::<BTreeSet<_>>().len(), 2);
}

#[tokio::test]
async fn jobs_behind_the_parallel_job_limit_start_no_pile_of_idle_pods() {
    let team = Team::with_target(json!({"builtin": {"burst": 4}})).await;
    team.azure.state().parallel_jobs = Some(1);
    team.queue(40, &[], LONG);
    team.wait_for_reason("web", "Scaling", "ParallelJobLimit").await;
    team.until("one agent to stand by", |state| state.idle() == 1 && state.running() == 1).await;
    team.polls(2).await;
    assert!(team.pods_created() <= 5, "{}", team.pods_created());

    team.azure.state().parallel_jobs = None;
    team.until("supply to grow again", |state| state.running() >= 8).await;
}

#[tokio::test]
async fn a_long_queue_gets_as_many_agents_as_the_reported_limit_allows() {
    let team = Team::with_target(json!({})).await;
    team.azure.state().parallel_jobs = Some(12);
    team.queue(60, &[], LONG);
    team.until("one agent to stand by", |state| state.idle() == 1 && state.running() == 12).await;
    team.polls(2).await;
    // Without the report, the second step would start 20 more.
    assert_eq!(team.pods_created(), 13);
}

#[tokio::test]
async fn a_public_projects_queue_is_not_sized_by_the_limit_for_private_ones() {
    let team = Team::with_target(json!({})).await;
    {
        let mut azure = team.azure.state();
        for _ in 0..12 {
            let id = azure.queue(POOL, &[], LONG);
            azure.job(id).is_public = true;
        }
    }
    team.until("every job to run", |state| state.running() == 12).await;
    assert_eq!(team.requests("resourceusage"), 0);
}

#[tokio::test]
async fn a_refused_report_leaves_scaling_in_steps() {
    let team = Team::with_target(json!({})).await;
    team.azure.state().hides_parallel_jobs = true;
    team.queue(14, &[], LONG);
    team.until("every job to run", |state| state.running() == 14).await;
    assert_eq!(team.requests("resourceusage"), 1);
    team.wait_for_reason("web", "Scaling", "Builtin").await;
}

#[tokio::test]
async fn an_idle_target_and_a_restart_write_nothing() {
    let mut team = Team::with_target(json!({"minReplicaCount": 1})).await;
    team.wait_for_reason("web", "AgentsAvailable", "PodsReady").await;
    team.polls(2).await;
    let before = (team.settled_writes().await, team.requests("") - team.requests("GET"));
    team.operator.restart().await;
    team.polls(3).await;
    assert_eq!((team.settled_writes().await, team.requests("") - team.requests("GET")), before);
}

#[tokio::test]
async fn no_agent_starts_while_someone_else_holds_the_name_of_its_fence() {
    let team = Team::new().await;
    let metadata = json!({"name": "web", "namespace": team.namespace});
    let theirs = json!({"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": metadata, "spec": {"podSelector": {}}});
    team.api.create(&theirs).await;
    team.add_target("web", json!({"minReplicaCount": 1})).await;
    team.add_target("other", json!({"minReplicaCount": 1})).await;
    team.until("the other target's agent", |state| state.idle() == 1).await;
    team.polls(2).await;
    assert!(team.pod_names().await.iter().all(|name| name.starts_with("other-")));
    team.api.delete(TARGET, &team.namespace, "web").await;
    team.api.wait_gone(TARGET, &team.namespace, "web").await;
}

#[tokio::test]
async fn a_target_whose_pods_cannot_start_does_not_sit_on_a_neighbours_jobs() {
    let team = Team::with_target(json!({"agentImage": "missing", "builtin": {"startTimeoutSeconds": 1}})).await;
    team.queue(2, &[], SHORT);
    team.wait_for_reason("web", "AgentsAvailable", "PodsCannotStart").await;
    team.add_target("other", json!({})).await;
    team.assert_all_done(2).await;
}

#[tokio::test]
async fn a_misspelt_field_in_the_pod_template_is_reported() {
    let team = Team::new().await;
    team.add_target("web", json!({"minReplicaCount": 1, "podTemplate": {"spec": {"nodeSelecter": {"a": "b"}}}})).await;
    assert!(team.wait_for_reason("web", "AgentsAvailable", "PodsRefused").await.contains("nodeSelecter"));
}

#[tokio::test]
async fn capabilities_may_be_typed_bare_or_as_numbers() {
    let team = Team::new().await;
    let text = format!(
        "{{apiVersion: cnad.gofound.nl/v1alpha1, kind: CDTarget, metadata: {{name: web, namespace: {}}}, spec: {{\
         scaler: Builtin, tokenRef: token, additionalSelector: {{app: web}}, config: {{url: '{}', poolName: ' {POOL} '}}, \
         builtin: , capabilities: {{docker: , java: 17}}}}}}",
        team.namespace,
        team.azure.url()
    );
    team.api.create(&testbed::parse_yaml(&text)[0]).await;
    team.wait_for_placeholders(1).await;
    team.queue(1, &["docker", "java -equals 17"], SHORT);
    team.assert_all_done(1).await;
}

/// The shared control plane has no Cilium.
#[tokio::test]
async fn neither_a_missing_crd_nor_a_missing_deployment_is_asked_for_again() {
    let team = Team::with_target(json!({})).await;
    let reads = async || {
        team.operator.settled().await;
        team.tenant.plane.reads_by(&team.tenant.system, "paddock").await
    };
    team.queue(1, &[], SHORT);
    team.assert_all_done(1).await;
    let before = reads().await;
    assert!(before.iter().any(|read| read.resource == "ciliumnetworkpolicies" && read.code == 404), "{before:?}");

    let passes = team.operator.metric("reconciles_total").await;
    team.queue(3, &[], SHORT);
    team.assert_all_done(4).await;
    // Longer than a failing watch ever waits before it lists again.
    team.polls(6).await;
    assert!(team.operator.metric("reconciles_total").await > passes);
    assert_eq!(reads().await[before.len()..], []);
}
