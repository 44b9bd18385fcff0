//! The life of a gateway's process: read the cluster, serve, and drain.

use std::pin::pin;
use std::sync::Arc;

use super::callers;
use super::targets::Targets;
use crate::gateway::{self, Directory, Listeners, Settings};
use crate::runtime::Context;

/// Returns once `stop` has resolved and the last connection has ended. The rules are kept up to date until then.
pub async fn serve(
    context: Context,
    policy_namespace: &str,
    listeners: Listeners,
    settings: Settings,
    stop: impl Future<Output = ()>,
) {
    let (context, directory, mut stop) = (context.reading_frugally(), Arc::<Directory>::default(), pin!(stop));
    let pods = callers::follow(&context, &directory);
    let (targets, ()) = tokio::select! {
        read = futures::future::join(Targets::start(&context, policy_namespace), pods.synced()) => read,
        () = &mut stop => return,
    };
    let now = context.client.now();
    targets.update(&directory, now);
    context.mark_ready();
    let stop = async {
        stop.await;
        context.mark_stopping();
    };
    tokio::select! {
        () = targets.follow(&directory, now) => {}
        () = gateway::run(&context, directory.clone(), listeners, settings, stop) => {}
    }
}
