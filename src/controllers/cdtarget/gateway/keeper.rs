//! Runs the gateway while any policy asks for it or any agent uses it.
//!
//! The gateway's objects are owned by its service account. So they are deleted with the install, and survive the
//! replacement of a policy.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::OnceLock;

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{Service, ServiceAccount};
use k8s_openapi::api::networking::v1::NetworkPolicy;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use parking_lot::Mutex;
use serde_json::Value;

use super::objects::Objects;
use crate::api::stored_form::StoredForm;
use crate::api::{condition, items};
use crate::controllers::cdtarget::admin_policy::AdminPolicy;
use crate::controllers::cdtarget::policies::LivePolicy;
use crate::controllers::cdtarget::rulebook::{Rulebook, Wake};
use crate::controllers::settings::Settings;
use crate::fence::GATEWAY_NAME;
use crate::runtime::{
    Cache, Child, Children, Concurrency, Context, Halt, Health, Key, Kind, Lookup, Meta, Problem, Resources, Scope,
    Watch,
};

const UNAVAILABLE: &str = "GatewayUnavailable";
/// An address reserved for documentation. It replaces the Service's address when there is no cluster to ask.
const EXAMPLE_ADDRESS: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 53);

/// What a target must know of the gateway.
pub struct GatewayState {
    pub namespace: String,
    /// The addresses of the gateway's Service.
    pub addresses: Result<Vec<IpAddr>, Problem>,
    /// Set while no replica is ready.
    pub outage: Option<Problem>,
}

/// Everything that can require a gateway.
pub struct Demand<'a> {
    pub policy: &'a AdminPolicy,
    pub rulebook: &'a Rulebook,
    pub fences: &'a Cache<Child<LivePolicy>>,
}

pub struct GatewayKeeper {
    context: Context,
    objects: Objects,
    accounts: Resources<()>,
    /// The Service is created first and removed last, so it shows whether there is anything to remove.
    services: Children<Service, Vec<IpAddr>>,
    /// An install that has no gateway does not watch these.
    workload: OnceLock<Workload>,
    /// Why the objects could not be written.
    failure: Mutex<Option<String>>,
    wake_targets: Wake,
}

struct Workload {
    deployments: Children<Deployment, Replicas>,
    budgets: Children<PodDisruptionBudget>,
    network_policies: Children<NetworkPolicy>,
}

#[derive(Clone, PartialEq)]
struct Replicas {
    wanted: i64,
    /// Why none is ready, if so.
    outage: Option<String>,
}

impl GatewayState {
    pub fn assumed(namespace: &str) -> Self {
        Self { namespace: namespace.to_owned(), addresses: Ok(vec![EXAMPLE_ADDRESS.into()]), outage: None }
    }
}

impl Replicas {
    fn of(deployment: &Value) -> Self {
        let status = &deployment["status"];
        let is_down = status["readyReplicas"].as_i64().unwrap_or(0) == 0;
        let refusal = condition(status, "ReplicaFailure").and_then(|failure| failure["message"].as_str());
        let outage = is_down.then(|| refusal.unwrap_or("if this persists, the admin should check its pods").to_owned());
        Self { wanted: deployment["spec"]["replicas"].as_i64().unwrap_or(0), outage }
    }
}

fn cluster_addresses(service: &Value) -> Vec<IpAddr> {
    items(&service["spec"]["clusterIPs"]).filter_map(|address| address.as_str()?.parse().ok()).collect()
}

fn watch(context: &Context, kind: Kind) -> Watch {
    Watch::new(&context.client, kind, Scope::namespace(&context.namespace)).named(GATEWAY_NAME)
}

/// Queues all targets when the summary of one of the gateway's objects changes.
fn wake_on_news<K: StoredForm, T: PartialEq + Send + Sync + 'static>(children: &Children<K, T>, wake: &Wake) {
    let wake = wake.clone();
    children.cache.on_change(move |change| {
        let [old, new] = [&change.old, &change.new].map(|state| state.as_ref().map(|child| &child.view.summary));
        if old != new {
            wake("", &|_| true);
        }
    });
}

impl GatewayKeeper {
    /// Returns once it is known whether a gateway runs.
    pub async fn start(context: &Context, settings: &Settings, wake_targets: Wake) -> Self {
        let accounts = Cache::start(watch(context, Kind::of::<ServiceAccount>()), |_| ());
        let accounts = Resources::new(context, "gateway", accounts);
        let services = Children::start_with(&accounts, |kind| watch(context, kind), cluster_addresses);
        wake_on_news(&services, &wake_targets);
        tokio::join!(accounts.cache.attempted(), services.cache.attempted());
        let objects = Objects {
            key: Key::new(&context.namespace, GATEWAY_NAME),
            image: settings.gateway_image.clone(),
            pod: settings.gateway_pod.clone(),
            policy_namespace: settings.policy_namespace.clone(),
            scope: context.scope.clone(),
        };
        let (workload, failure) = Default::default();
        let this = Self { context: context.clone(), objects, accounts, services, workload, failure, wake_targets };
        if this.exists() {
            this.workload().await;
        }
        this
    }

    pub fn state(&self) -> GatewayState {
        let key = &self.objects.key;
        let failure = self.failure.lock().clone();
        let unavailable = |cause: &str| Problem::waiting(UNAVAILABLE, format!("the gateway {key} {cause}"));
        let failure = failure.map(|cause| unavailable(&format!("cannot be set up: {cause}")));
        let starting = || failure.clone().unwrap_or_else(|| unavailable("is being set up"));
        let outage = match self.workload.get().and_then(|workload| workload.deployments.summary(key)) {
            Some(replicas) => replicas.outage.map(|cause| unavailable(&format!("has no ready replica; {cause}"))),
            None => Some(starting()),
        };
        let addresses = self.services.summary(key).filter(|addresses| !addresses.is_empty()).ok_or_else(starting);
        GatewayState { namespace: key.namespace.clone(), addresses, outage }
    }

    /// Runs until cancelled.
    pub async fn run(&self, demand: Demand<'_>) {
        let (queue, key) = (self.accounts.queue.clone(), self.objects.key.clone());
        let wake = move || queue.add(key.clone());
        demand.policy.cache().on_any_change(wake.clone());
        demand.rulebook.policies.cache.on_any_change(wake.clone());
        wake();
        demand.fences.on_change(move |change| {
            if change.states().filter(|policy| policy.view.summary.opens_gateway()).count() == 1 {
                wake();
            }
        });
        self.accounts.run(Concurrency::at_most(1), |_| self.reconcile(&demand)).await;
    }

    fn exists(&self) -> bool {
        self.services.cache.get(&self.objects.key).is_some()
    }

    async fn workload(&self) -> &Workload {
        let workload = self.workload.get_or_init(|| {
            let watch = |kind| watch(&self.context, kind);
            let deployments = Children::start_with(&self.accounts, watch, Replicas::of);
            wake_on_news(&deployments, &self.wake_targets);
            Workload {
                deployments,
                budgets: Children::start_with(&self.accounts, watch, |_| ()),
                network_policies: Children::start_with(&self.accounts, watch, |_| ()),
            }
        });
        workload.deployments.cache.attempted().await;
        workload
    }

    fn is_wanted(&self, Demand { policy, rulebook, fences }: &Demand) -> bool {
        let mut policies = rulebook.policies.cache.all();
        policies.retain(|read| read.view.policy.asks_for_gateway());
        let is_selected = |namespace: &Meta| {
            self.context.scope.contains(&namespace.key.name)
                && policies.iter().any(|read| read.view.policy.selects(&namespace.labels.to_map()))
        };
        policy.current().is_some_and(|policy| policy.asks_for_gateway())
            || (!policies.is_empty() && rulebook.namespaces.all().iter().any(|it| is_selected(&it.meta)))
            || fences.all().iter().any(|fence| fence.view.summary.opens_gateway())
    }

    async fn reconcile(&self, demand: &Demand<'_>) -> Result<(), Halt> {
        let outcome = match (self.is_wanted(demand), self.accounts.cache.get(&self.objects.key)) {
            (true, Some(account)) => self.keep(&account.meta).await,
            (true, None) => {
                let message =
                    "its service account is missing or the operator cannot read it; apply this release's manifests";
                Err(Problem::waiting(UNAVAILABLE, message).into())
            }
            (false, Some(account)) if self.exists() && self.knows_all(demand) => self.remove(&account.meta).await,
            (false, _) => Ok(()),
        };
        let failure = if let Err(Halt::Problem(problem)) = &outcome { Some(problem.message.clone()) } else { None };
        if std::mem::replace(&mut *self.failure.lock(), failure.clone()) != failure {
            (self.wake_targets)("", &|_| true);
        }
        outcome
    }

    /// A recreated gateway gets another address, so the gateway is removed only when all inputs are known.
    fn knows_all(&self, demand: &Demand) -> bool {
        let is_live = |namespace: &String| demand.fences.health(namespace) == Health::Live;
        demand.policy.current().is_some_and(|policy| policy.valid().is_some())
            && demand.rulebook.why_undecided().is_none()
            && self.context.scope.shards().iter().all(is_live)
    }

    async fn keep(&self, account: &Meta) -> Result<(), Halt> {
        let (objects, Workload { deployments, budgets, network_policies }) = (&self.objects, self.workload().await);
        let service = self.services.find_and_sync(account, &objects.key, Some(objects.service().into())).await?;
        let addresses = service.map(|service| service.view.summary.clone()).unwrap_or_default();
        network_policies.keep(account, objects.network_policy()).await?;
        let found = deployments.find(account, &objects.key, Lookup::Confirmed).await?;
        let has_enough = found.summary().is_some_and(|replicas| replicas.wanted >= objects.fewest_replicas().into());
        let deployment = objects.deployment(&addresses, (!has_enough).then_some(objects.fewest_replicas()));
        deployments.sync(account, &found, Some(deployment.into())).await?;
        Ok(budgets.keep(account, objects.disruption_budget()).await?)
    }

    async fn remove(&self, account: &Meta) -> Result<(), Halt> {
        let (key, Workload { deployments, budgets, network_policies }) = (&self.objects.key, self.workload().await);
        budgets.remove(account, key).await?;
        deployments.remove(account, key).await?;
        network_policies.remove(account, key).await?;
        Ok(self.services.remove(account, key).await?)
    }
}
