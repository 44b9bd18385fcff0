//! Finds out whether the network plugin enforces NetworkPolicies, by running one pod under a deny-all policy.
//!
//! The pod tries the API server, which any unrestricted pod reaches. A second policy gives it the agents' DNS rules and
//! nothing else. An answer from its name server shows that its network works, and that those rules fit this cluster.

use std::time::Duration;

use k8s_openapi::api::core::v1::{Container, Pod, PodSpec};
use k8s_openapi::api::networking::v1::NetworkPolicy;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use serde::Deserialize;
use serde_json::{Value, json};

use super::finding::{Checked, Finding, Level, some_of};
use super::operator::Operator;
use crate::api::{condition, items};
use crate::cli::paddock::daemon::stop_signal;
use crate::cli::paddock::probe::Report;
use crate::cli::paddock::reach::Fence;
use crate::controllers::cdtarget::policies::CiliumNetworkPolicy;
use crate::controllers::cdtarget::target::Labels;
use crate::controllers::operator_pod;
use crate::fence::{AllowList, Enforcement, Policy, Rule, name_server_rules, network_policy, render_for_cilium};
use crate::runtime::podset::random_name;
use crate::runtime::{ApiError, Client, Key, Kind, Meta};

const LABEL: &str = "paddock/probe";
const POLL: Duration = Duration::from_millis(250);

pub async fn check(client: &Client, operator: &Operator, policy: &Policy, timeout: Duration) -> Checked {
    let key = Key::new(&operator.namespace, random_name("paddock-probe-"));
    let labels = Labels::from([(LABEL.into(), key.name.clone())]);
    let others = other_policies(client, &key.namespace, &labels).await?;
    // Cilium matches no address rule against the node, so agents get a Cilium policy for DNS there.
    let cilium = Kind::of::<CiliumNetworkPolicy>();
    let node_dns = (!client.lacks(&cilium).await).then(|| (cilium, node_dns_policy(&key, &labels, policy)));
    let policies = [
        (Kind::of::<NetworkPolicy>(), egress_policy(&key, &labels, &[])),
        (
            Kind::of::<NetworkPolicy>(),
            egress_policy(&key.sibling(format!("{}-dns", key.name)), &labels, &name_server_rules(policy)),
        ),
    ];
    let pod = (Kind::of::<Pod>(), pod(&key, labels, operator, timeout));
    let objects: Vec<_> = policies.into_iter().chain(node_dns).chain([pod]).collect();
    // From here on, Ctrl-C ends the wait and not the program, so that the objects are deleted.
    let interruption = stop_signal();
    let mut created = Vec::new();
    let outcome = async {
        for (kind, object) in &objects {
            created.push((kind, Meta::of(&client.create(kind, object).await?)));
        }
        eprintln!("Waiting for the pod {key}.");
        let interrupted = async {
            match interruption {
                Ok(signal) => signal.await,
                Err(_) => std::future::pending().await,
            }
        };
        tokio::select! {
            ended = until_ended(client, &key, timeout) => ended,
            () = interrupted => Ok(Err("it was interrupted".to_owned())),
        }
    }
    .await;
    let mut findings = Vec::new();
    for (kind, object) in created.iter().rev() {
        if let Err(error) = client.delete(kind, object).await {
            let fix = format!("Run `kubectl -n {} delete {} -l {LABEL}`.", key.namespace, kind.plural);
            findings.push(Finding::warning(format!("The probe left an object behind: {error}"), fix));
        }
    }
    findings.extend(match outcome? {
        Ok(report) => judge(&report, &others, policy),
        Err(cause) => vec![Finding::error(
            format!("The pod {key} gave no result: {cause}"),
            "It runs the operator's image, which must be of this release. For a slow cluster, raise --probe-timeout.",
        )],
    });
    Ok(findings)
}

/// The titles of the policies that would open something else for the pod.
async fn other_policies(client: &Client, namespace: &str, labels: &Labels) -> Result<Vec<String>, ApiError> {
    let network = client.list(&Kind::of::<NetworkPolicy>(), namespace, "").await?;
    let cilium = client.list(&Kind::of::<CiliumNetworkPolicy>(), namespace, "").await.unwrap_or_default();
    let Fence(selecting) = Fence::new(|_| false, labels, &network, &cilium);
    let opens_something = |title: &str, rules: &[Rule]| !rules.is_empty() || title.starts_with("Cilium");
    Ok(selecting.into_iter().filter(|it| opens_something(&it.title, &it.rules)).map(|it| it.title).collect())
}

fn egress_policy(key: &Key, labels: &Labels, rules: &[Rule]) -> Value {
    let selector = LabelSelector { match_labels: Some(labels.clone()), match_expressions: None };
    let metadata = ObjectMeta { labels: Some(labels.clone()), ..key.metadata() };
    json!(NetworkPolicy { metadata, spec: Some(network_policy::render(rules, &selector)) })
}

fn node_dns_policy(key: &Key, labels: &Labels, policy: &Policy) -> Value {
    let spec = render_for_cilium(&AllowList { shared: name_server_rules(policy), ..AllowList::default() }, labels);
    let (kind, metadata) =
        (Kind::of::<CiliumNetworkPolicy>(), ObjectMeta { labels: Some(labels.clone()), ..key.metadata() });
    json!({"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, "spec": spec})
}

/// It runs where the operator may run, and pulls the image as the operator does, but gets no token.
fn pod(key: &Key, mut labels: Labels, operator: &Operator, timeout: Duration) -> Value {
    let theirs = PodSpec::deserialize(operator.pod()).unwrap_or_default();
    let image = theirs.containers.first().and_then(|container| container.image.as_deref()).unwrap_or_default();
    let container = Container {
        name: "probe".into(),
        args: Some(vec!["probe".into()]),
        termination_message_policy: Some("FallbackToLogsOnError".into()),
        ports: None,
        liveness_probe: None,
        readiness_probe: None,
        ..operator_pod::container(image, "64Mi")
    };
    let spec = PodSpec {
        restart_policy: Some("Never".into()),
        active_deadline_seconds: timeout.as_secs().max(1).try_into().ok(),
        automount_service_account_token: Some(false),
        termination_grace_period_seconds: Some(1),
        image_pull_secrets: theirs.image_pull_secrets.clone(),
        node_selector: theirs.node_selector.clone(),
        tolerations: theirs.tolerations.clone(),
        ..operator_pod::pod(operator.account().into(), container)
    };
    // A mesh's proxy accepts every connection itself, which would look like an open network.
    labels.insert("sidecar.istio.io/inject".into(), "false".into());
    labels.insert("istio.io/dataplane-mode".into(), "none".into());
    let annotations = [("linkerd.io/inject".into(), "disabled".into())].into();
    let metadata = ObjectMeta { labels: Some(labels), annotations: Some(annotations), ..key.metadata() };
    json!(Pod { metadata, spec: Some(spec), status: None })
}

/// The pod's report, or why there is none.
async fn until_ended(client: &Client, key: &Key, timeout: Duration) -> Result<Result<Report, String>, ApiError> {
    let deadline = tokio::time::Instant::now() + timeout;
    loop {
        let Some(pod) = client.get(&Kind::of::<Pod>(), key).await? else { return Ok(Err("it was deleted".into())) };
        let status = items(&pod["status"]["containerStatuses"]).find(|status| status["name"] == "probe");
        let state = status.map_or(&Value::Null, |status| &status["state"]);
        if let Some(end) = state.get("terminated") {
            let message = end["message"].as_str().unwrap_or_default();
            let failure =
                || format!("it exited with {}: {}", end["exitCode"], message.lines().next().unwrap_or_default());
            return Ok(serde_json::from_str(message).map_err(|_| failure()));
        }
        if tokio::time::Instant::now() >= deadline {
            let unscheduled = condition(&pod["status"], "PodScheduled").and_then(|it| it["message"].as_str());
            let cause = state["waiting"]["message"].as_str().or(unscheduled);
            return Ok(Err(cause.unwrap_or("it did not end in time").to_owned()));
        }
        tokio::time::sleep(POLL).await;
    }
}

/// `others` are the other policies that open something for the pod.
fn judge(report: &Report, others: &[String], policy: &Policy) -> Vec<Finding> {
    if !report.is_blocked {
        return vec![match others {
            [] => Finding::error(
                "A pod under a deny-all policy reached the API server. NetworkPolicies are not enforced, unless a cluster-wide policy allows that.",
                "Turn on NetworkPolicy enforcement in the network plugin, or install one that has it. Until then, agents reach everything.",
            ),
            _ => Finding::error(
                format!(
                    "A pod under a deny-all policy reached the API server, but {} may have allowed that.",
                    some_of(others)
                ),
                format!("Make it leave out pods with the label {LABEL}, and run this again."),
            ),
        }];
    }
    if !report.name_servers.iter().any(|server| server.answers) {
        let addresses = some_of(report.name_servers.iter().map(|server| server.address));
        // Agents that use the gateway never ask that server.
        let level = if policy.enforcement == Enforcement::Gateway { Level::Warning } else { Level::Error };
        let finding = Finding::error(
            format!(
                "The pod was blocked, but with the agents' DNS rules it could not reach its name server {addresses} either."
            ),
            "Add that address to platformEgress in the policy. If it is there already, check that pods have a working network.",
        );
        return vec![Finding { level, ..finding }];
    }
    let late = report.was_open_at_first.then(|| {
        Finding::warning(
            "The pod was unrestricted for a moment after it started.",
            "With `hostPolicy: gateway`, each agent waits until its policies are enforced.",
        )
    });
    let enforced = Finding::ok("A deny-all policy blocked a pod, and the agents' DNS rules let it look up names.");
    std::iter::once(enforced).chain(late).collect()
}
