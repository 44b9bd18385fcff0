//! The chart's default values and their schema. Each has a part for all packages, and a part for one.

use serde_json::{Value, json};

use crate::controllers::declaration::Package;
use crate::fence::policy_keys;
use crate::install::deployment;
use crate::install::settings::{Install, agent_image_beside};
use crate::yaml;

pub fn defaults(install: &Install) -> String {
    let own = match install.package {
        Package::Paddock => include_str!("values/paddock.yaml"),
        Package::PaddockKubefed => include_str!("values/paddock-kubefed.yaml"),
    };
    // An agent image that is left empty follows the operator's, also when a user changes that.
    let agent_image = if install.agent_image == agent_image_beside(&install.image) { "" } else { &install.agent_image };
    let deployment = json!(deployment::deployment(install));
    let resources = &deployment["spec"]["template"]["spec"]["containers"][0]["resources"];
    let indented = |value: &Value| yaml::to_string(value).lines().map(|line| format!("\n  {line}")).collect::<String>();
    format!("{}\n{own}", include_str!("values/common.yaml"))
        .replace(" RESOURCES", &indented(resources))
        .replace(" OPERATOR_IMAGE", &indented(&image_parts(&install.image)))
        .replace(" AGENT_IMAGE", &indented(&image_parts(agent_image)))
}

fn image_parts(image: &str) -> Value {
    let (tagged, digest) = image.split_once('@').unwrap_or((image, ""));
    let (repository, tag) = tagged.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((tagged, ""));
    json!({"repository": repository, "tag": tag, "digest": digest})
}

pub fn schema(package: Package) -> Value {
    let source = yaml::parse("schema.yaml", include_str!("values/schema.yaml")).expect("valid YAML").remove(0).value;
    let mut properties = source["common"].clone();
    json_patch::merge(&mut properties, &source[package.name()]);
    if let Some(data) = properties.pointer_mut("/policy/properties/data") {
        let keys = policy_keys().map(|key| (key, source["shapes"]["policyValue"].clone()));
        data["properties"] = keys.collect();
    }
    let is_needed = |name: &&str| properties.get(name).is_some();
    let needed = ["agentImage", "ca", "crds", "gateway", "image", "monitoring", "policy", "proxy", "watchNamespaces"];
    let required: Vec<_> = needed.into_iter().filter(is_needed).collect();
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "type": "object", "additionalProperties": false, "properties": properties,
        // Helm removes a key that has no value. A missing `watchNamespaces` must not pass for all namespaces.
        "required": required,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_registrys_port_is_no_tag() {
        let parts = |repository, tag, digest| json!({"repository": repository, "tag": tag, "digest": digest});
        assert_eq!(image_parts("localhost:5000/a:1.10@sha256:00"), parts("localhost:5000/a", "1.10", "sha256:00"));
        assert_eq!(image_parts("localhost:5000/a"), parts("localhost:5000/a", "", ""));
    }
}
