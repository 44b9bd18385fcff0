//! A package's Helm chart.
//!
//! The templates hold no object of their own. They read those in the chart's `generated` folder, which come from the
//! same declarations as the plain manifests, and adjust them to the values.

mod values;

use serde_json::{Value, json};

use super::declared::{crds, permissions};
use super::settings::Install;
use super::{GENERATED_NOTICE, deployment, rbac};
use crate::controllers::declaration::Package;
use crate::yaml;

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The `-0` also admits the versions of managed clusters, such as `1.30.4-eks-a737599`.
const KUBE_VERSION: &str = ">=1.30.0-0";

/// A file's path in the chart, and its text.
type File = (&'static str, &'static str);

const COMMON_FILES: [File; 6] = [
    ("templates/_helpers.tpl", include_str!("templates/_helpers.tpl")),
    ("templates/NOTES.txt", include_str!("templates/NOTES.txt")),
    ("templates/crds.yaml", include_str!("templates/crds.yaml")),
    ("templates/deployment.yaml", include_str!("templates/deployment.yaml")),
    ("templates/monitoring.yaml", include_str!("templates/monitoring.yaml")),
    ("templates/rbac.yaml", include_str!("templates/rbac.yaml")),
];
const PADDOCK_FILES: [File; 5] = [
    ("templates/settings.yaml", include_str!("templates/settings.yaml")),
    ("generated/alerts.yaml", include_str!("../../../manifests/monitoring/alerts.yaml")),
    ("generated/dashboard.json", include_str!("../../../manifests/monitoring/dashboard.json")),
    ("generated/monitors/gateway.yaml", include_str!("../../../manifests/monitoring/gateway-pod-monitor.yaml")),
    ("generated/monitors/operator.yaml", include_str!("../../../manifests/monitoring/service-monitor.yaml")),
];
const KUBEFED_FILES: [File; 2] = [
    ("generated/alerts.yaml", include_str!("../../../manifests/monitoring-kubefed/alerts.yaml")),
    ("generated/monitors/control-plane.yaml", include_str!("../../../manifests/monitoring-kubefed/pod-monitor.yaml")),
];

/// The chart's files, by their paths. Of `install`, only the package and the images count: the rest are values.
pub fn chart(install: &Install) -> Vec<(&'static str, String)> {
    let install = &Install::with_defaults(install.package, &install.image, &install.agent_image);
    let (description, own_files) = match install.package {
        Package::Paddock => ("Azure Pipelines agents that reach only what their team lists", &PADDOCK_FILES[..]),
        Package::PaddockKubefed => ("A KubeFed control plane, which spreads objects over clusters", &KUBEFED_FILES[..]),
    };
    let metadata = json!({
        "apiVersion": "v2", "type": "application", "name": install.package.name(), "description": description,
        "version": VERSION, "appVersion": VERSION, "kubeVersion": KUBE_VERSION,
        "annotations": {"artifacthub.io/license": env!("CARGO_PKG_LICENSE"), "artifacthub.io/operator": "true"},
    });
    let generated = |text: String| format!("{GENERATED_NOTICE}{text}");
    let mut files = vec![
        ("Chart.yaml", generated(yaml::to_string(&metadata))),
        ("values.yaml", values::defaults(install)),
        ("values.schema.json", format!("{:#}\n", values::schema(install.package))),
        ("generated/crds.yaml", generated(yaml::to_stream(&kept_crds(install.package)))),
        ("generated/operator.yaml", generated(yaml::to_string(&operator(install)))),
    ];
    files.extend(COMMON_FILES.iter().chain(own_files).map(|(path, text)| (*path, (*text).to_owned())));
    files
}

/// Deleting a CRD deletes every resource of its kind, so neither Helm nor Argo CD may do that with the release.
fn kept_crds(package: Package) -> Vec<Value> {
    let mut crds = crds(package);
    for crd in &mut crds {
        crd["metadata"]["annotations"]["helm.sh/resource-policy"] = "keep".into();
        crd["metadata"]["annotations"]["argocd.argoproj.io/sync-options"] = "Delete=false,Prune=false".into();
    }
    crds
}

fn operator(install: &Install) -> Value {
    let permissions = permissions(install.package).into_iter().map(|permission| {
        json!({
            "holder": permission.holder, "reach": permission.reach, "purpose": permission.purpose,
            "rule": permission.rule(),
        })
    });
    json!({
        "package": install.package.name(),
        "defaultNamespace": install.namespace,
        "labels": install.labels(),
        "deployment": deployment::deployment(install),
        "service": deployment::metrics_service(install),
        "userRoles": rbac::for_users(install),
        "permissions": permissions.collect::<Vec<_>>(),
    })
}
