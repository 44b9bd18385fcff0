//! What `paddock manifests` writes.

use std::process::Command;

use serde_json::{Value, json};
use testbed::{Operator, Scratch, built, manifests, parse_yaml, repository, shared_plane};

const PACKAGES: [&str; 2] = ["paddock", "paddock-kubefed"];

#[test]
fn the_committed_manifests_and_reference_pages_are_current() {
    for package in PACKAGES {
        let folder = Scratch::default();
        let run = |flags: &[&str]| {
            Command::new(built("paddock"))
                .args(["manifests", "--package", package])
                .args(flags)
                .output()
                .unwrap()
                .stdout
        };
        run(&["--out", folder.path("").to_str().unwrap()]);
        let mut fresh = vec![(format!("docs/reference/{package}.md"), run(&["--reference"]))];
        for file in std::fs::read_dir(folder.path("")).unwrap().map(Result::unwrap) {
            fresh.push((
                format!("manifests/{package}/{}", file.file_name().display()),
                std::fs::read(file.path()).unwrap(),
            ));
        }
        assert!(fresh.len() > 5);
        for (path, content) in fresh {
            assert!(
                std::fs::read(repository().join(&path)).ok() == Some(content),
                "{path} is stale; run `make bundle PACKAGE={package}`"
            );
        }
    }
}

#[test]
fn the_paddock_package_has_no_wildcard_and_can_grant_nothing() {
    let objects = manifests(&[]);
    let rules: Vec<_> =
        objects.iter().filter_map(|object| object["rules"].as_array()).flatten().map(Value::to_string).collect();
    assert!(rules.len() > 10);
    for rule in rules {
        assert!(!["*", "rbac", "kubefed", "escalate", "impersonate"].iter().any(|word| rule.contains(word)), "{rule}");
    }
}

#[tokio::test]
async fn the_operators_pods_meet_the_restricted_pod_security_level() {
    let api = shared_plane().admin();
    let namespace = api.namespace("restricted").await;
    api.patch(
        "v1/Namespace",
        "",
        &namespace,
        json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}),
    )
    .await;
    for package in PACKAGES {
        let deployment =
            manifests(&["--package", package]).into_iter().find(|object| object["kind"] == "Deployment").unwrap();
        let mut pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": namespace, "name": package}});
        pod["spec"] = deployment["spec"]["template"]["spec"].clone();
        pod["spec"]["serviceAccountName"] = json!("default");
        api.create(&pod).await;
        (pod["metadata"]["name"], pod["spec"]["securityContext"]) = (json!("loose"), Value::Null);
        assert!(api.try_create(&pod, "test").await.unwrap_err().message.contains("PodSecurity"));
    }
}

#[tokio::test]
async fn the_policy_may_live_in_another_namespace() {
    let (plane, api) = (shared_plane(), shared_plane().admin());
    let (system, policy) = (api.namespace("system").await, api.namespace("policy").await);
    let mut objects = manifests(&["--namespace", &system, "--policy-namespace", &policy, "--watch-namespace", &system]);
    let deployment = objects.iter().find(|object| object["kind"] == "Deployment").unwrap().clone();
    objects.retain(|object| !["Deployment", "ClusterRoleBinding"].contains(&object["kind"].as_str().unwrap()));
    api.apply_all(&objects).await;
    let variables = deployment["spec"]["template"]["spec"]["containers"][0]["env"].as_array().unwrap();
    let variables: Vec<_> =
        variables.iter().map(|it| (it["name"].as_str().unwrap(), it["value"].as_str().unwrap_or(&system))).collect();
    let _operator = Operator::start(&plane.account_kubeconfig(&system, "paddock").await, &[], &variables).await;
    api.wait("v1/ConfigMap", &policy, "cdtarget-ports", |_| true).await;
}

#[test]
fn kustomize_builds_the_folders() {
    for (folder, kind) in
        [("paddock", "Deployment"), ("paddock-kubefed", "Deployment"), ("monitoring", "PrometheusRule")]
    {
        let output = Command::new(testbed::program("kubectl"))
            .arg("kustomize")
            .arg(repository().join("manifests").join(folder))
            .output()
            .unwrap();
        assert!(
            parse_yaml(&String::from_utf8_lossy(&output.stdout)).iter().any(|object| object["kind"] == kind),
            "{output:?}"
        );
    }
}
