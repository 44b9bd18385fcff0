//! What an API server would refuse in a `podTemplate`. The CRD holds no schema for it.

use std::sync::LazyLock;

use k8s_openapi::api::core::v1::PodSpec;
use serde_json::Value;

use crate::api::names::{is_quantity, near_miss};
use crate::yaml::{self, Misfit, Node};

/// A user's part of a pod needs no containers, since paddock's own is there.
static POD_SPEC: LazyLock<Value> = LazyLock::new(|| {
    let mut schema = schemars::schema_for!(PodSpec).to_value();
    schema["required"] = Value::Null;
    schema
});

#[derive(Default)]
pub struct Faults {
    pub errors: Vec<yaml::Error>,
    /// Unknown fields that do not resemble a known one. A newer Kubernetes may have them.
    pub warnings: Vec<yaml::Error>,
}

pub fn check(pod_spec: &Node) -> Faults {
    let mut faults = Faults::default();
    for (field, misfit) in yaml::misfits(pod_spec, &POD_SPEC, is_quantity) {
        match misfit {
            Misfit::WrongType(wanted) => faults.errors.push(field.error(format!("it must be {wanted}"))),
            Misfit::Missing => faults.errors.push(field.error("it is missing; add it")),
            Misfit::Unknown { name, known } => match near_miss(&name, known) {
                Some(near) => faults.errors.push(field.error(format!("a pod has no such field; did you mean {near}?"))),
                None => faults
                    .warnings
                    .push(field.error("paddock knows no such field; unless your Kubernetes has it, no pod will start")),
            },
        }
    }
    faults
}
