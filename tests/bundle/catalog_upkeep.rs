//! `catalog remove`, `promote`, `deprecate`, `graph` and `render`.

use serde_json::json;
use testbed::peer;

use super::{catalog::check, image::Registry, *};

/// Three releases in the channel `stable`, each replacing the one before.
fn kept() -> Project {
    let project = Project::new();
    ["1.0.0", "1.1.0", "1.2.0"].iter().for_each(|version| drop(project.release(version, version, "").succeeds()));
    project.run("catalog add catalog 1.0.0 1.1.0 1.2.0 --edges semver --image example.com/widget:{version}").succeeds();
    project
}

fn edit(project: &Project, command: &str, arguments: &str) -> Outcome {
    project.run(&format!("catalog {command} catalog {arguments}"))
}

#[test]
fn a_catalog_is_kept_sound_and_drawn() {
    let project = kept();
    edit(&project, "promote", "widget.v1.2.0 widget.v1.0.0 widget.v1.1.0 --channel slow --default").succeeds();
    edit(&project, "deprecate", "widget.v1.1.0 --message 'Loses data.'").succeeds();
    edit(&project, "deprecate", "widget --channel stable --message 'Move to slow.'").succeeds();
    edit(&project, "remove", "widget.v1.1.0 --channel slow").succeeds();
    let wanted = "\
widget, channel slow (default)
  widget.v1.2.0 (head)
    <- replaces widget.v1.0.0
    <- skips widget.v1.1.0
  widget.v1.0.0
widget, channel stable (deprecated)
  widget.v1.2.0 (head)
    <- replaces widget.v1.1.0
  widget.v1.1.0 (deprecated)
    <- replaces widget.v1.0.0
  widget.v1.0.0
";
    assert_eq!(edit(&project, "graph", "").succeeds().stdout, wanted);
    let wanted = r#"flowchart LR
  subgraph c0["widget, channel slow (default)"]
    c0b0["widget.v1.2.0 (head)"]
    c0b1["widget.v1.0.0"]
    c0b2["widget.v1.1.0 (not in the channel)"]
    c0b1 -->|replaces| c0b0
    c0b2 -.->|skips| c0b0
  end
"#;
    assert_eq!(edit(&project, "graph", "--channel slow -o mermaid").succeeds().stdout, wanted);
    check(&project, &peer("opm")).succeeds();

    edit(&project, "remove", "widget --channel stable").succeeds();
    let left = project.read("catalog/widget/catalog.yaml");
    assert!(!left.contains("olm.deprecations") && !left.contains("widget:1.1.0"), "{left}");
    edit(&project, "remove", "widget").succeeds();
    assert_eq!(project.files("catalog").len(), 0);
}

#[test]
fn an_edit_that_cannot_be_made_changes_nothing() {
    let project = kept();
    edit(&project, "promote", "widget.v1.0.0 --channel 'say \"hi\"'").succeeds();
    edit(&project, "graph", "-o mermaid").says("channel say #34;hi#34;");
    let before = project.files("catalog");
    for (command, arguments, complaint) in [
        ("remove", "widget.v1.0.0 widget.v1.3.0", "did you mean widget.v1.1.0?"),
        ("remove", "widget --channel stable", "this would empty stable, the default channel"),
        ("remove", "widget.v1.2.0 --channel fast", "is not in channel fast"),
        ("promote", "widget --channel fast", "name one of its bundles"),
        ("deprecate", "widget --undo", "widget is not deprecated"),
        ("deprecate", "widget --message ' '", "say in --message"),
    ] {
        edit(&project, command, arguments).fails().says(complaint);
    }
    edit(&project, "deprecate", "widget --message Gone.").succeeds();
    edit(&project, "deprecate", "widget --message 'Gone for good.'").succeeds();
    edit(&project, "deprecate", "widget --undo").succeeds();
    assert_eq!(project.files("catalog"), before);
}

/// The default channel, the channels and the bundles' images, in an order of our own.
fn outline(catalog: &str) -> Value {
    let part = |blob: Value| {
        let key = format!("{} {}", blob["schema"].as_str().unwrap(), blob["name"].as_str().unwrap());
        (key, [&blob["defaultChannel"], &blob["entries"], &blob["image"]].into_iter().find(|it| !it.is_null()).cloned())
    };
    parse_yaml(catalog).into_iter().map(part).collect()
}

#[tokio::test]
async fn templates_are_rendered_as_opm_renders_them() {
    let (project, opm) = (Project::new(), peer("opm"));
    let Some(registry) = Registry::start(&project, "", "").await else { return };
    let images = |versions: &[&str]| -> Value {
        versions.iter().map(|version| json!({"Image": format!("{}/widget:{version}", registry.host)})).collect()
    };
    let all = ["1.0.0", "1.0.1", "1.1.0", "1.2.0", "1.2.1", "2.0.0"];
    for version in all {
        project.release(version, version, "").succeeds();
        project.run(&format!("push {version} {}/widget:{version} --plain-http", registry.host)).succeeds();
    }
    let render = |kind: &str, template: Value| {
        project.write("template.json", template.to_string());
        let ours = outline(&project.run("catalog render template.json --plain-http").succeeds().stdout);
        if let Some(opm) = &opm {
            project
                .write("home/.config/containers/policy.json", r#"{"default": [{"type": "insecureAcceptAnything"}]}"#);
            let command = format!("alpha render-template {kind} template.json --use-http -o yaml");
            assert_eq!(ours, outline(&Outcome::of(&mut project.command(opm, &command)).succeeds().stdout));
        }
        ours
    };
    let semver = render(
        "semver",
        json!({
            "Schema": "olm.semver", "GenerateMajorChannels": true, "GenerateMinorChannels": true,
            "Candidate": {"Bundles": images(&all)}, "Stable": {"Bundles": images(&["1.1.0", "1.0.0"])},
        }),
    );
    assert_eq!(semver["olm.package widget"], "stable-v1.1");
    let skipped = ["widget.v1.0.0", "widget.v1.0.1", "widget.v1.2.0"];
    assert_eq!(
        semver["olm.channel candidate-v1.2"][1],
        json!({"name": "widget.v1.2.1", "replaces": "widget.v1.1.0", "skips": skipped})
    );
    project.run("catalog render template.json --plain-http --out catalog").succeeds();

    let entries = json!([
        {"schema": "olm.package", "name": "widget", "defaultChannel": "only"},
        {"schema": "olm.channel", "package": "widget", "name": "only", "entries": [{"name": "widget.v2.0.0"}]},
        {"schema": "olm.bundle", "image": images(&["2.0.0"])[0]["Image"]},
    ]);
    let basic = render("basic", json!({"schema": "olm.template.basic", "entries": entries}));
    project.run("catalog render template.json --plain-http --out catalog").succeeds();
    assert_eq!(
        outline(&project.read("catalog/widget/catalog.yaml")),
        basic,
        "the earlier channels and bundles are gone"
    );

    project.write("template.json", "schema: olm.semver\nstable:\n  bundles:\n  - image: not an image");
    project.run("catalog render template.json").fails().says("template.json:4: stable.bundles[0].image");
}
