//! Tells the gateway what each target's agents may reach.
//!
//! The operator decides that, and stores it with the target's NetworkPolicies. The gateway narrows it again to the
//! admin's limits. So withdrawn access and expired grants take effect while no operator runs, and someone who may write
//! NetworkPolicies gets no more from the gateway than a CDTarget would.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::{ConfigMap, Namespace};
use k8s_openapi::api::networking::v1::NetworkPolicy;
use k8s_openapi::jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::api::cdtarget::CDTarget;
use crate::api::cdtarget_policy::CDTargetPolicy;
use crate::api::egress_grant::EgressGrant;
use crate::controllers::cdtarget::limits::{ReadGrant, ReadPolicy, Rules};
use crate::controllers::cdtarget::policies::{LiveFence, LivePolicy, target_of};
use crate::controllers::cdtarget::target::{CONTROLLER_NAME, extra_policy_key, label_value, pool_policy_key};
use crate::fence::{Orphan, POLICY_NAME, PolicyState};
use crate::gateway::{Access, Directory};
use crate::runtime::{Cache, Cached, Child, Client, Context, Key, Kind, MANAGED_LABEL, Meta, Scope, Watch};

pub struct Targets {
    client: Client,
    policy_key: Key,
    fences: Cache<Child<LivePolicy>>,
    default: Cache<Arc<PolicyState>>,
    policies: Cache<ReadPolicy>,
    grants: Cache<ReadGrant>,
    namespaces: Cache<()>,
    pending: Arc<Pending>,
}

/// The targets whose access must be recomputed.
#[derive(Default)]
struct Pending {
    targets: Mutex<BTreeSet<Key>>,
    has_changed: Notify,
}

impl Pending {
    fn add(&self, targets: impl IntoIterator<Item = Key>) {
        self.targets.lock().extend(targets);
        self.has_changed.notify_one();
    }
}

/// The targets of a namespace, or of all if it is empty, that may use the gateway.
fn served(fences: &Cache<Child<LivePolicy>>, namespace: &str) -> Vec<Key> {
    fences
        .all_in(namespace)
        .iter()
        .filter(|it| it.view.summary.opens_gateway())
        .filter_map(|it| target_of(it))
        .collect()
}

impl Targets {
    /// Returns once everything has been read.
    pub async fn start(context: &Context, policy_namespace: &str) -> Self {
        let everywhere = |kind| Watch::new(&context.client, kind, Scope::All);
        let ours = context.watch(Kind::of::<NetworkPolicy>()).labels(format!("{MANAGED_LABEL}={CONTROLLER_NAME}"));
        let config_map = Watch::new(&context.client, Kind::of::<ConfigMap>(), Scope::namespace(policy_namespace));
        let by_namespace = |grant: &Cached<ReadGrant>| vec![grant.view.namespace.clone()];
        let this = Self {
            client: context.client.clone(),
            policy_key: Key::new(policy_namespace, POLICY_NAME),
            fences: Cache::start(ours, |policy| Child::of::<NetworkPolicy>(policy, LivePolicy::of(policy))),
            default: Cache::start(config_map.named(POLICY_NAME), |object| Arc::new(PolicyState::of(object))),
            policies: Cache::start(everywhere(Kind::of::<CDTargetPolicy>()), ReadPolicy::of),
            grants: Cache::start_indexed(everywhere(Kind::of::<EgressGrant>()), ReadGrant::of, by_namespace),
            namespaces: Cache::start(everywhere(Kind::of::<Namespace>()).metadata_only(), |_| ()),
            pending: Arc::default(),
        };
        let Self { fences, default, policies, grants, namespaces, .. } = &this;
        tokio::join!(fences.synced(), default.synced(), policies.synced(), grants.synced(), namespaces.synced());
        this.notice_changes();
        this
    }

    fn notice_changes(&self) {
        let (pending, fences) = (self.pending.clone(), self.fences.clone());
        let in_namespace = move |namespace: &str| pending.add(served(&fences, namespace));
        let (on_default, on_policy, on_grant) = (in_namespace.clone(), in_namespace.clone(), in_namespace.clone());
        self.default.on_any_change(move || on_default(""));
        self.policies.on_change(move |change| {
            if change.is_edit() {
                on_policy("");
            }
        });
        self.grants.on_change(move |change| change.states().for_each(|grant| on_grant(&grant.view.namespace)));
        self.namespaces.on_change(move |change| change.states().for_each(|it| in_namespace(&it.meta.key.name)));
        let pending = self.pending.clone();
        self.fences.on_change(move |change| pending.add(change.states().filter_map(target_of)));
    }

    /// Brings `directory` up to date with all that has changed, as of `now`.
    pub fn update(&self, directory: &Directory, now: Timestamp) {
        let pending = std::mem::take(&mut *self.pending.targets.lock());
        for target in pending {
            directory.set_access(target.sibling(label_value(&target.name)), self.access(&target, now));
        }
    }

    /// Runs until cancelled.
    pub async fn follow(&self, directory: &Directory, mut updated: Timestamp) {
        loop {
            let expiries = |after: Timestamp| {
                let grants = self.grants.all().into_iter();
                grants
                    .filter_map(move |it| Some((it.view.grant.as_ref().ok()?.expires, it)))
                    .filter(move |(time, _)| *time > after)
            };
            let next = expiries(updated).map(|(time, _)| time).min().unwrap_or(Timestamp::MAX);
            let wait = Duration::try_from(self.client.now().duration_until(next)).unwrap_or_default();
            // The server's clock may be corrected meanwhile.
            let _ = tokio::time::timeout(wait.min(Duration::from_secs(60)), self.pending.has_changed.notified()).await;
            let now = self.client.now();
            for (_, grant) in expiries(updated).filter(|(time, _)| *time <= now) {
                self.pending.add(served(&self.fences, &grant.view.namespace));
            }
            self.update(directory, now);
            updated = now;
        }
    }

    fn access(&self, target: &Key, now: Timestamp) -> Option<Access> {
        let find = |key: &Key| self.fences.get(key).filter(|it| target_of(it).as_ref() == Some(target));
        let pool = find(&pool_policy_key(target)).filter(|pool| pool.view.summary.opens_gateway())?;
        let owner =
            pool.meta.controller().map(|owner| Meta { key: target.clone(), uid: owner.uid.clone(), ..Meta::default() });
        let live =
            LiveFence { team: find(target), pool: Some(pool), extra: find(&extra_policy_key(target)), cilium: None };
        let (live, policy) = (live.allow_list(), self.limits(target, now)?);
        // With no rules, the gateway forwards every query. That is allowed only for agents whose target no longer uses
        // the gateway.
        if live.gateway().is_none() && policy.asks_for_gateway() {
            return None;
        }
        let stored = Orphan { namespace: target.namespace.clone(), live, resolved_team_hosts: Vec::new() };
        Some(Access {
            target: target.clone(),
            owner: owner.map(|owner| owner.reference(&Kind::of::<CDTarget>())),
            allowed: stored.narrow(&policy, &BTreeMap::new()),
        })
    }

    /// `None` until the watch has delivered the target's namespace.
    fn limits(&self, target: &Key, now: Timestamp) -> Option<Arc<PolicyState>> {
        let (policies, grants) = (self.policies.all(), self.grants.indexed(&target.namespace));
        let missing = || Arc::new(PolicyState::unreadable("it does not exist"));
        let rules = Rules {
            default: self.default.get(&self.policy_key).map_or_else(missing, |read| read.view.clone()),
            admins_namespace: &self.policy_key.namespace,
            policies: policies.iter().map(|policy| &policy.view).collect(),
            grants: grants.iter().map(|grant| &grant.view).collect(),
        };
        let labels = self.namespaces.get(&Key::new("", &target.namespace))?.meta.labels.to_map();
        Some(rules.limits(target, &rules.select(&labels), now).policy)
    }
}
