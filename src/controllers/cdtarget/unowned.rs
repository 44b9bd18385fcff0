//! Narrows policies that this install does not manage: those of a deleted target, and those of a target that another
//! install manages. It never creates, deletes or widens a policy.

use std::sync::Arc;

use k8s_openapi::api::networking::v1::NetworkPolicy;

use super::audit;
use super::fence_basis::Cause;
use super::policies::{
    CiliumNetworkPolicy, CiliumSpec, LiveFence, ORIGINS, TEAM_HOSTS, target_of, team_hosts_annotation,
    with_gateway_rules,
};
use super::services::{Services, TargetChildren};
use super::target::{extra_policy_key, pool_policy_key};
use crate::api::cdtarget::CDTarget;
use crate::fence::{self, AllowList, Destinations, Extra, Host, Limit, Origin, Orphan, Part, PolicyState, Rendered};
use crate::runtime::{ApiError, Cached, Halt, Key, Kind, Manifest};

/// The policies that paddock made for the agents of the target with this name.
fn find(children: &TargetChildren, target: &Key) -> LiveFence {
    let find = |key: &Key| children.network_policies.cache.get(key).filter(|it| target_of(it).as_ref() == Some(target));
    let is_a_targets =
        |it: &Arc<Cached<_>>| it.meta.controller().is_none_or(|owner| owner.kind == Kind::of::<CDTarget>().name);
    let (team, pool, extra) = (find(target), find(&pool_policy_key(target)), find(&extra_policy_key(target)));
    let cilium = children.cilium_policies.cache.get(target).filter(is_a_targets);
    LiveFence { cilium: cilium.filter(|_| team.is_some() || pool.is_some() || extra.is_some()), team, pool, extra }
}

/// Writes each policy in which `narrowed` differs from what is open, even if another fails.
async fn narrow_to(
    services: &Services,
    target: &Key,
    live: &LiveFence,
    narrowed: &AllowList,
    cause: Cause,
) -> Result<(), Halt> {
    let children = &services.children;
    let selector =
        live.pool.iter().chain(&live.team).chain(&live.extra).next().map(|it| it.view.summary.selector.to_map());
    let (selector, open) = (selector.unwrap_or_default(), live.allow_list());
    let (before, Rendered { team, shared, extra, gateway, .. }) =
        (fence::render(&open, &selector), fence::render(narrowed, &selector));
    let closed = || fence::render(&AllowList::default(), &selector).team;
    let mut outcome: Result<(), ApiError> = Ok(());
    // Cilium's comes first, since its rule for the API server is known only from the policy NAME-extra.
    let spec = fence::render_for_cilium(narrowed, &selector);
    if let Some(live) = live.cilium.as_ref().filter(|_| spec != fence::render_for_cilium(&open, &selector)) {
        let wanted =
            Manifest::from(CiliumNetworkPolicy { metadata: live.meta.key.metadata(), spec: CiliumSpec { spec } });
        let wanted = wanted.with_annotation(TEAM_HOSTS, team_hosts_annotation(narrowed.team_hosts()));
        outcome = children.cilium_policies.replace_spec(&live.meta, wanted).await;
    }
    for (live, wanted, old) in [
        (&live.team, (team, None), (before.team, None)),
        (&live.pool, (shared, gateway), (before.shared, before.gateway)),
        (&live.extra, (extra.unwrap_or_else(closed), None), (before.extra.unwrap_or_else(closed), None)),
    ] {
        if let Some(live) = live.as_ref().filter(|_| wanted != old) {
            let (spec, gateway) = wanted;
            let wanted = Manifest::from(NetworkPolicy { metadata: live.meta.key.metadata(), spec: Some(spec) });
            let wanted = with_gateway_rules(wanted, gateway).with_annotation(ORIGINS, Extra::record(&narrowed.extra));
            outcome = outcome.and(children.network_policies.replace_spec(&live.meta, wanted).await);
        }
    }
    audit::record_all(target, live, &find(children, target), |access| match &access.part {
        Part::Extra(Origin::Grant(name)) => {
            let grant = services.sources.rulebook.grants.cache.get(&Key::new("", name));
            let has_expired =
                grant.is_some_and(|it| it.view.grant.as_ref().is_ok_and(|it| it.expires <= services.client.now()));
            if has_expired { Cause::GrantExpired(name.clone()) } else { Cause::Grant(name.clone()) }
        }
        _ => cause.clone(),
    });
    outcome.map_err(Halt::conflict_if_gone)
}

/// Closes what the policies of `target` open beyond `limit`.
pub async fn narrow(services: &Services, target: &Key, limit: &Limit) -> Result<(), Halt> {
    let live = find(&services.children, target);
    narrow_to(services, target, &live, &limit.narrow(&live.allow_list()), Cause::Policy(None)).await
}

/// For a target that exists but may not own its policies at the moment. `allowed` is what was planned for it.
pub async fn narrow_as_planned(
    services: &Services,
    target: &Key,
    allowed: &AllowList,
    policy: &PolicyState,
) -> Result<(), Halt> {
    match policy.valid() {
        Some(_) => narrow(services, target, &fence::limit(allowed, policy)).await,
        // Under a broken policy, the plan keeps only what the policies that the target owns allow, which would be
        // nothing.
        None => narrow_orphans(services, target).await,
    }
}

/// Removes access that the admin has withdrawn from the policies that a deleted target left behind.
pub async fn narrow_orphans(services: &Services, target: &Key) -> Result<(), Halt> {
    let (live, resolver) = (find(&services.children, target), &services.sources.resolver);
    if live.versions().iter().all(Option::is_none) {
        resolver.forget(target);
        return Ok(());
    }
    let limits = services.limits(target)?;
    let names = fence::names_to_resolve(&Destinations::default(), &limits.policy);
    let answers = resolver.answers(target, &names, &limits.policy);
    resolver.follow(target, names, &limits.policy, &answers);
    let recorded = live.team.as_ref().and_then(|policy| policy.meta.annotation(TEAM_HOSTS)).unwrap_or_default();
    let resolved_team_hosts = recorded.split(',').flat_map(Host::parse).collect();
    let orphan = Orphan { namespace: target.namespace.clone(), live: live.allow_list(), resolved_team_hosts };
    let cause = Cause::Policy(limits.source.title());
    narrow_to(services, target, &live, &orphan.narrow(&limits.policy, &answers), cause).await
}
