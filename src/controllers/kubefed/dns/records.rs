//! The DNS records of a Service or an Ingress, from the addresses that clusters contribute. Pure.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::net::IpAddr;

use crate::api::kubefed::dns::{DEFAULT_TTL, Endpoint, IngressDnsRecordSpec, ServiceDnsRecordSpec};

/// The parts of a cluster that matter to DNS. A cluster that is down has no addresses, but its zone and region names
/// remain and point at other clusters.
#[derive(Clone, Debug, Default)]
pub struct Site {
    pub region: Option<String>,
    pub zones: Vec<String>,
    pub addresses: Vec<IpAddr>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Invalid {
    #[error(
        "{field}: {value:?} does not form a valid DNS name; use letters, digits and hyphens, \
         at most 63 between dots and 253 in all"
    )]
    Name { field: &'static str, value: String },
    #[error("spec.recordTTL: {0} is out of range; give seconds from 1 to 2147483647")]
    Ttl(i64),
}

/// A valid DNS name, in lower case and without a final dot.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Name(String);

impl Name {
    fn new(text: &str) -> Option<Self> {
        let is_label = |label: &str| {
            let legal = label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
            legal && (1..=63).contains(&label.len()) && !label.starts_with('-') && !label.ends_with('-')
        };
        let labels = text.strip_prefix("*.").unwrap_or(text);
        (text.len() <= 253 && labels.split('.').all(is_label)).then(|| Self(text.to_ascii_lowercase()))
    }

    fn parse(field: &'static str, text: &str) -> Result<Self, Invalid> {
        let trimmed = text.trim();
        Self::new(trimmed.strip_suffix('.').unwrap_or(trimmed))
            .ok_or_else(|| Invalid::Name { field, value: text.to_owned() })
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// The addresses of one name, and the CNAME target to use while there are none.
#[derive(Default)]
struct Answer {
    addresses: BTreeSet<IpAddr>,
    fallback: Option<Name>,
}

#[derive(Default)]
struct Answers(BTreeMap<Name, Answer>);

impl Answers {
    fn add(&mut self, name: &Name, addresses: &[IpAddr], fallback: Option<&Name>) {
        let answer = self.0.entry(name.clone()).or_default();
        answer.addresses.extend(addresses);
        answer.fallback = answer.fallback.take().or(fallback.filter(|&fallback| fallback != name).cloned());
    }

    fn into_endpoints(self, ttl: Option<i64>, labels: &BTreeMap<String, String>) -> Result<Vec<Endpoint>, Invalid> {
        let ttl = match ttl {
            None | Some(0) => DEFAULT_TTL,
            Some(seconds @ 1..=0x7fff_ffff) => seconds,
            Some(other) => return Err(Invalid::Ttl(other)),
        };
        let mut endpoints = Vec::new();
        for (name, Answer { addresses, fallback }) in self.0 {
            let family =
                |v4| addresses.iter().filter(|address| address.is_ipv4() == v4).map(IpAddr::to_string).collect();
            let alias = fallback.filter(|_| addresses.is_empty()).into_iter().map(|name| name.0).collect();
            let records: [(&str, Vec<String>); 3] = [("A", family(true)), ("AAAA", family(false)), ("CNAME", alias)];
            endpoints.extend(records.into_iter().filter(|(_, targets)| !targets.is_empty()).map(|(kind, targets)| {
                Endpoint {
                    dns_name: name.to_string(),
                    targets,
                    record_type: kind.to_owned(),
                    record_ttl: Some(ttl),
                    labels: labels.clone(),
                }
            }));
        }
        Ok(endpoints)
    }
}

/// Returns the global, region and zone names for the Service `namespace/name`. A zone without addresses points at its
/// region, and a region without addresses at the global name. A cluster without a usable region contributes only to the
/// global name.
pub fn for_service(
    namespace: &str,
    name: &str,
    spec: &ServiceDnsRecordSpec,
    domain: &str,
    sites: &[Site],
) -> Result<Vec<Endpoint>, Invalid> {
    let domain = Name::parse("the Domain's domain", domain)?;
    let (service, labels) = match spec.external_name.as_str() {
        "" => (Name::parse("metadata.name", name)?, BTreeMap::new()),
        external => (Name::parse("spec.externalName", external)?, [("serviceName".to_owned(), name.to_owned())].into()),
    };
    let prefix = format!("{service}.{namespace}.{}.svc", spec.domain_ref);
    let global = Name::parse("the global name", &format!("{prefix}.{domain}"))?;

    let mut answers = Answers::default();
    for Site { region, zones, addresses } in sites {
        answers.add(&global, addresses, None);
        let region = region.as_deref().unwrap_or_default();
        let Some(regional) = Name::new(&format!("{prefix}.{region}.{domain}")) else { continue };
        answers.add(&regional, addresses, Some(&global));
        for zonal in zones.iter().filter_map(|zone| Name::new(&format!("{prefix}.{zone}.{region}.{domain}"))) {
            answers.add(&zonal, addresses, Some(&regional));
        }
    }
    if !spec.dns_prefix.is_empty() {
        let prefix = Name::parse("spec.dnsPrefix", &spec.dns_prefix)?;
        answers.add(&Name::parse("spec.dnsPrefix", &format!("{prefix}.{domain}"))?, &[], Some(&global));
    }
    answers.into_endpoints(spec.record_ttl, &labels)
}

/// Every cluster's addresses under each of the record's hosts.
pub fn for_ingress(spec: &IngressDnsRecordSpec, sites: &[Site]) -> Result<Vec<Endpoint>, Invalid> {
    let addresses: Vec<IpAddr> = sites.iter().flat_map(|site| site.addresses.iter().copied()).collect();
    let mut answers = Answers::default();
    for host in &spec.hosts {
        answers.add(&Name::parse("spec.hosts", host)?, &addresses, None);
    }
    answers.into_endpoints(spec.record_ttl, &BTreeMap::new())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn site(region: &str, zone: &str, addresses: &[&str]) -> Site {
        let addresses = addresses.iter().map(|address| address.parse().unwrap()).collect();
        Site { region: Some(region.to_owned()), zones: vec![zone.to_owned()], addresses }
    }

    fn spec() -> ServiceDnsRecordSpec {
        ServiceDnsRecordSpec { domain_ref: "d".into(), ..Default::default() }
    }

    fn lines(endpoints: &[Endpoint]) -> Vec<String> {
        let line = |e: &Endpoint| format!("{} {} {}", e.dns_name, e.record_type, e.targets.join(","));
        endpoints.iter().map(|endpoint| line(endpoint).replace("web.ns.d.svc", "P")).collect()
    }

    fn service(sites: &[Site]) -> Vec<String> {
        lines(&for_service("ns", "web", &spec(), "example.com", sites).unwrap())
    }

    #[test]
    fn an_empty_zone_leads_to_its_region_and_an_empty_region_to_the_global_name() {
        let expected = [
            "P.eu.example.com CNAME P.example.com",
            "P.eu1.eu.example.com CNAME P.eu.example.com",
            "P.example.com A 192.0.2.1",
            "P.us.example.com A 192.0.2.1",
            "P.us1.us.example.com A 192.0.2.1",
        ];
        assert_eq!(service(&[site("us", "us1", &["192.0.2.1"]), site("eu", "eu1", &[])]), expected);
    }

    #[test]
    fn clusters_in_one_zone_merge_and_addresses_beat_aliases() {
        let sites =
            [site("us", "a", &[]), site("US", "a", &["192.0.2.2", "192.0.2.1"]), site("us", "a", &["192.0.2.1"])];
        let expected =
            ["P.a.us.example.com", "P.example.com", "P.us.example.com"].map(|n| format!("{n} A 192.0.2.1,192.0.2.2"));
        assert_eq!(service(&sites), expected);
    }

    #[test]
    fn a_cluster_without_a_region_counts_globally_and_ipv6_gets_aaaa() {
        let sites = [site("", "a", &["2001:db8::1"]), site("not a label", "a", &["192.0.2.1"])];
        assert_eq!(service(&sites), ["P.example.com A 192.0.2.1", "P.example.com AAAA 2001:db8::1"]);
    }

    #[test]
    fn prefix_and_external_name_change_the_names() {
        let spec = ServiceDnsRecordSpec {
            dns_prefix: "www".into(),
            external_name: "shop".into(),
            record_ttl: Some(30),
            ..spec()
        };
        let endpoints = for_service("ns", "web", &spec, " Example.COM. ", &[site("", "", &["192.0.2.1"])]).unwrap();
        let expected = ["shop.ns.d.svc.example.com A 192.0.2.1", "www.example.com CNAME shop.ns.d.svc.example.com"];
        assert_eq!(lines(&endpoints), expected);
        assert!(endpoints.iter().all(|e| e.labels["serviceName"] == "web" && e.record_ttl == Some(30)));
    }

    #[test]
    fn each_ingress_host_gets_every_address_and_a_bad_host_is_named() {
        let sites = [site("us", "a", &["192.0.2.2"]), site("eu", "b", &["192.0.2.1"])];
        let hosts = |hosts: &[&str]| IngressDnsRecordSpec {
            hosts: hosts.iter().map(|&h| h.into()).collect(),
            record_ttl: None,
        };
        let endpoints = for_ingress(&hosts(&["b.example.com", "*.example.com", "B.example.com."]), &sites).unwrap();
        assert_eq!(lines(&endpoints), ["*.example.com A 192.0.2.1,192.0.2.2", "b.example.com A 192.0.2.1,192.0.2.2"]);
        assert_eq!(endpoints[0].record_ttl, Some(180));
        let refused = for_ingress(&hosts(&["https://example.com"]), &sites);
        assert_eq!(refused, Err(Invalid::Name { field: "spec.hosts", value: "https://example.com".into() }));
    }
}
