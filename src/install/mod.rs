//! Turns the controllers' declarations into a package's install: CRDs, RBAC and a Deployment.

mod deployment;
mod rbac;
mod reference;

use std::collections::BTreeSet;

pub use reference::reference;
use serde_json::{Value, json};

use crate::controllers;
use crate::runtime::{Controller, Package};

pub struct Install {
    pub package: Package,
    pub namespace: String,
    pub policy_namespace: String,
    /// Empty for all namespaces.
    pub watched: BTreeSet<String>,
    /// Further namespaces whose KubeFed resources may act on the whole cluster.
    pub trusted: BTreeSet<String>,
    pub image: String,
    pub agent_image: String,
}

impl Install {
    /// File names with their objects, in an order that can be applied.
    pub fn files(&self) -> Vec<(&'static str, Vec<Value>)> {
        vec![
            (
                "namespace.yaml",
                vec![json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.namespace}})],
            ),
            ("crds.yaml", crds(self.package)),
            ("rbac.yaml", rbac::for_operator(self)),
            ("user-roles.yaml", rbac::for_users(self)),
            ("deployment.yaml", vec![deployment::deployment(self), deployment::metrics_service(self)]),
        ]
    }

    fn metadata(&self, namespace: Option<&str>, suffix: &str) -> Value {
        let mut metadata = json!({"name": format!("{}{suffix}", self.package.name()), "labels": self.labels()});
        if let Some(namespace) = namespace {
            metadata["namespace"] = json!(namespace);
        }
        metadata
    }

    fn labels(&self) -> Value {
        json!({"app.kubernetes.io/name": self.package.name()})
    }
}

fn controllers_of(package: Package) -> impl Iterator<Item = &'static Controller> {
    controllers::ALL.iter().filter(move |controller| controller.package == Some(package))
}

fn crds(package: Package) -> Vec<Value> {
    controllers_of(package).flat_map(|controller| (controller.crds)()).collect()
}

/// `registry/paddock:1.0` gives `registry/paddock-agent:1.0`. A digest says nothing of another image.
pub fn agent_image_beside(image: &str) -> String {
    let tagged = image.split('@').next().unwrap_or(image);
    match tagged.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')) {
        Some((name, tag)) => format!("{name}-agent:{tag}"),
        None => format!("{tagged}-agent:{}", env!("CARGO_PKG_VERSION")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_agent_image_sits_beside_the_operators() {
        assert_eq!(agent_image_beside("localhost:5000/a/paddock:v2@sha256:00"), "localhost:5000/a/paddock-agent:v2");
        assert_eq!(
            agent_image_beside("localhost:5000/paddock"),
            concat!("localhost:5000/paddock-agent:", env!("CARGO_PKG_VERSION"))
        );
    }
}
