//! `paddock explain`.

use std::net::{IpAddr, SocketAddr};
use std::process::ExitCode;

use anyhow::{Context, Result};
use ipnet::IpNet;
use k8s_openapi::api::core::v1::ConfigMap;
use serde_json::json;

use super::cluster::{ClusterFlags, ClusterView, LiveTarget};
use super::destination::{Destination, Place};
use super::format::Format;
use super::reach::{Fence, Opening};
use super::run::dns_server;
use crate::api::cdtarget::CDTarget;
use crate::controllers::cdtarget::{Dns, ENTRIES_REFUSED, TOKEN_MISSING};
use crate::fence::{Host, POLICY_NAME, Policy, PolicyState, Ports};
use crate::runtime::{Key, Kind};

/// Say whether a target's agents may reach a host, and why; exit 1 if they may not
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  paddock explain shop 10.20.0.11:22 -n team-a\n  kubectl paddock explain shop https://registry.example.com"
)]
pub struct Explain {
    /// The CDTarget's name
    target: String,
    /// HOST, HOST:PORT, HOST:PORT/udp or a URL; with no port, the open ones are listed
    #[arg(value_name = "HOST[:PORT]", value_parser = Destination::parse)]
    destination: Destination,
    #[command(flatten)]
    cluster: ClusterFlags,
    /// Where the admin's policy is. The advice is more exact if you may read it
    #[arg(long, value_name = "NAMESPACE", env = "POLICY_NAMESPACE", default_value = "paddock-system")]
    policy_namespace: String,
    /// The DNS server for a name that the target does not list [default: this machine's]
    #[arg(long = "dns-server", value_name = "ADDRESS", env = "DNS_SERVERS", value_delimiter = ',', value_parser = dns_server)]
    dns_servers: Vec<SocketAddr>,
    /// The form of the answer
    #[arg(long, short, value_name = "FORMAT", default_value = "table")]
    output: Format,
}

#[derive(Default)]
struct Answer {
    is_allowed: bool,
    /// The rules that allow it, or what is shut.
    because: Vec<String>,
    to_open: Vec<String>,
    notes: Vec<String>,
}

impl Explain {
    pub async fn execute(self) -> Result<ExitCode> {
        let cluster = self.cluster.connect().await?;
        let key = Key::new(&cluster.namespace, self.target.rsplit('/').next().unwrap_or_default());
        let found = cluster.client.get(&Kind::of::<CDTarget>(), &key).await?;
        let target = LiveTarget::of(
            &found.with_context(|| format!("there is no CDTarget {key}; `paddock status -A` lists them"))?,
        );
        let policies = cluster.policies().await?;
        let fence = policies.fence(&target);

        let mut answer = self.judge(&target, &fence).await;
        if !answer.is_allowed {
            if let Some(error) = policies.cilium_error().filter(|_| self.is_left_to_cilium(&target)) {
                anyhow::bail!(
                    "this name is opened by CiliumNetworkPolicy {key}, so the answer needs the right to read that: {error}"
                );
            }
            if policies.cilium_error().is_some() && matches!(self.destination.place, Place::Name(_)) {
                answer
                    .notes
                    .push("you may not read Cilium's policies, where the admin's platformEgress may open it".into());
            }
            answer.to_open = self.advice(&target, &fence, self.admins_policy(&cluster).await.as_ref());
        }
        answer.notes.extend(fence.widenings());
        self.print(&key, &answer)?;
        Ok(if answer.is_allowed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    async fn judge(&self, target: &LiveTarget, fence: &Fence) -> Answer {
        let mut answer = Answer { is_allowed: true, ..Answer::default() };
        if fence.is_absent() {
            answer.because.push("no NetworkPolicy restricts these agents; see the target's condition Ready".into());
            return answer;
        }
        let fits = |opening: &Opening| self.destination.is_among(&opening.ports);
        let addresses = match &self.destination.place {
            Place::Address(address) => vec![Some(*address)],
            Place::Name(host) => {
                answer.because.extend(fence.openings_by_name(host).iter().filter(|it| fits(it)).map(describe));
                if !answer.because.is_empty() {
                    return answer;
                }
                self.addresses_of(host, target, &mut answer.notes).await
            }
        };
        // A client tries a name's addresses in turn, so one that is shut makes it slow, and all make it fail.
        let (mut shut, count) = (Vec::new(), addresses.len());
        for address in addresses {
            let (open, elsewhere): (Vec<_>, Vec<_>) = fence.openings(address).into_iter().partition(fits);
            let ports: Ports = elsewhere.iter().flat_map(|opening| opening.ports.ranges()).collect();
            let place = address.map_or_else(|| self.destination.place.to_string(), |address| address.to_string());
            match (open.is_empty(), ports.is_empty()) {
                (false, _) => answer.because.extend(open.iter().map(describe)),
                (true, true) => shut.push(format!("no rule opens {place}")),
                (true, false) => shut.push(format!("{place} is open only on {ports}")),
            }
        }
        answer.because.dedup();
        answer.is_allowed = shut.len() < count;
        if answer.is_allowed { &mut answer.notes } else { &mut answer.because }.append(&mut shut);
        answer
    }

    /// The operator's own answer where it has one, since this machine's DNS may differ from the cluster's.
    async fn addresses_of(&self, host: &Host, target: &LiveTarget, notes: &mut Vec<String>) -> Vec<Option<IpAddr>> {
        let followed = target.status.egress.iter().flat_map(|egress| &egress.hosts).find(|it| it.name == host.as_str());
        let addresses = match followed {
            Some(status) => {
                notes.extend(
                    status.error.iter().map(|error| format!("the operator's last lookup of {host} failed: {error}")),
                );
                status.addresses.clone()
            }
            None => match Dns::new(&self.dns_servers).lookup(host).await.0 {
                Ok(addresses) => {
                    notes.push(format!("{host} was looked up from this machine; agents may get other addresses"));
                    addresses.into_iter().collect()
                }
                Err(error) => {
                    notes.push(format!("{host} cannot be looked up from this machine: {error}"));
                    Vec::new()
                }
            },
        };
        if addresses.is_empty() { vec![None] } else { addresses.into_iter().map(Some).collect() }
    }

    fn is_place(&self, entry: &str) -> bool {
        match &self.destination.place {
            Place::Address(address) => {
                entry.parse() == Ok(*address) || entry.parse::<IpNet>().is_ok_and(|net| net.contains(address))
            }
            Place::Name(host) => Host::parse(entry).is_ok_and(|entry| entry.covers(host)),
        }
    }

    fn is_listed(&self, target: &LiveTarget) -> bool {
        let entries = target.spec.ip.iter().chain(&target.spec.hosts);
        entries.flat_map(|entry| entry.split(',')).any(|entry| self.is_place(entry.trim()))
    }

    /// A name that is listed, and neither refused nor resolved by the operator.
    fn is_left_to_cilium(&self, target: &LiveTarget) -> bool {
        let Some(egress) = &target.status.egress else { return false };
        let mut known = egress.refused.iter().map(|it| &it.entry).chain(egress.hosts.iter().map(|it| &it.name));
        matches!(self.destination.place, Place::Name(_))
            && self.is_listed(target)
            && !known.any(|entry| self.is_place(entry))
    }

    async fn admins_policy(&self, cluster: &ClusterView) -> Option<Policy> {
        let found = cluster.client.get(&Kind::of::<ConfigMap>(), &Key::new(&self.policy_namespace, POLICY_NAME)).await;
        PolicyState::of(&found.ok()??).valid().cloned()
    }

    /// Who must change what.
    fn advice(&self, target: &LiveTarget, fence: &Fence, policy: Option<&Policy>) -> Vec<String> {
        let (place, mut steps) = (&self.destination.place, Vec::new());
        if let Place::Address(address) = place
            && let Err(reason) = Policy::default().check_not_denied(&(*address).into())
        {
            return vec![format!(
                "the admin adds it to platformEgress, for every agent; no team may list it, since {reason}"
            )];
        }
        let ready = target.status.conditions.iter().find(|condition| condition.type_ == "Ready");
        let refusal =
            target.status.egress.iter().flat_map(|egress| &egress.refused).find(|it| self.is_place(&it.entry));
        let (field, limits, verdict) = match place {
            Place::Address(address) => {
                ("spec.ip", "allowedCIDRs", policy.map(|policy| policy.admit(&(*address).into())))
            }
            Place::Name(host) => ("spec.hosts", "allowedHosts", policy.map(|policy| policy.admit_host(host))),
        };
        match (refusal, verdict) {
            (Some(refusal), _) => {
                steps.push(format!("{} lists {}, but {}", refusal.field, refusal.entry, refusal.reason))
            }
            _ if self.is_listed(target) => {}
            (None, Some(Ok(()))) => steps.push(format!("the team adds {place} to {field}")),
            (None, Some(Err(reason))) => {
                steps.push(format!("the admin allows {place} first, since {reason}; then the team adds it to {field}"))
            }
            (None, None) => steps.push(format!("the team adds {place} to {field}, if the admin's {limits} hold it")),
        }
        // The team's own rule shows the admin's ports to those who may not read the policy.
        let own = fence.0.iter().filter(|source| source.is_ours && source.name == target.meta.key.name);
        let shown = own
            .flat_map(|source| {
                source.rules.iter().map(|rule| rule.ports.clone()).chain(source.names().map(|(_, ports)| ports.clone()))
            })
            .next();
        let port = self.destination.port_text().unwrap_or_else(|| "a port".into());
        match policy.map(|policy| policy.ports.clone()).or(shown) {
            Some(ports) if self.destination.is_among(&ports) => {}
            Some(ports) => steps.push(format!(
                "the admin adds {port} to the key ports of ConfigMap {POLICY_NAME}, which now has {ports}"
            )),
            None => steps.push(format!("the admin has {port} in the key ports of ConfigMap {POLICY_NAME}")),
        }
        match ready {
            Some(ready) if ready.observed_generation == Some(target.meta.generation) => {
                let is_news =
                    ready.status != "True" && ![ENTRIES_REFUSED, TOKEN_MISSING].contains(&ready.reason.as_str());
                steps.extend(is_news.then(|| format!("the target is not ready: {}", ready.message)));
            }
            _ => steps.push("the operator has not acted on the target's latest spec; see that it is running".into()),
        }
        steps
    }

    fn print(&self, target: &Key, answer: &Answer) -> std::io::Result<()> {
        let Answer { is_allowed, because, to_open, notes } = answer;
        let destination = self.destination.to_string();
        let data = json!({
            "namespace": target.namespace, "target": target.name, "destination": destination,
            "allowed": is_allowed, "because": because, "toOpen": to_open, "notes": notes,
        });
        self.output.print(&data, || {
            let (word, may) = if *is_allowed { ("yes", "may") } else { ("no", "may not") };
            let sections = [("because", because), ("to open", to_open), ("note", notes)];
            let lines = sections
                .into_iter()
                .flat_map(|(label, lines)| lines.iter().map(move |line| format!("  {label}: {line}\n")));
            std::iter::once(format!("{word}: the agents of {target} {may} reach {destination}\n"))
                .chain(lines)
                .collect()
        })
    }
}

fn describe(opening: &Opening) -> String {
    let whose = if opening.source.is_ours { "" } else { ", which is not paddock's" };
    format!("{}{whose}, {}", opening.source.title, opening.rule)
}
