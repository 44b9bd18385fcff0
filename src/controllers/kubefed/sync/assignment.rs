//! What a FederatedTypeConfig asks of its sync controller.

use std::sync::Arc;

use crate::api::kubefed::core::ApiType;
use crate::api::kubefed::rules::Rules;

/// What one sync controller does. It is started anew when this changes.
#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    pub target: ApiType,
    pub federated: ApiType,
    /// For a namespaced target.
    pub namespaces: Option<NamespaceType>,
    pub collects_status: bool,
    pub rules: Arc<Rules>,
}

/// What the type config `namespaces` says to the kinds that live in namespaces.
#[derive(Clone, Debug, PartialEq)]
pub struct NamespaceType {
    /// The kind FederatedNamespace.
    pub federated: ApiType,
    pub is_guarded: bool,
}
