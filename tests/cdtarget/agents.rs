//! The agents' Deployment, from the first write to the last pod.

use serde_json::json;
use testbed::kubelet::Kubelet;
use testbed::{condition, eventually};

use super::*;

fn template(deployment: &Value) -> &Value {
    &deployment["spec"]["template"]
}

#[tokio::test]
async fn a_new_target_costs_eight_writes_and_then_none_even_after_a_restart() {
    let (team, mut operator) = Team::running().await;
    team.set_secret("ca.example.com", json!({"ca.crt": "PEM"})).await;
    // Much of this is respelt or filled in by the API server.
    let sidecar = json!({"name": "cache", "image": "cache", "ports": [{"containerPort": 80}], "readinessProbe": {"httpGet": {"port": 80, "path": "/"}}});
    let spec = json!({
        "ip": ["10.0.0.1"], "proxyRef": "absent", "caCertRef": "ca.example.com", "agentImage": "agent:latest",
        "agentResources": {"requests": {"cpu": "0.5", "memory": "1024Mi"}, "limits": {"cpu": 2}},
        "config": {"url": "https://dev.azure.com/example/", "poolName": "pool", "agentName": "prefix"},
        "podTemplate": {"spec": {"serviceAccountName": "default", "containers": [sidecar], "tolerations": [{"operator": "Exists"}]}},
    });
    team.apply("web", spec, "Reconciled").await;
    team.apply("waiting", json!({"tokenRef": "not-yet"}), "TokenMissing").await;
    team.wait(DEPLOYMENT, "web", |deployment| deployment["status"]["replicas"] == 1).await;
    let writes = team.settled_writes(&operator).await;
    let of_web: Vec<_> =
        writes.iter().filter(|write| write.name.starts_with("web")).map(|write| write.resource.as_str()).collect();
    let expected = "networkpolicies networkpolicies cdtargets configmaps deployments triggerauthentications scaledobjects cdtargets/status";
    assert_eq!((of_web.join(" ").as_str(), writes.len()), (expected, 17), "{writes:#?}");

    operator.restart().await;
    assert_eq!(team.settled_writes(&operator).await, writes);
    assert!(!format!("{}{}", operator.process.log(), operator.metrics().await).contains(TOKEN));
}

#[tokio::test]
async fn a_missing_token_is_created_empty_and_no_agent_starts_until_it_is_filled_in() {
    let (team, _operator) = Team::running().await;
    let target = team.apply("web", json!({"tokenRef": "later", "minReplicaCount": 2}), "TokenMissing").await;
    assert_eq!(condition(&target, "ReconcileSuccess")["status"], "True");
    let secret = team.get("v1/Secret", "later").await;
    assert_eq!((&secret["data"], &secret["metadata"]["ownerReferences"]), (&json!({"AZP_TOKEN": ""}), &Value::Null));
    assert_eq!(team.get(DEPLOYMENT, "web").await["spec"]["replicas"], 0);
    let paused = |scaled: Value| scaled["metadata"]["annotations"]["autoscaling.keda.sh/paused-replicas"].clone();
    assert_eq!(paused(team.get(SCALED_OBJECT, "web").await), "0");

    team.set_secret("later", json!({"AZP_TOKEN": TOKEN})).await;
    team.reason("web", "Reconciled").await;
    let running = team.get(DEPLOYMENT, "web").await;
    assert_eq!((&running["spec"]["replicas"], paused(team.get(SCALED_OBJECT, "web").await)), (&json!(1), Value::Null));

    team.apply("web", json!({"tokenRef": "mistyped", "minReplicaCount": 2}), "TokenMissing").await;
    assert_eq!(team.get(DEPLOYMENT, "web").await["spec"], running["spec"], "agents keep the token that works");
    team.apply("web", json!({"tokenRef": "later", "minReplicaCount": 2}), "Reconciled").await;
    team.set_secret("later", json!({"AZP_TOKEN": "\n"})).await;
    team.reason("web", "TokenMissing").await;
    assert_eq!(team.get(DEPLOYMENT, "web").await["spec"], running["spec"], "running agents are left alone");
}

#[tokio::test]
async fn agents_roll_when_a_secrets_value_changes_and_not_when_its_metadata_does() {
    let (team, operator) = Team::running().await;
    team.apply("web", json!({"proxyRef": "proxy", "caCertRef": "ca"}), "Reconciled").await;
    for (secret, key) in [("token", "AZP_TOKEN"), ("proxy", "PROXY_PW"), ("proxy", "HTTPS_PROXY"), ("ca", "ca.crt")] {
        let before = team.get(DEPLOYMENT, "web").await;
        team.set_secret(secret, json!({key: "new value"})).await;
        team.wait(DEPLOYMENT, "web", |now| template(now) != template(&before)).await;
    }
    team.apply("witness", json!({"tokenRef": "later"}), "TokenMissing").await;
    let before = team.get(DEPLOYMENT, "web").await;
    team.patch("v1/Secret", "token", json!({"metadata": {"labels": {"a": "b"}}, "stringData": {"OTHER": "x"}})).await;
    // One watch brings the changes of all Secrets in order, so an operator that has seen the next has seen that one.
    team.set_secret("later", json!({"AZP_TOKEN": TOKEN})).await;
    team.reason("witness", "Reconciled").await;
    operator.settled().await;
    assert_eq!(template(&team.get(DEPLOYMENT, "web").await), template(&before));
}

#[tokio::test]
async fn every_change_arrives_and_replicas_stay_kedas() {
    let (team, _operator) = Team::running().await;
    team.apply("web", json!({"env": [{"name": "OLD", "value": "1"}], "dnsPolicy": "Default"}), "Reconciled").await;
    let restart = json!({"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": "now"}}});
    team.patch(DEPLOYMENT, "web", json!({"spec": {"replicas": 3, "template": restart}})).await;
    let spec = json!({
        "agentImage": "agent:2", "minReplicaCount": 1, "maxReplicaCount": 7, "imagePullSecrets": [{"name": "pull"}],
        "config": {"url": "https://dev.azure.com/other", "poolName": "second", "workDir": null},
        "podTemplate": {"spec": {"nodeSelector": {"disk": "ssd"}, "automountServiceAccountToken": true}},
    });
    team.apply("web", spec, "Reconciled").await;

    let deployment = team.get(DEPLOYMENT, "web").await;
    let pod = &template(&deployment)["spec"];
    assert_eq!(deployment["spec"]["replicas"], 3);
    assert_eq!(template(&deployment)["metadata"]["annotations"]["kubectl.kubernetes.io/restartedAt"], "now");
    let changed = [
        &pod["containers"][0]["image"],
        &pod["dnsPolicy"],
        &pod["imagePullSecrets"][0]["name"],
        &pod["nodeSelector"]["disk"],
    ];
    assert_eq!(changed, ["agent:2", "ClusterFirst", "pull", "ssd"]);
    assert!(pod["automountServiceAccountToken"] == true && !pod.to_string().contains("OLD"));
    assert_eq!(team.get("v1/ConfigMap", "web-config").await["data"]["AZP_POOL"], "second");
    let scaled = &team.get(SCALED_OBJECT, "web").await["spec"];
    assert_eq!(
        (&scaled["maxReplicaCount"], &scaled["triggers"][0]["metadata"]["poolName"]),
        (&json!(7), &json!("second"))
    );
}

#[tokio::test]
async fn a_changed_selector_replaces_the_deployment_and_the_policies_never_let_go() {
    let (team, _operator) = Team::running().await;
    team.apply("web", json!({"additionalSelector": {"old": "a"}}), "Reconciled").await;
    let (before, fence) =
        (team.patch(DEPLOYMENT, "web", json!({"spec": {"replicas": 2}})).await, team.get(POLICY, "web-pool").await);
    team.wait(TARGET, "web", |target| target["status"]["agents"]["total"] == 2).await;
    team.apply("web", json!({"additionalSelector": {"new": "b"}, "dnsPolicy": "Wrong"}), "OperandDeploymentFailed")
        .await;
    assert_eq!(
        team.get(DEPLOYMENT, "web").await["metadata"]["uid"],
        before["metadata"]["uid"],
        "it stays until a new one can be made"
    );
    team.apply("web", json!({"additionalSelector": {"new": "b"}}), "Reconciled").await;
    let (after, policy) = (team.get(DEPLOYMENT, "web").await, team.get(POLICY, "web-pool").await);
    assert_ne!(after["metadata"]["uid"], before["metadata"]["uid"]);
    assert_eq!(
        (&after["spec"]["replicas"], &template(&after)["metadata"]["labels"]),
        (&json!(2), &json!({"new": "b", "paddock/cdtarget": "web"}))
    );
    assert_eq!((&policy["metadata"]["uid"], &policy["metadata"]["generation"]), (&fence["metadata"]["uid"], &json!(1)));
    assert_eq!(policy["metadata"]["labels"], json!({"new": "b", "paddock/managed": "cdtarget"}));
}

#[tokio::test]
async fn a_template_that_escapes_or_is_misspelt_is_reported_and_removals_still_take_effect() {
    let (team, _operator) = Team::running().await;
    team.apply("web", json!({"ip": ["10.0.0.1"]}), "Reconciled").await;
    let before = team.get(DEPLOYMENT, "web").await;
    let target =
        team.apply("web", json!({"podTemplate": {"metadata": {"labels": {"app": "other"}}}}), "InvalidSpec").await;
    assert!(message(&target, "Ready").starts_with("spec.podTemplate.metadata.labels"));
    team.opens("web", &[]).await;
    let target = team
        .apply("web", json!({"podTemplate": {"spec": {"nodeSelecter": {"a": "b"}}}}), "OperandDeploymentFailed")
        .await;
    assert!(message(&target, "Ready").contains("nodeSelecter"), "{target}");
    assert_eq!(team.get(DEPLOYMENT, "web").await["spec"], before["spec"]);
}

#[tokio::test]
async fn a_new_default_image_waits_until_agents_roll_anyway() {
    let team = Team::on(shared_plane()).await;
    let start = async |image| {
        let variables = [("WATCH_NAMESPACE", team.name.as_str()), ("RELATED_IMAGE_AGENT", image)];
        Operator::start(&team.tenant.kubeconfig, &["--namespace", &team.tenant.system], &variables).await
    };
    let runs =
        |image: &'static str| move |deployment: &Value| template(deployment)["spec"]["containers"][0]["image"] == image;
    let old_release = start("agent:1").await;
    team.apply("web", json!({}), "Reconciled").await;
    let writes = team.settled_writes(&old_release).await;
    drop(old_release);
    let new_release = start("agent:2").await;
    assert_eq!(team.settled_writes(&new_release).await, writes);
    assert!(runs("agent:1")(&team.get(DEPLOYMENT, "web").await));
    assert!(team.tenant.plane.kubectl(&["rollout", "restart", "-n", &team.name, "deployment/web"]).status.success());
    team.wait(DEPLOYMENT, "web", runs("agent:2")).await;
}

#[tokio::test]
async fn the_fence_outlasts_the_agents_of_a_deleted_target() {
    let (team, _operator) = Team::running().await;
    let _kubelet = Kubelet::in_namespace(team.tenant.plane.kube_client().await, &team.name);
    for (name, cascade) in [("background", "Background"), ("foreground", "Foreground")] {
        team.apply(name, json!({"ip": ["10.0.0.1"]}), "Reconciled").await;
        team.wait(TARGET, name, |target| condition(target, "AgentsAvailable")["status"] == "True").await;
        let pods = team.api.list("v1/Pod", &team.name, &format!("app={name}")).await;
        let pod = pods[0]["metadata"]["name"].as_str().unwrap();
        // As good as a job that is still running.
        team.patch("v1/Pod", pod, json!({"metadata": {"finalizers": ["example.com/busy"]}})).await;
        let opened = openings(&team.get(POLICY, name).await);

        team.api.delete_with(TARGET, &team.name, name, json!({"propagationPolicy": cascade})).await;
        team.reason(name, "Deleting").await;
        team.wait("v1/Pod", pod, |pod| !pod["metadata"]["deletionTimestamp"].is_null()).await;
        let stays = |policy: &Value| cascade == "Background" || policy["metadata"]["ownerReferences"].is_null();
        team.wait(POLICY, name, |policy| stays(policy) && openings(policy) == opened).await;

        team.patch("v1/Pod", pod, json!({"metadata": {"finalizers": null}})).await;
        team.api.wait_gone(TARGET, &team.name, name).await;
    }
    eventually("all that was made to go", async || {
        let mut left = Vec::new();
        for kind in [POLICY, DEPLOYMENT, "v1/ConfigMap", SCALED_OBJECT, TRIGGER_AUTH] {
            left.extend(team.api.list(kind, &team.name, "paddock/managed").await);
        }
        if left.is_empty() { Ok(()) } else { Err(format!("{left:?}")) }
    })
    .await;
    assert!(!team.get("v1/Secret", "token").await.is_null());
}

#[tokio::test]
async fn an_edit_that_only_adds_or_removes_an_empty_value_is_applied() {
    let (team, mut operator) = Team::running().await;
    let term = "/affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution/0";
    let claim = "/volumes/0/ephemeral/volumeClaimTemplate/spec";
    let storage = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let plain = json!({
        "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [
            {"topologyKey": "zone", "labelSelector": {"matchLabels": {"app": "db"}}},
        ]}},
        "volumes": [{"name": "cache", "ephemeral": {"volumeClaimTemplate": {"spec": storage}}}],
    });
    let applied = async |pod: &Value| {
        team.apply("web", json!({"podTemplate": {"spec": pod}}), "Reconciled").await;
        team.get(DEPLOYMENT, "web").await["spec"]["template"]["spec"].take()
    };
    applied(&plain).await;
    for (place, field, empty) in [
        (term, "namespaceSelector", json!({})),
        (claim, "storageClassName", json!("")),
        ("", "dnsConfig", json!({})),
        ("/affinity", "nodeAffinity", json!({})),
    ] {
        let mut edited = plain.clone();
        edited.pointer_mut(place).unwrap()[field] = empty;
        let path = format!("{place}/{field}");
        assert!(applied(&edited).await.pointer(&path).is_some(), "{path} was not added");
        assert_eq!(applied(&plain).await.pointer(&path), None, "{path} was not removed");
    }

    let before = team.settled_writes(&operator).await.len();
    operator.restart().await;
    assert_eq!(team.settled_writes(&operator).await[before..], []);
}
