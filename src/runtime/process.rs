//! The life of the operator's process: start the controllers, lead, and stop cleanly.

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{anyhow, ensure};
use futures::future::BoxFuture;
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;

use super::election::{Candidate, Seat};
use super::leadership::Leadership;
use super::{Client, Context, Election, Key, Metrics, Scope, Task, probes, upgradeable};

pub struct Process {
    pub config: kube::Config,
    /// The operator's own namespace, which holds the Leases.
    pub namespace: String,
    pub scope: Scope,
    /// Addresses to try in turn; none turns the listener off.
    pub metrics_addresses: Vec<SocketAddr>,
    pub health_addresses: Vec<SocketAddr>,
    /// Without one, this process always leads.
    pub election: Option<Election>,
}

/// A controller that is ready to be started.
pub struct Runnable {
    pub name: &'static str,
    /// The name of the Lease that elects its leader.
    pub lease: &'static str,
    /// The Lease that an older release used for this controller, if that was a different one.
    pub former_lease: Option<&'static str>,
    /// Runs on every replica until cancelled, and calls `Context::mark_ready` on the way.
    pub run: Box<dyn FnOnce(Context) -> BoxFuture<'static, anyhow::Result<()>> + Send>,
}

impl Process {
    /// Runs `controllers` until `stop` resolves. Losing a Lease is an error, as is a panic in any task. The pod then
    /// restarts as a standby.
    pub async fn run(self, controllers: Vec<Runnable>, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
        let Self { config, namespace, scope, metrics_addresses, health_addresses, election } = self;
        ensure!(!controllers.is_empty(), "there is no controller to run");
        let panicked = notice_panics();
        let metrics = Metrics::default();
        let client = Client::with_metrics(config, metrics.clone())?;

        let (mut seats, mut contexts, mut readiness) = (Vec::new(), Vec::new(), Vec::new());
        for &Runnable { name, lease, .. } in &controllers {
            let leadership = if election.is_some() { Leadership::standby() } else { Leadership::uncontested() };
            let (ready, is_ready) = watch::channel(false);
            let (client, metrics) = (client.led_by(leadership.clone()), metrics.clone());
            contexts.push(Context { client, metrics, namespace: namespace.clone(), scope: scope.clone(), ready });
            seats.push(Seat { controller: name, lease: Key::new(&namespace, lease), leadership });
            readiness.push((name, is_ready));
        }
        let former_lease = controllers.iter().find_map(|it| it.former_lease).map(|name| Key::new(&namespace, name));
        let candidate = election.map(|election| Candidate::new(&client, election, seats, former_lease));
        let _health =
            probes::serve(&health_addresses, "--health-probe-bind-address", probes::health(readiness)).await?;
        let _metrics = probes::serve(&metrics_addresses, "--metrics-bind-address", probes::metrics(metrics)).await?;

        let mut running = JoinSet::new();
        for (Runnable { name, run, .. }, context) in controllers.into_iter().zip(contexts.clone()) {
            tracing::info!(controller = name, version = env!("CARGO_PKG_VERSION"), "starting");
            let work = run(context);
            running.spawn(async move { work.await.err().unwrap_or_else(|| anyhow!("it ended early")).context(name) });
        }
        let _as_leader = Task::spawn(announce_leadership(contexts));

        let lost_lease = async {
            match &candidate {
                Some(candidate) => candidate.serve().await,
                None => std::future::pending().await,
            }
        };
        let outcome = tokio::select! {
            () = stop => Ok(()),
            lease = lost_lease => return Err(anyhow!("lost the Lease {lease}; another replica may be the leader now")),
            () = panicked.notified() => Err(anyhow!("a task panicked, so this replica stops")),
            Some(ended) = running.join_next() => Err(ended.unwrap_or_else(Into::into).context("a controller stopped")),
        };
        tracing::info!("stopping");
        running.shutdown().await;
        if let Some(candidate) = candidate {
            candidate.resign().await;
        }
        outcome
    }
}

/// Tokio confines a panic to its task. Without this hook, a leader would continue without that watch or worker, and
/// still look healthy.
fn notice_panics() -> Arc<Notify> {
    let panicked = Arc::new(Notify::new());
    let (notify, print) = (panicked.clone(), std::panic::take_hook());
    std::panic::set_hook(Box::new(move |panic| {
        print(panic);
        notify.notify_one();
    }));
    panicked
}

/// Sets the leader metric and reports to OLM, once this replica leads any of its controllers.
async fn announce_leadership(contexts: Vec<Context>) {
    let ((), first, _) = futures::future::select_all(contexts.iter().map(|it| Box::pin(it.leading()))).await;
    contexts[first].metrics.set_leader();
    upgradeable::report(&contexts[first]).await;
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures::FutureExt;
    use kube::config::{KubeConfigOptions, Kubeconfig};

    use super::*;

    #[tokio::test]
    async fn a_panic_in_any_task_ends_the_process_and_frees_its_lease() {
        let plane = testbed::ControlPlane::start().await;
        let namespace = plane.admin().namespace("operator").await;
        let kubeconfig = Kubeconfig::read_from(plane.admin_kubeconfig()).unwrap();
        let config = kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await.unwrap();
        let election = Election {
            lease_duration: Duration::from_secs(600),
            renew_deadline: Duration::from_secs(300),
            retry_period: Duration::from_millis(100),
        };
        let process = Process {
            config,
            namespace: namespace.clone(),
            scope: Scope::All,
            metrics_addresses: Vec::new(),
            health_addresses: Vec::new(),
            election: Some(election),
        };
        let run = async |context: Context| {
            context.leading().await;
            let _background = Task::spawn(async { panic!("on purpose") });
            std::future::pending().await
        };
        let controller = Runnable {
            name: "test",
            lease: "test",
            former_lease: None,
            run: Box::new(move |context| run(context).boxed()),
        };

        let outcome = process.run(vec![controller], tokio::time::sleep(testbed::PATIENCE)).await;
        assert_eq!(outcome.unwrap_err().to_string(), "a task panicked, so this replica stops");
        let lease = plane.admin().get("coordination.k8s.io/v1/Lease", &namespace, "test").await.unwrap();
        assert_eq!(lease["spec"]["holderIdentity"], "");
    }
}
