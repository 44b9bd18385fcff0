//! Does to a resource what an API server does before it stores one: prune, default and validate.

use std::collections::HashSet;

use jsonschema::{Keyword, ValidationError};
use regex::Regex;
use serde_json::{Map, Value};

use crate::{
    api::names::near_miss,
    olm::{crd::keeps_unknown_fields, pattern},
    yaml::Node,
};

/// A longer value is not quoted in a message.
const MAX_QUOTED: usize = 200;
/// The validator would read `pattern` as a JavaScript regular expression, so we rename the keyword and implement it
/// ourselves.
const GO_PATTERN: &str = "x-go-pattern";

/// A field, and what is wrong with it.
pub type Fault<'a> = (Node<'a>, String);

/// A whole resource keeps its `apiVersion`, `kind` and `metadata`, whatever its schema says.
#[derive(PartialEq)]
pub enum Level {
    Resource,
    Field,
}

/// Where and why an API server would refuse or prune `resource`. CEL rules are not run.
pub fn faults<'a>(resource: &Node<'a>, schema: &Value) -> Vec<Fault<'a>> {
    admit(resource, schema, Level::Resource).1
}

/// The value as it would be stored, and its faults.
pub fn admit<'a>(node: &Node<'a>, schema: &Value, level: Level) -> (Value, Vec<Fault<'a>>) {
    let mut faults = Vec::new();
    let stored = prune_and_default(node, schema, level, &mut faults);
    // OpenAPI 3.0 schemas follow JSON Schema draft 4, except for patterns and nulls. Nulls have been pruned by now.
    let options = jsonschema::draft4::options().should_validate_formats(false);
    let options = options.with_keyword(GO_PATTERN, |_, text, _| Ok(Box::new(GoPattern::new(text))));
    match options.build(&relevant_part(schema, &[&stored])) {
        Ok(validator) => {
            for error in validator.iter_errors(&stored).filter(|error| !error.instance().is_null()) {
                let pointer = error.instance_path().to_string();
                let field = pointer.split('/').skip(1).fold(node.clone(), |node, step| match step.parse() {
                    Ok(index) if node.value().is_array() => node.item(index),
                    _ => node.get(&step.replace("~1", "/").replace("~0", "~")),
                });
                let is_long = error.instance().to_string().len() > MAX_QUOTED;
                faults.push((field, if is_long { error.masked().to_string() } else { error.to_string() }));
            }
        }
        Err(error) => faults.push((node.clone(), format!("the CRD's schema cannot be used to check it: {error}"))),
    }
    (stored, faults)
}

/// A pattern that does not compile is a fault of the CRD, and is reported there.
struct GoPattern {
    text: Value,
    regex: Option<Regex>,
}

impl GoPattern {
    fn new(text: &Value) -> Self {
        Self { text: text.clone(), regex: text.as_str().and_then(pattern::compile) }
    }
}

impl<'i> Keyword<'i> for GoPattern {
    fn validate(&self, instance: &'i Value) -> Result<(), ValidationError<'i>> {
        match self.is_valid(instance) {
            true => Ok(()),
            false => Err(ValidationError::custom(format!("{instance} does not match {}", self.text))),
        }
    }

    fn is_valid(&self, instance: &'i Value) -> bool {
        self.regex.as_ref().zip(instance.as_str()).is_none_or(|(regex, text)| regex.is_match(text))
    }
}

/// `schema` without the fields that none of `values` has: a CRD may describe thousands, and compiling them is slow.
fn relevant_part(schema: &Value, values: &[&Value]) -> Value {
    let Some(keywords) = schema.as_object() else { return schema.clone() };
    let mut part = Map::new();
    for (keyword, rule) in keywords {
        let rule = match (keyword.as_str(), rule) {
            ("properties", Value::Object(fields)) => {
                let used = |(name, field): (&String, &Value)| {
                    let present: Vec<&Value> = values.iter().filter_map(|value| value.get(name)).collect();
                    (!present.is_empty()).then(|| (name.clone(), relevant_part(field, &present)))
                };
                Value::Object(fields.iter().filter_map(used).collect())
            }
            ("items", _) => {
                relevant_part(rule, &values.iter().filter_map(|it| it.as_array()).flatten().collect::<Vec<_>>())
            }
            ("additionalProperties", _) => {
                let fields = values.iter().filter_map(|value| value.as_object()).flat_map(Map::values);
                relevant_part(rule, &fields.collect::<Vec<_>>())
            }
            ("allOf" | "anyOf" | "oneOf", Value::Array(branches)) => {
                branches.iter().map(|branch| relevant_part(branch, values)).collect()
            }
            ("not", _) => relevant_part(rule, values),
            // An optional field's enum includes null, which error messages should not suggest as a value.
            ("enum", Value::Array(choices)) => {
                let mut seen = HashSet::new();
                choices.iter().filter(|choice| !choice.is_null() && seen.insert(*choice)).cloned().collect()
            }
            // Draft 4 rejects a `required` list that is empty or has duplicates, but the API server accepts it.
            ("required", Value::Array(names)) if names.is_empty() => continue,
            ("required", Value::Array(names)) => {
                let mut seen = HashSet::new();
                names.iter().filter(|name| seen.insert(*name)).cloned().collect()
            }
            ("description" | "default" | "example", _) | (_, Value::Null) => continue,
            _ => rule.clone(),
        };
        part.insert(if keyword == "pattern" { GO_PATTERN } else { keyword }.to_owned(), rule);
    }
    part.into()
}

fn prune_and_default<'a>(node: &Node<'a>, schema: &Value, level: Level, faults: &mut Vec<Fault<'a>>) -> Value {
    if schema["x-kubernetes-int-or-string"] == true && !node.value().is_i64() && !node.value().is_string() {
        faults.push((node.clone(), format!("{} is neither a whole number nor text", node.value())));
    }
    if schema["type"] == "array" && node.value().is_array() {
        let items: Vec<Value> =
            node.items().map(|item| prune_and_default(&item, &schema["items"], Level::Field, faults)).collect();
        faults.extend(
            first_repeat(&items, schema).map(|index| (node.item(index), "an earlier item has this key".into())),
        );
        return items.into();
    }
    if schema["type"] != "object" || !node.value().is_object() {
        return node.value().clone();
    }
    let is_resource = level == Level::Resource || schema["x-kubernetes-embedded-resource"] == true;
    let mut stored = defaults(schema);
    for (name, field) in node.fields() {
        let known =
            [&schema["properties"][name], &schema["additionalProperties"]].into_iter().find(|known| known.is_object());
        let value = match known {
            _ if is_resource && ["apiVersion", "kind", "metadata"].contains(&name) => field.value().clone(),
            Some(known) if field.is_absent() && known["nullable"] != true => continue,
            Some(known) if !field.is_absent() => prune_and_default(&field, known, Level::Field, faults),
            None if !keeps_unknown_fields(schema) => {
                let known = schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str());
                let hint = near_miss(name, known).map(|near| format!("; did you mean {near}?")).unwrap_or_default();
                faults.push((field, format!("the schema has no such field{hint}")));
                continue;
            }
            _ => field.value().clone(),
        };
        stored.insert(name.to_owned(), value);
    }
    stored.into()
}

/// The fields of an object that have a default. A default that is an object gets the defaults of its own fields.
fn defaults(schema: &Value) -> Map<String, Value> {
    let default = |(name, field): (&String, &Value)| match field.get("default")? {
        Value::Object(given) => Some((name.clone(), defaults(field).into_iter().chain(given.clone()).collect())),
        Value::Null => None,
        other => Some((name.clone(), other.clone())),
    };
    schema["properties"].as_object().into_iter().flatten().filter_map(default).collect()
}

/// The index of the first item with a duplicate key, in a list of type `set` or `map`.
fn first_repeat(items: &[Value], schema: &Value) -> Option<usize> {
    let keys = schema["x-kubernetes-list-map-keys"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let mut seen = HashSet::new();
    items.iter().position(|item| match schema["x-kubernetes-list-type"].as_str() {
        Some("set") => !seen.insert(vec![item]),
        Some("map") => !seen.insert(keys.clone().map(|key| &item[key]).collect()),
        _ => false,
    })
}
