//! The admin's objects in files: the ConfigMap, CDTargetPolicies, EgressGrants, and the Namespaces that they select.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use super::rules::AdminRules;
use crate::api::names::is_subdomain;
use crate::api::{cdtarget_policy, egress_grant};
use crate::controllers::cdtarget::inheritance;
use crate::controllers::cdtarget::limits::{ReadGrant, ReadPolicy};
use crate::fence::{Enforcement, Fault, POLICY_NAME, Policy, PolicyState};
use crate::olm;
use crate::yaml::{self, Document};

const LARGEST_CONFIG_MAP: usize = 1 << 20;

/// The admin's objects among some documents, once they have been checked.
pub struct PolicyFiles<'a> {
    pub config_map: Option<Policy>,
    pub others: Vec<&'a Document>,
}

fn is_config_map(document: &Document) -> bool {
    document.kind() == "ConfigMap" && document.name() == POLICY_NAME
}

pub fn is_policy(document: &Document) -> bool {
    is_config_map(document) || ["CDTargetPolicy", "EgressGrant"].contains(&document.kind())
}

impl<'a> PolicyFiles<'a> {
    /// Of two objects with the same kind and name, the later one wins, as it would with kubectl.
    pub fn read(documents: impl Iterator<Item = &'a Document> + Clone) -> Result<Self> {
        let config_map = documents.clone().filter(|it| is_config_map(it)).last().map(read_config_map).transpose()?;
        let others: Vec<_> =
            documents.filter(|it| (is_policy(it) && !is_config_map(it)) || it.kind() == "Namespace").collect();
        let (policy, grant) = (cdtarget_policy::crd(), egress_grant::crd());
        let errors = others.iter().flat_map(|document| match document.kind() {
            "CDTargetPolicy" => check(document, &policy, policy_faults),
            "EgressGrant" => check(document, &grant, grant_faults),
            _ => Vec::new(),
        });
        let errors: Vec<_> = errors.map(|error| error.to_string()).collect();
        if !errors.is_empty() {
            bail!("{}", errors.join("\nerror: "));
        }
        Ok(Self { config_map, others })
    }

    pub fn apply_to(&self, rules: &mut AdminRules) {
        if let Some(policy) = &self.config_map {
            rules.default = PolicyState::Valid(policy.clone()).into();
        }
        self.others.iter().for_each(|document| rules.add(&document.value));
    }
}

/// Where paddock and the API server refuse the same item, paddock's message is used, since it is clearer than a regular
/// expression.
fn check(document: &Document, crd: &Value, own_faults: fn(&Document) -> Vec<(String, String)>) -> Vec<yaml::Error> {
    let (own, refusals) = (own_faults(document), refusals_at_apply(document, crd));
    let is_about_items = own.iter().all(|(field, _)| field.ends_with(']'));
    if refusals.is_empty() || (!own.is_empty() && is_about_items) {
        return own.iter().map(|(field, reason)| document.at(field).error(reason)).collect();
    }
    refusals
}

/// The policy's faults, as pairs of field and message.
fn policy_faults(document: &Document) -> Vec<(String, String)> {
    let read = ReadPolicy::of(&document.value);
    let place = |fault| match fault {
        Fault::Line { key, line, message } if document.at("spec").get(&key).value().is_array() => {
            (format!("spec.{key}[{}]", line.saturating_sub(1)), message)
        }
        Fault::Line { key, message, .. } => (format!("spec.{key}"), message),
        other => ("spec".to_owned(), other.to_string()),
    };
    let defaults = read.defaults.as_ref().and_then(|defaults| inheritance::check(defaults).err());
    read.policy.faults().into_iter().map(place).chain(defaults.map(|it| (it.field, it.reason))).collect()
}

fn grant_faults(document: &Document) -> Vec<(String, String)> {
    match ReadGrant::of(&document.value).grant {
        Ok(grant) if grant.expires <= Timestamp::now() => {
            eprintln!(
                "warning: {}",
                document.at("spec.expires").error("that is in the past, so the grant opens nothing")
            );
            Vec::new()
        }
        Ok(_) => Vec::new(),
        Err(invalid) if invalid.field == "spec.expires" => {
            vec![(invalid.field, "write a time with its zone, such as 2030-01-31T18:00:00Z".into())]
        }
        Err(invalid) => vec![(invalid.field, invalid.reason)],
    }
}

/// What the API server would refuse, a misspelt field included.
pub fn refusals_at_apply(document: &Document, crd: &Value) -> Vec<yaml::Error> {
    let version = &crd["spec"]["versions"][0];
    let faults = olm::schema_faults(&document.root(), &version["schema"]["openAPIV3Schema"]);
    let mut errors: Vec<_> = faults.into_iter().map(|(field, message)| field.error(message)).collect();
    let expected = [&crd["spec"]["group"], &version["name"]].map(|part| part.as_str().unwrap_or_default()).join("/");
    if document.at("apiVersion").str() != expected {
        errors.push(document.at("apiVersion").error(format!("write {expected}")));
    }
    if !is_subdomain(document.name()) {
        errors.push(document.at("metadata.name").error("give a name of lower-case letters, digits, dashes and dots"));
    }
    errors
}

fn read_config_map(document: &Document) -> Result<Policy> {
    let known = ["apiVersion", "kind", "metadata", "data", "immutable"];
    if let Some((_, field)) = document.root().fields().find(|(name, field)| !known.contains(name) && !field.is_absent())
    {
        return Err(field.error("the policy's keys belong under data, as text").into());
    }
    let (data, mut values) = (document.at("data"), BTreeMap::new());
    for (key, field) in data.fields() {
        match field.value() {
            Value::String(text) => drop(values.insert(key.to_owned(), text.clone())),
            Value::Null if key.eq_ignore_ascii_case("ports") => {
                return Err(field
                    .error("kubectl drops a key with no value, which gives the default ports; to open none, write none")
                    .into());
            }
            Value::Null => {}
            _ => {
                return Err(field
                    .error("a ConfigMap holds only text; put the value in quotes, with commas for a list")
                    .into());
            }
        }
    }
    if values.values().map(String::len).sum::<usize>() > LARGEST_CONFIG_MAP {
        return Err(data.error("a ConfigMap holds at most 1 MiB; use wider ranges").into());
    }
    let policy = match PolicyState::parse(&values) {
        PolicyState::Valid(policy) => policy,
        PolicyState::Broken { faults, .. } => {
            let place = |fault: &Fault| match fault {
                Fault::Line { key, .. } => data.get(key).location(),
                Fault::Unreadable(_) | Fault::InTeamPolicy(_) => data.location(),
            };
            let errors: Vec<_> = faults.iter().map(|fault| place(fault).error(fault.to_string()).to_string()).collect();
            bail!("{}", errors.join("\nerror: "));
        }
    };
    let wildcard = policy.platform_hosts().find(|(host, _)| host.is_wildcard());
    if let Some((host, _)) = wildcard.filter(|_| policy.enforcement == Enforcement::Addresses) {
        let message =
            format!("{host} has no addresses to open; list each name, or set hostPolicy to gateway or cilium");
        return Err(data.get("platformEgress").error(message).into());
    }
    for name in policy.undefined_presets() {
        let message =
            format!("there is no preset {name}; correct the name, or list its hosts in the key preset.{name}");
        eprintln!("warning: {}", data.get("allowedPresets").error(message));
    }
    Ok(policy)
}
