//! The annotations that control propagation. On a FederatedTypeConfig they apply to every object of the type, and on a
//! federated object only to that object. They are annotations because upstream's CRDs prune unknown fields.

use std::collections::BTreeSet;
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use super::duration::GoDuration;
use super::field_path::{ANY, FieldPath};
use super::{listed, selector};

pub const MEMBER_OWNED: &str = "kubefed.io/member-owned";
pub const MEMBER_ADDS: &str = "kubefed.io/member-adds";
pub const CREATE_ONLY: &str = "kubefed.io/create-only";
pub const GUARD_DELETION: &str = "kubefed.io/guard-deletion";
pub const ROLLOUT_WAVES: &str = "kubefed.io/rollout-waves";
pub const ROLLOUT_SOAK: &str = "kubefed.io/rollout-soak";
pub const ROLLOUT_DEADLINE: &str = "kubefed.io/rollout-deadline";
pub const ROLLOUT_PAUSED: &str = "kubefed.io/rollout-paused";

const ALL: [&str; 8] = [
    MEMBER_OWNED,
    MEMBER_ADDS,
    CREATE_ONLY,
    GUARD_DELETION,
    ROLLOUT_WAVES,
    ROLLOUT_SOAK,
    ROLLOUT_DEADLINE,
    ROLLOUT_PAUSED,
];
/// The most paths, or waves, in one annotation.
const MOST_ENTRIES: usize = 100;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rules {
    /// Fields that the template sets only when the copy is created.
    pub member_owned: BTreeSet<FieldPath>,
    /// Maps and lists in which the member's additions are kept alongside the template's entries.
    pub member_adds: BTreeSet<FieldPath>,
    pub create_only: bool,
    pub guard_deletion: bool,
    pub rollout: RolloutRules,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RolloutRules {
    /// If there are no waves, a change goes to every cluster at once.
    pub waves: Vec<Wave>,
    /// How long a wave must have been healthy before the next starts.
    pub soak: Duration,
    /// How long a copy may take to become healthy.
    pub deadline: Duration,
    pub is_paused: bool,
}

impl RolloutRules {
    /// Whether a change may be held back from a cluster.
    pub fn is_staged(&self) -> bool {
        !self.waves.is_empty() || self.is_paused
    }
}

impl Default for RolloutRules {
    fn default() -> Self {
        Self { waves: Vec::new(), soak: Duration::from_secs(60), deadline: Duration::from_secs(600), is_paused: false }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Wave {
    /// The selector as it was typed.
    pub text: String,
    pub selector: LabelSelector,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("the annotation {key}: {problem}")]
pub struct InvalidRule {
    key: String,
    problem: String,
}

impl Rules {
    /// Returns these rules with `annotations` applied. Paths accumulate, and any other annotation replaces the earlier
    /// value.
    pub fn with<'a>(&self, annotations: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Self, InvalidRule> {
        let mut rules = self.clone();
        for (key, value) in annotations {
            let value = value.trim_start_matches('\u{feff}').trim();
            rules.set(key, value).map_err(|problem| InvalidRule { key: key.to_owned(), problem })?;
        }
        Ok(rules)
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        match key {
            MEMBER_OWNED => self.member_owned.extend(paths(value)?),
            MEMBER_ADDS => self.member_adds.extend(containers(value)?),
            CREATE_ONLY => self.create_only = switch(value)?,
            GUARD_DELETION => self.guard_deletion = switch(value)?,
            ROLLOUT_WAVES => self.rollout.waves = waves(value)?,
            ROLLOUT_SOAK => self.rollout.soak = duration(value)?,
            ROLLOUT_DEADLINE => self.rollout.deadline = duration(value)?,
            ROLLOUT_PAUSED => self.rollout.is_paused = switch(value)?,
            // A misspelt guard or wave annotation would otherwise be ignored silently, and protect nothing.
            _ => misspelt(key).map_or(Ok(()), |meant| Err(format!("no rule has this name; did you mean {meant}?")))?,
        }
        Ok(())
    }
}

pub fn switch(value: &str) -> Result<bool, String> {
    value.trim().to_ascii_lowercase().parse().map_err(|_| format!("{value:?} is neither \"true\" nor \"false\""))
}

fn misspelt(key: &str) -> Option<&'static str> {
    let is_near = |known: &&str| strsim::damerau_levenshtein(&key.to_ascii_lowercase(), known) <= 2;
    ALL.into_iter().filter(|known| key.len().abs_diff(known.len()) <= 2).find(is_near)
}

fn duration(value: &str) -> Result<Duration, String> {
    value.parse::<GoDuration>().map(|duration| duration.0).map_err(|error| error.to_string())
}

fn paths(value: &str) -> Result<Vec<FieldPath>, String> {
    within_limit(listed(Some(value)).collect())?.into_iter().map(str::parse).collect()
}

fn containers(value: &str) -> Result<Vec<FieldPath>, String> {
    let paths = paths(value)?;
    match paths.iter().find(|path| path.steps().iter().any(|step| step == ANY)) {
        Some(path) => Err(format!("{path} has a *; name the map or list that holds it")),
        None => Ok(paths),
    }
}

fn waves(value: &str) -> Result<Vec<Wave>, String> {
    let texts = value.split([';', '\n']).map(str::trim).filter(|text| !text.is_empty());
    let wave = |text: &str| Ok(Wave { text: text.to_owned(), selector: selector::parse(text)? });
    within_limit(texts.collect())?.into_iter().map(wave).collect()
}

fn within_limit(entries: Vec<&str>) -> Result<Vec<&str>, String> {
    match entries.len() {
        count if count > MOST_ENTRIES => Err(format!("it has {count} entries; keep at most {MOST_ENTRIES}")),
        _ => Ok(entries),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_objects_paths_add_to_its_types_and_its_other_rules_replace_them() {
        let of_type = [(MEMBER_OWNED, "/a"), (CREATE_ONLY, "true"), (ROLLOUT_WAVES, "a=1"), (ROLLOUT_SOAK, "5m")];
        let own = [(MEMBER_OWNED, "/b,\r\n /c,"), (CREATE_ONLY, " False\n"), (ROLLOUT_WAVES, "")];
        let rules = Rules::default().with(of_type).unwrap().with(own).unwrap();
        assert_eq!(rules.member_owned, ["/a", "/b", "/c"].map(FieldPath::of).into());
        assert!(!rules.create_only && rules.rollout.waves.is_empty());
        assert_eq!(rules.rollout.soak, Duration::from_secs(300));
    }

    #[test]
    fn waves_are_separated_by_semicolons_or_lines() {
        let rules = Rules::default().with([(ROLLOUT_WAVES, "a=1,b=2; c\r\n\r\nd in (1, 2);")]).unwrap();
        assert_eq!(Vec::from_iter(rules.rollout.waves.iter().map(|it| &it.text)), ["a=1,b=2", "c", "d in (1, 2)"]);
    }

    #[test]
    fn a_fault_names_its_annotation() {
        let many = "/a ".repeat(MOST_ENTRIES + 1);
        let faults = [
            (MEMBER_OWNED, "spec.replicas", "/spec/replicas"),
            (MEMBER_OWNED, &many, "at most 100"),
            (MEMBER_ADDS, "/spec/*", "has a *"),
            (GUARD_DELETION, "yes", "neither"),
            (ROLLOUT_SOAK, "5", "1m30s"),
            (ROLLOUT_WAVES, "stage: canary", "stage=canary"),
            ("kubefed.io/rollout-wave", "a", "did you mean kubefed.io/rollout-waves"),
            ("kubefed.io/guardDeletion", "true", "did you mean kubefed.io/guard-deletion"),
        ];
        for (key, value, words) in faults {
            let message = Rules::default().with([(key, value)]).unwrap_err().to_string();
            assert!(message.contains(key) && message.contains(words), "{message}");
        }
    }

    #[test]
    fn other_annotations_are_no_rules() {
        use super::super::{CONFIRM_DELETION_ANNOTATION, ORPHAN_ANNOTATION, rollout::STATE_ANNOTATION};
        let others = [CONFIRM_DELETION_ANNOTATION, ORPHAN_ANNOTATION, STATE_ANNOTATION, "example.com/create-only"];
        assert_eq!(Rules::default().with(others.map(|key| (key, "x"))), Ok(Rules::default()));
    }
}
