//! The Azure DevOps stand-in as a program, for tests on real pods.

use std::net::SocketAddr;
use std::time::Duration;

use clap::Parser;
use testbed::azure::Azure;

/// Serves one agent pool. POST a shell script to /_stand-in/jobs to queue it; GET /_stand-in/state shows the rest.
#[derive(Parser)]
struct Flags {
    #[arg(long, default_value = "127.0.0.1:8080")]
    listen: SocketAddr,
    #[arg(long, default_value = "Default")]
    pool: String,
    #[arg(long)]
    token: String,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let flags = Flags::parse();
    let azure = Azure::start_on(flags.listen).await?;
    azure.state().add_pool(&flags.pool, &flags.token);
    // About what the real service takes.
    azure.state().assignment_gap = Duration::from_secs(3);
    tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?.recv().await;
    Ok(())
}
