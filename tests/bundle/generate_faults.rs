//! What `generate` does about manifests that would give a bundle which does not work.

use serde_json::json;

use super::*;

fn bind(project: &Project, role: &str) {
    let binding = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding", "metadata": {"name": "more"},
        "roleRef": {"kind": "ClusterRole", "name": role},
        "subjects": [{"kind": "ServiceAccount", "name": "widget", "namespace": "widget-system"}],
    });
    project.write("config/binding.json", binding.to_string());
}

fn cluster_resources(project: &Project) -> Value {
    let rules = project.yaml(CSV)["spec"]["install"]["spec"]["clusterPermissions"][0]["rules"].take();
    rules.as_array().unwrap().iter().map(|rule| rule["resources"][0].clone()).collect()
}

#[test]
fn an_aggregated_role_grants_what_it_gathers() {
    let project = Project::new();
    let role = |name: &str, label: &str, selector: &str| {
        format!(
            "{{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {{name: {name}, labels: {{part: {label}}}}}, \
             rules: [{{apiGroups: [''], resources: [{name}], verbs: [get]}}], aggregationRule: {{clusterRoleSelectors: [{selector}]}}}}"
        )
    };
    let roles = [
        role("top", "c", "{matchLabels: {part: a}}"),
        role("pods", "a", "{matchExpressions: [{key: part, operator: In, values: [b, c]}]}"),
        role("nodes", "b", ""),
        role("secrets", "d", ""),
    ];
    project.write("config/roles.yaml", roles.join("\n---\n"));
    bind(&project, "top");
    project.generate("").succeeds();
    assert_eq!(cluster_resources(&project), json!(["top", "pods", "nodes", "widgets"]));
}

#[test]
fn a_built_in_role_is_granted_or_gets_advice_that_can_be_followed() {
    let project = Project::new();
    bind(&project, "system:auth-delegator");
    assert_eq!(project.generate("").succeeds().stderr, "");
    assert_eq!(cluster_resources(&project), json!(["tokenreviews", "subjectaccessreviews", "widgets"]));
    bind(&project, "view");
    project.generate("").succeeds().says("kubectl get clusterrole view -o yaml");
}

#[test]
fn a_new_image_takes_the_old_ones_place_everywhere() {
    let project = Project::new();
    project.replace(
        OPERATOR,
        "widget:1\n",
        "widget:1\n          args: [--helper=example.com/widget:1, --other=example.com/widget-ui:1]\n",
    );
    project.replace(
        OPERATOR,
        "    metadata:\n      labels",
        "    metadata:\n      annotations: {image: 'example.com/widget:1'}\n      labels",
    );
    project.append(PACKAGE, "relatedImages: {filter: 'example.com/filter:dev'}\n");
    project.generate("--image example.com/widget:2 --image example.com/filter=example.com/filter:2").succeeds();
    let csv = project.read(CSV);
    assert!(!csv.contains("widget:1") && !csv.contains("filter:dev") && csv.contains("widget-ui:1"), "{csv}");
    assert_eq!((csv.matches("widget:2").count(), csv.matches("filter:2").count()), (5, 1));
}

#[test]
fn what_would_keep_the_pod_from_starting_is_named() {
    let project = Project::new();
    project.replace(OPERATOR, "example.com/widget:1", "controller:latest");
    project.replace(
        OPERATOR,
        "      containers:",
        "      volumes: [{name: tls, secret: {secretName: metrics-tls}}]\n      containers:",
    );
    project.write(
        "config/tls.yaml",
        "{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: m}, spec: {secretName: metrics-tls}}",
    );
    project
        .generate("")
        .succeeds()
        .says("controller:latest is a scaffold's placeholder")
        .says("still needs Secret metrics-tls");
    project.replace(OPERATOR, "metrics-tls}", "metrics-tls, optional: true}");
    let warnings = project.generate("--image example.com/widget:1").succeeds().stderr;
    assert!(!warnings.contains("placeholder") && !warnings.contains("still needs"), "{warnings}");
}

#[test]
fn one_run_reports_every_error() {
    let project = Project::new();
    project.append(
        PACKAGE,
        "    descriptors:\n      spec.colour: {}\n      spec.lid: {}\nkeyword: a\nomit: [Job/a]\nskips: {a: b}\n",
    );
    project.replace(PACKAGE, "Basic Install", "Wizardry");
    project.replace(OPERATOR, "check.example.com", &format!("{}.example.com", "a".repeat(52)));
    let outcome = project.generate("--image example.com/absent=example.com/a:1").fails().says("--image: no Deployment");
    let places =
        ["spec.colour", "spec.lid", "keyword:", "omit:", "skips:", "Wizardry"].map(|text| project.place(PACKAGE, text));
    for place in places.into_iter().chain([project.place(OPERATOR, "aaaa")]) {
        assert!(outcome.stderr.contains(&format!("{place}: ")), "{place} in {}", outcome.stderr);
    }
    project.replace(OPERATOR, "kind: Deployment", "kind: deployment");
    project.write("config/broken.yaml", "a: [");
    let place = project.place(OPERATOR, "kind: deployment");
    project
        .generate("")
        .fails()
        .says(&format!("{place}: kind: Kubernetes has no kind deployment"))
        .says("broken.yaml:")
        .says("keyword");
}

#[test]
fn derived_descriptors_can_be_switched_off() {
    let project = Project::new();
    project.append(PACKAGE, "    descriptors: {spec.size: {displayName: Girth}}\nderiveDescriptors: false\n");
    project.generate("").succeeds();
    let owned = project.yaml(CSV)["spec"]["customresourcedefinitions"]["owned"][0].take();
    let spec = owned["specDescriptors"].as_array().unwrap();
    assert_eq!(json!([spec.len(), spec[0]["displayName"], owned["statusDescriptors"]]), json!([1, "Girth", null]));
}
