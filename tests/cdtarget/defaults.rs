//! What a policy sets once for all its teams.

use serde_json::json;

use super::*;

fn pem(content: &str) -> String {
    format!("-----BEGIN CERTIFICATE-----\n{content}\n-----END CERTIFICATE-----\n")
}

#[tokio::test]
async fn a_target_takes_what_it_leaves_out_and_gets_copies_of_the_admins_secrets() {
    let (team, operator) = Team::running_under(json!({"platformEgress": "10.5.0.1:3128"})).await;
    let set_admins_secret = async |name: &str, values: Value| {
        let mut secret = team.object("v1/Secret", name, json!({"stringData": values}));
        secret["metadata"]["namespace"] = json!(team.tenant.system);
        team.api.apply(&secret).await;
    };
    set_admins_secret("proxy", json!({"HTTPS_PROXY": "http://me:s3cret@10.5.0.1:3128", "note": "the admin's own"}))
        .await;
    set_admins_secret("ca", json!({"ca.crt": pem("AAAA"), "signer": "-----BEGIN EC PRIVATE KEY-----"})).await;
    let defaults = json!({
        "agentImage": "example.com/agent:1", "agentResources": {"limits": {"memory": "1Gi"}}, "imagePullSecrets": [{"name": "all"}],
        "podTemplate": {"spec": {"nodeSelector": {"pool": "builds", "zone": "a"}}}, "proxyRef": "proxy", "caCertRef": "ca",
    });
    team.api.apply(&team.team_policy("own", json!({"defaults": defaults}))).await;
    team.admins_reason(TEAM_POLICY, "own", ("Ready", "InForce")).await;
    let own = json!({"agentImage": "example.com/own:1", "imagePullSecrets": [{"name": "own"}], "podTemplate": {"spec": {"nodeSelector": {"zone": "b"}}}});
    let target = team.apply("web", own, "Reconciled").await;
    assert_eq!(
        target["status"]["policy"]["defaults"],
        json!(["agentResources", "imagePullSecrets", "podTemplate", "proxyRef", "caCertRef"])
    );
    let template = team.get(DEPLOYMENT, "web").await["spec"]["template"].take();
    let (pod, agent) = (&template["spec"], &template["spec"]["containers"][0]);
    assert_eq!(
        (&agent["image"], &agent["resources"]["limits"]["memory"]),
        (&json!("example.com/own:1"), &json!("1Gi"))
    );
    assert_eq!(
        (&pod["nodeSelector"], &pod["imagePullSecrets"]),
        (&json!({"pool": "builds", "zone": "b"}), &json!([{"name": "all"}, {"name": "own"}]))
    );
    for (copy, key) in [("web-default-proxy", "HTTPS_PROXY"), ("web-default-ca", "ca.crt")] {
        assert!(pod.to_string().contains(copy));
        assert_eq!(Vec::from_iter(team.get("v1/Secret", copy).await["data"].as_object().unwrap().keys()), [key]);
    }
    assert!(team.paddock(&["explain", "web", "https://example.com"]).1.contains("the target's proxy, 10.5.0.1:3128"));

    // In a tie nobody knows whose defaults hold, so the agents keep what they have.
    team.api.apply(&team.team_policy("rival", json!({}))).await;
    team.reason("web", "InvalidPolicy").await;
    assert_eq!(team.get(DEPLOYMENT, "web").await["spec"]["template"], template);
    team.api.delete(TEAM_POLICY, "", &team.admins_name("rival")).await;
    let copied = team.get("v1/Secret", "web-default-ca").await;
    set_admins_secret("ca", json!({"ca.crt": pem("BBBB")})).await;
    team.wait("v1/Secret", "web-default-ca", |it| it["data"] != copied["data"]).await;
    team.wait(DEPLOYMENT, "web", |it| it["spec"]["template"]["metadata"] != template["metadata"]).await;

    team.apply("web", json!({"proxyRef": ""}), "Reconciled").await;
    team.api.wait_gone("v1/Secret", &team.name, "web-default-proxy").await;
    team.api
        .apply(&team.team_policy("own", json!({"defaults": {"agentResources": {"limits": {"memory": "4GB"}}}})))
        .await;
    let broken = team.admins_reason(TEAM_POLICY, "own", ("Ready", "InvalidSpec")).await;
    assert!(message(&broken, "Ready").starts_with("spec.defaults.agentResources.limits.memory"), "{broken}");
    assert!(message(&team.reason("web", "InvalidSpec").await, "Ready").contains("defaults of the admin's policy"));
    assert!(!operator.process.log().contains("s3cret"));
}
