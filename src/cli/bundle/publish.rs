//! `build`, `push` and `community`. They all refuse a bundle that has errors.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::Result;
use clap::Args;

use super::{
    gate::{AcceptOption, Purpose},
    registry::RegistryOptions,
    report::print,
};
use crate::olm::{
    bundle::Bundle,
    community::{self, OnConflict},
    image::{self, Image},
};

fn valid_bundle(folder: &Path, accept: &AcceptOption) -> Result<Bundle> {
    let bundle = Bundle::read(folder)?;
    accept.require_valid([(&bundle, Purpose::Publishing)])?;
    Ok(bundle)
}

/// Build a bundle's image, with no container engine, and print its digest
#[derive(Args)]
#[command(after_help = "Example:\n  paddock-bundle build bundle --out dist/bundle-image")]
pub struct Build {
    /// The bundle's folder
    bundle: PathBuf,
    /// The folder for the image, in the OCI image layout
    #[arg(long, value_name = "OCI_DIR")]
    out: PathBuf,
    #[command(flatten)]
    accept: AcceptOption,
}

impl Build {
    pub fn run(self) -> Result<ExitCode> {
        let image = Image::of_bundle(&valid_bundle(&self.bundle, &self.accept)?)?;
        image.save(&self.out)?;
        print(image.digest())
    }
}

/// Push a bundle or a built image, and print its reference by digest
#[derive(Args)]
#[command(after_help = "\
Examples:
  paddock-bundle push bundle example.com/team/widget-bundle:v1.2.0
  paddock-bundle push dist/catalog-image localhost:5000/catalog:latest --plain-http

The login comes from DOCKER_AUTH_CONFIG, REGISTRY_AUTH_FILE or DOCKER_CONFIG, else from Podman's
auth.json or Docker's config.json, and the credential helpers that they name.")]
pub struct Push {
    /// A bundle's folder, or the --out of `build` or `catalog build`
    dir: PathBuf,
    /// Where to push it
    #[arg(value_name = "REF")]
    image: String,
    #[command(flatten)]
    accept: AcceptOption,
    #[command(flatten)]
    registry: RegistryOptions,
}

impl Push {
    pub fn run(self) -> Result<ExitCode> {
        let image = match image::is_layout(&self.dir) {
            true => Image::load(&self.dir)?,
            false => Image::of_bundle(&valid_bundle(&self.dir, &self.accept)?)?,
        };
        print(self.registry.connect(&self.image)?.push(&image)?)
    }
}

/// Lay a bundle out for a pull request to OperatorHub's community-operators
#[derive(Args)]
#[command(
    after_help = "Example:\n  paddock-bundle community bundle --out ../community-operators --reviewer GITHUB_USER"
)]
pub struct Community {
    /// The bundle's folder
    bundle: PathBuf,
    /// Your checkout of community-operators
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// A GitHub user who may approve changes to a new package; may be repeated
    #[arg(long, value_name = "USER")]
    reviewer: Vec<String>,
    /// Replace a different bundle of the same version
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    accept: AcceptOption,
}

impl Community {
    pub fn run(self) -> Result<ExitCode> {
        let bundle = valid_bundle(&self.bundle, &self.accept)?;
        let on_conflict = if self.replace { OnConflict::Replace } else { OnConflict::Refuse };
        let folder = community::lay_out(&bundle, &self.out, &self.reviewer, on_conflict)?;
        let (package, version) = (bundle.package(), bundle.version()?);
        eprintln!(
            "Now, in the checkout: git add operators/{package} && git commit -s -m 'operator {package} ({version})'"
        );
        print(folder.display())
    }
}
