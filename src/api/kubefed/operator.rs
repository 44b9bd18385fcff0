//! `operator.kubefed.io`: the two resources that install KubeFed.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::core::Scope;

/// The control plane to install.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "operator.kubefed.io", version = "v1alpha1", kind = "KubeFed", namespaced, status = "KubeFedStatus")]
#[kube(doc = "Installs a KubeFed control plane in its namespace.")]
#[kube(printcolumn = r#"{"name":"Scope","type":"string","jsonPath":".spec.scope"}"#)]
#[kube(printcolumn = r#"{"name":"Version","type":"string","jsonPath":".status.version"}"#)]
#[kube(printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type=='Ready')].status"}"#)]
#[kube(printcolumn = r#"{"name":"Reason","type":"string","jsonPath":".status.conditions[?(@.type=='Ready')].reason"}"#)]
#[kube(printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#)]
pub struct KubeFedSpec {
    /// Cluster to federate every namespace, or Namespaced to federate only this one. Cluster is allowed only in the
    /// operator's own namespace and in those that its admin has listed as trusted.
    pub scope: Scope,
}

/// The state and scope of the installation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct KubeFedStatus {
    /// The scope that was granted. It is absent while the operator refuses the installation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub scope: Option<Scope>,
    #[serde(flatten)]
    pub install: InstallStatus,
}

#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "operator.kubefed.io", version = "v1alpha1", kind = "KubeFedWebHook", namespaced, no_spec)]
#[kube(status = "KubeFedStatus", doc = "Installs KubeFed's admission webhook in its namespace.")]
#[kube(printcolumn = r#"{"name":"Scope","type":"string","jsonPath":".status.scope"}"#)]
#[kube(printcolumn = r#"{"name":"Version","type":"string","jsonPath":".status.version"}"#)]
#[kube(printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type=='Ready')].status"}"#)]
#[kube(printcolumn = r#"{"name":"Reason","type":"string","jsonPath":".status.conditions[?(@.type=='Ready')].reason"}"#)]
#[kube(printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#)]
pub struct KubeFedWebHookFields {
    /// The webhook's settings. They may be empty, null or absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spec: Option<KubeFedWebHookSpec>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct KubeFedWebHookSpec {
    /// Cluster to validate objects in every namespace, or Namespaced to validate only those in this one. The default is
    /// the scope of the KubeFed in this namespace, or Cluster if there has never been one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Scope")]
    pub scope: Option<Scope>,
}

/// The state of the installation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct InstallStatus {
    /// The version of paddock that is installed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// The generation that this status describes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Ready is true once the installed pods are available; otherwise it says why not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}
