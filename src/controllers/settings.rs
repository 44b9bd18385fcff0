//! The settings that the flags of `paddock run` pass to the controllers.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::path::PathBuf;

use k8s_openapi::api::core::v1::{Affinity, LocalObjectReference, ResourceRequirements, Toleration};
use serde::Deserialize;

#[derive(Debug)]
pub struct Settings {
    /// The namespace of the admin's policy.
    pub policy_namespace: String,
    /// Whether to create the default policy on a first install, and an empty token Secret for a target that has none.
    pub create_defaults: bool,
    /// Empty to use the system's name servers.
    pub dns_servers: Vec<SocketAddr>,
    pub gateway_image: String,
    pub gateway_pod: GatewayPod,
    /// Addresses to try in turn.
    pub webhook_address: Vec<SocketAddr>,
    pub webhook_cert_dir: PathBuf,
    /// The image of KubeFed's control plane and webhook.
    pub kubefed_image: String,
    /// Where a resource may ask for cluster-wide rights. The operator's own namespace is among them.
    pub trusted_namespaces: BTreeSet<String>,
}

/// What the admin may choose about the gateway's pods.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct GatewayPod {
    /// A number below two counts as two.
    pub min_replicas: u16,
    /// Each entry replaces the default for that resource.
    pub resources: ResourceRequirements,
    pub image_pull_secrets: Option<Vec<LocalObjectReference>>,
    pub node_selector: Option<BTreeMap<String, String>>,
    pub tolerations: Option<Vec<Toleration>>,
    pub affinity: Option<Affinity>,
    pub priority_class_name: Option<String>,
    pub pod_annotations: Option<BTreeMap<String, String>>,
}
