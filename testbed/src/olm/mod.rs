//! What the tests of `paddock-bundle` and `make corpus` share.

mod essence;
mod probes;

pub use essence::csv_differences;
pub use probes::{Probe, probes};
