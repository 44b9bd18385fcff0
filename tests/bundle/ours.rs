//! The bundles that this repository ships.

use std::io::read_to_string;

use serde_json::json;
use testbed::{ControlPlane, repository};

use super::*;

/// Each package's name and bundle.
fn bundles() -> Vec<(String, PathBuf)> {
    let folders = fs::read_dir(repository().join("bundle")).unwrap().map(Result::unwrap);
    let all: Vec<_> = folders.map(|folder| (folder.file_name().into_string().unwrap(), folder.path())).collect();
    assert!(all.iter().any(|(name, _)| name == "paddock"));
    all
}

fn objects(folder: &Path) -> Vec<Value> {
    let files = fs::read_dir(folder).unwrap().map(|file| fs::read_to_string(file.unwrap().path()).unwrap());
    files.flat_map(|text| parse_yaml(&text)).collect()
}

#[test]
fn paddocks_bundle_has_no_finding_and_suits_olm_v1() {
    let report =
        Outcome::of(Project::new().tool("validate -o json --pedantic").arg(repository().join("bundle/paddock"))).json();
    assert_eq!((&report["findings"], &report["olmV1"]["installable"]), (&json!([]), &json!("yes")));
}

#[test]
fn paddock_gets_no_secret_cluster_wide_in_any_of_its_four_modes() {
    let csv = objects(&repository().join("bundle/paddock/manifests"))
        .into_iter()
        .find(|it| it["kind"] == "ClusterServiceVersion")
        .unwrap();
    assert_eq!(
        csv["spec"]["installModes"].as_array().unwrap().iter().filter(|mode| mode["supported"] == true).count(),
        4
    );
    let grants = |list: &str, resource: &str| {
        csv["spec"]["install"]["spec"][list].to_string().contains(&format!("\"{resource}\""))
    };
    assert!(grants("permissions", "pods") && !grants("permissions", "leases"));
    assert!(
        ["pods", "secrets", "configmaps", "leases", "*"].iter().all(|resource| !grants("clusterPermissions", resource))
    );
}

#[test]
fn operator_sdk_has_one_known_warning_on_each_of_our_bundles() {
    let Some(sdk) = testbed::peer("operator-sdk") else { return };
    let project = Project::new();
    for (name, bundle) in bundles() {
        let mut validate =
            project.command(&sdk, "bundle validate --select-optional suite=operatorframework -o json-alpha1");
        let report = Outcome::of(validate.arg(bundle)).succeeds().json();
        // KubeFed's operator exists to make CRDs, which operator-sdk advises against. And it takes any right to
        // EndpointSlices for a use of their v1beta1.
        let expected = if name == "paddock-kubefed" { "CRD" } else { "endpointslices" };
        let is_expected = |output: &Value| output["message"].as_str().unwrap().contains(expected);
        assert!(report["outputs"].as_array().into_iter().flatten().all(is_expected), "{name}: {report:#}");
    }
}

#[test]
fn opm_accepts_a_catalog_of_our_bundles() {
    let project = Project::new();
    let mut add = project.tool("catalog add catalog --image example.com/{package}-bundle:v{version}");
    Outcome::of(add.args(bundles().into_iter().map(|(_, bundle)| bundle))).succeeds();
    let Some(opm) = testbed::peer("opm") else { return };
    Outcome::of(&mut project.command(opm, "validate catalog")).succeeds();
}

#[tokio::test]
async fn an_api_server_accepts_our_bundles_their_examples_and_our_subscription() {
    let plane = ControlPlane::start().await;
    let apply = |object: &Value| {
        let file = plane.scratch.write("object.json", object.to_string());
        let file = file.to_str().unwrap();
        let output =
            plane.kubectl(&["create", "--dry-run=server", "--validate=strict", "-n", "paddock-system", "-f", file]);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    };
    plane.admin().ensure_namespace("paddock-system").await;
    let all = bundles().into_iter().flat_map(|(_, bundle)| objects(&bundle.join("manifests")));
    let (crds, others): (Vec<_>, Vec<_>) = all.partition(|object| object["kind"] == "CustomResourceDefinition");
    let (csvs, others): (Vec<_>, Vec<_>) =
        others.into_iter().partition(|object| object["kind"] == "ClusterServiceVersion");
    plane.admin().apply_all(&crds).await;
    let examples = csvs.iter().map(|csv| csv["metadata"]["annotations"]["alm-examples"].as_str().unwrap());
    let examples: Vec<Value> = examples.flat_map(|text| serde_json::from_str::<Vec<Value>>(text).unwrap()).collect();
    apply(&json!({"apiVersion": "v1", "kind": "List", "items": ([examples, others].concat())}));

    let Some(olm) = testbed::fixture("olm/crds") else { return };
    for path in fs::read_dir(olm).unwrap().map(|file| file.unwrap().path()) {
        let file = fs::File::open(&path).unwrap();
        let text = match path.extension().unwrap() == "gz" {
            true => read_to_string(flate2::read::GzDecoder::new(file)).unwrap(),
            false => read_to_string(file).unwrap(),
        };
        plane.admin().apply_all(&parse_yaml(&text)).await;
    }
    let shipped = objects(&repository().join("manifests/olm")).into_iter();
    let shipped: Vec<Value> =
        shipped.filter(|object| object["apiVersion"].as_str().unwrap().starts_with("operators.")).collect();
    apply(&json!({"apiVersion": "v1", "kind": "List", "items": ([csvs, shipped].concat())}));
}

#[test]
fn the_upgrade_from_the_released_bundle_is_safe() {
    let (project, root) = (Project::new(), repository());
    let mut generate = project.tool("generate --version 99.0.0 --out next --package");
    generate.arg(root.join("manifests/paddock/package.yaml")).arg("--manifests").arg(root.join("manifests/paddock"));
    Outcome::of(&mut generate).succeeds();
    let diff = Outcome::of(project.tool("diff").arg(root.join("tests/data/bundles/v1")).arg("next")).succeeds();
    assert!(diff.stdout.contains("list, watch egressgrants"), "{}", diff.stdout);
}
