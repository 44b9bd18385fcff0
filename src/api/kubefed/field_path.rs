//! The paths by which field rules name parts of an object: JSON pointers, in which `*` is any key or item.

use std::fmt;
use std::str::FromStr;

pub const ANY: &str = "*";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FieldPath(Vec<String>);

impl FieldPath {
    /// Parses a JSON pointer without validating it.
    pub fn of(pointer: &str) -> Self {
        Self(pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~")).collect())
    }

    pub fn steps(&self) -> &[String] {
        &self.0
    }

    /// The path of the parent, and the last step.
    pub fn split_last(&self) -> Option<(Self, &str)> {
        self.0.split_last().map(|(last, parent)| (Self(parent.to_vec()), last.as_str()))
    }

    /// Whether the field at `steps` is the one that this path names, or is inside it.
    pub fn covers(&self, steps: &[impl AsRef<str>]) -> bool {
        self.0.len() <= steps.len() && self.0.iter().zip(steps).all(|(own, step)| own == ANY || own == step.as_ref())
    }
}

impl FromStr for FieldPath {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let path = Self::of(text);
        let steps: Vec<&str> = path.0.iter().map(String::as_str).collect();
        let problem = match steps[..] {
            _ if !text.starts_with('/') || text.contains(['[', '"']) || steps.contains(&"") => {
                "is not a path such as /spec/replicas or /spec/template/spec/containers/*/resources"
            }
            _ if text.split('~').skip(1).any(|rest| !rest.starts_with(['0', '1'])) => {
                "has an invalid ~ escape; write ~1 for a slash and ~0 for a tilde"
            }
            ["metadata", "labels" | "annotations", _, _, ..] => "has a slash inside a key; write that as ~1",
            ["metadata", "labels" | "annotations", ..] => return Ok(path),
            ["metadata" | "kind" | "apiVersion" | ANY, ..] => {
                "is part of the copy's identity; of its metadata, only labels and annotations can be named"
            }
            _ => return Ok(path),
        };
        Err(format!("{text:?} {problem}"))
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|step| write!(f, "/{}", step.replace('~', "~0").replace('/', "~1")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_covers_its_field_and_what_is_inside() {
        let path: FieldPath = "/spec/*/a~1b".parse().unwrap();
        assert!(path.covers(&["spec", "0", "a/b"]) && path.covers(&["spec", "x", "a/b", "c"]));
        assert!(!path.covers(&["spec", "0"]) && !path.covers(&["spec", "0", "a"]));
    }

    #[test]
    fn other_notations_and_the_copys_identity_are_refused() {
        let refused = ["spec.replicas", "/spec/ports[0]", "/", "/spec/", "/a~b", "/metadata", "/metadata/name", "/*"];
        for text in refused.into_iter().chain(["/metadata/labels/example.com/team"]) {
            assert!(text.parse::<FieldPath>().unwrap_err().contains(text), "{text}");
        }
    }

    #[test]
    fn whatever_is_accepted_prints_as_it_was_typed() {
        let (mut random, mut accepted) = (fastrand::Rng::with_seed(5), 0);
        for _ in 0..5000 {
            let pieces = ["/", "/", "a", "*", "~", "~0", "~1", "0", "1", "é"];
            let text: String = (0..random.usize(..7)).filter_map(|_| random.choice(pieces)).collect();
            if let Ok(path) = text.parse::<FieldPath>() {
                assert_eq!(path.to_string(), text);
                accepted += 1;
            }
        }
        assert!(accepted > 200);
    }
}
