//! What the control plane's controllers share. They are all restarted when the KubeFedConfig changes.

use std::sync::Arc;

use super::members::Members;
use crate::api::kubefed::config::KubeFedConfigSpec;
use crate::api::kubefed::core;
use crate::runtime::{Context, Kind, Scope, Watch};

#[derive(Clone)]
pub struct Federation {
    pub context: Context,
    pub config: Arc<KubeFedConfigSpec>,
    pub members: Members,
    /// The namespaces that are federated.
    scope: Scope,
}

impl Federation {
    pub async fn start(context: Context, config: Arc<KubeFedConfigSpec>) -> Self {
        let scope = match config.scope {
            core::Scope::Cluster => Scope::All,
            core::Scope::Namespaced => Scope::namespace(&context.namespace),
        };
        let members = Members::start(&context, &config, scope.clone()).await;
        Self { context, config, members, scope }
    }

    /// The control plane's own namespace.
    pub fn home(&self) -> &str {
        &self.context.namespace
    }

    /// A watch of a kind in the host, in the namespaces that are federated.
    pub fn watch(&self, kind: Kind) -> Watch {
        Watch::new(&self.context.client, kind, self.scope.clone())
    }

    /// A watch of a kind in the control plane's own namespace.
    pub fn watch_home(&self, kind: Kind) -> Watch {
        Watch::new(&self.context.client, kind, Scope::namespace(self.home()))
    }
}
