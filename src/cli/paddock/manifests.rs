//! `paddock manifests`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;

use crate::cli::output;
use crate::controllers::declaration::Package;
use crate::install::{self, Install};
use crate::yaml;

/// Print everything that an install needs
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  paddock manifests --image registry.example.com/paddock:0.1.0 | kubectl apply --server-side -f -\n  paddock manifests --package paddock-kubefed --out manifests/paddock-kubefed\n  paddock manifests --image registry.example.com/paddock:0.1.0 --chart charts/paddock"
)]
pub struct Manifests {
    /// What to install
    #[arg(long, default_value = "paddock")]
    package: Package,
    /// The operator's own namespace
    #[arg(long, short, default_value = install::DEFAULT_NAMESPACE, value_parser = namespace)]
    namespace: String,
    /// Where the admin's ConfigMap cdtarget-ports is; it must exist [default: --namespace]
    #[arg(long, value_name = "NAMESPACE", value_parser = namespace)]
    policy_namespace: Option<String>,
    /// Serve only these namespaces, with rights only in them
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = namespace)]
    watch_namespace: Vec<String>,
    /// With false, the operator never creates the policy or a token Secret, and gets no permission to do so
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_value = "true", default_missing_value = "true", action = clap::ArgAction::Set)]
    create_defaults: bool,
    /// Whether the operator may request service accounts' tokens and write Secrets, as spec.workloadIdentity needs
    /// [default: as --create-defaults]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    workload_identity: Option<bool>,
    /// With paddock-kubefed: further namespaces that may hold a KubeFed of scope Cluster or a KubeFedWebHook
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = namespace)]
    trusted_namespace: Vec<String>,
    /// The operator's image
    #[arg(long, default_value = concat!("paddock:", env!("CARGO_PKG_VERSION")))]
    image: String,
    /// The image of agents whose CDTarget names none: paddock-agent, or one built on it [default: --image with -agent after its name]
    #[arg(long, value_name = "IMAGE")]
    agent_image: Option<String>,
    /// Print only the CustomResourceDefinitions, or everything except them and the namespace
    #[arg(long, value_name = "PART", conflicts_with = "out")]
    only: Option<Part>,
    /// Write a folder with a kustomization instead
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Write a Helm chart instead, with --image and --agent-image as its defaults; the other settings are its values
    #[arg(long, value_name = "DIR", conflicts_with_all = [
        "out", "only", "reference", "namespace", "policy_namespace", "watch_namespace", "create_defaults",
        "workload_identity", "trusted_namespace",
    ])]
    chart: Option<PathBuf>,
    /// Print the API reference and the permissions as Markdown instead
    #[arg(long, conflicts_with_all = ["out", "only"])]
    reference: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Part {
    Crds,
    Operator,
}

impl Manifests {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        let install = Install {
            package: self.package,
            policy_namespace: self.policy_namespace.unwrap_or_else(|| self.namespace.clone()),
            namespace: self.namespace,
            create_defaults: self.create_defaults,
            workload_identity: self.workload_identity.unwrap_or(self.create_defaults),
            watched: self.watch_namespace.into_iter().collect(),
            trusted: self.trusted_namespace.into_iter().collect(),
            agent_image: self.agent_image.unwrap_or_else(|| install::agent_image_beside(&self.image)),
            image: self.image,
        };
        if let Some(folder) = &self.out {
            write_files(folder, install::kustomization(&install))?;
        } else if let Some(folder) = &self.chart {
            write_files(folder, install::chart(&install))?;
        } else if self.reference {
            output::print(&install::reference(self.package))?;
        } else {
            let objects: Vec<_> = install.files().into_iter().flat_map(|(_, objects)| objects).collect();
            let chosen = objects.iter().filter(|object| match self.only {
                None => true,
                Some(Part::Crds) => object["kind"] == "CustomResourceDefinition",
                Some(Part::Operator) => object["kind"] != "CustomResourceDefinition" && object["kind"] != "Namespace",
            });
            output::print(&yaml::to_stream(chosen))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn write_files(folder: &Path, files: Vec<(&str, String)>) -> anyhow::Result<()> {
    for (name, text) in files {
        let path = folder.join(name);
        let written =
            std::fs::create_dir_all(path.parent().unwrap_or(folder)).and_then(|()| std::fs::write(&path, text));
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

fn namespace(text: &str) -> Result<String, &'static str> {
    let rule = "a namespace has up to 63 lower-case letters, digits and dashes";
    crate::api::names::is_label(text).then(|| text.to_owned()).ok_or(rule)
}
