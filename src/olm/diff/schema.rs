//! Finds values that an old schema accepted or stored, and that a new one rejects or prunes.

use serde_json::{Map, Value};

use super::rules::*;
use crate::{
    olm::{
        bundle::strings,
        crd::keeps_unknown_fields,
        finding::{Findings, Rule},
        pattern,
    },
    yaml::{self, Node},
};

const LOWER_BOUNDS: [&str; 4] = ["minimum", "minLength", "minItems", "minProperties"];
const UPPER_BOUNDS: [&str; 4] = ["maximum", "maxLength", "maxItems", "maxProperties"];
/// Keywords that may refuse old values whenever they appear or change.
const CONSTRAINTS: [&str; 8] =
    ["pattern", "format", "multipleOf", "allOf", "anyOf", "oneOf", "not", "x-kubernetes-list-map-keys"];

/// The keywords, other than the bounds, that may change harmlessly without failing OLM v1's check of CRDs.
const JUDGED_BY_OLM_V1: [&str; 9] =
    ["additionalProperties", "default", "description", "enum", "items", "nullable", "properties", "required", "type"];

pub fn compare(subject: &str, old: &Node, new: &Node, findings: &mut Findings) {
    if !new.is_absent() {
        SchemaDiff { subject, findings }.field("", old, new);
    }
}

struct SchemaDiff<'a> {
    subject: &'a str,
    findings: &'a mut Findings,
}

impl SchemaDiff<'_> {
    fn report(&mut self, rule: &'static Rule, node: &Node, path: &str, change: String) {
        let field = if path.is_empty() { "the resource" } else { path.trim_start_matches('.') };
        // The operator rewrites the status, so dropping a status field loses no user data.
        let is_status = path == ".status" || path.starts_with(".status.");
        let rule = if rule == FIELD_DROPPED && is_status { STATUS_FIELD_DROPPED } else { rule };
        self.findings.add_as(rule, node, path.trim_start_matches('.'), format!("{}: {field} {change}", self.subject));
    }

    fn field(&mut self, path: &str, old: &Node, new: &Node) {
        if old.value() == new.value() {
            return;
        }
        let (before, after) = (type_of(old), type_of(new));
        // A resource is an object, whether or not its schema says so.
        if before != after && !path.is_empty() {
            let wider =
                matches!((before, after), (_, "any") | ("integer", "number") | ("integer" | "string", "int-or-string"));
            let rule = if wider { OLM_V1_BLOCKS } else { TYPE_CHANGED };
            self.report(rule, &new.get("type"), path, format!("changes from {before} to {after}"));
            if !wider {
                return;
            }
        }
        let reported = self.findings.0.len();
        self.values(path, old, new);
        self.bounds(path, old, new);
        if self.findings.0.len() == reported {
            self.unjudged_by_olm_v1(path, old, new);
        }
        self.children(path, old, new);
    }

    fn values(&mut self, path: &str, old: &Node, new: &Node) {
        match (old.get("enum").value().as_array(), new.get("enum").value().as_array()) {
            (None, Some(_)) => {
                self.report(ENUM_NARROWED, &new.get("enum"), path, "now takes only listed values".into())
            }
            (Some(before), Some(after)) => {
                for lost in before.iter().filter(|value| !after.contains(value)) {
                    self.report(ENUM_NARROWED, &new.get("enum"), path, format!("no longer takes {lost}"));
                }
            }
            (_, None) => {}
        }
        if old.get("nullable").is_true() && !new.get("nullable").is_true() {
            self.report(TYPE_CHANGED, new, path, "no longer takes null".into());
        }
        let (before, after) = (old.get("default"), new.get("default"));
        if before.value() != after.value() {
            self.report(OLM_V1_BLOCKS, &after, path, format!("defaults to {}, not {}", after.value(), before.value()));
        }
        for rule in new.get("x-kubernetes-validations").items().map(|each| each.get("rule")) {
            if !old.get("x-kubernetes-validations").items().any(|known| known.get("rule").value() == rule.value()) {
                self.report(VALIDATION_ADDED, &rule, path, format!("must now satisfy {}", rule.value()));
            }
        }
    }

    fn bounds(&mut self, path: &str, old: &Node, new: &Node) {
        for (keyword, after) in new.fields() {
            let before = old.get(keyword).value();
            let (was, is) = (before.as_f64(), after.value().as_f64());
            let narrower = match keyword {
                _ if before == after.value() => false,
                "minimum" => is > was,
                _ if LOWER_BOUNDS.contains(&keyword) => is > was.or(Some(0.0)),
                _ if UPPER_BOUNDS.contains(&keyword) => is.is_some() && (was.is_none() || is < was),
                "exclusiveMinimum" => after.is_true() && old.get("minimum").value() == new.get("minimum").value(),
                "exclusiveMaximum" => after.is_true() && old.get("maximum").value() == new.get("maximum").value(),
                "uniqueItems" => after.is_true(),
                "x-kubernetes-list-type" => after.str() != "atomic",
                "format" if ["int64", "double"].contains(&after.str()) => false,
                "pattern" => !pattern::only_grew(before.as_str().unwrap_or_default(), after.str()),
                "anyOf" if type_of(new) == "int-or-string" => false,
                _ => CONSTRAINTS.contains(&keyword),
            };
            if narrower {
                let was = if before.is_null() { "none".to_owned() } else { yaml::to_inline(before) };
                self.report(
                    BOUND_NARROWED,
                    &after,
                    path,
                    format!("now has {keyword} {}, and had {was}", yaml::to_inline(after.value())),
                );
            }
        }
    }

    /// OLM v1 refuses every change of a schema that it has no check for.
    fn unjudged_by_olm_v1(&mut self, path: &str, old: &Node, new: &Node) {
        let keywords = [old, new].into_iter().filter_map(|schema| schema.value().as_object()).flat_map(Map::keys);
        let is_judged =
            |keyword: &str| [&JUDGED_BY_OLM_V1[..], &LOWER_BOUNDS, &UPPER_BOUNDS].concat().contains(&keyword);
        // `children` reports a schema that stops keeping unknown fields.
        let is_closed = keeps_unknown_fields(old.value()) && !keeps_unknown_fields(new.value());
        let mut changed = keywords.filter(|it| !is_judged(it) && old.value()[it] != new.value()[it]);
        if let Some(keyword) = changed.next().filter(|_| !is_closed && !old.is_absent()) {
            self.report(OLM_V1_BLOCKS, &new.get(keyword), path, format!("changes its {keyword}"));
        }
    }

    fn children(&mut self, path: &str, old: &Node, new: &Node) {
        let required = strings(&old.get("required"));
        for name in new.get("required").items().filter(|name| !required.contains(&name.str())) {
            self.report(FIELD_REQUIRED, &name, &format!("{path}.{}", name.str()), "is now required".into());
        }
        let (old_rest, new_rest) = (old.get("additionalProperties"), new.get("additionalProperties"));
        for (name, before) in old.get("properties").fields() {
            let (path, after) = (format!("{path}.{name}"), new.get("properties").get(name));
            match [after, new_rest.clone()].iter().find(|schema| schema.value().is_object()) {
                Some(after) => self.field(&path, &before, after),
                // The API server keeps these three fields whether or not the schema names them.
                None if [".apiVersion", ".kind", ".metadata"].contains(&path.as_str()) => {}
                None if keeps_unknown_fields(new.value()) => {
                    self.report(OLM_V1_BLOCKS, new, &path, "is no longer described".into())
                }
                None => self.report(FIELD_DROPPED, new, &path, "is gone".into()),
            }
        }
        let was_open = keeps_unknown_fields(old.value()) || old.is_absent();
        if old_rest.value().is_object() && new_rest.value().is_object() {
            self.field(&format!("{path}.*"), &old_rest, &new_rest);
        } else if (was_open || old_rest.value().is_object()) && !keeps_unknown_fields(new.value()) {
            self.report(FIELD_DROPPED, new, path, "no longer keeps arbitrary fields".into());
        } else if was_open {
            for (name, after) in
                new.get("properties").fields().filter(|(name, _)| old.get("properties").get(name).is_absent())
            {
                self.report(
                    VALIDATION_ADDED,
                    &after,
                    &format!("{path}.{name}"),
                    "could hold anything, and now has a schema".into(),
                );
            }
        }
        if old.get("items").value().is_object() && new.get("items").value().is_object() {
            self.field(&format!("{path}[]"), &old.get("items"), &new.get("items"));
        }
    }
}

fn type_of<'a>(schema: &Node<'a>) -> &'a str {
    match schema.get("type").value() {
        _ if schema.get("x-kubernetes-int-or-string").is_true() => "int-or-string",
        Value::String(name) => name,
        _ => "any",
    }
}
