//! `paddock connections`.

use std::collections::HashSet;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail};
use k8s_openapi::api::networking::v1::NetworkPolicy;
use serde::Deserialize;
use serde_json::json;

use super::cluster::{ClusterFlags, LiveTarget};
use super::daemon::duration;
use super::format::Format;
use crate::api::connection_report::{ConnectionReport, ConnectionReportSpec, MAX_ENTRIES, ReportEntry, Verdict};
use crate::cli::output;
use crate::controllers::cdtarget::policies::gateway_rules;
use crate::controllers::cdtarget::target::pool_policy_key;
use crate::fence::GatewayRules;
use crate::runtime::Kind;

/// List the names that a target's agents reached or were refused at the gateway
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  paddock connections shop -n team-a\n  paddock connections shop --since 15m -o json"
)]
pub struct Connections {
    #[command(flatten)]
    report: ReportFlags,
    /// The output format
    #[arg(long, short, value_name = "FORMAT", default_value = "table")]
    output: Format,
}

#[derive(clap::Args)]
pub struct ReportFlags {
    /// The CDTarget's name
    target: String,
    /// Only the names that were last seen within this time, such as 15m
    #[arg(long, value_name = "TIME", value_parser = duration)]
    since: Option<Duration>,
    #[command(flatten)]
    cluster: ClusterFlags,
}

/// What the gateway has seen of one target.
pub struct Seen {
    pub target: LiveTarget,
    /// `None` if the target no longer uses the gateway.
    pub rules: Option<GatewayRules>,
    /// Refusals come first. A lookup is included only if no connection to its name followed.
    pub entries: Vec<ReportEntry>,
}

impl ReportFlags {
    pub async fn read(&self) -> Result<Seen> {
        let cluster = self.cluster.connect().await?;
        let (client, target) = (&cluster.client, cluster.target(&self.target).await?);
        let key = &target.meta.key;
        let rules =
            client.get(&Kind::of::<NetworkPolicy>(), &pool_policy_key(key)).await?.as_ref().and_then(gateway_rules);
        let stored = client.get(&Kind::of::<ConnectionReport>(), key).await?;
        let stored = stored.filter(|report| report["metadata"]["ownerReferences"][0]["uid"] == target.meta.uid);
        if rules.is_none() && stored.is_none() {
            bail!(
                "the agents of {key} do not use the gateway, so nothing records their connections; the admin sets hostPolicy: gateway"
            );
        }
        let report = stored.map(|it| ConnectionReportSpec::deserialize(&it["spec"])).transpose()?.unwrap_or_default();
        if report.dropped > 0 {
            eprintln!(
                "note: a report holds {MAX_ENTRIES} entries, and {} older ones were dropped; the gateway's log has every connection",
                report.dropped
            );
        }
        let mut entries = report.entries;
        let start = self.since.and_then(|since| client.now().checked_sub(since).ok());
        entries.retain(|entry| start.is_none_or(|start| entry.last_seen.0.as_second() >= start.as_second()));
        let connected: HashSet<_> =
            entries.iter().filter(|it| it.verdict != Verdict::LookedUp).map(|it| it.name.clone()).collect();
        entries.retain(|entry| entry.verdict != Verdict::LookedUp || !connected.contains(&entry.name));
        Ok(Seen { target, rules, entries })
    }
}

impl Connections {
    pub async fn execute(self) -> Result<ExitCode> {
        let Seen { target, entries, .. } = self.report.read().await?;
        let row = |entry: &ReportEntry| {
            let or_dash = |text: String| if text.is_empty() || text == "0" { "-".to_owned() } else { text };
            vec![
                or_dash(entry.name.clone()),
                or_dash(entry.port.to_string()),
                entry.verdict.name().to_owned(),
                entry.count.to_string(),
                size(entry.bytes_sent),
                size(entry.bytes_received),
                entry.last_seen.0.to_string(),
                entry.cause.clone(),
            ]
        };
        let heading =
            ["NAME", "PORT", "VERDICT", "COUNT", "SENT", "RECEIVED", "LAST SEEN", "CAUSE"].map(String::from).to_vec();
        let table = || {
            if entries.is_empty() {
                String::new()
            } else {
                output::table([heading].into_iter().chain(entries.iter().map(row)))
            }
        };
        self.output.print(&json!(entries), table)?;
        if entries.is_empty() {
            eprintln!("The gateway has seen no connection from the agents of {}.", target.meta.key);
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn size(bytes: i64) -> String {
    let units = [(1_i64 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")];
    match units.into_iter().find(|(unit, _)| bytes >= *unit) {
        Some((unit, name)) => format!("{:.1} {name}", bytes as f64 / unit as f64),
        None => format!("{bytes} B"),
    }
}
