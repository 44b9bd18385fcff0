//! Tells OLM that an upgrade may go ahead.
//!
//! All state lives in the cluster and a restart touches no agent, so the answer is always yes. A no
//! would also hold back the release that mends whatever caused it.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde_json::json;

use super::{ApiError, Client, Context, Key, Kind};

const OPERATOR_CONDITION: Kind = Kind::new("operators.coreos.com/v2", "OperatorCondition", "operatorconditions");

/// Does nothing outside OLM. OLM grants the right to the object some time after the pod starts.
pub(super) async fn report(context: Context) {
    let Ok(name) = std::env::var("OPERATOR_CONDITION_NAME") else { return };
    let key = Key::new(&context.settings.namespace, name);
    context.leading().await;
    let mut pause = Duration::from_millis(500);
    while let Err(error) = write(&context.client, &key).await {
        tracing::warn!("{error}");
        tokio::time::sleep(pause).await;
        pause = Duration::from_secs(60).min(pause * 2);
    }
}

async fn write(client: &Client, key: &Key) -> Result<(), ApiError> {
    let absent = || ApiError::new(&format!("get {OPERATOR_CONDITION} {key}"), None, "OLM has not made it yet");
    let live = client.get(&OPERATOR_CONDITION, key).await?.ok_or_else(absent)?;
    let mut conditions = live["spec"]["conditions"].as_array().cloned().unwrap_or_default();
    if conditions.iter().any(|condition| condition["type"] == "Upgradeable" && condition["status"] == "True") {
        return Ok(());
    }
    conditions.retain(|condition| condition["type"] != "Upgradeable");
    conditions.push(json!({
        "type": "Upgradeable", "status": "True", "reason": "OperatorUpgradeable",
        "message": "All state is in the cluster, so the operator can be replaced at any time.",
        "lastTransitionTime": Timestamp::now().strftime("%FT%TZ").to_string(),
    }));
    let version = &live["metadata"]["resourceVersion"];
    let patch = json!({"metadata": {"resourceVersion": version}, "spec": {"conditions": conditions}});
    client.merge_patch(&OPERATOR_CONDITION, key, &patch).await.map(drop)
}
