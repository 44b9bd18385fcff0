//! Edges that lie outside the CSV: in the order of versions, in a `ci.yaml`, or in a catalog.

use super::*;

const IMAGE: &str = "--image example.com/widget:v{version}";

fn releases(versions: &[&str]) -> Project {
    let project = Project::new();
    versions.iter().for_each(|version| drop(project.release(version, &format!("hub/{version}"), "").succeeds()));
    project
}

fn graph(project: &Project) -> String {
    project
        .run("catalog graph catalog")
        .succeeds()
        .stdout
        .replace("widget.v", "")
        .split_whitespace()
        .skip(4)
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn version_order_links_releases_in_whatever_order_they_come() {
    let project = releases(&["1.2.0", "1.10.0", "1.9.0"]);
    project.run("diff hub/1.2.0 hub/1.9.0").fails().says("add --edges or --catalog");
    project.run("diff hub/1.2.0 hub/1.9.0 --edges semver").succeeds();
    project.run("diff hub/1.9.0 hub/1.2.0 --edges semver").fails().says("version-not-higher");
    for version in ["1.10.0", "1.2.0", "1.9.0"] {
        project.run(&format!("catalog add catalog hub/{version} --edges semver {IMAGE}")).succeeds();
    }
    assert_eq!(graph(&project), "1.10.0 (head) <- replaces 1.9.0 1.9.0 <- replaces 1.2.0 1.2.0");
}

#[test]
fn a_ci_yaml_beside_the_bundles_sets_the_mode() {
    let project = releases(&["1.0.0", "1.1.0", "1.1.1"]);
    for (settings, findings) in [
        ("updateGraph: semver-mode", &[][..]),
        ("reviewers: [someone]", &[]),
        ("jobs: {of: another tool}", &["edge-missing"]),
        ("fbc: {enabled: true}", &["edge-unchecked"]),
        ("updateGraph: replaces-mode", &["edge-missing"]),
    ] {
        project.write("hub/ci.yaml", settings);
        assert_eq!(project.run("diff hub/1.0.0 hub/1.1.0 -o json").findings(), findings, "{settings}");
    }
    project.write("hub/ci.yaml", "updateGraph: newest");
    project.run("diff hub/1.0.0 hub/1.1.0").fails().says("ci.yaml:1: updateGraph: write replaces-mode");
    project.write("hub/ci.yaml", "updateGraph: semver-skippatch-mode");
    project.run("diff hub/1.0.0 hub/1.1.0 --edges csv").fails();
    project.run(&format!("catalog add catalog hub/1.0.0 hub/1.1.0 hub/1.1.1 {IMAGE}")).succeeds();
    assert_eq!(graph(&project), "1.1.1 (head) <- replaces 1.0.0 <- skips 1.1.0 1.1.0 <- replaces 1.0.0 1.0.0");
}

#[test]
fn a_catalog_says_what_leads_where() {
    let project = releases(&["1.0.0", "1.1.0", "1.2.0", "1.3.0"]);
    project.run(&format!("catalog add catalog hub/1.1.0 hub/1.2.0 hub/1.3.0 --edges semver {IMAGE}")).succeeds();
    let diff = |old: &str, new: &str| project.run(&format!("diff hub/{old} hub/{new} --catalog catalog"));
    diff("1.1.0", "1.3.0").succeeds().says("0 warnings");
    diff("1.0.0", "1.3.0").fails().says("in the catalog, there is no upgrade path from widget.v1.0.0");
    project.run("catalog promote catalog widget.v1.1.0 --channel slow").succeeds();
    diff("1.1.0", "1.2.0").succeeds().says("subscribers of slow do not get this bundle");
    project.run("catalog remove catalog widget.v1.3.0").succeeds();
    diff("1.1.0", "1.3.0").fails().says("no channel of the catalog lists widget.v1.3.0");
}

#[test]
fn a_release_orders_the_builds_of_one_version() {
    let project = Project::new();
    project.release("1.0.0", "first", "--release 9").succeeds();
    project.release("1.0.0", "second", "--release 10 --replaces widget-v1.0.0-9").succeeds();
    project.run("validate first --pedantic").succeeds().says("0 warnings");
    project.run("diff first second").succeeds();
    project.run("diff second first").fails().says("1.0.0-9 is not above 1.0.0-10");
    project.run(&format!("catalog add catalog first second {IMAGE}")).succeeds().says("example.com/widget:v1.0.0-10");
    assert!(project.read("catalog/widget/catalog.yaml").contains("release: \"10\""));
    catalog::check(&project, &testbed::peer("opm")).succeeds();
}

#[test]
fn a_catalog_takes_what_olm_can_install_and_leaves_out_what_opm_would_refuse() {
    let project = Project::with_bundle();
    project.set(CSV, "/metadata/annotations/categories", "Toys");
    project.set(CSV, "/spec/relatedImages/-", "{name: wasm, image: 'oci://example.com/shim:1'}");
    project.set(CSV, "/spec/icon/0/base64data", "not base64!");
    project.set(CSV, "/metadata/annotations/olm.skipRange", "<=0.9.0-hotfix");
    project.replace(ANNOTATIONS, "default.v1: stable", "default.v1: elsewhere");
    project.write(
        "bundle/metadata/needs.yaml",
        "dependencies: [{type: olm.package, value: {packageName: paint, version: 1.x}}]",
    );
    project.run(&format!("catalog add catalog bundle {IMAGE}")).fails().says("error[skip-range]");
    project
        .run(&format!("catalog add catalog bundle --edges semver {IMAGE}"))
        .succeeds()
        .says("warning[categories]")
        .says("so stable is the default");
    assert!(project.read("catalog/widget/catalog.yaml").contains("olm.package.required"));
    catalog::check(&project, &testbed::peer("opm")).succeeds();
}
