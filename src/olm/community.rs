//! Lays a bundle out for a pull request to OperatorHub's community-operators repository.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::json;

use super::{
    bundle::{Bundle, FOLDERS},
    tree::Tree,
};
use crate::yaml;

/// What to do if the checkout has a different bundle of the same version.
#[derive(Clone, Copy, PartialEq)]
pub enum OnConflict {
    Refuse,
    Replace,
}

/// Writes `operators/PACKAGE/VERSION`, and the package's `ci.yaml` if it has none. Returns the version's folder.
pub fn lay_out(bundle: &Bundle, checkout: &Path, reviewers: &[String], on_conflict: OnConflict) -> Result<PathBuf> {
    let package = checkout.join("operators").join(bundle.package());
    let folder = package.join(bundle.version()?.to_string());
    let old = Tree::read(&folder, &FOLDERS)?;
    let mut changes = Tree { root: folder.clone(), files: bundle.tree.files.clone() }.changes_from(&old);
    ensure!(
        on_conflict == OnConflict::Replace || old.files.is_empty() || changes.is_empty(),
        "{} holds another bundle, and a published one must not change; raise the version, \
         or add --replace if it was never merged",
        folder.display()
    );
    let settings = package.join("ci.yaml");
    if !settings.exists() {
        let names_edges = !bundle.csv.at("spec.replaces").is_absent();
        let mut contents = json!({"updateGraph": if names_edges { "replaces-mode" } else { "semver-mode" }});
        if !reviewers.is_empty() {
            contents["reviewers"] = reviewers.into();
        }
        changes.written.push((settings, yaml::to_string(&contents).into_bytes()));
    }
    changes.apply()?;
    Ok(folder)
}
