//! Checks written YAML with a second parser.
//!
//! serde_yaml is libyaml, from which the parser of OLM and kubectl descends. It shares no code with our reader, so a
//! mistake that our reader and writer have in common does not get past it. It resolves scalars as YAML 1.2 does, and so
//! would not notice an unquoted `on`; our own reader would.

use serde_yaml::Value;

use super::{Error, Location};

/// Fails unless `text`, which is to become `file`, reads as `meant`.
pub fn read_back(file: &str, text: &str, meant: &serde_json::Value) -> Result<(), Error> {
    let unreadable = |error| Location::file(file).error(format!("a second YAML parser cannot read it back: {error}"));
    let read: Value = serde_yaml::from_str(text).map_err(unreadable)?;
    let meant = serde_yaml::to_value(meant).map_err(unreadable)?;
    match difference("", Some(&meant), Some(&read)) {
        Some(message) => Err(Location::file(file).error(message)),
        None => Ok(()),
    }
}

/// Describes the first field at or below `path` that was not read as it was meant.
fn difference(path: &str, meant: Option<&Value>, read: Option<&Value>) -> Option<String> {
    match (meant, read) {
        _ if meant == read => None,
        (Some(Value::Mapping(meant)), Some(Value::Mapping(read))) => meant.keys().chain(read.keys()).find_map(|key| {
            let name = key.as_str().map_or_else(|| describe(Some(key)), String::from);
            let separator = if path.is_empty() { "" } else { "." };
            difference(&format!("{path}{separator}{name}"), meant.get(key), read.get(key))
        }),
        (Some(Value::Sequence(meant)), Some(Value::Sequence(read))) => (0..meant.len().max(read.len()))
            .find_map(|index| difference(&format!("{path}[{index}]"), meant.get(index), read.get(index))),
        _ => Some(format!(
            "{}: {} was meant, but a second YAML parser reads {}",
            if path.is_empty() { "the document" } else { path },
            describe(meant),
            describe(read)
        )),
    }
}

fn describe(value: Option<&Value>) -> String {
    match value {
        None => "nothing".to_owned(),
        Some(Value::Null) => "null".to_owned(),
        Some(Value::Bool(switch)) => switch.to_string(),
        Some(Value::Number(number)) => number.to_string(),
        Some(Value::String(text)) => format!("{text:?}"),
        Some(Value::Sequence(_)) => "a list".to_owned(),
        Some(Value::Mapping(_)) => "a mapping".to_owned(),
        Some(Value::Tagged(tagged)) => format!("a value with the tag {}", tagged.tag),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::read_back;

    #[test]
    fn a_value_that_reads_differently_is_named_with_its_file_and_field() {
        let meant = json!({"spec": {"skips": ["a", "1.10"]}});
        let check = |text| read_back("csv.yaml", text, &meant).map_err(|error| error.to_string());
        assert_eq!(check("# Header\nspec:\n  skips: [a, '1.10']"), Ok(()));
        for (text, field, meant, read) in [
            ("spec: {skips: [a, 1.10]}", "spec.skips[1]", "\"1.10\"", "1.1"),
            ("spec: {skips: [a]}", "spec.skips[1]", "\"1.10\"", "nothing"),
            ("spec: {skips: [a, '1.10', b]}", "spec.skips[2]", "nothing", "\"b\""),
            ("spec: {skips: [a, '1.10'], more: }", "spec.more", "nothing", "null"),
            ("spec: {}", "spec.skips", "a list", "nothing"),
            ("text", "the document", "a mapping", "\"text\""),
        ] {
            let expected = format!("csv.yaml: {field}: {meant} was meant, but a second YAML parser reads {read}");
            assert_eq!(check(text), Err(expected));
        }
        assert!(check("spec: [").unwrap_err().starts_with("csv.yaml: a second YAML parser cannot read it back: "));
    }

    #[test]
    fn a_key_that_reads_as_a_number_is_a_difference() {
        assert!(read_back("a.yaml", "80: http", &json!({"80": "http"})).is_err());
    }
}
