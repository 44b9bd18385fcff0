//! `multiclusterdns.kubefed.io`: DNS names for Services and Ingresses that run in several clusters.

#![allow(clippy::duplicated_attributes, reason = "columns share a type, which clippy takes for a repeat")]

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The time to live, in seconds, of records whose resource sets none.
pub const DEFAULT_TTL: i64 = 180;

#[derive(CustomResource, Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[kube(group = "multiclusterdns.kubefed.io", version = "v1alpha1", kind = "Domain", namespaced, no_spec)]
#[kube(doc = "A DNS zone under which Services are published. It lives in the control plane's namespace.")]
#[kube(printcolumn(name = "Domain", type_ = "string", json_path = ".domain"))]
#[serde(rename_all = "camelCase")]
pub struct DomainFields {
    /// The zone's name, such as example.com.
    pub domain: String,
    /// The zone's authoritative name server. It is a note for people and other tools; no record depends on it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name_server: Option<String>,
}

#[derive(CustomResource, Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[kube(
    group = "multiclusterdns.kubefed.io",
    version = "v1alpha1",
    kind = "ServiceDNSRecord",
    doc = "Publishes the load balancers of the federated Service of the same name, under global, region and zone names.",
    namespaced,
    status = "DnsRecordStatus"
)]
#[kube(printcolumn(name = "Domain", type_ = "string", json_path = ".status.domain"))]
#[kube(printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type=='Ready')].status"))]
#[kube(printcolumn(name = "Reason", type_ = "string", json_path = ".status.conditions[?(@.type=='Ready')].reason"))]
#[kube(printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"))]
#[serde(rename_all = "camelCase")]
pub struct ServiceDnsRecordSpec {
    /// The name of a Domain in the control plane's namespace.
    pub domain_ref: String,
    /// The records' time to live, in seconds. 180 when absent or 0.
    #[serde(rename = "recordTTL", default, skip_serializing_if = "Option::is_none")]
    pub record_ttl: Option<i64>,
    /// Adds `<dnsPrefix>.<domain>` as an alias of the global name.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub dns_prefix: String,
    /// Replaces the Service's name in every DNS name.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub external_name: String,
    /// Whether a cluster is published even while the Service has no ready endpoint there. False by default.
    #[serde(default)]
    pub allow_service_without_endpoints: bool,
}

#[derive(CustomResource, Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[kube(
    group = "multiclusterdns.kubefed.io",
    version = "v1alpha1",
    kind = "IngressDNSRecord",
    doc = "Points host names at the load balancers of the federated Ingress of the same name, in all clusters.",
    namespaced,
    status = "DnsRecordStatus"
)]
#[kube(printcolumn(name = "Hosts", type_ = "string", json_path = ".spec.hosts"))]
#[kube(printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type=='Ready')].status"))]
#[kube(printcolumn(name = "Reason", type_ = "string", json_path = ".status.conditions[?(@.type=='Ready')].reason"))]
#[kube(printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"))]
pub struct IngressDnsRecordSpec {
    /// The host names to publish, such as shop.example.com or *.example.com.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<String>,
    /// The records' time to live, in seconds. 180 when absent or 0.
    #[serde(rename = "recordTTL", default, skip_serializing_if = "Option::is_none")]
    pub record_ttl: Option<i64>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DnsRecordStatus {
    /// The generation that this status describes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// `Ready` is true while the DNSEndpoint is current and holds at least one address.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// The zone under which a Service is published.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub domain: Option<String>,
    /// Each cluster's load balancer, zones and region.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dns: Vec<ClusterDns>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterDns {
    /// The name of the KubeFedCluster.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub cluster: String,
    /// The load balancer that is published. Empty while the cluster is not ready or has no ready endpoint.
    #[serde(default)]
    pub load_balancer: LoadBalancer,
    /// The cluster's zones.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub zones: Vec<String>,
    /// The cluster's region.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub struct LoadBalancer {
    /// The load balancer's entry points.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ingress: Vec<EntryPoint>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub struct EntryPoint {
    /// The entry point's IP address.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ip: Option<String>,
    /// The entry point's host name, which is resolved if there is no IP address.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hostname: Option<String>,
}

#[derive(CustomResource, Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[kube(
    group = "multiclusterdns.kubefed.io",
    version = "v1alpha1",
    kind = "DNSEndpoint",
    doc = "DNS records for external-dns to publish, written for a ServiceDNSRecord or an IngressDNSRecord.",
    namespaced,
    status = "DnsEndpointStatus"
)]
pub struct DnsEndpointSpec {
    /// The records, sorted by name and type.
    // An empty list is serialized, but the CRD declares no default for the field.
    #[serde(default)]
    #[schemars(skip_serializing_if = "Vec::is_empty")]
    pub endpoints: Vec<Endpoint>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Endpoint {
    /// The record's name.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub dns_name: String,
    /// Addresses, or for a CNAME one name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<String>,
    /// A, AAAA or CNAME.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub record_type: String,
    /// The time to live, in seconds.
    #[serde(rename = "recordTTL", default, skip_serializing_if = "Option::is_none")]
    pub record_ttl: Option<i64>,
    /// Labels that external-dns keeps with the record.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DnsEndpointStatus {
    /// The generation that external-dns has published.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
}
