//! ServiceDNSRecords and IngressDNSRecords: each gives one DNSEndpoint, for external-dns to publish.
//!
//! ```text
//! load balancers in ready members ─▶ status.dns ─▶ addresses ─▶ records ─▶ DNSEndpoint
//! ```

mod addresses;
mod balancers;
mod record_kind;
mod records;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use self::addresses::Hostnames;
use self::balancers::Balancers;
use self::record_kind::Record;
use self::records::Site;
use super::federation::Federation;
use super::ready::{self, Ready, Resource};
use crate::api::kubefed::dns::{
    ClusterDns, DNSEndpoint, DnsEndpointSpec, DnsRecordStatus, Domain, Endpoint, IngressDnsRecordSpec,
    ServiceDnsRecordSpec,
};
use crate::api::stored_form::StoredForm;
use crate::controllers::declaration::{Permission, Reach};
use crate::runtime::{
    Cache, Cached, Children, Concurrency, Halt, Health, Key, Kind, Meta, Problem, Resources, shorten,
};

const GROUP: &str = "multiclusterdns.kubefed.io";
/// How often load balancers that have only a host name are resolved again.
const RESOLVE_INTERVAL: Duration = Duration::from_secs(30);

pub const PERMISSIONS: &[Permission] = &[
    Permission::new(Reach::Own, GROUP, "domains", "list watch", "Read the zones under which Services are published."),
    Permission::new(
        Reach::Watched,
        GROUP,
        "servicednsrecords ingressdnsrecords",
        "list watch",
        "Find what to publish.",
    ),
    Permission::new(
        Reach::Watched,
        GROUP,
        "servicednsrecords/status ingressdnsrecords/status",
        "patch",
        "Report each member's load balancers.",
    ),
    Permission::new(
        Reach::Watched,
        GROUP,
        "servicednsrecords/finalizers ingressdnsrecords/finalizers",
        "update",
        "Set owner references on the DNSEndpoints.",
    ),
    Permission::new(
        Reach::Watched,
        GROUP,
        "dnsendpoints",
        "get list watch create patch",
        "Hand records to external-dns.",
    ),
];

impl StoredForm for DNSEndpoint {}

pub async fn run_for_services(federation: Federation) {
    Publisher::<ServiceDnsRecordSpec>::run(federation).await;
}

pub async fn run_for_ingresses(federation: Federation) {
    Publisher::<IngressDnsRecordSpec>::run(federation).await;
}

struct Publisher<R> {
    federation: Federation,
    records: Resources<Resource<R>>,
    domains: Cache<String>,
    endpoints: Children<DNSEndpoint>,
    /// Watched only while a record exists, so that a federation without records runs no extra watches.
    balancers: Mutex<Option<Arc<Balancers>>>,
    hostnames: Mutex<HashMap<Key, Hostnames>>,
}

impl<R: Record> Publisher<R> {
    async fn run(federation: Federation) {
        let records = ready::start(&federation.context, R::CONTROLLER, federation.watch(R::KIND));
        let domains = Cache::start(federation.watch_home(Kind::of::<Domain>()), |it| {
            it["domain"].as_str().unwrap_or_default().to_owned()
        });
        let endpoints = Children::start_with(&records, |kind| federation.watch(kind), |_| ());
        records.depend_on(&domains);
        tokio::join!(domains.synced(), endpoints.cache.synced());
        let this =
            Self { federation, records, domains, endpoints, balancers: Mutex::default(), hostnames: Mutex::default() };
        this.records.run(Concurrency::at_most(16), |key| this.reconcile(key)).await;
    }

    async fn reconcile(&self, key: Key) -> Result<(), Halt> {
        let Some(record) = self.records.cache.get(&key).filter(|record| !record.is_deleting()) else {
            self.hostnames.lock().remove(&key);
            if self.records.cache.all().is_empty() {
                self.balancers.lock().take();
            }
            return Ok(());
        };
        let mut status = DnsRecordStatus { dns: record.view.recorded("dns"), ..Default::default() };
        let outcome = self.publish(&record, &mut status).await;
        ready::report(&self.records, &record, status, outcome).await
    }

    async fn publish(&self, record: &Cached<Resource<R>>, status: &mut DnsRecordStatus) -> Result<Ready, Halt> {
        let (key, spec) = (&record.meta.key, record.view.spec()?);
        let start = || Arc::new(Balancers::start(&self.federation.members, &self.records));
        let balancers = self.balancers.lock().get_or_insert_with(start).clone();
        status.dns = balancers.survey(&self.federation.members.roster(), key, spec, &status.dns);
        status.domain = spec.domain_ref().map(|name| self.domain(name)).transpose()?;

        let (sites, unresolved) = self.sites(key, &status.dns).await;
        let endpoints = spec.endpoints(key, status.domain.as_deref().unwrap_or_default(), &sites);
        let endpoints = endpoints.map_err(|fault| Problem::stalled("InvalidSpec", fault))?;
        let name = self.write(&record.meta, endpoints).await?;
        verdict(&R::SOURCE, &name, &sites, &unresolved)
    }

    fn domain(&self, name: &str) -> Result<String, Problem> {
        let key = Key::new(self.federation.home(), name);
        match (self.domains.get(&key), self.domains.health(&key.namespace)) {
            (Some(domain), _) => Ok(domain.view.clone()),
            (None, Health::Failing(why)) => Err(Problem::transient("ApiRequestFailed", why)),
            (None, _) => Err(Problem::waiting(
                "DomainNotFound",
                format!("spec.domainRef: Domain {key} does not exist; create it or name another"),
            )),
        }
    }

    /// The clusters with their addresses, and the host names that could not be resolved.
    async fn sites(&self, key: &Key, clusters: &[ClusterDns]) -> (Vec<Site>, Vec<String>) {
        let known = self.hostnames.lock().remove(key).unwrap_or_default();
        let (hostnames, unresolved) = known.refreshed(clusters).await;
        let sites = clusters.iter().map(|cluster| hostnames.site(cluster)).collect();
        if !hostnames.is_empty() {
            self.hostnames.lock().insert(key.clone(), hostnames);
            self.records.queue.add_after(key.clone(), RESOLVE_INTERVAL);
        }
        (sites, unresolved)
    }

    /// Writes `endpoints` to the record's DNSEndpoint, and returns the DNSEndpoint's name.
    async fn write(&self, owner: &Meta, endpoints: Vec<Endpoint>) -> Result<String, Halt> {
        let name = shorten(&format!("{}-{}", R::SOURCE.name.to_lowercase(), owner.key.name), "", 253);
        let metadata = owner.key.sibling(&name).metadata();
        self.endpoints.keep(owner, DNSEndpoint { metadata, spec: DnsEndpointSpec { endpoints }, status: None }).await?;
        Ok(name)
    }
}

fn verdict(source: &Kind, endpoint: &str, sites: &[Site], unresolved: &[String]) -> Result<Ready, Halt> {
    if !unresolved.is_empty() {
        let message =
            format!("cannot resolve {}; the addresses last seen, if any, are still published", unresolved.join(", "));
        return Err(Problem::waiting("HostnameUnresolved", message).into());
    }
    match sites.iter().filter(|site| !site.addresses.is_empty()).count() {
        0 => Err(Problem::waiting(
            "NoAddresses",
            format!("no ready member has a load balancer in service for the federated {source} of this name"),
        )
        .into()),
        serving => Ok(Ready {
            reason: "Published",
            message: format!("DNSEndpoint {endpoint} points at {serving} of {} clusters", sites.len()),
        }),
    }
}
