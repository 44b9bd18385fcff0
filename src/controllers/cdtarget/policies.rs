//! The objects that enforce a target's fence: what is written, and what is read back.

use std::sync::Arc;

use k8s_openapi::api::networking::v1::{NetworkPolicy, NetworkPolicySpec};
use kube::CustomResource;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::target::{Labels, TARGET_LABEL, ValidTarget, label_value};
use crate::api::cdtarget::CDTarget;
use crate::api::stored_form::StoredForm;
use crate::fence::{self, AllowList, Extra, GatewayRules, Host, Names, Rendered, Rule, cilium, network_policy};
use crate::runtime::{Cached, Child, Key, Kind, Manifest, StringMap};

/// The team's host names that a policy opens, separated by commas. In a CiliumNetworkPolicy, nothing else distinguishes
/// them from the admin's names while `platformEgress` cannot be read. In a NetworkPolicy, nothing else shows that
/// addresses came from names once the target is gone.
pub(super) const TEAM_HOSTS: &str = "paddock/team-hosts";

/// On the policy NAME-extra: the grant or Service that each of its rules is for.
pub const ORIGINS: &str = "paddock/origins";

/// On the policy NAME-pool: what the gateway lets the agents reach.
pub const GATEWAY_RULES: &str = "paddock/gateway-rules";

#[derive(CustomResource, Clone, Debug, Serialize, Deserialize)]
#[kube(group = "cilium.io", version = "v2", kind = "CiliumNetworkPolicy", plural = "ciliumnetworkpolicies")]
#[kube(namespaced, schema = "disabled")]
#[serde(transparent)]
pub struct CiliumSpec {
    pub(super) spec: cilium::Spec,
}

impl StoredForm for CiliumNetworkPolicy {}

/// What the agents may reach, and which pods that applies to.
#[derive(Debug)]
pub struct FencePlan {
    pub allowed: AllowList,
    pub selector: Labels,
    pub resolved_team_hosts: Vec<Host>,
    /// Cilium may be what enforces the policies, and needs a rule of its own for DNS on the node.
    pub opens_node_dns: bool,
}

pub struct Policies {
    pub team: Manifest<NetworkPolicy>,
    pub pool: Manifest<NetworkPolicy>,
    pub extra: Option<Manifest<NetworkPolicy>>,
    pub cilium: Option<Manifest<CiliumNetworkPolicy>>,
}

pub type Live<T> = Option<Arc<Cached<Child<T>>>>;

/// The stored policies of one target's agents.
#[derive(Default)]
pub struct LiveFence {
    pub team: Live<LivePolicy>,
    pub pool: Live<LivePolicy>,
    pub extra: Live<LivePolicy>,
    pub cilium: Live<Names>,
}

impl LiveFence {
    pub fn allow_list(&self) -> AllowList {
        let rules = |policy: &Live<LivePolicy>| policy.iter().flat_map(|it| it.view.summary.rules.to_vec()).collect();
        AllowList { team: rules(&self.team), shared: rules(&self.pool), extra: self.extras(), names: self.names() }
    }

    pub fn names(&self) -> Names {
        let by_gateway = self.pool.as_ref().and_then(|pool| pool.view.summary.gateway.clone()).map(Names::ByGateway);
        by_gateway.or_else(|| Some(self.cilium.as_ref()?.view.summary.clone())).unwrap_or_default()
    }

    pub fn extras(&self) -> Vec<Extra> {
        let read = |policy: &Arc<Cached<Child<LivePolicy>>>| {
            Extra::read(&policy.view.summary.rules, policy.meta.annotation(ORIGINS).unwrap_or_default())
        };
        self.extra.as_ref().map(read).unwrap_or_default()
    }

    pub fn versions(&self) -> [Option<&str>; 4] {
        fn version<T>(policy: &Live<T>) -> Option<&str> {
            policy.as_ref().map(|policy| policy.meta.resource_version.as_str())
        }
        [version(&self.team), version(&self.pool), version(&self.extra), version(&self.cilium)]
    }
}

/// What the planner reads of a live NetworkPolicy.
pub struct LivePolicy {
    pub selector: StringMap,
    pub rules: Box<[Rule]>,
    pub gateway: Option<Arc<GatewayRules>>,
    /// Its `policyTypes` include Egress, and its selector has only `matchLabels`.
    restricts_egress: bool,
}

impl FencePlan {
    pub fn policies(&self, target: &ValidTarget) -> Policies {
        let Rendered { team, shared, extra, cilium, gateway } = fence::render(&self.allowed, &self.selector);
        let cilium =
            cilium.or_else(|| self.opens_node_dns.then(|| fence::render_for_cilium(&self.allowed, &self.selector)));
        let cilium = cilium.filter(|spec| !spec.opens_nothing());
        let network_policy =
            |key: &Key, spec| Manifest::from(NetworkPolicy { metadata: target.metadata(key), spec: Some(spec) });
        Policies {
            team: network_policy(target.key(), team),
            pool: with_gateway_rules(network_policy(&target.pool_policy_key(), shared), gateway),
            extra: extra.map(|spec| {
                network_policy(&target.extra_policy_key(), spec)
                    .with_annotation(ORIGINS, Extra::record(&self.allowed.extra))
            }),
            cilium: cilium.map(|spec| {
                CiliumNetworkPolicy { metadata: target.metadata(target.key()), spec: CiliumSpec { spec } }.into()
            }),
        }
    }

    /// Like `policies`, with the record of the team's names that is needed to read them back.
    pub(super) fn policies_to_write(&self, target: &ValidTarget) -> Policies {
        let Policies { team, pool, extra, cilium } = self.policies(target);
        let cilium = cilium.map(|policy| with_team_hosts(policy, self.allowed.team_hosts()));
        Policies { team: with_team_hosts(team, &self.resolved_team_hosts), pool, extra, cilium }
    }
}

pub(super) fn with_gateway_rules<K>(policy: Manifest<K>, rules: Option<String>) -> Manifest<K> {
    match rules {
        Some(rules) => policy.with_annotation(GATEWAY_RULES, rules),
        None => policy,
    }
}

/// What a NetworkPolicy of ours says that the gateway allows.
pub fn gateway_rules(policy: &Value) -> Option<GatewayRules> {
    GatewayRules::from_text(policy["metadata"]["annotations"][GATEWAY_RULES].as_str()?)
}

fn with_team_hosts<K>(policy: Manifest<K>, hosts: &[Host]) -> Manifest<K> {
    if hosts.is_empty() { policy } else { policy.with_annotation(TEAM_HOSTS, team_hosts_annotation(hosts)) }
}

pub(super) fn team_hosts_annotation(hosts: &[Host]) -> String {
    hosts.iter().map(Host::as_str).collect::<Vec<_>>().join(",")
}

impl LivePolicy {
    pub fn of(policy: &Value) -> Self {
        let spec = NetworkPolicySpec::deserialize(&policy["spec"]).unwrap_or_default();
        Self {
            selector: StringMap::of(&policy["spec"]["podSelector"]["matchLabels"]),
            rules: network_policy::read(&spec).into(),
            gateway: gateway_rules(policy).map(Arc::new),
            restricts_egress: spec.policy_types.iter().flatten().any(|kind| kind == "Egress")
                && policy["spec"]["podSelector"]["matchExpressions"].is_null(),
        }
    }

    pub fn opens_gateway(&self) -> bool {
        self.rules.iter().any(|rule| fence::gateway_namespace(rule).is_some())
    }

    /// Whether the policy is certain to restrict the egress of every pod that has these labels.
    pub fn fences(&self, labels: &Labels) -> bool {
        self.restricts_egress && self.selector.iter().all(|(key, value)| labels.get(key).is_some_and(|it| it == value))
    }
}

/// What a live CiliumNetworkPolicy of ours opens and denies.
pub(super) fn live_names(policy: &Value) -> Names {
    let team_hosts = policy["metadata"]["annotations"][TEAM_HOSTS].as_str().unwrap_or_default();
    let team_hosts: Vec<_> = team_hosts.split(',').flat_map(Host::parse).collect();
    cilium::Spec::deserialize(&policy["spec"]).unwrap_or_default().names(&team_hosts)
}

/// The target that a NetworkPolicy with our label was made for. A copy under another name belongs to no target.
pub(super) fn target_of(policy: &Cached<Child<LivePolicy>>) -> Option<Key> {
    let (key, selected) = (&policy.meta.key, policy.view.summary.selector.get(TARGET_LABEL));
    let candidates = [Some(key.name.as_str()), key.name.strip_suffix("-pool"), key.name.strip_suffix("-extra")]
        .into_iter()
        .flatten();
    let mut named = candidates.filter(|name| selected == Some(&label_value(name))).map(|name| key.sibling(name));
    match policy.meta.controller() {
        Some(owner) => (owner.kind == Kind::of::<CDTarget>().name).then(|| key.sibling(&owner.name)),
        None => named.next(),
    }
}
