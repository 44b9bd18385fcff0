//! Narrows policies that this install does not keep: those of a target that is gone, and of one that another install
//! keeps. It never creates, deletes or widens one.

use std::sync::Arc;

use k8s_openapi::api::networking::v1::NetworkPolicy;

use super::policies::{CiliumNetworkPolicy, CiliumSpec, LivePolicy, TEAM_HOSTS, target_of, team_hosts_annotation};
use super::services::{Services, TargetChildren};
use super::target::pool_policy_key;
use crate::api::cdtarget::CDTarget;
use crate::fence::{self, AllowList, Destinations, Host, Limit, Names, Orphan, Rendered};
use crate::runtime::{ApiError, Cached, Child, Halt, Key, Kind, Manifest};

type Live<T> = Option<Arc<Cached<Child<T>>>>;

/// The policies that paddock made for the agents of the target with one name.
struct LiveFence {
    team: Live<LivePolicy>,
    pool: Live<LivePolicy>,
    cilium: Live<Names>,
}

impl LiveFence {
    fn find(children: &TargetChildren, target: &Key) -> Self {
        let find =
            |key: &Key| children.network_policies.cache.get(key).filter(|it| target_of(it).as_ref() == Some(target));
        let is_a_targets =
            |it: &Arc<Cached<_>>| it.meta.controller().is_none_or(|owner| owner.kind == Kind::of::<CDTarget>().name);
        let (team, pool) = (find(target), find(&pool_policy_key(target)));
        let cilium = children.cilium_policies.cache.get(target).filter(is_a_targets);
        Self { cilium: cilium.filter(|_| team.is_some() || pool.is_some()), team, pool }
    }

    fn exists(&self) -> bool {
        self.team.is_some() || self.pool.is_some()
    }

    fn allow_list(&self) -> AllowList {
        let rules = |policy: &Live<LivePolicy>| policy.iter().flat_map(|it| it.view.summary.rules.to_vec()).collect();
        let names = self.cilium.as_ref().map(|policy| policy.view.summary.clone()).unwrap_or_default();
        AllowList { team: rules(&self.team), shared: rules(&self.pool), names }
    }

    /// Writes each policy in which `narrowed` differs from what is open, even if another fails.
    async fn narrow_to(&self, children: &TargetChildren, narrowed: &AllowList) -> Result<(), Halt> {
        let selector = self.pool.iter().chain(&self.team).next().map(|it| it.view.summary.selector.to_map());
        let selector = selector.unwrap_or_default();
        let (before, after) = (fence::render(&self.allow_list(), &selector), fence::render(narrowed, &selector));
        let Rendered { team, shared, cilium } = after;
        let mut outcome: Result<(), ApiError> = Ok(());
        for (live, spec, old) in [(&self.team, team, before.team), (&self.pool, shared, before.shared)] {
            if let Some(live) = live.as_ref().filter(|_| spec != old) {
                let wanted = NetworkPolicy { metadata: live.meta.key.metadata(), spec: Some(spec) };
                outcome = outcome.and(children.network_policies.replace_spec(&live.meta, wanted.into()).await);
            }
        }
        if let Some((live, spec)) = self.cilium.as_ref().zip(cilium).filter(|it| Some(&it.1) != before.cilium.as_ref())
        {
            let wanted =
                Manifest::from(CiliumNetworkPolicy { metadata: live.meta.key.metadata(), spec: CiliumSpec { spec } });
            let wanted = wanted.with_annotation(TEAM_HOSTS, team_hosts_annotation(narrowed.team_hosts()));
            outcome = outcome.and(children.cilium_policies.replace_spec(&live.meta, wanted).await);
        }
        outcome.map_err(Halt::conflict_if_gone)
    }
}

/// Closes what the policies of `target` open beyond `limit`.
pub async fn narrow(children: &TargetChildren, target: &Key, limit: &Limit) -> Result<(), Halt> {
    let live = LiveFence::find(children, target);
    live.narrow_to(children, &limit.narrow(&live.allow_list())).await
}

/// Has the policies that a departed target left behind follow the admin's withdrawals.
pub async fn narrow_orphans(services: &Services, target: &Key) -> Result<(), Halt> {
    let (live, resolver) = (LiveFence::find(&services.children, target), &services.sources.resolver);
    if !live.exists() {
        resolver.forget(target);
        return Ok(());
    }
    let policy = services.sources.policy.current().ok_or(Halt::Loading)?;
    let names = fence::names_to_resolve(&Destinations::default(), &policy);
    let answers = resolver.answers(target, &names, &policy);
    resolver.follow(target, names, &policy, &answers);
    let recorded = live.team.as_ref().and_then(|policy| policy.meta.annotation(TEAM_HOSTS)).unwrap_or_default();
    let orphan =
        Orphan { live: live.allow_list(), resolved_team_hosts: recorded.split(',').flat_map(Host::parse).collect() };
    live.narrow_to(&services.children, &orphan.narrow(&policy, &answers)).await
}
