//! The agents' settings and their pod.

use serde_json::{Value, json};

use super::secrets::{PROXY_KEYS, TOKEN_KEY};
use super::target::{Invalid, OUR_PREFIX, Target, check_label, given};
use crate::api::items;
use crate::runtime::Kind;
use crate::runtime::podset::literal;

/// Azure Pipelines gives a job 60 minutes by default, and 5 more to unwind when it is cancelled.
pub const GRACE_SECONDS: u32 = 65 * 60;
const AGENT_NAME_LIMIT: usize = 64;
const CA_FOLDER: &str = "/usr/local/share/ca-certificates";
const TRUST_FOLDER: &str = "/var/run/paddock-trust";
/// Multus adds interfaces that NetworkPolicies do not cover.
const OTHER_NETWORKS: [&str; 2] = ["k8s.v1.cni.cncf.io/networks", "v1.multus-cni.io/default-network"];

/// SIGTERM cancels a job, so it is held back while the job's process exists.
pub const WAIT_FOR_JOB: &str = "while grep -qsx Agent.Worker /proc/[0-9]*/comm; do sleep 2; done";

pub fn config_map(target: Target) -> Value {
    let config = target.spec.config.clone().unwrap_or_default();
    let mut object = target.object(&Kind::CONFIG_MAP, &target.config_key());
    object["data"] = json!({
        // KEDA fails on a trailing slash.
        "AZP_URL": config.url.trim().trim_end_matches('/'),
        "AZP_POOL": config.pool_name,
        "AZP_WORK": config.work_dir.unwrap_or_default(),
        "AZP_AGENT_NAME": config.agent_name.unwrap_or_default(),
        "AGENT_MTU_VALUE": config.mtu_value.unwrap_or_default(),
    });
    object
}

/// The pod template, with the team's own merged in. The container `agent` comes first, where KEDA looks.
pub fn template(target: Target, default_image: &str) -> Result<Value, Invalid> {
    let spec = target.spec;
    let own = spec.pod_template.as_ref().unwrap_or(&Value::Null);
    check_stays_fenced(target, own)?;
    let mut labels = target.team_labels();
    labels.append(&mut target.own_label());
    let mut template = json!({
        "metadata": {"labels": labels},
        "spec": {
            "automountServiceAccountToken": false,
            "terminationGracePeriodSeconds": GRACE_SECONDS,
            "containers": [{
                "name": "agent",
                "image": given(&spec.agent_image).unwrap_or(default_image),
                "env": environment(target),
                "lifecycle": {"preStop": {"exec": {"command": ["/bin/sh", "-c", WAIT_FOR_JOB]}}},
            }],
        },
    });
    let from_fields = json!({"spec": {
        "containers": [{"name": "agent", "env": spec.env, "resources": spec.agent_resources}],
        "imagePullSecrets": spec.image_pull_secrets,
        "dnsPolicy": given(&spec.dns_policy),
        "dnsConfig": spec.dns_config,
    }});
    merge(&mut template, &from_fields, "");
    if let Some(secret) = given(&spec.ca_cert_ref) {
        let mut agent = template["spec"]["containers"][0].clone();
        let named = items(&own["spec"]["containers"]).find(|it| it["name"] == "agent");
        merge(&mut agent, named.unwrap_or(&Value::Null), "");
        merge(&mut template, &trust(secret, &agent), "");
    }
    merge(&mut template, own, "");
    hide_secrets(&mut template["spec"]["containers"][0]);
    Ok(template)
}

/// The agent publishes its variables to Azure DevOps as capabilities, except those that this one names.
fn hide_secrets(agent: &mut Value) {
    const HIDDEN: &str = "VSO_AGENT_IGNORE";
    let variables = || items(&agent["env"]);
    let is_secret = |variable: &&Value| {
        // A proxy's URL may hold a password.
        let name = variable["name"].as_str().unwrap_or_default().to_uppercase();
        name == TOKEN_KEY || PROXY_KEYS.contains(&&*name) || variable["valueFrom"]["secretKeyRef"].is_object()
    };
    let teams = variables().filter(|variable| variable["name"] == HIDDEN).map(|variable| &variable["value"]);
    let names: Vec<_> =
        variables().filter(is_secret).map(|it| &it["name"]).chain(teams).filter_map(Value::as_str).collect();
    let addition = json!({"env": [{"name": HIDDEN, "value": names.join(",")}]});
    merge(agent, &addition, "");
}

fn check_stays_fenced(target: Target, own: &Value) -> Result<(), Invalid> {
    const ESCAPES: &str = "it would escape the NetworkPolicies; remove it";
    let field = |path: &str| format!("spec.podTemplate.{path}");
    let is_object = |value: &Value| value.is_object() || value.is_null();
    let parts = ["", "/metadata", "/metadata/labels", "/metadata/annotations", "/spec"];
    if let Some(part) = parts.iter().find(|part| own.pointer(part).is_some_and(|value| !is_object(value))) {
        return Err(Invalid::new(format!("spec.podTemplate{}", part.replace('/', ".")), "it must be a map"));
    }
    for list in ["containers", "initContainers", "volumes"] {
        let is_named = |items: &Vec<Value>| items.iter().all(|item| item["name"].is_string());
        if !own["spec"][list].is_null() && !own["spec"][list].as_array().is_some_and(is_named) {
            return Err(Invalid::new(field(&format!("spec.{list}")), "it must be a list whose items each have a name"));
        }
    }
    // Merging anything else over our own items would drop them.
    for (index, container) in items(&own["spec"]["containers"]).enumerate() {
        let is_no_list = |list: &&str| !container[list].is_null() && !container[list].is_array();
        if let Some(list) = ["env", "volumeMounts", "args"].into_iter().find(is_no_list) {
            return Err(Invalid::new(field(&format!("spec.containers[{index}].{list}")), "it must be a list"));
        }
    }
    if !matches!(own["spec"]["hostNetwork"], Value::Null | Value::Bool(false)) {
        return Err(Invalid::new(field("spec.hostNetwork"), ESCAPES));
    }
    for (key, value) in own["metadata"]["labels"].as_object().into_iter().flatten() {
        let value = value.as_str().unwrap_or_default();
        check_label(key, value).map_err(|reason| Invalid::new(field("metadata.labels"), reason))?;
        if target.spec.additional_selector.get(key).is_some_and(|selected| selected != value) {
            return Err(Invalid::new(
                field("metadata.labels"),
                format!("{key:?} is set by additionalSelector; remove it here"),
            ));
        }
    }
    for (key, _) in own["metadata"]["annotations"].as_object().into_iter().flatten() {
        let reason = if OTHER_NETWORKS.contains(&key.as_str()) { ESCAPES } else { "it is paddock's; remove it" };
        if OTHER_NETWORKS.contains(&key.as_str()) || key.starts_with(OUR_PREFIX) {
            return Err(Invalid::new(field("metadata.annotations"), format!("{key:?}: {reason}")));
        }
    }
    Ok(())
}

fn environment(target: Target) -> Vec<Value> {
    let (spec, config_map) = (target.spec, target.config_key().name);
    let setting = |name: &str, key: &str| json!({"name": name, "valueFrom": {"configMapKeyRef": {"name": config_map, "key": key}}});
    let mut variables = ["AZP_URL", "AZP_POOL", "AZP_WORK", "AGENT_MTU_VALUE"].map(|key| setting(key, key)).to_vec();
    let config = spec.config.as_ref();
    match config.and_then(|config| given(&config.agent_name)) {
        Some(prefix) => variables.extend(unique_name(prefix, &target.key.name)),
        None => variables.push(setting("AZP_AGENT_NAME", "AZP_AGENT_NAME")),
    }
    if config.and_then(|config| given(&config.mtu_value)).is_some() {
        // The name that the agent itself reads.
        variables.push(setting("AGENT_DOCKER_MTU_VALUE", "AGENT_MTU_VALUE"));
    }
    variables.push(
        json!({"name": TOKEN_KEY, "valueFrom": {"secretKeyRef": {"name": spec.token_ref.trim(), "key": TOKEN_KEY}}}),
    );
    if let Some(secret) = given(&spec.proxy_ref) {
        let is_teams = |name: &str| spec.env.iter().any(|variable| variable["name"] == name);
        // The agent reads only the lower-case names. They must not undo an upper-case one that the team sets.
        let twins = ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"].into_iter().filter(|key| !is_teams(key));
        for (name, key) in
            PROXY_KEYS.map(|key| (key.to_owned(), key)).into_iter().chain(twins.map(|key| (key.to_lowercase(), key)))
        {
            variables.push(
                json!({"name": name, "valueFrom": {"secretKeyRef": {"name": secret, "key": key, "optional": true}}}),
            );
        }
    }
    if given(&spec.ca_cert_ref).is_some() {
        let readers =
            ["SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"];
        variables.extend(readers.map(|name| json!({"name": name, "value": format!("{TRUST_FOLDER}/bundle.crt")})));
    }
    for (name, value) in spec.capabilities.iter().filter(|(name, _)| !name.to_lowercase().starts_with("agent.")) {
        if variables.iter().all(|variable| variable["name"] != *name) {
            variables.push(json!({"name": name, "value": literal(value)}));
        }
    }
    variables
}

/// Agents with one name take each other's registration, so the pod's name follows the prefix, or its UID
/// where the name would be too long.
fn unique_name(prefix: &str, deployment: &str) -> [Value; 2] {
    const POD_SUFFIX: usize = "-0123456789-abcde".len();
    const UID: usize = 36;
    let (prefix, field) = match prefix.len() + 1 + deployment.len() + POD_SUFFIX <= AGENT_NAME_LIMIT {
        true => (prefix, "metadata.name"),
        false => (&prefix[..prefix.floor_char_boundary(AGENT_NAME_LIMIT - 1 - UID)], "metadata.uid"),
    };
    [
        json!({"name": "PADDOCK_POD", "valueFrom": {"fieldRef": {"fieldPath": field}}}),
        json!({"name": "AZP_AGENT_NAME", "value": format!("{}-$(PADDOCK_POD)", prefix.replace('$', "$$"))}),
    ]
}

/// Joins the image's authorities and the team's in one file before the agent starts, as any user. OpenSSL skips a
/// certificate that follows a byte order mark in mid-file, so those go.
fn trust(secret: &str, agent: &Value) -> Value {
    let script = format!(
        "for file in /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt {CA_FOLDER}/*; do \
         if [ -f \"$file\" ]; then LC_ALL=C tr -d '\\357\\273\\277' <\"$file\"; echo; fi; done >{TRUST_FOLDER}/bundle.crt"
    );
    let mounts = json!([
        {"name": "ca-certificates", "mountPath": CA_FOLDER, "readOnly": true},
        {"name": "paddock-trust", "mountPath": TRUST_FOLDER},
    ]);
    json!({"spec": {
        "volumes": [
            {"name": "ca-certificates", "secret": {"secretName": secret, "optional": true}},
            {"name": "paddock-trust", "emptyDir": {}},
        ],
        // It passes the same quota and Pod Security level as the agent.
        "initContainers": [{
            "name": "trust", "command": ["/bin/sh", "-c", script], "volumeMounts": mounts,
            "image": agent["image"], "imagePullPolicy": agent["imagePullPolicy"],
            "resources": agent["resources"], "securityContext": agent["securityContext"],
        }],
        "containers": [{"name": "agent", "volumeMounts": mounts}],
    }})
}

/// Like kubectl's strategic merge: maps merge, named lists merge by name, and anything else is replaced.
/// An empty key changes nothing.
pub fn merge(base: &mut Value, addition: &Value, field: &str) {
    let identity = match field {
        "containers" | "initContainers" | "volumes" | "env" | "imagePullSecrets" => Some("name"),
        "volumeMounts" => Some("mountPath"),
        _ => None,
    };
    match (addition, identity) {
        (Value::Null, _) => {}
        (Value::Object(fields), _) => {
            // A hook has one action.
            if !base.is_object() || field == "preStop" {
                *base = json!({});
            }
            fields
                .iter()
                .filter(|(_, value)| !value.is_null())
                .for_each(|(name, value)| merge(&mut base[name], value, name));
        }
        (Value::Array(items), Some(identity)) => {
            let mut merged = base.as_array_mut().map(std::mem::take).unwrap_or_default();
            for item in items {
                let place = merged.iter().position(|old| old[identity] == item[identity]);
                match place {
                    Some(place) if field.ends_with("ontainers") => merge(&mut merged[place], item, ""),
                    // A variable or a volume has one source. A variable may refer to any that come before it.
                    _ => {
                        place.map(|place| merged.remove(place));
                        let mut whole = Value::Null;
                        merge(&mut whole, item, "");
                        merged.push(whole);
                    }
                }
            }
            *base = merged.into();
        }
        _ => *base = addition.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::Key;

    fn pod(fields: Value) -> Result<Value, Invalid> {
        let mut spec = json!({"additionalSelector": {"app": "a"}, "tokenRef": "token"});
        merge(&mut spec, &fields, "");
        template(Target { key: &Key::new("team", "web"), spec: &serde_json::from_value(spec).unwrap() }, "agent:1")
    }

    fn variables(pod: &Value, name: &str) -> Vec<Value> {
        pod["spec"]["containers"][0]["env"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["name"] == name)
            .cloned()
            .collect()
    }

    #[test]
    fn with_a_proxy_each_variable_appears_once_and_the_teams_wins() {
        let own = json!([{"name": "AZP_POOL", "value": "mine"}, {"name": "NO_PROXY", "value": "x"}]);
        let pod = pod(json!({"proxyRef": "proxy", "env": own})).unwrap();
        assert_eq!([variables(&pod, "AZP_POOL"), variables(&pod, "NO_PROXY")].concat(), *own.as_array().unwrap());
        assert_eq!(
            [TOKEN_KEY, "HTTPS_PROXY", "https_proxy", "no_proxy"].map(|name| variables(&pod, name).len()),
            [1, 1, 1, 0]
        );
    }

    #[test]
    fn no_secret_variable_is_published_whatever_else_the_team_hides() {
        let own = json!([{"name": "VSO_AGENT_IGNORE", "value": "NOISE"}, {"name": "KEY", "valueFrom": {"secretKeyRef": {"key": "k"}}}]);
        assert_eq!(
            variables(&pod(json!({"env": own})).unwrap(), "VSO_AGENT_IGNORE")[0]["value"],
            "AZP_TOKEN,KEY,NOISE"
        );
    }

    #[test]
    fn agents_with_one_prefix_get_their_own_names() {
        let named = |prefix: &str| {
            let pod = pod(json!({"config": {"url": "u", "poolName": "p", "agentName": prefix}})).unwrap();
            let source = variables(&pod, "PADDOCK_POD")[0]["valueFrom"]["fieldRef"]["fieldPath"].clone();
            (variables(&pod, "AZP_AGENT_NAME")[0]["value"].clone(), source)
        };
        assert_eq!(named("$(AZP_TOKEN)"), (json!("$$(AZP_TOKEN)-$(PADDOCK_POD)"), json!("metadata.name")));
        assert_eq!(
            named(&"n".repeat(60)),
            (json!(format!("{}-$(PADDOCK_POD)", "n".repeat(27))), json!("metadata.uid"))
        );
    }

    #[test]
    fn trust_is_built_before_the_agent_starts_whatever_the_secret_is_called() {
        let hardened = json!({"spec": {"containers": [{"name": "agent", "securityContext": {"runAsNonRoot": true}}]}});
        let pod = pod(json!({"caCertRef": "ca.example.com", "podTemplate": hardened})).unwrap();
        assert_eq!(pod["spec"]["volumes"][0]["name"], "ca-certificates");
        assert_eq!(pod["spec"]["initContainers"][0]["securityContext"], json!({"runAsNonRoot": true}));
        assert_eq!(pod["spec"]["containers"][0]["lifecycle"].get("postStart"), None);

        let folder = tempfile::tempdir().unwrap();
        let place = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
        std::fs::create_dir(place("ca")).unwrap();
        std::fs::write(place("ca/one two.pem"), "\u{feff}ONE").unwrap();
        std::fs::write(place("ca/three.crt"), "THREE").unwrap();
        let script = pod["spec"]["initContainers"][0]["command"][2].as_str().unwrap();
        let script = script.replace(CA_FOLDER, &place("ca")).replace(TRUST_FOLDER, &place(""));
        assert!(std::process::Command::new("sh").args(["-c", &script]).status().unwrap().success());
        assert!(std::fs::read_to_string(place("bundle.crt")).unwrap().ends_with("ONE\nTHREE\n"));
        assert!(!std::fs::read_to_string(place("bundle.crt")).unwrap().contains('\u{feff}'));
    }

    #[test]
    fn a_stopping_agent_has_as_long_as_a_job_and_waits_for_it() {
        let pod = pod(json!({})).unwrap();
        assert_eq!(pod["spec"]["terminationGracePeriodSeconds"], 3900);
        let folder = tempfile::tempdir().unwrap();
        let process = folder.path().join("7");
        std::fs::create_dir(&process).unwrap();
        std::fs::write(process.join("comm"), "Agent.Worker\n").unwrap();
        let hook = pod["spec"]["containers"][0]["lifecycle"]["preStop"]["exec"]["command"][2].as_str().unwrap();
        // The job ends while the hook sleeps.
        let script = format!("sleep() {{ echo waited; echo sh >7/comm; }}; {}", hook.replace("/proc/", ""));
        let run =
            || std::process::Command::new("sh").args(["-c", &script]).current_dir(&folder).output().unwrap().stdout;
        assert_eq!((run(), run()), (b"waited\n".to_vec(), Vec::new()));
    }

    #[test]
    fn a_template_adds_to_the_pod_but_cannot_escape() {
        let sidecar = json!({"spec": {"containers": [{"name": "docker", "image": "d"}, {"name": "agent", "args": ["x"]}], "nodeSelector": null}});
        let merged = pod(json!({"podTemplate": sidecar})).unwrap();
        assert_eq!(
            (&merged["spec"]["containers"][0]["image"], &merged["spec"]["containers"][0]["args"]),
            (&json!("agent:1"), &json!(["x"]))
        );
        assert_eq!(merged["spec"]["containers"][1]["name"], "docker");
        assert_eq!(merged["spec"]["automountServiceAccountToken"], false);
        for escape in [
            json!({"spec": {"hostNetwork": true}}),
            json!({"spec": {"hostNetwork": "true"}}),
            json!({"metadata": {"labels": {"app": "other"}}}),
            json!({"metadata": {"labels": {"paddock/cdtarget": "other"}}}),
            json!({"metadata": {"labels": "none"}}),
            json!({"spec": {"containers": [{"name": "agent", "env": {"NAME": "value"}}]}}),
            json!({"metadata": {"annotations": {"k8s.v1.cni.cncf.io/networks": "lan"}}}),
        ] {
            assert!(pod(json!({"podTemplate": escape})).is_err(), "{escape}");
        }
    }
}
