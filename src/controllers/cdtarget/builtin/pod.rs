//! A single-use agent's pod, made from the template that the Keda scaler runs too.

use serde_json::{Value, json};

use super::super::plan::Observed;
use super::super::pod::{self as template, WAIT_FOR_JOB, merge};
use super::super::secrets::TOKEN_KEY;
use super::super::target::{Invalid, LONGEST_CAPABILITY, given};
use crate::api::items;
use crate::azure::{Capabilities, Organization};
use crate::runtime::podset::{Pod, literal};
use crate::runtime::{MANAGED_LABEL, digest};

/// A job may be on its way to an agent whose pod is evicted. The wait is long enough for the operator to disable the
/// agent and for such a job to arrive; once the operator knows that there is none, it cuts the wait short.
const WAIT_UNTIL_QUIET: &str = "quiet=0; while [ $quiet -lt 15 ]; do sleep 1; quiet=$((quiet + 1)); \
                                if grep -qsx Agent.Worker /proc/[0-9]*/comm; then quiet=0; fi; done";
/// Where the shipped image keeps the agent.
const AGENT_HOME: &str = "/azp";

#[derive(Debug)]
pub struct AgentPod {
    /// With no owner yet.
    pub object: Value,
    /// `SPEC-IMAGE`, as digests. `outdates` says what each part replaces.
    pub revision: String,
    pub capabilities: Capabilities,
}

/// `settings` is a digest of what the pod reads from its ConfigMap and Secrets.
pub fn plan(observed: &Observed, settings: &str) -> Result<AgentPod, Invalid> {
    let (target, spec) = (observed.target, observed.target.spec);
    let config = spec.config.as_ref().filter(|config| !config.pool_name.trim().is_empty());
    let config = config.ok_or_else(|| Invalid::new("spec.config.poolName", "the Builtin scaler needs a pool"))?;
    let organization =
        Organization::parse(&config.url).map_err(|why| Invalid::new("spec.config.url", format!("it {why}")))?;
    let own_containers = spec.pod_template.iter().flat_map(|own| items(&own["spec"]["containers"]));
    let own_variables = own_containers.filter(|it| it["name"] == "agent").flat_map(|agent| items(&agent["env"]));
    let own_variables: Vec<_> = spec.env.iter().chain(own_variables).collect();
    let is_set = |name: &&str| own_variables.iter().any(|variable| variable["name"] == *name);
    if let Some(name) = ["AZP_URL", "AZP_POOL", "AZP_AGENT_NAME"].into_iter().find(is_set) {
        return Err(Invalid::new(
            "spec.env",
            format!("with {name} set, the Builtin scaler would lose its agents; use spec.config"),
        ));
    }

    let mut object = template::template(target, observed.default_image)?;
    let image = object["spec"]["containers"][0]["image"].as_str().unwrap_or_default();
    let is_shipped = image == observed.default_image || is_named_like_ours(image);
    let chosen = spec.builtin.as_ref().and_then(|builtin| builtin.isolate_token);
    let apart_from_default_image = digest(json!([template::template(target, "")?, settings, chosen]).to_string());
    let revision = format!("{apart_from_default_image}-{}", digest(image));

    // The pool is spelt out, since the ConfigMap may name another by the time that the container starts.
    let variables = json!([
        {"name": "AZP_URL", "value": literal(&organization.to_string())},
        {"name": "AZP_POOL", "value": literal(config.pool_name.trim())},
        {"name": "AZP_AGENT_NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
    ]);
    let agent = &mut object["spec"]["containers"][0];
    for ours in items(&variables) {
        let mut all = agent["env"].as_array_mut().into_iter().flatten();
        all.find(|variable| variable["name"] == ours["name"])
            .into_iter()
            .for_each(|variable| variable.clone_from(ours));
    }
    if let Some(script) =
        agent.pointer_mut("/lifecycle/preStop/exec/command/2").filter(|script| **script == WAIT_FOR_JOB)
    {
        *script = WAIT_UNTIL_QUIET.into();
    }
    agent["args"] =
        items(&agent["args"]).filter(|argument| *argument != "--once").cloned().chain([json!("--once")]).collect();
    let capabilities = capabilities(agent, &own_variables, observed);
    (object["apiVersion"], object["kind"]) = (json!("v1"), json!("Pod"));
    object["metadata"]["namespace"] = json!(target.key.namespace);
    // For `paddock render`; each pod gets a name of its own.
    object["metadata"]["name"] = json!(target.key.name);
    object["spec"]["restartPolicy"] = json!("Never");
    object["metadata"]["labels"][MANAGED_LABEL] = json!(super::super::NAME);
    // During a takeover the policies still select by these.
    for (key, value) in observed.old_selector.into_iter().flatten() {
        object["metadata"]["labels"][key] = json!(value);
    }
    if chosen.unwrap_or(is_shipped) {
        if given(&spec.ca_cert_ref) == Some(spec.token_ref.trim()) {
            let reason = "jobs can read all of this Secret, and it holds the token; give the certificates their own";
            return Err(Invalid::new("spec.caCertRef", reason));
        }
        isolate_token(&mut object);
    }
    Ok(AgentPod { object, revision, capabilities })
}

/// An upgrade of paddock brings a new default image, and replaces no agent. But a pod that has not started may be
/// waiting for an image that does not exist.
pub fn outdates(revision: &str, pod: &Pod) -> bool {
    let made_from = pod.revision.as_deref().unwrap_or_default();
    if pod.has_started() { made_from.split('-').next() != revision.split('-').next() } else { made_from != revision }
}

/// Pinned or mirrored, it is still our image.
fn is_named_like_ours(image: &str) -> bool {
    image.rsplit('/').next().and_then(|name| name.split([':', '@']).next()) == Some("paddock-agent")
}

/// Registers in an init container, which alone has the token and has ended before any job starts.
fn isolate_token(pod: &mut Value) {
    let volume = json!({"name": "paddock-agent", "emptyDir": {}});
    let mount = json!({"name": "paddock-agent", "mountPath": AGENT_HOME});
    merge(pod, &json!({"spec": {"volumes": [volume], "containers": [{"name": "agent", "volumeMounts": [mount]}]}}), "");

    let agent = &mut pod["spec"]["containers"][0];
    let mut register = json!({"name": "register", "args": ["register"]});
    for field in
        ["image", "imagePullPolicy", "command", "env", "envFrom", "resources", "securityContext", "volumeMounts"]
    {
        register[field] = agent[field].clone();
    }
    agent["env"] = items(&agent["env"]).filter(|variable| variable["name"] != TOKEN_KEY).cloned().collect();
    agent["args"] = [&json!("run")].into_iter().chain(items(&agent["args"])).cloned().collect();
    merge(pod, &json!({"spec": {"initContainers": [register]}}), "");
}

/// What the agent will publish, as far as the spec shows it.
fn capabilities(agent: &Value, own_variables: &[&Value], observed: &Observed) -> Capabilities {
    let hidden = items(&agent["env"]).find(|variable| variable["name"] == "VSO_AGENT_IGNORE");
    let hidden: Vec<_> = hidden.and_then(|it| it["value"].as_str()).unwrap_or_default().split(',').collect();
    let published =
        own_variables.iter().filter_map(|variable| Some((variable["name"].as_str()?, variable["value"].as_str()?)));
    let published = published
        .filter(|(name, value)| *name != TOKEN_KEY && !hidden.contains(name) && value.len() <= LONGEST_CAPABILITY);
    let declared = observed.target.spec.capabilities.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    let all = [("Agent.OS", "Linux"), ("Agent.OSArchitecture", "X64")].into_iter().chain(declared).chain(published);
    all.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

#[cfg(test)]
mod tests {
    use super::super::super::egress::Policy;
    use super::super::super::target::Target;
    use super::*;
    use crate::runtime::Key;
    use crate::runtime::podset::REVISION;

    fn pod(fields: Value, default_image: &str) -> Result<AgentPod, Invalid> {
        let config = json!({"url": "https://dev.azure.com/example/", "poolName": "Linux $(AZP_TOKEN)"});
        let mut spec =
            json!({"scaler": "Builtin", "additionalSelector": {"app": "a"}, "tokenRef": "token", "config": config});
        merge(&mut spec, &fields, "");
        let target = Target { key: &Key::new("team", "web"), spec: &serde_json::from_value(spec).unwrap() };
        plan(&Observed::assumed(target, &Policy::default(), default_image), "")
    }

    #[test]
    fn our_image_is_known_under_any_registry_tag_or_digest() {
        assert!(
            ["paddock-agent", "mirror:5000/a/paddock-agent:0.0.1", "a/paddock-agent@sha256:00"]
                .into_iter()
                .all(is_named_like_ours)
        );
        assert!(!["paddock-agent/other:1", "my-paddock-agent:1"].into_iter().any(is_named_like_ours));
    }

    #[test]
    fn a_new_default_image_replaces_only_pods_that_have_not_started_and_a_change_of_spec_all() {
        let revision = |fields, image| pod(fields, image).unwrap().revision;
        let metadata = json!({"annotations": {REVISION: revision(json!({}), "agent:1")}});
        let replaced = |fields, image| {
            let wanted = revision(fields, image);
            [json!({"waiting": {}}), json!({"running": {}})].map(|state| {
                let status = json!({"containerStatuses": [{"name": "agent", "state": state}]});
                let pod = json!({"metadata": metadata, "spec": {"nodeName": "a"}, "status": status});
                outdates(&wanted, &Pod::read(&pod, "agent"))
            })
        };
        assert_eq!(replaced(json!({"maxReplicaCount": 3, "ip": ["10.0.0.1"]}), "agent:1"), [false, false]);
        assert_eq!(replaced(json!({}), "agent:2"), [true, false]);
        assert_eq!(replaced(json!({"capabilities": {"java": "17"}}), "agent:1"), [true, true]);
    }

    #[test]
    fn an_image_built_on_ours_can_be_kept_from_the_token_and_trust_comes_first() {
        let fields = json!({"agentImage": "ours-plus-tools", "builtin": {"isolateToken": true}, "caCertRef": "ca"});
        let spec = pod(fields, "agent:1").unwrap().object["spec"].clone();
        assert_eq!(items(&spec["initContainers"]).map(|it| &it["name"]).collect::<Vec<_>>(), ["trust", "register"]);
        assert_eq!(spec["initContainers"][1]["volumeMounts"], spec["containers"][0]["volumeMounts"]);
        assert_eq!(spec["containers"][0]["args"], json!(["run", "--once"]));
        assert!(
            !spec["containers"].to_string().contains("secretKeyRef")
                && spec.to_string().contains("Linux $$(AZP_TOKEN)")
        );
    }

    #[test]
    fn a_teams_variables_are_capabilities_unless_they_are_hidden() {
        let env = json!([
            {"name": "MAVEN", "value": "3"}, {"name": "AZP_TOKEN", "value": "s3cret"},
            {"name": "https_proxy", "value": "s3cret"}, {"name": "KEY", "value": "s3cret"}, {"name": "VSO_AGENT_IGNORE", "value": "KEY"},
        ]);
        let capabilities =
            pod(json!({"env": env, "capabilities": {"Agent.OSArchitecture": "ARM64"}}), "a").unwrap().capabilities;
        assert!(capabilities.meet(&["maven -equals 3".into(), "Agent.OSArchitecture -equals ARM64".into()]));
        assert!(capabilities.iter().all(|(_, value)| value != "s3cret"));
    }

    #[test]
    fn what_would_lose_agents_or_the_token_is_refused() {
        for (fields, field) in [
            (json!({"env": [{"name": "AZP_AGENT_NAME", "value": "one"}]}), "spec.env"),
            (json!({"caCertRef": "token"}), "spec.caCertRef"),
            (json!({"config": {"poolName": " "}}), "spec.config.poolName"),
            (json!({"config": {"url": "dev.azure.com/example"}}), "spec.config.url"),
        ] {
            assert_eq!(pod(fields, "a").unwrap_err().field, field);
        }
    }

    #[test]
    fn the_hook_waits_for_a_job_that_arrives_late_and_then_for_quiet() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("7")).unwrap();
        let clock =
            "now=0; sleep() { now=$((now + 1)); case $now in 9) echo Agent.Worker;; *) echo sh;; esac >7/comm; }";
        let script = format!("{clock}; {}; echo $now", WAIT_UNTIL_QUIET.replace("/proc/", ""));
        let output = std::process::Command::new("sh").args(["-c", &script]).current_dir(&folder).output().unwrap();
        assert_eq!(output.stdout, b"24\n");
    }
}
