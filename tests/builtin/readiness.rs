//! `Ready` is false while no agent can start, before a job finds that out.

use serde_json::json;
use testbed::azure::Fault;
use testbed::condition;

use super::{SHORT, TOKEN, Team};

#[tokio::test]
async fn a_pod_that_would_be_refused_is_named_while_none_is_wanted() {
    let team = Team::with_target(json!({})).await;
    let pod = |spec| json!({"podTemplate": {"spec": spec}});
    for (name, spec, reason, told) in [
        ("typo", pod(json!({"nodeselector": {"a": "b"}})), "PodsRefused", "nodeselector"),
        (
            "unit",
            pod(json!({"containers": [{"name": "agent", "resources": {"limits": {"memory": "4GB"}}}]})),
            "InvalidSpec",
            "limits.memory",
        ),
        ("case", pod(json!({"containers": [{"name": "Agent"}]})), "InvalidSpec", "containers[0].name"),
        ("account", pod(json!({"serviceAccountName": "absent"})), "PodsRefused", "absent"),
    ] {
        team.add_target(name, spec).await;
        let message = team.wait_for_reason(name, "Ready", reason).await;
        assert!(message.contains(told), "{message}");
    }
    team.operator.settled().await;
    assert_eq!(team.operator.metric("paddock_target_ready").await, 1.0);
    assert_eq!(team.pods_created(), 0);
}

#[tokio::test]
async fn default_agents_pass_the_restricted_level_and_a_privileged_one_is_reported() {
    let team = Team::new().await;
    team.enforce_pod_security("restricted").await;
    let privileged = json!({"containers": [{"name": "agent", "securityContext": {"runAsUser": 0}}]});
    team.add_target("root", json!({"podTemplate": {"spec": privileged}})).await;
    assert!(team.wait_for_reason("root", "Ready", "PodsRefused").await.contains("PodSecurity"));

    team.set_secret("ca", json!({})).await;
    team.add_target("web", json!({"minReplicaCount": 1, "caCertRef": "ca"})).await;
    team.add_keda_target("lasting", json!({"caCertRef": "ca"})).await;
    team.until("both agents", |state| state.idle() == 2).await;
}

#[tokio::test]
async fn a_quota_that_admits_no_agent_makes_either_scaler_unready_until_it_is_raised() {
    let team = Team::new().await;
    team.set_quota(json!({"pods": "0"})).await;
    team.add_target("web", json!({})).await;
    team.add_keda_target("lasting", json!({})).await;
    for name in ["web", "lasting"] {
        assert!(team.wait_for_reason(name, "Ready", "PodsRefused").await.contains("exceeded quota"));
    }
    team.set_quota(json!({"pods": "5"})).await;
    for name in ["web", "lasting"] {
        team.wait_for_reason(name, "Ready", "Reconciled").await;
    }
}

#[tokio::test]
async fn an_image_that_cannot_be_pulled_makes_either_scaler_unready() {
    let team = Team::new().await;
    let spec = json!({"agentImage": "example.com/missing", "minReplicaCount": 1});
    team.add_target("web", spec.clone()).await;
    team.add_keda_target("lasting", spec).await;
    for name in ["web", "lasting"] {
        assert!(team.wait_for_reason(name, "Ready", "PodsCannotStart").await.contains("ImagePullBackOff"));
        let (_, overview, _) = team.paddock(&["status", name]);
        assert!(overview.contains("Starting ImagePullBackOff"), "{overview}");
    }
}

#[tokio::test]
async fn a_server_that_has_never_answered_is_the_cause_that_agents_are_missing() {
    let team = Team::new().await;
    team.azure.state().outage = Some(Fault::Status(503));
    team.add_target("web", json!({"minReplicaCount": 1})).await;
    for name in ["Ready", "AgentsAvailable"] {
        team.wait_for_reason("web", name, "ServerUnreachable").await;
    }
}

#[tokio::test]
async fn likely_mistakes_are_named_and_stop_no_agent() {
    let team = Team::new().await;
    let spec = json!({"proxyRef": "prox", "caCertRef": "certs", "agentImage": "example.com/own", "capabilities": {"java": "17"}});
    team.add_target("web", spec).await;
    let missing = team.wait_for_reason("web", "SecretMissing", "SecretMissing").await;
    assert!(
        missing.contains("no Secret prox, which spec.proxyRef") && missing.contains("no Secret certs"),
        "{missing}"
    );
    assert!(team.wait_for_reason("web", "TokenExposed", "TokenExposed").await.contains("jobs can read the token"));
    assert!(
        team.wait_for_reason("web", "CapabilityOverwritten", "CapabilityOverwritten").await.contains("JAVA_VERSION")
    );
    team.wait_for_placeholders(1).await;
    team.queue(1, &[], SHORT);
    team.assert_all_done(1).await;

    for name in ["prox", "certs"] {
        team.set_secret(name, json!({})).await;
    }
    team.edit("web", json!({"builtin": {"isolateToken": false}, "capabilities": null})).await;
    let is_clean = |target: &_| {
        ["SecretMissing", "TokenExposed", "CapabilityOverwritten"].iter().all(|it| condition(target, it).is_null())
    };
    team.api.wait(super::TARGET, &team.namespace, "web", is_clean).await;
}

#[tokio::test]
async fn a_near_miss_of_the_tokens_secret_or_key_is_named() {
    let team = Team::new().await;
    team.add_target("secret", json!({"tokenRef": "tokk"})).await;
    team.set_secret("lower", json!({"azp_token": TOKEN})).await;
    team.add_target("key", json!({"tokenRef": "lower"})).await;
    for (name, told) in [("secret", "did you mean tokenRef: token?"), ("key", "has azp_token; rename")] {
        team.wait_for_status(name, |status| status.to_string().contains(told)).await;
    }
}

#[tokio::test]
async fn under_keda_a_refused_or_padded_token_and_a_closed_proxy_are_reported() {
    let team = Team::new().await;
    team.set_secret("wrong", json!({"AZP_TOKEN": "s3cret-wrong"})).await;
    team.set_secret("padded", json!({"AZP_TOKEN": format!("{TOKEN}\r\n")})).await;
    let proxy = team.azure.address().to_string();
    team.set_secret("proxy", json!({"http_proxy": proxy})).await;
    for (name, spec, reason) in [
        ("wrong", json!({"tokenRef": "wrong"}), "TokenRejected"),
        ("padded", json!({"tokenRef": "padded"}), "TokenNotPlain"),
        ("proxied", json!({"proxyRef": "proxy"}), "ProxyNotAllowed"),
    ] {
        team.add_keda_target(name, spec).await;
        team.wait_for_reason(name, "Ready", reason).await;
    }
    team.set_policy(json!({"platformEgress": proxy})).await;
    team.wait_for_reason("proxied", "Ready", "Reconciled").await;
}

#[tokio::test]
async fn the_operator_goes_round_the_proxy_for_each_spelling_that_the_agent_does() {
    let team = Team::new().await;
    for (index, bypass) in ["example.test;127.0.0.1", r"127\.0\.0\.1", "*", "127.0.0.0/8"].into_iter().enumerate() {
        let name = format!("web{index}");
        team.set_secret(&name, json!({"HTTP_PROXY": "192.0.2.1:3128", "no_proxy": bypass})).await;
        team.add_target(&name, json!({"proxyRef": name})).await;
    }
    team.wait_for_placeholders(4).await;
}
