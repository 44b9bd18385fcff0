//! The CSV's webhooks.

use std::collections::BTreeSet;

use super::{install::has, rules::*};
use crate::{
    olm::{bundle::Bundle, finding::Findings, names},
    yaml::Node,
};

const ADMISSION_TYPES: [&str; 2] = ["ValidatingAdmissionWebhook", "MutatingAdmissionWebhook"];
pub const CONVERSION_TYPE: &str = "ConversionWebhook";

pub fn check(bundle: &Bundle, findings: &mut Findings) {
    let mut seen = BTreeSet::new();
    for webhook in bundle.webhooks() {
        let (kind, name, deployment) =
            (webhook.get("type"), webhook.get("generateName"), webhook.get("deploymentName"));
        if !seen.insert(name.str()) {
            findings.add(WEBHOOK_NAME, &name, format!("another webhook is also named {:?}", name.str()));
        }
        if !bundle.deployments().any(|known| known.get("name").value() == deployment.value()) {
            findings.add(WEBHOOK, &deployment, format!("the CSV has no Deployment {:?}", deployment.str()));
        }
        match kind.str() {
            CONVERSION_TYPE => conversion(bundle, findings),
            known if ADMISSION_TYPES.contains(&known) => admission_name(&name, findings),
            unknown => findings.add(WEBHOOK, &kind, format!("{unknown:?} is not a known type of webhook")),
        }
        for rule in webhook.get("rules").items().filter(guards_olm) {
            let message =
                "OLM refuses a webhook on all groups, on its own group, or on all of admissionregistration.k8s.io";
            findings.add(WEBHOOK, &rule, message);
        }
        for crd in webhook.get("conversionCRDs").items() {
            if !bundle.owned().any(|owned| owned.get("name").value() == crd.value()) {
                findings.add(CONVERSION_WEBHOOK, &crd, format!("the CSV converts {}, and does not own it", crd.str()));
            }
        }
    }
}

fn conversion(bundle: &Bundle, findings: &mut Findings) {
    if bundle.install_modes() != ["AllNamespaces"] {
        let message = "a CSV with a conversion webhook supports a mode other than AllNamespaces";
        findings.add(CONVERSION_WEBHOOK, &bundle.csv.at("spec.installModes"), message);
    }
}

/// OLM makes the name both the webhook's name and the value of a label.
fn admission_name(name: &Node, findings: &mut Findings) {
    let text = name.str();
    if !names::is_subdomain(text) || text.split('.').count() < 3 {
        findings.add(WEBHOOK_NAME, name, format!("{text:?} is not a lower-case domain name of at least three parts"));
    } else if !names::is_label_value(text) {
        findings.add(WEBHOOK_NAME, name, format!("{text} has {} characters, and OLM's limit is 63", text.len()));
    }
}

/// OLM compares against the kind names of webhook configurations, so a rule that uses their resource names passes.
fn guards_olm(rule: &Node) -> bool {
    let configurations = ["*", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];
    has(rule, "apiGroups", &["*", "operators.coreos.com"])
        || has(rule, "apiGroups", &["admissionregistration.k8s.io"]) && has(rule, "resources", &configurations)
}
