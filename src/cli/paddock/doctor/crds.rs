//! Whether the cluster has the CRDs of this release.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use serde_json::Value;

use super::finding::{Checked, Finding, some_of, unless_empty};
use crate::api::{condition, items};
use crate::controllers::declaration::Package;
use crate::install;
use crate::runtime::{Client, Key, Kind};

const APPLY: &str =
    "Upgrade the chart, or run `paddock manifests --only crds | kubectl apply --server-side --force-conflicts -f -`.";

pub async fn check(client: &Client) -> Checked {
    let (wanted, mut absent, mut problems) = (install::crds(Package::Paddock), Vec::new(), Vec::new());
    for crd in &wanted {
        let key = Key::of(crd);
        match client.get(&Kind::of::<CustomResourceDefinition>(), &key).await? {
            Some(live) => problems.extend(judge(&key.name, crd, &live)),
            None => absent.push(key.name),
        }
    }
    if !absent.is_empty() {
        problems.push(Finding::error(format!("These are not installed: {}.", some_of(absent)), APPLY));
    }
    Ok(unless_empty(problems, format!("All {} are installed and have this release's fields.", wanted.len())))
}

fn judge(name: &str, wanted: &Value, live: &Value) -> Option<Finding> {
    if condition(&live["status"], "Established").is_none_or(|it| it["status"] != "True") {
        let fix = format!("See its conditions in `kubectl describe crd {name}`.");
        return Some(Finding::error(format!("The API server does not serve {name}."), fix));
    }
    let wanted = &wanted["spec"]["versions"][0];
    let live =
        items(&live["spec"]["versions"]).find(|version| version["name"] == wanted["name"]).unwrap_or(&Value::Null);
    let missing = missing_fields("", &wanted["schema"]["openAPIV3Schema"], &live["schema"]["openAPIV3Schema"]);
    let message = format!("{name} is from an older release, so the API server drops {}.", some_of(&missing));
    (!missing.is_empty()).then(|| Finding::error(message, APPLY))
}

/// The paths of the fields that the `wanted` schema has and the `live` one does not.
fn missing_fields(prefix: &str, wanted: &Value, live: &Value) -> Vec<String> {
    let mut missing = Vec::new();
    for (name, field) in wanted["properties"].as_object().into_iter().flatten() {
        match live["properties"].get(name) {
            None => missing.push(format!("{prefix}{name}")),
            Some(live) => {
                missing.extend(missing_fields(&format!("{prefix}{name}."), field, live));
                missing.extend(missing_fields(&format!("{prefix}{name}[]."), &field["items"], &live["items"]));
            }
        }
    }
    missing
}
