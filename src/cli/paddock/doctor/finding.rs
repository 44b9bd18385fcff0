//! What a check says, and how it is printed.

use std::fmt::Display;

use serde_json::{Value, json};

use crate::cli::output;
use crate::runtime::ApiError;

/// A list in a message names at most this many items.
const MOST_NAMED: usize = 5;

/// A check's findings, or the request that kept it from finishing.
pub type Checked = Result<Vec<Finding>, ApiError>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Ok,
    Skipped,
    Warning,
    Error,
}

#[derive(Debug)]
pub struct Finding {
    pub level: Level,
    pub message: String,
    pub fix: Option<String>,
}

impl Level {
    fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Skipped => "skipped",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

impl Finding {
    pub fn ok(message: impl Into<String>) -> Self {
        Self { level: Level::Ok, message: message.into(), fix: None }
    }

    pub fn skipped(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { level: Level::Skipped, message: message.into(), fix: Some(fix.into()) }
    }

    pub fn warning(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { level: Level::Warning, message: message.into(), fix: Some(fix.into()) }
    }

    pub fn error(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { level: Level::Error, message: message.into(), fix: Some(fix.into()) }
    }

    pub fn record(&self, check: &str) -> Value {
        json!({"check": check, "result": self.level.name(), "message": self.message, "fix": self.fix})
    }
}

/// The `problems`, or if there are none, that all is well.
pub fn unless_empty(problems: Vec<Finding>, all_is_well: impl Into<String>) -> Vec<Finding> {
    if problems.is_empty() { vec![Finding::ok(all_is_well)] } else { problems }
}

/// Such as `a, b and 7 more`.
pub fn some_of(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items = items.into_iter();
    let named = items.by_ref().take(MOST_NAMED).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

/// Each finding with the name of its check. A check that could not finish is an error, so that it never counts as passed.
pub fn name(check: &'static str, checked: Checked) -> Vec<(&'static str, Finding)> {
    let unfinished = |error: ApiError| {
        let fix =
            if error.code == Some(403) { "Run this as a cluster admin." } else { "Solve that, and run this again." };
        vec![Finding::error(format!("The check did not finish: {error}"), fix)]
    };
    checked.unwrap_or_else(unfinished).into_iter().map(|finding| (check, finding)).collect()
}

pub fn text(findings: &[(&str, Finding)]) -> String {
    output::table(findings.iter().flat_map(|(check, finding)| {
        let line = vec![finding.level.name().to_owned(), (*check).to_owned(), finding.message.clone()];
        let fix = finding.fix.as_ref().map(|fix| vec![String::new(), String::new(), format!("Fix: {fix}")]);
        std::iter::once(line).chain(fix)
    }))
}
