//! KEDA's objects, and life without KEDA.

use std::path::Path;
use std::process::Command;

use serde_json::json;
use testbed::compatibility::data;
use testbed::{built, condition, keda_crds, manifests, parse_yaml};

use super::*;

#[tokio::test]
async fn targets_on_one_pool_with_any_name_each_use_their_own_token() {
    let (team, _operator) = Team::running().await;
    team.set_secret("other", json!({"AZP_TOKEN": "other"})).await;
    let config = json!({"url": "https://dev.azure.com/example/", "poolName": "Linux Agents (EU)"});
    team.apply("one", json!({"config": config}), "Reconciled").await;
    team.apply("two", json!({"config": config, "tokenRef": "other", "triggerMeta": {"jobsToFetch": "50", "scaleOnInFlight": "false"}}), "Reconciled").await;
    let trigger = async |name| team.get(SCALED_OBJECT, name).await["spec"]["triggers"][0].clone();
    for (name, secret) in [("one", "token"), ("two", "other")] {
        let authentication =
            team.get(TRIGGER_AUTH, trigger(name).await["authenticationRef"]["name"].as_str().unwrap()).await;
        assert_eq!(
            authentication["spec"]["secretTargetRef"],
            json!([{"parameter": "personalAccessToken", "name": secret, "key": "AZP_TOKEN"}])
        );
        assert_eq!(authentication["metadata"]["ownerReferences"][0]["name"], name);
    }
    let pool = "Linux Agents (EU)";
    let ours = json!({"poolName": pool, "organizationURLFromEnv": "AZP_URL", "scaleOnInFlight": "true", "fetchUnfinishedJobsOnly": "true"});
    let theirs =
        json!({"poolName": pool, "organizationURLFromEnv": "AZP_URL", "scaleOnInFlight": "false", "jobsToFetch": "50"});
    assert_eq!((&trigger("one").await["metadata"], &trigger("two").await["metadata"]), (&ours, &theirs));
    assert_eq!(team.get("v1/ConfigMap", "one-config").await["data"]["AZP_URL"], "https://dev.azure.com/example");
}

#[tokio::test]
async fn long_names_fit_kubernetes_and_kedas_limits() {
    let (team, _operator) = Team::running().await;
    for length in [55, 253] {
        let name = format!("{length}{}", "n".repeat(length))[..length].to_owned();
        team.apply(&name, json!({}), "Reconciled").await;
        let scaled = team.api.list(SCALED_OBJECT, &team.name, &format!("app={}", &name[..20])).await.remove(0);
        let autoscaler = &scaled["spec"]["advanced"]["horizontalPodAutoscalerConfig"]["name"];
        assert!([&scaled["metadata"]["name"], autoscaler].iter().all(|name| name.as_str().unwrap().len() <= 63));
        assert_eq!(scaled["spec"]["scaleTargetRef"]["name"], name);
    }
}

/// A strict apply also refuses a field that the schema does not know, which the API server would otherwise drop.
#[tokio::test]
async fn the_schemas_of_old_and_new_keda_take_all_that_we_write() {
    let Some(_) = testbed::fixture("keda") else { return };
    let inputs = ["keda", "pod-names"].map(|name| data(&format!("render/inputs/{name}.yaml")));
    let mut render = Command::new(built("paddock"));
    let output = render.arg("render").args(inputs.iter().flat_map(|file| [Path::new("-f"), file])).output().unwrap();
    let mut objects = parse_yaml(std::str::from_utf8(&output.stdout).unwrap());
    objects.retain(|object| object["apiVersion"] == "keda.sh/v1alpha1");
    assert_eq!(objects.len(), 16);

    let old = ControlPlane::start().await;
    old.admin().apply_all(&keda_crds("2.12")).await;
    for api in [old.admin(), shared_plane().admin()] {
        let namespace = api.namespace("keda").await;
        for object in &mut objects {
            object["metadata"]["namespace"] = json!(namespace);
            api.apply(object).await;
        }
        let mut misspelt = objects[0].clone();
        misspelt["spec"]["misspelt"] = json!(true);
        assert!(api.try_apply(&misspelt).await.is_err(), "the CRD takes any content");
    }
}

#[tokio::test]
async fn without_keda_agents_run_and_scaling_starts_when_it_is_installed() {
    let plane = ControlPlane::start().await;
    plane.admin().apply_all(&manifests(&["--only=crds"])).await;
    let team = Team::on(&plane).await;
    let _operator = team.tenant.run(&[]).await;
    let target = team.apply("web", json!({"minReplicaCount": 0}), "Reconciled").await;
    assert_eq!(condition(&target, "Scaling")["reason"], "KedaNotInstalled");
    assert_eq!(team.get(DEPLOYMENT, "web").await["spec"]["replicas"], 1);
    team.apply("web", json!({"minReplicaCount": 3}), "Reconciled").await;
    assert_eq!(team.get(DEPLOYMENT, "web").await["spec"]["replicas"], 3);

    team.api.apply_all(&keda_crds("2.12")).await;
    team.wait(TARGET, "web", |target| condition(target, "Scaling")["reason"] == "Keda").await;
    assert_eq!(team.get(SCALED_OBJECT, "web").await["spec"]["minReplicaCount"], 3);

    let release = json!({"metadata": {"labels": {"app.kubernetes.io/version": "2.20.1"}}});
    team.api.patch("apiextensions.k8s.io/v1/CustomResourceDefinition", "", "scaledobjects.keda.sh", release).await;
    team.wait(TARGET, "web", |target| condition(target, "Scaling")["reason"] == "KedaStopsBusyAgents").await;
}
