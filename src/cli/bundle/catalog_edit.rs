//! The commands that change a catalog. None writes anything unless the result is valid.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result};
use clap::Args;
use rayon::prelude::*;

use super::{
    edges::EdgesOption,
    gate::{AcceptOption, Purpose},
    registry::{IMAGE_PREFIX, RegistryOptions},
    report::print,
};
use crate::olm::{
    catalog::{
        self, Catalog, Release,
        template::{Bundles, Template},
    },
    tree::Tree,
};

fn edit<T>(folder: &Path, change: impl FnOnce(&mut Catalog) -> Result<T>) -> Result<T> {
    let old = if folder.exists() { catalog::read(folder)? } else { Tree::new(folder) };
    let mut catalog = Catalog::parse(&old)?;
    let outcome = change(&mut catalog)?;
    let new = catalog.files();
    catalog::check(&new).refuse_errors("nothing was written, as the resulting catalog")?;
    new.changes_from(&old).apply()?;
    Ok(outcome)
}

/// Add bundles to a catalog, or start one; nothing is written unless the result is valid
#[derive(Args)]
#[command(after_help = "\
Examples:
  paddock-bundle catalog add catalog bundle --image example.com/team/widget-bundle:v1.2.0
  paddock-bundle catalog add catalog releases/*/ --edges semver --image 'example.com/team/{package}-bundle:v{version}'
  paddock-bundle catalog add catalog docker://example.com/team/widget-bundle:v1.3.0")]
pub struct Add {
    /// The catalog's folder
    catalog: PathBuf,
    /// Bundles: folders, or docker://IMAGE
    #[arg(required = true)]
    bundles: Vec<String>,
    /// The image that clusters pull for each bundle given as a folder; {package} and {version} are filled in
    #[arg(long, value_name = "REF")]
    image: Option<String>,
    #[command(flatten)]
    edges: EdgesOption,
    #[command(flatten)]
    accept: AcceptOption,
    #[command(flatten)]
    registry: RegistryOptions,
}

impl Add {
    pub fn run(self) -> Result<ExitCode> {
        let releases: Vec<Release> =
            self.bundles.par_iter().map(|source| self.release(source)).collect::<Result<_>>()?;
        self.accept.require_valid(releases.iter().map(|release| (&release.bundle, Purpose::Catalog(release.edges))))?;
        for warning in edit(&self.catalog, |catalog| catalog.add(&releases))? {
            eprintln!("warning: {warning}");
        }
        let added = |Release { bundle, image, .. }: &Release| {
            format!("Added {} ({image}) to {}", bundle.csv.name(), self.catalog.display())
        };
        print(releases.iter().map(added).collect::<Vec<_>>().join("\n"))
    }

    fn release(&self, source: &str) -> Result<Release> {
        let bundle = self.registry.open(source)?;
        let image = source.strip_prefix(IMAGE_PREFIX).or(self.image.as_deref());
        let image = image.with_context(|| format!("say with --image where clusters will pull {source} from"))?;
        // A tag cannot hold the + of build metadata.
        let version = bundle.version()?.to_string().replace('+', "-");
        let image = image.replace("{package}", bundle.package()).replace("{version}", &version);
        Ok(Release { edges: self.edges.of(&bundle)?, bundle, image })
    }
}

/// Render opm's basic or semver templates into a catalog, replacing its entries for those packages
#[derive(Args)]
#[command(after_help = "Example:\n  paddock-bundle catalog render catalog-templates/semver.yaml --out catalog")]
pub struct Render {
    /// Templates, with the schema olm.template.basic or olm.semver
    #[arg(required = true)]
    templates: Vec<PathBuf>,
    /// The catalog's folder; without it, the catalog is printed
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    registry: RegistryOptions,
}

impl Render {
    pub fn run(self) -> Result<ExitCode> {
        let mut blobs = Vec::new();
        for path in &self.templates {
            let template = Template::read(path)?;
            let pull = |image: &str| Ok((image.to_owned(), self.registry.open(&format!("{IMAGE_PREFIX}{image}"))?));
            let bundles: Result<Bundles> = template.images().into_par_iter().map(pull).collect();
            blobs.extend(
                bundles.and_then(|bundles| template.render(&bundles)).with_context(|| path.display().to_string())?,
            );
        }
        let Some(folder) = &self.out else {
            let mut catalog = Catalog::parse(&Tree::new("<rendered>"))?;
            catalog.replace_packages(blobs);
            let files = catalog.files();
            catalog::check(&files).refuse_errors("the rendered catalog")?;
            return print(
                files.files.values().map(|text| String::from_utf8_lossy(text)).collect::<Vec<_>>().join("---\n"),
            );
        };
        edit(folder, |catalog| {
            catalog.replace_packages(blobs);
            Ok(())
        })?;
        print(format_args!("Rendered the templates to {}", folder.display()))
    }
}

/// Remove bundles, a channel or a package; installations of a removed bundle can still upgrade
#[derive(Args)]
#[command(after_help = "\
Examples:
  paddock-bundle catalog remove catalog widget.v1.1.0
  paddock-bundle catalog remove catalog widget.v1.1.0 --channel stable
  paddock-bundle catalog remove catalog widget --channel alpha")]
pub struct Remove {
    /// The catalog's folder
    catalog: PathBuf,
    /// Bundles, by the names of their CSVs, or packages
    #[arg(required = true)]
    names: Vec<String>,
    /// Remove bundles from this channel only, or this channel from a package
    #[arg(long, value_name = "NAME")]
    channel: Option<String>,
}

impl Remove {
    pub fn run(self) -> Result<ExitCode> {
        let channel = self.channel.as_deref();
        edit(&self.catalog, |catalog| {
            self.names.iter().try_for_each(|name| catalog.remove(&catalog.find(name, channel)?, channel))
        })?;
        let place = channel.map(|channel| format!("channel {channel} of ")).unwrap_or_default();
        print(format_args!("Removed {} from {place}{}", self.names.join(", "), self.catalog.display()))
    }
}

/// Add bundles to another channel, ordered by version
#[derive(Args)]
#[command(after_help = "Example:\n  paddock-bundle catalog promote catalog widget.v1.2.0 --channel stable")]
pub struct Promote {
    /// The catalog's folder
    catalog: PathBuf,
    /// Bundles, by the names of their CSVs
    #[arg(required = true)]
    bundles: Vec<String>,
    /// The channel; it is created if it does not exist
    #[arg(long, alias = "to", value_name = "NAME")]
    channel: String,
    /// Also make it the package's default channel
    #[arg(long)]
    default: bool,
}

impl Promote {
    pub fn run(self) -> Result<ExitCode> {
        edit(&self.catalog, |catalog| {
            for name in &self.bundles {
                let bundle = catalog.find(name, None)?;
                catalog.promote(&bundle, &self.channel)?;
                if self.default {
                    catalog.set_default_channel(&bundle, &self.channel);
                }
            }
            Ok(())
        })?;
        print(format_args!("Promoted {} to channel {}", self.bundles.join(", "), self.channel))
    }
}

/// Mark a bundle, a channel or a package as deprecated; OLM shows the message to those who use it
#[derive(Args)]
#[command(after_help = "\
Examples:
  paddock-bundle catalog deprecate catalog widget.v1.1.0 --message 'Loses data; upgrade to 1.1.1.'
  paddock-bundle catalog deprecate catalog widget --channel alpha --message 'Move to the channel fast.'
  paddock-bundle catalog deprecate catalog widget.v1.1.0 --undo")]
pub struct Deprecate {
    /// The catalog's folder
    catalog: PathBuf,
    /// A bundle, by the name of its CSV, or a package
    name: String,
    /// Deprecate this channel of the package
    #[arg(long, value_name = "NAME")]
    channel: Option<String>,
    /// The message that tells users what to do
    #[arg(long, value_name = "TEXT", required_unless_present = "undo")]
    message: Option<String>,
    /// Remove the deprecation
    #[arg(long, conflicts_with = "message")]
    undo: bool,
}

impl Deprecate {
    pub fn run(self) -> Result<ExitCode> {
        let target = edit(&self.catalog, |catalog| {
            let target = catalog.find(&self.name, self.channel.as_deref())?;
            match &self.message {
                Some(message) => catalog.deprecate(&target, message)?,
                None => catalog.undeprecate(&target)?,
            }
            Ok(target)
        })?;
        print(format_args!("The {target} is {} deprecated", if self.undo { "no longer" } else { "now" }))
    }
}
