//! What the flags of `paddock run` say to the controllers.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::path::PathBuf;

#[derive(Debug)]
pub struct Settings {
    /// The namespace of the admin's policy.
    pub policy_namespace: String,
    /// Whether a first install makes the default policy, and a target its empty token Secret.
    pub create_defaults: bool,
    /// Empty for the system's own.
    pub dns_servers: Vec<SocketAddr>,
    pub gateway_image: String,
    /// Addresses to try in turn.
    pub webhook_address: Vec<SocketAddr>,
    pub webhook_cert_dir: PathBuf,
    /// The image of KubeFed's control plane and webhook.
    pub kubefed_image: String,
    /// Where a resource may ask for cluster-wide rights. The operator's own namespace is among them.
    pub trusted_namespaces: BTreeSet<String>,
}
