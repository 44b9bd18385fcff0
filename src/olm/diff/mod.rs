//! Says, offline, whether an upgrade from one bundle to the next may fail or lose stored data.

mod reach;
mod rights;
pub mod rules;
mod schema;

use serde_json::Value;

use self::rules::*;
pub use self::{reach::Route, rights::Right};
use super::{bundle::Bundle, crd::Crd, finding::Findings};
use crate::yaml::{self, Node};

pub struct Diff {
    pub findings: Findings,
    pub rights_added: Vec<Right>,
    pub rights_removed: Vec<Right>,
}

pub fn compare(old: &Bundle, new: &Bundle, route: Route) -> Result<Diff, yaml::Error> {
    let mut findings = Findings::default();
    reach::check(old, new, route, &mut findings)?;
    installable(old, new, &mut findings);
    for before in old.crds() {
        match new.crd(before.name()) {
            Some(after) => crd(before, after, &mut findings),
            None => findings.add(
                CRD_DROPPED,
                &before.0.at("metadata.name"),
                format!("the new bundle has no {}", before.name()),
            ),
        }
    }
    Ok(Diff {
        findings: findings.sorted(),
        rights_added: rights::beyond(new, old),
        rights_removed: rights::beyond(old, new),
    })
}

fn installable(old: &Bundle, new: &Bundle, findings: &mut Findings) {
    for mode in old.install_modes().into_iter().filter(|mode| !new.install_modes().contains(mode)) {
        findings.add(INSTALL_MODE_DROPPED, &new.csv.at("spec.installModes"), format!("{mode} is no longer supported"));
    }
    for after in new.deployments() {
        let name = after.get("name").str();
        let Some(before) = old.deployments().find(|before| before.get("name").str() == name) else { continue };
        if selector(&before) != selector(&after) {
            let was = yaml::to_inline(before.at("spec.selector").value());
            let message =
                format!("Deployment {name} selected {was}, and a selector cannot change; rename it, say to {name}-v2");
            findings.add(SELECTOR_CHANGED, &after.at("spec.selector"), message);
        }
    }
    let minimum = |bundle: &Bundle| bundle.csv.at("spec.minKubeVersion").str().parse::<semver::Version>().ok();
    if let Some(raised) = minimum(new).filter(|_| minimum(new) > minimum(old)) {
        findings.add(
            MIN_KUBE_VERSION_RAISED,
            &new.csv.at("spec.minKubeVersion"),
            format!("Kubernetes {raised} is now needed"),
        );
    }
}

/// A selector's terms, so that an empty list compares equal to an absent one.
fn selector<'a>(deployment: &Node<'a>) -> Vec<(&'a str, &'a Value)> {
    let labels = deployment.at("spec.selector.matchLabels").fields();
    let expressions = deployment.at("spec.selector.matchExpressions").items().map(|term| ("", term));
    labels.chain(expressions).map(|(key, node)| (key, node.value())).collect()
}

fn crd(old: Crd, new: Crd, findings: &mut Findings) {
    for path in ["spec.scope", "spec.names.kind"] {
        let (before, after) = (old.0.at(path), new.0.at(path));
        if !before.is_absent() && before.value() != after.value() {
            findings.add(CRD_IDENTITY_CHANGED, &after, format!("{path} of {} was {}", old.name(), before.str()));
        }
    }
    let [converted, converts] = [&old, &new].map(|crd| crd.0.at("spec.conversion.strategy").str() == "Webhook");
    let storage = new.versions().into_iter().find(|version| version.storage);
    for before in old.versions() {
        let subject = format!("{} {}", old.kind(), before.name);
        let Some(after) = new.version(before.name) else {
            let message = format!("{subject} is gone, and OLM refuses the upgrade wherever it was ever stored");
            findings.add(CRD_VERSION_DROPPED, &new.0.at("spec.versions"), message);
            continue;
        };
        if before.served && !after.served {
            findings.add(CRD_VERSION_UNSERVED, &after.node.get("served"), format!("{subject} is no longer served"));
        }
        schema::compare(&subject, &before.schema, &after.schema, findings);
        // Without a webhook, a resource moves to the new storage version unconverted, and is pruned to that schema.
        if let Some(storage) =
            storage.as_ref().filter(|storage| (before.storage || converted) && storage.name != before.name && !converts)
        {
            schema::compare(
                &format!("{subject}, now stored as {}", storage.name),
                &before.schema,
                &storage.schema,
                findings,
            );
        }
    }
}
