//! What OperatorHub asks of a CSV before it lists it.

use super::rules::*;
use crate::olm::{
    bundle::{self, Bundle},
    finding::Findings,
};

const CAPABILITY_LEVELS: [&str; 5] =
    ["Basic Install", "Seamless Upgrades", "Full Lifecycle", "Deep Insights", "Auto Pilot"];
const ICON_TYPES: [&str; 4] = ["image/gif", "image/jpeg", "image/png", "image/svg+xml"];
const CATEGORY_NAMES: [&str; 16] = [
    "AI/Machine Learning",
    "Application Runtime",
    "Big Data",
    "Cloud Provider",
    "Database",
    "Developer Tools",
    "Integration & Delivery",
    "Logging & Tracing",
    "Modernization & Migration",
    "Monitoring",
    "Networking",
    "Observability",
    "OpenShift Optional",
    "Security",
    "Storage",
    "Streaming & Messaging",
];

pub fn check(bundle: &Bundle, findings: &mut Findings) {
    let spec = bundle.csv.at("spec");
    if spec.at("provider.name").str().trim().is_empty() {
        findings.add(PROVIDER, &spec.at("provider.name"), "the provider has no name");
    }
    for maintainer in spec.get("maintainers").items() {
        let (name, email) = (maintainer.get("name").str(), maintainer.get("email").str());
        if name.is_empty() || !is_email(email) {
            findings.add(MAINTAINER, &maintainer, format!("maintainer {name:?} with email {email:?} is incomplete"));
        }
    }
    for link in spec.get("links").items() {
        let (name, url) = (link.get("name").str(), link.get("url").str());
        if name.is_empty() || url::Url::parse(url).is_err() {
            findings.add(LINK, &link, format!("link {name:?} to {url:?} is incomplete"));
        }
    }
    icon(bundle, findings);

    let level = bundle.csv_annotation("capabilities");
    if !level.is_absent() && !CAPABILITY_LEVELS.contains(&level.str()) {
        findings.add(CAPABILITIES, &level, format!("{:?} is not a capability level", level.str()));
    }
    let categories = bundle.csv_annotation("categories");
    for name in categories.str().split(',').map(str::trim).filter(|_| !categories.is_absent()) {
        if !CATEGORY_NAMES.contains(&name) {
            findings.add(CATEGORIES, &categories, format!("{name:?} is none of: {}", CATEGORY_NAMES.join(", ")));
        }
    }
}

fn icon(bundle: &Bundle, findings: &mut Findings) {
    let icons = bundle.csv.at("spec.icon");
    let (data, kind) = (icons.at("[0].base64data"), icons.at("[0].mediatype"));
    if icons.item(0).is_absent() {
        findings.add(ICON_MISSING, &icons, "the CSV has no icon");
    } else if !icons.item(1).is_absent() {
        findings.add(ICON, &icons.item(1), "the CSV has several icons");
    } else if !ICON_TYPES.contains(&kind.str()) {
        findings.add(ICON, &kind, format!("{:?} is not a supported icon type", kind.str()));
    } else if data.str().trim().is_empty() {
        findings.add(ICON, &data, "the icon is empty");
    } else if bundle::icon(&bundle.csv).is_none() {
        findings.add(ICON_MISSING, &data, "the icon is not in base64, so catalogs show none");
    }
}

/// Takes `a@example.com`, also as `A Name <a@example.com>`.
fn is_email(text: &str) -> bool {
    let address =
        text.trim().strip_suffix('>').and_then(|rest| rest.split_once('<')).map_or(text.trim(), |(_, inner)| inner);
    let is_part = |part: &str| {
        part.split('.').all(|atom| !atom.is_empty() && !atom.contains([' ', '@', ',', ';', ':', '<', '>']))
    };
    address.split_once('@').is_some_and(|(local, domain)| is_part(local) && is_part(domain))
}
