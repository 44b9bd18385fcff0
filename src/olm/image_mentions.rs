//! Finds the images that a Deployment names, and replaces an image wherever text repeats it.

use serde_json::Value;

use super::{bundle::containers, names};
use crate::yaml::Node;

pub const RELATED_IMAGE_PREFIX: &str = "RELATED_IMAGE_";

/// An image that is named in a container's variables or arguments, and that the operator may therefore run.
pub struct Operand<'a> {
    pub image: &'a str,
    /// The variable or flag that holds it.
    pub name: &'a str,
    pub source: Node<'a>,
}

/// The images in the variables and arguments of a Deployment, or of a CSV's entry for one.
pub fn operands<'a>(deployment: &Node<'a>) -> Vec<Operand<'a>> {
    let mut found = Vec::new();
    for container in containers(deployment) {
        for variable in container.get("env").items() {
            let (name, source) = (variable.get("name").str(), variable.get("value"));
            found.push(Operand { image: source.str(), name, source });
        }
        let mut previous = "";
        for source in container.get("command").items().chain(container.get("args").items()) {
            let (name, image) = source.str().split_once('=').unwrap_or((previous, source.str()));
            previous = Some(source.str()).filter(|word| word.starts_with('-') && !word.contains('=')).unwrap_or("");
            found.push(Operand { image, name: name.trim_start_matches('-'), source });
        }
    }
    found.retain(Operand::is_image);
    found
}

impl Operand<'_> {
    /// `redis:6379` may be an address, so a value counts as an image only if it has a registry, or if the name of its
    /// variable or flag contains "image".
    fn is_image(&self) -> bool {
        let repository = repository(self.image);
        let has_registry = repository.split_once('/').is_some_and(|(host, _)| host.contains(['.', ':']));
        let is_called_one = self.name.to_ascii_lowercase().contains("image") && repository != "sha256";
        names::is_image(self.image)
            && (self.name.starts_with(RELATED_IMAGE_PREFIX)
                || repository != self.image && (has_registry || is_called_one))
    }
}

/// An image's name without its tag and digest.
pub fn repository(image: &str) -> &str {
    let name = image.split_once('@').map_or(image, |(name, _)| name);
    name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(name, |(repository, _)| repository)
}

pub fn has_digest(image: &str) -> bool {
    image.contains('@')
}

/// Replaces `old` in all text below `value`, wherever it is not a part of a longer name. An image with no tag, such as
/// `manager` or `example.com/team/widget`, may be a word or an address as well, and is left alone.
pub fn replace_everywhere(value: &mut Value, old: &str, new: &str) {
    match value {
        Value::String(text) if repository(old) != old && text.contains(old) => *text = replace_in_text(text, old, new),
        Value::Array(items) => items.iter_mut().for_each(|item| replace_everywhere(item, old, new)),
        Value::Object(fields) => fields.values_mut().for_each(|field| replace_everywhere(field, old, new)),
        _ => {}
    }
}

fn replace_in_text(text: &str, old: &str, new: &str) -> String {
    let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || "._-/@".contains(letter);
    let (mut out, mut copied) = (String::new(), 0);
    for (start, _) in text.match_indices(old) {
        let (before, after) = (&text[..start], &text[start + old.len()..]);
        // A full stop may follow at the end of a sentence, and a transport such as `docker://` may come before.
        if (!before.ends_with(is_in_name) || before.ends_with("docker://") || before.ends_with("oci://"))
            && !after.strip_prefix('.').unwrap_or(after).starts_with(is_in_name)
        {
            out.extend([&text[copied..start], new]);
            copied = start + old.len();
        }
    }
    out + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_is_replaced_as_a_whole_word_only() {
        for (text, wanted) in [
            ("--image=a.io/b:1", "--image=NEW"),
            (r#"{"one": "a.io/b:1", "two": "docker://a.io/b:1"}"#, r#"{"one": "NEW", "two": "docker://NEW"}"#),
            ("Runs a.io/b:1.", "Runs NEW."),
            (
                "a.io/b:1.2 a.io/b:10 mirror/a.io/b:1 a.io/b:1@sha256:0",
                "a.io/b:1.2 a.io/b:10 mirror/a.io/b:1 a.io/b:1@sha256:0",
            ),
        ] {
            assert_eq!(replace_in_text(text, "a.io/b:1", "NEW"), wanted);
        }
    }

    #[test]
    fn addresses_are_not_taken_for_images() {
        let deployment = "spec: {template: {spec: {containers: [{
            args: [--helper-image, 'helper:1', --listen=localhost:8080, '--stove=a.io/stove:2', --url=a.io:443/path],
            env: [{name: CACHE, value: 'redis:6379'}, {name: CACHE_IMAGE, value: 'redis:7'}, {name: IMAGE_TAG, value: v1}]}]}}}";
        let document = crate::yaml::parse("", deployment).unwrap().remove(0);
        let found: Vec<_> = operands(&document.root()).iter().map(|operand| (operand.name, operand.image)).collect();
        assert_eq!(found, [("CACHE_IMAGE", "redis:7"), ("helper-image", "helper:1"), ("stove", "a.io/stove:2")]);
    }
}
