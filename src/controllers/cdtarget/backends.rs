//! Derives the backends of a Service's port from the Service and its EndpointSlices. It is pure.

use std::collections::BTreeMap;
use std::net::IpAddr;

use serde::Deserialize;
use serde_json::Value;

use crate::api::cdtarget::MAX_ADDRESSES;
use crate::api::items;
use crate::fence::{Backend, Ports, Protocol, ServiceAnswer};

/// The label that ties an EndpointSlice to its Service.
pub const SERVICE_LABEL: &str = "kubernetes.io/service-name";
const MANAGER_LABEL: &str = "endpointslice.kubernetes.io/managed-by";
/// The controller that writes the slices of Services that have a selector.
const PODS_MANAGER: &str = "endpointslice-controller.k8s.io";

#[derive(Debug, PartialEq)]
pub struct ServiceView {
    external_name: Option<String>,
    cluster_ips: Vec<IpAddr>,
    selector: BTreeMap<String, String>,
    ports: Vec<Port>,
}

#[derive(Debug, PartialEq)]
pub struct SliceView {
    ports: Vec<Port>,
    /// Empty if a selector finds the pods, so that pod churn triggers no reconcile.
    addresses: Vec<IpAddr>,
}

#[derive(Debug, PartialEq)]
struct Port {
    name: String,
    number: u16,
    protocol: Protocol,
    /// A Service's `targetPort`, unless that is a name.
    target: Option<u16>,
}

fn ports(list: &Value) -> Vec<Port> {
    let number = |value: &Value| value.as_u64().and_then(|number| number.try_into().ok());
    let read = |port: &Value| {
        Some(Port {
            name: port["name"].as_str().unwrap_or_default().to_owned(),
            number: number(&port["port"])?,
            protocol: Protocol::parse(port["protocol"].as_str().unwrap_or("TCP"))?,
            target: number(&port["targetPort"]),
        })
    };
    items(list).filter_map(read).collect()
}

fn addresses(list: &Value) -> impl Iterator<Item = IpAddr> {
    items(list).filter_map(|address| address.as_str()?.parse().ok())
}

impl SliceView {
    pub fn of(slice: &Value) -> Self {
        let endpoints =
            items(&slice["endpoints"]).filter(|_| slice["metadata"]["labels"][MANAGER_LABEL] != PODS_MANAGER);
        Self {
            ports: ports(&slice["ports"]),
            addresses: endpoints.flat_map(|it| addresses(&it["addresses"])).collect(),
        }
    }
}

impl ServiceView {
    pub fn of(service: &Value) -> Self {
        let spec = &service["spec"];
        Self {
            external_name: spec["externalName"].as_str().filter(|_| spec["type"] == "ExternalName").map(String::from),
            cluster_ips: addresses(&spec["clusterIPs"]).collect(),
            selector: Deserialize::deserialize(&spec["selector"]).unwrap_or_default(),
            ports: ports(&spec["ports"]),
        }
    }

    /// `slices` are this Service's.
    pub fn backend(&self, number: u16, slices: &[&SliceView]) -> ServiceAnswer {
        if let Some(name) = &self.external_name {
            return Err(format!("it is an ExternalName Service for {name}; list that name in spec.hosts"));
        }
        let mut backend =
            Backend { cluster_ips: self.cluster_ips.clone(), selector: self.selector.clone(), ..Backend::default() };
        for port in self.ports.iter().filter(|port| port.number == number) {
            let one = |number| Ports::one(number, &[port.protocol]);
            backend.ports = backend.ports.union(&one(number));
            if let Some(target) = port.target.filter(|_| !self.selector.is_empty()) {
                backend.target_ports = backend.target_ports.union(&one(target));
                continue;
            }
            for slice in slices {
                for found in slice.ports.iter().filter(|found| found.name == port.name) {
                    backend.target_ports = backend.target_ports.union(&one(found.number));
                    backend.endpoints.extend(&slice.addresses);
                }
            }
        }
        backend.endpoints.sort();
        backend.endpoints.dedup();
        if backend.ports.is_empty() {
            let numbers: Vec<_> = self.ports.iter().take(10).map(|port| port.number.to_string()).collect();
            return Err(format!("the Service has no such port; it has {}", numbers.join(", ")));
        }
        if backend.endpoints.len() > MAX_ADDRESSES {
            return Err(format!("it has no selector and more than {MAX_ADDRESSES} endpoints"));
        }
        Ok(backend)
    }
}
