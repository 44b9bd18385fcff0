//! Names by which a target knows its own pods and registrations, with nothing to remember.

use crate::azure::Organization;
use crate::runtime::podset::SUFFIX_LENGTH;
use crate::runtime::{Key, Meta, digest};

/// On each pod: the pool that it registers in.
pub const POOL_ANNOTATION: &str = "paddock/pool";
const PLACEHOLDER: &str = "placeholder";
/// An agent's name is its pod's, which is also a host name.
const LONGEST_NAME: usize = 63;
const TAG_LENGTH: usize = 8;

/// A target in one pool.
#[derive(Clone, Debug)]
pub struct Identity {
    pub target: Key,
    pub uid: String,
    pub pool: String,
    /// Differs between targets of one name in different namespaces or clusters.
    tag: String,
}

/// The same for every spelling. A URL holds no space, so the two parts can be told apart.
pub fn pool_identity(organization: &Organization, pool: &str) -> String {
    format!("{} {}", organization.identity(), pool.to_lowercase())
}

impl Identity {
    pub fn new(target: &Meta, pool: &str) -> Self {
        let tag = format!("-{}-", &digest(&target.uid)[..TAG_LENGTH]);
        Self { target: target.key.clone(), uid: target.uid.clone(), pool: pool.to_owned(), tag }
    }

    /// What comes before the random end of a pod's name.
    pub fn prefix(&self, stem: &str) -> String {
        self.name(stem, SUFFIX_LENGTH)
    }

    pub fn placeholder(&self) -> String {
        self.name(&self.target.name, PLACEHOLDER.len()) + PLACEHOLDER
    }

    pub fn tag(&self) -> &str {
        &self.tag
    }

    pub fn owns(&self, agent: &str) -> bool {
        agent.rsplit_once(&self.tag).is_some_and(|(_, end)| end.len() == SUFFIX_LENGTH)
    }

    pub fn is_in_pool(&self, pod: &Meta) -> bool {
        pod.annotation(POOL_ANNOTATION) == Some(&self.pool)
    }

    fn name(&self, stem: &str, reserved: usize) -> String {
        let letters = stem.chars().map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' });
        let stem: String = letters.take(LONGEST_NAME - self.tag.len() - reserved).collect();
        format!("{}{}", Some(stem.trim_matches('-')).filter(|stem| !stem.is_empty()).unwrap_or("agent"), self.tag)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::names::is_label;

    fn identity(uid: &str) -> Identity {
        Identity::new(&Meta { key: Key::new("team", "web.".repeat(60)), uid: uid.into(), ..Meta::default() }, "")
    }

    #[test]
    fn any_agent_name_gives_a_valid_name_that_only_its_target_owns() {
        let (ours, theirs) = (identity("1"), identity("2"));
        for stem in ["Build Agent", "", "Ünï", "--", &"x.".repeat(99)] {
            let name = ours.prefix(stem) + "bcdfgh";
            assert!(is_label(&name) && ours.owns(&name) && !theirs.owns(&name), "{name}");
        }
        assert!(is_label(&ours.placeholder()) && !ours.owns(&ours.placeholder()));
    }

    #[test]
    fn names_never_change_between_releases() {
        assert_eq!(identity("1").prefix("web"), "web-6b86b273-");
    }
}
