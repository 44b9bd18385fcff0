//! The charts, under Helm itself.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use testbed::{ControlPlane, Scratch, condition, manifests, parse_yaml, repository};

use super::{DEPLOYMENT, PACKAGES, POLICY, TARGET, container, run_as_deployed, sample_target, text};

const SYSTEM: &str = "platform";

struct Helm {
    program: PathBuf,
    kubeconfig: PathBuf,
    scratch: Scratch,
}

impl Helm {
    fn find() -> Option<Self> {
        Some(Self { program: testbed::peer("helm")?, kubeconfig: "/dev/null".into(), scratch: Scratch::default() })
    }

    /// What it prints, or its error.
    fn run(&self, arguments: &str, values: Option<&Value>) -> Result<String, String> {
        let mut helm = Command::new(&self.program);
        helm.env_clear().env("HOME", self.scratch.path("")).env("KUBECONFIG", &self.kubeconfig);
        helm.current_dir(repository()).args(arguments.split(' '));
        if let Some(values) = values {
            helm.arg("--values").arg(self.scratch.write("values.json", values.to_string()));
        }
        let output = helm.output().unwrap();
        let [printed, error] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        if output.status.success() { Ok(printed) } else { Err(printed + &error) }
    }

    fn template(&self, package: &str, namespace: &str, values: &Value) -> Result<Vec<Value>, String> {
        let arguments = format!("template any charts/{package} --kube-version 1.30.4-eks-a737599 -n {namespace}");
        Ok(parse_yaml(&self.run(&arguments, Some(values))?).into_iter().filter(Value::is_object).collect())
    }
}

fn find<'a>(objects: &'a [Value], kind: &str, name: &str) -> &'a Value {
    let found = objects.iter().find(|object| object["kind"] == kind && object["metadata"]["name"] == name);
    found.unwrap_or_else(|| panic!("there is no {kind} {name}"))
}

/// Without the differences that mean nothing: the order, an empty variable, and what keeps the CRDs.
fn comparable(mut objects: Vec<Value>) -> Vec<Value> {
    objects.retain(|object| object["kind"] != "Namespace");
    for object in &mut objects {
        if object["kind"] == "CustomResourceDefinition" {
            object["metadata"].as_object_mut().unwrap().remove("annotations");
        }
        if let Some(Value::Array(variables)) = object.pointer_mut("/spec/template/spec/containers/0/env") {
            variables.retain(|variable| variable["value"] != "");
            variables.sort_by_key(|variable| variable["name"].to_string());
        }
    }
    objects.sort_by_key(|object| format!("{} {}", object["kind"], object["metadata"]));
    objects
}

#[test]
fn the_charts_pass_lint_and_ask_for_the_bundles_kubernetes() {
    let Some(helm) = Helm::find() else { return };
    for package in PACKAGES {
        helm.run(&format!("lint --strict charts/{package}"), None).unwrap();
        let file = std::fs::read_to_string(repository().join(format!("manifests/{package}/package.yaml"))).unwrap();
        let chart = parse_yaml(&helm.run(&format!("show chart charts/{package}"), None).unwrap()).remove(0);
        assert_eq!(chart["kubeVersion"], format!(">={}-0", text(&parse_yaml(&file)[0]["minKubeVersion"])));
    }
}

#[test]
fn a_chart_gives_the_same_objects_as_the_plain_manifests() {
    let Some(helm) = Helm::find() else { return };
    let cases = [
        (
            "paddock",
            "paddock-system",
            "",
            json!({"createDefaults": true, "policy": {"create": false}, "image": {"tag": ""}, "extraEnv": null}),
        ),
        ("paddock", "123", "--create-defaults=false --workload-identity", json!({"policy": {"create": false}})),
        (
            "paddock",
            SYSTEM,
            "--create-defaults=false --watch-namespace=b,no,platform --policy-namespace=rules --image=a.example:5000/p:2",
            json!({
                "workloadIdentity": false, "watchNamespaces": ["platform", "no", "b", "b"],
                "policy": {"create": false, "namespace": "rules"}, "image": {"repository": "a.example:5000/p", "tag": "2"},
            }),
        ),
        ("paddock-kubefed", "paddock-system", "", json!({})),
        (
            "paddock-kubefed",
            SYSTEM,
            "--trusted-namespace=a,b --watch-namespace=a",
            json!({"trustedNamespaces": ["b", "a"], "watchNamespaces": ["a"]}),
        ),
    ];
    for (package, namespace, flags, values) in cases {
        let flags: Vec<_> =
            ["--package", package, "-n", namespace].into_iter().chain(flags.split_whitespace()).collect();
        let [ours, helms] = [manifests(&flags), helm.template(package, namespace, &values).unwrap()].map(comparable);
        ours.iter().zip(&helms).for_each(|(ours, helms)| assert_eq!(ours, helms, "{values}"));
        assert_eq!(ours.len(), helms.len(), "{values}");
    }
}

#[test]
fn values_reach_their_objects_as_text() {
    let Some(helm) = Helm::find() else { return };
    let (odd, digest) = ("a: b\n---\n{{ .Release }} #c", format!("sha256:{}", "0".repeat(64)));
    let values = json!({
        "image": {"repository": "ghcr.io/team/paddock", "digest": digest}, "agentImage": {"repository": "team/agent"},
        "registryMirror": "mirror.example.com/cache/", "imagePullSecrets": [{"name": "login"}], "replicas": 3,
        "podAnnotations": {"note": odd}, "podLabels": {"app.kubernetes.io/name": "other", "team": "007"},
        "nodeSelector": {"pool": "infra"}, "resources": {"limits": {"memory": "1Gi"}},
        "proxy": {"httpsProxy": "http://$(POD_NAMESPACE):3128", "existingSecret": "proxy"},
        "ca": {"existingConfigMap": "trust", "key": "all.pem"},
        "policy": {"data": {"ports": [443, "22/tcp"], "maxAgents": 2_000_000, "requirePolicy": true, "preset.own": odd}},
        "monitoring": {"monitors": true, "alerts": true, "dashboard": true, "labels": {"release": "prometheus"}},
    });
    let objects = helm.template("paddock", SYSTEM, &values).unwrap();
    let deployment = find(&objects, "Deployment", "paddock");
    let (template, container) = (&deployment["spec"]["template"], container(deployment));
    let variable = |name| &container["env"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()["value"];
    assert_eq!(container["image"], format!("mirror.example.com/cache/team/paddock:0.1.0@{digest}"));
    assert_eq!(*variable("RELATED_IMAGE_GATEWAY"), container["image"]);
    assert_eq!(variable("RELATED_IMAGE_AGENT"), "mirror.example.com/cache/team/agent:0.1.0");
    assert_eq!(variable("HTTPS_PROXY"), "http://$$(POD_NAMESPACE):3128");
    assert!(text(variable("SSL_CERT_DIR")).ends_with(text(&container["volumeMounts"][0]["mountPath"])));
    assert_eq!(template["spec"]["volumes"][0]["configMap"]["items"][0]["key"], "all.pem");
    assert_eq!(container["envFrom"], json!([{"secretRef": {"name": "proxy"}}]));
    assert_eq!(container["resources"]["limits"]["memory"], "1Gi");
    let labels = json!({"app.kubernetes.io/name": "paddock", "team": "007"});
    assert_eq!(template["metadata"], json!({"annotations": {"note": odd}, "labels": labels}));
    assert_eq!(
        json!([deployment["spec"]["replicas"], template["spec"]["nodeSelector"]]),
        json!([3, {"pool": "infra"}])
    );
    for holder in [&template["spec"], &serde_json::from_str(text(variable("GATEWAY_POD"))).unwrap()] {
        assert_eq!(holder["imagePullSecrets"], values["imagePullSecrets"]);
    }
    let policy = json!({"ports": "443\n22/tcp", "maxAgents": "2000000", "requirePolicy": "true", "preset.own": odd});
    assert_eq!(find(&objects, "ConfigMap", "cdtarget-ports")["data"], policy);
    for (kind, name) in
        [("ServiceMonitor", "paddock"), ("PodMonitor", "paddock-gateway"), ("PrometheusRule", "paddock")]
    {
        let expected = json!({"name": name, "namespace": SYSTEM, "labels": {"release": "prometheus"}});
        assert_eq!(find(&objects, kind, name)["metadata"], expected);
    }
    let dashboard = &find(&objects, "ConfigMap", "paddock-dashboard")["data"]["dashboard.json"];
    assert_eq!(dashboard, include_str!("../../manifests/monitoring/dashboard.json"));
}

#[test]
fn a_value_that_would_be_ignored_or_widen_the_policy_is_refused_by_name() {
    let Some(helm) = Helm::find() else { return };
    for (values, field) in [
        (json!({"replicaCount": 2}), "replicaCount"),
        (json!({"policy": {"data": {"allowedCidr": "10.0.0.0/8"}}}), "allowedCidr"),
        (json!({"policy": {"data": {"allowedCIDRs": []}}}), "allowedCIDRs"),
        (json!({"policy": {"data": {"allowedCIDRs": null}}}), "allowedCIDRs"),
        (json!({"policy": {"data": {"allowedCIDRs": " # 10.0.0.0/8\n"}}}), "allowedCIDRs"),
        (json!({"policy": {"data": {"allowedCIDRs": [""]}}}), "allowedCIDRs"),
        (json!({"watchNamespaces": null}), "watchNamespaces"),
        (json!({"policy": null}), "policy"),
        (json!({"policy": {"create": false, "data": {"ports": 443}}}), "policy.data"),
        (json!({"image": {"repository": "paddock:1"}}), "repository"),
        (json!({"image": {"tag": 1.10}}), "tag"),
        (json!({"watchNamespaces": ["a,b"]}), "watchNamespaces"),
        (json!({"gateway": {"minReplicas": 1}}), "minReplicas"),
        (json!({"trustedNamespaces": ["a"]}), "trustedNamespaces"),
    ] {
        let error = helm.template("paddock", SYSTEM, &values).err().unwrap_or_else(|| panic!("{values} was accepted"));
        assert!(error.contains(field), "{error}");
    }
}

#[test]
fn the_gitops_examples_have_the_same_valid_values() {
    let Some(helm) = Helm::find() else { return };
    let argo =
        &parse_yaml(include_str!("../../manifests/gitops/argocd.yaml"))[0]["spec"]["source"]["helm"]["valuesObject"];
    let flux = parse_yaml(include_str!("../../manifests/gitops/flux.yaml"));
    assert_eq!(*argo, find(&flux, "HelmRelease", "paddock")["spec"]["values"]);
    let objects = helm.template("paddock", "paddock-system", argo).unwrap();
    assert_eq!(find(&objects, "ConfigMap", "cdtarget-ports")["data"]["allowedCIDRs"], "10.20.0.0/16");
}

#[tokio::test]
async fn a_release_serves_a_target_through_install_upgrade_and_uninstall() {
    let Some(helm) = Helm::find() else { return };
    let plane = ControlPlane::start().await;
    let (api, helm) = (plane.admin(), Helm { kubeconfig: plane.admin_kubeconfig(), ..helm });
    api.ensure_namespace("team").await;
    let release = format!("upgrade --install paddock charts/paddock --create-namespace -n {SYSTEM}");
    let mut values = json!({
        "watchNamespaces": ["team"], "registryMirror": "mirror.example.com", "policy": {"data": {"ports": ["8443/tcp"]}},
        "gateway": {
            "minReplicas": 3, "nodeSelector": {"pool": "infra"}, "resources": {"requests": {"cpu": 1}},
            "settings": {"MAX_CONNECTIONS_PER_POD": 64},
        },
    });
    helm.run(&release, Some(&values)).unwrap();
    let operator = run_as_deployed(&plane, &api.get(DEPLOYMENT, SYSTEM, "paddock").await.unwrap()).await;

    // The target comes before its Secret, as it may from Git. Helm would refuse a Secret that the operator had made.
    let mut target = sample_target("team");
    target["spec"]["scaler"] = "Keda".into();
    let (name, token) = (text(&target["metadata"]["name"]), &target["spec"]["tokenRef"]);
    api.apply(&target).await;
    api.wait(TARGET, "team", name, |it| condition(it, "Ready")["reason"] == "TokenMissing").await;
    let metadata = json!({"namespace": "team", "name": token});
    api.create(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"AZP_TOKEN": "a"}}))
        .await;
    let agents = api.wait(DEPLOYMENT, "team", name, |it| it["spec"]["replicas"] == 1).await;
    assert_eq!(container(&agents)["image"], "mirror.example.com/paddock-agent:0.1.0");
    let opens = |port: u16| {
        move |policy: &Value| policy["spec"]["egress"][0]["ports"] == json!([{"port": port, "protocol": "TCP"}])
    };
    api.wait(POLICY, "team", name, opens(8443)).await;

    values["policy"]["data"] = json!({"ports": "9443/tcp", "hostPolicy": "gateway"});
    helm.run(&release, Some(&values)).unwrap();
    api.wait(POLICY, "team", name, opens(9443)).await;
    let gateway = api.wait(DEPLOYMENT, SYSTEM, "paddock-gateway", |it| it["spec"]["replicas"] == 3).await;
    assert_eq!(gateway["spec"]["template"]["spec"]["nodeSelector"], json!({"pool": "infra"}));
    assert_eq!(container(&gateway)["resources"]["requests"], json!({"cpu": "1", "memory": "64Mi"}));
    assert_eq!(container(&gateway)["image"], "mirror.example.com/paddock:0.1.0");

    // Argo CD and Flux apply everything again and again. That must meet no field of the operator's, and change nothing.
    operator.settled().await;
    let writes = plane.writes_by(SYSTEM, "paddock").await;
    assert!(writes.iter().all(|write| write.name != "cdtarget-ports"), "{writes:?}");
    for object in helm.template("paddock", SYSTEM, &values).unwrap().iter().chain([&target]) {
        let file = helm.scratch.write("object.json", object.to_string());
        let output = plane.kubectl(&["apply", "--server-side", "--field-manager=gitops", "-f", file.to_str().unwrap()]);
        assert!(output.status.success(), "{output:?}");
    }
    assert_eq!(api.get(TARGET, "team", name).await.unwrap()["metadata"]["generation"], 1);

    drop(operator);
    helm.run(&format!("uninstall paddock -n {SYSTEM}"), None).unwrap();
    api.wait_gone(DEPLOYMENT, SYSTEM, "paddock").await;
    api.wait_gone("rbac.authorization.k8s.io/v1/RoleBinding", "team", "paddock:platform").await;
    for kind in [TARGET, POLICY, DEPLOYMENT] {
        assert!(api.get(kind, "team", name).await.unwrap()["metadata"]["deletionTimestamp"].is_null(), "{kind}");
    }
    helm.run(&release, Some(&values)).unwrap();
    helm.run("install kubefed charts/paddock-kubefed --create-namespace -n federation", None).unwrap();
    run_as_deployed(&plane, &api.get(DEPLOYMENT, "federation", "paddock-kubefed").await.unwrap()).await;
}
