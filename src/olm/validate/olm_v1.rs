//! Whether OLM v1 (operator-controller) would install a bundle.

use std::{collections::BTreeSet, fmt};

use serde::Serialize;

use super::{install::has, webhooks::CONVERSION_TYPE};
use crate::{
    olm::{
        bundle::{Bundle, strings},
        names::is_subdomain,
    },
    yaml::Node,
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Installable {
    Yes,
    DependsOnRelease,
    No,
}

#[derive(Serialize)]
pub struct Verdict {
    pub installable: Installable,
    reasons: Vec<&'static str>,
}

/// What OLM v1 asks beyond the rules that `validate` has for any OLM.
pub fn judge(bundle: &Bundle) -> Verdict {
    let lists = |list: &str| !bundle.csv.at(list).item(0).is_absent();
    let constraints = ["olm.gvk.required", "olm.package.required", "olm.constraint"];
    let depends = bundle.dependencies().any(|dependency| dependency.get("type").str() != "olm.label")
        || bundle.properties().iter().any(|property| constraints.contains(&property.kind.as_str()))
        || lists("spec.customresourcedefinitions.required")
        || lists("spec.apiservicedefinitions.required");
    let supports = |mode| bundle.install_modes().contains(&mode);
    let (all, one) = (supports("AllNamespaces"), supports("OwnNamespace") || supports("SingleNamespace"));
    let webhooks = || bundle.webhooks();
    let names = || webhooks().map(|webhook| (webhook.get("type").str(), webhook.get("generateName").str()));
    let conversions = webhooks().filter(|webhook| webhook.get("type").str() == CONVERSION_TYPE);
    let converted = conversions.flat_map(|webhook| strings(&webhook.get("conversionCRDs")));
    let mut deployments = bundle.deployments().map(|deployment| deployment.get("name").str());
    let refusals = [
        (depends, "it has dependencies"),
        (lists("spec.apiservicedefinitions.owned"), "it owns API services"),
        (!all && !one, "it supports no install mode that OLM v1 offers"),
        (!deployments.all(is_subdomain), "a Deployment's name is not a DNS name"),
        (!names().all(|(_, name)| is_subdomain(name)), "a webhook's name is not a DNS name"),
        (has_repeats(names()), "two webhooks have the same type and name"),
        (has_repeats(converted), "two webhooks convert the same CRD"),
        (
            webhooks().flat_map(|webhook| webhook.get("rules").items()).any(|rule| guards_olm(&rule)),
            "a webhook covers OLM's own resources or webhook configurations",
        ),
    ];
    let reasons: Vec<&str> = refusals.into_iter().filter(|(applies, _)| *applies).map(|(_, reason)| reason).collect();
    match (reasons.is_empty(), all) {
        (false, _) => Verdict { installable: Installable::No, reasons },
        (true, true) => Verdict { installable: Installable::Yes, reasons },
        // The other two modes are behind a feature gate.
        (true, false) => {
            Verdict { installable: Installable::DependsOnRelease, reasons: vec!["it does not support AllNamespaces"] }
        }
    }
}

fn has_repeats<T: Ord>(mut items: impl Iterator<Item = T>) -> bool {
    let mut seen = BTreeSet::new();
    items.any(|item| !seen.insert(item))
}

fn guards_olm(rule: &Node) -> bool {
    let is_configuration = |resource: &&str| {
        let resource = resource.to_ascii_lowercase();
        ["*", "mutatingwebhookconfiguration", "validatingwebhookconfiguration"]
            .contains(&resource.trim_end_matches('s'))
    };
    has(rule, "apiGroups", &["*", "olm.operatorframework.io"])
        || has(rule, "apiGroups", &["admissionregistration.k8s.io"])
            && strings(&rule.get("resources")).iter().any(is_configuration)
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reasons = self.reasons.join(", and ");
        match self.installable {
            Installable::Yes => write!(f, "OLM v1 would take this bundle."),
            Installable::DependsOnRelease => {
                write!(f, "Only some releases of OLM v1 would take this bundle: {reasons}.")
            }
            Installable::No => write!(f, "OLM v1 would refuse this bundle: {reasons}."),
        }
    }
}
