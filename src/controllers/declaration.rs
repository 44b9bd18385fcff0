//! What a controller says about itself. `install` turns this into CRDs, RBAC and docs.

use std::sync::Arc;

use futures::future::BoxFuture;
use k8s_openapi::api::rbac::v1::PolicyRule;
use serde::Serialize;
use serde_json::Value;

use super::settings::Settings;
use crate::runtime::{Context, Runnable};

/// An installable set of controllers. They are separate so that running agents does not require federation's
/// permissions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Package {
    /// CDTarget and MyApp
    Paddock,
    /// KubeFed
    PaddockKubefed,
}

impl Package {
    pub fn name(self) -> &'static str {
        match self {
            Self::Paddock => "paddock",
            Self::PaddockKubefed => "paddock-kubefed",
        }
    }
}

#[derive(Clone, Copy)]
pub struct Controller {
    /// As in `--controllers`.
    pub name: &'static str,
    /// The Lease that elects its leader.
    pub lease: &'static str,
    /// The Lease that an older release used for this controller. During an upgrade, new replicas watch it so that they
    /// do not run while an old replica leads.
    pub former_lease: Option<&'static str>,
    /// The package whose Deployment runs it; none if another controller installs it.
    pub package: Option<Package>,
    pub crds: fn() -> Vec<Value>,
    /// Kinds that a namespace's admins and editors may manage, as group and plural.
    pub user_kinds: &'static [(&'static str, &'static str)],
    pub permissions: fn() -> Vec<Permission>,
    /// Runs on every replica until cancelled, and calls `Context::mark_ready` once it has started.
    pub run: fn(Context, Arc<Settings>) -> BoxFuture<'static, anyhow::Result<()>>,
}

impl Controller {
    pub fn with(&self, settings: Arc<Settings>) -> Runnable {
        let run = self.run;
        Runnable {
            name: self.name,
            lease: self.lease,
            former_lease: self.former_lease,
            run: Box::new(move |context| run(context, settings)),
        }
    }
}

/// Where a permission is needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Reach {
    /// In the namespaces that the operator serves.
    Watched,
    /// In the operator's own namespace.
    Own,
    /// In the namespace of the admin's policy.
    Policy,
    /// Cluster-wide, whatever the operator serves.
    Cluster,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Permission {
    pub reach: Reach,
    pub group: &'static str,
    /// Separated by spaces, as are `verbs` and `names`.
    pub resources: &'static str,
    pub verbs: &'static str,
    /// Empty for any object.
    pub names: &'static str,
    /// A sentence for the admin who grants it.
    pub reason: &'static str,
    pub purpose: Purpose,
    pub holder: Holder,
}

/// Who is given a permission.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Holder {
    Operator,
    /// The service account `paddock-gateway`.
    Gateway,
    /// Whoever may view a namespace.
    Viewers,
}

/// An install that turns a feature off does not get the permissions with that purpose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Purpose {
    Essential,
    Defaults,
    WorkloadIdentity,
}

impl Permission {
    pub const LEADER_ELECTION: Self = Self::new(
        Reach::Own,
        "coordination.k8s.io",
        "leases",
        "get create update",
        "Elect the leader among the replicas.",
    );

    pub const fn new(
        reach: Reach,
        group: &'static str,
        resources: &'static str,
        verbs: &'static str,
        reason: &'static str,
    ) -> Self {
        Self {
            reach,
            group,
            resources,
            verbs,
            names: "",
            reason,
            purpose: Purpose::Essential,
            holder: Holder::Operator,
        }
    }

    pub const fn only(self, names: &'static str) -> Self {
        Self { names, ..self }
    }

    pub const fn for_defaults(self) -> Self {
        Self { purpose: Purpose::Defaults, ..self }
    }

    pub const fn for_workload_identity(self) -> Self {
        Self { purpose: Purpose::WorkloadIdentity, ..self }
    }

    pub const fn held_by(self, holder: Holder) -> Self {
        Self { holder, ..self }
    }

    pub fn rule(&self) -> PolicyRule {
        let words = |list: &str| list.split_whitespace().map(String::from).collect();
        PolicyRule {
            api_groups: Some(vec![self.group.into()]),
            resources: Some(words(self.resources)),
            resource_names: (!self.names.is_empty()).then(|| words(self.names)),
            verbs: words(self.verbs),
            non_resource_urls: None,
        }
    }
}
