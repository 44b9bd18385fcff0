//! The takeover of what cdtarget-operator made. It amends a finished plan, and only the driver knows of it: deleting
//! this file and its two calls there removes the takeover.
//!
//! The old operator's pods lack our label, so the policies keep its selector for as long as one of them may run. And
//! they have 30 s to stop, which cannot be changed and would cut jobs short. So the rollout starts paused, we delete
//! those pods ourselves with a long grace period, and then it runs.

use k8s_openapi::api::apps::v1::{DeploymentStrategy, RollingUpdateDeployment};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;

use super::deployment::{RETIRING, Wanted};
use super::deployment_pods;
use super::failure::Failure;
use super::observe::{Observed, summary};
use super::plan::{NoAgents, Plan, Runner, TrueCondition};
use super::target::{Labels, TARGET_LABEL, ValidTarget, label_value, selector_text};
use crate::runtime::{Client, Meta};

/// On the Deployment, while pods without our label may exist.
const ANNOTATION: &str = "paddock/takeover";
const CONDITION: TrueCondition = TrueCondition {
    name: "TakingOver",
    reason: "OldPodsRemain",
    message: "the policies keep cdtarget-operator's selector until the last of its pods has ended",
};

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
    Paused,
    Rolling,
    /// No more old pods start, but some may still be finishing.
    Draining,
}

pub async fn observe(client: &Client, target: &ValidTarget, observed: &Observed, now: Timestamp) -> Option<Takeover> {
    let mut takeover = signs(target, observed)?;
    if takeover.old_pods.is_ok() {
        let unlabelled =
            format!("{},{TARGET_LABEL}!={}", selector_text(&takeover.selector), label_value(&target.key().name));
        takeover.old_pods = deployment_pods::list(client, target.key(), &unlabelled, now).await;
    }
    let is_over = takeover.stage == Stage::Draining && takeover.old_pods.as_ref().is_ok_and(Vec::is_empty);
    (!is_over).then_some(takeover)
}

/// The takeover as far as the Deployment and the policies show it, with no pods yet.
fn signs(target: &ValidTarget, observed: &Observed) -> Option<Takeover> {
    let takeover = match observed.deployment.as_ref().map(|found| found.ours()) {
        Ok(Some(deployment)) => {
            let live = &deployment.view.summary;
            let stage = match deployment.meta.annotation(ANNOTATION) {
                _ if live.target_label != Some(label_value(&target.key().name)) => Stage::NotStarted,
                None => return None,
                Some(_) if live.is_paused => Stage::Paused,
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
    plan.leftovers.condition = Some(CONDITION);
    match plan.agents.as_mut().map(|agents| &mut agents.runner) {
        Ok(Runner::Deployment { deployment, .. }) => takeover.adapt_deployment(deployment),
        Ok(Runner::Builtin(pod)) => pod.template.add_labels(&takeover.selector),
        Err(_) => {}
    }
    match takeover.old_pods {
        Ok(pods) => (plan.leftovers.pods, plan.leftovers.end_pods_now) = (pods, takeover.stage == Stage::Paused),
        Err(failure) => {
            (plan.leftovers.unlisted, plan.agents) = (Some(failure.clone()), Err(NoAgents::Unread(failure)))
        }
    }
    plan
}

impl Takeover {
    fn adapt_deployment(&self, wanted: &mut Wanted) {
        // Deleting the Deployment would give the old pods only 30 s, so that waits until they are gone.
        wanted.replaces_live = false;
        wanted.select(self.selector.clone());
        let annotations = wanted.deployment.annotations_mut();
        annotations.insert(ANNOTATION.into(), "pods without paddock's label may exist".into());
        annotations.extend(self.is_retiring.then(|| (RETIRING.into(), "true".into())));
        // The old ReplicaSet replaces the pods that we end. Those must go before they can take a job.
        let all_at_once =
            RollingUpdateDeployment { max_unavailable: Some(IntOrString::String("100%".into())), max_surge: None };
        wanted.spec_mut().strategy = Some(DeploymentStrategy { rolling_update: Some(all_at_once), type_: None });
        wanted.spec_mut().paused = (self.stage == Stage::NotStarted).then_some(true);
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
    fn the_rollout_starts_paused_and_runs_once_the_old_pods_have_their_grace() {
        let mut deployment = json!({"spec": {"selector": old_selector(), "template": {}}});
        let mut steps = Vec::new();
        for _ in 0..3 {
            let plan =
                adapted(&Observed { deployment: Ok(ours::<Deployment, _>(&deployment, Live::of)), ..observed() });
            let ends_pods = plan.leftovers.end_pods_now;
            let objects = plan.objects(&target(json!({})));
            deployment = objects[3].clone();
            assert_eq!([&objects[0]["spec"]["podSelector"], &deployment["spec"]["selector"]], [&old_selector(); 2]);
            steps.push((ends_pods, deployment["spec"]["paused"] == true));
        }
        assert_eq!(steps, [(false, true), (true, false), (false, false)]);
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
