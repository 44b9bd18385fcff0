//! Reads what the planner needs, from the caches wherever they are sure. It changes nothing.
//!
//! Each read fails alone, so that whatever could be read is still brought in line with the admin's policy.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::failure::{Failure, Operand};
use super::installs::Installs;
use super::keda::SCALED_OBJECT_CRD;
use super::pod_trouble::Troubles;
use super::policies::LivePolicy;
use super::secrets::{Digests, Secrets, TooLarge};
use super::services::Services;
use super::stored::{Stored, selector_term};
use super::target::{SecretNames, ValidTarget};
use super::{deployment, pod};
use crate::fence::{self, AllowList, Answer, Host, Names, POLICY_NAME, PolicyState};
use crate::runtime::{Cache, Found, Halt, Health, Key, Lookup, OnDemand, Problem};

/// A child, or why it could not be read.
pub type Read<T> = Result<Found<T>, Failure>;

pub struct Observed {
    pub policy: Arc<PolicyState>,
    /// Where the admin keeps it.
    pub policy_key: Key,
    pub team_policy: Read<LivePolicy>,
    pub pool_policy: Read<LivePolicy>,
    pub cilium_policy: Read<Names>,
    pub deployment: Read<deployment::Live>,
    /// How those were looked for, and how the other children are to be.
    pub lookup: Lookup,
    pub secrets: Result<Secrets, Failure>,
    pub answers: BTreeMap<Host, Answer>,
    pub has_cilium: bool,
    /// Its policies can be read too, or one of ours is there. An install may lack the right where nobody needs them.
    pub can_write_cilium: bool,
    pub troubles: Troubles,
    /// A Secret that the team may have meant, while the one that it names has no token.
    pub similar_token_secret: Option<String>,
    pub keda: Option<Keda>,
    /// The first other target with the same `additionalSelector`.
    pub shares_selector_with: Option<String>,
    pub default_image: String,
    pub installs: Installs,
}

#[derive(Default)]
pub struct Keda {
    /// It is unknown where we may not read KEDA's CRD.
    pub version: Option<String>,
}

pub fn summary<T>(read: &Read<T>) -> Option<&T> {
    read.as_ref().ok()?.summary()
}

impl Observed {
    /// A new target with its token filled in, on a cluster that has KEDA, and Cilium if the policy asks for it.
    pub fn assumed(policy: PolicyState) -> Self {
        Self {
            can_write_cilium: policy.may_use_cilium(),
            troubles: Troubles::default(),
            similar_token_secret: None,
            policy: Arc::new(policy),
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

    /// What the target's policies open now.
    pub fn live_allow_list(&self) -> AllowList {
        let rules = |policy| summary::<LivePolicy>(policy).map(|live| live.rules.to_vec()).unwrap_or_default();
        AllowList {
            team: rules(&self.team_policy),
            shared: rules(&self.pool_policy),
            names: summary(&self.cilium_policy).cloned().unwrap_or_default(),
        }
    }
}

pub async fn observe(
    services: &Services,
    target: &ValidTarget,
    installs: Installs,
    lookup: Lookup,
) -> Result<Observed, Halt> {
    let Services { targets, children, sources, .. } = services;
    let (meta, key) = (&target.meta, target.key());
    let policy = sources.policy.current().ok_or(Halt::Loading)?;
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
    let secrets = read_secrets(&sources.secrets, target).await;
    let similar_token_secret = match (&target.agents, &secrets) {
        (Ok(spec), Ok(secrets)) if !secrets.can_sign_in(spec) => {
            sources.token_hints.similar_secret(&services.client, target).await
        }
        _ => None,
    };
    Ok(Observed {
        team_policy: children.network_policies.find(meta, key, lookup).await.map_err(unread_policy),
        pool_policy: children
            .network_policies
            .find(meta, &target.pool_policy_key(), lookup)
            .await
            .map_err(unread_policy),
        cilium_policy,
        deployment: children
            .deployments
            .find(meta, key, lookup)
            .await
            .map_err(|it| Operand::Deployment.read_failed(it)),
        lookup,
        secrets,
        similar_token_secret,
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
    })
}

async fn read_secrets(secrets: &OnDemand<Result<Digests, TooLarge>>, target: &ValidTarget) -> Result<Secrets, Failure> {
    let SecretNames { token, proxy, certificates } = &target.secrets;
    let keys = [token, proxy, certificates].map(|name| name.as_ref().map(|name| target.key().sibling(name)));
    secrets.retain(target.key(), |read| keys.iter().flatten().any(|key| key == read));
    let mut found = [None, None, None];
    for (key, found) in keys.iter().zip(&mut found) {
        let Some(key) = key else { continue };
        *found = secrets.read(key, target.key()).await.map_err(|error| Operand::Secret.read_failed(error))?;
        if let Some(Err(excess)) = found.as_deref() {
            let problem = Problem::stalled("SecretTooLarge", format!("Secret {} {excess}", key.name));
            return Err(Failure { problem, operand_reason: Operand::Secret.read_reason() });
        }
    }
    let [token, proxy, certificates] = found.each_ref().map(|secret| secret.as_deref()?.as_ref().ok());
    Ok(Secrets::new(token, proxy, certificates))
}

fn shares_selector_with(targets: &Cache<Stored>, key: &Key) -> Option<String> {
    let sharing = targets.indexed(&selector_term(&*targets.get(key)?)?);
    sharing.iter().find(|other| other.meta.key != *key).map(|other| other.meta.key.name.clone())
}
