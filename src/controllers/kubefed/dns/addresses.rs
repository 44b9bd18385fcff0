//! Resolves load balancers that have only a host name, as on AWS. A DNS name that points at several clusters cannot be
//! a CNAME, so we need their addresses.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::time::Duration;

use futures::future::join_all;

use super::records::Site;
use crate::api::kubefed::dns::{ClusterDns, EntryPoint};

const LOOKUP_PATIENCE: Duration = Duration::from_secs(5);

/// What the host names of one record last resolved to.
#[derive(Default)]
pub struct Hostnames(BTreeMap<String, Vec<IpAddr>>);

impl Hostnames {
    /// Resolves the host names in `clusters`, and also returns the names that failed. A name that fails keeps its
    /// previous addresses, so that a resolver outage takes no cluster out of service.
    pub async fn refreshed(mut self, clusters: &[ClusterDns]) -> (Self, Vec<String>) {
        let entry_points = clusters.iter().flat_map(|cluster| &cluster.load_balancer.ingress);
        let names: BTreeSet<&String> =
            entry_points.filter(|it| address(it).is_none()).flat_map(|it| &it.hostname).collect();
        let answers = join_all(names.iter().map(|name| resolve(name))).await;
        let (mut fresh, mut failed) = (Self::default(), Vec::new());
        for (name, answer) in names.into_iter().zip(answers) {
            failed.extend(answer.is_none().then(|| name.clone()));
            fresh.0.insert(name.clone(), answer.or_else(|| self.0.remove(name)).unwrap_or_default());
        }
        (fresh, failed)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn site(&self, cluster: &ClusterDns) -> Site {
        let addresses = cluster.load_balancer.ingress.iter().flat_map(|entry| match address(entry) {
            Some(address) => vec![address],
            None => entry.hostname.as_ref().and_then(|name| self.0.get(name)).cloned().unwrap_or_default(),
        });
        Site { region: cluster.region.clone(), zones: cluster.zones.clone(), addresses: addresses.collect() }
    }
}

fn address(entry: &EntryPoint) -> Option<IpAddr> {
    entry.ip.as_ref()?.parse().ok()
}

async fn resolve(name: &str) -> Option<Vec<IpAddr>> {
    let found = tokio::time::timeout(LOOKUP_PATIENCE, tokio::net::lookup_host((name, 0))).await.ok()?.ok()?;
    Some(found.map(|socket| socket.ip()).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[tokio::test]
    async fn a_name_that_stops_resolving_keeps_its_addresses() {
        // A NUL fails the lookup before any server is asked.
        let (name, address) = ("balancer\0", IpAddr::from([192, 0, 2, 1]));
        let cluster: ClusterDns =
            serde_json::from_value(json!({"loadBalancer": {"ingress": [{"hostname": name}]}})).unwrap();
        let known = Hostnames([(name.to_owned(), vec![address]), ("unused".to_owned(), Vec::new())].into());
        let (fresh, failed) = known.refreshed(std::slice::from_ref(&cluster)).await;
        assert_eq!((fresh.site(&cluster).addresses, failed, fresh.0.len()), (vec![address], vec![name.to_owned()], 1));
    }
}
