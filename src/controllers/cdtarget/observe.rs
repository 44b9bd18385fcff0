//! Reads what the planner needs, from the caches wherever they are sure.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::deployment::{self, Stage};
use super::egress::{self, Host, HostPolicy, LiveRules, Lookup, Policy, Rule};
use super::plan::Observed;
use super::reconciler::Reconciler;
use super::secrets::Secrets;
use super::target::{Labels, TARGET_LABEL, Target, given, label_value, pool_policy_key, selector_text};
use crate::api::cdtarget::CDTargetStatus;
use crate::api::names::is_subdomain;
use crate::runtime::{ApiError, Found, Health, Interner, Kind, Marks, Meta, Problem};

/// A pod that outstays its grace period by this much is on a lost node, and is not waited for.
const OVERDUE: SignedDuration = SignedDuration::from_secs(60);

pub struct LivePolicy {
    pub selector: Marks,
    /// Every target's second policy has the same ones.
    pub rules: Arc<Vec<Rule>>,
}

impl LivePolicy {
    pub fn of(policy: &Value) -> Self {
        static RULES: Interner<Vec<Rule>> = Interner::new();
        // A clone has no spare capacity.
        let rules = RULES.share(Rule::all_of(policy).clone());
        Self { selector: Marks::of(&policy["spec"]["podSelector"]["matchLabels"]), rules }
    }
}

pub struct Cluster {
    pub policy: Arc<Policy>,
    pub team_policy: Found<LivePolicy>,
    pub pool_policy: Found<LivePolicy>,
    pub cilium_policy: Found<Value>,
    pub deployment: Found<deployment::Live>,
    /// A failure here stops the agents' objects, but not the fence.
    pub secrets: Result<Secrets, Problem>,
    pub old_selector: Option<Labels>,
    /// The agents without our label, if `old_selector` is given and they had to be listed.
    pub old_pods: Vec<Meta>,
    has_keda: bool,
    has_cilium: bool,
    lookups: BTreeMap<Host, Lookup>,
}

impl Cluster {
    pub fn observed<'a>(
        &'a self,
        target: Target<'a>,
        status: &'a CDTargetStatus,
        default_image: &'a str,
        now: Timestamp,
    ) -> Observed<'a> {
        let rules = |found: &'a Found<LivePolicy>| found.facts().map_or(&[][..], |live| &live.rules);
        Observed {
            target,
            policy: &self.policy,
            has_keda: self.has_keda,
            has_cilium: self.has_cilium,
            secrets: self.secrets.clone().unwrap_or_else(|_| Secrets::new(None, None, None)),
            lookups: &self.lookups,
            earlier_hosts: status.egress.as_ref().map_or(&[], |egress| &egress.hosts),
            rules: LiveRules {
                team: rules(&self.team_policy),
                pool: rules(&self.pool_policy),
                cilium: self.cilium_policy.facts(),
            },
            deployment: self.deployment.facts(),
            old_selector: self.old_selector.as_ref(),
            default_image,
            now,
        }
    }
}

/// cdtarget-operator's reasons for a read that failed.
pub fn not_available(kind: &Kind) -> impl Fn(ApiError) -> Problem {
    let reason = match &*kind.name {
        "ConfigMap" => "OperandConfigMapNotAvailable",
        "Deployment" | "Pod" => "OperandDeploymentNotAvailable",
        "Secret" => "OperandSecretNotAvailable",
        "ScaledObject" => "OperandScaledObjectNotAvailable",
        "TriggerAuthentication" => "OperandTriggerAuthenticationNotAvailable",
        _ => "OperandNetworkPolicyNotAvailable",
    };
    move |error| Problem::transient(reason, error)
}

impl Reconciler {
    pub async fn observe(
        &self,
        meta: &Meta,
        target: Target<'_>,
        is_new: bool,
        now: Timestamp,
    ) -> Result<Cluster, Problem> {
        let (key, namespace) = (target.key, &target.key.namespace);
        let policy = self.policy.current(&self.context).await;
        let unread_policy = not_available(self.network_policies.cache.kind());
        let is_installed = |health| health != Health::NotInstalled;
        // Where Cilium is not in use, the cache alone says whether a policy of ours is left to remove.
        let cilium_health = self.cilium_policies.cache.health(namespace);
        let uses_cilium = policy.host_policy == HostPolicy::Cilium;
        let cilium_policy = match uses_cilium || cilium_health == Health::Live {
            true => self.cilium_policies.find(meta, key, is_new || !uses_cilium).await.map_err(&unread_policy)?,
            false => Found::Absent,
        };
        let mut cluster = Cluster {
            team_policy: self.network_policies.find(meta, key, is_new).await.map_err(&unread_policy)?,
            pool_policy: self
                .network_policies
                .find(meta, &pool_policy_key(key), is_new)
                .await
                .map_err(&unread_policy)?,
            cilium_policy,
            deployment: self.deployments.find(meta, key, is_new).await.map_err(not_available(&Kind::DEPLOYMENT))?,
            secrets: self.read_secrets(target).await.map_err(not_available(&Kind::SECRET)),
            old_selector: None,
            old_pods: Vec::new(),
            has_keda: is_installed(self.scaled_objects.cache.health(namespace))
                && is_installed(self.authentications.cache.health(namespace)),
            has_cilium: is_installed(cilium_health),
            lookups: self.resolver.follow(key, egress::names_to_resolve(target.spec, &policy)),
            policy,
        };
        self.find_old_pods(target, &mut cluster, now).await?;
        Ok(cluster)
    }

    async fn read_secrets(&self, target: Target<'_>) -> Result<Secrets, ApiError> {
        let read = async |name: Option<&str>| match name.filter(|name| is_subdomain(name)) {
            Some(name) => self.secrets.read(&target.key.sibling(name), target.key).await,
            None => Ok(None),
        };
        let token = read(Some(target.spec.token_ref.trim())).await?;
        let (proxy, certificates) =
            (read(given(&target.spec.proxy_ref)).await?, read(given(&target.spec.ca_cert_ref)).await?);
        Ok(Secrets::new(token.as_deref(), proxy.as_deref(), certificates.as_deref()))
    }

    /// The policies keep cdtarget-operator's selector for as long as a pod without our label may run.
    async fn find_old_pods(&self, target: Target<'_>, cluster: &mut Cluster, now: Timestamp) -> Result<(), Problem> {
        let (selector, may_start_more) = match (cluster.deployment.facts(), cluster.pool_policy.facts()) {
            (Some(live), _) if live.stage != Stage::Ours => (live.selector.to_map(), live.stage != Stage::Rolled),
            (None, Some(live)) if live.selector.get(TARGET_LABEL).is_none() => (live.selector.to_map(), false),
            _ => return Ok(()),
        };
        if selector.is_empty() {
            return Ok(());
        }
        let unlabelled = format!("{},{TARGET_LABEL}!={}", selector_text(&selector), label_value(&target.key.name));
        let pods = self.deployment_pods(target, &unlabelled, now).await?;
        cluster.old_selector = (may_start_more || !pods.is_empty()).then_some(selector);
        cluster.old_pods = pods;
        Ok(())
    }

    /// The pods of the target's Deployment that match `selector` and may be running.
    pub async fn deployment_pods(
        &self,
        target: Target<'_>,
        selector: &str,
        now: Timestamp,
    ) -> Result<Vec<Meta>, Problem> {
        let pods = self
            .context
            .client
            .list(&Kind::POD, &target.key.namespace, selector)
            .await
            .map_err(not_available(&Kind::POD))?;
        let unfinished =
            pods.iter().filter(|pod| !matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed")));
        let is_overdue = |pod: &Meta| pod.deleted.is_some_and(|deadline| now.duration_since(deadline) > OVERDUE);
        Ok(unfinished.map(Meta::of).filter(|pod| deployment::made(&target.key.name, pod) && !is_overdue(pod)).collect())
    }
}
