//! `make chaos`: injects faults around the operator for some rounds, and fails if an invariant is violated.

use std::num::NonZeroUsize;
use std::time::Instant;

use clap::{Parser, ValueEnum};
use futures::FutureExt;
use testbed::chaos::{self, Tally};

#[derive(Parser)]
struct Arguments {
    /// Decides each round's faults and edits
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// [default: 200 for the agents, and 100 for the federation]
    #[arg(long)]
    rounds: Option<u64>,
    /// The number of the first round
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// Control planes that share the agents' rounds, since a round is mostly waiting
    #[arg(long, default_value = "3")]
    lanes: NonZeroUsize,
    #[arg(long)]
    only: Option<Subject>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Subject {
    Agents,
    Federation,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let (Arguments { seed, rounds, from, lanes, only }, started) = (Arguments::parse(), Instant::now());
    let rounds_of = |subject, usual| {
        let count = if only.is_none_or(|only| only == subject) { rounds.unwrap_or(usual) } else { 0 };
        from..from.saturating_add(count)
    };
    let share = |lane| rounds_of(Subject::Agents, 200).skip(lane).step_by(lanes.get()).collect::<Vec<_>>();
    let shares = (0..lanes.get()).map(share).filter(|rounds| !rounds.is_empty());
    let federation = Some(rounds_of(Subject::Federation, 100)).filter(|rounds| !rounds.is_empty());
    let runs = (shares.map(|rounds| chaos::run(seed, rounds).boxed_local()))
        .chain(federation.map(|rounds| chaos::federation::run(seed, rounds.collect()).boxed_local()));
    let mut total = Tally::new();
    for (what, count) in futures::future::try_join_all(runs).await?.iter().flatten() {
        *total.entry(what).or_default() += count;
    }
    println!("\nseed {seed}: no invariant was broken and every round converged, in {:.0?}", started.elapsed());
    total.iter().for_each(|(what, count)| println!("{count:>7}  {what}"));
    Ok(())
}
