//! A command's findings, and those that the author has accepted.

use crate::olm::{
    accept::Accepted,
    finding::{Findings, Severity},
};

#[derive(Default)]
pub struct Review {
    pub findings: Findings,
    pub accepted: Vec<Accepted>,
}

impl Review {
    pub fn tally(&self) -> String {
        let count = |severity| match self.findings.count(severity) {
            1 => format!("1 {severity}"),
            count => format!("{count} {severity}s"),
        };
        let accepted =
            if self.accepted.is_empty() { String::new() } else { format!(", {} accepted", self.accepted.len()) };
        format!("{}, {}{accepted}", count(Severity::Error), count(Severity::Warning))
    }

    pub fn passed(&self) -> bool {
        !self.findings.has_errors()
    }

    pub fn append(&mut self, other: Review) {
        self.findings.0.extend(other.findings.0);
        self.accepted.extend(other.accepted);
    }
}
