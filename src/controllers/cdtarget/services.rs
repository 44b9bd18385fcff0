//! What lives as long as the controller does: its watches, and which targets each change concerns.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use k8s_openapi::api::networking::v1::NetworkPolicy;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::admin_policy::AdminPolicy;
use super::agent_pods::{self, AgentPods};
use super::builtin::Builtin;
use super::cluster_services::ClusterServices;
use super::fence_basis::Bases;
use super::gateway::GatewayKeeper;
use super::inheritance::AdminSecret;
use super::keda::{SCALED_OBJECT_CRD, ScaledObject, TriggerAuthentication, live_bounds, live_identity};
use super::limits::Limits;
use super::metrics::TargetMetrics;
use super::pod_trouble::TroubledPods;
use super::policies::{self, CiliumNetworkPolicy, LivePolicy, ORIGINS, target_of};
use super::resolver::Resolver;
use super::rulebook::{Rulebook, Wake};
use super::secrets::{Digests, TooLarge};
use super::stored::{Stored, index_terms, limited_term, selector_term};
use super::target::CONTROLLER_NAME;
use super::token_hints::TokenHints;
use super::{deployment, pod};
use crate::api::cdtarget::CDTarget;
use crate::azure::entra;
use crate::controllers::settings::Settings;
use crate::fence::Names;
use crate::runtime::{
    Cache, Child, Children, Client, Context, Halt, Health, Key, Kind, OnDemand, Resources, Scope, Stopwatches, Watch,
};

pub struct Services {
    pub client: Client,
    /// The operator's own namespace, by which other installs know this one.
    pub install: String,
    pub targets: Resources<Stored>,
    pub children: TargetChildren,
    pub sources: Sources,
    pub builtin: Builtin,
    pub gateway: GatewayKeeper,
    pub agent_pods: AgentPods,
    pub troubled_pods: TroubledPods,
    pub metrics: TargetMetrics,
    pub fence_bases: Bases,
    /// Since when the pods that replace cdtarget-operator's have been ready.
    pub successors: Stopwatches<()>,
    pub heartbeats: Stopwatches<Heartbeat>,
    /// The token Secret that a target names, while it does not exist.
    pub missing_secrets: Stopwatches<Key>,
}

/// The last sign of life from one of the installs that serve a target.
#[derive(PartialEq)]
pub struct Heartbeat {
    pub install: String,
    pub last_seen: Option<Time>,
}

/// The objects that targets own, apart from the Builtin scaler's pods.
pub struct TargetChildren {
    pub network_policies: Children<NetworkPolicy, LivePolicy>,
    pub cilium_policies: Children<CiliumNetworkPolicy, Names>,
    pub config_maps: Children<ConfigMap>,
    /// Copies of the admin's, and the access tokens that the scaler writes.
    pub secrets: Arc<Children<Secret>>,
    pub deployments: Children<Deployment, deployment::Live>,
    pub scaled_objects: Children<ScaledObject, (i32, i32)>,
    pub authentications: Children<TriggerAuthentication, Option<entra::Identity>>,
}

/// What targets depend on and do not own.
pub struct Sources {
    pub policy: AdminPolicy,
    pub rulebook: Rulebook,
    pub cluster_services: ClusterServices,
    /// They are watched only once a policy's defaults name one.
    pub admins_secrets: OnceLock<OnDemand<AdminSecret>>,
    pub secrets: OnDemand<Result<Digests, TooLarge>>,
    pub may_create_secrets: bool,
    pub token_hints: TokenHints,
    pub resolver: Resolver,
    pub keda_crd: Cache<()>,
    pub default_image: String,
}

impl Services {
    /// Returns once the caches are filled.
    pub async fn start(context: &Context, settings: &Settings) -> Self {
        let cache = Cache::start_indexed(context.watch(Kind::of::<CDTarget>()), Stored::of, index_terms);
        let targets = Resources::new(context, CONTROLLER_NAME, cache);
        let children = TargetChildren {
            network_policies: Children::start(&targets, LivePolicy::of),
            cilium_policies: Children::start(&targets, policies::live_names),
            config_maps: Children::start(&targets, |_| ()),
            secrets: Arc::new(Children::start(&targets, |_| ())),
            deployments: Children::start(&targets, deployment::Live::of),
            scaled_objects: Children::start(&targets, live_bounds),
            authentications: Children::start(&targets, live_identity),
        };
        let crds = Watch::new(&context.client, Kind::of::<CustomResourceDefinition>(), Scope::All);
        let queue = targets.queue.clone();
        let sources = Sources {
            policy: AdminPolicy::start(context, settings),
            rulebook: Rulebook::start(context, &targets.cache, fence_waker(&targets, &children)).await,
            cluster_services: ClusterServices::new(&context.client, &targets.queue),
            admins_secrets: OnceLock::new(),
            may_create_secrets: settings.create_defaults,
            token_hints: TokenHints::default(),
            secrets: OnDemand::start(context.watch(Kind::of::<Secret>()), Digests::of, move |key| queue.add_bulk(key)),
            resolver: Resolver::new(&settings.dns_servers, &targets.queue),
            keda_crd: Cache::start(crds.named(SCALED_OBJECT_CRD), |_| ()),
            default_image: pod::default_image(),
        };
        let services = Self {
            client: context.client.clone(),
            install: context.namespace.clone(),
            builtin: Builtin::start(context, &targets, &children.secrets),
            gateway: GatewayKeeper::start(context, settings, fence_waker(&targets, &children)).await,
            agent_pods: AgentPods::start(context),
            troubled_pods: TroubledPods::start(context, &targets.queue),
            metrics: TargetMetrics::register(&context.metrics),
            fence_bases: Bases::default(),
            successors: Stopwatches::default(),
            heartbeats: Stopwatches::default(),
            missing_secrets: Stopwatches::default(),
            targets,
            children,
            sources,
        };
        services.fill_caches().await;
        services.wake_on_shared_changes();
        services.wake_on_strays();
        services.put_grants_first();
        wake_on_claims(&services.targets);
        wake_on_shared_selectors(&services.targets);
        wake_on_other_installs(&services.targets);
        services
    }

    /// The limits of the target with this key now. It is queued again when one of its grants expires.
    pub fn limits(&self, target: &Key) -> Result<Limits, Halt> {
        let now = self.client.now();
        let limits = self.sources.rulebook.limits(&self.sources.policy, target, now).ok_or(Halt::Loading)?;
        if let Some(first) = limits.policy.grants().iter().map(|grant| grant.expires).min() {
            self.targets.queue.add_at(target.clone(), first, now);
        }
        Ok(limits)
    }

    pub fn admins_secrets(&self) -> &OnDemand<AdminSecret> {
        self.sources.admins_secrets.get_or_init(|| {
            let (scope, queue) = (Scope::namespace(&self.sources.policy.key.namespace), self.targets.queue.clone());
            let watch = Watch::new(&self.client, Kind::of::<Secret>(), scope);
            OnDemand::start(watch, AdminSecret::of, move |target| queue.add_bulk(target))
        })
    }

    /// Drops all that is kept for a target that is gone, apart from the names that its policies may still need.
    pub fn forget(&self, target: &Key) {
        self.forget_agents(target);
        self.sources.cluster_services.forget(target);
        self.fence_bases.forget(target);
        self.heartbeats.forget(target);
        self.metrics.forget(target);
    }

    /// Drops all that is kept for the agents of a target that is gone, or that another install keeps.
    pub fn forget_agents(&self, target: &Key) {
        self.sources.secrets.retain(target, |_| false);
        self.sources.admins_secrets.get().inspect(|secrets| secrets.retain(target, |_| false));
        self.successors.forget(target);
        self.missing_secrets.forget(target);
        self.sources.token_hints.forget(target);
        self.builtin.forget(target);
    }

    /// Whether there are policies that this install made, as far as their targets show.
    pub fn has_fences(&self) -> bool {
        let is_anothers = |target: Key| {
            let installs = self.targets.cache.get(&target).map(|it| it.view.installs.clone()).unwrap_or_default();
            installs.first().is_some_and(|first| first.namespace != self.install)
        };
        self.children.network_policies.cache.all().iter().filter_map(|it| target_of(it)).any(|it| !is_anothers(it))
    }

    /// A listener that queues every target, and every departed one whose policies are still there.
    pub fn wake_all_fences(&self) -> impl Fn() + Clone + Send + Sync + use<> {
        let wake = fence_waker(&self.targets, &self.children);
        move || wake("", &|_| true)
    }

    /// A grant may have expired while no operator ran, and that must not wait for all other targets.
    fn put_grants_first(&self) {
        let policies = self.children.network_policies.cache.all();
        let granting = policies.iter().filter(|policy| policy.meta.annotation(ORIGINS).is_some());
        granting.filter_map(|policy| target_of(policy)).for_each(|target| self.targets.queue.add(target));
    }

    /// Only the kinds that the policies need must be readable. Any other unreadable kind blocks only the agents.
    async fn fill_caches(&self) {
        let TargetChildren {
            network_policies,
            cilium_policies,
            config_maps,
            secrets,
            deployments,
            scaled_objects,
            authentications,
        } = &self.children;
        self.targets.cache.synced().await;
        self.sources.policy.cache().synced().await;
        network_policies.cache.synced().await;
        cilium_policies.cache.attempted().await;
        config_maps.cache.attempted().await;
        secrets.cache.attempted().await;
        deployments.cache.attempted().await;
        scaled_objects.cache.attempted().await;
        authentications.cache.attempted().await;
        self.sources.keda_crd.attempted().await;
        self.builtin.scaler.attempted().await;
        self.agent_pods.cache.attempted().await;
        self.troubled_pods.cache.attempted().await;
    }

    fn wake_on_shared_changes(&self) {
        let (wake_all, client) = (self.wake_all_fences(), self.client.clone());
        // A change to the policy or to KEDA's CRD may mean that Cilium or KEDA was just installed.
        let on_change = move || {
            client.look_for_new_kinds();
            wake_all();
        };
        let (on_other_change, Resources { cache: targets, queue, .. }) = (on_change.clone(), self.targets.clone());
        let policies = self.children.network_policies.cache.clone();
        self.sources.policy.cache().on_change(move |change| {
            let [old, new] = [&change.old, &change.new].map(|state| state.as_ref().and_then(|it| it.view.valid()));
            match old.zip(new).is_some_and(|(old, new)| old != new && old.is_same_but_for_ports(new)) {
                true => fenced_targets(&targets, &policies, "").into_iter().for_each(|key| queue.add_partial(key)),
                false => on_other_change(),
            }
        });
        self.sources.keda_crd.on_any_change(on_change);

        let wake_all = self.wake_all_fences();
        let on_health = move |_: &Health| wake_all();
        self.sources.policy.cache().on_health(on_health.clone());
        self.children.scaled_objects.cache.on_health(on_health.clone());
        self.children.authentications.cache.on_health(on_health.clone());
        self.children.cilium_policies.cache.on_health(on_health);
    }

    /// Queues the targets of policies and pods that have lost their owner reference or label.
    fn wake_on_strays(&self) {
        let queue = self.targets.queue.clone();
        self.children.network_policies.cache.on_change(move |change| {
            let ownerless = change.states().filter(|policy| policy.meta.owner().is_none());
            ownerless.filter_map(target_of).for_each(|target| queue.add_bulk(target));
        });
        let Resources { cache: targets, queue, .. } = self.targets.clone();
        self.agent_pods.cache.on_change(move |change| {
            let is_current = |key: &Key, uid: &str| targets.get(key).is_some_and(|target| target.meta.uid == uid);
            let suspect = change.new.as_ref().and_then(|pod| agent_pods::suspect(pod, is_current));
            suspect.filter(|target| targets.get(target).is_some()).into_iter().for_each(|target| queue.add(target));
        });
    }
}

/// Returns a function that queues the `fenced_targets` of a namespace.
fn fence_waker(targets: &Resources<Stored>, children: &TargetChildren) -> Wake {
    let (Resources { cache, queue, .. }, policies) = (targets.clone(), children.network_policies.cache.clone());
    Arc::new(move |namespace: &str, is_concerned: &dyn Fn(&Key) -> bool| {
        let concerned = fenced_targets(&cache, &policies, namespace).into_iter().filter(|target| is_concerned(target));
        concerned.for_each(|target| queue.add_bulk(target));
    })
}

/// The targets in `namespace`, and the deleted ones whose policies still exist. An empty namespace means all.
fn fenced_targets(targets: &Cache<Stored>, policies: &Cache<Child<LivePolicy>>, namespace: &str) -> Vec<Key> {
    let present = targets.all_in(namespace).into_iter().map(|target| target.meta.key.clone());
    let fenced = policies.all_in(namespace).into_iter().filter_map(|policy| target_of(&policy));
    present.chain(fenced.filter(|target| targets.get(target).is_none())).collect()
}

/// Under `maxAgents`, what one target asks for changes the shares of the others in its namespace.
fn wake_on_claims(targets: &Resources<Stored>) {
    let Resources { cache, queue, .. } = targets.clone();
    targets.cache.on_change(move |change| {
        let claims = [&change.old, &change.new].map(|state| state.as_ref().map(|it| it.view.claim));
        if let Some(target) = change.states().next().filter(|_| claims[0] != claims[1]) {
            let sharing = cache.indexed(&limited_term(&target.meta.key.namespace));
            sharing.iter().for_each(|other| queue.add_bulk(other.meta.key.clone()));
        }
        // A neighbour that came before this target's status showed a limit did not queue it.
        if let (Some(old), Some(new)) = (&change.old, &change.new)
            && new.view.is_limited
            && !old.view.is_limited
        {
            queue.add_bulk(new.meta.key.clone());
        }
    });
}

/// Another install communicates only through the status, and a change of status does not otherwise queue a target.
fn wake_on_other_installs(targets: &Resources<Stored>) {
    let queue = targets.queue.clone();
    targets.cache.on_change(move |change| {
        if let (Some(old), Some(new)) = (&change.old, &change.new)
            && old.view.installs != new.view.installs
            && change.states().any(|target| target.view.installs.len() > 1)
        {
            queue.add(new.meta.key.clone());
        }
    });
}

/// A target's status names the first other one with its selector, so all are queued if one of the first two changes.
fn wake_on_shared_selectors(targets: &Resources<Stored>) {
    let Resources { cache, queue, .. } = targets.clone();
    targets.cache.on_change(move |change| {
        let terms: BTreeSet<_> = change.states().filter_map(selector_term).collect();
        if terms.len() > 1 || change.states().count() == 1 {
            for sharing in terms.iter().map(|term| cache.indexed(term)) {
                if change.states().any(|it| sharing.get(1).is_none_or(|second| it.meta.key <= second.meta.key)) {
                    sharing.iter().for_each(|target| queue.add_bulk(target.meta.key.clone()));
                }
            }
        }
    });
}
