//! `paddock who-can`.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::{Value, json};

use super::cluster::{ClusterFlags, LiveTarget};
use super::daemon::dns_server;
use super::destination::{Destination, Place};
use super::format::{self, Format};
use super::judge::{Judge, Verdict};
use super::service_facts::ServiceFacts;
use crate::api::egress_grant::EgressGrant;
use crate::fence::{Origin, Ports};
use crate::runtime::{Key, Kind};

/// Table output has only the first five.
const COLUMNS: [&str; 9] =
    ["namespace", "target", "destination", "ports", "through", "policy", "rule", "expires", "reason"];

/// List every target whose agents may reach a host, and what lets them
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  paddock who-can 10.20.0.11:22\n  paddock who-can payments.example.com -o csv > audit.csv\n  paddock who-can default/kubernetes:443"
)]
pub struct WhoCan {
    /// HOST, HOST:PORT, HOST:PORT/udp, a URL, or a Service as NAMESPACE/NAME:PORT; with no port, any counts
    #[arg(value_name = "HOST[:PORT]", value_parser = Destination::parse)]
    destination: Destination,
    #[command(flatten)]
    cluster: ClusterFlags,
    /// Every namespace, which is the default without --namespace
    #[arg(long, short = 'A')]
    all_namespaces: bool,
    /// The DNS server for a name that no target lists [default: this machine's]
    #[arg(long = "dns-server", value_name = "ADDRESS", env = "DNS_SERVERS", value_delimiter = ',', value_parser = dns_server)]
    dns_servers: Vec<SocketAddr>,
    /// The output format
    #[arg(long, short, value_name = "FORMAT", default_value = "table")]
    output: ListFormat,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ListFormat {
    Table,
    Json,
    Yaml,
    Csv,
}

impl WhoCan {
    pub async fn execute(self) -> Result<ExitCode> {
        let (mut cluster, destination) = (self.cluster.connect().await?, &self.destination);
        if self.all_namespaces || self.cluster.namespace.is_none() {
            cluster.widen_to_all_namespaces();
        }
        let grant = Kind::of::<EgressGrant>();
        let (targets, policies, service, grants) = tokio::join!(
            cluster.targets(),
            cluster.policies(),
            ServiceFacts::read(&cluster.client, destination),
            cluster.client.list(&grant, "", "")
        );
        let (targets, policies) = (targets?, policies?);
        // Someone who may not read the grants gets the same list, without their reasons.
        let reasons =
            grants.unwrap_or_default().iter().map(|it| (Key::of(it).name, it["spec"]["reason"].clone())).collect();
        let mut judge = Judge::new(&self.dns_servers, service);
        if let Place::Name(host) = &destination.place {
            judge.learn(host, &targets);
        }
        let (mut all, mut notes, mut reaching) = (Vec::new(), BTreeSet::new(), 0);
        for target in &targets {
            let fence = policies.fence(target);
            let verdict = judge.judge(destination, target, &fence).await;
            reaching += usize::from(verdict.is_allowed());
            all.extend(records(destination, target, &verdict, &reasons));
            notes.extend(verdict.notes);
        }
        notes.extend(policies.cilium_error().map(|error| format!("what Cilium's policies open is missing: {error}")));
        match self.output {
            ListFormat::Table if all.is_empty() => {}
            ListFormat::Table => Format::Table.print_records(all, &COLUMNS[..5])?,
            ListFormat::Json => Format::Json.print_records(all, &COLUMNS)?,
            ListFormat::Yaml => Format::Yaml.print_records(all, &COLUMNS)?,
            ListFormat::Csv => format::print_csv(&all, &COLUMNS)?,
        }
        notes.iter().for_each(|note| eprintln!("note: {note}"));
        eprintln!("{reaching} of {} targets may reach {destination}.", targets.len());
        Ok(ExitCode::SUCCESS)
    }
}

/// One for each rule that lets the target through. `reasons` are those of the grants, by name.
pub fn records(
    destination: &Destination,
    target: &LiveTarget,
    verdict: &Verdict,
    reasons: &BTreeMap<String, Value>,
) -> Vec<Value> {
    let blank = json!({
        "namespace": target.meta.key.namespace, "target": target.meta.key.name, "destination": destination.place.to_string(),
        "ports": Ports::all().to_string(), "through": "no NetworkPolicy restricts these agents",
        "policy": null, "rule": null, "expires": null, "reason": null,
    });
    let ways = verdict.ways.iter().map(|(address, opening)| {
        let mut record = blank.clone();
        address.inspect(|address| record["destination"] = address.to_string().into());
        (record["policy"], record["rule"]) = (json!(opening.source.title), json!(opening.rule));
        record["ports"] = opening.ports.to_string().into();
        record["through"] = match &opening.origin {
            _ if !opening.source.is_ours => format!("{}, which is not paddock's", opening.source.title),
            Some(origin) => target.describe(origin),
            None if opening.source.name == target.meta.key.name && address.is_some() => {
                format!(
                    "the team's list, within {}",
                    target.policy_title().unwrap_or_else(|| "an earlier policy".into())
                )
            }
            None => target.policy_title().unwrap_or_else(|| "an earlier policy".into()),
        }
        .into();
        if let Some(Origin::Grant(name)) = &opening.origin {
            record["expires"] = json!(target.status.grant(name).map(|grant| &grant.expires));
            record["reason"] = json!(reasons.get(name));
        }
        record
    });
    ways.chain(verdict.is_unfenced.then(|| blank.clone())).collect()
}
