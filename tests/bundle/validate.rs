//! `validate`: each rule, with a bundle that breaks it.

use std::collections::BTreeSet;

use serde_json::json;

use super::*;

/// A rule, and the field of the CSV that breaks it when set so. `@` stands for the CSV's first Deployment.
const IN_CSV: &[(&str, &str, &str)] = &[
    ("csv-name", "/spec/replaces", "widget.v1.0.0+build"),
    ("csv-name-form", "/metadata/name", "widget"),
    ("csv-field", "/spec/displayName", "null"),
    ("csv-field", "/spec/install", "null"),
    ("csv-field", "/apiVersion", "operators.coreos.com/v2"),
    ("csv-field", "@/spec/replicas", "two"),
    ("unknown-field", "/spec/replace", "widget.v0.9.0"),
    ("unknown-field", "@/spec/template/spec/containers/0/imagepullpolicy", "Always"),
    ("metadata", "/metadata/annotations/certified", "false"),
    ("version", "/spec/version", "0.0.0"),
    ("version", "/spec/version", "v1"),
    ("annotation-case", "/metadata/annotations/olm.skiprange", "<1.0.0"),
    ("properties-annotation", "/metadata/annotations/olm.properties", "'[]'"),
    ("skip-range", "/metadata/annotations/olm.skipRange", "'>=0.1.0, <1.0.0'"),
    ("upgrade-edge", "/spec/skips", "[widget.v1.0.0]"),
    ("downgrade", "/spec/replaces", "widget.v1.0.1"),
    ("downgrade", "/metadata/annotations/olm.skipRange", "'>=0.1.0'"),
    ("install-mode", "/spec/installModes/-", "{type: OwnNamespace, supported: false}"),
    ("install-mode", "/spec/installModes", "[{type: OwnNamespace, supported: false}]"),
    ("min-kube-version", "/spec/minKubeVersion", "v1.30"),
    ("min-kube-version-missing", "/spec/minKubeVersion", "null"),
    ("related-image", "/spec/relatedImages/0/image", "''"),
    ("deployment", "/spec/install/spec/deployments", "[]"),
    ("deployment", "@/spec/selector/matchLabels/app", "other"),
    ("resource-requests", "@/spec/template/spec/containers/0/resources", "{}"),
    (
        "crd-rights",
        "/spec/install/spec/permissions/0/rules/-",
        "{apiGroups: [apiextensions.k8s.io], resources: ['*'], verbs: [patch]}",
    ),
    (
        "api-deprecated",
        "/spec/install/spec/permissions/0/rules/-",
        "{apiGroups: [policy], resources: [podsecuritypolicies], verbs: [use]}",
    ),
    ("url-rights", "/spec/install/spec/permissions/0/rules/-", "{nonResourceURLs: [/metrics], verbs: [get]}"),
    ("webhook", "/spec/webhookdefinitions/0/deploymentName", "absent"),
    ("webhook", "/spec/webhookdefinitions/0/rules/0/apiGroups", "[operators.coreos.com]"),
    ("conversion-webhook", "/spec/webhookdefinitions/0/type", "ConversionWebhook"),
    (
        "webhook-certificate",
        "@/spec/template/spec/containers/0/volumeMounts",
        "[{name: a, mountPath: /tmp/k8s-webhook-server/serving-certs}]",
    ),
    ("crd-missing", "/spec/customresourcedefinitions/owned/0/version", "v2"),
    ("crd-not-owned", "/spec/customresourcedefinitions/owned", "[]"),
    ("crd-description", "/spec/customresourcedefinitions/owned/0/description", "null"),
    ("crd-resources", "/spec/customresourcedefinitions/owned/0/resources", "null"),
    ("descriptor-path", "/spec/customresourcedefinitions/owned/0/statusDescriptors/0/path", "phase.name"),
    ("spec-descriptor", "/spec/customresourcedefinitions/owned/0/specDescriptors", "[]"),
    ("examples", "/metadata/annotations/alm-examples", "'{}'"),
    ("examples", "/metadata/annotations/alm-examples", r#"'[{"apiVersion": "example.com/v2", "kind": "Widget"}]'"#),
    ("example-missing", "/metadata/annotations/alm-examples", "null"),
    ("examples-twice", "/metadata/annotations/olm.examples", "'[]'"),
    ("provider", "/spec/provider", "null"),
    ("maintainer", "/spec/maintainers/0/email", "nobody"),
    ("link", "/spec/links/0/url", "example.com"),
    ("icon", "/spec/icon/0/mediatype", "image/bmp"),
    ("icon", "/spec/icon/0/base64data", "''"),
    ("icon-missing", "/spec/icon", "null"),
    ("capabilities", "/metadata/annotations/capabilities", "basic install"),
    ("categories", "/metadata/annotations/categories", "Security, Toys"),
];

/// A rule, and a further file of the bundle that breaks it.
const IN_FILES: &[(&str, &str, &str)] = &[
    ("syntax", "manifests/x.yaml", "just words"),
    ("layout", "manifests/more/x.yaml", "{}"),
    ("layout", "manifests/.hidden", ""),
    ("layout", "metadata/annotations.yaml", ""),
    ("csv-count", "manifests/x.yaml", "kind: ClusterServiceVersion"),
    ("second-document", "manifests/x.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: a}}\n---\nkind: Secret"),
    ("repeated-key", "manifests/x.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: a, name: b}}"),
    ("bundle-annotation", "metadata/annotations.yaml", "annotations: {}"),
    (
        "dependency",
        "metadata/dependencies.yaml",
        "dependencies: [{type: olm.package, value: {packageName: a, version: ^1}}]",
    ),
    ("dependency", "metadata/dependencies.yaml", "dependencies: [{type: olm.gvk, value: {kind: A}}]"),
    ("kind", "manifests/x.yaml", "{apiVersion: batch/v1, kind: Job, metadata: {name: a}}"),
    ("kind-recent", "manifests/x.yaml", "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: a}}"),
    ("metadata", "manifests/x.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: a, labels: {a: b c}}}"),
    ("duplicate-object", "manifests/x.yaml", "{apiVersion: v1, kind: Service, metadata: {name: hooks}}"),
    ("service-account", "manifests/x.yaml", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: widget}}"),
    (
        "disruption-budget",
        "manifests/x.yaml",
        "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a}, spec: {maxUnavailable: 0}}",
    ),
    (
        "api-deprecated",
        "manifests/x.yaml",
        "{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: a}}",
    ),
    (
        "api-removed",
        "manifests/x.yaml",
        "{apiVersion: rbac.authorization.k8s.io/v1beta1, kind: Role, metadata: {name: a}}",
    ),
];

fn set_example(project: &Project, fields: &str) {
    let example =
        format!(r#"'[{{"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {{"name": "a"}}{fields}}}]'"#);
    project.set(CSV, "/metadata/annotations/alm-examples", &example);
}

/// A Secret of random text, which gzip shrinks to about three quarters.
fn add_ballast(project: &Project, kibibytes: usize) {
    let mut random = fastrand::Rng::with_seed(1);
    let text: String = (0..kibibytes << 10).map(|_| random.alphanumeric()).collect();
    project.write(
        "bundle/manifests/x.yaml",
        format!("{{apiVersion: v1, kind: Secret, metadata: {{name: a}}, data: {{a: {text}}}}}"),
    );
}

#[test]
fn each_rule_catches_a_bundle_that_breaks_it() {
    let sound = Project::with_bundle();
    assert_eq!(sound.run("validate bundle -o json").succeeds().findings(), [""; 0]);
    let (rules, files, mut tried) = (sound.rules("validate"), sound.files("bundle"), BTreeSet::new());
    let mut breaks = |rule: &str, damage: &dyn Fn(&Project)| {
        let project = Project::new();
        files.iter().for_each(|(path, contents)| project.write(&format!("bundle/{}", path.display()), contents));
        damage(&project);
        let outcome = project.run("validate bundle --output json --kube-version 1.22");
        assert!(outcome.findings().iter().any(|found| found == rule), "{rule}: {}", outcome.stdout);
        assert_eq!(outcome.code, Some(rules[rule].into()), "{rule}: {}", outcome.stdout);
        tried.insert(rule.to_owned());
    };
    for (rule, pointer, value) in IN_CSV {
        breaks(rule, &|project| project.set(CSV, &pointer.replace('@', "/spec/install/spec/deployments/0"), value));
    }
    for (rule, file, contents) in IN_FILES {
        breaks(rule, &|project| project.write(&format!("bundle/{file}"), contents));
    }
    breaks("csv-count", &|project| fs::remove_file(project.path(CSV)).unwrap());
    breaks("channel-name", &|project| project.replace(ANNOTATIONS, "channels.v1: stable", "channels.v1: alpha"));
    breaks("size", &|project| add_ballast(project, 1500));
    breaks("size-near-limit", &|project| add_ballast(project, 1250));
    breaks("crd-invalid", &|project| project.set(CRD, "/spec/versions/0/storage", "false"));
    breaks("crd-invalid", &|project| project.set(CRD, "/spec/names/plural", "gadgets"));
    breaks("example-spec", &|project| set_example(project, ""));
    for spec in [
        r#"{"size": 0}"#,
        "{}",
        r#"{"size": 1, "colour": 1}"#,
        r#"{"size": 1, "partNames": [1]}"#,
        r#"{"size": 1, "port": true}"#,
    ] {
        breaks("example-schema", &|project| set_example(project, &format!(r#", "spec": {spec}"#)));
    }
    breaks("status-descriptor", &|project| {
        set_example(project, r#", "spec": {"size": 1}, "status": {}"#);
        project.set(CSV, "/spec/customresourcedefinitions/owned/0/statusDescriptors", "null");
    });
    assert_eq!(tried, rules.into_keys().collect());
}

#[test]
fn an_example_is_judged_as_an_api_server_would() {
    let project = Project::with_bundle();
    set_example(
        &project,
        r#", "spec": {"size": 1, "port": "http", "partNames": null, "extra": {"any": {"thing": 1}}}"#,
    );
    assert_eq!(project.run("validate bundle -o json").findings(), [""; 0]);
}

#[test]
fn a_finding_has_a_rule_file_line_and_fix() {
    let project = Project::with_bundle();
    project.replace(CSV, "Basic Install", "Wizardry");
    let found = project.run("validate bundle --output json").fails().json()["findings"][0].take();
    let place = project.place(CSV, "Wizardry");
    assert_eq!(format!("{}:{}", found["file"].as_str().unwrap(), found["line"]), place);
    assert_eq!(json!([found["rule"], found["severity"]]), json!(["capabilities", "error"]));
    project
        .run("validate bundle")
        .fails()
        .says(&format!("{place}: error[capabilities]"))
        .says("fix: Use Basic Install");
}

#[test]
fn only_warnings_can_be_ignored() {
    let project = Project::with_bundle();
    project.set(CSV, "/spec/icon", "null");
    assert_eq!(project.run("validate bundle -o json --ignore icon-missing").findings(), [""; 0]);
    assert_eq!(project.run("validate bundle --ignore icon").code, Some(2));
}

#[test]
fn a_stray_word_is_a_syntax_error_and_not_a_missing_csv() {
    let project = Project::with_bundle();
    project.append(CSV, "stray\n");
    assert_eq!(project.run("validate bundle -o json").findings(), ["syntax"]);
    project.run("validate bundle").fails().says(&format!("{}: error[syntax]", project.place(CSV, "stray")));
}

#[test]
fn the_verdict_of_olm_v1_is_given() {
    let project = Project::with_bundle();
    let verdict = || project.run("validate bundle -o json").succeeds().json()["olmV1"].take();
    assert_eq!(verdict(), json!({"installable": "depends-on-release", "reasons": ["it has webhooks"]}));
    project.set(CSV, "/spec/webhookdefinitions", "null");
    assert_eq!(verdict()["installable"], "yes");
    project.write("bundle/metadata/dependencies.yaml", "dependencies: [{type: olm.label, value: {label: a}}]");
    assert_eq!(verdict(), json!({"installable": "no", "reasons": ["it has dependencies"]}));
}

#[test]
fn published_bundles_get_operator_sdks_findings_and_no_error() {
    let Some(bundles) = testbed::fixture("olm/bundles") else { return };
    let project = Project::new();
    // How often operator-sdk 1.38 misses minKubeVersion, and a container's requests.
    for (bundle, wanted) in [
        ("ack-sqs-controller/1.6.1", [1, 0]),
        ("deployment-validation-operator/0.7.12", [1, 0]),
        ("etcd/0.9.4", [1, 3]),
        ("gitwebhook-operator/0.1.2", [1, 0]),
        ("kube-green/0.7.0", [0, 0]),
        ("kube-green/0.7.1", [0, 0]),
        ("node-maintenance-operator/0.21.0", [0, 0]),
        ("rabbitmq-messaging-topology-operator/1.19.3", [1, 0]),
    ] {
        let found = Outcome::of(project.tool("validate -o json").arg(bundles.join(bundle))).succeeds().findings();
        let count = |rule: &str| found.iter().filter(|found| *found == rule).count();
        assert_eq!([count("min-kube-version-missing"), count("resource-requests")], wanted, "{bundle}");
        assert_eq!(count("api-deprecated"), 0, "{bundle}: a rule names no version of an API");
    }
}
