//! Holds documents against schemas: the CSV against its own, and examples against their CRDs'.

use std::sync::LazyLock;

use k8s_openapi::api::{apps::v1::DeploymentSpec, rbac::v1::PolicyRule};
use serde_json::Value;

use super::rules::{CSV_FIELD, UNKNOWN_FIELD};
use crate::api::names::{is_quantity, near_miss};
use crate::{
    olm::{crd::keeps_unknown_fields, finding::Findings},
    yaml::{self, Misfit, Node},
};

/// The CSV's schema, with all that it refers to under `$defs`.
static CSV: LazyLock<Value> = LazyLock::new(|| {
    let mut schema =
        yaml::parse("csv.schema.yaml", include_str!("csv.schema.yaml")).expect("valid YAML").remove(0).value;
    let mut generator = schemars::SchemaGenerator::default();
    let (deployment, rule) = (generator.subschema_for::<DeploymentSpec>(), generator.subschema_for::<PolicyRule>());
    schema["$defs"] = generator.take_definitions(false).into();
    schema["$defs"]["Deployment"] = deployment.to_value();
    schema["$defs"]["Rule"] = rule.to_value();
    schema
});

pub fn check_csv(csv: &Node, findings: &mut Findings) {
    for (field, misfit) in yaml::misfits(csv, &CSV, is_quantity) {
        let path = field.path();
        match misfit {
            Misfit::WrongType(wanted) => findings.add(CSV_FIELD, &field, format!("{path} must be {wanted}")),
            Misfit::Missing => findings.add(CSV_FIELD, &field, format!("{path} is missing")),
            Misfit::Unknown { name, known } => {
                let hint = near_miss(&name, known).map(|near| format!("; did you mean {near}?")).unwrap_or_default();
                findings.add(UNKNOWN_FIELD, &field, format!("OLM drops the unknown field {path}{hint}"));
            }
        }
    }
}

/// A field, and what is wrong with it.
pub type Fault<'a> = (Node<'a>, String);

/// Where and why an API server would refuse or prune `resource`. CEL rules are not run.
pub fn faults<'a>(resource: &Node<'a>, schema: &Value) -> Vec<Fault<'a>> {
    let mut faults = Vec::new();
    let stored = admit(resource, schema, Level::Resource, &mut faults);
    // OpenAPI 3.0 schemas are JSON Schema's fourth draft, but for nulls, which `admit` has dealt with.
    match jsonschema::draft4::options().should_validate_formats(false).build(&without_null_choices(schema)) {
        Ok(validator) => {
            for error in validator.iter_errors(&stored).filter(|error| !error.instance().is_null()) {
                let pointer = error.instance_path().to_string();
                let field = pointer.split('/').skip(1).fold(resource.clone(), |node, step| match step.parse() {
                    Ok(index) if node.value().is_array() => node.item(index),
                    _ => node.get(&step.replace("~1", "/").replace("~0", "~")),
                });
                faults.push((field, error.to_string()));
            }
        }
        Err(error) => faults.push((resource.clone(), format!("the CRD's schema cannot be used to check it: {error}"))),
    }
    faults
}

/// `schema` without the `null` that an optional field lists among its choices, which no message
/// should offer as a value to write.
fn without_null_choices(schema: &Value) -> Value {
    match schema {
        Value::Object(keywords) => keywords
            .iter()
            .map(|(keyword, value)| match value {
                Value::Array(choices) if keyword == "enum" => {
                    (keyword.clone(), choices.iter().filter(|choice| !choice.is_null()).cloned().collect())
                }
                _ => (keyword.clone(), without_null_choices(value)),
            })
            .collect(),
        Value::Array(schemas) => schemas.iter().map(without_null_choices).collect(),
        other => other.clone(),
    }
}

/// A whole resource keeps its `apiVersion`, `kind` and `metadata`, whatever its schema says.
#[derive(PartialEq)]
enum Level {
    Resource,
    Field,
}

/// Prunes and defaults a value, as an API server does before it validates.
fn admit<'a>(node: &Node<'a>, schema: &Value, level: Level, faults: &mut Vec<Fault<'a>>) -> Value {
    if schema["x-kubernetes-int-or-string"] == true && !node.value().is_i64() && !node.value().is_string() {
        faults.push((node.clone(), format!("{} is neither a whole number nor text", node.value())));
    }
    if schema["type"] == "array" && node.value().is_array() {
        return node.items().map(|item| admit(&item, &schema["items"], Level::Field, faults)).collect();
    }
    if schema["type"] != "object" || !node.value().is_object() {
        return node.value().clone();
    }
    let is_resource = level == Level::Resource || schema["x-kubernetes-embedded-resource"] == true;
    let properties = schema["properties"].as_object().into_iter().flatten();
    let mut stored: Value =
        properties.filter_map(|(name, field)| Some((name.clone(), field.get("default")?.clone()))).collect();
    for (name, field) in node.fields() {
        let known =
            [&schema["properties"][name], &schema["additionalProperties"]].into_iter().find(|known| known.is_object());
        stored[name] = match known {
            _ if is_resource && ["apiVersion", "kind", "metadata"].contains(&name) => field.value().clone(),
            Some(known) if field.is_absent() && known["nullable"] != true => continue,
            Some(known) if !field.is_absent() => admit(&field, known, Level::Field, faults),
            None if !keeps_unknown_fields(schema) => {
                let known = schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str());
                let hint = near_miss(name, known).map(|near| format!("; did you mean {near}?")).unwrap_or_default();
                faults.push((field, format!("the schema has no such field{hint}")));
                continue;
            }
            _ => field.value().clone(),
        };
    }
    stored
}
