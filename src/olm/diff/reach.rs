//! Checks whether OLM would offer the new bundle as an upgrade from the old one.

use std::collections::BTreeSet;

use super::rules::*;
use crate::{
    olm::{
        bundle::{Bundle, strings},
        catalog::Catalog,
        edges::Edges,
        finding::Findings,
        range::Range,
    },
    yaml,
};

/// Where the edges of an upgrade are to be looked for.
#[derive(Clone, Copy)]
pub enum Route<'a> {
    Declared(Edges),
    InCatalog(&'a Catalog),
}

pub fn check(old: &Bundle, new: &Bundle, route: Route, findings: &mut Findings) -> Result<(), yaml::Error> {
    if old.package() != new.package() {
        findings.add(PACKAGE_CHANGED, &new.annotation("package"), format!("the package was {}", old.package()));
    }
    let (from, to) = (old.version()?, new.version()?);
    if to <= from {
        findings.add(VERSION_NOT_HIGHER, &new.csv.at("spec.version"), format!("{to} is not above {from}"));
    }
    match route {
        Route::InCatalog(catalog) => in_catalog(old, new, &from.version, catalog, findings),
        Route::Declared(Edges::Catalog) => {
            let message = "ci.yaml says that a catalog has the edges and channels, so they are not checked";
            findings.add(EDGE_UNCHECKED, &new.csv.at("spec.replaces"), message);
        }
        Route::Declared(edges) => {
            if edges == Edges::Csv {
                in_csv(old, new, &from.version, findings);
            }
            channels(&old.channels(), &new.channels(), new, findings);
        }
    }
    Ok(())
}

fn in_csv(old: &Bundle, new: &Bundle, from: &semver::Version, findings: &mut Findings) {
    let (replaces, range) = (new.csv.at("spec.replaces"), new.csv_annotation("olm.skipRange"));
    let named = replaces.str() == old.csv.name() || strings(&new.csv.at("spec.skips")).contains(&old.csv.name());
    match range.str().parse::<Range>() {
        _ if named => {}
        Ok(range) if range.contains(from) => {}
        Err(reason) if !range.str().is_empty() => findings.add(EDGE_MISSING, &range, reason),
        _ => findings.add(
            EDGE_MISSING,
            &replaces,
            format!("there is no upgrade path from {} to {}", old.csv.name(), new.csv.name()),
        ),
    }
}

fn in_catalog(old: &Bundle, new: &Bundle, from: &semver::Version, catalog: &Catalog, findings: &mut Findings) {
    let (old_name, new_name, all) = (old.csv.name(), new.csv.name(), catalog.channels(new.package()));
    let versions = catalog.versions(new.package());
    let listing = |name: &str| all.iter().filter(|channel| channel.has(name)).collect::<Vec<_>>();
    let leading = listing(new_name).into_iter().filter(|channel| channel.leads(old_name, from, new_name, &versions));
    let leading: Vec<&str> = leading.map(|channel| channel.name.as_str()).collect();
    if leading.is_empty() {
        let message = match listing(new_name).is_empty() {
            true => format!("no channel of the catalog lists {new_name}"),
            false => format!("in the catalog, there is no upgrade path from {old_name} to {new_name}"),
        };
        return findings.add(EDGE_MISSING, &new.csv.at("metadata.name"), message);
    }
    let subscribed: Vec<&str> = listing(old_name).into_iter().map(|channel| channel.name.as_str()).collect();
    channels(&subscribed, &leading, new, findings);
}

fn channels(before: &[&str], after: &[&str], new: &Bundle, findings: &mut Findings) {
    let left: BTreeSet<&str> = before.iter().copied().filter(|channel| !after.contains(channel)).collect();
    if !left.is_empty() {
        let rule = if before.iter().any(|channel| after.contains(channel)) { CHANNEL_LEFT } else { CHANNELS_APART };
        let message = format!("subscribers of {} do not get this bundle", Vec::from_iter(left).join(", "));
        findings.add(rule, &new.annotation("channels"), message);
    }
}
