//! `paddock doctor`, on an install that is broken in one way after another.

use std::net::TcpListener;
use std::path::Path;

use serde_json::{Value, json};
use testbed::dns::DnsServer;
use testbed::kubelet::Kubelet;
use testbed::{Api, ControlPlane, Scratch, built, eventually, free_port, manifests, open_crd, shared_plane};
use tokio::process::Command;

use super::{DEPLOYMENT, POLICY, run_as_deployed, sample_target, text};

const SYSTEM: &str = "paddock-system";
const CILIUM_POLICY: &str = "cilium.io/v2/CiliumNetworkPolicy";
const CRD: &str = "apiextensions.k8s.io/v1/CustomResourceDefinition";

/// Each finding as `RESULT CHECK: MESSAGE FIX`. The exit code must say whether one is an error.
async fn doctor(kubeconfig: &Path, flags: &[&str]) -> Vec<String> {
    let mut paddock = Command::new(built("paddock"));
    let output =
        paddock.args(["doctor", "-o", "json"]).args(flags).env("KUBECONFIG", kubeconfig).output().await.unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    let line = |it: &Value| {
        format!("{} {}: {} {}", text(&it["result"]), text(&it["check"]), text(&it["message"]), text(&it["fix"]))
    };
    let lines: Vec<_> = report["findings"].as_array().unwrap().iter().map(line).collect();
    assert_eq!(output.status.success(), !lines.iter().any(|line| line.starts_with("error")), "{lines:#?}");
    lines
}

/// Waits for a finding that starts with `verdict` and holds `detail`.
async fn finds(plane: &ControlPlane, verdict: &str, detail: &str) {
    eventually(verdict, async || {
        let lines = doctor(&plane.admin_kubeconfig(), &[]).await;
        let is_there = lines.iter().any(|line| line.starts_with(verdict) && line.contains(detail));
        if is_there { Ok(()) } else { Err(lines.join("\n")) }
    })
    .await;
}

/// A DNS Service with one running pod, which listens on `port`.
async fn add_name_server(api: &Api, namespace: &str, address: &str, port: u16) {
    api.ensure_namespace(namespace).await;
    let labels = json!({"k8s-app": "kube-dns"});
    let metadata = json!({"namespace": namespace, "name": "dns", "labels": labels});
    let service = json!({"selector": labels, "ports": [{"port": 53, "protocol": "UDP", "targetPort": "dns"}]});
    let container = json!({"name": "dns", "image": "dns", "ports": [{"name": "dns", "containerPort": port}]});
    api.create(&json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": service})).await;
    api.create(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": [container]}}))
        .await;
    api.patch("v1/Pod", namespace, "dns/status", json!({"status": {"podIP": address}})).await;
}

#[tokio::test]
async fn each_fault_of_an_install_is_named_with_its_fix() {
    let plane = &ControlPlane::start().await;
    let api = plane.admin();
    let set_policy =
        async |data: Value| api.patch("v1/ConfigMap", SYSTEM, "cdtarget-ports", json!({"data": data})).await;
    finds(plane, "error CRDs", "cdtargets.cnad.gofound.nl").await;
    finds(plane, "error Operator", "no Deployment paddock").await;

    api.apply_all(&manifests(&[])).await;
    plane.start_controller_manager(testbed::USUAL_CONTROLLERS);
    finds(plane, "error Operator", "no ready replica").await;
    finds(plane, "error Policy", "does not exist").await;
    let kubelet = Kubelet::in_namespace(plane.kube_client().await, SYSTEM);
    finds(plane, "error Operator", "Lease").await;
    let _operator = run_as_deployed(plane, &api.get(DEPLOYMENT, SYSTEM, "paddock").await.unwrap()).await;
    finds(plane, "warning DNS", "No running DNS pod").await;
    add_name_server(&api, "dns-system", "10.244.7.2", 5353).await;
    finds(plane, "error DNS", "at 10.244.7.2:5353. Add them to platformEgress").await;
    set_policy(json!({"platformEgress": "10.244.0.0/16:5353"})).await;
    finds(plane, "ok DNS", "10.244.7.2:5353").await;
    add_name_server(&api, "kube-system", "10.244.0.2", 53).await;
    finds(plane, "ok Policy", "is valid").await;
    let mut healthy = doctor(&plane.admin_kubeconfig(), &[]).await;
    assert!(healthy.pop().unwrap().starts_with("skipped Network plugin"));
    assert!(healthy.len() == 8 && healthy.iter().all(|line| line.starts_with("ok ")), "{healthy:#?}");

    let container = json!({"name": "cache", "image": "cache", "args": ["-localip", "169.254.20.10,10.96.0.10"]});
    let labels = json!({"k8s-app": "node-local-dns"});
    let spec = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": {"containers": [container]}}});
    let metadata = json!({"namespace": "kube-system", "name": "cache", "labels": labels});
    api.create(&json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": metadata, "spec": spec})).await;
    finds(plane, "ok DNS", "10.96.0.10:53").await;
    let on_the_node = json!({"spec": {"template": {"spec": {"hostNetwork": true}}}});
    api.patch("apps/v1/DaemonSet", "kube-system", "cache", on_the_node).await;
    finds(plane, "error DNS", "at 10.96.0.10:53. ").await;

    api.ensure_namespace("team").await;
    let mut target = sample_target("team");
    target["metadata"]["name"] = "paddock".into();
    (target["spec"]["scaler"], target["spec"]["minReplicaCount"]) = ("Keda".into(), 1.into());
    target["spec"]["podTemplate"] =
        json!({"spec": {"containers": [{"name": "agent", "securityContext": {"runAsNonRoot": false}}]}});
    let metadata = json!({"namespace": "team", "name": target["spec"]["tokenRef"]});
    api.apply(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"AZP_TOKEN": "a"}}))
        .await;
    api.apply(&target).await;
    finds(plane, "error KEDA", "nothing scales the agents of team/").await;
    finds(plane, "warning Pod Security", "in team.").await;
    let restricted = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}});
    api.patch("v1/Namespace", "", "team", restricted).await;
    target["spec"]["agentImage"] = "example.com/another".into();
    api.apply(&target).await;
    finds(plane, "error Pod Security", "refuses the agents of team/").await;
    let mut keda = open_crd("keda.sh", "v1alpha1", "ScaledObject", "scaledobjects");
    keda["metadata"]["labels"] = json!({"app.kubernetes.io/version": "2.20.1"});
    api.apply(&keda).await;
    finds(plane, "warning KEDA", "2.20.1").await;
    finds(plane, "warning KEDA", "external.metrics.k8s.io is not available").await;

    drop(kubelet);
    set_policy(json!({"hostPolicy": "gateway"})).await;
    finds(plane, "error Gateway", "paddock-gateway has no ready replica").await;
    let _kubelet = Kubelet::in_namespace(plane.kube_client().await, SYSTEM);
    finds(plane, "ok Gateway", "2 replicas").await;
    set_policy(json!({"ports": "44e"})).await;
    finds(plane, "error Policy", "44e").await;

    api.apply_all(&[open_crd("cilium.io", "v2", "CiliumNetworkPolicy", "ciliumnetworkpolicies")]).await;
    let (kubeconfig, flags) = (plane.admin_kubeconfig(), ["--probe", "--probe-timeout=3s"]);
    let node_dns = eventually("the probe's Cilium policy", async || {
        api.list(CILIUM_POLICY, SYSTEM, "paddock/probe").await.pop().ok_or_else(String::new)
    });
    let (_, node_dns) = tokio::join!(doctor(&kubeconfig, &flags), node_dns);
    assert_eq!(node_dns["spec"]["egress"][0]["toEntities"][0], "host", "{node_dns}");
    assert_eq!(api.list(CILIUM_POLICY, SYSTEM, "paddock/probe").await, [] as [Value; 0]);

    api.delete("rbac.authorization.k8s.io/v1/RoleBinding", SYSTEM, "paddock-gateway-local").await;
    finds(plane, "error Rights", "paddock-gateway lacks rights in paddock-system: configmaps (list watch).").await;
    let mut crd = api.get(CRD, "", "cdtargets.cnad.gofound.nl").await.unwrap();
    let fields = crd.pointer_mut("/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties").unwrap();
    fields.as_object_mut().unwrap().remove("presets").unwrap();
    api.patch(CRD, "", "cdtargets.cnad.gofound.nl", json!({"spec": crd["spec"]})).await;
    finds(plane, "error CRDs", "drops spec.presets.").await;

    // A check that may not read what it needs never passes.
    let lines = doctor(&plane.account_kubeconfig(SYSTEM, "paddock").await, &[]).await;
    assert!(lines.iter().any(|line| line.starts_with("error Rights") && line.contains("cluster admin")), "{lines:#?}");
}

/// Runs `doctor --probe`, and plays the kubelet for its pod. No plugin runs here, so a closed port stands for a policy
/// that blocks the API server. Returns the findings on the network plugin.
async fn probe(system: &str, api_port: u16, name_server: &str) -> Vec<String> {
    let (api, scratch) = (shared_plane().admin(), Scratch::default());
    let kubelet = async {
        let pod = eventually("the pod", async || {
            api.list("v1/Pod", system, "paddock/probe").await.pop().ok_or_else(String::new)
        })
        .await;
        let policies = api.list(POLICY, system, "paddock/probe").await;
        let labels = json!({"paddock/probe": pod["metadata"]["labels"]["paddock/probe"]});
        assert_eq!(policies[0]["spec"], json!({"podSelector": {"matchLabels": labels}, "policyTypes": ["Egress"]}));
        let rules = policies[1]["spec"]["egress"].as_array().unwrap().iter();
        assert!(
            rules.flat_map(|rule| rule["ports"].as_array().unwrap()).all(|it| it["port"] == 53 || it["port"] == 5353)
        );

        let mut program = Command::new(built("paddock"));
        program.args(pod["spec"]["containers"][0]["args"].as_array().unwrap().iter().map(text));
        program.args(["--wait=1s", "--dns-server", name_server, "--report"]).arg(scratch.path("report"));
        program.env("KUBERNETES_SERVICE_HOST", "127.0.0.1").env("KUBERNETES_SERVICE_PORT", api_port.to_string());
        assert!(program.status().await.unwrap().success());
        let state =
            json!({"terminated": {"exitCode": 0, "message": std::fs::read_to_string(scratch.path("report")).unwrap()}});
        let status =
            json!({"name": "probe", "image": "a", "imageID": "", "ready": false, "restartCount": 0, "state": state});
        let path = format!("{}/status", text(&pod["metadata"]["name"]));
        api.patch("v1/Pod", system, &path, json!({"status": {"containerStatuses": [status]}})).await;
    };
    let (kubeconfig, flags) = (shared_plane().admin_kubeconfig(), ["--probe", "-n", system]);
    let (lines, ()) = tokio::join!(doctor(&kubeconfig, &flags), kubelet);
    for kind in ["v1/Pod", POLICY] {
        assert_eq!(api.list(kind, system, "paddock/probe").await, [] as [Value; 0]);
    }
    lines.into_iter().filter(|line| line.contains(" Network plugin: ")).collect()
}

#[tokio::test]
async fn the_probe_tells_an_open_network_from_an_enforced_policy_and_leaves_nothing_behind() {
    let api = shared_plane().admin();
    let system = &api.namespace("probe").await;
    let restricted = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}});
    api.patch("v1/Namespace", "", system, restricted).await;
    let mut objects = manifests(&["-n", system]);
    objects.retain(|object| object["kind"] == "Deployment" || object["kind"] == "ServiceAccount");
    api.apply_all(&objects).await;
    let (listener, dns) = (TcpListener::bind("127.0.0.1:0").unwrap(), DnsServer::start().await);
    let (open, closed, name_server) = (listener.local_addr().unwrap().port(), free_port(), dns.address.to_string());
    let says = |lines: Vec<String>, verdict: &str, detail: &str| {
        assert!(lines.len() == 1 && lines[0].starts_with(verdict) && lines[0].contains(detail), "{lines:#?}");
    };

    says(probe(system, open, &name_server).await, "error", "NetworkPolicies are not enforced");
    says(probe(system, closed, &name_server).await, "ok", "A deny-all policy blocked a pod");
    says(probe(system, closed, &format!("127.0.0.1:{closed}")).await, "error", "could not reach its name server");
    let spec = json!({"podSelector": {}, "policyTypes": ["Egress"], "egress": [{}]});
    let metadata = json!({"namespace": system, "name": "open"});
    api.create(
        &json!({"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": metadata, "spec": spec}),
    )
    .await;
    says(probe(system, open, &name_server).await, "error", "NetworkPolicy open may have allowed that");

    let lines = doctor(&shared_plane().admin_kubeconfig(), &["--probe", "--probe-timeout=1s", "-n", system]).await;
    assert!(lines.last().unwrap().contains("gave no result: it did not end in time"), "{lines:#?}");
    assert_eq!(api.list(POLICY, system, "paddock/probe").await, [] as [Value; 0]);
}
