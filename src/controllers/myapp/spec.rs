//! A MyApp's validated spec, and the pod that it describes.

use k8s_openapi::api::core::v1::{Container, Pod, PodSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::myapp::{LONGEST_NAME, MOST_REPLICAS, MyAppSpec, MyAppStatus};
use crate::api::pod_template::{self, merge};
use crate::api::size::{LEFT_OUT, Size};
use crate::api::{InvalidField, items, parse_field};
use crate::runtime::podset::{PodSummary, literal};
use crate::runtime::{Key, Problem, digest};

/// On each pod, with its MyApp's name.
pub const LABEL: &str = "myapp";
const CONTAINER: &str = "app";
/// As much as Linux passes in one argument.
const LONGEST_COMMAND: usize = 128 << 10;
const MOST_WORDS: usize = 4096;
const LONGEST_IMAGE: usize = 1024;
const LARGEST_TEMPLATE: Size = Size { bytes: 128 << 10, values: 5000 };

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
    /// The `podTemplate`, if it sets anything. It is JSON text, which takes a fraction of the memory.
    template: Option<Box<str>>,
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
            return Err(invalid(
                "metadata.name",
                format!(" is longer than {LONGEST_NAME} characters; use a shorter name"),
            ));
        }
        let spec = object.get("spec").filter(|spec| !spec.is_null()).cloned().unwrap_or_else(|| json!({}));
        let refused = |it: InvalidField| invalid(&it.field, format!(": {}", it.reason));
        let MyAppSpec { replica, image, command, pod_template } =
            parse_field(&json!({"spec": spec}), "spec").map_err(refused)?;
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
        let template = checked_template(&pod_template.unwrap_or_default()).map_err(refused)?;
        Ok(Self { replicas, image, command, words, template })
    }

    pub fn revision(&self) -> String {
        let plain = revision(&json!(self.image), &json!(self.words));
        self.template.as_ref().map(|template| digest(format!("{plain}{template}"))).unwrap_or(plain)
    }

    /// The pod of the MyApp with this name.
    pub fn pod(&self, name: &str) -> Value {
        let args =
            Some(self.words.iter().map(|word| literal(word)).collect::<Vec<_>>()).filter(|args| !args.is_empty());
        let container =
            Container { name: CONTAINER.into(), image: Some(self.image.clone()), args, ..Default::default() };
        let mut pod = json!(Pod {
            metadata: ObjectMeta { labels: Some([(LABEL.to_owned(), name.to_owned())].into()), ..Default::default() },
            spec: Some(PodSpec {
                restart_policy: Some("Never".into()),
                containers: vec![container],
                ..Default::default()
            }),
            status: None,
        });
        if let Some(template) = &self.template {
            merge(&mut pod, &serde_json::from_str(template).unwrap_or_default(), "");
        }
        pod["metadata"]["labels"][LABEL] = name.into();
        pod
    }
}

fn checked_template(template: &Value) -> Result<Option<Box<str>>, InvalidField> {
    let text = template.to_string();
    if Size::of(&text).exceeds(LARGEST_TEMPLATE) || text.contains(LEFT_OUT) {
        return pod_template::invalid("", format!("it is past the limit of {LARGEST_TEMPLATE}; shorten it"));
    }
    pod_template::check(template, &[CONTAINER])?;
    if template["metadata"]["labels"].get(LABEL).is_some() {
        return pod_template::invalid(
            ".metadata.labels",
            format!("{LABEL:?} is how a MyApp finds its pods; remove it"),
        );
    }
    if template["spec"]["restartPolicy"].as_str().is_some_and(|policy| policy != "Never") {
        return pod_template::invalid(".spec.restartPolicy", "a pod that ends is replaced, not restarted; remove it");
    }
    for (path, own) in pod_template::containers(template).filter(|(_, it)| it["name"] == CONTAINER) {
        let set_elsewhere = [("image", "spec.image"), ("args", "spec.command")];
        if let Some((field, place)) = set_elsewhere.iter().find(|(field, _)| !own[field].is_null()) {
            return pod_template::invalid(&format!("{path}.{field}"), format!("give it in {place}"));
        }
    }
    let sets_anything = |part: &Value| part.as_object().is_some_and(|fields| !fields.is_empty());
    Ok((sets_anything(&template["metadata"]) || sets_anything(&template["spec"])).then(|| text.into()))
}

/// One of the pods that a MyApp would get.
pub fn render(key: &Key, object: &Value) -> Result<Value, InvalidSpec> {
    let mut pod = Spec::parse(object)?.pod(&key.name);
    pod["metadata"]["namespace"] = key.namespace.as_str().into();
    pod["metadata"]["generateName"] = format!("{}-", key.name).into();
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
        spec.pod("web")["spec"]["containers"][0]["args"].clone()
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

    fn with_template(template: Value) -> Result<Spec, InvalidSpec> {
        Spec::parse(&json!({"spec": {"image": "busybox", "command": "sleep 9", "podTemplate": template}}))
    }

    #[test]
    fn a_template_adds_to_the_pod_and_rolls_it_unless_it_is_empty() {
        let app = json!({"name": "app", "resources": {"limits": {"cpu": 1}}});
        let spec = with_template(json!({"spec": {"containers": [{"name": "proxy", "image": "p"}, app]}})).unwrap();
        let merged = json!({"name": "app", "image": "busybox", "args": ["sleep", "9"], "resources": app["resources"]});
        assert_eq!(spec.pod("web")["spec"]["containers"], json!([merged, {"name": "proxy", "image": "p"}]));
        let [absent, empty] = [Value::Null, json!({"spec": {}})].map(|it| with_template(it).unwrap().revision());
        assert!(absent == empty && absent != spec.revision());
    }

    #[test]
    fn a_template_that_would_lose_the_pods_or_belie_the_status_is_refused() {
        for (template, field) in [
            (json!({"metadata": {"labels": {"myapp": "other"}}}), ".metadata.labels"),
            (json!({"metadata": {"annotations": {"paddock/revision": "1"}}}), ".metadata.annotations"),
            (json!({"spec": {"restartPolicy": "Always"}}), ".spec.restartPolicy"),
            (json!({"spec": {"containers": [{"name": "app", "image": "other"}]}}), ".spec.containers[0].image"),
            (json!({"spec": {"containers": [{"name": "web", "env": []}]}}), ".spec.containers[0].image"),
            (json!({"spec": {"tolerations": vec![json!({}); 6000]}}), ""),
        ] {
            assert_eq!(with_template(template).unwrap_err().field, format!("spec.podTemplate{field}"));
        }
    }
}
