//! `cnad.gofound.nl`: the CDTarget resource.
//!
//! Fields with Kubernetes' own types are kept as JSON and copied into the pod unparsed. Typed structs would reformat
//! `cpu: 1` and drop newer fields, which matters because a digest of the pod decides when agents are replaced.

use std::collections::BTreeMap;
use std::net::IpAddr;

use k8s_openapi::api::core::v1::{EnvVar, LocalObjectReference, PodDNSConfig, ResourceRequirements};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use kube::{CustomResource, CustomResourceExt};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::schedule::{MAX_WINDOWS, ScheduleStatus, ScheduleWindow};

pub const MAX_ADDRESSES: usize = 1000;
pub const MAX_HOSTS: usize = 100;
pub const MAX_PRESETS: usize = 32;
pub const MAX_SERVICES: usize = 100;
pub const MAX_LABELS: usize = 64;
/// The most agents that a Builtin target runs. It is also the highest `minReplicaCount` under either scaler.
pub const MAX_AGENTS: i32 = 2000;
/// KEDA's default.
pub const DEFAULT_MAX_REPLICAS: i32 = 100;

/// The agents to run, and what they must reach.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "cnad.gofound.nl", version = "v1alpha1", kind = "CDTarget", namespaced, status = "CDTargetStatus")]
#[kube(doc = "Azure Pipelines agents that reach only what their team lists and the cluster's admin allows.")]
#[serde(rename_all = "camelCase")]
pub struct CDTargetSpec {
    /// The team's deployment targets, as up to 1,000 IPv4 or IPv6 addresses or CIDR ranges. Agents reach them on the
    /// ports that the admin allows. Refused entries are listed in status.egress.refused.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_ADDRESSES))]
    pub ip: Vec<String>,
    /// Deployment targets by DNS name, up to 100. Each must be among the admin's allowedHosts. Wildcards
    /// such as *.example.com need the admin's hostPolicy: gateway or cilium.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_HOSTS))]
    pub hosts: Vec<String>,
    /// Named lists of hosts, up to 32: azure-artifacts, azure, github, docker-hub, terraform, or one of the admin's own.
    /// Each must be among the admin's allowedPresets, and needs hostPolicy: gateway or cilium.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_PRESETS))]
    pub presets: Vec<String>,
    /// Services inside the cluster, as NAMESPACE/NAME:PORT, up to 100. The API server is default/kubernetes:443. Each
    /// must be among the admin's allowedServices.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_SERVICES))]
    pub services: Vec<String>,
    /// Labels for the agent pods and every other object that paddock creates for this target. Give from 1 to 64.
    /// Changing them replaces the Deployment.
    pub additional_selector: BTreeMap<String, String>,
    /// The image of the container named agent. Default: the admin's, or else paddock's own agent image.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent_image: Option<String>,
    /// Requests and limits of the container named agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<ResourceRequirements>")]
    pub agent_resources: Option<Value>,
    /// Secrets with which to pull the images, as in a pod.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<LocalObjectReference>")]
    pub image_pull_secrets: Vec<Value>,
    /// The pod's dnsPolicy. Default: ClusterFirst. Under hostPolicy: gateway it is always None.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dns_policy: Option<String>,
    /// The pod's dnsConfig. Port 53 of each name server is opened if the admin's policy allows its address. Under
    /// hostPolicy: gateway, the gateway is the only name server.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<PodDNSConfig>")]
    pub dns_config: Option<Value>,
    /// Builtin starts a fresh pod for each job and never stops a busy one. Keda runs a Deployment that KEDA
    /// scales. Default: Keda.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scaler: Option<Scaler>,
    /// When several Builtin targets in one pool could run a job, the target with the highest priority starts the agent.
    /// Ties go to the target with the fewest capabilities, and are then broken by name. Default: 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub priority: Option<i32>,
    /// Settings of the Builtin scaler.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub builtin: Option<BuiltinSettings>,
    /// Up to 100 capabilities that jobs may demand of these agents. Each becomes an environment variable, which the
    /// agent publishes. The Builtin scaler starts agents only for jobs whose demands are met. Give no value to a
    /// capability named after a tool, such as java, because the agent replaces the value with the tool's path.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty", deserialize_with = "capability_values")]
    #[schemars(schema_with = "capabilities")]
    pub capabilities: BTreeMap<String, String>,
    /// The minimum number of agents, up to 2,000. Under the Builtin scaler, it is the number of idle agents to keep in
    /// addition to the busy ones. Default: 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub min_replica_count: Option<i32>,
    /// The maximum number of agents. The Builtin scaler runs at most 2,000. Default: 100.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub max_replica_count: Option<i32>,
    /// Up to 50 weekly time windows, each with its own minReplicaCount. Where windows overlap, the highest count
    /// applies.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_WINDOWS))]
    pub schedule: Vec<ScheduleWindow>,
    /// Environment variables of the container named agent. They override the variables that paddock sets, but the
    /// Builtin scaler refuses AZP_URL, AZP_POOL and AZP_AGENT_NAME.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<EnvVar>")]
    pub env: Vec<Value>,
    /// The Secret whose key AZP_TOKEN holds a personal access token with the scope Agent Pools (read and manage). If
    /// the Secret is missing, paddock creates an empty one and starts no agent until you add the token. Set either
    /// tokenRef or workloadIdentity.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub token_ref: String,
    /// Signs in with Microsoft Entra, in place of tokenRef. It needs paddock's agent image, or one built on it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workload_identity: Option<WorkloadIdentitySettings>,
    /// A Secret with any of HTTP_PROXY, HTTPS_PROXY, FTP_PROXY, NO_PROXY, PROXY_URL, PROXY_USER and PROXY_PW, in upper
    /// or lower case. Setting it does not allow egress to the proxy: the admin must list the proxy in platformEgress.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proxy_ref: Option<String>,
    /// A Secret with CA certificates, one PEM or DER file under each key. Agents trust them in addition to the image's
    /// certificates.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ca_cert_ref: Option<String>,
    /// The Azure DevOps organization and pool.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config: Option<AgentConfig>,
    /// Added to the metadata of KEDA's azure-pipelines trigger. These entries override the ones that paddock sets.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub trigger_meta: BTreeMap<String, String>,
    /// Merged into the agent pod. Containers, volumes and variables merge by name; the agent's container is
    /// named agent. It cannot set hostNetwork or change the selector's labels.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "pod_template")]
    pub pod_template: Option<Value>,
}

impl CDTargetSpec {
    pub fn is_builtin(&self) -> bool {
        self.scaler == Some(Scaler::Builtin)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkloadIdentitySettings {
    /// The service account in this namespace that the identity's federated credential names. The agents may not run as it.
    pub service_account_name: String,
    /// The ID of the Entra tenant that the organization belongs to.
    #[serde(rename = "tenantID")]
    pub tenant_id: String,
    /// The client ID of a managed identity or an app registration that administers the pool.
    #[serde(rename = "clientID")]
    pub client_id: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Scaler {
    Keda,
    Builtin,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BuiltinSettings {
    /// How often the pool's queue is read. paddock polls less often while Azure DevOps throttles it. Default: 2.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 3600))]
    pub poll_interval_seconds: Option<i32>,
    /// How long agents that no job needs are kept. Default: 30.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 86_400))]
    pub idle_timeout_seconds: Option<i32>,
    /// How long a pod on a node may take to bring its agent online. Default: 600.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 86_400))]
    pub start_timeout_seconds: Option<i32>,
    /// How many agents start at once, before any of them has received a job. Default: the number of free parallel jobs
    /// that Azure DevOps reports, or 10 if it reports no figure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 10_000))]
    pub burst: Option<i32>,
    /// Registers the agent in an init container, so that jobs cannot read the token. It needs paddock's agent image, or
    /// one built on it. Default: true for the default image and any image named paddock-agent. With workloadIdentity,
    /// this setting also applies under the Keda scaler.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub isolate_token: Option<bool>,
    /// The version of Azure DevOps' REST API, in quotes. Server 2019 needs "5.0". Default: "6.0".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = r"^[0-9]+\.[0-9]+(-preview(\.[0-9]+)?)?$"))]
    pub api_version: Option<String>,
    /// Cache volumes that persist between jobs. Only one agent uses a volume at a time, and a job sees whatever earlier
    /// jobs left on it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache: Option<CacheSettings>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CacheSettings {
    /// Where the cache is mounted in the container named agent, such as /azp/.cache.
    pub mount_path: String,
    /// The storage that each PersistentVolumeClaim requests, such as 10Gi.
    pub size: String,
    /// The storage class of the claims. Default: the cluster's default class.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub storage_class_name: Option<String>,
    /// How long a claim that no pod uses is kept. Default: 259200, which is three days.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub idle_timeout_seconds: Option<i32>,
    /// How long a pod waits for its claim before a pod without a cache replaces it. The wait is capped at half of
    /// startTimeoutSeconds. Default: 120.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub attach_timeout_seconds: Option<i32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentConfig {
    /// The organization's URL, such as https://dev.azure.com/ORGANIZATION. An Azure DevOps Server must be in the
    /// admin's platformEgress and, for the Builtin scaler, also in serverURLs.
    pub url: String,
    /// The agent pool.
    pub pool_name: String,
    /// The prefix of each agent's name. Default: none with Keda, and the target's name with Builtin.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent_name: Option<String>,
    /// The agent's work folder. Default: _work.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub work_dir: Option<String>,
    /// The MTU of the Docker networks that container jobs use, in bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mtu_value: Option<String>,
}

/// The state of the target, as paddock last observed it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CDTargetStatus {
    /// The generation that this status describes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Ready is true when every object is in place, every entry is accepted, and nothing keeps agents from starting.
    #[serde(default)]
    pub conditions: Vec<Condition>,
    /// The egress that results from the team's entries.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub egress: Option<EgressStatus>,
    /// The admin's limits, as far as they concern this target.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub policy: Option<PolicyStatus>,
    /// The agent pods.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agents: Option<AgentsStatus>,
    /// The number of queued jobs whose demands this target meets. Under the Keda scaler, it is reported only while the
    /// target has a placeholder agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub queued_jobs: Option<i32>,
    /// The claims of spec.builtin.cache.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache: Option<CacheStatus>,
    /// The current and the next minimum from spec.schedule.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schedule: Option<ScheduleStatus>,
    /// The installations of paddock that serve this namespace. There should be only one. If there are several, the
    /// first manages the target's objects.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub installs: Vec<InstallStatus>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct InstallStatus {
    /// The namespace that this installation's operator runs in.
    pub namespace: String,
    /// The installation's last heartbeat. Heartbeats are written only while there are several installations.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_seen: Option<Time>,
    /// The egress that this installation would allow, in an internal format. Every installation but the first sets it,
    /// and the first allows no more than this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PolicyStatus {
    /// ConfigMap or CDTargetPolicy. It is absent while no single policy is in force.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// The policy's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The value of each policy key that has caused paddock to refuse part of this target's spec.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub limits: BTreeMap<String, String>,
    /// The most agents that all targets of the namespace may run together.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_agents: Option<i32>,
    /// This target's share of maxAgents. All Builtin targets in the namespace use one share together.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent_share: Option<i32>,
    /// The fields of the spec that take their value, or a part of it, from the policy's defaults.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub defaults: Vec<String>,
    /// The EgressGrants that are in force for this target.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub grants: Vec<GrantInForce>,
}

impl CDTargetStatus {
    /// Whether the status reports this `generation` of the spec as ready.
    pub fn is_ready_at(&self, generation: i64) -> bool {
        self.observed_generation == Some(generation)
            && self.conditions.iter().any(|it| it.type_ == "Ready" && it.status == "True")
    }

    /// The fields that the target had from its policy's defaults.
    pub fn defaults(&self) -> &[String] {
        self.policy.as_ref().map_or(&[], |policy| &policy.defaults)
    }

    pub fn grant(&self, name: &str) -> Option<&GrantInForce> {
        self.policy.as_ref()?.grants.iter().find(|grant| grant.name == name)
    }
}

impl PolicyStatus {
    /// Such as `CDTargetPolicy payments`.
    pub fn title(&self) -> Option<String> {
        Some(format!("{} {}", self.kind.as_ref()?, self.name.as_ref()?))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GrantInForce {
    /// The EgressGrant's name.
    pub name: String,
    /// When the grant expires.
    pub expires: Time,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EgressStatus {
    /// How many addresses and ranges are open, those of hosts included.
    #[serde(default)]
    pub addresses: i32,
    /// The Services that are open.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub services: Vec<String>,
    /// The entries that were left out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refused: Vec<Refused>,
    /// The last DNS answer for each of the team's and the admin's host names. It is stored here so that it survives a
    /// restart of the operator.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<HostStatus>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Refused {
    /// The entry as it was written.
    pub entry: String,
    /// Why the entry was refused, and who can change that.
    pub reason: String,
    /// Where it was written, such as spec.ip[2].
    #[serde(default)]
    pub field: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HostStatus {
    /// The host name.
    pub name: String,
    /// The addresses of the last answer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<String>")]
    pub addresses: Vec<IpAddr>,
    /// Addresses of earlier answers that stay open for the admin's hostGracePeriod.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub retiring: Vec<RetiringAddress>,
    /// Why the last lookup failed, if it did. The addresses from before it stay open.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RetiringAddress {
    /// An address that the name no longer resolves to.
    #[schemars(with = "String")]
    pub address: IpAddr,
    /// When egress to the address ends.
    pub until: Time,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AgentsStatus {
    /// The desired number of agents. Under the Builtin scaler, it counts those that are starting, idle or busy.
    #[serde(default)]
    pub total: i32,
    /// How many are ready.
    #[serde(default)]
    pub ready: i32,
    /// How many have a job. Builtin scaler only.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub busy: Option<i32>,
    /// How many are online and wait for a job. Builtin scaler only.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub idle: Option<i32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CacheStatus {
    /// The number of cache claims.
    pub claims: i32,
    /// The number of claims that are assigned to a pod.
    pub lent: i32,
}

fn capabilities(_: &mut SchemaGenerator) -> Schema {
    json_schema!({
        "type": "object",
        "maxProperties": 100,
        // People write `docker:` and `java: 17`. Without `nullable`, the API server would silently drop the first.
        "additionalProperties": {"x-kubernetes-int-or-string": true, "nullable": true},
    })
}

fn capability_values<'de, D: serde::Deserializer<'de>>(from: D) -> Result<BTreeMap<String, String>, D::Error> {
    let text = |value| match value {
        Value::Null => Ok(String::new()),
        Value::String(text) => Ok(text),
        Value::Number(number) if number.is_i64() => Ok(number.to_string()),
        other => Err(serde::de::Error::custom(format!("put {other} in quotes"))),
    };
    BTreeMap::<String, Value>::deserialize(from)?.into_iter().map(|(name, value)| Ok((name, text(value)?))).collect()
}

pub(super) fn pod_template(_: &mut SchemaGenerator) -> Schema {
    let mut schema = super::pod_template::schema("the agent pods");
    schema["properties"]["spec"]["properties"]["hostNetwork"] = json!({
        "type": "boolean",
        "description": "Must be false: NetworkPolicies do not apply to a pod on the host's network.",
        "x-kubernetes-validations": [{"rule": "!self", "message": "it would escape the NetworkPolicies; remove it"}],
    });
    schema.try_into().expect("it is an object")
}

pub(super) fn column(name: &str, kind: &str, path: &str) -> Value {
    json!({"name": name, "type": kind, "jsonPath": path})
}

pub fn crd() -> Value {
    let mut crd = json!(CDTarget::crd());
    let version = &mut crd["spec"]["versions"][0];
    version["additionalPrinterColumns"] = json!([
        column("Ready", "string", ".status.conditions[?(@.type==\"Ready\")].status"),
        column("Reason", "string", ".status.conditions[?(@.type==\"Ready\")].reason"),
        column("Pool", "string", ".spec.config.poolName"),
        column("Agents", "integer", ".status.agents.ready"),
        column("Addresses", "integer", ".status.egress.addresses"),
        column("Age", "date", ".metadata.creationTimestamp"),
    ]);
    let root = &mut version["schema"]["openAPIV3Schema"];
    // cdtarget-operator's CRD accepted an object with no spec.
    root.as_object_mut().and_then(|fields| fields.remove("required"));
    let spec = &mut root["properties"]["spec"];
    keep_old_manifests_valid(spec);
    spec["properties"]["additionalSelector"]["maxProperties"] = json!(MAX_LABELS);
    spec["properties"]["additionalSelector"]["x-kubernetes-validations"] =
        json!([{"rule": "size(self) > 0", "message": "give at least one label, such as app: NAME"}]);
    spec["x-kubernetes-validations"] = json!([{
        "rule": format!(
            "!has(self.minReplicaCount) || self.minReplicaCount <= (has(self.maxReplicaCount) ? self.maxReplicaCount : {DEFAULT_MAX_REPLICAS})"
        ),
        "message": format!("minReplicaCount must not be above maxReplicaCount, which is {DEFAULT_MAX_REPLICAS} if unset"),
    }, {
        "rule": "!has(self.scaler) || self.scaler != 'Builtin' || has(self.config)",
        "message": "the Builtin scaler needs config.url and config.poolName",
    }, {
        "rule": "has(self.workloadIdentity) ? !has(self.tokenRef) || size(self.tokenRef) == 0 : has(self.tokenRef)",
        "message": "give exactly one of tokenRef and workloadIdentity",
    }]);
    crd
}

/// Makes `name` optional in object references, as it was in older Kubernetes schemas. Also shortens the page-long
/// description of quantities.
pub(super) fn keep_old_manifests_valid(schema: &mut Value) {
    if schema["properties"]["name"]["description"].as_str().is_some_and(|text| text.starts_with("Name of the referent"))
        && let Some(fields) = schema.as_object_mut()
        && let Some(Value::Array(mut required)) = fields.remove("required")
    {
        required.retain(|field| field != "name");
        fields.extend((!required.is_empty()).then(|| ("required".to_owned(), required.into())));
    }
    if schema["description"].as_str().is_some_and(|text| text.starts_with("Quantity is")) {
        schema["description"] = json!("A quantity, such as 500m or 1Gi.");
    }
    schema.as_object_mut().into_iter().flatten().for_each(|(_, inner)| keep_old_manifests_valid(inner));
}
