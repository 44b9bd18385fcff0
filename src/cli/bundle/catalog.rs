//! The commands on a file-based catalog.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Result, ensure};
use clap::{Args, Subcommand, ValueEnum};
use serde_json::json;

use super::{
    catalog_edit::{Add, Deprecate, Promote, Remove, Render},
    registry::RegistryOptions,
    report::{OutputOptions, Report, print},
    review::Review,
};
use crate::olm::{
    catalog::{self, draw},
    image::{self, Image},
};

pub const EXAMPLES: &str = "\
Examples:
  paddock-bundle catalog add catalog bundle --image example.com/team/widget-bundle:v1.2.0
  paddock-bundle catalog promote catalog widget.v1.2.0 --channel stable
  paddock-bundle catalog graph catalog --output mermaid
  paddock-bundle catalog check catalog
  paddock-bundle catalog build catalog --base quay.io/operator-framework/opm:latest --out dist/catalog-image
  paddock-bundle push dist/catalog-image example.com/team/catalog:latest";

#[derive(Subcommand)]
pub enum Catalog {
    Add(Add),
    Render(Render),
    Remove(Remove),
    Promote(Promote),
    Deprecate(Deprecate),
    Graph(Graph),
    Check(Check),
    Build(Build),
}

impl Catalog {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Add(command) => command.run(),
            Self::Render(command) => command.run(),
            Self::Remove(command) => command.run(),
            Self::Promote(command) => command.run(),
            Self::Deprecate(command) => command.run(),
            Self::Graph(command) => command.run(),
            Self::Check(command) => command.run(),
            Self::Build(command) => command.run(),
        }
    }
}

/// Draw the upgrade graph of each channel
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Graph {
    /// The catalog's folder
    catalog: PathBuf,
    /// Draw only this package
    #[arg(long, value_name = "NAME")]
    package: Option<String>,
    /// Draw only this channel
    #[arg(long, value_name = "NAME")]
    channel: Option<String>,
    /// How to draw it
    #[arg(long, short, value_enum, default_value = "text", value_name = "FORMAT")]
    output: Drawing,
}

#[derive(Clone, Copy, ValueEnum)]
enum Drawing {
    Text,
    Mermaid,
}

impl Graph {
    fn run(self) -> Result<ExitCode> {
        let catalog = catalog::Catalog::parse(&catalog::read(&self.catalog)?)?;
        let graphs = draw::graphs(&catalog, self.package.as_deref(), self.channel.as_deref())?;
        print(match self.output {
            Drawing::Text => draw::text(&graphs),
            Drawing::Mermaid => draw::mermaid(&graphs),
        })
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
        let review = Review { findings, accepted: Vec::new() };
        let (summary, json) =
            (format!("{name}: {}", review.tally()), json!({"catalog": name, "valid": review.passed()}));
        self.output.report(Report::new(review, summary, json))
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
        let warnings = catalog::check(&files).refuse_errors(&self.catalog.display().to_string())?;
        ensure!(warnings.0.iter().all(|it| it.rule != catalog::rules::EMPTY), "{} is empty", self.catalog.display());
        let base = match image::is_layout(Path::new(&self.base)) {
            true => Image::load(Path::new(&self.base))?,
            false => self.registry.connect(&self.base)?.pull()?,
        };
        let image = Image::of_catalog(&files, base)?;
        image.save(&self.out)?;
        print(image.digest())
    }
}
