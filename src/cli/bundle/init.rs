//! `init`.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result};
use clap::Args;

use super::{
    registry::{IMAGE_PREFIX, RegistryOptions},
    report::print,
};
use crate::{
    olm::{generate::PACKAGE_FILE, init},
    yaml,
};

/// Write a package file from an existing bundle, a CSV base or a Helm chart
#[derive(Args)]
#[command(after_help = "\
Examples:
  paddock-bundle init bundle
  paddock-bundle init config/manifests/bases/widget.clusterserviceversion.yaml
  paddock-bundle init charts/widget --out olm/package.yaml
  paddock-bundle init docker://example.com/team/widget-bundle:v1.2.0 --manifests config")]
pub struct Init {
    /// A bundle's folder or docker://IMAGE, a CSV, or a chart's folder or Chart.yaml
    source: String,
    /// The package file; its icon goes beside it, and no file is overwritten
    #[arg(long, value_name = "FILE", default_value = PACKAGE_FILE)]
    out: PathBuf,
    /// Also write a bundle's objects, Deployments, roles and webhooks to this folder, as plain manifests
    #[arg(long, value_name = "DIR")]
    manifests: Option<PathBuf>,
    #[command(flatten)]
    registry: RegistryOptions,
}

impl Init {
    pub fn run(self) -> Result<ExitCode> {
        let (path, chart) = (Path::new(&self.source), Path::new(&self.source).join("Chart.yaml"));
        let is_bundle = self.source.starts_with(IMAGE_PREFIX) || path.is_dir() && !chart.exists();
        let bundle = is_bundle.then(|| self.registry.open(&self.source)).transpose()?;
        let start = match &bundle {
            Some(bundle) => init::from_bundle(bundle)?,
            None => init::from_document(&yaml::read_one(if path.is_dir() { &chart } else { path })?)?,
        };
        let mut changes = start.files(&self.out);
        if let Some(folder) = &self.manifests {
            let bundle =
                bundle.context("--manifests needs a whole bundle; a CSV base or a chart has manifests already")?;
            changes.written.extend(init::manifests(&bundle, folder).written);
        }
        init::require_new(&changes)?;
        changes.apply()?;
        for note in &start.notes {
            eprintln!("{}: warning: {}", note.location, note.message);
        }
        let (package, manifests) = (self.out.to_string_lossy(), self.manifests.as_deref().map(Path::to_string_lossy));
        let mut next =
            vec!["generate", "--package", &package, "--manifests", manifests.as_deref().unwrap_or("MANIFESTS")];
        match start.release_flags.is_empty() {
            true => next.extend(["--version", "VERSION"]),
            false => next.extend(start.release_flags.iter().map(String::as_str)),
        }
        print(format_args!("Wrote {package}. Next:\n  paddock-bundle {} --out bundle", shell_words::join(next)))
    }
}
