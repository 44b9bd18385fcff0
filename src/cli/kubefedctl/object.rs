//! The arguments with which subcommands name one federated object or a selection of them.

use anyhow::{Context, Result, bail};
use futures::future::try_join_all;
use serde_json::Value;

use super::discovery::Discovery;
use super::host::{HostCluster, given};
use crate::api::kubefed::core::{ApiType, FederatedTypeConfig, Scope};
use crate::api::kubefed::rollout::{RolloutState, STATE_ANNOTATION};
use crate::controllers::kubefed::kinds;
use crate::runtime::{Key, Kind, Meta};

#[derive(clap::Args)]
pub struct ObjectArgs {
    /// The federated type, such as federateddeployment, or the type that it federates. TYPE/NAME works too
    #[arg(value_name = "TYPE")]
    kind: String,
    /// The federated object's name
    name: Option<String>,
    /// Its namespace [default: the context's]
    #[arg(short, long)]
    namespace: Option<String>,
}

/// The kind and key of one federated object.
pub struct Address {
    pub kind: Kind,
    pub key: Key,
}

impl ObjectArgs {
    pub async fn locate(&self, host: &HostCluster) -> Result<Address> {
        let (kind, Some(name)) = type_and_name(&self.kind, &self.name) else {
            clap::Error::raw(clap::error::ErrorKind::MissingRequiredArgument, "give TYPE NAME, or TYPE/NAME\n").exit();
        };
        let federated = resolve_federated(host, kind).await?;
        let namespace = match given(&self.namespace) {
            _ if !federated.is_namespaced() => "",
            Some(namespace) => namespace,
            None if federated.kind == "FederatedNamespace" => name,
            None => host.cluster.client.default_namespace(),
        };
        Ok(Address { kind: kinds::of(&federated), key: Key::new(namespace, name) })
    }
}

impl Address {
    pub async fn read(&self, host: &HostCluster) -> Result<Value> {
        let Self { kind, key } = self;
        host.cluster.get(kind, key).await?.with_context(|| format!("{} has no {kind} {key}", host.cluster.context))
    }
}

#[derive(clap::Args, Default)]
pub struct Selection {
    /// Only this type: a federated type, or the type that it federates. TYPE/NAME works too
    #[arg(value_name = "TYPE")]
    kind: Option<String>,
    /// Only objects of this name
    name: Option<String>,
    /// Only objects in this namespace
    #[arg(short, long)]
    namespace: Option<String>,
    /// Objects in every namespace, which is the default
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
}

/// A selection whose types have been resolved.
pub struct Selected {
    pub configs: Vec<FederatedTypeConfig>,
    /// Empty for all namespaces.
    pub namespace: String,
    pub name: Option<String>,
}

impl Selection {
    pub async fn resolve(&self, host: &HostCluster) -> Result<Selected> {
        let is_cluster_wide = host.control_plane().await?.scope == Scope::Cluster;
        let namespace = given(&self.namespace).unwrap_or(if is_cluster_wide { "" } else { &host.namespace });
        if !is_cluster_wide && namespace != host.namespace {
            bail!("the control plane in {} is Namespaced, and propagates nothing from {namespace}", host.namespace);
        }
        let mut configs = host.type_configs().await?;
        configs.retain(|config| namespace.is_empty() || config.spec.federated_type.is_namespaced());
        let mut selected = Selected { configs, namespace: namespace.to_owned(), name: None };
        if let Some((kind, name)) = self.kind.as_ref().map(|kind| type_and_name(kind, &self.name)) {
            let wanted = resolve_federated(host, kind).await?.qualified_name();
            selected.configs.retain(|config| config.spec.federated_type.qualified_name() == wanted);
            selected.name = name.map(String::from);
            if let Some(name) = name
                && selected.list(host).await?.is_empty()
            {
                bail!("no {kind} named {name:?} is federated");
            }
        }
        Ok(selected)
    }
}

impl Selected {
    /// Each object, with its type.
    pub async fn list(&self, host: &HostCluster) -> Result<Vec<(&FederatedTypeConfig, Value)>> {
        let lists = self.configs.iter().map(async |config| {
            let mut objects = host.cluster.list(&kinds::of(&config.spec.federated_type), &self.namespace).await?;
            objects.retain(|object| self.name.as_ref().is_none_or(|name| object["metadata"]["name"] == *name));
            anyhow::Ok(objects.into_iter().map(move |object| (config, object)))
        });
        Ok(try_join_all(lists).await?.into_iter().flatten().collect())
    }
}

/// The state of a federated object's staged rollout, if it has one.
pub fn rollout_state(object: &Meta) -> Option<RolloutState> {
    RolloutState::read(object.annotation(STATE_ANNOTATION), &object.uid)
}

fn type_and_name<'a>(kind: &'a str, name: &'a Option<String>) -> (&'a str, Option<&'a str>) {
    match (kind.split_once('/'), name) {
        (Some((kind, name)), None) => (kind, Some(name)),
        _ => (kind, name.as_deref()),
    }
}

/// Resolves `name` to a federated type. It may name that type, or the type that it federates.
async fn resolve_federated(host: &HostCluster, name: &str) -> Result<ApiType> {
    let named = Discovery::of(&host.cluster).await?.resolve(name, None)?.api.clone();
    // This lets teams use their federated objects without permission to read the type configs.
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
