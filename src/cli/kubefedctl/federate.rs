//! `federate`: creates federated objects from ordinary ones, which it reads from the host or from a file.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::convert::{federated_object, made_by_cluster, type_of, yield_to_autoscaler};
use super::discovery::{Discovery, Served};
use super::enable::{Choices, enable, federated_type, refuse_conflicts};
use super::host::{HostCluster, Options, given};
use super::output::{ManifestFormat, print};
use crate::api::kubefed::core::{ApiType, FederatedTypeConfig, Scope};
use crate::api::kubefed::types::FederatedType;
use crate::api::names;
use crate::controllers::kubefed::kinds;
use crate::runtime::{Key, Kind};
use crate::yaml;

const AUTOSCALER: Kind = Kind::new("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers");
/// Types whose objects describe one cluster, and mean nothing in another.
const LOCAL_TYPES: [&str; 4] = ["endpoints", "events", "events.events.k8s.io", "leases.coordination.k8s.io"];

#[derive(clap::Args)]
pub struct Federate {
    /// The object's type: its plural, singular, kind, short name or PLURAL.GROUP
    #[arg(value_name = "TYPE", required_unless_present = "filename")]
    kind: Option<String>,
    /// The object's name
    #[arg(required_unless_present = "filename")]
    name: Option<String>,
    /// The object's namespace [default: the context's]
    #[arg(short, long)]
    namespace: Option<String>,
    /// Print the federated objects instead of creating them
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<ManifestFormat>,
    /// Enable the types that are not enabled yet
    #[arg(short = 't', long)]
    enable_type: bool,
    /// With a namespace: also federate the objects in it
    #[arg(short, long)]
    contents: bool,
    /// With --contents: types or API groups to leave out, separated by commas
    #[arg(short, long, value_name = "TYPES", value_delimiter = ',')]
    skip_api_resources: Vec<String>,
    /// Convert the objects in this file, or on standard input with -, and print the result without contacting a cluster
    #[arg(short, long, value_name = "FILE", conflicts_with_all = ["kind", "contents"])]
    filename: Option<PathBuf>,
}

/// The objects of one type.
struct Batch {
    target: ApiType,
    federated: ApiType,
    /// Present while the type has no FederatedTypeConfig, or one that is disabled.
    to_enable: Option<FederatedType>,
    objects: Vec<Value>,
}

impl Batch {
    fn federated_objects(&self, autoscalers: &[Value]) -> Vec<Value> {
        let convert = |object| {
            let mut federated = federated_object(object, &self.target, &self.federated);
            yield_to_autoscaler(&mut federated, &self.target, autoscalers);
            federated
        };
        self.objects.iter().map(convert).collect()
    }
}

impl Federate {
    pub async fn run(self, options: &Options) -> Result<()> {
        if self.enable_type && (self.output.is_some() || self.filename.is_some()) {
            let rule =
                "--enable-type changes the host, so it conflicts with --output and --filename, which only print\n";
            clap::Error::raw(clap::error::ErrorKind::ArgumentConflict, rule).exit();
        }
        if let Some(file) = &self.filename {
            return print(&yaml::to_stream(&convert_file(file, given(&self.namespace))?));
        }
        let host = options.host().await?;
        let configs = host.type_configs().await?;
        let batches = self.gather(&host, &configs).await?;
        let autoscalers = autoscalers_beside(&host, &batches).await;
        if self.output.is_some() {
            let objects: Vec<_> = batches.iter().flat_map(|batch| batch.federated_objects(&autoscalers)).collect();
            return print(&yaml::to_stream(&objects));
        }

        let missing: Vec<&FederatedType> = batches.iter().filter_map(|batch| batch.to_enable.as_ref()).collect();
        if !missing.is_empty() && !self.enable_type {
            let names: Vec<_> = missing.iter().map(|it| it.target.qualified_name()).collect();
            let skip = if self.contents { ", or leave them out with --skip-api-resources" } else { "" };
            bail!("not enabled in {}: {}; pass --enable-type{skip}", host.namespace, names.join(", "));
        }
        missing.iter().try_for_each(|federated| refuse_conflicts(federated, &configs))?;
        for federated in missing {
            enable(&host, federated).await?;
        }
        for batch in &batches {
            let kind = kinds::of(&batch.federated);
            for object in batch.federated_objects(&autoscalers) {
                let key = Key::of(&object);
                match host.cluster.get(&kind, &key).await? {
                    None => host.cluster.create(&kind, &object).await?,
                    // This lets a second run finish a namespace that was only partly federated.
                    Some(_) if self.contents => host.cluster.announce(&kind, &key, "exists already")?,
                    Some(_) => bail!("{kind} {key} already exists; edit that, or delete it first"),
                }
            }
        }
        if let Some(object) = batches.first().and_then(|batch| batch.objects.first()) {
            warn_of_unfederated_namespace(&host, &configs, &Key::of(object).namespace).await;
        }
        Ok(())
    }

    /// The named object, then with `--contents` what is in it.
    async fn gather(&self, host: &HostCluster, configs: &[FederatedTypeConfig]) -> Result<Vec<Batch>> {
        let discovery = Discovery::of(&host.cluster).await?;
        let served = discovery.resolve(self.kind.as_deref().unwrap_or_default(), None)?;
        ensure!(served.api.is_namespace() || !self.contents, "--contents applies only to a namespace");
        let namespace = given(&self.namespace).unwrap_or(host.cluster.client.default_namespace());
        let key =
            Key::new(if served.api.is_namespaced() { namespace } else { "" }, self.name.as_deref().unwrap_or_default());
        let mut first = batch(host, configs, served).await?;
        let object = host.cluster.get(&kinds::of(&first.target), &key).await?;
        first
            .objects
            .push(object.with_context(|| format!("{} has no {} {key}", host.cluster.context, served.api.kind))?);

        let mut batches = vec![first];
        if !self.contents {
            return Ok(batches);
        }
        for group in &discovery.unavailable {
            eprintln!("warning: {group} did not answer, so its objects are left out");
        }
        // A Namespaced control plane shares its namespace with the workloads, and no member may get another's token.
        let members =
            if key.name == host.namespace { host.cluster.list(&kinds::CLUSTER, &key.name).await? } else { Vec::new() };
        let is_token = |object: &Value| {
            object["kind"] == "Secret"
                && members.iter().any(|it| it["spec"]["secretRef"]["name"] == object["metadata"]["name"])
        };
        for served in discovery.preferred().into_iter().filter(|served| self.is_content(served, configs)) {
            let mut objects = host.cluster.list(&kinds::of(served.version_in_use(configs)), &key.name).await?;
            objects.retain(|object| {
                let reason =
                    made_by_cluster(object, &served.api).or(is_token(object).then_some("it is a member's token"));
                reason
                    .inspect(|reason| eprintln!("skipping {} {}: {reason}", served.api.kind, Key::of(object)))
                    .is_none()
            });
            if !objects.is_empty() {
                batches.push(Batch { objects, ..batch(host, configs, served).await? });
            }
        }
        Ok(batches)
    }

    fn is_content(&self, served: &Served, configs: &[FederatedTypeConfig]) -> bool {
        let (api, name) = (&served.api, served.api.qualified_name());
        let is_federation = api.group.ends_with(".kubefed.io")
            || configs.iter().any(|it| it.spec.federated_type.qualified_name() == name);
        let skipped = self
            .skip_api_resources
            .iter()
            .any(|skip| served.is_called(skip) || !api.group.is_empty() && skip.trim() == api.group);
        api.is_namespaced() && served.is_stored && !is_federation && !skipped && !LOCAL_TYPES.contains(&name.as_str())
    }
}

async fn batch(host: &HostCluster, configs: &[FederatedTypeConfig], served: &Served) -> Result<Batch> {
    let (target, objects) = (served.version_in_use(configs).clone(), Vec::new());
    let config = served.config(configs).map(|config| &config.spec);
    if let Some(config) = config.filter(|config| config.propagation.is_enabled()) {
        return Ok(Batch { target, federated: config.federated_type.clone(), to_enable: None, objects });
    }
    let mut wanted =
        FederatedType { target: target.clone(), ..federated_type(host, served, &Choices::default()).await? };
    if let Some(config) = config {
        wanted.federated = config.federated_type.clone();
    }
    Ok(Batch { target, federated: wanted.federated.clone(), to_enable: Some(wanted), objects })
}

/// Returns the autoscalers in the objects' namespace, or none if the user may not list them.
async fn autoscalers_beside(host: &HostCluster, batches: &[Batch]) -> Vec<Value> {
    let object = batches.iter().filter(|batch| batch.target.is_namespaced()).flat_map(|batch| &batch.objects).next();
    let Some(key) = object.map(Key::of) else { return Vec::new() };
    host.cluster.list(&AUTOSCALER, &key.namespace).await.unwrap_or_default()
}

/// This is only advice, so it is skipped if the user may not read the control plane's settings.
async fn warn_of_unfederated_namespace(host: &HostCluster, configs: &[FederatedTypeConfig], namespace: &str) {
    let Some(config) = configs.iter().find(|config| config.spec.target_type.is_namespace()) else { return };
    if !namespace.is_empty()
        && host.control_plane().await.is_ok_and(|control_plane| control_plane.scope == Scope::Cluster)
        && let Ok(None) =
            host.cluster.get(&kinds::of(&config.spec.federated_type), &Key::new(namespace, namespace)).await
    {
        eprintln!(
            "warning: nothing in {namespace} is propagated until you run `kubefedctl federate namespace {namespace}`"
        );
    }
}

fn convert_file(file: &Path, namespace: Option<&str>) -> Result<Vec<Value>> {
    let documents = yaml::read(file)?;
    ensure!(!documents.is_empty(), "{} holds no object", file.display());
    let convert = |document: &yaml::Document| {
        if let Some(absent) =
            ["apiVersion", "kind", "metadata.name"].into_iter().find(|field| document.at(field).str().is_empty())
        {
            return Err(document.at(absent).error("is required, and must be a string"));
        }
        if !document.kind().starts_with(char::is_uppercase) || !names::is_label(&document.kind().to_ascii_lowercase()) {
            return Err(document.at("kind").error("must be spelt as Kubernetes spells it, such as ConfigMap"));
        }
        let FederatedType { target, federated, .. } = type_of(document.at("apiVersion").str(), document.kind());
        if target.group == federated.group {
            return Err(document.at("kind").error("this object is federated already; take it out of the file"));
        }
        let mut object = federated_object(&document.value, &target, &federated);
        let autoscalers = documents.iter().filter(|it| it.kind() == AUTOSCALER.name).map(|it| &it.value);
        yield_to_autoscaler(&mut object, &target, autoscalers);
        if let Some(namespace) = namespace.filter(|_| object["metadata"]["namespace"].is_null()) {
            object["metadata"]["namespace"] = namespace.into();
        }
        Ok(object)
    };
    Ok(documents.iter().map(convert).collect::<Result<_, _>>()?)
}
