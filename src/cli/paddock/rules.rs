//! All that the admin has written, from a cluster or from files.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::api::core::v1::Namespace;
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use crate::api::cdtarget_policy::CDTargetPolicy;
use crate::api::egress_grant::EgressGrant;
use crate::controllers::cdtarget::limits::{Limits, ReadGrant, ReadPolicy, Rules};
use crate::controllers::cdtarget::target::Labels;
use crate::fence::PolicyState;
use crate::runtime::{ApiError, Client, Key, Kind, Meta, Scope};

const NAME_LABEL: &str = "kubernetes.io/metadata.name";

#[derive(Clone)]
pub struct AdminRules {
    pub default: Arc<PolicyState>,
    pub admins_namespace: String,
    pub policies: BTreeMap<String, Arc<ReadPolicy>>,
    pub grants: BTreeMap<String, Arc<ReadGrant>>,
    labels: BTreeMap<String, Labels>,
}

impl AdminRules {
    pub fn new(default: PolicyState, admins_namespace: &str) -> Self {
        let (policies, grants, labels) = Default::default();
        Self { default: Arc::new(default), admins_namespace: admins_namespace.to_owned(), policies, grants, labels }
    }

    /// Adds a cluster's policies and grants.
    pub async fn read_from(&mut self, client: &Client) -> Result<(), ApiError> {
        let (policy, grant) = (Kind::of::<CDTargetPolicy>(), Kind::of::<EgressGrant>());
        if client.lacks(&policy).await {
            return Ok(());
        }
        let namespace = Kind::of::<Namespace>();
        let listed = tokio::try_join!(
            client.list(&policy, "", ""),
            client.list(&grant, "", ""),
            client.list(&namespace, "", "")
        )?;
        [listed.0, listed.1, listed.2].iter().flatten().for_each(|object| self.add(object));
        Ok(())
    }

    /// Takes a CDTargetPolicy, an EgressGrant or a Namespace, in place of one with its name.
    pub fn add(&mut self, object: &Value) {
        let Meta { key: Key { name, .. }, labels, .. } = Meta::of(object);
        match object["kind"].as_str() {
            Some("CDTargetPolicy") => drop(self.policies.insert(name, ReadPolicy::of(object).into())),
            Some("EgressGrant") => drop(self.grants.insert(name, ReadGrant::of(object).into())),
            Some("Namespace") => drop(self.labels.insert(name, labels.to_map())),
            _ => {}
        }
    }

    pub fn knows_namespace(&self, name: &str) -> bool {
        self.labels.contains_key(name)
    }

    /// Whether the ConfigMap, or the CDTargetPolicy of a namespace in `scope`, asks for the gateway.
    pub fn asks_for_gateway(&self, scope: &Scope) -> bool {
        let served = || self.labels.iter().filter(|(name, _)| scope.contains(name));
        let mut asking = self.policies.values().map(|read| &read.policy).filter(|policy| policy.asks_for_gateway());
        self.default.asks_for_gateway() || asking.any(|policy| served().any(|(_, labels)| policy.selects(labels)))
    }

    pub fn limits(&self, target: &Key, now: Timestamp) -> Limits {
        let rules = Rules {
            default: self.default.clone(),
            admins_namespace: &self.admins_namespace,
            policies: self.policies.values().map(Arc::as_ref).collect(),
            grants: self.grants.values().map(Arc::as_ref).collect(),
        };
        let mut labels = self.labels.get(&target.namespace).cloned().unwrap_or_default();
        labels.insert(NAME_LABEL.into(), target.namespace.clone());
        rules.limits(target, &rules.select(&labels), now)
    }
}
