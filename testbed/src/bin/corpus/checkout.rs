//! Finds the bundles in `operators/PACKAGE/VERSION`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use semver::Version;

pub struct Package {
    pub name: String,
    /// The lowest version first.
    pub bundles: Vec<PathBuf>,
}

pub fn packages(checkout: &Path, versions: usize) -> Result<Vec<Package>> {
    let mut packages = Vec::new();
    for folder in children(&checkout.join("operators"))?.into_iter().filter(|path| path.is_dir()) {
        let mut bundles = children(&folder)?;
        bundles.retain(|bundle| bundle.join("manifests").is_dir());
        bundles.sort_by_cached_key(|bundle| name(bundle).trim_start_matches('v').parse::<Version>().ok());
        bundles.drain(..bundles.len().saturating_sub(versions));
        if !bundles.is_empty() {
            packages.push(Package { name: name(&folder), bundles });
        }
    }
    ensure!(!packages.is_empty(), "{} has no operators/PACKAGE/VERSION/manifests", checkout.display());
    Ok(packages)
}

pub fn children(folder: &Path) -> Result<Vec<PathBuf>> {
    let listed =
        folder.canonicalize().and_then(fs::read_dir).with_context(|| format!("cannot list {}", folder.display()))?;
    let mut paths = listed.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
