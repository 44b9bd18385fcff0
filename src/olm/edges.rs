//! Where a package defines the edges along which OLM upgrades.

use std::path::Path;

use super::bundle::Bundle;
use crate::yaml::{self, Document};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edges {
    /// Each CSV names them, in `replaces`, `skips` and `olm.skipRange`.
    Csv,
    /// Each bundle replaces the next lower version in its channel.
    Semver,
    /// As `Semver`, and each bundle also skips the lower patches of its minor version.
    SemverSkipPatch,
    /// A catalog defines them, and the CSVs' own edges are ignored.
    Catalog,
}

impl Edges {
    /// What the `ci.yaml` beside a bundle's folder says, as in OperatorHub's repositories.
    pub fn beside(bundle: &Bundle) -> Result<Self, yaml::Error> {
        let Some(folder) = bundle.tree.root.join("..").canonicalize().ok().filter(|_| bundle.image_labels.is_none())
        else {
            return Ok(Self::Csv);
        };
        let path = folder.join("ci.yaml");
        let documents = match path.exists() {
            true => yaml::Stream::parse(&yaml::display_name(&path), &yaml::read_bytes(&path)?)?.documents,
            false => Vec::new(),
        };
        if let Some(stated) = documents.first().map(Self::stated_in).transpose()?.flatten() {
            return Ok(stated);
        }
        // OperatorHub's repositories differ in their default, so there the bundle decides.
        let is_on_operator_hub = folder.ends_with(Path::new("operators").join(bundle.package()))
            || documents.first().is_some_and(|settings| !settings.at("reviewers").is_absent());
        Ok(if is_on_operator_hub && !bundle.names_edges() { Self::Semver } else { Self::Csv })
    }

    fn stated_in(settings: &Document) -> Result<Option<Self>, yaml::Error> {
        let mode = settings.at("updateGraph");
        match mode.str().trim().trim_end_matches("-mode") {
            "semver" => Ok(Some(Self::Semver)),
            "semver-skippatch" => Ok(Some(Self::SemverSkipPatch)),
            _ if settings.at("fbc.enabled").is_true() => Ok(Some(Self::Catalog)),
            "replaces" => Ok(Some(Self::Csv)),
            _ if mode.is_absent() => Ok(None),
            _ => Err(mode.error("write replaces-mode, semver-mode or semver-skippatch-mode")),
        }
    }
}
