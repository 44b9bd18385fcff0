//! From an `AllowList` to the policies that enforce it.

use std::collections::BTreeMap;

use k8s_openapi::api::networking::v1::NetworkPolicySpec;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use super::{AllowList, Extra, Names, cilium, network_policy};

#[derive(Debug, PartialEq)]
pub struct Rendered {
    pub team: NetworkPolicySpec,
    pub shared: NetworkPolicySpec,
    /// Its rules stand in the order of `Extra::record`.
    pub extra: Option<NetworkPolicySpec>,
    pub cilium: Option<cilium::Spec>,
}

/// The policies for the pods that have all of `labels`.
pub fn render(allowed: &AllowList, labels: &BTreeMap<String, String>) -> Rendered {
    let selector = LabelSelector { match_labels: Some(labels.clone()), match_expressions: None };
    Rendered {
        team: network_policy::render(&allowed.team, &selector),
        shared: network_policy::render(&allowed.shared, &selector),
        extra: (!allowed.extra.is_empty())
            .then(|| network_policy::render(&Extra::all_rules(&allowed.extra), &selector)),
        cilium: (allowed.names != Names::AsAddresses).then(|| render_for_cilium(allowed, labels)),
    }
}

/// What Cilium needs beside the NetworkPolicies, even with no names to follow. It matches no address rule against a
/// node or the API server.
pub fn render_for_cilium(allowed: &AllowList, labels: &BTreeMap<String, String>) -> cilium::Spec {
    let selector = LabelSelector { match_labels: Some(labels.clone()), match_expressions: None };
    let spec = match &allowed.names {
        Names::AsAddresses => cilium::Spec::node_dns_only(selector),
        Names::ByCilium(names) => cilium::render(names, &selector),
    };
    spec.with_api_server(&allowed.api_server_ports())
}
