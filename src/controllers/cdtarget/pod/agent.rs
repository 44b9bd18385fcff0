//! The template that both scalers start from.

use k8s_openapi::api::core::v1::{Container, ExecAction, Lifecycle, LifecycleHandler, PodSpec, PodTemplateSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::template::PodTemplate;
use super::{environment, trust};
use crate::controllers::cdtarget::target::{AgentSpec, GRACE_SECONDS, NamedPool, ValidTarget};
use crate::scaler::AGENT_CONTAINER;

/// SIGTERM cancels a job, so it is held back while the job's process exists.
const WAIT_FOR_JOB: &str = "while grep -qsx Agent.Worker /proc/[0-9]*/comm; do sleep 2; done";
/// A job may be on its way to an agent whose pod is evicted. The wait is long enough for the operator to disable the
/// agent and for such a job to arrive; once the operator knows that there is none, it cuts the wait short.
const WAIT_UNTIL_QUIET: &str = "quiet=0; while [ $quiet -lt 15 ]; do sleep 1; quiet=$((quiet + 1)); \
                                if grep -qsx Agent.Worker /proc/[0-9]*/comm; then quiet=0; fi; done";

/// The image of agents whose target names none. The install sets it.
pub fn default_image() -> String {
    std::env::var("RELATED_IMAGE_AGENT").unwrap_or_else(|_| concat!("paddock-agent:", env!("CARGO_PKG_VERSION")).into())
}

/// What a pod is made from.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub target: &'a ValidTarget,
    pub spec: &'a AgentSpec,
    pub default_image: &'a str,
    /// A digest of what the pod reads from its ConfigMap and Secrets.
    pub settings: &'a str,
}

#[derive(Clone, Copy)]
pub enum Lifetime<'a> {
    /// It runs job after job, in a Deployment.
    Reused,
    /// It runs one job of this pool.
    SingleUse(&'a NamedPool),
}

pub fn template(inputs: Inputs, lifetime: Lifetime) -> PodTemplate {
    let mut template = PodTemplate::new(base(inputs, lifetime));
    template.merge(&inputs.spec.pod_fields);
    if let Some(secret) = &inputs.spec.ca_secret {
        let mut finished = template.clone();
        finished.merge(&inputs.spec.pod_template);
        trust::add(&mut template, secret, finished.agent());
    }
    template.merge(&inputs.spec.pod_template);
    environment::hide_secrets(&mut template);
    template
}

fn base(inputs: Inputs, lifetime: Lifetime) -> PodTemplateSpec {
    let Inputs { target, spec, default_image, .. } = inputs;
    let mut variables = environment::variables(target, spec);
    let before_stopping = match lifetime {
        Lifetime::Reused => WAIT_FOR_JOB,
        Lifetime::SingleUse(pool) => {
            environment::bind_to_pool(&mut variables, pool);
            WAIT_UNTIL_QUIET
        }
    };
    let hook = ExecAction { command: Some(["/bin/sh", "-c", before_stopping].map(String::from).into()) };
    let agent = Container {
        name: AGENT_CONTAINER.into(),
        image: Some(spec.image.as_deref().unwrap_or(default_image).to_owned()),
        env: Some(variables),
        lifecycle: Some(Lifecycle {
            pre_stop: Some(LifecycleHandler { exec: Some(hook), ..Default::default() }),
            ..Default::default()
        }),
        ..Default::default()
    };
    PodTemplateSpec {
        metadata: Some(ObjectMeta { labels: Some(target.pod_labels()), ..Default::default() }),
        spec: Some(PodSpec {
            automount_service_account_token: Some(false),
            termination_grace_period_seconds: Some(GRACE_SECONDS.into()),
            containers: vec![agent],
            ..Default::default()
        }),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::trust::{CA_FOLDER, TRUST_FOLDER};
    use super::*;
    use crate::controllers::cdtarget::secrets::TOKEN_KEY;
    use crate::controllers::cdtarget::testing::target;

    fn pod(fields: Value) -> Value {
        let target = &target(fields);
        let inputs = Inputs { target, spec: target.agents.as_ref().unwrap(), default_image: "agent:1", settings: "" };
        template(inputs, Lifetime::Reused).into_json()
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
        let pod = pod(json!({"proxyRef": "proxy", "env": own}));
        assert_eq!([variables(&pod, "AZP_POOL"), variables(&pod, "NO_PROXY")].concat(), *own.as_array().unwrap());
        assert_eq!(
            [TOKEN_KEY, "HTTPS_PROXY", "https_proxy", "no_proxy"].map(|name| variables(&pod, name).len()),
            [1, 1, 1, 0]
        );
    }

    #[test]
    fn no_secret_variable_is_published_whatever_else_the_team_hides() {
        let own = json!([{"name": "VSO_AGENT_IGNORE", "value": "NOISE"}, {"name": "KEY", "valueFrom": {"secretKeyRef": {"key": "k"}}}]);
        assert_eq!(variables(&pod(json!({"env": own})), "VSO_AGENT_IGNORE")[0]["value"], "AZP_TOKEN,KEY,NOISE");
    }

    #[test]
    fn agents_with_one_prefix_get_their_own_names() {
        let named = |prefix: &str| {
            let pod = pod(json!({"config": {"url": "u", "poolName": "p", "agentName": prefix}}));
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
        let pod = pod(json!({"caCertRef": "ca.example.com", "podTemplate": hardened}));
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
        let pod = pod(json!({}));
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
    fn a_template_adds_to_the_pod() {
        let sidecar = json!({"spec": {"containers": [{"name": "docker", "image": "d"}, {"name": "agent", "args": ["x"]}], "nodeSelector": null}});
        let merged = pod(json!({"podTemplate": sidecar}));
        assert_eq!(
            (&merged["spec"]["containers"][0]["image"], &merged["spec"]["containers"][0]["args"]),
            (&json!("agent:1"), &json!(["x"]))
        );
        assert_eq!(merged["spec"]["containers"][1]["name"], "docker");
        assert_eq!(merged["spec"]["automountServiceAccountToken"], false);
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
