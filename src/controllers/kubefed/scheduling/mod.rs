//! ReplicaSchedulingPreferences: each rewrites the placement and replica overrides of one federated workload.
//!
//! ```text
//! roster ─▶ candidates ─▶ usage in each ─▶ schedule (planner) ─▶ handover ─▶ patch of the target ─▶ status
//! ```

mod candidates;
mod handover;
mod planner;
mod schedule;
mod target;
mod usage;
mod workloads;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use parking_lot::Mutex;
use tokio::time::Instant;

use self::handover::Present;
use self::workloads::Workloads;
use super::federation::Federation;
use super::kinds;
use super::ready::{self, Ready, Resource};
use crate::api::kubefed::core::{Cordon, FederatedTypeConfigSpec};
use crate::api::kubefed::scheduling::{
    ReplicaSchedulingPreferenceSpec as Spec, ReplicaSchedulingPreferenceStatus, ScheduledCluster, TargetKind,
};
use crate::api::parse_field;
use crate::controllers::declaration::{Permission, Reach};
use crate::runtime::{Cache, Cached, Concurrency, Halt, Health, Key, Problem, Resources};

const GROUP: &str = "scheduling.kubefed.io";
/// We do not watch pods, so workloads that are not ready are polled at this interval to find unschedulable pods.
const POD_CHECK: Duration = Duration::from_secs(15);

pub const PERMISSIONS: &[Permission] = &[
    Permission::new(
        Reach::Watched,
        GROUP,
        "replicaschedulingpreferences",
        "list watch",
        "Spread replicas over members.",
    ),
    Permission::new(Reach::Watched, GROUP, "replicaschedulingpreferences/status", "patch", "Report the schedule."),
];

struct Scheduler {
    federation: Federation,
    preferences: Resources<Resource<Spec>>,
    type_configs: Cache<Option<FederatedTypeConfigSpec>>,
    /// Watched only while a preference needs them, so that a federation without preferences runs no extra watches.
    workloads: Mutex<BTreeMap<TargetKind, Arc<Workloads>>>,
}

pub async fn run(federation: Federation) {
    let preferences = ready::start(&federation.context, "kubefed-scheduling", federation.watch(kinds::PREFERENCE));
    let type_configs =
        Cache::start(federation.watch_home(kinds::TYPE_CONFIG), |object| parse_field(object, "spec").ok());
    preferences.depend_on(&type_configs);
    type_configs.synced().await;
    let this = Scheduler { federation, preferences, type_configs, workloads: Mutex::default() };
    this.preferences.run(Concurrency::at_most(16), |key| this.reconcile(key)).await;
}

impl Scheduler {
    async fn reconcile(&self, key: Key) -> Result<(), Halt> {
        let Some(preference) = self.preferences.cache.get(&key).filter(|it| !it.is_deleting()) else {
            let left = self.preferences.cache.all();
            let is_needed = |kind| left.iter().any(|it| it.view.spec().is_ok_and(|spec| spec.target_kind == kind));
            self.workloads.lock().retain(|&kind, _| is_needed(kind));
            return Ok(());
        };
        let (clusters, handover) = (preference.view.recorded("clusters"), preference.view.recorded("handover"));
        let mut status = ReplicaSchedulingPreferenceStatus { clusters, handover, ..Default::default() };
        let outcome = self.schedule(&preference, &mut status).await;
        ready::report(&self.preferences, &preference, status, outcome).await
    }

    /// Schedules the target workload, and updates `status` to match.
    async fn schedule(
        &self,
        preference: &Cached<Resource<Spec>>,
        status: &mut ReplicaSchedulingPreferenceStatus,
    ) -> Result<Ready, Halt> {
        let last = &mut status.clusters;
        let (key, spec) = (&preference.meta.key, preference.view.spec()?);
        planner::check(spec).map_err(|fault| Problem::stalled("InvalidSpec", fault))?;
        let workloads = self.workloads_of(spec.target_kind)?;
        let kind = workloads.targets.kind();
        workloads.loaded(&key.namespace)?;
        let Some(target) = workloads.targets.get(key).filter(|target| !target.is_deleting()) else {
            last.clear();
            return Err(Problem::waiting(
                "TargetNotFound",
                format!("{kind} {key} does not exist; create it, under this name"),
            )
            .into());
        };

        let roster = self.federation.members.roster();
        let is_edited = preference.view.recorded::<i64>("observedGeneration") != preference.meta.generation;
        let delays = (!is_edited && !last.is_empty()).then_some(&self.federation.config.controller_duration);
        let (steady, look_again) = candidates::steady(&roster, last, delays, Instant::now());
        look_again.into_iter().for_each(|delay| self.preferences.queue.add_after(key.clone(), delay));
        let own = spec.intersect_with_cluster_selector.then(|| &target.view["spec"]["placement"]);
        let namespace = workloads.namespace_placement(&key.namespace);
        let chosen = candidates::allowed(steady, own, namespace.as_ref())?;
        let mut may_return = candidates::allowed(roster.values().collect(), own, namespace.as_ref())?;
        // A deletion guard may be keeping copies in members that the namespace's placement now excludes. Keep them in
        // the workload's placement, so that they are not deleted when the namespace is placed there again.
        let with_namespace = candidates::allowed(roster.values().collect(), None, namespace.as_ref())?;
        let without = roster.values().filter(|member| with_namespace.iter().all(|it| it.name != member.name));
        may_return.extend(without.filter(|member| workloads.may_have_copy(member, key)));
        let away = candidates::away(may_return, &chosen, &target.view["spec"]);

        let usages = chosen.iter().map(async |member| (member.name.clone(), workloads.usage(member, key).await));
        let usages: BTreeMap<_, _> = join_all(usages).await.into_iter().collect();
        if usages.values().any(|usage| usage.is_none_or(|usage| usage.ready < usage.desired)) {
            self.preferences.queue.add_after(key.clone(), POD_CHECK);
        }
        let present = Present { usages: &usages, last };
        let limited = handover::limited(spec, chosen.iter().map(|it| (it.name.as_str(), it.cordon)), present);
        let planned = schedule::schedule(&limited, &key.to_string(), &usages, last);
        let is_cordoned = chosen.iter().any(|member| member.cordon != Cordon::Open);
        let next = match is_cordoned || status.handover {
            true => handover::held_back(&planned, spec.total_replicas, present),
            false => planned.clone(),
        };
        if let Some(patch) = target::patch(&target.view, &next, &away) {
            workloads.targets.merge_patch(key, &patch).await?;
        }
        (status.handover, *last) = (is_cordoned || next != planned, next);
        verdict(spec, &planned, last)
    }

    fn workloads_of(&self, kind: TargetKind) -> Result<Arc<Workloads>, Problem> {
        let home = self.federation.home();
        if let Health::Failing(why) = self.type_configs.health(home) {
            return Err(Problem::transient("ApiRequestFailed", why));
        }
        let config = |name: &str| self.type_configs.get(&Key::new(home, name)).and_then(|config| config.view.clone());
        let name = kind.type_config_name();
        let Some(own) = config(name).filter(|config| config.propagation.is_enabled()) else {
            return Err(Problem::waiting(
                "TypeNotEnabled",
                format!("{name} is not propagated; run `kubefedctl enable {name}`"),
            ));
        };
        let types = workloads::Types {
            target: own.target_type,
            federated: own.federated_type,
            namespaces: config("namespaces").map(|config| config.federated_type),
        };
        let mut all = self.workloads.lock();
        let workloads = all.remove(&kind).filter(|running| running.types == types);
        let workloads =
            workloads.unwrap_or_else(|| Arc::new(Workloads::start(&self.federation, types, &self.preferences)));
        all.insert(kind, workloads.clone());
        Ok(workloads)
    }
}

/// `written` differs from the `schedule` during a handover.
fn verdict(spec: &Spec, schedule: &[ScheduledCluster], written: &[ScheduledCluster]) -> Result<Ready, Halt> {
    let fitting = |cluster: &ScheduledCluster| u64::from(cluster.replicas.min(cluster.capacity.unwrap_or(u32::MAX)));
    let (placed, total) = (schedule.iter().map(fitting).sum::<u64>(), spec.total_replicas);
    let count = |(cluster, written): (&ScheduledCluster, &ScheduledCluster)| match written.replicas {
        kept if kept != cluster.replicas => {
            format!("{}={} ({kept} until others are ready)", cluster.name, cluster.replicas)
        }
        replicas => format!("{}={replicas}", cluster.name),
    };
    let counts: Vec<_> = schedule.iter().zip(written).map(count).collect();
    if placed >= total.into() {
        return Ok(Ready { reason: "Scheduled", message: counts.join(", ") });
    }
    let message = format!(
        "only {placed} of {total} replicas have a cluster ({}); raise a maxReplicas, give a ready member a weight, uncordon one, or add nodes",
        counts.join(", ")
    );
    Err(Problem::waiting("ReplicasUnplaced", message).into())
}
