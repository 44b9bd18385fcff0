//! The file of accepted findings.

use super::*;

const FILE: &str = "accepted-findings.yaml";

fn accept(project: &Project, rule: &str, path: &str) {
    project.write(FILE, format!("accept:\n  - rule: {rule}\n    path: '{path}'\n    reason: We know.\n"));
}

#[test]
fn an_accepted_error_stops_no_command() {
    let project = Project::new();
    project.write(
        "config/budget.yaml",
        "{apiVersion: rbac.authorization.k8s.io/v1beta1, kind: Role, metadata: {name: old}}",
    );
    project.append(PACKAGE, "minKubeVersion: 1.30\n");
    project.generate("").fails().says("path: old.role.yaml:apiVersion");
    accept(&project, "api-removed", "old.role.yaml:apiVersion");
    project.generate("").succeeds();
    let commands =
        ["validate bundle", "build bundle --out image", "catalog add catalog bundle --image example.com/b:1"];
    for command in commands {
        assert!(!project.run(command).succeeds().stderr.contains("accept-unused"), "{command}");
    }
    let report = project.run("validate bundle -o json").json();
    assert_eq!([&report["accepted"][0]["rule"], &report["accepted"][0]["reason"]], ["api-removed", "We know."]);

    fs::rename(project.path(FILE), project.path("elsewhere.yaml")).unwrap();
    for command in commands {
        project.run(command).fails().says("error[api-removed]");
        project.run(&format!("{command} --accept elsewhere.yaml")).succeeds();
    }
}

#[test]
fn a_path_covers_its_own_field_and_those_below_and_no_other() {
    let project = Project::new();
    project.release("0.9.0", "old", "").succeeds();
    project.generate("--replaces 0.9.0").succeeds();
    project.set(CRD, &format!("{SPEC}/properties/partNames"), "null");
    project.run("diff old bundle").fails().says("path: widgets.example.com.crd.yaml:spec.partNames");
    for path in [
        "widgets.example.com.crd.yaml:spec.partNames",
        "spec.partNames",
        "spec",
        "widgets.*",
        "manifests/widgets.example.com.crd.yaml",
    ] {
        accept(&project, "field-dropped", path);
        project.run("diff old bundle").succeeds().says("is safe: 0 errors, 0 warnings, 1 accepted");
    }
    for (rule, path) in [("field-dropped", "spec.part"), ("field-dropped", "other.yaml:spec"), ("type-changed", "*")] {
        accept(&project, rule, path);
        project.run("diff old bundle").fails().says("accepted-findings.yaml:2: warning[accept-unused]");
    }
}

#[test]
fn an_entry_that_matches_nothing_is_reported_by_the_commands_that_have_its_rule() {
    let project = Project::with_bundle();
    accept(&project, "icon", "spec.icon");
    for command in ["validate bundle", "validate bundle bundle", "build bundle --out image"] {
        project.run(command).succeeds().says("no finding of icon is at spec.icon");
    }
    accept(&project, "field-dropped", "*");
    project.run("validate bundle").succeeds().says("0 warnings");
}

#[test]
fn a_faulty_entry_is_refused_with_its_line() {
    let project = Project::with_bundle();
    for (text, complaint) in [
        (
            "accept:\n- {rule: icons, path: a, reason: b}",
            ":2: accept[0].rule: \"icons\" is not a rule of validate or diff; did you mean icon?",
        ),
        ("accept:\n- {rule: icon, path: a, reason: ' '}", ":2: accept[0].reason: say why"),
        ("accept:\n- {rule: icon, path: a}", "missing field `reason`"),
        ("accepted: []", ":1: accepted: write `accept:`"),
    ] {
        project.write(FILE, text);
        project.run("validate bundle").fails().says(complaint);
    }
}
