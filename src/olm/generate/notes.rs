//! The warnings and errors about `generate`'s input. Errors are collected, so that one run reports them all.

use crate::yaml::{self, Node};

#[derive(Default)]
pub struct Notes {
    /// Things that were changed or left out, which the author should know about.
    pub warnings: Vec<yaml::Error>,
    pub errors: Vec<yaml::Error>,
}

impl Notes {
    pub fn warn(&mut self, node: &Node, message: impl std::fmt::Display) {
        self.warnings.push(node.error(message));
    }

    pub fn refuse(&mut self, node: &Node, message: impl std::fmt::Display) {
        self.errors.push(node.error(message));
    }

    /// Returns the value, or records the error and returns `None`.
    pub fn check<T>(&mut self, outcome: Result<T, yaml::Error>) -> Option<T> {
        outcome.map_err(|error| self.errors.push(error)).ok()
    }

    /// One error that lists every error so far, and then `more`.
    pub fn failure(&self, more: impl IntoIterator<Item = String>) -> anyhow::Error {
        let mut all: Vec<String> = self.errors.iter().map(ToString::to_string).chain(more).collect();
        all.dedup();
        match &all[..] {
            [only] if self.errors.len() == 1 => anyhow::anyhow!("{only}"),
            _ => anyhow::anyhow!("nothing was written, as the bundle is not valid\n{}", all.join("\n")),
        }
    }
}
