//! `rollout`: follows and controls the staged rollout of one federated object.

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use super::host::{HostCluster, Options};
use super::object::{Address, ObjectArgs, rollout_state};
use super::output::print;
use super::wait::{self, Standing};
use crate::api::kubefed::duration::GoDuration;
use crate::api::kubefed::federated::FederatedSpec;
use crate::api::kubefed::rollout::{Revision, RolloutState, STATE_ANNOTATION};
use crate::api::kubefed::rules::{self, ROLLOUT_PAUSED, ROLLOUT_WAVES};
use crate::api::parse_field;
use crate::runtime::Meta;

/// The control plane writes to the object during a rollout, so an edit may conflict and have to be retried.
const TRIES: usize = 8;

#[derive(clap::Subcommand)]
pub enum Rollout {
    /// Follow the rollout until it is complete; fail if it halts
    Status {
        #[command(flatten)]
        object: ObjectArgs,
        /// Wait for the rollout to finish; with --watch=false, print its current state and exit
        #[arg(short, long, default_value = "true")]
        watch: bool,
        /// Give up after this long; 0 means no timeout
        #[arg(long, value_name = "DURATION", default_value = "0")]
        timeout: GoDuration,
    },
    /// Pause the rollout, so that no further wave starts
    Pause(ObjectArgs),
    /// Resume a paused or halted rollout
    Resume(ObjectArgs),
    /// Restore the template and overrides from before the last change
    Undo(ObjectArgs),
}

impl Rollout {
    pub async fn run(self, options: &Options) -> Result<()> {
        let (Self::Status { object, .. } | Self::Pause(object) | Self::Resume(object) | Self::Undo(object)) = &self;
        let host = options.host().await?;
        let address = object.locate(&host).await?;
        let look = async || Ok(wait::standing(&address.read(&host).await?, true));
        match self {
            Self::Status { watch: true, timeout, .. } => wait::until(&host, timeout, look).await,
            Self::Status { watch: false, .. } => {
                super::leader::ensure_running(&host).await?;
                match look().await? {
                    Standing::Done(line) | Standing::Waiting(line) => print(&format!("{line}\n")),
                    Standing::Failed(why) => bail!("{why}"),
                }
            }
            Self::Pause(_) => edit(&host, &address, "paused", pause).await,
            Self::Resume(_) => edit(&host, &address, "resumed", resume).await,
            Self::Undo(_) => edit(&host, &address, "rolled back", undo).await,
        }
    }
}

/// Applies `change` to the latest version of the object, retrying on conflicts.
async fn edit(host: &HostCluster, address: &Address, done: &str, change: fn(&mut Value) -> Result<()>) -> Result<()> {
    let (Address { kind, key }, mut tries) = (address, 0);
    loop {
        let mut object = address.read(host).await?;
        change(&mut object).with_context(|| format!("{kind} {key}"))?;
        tries += 1;
        let written = if host.cluster.dry_run { Ok(object) } else { host.cluster.client.replace(kind, &object).await };
        if !written.as_ref().is_err_and(|error| error.is_conflict() && tries < TRIES) {
            written.with_context(|| host.cluster.context.clone())?;
            return host.cluster.announce(kind, key, done);
        }
    }
}

fn is_paused(object: &Value) -> bool {
    object["metadata"]["annotations"][ROLLOUT_PAUSED].as_str().is_some_and(|value| rules::switch(value) == Ok(true))
}

fn pause(object: &mut Value) -> Result<()> {
    if is_paused(object) {
        bail!("it is paused already");
    }
    object["metadata"]["annotations"][ROLLOUT_PAUSED] = json!("true");
    Ok(())
}

fn resume(object: &mut Value) -> Result<()> {
    let halted = rollout_state(&Meta::of(object)).filter(|state| state.halted.is_some());
    if halted.is_none() && !is_paused(object) {
        bail!(
            "it is neither paused nor halted; if its type is paused, set the annotation {ROLLOUT_PAUSED}=false on it"
        );
    }
    let state = halted.map(|state| RolloutState { halted: None, ..state }.next_annotation());
    if let Some(annotations) = object["metadata"]["annotations"].as_object_mut() {
        annotations.retain(|key, value| key != ROLLOUT_PAUSED || value.as_str().map(rules::switch) == Some(Ok(false)));
        annotations.extend(state.map(|state| (STATE_ANNOTATION.to_owned(), json!(state))));
    }
    Ok(())
}

fn undo(object: &mut Value) -> Result<()> {
    let spec: FederatedSpec = parse_field(object, "spec")?;
    let state = rollout_state(&Meta::of(object))
        .with_context(|| format!("only an object with {ROLLOUT_WAVES} keeps its earlier template"))?;
    let before = state.before(&Revision::of(&spec).id()).context("no earlier template is kept")?;
    let FederatedSpec { template, overrides, .. } = before.applied_to(&spec);
    object["spec"]["template"] = json!(template);
    object["spec"]["overrides"] = json!((!overrides.is_empty()).then_some(overrides));
    Ok(())
}
