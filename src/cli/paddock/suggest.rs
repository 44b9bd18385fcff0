//! `paddock suggest`.

use std::process::ExitCode;

use anyhow::{Context, Result};
use serde_json::{Map, json};

use super::connections::{ReportFlags, Seen};
use super::format::Format;
use crate::api::cdtarget::{MAX_HOSTS, MAX_PRESETS};
use crate::api::connection_report::{ReportEntry, Verdict};
use crate::fence::{Denial, GatewayRules, Host, Needs, Protocol, Suggestion};

/// Print the smallest patch of presets and hosts that covers the hosts a target's agents were refused, or reached under
/// a learning grant
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  paddock suggest shop -n team-a > patch.yaml\n  kubectl patch cdtarget shop -n team-a --type merge --patch-file patch.yaml"
)]
pub struct Suggest {
    #[command(flatten)]
    report: ReportFlags,
    /// The output format of the patch
    #[arg(long, short, value_name = "FORMAT", default_value = "yaml")]
    output: Format,
}

impl Suggest {
    pub async fn execute(self) -> Result<ExitCode> {
        let Seen { target, rules, entries } = self.report.read().await?;
        let rules = rules.with_context(|| format!("the agents of {} no longer use the gateway", target.meta.key))?;
        let suggestion = rules.offer.suggest(&needs(&rules, &entries));

        // A merge patch replaces a list, so each list repeats the team's existing entries.
        let destinations = target.validated().destinations;
        let new_hosts = suggestion
            .hosts
            .keys()
            .filter(|host| !destinations.hosts.split().any(|it| Host::parse(&it).is_ok_and(|it| it.covers(host))));
        let new_presets = suggestion
            .presets
            .iter()
            .filter(|name| !destinations.presets.split().any(|it| it.eq_ignore_ascii_case(name)));
        let mut spec = Map::new();
        for (field, listed, added, most) in [
            ("presets", &target.spec.presets, new_presets.cloned().collect::<Vec<_>>(), MAX_PRESETS),
            ("hosts", &target.spec.hosts, new_hosts.map(Host::to_string).collect(), MAX_HOSTS),
        ] {
            if listed.len() + added.len() > most {
                eprintln!("note: spec.{field} holds at most {most} entries; ask the admin for a preset that has these");
            }
            if !added.is_empty() {
                spec.insert(field.into(), json!([&listed[..], &added].concat()));
            }
        }
        if spec.is_empty() {
            eprintln!("There is nothing for the team to add.");
        }
        let format = if self.output == Format::Table { Format::Yaml } else { self.output };
        format.print(&json!({"spec": spec}), String::new)?;
        for_the_admin(&rules, &suggestion).iter().for_each(|note| eprintln!("note: {note}"));
        Ok(ExitCode::SUCCESS)
    }
}

/// The hosts and ports that were learned or refused for lack of an entry, and that still have no permanent entry.
fn needs(rules: &GatewayRules, entries: &[ReportEntry]) -> Needs {
    let lacked_an_entry = |entry: &&ReportEntry| match entry.verdict {
        Verdict::Learned => true,
        Verdict::Refused => Denial::is_cured_by_an_entry(&entry.cause),
        Verdict::Failed | Verdict::LookedUp | Verdict::Allowed => false,
    };
    let seen = entries
        .iter()
        .filter(lacked_an_entry)
        .filter_map(|it| Some((Host::from_wire(&it.name)?, it.port.try_into().ok()?)));
    seen.filter(|(host, port)| !rules.lists_for_good(host, *port)).collect()
}

/// What the patch cannot open by itself.
fn for_the_admin(rules: &GatewayRules, suggestion: &Suggestion) -> Vec<String> {
    let mut notes = Vec::new();
    for (host, ports) in &suggestion.hosts {
        if !rules.offer.allows_host(host) {
            notes.push(format!("{host} is refused until the admin adds it to allowedHosts, or to a preset"));
        }
        for port in ports.iter().filter(|port| !rules.names.team.ports.contains(**port, Protocol::Tcp)) {
            notes.push(format!("{host} needs port {port}, which the admin must add to ports or include in a preset"));
        }
    }
    notes
}
