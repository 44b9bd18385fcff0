//! The driver: validate, observe, plan, apply, report.

use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;

use super::apply::apply;
use super::deletion::wind_down;
use super::observe::observe;
use super::plan::plan;
use super::services::Services;
use super::status::{self, Update};
use super::takeover;
use super::target::ValidTarget;
use super::validate::validate;
use crate::controllers::settings::Settings;
use crate::runtime::{Context, Halt, Key, Lookup};

const WORKERS: usize = 16;

pub async fn run(context: Context, settings: Arc<Settings>) -> anyhow::Result<()> {
    let services = Services::start(&context, &settings).await;
    context.mark_ready();
    let targets = services.targets.run(WORKERS, |key| reconcile(&services, key));
    tokio::join!(targets, services.sources.policy.run(services.targets.wake_all()));
    Ok(())
}

async fn reconcile(services: &Services, key: Key) -> Result<(), Halt> {
    let read =
        || services.targets.cache.get(&key).map(|it| validate(it.meta.clone(), it.view.spec(), it.view.status()));
    let Some(target) = read() else {
        services.forget(&key);
        return Ok(());
    };
    if !target.is_new() {
        return pass(services, &target, Lookup::Confirmed).await;
    }
    // A target that was never reported on most likely has no objects, and a create finds out if it has.
    match pass(services, &target, Lookup::CacheOnly).await {
        Err(Halt::Conflict) => pass(services, &read().unwrap_or(target), Lookup::Confirmed).await,
        outcome => outcome,
    }
}

async fn pass(services: &Services, target: &ValidTarget, lookup: Lookup) -> Result<(), Halt> {
    let now = Timestamp::now();
    let observed = observe(services, target, lookup).await?;
    let takeover = takeover::observe(&services.client, target, &observed, now).await;
    let plan = takeover::adapt(plan(target, &observed, now), target, takeover);

    let Update { report, problem } = if target.meta.deleted.is_some() {
        let Some(obstacle) = wind_down(services, target, &observed, plan, now).await? else { return Ok(()) };
        status::while_deleting(target, obstacle, now)
    } else {
        let applied = apply(services, target, &observed, plan, now).await?;
        status::status(target, &observed, &applied, now)
    };

    services.metrics.set(target.key(), &report.status);
    services.targets.report(&target.meta, &target.status, report).await?;
    problem.map_or(Ok(()), |problem| Err(problem.into()))
}
