//! Checks a catalog as `opm validate` does, and names the line at fault.

use std::collections::{BTreeMap, BTreeSet};

use base64::{
    Engine, alphabet,
    engine::{GeneralPurpose, GeneralPurposeConfig},
};

use self::rules::*;
use super::{
    blob::{self, BUNDLE, CHANNEL, DEPRECATIONS, PACKAGE, package_of, version_of},
    channel::Channel,
};
use crate::{
    olm::{finding::Findings, names, range::Range, tree::Tree},
    yaml::{Document, Location, Node},
};

pub mod rules {
    crate::olm::finding::rules! {
        Error SYNTAX "catalog-syntax" "Give each document a schema, or list the file in .indexignore.";
        Error FIELD "catalog-field" "Give the field a value of the type that opm reads.";
        Warning EMPTY "catalog-empty" "Name the catalog's folder, or start one with `catalog add`.";
        Error DUPLICATE "catalog-duplicate" "Keep one of each package, channel, entry, bundle and version.";
        Error BAD_PACKAGE "catalog-package"
            "Give each package an olm.package with a DNS label as name, and one of its channels as defaultChannel.";
        Error BAD_BUNDLE "catalog-bundle"
            "Give each bundle a valid image, one olm.package property with its package and version, and a channel.";
        Error BAD_ENTRY "catalog-entry"
            "List in each channel at least one bundle of the package, with a skipRange in OLM's syntax.";
        Error HEADS "catalog-heads"
            "Let the newest bundle replace or skip the other heads, or link them by version with --edges semver.";
        Error CYCLE "catalog-cycle" "Let each bundle replace only an earlier one.";
        Error STRANDED "catalog-stranded"
            "Put the bundle on the head's chain of replaces, name it in a later bundle's skips, or add --edges semver.";
        Error DEPRECATION "catalog-deprecation"
            "Give each deprecation a message, and the package or one of its channels or bundles as reference.";
    }
}

const GO_BASE64: GeneralPurpose =
    GeneralPurpose::new(&alphabet::STANDARD, GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true));

pub fn check(catalog: &Tree) -> Findings {
    let mut findings = Findings::default();
    let documents = super::documents(catalog).map_err(|error| findings.add_error(SYNTAX, error)).unwrap_or_default();
    if documents.is_empty() && !findings.has_errors() {
        findings.add_error(EMPTY, Location::file(catalog.name("")).error("the catalog is empty"));
    }
    documents.iter().for_each(|(_, blob)| fields(&blob.root(), &mut findings));
    // The remaining checks would only repeat the errors about unreadable fields.
    if findings.has_errors() {
        return findings.sorted();
    }
    let mut packages: BTreeMap<&str, Vec<&Document>> = BTreeMap::new();
    for (_, blob) in &documents {
        if [PACKAGE, CHANNEL, BUNDLE, DEPRECATIONS].contains(&blob.at("schema").str()) {
            packages.entry(package_of(&blob.value)).or_default().push(blob);
        }
    }
    packages.iter().for_each(|(name, blobs)| package(name, blobs, &mut findings));
    findings.sorted()
}

/// Reports the errors that opm would hit when loading a blob.
fn fields(blob: &Node, findings: &mut Findings) {
    let schema = blob.get("schema").str();
    if schema.is_empty() {
        return findings.add(SYNTAX, blob, "this document has no schema");
    }
    for (field, wanted) in blob::mistyped(blob) {
        findings.add(FIELD, &field, format!("{} must be {wanted}", field.path()));
    }
    let mut seen = BTreeSet::new();
    for (key, field) in blob.fields() {
        if !seen.insert(key.to_lowercase()) {
            findings.add(FIELD, &field, format!("{key} is set twice, in different letter case"));
        } else if ["name", "package"].contains(&key) && field.is_absent() {
            findings.add(FIELD, &field, format!("{key} has no value"));
        }
    }
    let mut encoded = vec![blob.at("icon.base64data")];
    encoded.retain(|_| schema == PACKAGE);
    for property in blob.get("properties").items().filter(|_| schema == BUNDLE) {
        if property.value().get("value").is_none() {
            findings.add(FIELD, &property, "this property has no value");
        } else if property.get("type").str() == "olm.bundle.object" {
            encoded.push(property.at("value.data"));
        }
    }
    for data in encoded.iter().filter(|data| GO_BASE64.decode(data.str().replace(['\r', '\n'], "")).is_err()) {
        findings.add(FIELD, data, format!("{} is not base64", data.path()));
    }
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
        if let Some(other) = version_of(node.value()).and_then(|it| versions.insert(it.to_string(), bundle_name)) {
            findings.add(DUPLICATE, &node.get("name"), format!("{bundle_name} has the version of {other}"));
        }
    }
    if let Some(second) = of(DEPRECATIONS).nth(1) {
        findings.add(DUPLICATE, &second, format!("{name} has another {DEPRECATIONS}; merge their entries"));
    }
    let mut deprecated = BTreeSet::new();
    for entry in of(DEPRECATIONS).flat_map(|blob| blob.get("entries").items()) {
        if !deprecated.insert((entry.at("reference.schema").str(), entry.at("reference.name").str())) {
            findings.add(DUPLICATE, &entry, "an earlier deprecation has the same reference");
        }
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
            format!("{name} needs one olm.package property, for {package}, a semantic version and a valid release"),
        );
    }
    let objection = version_of(bundle.value()).and_then(|version| version.objection(package, name));
    if let Some(objection) = objection.or(name.is_empty().then(|| "this bundle has no name".to_owned())) {
        findings.add(BAD_BUNDLE, &bundle.get("name"), objection);
    }
    // A bundle whose objects are in the catalog itself needs no image.
    let image = Some(bundle.get("image"))
        .filter(|image| !image.str().is_empty() || of_type("olm.bundle.object").next().is_none());
    let related = bundle.get("relatedImages").items().map(|related| related.get("image"));
    for image in related.filter(|image| !image.str().is_empty()).chain(image) {
        if !names::is_image(image.str()) {
            findings.add(BAD_BUNDLE, &image, format!("{:?} is not an image reference", image.str()));
        }
    }
}

fn channel(channel: &Node, entries: &ByName, bundles: &ByName, findings: &mut Findings) {
    let subject = format!("channel {} of {}", channel.get("name").str(), channel.get("package").str());
    if channel.get("name").str().is_empty() {
        findings.add(BAD_ENTRY, channel, "this channel has no name");
    }
    if entries.is_empty() {
        return findings.add(BAD_ENTRY, channel, format!("{subject} is empty"));
    }
    for (name, entry) in entries {
        if !bundles.contains_key(name) {
            findings.add(BAD_ENTRY, entry, format!("there is no bundle {name:?}"));
        }
        for skipped in entry.get("skips").items().filter(|skipped| skipped.str().is_empty()) {
            findings.add(BAD_ENTRY, &skipped, format!("{name} skips an empty name"));
        }
        let range = entry.get("skipRange");
        if let (Err(reason), false) = (range.str().parse::<Range>(), range.str().is_empty()) {
            findings.add(BAD_ENTRY, &range, reason);
        }
    }

    let graph = Channel::of(channel.value());
    let mut heads = graph.heads();
    heads.sort_unstable();
    heads.dedup();
    let chain = match heads[..] {
        [head] => graph.chain(head),
        [] => {
            return findings.add(CYCLE, channel, format!("{subject} has no head: every bundle is replaced or skipped"));
        }
        _ => return findings.add(HEADS, channel, format!("{subject} has several heads: {}", heads.join(", "))),
    };
    for (name, entry) in entries {
        match &chain {
            Err(repeated) if repeated == name => {
                findings.add(CYCLE, entry, format!("in {subject}, the chain of replaces returns to {name}"));
            }
            Ok(chain) if !chain.contains(name) && !graph.is_skipped(name) => {
                findings.add(
                    STRANDED,
                    entry,
                    format!("in {subject}, there is no upgrade path from {name} to {}", heads[0]),
                );
            }
            _ => {}
        }
    }
}
