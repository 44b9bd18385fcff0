//! `paddock-bundle`: makes, judges and publishes OLM bundles and catalogs, for any operator.

mod catalog;
mod generate;
mod judge;
mod publish;

use std::{
    fmt::Display,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::Result;
use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use serde_json::Value;

use super::output;
use crate::olm::{
    bundle::Bundle,
    finding::{Findings, Severity},
    image::{Registry, Transport},
};

/// Marks an argument as an image in a registry, where a folder could stand.
const IMAGE_PREFIX: &str = "docker://";

/// Package any Kubernetes operator for the Operator Lifecycle Manager (OLM)
#[derive(Parser)]
#[command(
    name = "paddock-bundle",
    version,
    after_help = "\
Examples:
  paddock-bundle generate --package package.yaml --manifests config/ --version 1.2.0 --out bundle
  paddock-bundle diff docker://example.com/team/widget-bundle:v1.1.0 bundle
  paddock-bundle push bundle example.com/team/widget-bundle:v1.2.0

Exit codes: 0 fine, 1 the input or the registry is at fault, 2 wrong usage."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Generate(Box<generate::Generate>),
    Validate(judge::Validate),
    Diff(judge::Diff),
    Build(publish::Build),
    Push(publish::Push),
    /// Write, check and build a file-based catalog
    #[command(subcommand, after_help = catalog::EXAMPLES)]
    Catalog(catalog::Catalog),
    Community(publish::Community),
    Templates(generate::Templates),
    Rules(judge::Rules),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(paddock-bundle completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
}

pub fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Generate(command) => command.run(),
        Command::Validate(command) => command.run(),
        Command::Diff(command) => command.run(),
        Command::Build(command) => command.run(),
        Command::Push(command) => command.run(),
        Command::Catalog(command) => command.run(),
        Command::Community(command) => command.run(),
        Command::Templates(command) => command.run(),
        Command::Rules(command) => command.run(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "paddock-bundle", &mut script);
            print(String::from_utf8_lossy(&script))
        }
    };
    output::exit(outcome)
}

#[derive(Args)]
#[command(next_help_heading = "Registry options")]
struct RegistryOptions {
    /// Speak HTTP to registries, without TLS
    #[arg(long)]
    plain_http: bool,
    /// Also trust this CA certificate (PEM)
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
}

impl RegistryOptions {
    fn connect(&self, image: &str) -> Result<Registry> {
        let transport = Transport { plain_http: self.plain_http, ca_file: self.ca_file.clone() };
        Registry::of(image.trim_start_matches(IMAGE_PREFIX), &transport)
    }

    /// Reads a bundle from a folder, or from `docker://IMAGE`.
    fn open(&self, source: &str) -> Result<Bundle> {
        Ok(match source.strip_prefix(IMAGE_PREFIX) {
            Some(image) => Bundle::parse(self.connect(image)?.pull()?.bundle_files(image)?)?,
            None => Bundle::read(Path::new(source))?,
        })
    }
}

#[derive(Args)]
struct OutputOptions {
    /// How to print the result
    #[arg(long, short, value_enum, default_value = "text", value_name = "FORMAT")]
    output: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

impl OutputOptions {
    fn report(&self, passed: bool, text: impl Display, json: Value) -> Result<ExitCode> {
        match self.output {
            Format::Text => print(text)?,
            Format::Json => print(format_args!("{json:#}"))?,
        };
        Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn print(result: impl Display) -> Result<ExitCode> {
    output::print(&format!("{}\n", result.to_string().trim_end()))?;
    Ok(ExitCode::SUCCESS)
}

fn tally(findings: &Findings) -> String {
    let count = |severity| match findings.count(severity) {
        1 => format!("1 {severity}"),
        count => format!("{count} {severity}s"),
    };
    format!("{}, {}", count(Severity::Error), count(Severity::Warning))
}
