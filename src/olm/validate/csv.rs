//! The CSV's identity, and what OLM reads of it to decide whether and when to install it.

use semver::Version;

use super::{objects, rules::*, schema};
use crate::olm::{
    bundle::{Bundle, INSTALL_MODES},
    finding::Findings,
    names,
    range::Range,
};

const OLM_ANNOTATIONS: [&str; 5] =
    ["olm.skipRange", "olm.targetNamespaces", "olm.operatorGroup", "olm.operatorNamespace", "olm.providedAPIs"];

pub fn check(bundle: &Bundle, findings: &mut Findings) {
    let csv = &bundle.csv;
    schema::check_csv(&csv.root(), findings);
    objects::check_metadata(csv, findings);
    // OLM identifies a CSV by its kind alone, and writes its own apiVersion.
    for (rule, field, wanted) in [
        (API_VERSION, "apiVersion", "operators.coreos.com/v1alpha1"),
        (CSV_FIELD, "spec.install.strategy", "deployment"),
    ] {
        if !csv.at(field).is_absent() && csv.at(field).str() != wanted {
            findings.add(rule, &csv.at(field), format!("{field} is not {wanted}"));
        }
    }
    if *csv.at("spec.displayName").value() == "" {
        findings.add(CSV_FIELD, &csv.at("spec.displayName"), "spec.displayName is empty");
    }
    identity(bundle, findings);
    annotations(bundle, findings);
    install_modes(bundle, findings);

    let minimum = csv.at("spec.minKubeVersion");
    if minimum.is_absent() || *minimum.value() == "" {
        findings.add(MIN_KUBE_VERSION_MISSING, &minimum, "no minKubeVersion is set, so OLM installs on any cluster");
    } else if minimum.str().parse::<Version>().is_err() {
        findings.add(
            MIN_KUBE_VERSION,
            &minimum,
            format!("minKubeVersion {} is not a semantic version", minimum.value()),
        );
    }
    for image in csv.at("spec.relatedImages").items().map(|related| related.get("image")) {
        if image.str().is_empty() {
            findings.add(RELATED_IMAGE_EMPTY, &image, "this related image is empty");
        } else if !names::is_image(image.str()) {
            findings.add(RELATED_IMAGE, &image, format!("{:?} is not an image reference", image.str()));
        }
    }
}

fn identity(bundle: &Bundle, findings: &mut Findings) {
    let (name, replaces) = (bundle.csv.at("metadata.name"), bundle.csv.at("spec.replaces"));
    for node in [&name, &replaces].into_iter().filter(|node| !node.str().is_empty()) {
        if !names::is_subdomain(node.str()) || !names::is_label_value(node.str()) {
            findings.add(CSV_NAME, node, format!("{:?} is not both a DNS name and a label value", node.str()));
        }
    }
    let version_in = |name: &str| name.split_once(".v").and_then(|(_, version)| version.parse::<Version>().ok());
    let (release, own) = (bundle.csv.at("spec.release"), bundle.csv.at("spec.version").str().parse::<Version>().ok());
    match bundle.version() {
        Ok(version) if version.release.is_some() => {
            if let Some(objection) = version.objection(bundle.package(), name.str()) {
                findings.add(RELEASE, &release, objection);
            }
        }
        Err(error) if own.is_some() => findings.add(RELEASE, &release, error.message),
        _ if version_in(name.str()).is_none() => {
            findings.add(CSV_NAME_FORM, &name, format!("{:?} does not end in .v and a semantic version", name.str()));
        }
        _ => {}
    }
    match &own {
        Some(version) if *version != Version::new(0, 0, 0) => {}
        _ => {
            let version = bundle.csv.at("spec.version");
            findings.add(VERSION, &version, format!("the version is {}", version.value()));
        }
    }
    for edge in bundle.csv.at("spec.skips").items().chain([replaces]) {
        if !edge.str().is_empty() && edge.str() == name.str() {
            findings.add(UPGRADE_EDGE, &edge, format!("{} names itself in {}", name.str(), edge.path()));
        } else if own.is_some() && version_in(edge.str()) > own {
            findings.add(DOWNGRADE, &edge, format!("OLM would replace {}, a later release, with this one", edge.str()));
        }
    }
    let range = bundle.csv_annotation("olm.skipRange");
    let next = own.map(|own| Version::new(own.major, own.minor, own.patch.saturating_add(1)));
    if let Some(next) = next.filter(|next| range.str().parse::<Range>().is_ok_and(|range| range.contains(next))) {
        findings.add(DOWNGRADE, &range, format!("the skip range also covers later releases, such as {next}"));
    }
}

fn annotations(bundle: &Bundle, findings: &mut Findings) {
    for (key, node) in bundle.csv.at("metadata.annotations").fields() {
        if let Some(meant) = OLM_ANNOTATIONS.iter().find(|known| known.eq_ignore_ascii_case(key) && **known != key) {
            findings.add(ANNOTATION_CASE, &node, format!("OLM ignores {key}, and reads {meant}"));
        }
        match (key, node.str()) {
            ("olm.properties", _) => match bundle.annotated_properties() {
                Ok(_) => findings.add(PROPERTIES_ANNOTATION, &node, "properties are set in an annotation"),
                Err(error) => {
                    findings.add(PROPERTY, &node, format!("olm.properties is not a JSON list of properties: {error}"))
                }
            },
            ("olm.skipRange", range) if !range.is_empty() => {
                if let Err(reason) = range.parse::<Range>() {
                    findings.add(SKIP_RANGE, &node, reason);
                }
            }
            _ => {}
        }
    }
}

fn install_modes(bundle: &Bundle, findings: &mut Findings) {
    let (modes, mut seen) = (bundle.csv.at("spec.installModes"), Vec::new());
    for mode in modes.items().map(|mode| mode.get("type")) {
        if !INSTALL_MODES.contains(&mode.str()) {
            findings.add(UNKNOWN_FIELD, &mode, format!("{:?} is none of {}", mode.str(), INSTALL_MODES.join(", ")));
        } else if seen.contains(&mode.str()) {
            findings.add(INSTALL_MODE, &mode, format!("{} is listed twice", mode.str()));
        }
        seen.push(mode.str());
    }
    if bundle.install_modes().is_empty() {
        findings.add(INSTALL_MODE, &modes, "no install mode is supported");
    }
}
