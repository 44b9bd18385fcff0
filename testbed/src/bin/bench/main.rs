//! `make bench`: paddock beside its peers, and beside a bare client that sends the same writes.

mod bundle;
mod federation;
mod gateway;
mod jobs;
mod measure;
mod pods;
mod report;
mod rig;
mod targets;
mod teams;
mod tenants;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Parser, ValueEnum};
use report::Report;
use targets::Baseline;

#[derive(Parser)]
struct Arguments {
    /// The parts to run [default: all]
    parts: Vec<Part>,
    /// How many CDTargets and federated objects; the other sizes follow from it
    #[arg(long, default_value_t = 1000)]
    size: usize,
    /// How often each part runs, apart from old-operator and tenfold
    #[arg(long, default_value = "3")]
    rounds: NonZeroUsize,
    /// Where the results go
    #[arg(long, default_value = "target/bench.json")]
    json: PathBuf,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Targets,
    /// Also runs `targets`, to compare with
    OldOperator,
    /// Also runs `targets`, to compare with
    Tenfold,
    Tenants,
    Teams,
    Myapp,
    Jobs,
    Federation,
    Bundle,
    Gateway,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let Arguments { parts, size, rounds, json } = Arguments::parse();
    let rounds = rounds.get();
    let wants = |part| parts.is_empty() || parts.contains(&part);
    let mut report = Report::new(json);
    if cfg!(debug_assertions) {
        eprintln!("This is a debug build, so the figures mean nothing.");
    }
    if wants(Part::Bundle) {
        report.repeat(rounds, async |report| bundle::run(report)).await;
    }
    if wants(Part::Gateway) {
        report.repeat(rounds, async |report| gateway::run(report).await).await;
    }
    if wants(Part::Myapp) {
        report.repeat(rounds, async |report| pods::myapp(size / 2, report).await).await;
    }
    if wants(Part::Jobs) {
        report.repeat(rounds, async |report| jobs::until_pods_exist(size / 2, report).await).await;
        report.repeat(rounds, async |report| jobs::until_jobs_run(size / 5, report).await).await;
    }
    if wants(Part::Tenants) {
        report.repeat(rounds, async |report| tenants::run(size, report).await).await;
    }
    if wants(Part::Teams) {
        report.repeat(rounds, async |report| teams::run(size, report).await).await;
    }
    if wants(Part::Federation) {
        report.repeat(rounds, async |report| federation::run(size, report).await).await;
    }
    if [Part::Targets, Part::OldOperator, Part::Tenfold].into_iter().any(wants) {
        let baseline = Baseline::median(report.repeat(rounds, async |report| targets::run(size, report).await).await);
        if wants(Part::OldOperator) {
            targets::old_operator(size, baseline, &mut report).await;
        }
        if wants(Part::Tenfold) {
            targets::tenfold(size, baseline, &mut report).await;
        }
    }
    print!("{report}");
    Ok(())
}
