//! The joined clusters: the list of them, their readiness, and caches of their objects.
//!
//! Each member has its own client, prober and watches, so a slow member never delays another.

mod caches;
mod connection;
mod health;
mod member;
mod registry;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;

pub use self::caches::{MemberCaches, Seen};
pub use self::member::{Link, Member, Roster, labels};
use self::registry::Registry;
use crate::api::kubefed::config::KubeFedConfigSpec;
use crate::controllers::declaration::{Permission, Reach};
use crate::runtime::{Context, Metrics, Scope, Task};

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

/// Probing stops when the last clone is dropped.
#[derive(Clone)]
pub struct Members {
    roster: watch::Receiver<Arc<Roster>>,
    scope: Scope,
    list_timeout: Duration,
    _registry: Arc<Task>,
}

impl Members {
    /// Returns once every KubeFedCluster is in the roster. It does not wait for any member to respond.
    pub async fn start(context: &Context, config: &KubeFedConfigSpec, scope: Scope) -> Self {
        let (roster, registry) = Registry::start(context, config.cluster_health_check.clone()).await;
        Self {
            roster,
            scope,
            list_timeout: config.controller_duration.cache_sync_timeout.0.max(Duration::from_secs(1)),
            _registry: Arc::new(registry),
        }
    }

    pub fn roster(&self) -> Arc<Roster> {
        self.roster.borrow().clone()
    }
}

pub fn register_metrics(metrics: &Metrics) {
    metrics.register("paddock_kubefed_cluster_ready", "1 while a member is ready", registry::READY.clone());
}
