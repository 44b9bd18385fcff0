//! The arguments with which `join` and `unjoin` name a member.

use serde_json::Value;

use super::account::HOST_NAME_ANNOTATION;
use super::host::{HostCluster, given};

/// Which cluster, and how its account is named.
#[derive(clap::Args)]
pub struct MemberArgs {
    /// The cluster's name in the federation
    pub name: String,
    /// The cluster's context in the kubeconfig [default: NAME]
    #[arg(long, value_name = "CONTEXT")]
    cluster_context: Option<String>,
    /// The host's name, used to name the ServiceAccount NAME-HOST in the member [default: the host's context]
    #[arg(long, value_name = "HOST")]
    host_cluster_name: Option<String>,
}

impl MemberArgs {
    pub fn context(&self) -> &str {
        given(&self.cluster_context).unwrap_or(&self.name)
    }

    /// `joined` is the member's KubeFedCluster, if it has one.
    pub fn host_name<'a>(&'a self, host: &'a HostCluster, joined: Option<&'a Value>) -> &'a str {
        let recorded = joined.and_then(|cluster| cluster["metadata"]["annotations"][HOST_NAME_ANNOTATION].as_str());
        given(&self.host_cluster_name).or(recorded).unwrap_or(&host.cluster.context)
    }
}
