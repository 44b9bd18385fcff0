//! The template that both scalers start from.

use k8s_openapi::api::core::v1::{Container, ExecAction, Lifecycle, LifecycleHandler, PodSpec, PodTemplateSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::gateway::Gateway;
use super::proxy_variables::ProxyVariables;
use super::template::PodTemplate;
use super::{cache, environment, folders, restricted, trust};
use crate::api::names::AGENT_CONTAINER;
use crate::controllers::cdtarget::proxy::ProxySettings;
use crate::controllers::cdtarget::target::{AgentSpec, GRACE_SECONDS, NamedPool, ValidTarget};

/// SIGTERM cancels a job, so it is held back while the job's process exists.
const WAIT_FOR_JOB: &str = "while grep -qsx Agent.Worker /proc/[0-9]*/comm; do sleep 2; done";
/// Azure DevOps may already be sending a job to an agent whose pod is evicted. The wait is long enough for the operator
/// to disable the agent and for such a job to arrive. Once the operator knows that there is no job, it cuts the wait
/// short.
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
    pub proxy: Option<&'a ProxySettings>,
    pub gateway: Option<Gateway<'a>>,
    pub format: Format,
}

/// An upgrade of paddock must not restart any agent. So a release's additions go only into pods that are being created
/// anyway.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    /// As release 0.1.0 made it.
    Original,
    /// With a security context, one spelling of the proxy in every container, DER and Java certificates, and writable
    /// folders around the team's volumes.
    Current,
}

impl Inputs<'_> {
    /// The inputs for a digest that changes only when the team changes the pod.
    pub fn for_digest(self) -> Self {
        Self { default_image: "", format: Format::Original, ..self }
    }

    fn proxy_variables(&self) -> Option<ProxyVariables<'_>> {
        Some(ProxyVariables { secret: self.spec.proxy_secret.as_ref()?, settings: self.proxy })
    }
}

#[derive(Clone, Copy)]
pub enum Lifetime<'a> {
    /// It runs job after job, in a Deployment.
    Reused,
    /// It runs one job of this pool.
    SingleUse(&'a NamedPool),
}

pub fn template(inputs: Inputs, lifetime: Lifetime) -> PodTemplate {
    let (spec, is_current) = (inputs.spec, inputs.format == Format::Current);
    let mut template = PodTemplate::new(base(inputs, lifetime));
    template.merge(&spec.pod_fields);
    let finished = |template: &PodTemplate| {
        let mut finished = template.clone();
        finished.merge(&spec.pod_template);
        finished
    };
    // Another image may need root, or have a user that the kubelet cannot tell from root.
    if is_current && spec.image.is_none() {
        let context = Some(finished(&template)).filter(|it| it.agent_image() == inputs.default_image);
        let security_context = context.as_ref().and_then(restricted::security_context);
        let agent = Container { name: AGENT_CONTAINER.into(), security_context, ..Default::default() };
        template.merge_spec(PodSpec { containers: vec![agent], ..Default::default() });
    }
    if let Some(gateway) = inputs.gateway.filter(|_| is_current) {
        let finished = finished(&template);
        gateway.wait_for_fence(&mut template, finished.agent());
    }
    if let Some(secret) = &spec.ca_secret {
        let script = if is_current { trust::script() } else { trust::original_script() };
        let finished = finished(&template);
        trust::add(&mut template, secret, script, finished.agent());
    }
    spec.cache.iter().for_each(|volume| cache::add(&mut template, volume));
    template.merge(&spec.pod_template);
    if let Some(gateway) = inputs.gateway {
        gateway.become_name_server(&mut template, &inputs.target.key().namespace);
    }
    if is_current {
        amend(&mut template, inputs);
    }
    environment::hide_secrets(&mut template);
    template
}

/// The additions that depend on the team's own template.
fn amend(template: &mut PodTemplate, inputs: Inputs) {
    if let Some(proxy) = inputs.proxy_variables() {
        proxy.add_to_sidecars(template, inputs.spec);
    }
    if inputs.spec.ca_secret.is_some() {
        trust::tell_java(template);
    }
    if inputs.spec.isolate_token == Some(true) || template.has_shipped_image(inputs.default_image) {
        folders::add(template);
    }
}

fn base(inputs: Inputs, lifetime: Lifetime) -> PodTemplateSpec {
    let Inputs { target, spec, default_image, .. } = inputs;
    let proxy = inputs.proxy_variables().map(|proxy| match inputs.format {
        Format::Original => proxy.original(spec),
        Format::Current => proxy.for_agent(spec),
    });
    let mut variables = environment::variables(target, spec, proxy.unwrap_or_default());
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

    use super::*;
    use crate::controllers::cdtarget::secrets::TOKEN_KEY;
    use crate::controllers::cdtarget::testing::target;

    fn pod(fields: Value) -> Value {
        let target = &target(fields);
        let spec = target.agents.as_ref().unwrap();
        let inputs = Inputs {
            target,
            spec,
            default_image: "agent:1",
            settings: "",
            proxy: None,
            gateway: None,
            format: Format::Current,
        };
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
        assert_eq!(
            pod["spec"]["initContainers"][0]["securityContext"],
            pod["spec"]["containers"][0]["securityContext"]
        );
        assert_eq!(pod["spec"]["containers"][0]["lifecycle"].get("postStart"), None);
    }

    #[test]
    fn java_is_told_of_the_certificates_beside_the_teams_own_options() {
        let options =
            |env| variables(&pod(json!({"caCertRef": "ca", "env": env})), "JAVA_TOOL_OPTIONS")[0]["value"].take();
        let ours = "-Djavax.net.ssl.trustStore=/var/run/paddock-trust/cacerts";
        assert_eq!(options(json!([])), ours);
        assert_eq!(options(json!([{"name": "JAVA_TOOL_OPTIONS", "value": "-Xmx1g"}])), format!("{ours} -Xmx1g"));
    }

    #[test]
    fn only_the_default_image_is_restricted_and_only_where_the_team_has_not_decided() {
        let context = |fields| pod(fields)["spec"]["containers"][0]["securityContext"].take();
        let agents = |agent: Value| json!({"podTemplate": {"spec": {"containers": [agent]}}});
        let restricted = json!({
            "runAsNonRoot": true, "allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]},
            "seccompProfile": {"type": "RuntimeDefault"},
        });
        assert_eq!(context(json!({})), restricted);
        let unconfined = json!({"securityContext": {"seccompProfile": {"type": "Unconfined"}}});
        assert_eq!(context(json!({"podTemplate": {"spec": unconfined}})).get("seccompProfile"), None);
        let privileged = json!({"privileged": true});
        assert_eq!(context(agents(json!({"name": "agent", "securityContext": privileged}))), privileged);
        let as_root = json!({"podTemplate": {"spec": {"securityContext": {"runAsUser": 0}}}});
        for fields in [json!({"agentImage": "own"}), agents(json!({"name": "agent", "image": "own"})), as_root] {
            assert_eq!(context(fields), Value::Null);
        }
    }

    #[test]
    fn the_folders_above_a_teams_volume_stay_writable() {
        let added = |paths: &[&str]| {
            let mounts: Vec<_> = paths.iter().map(|path| json!({"name": "own", "mountPath": path})).collect();
            let pod =
                pod(json!({"podTemplate": {"spec": {"containers": [{"name": "agent", "volumeMounts": mounts}]}}}));
            let mounts = pod["spec"]["containers"][0]["volumeMounts"].as_array().unwrap()[paths.len()..].iter();
            mounts.map(|mount| mount["mountPath"].as_str().unwrap().to_owned()).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(added(&["/azp/agent/_work/_tool/", "/azp/.m2/repository"]), "/azp/.m2 /azp/agent /azp/agent/_work");
        assert_eq!(
            added(&["/azp/agent/_work", "/azp/agent/_work/a/b", "/azp/agent/externals/node"]),
            "/azp/agent /azp/agent/externals"
        );
        assert_eq!(added(&["/cache/a/b", "/azpx/a/b", "/azp/cache"]), "");
    }

    #[test]
    fn sidecars_get_the_proxy_and_our_own_init_container_does_not() {
        let sidecars = json!({"containers": [{"name": "docker", "image": "a"}], "initContainers": [{"name": "fetch", "image": "b"}]});
        let pod = pod(json!({"proxyRef": "proxy", "caCertRef": "ca", "podTemplate": {"spec": sidecars}}));
        let has_proxy = |list: &str, index: usize| pod["spec"][list][index]["env"].to_string().contains("https_proxy");
        assert_eq!(
            [has_proxy("containers", 1), has_proxy("initContainers", 1), has_proxy("initContainers", 0)],
            [true, true, false]
        );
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
