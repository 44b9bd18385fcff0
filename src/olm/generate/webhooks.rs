//! Turns webhook configurations and CRD conversions into the CSV's `webhookdefinitions`.

use serde_json::{Value, json};

use super::{
    input::{Input, WEBHOOK_KINDS},
    notes::Notes,
};
use crate::{
    olm::crd::Crd,
    yaml::{self, Document, Node},
};

/// The fields that a webhook and its definition in a CSV have in common.
pub const CARRIED_OVER: [&str; 8] = [
    "admissionReviewVersions",
    "failurePolicy",
    "matchPolicy",
    "objectSelector",
    "reinvocationPolicy",
    "rules",
    "sideEffects",
    "timeoutSeconds",
];

pub struct Webhook<'a> {
    pub definition: Value,
    pub source: Node<'a>,
    pub service: &'a str,
}

pub fn collect<'a>(input: &'a Input, notes: &mut Notes) -> Vec<Webhook<'a>> {
    let mut webhooks = conversions(input, notes);
    for (kind, type_name) in WEBHOOK_KINDS.into_iter().zip(["ValidatingAdmissionWebhook", "MutatingAdmissionWebhook"]) {
        for source in input.of_kind(kind).flat_map(|configuration| configuration.at("webhooks").items()) {
            let Some(mut webhook) = notes.check(served(input, source.clone())) else { continue };
            webhook.definition["type"] = type_name.into();
            webhook.definition["generateName"] = source.get("name").value().clone();
            for field in CARRIED_OVER.into_iter().filter(|field| !source.get(field).is_absent()) {
                webhook.definition[field] = source.get(field).value().clone();
            }
            for lost in ["namespaceSelector", "matchConditions"].map(|field| source.get(field)) {
                if !lost.is_absent() && *lost.value() != json!({}) {
                    notes.warn(&lost, "a CSV has no such field; OLM scopes the webhook to the watched namespaces");
                }
            }
            webhooks.push(webhook);
        }
    }
    webhooks.sort_by_cached_key(|webhook| {
        (webhook.definition["generateName"].as_str().map(str::to_owned), webhook.definition.to_string())
    });
    webhooks
}

/// One definition for each endpoint, with all the CRDs that it converts.
fn conversions<'a>(input: &'a Input, notes: &mut Notes) -> Vec<Webhook<'a>> {
    let mut crds: Vec<Crd> = Crd::among(&input.objects).collect();
    crds.sort_by_key(|crd| crd.name());
    let mut endpoints: Vec<(Webhook, Vec<Crd>)> = Vec::new();
    for crd in crds.into_iter().filter(|crd| crd.0.at("spec.conversion.strategy").str() == "Webhook") {
        let source = crd.0.at("spec.conversion.webhook");
        let Some(mut webhook) = notes.check(served(input, source.clone())) else { continue };
        webhook.definition["admissionReviewVersions"] = source.get("conversionReviewVersions").value().clone();
        match endpoints.iter_mut().find(|(known, _)| known.definition == webhook.definition) {
            Some((_, crds)) => crds.push(crd),
            None => endpoints.push((webhook, vec![crd])),
        }
    }
    for (webhook, crds) in &mut endpoints {
        webhook.definition["type"] = "ConversionWebhook".into();
        webhook.definition["sideEffects"] = "None".into();
        webhook.definition["generateName"] = format!("c{}", crds[0].name()).into();
        webhook.definition["conversionCRDs"] = crds.iter().map(|crd| crd.name()).collect();
    }
    endpoints.into_iter().map(|(webhook, _)| webhook).collect()
}

/// Follows a webhook's `clientConfig` through its Service to the Deployment that serves it.
fn served<'a>(input: &'a Input, source: Node<'a>) -> Result<Webhook<'a>, yaml::Error> {
    let reference = source.at("clientConfig.service");
    let name = reference.get("name");
    if name.is_absent() {
        return Err(reference.error("OLM runs only webhooks that are behind a Service; name the Service"));
    }
    let service = input
        .find("Service", name.str())
        .ok_or_else(|| name.error(format!("Service {} is not among the manifests; add it", name.value())))?;
    let port = reference.get("port").parse::<Option<u16>>()?.unwrap_or(443);
    let ports = service.at("spec.ports");
    let entry = ports.items().find(|entry| *entry.get("port").value() == port);
    let entry = entry.ok_or_else(|| ports.error(format!("the webhook at {} needs port {port}", source.location())))?;
    let target = Some(entry.get("targetPort")).filter(|target| !target.is_absent()).unwrap_or(entry.get("port"));

    let selector = service.at("spec.selector");
    let is_selected = |deployment: &&Document| {
        let labels = deployment.at("spec.template.metadata.labels");
        selector.fields().next().is_some()
            && selector.fields().all(|(key, value)| labels.get(key).value() == value.value())
    };
    let deployment = match input.of_kind("Deployment").filter(is_selected).collect::<Vec<_>>()[..] {
        [only] => only,
        ref selected => {
            return Err(
                selector.error(format!("a webhook's Service must select one Deployment, not {}", selected.len()))
            );
        }
    };
    let mut definition =
        json!({"deploymentName": deployment.name(), "containerPort": port, "targetPort": target.value()});
    if !reference.get("path").is_absent() {
        definition["webhookPath"] = reference.get("path").value().clone();
    }
    Ok(Webhook { definition, source, service: service.name() })
}
