//! Checks the bundle's objects other than the CSV.

use std::collections::BTreeMap;

use semver::Version;

use super::rules::*;
use crate::{
    olm::{
        bundle::{self, Bundle},
        crd,
        finding::Findings,
        names,
    },
    yaml::Document,
};

const MAX_ANNOTATIONS: usize = 256 << 10;

/// The kinds that OLM creates through a typed client, whatever their `apiVersion` says.
const KNOWN_BY_KIND: [&str; 9] = [
    bundle::CSV_KIND,
    "ClusterRole",
    "ClusterRoleBinding",
    "ConfigMap",
    "Role",
    "RoleBinding",
    "Secret",
    "Service",
    "ServiceAccount",
];

/// API versions, and the Kubernetes 1.x that stopped serving them.
const REMOVED: [(&str, u64); 10] = [
    ("admissionregistration.k8s.io/v1beta1", 22),
    ("apiextensions.k8s.io/v1beta1", 22),
    ("rbac.authorization.k8s.io/v1beta1", 22),
    ("scheduling.k8s.io/v1beta1", 22),
    ("autoscaling/v2beta1", 25),
    ("batch/v1beta1", 25),
    ("discovery.k8s.io/v1beta1", 25),
    ("events.k8s.io/v1beta1", 25),
    ("policy/v1beta1", 25),
    ("autoscaling/v2beta2", 26),
];

/// The Kubernetes 1.x that stopped serving an API version.
pub fn removed_in(api_version: &str) -> Option<u64> {
    REMOVED.iter().find(|(removed, _)| *removed == api_version).map(|(_, minor)| *minor)
}

pub fn check(bundle: &Bundle, kube_version: Option<&Version>, findings: &mut Findings) {
    let minimum = bundle.csv.at("spec.minKubeVersion").str().parse::<Version>().ok();
    let reached = minimum.iter().chain(kube_version).map(|version| (version.major, version.minor)).max();
    let mut seen = BTreeMap::new();
    for object in &bundle.objects {
        let (kind, name) = (object.kind(), object.name());
        check_metadata(object, findings);
        if let Some(first) = seen.insert((kind, name), object.root().location().file) {
            // OLM applies duplicate objects one after the other, but refuses a duplicate CRD.
            let rule = if kind == crd::KIND { CRD_INVALID } else { DUPLICATE_OBJECT };
            findings.add(rule, &object.at("metadata.name"), format!("{kind} {name} is also in {first}"));
        }
        let api = object.at("apiVersion");
        if let Some(minor) = removed_in(api.str()) {
            let rule = if reached >= Some((1, minor)) { API_REMOVED } else { API_DEPRECATED };
            findings.add(rule, &api, format!("Kubernetes 1.{minor} and later do not serve {}", api.str()));
        }
        match kind {
            "NetworkPolicy" => {
                findings.add(
                    KIND_RECENT,
                    &object.at("kind"),
                    "only recent releases of OLM and operator-sdk take a NetworkPolicy",
                );
            }
            "ServiceAccount" if bundle.deployments().any(|each| bundle::service_account(&each) == name) => {
                findings.add(
                    SERVICE_ACCOUNT,
                    &object.at("metadata.name"),
                    format!("a Deployment of the CSV runs as {name}"),
                );
            }
            "PodDisruptionBudget" => {
                let (unavailable, available) = (object.at("spec.maxUnavailable"), object.at("spec.minAvailable"));
                if *unavailable.value() == 0 || unavailable.str() == "0%" || available.str() == "100%" {
                    let field = if unavailable.is_absent() { available } else { unavailable };
                    findings.add(DISRUPTION_BUDGET, &field, "this budget keeps nodes from ever being drained");
                }
            }
            _ if !bundle::KINDS.contains(&kind) => {
                findings.add(KIND, &object.at("kind"), format!("OLM does not install the kind {kind}"))
            }
            _ => {}
        }
    }
}

pub fn check_metadata(object: &Document, findings: &mut Findings) {
    for field in ["apiVersion", "metadata.name"].into_iter().filter(|field| object.at(field).str().is_empty()) {
        let is_tolerated = field == "apiVersion" && KNOWN_BY_KIND.contains(&object.kind());
        findings.add(
            if is_tolerated { API_VERSION } else { METADATA },
            &object.at(field),
            format!("{field} is missing"),
        );
    }
    let (labels, annotations) = (object.at("metadata.labels"), object.at("metadata.annotations"));
    for (key, node) in labels.fields() {
        if !names::is_label_key(key) || !names::is_label_value(node.str()) {
            findings.add(METADATA, &node, format!("{key:?}: {} is not a valid label", node.value()));
        }
    }
    for (key, node) in annotations.fields().filter(|(key, _)| !names::is_label_key(&key.to_ascii_lowercase())) {
        findings.add(METADATA, &node, format!("{key:?} is not a valid key for an annotation"));
    }
    for (key, node) in labels.fields().chain(annotations.fields()) {
        if !node.value().is_string() && !node.is_absent() {
            findings.add(METADATA, &node, format!("the value of {key} must be text; put it in quotes"));
        }
    }
    let size: usize = annotations.fields().map(|(key, node)| key.len() + node.str().len()).sum();
    if size > MAX_ANNOTATIONS {
        let message =
            format!("the annotations take {} KiB, and Kubernetes' limit is {} KiB", size >> 10, MAX_ANNOTATIONS >> 10);
        findings.add(METADATA, &annotations, message);
    }
}
