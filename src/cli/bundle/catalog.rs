//! `catalog add`, `catalog check` and `catalog build`.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use serde_json::json;

use super::{
    registry::{IMAGE_PREFIX, RegistryOptions},
    report::{OutputOptions, Report, print, tally},
};
use crate::olm::{
    catalog,
    image::{self, Image},
    tree::Tree,
    validate,
};

pub const EXAMPLES: &str = "\
Examples:
  paddock-bundle catalog add catalog bundle --image example.com/team/widget-bundle:v1.2.0
  paddock-bundle catalog add catalog releases/* --image 'example.com/team/{package}-bundle:v{version}'
  paddock-bundle catalog add catalog docker://example.com/team/widget-bundle:v1.3.0
  paddock-bundle catalog check catalog
  paddock-bundle catalog build catalog --base quay.io/operator-framework/opm:latest --out dist/catalog-image
  paddock-bundle push dist/catalog-image example.com/team/catalog:latest";

#[derive(Subcommand)]
pub enum Catalog {
    Add(Add),
    Check(Check),
    Build(Build),
}

impl Catalog {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Add(command) => command.run(),
            Self::Check(command) => command.run(),
            Self::Build(command) => command.run(),
        }
    }
}

/// Add bundles to a catalog, or start one; nothing is written unless the result is valid
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Add {
    /// The catalog's folder
    catalog: PathBuf,
    /// Bundles: folders, or docker://IMAGE
    #[arg(required = true)]
    bundles: Vec<String>,
    /// Where clusters pull the bundles that are folders; {package} and {version} are filled in
    #[arg(long, value_name = "REF")]
    image: Option<String>,
    #[command(flatten)]
    registry: RegistryOptions,
}

impl Add {
    fn run(self) -> Result<ExitCode> {
        let mut releases = Vec::new();
        for source in &self.bundles {
            let bundle = self.registry.open(source)?;
            validate::require_valid(&bundle)?;
            let image = source.strip_prefix(IMAGE_PREFIX).or(self.image.as_deref());
            let image = image.with_context(|| format!("say with --image where clusters will pull {source} from"))?;
            let image =
                image.replace("{package}", bundle.package()).replace("{version}", &bundle.version()?.to_string());
            releases.push(catalog::Release { bundle, image });
        }
        let old = if self.catalog.exists() { catalog::read(&self.catalog)? } else { Tree::new(&self.catalog) };
        let new = catalog::add(&old, &releases)?;
        catalog::check(&new).refuse_errors("nothing was written, as the resulting catalog")?;
        new.changes_from(&old).apply()?;
        let added = |catalog::Release { bundle, image }: &catalog::Release| {
            format!("Added {} ({image}) to {}", bundle.csv.name(), self.catalog.display())
        };
        print(releases.iter().map(added).collect::<Vec<_>>().join("\n"))
    }
}

/// Check a catalog and its upgrade graph: one head per channel, and no stranded version
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Check {
    /// The catalog's folder
    catalog: PathBuf,
    #[command(flatten)]
    output: OutputOptions,
}

impl Check {
    fn run(self) -> Result<ExitCode> {
        let (findings, name) = (catalog::check(&catalog::read(&self.catalog)?), self.catalog.display().to_string());
        let valid = !findings.has_errors();
        let text = format!("{findings}{name}: {}", tally(&findings));
        let json = json!({"catalog": name, "valid": valid, "findings": findings});
        self.output.report(Report { passed: valid, text, json })
    }
}

/// Build a catalog's image on an opm base, with no container engine, and print its digest
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Build {
    /// The catalog's folder
    catalog: PathBuf,
    /// An image with /bin/opm: in a registry, or a folder in the OCI image layout
    #[arg(long, value_name = "REF")]
    base: String,
    /// The folder for the image, in the OCI image layout
    #[arg(long, value_name = "OCI_DIR")]
    out: PathBuf,
    #[command(flatten)]
    registry: RegistryOptions,
}

impl Build {
    fn run(self) -> Result<ExitCode> {
        let files = catalog::read(&self.catalog)?;
        catalog::check(&files).refuse_errors(&self.catalog.display().to_string())?;
        let base = match image::is_layout(Path::new(&self.base)) {
            true => Image::load(Path::new(&self.base))?,
            false => self.registry.connect(&self.base)?.pull()?,
        };
        let image = Image::of_catalog(&files, base)?;
        image.save(&self.out)?;
        print(image.digest())
    }
}
