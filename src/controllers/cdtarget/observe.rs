//! Reads what the planner needs, from the caches where they are reliable. It changes nothing.
//!
//! Each read can fail independently, so that whatever could be read is still brought in line with the admin's policy.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::api::networking::v1::NetworkPolicy;
use serde_json::Value;
use url::Url;

use super::agent_limit::Share;
use super::cluster_services::Readings;
use super::failure::{Failure, Operand};
use super::gateway::{GatewayState, has_agents_on_former_dns};
use super::installs::Installs;
use super::keda::SCALED_OBJECT_CRD;
use super::limits::{Limits, Source};
use super::pod_trouble::Troubles;
use super::policies::{CiliumNetworkPolicy, Live, LiveFence, LivePolicy, live_names};
use super::secret_reads::{AdminsSecrets, read_secrets};
use super::secrets::Secrets;
use super::services::Services;
use super::stored::{Stored, selector_term};
use super::target::ValidTarget;
use super::{deployment, pod};
use crate::api::stored_form::StoredForm;
use crate::fence::{self, Answer, Host, Names, POLICY_NAME, PolicyState};
use crate::runtime::{Cache, Cached, Child, Found, Health, Key, Lookup, Meta};

/// A child, or why it could not be read.
pub type Read<T> = Result<Found<T>, Failure>;

pub struct Observed {
    pub policy: Arc<PolicyState>,
    pub source: Source,
    /// Where the admin keeps the ConfigMap.
    pub policy_key: Key,
    pub team_policy: Read<LivePolicy>,
    pub pool_policy: Read<LivePolicy>,
    pub extra_policy: Read<LivePolicy>,
    pub cilium_policy: Read<Names>,
    pub deployment: Read<deployment::Live>,
    /// How the children above were looked up. The other children are looked up in the same way.
    pub lookup: Lookup,
    pub secrets: Result<Secrets, Failure>,
    pub admins_secrets: AdminsSecrets,
    pub answers: BTreeMap<Host, Answer>,
    pub services: Readings,
    /// `None` where the namespace has no `maxAgents`.
    pub share: Option<Share>,
    pub has_cilium: bool,
    /// Cilium's policies can be read, or this target has one. An install that does not use them may lack the right.
    pub can_write_cilium: bool,
    pub gateway: GatewayState,
    /// As in `fence::Inputs`.
    pub has_agents_on_former_dns: bool,
    pub troubles: Troubles,
    /// A Secret that the team may have meant, while the one that it names has no token.
    pub similar_token_secret: Option<String>,
    /// The authority at which the target's workload identity has been shown to work.
    pub signed_in_at: Option<Url>,
    pub keda: Option<Keda>,
    /// The first other target with the same `additionalSelector`.
    pub shares_selector_with: Option<String>,
    pub default_image: String,
    pub installs: Installs,
}

#[derive(Default)]
pub struct Keda {
    /// `None` if the operator may not read KEDA's CRD.
    pub version: Option<String>,
}

pub fn summary<T>(read: &Read<T>) -> Option<&T> {
    read.as_ref().ok()?.summary()
}

pub fn live<T>(read: &Read<T>) -> Live<T> {
    if let Ok(Found::Ours(child)) = read { Some(child.clone()) } else { None }
}

impl Observed {
    /// A new target with its token filled in, on a cluster that has KEDA, and Cilium if the policy asks for it.
    pub fn assumed(policy: PolicyState) -> Self {
        Self::assumed_under(&Limits::of_default(policy))
    }

    pub fn assumed_under(Limits { policy, source, admins_namespace, .. }: &Limits) -> Self {
        Self {
            source: source.clone(),
            extra_policy: Ok(Found::Absent),
            admins_secrets: AdminsSecrets::default(),
            services: Readings::default(),
            share: None,
            can_write_cilium: policy.may_use_cilium(),
            gateway: GatewayState::assumed(admins_namespace),
            has_agents_on_former_dns: false,
            troubles: Troubles::default(),
            similar_token_secret: None,
            signed_in_at: Some(policy.entra_authority().clone()),
            policy: policy.clone(),
            policy_key: Key::new("", POLICY_NAME),
            team_policy: Ok(Found::Absent),
            pool_policy: Ok(Found::Absent),
            cilium_policy: Ok(Found::Absent),
            deployment: Ok(Found::Absent),
            lookup: Lookup::CacheOnly,
            secrets: Ok(Secrets::assumed()),
            answers: BTreeMap::new(),
            has_cilium: true,
            keda: Some(Keda::default()),
            shares_selector_with: None,
            default_image: pod::default_image(),
            installs: Installs::default(),
        }
    }

    /// Picks the target's own policies from those of its namespace, for a preview.
    pub fn with_policies(self, target: &ValidTarget, network: &[Value], cilium: &[Value]) -> Self {
        fn find<K: StoredForm, T>(owner: &Meta, key: &Key, all: &[Value], summarize: fn(&Value) -> T) -> Read<T> {
            let object = all.iter().find(|object| Key::of(object) == *key && Meta::of(object).is_owned_by(owner));
            let child = object.map(|object| Cached::new(Meta::of(object), Child::of::<K>(object, summarize(object))));
            Ok(child.map_or(Found::Absent, |child| Found::Ours(Arc::new(child))))
        }
        let [team_policy, pool_policy, extra_policy] = target
            .network_policy_keys()
            .map(|key| find::<NetworkPolicy, _>(&target.meta, &key, network, LivePolicy::of));
        let cilium_policy = find::<CiliumNetworkPolicy, _>(&target.meta, target.key(), cilium, live_names);
        Self { team_policy, pool_policy, extra_policy, cilium_policy, ..self }
    }

    pub fn live_fence(&self) -> LiveFence {
        let [team, pool, extra] = [&self.team_policy, &self.pool_policy, &self.extra_policy].map(live);
        LiveFence { team, pool, extra, cilium: live(&self.cilium_policy) }
    }
}

pub async fn observe(
    services: &Services,
    target: &ValidTarget,
    limits: &Limits,
    installs: Installs,
    lookup: Lookup,
) -> Observed {
    let Services { targets, children, sources, .. } = services;
    let (meta, key) = (&target.meta, target.key());
    let policy = limits.policy.clone();
    // Most targets have no such policy, and need not ask the API server for one.
    let wants_extra = !target.destinations.services.texts.is_empty() || !policy.grants().is_empty();
    let extra_lookup = if wants_extra { lookup } else { Lookup::CacheOnly };
    let unread_policy = |error| Operand::NetworkPolicy.read_failed(error);
    let is_installed = |health| health != Health::NotInstalled;
    let has_keda = is_installed(children.scaled_objects.cache.health(&key.namespace))
        && is_installed(children.authentications.cache.health(&key.namespace));
    let keda_crd = sources.keda_crd.get(&Key::new("", SCALED_OBJECT_CRD));
    let keda_version = keda_crd.and_then(|crd| crd.meta.labels.get("app.kubernetes.io/version").map(String::from));
    let can_write_cilium = children.cilium_policies.cache.health(&key.namespace) == Health::Live
        || children.cilium_policies.cache.get(key).is_some();
    let cilium_policy = match policy.may_use_cilium() || can_write_cilium {
        true => children.cilium_policies.find(meta, key, lookup).await.map_err(unread_policy),
        false => Ok(Found::Absent),
    };
    let (secrets, admins_secrets) = match read_secrets(services, target, &limits.source).await {
        Ok((secrets, admins)) => (Ok(secrets), admins),
        Err(failure) => (Err(failure), AdminsSecrets::default()),
    };
    let pool_policy =
        children.network_policies.find(meta, &target.pool_policy_key(), lookup).await.map_err(unread_policy);
    let last_limit = target.status.policy.as_ref().and_then(|policy| policy.max_agents);
    let similar_token_secret = match (&target.agents, &secrets) {
        (Ok(spec), Ok(secrets)) if !secrets.can_sign_in(spec) => {
            sources.token_hints.similar_secret(&services.client, target).await
        }
        _ => None,
    };
    Observed {
        source: limits.source.clone(),
        extra_policy: children
            .network_policies
            .find(meta, &target.extra_policy_key(), extra_lookup)
            .await
            .map_err(unread_policy),
        admins_secrets,
        services: sources.cluster_services.read(key, fence::services_to_read(&target.destinations, &policy)).await,
        share: policy.max_agents(last_limit).map(|limit| share(&targets.cache, key, limit)),
        team_policy: children.network_policies.find(meta, key, lookup).await.map_err(unread_policy),
        has_agents_on_former_dns: has_agents_on_former_dns(&services.client, target, &policy, summary(&pool_policy))
            .await,
        gateway: services.gateway.state(),
        pool_policy,
        cilium_policy,
        deployment: children
            .deployments
            .find(meta, key, lookup)
            .await
            .map_err(|it| Operand::Deployment.read_failed(it)),
        lookup,
        secrets,
        similar_token_secret,
        signed_in_at: services.builtin.signed_in_at(target).or_else(|| signed_in_earlier(services, target)),
        can_write_cilium,
        troubles: services.troubled_pods.of(key, services.client.now()),
        answers: sources.resolver.answers(key, &fence::names_to_resolve(&target.destinations, &policy), &policy),
        has_cilium: is_installed(children.cilium_policies.cache.health(&key.namespace)),
        keda: has_keda.then_some(Keda { version: keda_version }),
        shares_selector_with: shares_selector_with(&targets.cache, key),
        default_image: sources.default_image.clone(),
        policy_key: sources.policy.key.clone(),
        policy,
        installs,
    }
}

/// KEDA is given an identity only after a successful sign-in, so that identity needs no new sign-in after a restart.
fn signed_in_earlier(services: &Services, target: &ValidTarget) -> Option<Url> {
    let login = services.children.authentications.cache.get(&target.trigger_auth_key())?;
    let identity = login.view.summary.as_ref().filter(|_| login.meta.is_owned_by(&target.meta))?;
    (target.federation(&identity.authority)?.identity == *identity).then(|| identity.authority.clone())
}

fn share(targets: &Cache<Stored>, own: &Key, limit: i32) -> Share {
    let mut all = targets.all_in(&own.namespace);
    all.sort_by_key(|target| target.meta.created);
    let claims: Vec<_> = all.iter().map(|target| target.view.claim).collect();
    Share::of(limit, &claims, all.iter().position(|target| target.meta.key == *own).unwrap_or(all.len()))
}

fn shares_selector_with(targets: &Cache<Stored>, key: &Key) -> Option<String> {
    let sharing = targets.indexed(&selector_term(&*targets.get(key)?)?);
    sharing.iter().find(|other| other.meta.key != *key).map(|other| other.meta.key.name.clone())
}
