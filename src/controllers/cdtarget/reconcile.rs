//! The reconcile loop: validate, observe, plan, apply and report.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;

use super::admin_policy::Hooks;
use super::apply::{RETRY_CLAIMS, apply};
use super::deletion::wind_down;
use super::gateway::Demand;
use super::large_passes::LargePasses;
use super::limits::Limits;
use super::observe::observe;
use super::plan::plan;
use super::recovery::{has_orphans, recover};
use super::rulebook_status::Reporter;
use super::services::{Services, Sources};
use super::status::{self, Update};
use super::target::ValidTarget;
use super::unowned::{narrow_as_planned, narrow_orphans};
use super::{placeholder, port_change, takeover, yielding};
use crate::controllers::settings::Settings;
use crate::runtime::{Concurrency, Context, Halt, Key, Lookup};

/// How soon a large target asks for its turn again.
const NEXT_TURN: Duration = Duration::from_millis(50);

/// What has changed since a target's last pass.
#[derive(Clone, Copy, PartialEq)]
enum Extent {
    Full,
    PortsOnly,
}

pub async fn run(context: Context, settings: Arc<Settings>) -> anyhow::Result<()> {
    let context = context.reading_frugally();
    let (services, large_passes) = (Services::start(&context, &settings).await, LargePasses::default());
    let reporter = Reporter::start(&context, &services);
    context.mark_ready();
    let targets = services.targets.run(Concurrency::AMONG_TENANTS, |key| reconcile(&services, &large_passes, key));
    let hooks = Hooks { has_fences: || services.has_fences(), wake_targets: services.wake_all_fences() };
    let Sources { policy, rulebook, .. } = &services.sources;
    let demand = Demand { policy, rulebook, fences: &services.children.network_policies.cache };
    tokio::join!(targets, policy.run(hooks), reporter.run(), services.gateway.run(demand));
    Ok(())
}

async fn reconcile(services: &Services, large_passes: &LargePasses, key: Key) -> Result<(), Halt> {
    let extent = if services.targets.queue.take_partial(&key) { Extent::PortsOnly } else { Extent::Full };
    let weight = services.targets.cache.get(&key).map_or(0, |it| it.view.weight);
    let Some(_turn) = large_passes.try_start(&key.namespace, weight) else {
        services.targets.queue.add_after(key, NEXT_TURN);
        return Err(Halt::Loading);
    };
    if let Err(error) = services.builtin.scaler.drop_orphaned_claims(&key).await {
        tracing::warn!("{error}");
        services.targets.queue.add_after(key.clone(), RETRY_CLAIMS);
    }
    let Some(stored) = services.targets.cache.get(&key) else {
        services.forget(&key);
        return narrow_orphans(services, &key).await;
    };
    services.builtin.scaler.forget_earlier_owner(&stored.meta);
    let limits = services.limits(&key)?;
    let target = stored.view.validate(stored.meta.clone(), &limits);
    if !target.is_new() {
        return pass(services, &target, &limits, Lookup::Confirmed, extent).await;
    }
    // A target with no status most likely has no objects yet. If it has, a create fails with a conflict.
    match pass(services, &target, &limits, Lookup::CacheOnly, Extent::Full).await {
        Err(Halt::Conflict) => {
            let stored = services.targets.cache.get(&key).unwrap_or(stored);
            let limits = services.limits(&key)?;
            let target = stored.view.validate(stored.meta.clone(), &limits);
            pass(services, &target, &limits, Lookup::Confirmed, Extent::Full).await
        }
        outcome => outcome,
    }
}

async fn pass(
    services: &Services,
    target: &ValidTarget,
    limits: &Limits,
    lookup: Lookup,
    extent: Extent,
) -> Result<(), Halt> {
    let now = services.client.now();
    let installs = yielding::take_place(services, target, now);
    let recovered = if installs.yields() { Ok(()) } else { recover(services, target).await };
    let mut unrecovered = recovered.err().map(Halt::into_problem).transpose()?;
    let observed = observe(services, target, limits, installs, lookup).await;
    if observed.installs.yields() {
        return yielding::yield_target(services, target, &observed, plan(target, &observed, now)).await;
    }
    let takeover = takeover::observe(services, target, &observed, now).await;
    let may_be_short = extent == Extent::PortsOnly && takeover.is_none() && unrecovered.is_none();
    if may_be_short && port_change::try_short_pass(services, target, &observed, now).await {
        return Ok(());
    }
    let plan = takeover::adapt(plan(target, &observed, now), target, takeover);

    let Update { mut report, problem } = if let Some(failure) = unrecovered.take_if(|_| has_orphans(services, target)) {
        // Until this target has adopted its policies, they may only lose rules.
        narrow_as_planned(services, target.key(), &plan.fence.allowed, &observed.policy).await?;
        status::readiness_only(target, failure, now)
    } else if target.meta.deleted.is_some() {
        let Some(obstacle) = wind_down(services, target, &observed, plan, now).await? else { return Ok(()) };
        status::readiness_only(target, obstacle, now)
    } else {
        let mut applied = apply(services, target, &observed, plan, now).await?;
        applied.failure = unrecovered.or(applied.failure);
        status::status(target, &observed, &applied, now)
    };

    report.status.schedule = target.agents.as_ref().ok().and_then(|spec| spec.schedule.status(now));
    if let Some(schedule) = &report.status.schedule {
        let next_change = schedule.next_change.as_ref().map_or(Timestamp::MAX, |time| time.0);
        services.targets.queue.add_at(target.key().clone(), next_change, now);
    }
    report.status.installs = observed.installs.entries;
    services.metrics.set(target.key(), &report.status);
    let moves_kedas_minimum = placeholder::has_failed(&report.status) != placeholder::has_failed(&target.status);
    yielding::report(services, target, report).await?;
    if moves_kedas_minimum {
        services.targets.queue.add(target.key().clone());
    }
    problem.map_or(Ok(()), |problem| Err(problem.into()))
}
