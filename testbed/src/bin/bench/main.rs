//! `make bench`: paddock beside its peers, and beside a bare client that sends the same writes.

mod bundle;
mod federation;
mod measure;
mod pods;
mod report;
mod rig;
mod targets;

use std::path::PathBuf;

use clap::{Parser, ValueEnum};
use report::Report;

#[derive(Parser)]
struct Arguments {
    /// The parts to run [default: all]
    parts: Vec<Part>,
    /// How many CDTargets and federated objects; the other sizes follow from it
    #[arg(long, default_value_t = 1000)]
    size: usize,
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
    Myapp,
    Jobs,
    Federation,
    Bundle,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let Arguments { parts, size, json } = Arguments::parse();
    let wants = |part| parts.is_empty() || parts.contains(&part);
    let mut report = Report::new(json);
    if cfg!(debug_assertions) {
        eprintln!("This is a debug build, so the figures mean nothing.");
    }
    if wants(Part::Bundle) {
        bundle::run(&mut report);
    }
    if wants(Part::Myapp) {
        pods::myapp(size / 2, &mut report).await;
    }
    if wants(Part::Jobs) {
        pods::jobs(size / 2, &mut report).await;
    }
    if wants(Part::Federation) {
        federation::run(size, &mut report).await;
    }
    if [Part::Targets, Part::OldOperator, Part::Tenfold].into_iter().any(wants) {
        let baseline = targets::run(size, &mut report).await;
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
