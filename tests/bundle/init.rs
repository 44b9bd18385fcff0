//! `init`, and `generate` on what it wrote.

use serde_json::json;
use testbed::olm::csv_differences;

use super::*;

fn csv_of(bundle: &Path) -> Value {
    let texts =
        fs::read_dir(bundle.join("manifests")).unwrap().map(|file| fs::read_to_string(file.unwrap().path()).unwrap());
    texts.flat_map(|text| parse_yaml(&text)).find(|object| object["kind"] == "ClusterServiceVersion").unwrap()
}

/// Runs `init`, and then the command that it prints. Returns the project with the new bundle.
fn remake(bundle: &Path) -> Project {
    let project = Project(Scratch::default());
    let advice = Outcome::of(project.tool("init --manifests config").arg(bundle)).succeeds().stdout;
    project.run(advice.split_once("paddock-bundle ").unwrap().1).succeeds();
    project
}

#[test]
fn a_bundle_comes_back_from_init_and_generate() {
    let project = Project::new();
    project.append(PACKAGE, "csvName: widget-operator\nskipRange: <VERSION\nrequiredPackages: {paint: 2.x}\n");
    project.write(OPERATOR, project.read(OPERATOR).replace("name: leader", "name: manager"));
    project.append(PACKAGE, "roles: {manager: ownNamespace}\n");
    project.append(
        PACKAGE,
        "extraSpec: {cleanup: {enabled: true}}\nbundleAnnotations: {com.redhat.openshift.versions: v4.14}\n",
    );
    project.generate("--replaces 0.9.0 --channels stable,fast").succeeds();
    let csv = project.yaml(CSV);
    assert_eq!(
        json!([csv["spec"]["replaces"], csv["spec"]["cleanup"]]),
        json!(["widget-operator.v0.9.0", {"enabled": true}])
    );
    let remade = remake(&project.path("bundle"));
    assert_eq!(remade.files("bundle"), project.files("bundle"));
    assert_eq!(remade.yaml(PACKAGE)["skipRange"], "<VERSION");

    let mut other = csv.clone();
    other["spec"]["install"]["spec"]["clusterPermissions"][0]["rules"][0]["verbs"][0] = json!("list");
    assert_eq!(csv_differences(&csv, &other), ["/spec/install/spec/clusterPermissions/widget/0/verbs/0"]);
}

#[test]
fn published_bundles_come_back_but_for_the_listed_differences() {
    let Some(bundles) = testbed::fixture("olm/bundles") else { return };
    for name in [
        "ack-sqs-controller/1.6.1",
        "deployment-validation-operator/0.7.12",
        "etcd/0.9.4",
        "gitwebhook-operator/0.1.2",
        "kube-green/0.7.1",
        "node-maintenance-operator/0.21.0",
        "rabbitmq-messaging-topology-operator/1.19.3",
    ] {
        let (published, remade) = (bundles.join(name), remake(&bundles.join(name)));
        assert_eq!(csv_differences(&csv_of(&published), &csv_of(&remade.path("bundle"))), [""; 0], "{name}");
    }
}

#[test]
fn a_csv_base_gives_the_package_file_and_nothing_is_overwritten() {
    let project = Project::with_bundle();
    let published = project.yaml(CSV);
    project.set(CSV, "/spec/install", "{strategy: '', spec: {deployments: null}}");
    project.run(&format!("init {CSV}")).fails().says("package.yaml exists, so nothing was written");
    fs::remove_file(project.path(PACKAGE)).unwrap();
    project.run(&format!("init {CSV} --manifests more")).fails().says("needs a whole bundle");
    project.run(&format!("init {OPERATOR}")).fails();
    project.run(&format!("init {CSV}")).succeeds();
    project.generate("").succeeds();
    assert_eq!(project.yaml(CSV), published);
}

#[test]
fn a_helm_chart_gives_the_package_file() {
    let project = Project::new();
    let chart = "
apiVersion: v2
name: widget
version: 1.2.0
description: 'Makes widgets: many'
kubeVersion: '>= 1.28.0-0'
home: https://example.com/widget
icon: https://example.com/widget.png
maintainers: [{name: Widget team, email: widget@example.com}, {name: someone}]
annotations:
  artifacthub.io/operatorCapabilities: Seamless Upgrades
  artifacthub.io/crdsExamples: |
    - {apiVersion: example.com/v1, kind: Widget, metadata: {name: big}, spec: {size: 9}}
";
    project.write("chart/Chart.yaml", chart);
    fs::remove_file(project.path(PACKAGE)).unwrap();
    project.run("init chart").succeeds().says("--version 1.2.0").says("Chart.yaml:8: warning: icon: save this image");
    project.generate("").succeeds();
    let csv = project.yaml(CSV);
    let (annotations, spec) = (&csv["metadata"]["annotations"], &csv["spec"]);
    assert_eq!(
        [&annotations["description"], &annotations["capabilities"], &spec["minKubeVersion"], &spec["provider"]["name"]],
        ["Makes widgets: many", "Seamless Upgrades", "1.28.0", "Widget team"]
    );
    assert!(annotations["alm-examples"].as_str().unwrap().contains("big"));
}
