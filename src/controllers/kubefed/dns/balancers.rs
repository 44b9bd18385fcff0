//! The load balancers of one kind in every member, and whether anything is ready behind them.

use serde_json::Value;

use super::record_kind::Record;
use crate::api::kubefed::MANAGED_SELECTOR;
use crate::api::kubefed::dns::{ClusterDns, LoadBalancer};
use crate::api::{items, parse_field};
use crate::controllers::kubefed::kinds;
use crate::controllers::kubefed::members::{Member, MemberCaches, Members, Roster, Seen};
use crate::controllers::kubefed::ready::Resource;
use crate::runtime::{Cached, Change, Health, Key, Kind, Resources};

const ENDPOINT_SLICE: Kind = Kind::new("discovery.k8s.io/v1", "EndpointSlice", "endpointslices");
/// Ties a slice to its Service. Slices that are written by hand carry no other label, so all are watched.
const SERVICE_LABEL: &str = "kubernetes.io/service-name";

pub struct Balancers {
    sources: MemberCaches<LoadBalancer>,
    /// For Services: whether each slice has a ready endpoint.
    slices: Option<MemberCaches<bool>>,
}

impl Balancers {
    pub(super) fn start<R: Record>(members: &Members, records: &Resources<Resource<R>>) -> Self {
        let balancer = |source: &Value| parse_field(&source["status"], "loadBalancer").unwrap_or_default();
        Self {
            sources: MemberCaches::start(
                members,
                R::SOURCE,
                MANAGED_SELECTOR,
                balancer,
                waker(records, |it| it.meta.key.clone()),
            ),
            slices: (R::SOURCE == kinds::SERVICE).then(|| {
                MemberCaches::start(
                    members,
                    ENDPOINT_SLICE,
                    SERVICE_LABEL,
                    has_ready_endpoint,
                    waker(records, service_of),
                )
            }),
        }
    }

    /// Returns each member's DNS entry. A member that is ready but cannot be read now keeps its entry from `before`.
    pub fn survey(&self, roster: &Roster, key: &Key, record: &impl Record, before: &[ClusterDns]) -> Vec<ClusterDns> {
        let entry = |member: &Member| {
            let earlier = || before.iter().find(|it| it.cluster == member.name).map(|it| it.load_balancer.clone());
            let (zones, region) =
                if self.slices.is_some() { (member.zones.clone(), member.region.clone()) } else { Default::default() };
            let load_balancer = self.in_service(member, key, record).or_else(earlier).unwrap_or_default();
            ClusterDns { cluster: member.name.clone(), load_balancer, zones, region }
        };
        roster.values().map(entry).collect()
    }

    /// The load balancer if it should get traffic, an empty one if not, and `None` if that is unknown.
    fn in_service(&self, member: &Member, key: &Key, record: &impl Record) -> Option<LoadBalancer> {
        let source = match self.sources.get(member, key) {
            Seen::Present(source) if !source.is_deleting() => source,
            Seen::Present(_) | Seen::Missing | Seen::Unready(_) => return Some(LoadBalancer::default()),
            Seen::Loading | Seen::Unreadable(_) => return None,
        };
        if let Some(slices) = self.slices.as_ref().filter(|_| record.needs_endpoints()) {
            let slices = slices.of(member).filter(|slices| slices.health(&key.namespace) == Health::Live)?.all();
            let beside = slices.iter().filter(|slice| slice.view && slice.meta.key.namespace == key.namespace);
            if !beside.map(|slice| service_of(slice)).any(|service| service == *key) {
                return Some(LoadBalancer::default());
            }
        }
        Some(source.view.clone())
    }
}

/// Queues the DNS record that an object affects, unless the change is irrelevant to DNS. The filter matters because
/// EndpointSlices change with every pod.
fn waker<R: Record, T: PartialEq>(
    records: &Resources<Resource<R>>,
    record_of: fn(&Cached<T>) -> Key,
) -> impl Fn(Option<&Change<T>>) + Send + Sync + use<R, T> {
    let (records, wake_all) = (records.clone(), records.wake_all());
    let bearing = move |it: &Cached<T>| (record_of(it), it.is_deleting());
    move |change| match change {
        Some(Change { old: Some(old), new: Some(new), .. }) if old.view == new.view && bearing(old) == bearing(new) => {
        }
        Some(change) => change.states().for_each(|state| records.wake(&record_of(state))),
        None => wake_all(),
    }
}

fn service_of(slice: &Cached<bool>) -> Key {
    slice.meta.key.sibling(slice.meta.labels.get(SERVICE_LABEL).unwrap_or_default())
}

/// Kubernetes reads an absent `ready` as true.
fn has_ready_endpoint(slice: &Value) -> bool {
    items(&slice["endpoints"]).any(|endpoint| endpoint["conditions"]["ready"] != false)
}
