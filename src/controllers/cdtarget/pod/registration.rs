//! Hides the token from jobs, by registering the agent in a separate container.

use k8s_openapi::api::core::v1::{Container, PodSpec, Volume, VolumeMount};

use super::agent::Inputs;
use super::template::PodTemplate;
use super::variable::plain;
use crate::api::InvalidField;
use crate::api::names::AGENT_CONTAINER;
use crate::controllers::cdtarget::secrets::TOKEN_KEY;
use crate::controllers::cdtarget::target::{AGENT_HOME, REGISTER_CONTAINER};
use crate::scaler::CACHE_VOLUME;

const HOME_VOLUME: &str = "paddock-agent";
/// Has the image's entry point fail if the agent has saved the token where a job could read it.
const REFUSE_SAVED_TOKEN: &str = "PADDOCK_REFUSE_SAVED_TOKEN";

/// Moves registration into an init container if the pod's image supports that, and returns whether it did.
pub fn isolate_token(template: &mut PodTemplate, inputs: Inputs) -> Result<bool, InvalidField> {
    const CURE: &str = "use paddock's image, or one built on it with spec.builtin.isolateToken: true";
    let spec = inputs.spec;
    if !spec.isolate_token.unwrap_or(template.has_shipped_image(inputs.default_image)) {
        let (field, danger) = match (spec.has_workload_identity, &spec.cache) {
            (true, _) => ("spec.workloadIdentity", "jobs could read the access token"),
            (_, Some(_)) => (
                "spec.builtin.cache",
                "files that one job leaves in the cache could steal the token from the next agent",
            ),
            (false, None) => return Ok(false),
        };
        return Err(InvalidField::new(field, format!("{danger}; {CURE}")));
    }
    if spec.ca_secret.as_ref() == Some(&spec.token_secret) {
        let reason = "jobs can read all of this Secret, and it holds the token; give the certificates their own";
        return Err(InvalidField::new("spec.caCertRef", reason));
    }
    register_apart(template);
    if spec.has_workload_identity {
        let env = Some(vec![plain(REFUSE_SAVED_TOKEN, "true".into())]);
        let register = Container { name: REGISTER_CONTAINER.into(), env, ..Default::default() };
        template.merge_spec(PodSpec { init_containers: Some(vec![register]), ..Default::default() });
    }
    Ok(true)
}

/// Registers in an init container, which alone has the token and has ended before any job starts.
fn register_apart(template: &mut PodTemplate) {
    const INHERITED: [&str; 8] =
        ["image", "imagePullPolicy", "command", "env", "envFrom", "resources", "securityContext", "volumeMounts"];
    let volume = Volume { name: HOME_VOLUME.into(), empty_dir: Some(Default::default()), ..Default::default() };
    let mount = VolumeMount { name: HOME_VOLUME.into(), mount_path: AGENT_HOME.into(), ..Default::default() };
    let agent = Container { name: AGENT_CONTAINER.into(), volume_mounts: Some(vec![mount]), ..Default::default() };
    template.merge_spec(PodSpec { volumes: Some(vec![volume]), containers: vec![agent], ..Default::default() });

    let register =
        Container { name: REGISTER_CONTAINER.into(), args: Some(vec!["register".into()]), ..Default::default() };
    template.add_init_container(register, &template.agent().clone(), &INHERITED);
    template.unmount_from_init_container(REGISTER_CONTAINER, CACHE_VOLUME);
    template.remove_agent_variable(TOKEN_KEY);
    template.edit_agent_arguments(|arguments| arguments.insert(0, "run".into()));
}
