//! A CDTarget as it is cached, and as a reconcile reads it.

use serde_json::Value;

use super::target::{Invalid, selector_text};
use crate::api::cdtarget::{CDTargetSpec, CDTargetStatus};
use crate::runtime::Cached;

/// Text takes a quarter of the memory of what is parsed from it, and only a few targets are at work at a time.
pub struct Stored {
    spec: Box<str>,
    status: Box<str>,
    selector: Option<Box<str>>,
}

pub struct Resource {
    pub spec: Result<CDTargetSpec, Invalid>,
    pub status: CDTargetStatus,
}

impl Stored {
    pub fn of(object: &Value) -> Self {
        let selector = serde::Deserialize::deserialize(&object["spec"]["additionalSelector"]).ok();
        let text = |field: &str| object[field].to_string().as_str().into();
        Self { spec: text("spec"), status: text("status"), selector: selector.map(|it| selector_text(&it).into()) }
    }
}

impl Cached<Stored> {
    pub fn open(&self) -> Cached<Resource> {
        let status = serde_json::from_str(&self.view.status).unwrap_or_default();
        let spec = parse_spec(&serde_json::from_str(&self.view.spec).unwrap_or_default());
        Cached::new(self.meta.clone(), Resource { spec, status })
    }

    /// Targets with one selector in one namespace have one term.
    pub fn selector_term(&self) -> Vec<String> {
        self.view.selector.iter().map(|selector| format!("{}/{selector}", self.meta.key.namespace)).collect()
    }
}

fn parse_spec(spec: &Value) -> Result<CDTargetSpec, Invalid> {
    serde_path_to_error::deserialize(spec).map_err(|error| match error.path().to_string().as_str() {
        _ if spec.is_null() => Invalid::new("spec", "it is missing; it needs additionalSelector and tokenRef"),
        "." => Invalid::new("spec", error.inner().to_string()),
        path => Invalid::new(format!("spec.{path}"), error.inner().to_string()),
    })
}
