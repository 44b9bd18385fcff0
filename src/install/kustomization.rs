//! An install as a folder for kustomize.

use serde_json::json;

use super::{GENERATED_NOTICE, Install};
use crate::yaml;

const CONFIGURATION: &str = "kustomizeconfig.yaml";

/// The folder's files, by their names.
pub fn kustomization(install: &Install) -> Vec<(&'static str, String)> {
    let mut files: Vec<_> = install.files().iter().map(|(name, objects)| (*name, yaml::to_stream(objects))).collect();
    let resources: Vec<_> = files.iter().map(|(name, _)| *name).collect();
    let index = json!({
        "apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization",
        "resources": resources, "configurations": [CONFIGURATION],
    });
    // The operator learns the images of the pods that it creates from variables. With this, `images:` changes those too.
    let configuration =
        json!({"images": [{"kind": "Deployment", "path": "spec/template/spec/containers[]/env[]/value"}]});
    files.extend([("kustomization.yaml", yaml::to_string(&index)), (CONFIGURATION, yaml::to_string(&configuration))]);
    files.into_iter().map(|(name, text)| (name, format!("{GENERATED_NOTICE}{text}"))).collect()
}
