//! The objects that enforce a target's fence: what is written, and what is read back.

use k8s_openapi::api::networking::v1::{NetworkPolicy, NetworkPolicySpec};
use kube::CustomResource;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::target::{Labels, ValidTarget};
use crate::api::stored_form::StoredForm;
use crate::fence::{self, AllowList, Host, Names, Rendered, Rule, cilium, network_policy};
use crate::runtime::{Key, Manifest, StringMap};

/// On a CiliumNetworkPolicy: which of its names are the team's, separated by commas. While the admin's
/// `platformEgress` cannot be read, nothing else tells a name that the team has withdrawn from one of the admin's.
const TEAM_HOSTS: &str = "paddock/team-hosts";

#[derive(CustomResource, Clone, Debug, Serialize, Deserialize)]
#[kube(group = "cilium.io", version = "v2", kind = "CiliumNetworkPolicy", plural = "ciliumnetworkpolicies")]
#[kube(namespaced, schema = "disabled")]
#[serde(transparent)]
pub struct CiliumSpec {
    spec: cilium::Spec,
}

impl StoredForm for CiliumNetworkPolicy {}

/// What the agents may reach, and which pods that holds for.
#[derive(Debug)]
pub struct FencePlan {
    pub allowed: AllowList,
    pub selector: Labels,
}

pub struct Policies {
    pub team: Manifest<NetworkPolicy>,
    pub pool: Manifest<NetworkPolicy>,
    pub cilium: Option<Manifest<CiliumNetworkPolicy>>,
}

/// What the planner reads of a live NetworkPolicy.
pub struct LivePolicy {
    pub selector: StringMap,
    pub rules: Box<[Rule]>,
}

impl FencePlan {
    pub fn policies(&self, target: &ValidTarget) -> Policies {
        let Rendered { team, shared, cilium } = fence::render(&self.allowed, &self.selector);
        let network_policy =
            |key: &Key, spec| NetworkPolicy { metadata: target.metadata(key), spec: Some(spec) }.into();
        Policies {
            team: network_policy(target.key(), team),
            pool: network_policy(&target.pool_policy_key(), shared),
            cilium: cilium.map(|spec| {
                CiliumNetworkPolicy { metadata: target.metadata(target.key()), spec: CiliumSpec { spec } }.into()
            }),
        }
    }

    /// Adds to the Cilium policy what `live_names` needs to read it back.
    pub(super) fn with_team_hosts(&self, policy: Manifest<CiliumNetworkPolicy>) -> Manifest<CiliumNetworkPolicy> {
        let hosts: Vec<_> = self.allowed.team_hosts().iter().map(Host::as_str).collect();
        if hosts.is_empty() { policy } else { policy.with_annotation(TEAM_HOSTS, hosts.join(",")) }
    }
}

impl LivePolicy {
    pub fn of(policy: &Value) -> Self {
        let spec = NetworkPolicySpec::deserialize(&policy["spec"]).unwrap_or_default();
        Self {
            selector: StringMap::of(&policy["spec"]["podSelector"]["matchLabels"]),
            rules: network_policy::read(&spec).into(),
        }
    }
}

/// What a live CiliumNetworkPolicy of ours opens and denies.
pub(super) fn live_names(policy: &Value) -> Names {
    let team_hosts = policy["metadata"]["annotations"][TEAM_HOSTS].as_str().unwrap_or_default();
    let team_hosts: Vec<_> = team_hosts.split(',').flat_map(Host::parse).collect();
    Names::ByCilium(cilium::Spec::deserialize(&policy["spec"]).unwrap_or_default().read(&team_hosts))
}
