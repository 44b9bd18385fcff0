//! `generate`, and the templates that it uses.

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Result, ensure};
use clap::Args;
use semver::Version;

use super::{gate::AcceptOption, registry::RegistryOptions, report::print};
use crate::olm::{
    generate::{self, ImageOverride, LOCK_FILE, Lookup, OWN_VERSION, Pinning, Release, Request, templates},
    range::Range,
    tree::Changes,
    validate,
    version::{BundleVersion, ReleaseNumber},
};

/// Render a bundle from an operator's manifests and a package file
#[derive(Args)]
#[command(after_help = "\
Examples:
  paddock-bundle generate --package package.yaml --manifests config/ --version 1.2.0 --out bundle
  kustomize build config/default | paddock-bundle generate --package package.yaml --manifests - \\
      --version 1.3.0 --replaces 1.2.0 --image example.com/team/widget:1.3.0 --out bundle

A minimal package file:
  name: widget
  provider: {name: Example}")]
pub struct Generate {
    /// The package file
    #[arg(long, value_name = "FILE")]
    package: PathBuf,
    /// A folder or file of manifests, or - for standard input; may be repeated
    #[arg(long, value_name = "PATH", required = true)]
    manifests: Vec<PathBuf>,
    /// The version of this release, such as 1.2.0
    #[arg(long, value_parser = version)]
    version: Version,
    /// The build number for a rebuild of the same version, written to spec.release
    #[arg(long, value_name = "NUMBER")]
    release: Option<ReleaseNumber>,
    /// The bundle's folder
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Replace the operator's image, or any other image with OLD=NEW; may be repeated
    #[arg(long, value_name = "[OLD=]NEW")]
    image: Vec<ImageOverride>,
    /// Name every image by digest, and label the CSV with the architectures of its images
    #[arg(long)]
    pin: bool,
    /// Like --pin, but also look up the tags that are already in the lock file
    #[arg(long, conflicts_with = "check")]
    repin: bool,
    /// Where --pin keeps the digests [default: images.lock.yaml beside the package file]
    #[arg(long, value_name = "FILE")]
    lock: Option<PathBuf>,
    /// The channels of this release, instead of the package file's
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    channels: Vec<String>,
    /// The package's default channel, instead of the package file's
    #[arg(long, value_name = "NAME")]
    default_channel: Option<String>,
    /// The version, or CSV, that this release replaces
    #[arg(long, value_name = "VERSION")]
    replaces: Option<String>,
    /// The versions, or CSVs, that this release skips
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    skips: Vec<String>,
    /// The versions that upgrade straight to this one, such as '>=1.0.0 <VERSION'
    #[arg(long, value_name = "RANGE", value_parser = skip_range)]
    skip_range: Option<String>,
    /// A folder of Handlebars templates that override the built-in ones
    #[arg(long, value_name = "DIR")]
    templates: Option<PathBuf>,
    /// Also write a Dockerfile for the bundle's image
    #[arg(long, value_name = "FILE")]
    dockerfile: Option<PathBuf>,
    /// Write nothing, and fail if the files on disk differ
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    accept: AcceptOption,
    #[command(flatten)]
    registry: RegistryOptions,
}

fn version(text: &str) -> Result<Version, String> {
    text.trim_start_matches('v').parse().map_err(|_| "write a semantic version, such as 1.2.0".to_owned())
}

/// An empty range disables the one in the package file.
fn skip_range(text: &str) -> Result<String, String> {
    if !text.is_empty() {
        text.replace(OWN_VERSION, "1.0.0").parse::<Range>()?;
    }
    Ok(text.to_owned())
}

impl Generate {
    pub fn run(self) -> Result<ExitCode> {
        let acceptances = self.accept.read()?;
        let pinning = (self.pin || self.repin || self.lock.is_some()).then(|| Pinning {
            lock: self.lock.unwrap_or_else(|| self.package.with_file_name(LOCK_FILE)),
            lookup: match (self.check, self.repin) {
                (true, _) => Lookup::None,
                (false, true) => Lookup::All,
                (false, false) => Lookup::Unlocked,
            },
            transport: self.registry.transport(),
        });
        let release = Release {
            version: BundleVersion { version: self.version, release: self.release },
            channels: self.channels,
            default_channel: self.default_channel,
            replaces: self.replaces,
            skips: self.skips,
            skip_range: self.skip_range,
        };
        let Self { package, manifests, templates, image: images, out, dockerfile, .. } = self;
        let request = Request { package, manifests, templates, images, pinning, release, out, dockerfile };
        let generated = generate::generate(&request, &acceptances)?;
        for note in &generated.notes {
            eprintln!("{}: warning: {}", note.location, note.message);
        }
        eprint!("{}{}", generated.warnings, acceptances.unused(validate::rules::ALL));

        let (name, out, changes) = (&generated.name, request.out.display(), &generated.changes);
        if !self.check {
            changes.apply()?;
            return print(format_args!("Wrote {name} to {out}"));
        }
        for (path, wanted) in &changes.written {
            match crate::yaml::read_bytes(path) {
                Ok(found) => print(format_args!("{}:{}: differs", path.display(), first_difference(&found, wanted)))?,
                Err(_) => print(format_args!("{}: is missing", path.display()))?,
            };
        }
        for path in &changes.removed {
            print(format_args!("{}: is left over", path.display()))?;
        }
        ensure!(changes.is_empty(), "{out} is stale; generate it again without --check");
        print(format_args!("{out} is up to date"))
    }
}

fn first_difference(one: &[u8], other: &[u8]) -> usize {
    1 + one.iter().zip(other).take_while(|(one, other)| one == other).filter(|(byte, _)| **byte == b'\n').count()
}

/// Write the built-in templates to a folder, to edit them for --templates
#[derive(Args)]
#[command(after_help = "Example:\n  paddock-bundle templates --out templates")]
pub struct Templates {
    /// The folder; it must not already contain any of the templates
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

impl Templates {
    pub fn run(self) -> Result<ExitCode> {
        let mut changes = Changes::default();
        for (name, text) in templates::BUILT_IN {
            let path = self.out.join(name);
            ensure!(!path.exists(), "{} exists; remove it, or name another folder", path.display());
            changes.written.push((path, text.into()));
        }
        changes.apply()?;
        print(format_args!("Wrote {} templates to {}", changes.written.len(), self.out.display()))
    }
}
