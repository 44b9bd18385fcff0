//! What runs in a member is neither deleted, rerun nor restarted without cause.

use serde_json::json;
use testbed::federation::{Federation, Line, MEMBERS, Scope, federated, on};
use testbed::{eventually, parse_yaml};

use super::scheduling::{judged, members_run, prefer};
use super::{DEPLOYMENT, copy, deployment, patch_as, pod_template, refused, round_trip, status_row, words};

const JOB: &str = "batch/v1/Job";

#[tokio::test]
async fn a_member_that_returns_after_a_failover_keeps_its_deployment() {
    // Sync sees the member return well before the scheduler acts on it.
    let delays = json!({"controllerDuration": {"availableDelay": "2s", "unavailableDelay": "200ms"}});
    let federation = Federation::start_with(Scope::Namespaced, delays).await;
    federation.federate("Deployment", "web", deployment(0)).await;
    prefer(&federation, json!({"totalReplicas": 6, "rebalance": true})).await;
    members_run(&federation, DEPLOYMENT, &[3, 3]).await;
    let before = copy(&federation, 1, DEPLOYMENT, "web").await;

    federation.set_line(1, Line::Down);
    members_run(&federation, DEPLOYMENT, &[6]).await;
    federation.set_line(1, Line::Open);
    members_run(&federation, DEPLOYMENT, &[3, 3]).await;
    assert_eq!(copy(&federation, 1, DEPLOYMENT, "web").await["metadata"]["uid"], before["metadata"]["uid"]);
}

#[tokio::test]
async fn a_job_that_its_member_cleans_up_runs_once_for_each_template() {
    let mut federation = Federation::start(Scope::Namespaced).await;
    let kubelet = federation.kubelet(0).await;
    for (runs, image) in [(1, "migrate:1"), (2, "migrate:2")] {
        let mut pod = pod_template();
        pod["spec"] =
            json!({"restartPolicy": "Never", "containers": [{"name": "job", "image": image, "args": ["true"]}]});
        let template = json!({"spec": {"ttlSecondsAfterFinished": 1, "template": pod}});
        federation.federate("Job", "once", json!({"template": template, "placement": on(&["cluster1"])})).await;
        eventually("a run", async || (kubelet.history().created.len() >= runs).then_some(()).ok_or_else(String::new))
            .await;
        federation.members[0].wait_gone(JOB, &federation.namespace, "once").await;
        round_trip(&federation).await;

        federation.control_plane.kill().await;
        let forget = json!({"status": {"observedGeneration": 0}});
        federation.host.patch(&federated("Job"), &federation.namespace, "once/status", forget).await;
        federation.control_plane.restart().await;
        federation.reports("Job", "once", "True cluster1").await;
        let writes = federation.member_writes(0).await;
        assert_eq!(writes.iter().filter(|write| write.resource == "jobs").count(), runs, "{writes:?}");
        federation.has_condition("Job", "once", "Healthy", "Healthy").await;
    }
}

#[tokio::test]
async fn a_deployment_with_an_autoscaler_is_federated_with_retain_replicas() {
    let federation = Federation::start(Scope::Namespaced).await;
    let (host, namespace) = (&federation.host, federation.namespace.as_str());
    for name in ["scaled", "fixed"] {
        let metadata = json!({"namespace": namespace, "name": name});
        let spec = deployment(0)["template"]["spec"].take();
        host.create(&json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec})).await;
    }
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "scaled"});
    host.create(&json!({
        "apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler",
        "metadata": {"namespace": namespace, "name": "any"}, "spec": {"scaleTargetRef": target, "maxReplicas": 9},
    }))
    .await;
    let printed = federation.kubefedctl(&words(&format!("federate ns {namespace} --contents -o yaml"))).await;
    let objects = parse_yaml(&printed);
    let retains = |name: &str| {
        objects.iter().find(|it| it["metadata"]["name"] == name).unwrap()["spec"]["retainReplicas"] == true
    };
    assert_eq!((retains("scaled"), retains("fixed")), (true, false));

    federation.kubefedctl(&words(&format!("federate deploy scaled -n {namespace}"))).await;
    federation.propagated("Deployment", "scaled").await;
    let scale = json!({"spec": {"replicas": 1}});
    patch_as(&federation.members[0], "kube-controller-manager", DEPLOYMENT, namespace, "scaled/scale", scale).await;
    round_trip(&federation).await;
    assert_eq!(copy(&federation, 0, DEPLOYMENT, "scaled").await["spec"]["replicas"], 1);
}

#[tokio::test]
async fn a_restart_in_a_member_rolls_its_pods_once() {
    const MARK: &str = "/spec/template/metadata/annotations/kubectl.kubernetes.io~1restartedAt";
    let federation = Federation::start(Scope::Namespaced).await;
    federation.federate("Deployment", "web", deployment(0)).await;
    federation.propagated("Deployment", "web").await;
    let restart = ["-n", &federation.namespace, "rollout", "restart", "deployment/web"];
    assert!(federation.clusters.members[0].kubectl(&restart).status.success());
    round_trip(&federation).await;
    let restarted = copy(&federation, 0, DEPLOYMENT, "web").await["spec"]["template"].take();

    federation.federate("Deployment", "web", deployment(1)).await;
    federation.propagated("Deployment", "web").await;
    let scaled = copy(&federation, 0, DEPLOYMENT, "web").await;
    assert!(scaled.pointer(MARK).is_some() && scaled["spec"]["template"] == restarted, "{scaled}");
}

#[tokio::test]
async fn a_drained_member_gives_up_replicas_only_as_others_are_ready() {
    let federation = Federation::start(Scope::Namespaced).await;
    let (first, _second) = (federation.kubelet(0).await, federation.kubelet(1).await);
    federation.federate("Deployment", "web", deployment(0)).await;
    prefer(&federation, json!({"totalReplicas": 4, "rebalance": true})).await;
    members_run(&federation, DEPLOYMENT, &[2, 2]).await;
    federation.kubefedctl(&words("wait deploy/web")).await;

    // From here on no new pod gets ready in the first member.
    drop(first);
    refused(&federation, "drain cluster2 --timeout 1s", "has 2 replica(s) in cluster2").await;
    members_run(&federation, DEPLOYMENT, &[4, 2]).await;
    round_trip(&federation).await;
    assert_eq!(copy(&federation, 1, DEPLOYMENT, "web").await["spec"]["replicas"], 2);

    let _first = federation.kubelet(0).await;
    assert!(federation.kubefedctl(&words("drain cluster2 --timeout 2m")).await.ends_with("cluster2 is drained\n"));
    assert_eq!(copy(&federation, 0, DEPLOYMENT, "web").await["status"]["readyReplicas"], 4);
    assert_eq!(copy(&federation, 1, DEPLOYMENT, "web").await["spec"]["replicas"], 0);
    federation.kubefedctl(&words("uncordon cluster2")).await;
    members_run(&federation, DEPLOYMENT, &[2, 2]).await;
}

#[tokio::test]
async fn a_cordoned_member_keeps_what_it_runs_and_takes_nothing_new() {
    let federation = Federation::start(Scope::Namespaced).await;
    let _kubelets = (federation.kubelet(0).await, federation.kubelet(1).await);
    federation.federate("Deployment", "web", deployment(0)).await;
    prefer(&federation, json!({"totalReplicas": 2, "rebalance": true})).await;
    members_run(&federation, DEPLOYMENT, &[1, 1]).await;
    federation.kubefedctl(&words("cordon cluster2")).await;
    round_trip(&federation).await;

    prefer(&federation, json!({"totalReplicas": 4, "rebalance": true})).await;
    judged(&federation, "Scheduled", "cluster1=3, cluster2=1").await;
    federation.federate("Deployment", "new", deployment(0)).await;
    federation.reports("Deployment", "new", "True cluster1").await;
    assert!(status_row(&federation, "deploy new", "cluster2 Cordoned").await.contains("uncordon cluster2"));
    refused(&federation, "cordon cluster3", "cluster3").await;

    federation.kubefedctl(&["uncordon", MEMBERS[1]]).await;
    federation.propagated("Deployment", "new").await;
    members_run(&federation, DEPLOYMENT, &[2, 2]).await;
}
