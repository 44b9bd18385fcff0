//! What a FederatedTypeConfig asks of its sync controller.

use std::sync::Arc;

use crate::api::kubefed::core::ApiType;
use crate::api::kubefed::rules::Rules;

/// The settings of one sync controller. The controller is restarted when they change.
#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    pub target: ApiType,
    pub federated: ApiType,
    /// Set only if the target is namespaced.
    pub namespaces: Option<NamespaceType>,
    pub collects_status: bool,
    pub rules: Arc<Rules>,
}

/// The settings of the `namespaces` type config that affect namespaced kinds.
#[derive(Clone, Debug, PartialEq)]
pub struct NamespaceType {
    /// The kind FederatedNamespace.
    pub federated: ApiType,
    pub is_guarded: bool,
}
