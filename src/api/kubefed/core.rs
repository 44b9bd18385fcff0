//! `core.kubefed.io`: clusters, types, and the records that propagation keeps.
//!
//! As in upstream, the schemas accept any string for an enum, so that the webhook can report all errors at once.

use std::fmt;

use k8s_openapi::{ByteString, apimachinery::pkg::apis::meta::v1::Time};
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::federated::CopyHealth;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Scope {
    Cluster,
    Namespaced,
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Switch {
    Enabled,
    Disabled,
}

impl Switch {
    pub fn is_enabled(self) -> bool {
        self == Self::Enabled
    }
}

/// How to reach a member cluster.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "core.kubefed.io", version = "v1beta1", kind = "KubeFedCluster", namespaced, shortname = "kfc")]
#[kube(status = "KubeFedClusterStatus", doc = "A member of the federation. kubefedctl join creates one.")]
#[kube(printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#)]
#[kube(printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type=='Ready')].status"}"#)]
#[kube(printcolumn = r#"{"name":"Kubernetes-Version","type":"string","jsonPath":".status.kubernetesVersion"}"#)]
#[serde(rename_all = "camelCase")]
pub struct KubeFedClusterSpec {
    /// The member's API server: a URL, or host[:port] for HTTPS.
    pub api_endpoint: String,
    /// The Secret in this namespace whose key `token` is the bearer token for the member.
    pub secret_ref: SecretRef,
    /// The PEM certificates that the member's serving certificate must chain to. Default: the system's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>", extend("format" = "byte"))]
    pub ca_bundle: Option<ByteString>,
    /// Checks to skip on the member's certificate: SubjectName, ValidityPeriod, or * alone for all of them.
    #[serde(default, rename = "disabledTLSValidations", skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<String>")]
    pub disabled_tls_validations: Vec<TlsValidation>,
    /// An http, https or socks5 proxy to reach the member through.
    #[serde(default, rename = "proxyURL", skip_serializing_if = "Option::is_none")]
    pub proxy_url: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SecretRef {
    /// The Secret's name.
    pub name: String,
}

/// The key of a cluster's Secret that holds its bearer token.
pub const TOKEN_KEY: &str = "token";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TlsValidation {
    #[serde(rename = "*")]
    All,
    SubjectName,
    ValidityPeriod,
}

/// What the last probes found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KubeFedClusterStatus {
    /// Ready is always present. Offline or ConfigMalformed is added while the member is not ready.
    #[serde(default)]
    pub conditions: Vec<ClusterCondition>,
    /// The zones of the member's nodes. A value set by hand is kept if no node has a zone label.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub zones: Vec<String>,
    /// The region of the member's nodes. A value set by hand is kept if no node has a region label.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
    /// The version of the member's API server.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kubernetes_version: Option<String>,
    /// Set after kubefedctl rotate: the name of the Secret in the member whose token the control plane has
    /// authenticated with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token_source: Option<String>,
}

/// On a KubeFedCluster: `"true"` keeps new workloads away, and `"drain"` also moves scheduled replicas out.
pub const CORDON_ANNOTATION: &str = "kubefed.io/cordon";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cordon {
    #[default]
    Open,
    Cordoned,
    Draining,
}

impl Cordon {
    /// An unknown value counts as a cordon. That is the safe choice, because it neither adds nor removes workloads.
    pub fn of(annotation: Option<&str>) -> Self {
        match annotation.map(|value| value.trim().to_ascii_lowercase()).as_deref() {
            None | Some("false") => Self::Open,
            Some("drain") => Self::Draining,
            Some(_) => Self::Cordoned,
        }
    }

    pub fn annotation(self) -> Option<&'static str> {
        match self {
            Self::Open => None,
            Self::Cordoned => Some("true"),
            Self::Draining => Some("drain"),
        }
    }
}

impl KubeFedClusterStatus {
    pub fn ready_condition(&self) -> Option<&ClusterCondition> {
        self.conditions.iter().find(|condition| condition.type_ == "Ready")
    }

    pub fn is_ready(&self) -> bool {
        self.ready_condition().is_some_and(|condition| condition.status == "True")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterCondition {
    /// Ready, Offline or ConfigMalformed.
    #[serde(rename = "type")]
    pub type_: String,
    /// True, False or Unknown.
    pub status: String,
    /// The cause, in one word.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// A human-readable description of the cause.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The time of the probe that last changed this condition. Probes that change nothing are not recorded.
    pub last_probe_time: Time,
    /// When the condition last changed its status.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_transition_time: Option<Time>,
}

/// Which kind is propagated, and from which federated kind.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "core.kubefed.io", version = "v1beta1", kind = "FederatedTypeConfig", namespaced, shortname = "ftc")]
#[kube(status = "FederatedTypeConfigStatus", doc = "Turns on propagation of one kind. kubefedctl enable creates one.")]
#[kube(printcolumn = r#"{"name":"Propagation","type":"string","jsonPath":".status.propagationController"}"#)]
#[kube(printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#)]
#[serde(rename_all = "camelCase")]
pub struct FederatedTypeConfigSpec {
    /// The kind that is written to members.
    pub target_type: ApiType,
    /// The kind in the host that holds the template, placement and overrides.
    pub federated_type: ApiType,
    /// The kind that members' status is collected into. Only Services have one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status_type: Option<ApiType>,
    /// Enabled or Disabled. Disabling leaves the copies in members as they are.
    #[schemars(with = "String")]
    pub propagation: Switch,
    /// Enabled to collect the status of the copies. Default Disabled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub status_collection: Option<Switch>,
}

/// A kind, with its API group, version and scope.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApiType {
    /// The API group; empty for the core group.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub group: String,
    /// The API version, such as v1.
    pub version: String,
    /// The kind, such as Deployment.
    pub kind: String,
    /// The lowercase plural, such as deployments.
    pub plural_name: String,
    /// Cluster or Namespaced.
    #[schemars(with = "String")]
    pub scope: Scope,
}

impl ApiType {
    pub fn new(group: &str, version: &str, kind: &str, plural_name: &str, scope: Scope) -> Self {
        Self { group: group.into(), version: version.into(), kind: kind.into(), plural_name: plural_name.into(), scope }
    }

    pub fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.clone() } else { format!("{}/{}", self.group, self.version) }
    }

    /// `plural[.group]`: the name of a target's FederatedTypeConfig, and of a custom kind's CRD.
    pub fn qualified_name(&self) -> String {
        if self.group.is_empty() { self.plural_name.clone() } else { format!("{}.{}", self.plural_name, self.group) }
    }

    pub fn is_namespaced(&self) -> bool {
        self.scope == Scope::Namespaced
    }

    /// Whether this is the kind Namespace itself.
    pub fn is_namespace(&self) -> bool {
        self.group.is_empty() && self.kind == "Namespace"
    }

    pub fn is_claim(&self) -> bool {
        self.group.is_empty() && self.kind == "PersistentVolumeClaim"
    }

    pub fn is_job(&self) -> bool {
        self.group == "batch" && self.kind == "Job"
    }

    /// Whether this is one of Kubernetes' own kinds that run pods.
    pub fn is_workload(&self) -> bool {
        matches!(
            (self.group.as_str(), self.kind.as_str()),
            ("apps", "Deployment" | "ReplicaSet" | "StatefulSet" | "DaemonSet")
                | ("batch", "Job" | "CronJob")
                | ("", "Pod" | "ReplicationController")
        )
    }
}

/// Which of the type's controllers run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FederatedTypeConfigStatus {
    /// The generation that this status describes.
    pub observed_generation: i64,
    /// Running or NotRunning.
    #[schemars(with = "String")]
    pub propagation_controller: ControllerState,
    /// Running or NotRunning.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub status_controller: Option<ControllerState>,
    /// Why the type is not being propagated although it is enabled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ControllerState {
    Running,
    #[default]
    NotRunning,
}

#[derive(CustomResource, Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[kube(group = "core.kubefed.io", version = "v1alpha1", kind = "PropagatedVersion", namespaced, no_spec)]
#[kube(status = "PropagatedVersionStatus", doc = "What was last written to each member for one federated object.")]
pub struct PropagatedVersionFields {}

#[derive(CustomResource, Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[kube(group = "core.kubefed.io", version = "v1alpha1", kind = "ClusterPropagatedVersion", no_spec)]
#[kube(status = "PropagatedVersionStatus")]
#[kube(doc = "What was last written to each member for one cluster-scoped federated object.")]
pub struct ClusterPropagatedVersionFields {}

/// The versions that let the control plane skip a write.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PropagatedVersionStatus {
    /// The MD5 digest of the template.
    pub template_version: String,
    /// The MD5 digest of the overrides.
    pub overrides_version: String,
    /// The version of each member's copy.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cluster_versions: Vec<ClusterVersion>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterVersion {
    /// The member's name.
    pub cluster_name: String,
    /// gen:GENERATION, or rv:RESOURCE_VERSION for a kind without generations. Empty while the copy is out of date.
    pub version: String,
    /// Healthy, Progressing or Failed, for a kind that reports its health.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub health: Option<CopyHealth>,
    /// Why the copy is not Healthy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub health_message: Option<String>,
    /// Warnings from the last write: those that the member returned, and any template values that were not applied.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    /// For a Job that must not run again: a digest of its pod template.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spent_run: Option<String>,
}

#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "core.kubefed.io", version = "v1alpha1", kind = "FederatedServiceStatus", namespaced, no_spec)]
#[kube(plural = "federatedservicestatuses", doc = "The status of a FederatedService's copy in each ready member.")]
#[serde(rename_all = "camelCase")]
pub struct FederatedServiceStatusFields {
    /// One entry for each ready member, in the order of their names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cluster_status: Vec<ServiceClusterStatus>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServiceClusterStatus {
    /// The member's name.
    pub cluster_name: String,
    /// The Service's status there; empty when the member has no copy.
    #[schemars(schema_with = "any_object")]
    pub status: Value,
}

fn any_object(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}
