//! The forms that a container's variable takes.

use k8s_openapi::api::core::v1::{EnvVar, EnvVarSource, ObjectFieldSelector, SecretKeySelector};

pub fn plain(name: &str, value: String) -> EnvVar {
    EnvVar { name: name.into(), value: Some(value), value_from: None }
}

pub fn from_source(name: &str, source: EnvVarSource) -> EnvVar {
    EnvVar { name: name.into(), value: None, value_from: Some(source) }
}

pub fn from_secret(name: &str, selector: SecretKeySelector) -> EnvVar {
    from_source(name, EnvVarSource { secret_key_ref: Some(selector), ..Default::default() })
}

pub fn from_pod(name: &str, field: &str) -> EnvVar {
    let selector = ObjectFieldSelector { field_path: field.into(), api_version: None };
    from_source(name, EnvVarSource { field_ref: Some(selector), ..Default::default() })
}
