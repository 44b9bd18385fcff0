//! Turns the controllers' declarations into a package's install: CRDs, RBAC and a Deployment.

mod declared;
mod deployment;
mod rbac;
mod reference;
mod settings;

use k8s_openapi::api::core::v1::Namespace;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
pub use reference::reference;
use serde::Serialize;
use serde_json::{Value, json};
pub use settings::{DEFAULT_NAMESPACE, Install, agent_image_beside};

impl Install {
    /// File names with their objects, in an order that can be applied.
    pub fn files(&self) -> Vec<(&'static str, Vec<Value>)> {
        let metadata = ObjectMeta { name: Some(self.namespace.clone()), ..Default::default() };
        vec![
            ("namespace.yaml", vec![json!(Namespace { metadata, ..Default::default() })]),
            ("crds.yaml", declared::crds(self.package)),
            ("rbac.yaml", to_json(&rbac::for_accounts(self))),
            ("user-roles.yaml", to_json(&rbac::for_users(self))),
            ("deployment.yaml", vec![json!(deployment::deployment(self)), json!(deployment::metrics_service(self))]),
        ]
    }
}

fn to_json(objects: &[impl Serialize]) -> Vec<Value> {
    objects.iter().map(|object| json!(object)).collect()
}
