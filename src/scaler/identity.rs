//! A naming scheme that lets a group recognize its own pods and registrations without storing any state.

use std::fmt;

use crate::azure::Organization;
use crate::runtime::podset::SUFFIX_LENGTH;
use crate::runtime::{Key, Meta, digest};

/// On each pod: the pool that it was made for.
pub const POOL_ANNOTATION: &str = "paddock/pool";
const PLACEHOLDER: &str = "placeholder";
/// An agent's name is its pod's, which is also a host name.
const LONGEST_NAME: usize = 63;
const TAG_LENGTH: usize = 8;
const UID_LENGTH: usize = 36;

/// A pool of an organization, the same for every spelling of the two.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PoolKey {
    /// As `Organization::identity` gives it.
    pub organization: String,
    /// In lower case.
    pub name: String,
}

/// A group in one pool.
#[derive(Clone, Debug)]
pub struct Identity {
    pub owner: Key,
    pub uid: String,
    pub pool: PoolKey,
    tag: String,
}

impl PoolKey {
    pub fn new(organization: &Organization, name: &str) -> Self {
        Self { organization: organization.identity(), name: name.to_lowercase() }
    }

    /// Reads what `Display` writes.
    pub fn parse(text: &str) -> Option<Self> {
        let (organization, name) = text.split_once(' ')?;
        Some(Self { organization: organization.to_owned(), name: name.to_owned() })
    }
}

/// The form in which annotations hold it, which never changes between releases. A URL holds no space.
impl fmt::Display for PoolKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.organization, self.name)
    }
}

/// The tag in the names of all of an owner's agents. It differs between owners of the same name in different namespaces
/// or clusters.
pub fn name_tag(owner: &Meta) -> String {
    format!("-{}-", &digest(&owner.uid)[..TAG_LENGTH])
}

/// What comes before the pod's UID in the name of an agent that something else runs, and that cannot remove its own
/// registration. The scaler removes it once that pod is gone.
pub fn dependant_prefix(owner: &Meta, stem: &str) -> String {
    tagged(stem, &name_tag(owner), UID_LENGTH)
}

/// Whether a pod has a name that the scaler gives, under any owner's tag.
pub fn is_agent_name(name: &str) -> bool {
    let mut parts = name.rsplit('-');
    let is_tag = |tag: &str| tag.len() == TAG_LENGTH && tag.bytes().all(|digit| digit.is_ascii_hexdigit());
    parts.next().is_some_and(|end| end.len() == SUFFIX_LENGTH) && parts.next().is_some_and(is_tag)
}

impl Identity {
    pub fn new(owner: &Meta, pool: PoolKey) -> Self {
        Self { owner: owner.key.clone(), uid: owner.uid.clone(), pool, tag: name_tag(owner) }
    }

    /// What comes before the random end of a pod's name.
    pub fn prefix(&self, stem: &str) -> String {
        self.name(stem, SUFFIX_LENGTH)
    }

    /// The name of the offline registration that makes jobs wait for this group. With no registration, they would fail.
    pub fn placeholder(&self) -> String {
        self.name(&self.owner.name, PLACEHOLDER.len()) + PLACEHOLDER
    }

    /// What comes before the random end of a claim's name.
    pub fn claim_prefix(&self) -> String {
        const CACHE: &str = "cache-";
        self.name(&self.owner.name, CACHE.len() + SUFFIX_LENGTH) + CACHE
    }

    pub fn owns(&self, agent: &str) -> bool {
        agent.rsplit_once(&self.tag).is_some_and(|(_, end)| end.len() == SUFFIX_LENGTH)
    }

    /// The UID of its pod, if `agent` has a name from `dependant_prefix`.
    pub fn pod_of_dependant<'a>(&self, agent: &'a str) -> Option<&'a str> {
        agent.split_once(&self.tag).map(|(_, uid)| uid).filter(|uid| uid.len() == UID_LENGTH)
    }

    fn name(&self, stem: &str, reserved: usize) -> String {
        tagged(stem, &self.tag, reserved)
    }
}

/// The start of a name that leaves room for `reserved` more characters.
fn tagged(stem: &str, tag: &str, reserved: usize) -> String {
    let letters = stem.chars().map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' });
    let stem: String = letters.take(LONGEST_NAME - tag.len() - reserved).collect();
    format!("{}{tag}", Some(stem.trim_matches('-')).filter(|stem| !stem.is_empty()).unwrap_or("agent"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::names::is_label;

    fn pool() -> PoolKey {
        PoolKey::new(&Organization::parse("https://Example.visualstudio.com/").unwrap(), "Linux Agents")
    }

    fn identity(uid: &str) -> Identity {
        Identity::new(&Meta { key: Key::new("team", "web.".repeat(60)), uid: uid.into(), ..Meta::default() }, pool())
    }

    #[test]
    fn any_agent_name_gives_a_valid_name_that_only_its_group_owns() {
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
        assert_eq!(pool().to_string(), "https://dev.azure.com/example linux agents");
        assert_eq!(PoolKey::parse(&pool().to_string()), Some(pool()));
    }
}
