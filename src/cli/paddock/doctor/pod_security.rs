//! Whether Pod Security keeps teams from leaving their NetworkPolicies, and still admits their agents.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::Namespace;

use super::finding::{Checked, Finding, some_of, unless_empty};
use crate::cli::paddock::cluster::LiveTarget;
use crate::runtime::{Client, Key, Kind};

const ENFORCE: &str = "pod-security.kubernetes.io/enforce";

pub async fn check(client: &Client, targets: &[LiveTarget]) -> Checked {
    let mut unguarded: BTreeSet<_> = targets.iter().map(|target| target.meta.key.namespace.clone()).collect();
    for guarded in client.list(&Kind::of::<Namespace>(), "", &format!("{ENFORCE} in (baseline,restricted)")).await? {
        unguarded.remove(&Key::of(&guarded).name);
    }
    let is_refused =
        |target: &&LiveTarget| target.status.conditions.iter().any(|it| it.message.contains("violates PodSecurity"));
    let refused: Vec<_> = targets.iter().filter(is_refused).map(|target| &target.meta.key).collect();

    let mut problems = Vec::new();
    if !refused.is_empty() {
        problems.push(Finding::error(
            format!("Pod Security refuses the agents of {}.", some_of(refused)),
            "`paddock status NAME -n NAMESPACE` shows which fields. Change the target's podTemplate or the namespace's level.",
        ));
    }
    if !unguarded.is_empty() {
        problems.push(Finding::warning(
            format!(
                "An agent could use the node's network, where no NetworkPolicy applies, in {}.",
                some_of(unguarded)
            ),
            format!(
                "Run `kubectl label namespace NAME {ENFORCE}=baseline`, unless another admission rule forbids that."
            ),
        ));
    }
    Ok(unless_empty(problems, "No namespace with a target admits privileged pods."))
}
