//! Whether the cluster and the pools are exactly what the resources ask for.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::invariants::{World, base_openings, is_foreign, openings, owner};
use super::stage::Stage;
use super::workload::{APP, DENIED_PREFIX, FOREIGN_AGENT, SQUATTED, TARGETS};
use super::{items, lock, name, text};
use crate::condition;

/// The error is the first difference.
pub fn check(stage: &Stage) -> Result<()> {
    stage.replicas.leader().context("no replica leads")?;
    let world = lock(&stage.history.world);
    let mut expected = check_app(&world)?;
    let mut registrations = BTreeSet::from([FOREIGN_AGENT]);
    for target in TARGETS {
        let agents = check_target(&world, target).context(target)?;
        registrations.extend(&agents);
        expected.extend(agents);
    }
    let pods: BTreeSet<_> = world.all("pods").filter(|pod| !is_foreign(pod)).map(name).collect();
    ensure!(pods == expected, "pods are left over: {:?}", &pods - &expected);
    let squatted = judged(&world, "cdtargets", SQUATTED)?;
    ensure!(condition(squatted, "Ready")["reason"] == "NameConflict", "{SQUATTED} says {}", squatted["status"]);

    let azure = stage.azure.state();
    ensure!(azure.jobs.iter().all(|job| job.outcome.is_some()), "jobs wait or run");
    let names = azure.agents.values().map(|agent| agent.name.as_str());
    let (placeholders, agents): (BTreeSet<_>, _) = names.partition(|name| name.ends_with("-placeholder"));
    let builtin = TARGETS.iter().filter(|target| target.starts_with("builtin")).count();
    let possible = builtin..=builtin + world.may_leave_placeholder.len();
    ensure!(possible.contains(&placeholders.len()), "the placeholders are {placeholders:?}");
    ensure!(agents.len() == registrations.len(), "the registrations are {agents:?}, not {registrations:?}");
    ensure!(
        azure.agents.values().all(|agent| agent.enabled || placeholders.contains(&*agent.name)),
        "an agent is disabled"
    );
    Ok(())
}

/// Returns the names of the target's agent pods.
fn check_target<'a>(world: &'a World, name: &str) -> Result<BTreeSet<&'a str>> {
    let target = judged(world, "cdtargets", name)?;
    let (spec, uid) = (&target["spec"], text(&target["metadata"]["uid"]));
    let has_refusal = items(&spec["ip"]).iter().any(|address| text(address).starts_with(DENIED_PREFIX));
    let reason = if has_refusal { "EntriesRefused" } else { "Reconciled" };
    ensure!(condition(target, "Ready")["reason"] == reason, "the status is {}", target["status"]);
    for (policy, wanted) in [(name.to_owned(), world.wanted(name)), (format!("{name}-pool"), base_openings())] {
        let open = world.get("networkpolicies", &policy).filter(|it| owner(it) == uid).map(openings);
        ensure!(open.as_ref() == Some(&wanted), "policy {policy} opens {open:?}, not {wanted:?}");
    }
    ensure!(world.get("configmaps", &format!("{name}-config")).is_some_and(|it| owner(it) == uid), "no ConfigMap");
    let agents = world.all("pods").filter(|pod| pod["metadata"]["labels"]["paddock/cdtarget"] == name);
    running(agents, &spec["minReplicaCount"], &spec["agentImage"])
}

fn check_app(world: &World) -> Result<BTreeSet<&str>> {
    let app = judged(world, "myapps", APP)?;
    ensure!(condition(app, "Ready")["status"] == "True", "{APP} says {}", app["status"]);
    let pods = world.all("pods").filter(|pod| owner(pod) == app["metadata"]["uid"]);
    running(pods, &app["spec"]["replica"], &app["spec"]["image"]).context(APP)
}

/// The resource, if its status is about its latest spec.
fn judged<'a>(world: &'a World, resource: &str, name: &str) -> Result<&'a Value> {
    let object = world.get(resource, name).with_context(|| format!("{name} is missing"))?;
    let (metadata, status) = (&object["metadata"], &object["status"]);
    ensure!(metadata["deletionTimestamp"].is_null(), "{name} is still being deleted: {status}");
    ensure!(status["observedGeneration"] == metadata["generation"], "{name} has an old status: {status}");
    Ok(object)
}

fn running<'a>(pods: impl Iterator<Item = &'a Value>, count: &Value, image: &Value) -> Result<BTreeSet<&'a str>> {
    let mut names = BTreeSet::new();
    for pod in pods {
        ensure!(pod["metadata"]["deletionTimestamp"].is_null(), "pod {} is terminating", name(pod));
        ensure!(pod["status"]["phase"] == "Running", "pod {} is {}", name(pod), pod["status"]["phase"]);
        ensure!(pod["spec"]["containers"][0]["image"] == *image, "pod {} has an old image", name(pod));
        names.insert(name(pod));
    }
    ensure!(*count == names.len(), "the pods are {names:?}, where {count} are wanted");
    Ok(names)
}
