//! A MyApp's spec, checked, and the pod that it stands for.

use k8s_openapi::api::core::v1::{Container, Pod, PodSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::myapp::{LONGEST_NAME, MOST_REPLICAS, MyAppSpec, MyAppStatus};
use crate::api::{items, parse_field};
use crate::runtime::podset::{PodSummary, literal};
use crate::runtime::{Key, Problem, digest};

/// On each pod, with its MyApp's name.
pub const LABEL: &str = "myapp";
const CONTAINER: &str = "app";
/// As much as Linux passes in one argument.
const LONGEST_COMMAND: usize = 128 << 10;
const MOST_WORDS: usize = 4096;
const LONGEST_IMAGE: usize = 1024;

/// A MyApp as it is cached.
pub struct App {
    pub spec: Result<Spec, InvalidSpec>,
    pub status: MyAppStatus,
}

#[derive(Debug)]
pub struct InvalidSpec {
    /// The path of the field at fault.
    pub field: String,
    pub problem: Problem,
}

#[derive(Debug)]
pub struct Spec {
    pub replicas: usize,
    pub image: String,
    /// As it was written.
    pub command: Option<String>,
    words: Vec<String>,
}

impl App {
    pub fn read(object: &Value) -> Self {
        Self { spec: Spec::parse(object), status: MyAppStatus::deserialize(&object["status"]).unwrap_or_default() }
    }
}

impl InvalidSpec {
    /// `what` is the rest of a sentence that starts with the field.
    fn new(reason: &'static str, field: &str, what: &str) -> Self {
        Self { field: field.to_owned(), problem: Problem::stalled(reason, format!("{field}{what}")) }
    }
}

impl Spec {
    /// The CRD refuses most of this, but not in objects that were stored before it was installed.
    pub fn parse(object: &Value) -> Result<Self, InvalidSpec> {
        let invalid = |field: &str, what: String| InvalidSpec::new("InvalidSpec", field, &what);
        if object["metadata"]["name"].as_str().is_some_and(|name| name.len() > LONGEST_NAME) {
            return Err(invalid("metadata.name", format!(" is longer than {LONGEST_NAME} characters; create it anew")));
        }
        let spec = object.get("spec").filter(|spec| !spec.is_null()).cloned().unwrap_or_else(|| json!({}));
        let MyAppSpec { replica, image, command } =
            parse_field(&json!({"spec": spec}), "spec").map_err(|it| invalid(&it.field, format!(": {}", it.reason)))?;
        let replicas = usize::try_from(replica).ok().filter(|_| replica <= MOST_REPLICAS);
        let replicas =
            replicas.ok_or_else(|| invalid("spec.replica", format!(" must be from 0 to {MOST_REPLICAS}")))?;
        let image = image.unwrap_or_default().trim().to_owned();
        if image.is_empty() {
            return Err(InvalidSpec::new("ImageNotSet", "spec.image", " is empty; name the image to run"));
        }
        if image.len() > LONGEST_IMAGE {
            return Err(invalid("spec.image", format!(" is longer than {LONGEST_IMAGE} characters; name one image")));
        }
        let too_large = || {
            let limit = format!("{} KiB or {MOST_WORDS} words", LONGEST_COMMAND >> 10);
            InvalidSpec::new("InvalidCommand", "spec.command", &format!(" is over {limit}; put a script in the image"))
        };
        if command.as_ref().is_some_and(|command| command.len() > LONGEST_COMMAND) {
            return Err(too_large());
        }
        let words = shell_words::split(&command.as_deref().unwrap_or_default().replace("\r\n", "\n"))
            .map_err(|_| InvalidSpec::new("InvalidCommand", "spec.command", " has a quote that is never closed"))?;
        if words.len() > MOST_WORDS {
            return Err(too_large());
        }
        Ok(Self { replicas, image, command, words })
    }

    pub fn revision(&self) -> String {
        revision(&json!(self.image), &json!(self.words))
    }

    /// The pod of the MyApp with this name.
    pub fn pod(&self, name: &str) -> Pod {
        let args =
            Some(self.words.iter().map(|word| literal(word)).collect::<Vec<_>>()).filter(|args| !args.is_empty());
        let container =
            Container { name: CONTAINER.into(), image: Some(self.image.clone()), args, ..Default::default() };
        Pod {
            metadata: ObjectMeta { labels: Some([(LABEL.to_owned(), name.to_owned())].into()), ..Default::default() },
            spec: Some(PodSpec {
                restart_policy: Some("Never".into()),
                containers: vec![container],
                ..Default::default()
            }),
            status: None,
        }
    }
}

/// One of the pods that a MyApp would get.
pub fn render(key: &Key, object: &Value) -> Result<Pod, InvalidSpec> {
    let mut pod = Spec::parse(object)?.pod(&key.name);
    (pod.metadata.namespace, pod.metadata.generate_name) =
        (Some(key.namespace.clone()), Some(format!("{}-", key.name)));
    Ok(pod)
}

/// A pod that someone else made is judged by its image and arguments.
pub fn read_pod(object: &Value) -> PodSummary {
    let containers = &object["spec"]["containers"];
    let main = items(containers).find(|container| container["name"] == CONTAINER);
    let main = main.unwrap_or(&containers[0]);
    let mut pod = PodSummary::read(object, main["name"].as_str().unwrap_or_default());
    if pod.revision.is_none() && main["command"].is_null() {
        pod.revision = Some(revision(&main["image"], main.get("args").unwrap_or(&json!([]))));
    }
    pod
}

fn revision(image: &Value, args: &Value) -> String {
    digest(json!([image, args]).to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn args(command: Value) -> Value {
        let spec = Spec::parse(&json!({"spec": {"image": "busybox", "command": command}})).unwrap();
        json!(spec.pod("web"))["spec"]["containers"][0]["args"].clone()
    }

    #[test]
    fn a_command_is_split_as_a_shell_would_and_nothing_is_expanded() {
        assert_eq!(
            args(json!(r#"sh -c 'echo "a  b" *' $HOME ~ a\ b """#)),
            json!(["sh", "-c", "echo \"a  b\" *", "$HOME", "~", "a b", ""])
        );
        assert_eq!(args(json!("sleep \\\r\n  5\r\n")), json!(["sleep", "5"]));
    }

    #[test]
    fn no_command_means_no_arguments() {
        assert_eq!([args(json!(null)), args(json!("  "))], [Value::Null, Value::Null]);
    }

    #[test]
    fn each_unusable_spec_has_its_reason() {
        for (spec, reason) in [
            (json!(null), "ImageNotSet"),
            (json!({"image": "a", "command": "echo 'oops"}), "InvalidCommand"),
            (json!({"image": "a", "replica": -1}), "InvalidSpec"),
            (json!({"image": "a", "replica": 10_001}), "InvalidSpec"),
            (json!({"image": 5}), "InvalidSpec"),
        ] {
            assert_eq!(Spec::parse(&json!({"spec": spec})).unwrap_err().problem.reason, reason, "{spec}");
        }
    }

    #[test]
    fn the_revision_never_changes_between_releases() {
        let spec = Spec::parse(&json!({"spec": {"image": "busybox", "command": "sleep 9"}})).unwrap();
        assert_eq!(spec.revision(), digest(r#"["busybox",["sleep","9"]]"#));
    }
}
