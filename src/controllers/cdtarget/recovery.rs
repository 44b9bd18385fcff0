//! Before planning, adopts a target's objects and pods that have lost their owner, and restores lost labels.

use std::sync::Arc;
use std::time::Duration;

use super::agent_pods::{Runner, Stray};
use super::apply::FINALIZER;
use super::failure::{Failure, Operand};
use super::policies::LivePolicy;
use super::services::{Services, TargetChildren};
use super::target::{TARGET_LABEL, ValidTarget, access_token_key, certificates_copy_key, label_value, proxy_copy_key};
use crate::api::stored_form::StoredForm;
use crate::runtime::{Cached, Child, Children, Event, Halt, Key, Problem};

/// The fence waits for these writes, so a pass sends only one batch of them.
const PODS_PER_PASS: usize = 32;
const NEXT_BATCH: Duration = Duration::from_millis(100);

/// An owned object is garbage-collected with its owner. So the finalizer is added before any adoption, and the agents
/// are adopted before the policies. That way, a deletion can never remove the fence and leave the agents running.
pub async fn recover(services: &Services, target: &ValidTarget) -> Result<(), Halt<Failure>> {
    let TargetChildren {
        network_policies,
        cilium_policies,
        config_maps,
        secrets,
        deployments,
        scaled_objects,
        authentications,
    } = &services.children;
    let recovery = Recovery { services, target };
    recovery.mend_pods().await?;
    recovery.adopt(Operand::Deployment, deployments, target.key()).await?;
    // A policy named `web-pool` may belong to the target `web` or to a target named `web-pool`.
    let fences_others = |policy: &Arc<Cached<Child<LivePolicy>>>| {
        policy.view.summary.selector.get(TARGET_LABEL).is_some_and(|it| it != label_value(&target.key().name))
    };
    for key in &target.network_policy_keys() {
        if !network_policies.cache.get(key).as_ref().is_some_and(fences_others) {
            recovery.adopt(Operand::NetworkPolicy, network_policies, key).await?;
        }
    }
    recovery.adopt(Operand::NetworkPolicy, cilium_policies, target.key()).await?;
    recovery.adopt(Operand::ConfigMap, config_maps, &target.config_key()).await?;
    for key in [proxy_copy_key(target.key()), certificates_copy_key(target.key()), access_token_key(target.key())] {
        recovery.adopt(Operand::Secret, secrets, &key).await?;
    }
    recovery.adopt(Operand::TriggerAuthentication, authentications, &target.trigger_auth_key()).await?;
    recovery.adopt(Operand::ScaledObject, scaled_objects, &target.scaled_object_key()).await
}

/// Whether one of the target's policies still has to be adopted.
pub fn has_orphans(services: &Services, target: &ValidTarget) -> bool {
    let is_orphan = |key: &Key| services.children.network_policies.orphan(&target.meta, key).is_some();
    target.meta.deleted.is_none() && target.network_policy_keys().iter().any(is_orphan)
}

struct Recovery<'a> {
    services: &'a Services,
    target: &'a ValidTarget,
}

impl Recovery<'_> {
    async fn prepare_to_own(&self) -> Result<(), Halt> {
        let (targets, owner) = (&self.services.targets, &self.target.meta);
        match targets.add_finalizer(owner, FINALIZER).await? {
            // Otherwise the rest of this pass would use an outdated copy of the target.
            Some(_) => Err(Halt::Conflict),
            None => targets.confirm_alive(owner).await,
        }
    }

    async fn adopt<K: StoredForm, T: Send + Sync + 'static>(
        &self,
        operand: Operand,
        children: &Children<K, T>,
        key: &Key,
    ) -> Result<(), Halt<Failure>> {
        let owner = &self.target.meta;
        let Some(orphan) = children.orphan(owner, key).filter(|_| owner.deleted.is_none()) else { return Ok(()) };
        self.prepare_to_own().await?;
        match children.adopt(owner, &orphan.meta).await {
            // The garbage collector deleted it first.
            Err(error) if error.is_not_found() => Err(Halt::Conflict),
            adopted => adopted.map_err(|error| operand.write_failed(error)),
        }
    }

    async fn mend_pods(&self) -> Result<(), Halt<Failure>> {
        let Self { services, target } = *self;
        let strays = services.agent_pods.strays(&target.meta);
        if strays.iter().any(|pod| pod.is_orphan) {
            self.prepare_to_own().await?;
        }
        let batch = strays.iter().take(PODS_PER_PASS).map(|pod| self.mend_pod(pod));
        match futures::future::join_all(batch).await.into_iter().collect() {
            Ok(()) if strays.len() <= PODS_PER_PASS => Ok(()),
            Ok(()) | Err(Halt::Conflict) => {
                services.targets.queue.add_after(target.key().clone(), NEXT_BATCH);
                Err(Failure::from(Problem::waiting(
                    "Recovering",
                    "paddock is restoring the labels or owner references of agent pods",
                ))
                .into())
            }
            failed => failed,
        }
    }

    async fn mend_pod(&self, pod: &Stray) -> Result<(), Halt<Failure>> {
        let Self { services, target } = *self;
        match services.agent_pods.restore(pod, &target.meta).await {
            Ok(Some(restored)) if pod.runner == Runner::Builtin => services.builtin.scaler.record(&restored),
            Ok(None) if pod.meta.deleted.is_none() => {
                let name = &pod.meta.key.name;
                let message = format!(
                    "pod {name} lost the label that its NetworkPolicies select; paddock could not restore the label, so it deleted the pod"
                );
                services.targets.publish(&target.meta, Event::warning("AgentUnfenced", message)).await;
            }
            Err(error) if !error.is_not_found() => return Err(Operand::Deployment.write_failed(error)),
            Ok(_) | Err(_) => {}
        }
        Ok(())
    }
}
