//! `disable`: stops a type's controllers, then removes its FederatedTypeConfig and, if asked, its CRD.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::discovery::Discovery;
use super::enable::{Choices, federated_type, is_federated};
use super::host::{HostCluster, Options, given};
use crate::api::items;
use crate::api::kubefed::core::ApiType;
use crate::controllers::kubefed::kinds;
use crate::runtime::Key;

const STOP_PATIENCE: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Disable {
    /// The type: its plural, singular, kind, short name or PLURAL.GROUP
    #[arg(value_name = "TYPE")]
    name: String,
    /// Also delete the federated type's CRD. Refused while objects of that type exist
    #[arg(long)]
    delete_crd: bool,
    /// The type's version, if its FederatedTypeConfig is already gone
    #[arg(long, requires = "delete_crd")]
    version: Option<String>,
    /// The federated type's group, if its FederatedTypeConfig is already gone [default: types.kubefed.io]
    #[arg(long, value_name = "GROUP", requires = "delete_crd")]
    federated_group: Option<String>,
}

impl Disable {
    pub async fn run(self, options: &Options) -> Result<()> {
        let host = options.host().await?;
        let (cluster, kind) = (&host.cluster, &kinds::TYPE_CONFIG);
        // By its exact name a type can be disabled even after the host has stopped serving it.
        let mut config = cluster.get(kind, &host.key(&self.name)).await?;
        let mut target = None;
        if config.is_none() {
            let served = Discovery::of(cluster).await?.resolve(&self.name, given(&self.version))?.clone();
            config = cluster.get(kind, &host.key(&served.api.qualified_name())).await?;
            target = Some(served);
        }

        let federated: ApiType = match (&config, &target) {
            (Some(config), _) => {
                serde_json::from_value(config["spec"]["federatedType"].clone()).context("spec.federatedType")?
            }
            (None, Some(target)) => {
                cluster.announce(kind, &host.key(&target.api.qualified_name()), "does not exist")?;
                let choices = Choices { federated_group: self.federated_group, ..Choices::default() };
                federated_type(&host, target, &choices).await?.federated
            }
            (None, None) => return Ok(()),
        };
        if self.delete_crd {
            unused_crd(&host, &federated).await?;
        }
        if let Some(config) = &config {
            stop(&host, config).await?;
        }
        // Check again, because someone may have created an object while the controllers were stopping.
        if self.delete_crd
            && let Some(crd) = unused_crd(&host, &federated).await?
        {
            cluster.delete(&kinds::CRD, &crd).await?;
        }
        match &config {
            Some(config) => cluster.delete(kind, config).await,
            None => Ok(()),
        }
    }
}

async fn stop(host: &HostCluster, config: &Value) -> Result<()> {
    let (cluster, key) = (&host.cluster, Key::of(config));
    cluster.update(&kinds::TYPE_CONFIG, config, json!({"spec": {"propagation": "Disabled"}})).await?;
    let stopped = |config: &Value| config["status"]["propagationController"] != "Running";
    if !cluster.dry_run && cluster.wait_for(&kinds::TYPE_CONFIG, &key, STOP_PATIENCE, stopped).await?.is_none() {
        bail!(
            "FederatedTypeConfig {key} is still Running after {STOP_PATIENCE:?}; check that the control plane is up, then run this again"
        );
    }
    Ok(())
}

/// The CRD of `federated`, if there is one. It is an error if deleting it would delete anything else.
async fn unused_crd(host: &HostCluster, federated: &ApiType) -> Result<Option<Value>> {
    let key = Key::new("", federated.qualified_name());
    let Some(crd) = host.cluster.get(&kinds::CRD, &key).await? else { return Ok(None) };
    ensure!(is_federated(&crd), "the CRD {key} is not a federated type, so it is left alone");
    let version =
        items(&crd["spec"]["versions"]).find(|version| version["served"] == true).and_then(|it| it["name"].as_str());
    let version =
        version.with_context(|| format!("the CRD {key} serves no version, so its objects cannot be counted"))?;
    let kind = kinds::of(&ApiType { version: version.to_owned(), ..federated.clone() });
    let objects = host.cluster.client.list(&kind, "", "").await?;
    if let Some(first) = objects.first() {
        bail!(
            "{} object(s) of {key} exist, such as {}; delete them first, or leave out --delete-crd",
            objects.len(),
            Key::of(first)
        );
    }
    Ok(Some(crd))
}
