//! `diff`: each way in which an upgrade goes wrong.

use std::collections::BTreeSet;

use super::*;

/// `old` is 0.9.0, and `bundle` replaces it.
fn releases() -> Project {
    let project = Project::new();
    project.release("0.9.0", "old", "").succeeds();
    project.generate("--replaces 0.9.0").succeeds();
    project
}

fn add_version(project: &Project, file: &str, name: &str, storage: bool) {
    let mut version = project.yaml(file)["spec"]["versions"][0].take();
    (version["name"], version["storage"]) = (name.into(), storage.into());
    project.set(file, "/spec/versions/0/storage", &(!storage).to_string());
    project.set(file, "/spec/versions/-", &version.to_string());
}

#[test]
fn each_rule_catches_an_upgrade_that_breaks_it() {
    let project = releases();
    let (rules, files, mut tried) = (project.rules("diff"), project.files("bundle"), BTreeSet::new());
    let mut breaks = |rule: &str, damage: &dyn Fn()| {
        damage();
        let outcome = project.run("diff old bundle --output json");
        assert_eq!(outcome.findings(), [rule], "{}", outcome.stdout);
        assert_eq!(outcome.code, Some(rules[rule].into()), "{rule}");
        tried.insert(rule.to_owned());
        files.iter().for_each(|(path, contents)| project.write(&format!("bundle/{}", path.display()), contents));
    };
    for (rule, pointer, value) in [
        ("version-not-higher", "/spec/version", "0.9.0"),
        ("edge-missing", "/spec/replaces", "widget.v0.8.0"),
        ("install-mode-dropped", "/spec/installModes/0/supported", "false"),
        ("selector-changed", "/spec/install/spec/deployments/0/spec/selector/matchLabels/tier", "a"),
        ("min-kube-version-raised", "/spec/minKubeVersion", "1.33.0"),
    ] {
        breaks(rule, &|| project.set(CSV, pointer, value));
    }
    for (rule, pointer, value) in [
        ("crd-identity-changed", "/spec/scope", "Cluster"),
        ("crd-version-dropped", "/spec/versions/0/name", "v2"),
        ("crd-version-unserved", "/spec/versions/0/served", "false"),
        ("field-dropped", "@/properties/partNames", "null"),
        ("field-dropped", "@/properties/extra/x-kubernetes-preserve-unknown-fields", "null"),
        ("field-required", "@/required/-", "partNames"),
        ("type-changed", "@/properties/partNames/items/type", "integer"),
        ("type-changed", "@/properties/port", "{type: integer}"),
        ("enum-narrowed", "@/properties/finish/enum", "[matt]"),
        ("enum-narrowed", "@/properties/size/enum", "[1]"),
        ("bound-narrowed", "@/properties/size/maximum", "9"),
        ("bound-narrowed", "@/properties/size/minimum", "2"),
        ("bound-narrowed", "@/properties/size/exclusiveMaximum", "true"),
        ("bound-narrowed", "@/properties/partNames/maxItems", "5"),
        ("bound-narrowed", "@/properties/partNames/items/pattern", "^a"),
        ("validation-added", "@/x-kubernetes-validations", "[{rule: self.size != 7}]"),
        ("olm-v1-blocks", "@/properties/finish/default", "gloss"),
        ("olm-v1-blocks", "@/properties/size/type", "number"),
        ("olm-v1-blocks", "@/x-kubernetes-map-type", "atomic"),
        ("status-field-dropped", "/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/phase", "null"),
    ] {
        breaks(rule, &|| project.set(CRD, &pointer.replace('@', SPEC), value));
    }
    breaks("crd-dropped", &|| fs::remove_file(project.path(CRD)).unwrap());
    breaks("package-changed", &|| project.replace(ANNOTATIONS, "package.v1: widget", "package.v1: gadget"));
    breaks("channels-apart", &|| project.replace(ANNOTATIONS, "channels.v1: stable", "channels.v1: fast"));
    project.write("ci.yaml", "fbc: {enabled: true}");
    breaks("edge-unchecked", &|| ());
    fs::remove_file(project.path("ci.yaml")).unwrap();
    breaks("channel-left", &|| drop(project.release("0.9.0", "old", "--channels stable,fast").succeeds()));
    assert_eq!(tried, rules.into_keys().collect());
}

#[test]
fn what_only_widens_is_safe() {
    let project = releases();
    for (pointer, value) in [
        ("/properties/size/maximum", "null"),
        ("/properties/size/minimum", "0"),
        ("/properties/finish/enum/-", "satin"),
        ("/properties/partNames/minItems", "0"),
        ("/properties/new", "{type: object, required: [a], properties: {a: {type: string, maxLength: 1}}}"),
        ("/required", "[]"),
    ] {
        project.set(CRD, &format!("{SPEC}{pointer}"), value);
    }
    add_version(&project, CRD, "v2", true);
    assert_eq!(project.run("diff old bundle -o json").succeeds().findings(), [""; 0]);
}

#[test]
fn a_pattern_that_only_grew_is_safe_but_for_olm_v1() {
    let (project, pointer) = (releases(), format!("{SPEC}/properties/partNames/items/pattern"));
    project.set(&CRD.replace("bundle/", "old/"), &pointer, "^[a-z]+$");
    for (pattern, rule) in [("^[a-z0-9]+$", "olm-v1-blocks"), ("^[a-y0-9]+$", "bound-narrowed")] {
        project.set(CRD, &pointer, pattern);
        assert_eq!(project.run("diff old bundle -o json").findings(), [rule]);
    }
}

#[test]
fn skips_and_a_skip_range_are_edges_too() {
    let project = releases();
    for (flags, code) in [("--skips 0.9.0", 0), ("--skip-range 0.9.x", 0), ("--skip-range '>0.9.0'", 1), ("", 1)] {
        project.generate(flags).succeeds();
        assert_eq!(project.run("diff old bundle").code, Some(code), "{flags}");
    }
}

#[test]
fn a_new_selector_needs_a_new_name() {
    let project = releases();
    project.set(CSV, "/spec/install/spec/deployments/0/spec/selector/matchLabels/app", "gadget");
    project.run("diff old bundle").fails().says("rename it, say to widget-v2");
    project.set(CSV, "/spec/install/spec/deployments/0/name", "widget-v2");
    project.run("diff old bundle").succeeds();
}

#[test]
fn a_version_cannot_go_even_if_the_old_bundle_no_longer_stores_it() {
    let (project, old) = (releases(), CRD.replacen("bundle", "old", 1));
    add_version(&project, &old, "v1alpha1", false);
    project.set(&old, "/spec/versions/1/served", "false");
    project.run("diff old bundle").fails().says("Widget v1alpha1 is gone");
}

#[test]
fn a_new_storage_version_must_keep_the_old_fields() {
    let project = releases();
    add_version(&project, CRD, "v2", true);
    project.set(CRD, &format!("{}/properties/partNames", SPEC.replace('0', "1")), "null");
    project.run("diff old bundle").fails().says("Widget v1, now stored as v2: spec.partNames is gone");
}

#[test]
fn rights_are_compared_by_what_they_allow() {
    let project = releases();
    project.replace(OPERATOR, "[get, list, watch]", "['*']");
    project.replace(OPERATOR, "[leases], verbs: [get, create, update]", "[leases], verbs: [update, delete, get]");
    project.generate("--replaces 0.9.0").succeeds();
    let wanted = "\
Rights added:
  + widget, in watched namespaces: delete leases (coordination.k8s.io)
  + widget, cluster-wide: * widgets (example.com)
Rights removed:
  - widget, in watched namespaces: create leases (coordination.k8s.io)
The upgrade from widget.v0.9.0 to widget.v1.0.0 is safe: 0 errors, 0 warnings
";
    assert_eq!(project.run("diff old bundle").succeeds().stdout, wanted);
}

#[test]
fn a_published_upgrade_is_safe_and_its_reverse_is_not() {
    let Some(releases) = testbed::fixture("olm/bundles/kube-green") else { return };
    let diff = |old, new| Outcome::of(Project::new().tool("diff").args([releases.join(old), releases.join(new)]));
    diff("0.7.0", "0.7.1").succeeds();
    diff("0.7.1", "0.7.0").fails().says("edge-missing");
}

#[test]
fn dropping_a_conversion_webhook_loses_what_it_converted() {
    let project = releases();
    for file in [CRD, &CRD.replace("bundle/", "old/")] {
        add_version(&project, file, "v2", true);
        project.set(file, &format!("{}/properties/partNames", SPEC.replace("/0/", "/1/")), "null");
    }
    project.run("diff old bundle").succeeds();
    project.set(&CRD.replace("bundle/", "old/"), "/spec/conversion", "{strategy: Webhook}");
    project.run("diff old bundle").fails().says("field-dropped");
}

#[test]
fn a_wildcard_that_rbac_does_not_know_hides_no_added_right() {
    let project = releases();
    for (file, resource) in [(CSV.replace("bundle/", "old/"), "pods/*"), (CSV.to_owned(), "pods/exec")] {
        let rule = format!("{{apiGroups: [''], resources: ['{resource}'], verbs: [create]}}");
        project.set(&file, "/spec/install/spec/permissions/0/rules/-", &rule);
    }
    project.run("diff old bundle").succeeds().says("pods/exec");
}
