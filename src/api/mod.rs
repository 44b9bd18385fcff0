//! Resource types, a module for each kind or group of kinds. No I/O happens here.

pub mod cdtarget;
pub mod cdtarget_policy;
pub mod connection_report;
pub mod egress_grant;
pub mod kubefed;
pub mod myapp;
pub mod names;
pub mod pod_template;
pub mod schedule;
pub mod secret;
pub mod size;
pub mod stored_form;

use serde::de::DeserializeOwned;
use serde_json::Value;

/// The items of a field that should be a list; none if it is anything else.
pub fn items(list: &Value) -> std::slice::Iter<'_, Value> {
    list.as_array().map_or(&[][..], Vec::as_slice).iter()
}

/// The entry of a status's `conditions` that has the type `name`.
pub fn condition<'a>(status: &'a Value, name: &str) -> Option<&'a Value> {
    items(&status["conditions"]).find(|condition| condition["type"] == name)
}

/// A field of a resource that a person must change.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {reason}")]
pub struct InvalidField {
    /// Its path, such as `spec.ip[2]`.
    pub field: String,
    pub reason: String,
}

impl InvalidField {
    pub fn new(field: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { field: field.into(), reason: reason.into() }
    }
}

/// Reads one top-level field of an object. The error names the place in it that is at fault.
pub fn parse_field<T: DeserializeOwned>(object: &Value, field: &str) -> Result<T, InvalidField> {
    serde_path_to_error::deserialize(&object[field]).map_err(|error| match error.path().iter().next() {
        Some(_) => InvalidField::new(format!("{field}.{}", error.path()), error.inner().to_string()),
        None => InvalidField::new(field, error.inner().to_string()),
    })
}
