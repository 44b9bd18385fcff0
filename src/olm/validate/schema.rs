//! Checks the CSV against its schema.

use std::sync::LazyLock;

use k8s_openapi::api::{apps::v1::DeploymentSpec, rbac::v1::PolicyRule};
use serde_json::Value;

use super::rules::{CSV_FIELD, UNKNOWN_FIELD};
use crate::api::names::{is_quantity, near_miss};
use crate::{
    olm::finding::Findings,
    yaml::{self, Misfit, Node},
};

/// The CSV's schema, with all that it refers to under `$defs`.
static CSV: LazyLock<Value> = LazyLock::new(|| {
    let mut schema =
        yaml::parse("csv.schema.yaml", include_str!("csv.schema.yaml")).expect("valid YAML").remove(0).value;
    let mut generator = schemars::SchemaGenerator::default();
    let (deployment, rule) = (generator.subschema_for::<DeploymentSpec>(), generator.subschema_for::<PolicyRule>());
    schema["$defs"] = generator.take_definitions(false).into();
    schema["$defs"]["Deployment"] = deployment.to_value();
    schema["$defs"]["Rule"] = rule.to_value();
    schema
});

pub fn check_csv(csv: &Node, findings: &mut Findings) {
    for (field, misfit) in yaml::misfits(csv, &CSV, is_quantity) {
        let path = field.path();
        match misfit {
            Misfit::WrongType(wanted) => findings.add(CSV_FIELD, &field, format!("{path} must be {wanted}")),
            Misfit::Missing => findings.add(CSV_FIELD, &field, format!("{path} is missing")),
            Misfit::Unknown { name, known } => {
                let hint = near_miss(&name, known).map(|near| format!("; did you mean {near}?")).unwrap_or_default();
                findings.add(UNKNOWN_FIELD, &field, format!("OLM drops the unknown field {path}{hint}"));
            }
        }
    }
}
