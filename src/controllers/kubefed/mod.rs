//! KubeFed: the operator that installs control planes, and the control plane itself.
//!
//! ```text
//! KubeFed ─operator─▶ Deployment running `kubefed`, set up by the KubeFedConfig
//!   KubeFedCluster + Secret ─members─▶ a client and a verdict for each cluster
//!   FederatedTypeConfig ─types─▶ a sync controller for each kind
//!   Federated<Kind> ─sync─▶ a copy in each placed member, and status back
//!   ReplicaSchedulingPreference ─scheduling─▶ the placement and overrides of a Federated<Kind>
//!   ServiceDNSRecord, IngressDNSRecord ─dns─▶ DNSEndpoint
//! KubeFedWebHook ─webhook::install─▶ Deployment running `kubefed-webhook`, its certificate and registration
//! ```

mod dns;
pub mod kinds;
mod members;
mod operator;
mod placement;
mod resources;
mod scheduling;
mod service_status;
pub mod sync;
mod types;
mod webhook;

use std::sync::Arc;

use futures::future::{BoxFuture, FutureExt, join_all};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::Notify;

use self::members::Members;
pub use self::operator::OPERATOR;
pub use self::webhook::WEBHOOK;
use crate::api::kubefed::config::{CONFIG_NAME, Feature, KubeFedConfigSpec};
use crate::api::kubefed::core;
use crate::runtime::{Cache, Context, Controller, Key, Kind, Permission, Scope, Task, Watch};

pub const CONTROL_PLANE: Controller = Controller {
    name: "kubefed",
    package: None,
    crds: Vec::new,
    user_kinds: &[],
    permissions,
    run: |context| run(context).boxed(),
};

/// What a control plane needs: `Own` in its namespace, `Watched` in its scope, `Cluster` only with scope Cluster.
fn permissions() -> Vec<Permission> {
    [
        members::PERMISSIONS,
        types::PERMISSIONS,
        sync::PERMISSIONS,
        service_status::PERMISSIONS,
        scheduling::PERMISSIONS,
        dns::PERMISSIONS,
        &[Permission::LEADER_ELECTION],
    ]
    .concat()
}

/// What the control plane's controllers share. They are all started anew when the KubeFedConfig changes.
#[derive(Clone)]
pub struct Federation {
    context: Context,
    config: Arc<KubeFedConfigSpec>,
    members: Members,
}

impl Federation {
    /// The control plane's own namespace.
    fn home(&self) -> &str {
        &self.context.settings.namespace
    }

    /// A watch of a kind in the host, in the namespaces that are federated.
    fn watch(&self, kind: Kind) -> Watch {
        Watch::new(&self.context.client, kind, scope(&self.config, self.home()))
    }

    /// A watch of a kind in the control plane's own namespace.
    fn watch_home(&self, kind: Kind) -> Watch {
        Watch::new(&self.context.client, kind, Scope::namespace(self.home()))
    }
}

fn scope(config: &KubeFedConfigSpec, home: &str) -> Scope {
    match config.scope {
        core::Scope::Cluster => Scope::All,
        core::Scope::Namespaced => Scope::namespace(home),
    }
}

/// Reads one top-level field of an object; the error names the field at fault.
fn parse_field<T: DeserializeOwned>(object: &Value, field: &str) -> Result<T, String> {
    serde_path_to_error::deserialize(&object[field]).map_err(|error| match error.path().iter().next() {
        Some(_) => format!("{field}.{}: {}", error.path(), error.inner()),
        None => format!("{field}: {}", error.inner()),
    })
}

async fn run(context: Context) -> anyhow::Result<()> {
    let key = Key::new(&context.settings.namespace, CONFIG_NAME);
    let watch = Watch::new(&context.client, kinds::CONFIG, Scope::namespace(&key.namespace));
    let configs = Cache::start(watch, |object| parse_field::<KubeFedConfigSpec>(object, "spec"));
    let changed = Arc::new(Notify::new());
    let notify = changed.clone();
    configs.on_change(move |_| notify.notify_one());
    members::register_metrics(&context.metrics);
    configs.filled().await;
    context.mark_ready();
    context.leading().await;

    let mut running: Option<(KubeFedConfigSpec, Task)> = None;
    loop {
        // Without usable settings, whatever is running goes on with the last good ones.
        match configs.get(&key).map(|config| config.view.clone()) {
            None => tracing::warn!("waiting for the KubeFedConfig {key}"),
            Some(Err(problem)) => tracing::error!("ignoring the KubeFedConfig {key}: {problem}"),
            Some(Ok(config)) if running.as_ref().is_some_and(|(current, _)| *current == config) => {}
            Some(Ok(config)) => {
                drop(running.take());
                tracing::info!(scope = %config.scope, "starting with the KubeFedConfig {key}");
                running = Some((config.clone(), Task::spawn(federate(context.clone(), Arc::new(config)))));
            }
        }
        changed.notified().await;
    }
}

async fn federate(context: Context, config: Arc<KubeFedConfigSpec>) {
    let members = Members::start(&context, &config).await;
    let federation = Federation { context, config, members };
    let controllers: [(Feature, BoxFuture<()>); _] = [
        (Feature::PushReconciler, types::run(federation.clone()).boxed()),
        (Feature::SchedulerPreferences, scheduling::run(federation.clone()).boxed()),
        (Feature::CrossClusterServiceDiscovery, dns::run_for_services(federation.clone()).boxed()),
        (Feature::FederatedIngress, dns::run_for_ingresses(federation.clone()).boxed()),
    ];
    join_all(controllers.into_iter().filter(|(gate, _)| federation.config.enabled(*gate)).map(|(_, run)| run)).await;
    // Members are probed even when every gate is off.
    std::future::pending().await
}
