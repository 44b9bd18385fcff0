//! `paddock doctor`. Each module beside this one holds the checks of one subject.

mod crds;
mod dns;
mod finding;
mod gateway;
mod keda;
mod network;
mod operator;
mod pod_security;
mod policy;
mod rights;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use self::finding::{Checked, Finding, Level};
use self::operator::Operator;
use super::cluster::{ClusterFlags, LiveTarget};
use super::daemon::duration;
use super::format::Format;
use crate::api::cdtarget::CDTarget;
use crate::runtime::{ApiError, Client, Kind};

/// Check an install, and say what to fix
#[derive(clap::Args)]
#[command(
    mut_arg("namespace", |flag| flag.help("The operator's namespace [default: the one that has the Deployment paddock]")),
    after_help = "It exits with 1 if a check finds an error. Warnings leave the code at 0.\n\nExamples:\n  paddock doctor\n  paddock doctor --probe -n paddock-system"
)]
pub struct Doctor {
    #[command(flatten)]
    cluster: ClusterFlags,
    /// Also start one pod under a deny-all policy, to find out whether the network plugin enforces NetworkPolicies
    #[arg(long)]
    probe: bool,
    /// How long that pod may take
    #[arg(long, value_name = "TIME", default_value = "3m", value_parser = duration, requires = "probe")]
    probe_timeout: Duration,
    /// The form of the result
    #[arg(long, short, value_name = "FORMAT", default_value = "table")]
    output: Format,
}

impl Doctor {
    pub async fn execute(self) -> Result<ExitCode> {
        let client = &self.cluster.connect().await?.client;
        let mut checks = vec![("CRDs", crds::check(client).await)];
        match Operator::find(client, self.cluster.namespace.as_deref()).await? {
            Ok(operator) => checks.extend(self.check_install(client, &operator).await),
            Err(absence) => checks.push(("Operator", Ok(vec![absence]))),
        }
        let findings: Vec<_> = checks.into_iter().flat_map(|(check, checked)| finding::name(check, checked)).collect();
        let is_healthy = findings.iter().all(|(_, finding)| finding.level != Level::Error);
        let records: Vec<_> = findings.iter().map(|(check, finding)| finding.record(check)).collect();
        self.output.print(&json!({"healthy": is_healthy, "findings": records}), || finding::text(&findings))?;
        Ok(if is_healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    async fn check_install(&self, client: &Client, operator: &Operator) -> Vec<(&'static str, Checked)> {
        let (rules, targets) = tokio::join!(policy::read(client, operator), served_targets(client, operator));
        let (rules, targets) = (rules.as_ref().map_err(Clone::clone), targets.as_deref().map_err(Clone::clone));
        // Under a broken or unreadable policy, the other checks assume the default one.
        let policy = rules.clone().ok().and_then(|rules| rules.default.valid().cloned()).unwrap_or_default();
        let network = match self.probe {
            true => network::check(client, operator, &policy, self.probe_timeout).await,
            false => Ok(vec![Finding::skipped(
                "It is not known whether NetworkPolicies are enforced.",
                "Run `paddock doctor --probe`, which starts one pod to find out.",
            )]),
        };
        vec![
            ("Operator", operator.check(client).await),
            ("Rights", rights::check(client, operator, targets.clone().unwrap_or_default()).await),
            ("Policy", rules.clone().map(policy::check)),
            ("DNS", dns::check(client, &policy).await),
            ("KEDA", async { keda::check(client, targets.clone()?).await }.await),
            ("Gateway", async { gateway::check(client, operator, rules.clone()?).await }.await),
            ("Pod Security", async { pod_security::check(client, targets.clone()?).await }.await),
            ("Network plugin", network),
        ]
    }
}

async fn served_targets(client: &Client, operator: &Operator) -> Result<Vec<LiveTarget>, ApiError> {
    let mut targets = Vec::new();
    for namespace in operator.scope.shards() {
        match client.list(&Kind::of::<CDTarget>(), &namespace, "").await {
            // The check of the CRDs reports that.
            Err(error) if error.is_not_found() => {}
            listed => targets.extend(listed?.iter().map(LiveTarget::of)),
        }
    }
    Ok(targets)
}
