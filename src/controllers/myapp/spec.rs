//! A MyApp's spec, checked, and the pod that it stands for.

use serde_json::{Value, json};

use super::{KIND, LABEL};
use crate::api::items;
use crate::api::myapp::{LONGEST_NAME, MOST_REPLICAS, MyAppSpec};
use crate::runtime::podset::{Pod, literal};
use crate::runtime::{Meta, Problem, digest};

const CONTAINER: &str = "app";

#[derive(Debug)]
pub struct Spec {
    pub replicas: usize,
    pub image: String,
    /// As it was written.
    pub command: Option<String>,
    words: Vec<String>,
}

impl Spec {
    /// The CRD refuses most of this, but not in objects that were stored before it was installed.
    pub fn parse(object: &Value) -> Result<Self, Problem> {
        let invalid = |message| Problem::stalled("InvalidSpec", message);
        if object["metadata"]["name"].as_str().is_some_and(|name| name.len() > LONGEST_NAME) {
            return Err(invalid(format!("metadata.name is longer than {LONGEST_NAME} characters; create it anew")));
        }
        let spec = object.get("spec").filter(|spec| !spec.is_null()).cloned().unwrap_or_else(|| json!({}));
        let MyAppSpec { replica, image, command } =
            serde_path_to_error::deserialize(spec).map_err(|error| invalid(format!("spec.{error}")))?;
        let replicas = usize::try_from(replica).ok().filter(|_| replica <= MOST_REPLICAS);
        let replicas = replicas.ok_or_else(|| invalid(format!("spec.replica must be from 0 to {MOST_REPLICAS}")))?;
        let image = image.unwrap_or_default().trim().to_owned();
        if image.is_empty() {
            return Err(Problem::stalled("ImageNotSet", "spec.image is empty; name the image to run"));
        }
        let words = shell_words::split(&command.as_deref().unwrap_or_default().replace("\r\n", "\n"))
            .map_err(|_| Problem::stalled("InvalidCommand", "spec.command has a quote that is never closed"))?;
        Ok(Self { replicas, image, command, words })
    }

    pub fn revision(&self) -> String {
        revision(&json!(self.image), &json!(self.words))
    }

    pub fn pod(&self, owner: &Meta) -> Value {
        let mut container = json!({"name": CONTAINER, "image": self.image});
        if !self.words.is_empty() {
            container["args"] = self.words.iter().map(|word| literal(word)).collect();
        }
        json!({
            "metadata": {"labels": {LABEL: owner.key.name}, "ownerReferences": [owner.controller_reference(&KIND)]},
            "spec": {"restartPolicy": "Never", "containers": [container]},
        })
    }
}

/// A pod that someone else made is judged by its image and arguments.
pub fn read_pod(object: &Value) -> Pod {
    let containers = &object["spec"]["containers"];
    let main = items(containers).find(|container| container["name"] == CONTAINER);
    let main = main.unwrap_or(&containers[0]);
    let mut pod = Pod::read(object, main["name"].as_str().unwrap_or_default());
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
        spec.pod(&Meta::default())["spec"]["containers"][0]["args"].clone()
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
            assert_eq!(Spec::parse(&json!({"spec": spec})).unwrap_err().reason, reason, "{spec}");
        }
    }

    #[test]
    fn the_revision_never_changes_between_releases() {
        let spec = Spec::parse(&json!({"spec": {"image": "busybox", "command": "sleep 9"}})).unwrap();
        assert_eq!(spec.revision(), digest(r#"["busybox",["sleep","9"]]"#));
    }
}
