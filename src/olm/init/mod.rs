//! Writes a first package file from what an operator already has: a bundle, a CSV base, or a Helm chart.

mod chart;
mod csv;
mod manifests;
mod start;

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::Value;

pub use self::start::Start;
use super::{
    bundle::{Bundle, CSV_KIND},
    tree::Changes,
};
use crate::yaml::{self, Document};

pub fn from_bundle(bundle: &Bundle) -> Result<Start> {
    csv::read(&bundle.csv, Some(bundle))
}

/// `document` is a CSV or a `Chart.yaml`.
pub fn from_document(document: &Document) -> Result<Start> {
    match document.kind() {
        CSV_KIND => csv::read(document, None),
        "" if !document.at("name").is_absent() && !document.at("version").is_absent() => Ok(chart::read(document)?),
        _ => Err(document.root().error("this is neither a ClusterServiceVersion nor a Chart.yaml").into()),
    }
}

/// Plain manifests in `folder`, from which `generate` gives the bundle again.
pub fn manifests(bundle: &Bundle, folder: &Path) -> Changes {
    let file = |(name, objects): (String, Vec<Value>)| (folder.join(name), yaml::to_stream(&objects).into_bytes());
    Changes { written: manifests::of(bundle).into_iter().map(file).collect(), removed: Vec::new() }
}

/// Fails if a write would overwrite a file that has different contents.
pub fn require_new(changes: &Changes) -> Result<()> {
    for (path, contents) in &changes.written {
        ensure!(
            !path.exists() || yaml::read_bytes(path).is_ok_and(|found| found == *contents),
            "{} exists, so nothing was written; remove it, or name another place",
            path.display()
        );
    }
    Ok(())
}
