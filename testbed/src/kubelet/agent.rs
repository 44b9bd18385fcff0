//! An agent pod: it registers with what its environment holds, works, and stops as a real pod would.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    time::Duration,
};

use anyhow::{Context, Result};
use base64::{Engine, prelude::BASE64_STANDARD};
use kube::ResourceExt;
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::pod::Pod;
use crate::azure::{Azure, Session, Work};

const TICK: Duration = Duration::from_millis(20);
/// How long a pod with a `preStop` hook outlives its deletion when it has no job.
const HOOK: Duration = Duration::from_secs(3);
/// The agent publishes the paths of the tools that it finds, overriding variables of the same names. Every image has
/// these tools, and an image with `java` in its name also has java.
const TOOLS: [&str; 3] = ["curl", "git", "sh"];

pub(super) async fn run(pod: &mut Pod, azure: &Azure, container: &Value) -> Result<()> {
    let mut init_containers = pod.spec()["initContainers"].as_array().into_iter().flatten();
    let (list, registrar) = match init_containers.find(|init| init["args"][0] == "register") {
        Some(init) => ("initContainerStatuses", init.clone()),
        None => ("containerStatuses", container.clone()),
    };
    let variables = environment(pod, &registrar).await?;
    let variable = |name: &str| variables.get(name).map_or("", String::as_str);
    let name = Some(variable("AZP_AGENT_NAME").to_owned()).filter(|name| !name.is_empty());
    let registered = if container["image"].as_str().is_some_and(|image| image.contains("broken")) {
        Err(anyhow::anyhow!("could not download the agent"))
    } else {
        azure.register(variable("AZP_TOKEN"), variable("AZP_POOL"), &name.unwrap_or_else(|| pod.object.name_any()))
    };
    let session = match registered {
        Ok(session) => session,
        Err(error) => return pod.exited(list, &registrar, 1, &error.to_string()).await,
    };

    let mut capabilities = if registrar == *container { variables } else { environment(pod, container).await? };
    let ignored = capabilities.get("VSO_AGENT_IGNORE").cloned().unwrap_or_default();
    capabilities.retain(|name, _| !ignored.split(',').any(|ignored| ignored == name));
    for tool in TOOLS.into_iter().chain(container["image"].as_str().filter(|it| it.contains("java")).map(|_| "java")) {
        capabilities.retain(|name, _| !name.eq_ignore_ascii_case(tool));
        capabilities.insert(tool.to_owned(), format!("/usr/bin/{tool}"));
    }
    let once = container["args"].as_array().is_some_and(|args| args.contains(&"--once".into()));
    pod.started(container).await?;
    session.connect(capabilities, once);
    listen(pod, &session, once, !container["lifecycle"]["preStop"].is_null()).await;
    session.leave();
    // A start script that has the token removes its registration as it exits.
    if registrar == *container {
        session.remove();
    }
    if pod.deletion.borrow().is_some() || pod.spec()["restartPolicy"] == "Always" {
        Ok(())
    } else {
        pod.exited("containerStatuses", container, 0, "").await
    }
}

async fn listen(pod: &Pod, session: &Session, once: bool, has_hook: bool) {
    let (mut working, mut deleted_at) = (None, None);
    loop {
        let now = Instant::now();
        let (grace, gone) = (*pod.deletion.borrow(), pod.deletion.has_changed().is_err());
        if grace.is_some() || gone {
            if deleted_at.is_none() && session.is_assigned() {
                pod.history.lock().expect("no holder panics").deleted_while_busy.push(pod.object.name_any());
            }
            let waited = now - *deleted_at.get_or_insert(now);
            let held = has_hook && (waited < HOOK || session.is_assigned());
            if gone || !held || Some(waited) >= grace {
                return;
            }
        }
        match (working, session.next()) {
            (_, Work::Revoked) => return,
            (_, Work::Job(job)) => working = Some((now, job.id)),
            (Some((started, job)), _) if session.has_lasted(job, now - started) => {
                session.finish();
                working = None;
                if once {
                    return;
                }
            }
            _ => {}
        }
        sleep(TICK).await;
    }
}

async fn environment(pod: &Pod, container: &Value) -> Result<BTreeMap<String, String>> {
    let mut variables = BTreeMap::<String, String>::new();
    let mut sources = BTreeMap::new();
    for variable in container["env"].as_array().into_iter().flatten() {
        let from = &variable["valueFrom"];
        let value = if let Some(text) = variable["value"].as_str() {
            let expanded = variables.iter().fold(text.to_owned(), |text, (k, v)| text.replace(&format!("$({k})"), v));
            Some(expanded)
        } else if from["fieldRef"]["fieldPath"] == "metadata.name" {
            Some(pod.object.name_any())
        } else if from["fieldRef"]["fieldPath"] == "metadata.uid" {
            pod.object.uid()
        } else if let Some((kind, reference)) =
            [("Secret", &from["secretKeyRef"]), ("ConfigMap", &from["configMapKeyRef"])]
                .into_iter()
                .find(|s| s.1.is_object())
        {
            let name = reference["name"].as_str().context("a reference has a name")?;
            if let Entry::Vacant(unread) = sources.entry((kind, name)) {
                unread.insert(pod.api(kind).get_opt(name).await?.map(|found| found.data).unwrap_or_default());
            }
            match sources[&(kind, name)]["data"][reference["key"].as_str().unwrap_or_default()].as_str() {
                Some(encoded) if kind == "Secret" => Some(String::from_utf8(BASE64_STANDARD.decode(encoded)?)?),
                text => text.map(str::to_owned),
            }
        } else {
            Some(String::new())
        };
        variables.extend(value.map(|value| (variable["name"].as_str().unwrap_or_default().to_owned(), value)));
    }
    Ok(variables)
}
