//! The inputs from which `render` builds a copy.

use std::sync::Arc;

use crate::api::kubefed::core::ApiType;
use crate::api::kubefed::federated::FederatedSpec;
use crate::api::kubefed::rules::Rules;
use crate::runtime::Key;

#[derive(Debug)]
pub struct Source {
    pub target: ApiType,
    /// The copy's namespace: none for a cluster-scoped kind.
    pub namespace: Option<String>,
    pub name: String,
    pub spec: FederatedSpec,
    pub rules: Arc<Rules>,
}

impl Source {
    pub fn with_spec(&self, spec: FederatedSpec) -> Self {
        let Self { target, namespace, name, rules, .. } = self;
        Self { target: target.clone(), namespace: namespace.clone(), name: name.clone(), spec, rules: rules.clone() }
    }

    pub fn copy_key(&self) -> Key {
        Key::new(self.namespace.clone().unwrap_or_default(), &self.name)
    }
}
