//! `make chaos`: breaks things around the operator for some rounds, and fails if an invariant does.

use std::num::NonZeroUsize;
use std::time::Instant;

use clap::Parser;
use testbed::chaos::{self, Tally};

#[derive(Parser)]
struct Arguments {
    /// Decides each round's faults and edits
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[arg(long, default_value_t = 200)]
    rounds: u64,
    /// The number of the first round
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// Control planes that share the rounds, since a round is mostly waiting
    #[arg(long, default_value = "3")]
    lanes: NonZeroUsize,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let (Arguments { seed, rounds, from, lanes }, started) = (Arguments::parse(), Instant::now());
    let share = |lane| (from..from.saturating_add(rounds)).skip(lane).step_by(lanes.get()).collect::<Vec<_>>();
    let shares = (0..lanes.get()).map(share).filter(|rounds| !rounds.is_empty());
    let mut total = Tally::new();
    for (what, count) in futures::future::try_join_all(shares.map(|it| chaos::run(seed, it))).await?.iter().flatten() {
        *total.entry(what).or_default() += count;
    }
    println!("\nseed {seed}: no invariant was broken and every round converged, in {:.0?}", started.elapsed());
    total.iter().for_each(|(what, count)| println!("{count:>7}  {what}"));
    Ok(())
}
