//! An install as a folder for kustomize.

use serde_json::{Value, json};

use super::{GENERATED_NOTICE, Install};
use crate::api::items;
use crate::yaml;

const CONFIGURATION: &str = "kustomizeconfig.yaml";

/// The variables whose value can be one namespace, each with the flag that has the same effect.
const NAMESPACE_SETTINGS: [(&str, &str); 3] = [
    ("POLICY_NAMESPACE", "--policy-namespace"),
    ("TRUSTED_NAMESPACES", "--trusted-namespace"),
    ("WATCH_NAMESPACE", "--watch-namespace"),
];

/// The folder's files, by their names.
pub fn kustomization(install: &Install) -> Vec<(&'static str, String)> {
    let mut files = install.files();
    let containers = files.iter_mut().flat_map(|(_, objects)| objects);
    for container in containers.filter_map(|object| object.pointer_mut("/spec/template/spec/containers/0")) {
        shield_namespaces(container, install);
    }
    let mut files: Vec<_> = files.iter().map(|(name, objects)| (*name, yaml::to_stream(objects))).collect();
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

/// kustomize would take a namespace named `paddock` for the image of that name. A flag is out of its reach, and
/// overrides the variable.
fn shield_namespaces(container: &mut Value, install: &Install) {
    let is_an_image = |value: &str| {
        [&install.image, &install.agent_image].iter().any(|it| it.split([':', '@']).next() == Some(value))
    };
    let flag = |variable: &Value| {
        let (_, flag) = NAMESPACE_SETTINGS.iter().find(|(name, _)| variable["name"] == *name)?;
        Some(json!(format!("{flag}={}", variable["value"].as_str().filter(|value| is_an_image(value))?)))
    };
    let flags: Vec<_> = items(&container["env"]).filter_map(flag).collect();
    if let Some(arguments) = container["args"].as_array_mut() {
        arguments.extend(flags);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::controllers::declaration::Package;

    #[test]
    fn only_a_namespace_that_is_named_like_an_image_becomes_a_flag() {
        let install = Install::with_defaults(Package::Paddock, "paddock:1", "paddock-agent:1");
        let install = Install { policy_namespace: "rules".into(), watched: ["paddock".into()].into(), ..install };
        let (_, text) = kustomization(&install).into_iter().find(|(name, _)| *name == "deployment.yaml").unwrap();
        assert!(text.contains("--watch-namespace=paddock") && !text.contains("--policy-namespace"), "{text}");
    }
}
