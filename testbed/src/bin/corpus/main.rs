//! Runs `paddock-bundle` on the published bundles of a checkout of community-operators, beside opm and operator-sdk.

mod checkout;
mod rows;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use testbed::{Scratch, built, find_program};

use crate::rows::{Row, Run};

#[derive(Parser)]
struct Options {
    /// The checkout, which has a folder `operators`
    checkout: PathBuf,
    /// How many of each package's highest versions to take
    #[arg(long, default_value = "3")]
    versions: usize,
    /// List the bundles that count as failures or differences in each row
    #[arg(long)]
    details: bool,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let run = Run {
        packages: checkout::packages(&options.checkout, options.versions)?,
        ours: built("paddock-bundle"),
        opm: find_program("opm"),
        sdk: find_program("operator-sdk"),
        scratch: Scratch::default(),
    };
    println!("{} bundles of {} packages\n", run.bundles().len(), run.packages.len());
    println!("| | paddock-bundle | Other tools |\n|---|---|---|");
    let mut details = Vec::new();
    for measure in [Run::catalog_add, Run::diff, Run::validate, Run::probes, Run::round_trip] {
        for Row { subject, ours, peer, cases } in measure(&run) {
            println!("| {subject} | {ours} | {peer} |");
            details.extend(cases.into_iter().map(|case| format!("{subject}: {case}")));
        }
    }
    if options.details {
        println!("\n{}", details.join("\n"));
    }
    Ok(())
}
