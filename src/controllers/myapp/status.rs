//! What a MyApp says about its pods.

use k8s_openapi::jiff::Timestamp;

use super::plan::Plan;
use super::spec::{App, LABEL, Spec};
use crate::api::myapp::MyAppStatus;
use crate::runtime::podset::{PodSummary, StartBackoff};
use crate::runtime::{Cached, Conditions, Event, Problem, Report};

/// Why a MyApp is not ready.
pub enum Shortfall {
    /// It passes by itself, as scaling and rolling out do, and so gets no Event.
    Passing(Problem),
    Trouble(Problem),
}

impl Shortfall {
    pub fn problem(&self) -> &Problem {
        let (Self::Passing(problem) | Self::Trouble(problem)) = self;
        problem
    }
}

/// Why the pods are not yet as wanted.
pub fn shortfall(spec: &Spec, pods: &[PodSummary], plan: &Plan, backoff: &StartBackoff) -> Option<Shortfall> {
    let active = || pods.iter().filter(|pod| pod.is_active());
    if plan.ready == spec.replicas && active().count() == spec.replicas {
        return None;
    }
    let progress = format!("{} of {} pods are up to date and ready", plan.ready, spec.replicas);
    Some(match backoff.problem(active()) {
        Some(problem) => Shortfall::Trouble(problem),
        None if plan.outdated > 0 => Shortfall::Passing(Problem::waiting("RollingOut", progress)),
        None => Shortfall::Passing(Problem::waiting("Scaling", progress)),
    })
}

pub fn status(
    app: &Cached<App>,
    pods: &[PodSummary],
    shortfall: Option<&Shortfall>,
    now: Timestamp,
) -> Report<MyAppStatus> {
    let previous = &app.view.status;
    let count = |test: &dyn Fn(&PodSummary) -> bool| {
        pods.iter().filter(|pod| pod.is_active() && test(pod)).count().try_into().ok()
    };
    let mut conditions = Conditions::new(&previous.conditions, app.meta.generation, now);
    conditions.set_ready(shortfall.map(Shortfall::problem), "PodsReady", "every pod is up to date and ready");
    let events = match shortfall {
        Some(Shortfall::Trouble(it)) if conditions.is_news(it) => vec![Event::warning(it.reason, &it.message)],
        _ => Vec::new(),
    };
    let mut status = MyAppStatus {
        replica: count(&|_| true),
        ready_replicas: count(&|pod| pod.ready_for(now).is_some()),
        selector: Some(format!("{LABEL}={}", app.meta.key.name)),
        observed_generation: Some(app.meta.generation),
        conditions: conditions.finish(),
        ..previous.clone()
    };
    if let Ok(spec) = &app.view.spec {
        let revision = Some(spec.revision());
        status.updated_replicas = count(&|pod| pod.revision == revision);
        (status.image, status.command) = (Some(spec.image.clone()), spec.command.clone());
    }
    Report { status, events }
}
