//! Injects faults around a running operator, while six invariants are checked. See docs/contributors/chaos.md.
//!
//! ```text
//! replicas ──── a faulty line each ──┐
//! workload, kubelet, controllers ────┴── kube-apiserver ── etcd ── history ── invariants
//! ```

mod convergence;
mod faults;
pub mod federation;
mod history;
mod invariants;
mod line;
mod mishaps;
mod replicas;
mod stage;
mod workload;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use fastrand::Rng;
use serde_json::Value;

use self::faults::Fault;
use self::stage::Stage;
use self::workload::Workload;

/// Longer than the operator needs to notice a dead watch and then sit out its longest backoff.
const TIME_TO_CONVERGE: Duration = Duration::from_secs(180);
/// More revisions than a round writes, so that a watch from before a restore stays ahead of the restored etcd.
const LOST_REVISIONS: usize = 300;
const TICK: Duration = Duration::from_millis(50);

/// This many consecutive rounds include every kind of fault.
pub const ROUNDS_FOR_EVERY_FAULT: u64 = faults::KINDS;

/// How often each thing happened, to show that the faults had an effect and the checks had work to do.
pub type Tally = BTreeMap<&'static str, usize>;

/// Runs these rounds on a new control plane. `seed` and a round's number determine its faults and edits.
pub async fn run(seed: u64, rounds: Vec<u64>) -> Result<Tally> {
    let stage = Stage::set().await?;
    let outcome = tokio::select! {
        outcome = play(&stage, seed, &rounds) => outcome,
        broken = stage.supervise() => Err(broken),
    };
    match outcome.and_then(|()| stage.verdict()) {
        Ok(()) => Ok(stage.journal.entries().tally.clone()),
        Err(error) => bail!("seed {seed}: {error:#}\nthe history and the logs are in {}", stage.keep_evidence()?),
    }
}

async fn play(stage: &Stage, seed: u64, rounds: &[u64]) -> Result<()> {
    let mut workload = Workload::new(stage);
    converge(stage, &workload).await.context("before any fault")?;
    for &round in rounds {
        let mut random = Rng::with_seed(seed.rotate_left(32) ^ round);
        let (faults, started) = (Fault::of_round(round, &mut random), Instant::now());
        stage.journal.note(format!("round {round}: {faults:?}"));
        if faults.contains(&Fault::RestoreEtcd) {
            let bookmark = stage.history.back_up(&stage.plane.etcd);
            stage.plane.etcd.advance(LOST_REVISIONS).await;
            workload.change_fences().await;
            converge(stage, &workload).await.with_context(|| format!("round {round}, before the restore"))?;
            mishaps::restore(stage, bookmark).await;
        }
        let strikes: Vec<_> = faults.iter().map(|fault| fault.strike(stage, random.fork())).collect();
        tokio::join!(futures::future::join_all(strikes), workload.churn(random));
        let healed = Instant::now();
        converge(stage, &workload).await.with_context(|| format!("round {round}"))?;
        stage.journal.count("rounds");
        println!("round {round}: {faults:?} for {:.1?}, converged in {:.1?}", healed - started, healed.elapsed());
    }
    Ok(())
}

async fn converge(stage: &Stage, workload: &Workload<'_>) -> Result<()> {
    let started = Instant::now();
    loop {
        workload.create_missing().await;
        stage.history.catch_up().await?;
        match convergence::check(stage) {
            Ok(()) => return Ok(()),
            Err(error) if started.elapsed() > TIME_TO_CONVERGE => return Err(error.context("no convergence")),
            Err(_) => tokio::time::sleep(4 * TICK).await,
        }
    }
}

/// The log and the counters that all parts of a run share.
#[derive(Clone, Default)]
struct Journal(Arc<Mutex<Entries>>);

#[derive(Default)]
struct Entries {
    lines: Vec<String>,
    tally: Tally,
    /// The first thing that went wrong.
    failure: Option<String>,
}

impl Journal {
    fn entries(&self) -> MutexGuard<'_, Entries> {
        lock(&self.0)
    }

    fn note(&self, line: String) {
        self.entries().lines.push(format!("{:.3} {line}", k8s_openapi::jiff::Timestamp::now()));
    }

    fn count(&self, what: &'static str) {
        *self.entries().tally.entry(what).or_default() += 1;
    }

    fn counted(&self, what: &str) -> usize {
        self.entries().tally.get(what).copied().unwrap_or_default()
    }

    fn fail(&self, failure: String) {
        self.note(failure.clone());
        self.entries().failure.get_or_insert(failure);
    }

    /// Writes itself and the replicas' `logs` to a folder that outlasts the run.
    fn keep_with(&self, logs: &str) -> Result<PathBuf> {
        let folder = tempfile::Builder::new().prefix("paddock-chaos-").tempdir()?.keep();
        std::fs::write(folder.join("history.log"), self.entries().lines.join("\n"))?;
        std::fs::write(folder.join("operator.log"), logs)?;
        Ok(folder)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("no holder panics")
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn name(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}
