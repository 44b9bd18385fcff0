//! Tells the gateway which agent has which address.

use std::net::IpAddr;
use std::sync::Arc;

use k8s_openapi::api::core::v1::Pod;
use serde_json::Value;

use crate::api::items;
use crate::api::names::JOB_ANNOTATION;
use crate::controllers::cdtarget::deployment_pods::has_ended;
use crate::controllers::cdtarget::target::TARGET_LABEL;
use crate::fence::Host;
use crate::gateway::{AgentPod, Directory};
use crate::runtime::{Cache, Cached, Context, Kind};

pub struct PodView {
    addresses: Vec<IpAddr>,
    search_domains: Vec<Host>,
}

impl PodView {
    /// A pod that has ended keeps its old address in its status, and one on the host's network has the node's.
    fn of(pod: &Value) -> Self {
        let (status, has_own_address) = (&pod["status"], !has_ended(pod) && pod["spec"]["hostNetwork"] != true);
        let texts =
            items(&status["podIPs"]).map(|entry| &entry["ip"]).chain([&status["podIP"]]).filter(|_| has_own_address);
        let mut addresses: Vec<_> =
            texts.filter_map(|it| Some(it.as_str()?.parse::<IpAddr>().ok()?.to_canonical())).collect();
        addresses.sort();
        addresses.dedup();
        let searches = items(&pod["spec"]["dnsConfig"]["searches"]);
        Self { addresses, search_domains: searches.filter_map(|it| Host::from_wire(it.as_str()?)).collect() }
    }
}

pub fn follow(context: &Context, directory: &Arc<Directory>) -> Cache<PodView> {
    let by_address = |pod: &Cached<PodView>| pod.view.addresses.iter().map(IpAddr::to_string).collect();
    let pods = Cache::start_filtered(context.watch(Kind::of::<Pod>()).labels(TARGET_LABEL), PodView::of, by_address);
    let (cache, directory) = (pods.clone(), directory.clone());
    pods.on_change(move |change| {
        for address in change.states().flat_map(|pod| &pod.view.addresses) {
            directory.set_pod(*address, || holder(cache.indexed(&address.to_string())).and_then(|pod| agent(&pod)));
        }
    });
    pods
}

/// An address is reused as soon as its pod has gone, and that pod's status may lag. If several pods claim an address,
/// one that is being deleted is the earlier holder. If the rest belong to different targets, none of them is trusted.
fn holder(mut claiming: Vec<Arc<Cached<PodView>>>) -> Option<Arc<Cached<PodView>>> {
    if claiming.iter().any(|pod| pod.meta.deleted.is_none()) {
        claiming.retain(|pod| pod.meta.deleted.is_none());
    }
    let target = |pod: &Arc<Cached<PodView>>| agent(pod).map(|agent| agent.label);
    let newest = claiming.iter().max_by_key(|pod| pod.meta.created)?;
    claiming.iter().all(|pod| target(pod) == target(newest)).then(|| newest.clone())
}

fn agent(pod: &Cached<PodView>) -> Option<AgentPod> {
    /// The annotation goes into every log line, and anyone who may edit the pod can set it.
    const LONGEST_JOB: usize = 64;
    Some(AgentPod {
        label: pod.meta.key.sibling(pod.meta.labels.get(TARGET_LABEL)?),
        name: pod.meta.key.name.clone(),
        uid: pod.meta.uid.clone(),
        job: pod.meta.annotation(JOB_ANNOTATION).filter(|job| job.len() <= LONGEST_JOB).map(String::from),
        search_domains: pod.view.search_domains.clone(),
    })
}
