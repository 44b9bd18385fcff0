//! Objects that paddock makes for a person to fill in: the default policy, and an empty token Secret.

use serde_json::{Value, json};

use crate::runtime::{ApiError, Client, Kind, Meta};

const NOTE: &str = "paddock/note";

/// Creates `object` and gives up the ownership of its fields, so that the user's own server-side apply does not
/// conflict. Returns the stored object.
pub async fn create(client: &Client, kind: &Kind, mut object: Value) -> Result<Value, ApiError> {
    object["metadata"]["annotations"][NOTE] = "paddock made this because it was missing. It is yours to edit.".into();
    let created = client.create(kind, &object).await?;
    // With no entry at all, the API server would give every field to a manager named before-first-apply.
    let only_the_note = json!({
        "manager": "paddock", "operation": "Update", "apiVersion": kind.api_version, "fieldsType": "FieldsV1",
        "fieldsV1": {"f:metadata": {"f:annotations": {format!("f:{NOTE}"): {}}}},
    });
    let Meta { key, resource_version, .. } = Meta::of(&created);
    let patch = json!({"metadata": {"resourceVersion": resource_version, "managedFields": [only_the_note]}});
    Ok(client.merge_patch(kind, &key, &patch).await.unwrap_or_else(|error| {
        tracing::warn!("{error}");
        created
    }))
}
