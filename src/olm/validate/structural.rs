//! What the API server demands of the schema of an `apiextensions.k8s.io/v1` CRD.

use serde_json::Value;

use super::{
    admission::{self, Level},
    cel,
    rules::CRD_INVALID,
};
use crate::{
    olm::{finding::Findings, pattern},
    yaml::Node,
};

const TYPES: [&str; 6] = ["array", "boolean", "integer", "number", "object", "string"];
const UNSUPPORTED: [&str; 6] = ["$ref", "additionalItems", "definitions", "dependencies", "id", "patternProperties"];
const JUNCTORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];
/// Inside `allOf`, `anyOf`, `oneOf` or `not`, a schema may restrict values but may not use these keywords.
const NOT_BELOW_JUNCTORS: [&str; 6] = ["additionalProperties", "default", "description", "nullable", "title", "type"];
const REASONS: [&str; 4] = ["FieldValueDuplicate", "FieldValueForbidden", "FieldValueInvalid", "FieldValueRequired"];

pub fn check(root: &Node, findings: &mut Findings) {
    let mut walk = Walk { root, path: Vec::new(), findings };
    walk.root_only(root.value());
    walk.field(root.value());
}

/// Schemas run to megabytes, so this walks plain values, and looks a line up only for a finding.
struct Walk<'a, 'w> {
    root: &'w Node<'a>,
    path: Vec<Step<'a>>,
    findings: &'w mut Findings,
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

impl<'a> Walk<'a, '_> {
    fn here(&self) -> Node<'a> {
        self.path.iter().fold(self.root.clone(), |node, step| match step {
            Step::Key(key) => node.get(key),
            Step::Index(index) => node.item(*index),
        })
    }

    fn below(&mut self, steps: &[Step<'a>], visit: impl FnOnce(&mut Self)) {
        self.path.extend(steps);
        visit(self);
        self.path.truncate(self.path.len() - steps.len());
    }

    fn require(&mut self, holds: bool, keyword: &str, demand: &str) {
        if !holds {
            let node = self.here().at(keyword);
            let path = node.path().strip_prefix(self.root.path()).unwrap_or_default().replace(".properties.", ".");
            self.findings.add(CRD_INVALID, &node, format!("in the schema, {} {demand}", path.trim_start_matches('.')));
        }
    }

    fn root_only(&mut self, schema: &Value) {
        self.require(schema["type"].is_null() || schema["type"] == "object", "type", "must be object at the root");
        for keyword in ["additionalProperties", "nullable"] {
            self.require(!is_set(&schema[keyword]), keyword, "may not be set at the root");
        }
        let metadata = &schema["properties"]["metadata"];
        let is_plain = fields(metadata).all(|(keyword, rule)| match keyword {
            "properties" => fields(rule).all(|(name, _)| ["name", "generateName"].contains(&name)),
            _ => ["type", "default"].contains(&keyword) || !is_set(rule),
        });
        self.require(is_plain, "properties.metadata", "may only set its type and restrict name and generateName");
    }

    fn field(&mut self, schema: &'a Value) {
        let (kind, is_open) = (&schema["type"], schema["x-kubernetes-preserve-unknown-fields"] == true);
        let needs_no_type = is_open || schema["x-kubernetes-int-or-string"] == true;
        let is_known = kind.as_str().map_or(kind.is_null() && needs_no_type, |kind| TYPES.contains(&kind));
        self.require(is_known, "type", "must be array, boolean, integer, number, object or string");
        self.require(
            kind != "array" || schema["items"].is_object(),
            "items",
            "must be one schema, as this is an array",
        );
        let has_properties = is_set(&schema["properties"]);
        for (keyword, rule) in fields(schema).filter(|(_, rule)| !rule.is_null()) {
            match keyword {
                "properties" => fields(rule).for_each(|(name, field)| {
                    self.below(&[Step::Key(keyword), Step::Key(name)], |walk| walk.field(field));
                }),
                "items" | "additionalProperties" => {
                    let is_apart = keyword == "items" || rule == true || !has_properties;
                    self.require(is_apart, keyword, "may not be set together with properties");
                    if rule.is_object() {
                        self.below(&[Step::Key(keyword)], |walk| walk.field(rule));
                    }
                }
                "default" => self.default(schema),
                "x-kubernetes-preserve-unknown-fields" => self.require(is_open, keyword, "must be true, or left out"),
                "x-kubernetes-embedded-resource" if rule == true => {
                    let is_described = kind == "object" && (is_open || has_properties);
                    self.require(is_described, keyword, "needs an object that has properties or keeps unknown fields");
                }
                "x-kubernetes-map-type" => {
                    let is_valid = kind == "object" && (rule == "atomic" || rule == "granular");
                    self.require(is_valid, keyword, "must be atomic or granular, on an object");
                }
                "x-kubernetes-list-type" => self.list_type(schema),
                "x-kubernetes-list-map-keys" if is_set(rule) => {
                    self.require(schema["x-kubernetes-list-type"] == "map", keyword, "needs the list type map");
                }
                "x-kubernetes-validations" => items(rule).enumerate().for_each(|(index, rule)| {
                    self.below(&[Step::Key(keyword), Step::Index(index)], |walk| walk.cel_rule(rule, schema));
                }),
                _ => self.restriction(keyword, rule),
            }
        }
    }

    /// Checks a keyword that may appear both in a field's schema and inside `allOf`, `anyOf`, `oneOf` or `not`.
    fn restriction(&mut self, keyword: &'a str, rule: &'a Value) {
        match keyword {
            "pattern" => {
                if let Some(reason) = rule.as_str().and_then(pattern::fault) {
                    self.require(false, keyword, &format!("is not a valid Go regular expression: {reason}"));
                }
            }
            "uniqueItems" => self.require(rule != true, keyword, "may not be true; use the list type set"),
            "not" => self.below(&[Step::Key(keyword)], |walk| walk.below_junctor(rule)),
            _ if JUNCTORS.contains(&keyword) && !is_int_or_string(rule) => {
                for (index, branch) in items(rule).enumerate() {
                    self.below(&[Step::Key(keyword), Step::Index(index)], |walk| walk.below_junctor(branch));
                }
            }
            _ => self.require(!UNSUPPORTED.contains(&keyword) || !is_set(rule), keyword, "is not supported"),
        }
    }

    fn below_junctor(&mut self, schema: &'a Value) {
        for (keyword, rule) in fields(schema).filter(|(_, rule)| is_set(rule)) {
            let says_what_it_is = NOT_BELOW_JUNCTORS.contains(&keyword) || keyword.starts_with("x-kubernetes-");
            self.require(!says_what_it_is, keyword, "may not be set inside allOf, anyOf, oneOf or not");
            match keyword {
                "properties" => fields(rule).for_each(|(name, field)| {
                    self.below(&[Step::Key(keyword), Step::Key(name)], |walk| walk.below_junctor(field));
                }),
                "items" => self.below(&[Step::Key(keyword)], |walk| walk.below_junctor(rule)),
                _ => self.restriction(keyword, rule),
            }
        }
    }

    fn default(&mut self, schema: &Value) {
        let default = self.here().get("default");
        let (stored, mut faults) = admission::admit(&default, schema, Level::Field);
        // Unlike a resource, a default is validated before the defaults of its own fields are filled in.
        let required = items(&schema["required"]).filter_map(Value::as_str).filter(|_| stored.is_object());
        let missing = required.filter(|name| default.value().get(name).is_none());
        faults.extend(missing.map(|name| (default.clone(), format!("{name:?} is a required property"))));
        if let Some((_, reason)) = faults.first() {
            self.require(false, "default", &format!("does not fit its own schema: {reason}"));
        }
    }

    fn list_type(&mut self, schema: &Value) {
        const KEYWORD: &str = "x-kubernetes-list-type";
        let item = &schema["items"];
        self.require(schema["type"] == "array", KEYWORD, "is for an array");
        match schema[KEYWORD].as_str() {
            Some("atomic") => {}
            Some("set") => {
                let is_atomic = item["type"] != "object" || item["x-kubernetes-map-type"] == "atomic";
                self.require(
                    is_atomic && item["nullable"] != true,
                    KEYWORD,
                    "set needs atomic items that are never null",
                );
            }
            Some("map") => {
                let is_key = |name: &Value| {
                    let key = &item["properties"][name.as_str().unwrap_or_default()];
                    let is_always_set = !key["default"].is_null() || items(&item["required"]).any(|it| it == name);
                    key.is_object() && key["type"] != "object" && key["type"] != "array" && is_always_set
                };
                let keys = &schema["x-kubernetes-list-map-keys"];
                let demand = "must name scalar fields of the items, each required or with a default";
                self.require(is_set(keys) && items(keys).all(is_key), "x-kubernetes-list-map-keys", demand);
            }
            _ => self.require(false, KEYWORD, "must be atomic, map or set"),
        }
    }

    fn cel_rule(&mut self, rule: &Value, schema: &Value) {
        let [text, message, reason] = ["rule", "message", "reason"].map(|key| rule[key].as_str().unwrap_or("").trim());
        self.require(!text.is_empty(), "rule", "is missing");
        self.require(!message.contains('\n'), "message", "must be one line");
        self.require(
            !text.contains('\n') || !message.is_empty(),
            "message",
            "is needed, as the rule has several lines",
        );
        self.require(
            reason.is_empty() || REASONS.contains(&reason),
            "reason",
            "must be a reason such as FieldValueInvalid",
        );
        for key in ["rule", "messageExpression"] {
            let expression = rule[key].as_str().filter(|expression| !expression.trim().is_empty());
            if let Some(reason) = expression.and_then(|expression| cel::fault(expression, schema)) {
                self.require(false, key, &format!("does not compile: {reason}"));
            }
        }
    }
}

/// The one `anyOf` that may name types.
fn is_int_or_string(branches: &Value) -> bool {
    items(branches).map(|branch| &branch["type"]).eq(["integer", "string"])
}

/// Go cannot tell an empty or false value from an absent one.
fn is_set(rule: &Value) -> bool {
    match rule {
        Value::Null => false,
        Value::Bool(switch) => *switch,
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
        Value::Number(_) => true,
    }
}

fn fields(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    value.as_object().into_iter().flatten().map(|(name, field)| (name.as_str(), field))
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
