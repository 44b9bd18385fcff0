//! Tells OLM that an upgrade may go ahead.
//!
//! All state lives in the cluster and a restart affects no agent, so the operator is always upgradeable. Blocking
//! upgrades would also block the release that fixes the cause.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use k8s_openapi::jiff::Timestamp;
use serde_json::json;

use super::{ApiError, Backoff, Client, Context, Key, Kind};

const OPERATOR_CONDITION: Kind = Kind::new("operators.coreos.com/v2", "OperatorCondition", "operatorconditions");
const RETRY: Backoff = Backoff::new(Duration::from_millis(500), Duration::from_secs(60));

/// Does nothing outside OLM. It retries, since OLM grants access to the object only some time after the pod starts.
pub(super) async fn report(context: &Context) {
    let Ok(name) = std::env::var("OPERATOR_CONDITION_NAME") else { return };
    let key = Key::new(&context.namespace, name);
    let mut retries = 0;
    while let Err(error) = write(&context.client, &key).await {
        tracing::warn!("{error}");
        tokio::time::sleep(RETRY.delay(retries)).await;
        retries = retries.saturating_add(1);
    }
}

async fn write(client: &Client, key: &Key) -> Result<(), ApiError> {
    let absent = || ApiError::new(&format!("get {OPERATOR_CONDITION} {key}"), None, "OLM has not created it yet");
    let live = client.get(&OPERATOR_CONDITION, key).await?.ok_or_else(absent)?;
    let mut conditions = live["spec"]["conditions"].as_array().cloned().unwrap_or_default();
    if conditions.iter().any(|condition| condition["type"] == "Upgradeable" && condition["status"] == "True") {
        return Ok(());
    }
    conditions.retain(|condition| condition["type"] != "Upgradeable");
    conditions.push(json!(Condition {
        type_: "Upgradeable".into(),
        status: "True".into(),
        reason: "OperatorUpgradeable".into(),
        message: "All state is in the cluster, so the operator can be replaced at any time.".into(),
        last_transition_time: Time(Timestamp::now()),
        observed_generation: None,
    }));
    let version = &live["metadata"]["resourceVersion"];
    let patch = json!({"metadata": {"resourceVersion": version}, "spec": {"conditions": conditions}});
    client.merge_patch(&OPERATOR_CONDITION, key, &patch).await.map(drop)
}
