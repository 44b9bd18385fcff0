//! Whether the gateway runs, if any policy asks for it.

use k8s_openapi::api::apps::v1::Deployment;

use super::finding::{Checked, Finding};
use super::operator::{Operator, outage};
use crate::cli::paddock::rules::AdminRules;
use crate::fence::GATEWAY_NAME;
use crate::runtime::{Client, Key, Kind};

pub async fn check(client: &Client, operator: &Operator, rules: &AdminRules) -> Checked {
    let key = Key::new(&operator.namespace, GATEWAY_NAME);
    let Some(deployment) = client.get(&Kind::of::<Deployment>(), &key).await? else {
        return Ok(vec![match rules.asks_for_gateway(&operator.scope) {
            true => Finding::error(
                format!("A policy says `hostPolicy: gateway`, but there is no Deployment {key}."),
                format!("The operator creates it. See `kubectl -n {} logs deployment/paddock`.", key.namespace),
            ),
            false => Finding::ok("No policy asks for it."),
        }]);
    };
    let ready = deployment["status"]["readyReplicas"].as_i64().unwrap_or(0);
    Ok(vec![outage(&deployment).unwrap_or_else(|| match ready {
        1 => Finding::warning(
            "Only one replica is ready, so its restart would cut the agents off.",
            format!("See `kubectl -n {} describe pods -l app.kubernetes.io/name={GATEWAY_NAME}`.", key.namespace),
        ),
        _ => Finding::ok(format!("{ready} replicas are ready.")),
    })])
}
