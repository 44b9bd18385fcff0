//! A CDTarget as it is cached.

use serde_json::{Value, json};

use super::target::selector_text;
use crate::api::cdtarget::{CDTargetSpec, CDTargetStatus};
use crate::api::{InvalidField, parse_field};
use crate::runtime::Cached;

/// Text takes a quarter of the memory of what is parsed from it, and only a few targets are at work at a time.
pub struct Stored {
    spec: Box<str>,
    status: Box<str>,
    selector: Option<Box<str>>,
}

impl Stored {
    pub fn of(object: &Value) -> Self {
        let selector = serde::Deserialize::deserialize(&object["spec"]["additionalSelector"]).ok();
        let text = |field: &str| object[field].to_string().as_str().into();
        Self { spec: text("spec"), status: text("status"), selector: selector.map(|it| selector_text(&it).into()) }
    }

    pub fn spec(&self) -> Result<CDTargetSpec, InvalidField> {
        // Only a spec that is at fault is read a second time, in the slower way that names the field.
        serde_json::from_str(&self.spec).or_else(|_| match serde_json::from_str(&self.spec).unwrap_or_default() {
            Value::Null => Err(InvalidField::new("spec", "it is missing; it needs additionalSelector and tokenRef")),
            spec => parse_field(&json!({"spec": spec}), "spec"),
        })
    }

    pub fn status(&self) -> CDTargetStatus {
        serde_json::from_str(&self.status).unwrap_or_default()
    }
}

/// Targets with one selector in one namespace have one term in the cache's index.
pub fn selector_term(target: &Cached<Stored>) -> Vec<String> {
    target.view.selector.iter().map(|selector| format!("{}/{selector}", target.meta.key.namespace)).collect()
}
