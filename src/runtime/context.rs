//! What a controller is given when it starts.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::watch;

use super::leader::Leadership;
use super::{Client, Events, Kind, Metrics, Watch};

/// The namespaces to serve.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Every namespace; also the scope of a cluster-scoped kind.
    All,
    Namespaces(BTreeSet<String>),
}

impl Scope {
    pub fn namespace(name: &str) -> Self {
        Self::Namespaces([name.to_owned()].into())
    }

    /// Reads `WATCH_NAMESPACE`: empty, one name, or a list with commas.
    pub fn parse(list: &str) -> Self {
        let names: BTreeSet<_> = list.split([',', ' ']).filter(|name| !name.is_empty()).map(String::from).collect();
        if names.is_empty() { Self::All } else { Self::Namespaces(names) }
    }

    /// One watch is opened for each of these, so that a namespace's own rights are enough.
    pub(super) fn shards(&self) -> Vec<String> {
        match self {
            Self::All => vec![String::new()],
            Self::Namespaces(names) => names.iter().cloned().collect(),
        }
    }
}

/// What the flags of `paddock run` say.
#[derive(Debug)]
pub struct Settings {
    /// The operator's own namespace.
    pub namespace: String,
    pub scope: Scope,
    pub policy_namespace: String,
    /// Empty for the system's own.
    pub dns_servers: Vec<SocketAddr>,
    /// Addresses to try in turn.
    pub webhook_address: Vec<SocketAddr>,
    pub webhook_cert_dir: PathBuf,
    /// The image of KubeFed's control plane and webhook.
    pub kubefed_image: String,
    /// Where, besides `namespace`, a resource may ask for cluster-wide rights.
    pub trusted_namespaces: BTreeSet<String>,
}

#[derive(Clone)]
pub struct Context {
    pub client: Client,
    pub events: Events,
    pub metrics: Metrics,
    pub settings: Arc<Settings>,
    pub(super) leadership: Leadership,
    pub(super) ready: watch::Sender<bool>,
}

impl Context {
    /// A watch of `kind` in the namespaces that the operator serves.
    pub fn watch(&self, kind: Kind) -> Watch {
        Watch::new(&self.client, kind, self.settings.scope.clone())
    }

    /// Says that this controller's caches are filled. `/readyz` passes once every controller has, on a
    /// standby replica too.
    pub fn mark_ready(&self) {
        self.ready.send_replace(true);
    }

    /// Resolves when this replica may write, and has listed again what it watched as a standby. If it loses that
    /// right, the process ends.
    pub async fn leading(&self) {
        self.leadership.may_act().await;
    }
}
