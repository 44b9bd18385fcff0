//! `paddock status`.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::{Value, json};

use super::cluster::{ClusterFlags, LiveTarget};
use super::format::Format;
use super::overview::{self, Finding, Overview};
use super::reach::{Fence, Source};
use crate::fence::{ANY_PUBLIC_HOST, Basis, Peer, Policy, Ports};
use crate::runtime::Key;

pub const EGRESS_COLUMNS: [&str; 5] = ["namespace", "target", "destination", "ports", "policy"];

/// Show targets with their agents, queues and problems, or who may reach what
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  paddock status -n team-a\n  paddock status shop -n team-a\n  kubectl paddock status -A --egress -o json"
)]
pub struct Status {
    /// One CDTarget, to show it in full with its pods and why its jobs wait
    #[arg(conflicts_with = "all_namespaces")]
    target: Option<String>,
    #[command(flatten)]
    cluster: ClusterFlags,
    /// Every namespace
    #[arg(long, short = 'A')]
    all_namespaces: bool,
    /// List what each target's agents may reach, from every policy that selects them
    #[arg(long)]
    egress: bool,
    /// The output format
    #[arg(long, short, value_name = "FORMAT", default_value = "table")]
    output: Format,
}

impl Status {
    pub async fn execute(self) -> Result<ExitCode> {
        let mut cluster = self.cluster.connect().await?;
        if self.all_namespaces {
            cluster.widen_to_all_namespaces();
        }
        let targets = match &self.target {
            Some(name) => vec![cluster.target(name).await?],
            None => cluster.targets().await?,
        };
        if let ([target], Some(_), false) = (&targets[..], &self.target, self.egress) {
            return Overview::read(&cluster, target).await.print(self.output).map(|()| ExitCode::SUCCESS);
        }
        let (records, columns) = if self.egress {
            let policies = cluster.policies().await?;
            if let Some(error) = policies.cilium_error() {
                eprintln!("warning: any names that Cilium opens are missing: {error}");
            }
            let records =
                targets.iter().flat_map(|target| egress(&target.meta.key, &policies.fence(target), self.output));
            (records.collect(), &EGRESS_COLUMNS[..])
        } else {
            let columns = &["namespace", "target", "ready", "pool", "agents", "busy", "queued", "addresses", "problem"];
            (targets.iter().map(|target| summary(target, self.output)).collect(), &columns[..])
        };
        if targets.is_empty() && self.output == Format::Table {
            eprintln!("No CDTargets in {}.", if self.all_namespaces { "any namespace" } else { &cluster.namespace });
        } else {
            self.output.print_records(records, &columns[usize::from(!self.all_namespaces)..])?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn summary(target: &LiveTarget, format: Format) -> Value {
    let status = json!(target.status);
    let problem = overview::findings(target).first().map(Finding::to_string);
    let agents = match &target.status.agents {
        Some(agents) if format == Format::Table => json!(format!("{}/{}", agents.ready, agents.total)),
        _ => status["agents"].clone(),
    };
    json!({
        "namespace": target.meta.key.namespace, "target": target.meta.key.name,
        "ready": target.is_ready(),
        "pool": target.spec.config.as_ref().map(|config| &config.pool_name),
        "agents": agents, "busy": status["agents"]["busy"], "queued": status["queuedJobs"],
        "addresses": status["egress"]["addresses"], "problem": problem,
    })
}

/// A record for each destination. In a table, Azure DevOps' ranges are combined into one row.
pub fn egress(target: &Key, fence: &Fence, format: Format) -> Vec<Value> {
    let record = |destination: String, ports: &Ports, source: Option<&Source>| {
        let is_altered = source.is_some_and(|source| source.is_altered);
        let is_ours = source.is_some_and(|source| source.is_ours) && !is_altered;
        let policy = match source.map_or("none", |source| &source.name) {
            name if is_ours || format != Format::Table => name.to_owned(),
            name if is_altered => format!("{name} (a webhook may have changed it)"),
            name => format!("{name} (not paddock's)"),
        };
        json!({
            "namespace": target.namespace, "target": target.name,
            "destination": destination, "ports": ports.to_string(), "policy": policy, "paddocks": is_ours,
        })
    };
    if fence.is_absent() {
        return vec![record(Peer::Anywhere.to_string(), &Ports::all(), None)];
    }
    let azure: Vec<_> = Policy::default().azure_devops.into_iter().map(Peer::from).collect();
    let mut records = Vec::new();
    for source in &fence.0 {
        for (index, rule) in source.rules.iter().enumerate().filter(|(_, rule)| !rule.ports.is_empty()) {
            let destinations = match rule.peers == azure && format == Format::Table {
                true => vec![format!("Azure DevOps ({} ranges)", azure.len())],
                false => rule.peers.iter().map(Peer::to_string).collect(),
            };
            for mut record in destinations.into_iter().map(|it| record(it, &rule.ports, Some(source))) {
                match source.origin(index) {
                    Some(origin) if format == Format::Table => {
                        record["policy"] = format!("{} ({origin})", source.name).into()
                    }
                    Some(origin) => record["origin"] = origin.to_string().into(),
                    None => {}
                }
                records.push(record);
            }
        }
        let through = |mut record: Value, basis: &Basis| {
            match format {
                Format::Table => record["policy"] = format!("the gateway ({basis})").into(),
                _ => (record["gateway"], record["origin"]) = (true.into(), basis.to_string().into()),
            }
            record
        };
        for (listing, name, ports) in source.names() {
            let plain = record(name.to_string(), ports, Some(source));
            records.push(if source.gateway.is_some() {
                through(plain, &Basis::Listed(listing, name, ports))
            } else {
                plain
            });
        }
        for (rules, grant) in source.gateway.iter().flat_map(|rules| rules.learning.iter().map(move |it| (rules, it))) {
            let basis = Basis::Learning(grant);
            records.push(through(record(ANY_PUBLIC_HOST.into(), &rules.ports(&basis), Some(source)), &basis));
        }
    }
    records
}
