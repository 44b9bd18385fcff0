//! The watches, and the driver: observe, plan, apply, report.

use std::collections::BTreeSet;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use super::admin_policy::AdminPolicy;
use super::apply::Failure;
use super::builtin::{Scaler, Standing};
use super::metrics::TargetMetrics;
use super::observe::LivePolicy;
use super::report::Findings;
use super::resolver::Resolver;
use super::resource::{Resource, Stored};
use super::secrets::Digests;
use super::target::Target;
use super::{CDTARGET, CILIUM_POLICY, NAME, deployment, keda, plan};
use crate::api::cdtarget::CDTargetSpec;
use crate::runtime::{Cache, Cached, Children, Context, Health, Key, Kind, OnDemand, Problem, Queue, Scope, Watch};

const WORKERS: usize = 16;
/// For what no watch of ours reports: others' objects, and pods.
pub const POLL: Duration = Duration::from_secs(3);

pub struct Reconciler {
    pub context: Context,
    pub queue: Queue,
    pub targets: Cache<Stored>,
    pub policy: AdminPolicy,
    pub network_policies: Children<LivePolicy>,
    pub cilium_policies: Children<Value>,
    pub config_maps: Children,
    pub deployments: Children<deployment::Live>,
    pub scaled_objects: Children,
    pub authentications: Children,
    pub keda_crd: Cache<()>,
    pub secrets: OnDemand<Digests>,
    pub resolver: Resolver,
    pub builtin: Scaler,
    pub metrics: TargetMetrics,
    pub default_image: String,
}

pub async fn run(context: Context) -> anyhow::Result<()> {
    let reconciler = Reconciler::start(context.clone());
    reconciler.targets.filled().await;
    reconciler.policy.cache.filled().await;
    reconciler.network_policies.cache.filled().await;
    reconciler.config_maps.cache.filled().await;
    reconciler.deployments.cache.filled().await;
    reconciler.builtin.filled().await;
    reconciler.scaled_objects.cache.tried().await;
    reconciler.authentications.cache.tried().await;
    reconciler.cilium_policies.cache.tried().await;
    reconciler.keda_crd.tried().await;
    reconciler.connect();
    context.mark_ready();
    reconciler.queue.run(&context, NAME, WORKERS, |key| reconciler.reconcile(key)).await;
    Ok(())
}

impl Reconciler {
    fn start(context: Context) -> Self {
        let queue = Queue::default();
        let (watch, waker) = (|kind| context.watch(kind), queue.clone());
        let keda_crd = Watch::new(&context.client, Kind::CRD, Scope::All)
            .fields(format!("metadata.name={}", keda::SCALED_OBJECT_CRD));
        let targets = Cache::start_indexed(watch(CDTARGET), Stored::of, Cached::selector_term);
        Self {
            builtin: Scaler::start(&context, &targets, &queue),
            targets,
            policy: AdminPolicy::start(&context),
            network_policies: Children::start(watch(Kind::NETWORK_POLICY), NAME, &queue, LivePolicy::of),
            cilium_policies: Children::start(watch(CILIUM_POLICY), NAME, &queue, |policy| policy["spec"].clone()),
            config_maps: Children::start(watch(Kind::CONFIG_MAP), NAME, &queue, |_| ()),
            deployments: Children::start(watch(Kind::DEPLOYMENT), NAME, &queue, deployment::Live::of),
            scaled_objects: Children::start(watch(keda::SCALED_OBJECT), NAME, &queue, |_| ()),
            authentications: Children::start(watch(keda::TRIGGER_AUTHENTICATION), NAME, &queue, |_| ()),
            keda_crd: Cache::start(keda_crd, |_| ()),
            secrets: OnDemand::start(watch(Kind::SECRET), Digests::of, move |target| waker.add_bulk(target)),
            resolver: Resolver::new(&context.settings.dns_servers, &queue),
            metrics: TargetMetrics::register(&context.metrics),
            default_image: plan::default_agent_image(),
            queue,
            context,
        }
    }

    /// Says which targets each change concerns.
    fn connect(&self) {
        self.queue.follow(&self.targets);
        let (queue, targets) = (self.queue.clone(), self.targets.clone());
        self.targets.on_change(move |change| {
            let terms: BTreeSet<_> = change.states().flat_map(Cached::selector_term).collect();
            if terms.len() > 1 || change.states().count() == 1 {
                // A target's status names the first other one with its selector, so all hear of a change among the first two.
                for sharing in terms.iter().map(|term| targets.indexed(term)) {
                    let is_early =
                        change.states().any(|it| sharing.get(1).is_none_or(|second| it.meta.key <= second.meta.key));
                    sharing.iter().filter(|_| is_early).for_each(|target| queue.add_bulk(target.meta.key.clone()));
                }
            }
        });

        let (queue, targets, policy_key) = (self.queue.clone(), self.targets.clone(), self.policy_work());
        let wake_all = move || {
            queue.add(policy_key.clone());
            targets.all().iter().for_each(|target| queue.add_bulk(target.meta.key.clone()));
        };
        wake_all();
        self.policy.cache.on_any_change(wake_all.clone());
        self.keda_crd.on_any_change(wake_all.clone());
        let on_health = move |_: &str, _: &Health| wake_all();
        self.policy.cache.on_health(on_health.clone());
        self.scaled_objects.cache.on_health(on_health.clone());
        self.authentications.cache.on_health(on_health.clone());
        self.cilium_policies.cache.on_health(on_health);
    }

    /// No target has an empty namespace, so this key is free to stand for the policy itself.
    fn policy_work(&self) -> Key {
        Key::new("", &self.policy.key.name)
    }

    async fn reconcile(&self, key: Key) -> Result<(), Problem> {
        if key == self.policy_work() {
            return self.check_policy().await;
        }
        let open = || self.targets.get(&key).map(|stored| stored.open());
        let Some(resource) = open() else {
            self.secrets.forget(&key);
            self.resolver.follow(&key, BTreeSet::new());
            self.metrics.forget(&key);
            self.builtin.forget(&key);
            return Ok(());
        };
        // A target that was never reported on most likely has no objects, and a create finds out if it has.
        let is_new = resource.view.status.conditions.is_empty();
        let mut outcome = self.converge(&resource, is_new).await;
        if is_new && matches!(outcome, Err(Failure::Stale)) {
            outcome = self.converge(&open().unwrap_or(resource), false).await;
        }
        match outcome {
            Ok(()) => Ok(()),
            Err(Failure::Problem(problem)) => Err(problem),
            Err(Failure::Stale) => {
                self.queue.add_after(key, Duration::from_secs(1));
                Ok(())
            }
        }
    }

    /// Runs even with no targets, so that the ConfigMap is there for the admin to edit.
    async fn check_policy(&self) -> Result<(), Problem> {
        let policy = self.policy.current(&self.context).await;
        self.metrics.policy_faults.set(policy.faults.len() as i64);
        policy.faults.iter().for_each(|fault| tracing::warn!("ConfigMap {}: {fault}", self.policy.key));
        match policy.is_unreadable() {
            true => Err(Problem::transient("InvalidPolicy", "the admin's policy cannot be read")),
            false => Ok(()),
        }
    }

    async fn converge(&self, resource: &Cached<Resource>, is_new: bool) -> Result<(), Failure> {
        let (meta, now) = (&resource.meta, Timestamp::now());
        // A spec that cannot be read lists nothing, and its agents are still fenced by the admin's policy.
        let nothing = CDTargetSpec::default();
        let target = Target { key: &meta.key, spec: resource.view.spec.as_ref().unwrap_or(&nothing) };
        let cluster = match self.observe(meta, target, is_new, now).await {
            Ok(cluster) => cluster,
            Err(problem) => return self.report(resource, Findings::only(problem, now)).await,
        };
        let observed = cluster.observed(target, &resource.view.status, &self.default_image, now);
        let mut plan = plan::plan(&observed);
        if let Err(invalid) = &resource.view.spec {
            plan.agents = Err(invalid.clone());
        }
        if meta.deleted.is_some() {
            return self.wind_down(resource, target, &cluster, &plan, now).await;
        }
        let failure = match self.apply(meta, target, &cluster, &plan, is_new).await {
            Ok(()) => None,
            Err(Failure::Problem(problem)) => Some(problem),
            Err(Failure::Stale) => return Err(Failure::Stale),
        };
        let (standing, failure) = match self.direct_agents(meta, target, (&cluster, &plan), failure.is_none()).await {
            Ok(standing) => (standing, failure),
            Err(Failure::Problem(problem)) => (Standing::unknown(), failure.or(Some(problem))),
            Err(Failure::Stale) => return Err(Failure::Stale),
        };
        // After a restart the status stands until the first poll, which brings us back.
        let status = &resource.view.status;
        let has_polled = status.conditions.iter().any(|it| it.type_ == "Scaling" && it.reason != "Held");
        if standing.is_connecting() && has_polled && status.observed_generation == Some(meta.generation) {
            return Ok(());
        }
        self.report(resource, self.findings(resource, &observed, &plan, &standing, failure)).await
    }
}
