//! Follows the admin's CDTargetPolicies and EgressGrants, and the labels of namespaces.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Namespace;
use k8s_openapi::jiff::Timestamp;

use super::admin_policy::AdminPolicy;
use super::limits::{Limits, ReadGrant, ReadPolicy, Rules};
use super::staleness::Staleness;
use super::stored::Stored;
use crate::api::cdtarget_policy::CDTargetPolicy;
use crate::api::egress_grant::EgressGrant;
use crate::fence::{self, Fault, Selection};
use crate::runtime::{Cache, Cached, Context, Key, Kind, Resources, Scope, Watch};

pub struct Rulebook {
    pub policies: Resources<ReadPolicy>,
    /// Indexed by the namespace that each is for.
    pub grants: Resources<ReadGrant>,
    pub namespaces: Cache<()>,
    stale_policies: Staleness,
    stale_grants: Staleness,
    stale_namespaces: Staleness,
}

/// Queues the fences whose keys pass a test, in one namespace or, if the namespace is empty, in all.
pub type Wake = Arc<dyn Fn(&str, &dyn Fn(&Key) -> bool) + Send + Sync>;

impl Rulebook {
    /// Returns once the first list of each kind has been attempted.
    pub async fn start(context: &Context, targets: &Cache<Stored>, wake: Wake) -> Self {
        let watch = |kind| Watch::new(&context.client, kind, Scope::All);
        let policies = Cache::start(watch(Kind::of::<CDTargetPolicy>()), ReadPolicy::of);
        let by_namespace = |grant: &Cached<ReadGrant>| vec![grant.view.namespace.clone()];
        let grants = Cache::start_indexed(watch(Kind::of::<EgressGrant>()), ReadGrant::of, by_namespace);
        let namespaces = Cache::start(watch(Kind::of::<Namespace>()).metadata_only(), |_| ());
        tokio::join!(policies.attempted(), grants.attempted(), namespaces.attempted());
        let (policies, grants) =
            (Resources::new(context, "cdtargetpolicy", policies), Resources::new(context, "egressgrant", grants));
        let (wake_targets, wake_policies, wake_grants) = (wake.clone(), policies.wake_all(), grants.wake_all());
        let wake_all = move || {
            wake_targets("", &|_| true);
            wake_policies();
            wake_grants();
        };
        let this = Self {
            stale_policies: Staleness::follow(&policies.cache, targets, wake_all.clone()),
            stale_grants: Staleness::follow(&grants.cache, targets, wake_all.clone()),
            stale_namespaces: Staleness::follow(&namespaces, targets, wake_all),
            policies,
            grants,
            namespaces,
        };
        this.wake_on_policies(wake.clone());
        this.wake_on_labels(wake.clone());
        this.grants.cache.on_change(move |change| {
            for grant in change.states().filter(|grant| change.is_edit() && !grant.view.namespace.is_empty()) {
                wake(&grant.view.namespace, &|target| grant.view.is_for(target));
            }
        });
        this
    }

    /// `None` until the watches have delivered the ConfigMap and the target's namespace.
    pub fn limits(&self, default: &AdminPolicy, target: &Key, now: Timestamp) -> Option<Limits> {
        let (policies, grants) = (self.policies.cache.all(), self.grants.cache.indexed(&target.namespace));
        let rules = Rules {
            default: default.current()?,
            admins_namespace: &default.key.namespace,
            policies: policies.iter().map(|policy| &policy.view).collect(),
            grants: grants.iter().map(|grant| &grant.view).collect(),
        };
        let selection = match self.why_undecided() {
            Some(cause) => Selection::Unknown(cause),
            None if policies.is_empty() => Selection::None,
            None => rules.select(&self.namespaces.get(&Key::new("", &target.namespace))?.meta.labels.to_map()),
        };
        let mut limits = rules.limits(target, &selection, now);
        if let Some(cause) = self.stale_grants.cause() {
            let fault = Fault::InTeamPolicy(format!("the operator cannot read the EgressGrants: {cause}"));
            limits.policy = Arc::new(limits.policy.with_fault(fault));
        }
        Some(limits)
    }

    /// Why the policy of a namespace cannot be determined. Namespace labels matter only once a CDTargetPolicy exists.
    pub fn why_undecided(&self) -> Option<String> {
        let policies = self.stale_policies.cause().map(|cause| ("CDTargetPolicies", cause));
        let labels = self.stale_namespaces.cause().filter(|_| self.policies.cache.count_in("") > 0);
        let (what, cause) = policies.or(labels.map(|cause| ("namespaces", cause)))?;
        Some(format!("the operator cannot read the {what}: {cause}"))
    }

    fn wake_on_policies(&self, wake: Wake) {
        let (policies, namespaces, labels) =
            (self.policies.cache.clone(), self.namespaces.clone(), self.stale_namespaces.clone());
        self.policies.cache.on_change(move |change| {
            if !change.is_edit() {
                return;
            }
            if labels.cause().is_some() {
                return wake("", &|_| true);
            }
            let all = policies.all();
            for namespace in namespaces.all() {
                let labels = namespace.meta.labels.to_map();
                let selecting = change.states().map(|it| &it.view.policy).filter(|policy| policy.selects(&labels));
                let Some(priority) = selecting.map(|policy| policy.priority).max() else { continue };
                let now = fence::select(all.iter().map(|it| &it.view.policy), &labels);
                if now.policies().iter().all(|winner| winner.priority <= priority) {
                    wake(&namespace.meta.key.name, &|_| true);
                }
            }
        });
    }

    fn wake_on_labels(&self, wake: Wake) {
        let policies = self.policies.cache.clone();
        self.namespaces.on_change(move |change| {
            let (all, Some(new)) = (policies.all(), &change.new) else { return };
            let chosen = |namespace: &Arc<Cached<()>>| {
                let selection = fence::select(all.iter().map(|it| &it.view.policy), &namespace.meta.labels.to_map());
                selection.policies().iter().map(|policy| policy.name.as_str()).collect::<Vec<_>>()
            };
            // A target may be waiting for a namespace that is new.
            if change.old.as_ref().is_none_or(|old| chosen(old) != chosen(new)) {
                wake(&new.meta.key.name, &|_| true);
            }
        });
    }
}
