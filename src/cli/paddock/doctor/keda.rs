//! Whether KEDA works, if any target needs it.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::kube_aggregator::pkg::apis::apiregistration::v1::APIService;

use super::finding::{Checked, Finding, some_of, unless_empty};
use crate::api::condition;
use crate::cli::paddock::cluster::LiveTarget;
use crate::controllers::cdtarget::{SCALED_OBJECT_CRD, stops_busy_agents};
use crate::runtime::{Client, Key, Kind};

/// KEDA's metrics server serves it, and autoscalers read each pool's queue from there.
const METRICS_API: &str = "v1beta1.external.metrics.k8s.io";

pub async fn check(client: &Client, targets: &[LiveTarget]) -> Checked {
    let Some(crd) = client.get(&Kind::of::<CustomResourceDefinition>(), &Key::new("", SCALED_OBJECT_CRD)).await? else {
        let needs_keda =
            |target: &&LiveTarget| target.condition("Scaling").is_some_and(|it| it.reason == "KedaNotInstalled");
        let unscaled: Vec<_> = targets.iter().filter(needs_keda).map(|target| &target.meta.key).collect();
        return Ok(vec![match unscaled.is_empty() {
            true => Finding::ok("It is not installed, and no target needs it."),
            false => Finding::error(
                format!("It is not installed, so nothing scales the agents of {}.", some_of(unscaled)),
                "Install KEDA, or set `scaler: Builtin` in those targets.",
            ),
        }]);
    };
    let (version, mut problems) = (crd["metadata"]["labels"]["app.kubernetes.io/version"].as_str(), Vec::new());
    if let Some(version) = version.filter(|version| stops_busy_agents(version)) {
        let message = format!("KEDA {version} does not count running jobs, so it scales in agents that are busy.");
        problems.push(Finding::warning(message, "Move to another release of KEDA."));
    }
    let api = client.get(&Kind::of::<APIService>(), &Key::new("", METRICS_API)).await?.unwrap_or_default();
    if condition(&api["status"], "Available").is_none_or(|available| available["status"] != "True") {
        problems.push(Finding::warning(
            format!("KEDA's CRDs are installed, but its API {METRICS_API} is not available."),
            format!(
                "Check KEDA's pods and `kubectl describe apiservice {METRICS_API}`. Only `scaler: Keda` needs them."
            ),
        ));
    }
    Ok(unless_empty(problems, "It is installed, and its metrics API is available."))
}
