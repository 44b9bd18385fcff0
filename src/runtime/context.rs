//! What a controller is given when it starts.

use tokio::sync::watch;

use super::wire::Reading;
use super::{Client, Kind, Metrics, Scope, Watch};

#[derive(Clone)]
pub struct Context {
    /// It writes only while this replica leads the controller.
    pub client: Client,
    pub metrics: Metrics,
    /// The operator's own namespace.
    pub namespace: String,
    /// The namespaces that the operator serves.
    pub scope: Scope,
    pub(super) ready: watch::Sender<bool>,
}

impl Context {
    /// A watch of `kind` in the namespaces that the operator serves.
    pub fn watch(&self, kind: Kind) -> Watch {
        Watch::new(&self.client, kind, self.scope.clone())
    }

    /// For a controller whose objects any tenant can write, up to the size that the cluster stores. The parts of an
    /// object that hold very many values are read as `api::size::LEFT_OUT`, and caches keep only our own annotations.
    pub fn reading_frugally(mut self) -> Self {
        self.client.reading = Reading::Frugal;
        self
    }

    /// Signals that this controller's caches are filled. `/readyz` passes once every controller has called this, also
    /// on a standby replica.
    pub fn mark_ready(&self) {
        self.ready.send_replace(true);
    }

    /// Makes `/readyz` fail from now on, so that no new work is sent here.
    pub fn mark_stopping(&self) {
        self.ready.send_replace(false);
    }

    /// Resolves when this replica is the leader and has relisted everything that it watched as a standby. If it later
    /// loses the leadership, the process exits.
    pub async fn leading(&self) {
        self.client.leadership.may_act().await;
    }
}
