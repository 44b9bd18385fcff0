//! The options that all subcommands share, the kubeconfig that they name, and the control plane in the host cluster.

use std::path::Path;

use anyhow::{Context, Result, bail};
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::Value;

use super::cluster_client::ClusterClient;
use crate::api::kubefed::DEFAULT_NAMESPACE;
use crate::api::kubefed::config::CONFIG_NAME;
use crate::api::kubefed::core::{FederatedTypeConfig, Scope};
use crate::controllers::kubefed::kinds;
use crate::runtime::{Client, Key};

#[derive(clap::Args)]
pub struct Options {
    /// The kubeconfig file [default: $KUBECONFIG, or ~/.kube/config]
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<std::ffi::OsString>,
    /// The context of the cluster that runs the control plane [default: the current one]
    #[arg(long, global = true, value_name = "CONTEXT")]
    host_cluster_context: Option<String>,
    /// The control plane's namespace
    #[arg(long, global = true, value_name = "NAMESPACE", default_value = DEFAULT_NAMESPACE)]
    kubefed_namespace: String,
    /// Read the clusters and say what would change, but change nothing
    #[arg(long, global = true)]
    dry_run: bool,
    /// The log level; 1 or higher prints each context's server on standard error
    #[arg(long = "v", short, global = true, value_name = "LEVEL", default_value_t = 0)]
    verbosity: u8,
    /// Accepted for compatibility with old scripts. All logging goes to standard error anyway.
    #[arg(long, global = true, hide = true, alias = "alsologtostderr")]
    logtostderr: bool,
}

/// Returns a flag's value unless it is empty, which is what scripts pass for an unset variable.
pub fn given(flag: &Option<String>) -> Option<&str> {
    flag.as_deref().filter(|value| !value.is_empty())
}

impl Options {
    pub async fn host(&self) -> Result<HostCluster> {
        let cluster = match (self.kubeconfig(), given(&self.host_cluster_context)) {
            (Err(error), None) if self.kubeconfig.is_none() => {
                self.connect("in-cluster", kube::Config::incluster().map_err(|_| error)?)?
            }
            (kubeconfig, context) => {
                let current = kubeconfig?.current_context;
                let context = context.or(given(&current));
                self.cluster(context.context("the kubeconfig has no current context; pass --host-cluster-context")?)
                    .await?
            }
        };
        Ok(HostCluster { cluster, namespace: self.kubefed_namespace.clone() })
    }

    pub async fn cluster(&self, context: &str) -> Result<ClusterClient> {
        let kubeconfig = self.kubeconfig()?;
        let known: Vec<_> = kubeconfig.contexts.iter().map(|known| known.name.as_str()).collect();
        if !known.contains(&context) {
            bail!("the kubeconfig has no context {context:?}; it has: {}", known.join(", "));
        }
        let options = KubeConfigOptions { context: Some(context.to_owned()), ..Default::default() };
        let config = kube::Config::from_custom_kubeconfig(kubeconfig, &options).await;
        self.connect(context, config.with_context(|| format!("cannot use the context {context:?}"))?)
    }

    /// The kubeconfig's entry for the server behind `context`.
    pub fn server(&self, context: &str) -> Result<kube::config::Cluster> {
        let Kubeconfig { contexts, clusters, .. } = self.kubeconfig()?;
        let name = contexts.into_iter().find(|it| it.name == context).and_then(|it| it.context).map(|it| it.cluster);
        let entry = clusters.into_iter().find(|it| Some(&it.name) == name.as_ref()).and_then(|it| it.cluster);
        entry.with_context(|| format!("the context {context:?} names no cluster of the kubeconfig"))
    }

    fn kubeconfig(&self) -> Result<Kubeconfig> {
        crate::cli::kubeconfig::read(self.kubeconfig.as_ref().filter(|path| !path.is_empty()).map(Path::new))
    }

    fn connect(&self, context: &str, config: kube::Config) -> Result<ClusterClient> {
        if self.verbosity > 0 {
            eprintln!("{context}: using {}", config.cluster_url.host().unwrap_or_default());
        }
        Ok(ClusterClient { context: context.to_owned(), client: Client::new(config)?, dry_run: self.dry_run })
    }
}

pub struct HostCluster {
    pub cluster: ClusterClient,
    /// The control plane's namespace.
    pub namespace: String,
}

pub struct ControlPlane {
    pub scope: Scope,
    /// Distinguishes this control plane from one of the same name in another host.
    pub uid: String,
}

impl HostCluster {
    pub fn key(&self, name: &str) -> Key {
        Key::new(&self.namespace, name)
    }

    pub async fn control_plane(&self) -> Result<ControlPlane> {
        let key = self.key(CONFIG_NAME);
        let Some(config) = self.cluster.get(&kinds::CONFIG, &key).await? else {
            bail!(
                "{} has no KubeFedConfig {key}; create a KubeFed in that namespace, or pass --kubefed-namespace",
                self.cluster.context
            );
        };
        let scope = serde_json::from_value(config["spec"]["scope"].clone());
        let scope = scope.with_context(|| format!("KubeFedConfig {key}: spec.scope"))?;
        Ok(ControlPlane { scope, uid: config["metadata"]["uid"].as_str().unwrap_or_default().to_owned() })
    }

    /// The KubeFedCluster `name`.
    pub async fn member(&self, name: &str) -> Result<Value> {
        let (key, context) = (self.key(name), &self.cluster.context);
        let member = self.cluster.get(&kinds::CLUSTER, &key).await?;
        member.with_context(|| format!("{context} has no KubeFedCluster {key}; `kubefedctl status` lists the members"))
    }

    /// A member other than `member` whose token is in this Secret.
    pub async fn other_user_of(&self, secret: &str, member: &str) -> Result<Option<String>> {
        let clusters = self.cluster.list(&kinds::CLUSTER, &self.namespace).await?;
        let users = clusters.iter().filter(|cluster| cluster["spec"]["secretRef"]["name"] == secret);
        Ok(users.map(|cluster| Key::of(cluster).name).find(|name| name != member))
    }

    /// The control plane's type configs. A malformed one is reported and skipped.
    pub async fn type_configs(&self) -> Result<Vec<FederatedTypeConfig>> {
        let read = |object: Value| {
            let key = Key::of(&object);
            serde_json::from_value(object)
                .inspect_err(|error| eprintln!("warning: FederatedTypeConfig {key}: {error}"))
                .ok()
        };
        Ok(self.cluster.list(&kinds::TYPE_CONFIG, &self.namespace).await?.into_iter().filter_map(read).collect())
    }
}
