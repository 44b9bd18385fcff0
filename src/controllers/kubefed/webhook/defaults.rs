//! Fills in what a KubeFedConfig leaves out.

use serde_json::{Value, json};

use crate::api::items;
use crate::api::kubefed::config::KubeFedConfigSpec;
use crate::api::kubefed::core::Scope;

/// `config` with every default set and its gates sorted. What the user wrote stays as written, even if it is wrong,
/// so that validation can quote it.
pub fn defaulted(config: &Value) -> Value {
    let mut config = config.clone();
    let Some(spec) = config.get_mut("spec").filter(|spec| spec.is_object()) else { return config };
    let mut defaults = json!(KubeFedConfigSpec::new(Scope::Cluster));
    defaults["scope"].take();
    fill(spec, &defaults);
    if let Some(gates) = spec["featureGates"].as_array_mut() {
        for default in items(&defaults["featureGates"]) {
            if gates.iter().all(|gate| gate["name"] != default["name"]) {
                gates.push(default.clone());
            }
        }
        gates.sort_by(|left, right| left["name"].as_str().cmp(&right["name"].as_str()));
    }
    config
}

fn fill(value: &mut Value, defaults: &Value) {
    match (value, defaults) {
        (value @ Value::Null, _) => *value = defaults.clone(),
        (Value::Object(fields), Value::Object(defaults)) => {
            for (key, default) in defaults.iter().filter(|(_, default)| !default.is_null()) {
                fill(fields.entry(key).or_insert(Value::Null), default);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn defaults_fill_gaps_and_never_choose_a_scope() {
        let gate = json!({"name": "PushReconciler", "configuration": "Disabled"});
        let written =
            json!({"spec": {"leaderElect": {"retryPeriod": "500ms", "leaseDuration": null}, "featureGates": [gate]}});
        let config = defaulted(&written);
        let election = json!({"leaseDuration": "15s", "renewDeadline": "10s", "retryPeriod": "500ms", "resourceLock": "configmaps"});
        assert_eq!(config["spec"]["leaderElect"], election);
        assert_eq!(config["spec"]["featureGates"][0]["name"], "CrossClusterServiceDiscovery");
        assert_eq!(config["spec"]["featureGates"][2], gate);
        assert_eq!(config["spec"].get("scope"), None);
        assert_eq!(defaulted(&config), config);
    }
}
