//! Turns a bundle back into plain manifests, for an operator whose only source is its bundle.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::start::pick;
use crate::{
    olm::{bundle::Bundle, crd, generate::WEBHOOK_FIELDS, tree::file_name},
    yaml::Node,
};

const RBAC: &str = "rbac.authorization.k8s.io";

/// Objects by the name of their file.
pub fn of(bundle: &Bundle) -> BTreeMap<String, Vec<Value>> {
    let mut files: BTreeMap<String, Vec<Value>> = BTreeMap::new();
    let mut add = |file: &str, objects: Vec<Value>| {
        if !objects.is_empty() {
            files.entry(file.to_owned()).or_default().extend(objects);
        }
    };
    add("deployments.yaml", bundle.deployments().map(|entry| deployment(&entry)).collect());
    add(
        "rbac.yaml",
        [roles(bundle, "permissions", "Role"), roles(bundle, "clusterPermissions", "ClusterRole")].concat(),
    );
    let mut services = Services { bundle, added: Vec::new() };
    add("webhooks.yaml", admission_webhooks(bundle, &mut services));
    for object in &bundle.objects {
        let (mut value, file) = (object.value.clone(), object.root().location().file);
        let converts = |webhook: &Node| webhook.get("conversionCRDs").items().any(|name| name.str() == object.name());
        if let Some(webhook) = bundle.webhooks().find(converts).filter(|_| object.kind() == crd::KIND) {
            let versions = webhook.get("admissionReviewVersions").value();
            let conversion =
                json!({"clientConfig": services.client_config(&webhook), "conversionReviewVersions": versions});
            json_patch::merge(
                &mut value,
                &json!({"spec": {"conversion": {"strategy": "Webhook", "webhook": conversion}}}),
            );
        }
        let stem = file_name(&file).trim_end_matches(".yaml").trim_end_matches(".yml").trim_end_matches(".json");
        add(&format!("{stem}.yaml"), vec![value]);
    }
    add("webhooks.yaml", services.added);
    add("samples/examples.yaml", serde_json::from_str(bundle.csv_annotation("alm-examples").str()).unwrap_or_default());
    files
}

fn deployment(entry: &Node) -> Value {
    let mut metadata = json!({"name": entry.get("name").str()});
    if !entry.get("label").is_absent() {
        metadata["labels"] = entry.get("label").value().clone();
    }
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": entry.get("spec").value()})
}

/// A role of this kind, and its binding, for each entry of one of the CSV's two lists.
fn roles(bundle: &Bundle, list: &str, kind: &str) -> Vec<Value> {
    let mut objects = Vec::new();
    for (index, grant) in bundle.csv.at("spec.install.spec").get(list).items().enumerate() {
        let (account, api) = (grant.get("serviceAccountName").str(), format!("{RBAC}/v1"));
        let name = format!("{account}-{}-{}", kind.to_lowercase(), index + 1);
        objects.push(
            json!({"apiVersion": api, "kind": kind, "metadata": {"name": name}, "rules": grant.get("rules").value()}),
        );
        objects.push(json!({
            "apiVersion": api,
            "kind": format!("{kind}Binding"),
            "metadata": {"name": name},
            "roleRef": {"apiGroup": RBAC, "kind": kind, "name": name},
            "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": bundle.package()}],
        }));
    }
    objects
}

fn admission_webhooks(bundle: &Bundle, services: &mut Services) -> Vec<Value> {
    let mut configuration = |kind: &str| {
        let of_kind = bundle.webhooks().filter(|it| it.get("type").str() == format!("{kind}AdmissionWebhook"));
        let webhook = |definition: Node| {
            let mut webhook = pick(&definition, &WEBHOOK_FIELDS);
            webhook["name"] = definition.get("generateName").value().clone();
            webhook["clientConfig"] = services.client_config(&definition);
            webhook
        };
        let webhooks: Vec<Value> = of_kind.map(webhook).collect();
        (!webhooks.is_empty()).then(|| {
            json!({
                "apiVersion": "admissionregistration.k8s.io/v1",
                "kind": format!("{kind}WebhookConfiguration"),
                "metadata": {"name": bundle.package()},
                "webhooks": webhooks,
            })
        })
    };
    ["Mutating", "Validating"].into_iter().filter_map(&mut configuration).collect()
}

/// The Services in front of webhooks. OLM creates its own, so a bundle need not have them.
struct Services<'a> {
    bundle: &'a Bundle,
    added: Vec<Value>,
}

impl Services<'_> {
    fn client_config(&mut self, webhook: &Node) -> Value {
        let deployment =
            self.bundle.deployments().find(|it| it.get("name").value() == webhook.get("deploymentName").value());
        let labels = deployment.map_or(&Value::Null, |it| it.at("spec.template.metadata.labels").value());
        let port = webhook.get("containerPort").value().as_u64().unwrap_or(443);
        let target = Some(webhook.get("targetPort").value().clone()).filter(|it| !it.is_null()).unwrap_or(port.into());
        let leads_there = |service: &&Value| {
            let selects = |selector: &serde_json::Map<_, _>| {
                !selector.is_empty() && selector.iter().all(|(key, value)| labels[key] == *value)
            };
            let forwards =
                |entry: &Value| entry["port"] == port && *entry.get("targetPort").unwrap_or(&entry["port"]) == target;
            service["kind"] == "Service"
                && service["spec"]["selector"].as_object().is_some_and(selects)
                && service["spec"]["ports"].as_array().is_some_and(|ports| ports.iter().any(forwards))
        };
        let known = self.bundle.objects.iter().map(|object| &object.value).chain(&self.added).find(leads_there);
        let name = known.map(|service| service["metadata"]["name"].clone()).unwrap_or_else(|| {
            let name = format!("{}-webhook-{}", self.bundle.package(), self.added.len() + 1);
            let spec = json!({"selector": labels, "ports": [{"port": port, "targetPort": target}]});
            self.added.push(json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec}));
            name.into()
        });
        let mut service = json!({"name": name, "namespace": self.bundle.package(), "port": port});
        if !webhook.get("webhookPath").is_absent() {
            service["path"] = webhook.get("webhookPath").value().clone();
        }
        json!({"service": service})
    }
}
