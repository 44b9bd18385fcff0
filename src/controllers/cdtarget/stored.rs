//! A CDTarget as it is cached.

use serde::Deserialize;
use serde_json::{Value, json};

use super::oversize;
use super::target::{ValidTarget, selector_text};
use super::validate::validate;
use crate::api::cdtarget::{CDTargetSpec, InstallStatus};
use crate::api::size::Size;
use crate::api::{InvalidField, parse_field};
use crate::runtime::{Cached, Meta};

/// Text takes a quarter of the memory of what is parsed from it, and only a few targets are at work at a time.
pub struct Stored {
    spec: Box<str>,
    /// Why `spec` holds only the fields that the fence needs.
    excess: Option<Box<InvalidField>>,
    status: Box<str>,
    selector: Option<Box<str>>,
    /// The same as in `status`.
    pub installs: Box<[InstallStatus]>,
    /// What a pass over it takes, as `Size::weight` counts.
    pub weight: usize,
}

impl Stored {
    pub fn of(object: &Value) -> Self {
        let (mut spec, status) = (object["spec"].to_string(), object["status"].to_string());
        let mut weight = Size::of(&spec).weight() + Size::of(&status).weight();
        let excess = oversize::check(&object["spec"], &spec).err();
        if excess.is_some() {
            // Each reply to a write holds the whole object.
            (spec, weight) = (oversize::essentials(&object["spec"]).to_string(), weight.max(oversize::LARGEST.values));
        }
        let selector =
            Deserialize::deserialize(&object["spec"]["additionalSelector"]).ok().filter(|_| excess.is_none());
        Self {
            spec: spec.as_str().into(),
            excess: excess.map(Box::new),
            status: status.as_str().into(),
            selector: selector.map(|it| selector_text(&it).into()),
            installs: Deserialize::deserialize(&object["status"]["installs"]).unwrap_or_default(),
            weight,
        }
    }

    pub fn validate(&self, meta: Meta) -> ValidTarget {
        let mut target = validate(meta, self.spec(), serde_json::from_str(&self.status).unwrap_or_default());
        if let Some(excess) = &self.excess {
            target.agents = Err(InvalidField::clone(excess));
        }
        target
    }

    fn spec(&self) -> Result<CDTargetSpec, InvalidField> {
        // Only a spec that is at fault is read a second time, in the slower way that names the field.
        serde_json::from_str(&self.spec).or_else(|_| match serde_json::from_str(&self.spec).unwrap_or_default() {
            Value::Null => Err(InvalidField::new("spec", "it is missing; it needs additionalSelector and tokenRef")),
            spec => parse_field(&json!({"spec": spec}), "spec"),
        })
    }
}

/// Targets with one selector in one namespace have one term in the cache's index.
pub fn selector_term(target: &Cached<Stored>) -> Option<String> {
    target.view.selector.as_ref().map(|selector| format!("{}/{selector}", target.meta.key.namespace))
}

/// A namespace's own name is the term of its targets that several installs serve.
pub fn index_terms(target: &Cached<Stored>) -> Vec<String> {
    let contested = (target.view.installs.len() > 1).then(|| target.meta.key.namespace.clone());
    selector_term(target).into_iter().chain(contested).collect()
}
