//! A CustomResourceDefinition, of either `apiextensions.k8s.io` version.

use serde_json::Value;

use crate::yaml::{Document, Node};

pub const KIND: &str = "CustomResourceDefinition";

#[derive(Clone, Copy)]
pub struct Crd<'a>(pub &'a Document);

pub struct CrdVersion<'a> {
    pub name: &'a str,
    pub served: bool,
    pub storage: bool,
    pub schema: Node<'a>,
    pub node: Node<'a>,
}

impl<'a> Crd<'a> {
    pub fn among(objects: &'a [Document]) -> impl Iterator<Item = Self> {
        objects.iter().filter(|object| object.kind() == KIND).map(Self)
    }

    pub fn name(self) -> &'a str {
        self.0.name()
    }

    pub fn group(self) -> &'a str {
        self.0.at("spec.group").str()
    }

    pub fn kind(self) -> &'a str {
        self.0.at("spec.names.kind").str()
    }

    pub fn is_v1(self) -> bool {
        self.0.at("apiVersion").str() == "apiextensions.k8s.io/v1"
    }

    pub fn versions(self) -> Vec<CrdVersion<'a>> {
        // v1beta1 may have one schema for all versions, and one version outside the list.
        let (shared, only) = (self.0.at("spec.validation.openAPIV3Schema"), self.0.at("spec.version"));
        if self.0.at("spec.versions[0]").is_absent() && !only.is_absent() {
            return vec![CrdVersion { name: only.str(), served: true, storage: true, schema: shared, node: only }];
        }
        let version = |node: Node<'a>| CrdVersion {
            name: node.get("name").str(),
            served: node.get("served").is_true(),
            storage: node.get("storage").is_true(),
            schema: Some(node.at("schema.openAPIV3Schema")).filter(|own| !own.is_absent()).unwrap_or(shared.clone()),
            node,
        };
        self.0.at("spec.versions").items().map(version).collect()
    }

    pub fn version(self, name: &str) -> Option<CrdVersion<'a>> {
        self.versions().into_iter().find(|version| version.name == name)
    }

    /// Whether `object` is of this kind, in whichever version.
    pub fn defines(self, object: &Node) -> bool {
        super::names::group_and_version(object.get("apiVersion").str()).0 == self.group()
            && object.get("kind").str() == self.kind()
    }
}

/// Whether the API server stores fields that this schema does not name.
pub fn keeps_unknown_fields(schema: &Value) -> bool {
    schema["x-kubernetes-preserve-unknown-fields"] == true || schema["additionalProperties"] == true
}

/// Whether a resource can have a field at a descriptor's path, such as `spec.ports[0].name`.
pub fn has_field(mut schema: &Value, path: &str) -> bool {
    for step in path.split(['.', '[']).map(|step| step.trim_end_matches(']')) {
        if schema["type"] == "array" {
            schema = &schema["items"];
            if step.parse::<usize>().is_ok() {
                continue;
            }
        }
        schema = match (&schema["properties"][step], &schema["additionalProperties"]) {
            (field @ Value::Object(_), _) | (_, field @ Value::Object(_)) => field,
            _ => return schema.is_null() || keeps_unknown_fields(schema),
        };
    }
    true
}
