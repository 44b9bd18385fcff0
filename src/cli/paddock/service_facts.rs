//! Which rules open a Service, whoever wrote them.

use anyhow::{Context, Result};
use ipnet::IpNet;
use k8s_openapi::api::core::v1::{Namespace, Service};
use k8s_openapi::api::discovery::v1::EndpointSlice;
use serde_json::json;

use super::destination::Destination;
use super::reach::{Fence, Opening, selects};
use crate::api::items;
use crate::controllers::cdtarget::backends::{SERVICE_LABEL, ServiceView, SliceView};
use crate::controllers::cdtarget::target::Labels;
use crate::fence::{Backend, Origin, Peer, Ports};
use crate::runtime::{Client, Key, Kind, Meta};

/// What the user may read of one Service.
#[derive(Default)]
pub struct ServiceFacts {
    pub key: Key,
    namespace_labels: Labels,
    /// One for each port that is asked about.
    backends: Vec<Backend>,
    /// Why the Service itself is not known.
    pub unknown: Option<String>,
}

impl ServiceFacts {
    /// `None` unless `destination` is a Service.
    pub async fn read(client: &Client, destination: &Destination) -> Option<Self> {
        let mut facts = Self { key: destination.place.service()?, ..Self::default() };
        facts.unknown = facts.fill(client, destination).await.err().map(|error| error.to_string());
        Some(facts)
    }

    async fn fill(&mut self, client: &Client, destination: &Destination) -> Result<()> {
        let Key { namespace, name } = &self.key;
        let service = client.get(&Kind::of::<Service>(), &self.key).await?.context("there is no such Service")?;
        let slices = client.list(&Kind::of::<EndpointSlice>(), namespace, &format!("{SERVICE_LABEL}={name}")).await?;
        let namespace = client.get(&Kind::of::<Namespace>(), &Key::new("", namespace)).await?.unwrap_or_default();
        self.namespace_labels = Meta::of(&namespace).labels.to_map();
        let slices: Vec<_> = slices.iter().map(SliceView::of).collect();
        let (view, slices) = (ServiceView::of(&service), Vec::from_iter(&slices));
        let all = items(&service["spec"]["ports"]).filter_map(|port| port["port"].as_u64()?.try_into().ok());
        let numbers: Vec<_> = destination.port.map_or_else(|| all.collect(), |(port, _)| vec![port]);
        let backends = numbers.into_iter().map(|number| view.backend(number, &slices));
        self.backends = backends.collect::<Result<_, _>>().map_err(anyhow::Error::msg)?;
        Ok(())
    }

    /// The rules of `fence` that open it to a target in `namespace`.
    pub fn openings<'a>(&self, fence: &'a Fence, namespace: &str, destination: &Destination) -> Vec<Opening<'a>> {
        let mut openings = fence.openings_where(|peer, ports, origin| {
            let is_ours = matches!(origin, Some(Origin::Service(it)) if Key::new(&it.namespace, &it.name) == self.key
                && destination.port.is_none_or(|(port, _)| port == it.port));
            let is_everything = *peer == Peer::Anywhere
                && (*ports == Ports::all() || self.unknown.is_some() && destination.is_among(ports));
            is_ours
                || is_everything
                || self.backends.iter().any(|backend| self.leads_to(backend, peer, ports, namespace))
        });
        // A Service has one rule for its backends and one for its own address. Showing the first is enough.
        openings
            .dedup_by(|next, first| matches!(first.origin, Some(Origin::Service(_))) && next.origin == first.origin);
        openings
    }

    /// A rule for the Service's own address does not count, since most network plugins never see that address.
    fn leads_to(&self, backend: &Backend, peer: &Peer, ports: &Ports, own_namespace: &str) -> bool {
        let has_pods = !backend.selector.is_empty();
        let is_peer = match peer {
            Peer::Anywhere => true,
            Peer::Block { .. } => backend.endpoints.iter().any(|address| peer.covers(&IpNet::from(*address).into())),
            Peer::Namespace(name) => has_pods && *name == self.key.namespace,
            Peer::Pods(selectors) => {
                let is_namespace = match &selectors.namespace_selector {
                    Some(selector) => selects(&json!(selector), &self.namespace_labels),
                    None => own_namespace == self.key.namespace,
                };
                has_pods && is_namespace && selects(&json!(selectors.pod_selector), &backend.selector)
            }
        };
        is_peer && !ports.intersection(&backend.target_ports).is_empty()
    }
}
