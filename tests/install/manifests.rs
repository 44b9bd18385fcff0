//! What `paddock manifests` writes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use testbed::{Scratch, built, manifests, parse_yaml, repository, shared_plane};

use super::{PACKAGES, container, run_as_deployed};

/// Every file below `folder`, by its path from there.
fn files_in(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).build().map(Result::unwrap);
    let files = entries.map(ignore::DirEntry::into_path).filter(|path| path.is_file());
    files.map(|path| (path.strip_prefix(folder).unwrap().to_owned(), std::fs::read(&path).unwrap())).collect()
}

#[test]
fn the_committed_manifests_charts_and_reference_pages_are_current() {
    for package in PACKAGES {
        let (folder, advice) = (Scratch::default(), format!("is stale; run `make bundle PACKAGE={package}`"));
        let run = |flags: &[&str]| {
            let mut paddock = Command::new(built("paddock"));
            paddock.args(["manifests", "--package", package]).args(flags).current_dir(folder.path(""));
            paddock.output().unwrap().stdout
        };
        let page = format!("docs/reference/{package}.md");
        assert!(std::fs::read(repository().join(&page)).unwrap() == run(&["--reference"]), "{page} {advice}");
        for (flag, parent) in [("--out", "manifests"), ("--chart", "charts")] {
            run(&[flag, parent]);
            let (fresh, committed) =
                (files_in(&folder.path(parent)), files_in(&repository().join(parent).join(package)));
            assert!(fresh.len() > 5);
            for (path, content) in &fresh {
                assert!(committed.get(path) == Some(content), "{parent}/{package}/{} {advice}", path.display());
            }
            // The manifests' folder also holds files that people write. Helm would install a left-over template.
            assert!(parent == "manifests" || committed.len() == fresh.len(), "charts/{package} has a left-over file");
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
    let _operator = run_as_deployed(plane, &deployment).await;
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

#[test]
fn an_overlays_images_also_move_those_that_the_operator_starts() {
    let overlay = Scratch::default();
    std::os::unix::fs::symlink(repository().join("manifests/paddock"), overlay.path("base")).unwrap();
    let images = json!([
        {"name": "paddock", "newName": "mirror.example.com/paddock", "newTag": "2"},
        {"name": "paddock-agent", "newName": "mirror.example.com/agent", "newTag": "3"},
    ]);
    overlay.write("kustomization.yaml", json!({"resources": ["base"], "images": images}).to_string());
    let output = Command::new(testbed::program("kubectl")).arg("kustomize").arg(overlay.path("")).output().unwrap();
    let objects = parse_yaml(&String::from_utf8_lossy(&output.stdout));
    let container =
        container(objects.iter().find(|it| it["kind"] == "Deployment").unwrap_or_else(|| panic!("{output:?}")));
    let values: Vec<_> = container["env"].as_array().unwrap().iter().map(|variable| &variable["value"]).collect();
    assert_eq!(container["image"], "mirror.example.com/paddock:2");
    assert_eq!(json!(values), json!([null, "", "mirror.example.com/agent:3", "mirror.example.com/paddock:2"]));
}
