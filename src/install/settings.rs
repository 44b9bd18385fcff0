//! The settings of one install, and the names and labels that follow from it.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use crate::controllers::declaration::{Package, Purpose};

pub const DEFAULT_NAMESPACE: &str = "paddock-system";

pub struct Install {
    pub package: Package,
    pub namespace: String,
    pub policy_namespace: String,
    pub create_defaults: bool,
    pub workload_identity: bool,
    /// Empty for all namespaces.
    pub watched: BTreeSet<String>,
    /// Further namespaces whose KubeFed resources may act on the whole cluster.
    pub trusted: BTreeSet<String>,
    pub image: String,
    pub agent_image: String,
}

impl Install {
    pub(super) fn with_defaults(package: Package, image: &str, agent_image: &str) -> Self {
        Self {
            package,
            namespace: DEFAULT_NAMESPACE.into(),
            policy_namespace: DEFAULT_NAMESPACE.into(),
            create_defaults: true,
            workload_identity: true,
            watched: BTreeSet::new(),
            trusted: BTreeSet::new(),
            image: image.into(),
            agent_image: agent_image.into(),
        }
    }

    pub(super) fn serves(&self, purpose: Purpose) -> bool {
        match purpose {
            Purpose::Essential => true,
            Purpose::Defaults => self.create_defaults,
            Purpose::WorkloadIdentity => self.workload_identity,
        }
    }

    /// For the object in the install's own namespace that is named after the package, with `suffix`.
    pub(super) fn metadata(&self, suffix: &str) -> ObjectMeta {
        self.metadata_in(Some(&self.namespace), &self.name(suffix))
    }

    /// No namespace means cluster-wide.
    pub(super) fn metadata_in(&self, namespace: Option<&str>, name: &str) -> ObjectMeta {
        ObjectMeta {
            name: Some(name.to_owned()),
            namespace: namespace.map(String::from),
            labels: Some(self.labels()),
            ..Default::default()
        }
    }

    pub(super) fn name(&self, suffix: &str) -> String {
        format!("{}{suffix}", self.package.name())
    }

    /// The name of a role or binding that could clash with another install's. No namespace has a colon in it, so no
    /// two installs get the same name.
    pub(super) fn unique_name(&self, suffix: &str) -> String {
        match self.namespace.as_str() {
            DEFAULT_NAMESPACE => self.name(suffix),
            namespace => format!("{}:{namespace}", self.name(suffix)),
        }
    }

    pub(super) fn labels(&self) -> BTreeMap<String, String> {
        [("app.kubernetes.io/name".into(), self.package.name().into())].into()
    }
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
