//! The `kubefed` controller, which runs the control plane's controllers as the KubeFedConfig specifies.

use std::sync::Arc;

use futures::future::{BoxFuture, FutureExt, join_all};
use tokio::sync::Notify;

use super::federation::Federation;
use super::{dns, kinds, members, scheduling, service_status, sync, types};
use crate::api::kubefed::LEASE;
use crate::api::kubefed::config::{CONFIG_NAME, Feature, KubeFedConfigSpec};
use crate::api::parse_field;
use crate::controllers::declaration::{Controller, Permission};
use crate::runtime::{Cache, Context, Key, Scope, Task, Watch};

pub const CONTROL_PLANE: Controller = Controller {
    name: "kubefed",
    lease: LEASE,
    former_lease: None,
    package: None,
    crds: Vec::new,
    user_kinds: &[],
    permissions,
    run: |context, _| run(context).boxed(),
};

/// The permissions that a control plane needs. `Own` ones apply in its namespace, `Watched` ones in its scope, and
/// `Cluster` ones only if its scope is Cluster.
pub fn permissions() -> Vec<Permission> {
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

async fn run(context: Context) -> anyhow::Result<()> {
    let key = Key::new(&context.namespace, CONFIG_NAME);
    let watch = Watch::new(&context.client, kinds::CONFIG, Scope::namespace(&key.namespace));
    let configs = Cache::start(watch, |object| parse_field::<KubeFedConfigSpec>(object, "spec"));
    let changed = Arc::new(Notify::new());
    let notify = changed.clone();
    configs.on_change(move |_| notify.notify_one());
    members::register_metrics(&context.metrics);
    sync::register_metrics(&context.metrics);
    configs.synced().await;
    context.mark_ready();
    context.leading().await;

    let mut running: Option<(KubeFedConfigSpec, Task)> = None;
    loop {
        // If the config is missing or invalid, the running controllers continue with the last valid one.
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
    let federation = Federation::start(context, config).await;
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
