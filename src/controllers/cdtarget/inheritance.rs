//! What a target takes from the `defaults` of its policy.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};

use super::limits::Limits;
use super::proxy::is_proxy_key;
use super::secrets::{Digests, TooLarge};
use super::target::{Inherited, ValidTarget, certificates_copy_key, given, proxy_copy_key};
use super::validate::validate;
use crate::api::InvalidField;
use crate::api::cdtarget::{CDTargetSpec, CDTargetStatus};
use crate::api::cdtarget_policy::TargetDefaults;
use crate::api::names::{AGENT_CONTAINER, is_subdomain};
use crate::api::pod_template::merge;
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
    let template = defaults.pod_template.clone().map(|template| without_fields_of(spec, template));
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
    if let Some(mut template) = template {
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

/// A template is merged over the spec's other fields. So this removes from the admin's template whatever the target
/// sets through those fields.
fn without_fields_of(spec: &CDTargetSpec, mut template: Value) -> Value {
    let Some(pod) = template.get_mut("spec").and_then(Value::as_object_mut) else { return template };
    pod.retain(|field, _| {
        !(field == "dnsPolicy" && spec.dns_policy.is_some() || field == "dnsConfig" && spec.dns_config.is_some())
    });
    let containers = pod.get_mut("containers").and_then(Value::as_array_mut).into_iter().flatten();
    for agent in containers.filter(|it| it["name"] == AGENT_CONTAINER).filter_map(Value::as_object_mut) {
        agent.retain(|field, _| {
            !(field == "image" && spec.agent_image.is_some() || field == "resources" && spec.agent_resources.is_some())
        });
        let is_own = |name: &Value| {
            spec.env.iter().any(|it| it["name"] == *name) || spec.capabilities.keys().any(|it| name == it)
        };
        if let Some(variables) = agent.get_mut("env").and_then(Value::as_array_mut) {
            variables.retain(|variable| !is_own(&variable["name"]));
        }
    }
    template
}

/// The part of an admin's Secret that teams get. It does not implement `Debug`, so that it cannot be logged.
pub struct AdminSecret {
    data: BTreeMap<String, ByteString>,
    pub digests: Result<Digests, TooLarge>,
}

impl AdminSecret {
    /// Only proxy settings and certificates are kept, because a CA's Secret often contains its private key too.
    pub fn of(secret: &Value) -> Self {
        let stored = SecretData::of(secret);
        let shared = stored.iter().filter_map(|(key, value)| {
            let value = if is_proxy_key(key) { value.to_vec() } else { certificates_in(value)? };
            Some((key.to_owned(), ByteString(value)))
        });
        let data: BTreeMap<_, _> = shared.collect();
        Self {
            digests: Digests::of(secret)
                .and_then(|_| Digests::of(&json!({"metadata": {"uid": secret["metadata"]["uid"]}, "data": data}))),
            data,
        }
    }

    /// The copy for `target`, with the keys that are `wanted`.
    pub fn copy(&self, target: &ValidTarget, key: &Key, wanted: fn(&str) -> bool) -> Manifest<Secret> {
        let data = self.data.iter().filter(|(key, _)| wanted(key)).map(|(key, value)| (key.clone(), value.clone()));
        let (metadata, type_) = (target.metadata(key), Some("Opaque".into()));
        Secret { metadata, type_, data: Some(data.collect()), ..Secret::default() }.into()
    }
}

/// The certificates in a PEM or DER file, as PEM.
fn certificates_in(file: &[u8]) -> Option<Vec<u8>> {
    let is_der = RootCertStore::empty().add(file.into()).is_ok();
    let text = file.strip_prefix(b"\xef\xbb\xbf").unwrap_or(file);
    let all: Vec<_> = if is_der { vec![file.into()] } else { CertificateDer::pem_slice_iter(text).flatten().collect() };
    let block = |der: &CertificateDer| {
        let lines: Vec<_> = der.chunks(48).map(|line| BASE64_STANDARD.encode(line)).collect();
        format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", lines.join("\n"))
    };
    (!all.is_empty()).then(|| all.iter().map(block).collect::<String>().into_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_an_authoritys_files_only_the_certificates_are_shared() {
        let own = rcgen::generate_simple_self_signed(["ca".to_owned()]).unwrap();
        let (certificate, key) = (own.cert.pem(), own.signing_key.serialize_pem());
        for file in [format!("\u{feff}{certificate}{key}").into_bytes(), own.cert.der().to_vec()] {
            assert_eq!(certificates_in(&file), Some(certificate.clone().into_bytes()));
        }
        assert_eq!([key.into_bytes(), own.signing_key.serialize_der()].map(|it| certificates_in(&it)), [None, None]);
    }

    #[test]
    fn the_targets_own_fields_win_over_the_default_template() {
        let env = json!([{"name": "A", "value": "admin"}, {"name": "B", "value": "admin"}]);
        let agent = json!({"name": "agent", "image": "admin", "resources": {"limits": {"cpu": 1}}, "env": env});
        let pod_template = Some(json!({"spec": {"containers": [agent], "dnsPolicy": "Default"}}));
        let own = json!({
            "additionalSelector": {}, "tokenRef": "", "agentImage": "own", "agentResources": {}, "dnsPolicy": "None",
            "env": [{"name": "A", "value": "own"}],
        });
        let mut spec: CDTargetSpec = serde_json::from_value(own).unwrap();
        fill_in(&mut spec, &Key::default(), &TargetDefaults { pod_template, ..Default::default() }, "");
        assert_eq!(spec.pod_template, Some(json!({"spec": {"containers": [{"name": "agent", "env": [env[1]]}]}})));
    }
}
