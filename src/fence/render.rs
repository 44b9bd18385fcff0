//! From an `AllowList` to the policies that enforce it.

use std::collections::BTreeMap;

use k8s_openapi::api::networking::v1::NetworkPolicySpec;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use super::name_rules::Lookups;
use super::name_servers::is_cluster_dns_rule;
use super::{AllowList, Extra, GatewayRules, Names, cilium, network_policy};

#[derive(Debug, PartialEq)]
pub struct Rendered {
    pub team: NetworkPolicySpec,
    pub shared: NetworkPolicySpec,
    /// Its rules are in the order of `Extra::record`.
    pub extra: Option<NetworkPolicySpec>,
    pub cilium: Option<cilium::Spec>,
    /// The gateway's rules, which are stored beside `shared`.
    pub gateway: Option<String>,
}

/// The policies for the pods that have all of `labels`.
pub fn render(allowed: &AllowList, labels: &BTreeMap<String, String>) -> Rendered {
    let selector = LabelSelector { match_labels: Some(labels.clone()), match_expressions: None };
    // Cilium ignores its DNS name rules on a port that another policy opens without restriction.
    let is_dns_narrowed = matches!(&allowed.names, Names::ByCilium(names) if names.lookups != Lookups::Any);
    let is_cluster_dns = is_dns_narrowed.then(is_cluster_dns_rule);
    let shared = allowed.shared.iter().filter(|rule| !is_cluster_dns.as_ref().is_some_and(|test| test(rule)));
    Rendered {
        team: network_policy::render(&allowed.team, &selector),
        shared: network_policy::render(shared, &selector),
        extra: (!allowed.extra.is_empty())
            .then(|| network_policy::render(&Extra::all_rules(&allowed.extra), &selector)),
        cilium: matches!(allowed.names, Names::ByCilium(_)).then(|| render_for_cilium(allowed, labels)),
        gateway: allowed.gateway().map(GatewayRules::to_text),
    }
}

/// The policy that Cilium needs in addition to the NetworkPolicies, even without host names. Cilium never matches an
/// address rule against a node or the API server.
pub fn render_for_cilium(allowed: &AllowList, labels: &BTreeMap<String, String>) -> cilium::Spec {
    let selector = LabelSelector { match_labels: Some(labels.clone()), match_expressions: None };
    let spec = match &allowed.names {
        Names::ByCilium(names) => cilium::render(names, &selector),
        Names::AsAddresses | Names::ByGateway(_) if allowed.opens_cluster_dns() => {
            cilium::Spec::node_dns_only(selector)
        }
        Names::AsAddresses | Names::ByGateway(_) => cilium::Spec::without_dns(selector),
    };
    spec.with_api_server(&allowed.api_server_ports())
}
