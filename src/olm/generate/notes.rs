//! Warnings about the input that do not stop a bundle from being made.

use crate::yaml::{self, Node};

/// What was changed or left out on the way, and the author should know.
#[derive(Default)]
pub struct Notes(pub Vec<yaml::Error>);

impl Notes {
    pub fn add(&mut self, node: &Node, message: impl std::fmt::Display) {
        self.0.push(node.error(message));
    }
}
