//! Asks the API server whether the operator and the gateway may do all that their controllers declare.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::authorization::v1::SubjectAccessReview;
use serde_json::json;

use super::finding::{Checked, Finding, some_of, unless_empty};
use super::operator::Operator;
use crate::cli::paddock::cluster::LiveTarget;
use crate::controllers::declaration::{Holder, Package, Permission, Purpose, Reach};
use crate::fence::GATEWAY_NAME;
use crate::install;
use crate::runtime::{ApiError, Client, Kind};

const REVIEWS_AT_ONCE: usize = 16;

/// One verb on one resource in one namespace. An empty namespace or name means all.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Access<'a> {
    account: &'a str,
    namespace: String,
    group: &'a str,
    resource: &'a str,
    name: &'a str,
    verb: &'a str,
}

pub async fn check(client: &Client, operator: &Operator, targets: &[LiveTarget]) -> Checked {
    let is_needed = |permission: &Permission| match permission.purpose {
        Purpose::Essential => true,
        Purpose::Defaults => operator.creates_defaults,
        Purpose::WorkloadIdentity => targets.iter().any(|target| target.spec.workload_identity.is_some()),
    };
    let permissions = install::permissions(Package::Paddock).into_iter().filter(is_needed);
    let needed: BTreeSet<_> = permissions.flat_map(|permission| accesses(permission, operator)).collect();
    let reviews = futures::stream::iter(&needed).map(|access| is_allowed(client, &operator.namespace, access));
    let verdicts: Vec<bool> = reviews.buffered(REVIEWS_AT_ONCE).try_collect().await?;

    let mut denied = BTreeMap::<_, BTreeMap<_, BTreeSet<_>>>::new();
    for (access, _) in needed.iter().zip(verdicts).filter(|(_, is_allowed)| !is_allowed) {
        let verbs = denied.entry((access.account, &access.namespace)).or_default().entry(access.resource).or_default();
        verbs.insert(access.verb);
    }
    let problems = denied.into_iter().map(|((account, namespace), resources)| {
        let place = if namespace.is_empty() { "across the cluster".to_owned() } else { format!("in {namespace}") };
        let lacking =
            resources.into_iter().map(|(name, verbs)| format!("{name} ({})", Vec::from_iter(verbs).join(" ")));
        Finding::error(
            format!("The service account {account} lacks rights {place}: {}.", some_of(lacking)),
            "Apply this release's chart or manifests again, with the namespaces and features that you use.",
        )
    });
    Ok(unless_empty(problems.collect(), "The operator and the gateway have every right that they need."))
}

fn accesses(permission: Permission, operator: &Operator) -> Vec<Access<'_>> {
    let account = match permission.holder {
        Holder::Operator => operator.account(),
        Holder::Gateway => GATEWAY_NAME,
        Holder::Viewers => return Vec::new(),
    };
    let namespaces = match permission.reach {
        Reach::Watched => operator.scope.shards(),
        Reach::Own => vec![operator.namespace.clone()],
        Reach::Policy => vec![operator.policy_namespace.clone()],
        Reach::Cluster => vec![String::new()],
    };
    let mut all = Vec::new();
    for namespace in &namespaces {
        for resource in permission.resources.split(' ') {
            for name in permission.names.split(' ') {
                let (namespace, group) = (|| namespace.clone(), permission.group);
                let access = |verb| Access { account, namespace: namespace(), group, resource, name, verb };
                all.extend(permission.verbs.split(' ').map(access));
            }
        }
    }
    all
}

async fn is_allowed(client: &Client, home: &str, access: &Access<'_>) -> Result<bool, ApiError> {
    let (resource, subresource) = access.resource.split_once('/').unwrap_or((access.resource, ""));
    let spec = json!({
        "user": format!("system:serviceaccount:{home}:{}", access.account),
        "groups": ["system:authenticated", "system:serviceaccounts", format!("system:serviceaccounts:{home}")],
        "resourceAttributes": {
            "namespace": access.namespace, "group": access.group, "resource": resource, "subresource": subresource,
            "name": access.name, "verb": access.verb,
        },
    });
    let review = client.create(&Kind::of::<SubjectAccessReview>(), &json!({"spec": spec})).await?;
    Ok(review["status"]["allowed"] == true)
}
