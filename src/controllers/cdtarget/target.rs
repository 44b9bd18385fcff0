//! A CDTarget once it has been checked, and the names that come from it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::Value;
use url::Url;

use super::schedule::Schedule;
use crate::api::cdtarget::{AgentConfig, CDTargetStatus, Scaler};
use crate::api::names::AGENT_CONTAINER;
use crate::api::{InvalidField, items};
use crate::azure::{Organization, entra};
use crate::fence::{Destinations, PolicyState, ServerVerdict};
use crate::runtime::{Key, Meta, shorten};
use crate::scaler::{Federation, PoolKey, Tuning, dependant_prefix};

pub const CONTROLLER_NAME: &str = "cdtarget";
/// On every agent pod. The policies select this, never the team's own labels, which could name another workload.
pub const TARGET_LABEL: &str = "paddock/cdtarget";
/// On the target: every pool in which it may have registrations. It is written before the first agent registers.
pub const POOLS_ANNOTATION: &str = "paddock/pools";
/// Each pool costs a worker and its requests. A target is in several only while it leaves pools that it named earlier.
pub const MOST_POOLS: usize = 16;
/// Azure Pipelines gives a job 60 minutes by default, and 5 more to unwind when it is cancelled.
pub const GRACE_SECONDS: u32 = 65 * 60;
/// The agent does not publish longer values.
pub const LONGEST_CAPABILITY: usize = 1023;
/// How often a target looks at what no watch of ours reports, such as the pods of its Deployment.
pub const POLL: Duration = Duration::from_secs(3);
/// Two reasons of `AgentsAvailable`.
pub const SCALED_TO_ZERO: &str = "ScaledToZero";
pub const PODS_READY: &str = "PodsReady";
/// The init containers that paddock may add to an agent's pod.
pub const REGISTER_CONTAINER: &str = "register";
pub const TRUST_CONTAINER: &str = "trust";
pub const FENCE_CONTAINER: &str = "wait-for-fence";
/// Where the shipped image keeps the agent.
pub const AGENT_HOME: &str = "/azp";
pub const LABEL_LIMIT: usize = 63;
const NAME_LIMIT: usize = 253;

pub type Labels = BTreeMap<String, String>;

/// Every field but `agents` is usable even if the spec is invalid. So withdrawn access is always removed, and running
/// agents can still be retired.
pub struct ValidTarget {
    pub meta: Meta,
    /// As it is stored.
    pub status: CDTargetStatus,
    /// The team's labels. Bad ones are left out, so that they cannot keep a policy from being written.
    pub labels: Labels,
    pub destinations: Destinations,
    pub secrets: SecretNames,
    pub inherited: Inherited,
    pub scaler: Scaler,
    pub builtin: BuiltinSpec,
    /// The pools in `POOLS_ANNOTATION`, unless it is past its limit.
    pub recorded_pools: Option<BTreeSet<PoolKey>>,
    pub agents: Result<AgentSpec, InvalidField>,
}

/// The Secrets that the spec names. An invalid name gives `None`.
pub struct SecretNames {
    pub token: Option<String>,
    pub proxy: Option<String>,
    pub certificates: Option<String>,
}

/// What the spec has from the defaults of the admin's policy.
#[derive(Default)]
pub struct Inherited {
    pub fields: Vec<&'static str>,
    /// The admin's original Secrets, if the spec names copies of them.
    pub proxy: Option<Key>,
    pub certificates: Option<Key>,
}

/// What the Builtin scaler needs. A target under KEDA needs it too, for its placeholder and any earlier agents.
pub struct BuiltinSpec {
    pub pool: Option<NamedPool>,
    pub identity: Option<IdentitySpec>,
    pub api_version: String,
    pub tuning: Tuning,
    /// The pods' grace period.
    pub grace: Duration,
}

/// `spec.workloadIdentity`.
#[derive(Clone)]
pub struct IdentitySpec {
    pub account: String,
    pub tenant: String,
    pub client: String,
}

/// A pool as the spec spells it.
#[derive(Clone)]
pub struct NamedPool {
    pub organization: Organization,
    pub name: String,
}

/// The agents to run. An optional string is `None` if it is blank.
#[derive(Clone)]
pub struct AgentSpec {
    pub image: Option<String>,
    /// The team's own, or the one into which paddock puts access tokens.
    pub token_secret: String,
    pub has_workload_identity: bool,
    /// The team's choice. `None` if it is unset or does not apply.
    pub isolate_token: Option<bool>,
    pub proxy_secret: Option<String>,
    pub ca_secret: Option<String>,
    /// The team signs its agents in through `env`, so they start without a token in the Secret.
    pub has_own_credentials: bool,
    pub config: AgentConfig,
    pub name_prefix: Option<String>,
    pub capabilities: BTreeMap<String, String>,
    /// The fields that are copied into the pod unparsed, including `env`, in the shape of a pod template.
    pub pod_fields: Value,
    /// The team's own `podTemplate`, or null.
    pub pod_template: Value,
    /// The planner adjusts this for `schedule` and for the target's share of `maxAgents`.
    pub min_replicas: Option<i32>,
    pub schedule: Schedule,
    pub max_replicas: Option<i32>,
    pub priority: i32,
    /// Only under the Builtin scaler.
    pub cache: Option<CacheVolume>,
    pub runner: RunnerSpec,
}

#[derive(Clone)]
pub enum RunnerSpec {
    Keda { trigger_meta: BTreeMap<String, String> },
    Builtin { pool: NamedPool },
}

/// `spec.builtin.cache`.
#[derive(Clone)]
pub struct CacheVolume {
    pub mount_path: String,
    pub size: String,
    pub storage_class: Option<String>,
}

impl AgentSpec {
    /// The variables that the team gives the agent's container, in `env` and in its template.
    pub fn own_variables(&self) -> impl Iterator<Item = &Value> {
        let containers =
            [&self.pod_fields, &self.pod_template].into_iter().flat_map(|it| items(&it["spec"]["containers"]));
        containers.filter(|container| container["name"] == AGENT_CONTAINER).flat_map(|agent| items(&agent["env"]))
    }

    pub fn sets_variable(&self, name: &str) -> bool {
        self.own_variables().any(|variable| variable["name"] == name)
    }
}

impl NamedPool {
    pub fn key(&self) -> PoolKey {
        PoolKey::new(&self.organization, &self.name)
    }
}

impl ValidTarget {
    pub fn key(&self) -> &Key {
        &self.meta.key
    }

    /// Whether the target has never had a status.
    pub fn is_new(&self) -> bool {
        self.status.conditions.is_empty()
    }

    /// Whether this version of the spec was ready when it was last reported on.
    pub fn was_ready(&self) -> bool {
        self.status.is_ready_at(self.meta.generation)
    }

    /// Whether a pod of this version of the spec has run, or has passed a dry run.
    pub fn has_proved_its_pod(&self) -> bool {
        self.was_ready()
            && self.status.conditions.iter().any(|it| [SCALED_TO_ZERO, PODS_READY].contains(&it.reason.as_str()))
    }

    /// The target's server, if the operator must call it to start agents and the admin's policy forbids that.
    pub fn refused_server(&self, policy: &PolicyState) -> Option<&Organization> {
        let needs_calls = self.scaler == Scaler::Builtin || self.builtin.identity.is_some();
        let pool = self.builtin.pool.as_ref().filter(|_| needs_calls)?;
        (policy.check_server(pool.organization.url()) == ServerVerdict::Refused).then_some(&pool.organization)
    }

    /// Whom the target signs in as at `authority`, if it has a workload identity.
    pub fn federation(&self, authority: &Url) -> Option<Federation> {
        let IdentitySpec { account, tenant, client } = self.builtin.identity.clone()?;
        let identity = entra::Identity { authority: authority.clone(), tenant, client };
        Some(Federation { identity, account: self.key().sibling(account) })
    }

    /// What the names of its agents start with under KEDA.
    pub fn reused_name_prefix(&self, spec: &AgentSpec) -> String {
        let stem = spec.name_prefix.as_ref().unwrap_or(&self.key().name);
        if spec.has_workload_identity { dependant_prefix(&self.meta, stem) } else { format!("{stem}-") }
    }

    pub fn pool_policy_key(&self) -> Key {
        pool_policy_key(self.key())
    }

    pub fn extra_policy_key(&self) -> Key {
        extra_policy_key(self.key())
    }

    /// The keys of the team's policy, the pool policy and the extra policy.
    pub fn network_policy_keys(&self) -> [Key; 3] {
        [self.key().clone(), self.pool_policy_key(), self.extra_policy_key()]
    }

    pub fn config_key(&self) -> Key {
        self.child_key("-config", NAME_LIMIT)
    }

    /// KEDA puts this name in a label.
    pub fn scaled_object_key(&self) -> Key {
        self.child_key("", LABEL_LIMIT)
    }

    pub fn trigger_auth_key(&self) -> Key {
        self.child_key("-trigger-auth", NAME_LIMIT)
    }

    /// What the policies select.
    pub fn own_label(&self) -> Labels {
        [(TARGET_LABEL.to_owned(), label_value(&self.key().name))].into()
    }

    /// The team's labels and ours.
    pub fn pod_labels(&self) -> Labels {
        self.labels.clone().into_iter().chain(self.own_label()).collect()
    }

    /// The metadata of an object of this target's.
    pub fn metadata(&self, key: &Key) -> ObjectMeta {
        ObjectMeta { labels: Some(self.labels.clone()), ..key.metadata() }
    }

    fn child_key(&self, suffix: &str, limit: usize) -> Key {
        self.key().sibling(shorten(&self.key().name, suffix, limit))
    }
}

/// The key of the policy with the rules that every agent gets, for the target at this key.
pub fn pool_policy_key(target: &Key) -> Key {
    target.sibling(shorten(&target.name, "-pool", NAME_LIMIT))
}

/// The key of the policy with the rules for grants and Services.
pub fn extra_policy_key(target: &Key) -> Key {
    target.sibling(shorten(&target.name, "-extra", NAME_LIMIT))
}

/// The key of the target's copy of the admin's proxy settings.
pub fn proxy_copy_key(target: &Key) -> Key {
    target.sibling(shorten(&target.name, "-default-proxy", NAME_LIMIT))
}

pub fn certificates_copy_key(target: &Key) -> Key {
    target.sibling(shorten(&target.name, "-default-ca", NAME_LIMIT))
}

/// The key of the Secret with a workload identity's access token.
pub fn access_token_key(target: &Key) -> Key {
    target.sibling(shorten(&target.name, "-entra-token", NAME_LIMIT))
}

/// The value of `TARGET_LABEL` for a target with this name.
pub fn label_value(name: &str) -> String {
    shorten(name, "", LABEL_LIMIT)
}

/// In the form of a `labelSelector` parameter.
pub fn selector_text(labels: &Labels) -> String {
    labels.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(",")
}

/// The trimmed value of an optional field, or `None` if it is blank.
pub fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}
