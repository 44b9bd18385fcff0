//! How findings are shown: folded, for many bundles, and on a pull request.

use serde_json::json;

use super::*;

/// A bundle with one error, two warnings of one rule, and a matter of taste.
fn flawed() -> Project {
    let project = Project::with_bundle();
    project.replace(CSV, "Basic Install", "100% done");
    project.replace(
        CSV,
        "  displayName: Widget\n  icon",
        "  displayName: Widget\n  colour: red\n  flavour: mint\n  icon",
    );
    project.replace(ANNOTATIONS, "channels.v1: stable", "channels.v1: alpha");
    project
}

#[test]
fn repeats_are_folded_and_taste_is_opt_in() {
    let project = flawed();
    project.run("validate bundle").says("spec.colour (and 1 more like it)").says("1 error, 1 warning");
    let folded = project.run("validate bundle -o json");
    assert_eq!(folded.findings(), ["capabilities", "unknown-field"]);
    assert_eq!(folded.json()["findings"][1]["repeats"][0]["field"], "spec.flavour");
    let all = project.run("validate bundle -o json --unfold --pedantic").findings();
    assert_eq!(all, ["capabilities", "unknown-field", "unknown-field", "channel-name"]);
}

#[test]
fn many_bundles_are_reported_in_the_order_given() {
    let project = flawed();
    project.release("1.0.0", "sound", "").succeeds();
    let report = project.run("validate sound absent bundle -o json").fails().json();
    let verdicts: Value =
        report["bundles"].as_array().unwrap().iter().map(|it| json!([it["bundle"], it["valid"]])).collect();
    assert_eq!(verdicts, json!([["sound", true], ["absent", false], ["bundle", false]]));
    project.run("validate sound bundle").fails().says("2 bundles, of which 1 not valid: 1 error, 1 warning");
    project.run("validate sound sound").succeeds();
}

#[test]
fn github_gets_one_command_for_each_finding() {
    let project = flawed();
    let printed = Outcome::of(project.tool("validate -o github").arg(project.path("bundle"))).fails().stdout;
    let place = project.place(CSV, "100%").replace(':', ",line=");
    let commands: Vec<&str> = printed.lines().filter(|line| line.starts_with("::")).collect();
    assert!(commands[0].starts_with(&format!("::error file={place},title=capabilities::\"100%25 done\"")), "{printed}");
    assert!(commands[0].contains("%0Afix: Use Basic Install") && commands[1].starts_with("::warning "), "{printed}");
    assert_eq!(commands.len(), 2);
}

#[test]
fn sarif_has_each_rule_place_and_acceptance() {
    let project = flawed();
    project.write("accepted-findings.yaml", "accept: [{rule: capabilities, path: '*', reason: A joke.}]");
    let log = project.run("validate bundle -o sarif").succeeds().json();
    let (run, line) = (&log["runs"][0], project.place(CSV, "colour"));
    let place = &run["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(
        format!("{}:{}", place["artifactLocation"]["uri"].as_str().unwrap(), place["region"]["startLine"]),
        line
    );
    assert_eq!(
        [&log["version"], &run["results"][0]["level"], &run["tool"]["driver"]["rules"][1]["id"]],
        ["2.1.0", "warning", "unknown-field"]
    );
    assert_eq!(run["results"][1]["suppressions"][0]["justification"], "A joke.");
    assert_eq!(project.run("diff bundle bundle -o sarif").fails().json()["runs"][0]["results"][0]["level"], "error");
}
