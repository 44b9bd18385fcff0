//! `orphaning-deletion`: the annotation that makes deleting a federated object keep its copies.

use anyhow::{Context, Result};
use serde_json::json;

use super::discovery::Discovery;
use super::host::{HostCluster, Options, given};
use super::output::print;
use crate::api::kubefed::core::ApiType;
use crate::api::kubefed::{ORPHAN_ANNOTATION, orphans};
use crate::controllers::kubefed::kinds;
use crate::runtime::Key;

#[derive(clap::Subcommand)]
pub enum Orphaning {
    /// Keep the object's copies when it is deleted
    Enable(Object),
    /// Delete the object's copies with it, which is the default
    Disable(Object),
    /// Print Enabled or Disabled
    Status(Object),
}

#[derive(clap::Args)]
pub struct Object {
    /// The federated type, such as federateddeployment, or the type that it federates
    #[arg(value_name = "TYPE")]
    kind: String,
    /// The federated object's name
    name: String,
    /// Its namespace [default: the context's]
    #[arg(short, long)]
    namespace: Option<String>,
}

impl Orphaning {
    pub async fn run(self, options: &Options) -> Result<()> {
        let (Self::Enable(object) | Self::Disable(object) | Self::Status(object)) = &self;
        let host = options.host().await?;
        let federated = resolve_federated(&host, &object.kind).await?;
        let namespace = match given(&object.namespace) {
            _ if !federated.is_namespaced() => "",
            Some(namespace) => namespace,
            None if federated.kind == "FederatedNamespace" => &object.name,
            None => host.cluster.client.default_namespace(),
        };
        let (kind, key) = (kinds::of(&federated), Key::new(namespace, &object.name));
        let live = host
            .cluster
            .get(&kind, &key)
            .await?
            .with_context(|| format!("{} has no {kind} {key}", host.cluster.context))?;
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

/// The federated type that `name` means: itself, or the one that federates it.
pub async fn resolve_federated(host: &HostCluster, name: &str) -> Result<ApiType> {
    let named = Discovery::of(&host.cluster).await?.resolve(name, None)?.api.clone();
    // Teams can use their federated objects without the right to read the control plane's types.
    if named.kind.starts_with("Federated") && named.group != "core.kubefed.io" {
        return Ok(named);
    }
    let name = named.qualified_name();
    let mut specs = host.type_configs().await?.into_iter().map(|config| config.spec);
    let spec =
        specs.find(|spec| spec.target_type.qualified_name() == name || spec.federated_type.qualified_name() == name);
    spec.map(|spec| spec.federated_type)
        .with_context(|| format!("{name} is not federated; run `kubefedctl enable {name}`"))
}
