//! The life of the operator's process: start the controllers, lead, and stop cleanly.

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Context as _, anyhow};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::leader::{Candidate, Leadership};
use super::{
    Client, Context, Controller, Election, Events, Key, Metrics, Package, Settings, Task, probes, upgradeable,
};

/// Addresses to try in turn; none turns a listener off.
pub struct Listeners {
    pub metrics: Vec<SocketAddr>,
    pub health: Vec<SocketAddr>,
}

/// Runs `controllers` until SIGTERM or SIGINT. Losing the Lease is an error, and the pod restarts as a standby.
pub async fn run(
    controllers: &[Controller],
    config: kube::Config,
    settings: Settings,
    listeners: Listeners,
    election: Option<Election>,
) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let metrics = Metrics::default();
    let leadership = if election.is_some() { Leadership::contested() } else { Leadership::uncontested() };
    let client = Client::for_operator(config, metrics.clone(), leadership.clone())?;
    let first = controllers.first().context("--controllers names no controller")?;
    let lease = Key::new(&settings.namespace, first.package.map_or(first.name, Package::name));
    let candidate = election.map(|election| Candidate::new(&client, lease, election, leadership.clone()));
    let context = Context {
        events: Events(client.clone()),
        client,
        metrics: metrics.clone(),
        settings: Arc::new(settings),
        leadership,
        ready: watch::Sender::default(),
    };

    let contexts: Vec<_> =
        controllers.iter().map(|it| (it, Context { ready: watch::Sender::default(), ..context.clone() })).collect();
    let readiness = contexts.iter().map(|(controller, context)| (controller.name, context.ready.subscribe())).collect();
    let _health = probes::serve(&listeners.health, "--health-probe-bind-address", probes::health(readiness)).await?;
    let _metrics = probes::serve(&listeners.metrics, "--metrics-bind-address", probes::metrics(metrics)).await?;
    let mut running = JoinSet::new();
    for (controller, context) in contexts {
        tracing::info!(controller = controller.name, version = env!("CARGO_PKG_VERSION"), "starting");
        let (name, work) = (controller.name, (controller.run)(context));
        running.spawn(async move { work.await.err().unwrap_or_else(|| anyhow!("it returned")).context(name) });
    }
    let _as_leader = Task::spawn(async move {
        context.leading().await;
        context.metrics.set_leader();
        upgradeable::report(context).await;
    });

    let term = async {
        match &candidate {
            Some(candidate) => candidate.serve().await,
            None => std::future::pending().await,
        }
    };
    let outcome = tokio::select! {
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
        () = term => return Err(anyhow!("lost the Lease; another replica may be the leader now")),
        Some(ended) = running.join_next() => Err(ended.unwrap_or_else(Into::into).context("a controller stopped")),
    };
    tracing::info!("stopping");
    running.shutdown().await;
    if let Some(candidate) = candidate
        && let Err(error) = candidate.resign().await
    {
        tracing::warn!("{error}");
    }
    outcome
}
