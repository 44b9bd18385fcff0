//! `confirm-deletion`: lets the control plane delete the guarded copies that a placement has left out of a cluster.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use serde_json::json;

use super::host::Options;
use super::object::Selection;
use crate::api::items;
use crate::api::kubefed::{CONFIRM_DELETION_ANNOTATION, listed};
use crate::controllers::kubefed::kinds;

#[derive(clap::Args)]
pub struct ConfirmDeletion {
    /// The member in which the copies are to be deleted
    cluster: String,
    #[command(flatten)]
    selection: Selection,
}

impl ConfirmDeletion {
    pub async fn run(self, options: &Options) -> Result<()> {
        let (host, cluster) = (options.host().await?, self.cluster.as_str());
        let selected = self.selection.resolve(&host).await?;
        let mut held = selected.list(&host).await?;
        held.retain(|(_, object)| {
            items(&object["status"]["clusters"]).any(|it| it["name"] == cluster && it["status"] == "DeletionHeld")
        });
        ensure!(
            !held.is_empty(),
            "no deletion is held in {cluster}; `kubefedctl status` shows where deletions are held"
        );
        for (config, object) in held {
            let earlier = listed(object["metadata"]["annotations"][CONFIRM_DELETION_ANNOTATION].as_str());
            let clusters = Vec::from_iter(earlier.chain([cluster]).collect::<BTreeSet<_>>()).join(",");
            let patch = json!({"metadata": {"annotations": {CONFIRM_DELETION_ANNOTATION: clusters}}});
            host.cluster.update(&kinds::of(&config.spec.federated_type), &object, patch).await?;
        }
        Ok(())
    }
}
