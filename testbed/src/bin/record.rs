//! Records what a build of paddock prints and stores, as the data of the compatibility tests. See docs/contributors/testing.md.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::{Parser, Subcommand};
use testbed::compatibility::{agents, data, federation, render, revisions};

#[derive(Parser)]
struct Arguments {
    /// The paddock program to record; its kubefedctl must be in the same folder
    paddock: PathBuf,
    #[command(subcommand)]
    data: Data,
}

#[derive(Subcommand)]
enum Data {
    /// Replace the snapshots of `paddock render` and the Builtin pods' revisions in tests/data/render
    Render,
    /// Add a data set to tests/data/stored
    Stored {
        /// The new folder's name, such as v2
        version: String,
    },
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let arguments = Arguments::parse();
    let paddock = arguments.paddock.canonicalize().with_context(|| arguments.paddock.display().to_string())?;
    ensure!(paddock.ends_with("paddock") && paddock.is_file(), "{} is not a file named paddock", paddock.display());
    testbed::use_programs_in(paddock.parent().expect("a file is in a folder"));
    match arguments.data {
        Data::Render => {
            render::record();
            revisions::record().await;
        }
        Data::Stored { version } => {
            let folder = data("stored").join(version);
            ensure!(!folder.exists(), "{} exists, and clusters may still hold what it records", folder.display());
            agents::record(&folder).await;
            federation::record(&folder).await;
        }
    }
    Ok(())
}
