//! Templates, overrides, drift, retained fields and adoption.

use serde_json::{Value, json};
use testbed::federation::{CONFIG, Federation, MEMBERS, Scope, federated, on, summary};
use testbed::{eventually, fixture, parse_yaml};

use super::{CONFIG_MAP, DEPLOYMENT, MANAGED, config_map, copy, deployment, event, is_managed, patch_as, pod_template};

in_both_scopes!(
    upstreams_sample_propagates,
    drift_is_repaired_and_a_restart_writes_nothing,
    updates_keep_what_the_member_set,
    existing_objects_are_adopted_only_when_allowed,
    faults_stay_with_their_own_cluster,
);

async fn upstreams_sample_propagates(scope: Scope) {
    let Some(folder) = fixture("kubefed/sample1") else { return };
    let federation = Federation::start(scope).await;
    let (host, namespace) = (&federation.host, federation.namespace.as_str());
    let read = |name: &str| {
        let text = std::fs::read_to_string(folder.join(format!("federated{name}.yaml"))).unwrap();
        parse_yaml(&text.replace("test-namespace", namespace)).remove(0)
    };
    let mut kinds = vec!["ConfigMap", "Deployment", "Job", "Secret", "Service", "ServiceAccount", "Ingress"];
    if scope == Scope::Cluster {
        federation.kubefedctl(&["enable", "clusterrolebindings"]).await;
        host.apply(&read("namespace")).await;
        kinds.extend(["ClusterRole", "ClusterRoleBinding"]);
    }
    for kind in &kinds {
        let object = read(&kind.to_lowercase());
        eventually(kind, async || host.try_create(&object, "test").await.map_err(|refusal| refusal.message)).await;
    }
    for kind in kinds {
        let expected = match kind {
            "Ingress" => "CheckClusters cluster1=CreationFailed cluster2=CreationFailed",
            _ => "True cluster1 cluster2",
        };
        let within = if kind.starts_with("Cluster") { "" } else { namespace };
        host.wait(&federated(kind), within, &format!("test-{}", kind.to_lowercase()), |it| summary(it) == expected)
            .await;
    }
    for (member, replicas, image) in [(0, 3, "nginx"), (1, 5, "nginx:1.17.0-alpine")] {
        let spec = &copy(&federation, member, DEPLOYMENT, "test-deployment").await["spec"];
        assert_eq!(
            (&spec["replicas"], &spec["template"]["spec"]["containers"][0]["image"]),
            (&json!(replicas), &json!(image))
        );
    }
    assert_eq!(copy(&federation, 1, CONFIG_MAP, "test-configmap").await["data"], json!({"foo": "bar"}));
    assert_eq!(copy(&federation, 1, "batch/v1/Job", "test-job").await["spec"]["parallelism"], 2);
    if scope == Scope::Cluster {
        let record =
            host.get("core.kubefed.io/v1alpha1/ClusterPropagatedVersion", "", "clusterrole-test-clusterrole").await;
        assert_eq!(record.unwrap()["status"]["clusterVersions"][1]["clusterName"], "cluster2");
    }

    // The one change that Kubernetes itself requires.
    let backend = json!({"service": {"name": "test-service", "port": {"number": 80}}});
    let mut spec = read("ingress")["spec"].take();
    spec["template"]["spec"]["rules"][0]["http"]["paths"][0] =
        json!({"pathType": "ImplementationSpecific", "backend": backend});
    federation.federate("Ingress", "test-ingress", spec).await;
    federation.propagated("Ingress", "test-ingress").await;
}

async fn drift_is_repaired_and_a_restart_writes_nothing(scope: Scope) {
    let mut federation = Federation::start(scope).await;
    let (member, namespace) = (federation.members[0].clone(), federation.namespace.clone());
    let service = json!({"template": {"spec": {"ports": [{"port": 80}]}}, "placement": on(&MEMBERS)});
    let objects = [("ConfigMap", config_map("1", &MEMBERS)), ("Deployment", deployment(0)), ("Service", service)];
    for (kind, spec) in &objects {
        federation.federate(kind, "web", spec.clone()).await;
        federation.propagated(kind, "web").await;
    }
    assert_eq!(federation.member_writes(1).await.iter().filter(|write| write.name == "web").count(), 3);
    let settled = federation.member_writes(1).await;

    for edit in [
        json!({"data": {"v": "edited"}}),
        json!({"data": {"extra": "1"}}),
        json!({"metadata": {"labels": {MANAGED: null}}}),
    ] {
        patch_as(&member, "kubectl-edit", CONFIG_MAP, &namespace, "web", edit).await;
        member.wait(CONFIG_MAP, &namespace, "web", |it| it["data"] == json!({"v": "1"}) && is_managed(it)).await;
    }
    member.patch(DEPLOYMENT, &namespace, "web", json!({"metadata": {"labels": {"app": "other"}}})).await;
    member.wait(DEPLOYMENT, &namespace, "web", |it| it["metadata"]["labels"]["app"] == "web").await;
    member.delete(CONFIG_MAP, &namespace, "web").await;
    member.wait(CONFIG_MAP, &namespace, "web", is_managed).await;

    // Neither a member's own changes nor another cluster's override are a reason to write.
    let address = json!({"status": {"conditions": []}, "metadata": {"annotations": {"example.com/seen": "1"}}});
    let seen = federation.members[1].patch("v1/Service", &namespace, "web", address).await;
    let version = format!("rv:{}", seen["metadata"]["resourceVersion"].as_str().unwrap());
    let record = "core.kubefed.io/v1alpha1/PropagatedVersion";
    federation
        .host
        .wait(record, &namespace, "service-web", |it| it["status"]["clusterVersions"][1]["version"] == version)
        .await;
    let mut scaled = deployment(0);
    scaled["overrides"] =
        json!([{"clusterName": "cluster1", "clusterOverrides": [{"path": "/spec/paused", "value": true}]}]);
    federation.federate("Deployment", "web", scaled).await;
    federation.propagated("Deployment", "web").await;
    assert_eq!(federation.member_writes(1).await, settled);

    let before = [federation.member_writes(0).await, settled];
    federation.control_plane.process.signal("KILL");
    // Only a pass over each object by the new process brings its status back.
    for (kind, _) in &objects {
        federation
            .host
            .patch(&federated(kind), &namespace, "web/status", json!({"status": {"observedGeneration": 0}}))
            .await;
    }
    federation.control_plane.restart().await;
    for (kind, _) in &objects {
        federation.propagated(kind, "web").await;
    }
    assert_eq!([federation.member_writes(0).await, federation.member_writes(1).await], before);
}

async fn updates_keep_what_the_member_set(scope: Scope) {
    const CLAIM: &str = "v1/PersistentVolumeClaim";
    let federation = Federation::start(scope).await;
    let (member, namespace) = (&federation.members[0], federation.namespace.as_str());
    federation.kubefedctl(&["enable", "persistentvolumeclaims"]).await;
    let placed = |template: Value| json!({"template": template, "placement": on(&MEMBERS)});
    let mut job_pod = pod_template();
    job_pod["spec"]["restartPolicy"] = json!("Never");
    let mut autoscaled = deployment(0);
    autoscaled["retainReplicas"] = json!(true);
    let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let mut objects = [
        ("Service", placed(json!({"spec": {"type": "NodePort", "ports": [{"port": 80}]}}))),
        ("Job", placed(json!({"spec": {"template": job_pod}}))),
        ("PersistentVolumeClaim", placed(json!({"spec": claim}))),
        ("Deployment", autoscaled),
        ("ConfigMap", config_map("1", &MEMBERS)),
    ];
    for (kind, spec) in &mut objects {
        spec["template"]["metadata"]["annotations"] = json!({"example.com/old": "1"});
        federation.federate(kind, "web", spec.clone()).await;
        federation.propagated(kind, "web").await;
    }
    let service = copy(&federation, 0, "v1/Service", "web").await;
    assert_eq!(service["metadata"]["annotations"]["example.com/old"], "1");
    patch_as(member, "kubectl-patch", CLAIM, namespace, "web", json!({"spec": {"volumeName": "bound"}})).await;
    patch_as(member, "kubectl", DEPLOYMENT, namespace, "web/scale", json!({"spec": {"replicas": 1}})).await;
    let rule = json!({"metadata": {"annotations": {"kubefed.io/member-adds": "/data"}}});
    federation.host.patch(&federated("ConfigMap"), namespace, "web", rule).await;
    let injected =
        json!({"metadata": {"labels": {"team": "a"}, "finalizers": ["example.com/x"]}, "data": {"ca": "pem"}});
    patch_as(member, "ca-injector", CONFIG_MAP, namespace, "web", injected).await;

    for (kind, spec) in &mut objects {
        spec["template"]["metadata"]["annotations"] = json!({"example.com/new": "2"});
        federation.federate(kind, "web", spec.clone()).await;
        federation.propagated(kind, "web").await;
    }
    assert_eq!(copy(&federation, 0, "v1/Service", "web").await["spec"], service["spec"]);
    assert_eq!(copy(&federation, 0, CLAIM, "web").await["spec"]["volumeName"], "bound");
    assert_eq!(copy(&federation, 0, DEPLOYMENT, "web").await["spec"]["replicas"], 1);
    let config_map = copy(&federation, 0, CONFIG_MAP, "web").await;
    assert_eq!(config_map["data"], json!({"v": "1", "ca": "pem"}));
    assert_eq!(config_map["metadata"]["labels"], json!({"team": "a", MANAGED: "true"}));
    assert_eq!(config_map["metadata"]["finalizers"], json!(["example.com/x"]));
    let annotations = &copy(&federation, 0, "batch/v1/Job", "web").await["metadata"]["annotations"];
    assert_eq!((&annotations["example.com/old"], &annotations["example.com/new"]), (&Value::Null, &json!("2")));
}

async fn existing_objects_are_adopted_only_when_allowed(scope: Scope) {
    let federation = Federation::start(scope).await;
    let (member, namespace) = (&federation.members[0], federation.namespace.as_str());
    let existing = async |name: &str, labels: Value| {
        let metadata = json!({"namespace": namespace, "name": name, "labels": labels});
        let data = json!({"v": "1", "theirs": "1"});
        let made =
            member.create(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})).await;
        federation.federate("ConfigMap", name, config_map("1", &MEMBERS)).await;
        made
    };
    let original = existing("adopted", json!({})).await;
    federation.propagated("ConfigMap", "adopted").await;
    let adopted = copy(&federation, 0, CONFIG_MAP, "adopted").await;
    assert_eq!((&adopted["data"], &adopted["metadata"]["uid"]), (&json!({"v": "1"}), &original["metadata"]["uid"]));
    // A field that its first owner had set too goes when the template drops it.
    federation
        .federate("ConfigMap", "adopted", json!({"template": {"data": {"w": "1"}}, "placement": on(&MEMBERS)}))
        .await;
    member.wait(CONFIG_MAP, namespace, "adopted", |it| it["data"] == json!({"w": "1"})).await;

    let protected = existing("protected", json!({MANAGED: "false"})).await;
    federation.reports("ConfigMap", "protected", "CheckClusters cluster1=ManagedLabelFalse cluster2").await;

    let settings = json!({"spec": {"syncController": {"adoptResources": "Disabled"}}});
    federation.host.patch(CONFIG, &federation.system, "kubefed", settings).await;
    eventually("the new settings to be read", async || {
        let log = federation.control_plane.process.log();
        if log.matches("starting with the KubeFedConfig").count() == 2 { Ok(()) } else { Err(log) }
    })
    .await;
    let left = existing("left", json!({})).await;
    federation.reports("ConfigMap", "left", "CheckClusters cluster1=AlreadyExists cluster2").await;

    for (name, untouched) in [("protected", protected), ("left", left)] {
        federation.host.delete(&federated("ConfigMap"), namespace, name).await;
        federation.host.wait_gone(&federated("ConfigMap"), namespace, name).await;
        assert_eq!(copy(&federation, 0, CONFIG_MAP, name).await, untouched);
    }
}

async fn faults_stay_with_their_own_cluster(scope: Scope) {
    let federation = Federation::start(scope).await;
    let with_override = |path: &str, value: Value| {
        let mut spec = deployment(0);
        spec["template"]["metadata"]["finalizers"] = json!(["example.com/dropped"]);
        spec["overrides"] = json!([{"clusterName": "cluster2", "clusterOverrides": [{"path": path, "value": value}]}]);
        spec
    };
    let renamed = json!({"name": "other", "namespace": federation.namespace});
    federation.federate("Deployment", "web", with_override("/metadata", renamed)).await;
    federation.reports("Deployment", "web", "CheckClusters cluster1 cluster2=ApplyOverridesFailed").await;
    assert_eq!(federation.members[1].list(DEPLOYMENT, &federation.namespace, "").await, Vec::<Value>::new());
    event(&federation, "web", "FinalizersNotSupported").await;

    federation.federate("Deployment", "web", deployment(0)).await;
    federation.propagated("Deployment", "web").await;
    let before = copy(&federation, 1, DEPLOYMENT, "web").await;
    let selector = json!({"matchExpressions": [{"key": "app", "operator": "Exists"}]});
    federation.federate("Deployment", "web", with_override("/spec/selector", selector)).await;
    federation.reports("Deployment", "web", "CheckClusters cluster1 cluster2=UpdateFailed").await;
    assert!(event(&federation, "web", "UpdateInClusterFailed").await.contains("field is immutable"));
    assert_eq!(copy(&federation, 1, DEPLOYMENT, "web").await["metadata"]["uid"], before["metadata"]["uid"]);
}
