//! Detects that an admission webhook has modified a target's policies. Writing them again would not help, so the
//! problem is reported to the team.

use super::policies::FencePlan;
use super::services::TargetChildren;
use super::target::ValidTarget;
use crate::fence::{Coverage, Extra, Rule};
use crate::runtime::{Key, Problem};

/// The reason of `Ready` while a stored policy differs from what paddock wrote.
pub const POLICY_ALTERED: &str = "PolicyAltered";

/// Says how a policy differs from the `fence` that was last written, if any does.
pub fn find(children: &TargetChildren, target: &ValidTarget, fence: &FencePlan) -> Option<Problem> {
    let describe = |key: &Key, wanted: &[Rule]| {
        let live = children.network_policies.cache.get(key).filter(|_| children.network_policies.is_altered(key))?;
        let (live, wanted) = (&live.view.summary, Coverage::of(wanted));
        let peers = live.rules.iter().flat_map(|rule| rule.peers.iter().map(|peer| (peer, &rule.ports)));
        let mut added = peers.map(|(peer, ports)| (peer, ports.without(&wanted.ports_to(peer))));
        let effect = match added.find(|(_, ports)| !ports.is_empty()) {
            _ if !live.fences(&fence.selector) => ", so that it might not restrict the agents".to_owned(),
            Some((peer, ports)) => format!(", so that it also opens {peer} on {ports}"),
            None => String::new(),
        };
        Some(format!("NetworkPolicy {}{effect}", key.name))
    };
    let cilium = || format!("CiliumNetworkPolicy {}", target.key().name);
    let what = describe(target.key(), &fence.allowed.team)
        .or_else(|| describe(&target.pool_policy_key(), &fence.allowed.shared))
        .or_else(|| describe(&target.extra_policy_key(), &Extra::all_rules(&fence.allowed.extra)))
        .or_else(|| children.cilium_policies.is_altered(target.key()).then(cilium))?;
    let cure =
        "make the webhook skip objects with the label paddock/managed, and list what all agents need in platformEgress";
    Some(Problem::blocked(POLICY_ALTERED, format!("an admission webhook changes {what}; {cure}")))
}

/// Whether at least one of the two stored NetworkPolicies still restricts the agents.
pub fn still_fences(children: &TargetChildren, target: &ValidTarget, fence: &FencePlan) -> bool {
    let fences =
        |key: &Key| children.network_policies.cache.get(key).is_some_and(|it| it.view.summary.fences(&fence.selector));
    fences(target.key()) || fences(&target.pool_policy_key())
}
