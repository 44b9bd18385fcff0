//! The table and the JSON file.

use std::fmt;
use std::path::PathBuf;

use serde::Serialize;

#[derive(Serialize)]
struct Row {
    work: String,
    unit: &'static str,
    paddock: f64,
    beside: String,
    theirs: f64,
    /// The most that `paddock / theirs` should be.
    target: Option<f64>,
    met: Option<bool>,
}

#[derive(Serialize)]
pub struct Report {
    cores: usize,
    rows: Vec<Row>,
    skipped: Vec<String>,
    #[serde(skip)]
    file: PathBuf,
}

impl Report {
    pub fn new(file: PathBuf) -> Self {
        let cores = std::thread::available_parallelism().map_or(0, usize::from);
        Self { cores, rows: Vec::new(), skipped: Vec::new(), file }
    }

    pub fn add(
        &mut self,
        work: &str,
        unit: &'static str,
        paddock: f64,
        (beside, theirs): (&str, f64),
        target: Option<f64>,
    ) {
        let met = target.map(|target| paddock <= theirs * target);
        let row = Row { work: work.into(), unit, paddock, beside: beside.into(), theirs, target, met };
        eprintln!("{row}");
        self.rows.push(row);
        self.save();
    }

    pub fn skip(&mut self, what: &str) {
        self.skipped.push(what.into());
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
        let verdict = if self.met == Some(true) { "met" } else { "**missed**" };
        let target = match self.target {
            Some(_) if self.theirs == 0.0 => format!("none: {verdict}"),
            Some(target) => format!("{target}×: {verdict}"),
            None => String::new(),
        };
        write!(
            f,
            "| {} | {} | {}: {} | {ratio} | {target} |",
            self.work,
            amount(self.paddock),
            self.beside,
            amount(self.theirs)
        )
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "| Work | paddock | Beside | Ratio | At most |\n|---|---|---|---|---|")?;
        self.rows.iter().try_for_each(|row| writeln!(f, "{row}"))?;
        self.skipped.iter().try_for_each(|what| writeln!(f, "\nSkipped: {what}"))
    }
}
