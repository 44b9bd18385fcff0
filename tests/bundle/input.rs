//! How `generate` reads what people write.

use serde_json::json;

use super::*;

#[test]
fn any_text_comes_out_the_same_to_kubectl() {
    let texts = [
        "on",
        "1.10",
        "0644",
        "1_000",
        "1:30",
        "~",
        "a: b # c",
        "\"it's\" <&>",
        "{{name}}",
        "- x",
        " padded ",
        "two\nlines\n",
        "\n\ttab\r\n\n",
        "\u{E000}0\u{E001}",
        "ünï 😀 \u{85}\u{2028}",
        "\\n",
        "2024-01-02",
        "",
    ];
    let project = Project::new();
    let annotations: Value =
        texts.iter().enumerate().map(|(index, text)| (format!("example.com/t{index}"), *text)).collect();
    project.append(
        PACKAGE,
        &format!("annotations: {}\n", annotations.to_string().replace('\u{85}', "\\N").replace('\u{2028}', "\\L")),
    );
    project.append(PACKAGE, "support: 1.10\nkeywords: [on, 007]\n");
    project.replace(PACKAGE, "displayName: Widget", "displayName: no");
    project.generate("").succeeds();

    let mut kubectl = project.command(testbed::program("kubectl"), &format!("label --local -f {CSV} a=b -o json"));
    let csv = Outcome::of(&mut kubectl).succeeds().json();
    for (key, text) in annotations.as_object().unwrap() {
        assert_eq!(&csv["metadata"]["annotations"][key], text);
    }
    let unquoted =
        json!([csv["metadata"]["annotations"]["support"], csv["spec"]["keywords"], csv["spec"]["displayName"]]);
    assert_eq!(unquoted, json!(["1.10", ["on", "007"], "no"]));
}

#[test]
fn a_file_a_folder_and_standard_input_give_one_bundle() {
    let project = Project::with_bundle();
    let flags = "generate --package package.yaml --version 1.0.0 --out bundle --check --manifests";
    project.run(&format!("{flags} {OPERATOR}")).succeeds();
    Outcome::of(project.tool(&format!("{flags} -")).stdin(fs::File::open(project.path(OPERATOR)).unwrap())).succeeds();
    project
        .write("config/list.json", json!({"kind": "List", "items": parse_yaml(&project.read(OPERATOR))}).to_string());
    project.run(&format!("{flags} config/list.json")).succeeds();
}

#[test]
fn files_as_people_save_and_type_them_read_like_clean_ones() {
    let project = Project::with_bundle();
    project.replace(PACKAGE, "[OwnNamespace, AllNamespaces]", "ownNamespace, allnamespaces,");
    project.replace(PACKAGE, "[stable]", "stable\nskips:\nkeywords:\n  -\nreplaces:");
    let windows = |name| format!("\u{FEFF}{}", project.read(name).replace('\n', "\r\n"));
    project.write(PACKAGE, windows(PACKAGE));
    project.write(OPERATOR, windows(OPERATOR).encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>());
    project.generate("--check").succeeds();
}

#[test]
fn a_mistake_is_named_at_the_line_that_its_author_wrote() {
    for (file, old, new, message) in [
        (PACKAGE, "summary:", "sumary:", "unknown field `sumary`"),
        (PACKAGE, "Basic Install", "Wizardry", "not a capability level"),
        (PACKAGE, "name: Manual", "name: ''", "error[link]"),
        (PACKAGE, "[OwnNamespace", "[Everywhere", "is none of OwnNamespace"),
        (PACKAGE, "channels: [stable]", "skipRange: ^1.0.0", "not a valid OLM range"),
        (PACKAGE, "channels: [stable]", "roles: {absent: ownNamespace}", "no role of this name"),
        (PACKAGE, "channels: [stable]", "roles: {manager: ownNamespace}", "for a Role that a RoleBinding binds"),
        (PACKAGE, "channels: [stable]", "omit: [Role/absent]", "matches no object"),
        (PACKAGE, "widgets.example.com", "gadgets.example.com", "no such CRD"),
        (PACKAGE, "icon.svg", "absent.png", "cannot read it"),
        (OPERATOR, "value: \"example.com/paint:2\"", "valueFrom: {}", "must be known when the bundle is generated"),
        (OPERATOR, "example.com/widget:1", "Not An Image", "is not an image"),
        (OPERATOR, "{name: WATCH_NAMESPACE, value: \"\"}", "{name: DEBUG, value: on}", "must be text"),
        (OPERATOR, "service: {name: hooks", "service: {name: absent", "not among the manifests"),
        (OPERATOR, "scope: Namespaced", "scope: Global", "error[crd-invalid]"),
        (OPERATOR, "[example.com], apiVersions", "['*'], apiVersions", "error[webhook]"),
        (OPERATOR, "verbs: [get, list, watch]", "verbs: everything", "must be a list"),
    ] {
        let project = Project::new();
        project.replace(file, old, new);
        project.generate("").fails().says(&format!("{}: ", project.place(file, new))).says(message);
        assert!(!project.path("bundle").exists());
    }
}

#[test]
fn input_beyond_reason_is_refused() {
    let project = Project::new();
    let aliases: String = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    for (contents, message) in [
        ("#".repeat((16 << 20) + 1), "config/bad.yaml: the file is over 16 MiB"),
        ("- ".repeat(100_000), "config/bad.yaml:1: "),
        ("[".repeat(100_000), "config/bad.yaml:1: "),
        (format!("a0: &a0 x\n{aliases}"), "aliases expand"),
        (format!("[{}]", "1,".repeat(500_000)), "config/bad.yaml:1: the file holds over 500000 values"),
        ("---\na: 1\n".repeat(10_001), "config/bad.yaml:20002: the file holds over 10000 objects"),
        ("---\napiVersion: v1\nkind: Other\n".repeat(5001), "the manifests hold over 5000 objects"),
    ] {
        project.write("config/bad.yaml", contents);
        project.generate("").fails().says(message);
    }
}

#[test]
fn a_template_that_would_never_finish_is_refused_and_one_with_partials_is_not() {
    const FILE: &str = "templates/annotations.yaml.hbs";
    let (project, partial) = (Project::new(), |name, body| format!("{{{{#*inline \"{name}\"}}}}{body}{{{{/inline}}}}"));
    let doubling: String =
        (1..25).map(|n| partial(format!("p{n}"), format!("{{{{> p{}}}}}", n - 1).repeat(2))).collect();
    let pair = |inner: &str| partial("a".into(), "{{> b}}".into()) + &partial("b".into(), inner.into()) + "{{> a}}";
    for (template, message) in [
        (pair("{{> a}}"), "does a partial include itself?"),
        (doubling + "{{> p24}}", "has over 100000 parts"),
        ("{{#each this}}".repeat(5) + &"{{/each}}".repeat(5), "nests over 4 loops"),
    ] {
        project.write(FILE, template);
        project.generate("--templates templates").fails().says(message);
    }
    project.write(FILE, pair(&std::fs::read_to_string(testbed::repository().join(FILE)).unwrap()));
    project.generate("--templates templates").succeeds();
}

#[test]
fn a_named_pipe_among_the_manifests_is_passed_over() {
    let project = Project::new();
    Outcome::of(&mut project.command(testbed::program("mkfifo"), "config/pipe.yaml")).succeeds();
    project.generate("").succeeds();
}

#[test]
fn the_bundle_may_lie_among_its_manifests_but_not_be_them() {
    let project = Project::with_bundle();
    let flags = "generate --package package.yaml --version 1.0.0 --out bundle --manifests";
    project.run(&format!("{flags} . --check")).succeeds();
    project.run(&format!("{flags} bundle/manifests")).fails().says("name another --out");
}

#[test]
fn samples_stay_out_of_the_bundle_however_they_are_named() {
    let project = Project::new();
    project.write("more/samples/login.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: login}}");
    for path in ["more", "more/samples", "more/samples/login.yaml"] {
        project.generate(&format!("--manifests {path}")).succeeds();
        assert!(project.files("bundle").keys().all(|file| !file.to_string_lossy().contains("login")), "{path}");
    }
}

#[test]
fn a_binding_in_another_namespace_does_not_move_in_silence() {
    let project = Project::new();
    let binding = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding",
        "metadata": {"name": "reader", "namespace": "kube-system"},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "authentication-reader"},
        "subjects": [{"kind": "ServiceAccount", "name": "widget"}],
    });
    project.write("config/reader.yaml", binding.to_string());
    project.generate("").succeeds().says("this binding moves");
}

#[test]
fn edges_and_channels_may_be_parted_by_spaces_and_half_a_version_is_refused() {
    let project = Project::new();
    project.generate("--skips '0.8.0 0.9.0' --channels 'stable fast'").succeeds();
    assert_eq!(project.yaml(CSV)["spec"]["skips"], json!(["widget.v0.8.0", "widget.v0.9.0"]));
    assert!(project.read(ANNOTATIONS).contains("stable,fast"));
    project.append(PACKAGE, "replaces: 0.9\n");
    project.generate("").fails().says(&project.place(PACKAGE, "replaces")).says("all three numbers");
}

#[test]
fn a_file_that_someone_wrote_is_not_replaced() {
    let project = Project::with_bundle();
    project.write("Dockerfile", "FROM busybox\n");
    project.generate("--dockerfile Dockerfile").fails().says("bundle.Dockerfile");
    project.write("bundle/metadata/dependencies.yaml", "dependencies: [{type: olm.label, value: {label: paint}}]");
    project.append(PACKAGE, "requiredPackages: {paint: '>=2.0.0'}\n");
    project.generate("").fails().says("dependencies.yaml was not generated");
}

#[test]
fn false_is_a_switch_in_a_template() {
    let project = Project::new();
    project.append(PACKAGE, "values: {beta: false, country: no}\n");
    project.run("templates --out templates").succeeds();
    let line = "  example.com/note: {{#if values.beta}}beta{{else}}{{values.country}}{{/if}}\n";
    project.append("templates/annotations.yaml.hbs", line);
    project.generate("--templates templates").succeeds();
    assert_eq!(project.yaml(ANNOTATIONS)["annotations"]["example.com/note"], "no");
}
