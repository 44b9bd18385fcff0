//! `generate` beside operator-sdk's.

use super::*;

fn without_empty_fields(value: Value) -> Value {
    let is_empty =
        |value: &Value| value.is_null() || value.as_object().is_some_and(|fields| fields.is_empty()) || value == "";
    match value {
        Value::Object(fields) => fields
            .into_iter()
            .map(|(key, field)| (key, without_empty_fields(field)))
            .filter(|(_, field)| !is_empty(field))
            .collect(),
        Value::Array(items) => items.into_iter().map(without_empty_fields).collect(),
        scalar => scalar,
    }
}

#[test]
fn operator_sdk_makes_the_same_install_strategy_and_webhooks() {
    let Some(sdk) = testbed::peer("operator-sdk") else { return };
    let project = Project::with_bundle();
    let mut theirs =
        project.command(sdk, "generate bundle --package widget --version 1.0.0 --output-dir theirs --quiet");
    // It reads standard input only if that is a pipe.
    let (reader, mut writer) = std::io::pipe().unwrap();
    std::io::Write::write_all(&mut writer, project.read(OPERATOR).as_bytes()).unwrap();
    drop(writer);
    Outcome::of(theirs.stdin(reader)).succeeds();
    let [ours, theirs] =
        [CSV, &CSV.replacen("bundle", "theirs", 1)].map(|file| without_empty_fields(project.yaml(file)["spec"].take()));
    assert_eq!(ours["install"], theirs["install"]);
    assert_eq!(ours["webhookdefinitions"], theirs["webhookdefinitions"]);
}
