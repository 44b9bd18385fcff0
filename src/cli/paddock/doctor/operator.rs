//! Finds the operator, reads its settings from its Deployment, and checks that it works.

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::finding::{Checked, Finding, some_of};
use crate::api::{condition, items};
use crate::controllers::cdtarget::CONTROLLER;
use crate::install::DEFAULT_NAMESPACE;
use crate::runtime::{ApiError, Client, Key, Kind, MANAGED_LABEL, Scope};

const NAME: &str = "paddock";
/// A leader renews its Lease every few seconds.
const STALE_LEASE: SignedDuration = SignedDuration::from_mins(1);

pub struct Operator {
    pub namespace: String,
    pub policy_namespace: String,
    pub scope: Scope,
    pub creates_defaults: bool,
    deployment: Value,
}

impl Operator {
    /// The inner error says why there is no single operator to check.
    pub async fn find(client: &Client, namespace: Option<&str>) -> Result<Result<Self, Finding>, ApiError> {
        let kind = Kind::of::<Deployment>();
        let in_namespace = async |namespace| Ok(Vec::from_iter(client.get(&kind, &Key::new(namespace, NAME)).await?));
        let mut found = match namespace {
            Some(namespace) => in_namespace(namespace).await?,
            None => match client.list_named(&kind, NAME).await {
                Err(error) if error.code == Some(403) => in_namespace(DEFAULT_NAMESPACE).await?,
                listed => listed?,
            },
        };
        // The agents of a target named paddock have a Deployment of that name too.
        found.retain(|deployment| deployment["metadata"]["labels"][MANAGED_LABEL].is_null());
        Ok(match (found.pop(), found.is_empty()) {
            (Some(only), true) => Ok(Self::of(only)),
            (Some(last), false) => {
                let namespaces = some_of(found.iter().chain([&last]).map(|it| Key::of(it).namespace));
                Err(Finding::error(format!("Several namespaces have an operator: {namespaces}."), "Name one with -n."))
            }
            (None, _) => Err(Finding::error(
                format!("There is no Deployment {NAME} in {}.", namespace.unwrap_or("this cluster")),
                "Install paddock, or name its namespace with -n.",
            )),
        })
    }

    fn of(deployment: Value) -> Self {
        let namespace = Key::of(&deployment).namespace;
        let setting = |flag, variable| setting(&deployment["spec"]["template"], flag, variable).unwrap_or_default();
        let policy_namespace = Some(setting("--policy-namespace", "POLICY_NAMESPACE")).filter(|it| !it.is_empty());
        Self {
            policy_namespace: policy_namespace.map_or_else(|| namespace.clone(), String::from),
            scope: Scope::parse(setting("--watch-namespace", "WATCH_NAMESPACE")),
            creates_defaults: setting("--create-defaults", "CREATE_DEFAULTS") != "false",
            namespace,
            deployment,
        }
    }

    pub fn pod(&self) -> &Value {
        &self.deployment["spec"]["template"]["spec"]
    }

    pub fn account(&self) -> &str {
        self.pod()["serviceAccountName"].as_str().unwrap_or("default")
    }

    pub async fn check(&self, client: &Client) -> Checked {
        let namespace = &self.namespace;
        if let Some(outage) = outage(&self.deployment) {
            return Ok(vec![outage]);
        }
        let lease = client.get(&Kind::of::<Lease>(), &Key::new(namespace, CONTROLLER.lease)).await?.unwrap_or_default();
        let renewed = lease["spec"]["renewTime"].as_str().and_then(|time| time.parse::<Timestamp>().ok());
        let is_led = renewed.is_some_and(|renewed| client.now().duration_since(renewed) < STALE_LEASE);
        let elects = items(&self.pod()["containers"][0]["args"]).any(|argument| argument == "--leader-elect");
        Ok(vec![if elects && !is_led {
            Finding::error(
                format!("No replica in {namespace} holds the Lease {}, so none is working.", CONTROLLER.lease),
                format!("See `kubectl -n {namespace} logs deployment/{NAME}`."),
            )
        } else {
            let served =
                if self.scope.shards() == [""] { "all namespaces".into() } else { some_of(self.scope.shards()) };
            Finding::ok(format!("It runs in {namespace} and serves {served}."))
        }])
    }
}

/// An error, if no replica of `deployment` is ready.
pub fn outage(deployment: &Value) -> Option<Finding> {
    let (key, status) = (Key::of(deployment), &deployment["status"]);
    let refusal = condition(status, "ReplicaFailure").and_then(|failure| failure["message"].as_str());
    let cause = refusal.map_or(".".to_owned(), |refusal| format!(": {refusal}"));
    let fix = match deployment["spec"]["replicas"] == 0 {
        true => format!("Run `kubectl -n {} scale deployment/{} --replicas=1`.", key.namespace, key.name),
        false => format!("See `kubectl -n {} describe pods -l app.kubernetes.io/name={}`.", key.namespace, key.name),
    };
    let is_down = status["readyReplicas"].as_i64().unwrap_or(0) == 0;
    is_down.then(|| Finding::error(format!("The Deployment {key} has no ready replica{cause}"), fix))
}

/// A setting of the first container in a pod `template`, from its flag or else its variable.
fn setting<'a>(template: &'a Value, flag: &str, variable: &str) -> Option<&'a str> {
    let container = &template["spec"]["containers"][0];
    let arguments: Vec<_> = items(&container["args"]).filter_map(Value::as_str).collect();
    let joined = arguments.iter().find_map(|argument| argument.strip_prefix(flag)?.strip_prefix('='));
    let separate = || arguments.windows(2).find(|pair| pair[0] == flag).map(|pair| pair[1]);
    joined.or_else(separate).or_else(|| {
        let variable = items(&container["env"]).rfind(|it| it["name"] == variable)?;
        // OLM passes the namespaces to serve in an annotation.
        let path = variable["valueFrom"]["fieldRef"]["fieldPath"].as_str().unwrap_or_default();
        let annotation = path.strip_prefix("metadata.annotations['").and_then(|rest| rest.strip_suffix("']"));
        annotation.map_or(&variable["value"], |key| &template["metadata"]["annotations"][key]).as_str()
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_setting_comes_from_a_flag_a_variable_or_olms_annotation() {
        let from_olm = json!({"fieldRef": {"fieldPath": "metadata.annotations['olm.targetNamespaces']"}});
        let container = json!({
            "args": ["run", "--a=1", "--b", "2"],
            "env": [{"name": "A", "value": "9"}, {"name": "C", "value": "3"}, {"name": "D", "valueFrom": from_olm}],
        });
        let template =
            json!({"metadata": {"annotations": {"olm.targetNamespaces": "4"}}, "spec": {"containers": [container]}});
        let read = [("--a", "A"), ("--b", "B"), ("--c", "C"), ("--d", "D"), ("--e", "E")]
            .map(|(flag, variable)| setting(&template, flag, variable));
        assert_eq!(read, [Some("1"), Some("2"), Some("3"), Some("4"), None]);
    }
}
