//! `wait`, and the polling loop that other subcommands share.

use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::Value;
use tokio::time::Instant;

use super::host::{HostCluster, Options};
use super::leader;
use super::object::{Selection, rollout_state};
use super::output::print;
use crate::api::kubefed::duration::GoDuration;
use crate::api::kubefed::federated::{FederatedCondition, FederatedStatus, HEALTHY, PROPAGATION, ROLLED_OUT};
use crate::api::parse_field;
use crate::runtime::Meta;

/// A failure must last this long to end a wait, so that one which the last edit is about to clear is ignored.
const FAILURE_GRACE: Duration = Duration::from_secs(3);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Wait {
    #[command(flatten)]
    selection: Selection,
    /// Give up after this long; 0 means no timeout
    #[arg(long, value_name = "DURATION", default_value = "5m")]
    timeout: GoDuration,
}

/// The state of what is being waited for, ordered from best to worst, with a line that describes it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Done(String),
    Waiting(String),
    Failed(String),
}

impl Wait {
    pub async fn run(self, options: &Options) -> Result<()> {
        let host = options.host().await?;
        let selected = self.selection.resolve(&host).await?;
        until(&host, self.timeout, async || {
            let objects = selected.list(&host).await?;
            let standings = objects.iter().map(|(_, object)| standing(object, selected.name.is_some()));
            Ok(match standings.max() {
                None => Standing::Waiting("nothing is federated".into()),
                Some(Standing::Done(_)) if objects.len() > 1 => {
                    Standing::Done(format!("all {} objects are up to date and healthy", objects.len()))
                }
                Some(worst) => worst,
            })
        })
        .await
    }
}

/// Polls until the state is Done, and prints the state whenever it changes.
pub async fn until(host: &HostCluster, timeout: GoDuration, look: impl AsyncFn() -> Result<Standing>) -> Result<()> {
    let (start, mut last, mut failed_since) = (Instant::now(), None, None);
    loop {
        leader::ensure_running(host).await?;
        let standing = look().await?;
        let is_over = !timeout.0.is_zero() && start.elapsed() >= timeout.0;
        failed_since = matches!(standing, Standing::Failed(_)).then(|| failed_since.unwrap_or_else(Instant::now));
        match &standing {
            Standing::Done(line) => return print(&format!("{line}\n")),
            Standing::Failed(why) if is_over || failed_since.is_some_and(|it| it.elapsed() >= FAILURE_GRACE) => {
                bail!("{why}")
            }
            Standing::Waiting(why) if is_over => bail!("timed out after {timeout}: {why}"),
            Standing::Waiting(line) if last.as_ref() != Some(&standing) => print(&format!("{line}\n"))?,
            _ => {}
        }
        last = Some(standing);
        tokio::time::sleep((start.elapsed() / 10).clamp(FIRST_PAUSE, LONGEST_PAUSE)).await;
    }
}

/// How near a federated object is to being up to date and healthy everywhere.
pub fn standing(object: &Value, must_be_placed: bool) -> Standing {
    let (meta, status) = (Meta::of(object), parse_field::<FederatedStatus>(object, "status").unwrap_or_default());
    let line = |what: &str| format!("{} {}: {what}", object["kind"].as_str().unwrap_or_default(), meta.key);
    if meta.deleted.is_some() {
        return Standing::Waiting(line("it is being deleted"));
    }
    if status.observed_generation != Some(meta.generation) {
        return Standing::Waiting(line("the control plane has not seen the last edit yet"));
    }
    // Upstream's CRDs keep no messages.
    let halt = rollout_state(&meta).and_then(|state| state.halted);
    let words = |unmet: &FederatedCondition| match unmet.message.as_ref().or(halt.as_ref()) {
        Some(message) => line(message),
        None => line(&format!("{}; `kubefedctl status` says more", unmet.reason.as_deref().unwrap_or_default())),
    };
    // Check the rollout first: while it is in progress, a failed copy may be the old version that it is about to
    // replace.
    let mut conditions = [ROLLED_OUT, HEALTHY, PROPAGATION].into_iter().filter_map(|name| status.condition(name));
    match conditions.find(|condition| condition.status != "True") {
        Some(unmet) if matches!(unmet.reason.as_deref(), Some("Halted" | "Blocked" | "Failed")) => {
            Standing::Failed(words(unmet))
        }
        Some(unmet) => Standing::Waiting(words(unmet)),
        None if must_be_placed && status.clusters.is_empty() => Standing::Waiting(line("no cluster is selected")),
        None => Standing::Done(line("up to date and healthy in every cluster")),
    }
}
