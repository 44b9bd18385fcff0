//! `paddock`: the operator, and the commands that people run beside it.

mod advice;
mod by_gateway;
mod cluster;
mod connections;
mod daemon;
mod destination;
mod doctor;
mod explain;
mod format;
mod gateway;
mod impact;
mod judge;
mod manifests;
mod overview;
mod pod_template;
mod policy_files;
mod probe;
#[cfg(test)]
mod properties;
mod reach;
mod render;
mod rules;
mod run;
mod service_facts;
mod status;
mod suggest;
mod who_can;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use super::output;

/// Runs Azure Pipelines agents that reach only what their team lists and the admin allows.
#[derive(Parser)]
#[command(name = "paddock", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Run),
    Gateway(gateway::Gateway),
    Manifests(manifests::Manifests),
    Doctor(doctor::Doctor),
    #[command(hide = true)]
    Probe(probe::Probe),
    Render(render::Render),
    Status(status::Status),
    Explain(explain::Explain),
    WhoCan(who_can::WhoCan),
    Connections(connections::Connections),
    Suggest(suggest::Suggest),
    /// Print a completion script for a shell
    Completions {
        shell: clap_complete::Shell,
    },
}

/// The `paddock` program.
pub fn main() -> ExitCode {
    output::exit(execute(Arguments::parse().command))
}

fn execute(command: Command) -> anyhow::Result<ExitCode> {
    // The work is mostly waiting for API servers. Two threads keep memory flat on a node with a hundred cores.
    let runtime = || tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    match command {
        Command::Run(run) => runtime()?.block_on(run.execute()),
        // On two cores a second thread makes the gateway no faster. More replicas use more cores.
        Command::Gateway(gateway) => {
            tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(gateway.execute())
        }
        Command::Connections(connections) => runtime()?.block_on(connections.execute()),
        Command::Suggest(suggest) => runtime()?.block_on(suggest.execute()),
        Command::Manifests(manifests) => manifests.execute(),
        Command::Doctor(doctor) => runtime()?.block_on(doctor.execute()),
        Command::Probe(probe) => runtime()?.block_on(probe.execute()),
        Command::Render(render) => runtime()?.block_on(render.execute()),
        Command::Status(status) => runtime()?.block_on(status.execute()),
        Command::Explain(explain) => runtime()?.block_on(explain.execute()),
        Command::WhoCan(who_can) => runtime()?.block_on(who_can.execute()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "paddock", &mut script);
            output::print(&String::from_utf8_lossy(&script))?;
            Ok(ExitCode::SUCCESS)
        }
    }
}
