//! What a sync controller reads in the host: its federated objects, and the FederatedNamespaces of their namespaces.

use std::sync::Arc;

use serde_json::Value;

use super::assignment::Assignment;
use super::source::Source;
use super::state::Hold;
use crate::api::kubefed::core::ApiType;
use crate::api::kubefed::federated::{FederatedSpec, FederatedStatus, Placement};
use crate::api::kubefed::rules::Rules;
use crate::api::parse_field;
use crate::controllers::kubefed::federation::Federation;
use crate::controllers::kubefed::kinds;
use crate::runtime::{Cache, Key, Meta};

/// The placements of the FederatedNamespaces. One that cannot be read counts as missing.
pub type NamespacePlacements = Cache<Option<Placement>>;

pub fn watch_namespaces(federation: &Federation, kind: &ApiType) -> NamespacePlacements {
    Cache::start(federation.watch(kinds::of(kind)), |object| parse_field(&object["spec"], "placement").ok())
}

/// Whether `object` guards deletion, or `default` if it does not say. Invalid rules count as a guard, because they may
/// have been meant as one.
pub fn is_guarded(object: &Meta, default: bool) -> bool {
    let before = Rules { guard_deletion: default, ..Rules::default() };
    before.with(object.annotations.iter()).map_or(true, |rules| rules.guard_deletion)
}

/// A federated object as it is cached.
pub struct Federated {
    pub source: Arc<Source>,
    /// Why the spec or the rules cannot be read; `source` then has an empty spec, or the type's rules.
    pub fault: Option<Hold>,
    pub status: FederatedStatus,
}

pub fn read(assignment: &Assignment, object: &Value) -> Federated {
    let spec = parse_field::<FederatedSpec>(object, "spec").map_err(|it| Hold::ComputePlacementFailed(it.to_string()));
    let annotations = object["metadata"]["annotations"].as_object().into_iter().flatten();
    let rules = assignment.rules.with(annotations.filter_map(|(key, value)| Some((key.as_str(), value.as_str()?))));
    let fault = spec.as_ref().err().cloned().or(rules.as_ref().err().cloned().map(Hold::InvalidRule));
    let mut source = source(assignment, &Key::of(object), spec.unwrap_or_default());
    if let Some(own) = rules.ok().filter(|own| *own != *assignment.rules) {
        source.rules = Arc::new(own);
    }
    Federated { fault, source: Arc::new(source), status: parse_field(object, "status").unwrap_or_default() }
}

pub fn source(assignment: &Assignment, key: &Key, spec: FederatedSpec) -> Source {
    let Assignment { target, rules, .. } = assignment;
    let namespace = target.is_namespaced().then(|| key.namespace.clone());
    Source { target: target.clone(), namespace, name: key.name.clone(), spec, rules: rules.clone() }
}
