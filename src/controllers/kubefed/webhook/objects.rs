//! The objects that make up an installed webhook. Pure.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::admission::Hook;
use super::certificate::Serving;
use crate::controllers::kubefed::operator::plan;
use crate::runtime::{Key, Kind};

/// The name of the Deployment, its Service and its ServiceAccount.
pub const NAME: &str = "kubefed-admission-webhook";
pub const SECRET: &str = "kubefed-admission-webhook-serving-cert";
const CERTIFICATE_FOLDER: &str = "/var/serving-cert";
const ADMISSION: &str = "admissionregistration.k8s.io/v1";

/// One of the two cluster-wide objects that make the API server call the webhook.
pub struct Registration {
    pub kind: Kind,
    pub name: &'static str,
    hooks: &'static [Hook],
}

pub static REGISTRATIONS: [Registration; 2] = [
    Registration {
        kind: Kind::new(ADMISSION, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations"),
        name: "validations.core.kubefed.io",
        hooks: &Hook::VALIDATING,
    },
    Registration {
        kind: Kind::new(ADMISSION, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations"),
        name: "mutation.core.kubefed.io",
        hooks: &Hook::MUTATING,
    },
];

impl Registration {
    pub fn key(&self) -> Key {
        Key::new("", self.name)
    }

    /// Every default is spelt out, so that the stored object equals this one and a restart writes nothing.
    pub fn object(&self, namespace: &str, authorities: &str) -> Value {
        let webhook = |&hook: &Hook| {
            let mut webhook = json!({
                "name": format!("{}.core.kubefed.io", hook.resources()[0]),
                "clientConfig": {
                    "service": {"namespace": namespace, "name": NAME, "port": 443, "path": hook.path()},
                    "caBundle": BASE64_STANDARD.encode(authorities),
                },
                "rules": [{
                    "apiGroups": ["core.kubefed.io"], "apiVersions": ["v1beta1"], "resources": hook.resources(),
                    "operations": ["CREATE", "UPDATE"], "scope": "Namespaced",
                }],
                "admissionReviewVersions": ["v1"],
                "failurePolicy": "Fail",
                "matchPolicy": "Equivalent",
                "namespaceSelector": {},
                "objectSelector": {},
                "sideEffects": "None",
                "timeoutSeconds": 10,
            });
            if Hook::MUTATING.contains(&hook) {
                webhook["reinvocationPolicy"] = "Never".into();
            }
            webhook
        };
        let webhooks: Vec<_> = self.hooks.iter().map(webhook).collect();
        json!({"apiVersion": ADMISSION, "kind": self.kind.name, "metadata": {"name": self.name}, "webhooks": webhooks})
    }
}

/// The authorities that a stored registration trusts, as PEM.
pub fn trusted_by(registration: &Value) -> String {
    decoded(&registration["webhooks"][0]["clientConfig"]["caBundle"])
}

/// The name by which the API server knows the Service.
pub fn host(namespace: &str) -> String {
    format!("{NAME}.{namespace}.svc")
}

pub fn secret(namespace: &str, serving: &Serving) -> Value {
    let [certificate, key, authorities] =
        [&serving.certificate, &serving.key, &serving.authorities].map(|pem| BASE64_STANDARD.encode(pem));
    json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": {"namespace": namespace, "name": SECRET},
        "type": "kubernetes.io/tls",
        "data": {"tls.crt": certificate, "tls.key": key, "ca.crt": authorities},
    })
}

pub fn serving(secret: &Value) -> Serving {
    let [certificate, key, authorities] = ["tls.crt", "tls.key", "ca.crt"].map(|name| decoded(&secret["data"][name]));
    Serving { certificate, key, authorities }
}

/// What is not base64 of text reads as empty, and is then replaced like anything else that does not serve.
fn decoded(field: &Value) -> String {
    let bytes = BASE64_STANDARD.decode(field.as_str().unwrap_or_default()).unwrap_or_default();
    String::from_utf8(bytes).unwrap_or_default()
}

/// It is bound to no role.
pub fn service_account(namespace: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"namespace": namespace, "name": NAME}})
}

pub fn deployment(namespace: &str, image: &str) -> Value {
    let flags = ["--controllers=kubefed-webhook".to_owned(), format!("--webhook-cert-dir={CERTIFICATE_FOLDER}")];
    let mut deployment = plan::deployment(&Key::new(namespace, NAME), NAME, image, &flags);
    let pod = &mut deployment["spec"]["template"]["spec"];
    pod["volumes"] = json!([{"name": "serving-cert", "secret": {"secretName": SECRET}}]);
    let container = &mut pod["containers"][0];
    container["volumeMounts"] = json!([{"name": "serving-cert", "mountPath": CERTIFICATE_FOLDER, "readOnly": true}]);
    if let Some(ports) = container["ports"].as_array_mut() {
        ports.push(json!({"name": "webhook", "containerPort": 8443}));
    }
    deployment
}

pub fn service(deployment: &Value) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Service", "metadata": deployment["metadata"],
        "spec": {
            "selector": deployment["spec"]["selector"]["matchLabels"],
            "ports": [{"name": "webhook", "port": 443, "targetPort": 8443}],
        },
    })
}
