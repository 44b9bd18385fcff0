//! Where a package keeps the edges along which OLM upgrades.

use std::path::Path;

use super::bundle::Bundle;
use crate::yaml;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edges {
    /// Each CSV names them, in `replaces`, `skips` and `olm.skipRange`.
    Csv,
    /// Each bundle replaces the next lower version in its channel.
    Semver,
    /// As `Semver`, and each bundle also skips the lower patches of its minor version.
    SemverSkipPatch,
    /// A catalog has them, and what the CSVs say does not count.
    Catalog,
}

impl Edges {
    /// What the `ci.yaml` beside a bundle's folder says, as in OperatorHub's repositories.
    pub fn beside(bundle: &Bundle) -> Result<Self, yaml::Error> {
        let Some(folder) = bundle.tree.root.join("..").canonicalize().ok().filter(|_| bundle.image_labels.is_none())
        else {
            return Ok(Self::Csv);
        };
        match folder.join("ci.yaml") {
            settings if settings.exists() => Self::of_settings(&settings, bundle),
            // In those repositories, a package without the file is one with an empty file.
            _ if folder.ends_with(Path::new("operators").join(bundle.package())) => Ok(Self::unstated(bundle)),
            _ => Ok(Self::Csv),
        }
    }

    fn of_settings(path: &Path, bundle: &Bundle) -> Result<Self, yaml::Error> {
        let stream = yaml::Stream::parse(&yaml::display_name(path), &yaml::read_bytes(path)?)?;
        let Some(settings) = stream.documents.first() else { return Ok(Self::unstated(bundle)) };
        let mode = settings.at("updateGraph");
        match mode.str().trim().trim_end_matches("-mode") {
            "semver" => Ok(Self::Semver),
            "semver-skippatch" => Ok(Self::SemverSkipPatch),
            _ if settings.at("fbc.enabled").is_true() => Ok(Self::Catalog),
            "replaces" => Ok(Self::Csv),
            _ if mode.is_absent() => Ok(Self::unstated(bundle)),
            _ => Err(mode.error("write replaces-mode, semver-mode or semver-skippatch-mode")),
        }
    }

    /// OperatorHub's repositories differ in their default, so the bundle decides.
    fn unstated(bundle: &Bundle) -> Self {
        if bundle.names_edges() { Self::Csv } else { Self::Semver }
    }
}
