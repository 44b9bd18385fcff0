//! What differs between a ServiceDNSRecord and an IngressDNSRecord.

use serde::de::DeserializeOwned;

use super::records::{self, Invalid, Site};
use crate::api::kubefed::dns::{Endpoint, IngressDnsRecordSpec, ServiceDnsRecordSpec};
use crate::controllers::kubefed::kinds;
use crate::runtime::{Key, Kind};

const API: &str = "multiclusterdns.kubefed.io/v1alpha1";

pub trait Record: DeserializeOwned + Send + Sync + 'static {
    const KIND: Kind;
    const CONTROLLER: &str;
    /// The kind in members that has the load balancer.
    const SOURCE: Kind;

    /// Whether a cluster is published only while the source has a ready endpoint there.
    fn needs_endpoints(&self) -> bool;
    /// The name of the Domain that it is published under, if it takes one.
    fn domain_ref(&self) -> Option<&str>;
    fn endpoints(&self, key: &Key, domain: &str, sites: &[Site]) -> Result<Vec<Endpoint>, Invalid>;
}

impl Record for ServiceDnsRecordSpec {
    const KIND: Kind = Kind::new(API, "ServiceDNSRecord", "servicednsrecords");
    const CONTROLLER: &str = "kubefed-service-dns";
    const SOURCE: Kind = kinds::SERVICE;

    fn needs_endpoints(&self) -> bool {
        !self.allow_service_without_endpoints
    }

    fn domain_ref(&self) -> Option<&str> {
        Some(&self.domain_ref)
    }

    fn endpoints(&self, key: &Key, domain: &str, sites: &[Site]) -> Result<Vec<Endpoint>, Invalid> {
        records::for_service(&key.namespace, &key.name, self, domain, sites)
    }
}

impl Record for IngressDnsRecordSpec {
    const KIND: Kind = Kind::new(API, "IngressDNSRecord", "ingressdnsrecords");
    const CONTROLLER: &str = "kubefed-ingress-dns";
    const SOURCE: Kind = Kind::new("networking.k8s.io/v1", "Ingress", "ingresses");

    fn needs_endpoints(&self) -> bool {
        false
    }

    fn domain_ref(&self) -> Option<&str> {
        None
    }

    fn endpoints(&self, _: &Key, _: &str, sites: &[Site]) -> Result<Vec<Endpoint>, Invalid> {
        records::for_ingress(self, sites)
    }
}
