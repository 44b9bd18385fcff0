//! `enable`: a type's `Federated<Kind>` CRD and its FederatedTypeConfig.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::discovery::{Discovery, Served};
use super::host::{HostCluster, Options, given};
use super::output::{ManifestFormat, print};
use crate::api::items;
use crate::api::kubefed::core::FederatedTypeConfig;
use crate::api::kubefed::types::FederatedType;
use crate::api::names;
use crate::controllers::kubefed::kinds;
use crate::runtime::Key;
use crate::yaml;

const CRD_PATIENCE: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Enable {
    /// The type: its plural, singular, kind, short name or PLURAL.GROUP
    #[arg(value_name = "TYPE", required_unless_present = "filename", conflicts_with = "filename")]
    name: Option<String>,
    #[command(flatten)]
    choices: Choices,
    /// Read EnableTypeDirectives from this file, or from standard input with -
    #[arg(short, long, value_name = "FILE", conflicts_with_all = ["target_version", "federated_group", "federated_version"])]
    filename: Option<PathBuf>,
    /// Print the objects instead of creating them
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<ManifestFormat>,
}

/// The flags, which are also the `spec` of an EnableTypeDirective.
#[derive(clap::Args, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Choices {
    /// The version of the type to write in members [default: the one in use, else the one that the host prefers]
    #[arg(long = "version", value_name = "VERSION")]
    pub target_version: Option<String>,
    /// The API group of the federated type [default: types.kubefed.io]
    #[arg(long, value_name = "GROUP")]
    pub federated_group: Option<String>,
    /// The API version of the federated type [default: v1beta1]
    #[arg(long, value_name = "VERSION")]
    pub federated_version: Option<String>,
}

impl Enable {
    pub async fn run(self, options: &Options) -> Result<()> {
        let directives = match &self.filename {
            Some(file) => read_directives(file)?,
            None => vec![(self.name.unwrap_or_default(), self.choices)],
        };
        let host = options.host().await?;
        let discovery = Discovery::of(&host.cluster).await?;
        // Templates are written for the version in use, so enabling again keeps it while the host serves it.
        let keeps_version = |choices: &Choices| given(&choices.target_version).is_none() && self.output.is_none();
        let needs_configs = directives.iter().any(|(_, choices)| keeps_version(choices));
        let configs = if needs_configs { host.type_configs().await? } else { Vec::new() };
        let mut types = Vec::new();
        for (name, choices) in &directives {
            let mut served = discovery.resolve(name, given(&choices.target_version))?;
            if keeps_version(choices) {
                served = discovery.resolve(name, Some(&served.version_in_use(&configs).version)).unwrap_or(served);
            }
            types.push(federated_type(&host, served, choices).await?);
        }
        if self.output.is_some() {
            let objects: Vec<_> =
                types.iter().flat_map(|it| [json!(it.type_config(&host.namespace)), it.crd()]).collect();
            return print(&yaml::to_stream(&objects));
        }
        host.control_plane().await?;
        for federated in &types {
            enable(&host, federated).await?;
        }
        Ok(())
    }
}

fn read_directives(file: &Path) -> Result<Vec<(String, Choices)>> {
    let documents = yaml::read(file)?;
    ensure!(!documents.is_empty(), "{} holds no EnableTypeDirective", file.display());
    let read = |document: &yaml::Document| {
        if document.kind() != "EnableTypeDirective" {
            return Err(document.at("kind").error("must be EnableTypeDirective"));
        }
        if document.name().is_empty() {
            return Err(document.at("metadata.name").error("must name the type, such as deployments.apps"));
        }
        Ok((document.name().to_owned(), document.at("spec").parse::<Option<Choices>>()?.unwrap_or_default()))
    };
    Ok(documents.iter().map(read).collect::<Result<_, _>>()?)
}

pub async fn federated_type(host: &HostCluster, target: &Served, choices: &Choices) -> Result<FederatedType> {
    let name = target.api.qualified_name();
    ensure!(target.is_stored, "{name} cannot be federated: its objects cannot be created and listed");
    // Every built-in kind with `spec.replicas` has the scale subresource, but a custom kind may have only the field.
    let has_replicas = match host.cluster.get(&kinds::CRD, &Key::new("", &name)).await? {
        Some(crd) => items(&crd["spec"]["versions"]).any(|version| {
            version["name"] == target.api.version && spec_fields(version)["replicas"]["type"] == "integer"
        }),
        None => target.is_scalable,
    };
    let mut federated = FederatedType {
        short_names: target.short_names.clone(),
        has_replicas,
        ..FederatedType::new(target.api.clone())
    };
    if let Some(group) = given(&choices.federated_group) {
        ensure!(
            names::is_subdomain(group) && group.contains('.'),
            "the federated group {group:?} must be a domain, such as types.example.com"
        );
        federated.federated.group = group.to_owned();
    }
    if let Some(version) = given(&choices.federated_version) {
        ensure!(names::is_label(version), "the federated version {version:?} must be a word such as v1beta1");
        federated.federated.version = version.to_owned();
    }
    Ok(federated)
}

fn spec_fields(version: &Value) -> &Value {
    &version["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]
}

/// Whether `crd` has the shape of a `Federated<Kind>`, and so is ours to rewrite or delete.
pub fn is_federated(crd: &Value) -> bool {
    items(&crd["spec"]["versions"])
        .all(|version| ["placement", "overrides"].iter().all(|field| spec_fields(version)[field].is_object()))
}

pub async fn enable(host: &HostCluster, wanted: &FederatedType) -> Result<()> {
    refuse_conflicts(wanted, &host.type_configs().await?)?;
    let (cluster, mut crd) = (&host.cluster, wanted.crd());
    let key = Key::of(&crd);
    match cluster.get(&kinds::CRD, &key).await? {
        None => cluster.create(&kinds::CRD, &crd).await?,
        Some(live) if !is_federated(&live) => {
            bail!("the CRD {key} exists and is not a federated type; choose another group with --federated-group")
        }
        Some(live) => cluster.update(&kinds::CRD, &live, json!({"spec": crd["spec"].take()})).await?,
    }
    if !cluster.dry_run {
        let established = |crd: &Value| {
            items(&crd["status"]["conditions"]).any(|it| it["type"] == "Established" && it["status"] == "True")
        };
        let served = cluster.wait_for(&kinds::CRD, &key, CRD_PATIENCE, established).await?;
        served.with_context(|| format!("the host does not serve {key}; `kubectl describe crd {key}` says why"))?;
    }
    let config = json!(wanted.type_config(&host.namespace));
    match cluster.get(&kinds::TYPE_CONFIG, &Key::of(&config)).await? {
        None => cluster.create(&kinds::TYPE_CONFIG, &config).await,
        Some(live) => cluster.update(&kinds::TYPE_CONFIG, &live, json!({"spec": config["spec"]})).await,
    }
}

pub fn refuse_conflicts(wanted: &FederatedType, existing: &[FederatedTypeConfig]) -> Result<()> {
    let (target, federated) = (wanted.target.qualified_name(), wanted.federated.qualified_name());
    for FederatedTypeConfig { spec, .. } in existing {
        let (other_target, other) = (spec.target_type.qualified_name(), &spec.federated_type);
        if other_target == target && *other != wanted.federated {
            bail!(
                "{target} is already federated as {} in {}; to change that, run `kubefedctl disable {target}` first",
                other.kind,
                other.api_version()
            );
        }
        if other_target != target && other.qualified_name() == federated {
            bail!("{federated} already federates {other_target}; choose another group with --federated-group");
        }
    }
    Ok(())
}
