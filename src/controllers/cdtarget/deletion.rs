//! Tears down a deleted target in reverse order: first the agents, then the fence.

use k8s_openapi::jiff::Timestamp;

use super::apply::{FINALIZER, Writer};
use super::deployment_pods::{self, let_finish};
use super::failure::Failure;
use super::observe::Observed;
use super::plan::{Leftovers, Plan};
use super::services::Services;
use super::target::{ValidTarget, selector_text};
use super::unowned::narrow_as_planned;
use crate::runtime::{Found, Halt, Meta, Problem};
use crate::scaler::Goal;

/// Stops the agents, keeps their fence until the last one has exited, and then removes the finalizer. Returns what the
/// deletion is still waiting for, if anything.
pub async fn wind_down(
    services: &Services,
    target: &ValidTarget,
    observed: &Observed,
    plan: Plan,
    now: Timestamp,
) -> Result<Option<Failure>, Halt> {
    let Plan { fence, findings, names_to_resolve, agents: _, leftovers } = plan;
    let (writer, meta) = (Writer { services, target, observed, now }, &target.meta);
    services.sources.resolver.follow(target.key(), names_to_resolve, &observed.policy, &observed.answers);
    // With --cascade=orphan, every child object must stay.
    if meta.has_finalizer("orphan") || !meta.has_finalizer(FINALIZER) {
        // A pod that started now would not be orphaned, and would be garbage-collected.
        services.builtin.forget(target.key());
        // Another finalizer may keep the target for a long time. Meanwhile, withdrawn or expired access must still be
        // removed.
        let narrowed = narrow_as_planned(services, target.key(), &fence.allowed, &observed.policy).await;
        return release(services, meta).await.and_then(|obstacle| narrowed.map(|()| obstacle));
    }
    let obstacle = match stop_agents(&writer, &leftovers).await {
        Ok(Agents::Ended) => match writer.remove_fence().await {
            Ok(()) => {
                // Policies that were orphaned while no operator ran remain, and the next pass narrows them.
                writer.poll_again();
                return release(services, meta).await;
            }
            Err(halt) => return halt.into_problem().map(Some),
        },
        Ok(Agents::Remaining) => {
            writer.poll_again();
            Ok(Problem::waiting(
                "Deleting",
                "the NetworkPolicies stay until the agents have finished their jobs and exited",
            )
            .into())
        }
        Err(halt) => halt.into_problem(),
    };
    // A foreground deletion garbage-collects the policies at once, so they are recreated without an owner reference.
    // That fails in a namespace that is being deleted, but we still wait for the pods.
    if let Err(Halt::Problem(failure)) = writer.sync_fence(&fence, &findings).await.result {
        tracing::debug!("{}", failure.problem);
    }
    obstacle.map(Some)
}

/// Removes the finalizer, or returns why that was refused.
async fn release(services: &Services, target: &Meta) -> Result<Option<Failure>, Halt> {
    let Err(halt) = services.targets.remove_finalizer(target, FINALIZER).await else { return Ok(None) };
    let refusal = halt.into_problem()?;
    let message = format!("cleanup is complete, but the finalizer {FINALIZER} could not be removed: {refusal}");
    Ok(Some(Problem { reason: "FinalizerNotRemoved", message, ..refusal }.into()))
}

enum Agents {
    Remaining,
    Ended,
}

async fn stop_agents(writer: &Writer<'_>, leftovers: &Leftovers) -> Result<Agents, Halt<Failure>> {
    let Writer { services, target, observed, now } = *writer;
    let has_own_pods = writer.steer(Goal::Leave { is_owner_deleted: true }).await?.is_active;
    writer.drop_claims().await;
    let deployment = observed.deployment.as_ref().map_err(Failure::clone)?;
    if matches!(deployment, Found::Foreign) && !has_own_pods {
        return Ok(Agents::Ended);
    }
    let taken_over = leftovers.pods()?;
    let_finish(&services.client, taken_over).await?;
    writer.remove_deployment().await?;
    let labelled =
        deployment_pods::list(&services.client, target.key(), &selector_text(&target.own_label()), now).await?;
    // Nothing else deletes a pod that its ReplicaSet has released.
    let released: Vec<_> = labelled.iter().filter(|pod| pod.controller().is_none()).cloned().collect();
    let_finish(&services.client, &released).await?;
    let is_over = labelled.is_empty() && taken_over.is_empty() && !has_own_pods && deployment.ours().is_none();
    Ok(if is_over { Agents::Ended } else { Agents::Remaining })
}
