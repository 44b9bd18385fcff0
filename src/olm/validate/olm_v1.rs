//! Whether OLM v1 (operator-controller) would install a bundle.

use std::fmt;

use serde::Serialize;

use crate::olm::bundle::Bundle;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Installable {
    Yes,
    DependsOnRelease,
    No,
}

#[derive(Serialize)]
pub struct Verdict {
    installable: Installable,
    reasons: Vec<&'static str>,
}

pub fn judge(bundle: &Bundle) -> Verdict {
    let has = |list: &str| !bundle.csv.at(list).item(0).is_absent();
    let constraints = ["olm.gvk.required", "olm.package.required", "olm.constraint"];
    let depends = bundle.dependencies().next().is_some()
        || bundle.properties().any(|property| constraints.contains(&property.get("type").str()))
        || has("spec.customresourcedefinitions.required")
        || has("spec.apiservicedefinitions.required");
    let supports = |mode| bundle.install_modes().contains(&mode);
    let (all, one) = (supports("AllNamespaces"), supports("OwnNamespace") || supports("SingleNamespace"));
    let obstacles = [
        (depends, Installable::No, "it has dependencies"),
        (has("spec.apiservicedefinitions.owned"), Installable::No, "it owns API services"),
        (!all && !one, Installable::No, "it supports no install mode that OLM v1 offers"),
        (!all && one, Installable::DependsOnRelease, "it does not support AllNamespaces"),
        (has("spec.webhookdefinitions"), Installable::DependsOnRelease, "it has webhooks"),
    ];
    let met = || obstacles.iter().filter(|(applies, ..)| *applies);
    Verdict {
        installable: met().map(|(_, installable, _)| *installable).max().unwrap_or(Installable::Yes),
        reasons: met().map(|(.., reason)| *reason).collect(),
    }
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
