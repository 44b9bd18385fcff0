//! What a bundle tells OpenShift: the releases that it suits, its features, and its architectures.

use std::{fmt, ops::RangeInclusive};

use serde_json::Value;

use super::{objects, rules::*};
use crate::{
    api::names::near_miss,
    olm::{
        bundle::{Bundle, containers},
        finding::Findings,
        image_mentions::{has_digest, operands},
    },
    yaml::Node,
};

const VERSIONS_LABEL: &str = "com.redhat.openshift.versions";
const MAX_VERSION_PROPERTY: &str = "olm.maxOpenShiftVersion";
const FEATURE_PREFIX: &str = "features.operators.openshift.io/";
/// The JSON list that the feature annotations replaced.
const FEATURE_LIST: &str = "operators.openshift.io/infrastructure-features";
/// Red Hat's catalogs ask every bundle to state these.
const ASKED_FEATURES: [&str; 7] = [
    "disconnected",
    "fips-compliant",
    "proxy-aware",
    "tls-profiles",
    "token-auth-aws",
    "token-auth-azure",
    "token-auth-gcp",
];
const OTHER_FEATURES: [&str; 3] = ["cnf", "cni", "csi"];
pub const ARCHITECTURE_PREFIX: &str = "operatorframework.io/arch.";
pub const OS_PREFIX: &str = "operatorframework.io/os.";
/// Common aliases of architectures, and the Go names that consoles compare against.
const ARCHITECTURE_ALIASES: [(&str, &str); 4] =
    [("x86_64", "amd64"), ("x86-64", "amd64"), ("aarch64", "arm64"), ("ppc64el", "ppc64le")];

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
struct OpenShift {
    major: u64,
    minor: u64,
}

impl OpenShift {
    const LAST: Self = Self { major: u64::MAX, minor: u64::MAX };

    /// Reads `4.16` or `v4.16`. OLM also takes `4` and `4.16.0`.
    fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let numbers = text.strip_prefix('v').unwrap_or(text).split('.').map(|part| part.parse().ok());
        match numbers.collect::<Option<Vec<u64>>>()?[..] {
            [major] => Some(Self { major, minor: 0 }),
            [major, minor] | [major, minor, 0] => Some(Self { major, minor }),
            _ => None,
        }
    }

    /// The first release that has Kubernetes 1.`minor`.
    fn with_kubernetes(minor: u64) -> Self {
        Self { major: 4, minor: minor.saturating_sub(13) }
    }
}

impl fmt::Display for OpenShift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// Parses `v4.12` (that release and later), `=v4.12`, `v4.12-v4.16`, and the older `v4.5,v4.6`, which is also
/// open-ended.
fn releases(text: &str) -> Option<RangeInclusive<OpenShift>> {
    let parse = |text: &str| OpenShift::parse(text).filter(|_| text.contains('.'));
    let range = match (text.trim().strip_prefix('='), text.split_once('-')) {
        (Some(only), _) => parse(only)?..=parse(only)?,
        (None, Some((first, last))) => parse(first)?..=parse(last)?,
        (None, None) => *text.split(',').map(parse).collect::<Option<Vec<_>>>()?.first()?..=OpenShift::LAST,
    };
    (!range.is_empty()).then_some(range)
}

pub fn check(bundle: &Bundle, findings: &mut Findings) {
    let maximum = max_version(bundle, findings);
    if let Some(text) = bundle.labels.get(VERSIONS_LABEL) {
        versions(bundle, text, maximum, findings);
    }
    features(bundle, findings);
    if claims_disconnected(bundle) {
        disconnected(bundle, findings);
    }
    architectures(bundle, findings);
}

fn max_version(bundle: &Bundle, findings: &mut Findings) -> Option<OpenShift> {
    let mut maximum = None;
    for property in bundle.properties().iter().filter(|property| property.kind == MAX_VERSION_PROPERTY) {
        let text = property.value.as_str().map_or_else(|| property.value.to_string(), str::to_owned);
        let message = match OpenShift::parse(&text) {
            None => format!("{MAX_VERSION_PROPERTY} {} is not a version such as \"4.16\"", property.value),
            Some(version) if *maximum.get_or_insert(version) != version => {
                format!("{MAX_VERSION_PROPERTY} is set twice")
            }
            Some(_) => continue,
        };
        findings.add(MAX_OPENSHIFT_VERSION, &property.source, message);
    }
    maximum
}

fn versions(bundle: &Bundle, text: &str, maximum: Option<OpenShift>, findings: &mut Findings) {
    let label = bundle.label(VERSIONS_LABEL);
    let Some(releases) = releases(text) else {
        return findings.add(OPENSHIFT_VERSIONS, &label, format!("{VERSIONS_LABEL} {text:?} is not a valid range"));
    };
    if let Some(maximum) = maximum.filter(|maximum| maximum < releases.start()) {
        let message =
            format!("{text} starts above {MAX_VERSION_PROPERTY} {maximum}, so it blocks each cluster's upgrade");
        findings.add(OPENSHIFT_REACH, &label, message);
    }
    for object in &bundle.objects {
        let api = object.at("apiVersion").str();
        let removal = objects::removed_in(api).map(OpenShift::with_kubernetes);
        if let Some(removal) = removal.filter(|removal| removal <= releases.end()) {
            let message =
                format!("{text} offers the bundle to OpenShift {removal} or later, which does not serve {api}");
            findings.add(OPENSHIFT_REACH, &label, message);
        }
    }
}

fn features(bundle: &Bundle, findings: &mut Findings) {
    let (annotations, known) =
        (bundle.csv.at("metadata.annotations"), || ASKED_FEATURES.into_iter().chain(OTHER_FEATURES));
    for (key, node) in annotations.fields() {
        let Some(feature) = key.strip_prefix(FEATURE_PREFIX) else { continue };
        if !known().any(|known| known == feature) {
            let hint = near_miss(feature, known()).map(|near| format!("; did you mean {near}?")).unwrap_or_default();
            findings.add(FEATURE_ANNOTATION, &node, format!("OpenShift has no feature {feature:?}{hint}"));
        } else if !["true", "false"].contains(&node.str()) {
            findings.add(FEATURE_ANNOTATION, &node, format!("{key} is {}", node.value()));
        }
    }
    let list = annotations.get(FEATURE_LIST);
    if !list.str().is_empty() && serde_json::from_str::<Vec<String>>(list.str()).is_err() {
        findings.add(FEATURE_ANNOTATION, &list, format!("{FEATURE_LIST} is not a JSON list"));
    }
    let unstated: Vec<&str> = ASKED_FEATURES.into_iter().filter(|name| feature(bundle, name).is_absent()).collect();
    if !unstated.is_empty() && bundle.labels.contains_key(VERSIONS_LABEL) {
        findings.add(
            FEATURES_UNSTATED,
            &annotations,
            format!("there is no feature annotation for {}", unstated.join(", ")),
        );
    }
}

fn feature<'a>(bundle: &'a Bundle, name: &str) -> Node<'a> {
    bundle.csv_annotation(&format!("{FEATURE_PREFIX}{name}"))
}

fn claims_disconnected(bundle: &Bundle) -> bool {
    match feature(bundle, "disconnected").value() {
        Value::Null => bundle.csv_annotation(FEATURE_LIST).str().to_ascii_lowercase().contains("\"disconnected\""),
        stated => stated == "true",
    }
}

/// Mirrors copy the images of containers and the related images, and redirect only pulls by digest.
fn disconnected(bundle: &Bundle, findings: &mut Findings) {
    let deployed = bundle.deployments().flat_map(|deployment| containers(&deployment));
    let mirrored: Vec<Node> =
        deployed.chain(bundle.csv.at("spec.relatedImages").items()).map(|it| it.get("image")).collect();
    for (index, image) in mirrored.iter().enumerate() {
        if !has_digest(image.str()) && !mirrored[..index].iter().any(|earlier| earlier.str() == image.str()) {
            let message = format!("the bundle claims to work disconnected, and names {} by tag", image.str());
            findings.add(DISCONNECTED_TAG, image, message);
        }
    }
    for operand in bundle.deployments().flat_map(|deployment| operands(&deployment)) {
        if !mirrored.iter().any(|image| image.str() == operand.image) {
            let (name, image) = (operand.name, operand.image);
            let message =
                format!("the bundle claims to work disconnected, and {name} ({image}) is not in relatedImages");
            findings.add(DISCONNECTED_IMAGE, &operand.source, message);
        }
    }
}

fn architectures(bundle: &Bundle, findings: &mut Findings) {
    for (key, label) in bundle.csv.at("metadata.labels").fields() {
        let Some(name) = key.strip_prefix(ARCHITECTURE_PREFIX).or(key.strip_prefix(OS_PREFIX)) else { continue };
        if let Some((_, meant)) = ARCHITECTURE_ALIASES.iter().find(|(alias, _)| *alias == name) {
            findings.add(ARCHITECTURE, &label, format!("consoles know {name} as {meant}"));
        } else if !["supported", "unsupported"].contains(&label.str()) {
            findings.add(
                ARCHITECTURE,
                &label,
                format!("{key} is {}, so consoles take it as unsupported", label.value()),
            );
        }
    }
    for (key, annotation) in bundle.csv.at("metadata.annotations").fields() {
        if key.starts_with(ARCHITECTURE_PREFIX) && bundle.csv.at("metadata.labels").get(key).is_absent() {
            findings.add(ARCHITECTURE, &annotation, format!("{key} counts only as a label"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_versions_label_is_read_in_each_of_its_forms() {
        let minors = |text| releases(text).map(|range| (range.start().minor, range.end().minor));
        assert_eq!(["v4.12", "4.12", "v4.12,v4.13"].map(minors), [Some((12, u64::MAX)); 3]);
        assert_eq!(["=v4.9", "v4.9-v4.10"].map(minors), [Some((9, 9)), Some((9, 10))]);
        assert_eq!(["4.12 to 4.16", "v4.16-v4.12", "v4", "", ">=4.12", "v4.12-", "v4.12.1"].map(minors), [None; 7]);
    }
}
