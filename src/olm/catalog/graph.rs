//! Checks a catalog as `opm validate` does, and names the line at fault.

use std::collections::{BTreeMap, BTreeSet};

use self::rules::*;
use super::blob::{BUNDLE, CHANNEL, PACKAGE, package_of, version_of};
use crate::{
    olm::{bundle::strings, finding::Findings, names, range::Range, tree::Tree},
    yaml::{Document, Location, Node},
};

pub mod rules {
    crate::olm::finding::rules! {
        Error SYNTAX "catalog-syntax" "Give each document a schema, or list the file in .indexignore.";
        Error DUPLICATE "catalog-duplicate" "Keep one of each package, channel, entry, bundle and version.";
        Error BAD_PACKAGE "catalog-package"
            "Give each package an olm.package with a DNS label as name, and one of its channels as defaultChannel.";
        Error BAD_BUNDLE "catalog-bundle"
            "Give each bundle a valid image, one olm.package property with its package and version, and a channel.";
        Error BAD_ENTRY "catalog-entry"
            "List in each channel at least one bundle of the package, with a skipRange in OLM's syntax.";
        Error HEADS "catalog-heads"
            "Let the newest bundle replace or skip the other heads: generate it with --replaces or --skips.";
        Error CYCLE "catalog-cycle" "Let each bundle replace only an earlier one.";
        Error STRANDED "catalog-stranded"
            "Put the bundle on the head's chain of replaces, or name it in a later bundle's skips.";
        Error DEPRECATION "catalog-deprecation"
            "Give each deprecation a message, and the package or one of its channels or bundles as reference.";
    }
}

pub fn check(catalog: &Tree) -> Findings {
    let mut findings = Findings::default();
    let documents = match super::documents(catalog) {
        Ok(documents) if documents.is_empty() => Err(Location::file(catalog.name("")).error("the catalog is empty")),
        outcome => outcome,
    };
    let documents = documents.map_err(|error| findings.add_error(SYNTAX, error)).unwrap_or_default();
    let mut packages: BTreeMap<&str, Vec<&Document>> = BTreeMap::new();
    for (_, blob) in &documents {
        match blob.at("schema").str() {
            "" => findings.add(SYNTAX, &blob.root(), "this document has no schema"),
            PACKAGE | CHANNEL | BUNDLE | "olm.deprecations" => {
                packages.entry(package_of(&blob.value)).or_default().push(blob)
            }
            _ => {}
        }
    }
    packages.iter().for_each(|(name, blobs)| package(name, blobs, &mut findings));
    findings.sorted()
}

type ByName<'a> = BTreeMap<&'a str, Node<'a>>;

fn by_name<'a>(what: &str, nodes: impl Iterator<Item = Node<'a>>, findings: &mut Findings) -> ByName<'a> {
    let mut named = ByName::new();
    for node in nodes {
        let name = node.get("name");
        if let Some(first) = named.insert(name.str(), node) {
            findings.add(DUPLICATE, &name, format!("{what} {:?} is also at {}", name.str(), first.location()));
        }
    }
    named
}

fn package(name: &str, blobs: &[&Document], findings: &mut Findings) {
    let of = |schema: &'static str| {
        blobs.iter().map(|blob| blob.root()).filter(move |blob| blob.get("schema").str() == schema)
    };
    let [declared, channels, bundles] = [PACKAGE, CHANNEL, BUNDLE].map(|schema| by_name(schema, of(schema), findings));
    let Some(declared) = declared.get(name) else {
        return findings.add(BAD_PACKAGE, &blobs[0].at("package"), format!("there is no package {name:?}"));
    };
    if !names::is_label(name) {
        findings.add(BAD_PACKAGE, &declared.get("name"), format!("{name:?} is not a DNS label"));
    }
    let default = declared.get("defaultChannel");
    if !channels.contains_key(default.str()) {
        findings.add(
            BAD_PACKAGE,
            &default,
            format!("the default channel of {name}, {:?}, has no bundle", default.str()),
        );
    }

    let mut listed = BTreeSet::new();
    for node in channels.values() {
        let entries = by_name("entry", node.get("entries").items(), findings);
        listed.extend(entries.keys().copied());
        channel(node, &entries, &bundles, findings);
    }
    let mut versions = BTreeMap::new();
    for (&bundle_name, node) in &bundles {
        bundle(name, node, findings);
        if !listed.contains(bundle_name) {
            findings.add(BAD_BUNDLE, &node.get("name"), format!("{bundle_name} is in no channel"));
        }
        if let Some(other) = version_of(node.value()).and_then(|version| versions.insert(version, bundle_name)) {
            findings.add(DUPLICATE, &node.get("name"), format!("{bundle_name} has the version of {other}"));
        }
    }
    for entry in of("olm.deprecations").flat_map(|blob| blob.get("entries").items()) {
        let exists = match (entry.at("reference.schema").str(), entry.at("reference.name").str()) {
            (PACKAGE, name) => name.is_empty(),
            (CHANNEL, name) => channels.contains_key(name),
            (BUNDLE, name) => bundles.contains_key(name),
            _ => false,
        };
        if !exists || entry.get("message").str().is_empty() {
            findings.add(DEPRECATION, &entry, "this deprecation has no message, or refers to nothing");
        }
    }
}

fn bundle(package: &str, bundle: &Node, findings: &mut Findings) {
    let (name, properties) = (bundle.get("name").str(), bundle.get("properties"));
    let of_type = |kind: &'static str| properties.items().filter(move |property| property.get("type").str() == kind);
    let own: Vec<&str> = of_type(PACKAGE).map(|property| property.at("value.packageName").str()).collect();
    if own != [package] || version_of(bundle.value()).is_none() {
        findings.add(
            BAD_BUNDLE,
            &properties,
            format!("{name} needs one olm.package property, for {package} and a semantic version"),
        );
    }
    // A bundle whose objects are in the catalog itself needs no image.
    let image = Some(bundle.get("image"))
        .filter(|image| !image.str().is_empty() || of_type("olm.bundle.object").next().is_none());
    for image in bundle.get("relatedImages").items().map(|related| related.get("image")).chain(image) {
        if !names::is_image(image.str()) {
            findings.add(BAD_BUNDLE, &image, format!("{:?} is not an image reference", image.str()));
        }
    }
}

fn channel(channel: &Node, entries: &ByName, bundles: &ByName, findings: &mut Findings) {
    let subject = format!("channel {} of {}", channel.get("name").str(), channel.get("package").str());
    if entries.is_empty() {
        return findings.add(BAD_ENTRY, channel, format!("{subject} is empty"));
    }
    for (name, entry) in entries {
        if !bundles.contains_key(name) {
            findings.add(BAD_ENTRY, entry, format!("there is no bundle {name:?}"));
        }
        let range = entry.get("skipRange");
        if let (Err(reason), false) = (range.str().parse::<Range>(), range.str().is_empty()) {
            findings.add(BAD_ENTRY, &range, reason);
        }
    }

    let replaced: BTreeSet<&str> = entries.values().map(|entry| entry.get("replaces").str()).collect();
    let skipped: BTreeSet<&str> = entries.values().flat_map(|entry| strings(&entry.get("skips"))).collect();
    let heads: Vec<&str> =
        entries.keys().copied().filter(|name| !replaced.contains(name) && !skipped.contains(name)).collect();
    let mut current = match heads[..] {
        [head] => head,
        [] => {
            return findings.add(CYCLE, channel, format!("{subject} has no head: every bundle is replaced or skipped"));
        }
        _ => return findings.add(HEADS, channel, format!("{subject} has several heads: {}", heads.join(", "))),
    };
    // OLM never installs a skipped bundle, so the chain ends at one.
    let mut chain = BTreeSet::new();
    while let Some(entry) = entries.get(current).filter(|_| !skipped.contains(current)) {
        if !chain.insert(current) {
            return findings.add(CYCLE, entry, format!("in {subject}, the chain of replaces returns to {current}"));
        }
        current = entry.get("replaces").str();
    }
    for (name, entry) in entries.iter().filter(|(name, _)| !chain.contains(*name) && !skipped.contains(*name)) {
        findings.add(STRANDED, entry, format!("in {subject}, no upgrade leads from {name} to {}", heads[0]));
    }
}
