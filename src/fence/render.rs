//! From an `AllowList` to the policies that enforce it.

use std::collections::BTreeMap;

use k8s_openapi::api::networking::v1::NetworkPolicySpec;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use super::{AllowList, Names, cilium, network_policy};

#[derive(Debug, PartialEq)]
pub struct Rendered {
    pub team: NetworkPolicySpec,
    pub shared: NetworkPolicySpec,
    pub cilium: Option<cilium::Spec>,
}

/// The policies for the pods that have all of `labels`.
pub fn render(allowed: &AllowList, labels: &BTreeMap<String, String>) -> Rendered {
    let selector = LabelSelector { match_labels: Some(labels.clone()), match_expressions: None };
    Rendered {
        team: network_policy::render(&allowed.team, &selector),
        shared: network_policy::render(&allowed.shared, &selector),
        cilium: match &allowed.names {
            Names::AsAddresses => None,
            Names::ByCilium(names) => Some(cilium::render(names, &selector)),
        },
    }
}
