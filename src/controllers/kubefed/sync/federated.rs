//! What a sync controller reads in the host: its federated objects, and the FederatedNamespaces around them.

use std::sync::Arc;

use serde_json::Value;

use super::render::Source;
use crate::api::kubefed::core::ApiType;
use crate::api::kubefed::federated::{FederatedSpec, FederatedStatus, Placement};
use crate::api::{InvalidField, parse_field};
use crate::controllers::kubefed::federation::Federation;
use crate::controllers::kubefed::kinds;
use crate::runtime::{Cache, Key};

/// The placements of the FederatedNamespaces. One that cannot be read counts as missing.
pub type NamespacePlacements = Cache<Option<Placement>>;

pub fn watch_namespaces(federation: &Federation, kind: &ApiType) -> NamespacePlacements {
    Cache::start(federation.watch(kinds::of(kind)), |object| parse_field(&object["spec"], "placement").ok())
}

/// A federated object as it is cached.
pub struct Federated {
    pub source: Arc<Source>,
    /// Why the spec cannot be read; `source` then has an empty one.
    pub fault: Option<InvalidField>,
    pub status: FederatedStatus,
}

pub fn read(target: &ApiType, object: &Value) -> Federated {
    let spec = parse_field::<FederatedSpec>(object, "spec");
    Federated {
        fault: spec.as_ref().err().cloned(),
        source: source(target, &Key::of(object), spec.unwrap_or_default()),
        status: parse_field(object, "status").unwrap_or_default(),
    }
}

pub fn source(target: &ApiType, key: &Key, spec: FederatedSpec) -> Arc<Source> {
    let namespace = target.is_namespaced().then(|| key.namespace.clone());
    Arc::new(Source { target: target.clone(), namespace, name: key.name.clone(), spec })
}
