//! The two cluster-wide objects that make the API server call the webhook.
//!
//! Every default is spelt out, so that the stored object equals ours and a restart writes nothing.

use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::ByteString;
use k8s_openapi::api::admissionregistration::v1::{
    MutatingWebhook, MutatingWebhookConfiguration, RuleWithOperations, ServiceReference, ValidatingWebhook,
    ValidatingWebhookConfiguration, WebhookClientConfig,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use serde_json::Value;

use super::admission::Hook;
use super::objects::{NAME, SERVICE_PORT};
use crate::api::kubefed::core::Scope;
use crate::runtime::Key;

/// What one KubeFedWebHook registers. The names are those of upstream's Helm chart.
#[derive(Clone, Copy)]
pub struct Registration<'a> {
    pub namespace: &'a str,
    pub scope: Scope,
}

impl Registration<'_> {
    pub fn validating_key(self) -> Key {
        self.key("validations.core.kubefed.io")
    }

    pub fn mutating_key(self) -> Key {
        self.key("mutation.core.kubefed.io")
    }

    fn key(self, name: &str) -> Key {
        match self.scope {
            Scope::Cluster => Key::new("", name),
            Scope::Namespaced => Key::new("", format!("{name}-{}", self.namespace)),
        }
    }

    /// Without `authorities`, the configuration lists no webhooks and only reserves the name.
    pub fn validating(self, authorities: Option<&str>) -> ValidatingWebhookConfiguration {
        let webhooks = authorities.map(|trusted| Hook::VALIDATING.map(|hook| webhook(hook, self, trusted)).into());
        ValidatingWebhookConfiguration { metadata: self.validating_key().metadata(), webhooks }
    }

    pub fn mutating(self, authorities: Option<&str>) -> MutatingWebhookConfiguration {
        let webhooks =
            authorities.map(|trusted| Hook::MUTATING.map(|hook| as_mutating(webhook(hook, self, trusted))).into());
        MutatingWebhookConfiguration { metadata: self.mutating_key().metadata(), webhooks }
    }
}

fn as_mutating(common: ValidatingWebhook) -> MutatingWebhook {
    MutatingWebhook {
        name: common.name,
        client_config: common.client_config,
        rules: common.rules,
        admission_review_versions: common.admission_review_versions,
        failure_policy: common.failure_policy,
        match_conditions: common.match_conditions,
        match_policy: common.match_policy,
        namespace_selector: common.namespace_selector,
        object_selector: common.object_selector,
        side_effects: common.side_effects,
        timeout_seconds: common.timeout_seconds,
        reinvocation_policy: Some("Never".into()),
    }
}

fn webhook(hook: Hook, Registration { namespace, scope }: Registration, authorities: &str) -> ValidatingWebhook {
    let list = |items: &[&str]| items.iter().map(ToString::to_string).collect::<Vec<_>>();
    let service = ServiceReference {
        namespace: namespace.into(),
        name: NAME.into(),
        port: Some(SERVICE_PORT),
        path: Some(hook.path().into()),
    };
    let rule = RuleWithOperations {
        api_groups: Some(list(&["core.kubefed.io"])),
        api_versions: Some(list(&["v1beta1"])),
        resources: Some(list(hook.resources())),
        operations: Some(list(&["CREATE", "UPDATE"])),
        scope: Some("Namespaced".into()),
    };
    let match_labels =
        (scope == Scope::Namespaced).then(|| [("kubernetes.io/metadata.name".into(), namespace.into())].into());
    let ca_bundle = Some(ByteString(authorities.into()));
    ValidatingWebhook {
        name: format!("{}.core.kubefed.io", hook.resources()[0]),
        client_config: WebhookClientConfig { service: Some(service), ca_bundle, url: None },
        rules: Some(vec![rule]),
        admission_review_versions: list(&["v1"]),
        failure_policy: Some("Fail".into()),
        match_conditions: None,
        match_policy: Some("Equivalent".into()),
        namespace_selector: Some(LabelSelector { match_labels, match_expressions: None }),
        object_selector: Some(LabelSelector::default()),
        side_effects: "None".into(),
        timeout_seconds: Some(10),
    }
}

/// The authorities that a stored registration trusts, as PEM. It is empty if they cannot be read.
pub fn trusted_by(registration: &Value) -> String {
    let encoded = registration["webhooks"][0]["clientConfig"]["caBundle"].as_str().unwrap_or_default();
    String::from_utf8(BASE64_STANDARD.decode(encoded).unwrap_or_default()).unwrap_or_default()
}
