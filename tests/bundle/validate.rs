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
    ("api-version", "/apiVersion", "operators.coreos.com/v1"),
    ("release", "/spec/release", "2"),
    ("release", "/spec/release", "'02'"),
    ("property", "/metadata/annotations/olm.properties", "'[{type: a}]'"),
    ("csv-field", "@/spec/replicas", "two"),
    ("unknown-field", "/spec/replace", "widget.v0.9.0"),
    ("unknown-field", "@/spec/template/spec/containers/0/imagepullpolicy", "Always"),
    ("unknown-field", "/spec/installModes/-", "{type: OwnNamespaces, supported: true}"),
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
    ("related-image", "/spec/relatedImages/0/image", "oci://example.com/a"),
    ("related-image-empty", "/spec/relatedImages/0/image", "''"),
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
    ("webhook-name", "/spec/webhookdefinitions/0/generateName", "Check_Widget.example.com"),
    ("webhook-name", "/spec/webhookdefinitions/0/generateName", "check.example"),
    (
        "webhook-name",
        "/spec/webhookdefinitions/0/generateName",
        "a-name-of-sixty-four-characters.is-too-long-for-labels.example.com",
    ),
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
    ("icon-missing", "/spec/icon/0/base64data", "not base64!"),
    (
        "max-openshift-version",
        "/metadata/annotations/olm.properties",
        r#"'[{"type": "olm.maxOpenShiftVersion", "value": "four"}]'"#,
    ),
    (
        "max-openshift-version",
        "/metadata/annotations/olm.properties",
        r#"'[{"type": "olm.maxOpenShiftVersion", "value": "4.16.1"}]'"#,
    ),
    ("feature-annotation", "/metadata/annotations", "{features.operators.openshift.io/disconected: 'true'}"),
    ("feature-annotation", "/metadata/annotations", "{features.operators.openshift.io/fips-compliant: 'Yes'}"),
    ("disconnected-tag", "/metadata/annotations", "{features.operators.openshift.io/disconnected: 'true'}"),
    (
        "disconnected-tag",
        "/metadata/annotations",
        r#"{operators.openshift.io/infrastructure-features: '["Disconnected"]'}"#,
    ),
    ("architecture", "/metadata/labels", "{operatorframework.io/arch.aarch64: supported}"),
    ("architecture", "/metadata/annotations", "{operatorframework.io/arch.arm64: supported}"),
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
    ("dependency", "metadata/needs.yaml", "dependencies: [{type: olm.gvk, value: {kind: A}}]"),
    ("metadata-unread", "metadata/dependencies.yaml", "dependencies: a: b"),
    ("property", "metadata/properties.yaml", "properties: [{type: a}]"),
    ("api-version", "manifests/x.yaml", "{kind: Secret, metadata: {name: a}}"),
    ("metadata", "manifests/x.yaml", "{kind: ServiceMonitor, metadata: {name: a}}"),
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
    assert_eq!(sound.run("validate bundle -o json --pedantic").succeeds().findings(), [""; 0]);
    let (rules, files, mut tried) = (sound.rules("validate"), sound.files("bundle"), BTreeSet::new());
    let mut breaks = |rule: &str, damage: &dyn Fn(&Project)| {
        let project = Project::new();
        files.iter().for_each(|(path, contents)| project.write(&format!("bundle/{}", path.display()), contents));
        damage(&project);
        let outcome = project.run("validate bundle --output json --pedantic --kube-version 1.22");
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
    breaks("crd-invalid", &|project| project.write("bundle/manifests/again.yaml", project.read(CRD)));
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
    let offer = |project: &Project, range: &str| {
        project.append(ANNOTATIONS, &format!("  com.redhat.openshift.versions: {range}\n"))
    };
    breaks("openshift-versions", &|project| offer(project, "4.12 to 4.16"));
    breaks("features-unstated", &|project| offer(project, "v4.12"));
    breaks("openshift-reach", &|project| {
        offer(project, "v4.10-v4.12");
        project.write(
            "bundle/manifests/x.yaml",
            "{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: a}}",
        );
    });
    breaks("openshift-reach", &|project| {
        offer(project, "v4.14");
        project
            .write("bundle/metadata/properties.yaml", "properties: [{type: olm.maxOpenShiftVersion, value: '4.13'}]");
    });
    breaks("disconnected-image", &|project| {
        project.set(CSV, "/metadata/annotations", "{features.operators.openshift.io/disconnected: 'true'}");
        project.set(CSV, "/spec/relatedImages", "[]");
    });
    breaks("metadata-unread", &|project| {
        let list = "dependencies: [{type: olm.label, value: {label: a}}]";
        ["a", "b"].iter().for_each(|name| project.write(&format!("bundle/metadata/{name}.yaml"), list));
    });
    // These two need an image, and odd_registry.rs has their cases.
    tried.extend(["image-labels", "image-label-differs"].map(String::from));
    assert_eq!(tried, rules.into_keys().collect());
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
    let files = project.files("bundle");
    let verdict = |change: &dyn Fn()| {
        change();
        let verdict = project.run("validate bundle -o json").json()["olmV1"].take();
        fs::remove_dir_all(project.path("bundle")).unwrap();
        files.iter().for_each(|(path, contents)| project.write(&format!("bundle/{}", path.display()), contents));
        format!("{} {}", verdict["installable"].as_str().unwrap(), verdict["reasons"][0].as_str().unwrap_or("at all"))
    };
    let needs = |dependency: &str| project.write("bundle/metadata/needs.yaml", format!("dependencies: [{dependency}]"));
    assert_eq!(verdict(&|| needs("{type: olm.label, value: {label: a}}")), "yes at all");
    assert_eq!(
        verdict(&|| needs("{type: olm.gvk, value: {group: a, kind: A, version: v1}}")),
        "no it has dependencies"
    );
    let webhook = project.yaml(CSV)["spec"]["webhookdefinitions"][0].to_string();
    let conversion =
        |name| format!("{{type: ConversionWebhook, generateName: {name}, conversionCRDs: [widgets.example.com]}}");
    let conversions = format!("[{}, {}]", conversion("a"), conversion("b"));
    for (pointer, value, wanted) in [
        ("/spec/installModes/3/supported", "false", "depends-on-release it does not support AllNamespaces"),
        ("/metadata/annotations/olm.properties", r#"'[{"type": "olm.gvk.required", "value": {}}]'"#, "no it has dep"),
        ("/spec/webhookdefinitions/0/generateName", "Check_Widget", "no a webhook's name"),
        ("/spec/webhookdefinitions/0/rules/0/apiGroups", "[olm.operatorframework.io]", "no a webhook covers"),
        ("/spec/webhookdefinitions/-", &webhook, "no two webhooks have"),
        ("/spec/webhookdefinitions", &conversions, "no two webhooks convert"),
    ] {
        let verdict = verdict(&|| project.set(CSV, pointer, value));
        assert!(verdict.starts_with(wanted), "{pointer}: {verdict}");
    }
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
        let found = Outcome::of(project.tool("validate -o json --pedantic --unfold").arg(bundles.join(bundle)))
            .succeeds()
            .findings();
        let count = |rule: &str| found.iter().filter(|found| *found == rule).count();
        assert_eq!([count("min-kube-version-missing"), count("resource-requests")], wanted, "{bundle}");
        assert_eq!(count("api-deprecated"), 0, "{bundle}: a rule names no version of an API");
    }
}

#[test]
fn no_cel_rule_overflows_the_stack() {
    let project = Project::with_bundle();
    let nested = |depth| format!("{}true{}", "(".repeat(depth), ")".repeat(depth));
    let rules = [
        nested(30),
        nested(2000),
        format!("1{} > 0", "+1".repeat(2000)),
        format!("1{} > 0", "+1".repeat(50_000)),
        "a{}".into(),
    ];
    project.set(
        CRD,
        &format!("{SPEC}/x-kubernetes-validations"),
        &json!(rules.map(|rule| json!({"rule": rule}))).to_string(),
    );
    let outcome = project.run("validate bundle -o json").fails();
    assert_eq!((outcome.findings(), outcome.stderr.as_str()), (vec!["crd-invalid".to_owned(); 2], ""));
}
