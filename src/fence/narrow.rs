//! What stays open while the admin's policy is broken: what is open now, less what is no longer allowed for sure.
//!
//! Nothing here ever adds access, and a second narrowing by the same bound changes nothing.

use super::allow_list::{NameRules, denial, dns_rules, listed_ranges};
use super::policy_keys::PolicyKey;
use super::policy_state::Bound;
use super::{AllowList, NameRule, Names, Peer, Ports, Rule};

/// `loosest` is what the team would get if the `bound` were the policy, and `loosest_names` the names in that.
pub(super) fn narrow(live: &AllowList, loosest: &AllowList, loosest_names: &NameRules, bound: &Bound) -> AllowList {
    // cdtarget-operator wrote a rule for every port when it could read none. No policy asks for that.
    let team = live.team.iter().flat_map(|rule| rule.within(&loosest.team)).filter(|rule| rule.ports != Ports::all());
    let dns = dns_rules();
    let others = live.shared.iter().filter(|rule| !dns.contains(rule)).flat_map(|rule| rule.within(&loosest.shared));
    let shared: Vec<_> = dns.iter().cloned().chain(others).collect();
    let names = match &live.names {
        Names::AsAddresses => Names::AsAddresses,
        Names::ByCilium(names) => Names::ByCilium(narrow_names(names, loosest_names, bound, &shared)),
    };
    AllowList { team: team.collect(), shared, names }
}

/// `shared` are the address rules that stay.
fn narrow_names(live: &NameRules, loosest: &NameRules, bound: &Bound, shared: &[Rule]) -> NameRules {
    let team = NameRule {
        hosts: live.team.hosts.iter().filter(|host| loosest.team.hosts.contains(host)).cloned().collect(),
        ports: live.team.ports.intersection(&loosest.team.ports),
    };
    let platform = match bound.is_uncertain(PolicyKey::PlatformEgress) {
        true => live.platform.clone(),
        false => live.platform.iter().flat_map(|rule| names_within(rule, loosest)).collect(),
    };

    // Denials only grow: by the admin's new ranges, and by the exceptions that the admin has withdrawn.
    let was_denied = |peer: &Peer| if let Peer::Block { net, .. } = peer { Some(*net) } else { None };
    let denied = live.denied.peers.iter().filter_map(was_denied).chain(bound.policy.denied.iter().copied()).collect();
    let mut opened = listed_ranges(shared);
    opened.retain(|net| !live.denied.peers.iter().any(|peer| peer.touches(net)));
    let ports = live.open().fold(live.denied.ports.clone(), |all, rule| all.union(&rule.ports));
    NameRules { team, platform, denied: denial(&denied, &opened, ports) }
}

/// The part of `rule` that `bound` allows too, as a rule for each host.
fn names_within(rule: &NameRule, bound: &NameRules) -> Vec<NameRule> {
    let allowed = |host| bound.open().filter(|it| it.hosts.contains(host)).flat_map(|it| it.ports.ranges()).collect();
    let parts = rule
        .hosts
        .iter()
        .map(|host| NameRule { hosts: vec![host.clone()], ports: rule.ports.intersection(&allowed(host)) });
    parts.filter(|part| !part.is_empty()).collect()
}
