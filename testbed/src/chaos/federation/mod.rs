//! The federation lane: members stop, hang and return, and the leader is killed, while releases go out in waves.

mod faults;
mod invariants;
mod replicas;
mod workload;

use std::time::Instant;

use anyhow::{Context, Result, anyhow, bail};
use fastrand::Rng;
use serde_json::json;

use self::faults::Fault;
use self::invariants::Judge;
use self::replicas::Replicas;
use self::workload::{Edit, Workload};
use super::{Journal, TICK, TIME_TO_CONVERGE, Tally};
use crate::federation::{Clusters, Federation, Scope, short_lease};

/// This many consecutive rounds include every kind of fault and every kind of edit.
pub const ROUNDS_FOR_EVERY_FAULT: u64 = faults::KINDS;

/// Runs these rounds on a new federation. `seed` and a round's number determine its faults and edits.
pub async fn run(seed: u64, rounds: Vec<u64>) -> Result<Tally> {
    let mut settings = short_lease();
    settings["clusterHealthCheck"] = json!({"period": "200ms", "timeout": "700ms", "failureThreshold": 2});
    // A member that returns is synced before the scheduler gives it replicas again.
    settings["controllerDuration"] = json!({"availableDelay": "1s", "unavailableDelay": "200ms"});
    let (clusters, journal) = (Clusters::start().await, Journal::default());
    let mut federation = Federation::on(&clusters, Scope::Cluster, settings).await;
    federation.control_plane.kill().await;

    let (replicas, judge) = (Replicas::new(&clusters.host, &journal), Judge::watch(&federation, &journal).await);
    let supervise = async {
        loop {
            replicas.keep_running().await;
            if let Some(failure) = journal.entries().failure.clone() {
                return anyhow!(failure);
            }
            tokio::time::sleep(TICK).await;
        }
    };
    let outcome = tokio::select! {
        outcome = play(&federation, &replicas, &judge, seed, &rounds) => outcome,
        broken = supervise => Err(broken),
    };
    let failure = journal.entries().failure.clone();
    if let Some(error) = outcome.err().or(failure.map(|failure| anyhow!(failure))) {
        let folder = journal.keep_with(&replicas.logs())?;
        bail!("seed {seed}: {error:#}\nthe history and the logs are in {}", folder.display());
    }
    Ok(journal.entries().tally.clone())
}

async fn play(
    federation: &Federation<'_>,
    replicas: &Replicas<'_>,
    judge: &Judge,
    seed: u64,
    rounds: &[u64],
) -> Result<()> {
    let mut workload = Workload::furnish(federation, judge).await;
    converge(&workload).await.context("before any fault")?;
    for &round in rounds {
        let mut random = Rng::with_seed(seed.rotate_left(32) ^ round);
        let (faults, edit, started) = (Fault::of_round(round, &mut random), Edit::of_round(round), Instant::now());
        judge.journal.note(format!("round {round}: {faults:?} during {edit:?}"));
        let strikes: Vec<_> =
            faults.iter().map(|it| it.strike(federation, replicas, &judge.journal, random.fork())).collect();
        tokio::join!(futures::future::join_all(strikes), workload.churn(edit, round, random));
        let healed = Instant::now();
        converge(&workload).await.with_context(|| format!("round {round}"))?;
        judge.journal.count("federation rounds");
        let times = format!("for {:.1?}, converged in {:.1?}", healed - started, healed.elapsed());
        println!("federation round {round}: {faults:?} during {edit:?} {times}");
    }
    Ok(())
}

async fn converge(workload: &Workload<'_>) -> Result<()> {
    let started = Instant::now();
    loop {
        match workload.check().await {
            Ok(()) => return Ok(()),
            Err(error) if started.elapsed() > TIME_TO_CONVERGE => return Err(error.context("no convergence")),
            Err(_) => tokio::time::sleep(4 * TICK).await,
        }
    }
}

/// Lets a random time pass, so that faults and edits meet in another order in each round.
async fn pause(random: &mut Rng, most_milliseconds: u64) {
    tokio::time::sleep(std::time::Duration::from_millis(random.u64(..most_milliseconds))).await;
}
