//! The short pass after the admin has changed only `ports`. For most targets that changes one NetworkPolicy, so
//! neither the agents' objects nor the status are planned.
//!
//! Any other change queues a full pass, so a target that is queued for this alone has agents that are up to date.

use k8s_openapi::jiff::Timestamp;

use super::apply::Writer;
use super::egress;
use super::observe::Observed;
use super::plan::plan_fence;
use super::services::Services;
use super::target::ValidTarget;

/// Returns false, having written nothing, if the target needs a full pass.
pub async fn try_short_pass(services: &Services, target: &ValidTarget, observed: &Observed, now: Timestamp) -> bool {
    // The ports decide whether a proxy is reachable, which the status reports.
    let has_no_proxy = observed.secrets.as_ref().is_ok_and(|secrets| secrets.proxy().is_none());
    let is_settled = target.status.is_ready_at(target.meta.generation) && target.meta.deleted.is_none();
    if !is_settled || !has_no_proxy || observed.has_agents_on_former_dns {
        return false;
    }
    let (fence, findings) = plan_fence(target, observed, now);
    let keeps_status = findings.refused.is_empty() && target.status.egress == Some(egress::status(&findings));
    // The pods of agents that use the gateway depend on its rules. Names have timers, which a full pass sets.
    if !keeps_status || fence.allowed.gateway().is_some() || !findings.hosts.is_empty() {
        return false;
    }
    let outcome = Writer { services, target, observed, now }.sync_fence(&fence, &findings).await;
    tracing::debug!("only the ports changed, so only the policies were planned");
    if outcome.result.is_err() || outcome.alteration.is_some() || outcome.warning.is_some() {
        // A full pass tries again, and reports what is wrong.
        services.targets.queue.add_bulk(target.key().clone());
    }
    true
}
