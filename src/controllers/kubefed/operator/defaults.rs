//! What a new control plane starts with: a KubeFedConfig and the default types. The user may edit them afterwards.

use serde_json::{Value, json};

use crate::api::kubefed::config::{CONFIG_NAME, KubeFedConfig, KubeFedConfigSpec};
use crate::api::kubefed::core::Scope;
use crate::api::kubefed::types::FederatedType;
use crate::controllers::kubefed::kinds;
use crate::runtime::{ApiError, Client, Key, Meta, Problem, digest};

/// On the CRDs that we created: a digest of their definition, so that a later release can tell when to update them.
const SCHEMA_ANNOTATION: &str = "paddock/schema";

/// The CRDs of `FederatedType::defaults`, for RBAC.
pub const CRD_NAMES: &str = "federatedclusterroles.types.kubefed.io federatedconfigmaps.types.kubefed.io \
    federateddeployments.types.kubefed.io federatedingresses.types.kubefed.io federatedjobs.types.kubefed.io \
    federatednamespaces.types.kubefed.io federatedreplicasets.types.kubefed.io federatedsecrets.types.kubefed.io \
    federatedserviceaccounts.types.kubefed.io federatedservices.types.kubefed.io";

pub fn config(owner: &Meta, scope: Scope) -> Value {
    owned(json!(KubeFedConfig::new(CONFIG_NAME, KubeFedConfigSpec::new(scope))), owner)
}

/// Creates the default types that are missing. Those that exist, whoever made them, stay as they are.
pub async fn create_types(client: &Client, owner: &Meta) -> Result<(), Problem> {
    for kind in FederatedType::defaults() {
        let config = owned(json!(kind.type_config(&owner.key.namespace)), owner);
        for (kind, object) in [(&kinds::CRD, crd(&kind)), (&kinds::TYPE_CONFIG, config)] {
            let Some(live) = client.get(kind, &Key::of(&object)).await?.as_ref().map(Meta::of) else {
                client.create(kind, &object).await?;
                continue;
            };
            // The defaults are created only once, so one that is about to be deleted must not count as existing.
            let is_predecessors =
                live.controller().is_some_and(|it| it.kind == kinds::KUBEFED.name && it.uid != owner.uid);
            if is_predecessors || live.deleted.is_some() {
                return Err(Problem::transient(
                    "OldTypesRemain",
                    format!("waiting for the old {kind} {} to be deleted", live.key),
                ));
            }
        }
    }
    Ok(())
}

/// Updates the CRDs that an earlier release created.
pub async fn upgrade_types(client: &Client) -> Result<(), ApiError> {
    for wanted in FederatedType::defaults().iter().map(crd) {
        let (key, schema) = (Key::of(&wanted), &wanted["metadata"]["annotations"][SCHEMA_ANNOTATION]);
        let live = client.get(&kinds::CRD, &key).await?.unwrap_or_default();
        if live["metadata"]["annotations"].get(SCHEMA_ANNOTATION).is_some_and(|made_from| made_from != schema) {
            client.merge_patch(&kinds::CRD, &key, &wanted).await?;
        }
    }
    Ok(())
}

/// A CRD has no owner: deleting it would delete every federated object, and then their copies.
fn crd(kind: &FederatedType) -> Value {
    let mut crd = kind.crd();
    crd["metadata"]["annotations"][SCHEMA_ANNOTATION] = json!(digest(crd.to_string()));
    crd
}

fn owned(mut object: Value, owner: &Meta) -> Value {
    object["metadata"]["namespace"] = json!(owner.key.namespace);
    object["metadata"]["ownerReferences"] = json!([owner.controller_reference(&kinds::KUBEFED)]);
    object
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_operators_rights_name_exactly_the_default_crds() {
        let names: Vec<_> = FederatedType::defaults().iter().map(|kind| kind.federated.qualified_name()).collect();
        assert_eq!(CRD_NAMES.split_whitespace().collect::<Vec<_>>(), names);
    }
}
