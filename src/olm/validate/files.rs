//! The bundle as files: its layout, size, annotations and dependencies.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};

use super::rules::*;
use crate::{
    olm::{
        bundle::{self, Bundle},
        finding::Findings,
        names,
        range::Range,
    },
    yaml::{Location, Node},
};

/// OLM unpacks a bundle into one ConfigMap, each file gzipped.
const MAX_GZIPPED: usize = 1 << 20;

pub fn check(bundle: &Bundle, findings: &mut Findings) {
    for path in bundle.tree.files.keys().filter(|path| path.starts_with("manifests/") && !bundle::is_manifest(path)) {
        findings
            .add_error(LAYOUT, Location::file(bundle.tree.name(path)).error("the file is hidden or in a subfolder"));
    }
    for document in &bundle.unread {
        findings.add(SECOND_DOCUMENT, &document.root(), "OLM reads only the first document of a file");
    }
    for repeated in &bundle.repeated_keys {
        findings.add_error(REPEATED_KEY, repeated.clone());
    }
    for lost in &bundle.lost_metadata {
        findings.add_error(METADATA_UNREAD, lost.clone());
    }
    for property in bundle.properties().iter().filter(|it| it.kind.is_empty() || it.value.is_null()) {
        findings.add(PROPERTY, &property.source, "a property needs a type and a value");
    }
    annotations(bundle, findings);
    image_labels(bundle, findings);
    size(bundle, findings);
    for dependency in bundle.dependencies() {
        if let Err(reason) = check_dependency(&dependency) {
            findings.add(DEPENDENCY, &dependency, reason);
        }
    }
}

fn annotations(bundle: &Bundle, findings: &mut Findings) {
    for (name, wanted) in [("mediatype", "registry+v1"), ("manifests", "manifests/"), ("metadata", "metadata/")] {
        if bundle.annotation_text(name) != wanted {
            findings.add(ANNOTATION, &bundle.annotation(name), format!("bundle.{name}.v1 must be {wanted}"));
        }
    }
    if !names::is_label(bundle.package()) {
        let message = format!("the package's name must be a DNS label, and is {:?}", bundle.package());
        findings.add(ANNOTATION, &bundle.annotation("package"), message);
    }
    if bundle.channels().is_empty() {
        findings.add(ANNOTATION, &bundle.annotation("channels"), "the bundle is in no channel");
    }
    let default = bundle.annotation("channel.default");
    if !default.is_absent() && bundle.annotation_text("channel.default").is_empty() {
        findings.add(ANNOTATION, &default, "the default channel is empty");
    }
    for channel in bundle.channels() {
        if !["stable", "fast", "candidate"].iter().any(|prefix| channel.starts_with(prefix)) {
            findings.add(
                CHANNEL_NAME,
                &bundle.annotation("channels"),
                format!("channel {channel:?} has an unusual name"),
            );
        }
    }
}

/// opm recognises a bundle's image by its package label. Other tools read the remaining labels.
fn image_labels(bundle: &Bundle, findings: &mut Findings) {
    let Some(labels) = &bundle.image_labels else { return };
    if !labels.contains_key(&bundle::annotation_key("package")) {
        let message = "the image has no bundle labels, which opm render needs";
        return findings.add(IMAGE_LABELS, &bundle.annotation("package"), message);
    }
    for (key, wanted) in
        bundle.labels.iter().filter(|(key, _)| key.starts_with("operators.operatorframework.io.bundle."))
    {
        if labels.get(key) != Some(wanted) {
            findings.add(IMAGE_LABEL_DIFFERS, &bundle.label(key), format!("the image lacks the label {key}={wanted}"));
        }
    }
}

fn size(bundle: &Bundle, findings: &mut Findings) {
    let gzipped = |contents: &[u8], level| {
        let mut encoder = GzEncoder::new(Vec::new(), level);
        encoder.write_all(contents).and_then(|()| encoder.finish()).map_or(contents.len(), |packed| packed.len())
    };
    let near = MAX_GZIPPED * 85 / 100;
    let files = || bundle.tree.files.values();
    // Compressing is slow. A quick pass over every eighth piece shows that most bundles are far below the limit.
    let sample = || files().flat_map(|contents| contents.chunks(16 << 10)).step_by(8);
    let estimate = || 8 * sample().map(|piece| gzipped(piece, Compression::fast())).sum::<usize>();
    let total = |level| files().map(|contents| gzipped(contents, level)).sum::<usize>();
    if files().map(Vec::len).sum::<usize>() < near || estimate() < near * 3 / 4 || total(Compression::fast()) < near {
        return;
    }
    let size = total(Compression::default());
    if size > near {
        let message =
            format!("the files take {} KiB gzipped, and OLM's limit is {} KiB", size >> 10, MAX_GZIPPED >> 10);
        let rule = if size > MAX_GZIPPED { SIZE } else { SIZE_NEAR_LIMIT };
        findings.add_error(rule, Location::file(bundle.tree.name("manifests")).error(message));
    }
}

fn check_dependency(dependency: &Node) -> Result<(), String> {
    let (kind, value) = (dependency.get("type").str(), dependency.get("value"));
    let needed: &[&str] = match kind {
        "olm.package" => &["packageName", "version"],
        "olm.gvk" => &["group", "kind", "version"],
        "olm.label" => &["label"],
        "olm.constraint" if value.value().is_object() => &[],
        "olm.constraint" => return Err("an olm.constraint needs a value".to_owned()),
        _ => return Err(format!("{kind:?} is not a known type of dependency")),
    };
    match needed.iter().find(|field| value.get(field).str().is_empty()) {
        Some(missing) => Err(format!("an {kind} dependency needs value.{missing}, as text")),
        None if kind == "olm.package" => value.get("version").str().parse::<Range>().map(drop),
        None => Ok(()),
    }
}
