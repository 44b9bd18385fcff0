//! What a MyApp says about its pods.

use k8s_openapi::jiff::Timestamp;

use super::plan::Plan;
use super::spec::Spec;
use super::{App, LABEL};
use crate::api::myapp::MyAppStatus;
use crate::runtime::podset::{Pod, Setback};
use crate::runtime::{Cached, Conditions, Problem};

/// Reasons for not being ready that pass by themselves, and so get no Event.
pub const ROUTINE: [&str; 3] = ["Scaling", "RollingOut", "ApiRequestFailed"];

/// Why the pods are not yet as wanted.
pub fn shortfall(spec: &Spec, pods: &[Pod], plan: &Plan, setback: Option<&Setback>) -> Option<Problem> {
    let active = || pods.iter().filter(|pod| pod.is_active());
    if plan.ready == spec.replicas && active().count() == spec.replicas {
        return None;
    }
    let progress = format!("{} of {} pods are up to date and ready", plan.ready, spec.replicas);
    Some(match (setback, active().find_map(|pod| Some((&pod.name, pod.trouble.as_ref()?)))) {
        (Some(Setback::Refused(cause)), _) => Problem::waiting("PodsRefused", cause),
        (Some(Setback::Failed(cause)), _) => Problem::waiting("PodsFailing", cause),
        (None, Some((name, trouble))) => Problem::waiting("PodsCannotStart", format!("pod {name}: {trouble}")),
        (None, None) if plan.outdated > 0 => Problem::waiting("RollingOut", progress),
        (None, None) => Problem::waiting("Scaling", progress),
    })
}

pub fn status(app: &Cached<App>, pods: &[Pod], problem: Option<&Problem>, now: Timestamp) -> MyAppStatus {
    let previous = &app.view.status;
    let count =
        |test: &dyn Fn(&Pod) -> bool| pods.iter().filter(|pod| pod.is_active() && test(pod)).count().try_into().ok();
    let mut conditions = Conditions::new(&previous.conditions, app.meta.generation, now);
    conditions.set_ready(problem, "PodsReady", "every pod is up to date and ready");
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
    status
}
