//! What a target takes from the `defaults` of its policy.

use std::collections::BTreeMap;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use serde_json::{Value, json};

use super::limits::Limits;
use super::pod::merge;
use super::secrets::{Digests, TooLarge};
use super::target::{Inherited, ValidTarget, certificates_copy_key, given, proxy_copy_key};
use super::validate::validate;
use crate::api::InvalidField;
use crate::api::cdtarget::{CDTargetSpec, CDTargetStatus};
use crate::api::cdtarget_policy::TargetDefaults;
use crate::api::names::is_subdomain;
use crate::api::secret::SecretData;
use crate::runtime::{Key, Manifest, Meta};

/// As `status.policy.defaults` names it.
pub const PROXY_FIELD: &str = "proxyRef";

/// `validate`, for the spec with the defaults of `limits` filled in.
pub fn validate_under(
    limits: &Limits,
    meta: Meta,
    mut spec: Result<CDTargetSpec, InvalidField>,
    status: CDTargetStatus,
) -> ValidTarget {
    let (Ok(own), Some(defaults)) = (&mut spec, &limits.defaults) else { return validate(meta, spec, status) };
    let inherited = fill_in(own, &meta.key, defaults, &limits.admins_namespace);
    let mut target = validate(meta, spec, status);
    if let Err(invalid) = &mut target.agents
        && inherited.fields.iter().any(|field| invalid.field.starts_with(&format!("spec.{field}")))
    {
        invalid.reason.push_str("; this field includes the defaults of the admin's policy");
    }
    ValidTarget { inherited, ..target }
}

/// Whether a target that sets none of these fields itself would be valid.
pub fn check(defaults: &TargetDefaults) -> Result<(), InvalidField> {
    for (field, name) in [(PROXY_FIELD, &defaults.proxy_ref), ("caCertRef", &defaults.ca_cert_ref)] {
        if given(name).is_some_and(|name| !is_subdomain(name)) {
            return Err(InvalidField::new(format!("spec.defaults.{field}"), "give the name of a Secret"));
        }
    }
    let meta = Meta { key: Key::new("team", "target"), ..Meta::default() };
    let additional_selector = [("paddock-check".to_owned(), String::new())].into();
    let mut spec = CDTargetSpec { additional_selector, token_ref: "token".into(), ..CDTargetSpec::default() };
    fill_in(&mut spec, &meta.key, defaults, "");
    let verdict = validate(meta, Ok(spec), CDTargetStatus::default()).agents.map(drop);
    verdict.map_err(|invalid| InvalidField { field: invalid.field.replacen("spec.", "spec.defaults.", 1), ..invalid })
}

/// A field that the target sets wins, even if it is empty. Lists and the pod's template are merged.
fn fill_in(spec: &mut CDTargetSpec, target: &Key, defaults: &TargetDefaults, admins_namespace: &str) -> Inherited {
    let mut fields = Vec::new();
    if spec.agent_image.is_none() && defaults.agent_image.is_some() {
        spec.agent_image.clone_from(&defaults.agent_image);
        fields.push("agentImage");
    }
    if spec.agent_resources.is_none() && defaults.agent_resources.is_some() {
        spec.agent_resources.clone_from(&defaults.agent_resources);
        fields.push("agentResources");
    }
    if !defaults.image_pull_secrets.is_empty() {
        spec.image_pull_secrets.splice(..0, defaults.image_pull_secrets.iter().cloned());
        fields.push("imagePullSecrets");
    }
    if let Some(mut template) = defaults.pod_template.clone() {
        merge(&mut template, spec.pod_template.as_ref().unwrap_or(&Value::Null), "");
        spec.pod_template = Some(template);
        fields.push("podTemplate");
    }
    let mut secret = |field, own: &mut Option<String>, default, copy: Key| {
        let source = given(default).filter(|_| own.is_none())?;
        *own = Some(copy.name);
        fields.push(field);
        Some(Key::new(admins_namespace, source))
    };
    let proxy = secret(PROXY_FIELD, &mut spec.proxy_ref, &defaults.proxy_ref, proxy_copy_key(target));
    let certificates = secret("caCertRef", &mut spec.ca_cert_ref, &defaults.ca_cert_ref, certificates_copy_key(target));
    Inherited { fields, proxy, certificates }
}

/// A Secret of the admin's, as far as teams get it. It has no `Debug`, so that it cannot reach a log.
pub struct AdminSecret {
    data: BTreeMap<String, ByteString>,
    pub digests: Result<Digests, TooLarge>,
}

impl AdminSecret {
    /// An authority's Secret often has its private key beside the certificate, and that stays where it is.
    pub fn of(secret: &Value) -> Self {
        let is_private = |key: &str, value: &[u8]| {
            key.ends_with(".key") || String::from_utf8_lossy(value).contains("PRIVATE KEY-----")
        };
        let stored = SecretData::of(secret);
        let shared = stored.iter().filter(|(key, value)| !is_private(key, value));
        let data: BTreeMap<_, _> = shared.map(|(key, value)| (key.to_owned(), ByteString(value.to_vec()))).collect();
        Self { digests: Digests::of(secret).and_then(|_| Digests::of(&json!({"data": data}))), data }
    }

    /// The copy for `target`, with the keys that are `wanted`.
    pub fn copy(&self, target: &ValidTarget, key: &Key, wanted: fn(&str) -> bool) -> Manifest<Secret> {
        let data = self.data.iter().filter(|(key, _)| wanted(key)).map(|(key, value)| (key.clone(), value.clone()));
        let (metadata, type_) = (target.metadata(key), Some("Opaque".into()));
        Secret { metadata, type_, data: Some(data.collect()), ..Secret::default() }.into()
    }
}
