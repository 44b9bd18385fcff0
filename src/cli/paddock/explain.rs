//! `paddock explain`.

use std::net::{IpAddr, SocketAddr};
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::advice::{Question, is_listed};
use super::cluster::{ClusterFlags, ClusterView, LiveTarget};
use super::daemon::dns_server;
use super::destination::{Destination, Place};
use super::format::Format;
use super::judge::{Judge, Verdict};
use super::reach::{Fence, Opening};
use super::service_facts::ServiceFacts;
use crate::controllers::cdtarget::proxy::Endpoint;

/// Say whether a target's agents may reach a host, and why; exit 1 if they may not
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  paddock explain shop 10.20.0.11:22 -n team-a\n  kubectl paddock explain shop https://registry.example.com"
)]
pub struct Explain {
    /// The CDTarget's name
    target: String,
    /// HOST, HOST:PORT, HOST:PORT/udp, a URL, or a Service as NAMESPACE/NAME:PORT; with no port, the open ones are listed
    #[arg(value_name = "HOST[:PORT]", value_parser = Destination::parse)]
    destination: Destination,
    #[command(flatten)]
    cluster: ClusterFlags,
    /// The namespace of the admin's policy [default: the operator's]. The advice is more exact if you may read the
    /// policy
    #[arg(long, value_name = "NAMESPACE", env = "POLICY_NAMESPACE")]
    policy_namespace: Option<String>,
    /// The DNS server for a name that the target does not list [default: this machine's]
    #[arg(long = "dns-server", value_name = "ADDRESS", env = "DNS_SERVERS", value_delimiter = ',', value_parser = dns_server)]
    dns_servers: Vec<SocketAddr>,
    /// The output format
    #[arg(long, short, value_name = "FORMAT", default_value = "table")]
    output: Format,
}

#[derive(Default)]
struct Answer {
    is_allowed: bool,
    /// The proxy that the request goes to, as `HOST:PORT`.
    proxy: Option<String>,
    /// The addresses of the destination or proxy that was checked.
    addresses: Vec<IpAddr>,
    /// The rules that allow the connection, or why it is blocked.
    because: Vec<String>,
    to_open: Vec<String>,
    notes: Vec<String>,
}

impl Answer {
    fn of(verdict: Verdict, target: &LiveTarget) -> Self {
        let is_allowed = verdict.is_allowed();
        let Verdict { is_unfenced, addresses, ways, mut shut, mut notes } = verdict;
        let mut because: Vec<_> = ways.iter().map(|(_, opening)| describe(opening, target)).collect();
        because.dedup();
        because.extend(
            is_unfenced.then(|| "no NetworkPolicy restricts these agents; see the target's condition Ready".into()),
        );
        if is_allowed { &mut notes } else { &mut because }.append(&mut shut);
        Self { is_allowed, addresses, because, notes, ..Self::default() }
    }
}

impl Explain {
    pub async fn execute(self) -> Result<ExitCode> {
        let cluster = self.cluster.connect().await?;
        let (target, policies) = (cluster.target(&self.target).await?, cluster.policies().await?);
        let (key, fence, place) = (&target.meta.key, policies.fence(&target), &self.destination.place);

        let mut judge = Judge::new(&self.dns_servers, ServiceFacts::read(&cluster.client, &self.destination).await);
        let mut answer = Answer::of(judge.judge(&self.destination, &target, &fence).await, &target);
        let proxy = self.proxy(&cluster, &target, &mut answer.notes).await;
        match proxy {
            Some(proxy) if self.destination.scheme.is_some() => {
                answer = self.through(&mut judge, &proxy, &answer, &target, &fence).await?;
            }
            Some(proxy) => answer.notes.push(format!(
                "this is for a direct connection; programs that speak HTTP use the proxy {}, so give a URL to check those",
                proxy.server()
            )),
            None => {}
        }
        if !answer.is_allowed && answer.proxy.is_none() {
            if let Some(error) =
                policies.cilium_error().filter(|_| fence.gateway().is_none() && is_left_to_cilium(&target, place))
            {
                anyhow::bail!(
                    "this name is opened by CiliumNetworkPolicy {key}, so the answer needs the right to read that: {error}"
                );
            }
            let policy = cluster.admins_policy(&target, self.policy_namespace.as_deref()).await;
            let question = Question {
                target: &target,
                fence: &fence,
                destination: &self.destination,
                addresses: &answer.addresses,
                policy: policy.as_ref(),
                has_cilium: policies.has_cilium(),
            };
            answer.to_open = question.steps();
        }
        if !answer.is_allowed
            && policies.cilium_error().is_some()
            && fence.gateway().is_none()
            && matches!(place, Place::Name(_))
            && place.service().is_none()
        {
            answer
                .notes
                .push("you may not read Cilium's policies, where the admin's platformEgress may open it".into());
        }
        answer.notes.extend(fence.widenings());
        self.print(&target, &answer)?;
        Ok(if answer.is_allowed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    /// The proxy that the agents would send a request for the destination to.
    async fn proxy(&self, cluster: &ClusterView, target: &LiveTarget, notes: &mut Vec<String>) -> Option<Endpoint> {
        let url = self.destination.as_web_url()?;
        let unknown =
            |error| notes.push(format!("this is for a direct connection; the target's proxy is unknown: {error}"));
        cluster.proxy(&target.validated()).await.map_err(unknown).ok()?.for_url(&url).cloned()
    }

    /// The answer for a request that goes to `proxy`. `direct` is the one for the destination itself.
    async fn through(
        &self,
        judge: &mut Judge,
        proxy: &Endpoint,
        direct: &Answer,
        target: &LiveTarget,
        fence: &Fence,
    ) -> Result<Answer> {
        let (server, place) = (proxy.server(), &self.destination.place);
        let destination = Destination::parse(&server).map_err(anyhow::Error::msg)?;
        let mut answer = Answer::of(judge.judge(&destination, target, fence).await, target);
        answer.because.insert(0, format!("the request goes to the target's proxy, {server}"));
        if answer.is_allowed {
            answer.notes.push("the proxy's own rules decide whether it passes the request on".into());
        } else {
            answer.to_open.push(format!("the admin adds {server}/tcp to platformEgress"));
            answer
                .to_open
                .extend(direct.is_allowed.then(|| format!("or the team adds {place} to NO_PROXY, since it is open")));
        }
        Ok(Answer { proxy: Some(server), ..answer })
    }

    fn print(&self, target: &LiveTarget, answer: &Answer) -> std::io::Result<()> {
        let (policy, target) = (Vec::from_iter(target.policy_title()), &target.meta.key);
        let Answer { is_allowed, proxy, because, to_open, notes, .. } = answer;
        let destination = self.destination.to_string();
        let data = json!({
            "namespace": target.namespace, "target": target.name, "destination": destination,
            "allowed": is_allowed, "proxy": proxy, "because": because, "toOpen": to_open, "notes": notes,
            "policy": policy.first(),
        });
        self.output.print(&data, || {
            let (word, may) = if *is_allowed { ("yes", "may") } else { ("no", "may not") };
            let sections = [("because", because), ("policy", &policy), ("to open", to_open), ("note", notes)];
            let lines = sections
                .into_iter()
                .flat_map(|(label, lines)| lines.iter().map(move |line| format!("  {label}: {line}\n")));
            std::iter::once(format!("{word}: the agents of {target} {may} reach {destination}\n"))
                .chain(lines)
                .collect()
        })
    }
}

/// A name that is listed, and neither refused nor resolved by the operator.
fn is_left_to_cilium(target: &LiveTarget, place: &Place) -> bool {
    let Some(egress) = &target.status.egress else { return false };
    let mut known = egress.refused.iter().map(|it| &it.entry).chain(egress.hosts.iter().map(|it| &it.name));
    matches!(place, Place::Name(_)) && is_listed(target, place) && !known.any(|entry| place.is_within(entry))
}

fn describe(opening: &Opening, target: &LiveTarget) -> String {
    let whose = if opening.source.is_ours { "" } else { ", which is not paddock's" };
    let origin = opening.origin.as_ref().map(|origin| format!(", for {}", target.describe(origin))).unwrap_or_default();
    format!("{}{whose}, {}{origin}", opening.source.title, opening.rule)
}
