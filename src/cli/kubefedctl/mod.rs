//! `kubefedctl`: joins clusters and federates types and objects, with the verbs and flags of upstream's tool.

mod account;
mod cleanup;
mod cluster_client;
mod confirm;
mod convert;
mod cordon;
mod disable;
mod discovery;
mod enable;
mod federate;
mod host;
mod join;
mod leader;
mod manifest;
mod member_args;
mod object;
mod orphaning;
mod output;
mod rollout;
mod rotate;
mod status;
mod token;
mod unjoin;
mod wait;

use std::process::ExitCode;

use clap::builder::BoolishValueParser;
use clap::{ArgAction, CommandFactory, FromArgMatches, Parser, Subcommand};

use self::output::print;
use crate::api::kubefed::core::Cordon;

/// Manages a KubeFed control plane: its member clusters, its types and its federated objects.
#[derive(Parser)]
#[command(name = "kubefedctl", args_override_self = true)]
struct Cli {
    #[command(subcommand)]
    verb: Verb,
    #[command(flatten, next_help_heading = "Common options")]
    common: host::Options,
}

#[derive(Subcommand)]
enum Verb {
    /// Make a cluster a member of the federation
    Join(join::Join),
    /// Remove a cluster from the federation, keeping the objects that were propagated to it
    Unjoin(unjoin::Unjoin),
    /// Replace a member's token, and revoke the old one
    Rotate(rotate::Rotate),
    /// Stop placing new workloads and additional replicas in a member
    Cordon(cordon::MemberName),
    /// Cordon a member, and move its scheduled replicas out as their replacements become ready
    Drain(cordon::Drain),
    /// Put a cordoned or drained member back in service
    Uncordon(cordon::MemberName),
    /// Start propagating a type
    Enable(enable::Enable),
    /// Stop propagating a type, keeping its copies in the members
    Disable(disable::Disable),
    /// Create a federated object from an ordinary one
    Federate(federate::Federate),
    /// Choose whether deleting a federated object keeps its copies
    #[command(subcommand)]
    OrphaningDeletion(orphaning::Orphaning),
    /// Show the members, and the state of each federated object in each of them
    Status(status::Status),
    /// Wait until every copy is up to date and healthy
    Wait(wait::Wait),
    /// Follow, pause, resume or undo a staged rollout
    #[command(subcommand)]
    Rollout(rollout::Rollout),
    /// Allow the deletion of guarded copies in a member that their placement no longer selects
    ConfirmDeletion(confirm::ConfirmDeletion),
    /// Print the version
    Version,
    /// Print a shell's completion script
    Completion { shell: clap_complete::Shell },
}

pub fn main() -> ExitCode {
    let cli =
        Cli::from_arg_matches(&with_go_booleans(Cli::command()).get_matches()).unwrap_or_else(|error| error.exit());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let outcome = runtime.map_err(Into::into).and_then(|runtime| runtime.block_on(run(cli)));
    super::output::exit(outcome.map(|()| ExitCode::SUCCESS))
}

async fn run(Cli { verb, common }: Cli) -> anyhow::Result<()> {
    match verb {
        Verb::Join(join) => join.run(&common).await,
        Verb::Unjoin(unjoin) => unjoin.run(&common).await,
        Verb::Rotate(rotate) => rotate.run(&common).await,
        Verb::Cordon(member) => member.set(&common, Cordon::Cordoned).await.map(drop),
        Verb::Drain(drain) => drain.run(&common).await,
        Verb::Uncordon(member) => member.set(&common, Cordon::Open).await.map(drop),
        Verb::Enable(enable) => enable.run(&common).await,
        Verb::Disable(disable) => disable.run(&common).await,
        Verb::Federate(federate) => federate.run(&common).await,
        Verb::OrphaningDeletion(orphaning) => orphaning.run(&common).await,
        Verb::Status(status) => status.run(&common).await,
        Verb::Wait(wait) => wait.run(&common).await,
        Verb::Rollout(rollout) => rollout.run(&common).await,
        Verb::ConfirmDeletion(confirm) => confirm.run(&common).await,
        Verb::Version => print(&format!("kubefedctl version: v{}\n", env!("CARGO_PKG_VERSION"))),
        Verb::Completion { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "kubefedctl", &mut script);
            print(&String::from_utf8_lossy(&script))
        }
    }
}

/// Lets every switch take `=true` or `=false`, as scripts written for a Go program pass them.
fn with_go_booleans(command: clap::Command) -> clap::Command {
    command.mut_subcommands(with_go_booleans).mut_args(|flag| match flag.get_action() {
        ArgAction::SetTrue => {
            let default = if flag.get_default_values().is_empty() { "false" } else { "true" };
            let flag = flag.action(ArgAction::Set).value_parser(BoolishValueParser::new()).value_name("BOOL");
            flag.num_args(0..=1)
                .require_equals(true)
                .default_value(default)
                .default_missing_value("true")
                .hide_possible_values(true)
        }
        _ => flag,
    })
}
