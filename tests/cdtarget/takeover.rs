//! Starting where cdtarget-operator ran.

use std::collections::BTreeMap;

use serde_json::json;
use testbed::kubelet::Kubelet;
use testbed::{condition, eventually, manifests, open_crd, parse_yaml};

use super::*;

fn kind_of(object: &Value) -> String {
    format!("{}/{}", object["apiVersion"].as_str().unwrap(), object["kind"].as_str().unwrap())
}

fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

/// Creates objects as the old operator's field manager, each owned by the target that it names.
async fn restore(team: &Team<'_>, objects: Vec<Value>) -> Vec<Value> {
    let (mut uids, mut restored) = (BTreeMap::new(), Vec::new());
    for mut object in objects {
        let metadata = object["metadata"].as_object_mut().unwrap();
        metadata.retain(|field, _| ["name", "labels", "ownerReferences"].contains(&field.as_str()));
        metadata.insert("namespace".into(), json!(team.name));
        if let Some(owner) = object.pointer_mut("/metadata/ownerReferences/0") {
            owner["uid"] = Value::clone(&uids[owner["name"].as_str().unwrap()]);
        }
        let created = team.api.try_create(&object, "manager").await.unwrap();
        if object["kind"] == "CDTarget" {
            uids.insert(name_of(&created).to_owned(), created["metadata"]["uid"].clone());
        }
        restored.push(created);
    }
    restored
}

/// In the shape that the old operator gives a target `web` with this selector.
fn old_objects(team: &Team, selector: &Value) -> Vec<Value> {
    let owner =
        json!({"apiVersion": "cnad.gofound.nl/v1alpha1", "kind": "CDTarget", "name": "web", "controller": true});
    let owned =
        |kind, name, spec| team.object(kind, name, json!({"metadata": {"ownerReferences": [owner]}, "spec": spec}));
    let open = json!({"podSelector": {"matchLabels": selector}, "egress": [{}]});
    let pod = json!({"metadata": {"labels": selector}, "spec": {"containers": [{"name": "agent", "image": "old"}]}});
    vec![
        team.target("web", json!({"additionalSelector": selector})),
        owned(POLICY, "web", open.clone()),
        owned(POLICY, "web-pool", open),
        owned(DEPLOYMENT, "web", json!({"replicas": 2, "selector": {"matchLabels": selector}, "template": pod})),
    ]
}

#[tokio::test]
async fn what_release_1_8_0_made_is_taken_over_in_place() {
    let Some(file) = testbed::fixture("cdtarget/created-by-1.8.0.yaml") else { return };
    let team = Team::on(shared_plane()).await;
    team.set_secret("cdtarget-token", json!({"AZP_TOKEN": TOKEN})).await;
    let _kubelet = Kubelet::in_namespace(team.tenant.plane.kube_client().await, &team.name);
    let before = restore(&team, parse_yaml(&std::fs::read_to_string(file).unwrap())).await;
    team.patch(DEPLOYMENT, "with-proxy", json!({"spec": {"replicas": 3}})).await;
    let _operator = team.tenant.run(&[]).await;

    for (name, replicas) in [("cdtarget-agent-keda", 1), ("with-proxy", 3)] {
        team.reason(name, "Reconciled").await;
        let selects_our_label =
            |policy: &Value| policy["spec"]["podSelector"]["matchLabels"] == json!({"paddock/cdtarget": name});
        let pool = team.wait(POLICY, &format!("{name}-pool"), selects_our_label).await;
        assert!(openings(&pool).iter().all(|rule| !rule.contains('*')));
        assert_eq!(team.wait(POLICY, name, selects_our_label).await["spec"]["policyTypes"], json!(["Egress"]));

        let deployment = team.get(DEPLOYMENT, name).await;
        let agent = &deployment["spec"]["template"]["spec"]["containers"][0];
        let variables = agent["env"].as_array().unwrap();
        assert_eq!(
            (&deployment["spec"]["replicas"], &agent["lifecycle"]["postStart"]),
            (&json!(replicas), &Value::Null)
        );
        assert_eq!(variables.iter().filter(|variable| variable["name"] == "AZP_URL").count(), 1);
        let events = team.api.events(&team.name, name).await;
        let closed: Vec<_> = events.iter().filter(|event| event["reason"] == "EgressClosed").collect();
        assert!(
            matches!(closed[..], [event] if event["type"] == "Warning" && event["message"].as_str().unwrap().contains("unlistedEgress"))
        );
    }
    for old in before {
        let now = team.get(&kind_of(&old), name_of(&old)).await;
        assert_eq!(now["metadata"]["uid"], old["metadata"]["uid"], "{}", name_of(&old));
        assert!(old["kind"] != "TriggerAuthentication" || now == old, "the pool's own is not ours");
    }
}

#[tokio::test]
async fn old_pods_stay_fenced_and_get_time_to_finish_their_jobs() {
    let team = Team::on(shared_plane()).await;
    let _kubelet = Kubelet::in_namespace(team.tenant.plane.kube_client().await, &team.name);
    let selector = json!({"app": "old"});
    restore(&team, old_objects(&team, &selector)).await;
    team.wait(DEPLOYMENT, "web", |deployment| deployment["status"]["readyReplicas"] == 2).await;
    let busy = name_of(&team.api.list("v1/Pod", &team.name, "app=old").await[0]).to_owned();
    // As good as a job that is still running.
    team.patch("v1/Pod", &busy, json!({"metadata": {"finalizers": ["example.com/busy"]}})).await;
    let bystander = json!({"metadata": {"labels": selector}, "spec": {"containers": [{"name": "db", "image": "db"}]}});
    team.api.create(&team.object("v1/Pod", "database", bystander)).await;
    team.set_policy(json!({})).await;
    team.api.apply(&team.team_policy("moving", json!({"unlistedEgress": "allow"}))).await;
    team.patch(TARGET, "web", json!({"spec": {"agentImage": "missing"}})).await;
    let operator = team.tenant.run(&[]).await;

    team.wait(DEPLOYMENT, "web", |it| it["status"]["replicas"] == 4).await;
    team.wait(TARGET, "web", |target| {
        condition(target, "Ready")["reason"] == "PodsCannotStart"
            && condition(target, "TakingOver")["reason"] == "NewPodsNotReady"
    })
    .await;
    let old = team.api.list("v1/Pod", &team.name, "app=old,!paddock/cdtarget").await;
    assert!(old.len() == 3 && old.iter().all(|pod| pod["metadata"]["deletionTimestamp"].is_null()), "{old:?}");
    team.patch(TARGET, "web", json!({"spec": {"agentImage": "working"}})).await;

    let is_rolled = |it: &Value| {
        it["spec"]["minReadySeconds"].is_null() && it["spec"]["template"].to_string().contains("paddock/cdtarget")
    };
    team.wait(DEPLOYMENT, "web", |deployment| is_rolled(deployment) && deployment["status"]["updatedReplicas"] == 2)
        .await;
    let deletions: Vec<_> = team
        .tenant
        .writes()
        .await
        .into_iter()
        .filter(|write| write.resource == "pods")
        .map(|write| write.name)
        .collect();
    assert!(deletions.contains(&busy) && !deletions.contains(&"database".into()), "{deletions:?}");
    operator.settled().await;
    team.wait(TARGET, "web", |target| condition(target, "TakingOver")["status"] == "True").await;
    let pool = team.get(POLICY, "web-pool").await;
    assert_eq!(
        (&pool["spec"]["podSelector"]["matchLabels"], openings(&pool).last().unwrap().as_str()),
        (&selector, "* on *")
    );
    assert!(team.api.events(&team.name, "web").await.iter().all(|event| event["reason"] != "EgressClosed"));

    team.patch("v1/Pod", &busy, json!({"metadata": {"finalizers": null}})).await;
    team.wait(POLICY, "web-pool", |pool| {
        pool["spec"]["podSelector"]["matchLabels"] == json!({"paddock/cdtarget": "web"})
    })
    .await;
    assert_eq!(team.get(DEPLOYMENT, "web").await["spec"]["selector"]["matchLabels"], selector);

    team.api.delete(TEAM_POLICY, "", &team.admins_name("moving")).await;
    eventually("the warning", async || {
        team.api
            .events(&team.name, "web")
            .await
            .into_iter()
            .find(|event| event["reason"] == "EgressClosed")
            .ok_or_else(String::new)
    })
    .await;
}

#[tokio::test]
async fn targets_stored_under_a_looser_crd_stall_alone_and_release_the_namespace() {
    let plane = ControlPlane::start().await;
    plane.admin().apply_all(&[open_crd("cnad.gofound.nl", "v1alpha1", "CDTarget", "cdtargets")]).await;
    let team = Team::on(&plane).await;
    let mut objects = old_objects(&team, &json!({}));
    objects.pop();
    objects.push(team.target("malformed", json!({"ip": "10.0.0.1"})));
    restore(&team, objects).await;
    team.api.apply_all(&manifests(&["--only=crds"])).await;
    team.wait_until_refused(TARGET, &team.target("probe", json!({"additionalSelector": {}}))).await;
    let status = json!({"status": {"queuedJobs": 0}});
    let is_older_server = team.api.try_patch(TARGET, &team.name, "web/status", &status).await.is_err();
    let _operator = team.tenant.run(&[]).await;

    if is_older_server {
        let events = team.events(&team.name, "web", "StatusNotWritten").await;
        assert!(events[0]["message"].as_str().unwrap().contains("not ready: spec.additionalSelector"), "{events:?}");
    } else {
        assert!(message(&team.reason("web", "InvalidSpec").await, "Ready").starts_with("spec.additionalSelector"));
    }
    for policy in ["web", "web-pool"] {
        assert_eq!(
            team.get(POLICY, policy).await["spec"]["podSelector"]["matchLabels"],
            json!({"paddock/cdtarget": "web"})
        );
    }
    let malformed = team.reason("malformed", "InvalidSpec").await;
    assert!(
        message(&malformed, "Ready").starts_with("spec.ip:") && condition(&malformed, "Stalled")["status"] == "True"
    );
    team.apply("sound", json!({}), "Reconciled").await;
}
