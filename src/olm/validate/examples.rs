//! The CSV's `alm-examples`, against the CRDs and their descriptors.

use super::{
    admission::{self, Level},
    cel,
    rules::*,
};
use crate::{
    olm::{bundle::Bundle, finding::Findings, names},
    yaml::{Node, Stream},
};

pub fn check(bundle: &Bundle, findings: &mut Findings) {
    let (current, older) = (bundle.csv_annotation("alm-examples"), bundle.csv_annotation("olm.examples"));
    if !current.is_absent() && !older.is_absent() {
        findings.add(EXAMPLES_TWICE, &older, "both alm-examples and olm.examples are set");
    }
    let annotation = if current.is_absent() && !older.is_absent() { older } else { current };
    let text = Some(annotation.str().trim()).filter(|text| !text.is_empty()).unwrap_or("[]");
    let parsed = match serde_json::from_str::<Vec<serde::de::IgnoredAny>>(text) {
        Ok(_) => Stream::parse("", text.as_bytes()).map_err(|error| error.message),
        Err(error) => Err(error.to_string()),
    };
    let list = match parsed {
        Ok(stream) => stream.documents,
        Err(reason) => {
            return findings.add(EXAMPLES, &annotation, format!("the examples are not a JSON array: {reason}"));
        }
    };
    let examples: Vec<Node> = list.iter().flat_map(|list| list.root().items()).collect();

    let mut inside = Findings::default();
    examples.iter().for_each(|each| example(bundle, each, &mut inside));
    findings.adopt(inside, &annotation);
    for entry in bundle.owned().filter(|entry| !examples.iter().any(|example| is_of(example, entry))) {
        let message = format!("{} {} has no example", entry.get("kind").str(), entry.get("version").str());
        findings.add(EXAMPLE_MISSING, &entry, message);
    }
}

/// Whether an example is of an owned CRD or API service.
fn is_of(example: &Node, entry: &Node) -> bool {
    let of_crd = entry.get("name").str().split_once('.').map(|(_, group)| group);
    let group = entry.get("group").value().as_str().or(of_crd).unwrap_or_default();
    example.get("kind").value() == entry.get("kind").value()
        && names::group_and_version(example.get("apiVersion").str()) == (group, entry.get("version").str())
}

fn example(bundle: &Bundle, example: &Node, findings: &mut Findings) {
    let subject = format!("example {} {:?}", example.get("kind").str(), example.at("metadata.name").str());
    let Some(entry) = bundle.owned().find(|entry| is_of(example, entry)) else {
        if !bundle.csv.at("spec.apiservicedefinitions.owned").items().any(|entry| is_of(example, &entry)) {
            let api = example.get("apiVersion");
            findings.add(EXAMPLES, &api, format!("{subject}: the CSV does not own this kind in {:?}", api.str()));
        }
        return;
    };
    if example.get("spec").is_absent() {
        findings.add(EXAMPLE_SPEC, example, format!("{subject} has no spec"));
    }
    let version = bundle.crd(entry.get("name").str()).and_then(|crd| crd.version(entry.get("version").str()));
    if let Some(version) = version.filter(|version| !version.schema.is_absent()) {
        let (stored, mut faults) = admission::admit(example, version.schema.value(), Level::Resource);
        faults.extend(cel::broken_rules(example, &stored, version.schema.value()));
        for (field, reason) in faults {
            let path = field.path().strip_prefix(example.path()).unwrap_or_default();
            findings.add(
                EXAMPLE_SCHEMA,
                &field,
                format!("{subject}{}{path}: {reason}", if path.is_empty() { "" } else { ": " }),
            );
        }
    }
    for (name, field) in example.get("spec").fields() {
        if !entry.get("specDescriptors").items().any(|descriptor| descriptor.get("path").str() == name) {
            findings.add(SPEC_DESCRIPTOR, &field, format!("{subject}: spec.{name} has no descriptor"));
        }
    }
    if !example.get("status").is_absent() && entry.at("statusDescriptors[0]").is_absent() {
        findings.add(
            STATUS_DESCRIPTOR,
            &example.get("status"),
            format!("{subject} has a status, and no descriptor for it"),
        );
    }
}
