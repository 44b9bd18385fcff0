//! The flag that says where a package keeps its upgrade edges.

use anyhow::Result;
use clap::{Args, ValueEnum};

use crate::olm::{bundle::Bundle, edges::Edges};

#[derive(Args)]
pub struct EdgesOption {
    /// How upgrade edges are defined [default: as set in a ci.yaml beside the bundle, or else csv]
    #[arg(long, value_enum, value_name = "MODE")]
    edges: Option<Mode>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Mode {
    /// The CSV's replaces, skips and olm.skipRange
    #[value(alias = "replaces")]
    Csv,
    /// Each bundle replaces the next lower version in its channel
    Semver,
    /// As semver, and the lower patches of a minor version are skipped
    SemverSkippatch,
}

impl EdgesOption {
    pub fn of(&self, bundle: &Bundle) -> Result<Edges> {
        Ok(match self.edges {
            Some(Mode::Csv) => Edges::Csv,
            Some(Mode::Semver) => Edges::Semver,
            Some(Mode::SemverSkippatch) => Edges::SemverSkipPatch,
            None => Edges::beside(bundle)?,
        })
    }
}
