//! The takeover of what cdtarget-operator made. It amends a finished plan, and only the driver knows of it: deleting
//! this file and its two calls there removes the takeover.
//!
//! The old operator's pods lack our label, so the policies keep its selector for as long as one of them may run. Those
//! pods also have a grace period of 30 s, which cannot be changed and would cut jobs short. So the new pods start
//! beside them and never count as available, which keeps Kubernetes from deleting an old one. Once the new pods have
//! stayed ready, we delete the old ones ourselves with a long grace period, and the rollout finishes.

use std::time::Duration;

use k8s_openapi::api::apps::v1::{DeploymentStrategy, RollingUpdateDeployment};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;

use super::deployment::{RETIRING, Wanted};
use super::deployment_pods;
use super::failure::Failure;
use super::observe::{Observed, summary};
use super::plan::{NoAgents, Plan, Runner, TrueCondition};
use super::services::Services;
use super::target::{Labels, TARGET_LABEL, ValidTarget, label_value, selector_text};
use crate::api::cdtarget::Scaler;
use crate::runtime::Meta;

/// On the Deployment, while pods without our label may exist.
const ANNOTATION: &str = "paddock/takeover";
const CONDITION: TrueCondition = TrueCondition {
    name: "TakingOver",
    reason: "OldPodsRemain",
    message: "the policies keep cdtarget-operator's selector until the last of its pods has ended",
};
const WAITING: TrueCondition = TrueCondition {
    reason: "NewPodsNotReady",
    message: "cdtarget-operator's pods keep running until the same number of paddock's pods are ready",
    ..CONDITION
};
/// An agent's pod is ready as soon as it starts, but an agent that cannot register exits within this time.
const PROVED_AFTER: Duration = Duration::from_secs(10);
/// As `minReadySeconds`. The deadline for a rollout must be longer.
const NEVER: i32 = i32::MAX - 1;

/// A takeover that is under way, or may be.
pub struct Takeover {
    selector: Labels,
    stage: Stage,
    /// The Builtin scaler has begun to retire the Deployment's agents.
    is_retiring: bool,
    old_pods: Result<Vec<Meta>, Failure>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    /// The Deployment's pods do not get our label.
    NotStarted,
    /// New pods start beside the old.
    Doubled,
    /// The old pods must be deleted now.
    Relieved,
    Rolling,
    /// No more old pods start, but some may still be finishing.
    Draining,
}

pub async fn observe(
    services: &Services,
    target: &ValidTarget,
    observed: &Observed,
    now: Timestamp,
) -> Option<Takeover> {
    let mut takeover = signs(target, observed)?;
    let are_ready = takeover.stage == Stage::Doubled && are_new_pods_ready(observed);
    let ready_for = services.successors.observe_one(target.key(), are_ready.then_some(()));
    let has_no_pod = summary(&observed.deployment).is_some_and(|live| live.replicas == 0);
    // Kubernetes would end the pods beyond the target's share of `maxAgents` with their own short grace period.
    let counts = summary(&observed.deployment).zip(observed.share).filter(|_| target.scaler == Scaler::Keda);
    let must_shrink = takeover.is_waiting() && counts.is_some_and(|(live, share)| live.replicas > share.most);
    if must_shrink || ready_for.is_some_and(|time| time >= PROVED_AFTER || has_no_pod) {
        takeover.stage = Stage::Relieved;
    }
    if takeover.old_pods.is_ok() {
        let unlabelled =
            format!("{},{TARGET_LABEL}!={}", selector_text(&takeover.selector), label_value(&target.key().name));
        takeover.old_pods = deployment_pods::list(&services.client, target.key(), &unlabelled, now).await;
    }
    let is_over = takeover.stage == Stage::Draining && takeover.old_pods.as_ref().is_ok_and(Vec::is_empty);
    (!is_over).then_some(takeover)
}

/// If a quota has no room for all the new pods, those that it admits are enough.
fn are_new_pods_ready(observed: &Observed) -> bool {
    summary(&observed.deployment).is_some_and(|live| {
        let wanted = if live.failure.is_some() { live.updated.max(1) } else { live.replicas };
        live.not_yet_available >= wanted && observed.troubles.first.is_none()
    })
}

/// The takeover as far as the Deployment and the policies show it, with no pods yet.
fn signs(target: &ValidTarget, observed: &Observed) -> Option<Takeover> {
    let takeover = match observed.deployment.as_ref().map(|found| found.ours()) {
        Ok(Some(deployment)) => {
            let live = &deployment.view.summary;
            let stage = match deployment.meta.annotation(ANNOTATION) {
                _ if live.target_label != Some(label_value(&target.key().name)) => Stage::NotStarted,
                None => return None,
                Some(_) if live.has_min_ready_seconds => Stage::Doubled,
                // Release 0.1.0 paused the rollout at this point.
                Some(_) if live.is_paused => Stage::Relieved,
                Some(_) if live.is_rolled_out => Stage::Draining,
                Some(_) => Stage::Rolling,
            };
            Takeover {
                selector: live.selector.to_map(),
                stage,
                is_retiring: live.is_retiring,
                old_pods: Ok(Vec::new()),
            }
        }
        without_deployment => {
            let policy = summary(&observed.pool_policy).or(summary(&observed.team_policy));
            let selector = policy.filter(|live| live.selector.get(TARGET_LABEL).is_none())?.selector.to_map();
            let old_pods = without_deployment.map(|_| Vec::new()).map_err(Failure::clone);
            Takeover { selector, stage: Stage::Draining, is_retiring: false, old_pods }
        }
    };
    Some(takeover).filter(|takeover| !takeover.selector.is_empty())
}

pub fn adapt(mut plan: Plan, target: &ValidTarget, takeover: Option<Takeover>) -> Plan {
    // The old operator gave a ScaledObject its target's name even where that is too long for KEDA.
    plan.leftovers.scaled_object = Some(target.key().clone()).filter(|key| *key != target.scaled_object_key());
    let Some(takeover) = takeover else { return plan };
    plan.fence.selector = takeover.selector.clone();
    let is_waiting = takeover.is_waiting() && target.scaler == Scaler::Keda;
    plan.leftovers.condition = Some(if is_waiting { WAITING } else { CONDITION });
    match plan.agents.as_mut().map(|agents| &mut agents.runner) {
        Ok(Runner::Deployment { deployment, .. }) => takeover.adapt_deployment(deployment),
        Ok(Runner::Builtin(pod)) => pod.template.add_labels(&takeover.selector),
        Err(_) => {}
    }
    match takeover.old_pods {
        Ok(pods) => (plan.leftovers.pods, plan.leftovers.end_pods_now) = (pods, takeover.stage == Stage::Relieved),
        Err(failure) => {
            (plan.leftovers.unlisted, plan.agents) = (Some(failure.clone()), Err(NoAgents::Unread(failure)))
        }
    }
    plan
}

impl Takeover {
    fn is_waiting(&self) -> bool {
        matches!(self.stage, Stage::NotStarted | Stage::Doubled)
    }

    fn adapt_deployment(&self, wanted: &mut Wanted) {
        // Deleting the Deployment would give the old pods only 30 s, so that waits until they are gone.
        wanted.replaces_live = false;
        wanted.select(self.selector.clone());
        let annotations = wanted.deployment.annotations_mut();
        annotations.insert(ANNOTATION.into(), "pods without paddock's label may exist".into());
        annotations.extend(self.is_retiring.then(|| (RETIRING.into(), "true".into())));
        let (all, spec) = (Some(IntOrString::String("100%".into())), wanted.spec_mut());
        let rolling_update = if self.is_waiting() {
            (spec.min_ready_seconds, spec.progress_deadline_seconds) = (Some(NEVER), Some(NEVER + 1));
            RollingUpdateDeployment { max_unavailable: Some(IntOrString::Int(0)), max_surge: all }
        } else {
            // The old ReplicaSet replaces the pods that we delete. The replacements must be removed before they can
            // take a job.
            RollingUpdateDeployment { max_unavailable: all, max_surge: None }
        };
        spec.strategy = Some(DeploymentStrategy { rolling_update: Some(rolling_update), type_: None });
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::apps::v1::Deployment;
    use k8s_openapi::api::networking::v1::NetworkPolicy;
    use serde_json::{Value, json};

    use super::*;
    use crate::controllers::cdtarget::deployment::Live;
    use crate::controllers::cdtarget::plan::plan;
    use crate::controllers::cdtarget::policies::LivePolicy;
    use crate::controllers::cdtarget::testing::{NOW, observed, observed_after, ours, target, unread};

    fn old_selector() -> Value {
        json!({"matchLabels": {"app": "old"}})
    }

    fn adapted(observed: &Observed) -> Plan {
        let web = target(json!({}));
        adapt(plan(&web, observed, NOW), &web, signs(&web, observed))
    }

    #[test]
    fn no_old_pod_is_ended_while_the_new_ones_have_not_proved_ready() {
        let mut deployment = json!({"spec": {"selector": old_selector(), "template": {}}});
        let mut steps = Vec::new();
        for _ in 0..3 {
            let plan =
                adapted(&Observed { deployment: Ok(ours::<Deployment, _>(&deployment, Live::of)), ..observed() });
            let ends_pods = plan.leftovers.end_pods_now;
            let objects = plan.objects(&target(json!({})));
            deployment = objects[3].clone();
            assert_eq!([&objects[0]["spec"]["podSelector"], &deployment["spec"]["selector"]], [&old_selector(); 2]);
            steps.push((ends_pods, deployment["spec"]["minReadySeconds"] == NEVER));
        }
        assert_eq!(steps, [(false, true); 3]);
    }

    #[test]
    fn while_the_deployment_cannot_be_read_the_policies_keep_the_selector_that_they_have() {
        let old_policy = ours::<NetworkPolicy, _>(&json!({"spec": {"podSelector": old_selector()}}), LivePolicy::of);
        let taking_over = adapted(&Observed { deployment: Err(unread()), pool_policy: Ok(old_policy), ..observed() });
        assert_eq!(json!(taking_over.fence.selector), old_selector()["matchLabels"]);

        let web = target(json!({}));
        let taken_over = adapted(&Observed { deployment: Err(unread()), ..observed_after(&web, &observed()) });
        assert_eq!(taken_over.fence.selector, web.own_label());
    }
}
