//! Converts a CDTarget's spec into the fence's `Destinations`, and the fence's findings into the target's status.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde_json::Value;

use crate::api::cdtarget::{
    CDTargetSpec, CDTargetStatus, EgressStatus, HostStatus, MAX_ADDRESSES, MAX_HOSTS, MAX_PRESETS, MAX_SERVICES,
    Refused, RetiringAddress,
};
use crate::api::items;
use crate::fence::{Destinations, Entries, Findings, Host, HostRecord, Retiring};

/// Kubernetes' limit for a pod.
const MAX_NAME_SERVERS: usize = 3;

pub(super) fn destinations(namespace: &str, spec: &CDTargetSpec) -> Destinations {
    let in_template = spec.pod_template.as_ref().and_then(|template| template.pointer("/spec/dnsConfig/nameservers"));
    let (field, name_servers) = match in_template.filter(|list| !list.is_null()) {
        Some(list) => ("spec.podTemplate.spec.dnsConfig.nameservers", list),
        None => ("spec.dnsConfig.nameservers", spec.dns_config.as_ref().map_or(&Value::Null, |it| &it["nameservers"])),
    };
    let texts = items(name_servers).map(|it| it.as_str().unwrap_or_default().to_owned()).collect();
    Destinations {
        namespace: namespace.to_owned(),
        services: Entries { field: "spec.services", texts: spec.services.clone(), limit: MAX_SERVICES },
        addresses: Entries { field: "spec.ip", texts: spec.ip.clone(), limit: MAX_ADDRESSES },
        hosts: Entries { field: "spec.hosts", texts: spec.hosts.clone(), limit: MAX_HOSTS },
        presets: Entries { field: "spec.presets", texts: spec.presets.clone(), limit: MAX_PRESETS },
        name_servers: Entries { field, texts, limit: MAX_NAME_SERVERS },
    }
}

/// The previous DNS results for each host. They are read from the status, so that they survive a restart.
pub fn earlier_hosts(status: &CDTargetStatus) -> BTreeMap<Host, HostRecord> {
    let record = |host: &HostStatus| HostRecord {
        addresses: host.addresses.clone(),
        retiring: host.retiring.iter().map(|old| Retiring { address: old.address, until: old.until.0 }).collect(),
        error: host.error.clone(),
    };
    let hosts = status.egress.iter().flat_map(|egress| &egress.hosts);
    hosts.filter_map(|host| Some((Host::parse(&host.name).ok()?, record(host)))).collect()
}

pub(super) fn status(findings: &Findings) -> EgressStatus {
    let refused = findings.refused.iter().cloned();
    let hosts = findings.hosts.iter().map(|(name, record)| HostStatus {
        name: name.to_string(),
        addresses: record.addresses.clone(),
        retiring: record
            .retiring
            .iter()
            .map(|old| RetiringAddress { address: old.address, until: Time(old.until) })
            .collect(),
        error: record.error.clone(),
    });
    EgressStatus {
        addresses: findings.open_addresses.try_into().unwrap_or(i32::MAX),
        services: findings.open_services.iter().map(ToString::to_string).collect(),
        refused: refused.map(|it| Refused { entry: it.entry, reason: it.reason, field: it.field }).collect(),
        hosts: hosts.collect(),
    }
}
