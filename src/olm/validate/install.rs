//! Checks what the CSV installs: Deployments and permissions.

use super::rules::*;
use crate::{
    olm::{
        bundle::{Bundle, CERTIFICATE_PATHS, containers, strings},
        finding::Findings,
    },
    yaml::Node,
};

pub fn check(bundle: &Bundle, findings: &mut Findings) {
    deployments(bundle, findings);
    for list in ["permissions", "clusterPermissions"].map(|list| bundle.csv.at("spec.install.spec").get(list)) {
        list.items().flat_map(|entry| entry.get("rules").items()).for_each(|rule| rights(&rule, findings));
    }
    for rule in bundle.csv.at("spec.install.spec.permissions").items().flat_map(|entry| entry.get("rules").items()) {
        if !rule.at("nonResourceURLs[0]").is_absent() {
            findings.add(URL_RIGHTS, &rule, "OLM makes a Role of this rule, and a Role cannot grant nonResourceURLs");
        }
    }
}

fn deployments(bundle: &Bundle, findings: &mut Findings) {
    let mut seen = Vec::new();
    for deployment in bundle.deployments() {
        let name = deployment.get("name").str();
        if seen.contains(&name) {
            findings.add(DEPLOYMENT, &deployment, format!("Deployment {name} is listed twice"));
        }
        seen.push(name);
        let labels = deployment.at("spec.template.metadata.labels");
        for (key, wanted) in deployment.at("spec.selector.matchLabels").fields() {
            if labels.get(key).value() != wanted.value() {
                findings.add(
                    DEPLOYMENT,
                    &wanted,
                    format!("Deployment {name} selects {key}, which its pods do not have"),
                );
            }
        }
        for container in deployment.at("spec.template.spec.containers").items() {
            // Kubernetes defaults requests to the limits, but operator-sdk wants explicit requests.
            if container.at("resources.requests").fields().next().is_none() {
                let message = format!("container {} requests no resources", container.get("name").str());
                findings.add(RESOURCE_REQUESTS, &container, message);
            }
        }
        if bundle.webhooks().any(|webhook| webhook.get("deploymentName").str() == name) {
            for path in containers(&deployment)
                .flat_map(|each| each.get("volumeMounts").items())
                .map(|mount| mount.get("mountPath"))
            {
                if CERTIFICATE_PATHS.contains(&path.str().trim_end_matches('/')) {
                    findings.add(WEBHOOK_CERTIFICATE, &path, format!("OLM replaces what is mounted at {}", path.str()));
                }
            }
        }
    }
    if seen.is_empty() {
        findings.add(DEPLOYMENT, &bundle.csv.at("spec.install.spec.deployments"), "the CSV installs no Deployment");
    }
}

/// Whether a list of an RBAC or webhook rule holds one of `wanted`.
pub fn has(rule: &Node, list: &str, wanted: &[&str]) -> bool {
    strings(&rule.get(list)).iter().any(|item| wanted.contains(item))
}

fn rights(rule: &Node, findings: &mut Findings) {
    if has(rule, "apiGroups", &["apiextensions.k8s.io"])
        && has(rule, "resources", &["customresourcedefinitions", "*"])
        && has(rule, "verbs", &["create", "patch", "*"])
    {
        findings.add(CRD_RIGHTS, rule, "the operator may create or patch CRDs");
    }
    // A rule names no API version, so only resources that were removed from every version are reported.
    if has(rule, "apiGroups", &["policy"]) && has(rule, "resources", &["podsecuritypolicies"]) {
        findings.add(API_DEPRECATED, rule, "podsecuritypolicies were removed in Kubernetes 1.25");
    }
}
