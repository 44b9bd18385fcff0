//! The reads and writes that coordinate several installs on one target. `installs.rs` has the rules.

use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;
use serde_json::{Map, json};

use super::installs::{self, Installs, Sighting};
use super::observe::Observed;
use super::plan::Plan;
use super::services::{Heartbeat, Services};
use super::stored::Stored;
use super::target::ValidTarget;
use super::unowned;
use crate::api::cdtarget::CDTargetStatus;
use crate::fence;
use crate::runtime::{Cached, Event, Halt, Precondition, Report};

/// The installs of `target` as they are to be stored, and when to look at them again.
pub fn take_place(services: &Services, target: &ValidTarget, now: Timestamp) -> Installs {
    let (key, own) = (target.key(), &services.install);
    let inherited = match target.status.installs.is_empty() {
        true => services.targets.cache.indexed(&key.namespace).first().map(|it| installs::inherited(&it.view.installs)),
        false => None,
    };
    let stored = inherited.as_ref().unwrap_or(&target.status.installs);
    // Another install's silence counts only once it can see that we are waiting for it.
    let is_heard = target.status.installs.len() > 1 && target.status.installs.iter().any(|it| it.namespace == *own);
    let heartbeats =
        stored.iter().map(|it| Heartbeat { install: it.namespace.clone(), last_seen: it.last_seen.clone() });
    let times = services.heartbeats.observe(key, heartbeats.filter(|_| is_heard));
    let times = times.into_iter().chain(std::iter::repeat(Default::default()));
    let sightings: Vec<_> =
        stored.iter().zip(times).map(|(entry, unchanged_for)| Sighting { entry, unchanged_for }).collect();
    let installs = Installs::next(own, &sightings, now);
    installs.look_again.into_iter().for_each(|delay| services.targets.queue.add_after(key.clone(), delay));
    installs
}

/// Writes a status unless another install has changed the list of installs since the target was read.
pub async fn report(services: &Services, target: &ValidTarget, report: Report<CDTargetStatus>) -> Result<(), Halt> {
    let is_unchanged =
        |it: &Arc<Cached<Stored>>| it.meta.uid == target.meta.uid && *it.view.installs == *target.status.installs;
    let latest = services.targets.cache.get(target.key()).filter(is_unchanged).ok_or(Halt::Conflict)?;
    // Without the list, each install would assume that it is alone. Without our limit in the list, nothing new is
    // opened.
    let mut installs = report.status.installs.clone();
    installs.iter_mut().filter(|entry| entry.namespace == services.install).for_each(|entry| entry.limit = None);
    let essential = Map::from_iter([("installs".into(), json!(installs))]);
    services.targets.report_if(&latest.meta, Precondition::SameVersion, &target.status, report, essential).await
}

/// Records our limit for the install that manages the target. Also removes access beyond that limit, in case that
/// install is down.
pub async fn yield_target(
    services: &Services,
    target: &ValidTarget,
    observed: &Observed,
    plan: Plan,
) -> Result<(), Halt> {
    let key = target.key();
    services.forget_agents(key);
    services.sources.resolver.follow(key, plan.names_to_resolve.clone(), &observed.policy, &observed.answers);
    let limit = fence::limit(&plan.fence.allowed, &observed.policy);
    let status = CDTargetStatus { installs: observed.installs.with_limit(limit.to_text()), ..target.status.clone() };
    services.metrics.set(key, &status);
    let is_news = target.status.installs.iter().all(|it| it.namespace != services.install || it.limit.is_none());
    let events = observed.installs.problem().filter(|_| is_news).map(|it| Event::warning("Yielded", it.message));
    report(services, target, Report { status, events: events.into_iter().collect() }).await?;
    unowned::narrow(services, key, &limit).await
}
