//! `catalog` and `community`.

use std::collections::BTreeSet;

use serde_json::json;

use super::{image::*, *};

const FILE: &str = "catalog/widget/catalog.yaml";

fn add(project: &Project, version: &str, flags: &str) -> Outcome {
    project.release(version, version, flags).succeeds();
    project.run(&format!("catalog add catalog {version} --image 'example.com/{{package}}:v{{version}}'"))
}

fn blob_named(project: &Project, name: &str) -> Value {
    parse_yaml(&project.read(FILE)).into_iter().find(|blob| blob["name"] == name).unwrap()
}

/// Our verdict on the catalog, which must be opm's too where there is one.
pub fn check(project: &Project, opm: &Option<PathBuf>) -> Outcome {
    let ours = project.run("catalog check catalog --output json");
    if let Some(opm) = opm {
        let theirs = Outcome::of(&mut project.command(opm, "validate catalog"));
        assert_eq!(ours.code, theirs.code, "{}{}", ours.stdout, theirs.stderr);
    }
    ours
}

#[test]
fn a_catalog_grows_release_by_release() {
    let project = Project::new();
    project.append(PACKAGE, "requiredPackages: {paint: '>=2.0.0'}\n");
    add(&project, "1.0.0", "").succeeds();
    add(&project, "1.1.0", "--replaces 1.0.0 --channels stable,fast --default-channel fast").succeeds();
    let before = project.files("catalog");
    add(&project, "1.0.0", "").succeeds();
    assert_eq!(project.files("catalog"), before, "adding a release again changes nothing");

    assert_eq!(blob_named(&project, "widget")["defaultChannel"], "fast");
    let entries = json!([{"name": "widget.v1.0.0"}, {"name": "widget.v1.1.0", "replaces": "widget.v1.0.0"}]);
    assert_eq!(blob_named(&project, "stable")["entries"], entries);
    let bundle = blob_named(&project, "widget.v1.1.0");
    assert_eq!(bundle["image"], "example.com/widget:v1.1.0");
    for property in [
        json!({"type": "olm.gvk", "value": {"group": "example.com", "kind": "Widget", "version": "v1"}}),
        json!({"type": "olm.package.required", "value": {"packageName": "paint", "versionRange": ">=2.0.0"}}),
    ] {
        assert!(bundle["properties"].as_array().unwrap().contains(&property), "{property}");
    }
    check(&project, &testbed::peer("opm")).succeeds();
}

#[test]
fn a_release_to_another_channel_does_not_move_the_default() {
    for (first, default) in [("", "stable"), ("--channels candidate", "candidate")] {
        let project = Project::new();
        add(&project, "1.0.0", first).succeeds();
        add(&project, "1.1.0", "--channels fast").succeeds();
        project.write(PACKAGE, project.read(PACKAGE).replace("channels:", "#"));
        add(&project, "1.2.0-rc.1", "--channels candidate-next").succeeds();
        assert_eq!(blob_named(&project, "widget")["defaultChannel"], default);
    }
}

#[test]
fn a_release_that_is_added_again_loses_the_edges_that_it_dropped() {
    let project = Project::new();
    add(&project, "1.0.0", "").succeeds();
    add(&project, "1.1.0", "--replaces 1.0.0 --skips 0.9.0 --skip-range '<1.0.0'").succeeds();
    add(&project, "1.1.0", "--replaces 1.0.0").succeeds();
    assert_eq!(
        blob_named(&project, "stable")["entries"][1],
        json!({"name": "widget.v1.1.0", "replaces": "widget.v1.0.0"})
    );
}

#[test]
fn a_release_that_nothing_leads_to_is_refused() {
    let project = Project::new();
    add(&project, "1.0.0", "").succeeds();
    let before = project.files("catalog");
    add(&project, "1.1.0", "").fails().says("several heads: widget.v1.0.0, widget.v1.1.0");
    assert_eq!(project.files("catalog"), before);
}

#[test]
fn two_releases_cannot_share_an_image() {
    let project = Project::new();
    add(&project, "1.0.0", "").succeeds();
    project.release("1.1.0", "next", "--replaces 1.0.0").succeeds();
    project.run("catalog add catalog next --image example.com/widget:v1.0.0").fails().says("already the image of");
}

#[test]
fn a_skip_range_alone_keeps_one_head_in_any_order() {
    let project = Project::new();
    project.append(PACKAGE, "skipRange: <VERSION\n");
    for version in ["1.2.0", "1.10.0", "1.9.0", "1.0.0", "1.10.0"] {
        add(&project, version, "").succeeds();
    }
    let replaced: Value = blob_named(&project, "stable")["entries"]
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| entry["replaces"].clone())
        .collect();
    assert_eq!(replaced, json!([null, "widget.v1.0.0", "widget.v1.2.0", "widget.v1.9.0"]));
}

#[test]
fn what_others_wrote_in_a_catalog_stays() {
    let project = Project::new();
    add(&project, "1.0.0", "").succeeds();
    let note = json!({"schema": "example.com/note", "package": "widget", "text": "on"});
    let stream: String =
        parse_yaml(&project.read(FILE)).iter().chain([&note]).map(|blob| format!("{blob:#}\n")).collect();
    fs::remove_file(project.path(FILE)).unwrap();
    project.write("catalog/index.json", stream);
    project.write("catalog/other.yaml", "# Untouched\nschema: example.com/other\n");
    project.write("catalog/README.md", "Not: [YAML");
    project.write("catalog/.indexignore", "*.md\n");
    add(&project, "1.1.0", "--replaces 1.0.0").succeeds();
    let blobs: Vec<Value> = serde_json::Deserializer::from_str(&project.read("catalog/index.json"))
        .into_iter()
        .map(Result::unwrap)
        .collect();
    assert_eq!((blobs.len(), blobs.last()), (5, Some(&note)));
    assert!(project.read("catalog/other.yaml").starts_with("# Untouched"));
}

#[test]
fn each_probe_is_judged_as_opm_judges_it() {
    let (project, opm, mut tried) = (Project::new(), testbed::peer("opm"), BTreeSet::new());
    fs::create_dir(project.path("catalog")).unwrap();
    tried.extend(check(&project, &opm).succeeds().findings());
    for probe in testbed::olm::probes() {
        project.write("catalog/p.yaml", &probe.catalog);
        let found = BTreeSet::from_iter(check(&project, &opm).findings());
        assert_eq!(found, BTreeSet::from_iter(probe.breaks), "{}", probe.name);
        tried.extend(found);
    }
    assert_eq!(tried, project.rules("catalog").into_keys().collect());
}

/// Writes `base`, an image for two platforms and with an attestation, as opm's own is.
fn write_base(project: &Project) {
    write_image(project, "base", &[("usr/bin/opm", "")], json!({}), &["linux/amd64", "linux/arm64", "unknown/unknown"]);
}

#[tokio::test]
async fn the_image_serves_the_catalog_on_each_platform_of_its_base() {
    let project = Project::new();
    add(&project, "1.0.0", "").succeeds();
    project.run("build 1.0.0 --out wrong").succeeds();
    project.run("catalog build catalog --base wrong --out image").fails().says("has no /bin/opm");
    write_base(&project);
    let digest = project.run("catalog build catalog --base base --out image").succeeds().stdout;
    let platforms = root(&project, "image")["manifests"].take();
    assert_eq!(
        platforms.as_array().unwrap().iter().map(|each| &each["platform"]["architecture"]).collect::<Vec<_>>(),
        ["amd64", "arm64"]
    );
    let manifest = json_blob(&project, "image", &platforms[1]);
    let config = json_blob(&project, "image", &manifest["config"])["config"].take();
    assert_eq!(json!([config["Entrypoint"], config["Cmd"]]), json!([["/bin/opm"], ["serve", "/configs"]]));
    assert_eq!(config["Labels"]["operators.operatorframework.io.index.configs.v1"], "/configs");
    let layer = blob(&project, "image", &manifest["layers"][1]);
    tar::Archive::new(flate2::read::GzDecoder::new(&layer[..])).unpack(project.path("unpacked")).unwrap();
    assert_eq!(project.files("unpacked/configs"), project.files("catalog"));

    let Some(registry) = Registry::start(&project, "", "").await else { return };
    let run =
        |command: &str| project.run(&format!("{} --plain-http", command.replace("HOST", &registry.host))).succeeds();
    run("push base HOST/opm:latest");
    assert_eq!(run("catalog build catalog --base HOST/opm:latest --out pulled").stdout, digest);
    run("push pulled HOST/catalog:latest").says(&digest);
    run("push 1.0.0 HOST/widget:v1");
    run("catalog add catalog docker://HOST/widget:v1");
    assert_eq!(blob_named(&project, "widget.v1.0.0")["image"], format!("{}/widget:v1", registry.host));
}

#[test]
fn a_bundle_is_laid_out_for_community_operators() {
    let project = Project::with_bundle();
    project.run("community bundle --out hub --reviewer someone").succeeds();
    assert_eq!(project.files("hub/operators/widget/1.0.0"), project.files("bundle"));
    assert_eq!(
        project.yaml("hub/operators/widget/ci.yaml"),
        json!({"reviewers": ["someone"], "updateGraph": "semver-mode"})
    );
    project.generate("--channels fast").succeeds();
    project.run("community bundle --out hub").fails().says("a published one must not change");
    project.run("community bundle --out hub --replace").succeeds();
    assert_eq!(project.files("hub/operators/widget/1.0.0"), project.files("bundle"));
}
