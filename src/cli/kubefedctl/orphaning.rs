//! `orphaning-deletion`: the annotation that makes deleting a federated object keep its copies.

use anyhow::Result;
use serde_json::json;

use super::host::Options;
use super::object::{Address, ObjectArgs};
use super::output::print;
use crate::api::kubefed::{ORPHAN_ANNOTATION, orphans};

#[derive(clap::Subcommand)]
pub enum Orphaning {
    /// Keep the object's copies when it is deleted
    Enable(ObjectArgs),
    /// Delete the object's copies with it, which is the default
    Disable(ObjectArgs),
    /// Print Enabled or Disabled
    Status(ObjectArgs),
}

impl Orphaning {
    pub async fn run(self, options: &Options) -> Result<()> {
        let (Self::Enable(object) | Self::Disable(object) | Self::Status(object)) = &self;
        let host = options.host().await?;
        let address = object.locate(&host).await?;
        let (live, Address { kind, key }) = (address.read(&host).await?, address);
        let enabled = orphans(live["metadata"]["annotations"][ORPHAN_ANNOTATION].as_str());
        let set = |value: Option<&str>| json!({"metadata": {"annotations": {ORPHAN_ANNOTATION: value}}});
        match self {
            Self::Status(_) => print(if enabled { "Enabled\n" } else { "Disabled\n" }),
            Self::Enable(_) => host.cluster.update(&kind, &live, set(Some("true"))).await,
            Self::Disable(_) if enabled => host.cluster.update(&kind, &live, set(None)).await,
            Self::Disable(_) => host.cluster.announce(&kind, &key, "unchanged"),
        }
    }
}
