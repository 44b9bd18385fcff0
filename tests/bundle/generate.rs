//! What `generate` makes of manifests.

use serde_json::json;

use super::*;

fn install(project: &Project) -> Value {
    project.yaml(CSV)["spec"]["install"]["spec"].take()
}

fn binding(kind: &str, role: &str, subjects: &str) -> String {
    format!(
        "---\n{{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {{name: {role}}}, \
         rules: [{{apiGroups: [''], resources: [pods], verbs: [get]}}]}}\n---\n\
         {{apiVersion: rbac.authorization.k8s.io/v1, kind: {kind}, metadata: {{name: {role}}}, \
         roleRef: {{kind: ClusterRole, name: {role}}}, subjects: [{subjects}]}}\n"
    )
}

#[test]
fn a_bundle_is_derived_from_the_manifests() {
    let project = Project::new();
    let outcome =
        project.generate("--replaces 0.9.0 --skips v0.9.1,other.v1.0.0 --skip-range '>=0.5.0 <VERSION'").succeeds();
    assert_eq!(outcome.stderr, "");
    let csv = project.yaml(CSV);
    let spec = &csv["spec"];
    assert_eq!(csv["metadata"]["name"], "widget.v1.0.0");
    assert_eq!(csv["metadata"]["annotations"]["olm.skipRange"], ">=0.5.0 <1.0.0");
    assert_eq!(
        (&spec["replaces"], &spec["skips"]),
        (&json!("widget.v0.9.0"), &json!(["widget.v0.9.1", "other.v1.0.0"]))
    );
    assert_eq!(spec["minKubeVersion"], "1.19.0", "seccompProfile needs 1.19");
    assert_eq!(
        spec["relatedImages"],
        json!([
            {"name": "manager", "image": "example.com/widget:1"},
            {"name": "paint-shop", "image": "example.com/paint:2"},
        ])
    );
    let install = install(&project);
    assert_eq!(install["permissions"][0]["rules"][0]["resources"], json!(["leases"]));
    assert_eq!(install["clusterPermissions"][0]["rules"][0]["resources"], json!(["widgets"]));
    let scope = &install["deployments"][0]["spec"]["template"]["spec"]["containers"][0]["env"][0];
    assert_eq!(scope["valueFrom"]["fieldRef"]["fieldPath"], "metadata.annotations['olm.targetNamespaces']");
    let hook = &spec["webhookdefinitions"][0];
    let route = json!([hook["deploymentName"], hook["containerPort"], hook["targetPort"], hook["webhookPath"]]);
    assert_eq!(route, json!(["widget", 443, 9443, "/check"]));
    let examples: Value =
        serde_json::from_str(csv["metadata"]["annotations"]["alm-examples"].as_str().unwrap()).unwrap();
    assert_eq!(examples[0]["spec"], json!({"size": 1}));
    assert_eq!(project.yaml("bundle/manifests/hooks.service.yaml")["metadata"], json!({"name": "hooks"}));
    assert_eq!(project.yaml("bundle/tests/scorecard/config.yaml")["stages"][0]["tests"].as_array().unwrap().len(), 6);
    assert_eq!(project.files("bundle").len(), 5);
}

#[test]
fn descriptors_come_from_the_schema_unless_the_package_file_says_better() {
    let project = Project::new();
    project.append(PACKAGE, "    descriptors:\n      spec.size: {displayName: Girth}\n");
    project.generate("").succeeds();
    let owned = &project.yaml(CSV)["spec"]["customresourcedefinitions"]["owned"][0];
    let ui = |hint: &str| format!("urn:alm:descriptor:com.tectonic.ui:{hint}");
    assert_eq!(owned["description"], "A widget.");
    assert_eq!(owned["specDescriptors"][1]["x-descriptors"], json!([ui("select:matt"), ui("select:gloss")]));
    assert_eq!(owned["specDescriptors"][2], json!({"path": "partNames", "displayName": "Part Names"}));
    let size = json!({
        "path": "size", "displayName": "Girth", "description": "How big it is.", "x-descriptors": [ui("number")],
    });
    assert_eq!(owned["specDescriptors"][4], size);
    assert_eq!(owned["statusDescriptors"][0]["path"], "phase");
}

#[test]
fn the_same_input_gives_the_same_bytes_and_no_time() {
    let project = Project::with_bundle();
    project.release("1.0.0", "again", "").succeeds();
    assert_eq!(project.files("bundle"), project.files("again"));
    assert!(!project.read(CSV).contains("createdAt"));
}

#[test]
fn webhooks_have_one_order_whatever_the_input_has() {
    let project = Project::new();
    let hook = |name: &str| {
        format!(
            "  - {{name: {name}, admissionReviewVersions: [v1], sideEffects: None, \
             clientConfig: {{service: {{name: hooks}}}}}}\n"
        )
    };
    project.replace(OPERATOR, "webhooks:\n", &format!("webhooks:\n{}{}", hook("z.example.com"), hook("a.example.com")));
    project.generate("").succeeds();
    let hooks = project.yaml(CSV)["spec"]["webhookdefinitions"].take();
    let names: Vec<&Value> = hooks.as_array().unwrap().iter().map(|hook| &hook["generateName"]).collect();
    assert_eq!(names, ["a.example.com", "check.example.com", "z.example.com"]);
}

#[test]
fn an_entry_names_the_account_and_not_the_role() {
    assert_eq!(install(&Project::with_bundle())["clusterPermissions"][0]["serviceAccountName"], "widget");
}

#[test]
fn a_cluster_role_alone_gives_no_permissions_entry() {
    let project = Project::new();
    project.append(PACKAGE, "omit: ['*/leader']\n");
    project.generate("").succeeds();
    assert_eq!(
        install(&project).as_object().unwrap().keys().collect::<Vec<_>>(),
        ["clusterPermissions", "deployments"]
    );
}

#[test]
fn an_account_that_no_deployment_uses_can_be_named() {
    let project = Project::new();
    project.append(
        OPERATOR,
        &binding("ClusterRoleBinding", "painter", "{kind: ServiceAccount, name: painter, namespace: widget-system}"),
    );
    project.generate("").succeeds().says("works only if the operator is installed in \"widget-system\"");
    project.append(PACKAGE, "extraServiceAccounts: [painter]\n");
    project.generate("").succeeds();
    assert_eq!(install(&project)["clusterPermissions"][0]["serviceAccountName"], "painter");
    assert!(!project.path("bundle/manifests/painter.clusterrolebinding.yaml").exists());
}

#[test]
fn a_shared_binding_keeps_its_role_for_the_other_subjects() {
    let project = Project::new();
    project.append(
        OPERATOR,
        &binding("RoleBinding", "shared", "{kind: ServiceAccount, name: widget}, {kind: Group, name: ops}"),
    );
    project.generate("").succeeds().says("stay as files");
    assert_eq!(install(&project)["permissions"][0]["rules"][1]["resources"], json!(["pods"]));
    assert_eq!(
        project.yaml("bundle/manifests/shared.rolebinding.yaml")["subjects"],
        json!([{"kind": "Group", "name": "ops"}])
    );
    assert!(project.path("bundle/manifests/shared.clusterrole.yaml").exists());
}

#[test]
fn the_package_file_narrows_where_a_role_holds() {
    let project = Project::new();
    project.append(PACKAGE, "roles: {manager: watchedNamespaces, leader: ownNamespace}\n");
    project.generate("").succeeds();
    let install = install(&project);
    assert_eq!(install["clusterPermissions"], Value::Null);
    let rules = json!([{"apiGroups": ["example.com"], "resources": ["widgets"], "verbs": ["get", "list", "watch"]}]);
    assert_eq!(install["permissions"][0]["rules"], rules);
    let subjects = json!([{"kind": "ServiceAccount", "name": "widget"}]);
    assert_eq!(project.yaml("bundle/manifests/leader.rolebinding.yaml")["subjects"], subjects);
    assert!(project.path("bundle/manifests/leader.role.yaml").exists());
}

#[test]
fn cert_managers_volume_is_dropped_and_said_so() {
    let project = Project::new();
    let volumes = "      volumes: [{name: cert, secret: {secretName: tls}}, {name: own, secret: {secretName: own}}]\n";
    project.replace(OPERATOR, "      containers:\n", &format!("{volumes}      containers:\n"));
    project.replace(
        OPERATOR,
        "          env:\n",
        "          volumeMounts: [{name: cert, mountPath: /certs}]\n          env:\n",
    );
    let certificate = "{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: serving}, \
                       spec: {secretName: tls, dnsNames: [hooks.widget-system.svc]}}";
    project.write("config/certificate.yaml", certificate);
    project
        .generate("")
        .succeeds()
        .says("volume \"cert\" and its mounts are dropped")
        .says("Certificate serving is left out");
    let pod = &install(&project)["deployments"][0]["spec"]["template"]["spec"];
    assert_eq!(pod["volumes"], json!([{"name": "own", "secret": {"secretName": "own"}}]));
    assert_eq!(pod["containers"][0]["volumeMounts"], Value::Null);
}

#[test]
fn a_conversion_webhook_without_a_port_takes_443() {
    let project = Project::new();
    let conversion = "  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], \
                      clientConfig: {service: {name: hooks, namespace: widget-system, path: /convert}}}}\n";
    project.replace(OPERATOR, "  scope:", &format!("{conversion}  scope:"));
    project
        .generate("")
        .fails()
        .says(&format!("{}: error[conversion-webhook]", project.place(PACKAGE, "installModes")));
    project.replace(PACKAGE, "OwnNamespace, ", "");
    project.generate("").succeeds();
    let hook = &project.yaml(CSV)["spec"]["webhookdefinitions"][1];
    let found = json!([hook["type"], hook["containerPort"], hook["targetPort"], hook["conversionCRDs"]]);
    assert_eq!(found, json!(["ConversionWebhook", 443, 9443, ["widgets.example.com"]]));
}

#[test]
fn what_is_lost_or_laid_open_is_reported() {
    let project = Project::new();
    project.replace(OPERATOR, "    failurePolicy", "    namespaceSelector: {matchLabels: {a: b}}\n    failurePolicy");
    project.write("config/kustomization.yaml", "resources: [operator.yaml]\nnamePrefix: x-\n");
    project.write("config/secret.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {a: b}}");
    let outcome =
        project.generate("").succeeds().says(&project.place(OPERATOR, "namespaceSelector")).says("can read Secret key");
    outcome.says("config/kustomization.yaml:2: warning: namePrefix: kustomizations are not applied");
}

#[test]
fn samples_give_examples_and_never_ship() {
    let project = Project::new();
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: token}}";
    project.write(
        "config/samples/big.yaml",
        format!(
            "{secret}\n---\n{{apiVersion: example.com/v1, kind: Widget, metadata: {{name: big}}, spec: {{size: 11}}}}"
        ),
    );
    project.generate("").succeeds().says("config/samples/big.yaml:3: warning[example-schema]");
    assert!(
        project.read(CSV).contains("\"name\": \"big\"") && !project.path("bundle/manifests/token.secret.yaml").exists()
    );
}

#[test]
fn images_can_be_replaced() {
    let project = Project::new();
    project.generate("--image example.com/new:2 --image example.com/paint=example.com/lacquer:3").succeeds();
    let csv = project.read(CSV);
    assert_eq!((csv.matches("example.com/new:2").count(), csv.matches("example.com/lacquer:3").count()), (3, 2));
    project.generate("--image absent=example.com/new:2").fails().says("no Deployment uses the image \"absent\"");
}

#[test]
fn check_reports_drift_and_writes_nothing() {
    let project = Project::with_bundle();
    project.generate("--check").succeeds();
    project.replace(CSV, "displayName: Widget\n  icon", "displayName: Gadget\n  icon");
    project.write("bundle/manifests/old.yaml", "kind: Secret");
    fs::remove_file(project.path(CRD)).unwrap();
    let before = project.files("bundle");
    let outcome = project.generate("--check").fails().says(&format!("{}: differs", project.place(CSV, "Gadget")));
    outcome.says("old.yaml: is left over").says("crd.yaml: is missing");
    assert_eq!(project.files("bundle"), before);
    project.generate("").succeeds();
    project.generate("--check").succeeds();
}

#[test]
fn a_failed_run_leaves_the_old_bundle_whole() {
    let project = Project::with_bundle();
    let before = project.files("bundle");
    project.release("2.0.0+build", "bundle", "").fails().says("--version: error[csv-name]");
    fs::create_dir(project.path("Dockerfile")).unwrap();
    project.release("2.0.0", "bundle", "--dockerfile Dockerfile").fails().says("cannot write Dockerfile");
    assert_eq!(project.files("bundle"), before);
}

#[test]
fn files_that_are_not_ours_are_kept() {
    let project = Project::new();
    project.write("manifests/precious.yaml", "kind: Secret");
    project.release("1.0.0", ".", "").fails().says("name a new folder");

    project.append(PACKAGE, "requiredPackages: {paint: '>=2.0.0'}\n");
    project.generate("").succeeds();
    assert_eq!(project.yaml("bundle/metadata/dependencies.yaml")["dependencies"][0]["value"]["packageName"], "paint");
    project.write("bundle/metadata/properties.yaml", "properties: []\n");
    project.replace(PACKAGE, "requiredPackages", "#");
    project.generate("").succeeds();
    assert!(
        project.path("bundle/metadata/properties.yaml").exists()
            && !project.path("bundle/metadata/dependencies.yaml").exists()
    );
}

#[test]
fn templates_override_the_built_in_ones() {
    let project = Project::new();
    project.run("templates --out templates").succeeds();
    let template = "templates/clusterserviceversion.yaml.hbs";
    project.replace(template, "{{displayName}}", "\"The {{values.kind}} {{displayName}}\"");
    project.write("templates/scorecard.yaml.hbs", "");
    project.generate("--templates templates").fails().says(&project.place(template, "values.kind"));
    project.append(PACKAGE, "values: {kind: 'a \"b\": {{c}}'}\n");
    project.generate("--templates templates").succeeds();
    assert_eq!(project.yaml(CSV)["spec"]["displayName"], "The a \"b\": {{c}} Widget");
    assert!(!project.path("bundle/tests").exists() && !project.read(ANNOTATIONS).contains("scorecard"));
    project.write("templates/csv.hbs", "");
    project.generate("--templates templates").fails().says("csv.hbs: unknown name");
}

#[test]
fn a_file_that_the_second_parser_cannot_read_back_is_not_written() {
    // The parser follows 128 levels. The template has fewer, and its marker adds the rest.
    let project = Project::new();
    let nested = |inside: &str| format!("{}{inside}{}", "{a: ".repeat(70), "}".repeat(70));
    project.append(PACKAGE, &format!("values: {}\n", nested("b")));
    project.write("templates/scorecard.yaml.hbs", nested("'{{yaml values}}'"));
    let outcome = project.generate("--templates templates").fails();
    outcome.says("bundle/tests/scorecard/config.yaml: a second YAML parser cannot read it back");
    assert!(!project.path("bundle").exists());
}

#[test]
fn text_that_only_the_second_parser_takes_for_a_number_is_quoted() {
    let project = Project::new();
    project.append(
        OPERATOR,
        "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: keys}, data: {id: 0x0123456789abcdef0123}}\n",
    );
    project.generate("").succeeds();
    assert!(project.read("bundle/manifests/keys.configmap.yaml").contains("id: \"0x0123456789abcdef0123\"\n"));
}
