//! A CDTarget as the planner sees it, and the names that come from it.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::api::cdtarget::{CDTargetSpec, DEFAULT_MAX_REPLICAS, MAX_LABELS};
use crate::api::names::{is_label_key, is_label_value, is_subdomain};
use crate::runtime::{Key, Kind, Problem, shorten};

/// On every agent pod. The policies select this, never the team's own labels, which could name another workload.
pub const TARGET_LABEL: &str = "paddock/cdtarget";
pub const OUR_PREFIX: &str = "paddock/";
/// The agent does not publish longer values.
pub const LONGEST_CAPABILITY: usize = 1023;
const NAME_LIMIT: usize = 253;
pub const LABEL_LIMIT: usize = 63;

pub type Labels = BTreeMap<String, String>;

#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub key: &'a Key,
    pub spec: &'a CDTargetSpec,
}

/// A field that must change before agents can run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invalid {
    pub field: String,
    pub reason: String,
}

impl Invalid {
    pub fn new(field: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { field: field.into(), reason: reason.into() }
    }
}

impl From<&Invalid> for Problem {
    fn from(invalid: &Invalid) -> Self {
        Self::stalled("InvalidSpec", format!("{}: {}", invalid.field, invalid.reason))
    }
}

/// An optional field counts only if it has something in it.
pub fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

/// The value of `TARGET_LABEL` for a target with this name.
pub fn label_value(name: &str) -> String {
    shorten(name, "", LABEL_LIMIT)
}

pub fn pool_policy_key(target: &Key) -> Key {
    target.sibling(shorten(&target.name, "-pool", NAME_LIMIT))
}

/// In the form of a `labelSelector` parameter.
pub fn selector_text(labels: &Labels) -> String {
    labels.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(",")
}

impl Target<'_> {
    pub fn config_key(&self) -> Key {
        self.key.sibling(shorten(&self.key.name, "-config", NAME_LIMIT))
    }

    /// KEDA puts this name in a label.
    pub fn scaled_object_key(&self) -> Key {
        self.key.sibling(shorten(&self.key.name, "", LABEL_LIMIT))
    }

    pub fn trigger_auth_key(&self) -> Key {
        self.key.sibling(shorten(&self.key.name, "-trigger-auth", NAME_LIMIT))
    }

    /// What the policies select.
    pub fn own_label(&self) -> Labels {
        [(TARGET_LABEL.to_owned(), label_value(&self.key.name))].into()
    }

    /// The team's labels. Bad ones are left out, so that they cannot keep a policy from being written.
    pub fn team_labels(&self) -> Labels {
        let labels = self.spec.additional_selector.iter().filter(|(key, value)| check_label(key, value).is_ok());
        labels.take(MAX_LABELS).map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    /// An object of this target's, with no content yet.
    pub fn object(&self, kind: &Kind, key: &Key) -> Value {
        let metadata = json!({"namespace": key.namespace, "name": key.name, "labels": self.team_labels()});
        json!({"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata})
    }

    /// Checks what the CRD cannot, and what it did not when an old target was stored.
    pub fn validate(&self) -> Result<(), Invalid> {
        let spec = self.spec;
        if spec.additional_selector.is_empty() {
            return Err(Invalid::new("spec.additionalSelector", "give at least one label, such as app: NAME"));
        }
        if spec.additional_selector.len() > MAX_LABELS {
            return Err(Invalid::new("spec.additionalSelector", format!("give at most {MAX_LABELS} labels")));
        }
        for (key, value) in &spec.additional_selector {
            check_label(key, value).map_err(|reason| Invalid::new("spec.additionalSelector", reason))?;
        }
        let secrets = [
            ("tokenRef", Some(spec.token_ref.trim())),
            ("proxyRef", given(&spec.proxy_ref)),
            ("caCertRef", given(&spec.ca_cert_ref)),
        ];
        if let Some((field, _)) = secrets.iter().find(|(_, name)| name.is_some_and(|name| !is_subdomain(name))) {
            // The value is not repeated: people paste the token itself here.
            return Err(Invalid::new(
                format!("spec.{field}"),
                "give the name of a Secret, in lower-case letters, digits, dashes and dots",
            ));
        }
        let is_name = |name: &str| {
            name.starts_with(|c: char| !c.is_ascii_digit())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        if let Some((name, _)) =
            spec.capabilities.iter().find(|(name, value)| !is_name(name) || value.len() > LONGEST_CAPABILITY)
        {
            let rule = "a name has letters, digits, dots, dashes and underscores and starts with no digit, and a value has up to";
            return Err(Invalid::new("spec.capabilities", format!("{name:?}: {rule} {LONGEST_CAPABILITY} characters")));
        }
        let (least, most) =
            (spec.min_replica_count.unwrap_or(0), spec.max_replica_count.unwrap_or(DEFAULT_MAX_REPLICAS));
        if most < 1 {
            return Err(Invalid::new("spec.maxReplicaCount", "it must be at least 1"));
        }
        if !(0..=most).contains(&least) {
            return Err(Invalid::new(
                "spec.minReplicaCount",
                format!("it must be from 0 to maxReplicaCount, which is {most}"),
            ));
        }
        Ok(())
    }
}

pub fn check_label(key: &str, value: &str) -> Result<(), String> {
    if key.starts_with(OUR_PREFIX) {
        return Err(format!("{key:?}: labels that start with {OUR_PREFIX} are paddock's; choose another"));
    }
    if !is_label_key(key) || !is_label_value(value) {
        return Err(format!(
            "{key:?}: {value:?} is not a label; use up to 63 letters, digits, dashes, dots and underscores"
        ));
    }
    Ok(())
}
