//! Adapts Deployments to run under OLM.

use serde_json::{Value, json};

use super::{input::Input, notes::Notes, webhooks::Webhook};
use crate::{
    olm::bundle::{CERTIFICATE_PATHS, containers, strings},
    yaml::{Document, Node},
};

pub fn collect(input: &Input, webhooks: &[Webhook], notes: &mut Notes) -> Vec<Document> {
    let mut deployments: Vec<Document> = input.of_kind("Deployment").cloned().collect();
    for deployment in &mut deployments {
        let serves = |webhook: &&Webhook| webhook.definition["deploymentName"] == deployment.name();
        let services: Vec<&str> = webhooks.iter().filter(serves).map(|webhook| webhook.service).collect();
        let original = deployment.clone();
        if !services.is_empty() {
            drop_certificates(deployment, input, &services, notes);
        }
        warn_of_unissued_secrets(&original, deployment, input, notes);
        for variable in containers_mut(deployment).flat_map(|container| items_mut(container, "/env")) {
            if variable["name"] == "WATCH_NAMESPACE" {
                let source = json!({"fieldRef": {"fieldPath": "metadata.annotations['olm.targetNamespaces']"}});
                *variable = json!({"name": "WATCH_NAMESPACE", "valueFrom": source});
            }
        }
    }
    deployments
}

pub fn entry(deployment: &Document) -> Value {
    let mut entry = json!({"name": deployment.name(), "spec": deployment.value["spec"]});
    if !deployment.at("metadata.labels").is_absent() {
        entry["label"] = deployment.value["metadata"]["labels"].clone();
    }
    entry
}

/// Drops the webhook's certificate volumes. OLM mounts its own certificate, and nothing would create the Secret that
/// cert-manager was meant to issue.
fn drop_certificates(deployment: &mut Document, input: &Input, services: &[&str], notes: &mut Notes) {
    let is_issued = |secret: &str| {
        input.of_kind("Certificate").any(|certificate| {
            let hosts = strings(&certificate.at("spec.dnsNames"));
            certificate.at("spec.secretName").str() == secret
                && hosts.iter().any(|host| services.contains(&host.split('.').next().unwrap_or(host)))
        })
    };
    let mut dropped = Vec::new();
    for volume in deployment.at("spec.template.spec.volumes").items() {
        let (name, secret) = (volume.get("name"), volume.at("secret.secretName"));
        let is_at_olms_path = |mount: Node| {
            mount.get("name").value() == name.value()
                && CERTIFICATE_PATHS.contains(&mount.get("mountPath").str().trim_end_matches('/'))
        };
        let mut mounts = containers(&deployment.root()).flat_map(|container| container.get("volumeMounts").items());
        if !secret.is_absent() && (is_issued(secret.str()) || mounts.any(is_at_olms_path)) {
            let message = format!(
                "volume {} and its mounts are dropped: OLM mounts its own certificate at {}",
                name.value(),
                CERTIFICATE_PATHS[0]
            );
            notes.warn(&volume, message);
            dropped.push(name.value().clone());
        }
    }
    let prune = |parent: &mut Value, key: &str| {
        let Some(list) = parent.get_mut(key).and_then(Value::as_array_mut) else { return };
        list.retain(|item| !dropped.contains(&item["name"]));
        if list.is_empty() {
            parent.as_object_mut().map(|fields| fields.remove(key));
        }
    };
    containers_mut(deployment).for_each(|container| prune(container, "volumeMounts"));
    if let Some(pod) = deployment.value.pointer_mut("/spec/template/spec") {
        prune(pod, "volumes");
    }
}

/// A bundle cannot hold a Certificate, so a pod that needs its Secret would never start.
fn warn_of_unissued_secrets(original: &Document, fitted: &Document, input: &Input, notes: &mut Notes) {
    let volumes = |deployment| Document::at(deployment, "spec.template.spec.volumes").items();
    let mut needs = Vec::new();
    for volume in volumes(original).filter(|volume| volumes(fitted).any(|kept| kept.value() == volume.value())) {
        needs.push((volume.get("secret"), "secretName"));
        needs.extend(volume.at("projected.sources").items().map(|source| (source.get("secret"), "name")));
    }
    for container in containers(&original.root()) {
        needs.extend(container.get("env").items().map(|variable| (variable.at("valueFrom.secretKeyRef"), "name")));
        needs.extend(container.get("envFrom").items().map(|source| (source.get("secretRef"), "name")));
    }
    for (reference, field) in needs.iter().filter(|(it, _)| !it.is_absent() && !it.get("optional").is_true()) {
        let secret = reference.get(field);
        let mut certificates = input.of_kind("Certificate");
        if let Some(certificate) = certificates.find(|it| it.at("spec.secretName").value() == secret.value()) {
            let (name, certificate) = (secret.str(), certificate.name());
            let message = format!(
                "the pod still needs Secret {name}, which nothing creates once Certificate {certificate} is left out; \
                 mark it optional, or have the admin apply the Certificate"
            );
            notes.warn(&secret, message);
        }
    }
}

pub fn containers_mut(deployment: &mut Document) -> impl Iterator<Item = &mut Value> {
    let pod = deployment.value.pointer_mut("/spec/template/spec").and_then(Value::as_object_mut).into_iter().flatten();
    pod.filter(|(key, _)| ["containers", "initContainers"].contains(&key.as_str()))
        .flat_map(|(_, list)| items_mut(list, ""))
}

pub fn items_mut<'a>(parent: &'a mut Value, pointer: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    parent.pointer_mut(pointer).and_then(Value::as_array_mut).into_iter().flatten()
}
