//! The table and the JSON file.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use serde::Serialize;

use crate::measure::percentile;

#[derive(Serialize)]
struct Row {
    work: String,
    unit: &'static str,
    /// The median of `rounds`, like `theirs`.
    paddock: f64,
    beside: String,
    theirs: f64,
    /// The most that `paddock / theirs` should be.
    target: Option<f64>,
    met: Option<bool>,
    rounds: Vec<[f64; 2]>,
}

#[derive(Serialize)]
pub struct Report {
    cores: usize,
    rows: Vec<Row>,
    skipped: BTreeSet<String>,
    #[serde(skip)]
    file: PathBuf,
    /// The row that the next figure belongs to.
    #[serde(skip)]
    next: usize,
}

impl Report {
    pub fn new(file: PathBuf) -> Self {
        let cores = std::thread::available_parallelism().map_or(0, usize::from);
        Self { cores, rows: Vec::new(), skipped: BTreeSet::new(), file, next: 0 }
    }

    /// Does `work` several times. Each round adds to the rows of the first.
    pub async fn repeat<T>(&mut self, rounds: usize, work: impl AsyncFn(&mut Self) -> T) -> Vec<T> {
        let (first, mut results) = (self.next, Vec::new());
        for _ in 0..rounds {
            self.next = first;
            results.push(work(self).await);
        }
        results
    }

    pub fn add(
        &mut self,
        work: &str,
        unit: &'static str,
        paddock: f64,
        (beside, theirs): (&str, f64),
        target: Option<f64>,
    ) {
        let mut rounds = if self.next < self.rows.len() { self.rows.remove(self.next).rounds } else { Vec::new() };
        rounds.push([paddock, theirs]);
        let [paddock, theirs] = [0, 1].map(|side| percentile(rounds.iter().map(|round| round[side]).collect(), 50));
        let met = target.map(|target| paddock <= theirs * target);
        let row = Row { work: work.into(), unit, paddock, beside: beside.into(), theirs, target, met, rounds };
        eprintln!("{row}");
        self.rows.insert(self.next, row);
        self.next += 1;
        self.save();
    }

    pub fn skip(&mut self, what: &str) {
        self.skipped.insert(what.into());
        self.save();
    }

    /// After each row, so that a run that is cut short keeps what it has.
    fn save(&self) {
        std::fs::write(&self.file, serde_json::to_string_pretty(self).unwrap()).expect("the JSON file can be written");
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let amount = |value: f64| {
            let decimals = if value.fract() == 0.0 || value >= 100.0 {
                0
            } else if value >= 10.0 {
                1
            } else {
                2
            };
            format!("{value:.decimals$} {}", self.unit)
        };
        let ratio = if self.theirs > 0.0 { format!("{:.2}×", self.paddock / self.theirs) } else { String::new() };
        let ratios = || self.rounds.iter().map(|[ours, theirs]| ours / theirs).collect();
        let spread = match self.rounds.len() > 1 && self.theirs > 0.0 {
            true => format!("{:.2} to {:.2}", percentile(ratios(), 0), percentile(ratios(), 100)),
            false => String::new(),
        };
        let verdict = if self.met == Some(true) { "met" } else { "**missed**" };
        let target = match self.target {
            Some(_) if self.theirs == 0.0 => format!("none: {verdict}"),
            Some(target) => format!("{target}×: {verdict}"),
            None => String::new(),
        };
        write!(
            f,
            "| {} | {} | {}: {} | {ratio} | {spread} | {target} |",
            self.work,
            amount(self.paddock),
            self.beside,
            amount(self.theirs)
        )
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "| Work | paddock | Beside | Ratio | In single rounds | At most |\n|---|---|---|---|---|---|")?;
        self.rows.iter().try_for_each(|row| writeln!(f, "{row}"))?;
        self.skipped.iter().try_for_each(|what| writeln!(f, "\nSkipped: {what}"))
    }
}
