//! `paddock-bundle`: generates, validates and publishes OLM bundles and catalogs, for any operator.

mod annotate;
mod catalog;
mod catalog_edit;
mod edges;
mod gate;
mod generate;
mod init;
mod judge;
mod publish;
mod registry;
mod report;
mod review;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use self::report::print;
use super::output;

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

Exit codes: 0 success, 1 invalid input or a registry error, 2 wrong usage."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Init(init::Init),
    Generate(Box<generate::Generate>),
    Validate(judge::Validate),
    Diff(judge::Diff),
    Build(publish::Build),
    Push(publish::Push),
    /// Create, edit, check and build a file-based catalog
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
        Command::Init(command) => command.run(),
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
