//! What lives as long as the controller does: its watches, and which targets each change concerns.

use std::collections::BTreeSet;

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use k8s_openapi::api::networking::v1::NetworkPolicy;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;

use super::admin_policy::AdminPolicy;
use super::builtin::Builtin;
use super::keda::{SCALED_OBJECT_CRD, ScaledObject, TriggerAuthentication};
use super::metrics::TargetMetrics;
use super::policies::{self, CiliumNetworkPolicy, LivePolicy};
use super::resolver::Resolver;
use super::secrets::Digests;
use super::stored::{Stored, selector_term};
use super::target::CONTROLLER_NAME;
use super::{deployment, pod};
use crate::api::cdtarget::CDTarget;
use crate::controllers::settings::Settings;
use crate::fence::Names;
use crate::runtime::{Cache, Children, Client, Context, Health, Key, Kind, OnDemand, Resources, Scope, Watch};

pub struct Services {
    pub client: Client,
    pub targets: Resources<Stored>,
    pub children: TargetChildren,
    pub sources: Sources,
    pub builtin: Builtin,
    pub metrics: TargetMetrics,
}

/// The objects that targets own, apart from the Builtin scaler's pods.
pub struct TargetChildren {
    pub network_policies: Children<NetworkPolicy, LivePolicy>,
    pub cilium_policies: Children<CiliumNetworkPolicy, Names>,
    pub config_maps: Children<ConfigMap>,
    pub deployments: Children<Deployment, deployment::Live>,
    pub scaled_objects: Children<ScaledObject>,
    pub authentications: Children<TriggerAuthentication>,
}

/// What targets depend on and do not own.
pub struct Sources {
    pub policy: AdminPolicy,
    pub secrets: OnDemand<Digests>,
    pub resolver: Resolver,
    pub keda_crd: Cache<()>,
    pub default_image: String,
}

impl Services {
    /// Returns once the caches are filled.
    pub async fn start(context: &Context, settings: &Settings) -> Self {
        let cache = Cache::start_indexed(context.watch(Kind::of::<CDTarget>()), Stored::of, selector_term);
        let targets = Resources::new(context, CONTROLLER_NAME, cache);
        let children = TargetChildren {
            network_policies: Children::start(&targets, LivePolicy::of),
            cilium_policies: Children::start(&targets, policies::live_names),
            config_maps: Children::start(&targets, |_| ()),
            deployments: Children::start(&targets, deployment::Live::of),
            scaled_objects: Children::start(&targets, |_| ()),
            authentications: Children::start(&targets, |_| ()),
        };
        let crds = Watch::new(&context.client, Kind::of::<CustomResourceDefinition>(), Scope::All);
        let queue = targets.queue.clone();
        let sources = Sources {
            policy: AdminPolicy::start(context, &settings.policy_namespace),
            secrets: OnDemand::start(context.watch(Kind::of::<Secret>()), Digests::of, move |key| queue.add_bulk(key)),
            resolver: Resolver::new(&settings.dns_servers, &targets.queue),
            keda_crd: Cache::start(crds.named(SCALED_OBJECT_CRD), |_| ()),
            default_image: pod::default_image(),
        };
        let (builtin, metrics) = (Builtin::start(context, &targets), TargetMetrics::register(&context.metrics));
        let services = Self { client: context.client.clone(), targets, children, sources, builtin, metrics };
        services.fill_caches().await;
        services.wake_on_shared_changes();
        wake_on_shared_selectors(&services.targets);
        services
    }

    /// Drops all that is kept for a target that is gone.
    pub fn forget(&self, target: &Key) {
        self.sources.secrets.forget(target);
        self.sources.resolver.forget(target);
        self.builtin.forget(target);
        self.metrics.forget(target);
    }

    /// Only what the fence needs must be readable. Any other kind that isn't holds up the agents alone.
    async fn fill_caches(&self) {
        let TargetChildren {
            network_policies,
            cilium_policies,
            config_maps,
            deployments,
            scaled_objects,
            authentications,
        } = &self.children;
        self.targets.cache.synced().await;
        self.sources.policy.cache().synced().await;
        network_policies.cache.synced().await;
        cilium_policies.cache.attempted().await;
        config_maps.cache.attempted().await;
        deployments.cache.attempted().await;
        scaled_objects.cache.attempted().await;
        authentications.cache.attempted().await;
        self.sources.keda_crd.attempted().await;
        self.builtin.scaler.attempted().await;
    }

    fn wake_on_shared_changes(&self) {
        let (wake_all, client) = (self.targets.wake_all(), self.client.clone());
        // Either may follow the install of Cilium or KEDA.
        let on_change = move || {
            client.look_for_new_kinds();
            wake_all();
        };
        self.sources.policy.cache().on_any_change(on_change.clone());
        self.sources.keda_crd.on_any_change(on_change);

        let wake_all = self.targets.wake_all();
        let on_health = move |_: &Health| wake_all();
        self.sources.policy.cache().on_health(on_health.clone());
        self.children.scaled_objects.cache.on_health(on_health.clone());
        self.children.authentications.cache.on_health(on_health.clone());
        self.children.cilium_policies.cache.on_health(on_health);
    }
}

/// A target's status names the first other one with its selector, so all of them hear of a change among the first two.
fn wake_on_shared_selectors(targets: &Resources<Stored>) {
    let Resources { cache, queue, .. } = targets.clone();
    targets.cache.on_change(move |change| {
        let terms: BTreeSet<_> = change.states().flat_map(selector_term).collect();
        if terms.len() > 1 || change.states().count() == 1 {
            for sharing in terms.iter().map(|term| cache.indexed(term)) {
                if change.states().any(|it| sharing.get(1).is_none_or(|second| it.meta.key <= second.meta.key)) {
                    sharing.iter().for_each(|target| queue.add_bulk(target.meta.key.clone()));
                }
            }
        }
    });
}
