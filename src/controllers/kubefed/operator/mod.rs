//! The `kubefed-operator` controller: what the package installs, and the permissions that it needs.
//!
//! It has neither `escalate` nor `bind`, so it must hold every permission that it grants to a control plane.

mod defaults;
mod plan;
mod reconcile;

use std::sync::Arc;

use futures::FutureExt;
use kube::CustomResourceExt;
use serde_json::{Value, json};

use super::{control_plane, webhook};
use crate::api::kubefed::config::KubeFedConfig;
use crate::api::kubefed::core::{
    ClusterPropagatedVersion, FederatedServiceStatus, FederatedTypeConfig, KubeFedCluster, PropagatedVersion,
};
use crate::api::kubefed::dns::{DNSEndpoint, Domain, IngressDNSRecord, ServiceDNSRecord};
use crate::api::kubefed::operator::{KubeFed, KubeFedWebHook};
use crate::api::kubefed::scheduling::ReplicaSchedulingPreference;
use crate::controllers::declaration::{Controller, Package, Permission, Reach};
use crate::controllers::settings::Settings;
use crate::runtime::Context;

const RBAC: &str = "rbac.authorization.k8s.io";

pub const OPERATOR: Controller = Controller {
    name: reconcile::CONTROLLER,
    lease: "paddock-kubefed",
    former_lease: None,
    package: Some(Package::PaddockKubefed),
    crds,
    user_kinds: &[
        ("operator.kubefed.io", "kubefeds"),
        ("scheduling.kubefed.io", "replicaschedulingpreferences"),
        ("multiclusterdns.kubefed.io", "servicednsrecords"),
        ("multiclusterdns.kubefed.io", "ingressdnsrecords"),
    ],
    permissions,
    run: |context, settings| run(context, settings).boxed(),
};

async fn run(context: Context, settings: Arc<Settings>) -> anyhow::Result<()> {
    tokio::join!(reconcile::run(context.clone(), settings.clone()), webhook::install::run(context, settings));
    Ok(())
}

fn crds() -> Vec<Value> {
    let crds = [
        KubeFed::crd(),
        KubeFedWebHook::crd(),
        KubeFedConfig::crd(),
        KubeFedCluster::crd(),
        FederatedTypeConfig::crd(),
        PropagatedVersion::crd(),
        ClusterPropagatedVersion::crd(),
        FederatedServiceStatus::crd(),
        ReplicaSchedulingPreference::crd(),
        Domain::crd(),
        ServiceDNSRecord::crd(),
        IngressDNSRecord::crd(),
        DNSEndpoint::crd(),
    ];
    crds.iter().map(|crd| json!(crd)).collect()
}

fn permissions() -> Vec<Permission> {
    use Reach::{Cluster, Watched};
    const KEEP: &str = "get list watch create patch delete";
    const OPERATOR: &str = "operator.kubefed.io";
    const CRDS: &str = "customresourcedefinitions";
    let own = [
        Permission::new(Cluster, OPERATOR, "kubefeds", "list watch", "Find control planes whose scopes overlap."),
        Permission::new(
            Watched,
            OPERATOR,
            "kubefeds kubefeds/status",
            "patch",
            "Add and remove a finalizer, and report status.",
        ),
        Permission::new(
            Watched,
            OPERATOR,
            "kubefeds/finalizers",
            "update",
            "Set owner references on the installed objects.",
        ),
        Permission::new(Watched, "apps", "deployments", KEEP, "Run the control plane."),
        Permission::new(Watched, "", "serviceaccounts", KEEP, "Give the control plane an identity."),
        Permission::new(
            Watched,
            RBAC,
            "roles rolebindings",
            KEEP,
            "Grant a control plane its permissions in its namespace.",
        ),
        Permission::new(
            Cluster,
            RBAC,
            "clusterroles clusterrolebindings",
            KEEP,
            "Grant cluster-wide permissions to a control plane with scope Cluster.",
        ),
        Permission::new(
            Watched,
            "core.kubefed.io",
            "kubefedconfigs federatedtypeconfigs",
            "create",
            "Create the settings and the default types.",
        ),
        Permission::new(Cluster, "apiextensions.k8s.io", CRDS, "create", "Create the default federated kinds."),
        Permission::new(Cluster, "apiextensions.k8s.io", CRDS, "get patch", "Upgrade the default federated kinds.")
            .only(defaults::CRD_NAMES),
    ];
    // A control plane can be in any namespace that the operator watches, and its scope can be the whole cluster.
    let handed_on = control_plane::permissions().into_iter().map(|permission| Permission {
        reach: if permission.reach == Reach::Own { Watched } else { Cluster },
        ..permission
    });
    own.into_iter().chain(webhook::install::PERMISSIONS.iter().copied()).chain(handed_on).collect()
}
