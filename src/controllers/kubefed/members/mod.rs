//! The joined clusters: who they are, which can be used, and what is in them.
//!
//! Nothing here waits for a member on another's behalf: each has its own client, prober and watches.

mod caches;
mod connection;
mod health;
mod registry;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::{Semaphore, watch};
use tokio::time::Instant;

pub use self::caches::{MemberCaches, Seen};
use self::registry::Registry;
use crate::api::kubefed::config::KubeFedConfigSpec;
use crate::api::kubefed::federated::Labels;
use crate::runtime::{Change, Client, Context, Kind, Metrics, Permission, Reach, Scope, Task};

pub const PERMISSIONS: &[Permission] = &[
    Permission::new(
        Reach::Own,
        "core.kubefed.io",
        "kubefedconfigs kubefedclusters",
        "get list watch",
        "Read the settings and the members.",
    ),
    Permission::new(Reach::Own, "core.kubefed.io", "kubefedclusters/status", "patch", "Report members' health."),
    Permission::new(Reach::Own, "", "secrets", "get list watch", "Read members' tokens, and notice a rotation."),
];

/// Every joined cluster by name, ready or not.
pub type Roster = BTreeMap<String, Member>;

#[derive(Clone, PartialEq)]
pub struct Member {
    pub name: String,
    pub labels: Labels,
    pub zones: Vec<String>,
    pub region: Option<String>,
    /// The way in while it is ready; otherwise why it is not.
    pub link: Result<Link, String>,
    /// When this process saw its readiness flip, if it has.
    pub flipped: Option<Instant>,
}

impl Member {
    pub fn is_ready(&self) -> bool {
        self.link.is_ok()
    }
}

/// One set of credentials for one endpoint. A rotation makes a new link, which is unequal to the old.
#[derive(Clone)]
pub struct Link {
    pub client: Client,
    /// Bounds the writes that are under way in this member.
    pub turns: Arc<Semaphore>,
}

impl PartialEq for Link {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.turns, &other.turns)
    }
}

/// Probing stops when the last clone is dropped.
#[derive(Clone)]
pub struct Members {
    roster: watch::Receiver<Arc<Roster>>,
    scope: Scope,
    list_timeout: Duration,
    _registry: Arc<Task>,
}

impl Members {
    /// Returns once every KubeFedCluster is on the roster, which needs no member to answer.
    pub async fn start(context: &Context, config: &KubeFedConfigSpec) -> Self {
        let (roster, registry) = Registry::start(context, config.cluster_health_check.clone()).await;
        Self {
            roster,
            scope: super::scope(config, &context.settings.namespace),
            list_timeout: config.controller_duration.cache_sync_timeout.0.max(Duration::from_secs(1)),
            _registry: Arc::new(registry),
        }
    }

    pub fn roster(&self) -> Arc<Roster> {
        self.roster.borrow().clone()
    }

    /// Watches the objects of `kind` that match `selector` in every ready member, until the result is dropped.
    ///
    /// `wake` gets each change, and `None` when anything may have changed: the roster, or the health of a cache.
    pub fn watch<T: Send + Sync + 'static>(
        &self,
        kind: Kind,
        selector: &str,
        view: fn(&Value) -> T,
        wake: impl Fn(Option<&Change<T>>) + Send + Sync + 'static,
    ) -> MemberCaches<T> {
        MemberCaches::start(self.clone(), kind, selector.to_owned(), view, Arc::new(wake))
    }
}

pub fn register_metrics(metrics: &Metrics) {
    metrics.register("paddock_kubefed_cluster_ready", "1 while a member is ready", registry::READY.clone());
}

/// Each cluster's labels, as placement takes them.
pub fn labels(roster: &Roster) -> BTreeMap<String, Labels> {
    roster.values().map(|member| (member.name.clone(), member.labels.clone())).collect()
}
