//! From the admin's objects to the limits of one target. It is pure, and the commands use it too.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;
use kube::core::Selector;
use serde::Deserialize;
use serde_json::{Value, json};

use super::target::Labels;
use crate::api::cdtarget_policy::{CDTargetPolicySpec, CDTargetPolicyStatus, TargetDefaults};
use crate::api::egress_grant::{EgressGrantSpec, EgressGrantStatus, OPENS_NOTHING};
use crate::api::{InvalidField, parse_field};
use crate::fence::{self, Grant, POLICY_NAME, PolicyState, Selection, TeamPolicy};
use crate::runtime::Key;

/// The reason of `Ready` in a namespace that must have a CDTargetPolicy and has none.
pub const NO_POLICY: &str = "NoPolicy";
/// The fields of a CDTargetPolicy that are not keys of the ConfigMap.
const OWN_FIELDS: [&str; 3] = ["namespaceSelector", "priority", "defaults"];

/// A CDTargetPolicy as it was read.
pub struct ReadPolicy {
    pub policy: TeamPolicy,
    pub defaults: Option<Arc<TargetDefaults>>,
    pub status: CDTargetPolicyStatus,
}

/// An EgressGrant as it was read.
pub struct ReadGrant {
    pub namespace: String,
    target: Option<String>,
    pub grant: Result<Grant, InvalidField>,
    pub status: EgressGrantStatus,
}

/// What sets a target's limits.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    ConfigMap,
    TeamPolicy(String),
    /// The admin requires a CDTargetPolicy, and none selects the namespace.
    Nothing,
    /// Policies tie, or they cannot be read.
    Undecided,
}

#[derive(Clone)]
pub struct Limits {
    pub policy: Arc<PolicyState>,
    pub source: Source,
    pub defaults: Option<Arc<TargetDefaults>>,
    /// Where the admin keeps the ConfigMap, and the Secrets that `defaults` name.
    pub admins_namespace: String,
}

/// All that the admin has written.
pub struct Rules<'a> {
    pub default: Arc<PolicyState>,
    pub admins_namespace: &'a str,
    pub policies: Vec<&'a ReadPolicy>,
    pub grants: Vec<&'a ReadGrant>,
}

impl ReadPolicy {
    pub fn of(object: &Value) -> Self {
        let name = Key::of(object).name;
        let read = parse_field::<CDTargetPolicySpec>(object, "spec").and_then(|spec| {
            let selector = Selector::try_from(spec.namespace_selector.clone())
                .map_err(|error| InvalidField::new("spec.namespaceSelector", error.to_string()))?;
            Ok((TeamPolicy::parse(&name, spec.priority.unwrap_or(0), selector, &as_keys(&spec)), spec.defaults))
        });
        let (policy, defaults) =
            read.unwrap_or_else(|invalid| (TeamPolicy::unreadable(&name, invalid.to_string()), None));
        Self {
            policy,
            defaults: defaults.map(Arc::new),
            status: Deserialize::deserialize(&object["status"]).unwrap_or_default(),
        }
    }
}

/// The spec as the ConfigMap would hold it, so that one parser reads both.
fn as_keys(spec: &CDTargetPolicySpec) -> BTreeMap<String, String> {
    let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), |text| text.replace(['\r', '\n'], " "));
    let text = |value: &Value| match value.as_array().map(Vec::as_slice) {
        Some([]) => "none".to_owned(),
        Some(items) => items.iter().map(word).collect::<Vec<_>>().join("\n"),
        None => word(value),
    };
    let spec = json!(spec);
    let fields = spec.as_object().into_iter().flatten().filter(|(field, _)| !OWN_FIELDS.contains(&field.as_str()));
    fields.map(|(field, value)| (field.clone(), text(value))).collect()
}

impl ReadGrant {
    pub fn of(object: &Value) -> Self {
        let text = |field: &str| object["spec"][field].as_str().map(String::from);
        let grant = parse_field::<EgressGrantSpec>(object, "spec").and_then(|spec| {
            let is_learning = spec.learn == Some(true);
            if spec.to.is_empty() && !is_learning {
                return Err(InvalidField::new("spec.to", OPENS_NOTHING));
            }
            Grant::parse(&Key::of(object).name, &spec.to, is_learning, spec.expires.0)
                .map_err(|it| InvalidField::new(it.field, format!("{:?}: {}", it.entry, it.reason)))
        });
        let status = Deserialize::deserialize(&object["status"]).unwrap_or_default();
        Self { namespace: text("namespace").unwrap_or_default(), target: text("target"), grant, status }
    }

    pub fn is_for(&self, target: &Key) -> bool {
        self.namespace == target.namespace && self.target.as_ref().is_none_or(|name| *name == target.name)
    }
}

impl Source {
    /// The kind and the name of the admin's object.
    pub fn object(&self) -> Option<(&'static str, &str)> {
        match self {
            Self::ConfigMap => Some(("ConfigMap", POLICY_NAME)),
            Self::TeamPolicy(name) => Some(("CDTargetPolicy", name)),
            Self::Nothing | Self::Undecided => None,
        }
    }

    pub fn title(&self) -> Option<String> {
        self.object().map(|(kind, name)| format!("{kind} {name}"))
    }
}

impl Limits {
    /// The limits when there is only the ConfigMap.
    pub fn of_default(policy: PolicyState) -> Self {
        Self { policy: Arc::new(policy), source: Source::ConfigMap, defaults: None, admins_namespace: String::new() }
    }
}

impl<'a> Rules<'a> {
    pub fn select(&self, labels: &Labels) -> Selection<'a> {
        fence::select(self.policies.iter().map(|read| &read.policy), labels)
    }

    pub fn limits(&self, target: &Key, selection: &Selection, now: Timestamp) -> Limits {
        let grants = self.grants.iter().filter(|read| read.is_for(target)).flat_map(|read| &read.grant);
        let grants: Vec<_> = grants.filter(|grant| now < grant.expires).cloned().collect();
        let source = match selection {
            Selection::None if self.default.requires_policy() => Source::Nothing,
            Selection::None => Source::ConfigMap,
            Selection::One(policy) => Source::TeamPolicy(policy.name.clone()),
            Selection::Tie(_) | Selection::Unknown(_) => Source::Undecided,
        };
        let policy = match source == Source::ConfigMap && grants.is_empty() {
            true => self.default.clone(),
            false => Arc::new(fence::effective(&self.default, selection, grants)),
        };
        let chosen =
            self.policies.iter().find(|read| matches!(&source, Source::TeamPolicy(it) if *it == read.policy.name));
        let defaults = chosen.and_then(|read| read.defaults.clone());
        Limits { policy, source, defaults, admins_namespace: self.admins_namespace.to_owned() }
    }
}
