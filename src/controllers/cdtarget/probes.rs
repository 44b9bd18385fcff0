//! Checks whether agents could start if they were needed. No watch or write reveals that.

use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use serde_json::{Value, json};

use super::observe::Observed;
use super::proxy::{self, closed_proxy, is_proxy_key};
use super::services::Services;
use super::target::{LABEL_LIMIT, ValidTarget};
use crate::api::cdtarget::{CDTarget, Scaler};
use crate::fence::{AllowList, Findings};
use crate::runtime::{Kind, Problem, shorten};

/// Nothing tells us when a quota is raised or a namespace relabelled.
const RETRY_REFUSED_POD: Duration = Duration::from_secs(15);
pub const PODS_REFUSED: &str = "PodsRefused";

/// Dry-runs the creation of a `pod` that is not needed yet, so that a refusal shows up before the first job.
pub async fn try_pod(services: &Services, target: &ValidTarget, mut pod: Value) -> Option<Problem> {
    let key = target.key();
    (pod["apiVersion"], pod["kind"]) = ("v1".into(), "Pod".into());
    pod["metadata"]["name"] = shorten(&key.name, "-trial", LABEL_LIMIT).into();
    pod["metadata"]["namespace"] = key.namespace.as_str().into();
    pod["metadata"]["ownerReferences"] = json!([target.meta.controller_reference(&Kind::of::<CDTarget>())]);
    // A name conflict means that the pod has passed admission.
    let error = services.client.try_create(&Kind::of::<Pod>(), &pod).await.err().filter(|it| !it.is_conflict())?;
    services.targets.queue.add_after(key.clone(), RETRY_REFUSED_POD);
    Some(match error.is_refusal() {
        true => Problem::stalled(PODS_REFUSED, error.message),
        false => Problem::transient("ApiRequestFailed", format!("a dry run of the pod failed: {}", error.message)),
    })
}

/// Under KEDA only the agents use the proxy, so any part of their fence may open it.
pub async fn try_proxy(
    services: &Services,
    target: &ValidTarget,
    observed: &Observed,
    fence: &AllowList,
    findings: &Findings,
) -> Option<Problem> {
    let pool = target.builtin.pool.as_ref().filter(|_| target.scaler == Scaler::Keda)?;
    // Proxy variables that the team sets in the pod may come from any source, so they are not checked.
    if target.agents.as_ref().ok()?.own_variables().filter_map(|it| it["name"].as_str()).any(is_proxy_key) {
        return None;
    }
    let endpoint = observed.secrets.as_ref().ok()?.proxy()?.for_url(pool.organization.url())?;
    if endpoint.url.domain().is_some() {
        services.targets.queue.add_after(target.key().clone(), proxy::RECHECK);
    }
    closed_proxy(endpoint, fence, &findings.hosts).await
}
