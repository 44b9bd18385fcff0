//! A CDTarget as it is cached.

use serde::Deserialize;
use serde_json::{Value, json};

use super::agent_limit::Claim;
use super::inheritance::validate_under;
use super::limits::Limits;
use super::oversize;
use super::target::{ValidTarget, selector_text};
use crate::api::cdtarget::{CDTargetSpec, InstallStatus};
use crate::api::size::Size;
use crate::api::{InvalidField, parse_field};
use crate::runtime::{Cached, Meta};

/// JSON text takes a quarter of the memory of the parsed value, and only a few targets are reconciled at a time.
pub struct Stored {
    spec: Box<str>,
    /// Why `spec` holds only the fields that the fence needs.
    excess: Option<Box<InvalidField>>,
    status: Box<str>,
    selector: Option<Box<str>>,
    /// The same as in `status`.
    pub installs: Box<[InstallStatus]>,
    pub claim: Claim,
    /// Its status says that the namespace has `maxAgents`.
    pub is_limited: bool,
    /// The memory that a pass over this target needs, as `Size::weight` counts it.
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
            claim: Claim::of(&object["spec"]),
            is_limited: object["status"]["policy"]["maxAgents"].is_number(),
            spec: spec.as_str().into(),
            excess: excess.map(Box::new),
            status: status.as_str().into(),
            selector: selector.map(|it| selector_text(&it).into()),
            installs: Deserialize::deserialize(&object["status"]["installs"]).unwrap_or_default(),
            weight,
        }
    }

    pub fn validate(&self, meta: Meta, limits: &Limits) -> ValidTarget {
        let mut target =
            validate_under(limits, meta, self.spec(), serde_json::from_str(&self.status).unwrap_or_default());
        if let Some(excess) = &self.excess {
            target.agents = Err(InvalidField::clone(excess));
        }
        target
    }

    fn spec(&self) -> Result<CDTargetSpec, InvalidField> {
        // Only a spec that is at fault is read a second time, in the slower way that names the field.
        serde_json::from_str(&self.spec).or_else(|_| match serde_json::from_str(&self.spec).unwrap_or_default() {
            Value::Null => Err(InvalidField::new(
                "spec",
                "it is missing; it needs additionalSelector, and tokenRef or workloadIdentity",
            )),
            spec => parse_field(&json!({"spec": spec}), "spec"),
        })
    }
}

/// The index term that targets with the same namespace and selector share.
pub fn selector_term(target: &Cached<Stored>) -> Option<String> {
    target.view.selector.as_ref().map(|selector| format!("{}/{selector}", target.meta.key.namespace))
}

/// The index term of the targets that share a namespace's `maxAgents`.
pub fn limited_term(namespace: &str) -> String {
    format!("{namespace} limited")
}

/// Targets that several installs serve are also indexed under their namespace's name.
pub fn index_terms(target: &Cached<Stored>) -> Vec<String> {
    let contested = (target.view.installs.len() > 1).then(|| target.meta.key.namespace.clone());
    let limited = target.view.is_limited.then(|| limited_term(&target.meta.key.namespace));
    selector_term(target).into_iter().chain(contested).chain(limited).collect()
}
