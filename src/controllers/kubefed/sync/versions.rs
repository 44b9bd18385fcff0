//! The record of what was last written to each member. With it, an up-to-date copy needs no request, even after a
//! restart.

use std::collections::{BTreeMap, BTreeSet};

use md5::{Digest, Md5};
use serde_json::{Value, json};

use super::health::Verdict;
use super::ownership::ManagedKeys;
use super::render;
use super::source::Source;
use super::sources::Sources;
use super::state::Failure;
use crate::api::kubefed::MANAGED_KEYS_ANNOTATION;
use crate::api::kubefed::core::{ClusterVersion, PropagatedVersionStatus};
use crate::api::kubefed::field_path::FieldPath;
use crate::api::kubefed::rules::Rules;
use crate::runtime::{Meta, StringMap, shorten};

/// The members that have a copy, or may have one.
pub type Holders = BTreeMap<String, Holder>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Holder {
    /// `None` while the copy is not known to be up to date.
    pub written: Option<Written>,
    /// The copy's health when it was last seen.
    pub verdict: Option<Verdict>,
    /// The `Wanted::run` of a Job that must not be recreated.
    pub spent_run: Option<String>,
}

impl Holder {
    /// Whether the last write matches what `source` renders for `cluster`.
    pub fn was_given(&self, source: &Source, cluster: &str) -> bool {
        self.written
            .as_ref()
            .is_some_and(|it| Wanted::of(source, cluster).is_ok_and(|wanted| wanted.digest == it.digest))
    }

    pub fn has_spent(&self, wanted: &Wanted) -> bool {
        self.spent_run.is_some() && self.spent_run == wanted.run
    }
}

/// A copy that was seen to be up to date.
#[derive(Clone, Debug, PartialEq)]
pub struct Written {
    /// The `Wanted::digest` that the copy matched.
    pub digest: String,
    pub version: String,
    /// Detects a copy that was recreated with the same generation. A PropagatedVersion has no field for it.
    pub uid: Option<String>,
    pub warning: Option<String>,
}

impl Written {
    pub fn new(wanted: &Wanted, copy: &Meta, warning: Option<String>) -> Self {
        Self { digest: wanted.digest.clone(), version: version_of(copy), uid: Some(copy.uid.clone()), warning }
    }

    /// Whether `copy` is still what was written, and that is still what is wanted.
    pub fn covers(&self, wanted: &Wanted, copy: &Meta) -> bool {
        self.digest == wanted.digest
            && self.version == version_of(copy)
            && self.uid.as_ref().is_none_or(|uid| copy.uid == *uid)
            && (wanted.is_create_only || wanted.metadata_is_on(copy))
    }
}

/// One member's copy as rendered, without what the member adds.
#[derive(Clone, Debug, PartialEq)]
pub struct Wanted {
    pub object: Value,
    /// A digest of every input that affects the result of an update.
    pub digest: String,
    /// For a Job, a digest of its pod template.
    pub run: Option<String>,
    /// The paths that overrides have removed.
    removed: Vec<FieldPath>,
    is_create_only: bool,
}

impl Wanted {
    pub fn of(source: &Source, cluster: &str) -> Result<Self, Failure> {
        let (object, overrides) = (source.render(cluster, None)?, source.overrides_for(cluster)?);
        // An override takes precedence over the member's value, so even one that repeats the template changes the
        // result.
        let overridden = Vec::from_iter(overrides.iter().map(|entry| &entry.path));
        Ok(Self {
            digest: digest(&json!([object, source.spec.retain_replicas, overridden, field_rules(&source.rules)])),
            run: source.target.is_job().then(|| digest(&object["spec"]["template"])),
            removed: render::removed(&object, overrides).collect(),
            is_create_only: source.rules.create_only,
            object,
        })
    }

    /// Labels and annotations change without a new generation.
    fn metadata_is_on(&self, copy: &Meta) -> bool {
        let (wanted, ours) = (&self.object["metadata"], ManagedKeys::on(&self.object));
        let is_right = |field: &str, ours: BTreeSet<String>, actual: &StringMap| {
            let is_removed = |key| self.removed.iter().any(|path| path.steps() == ["metadata", field, key]);
            ours.iter().all(|key| actual.get(key) == wanted[field][key].as_str())
                && !actual.iter().any(|(key, _)| is_removed(key))
        };
        is_right("labels", ours.labels, &copy.labels)
            && is_right("annotations", ours.annotations, &copy.annotations)
            && wanted["annotations"][MANAGED_KEYS_ANNOTATION].as_str() == copy.annotation(MANAGED_KEYS_ANNOTATION)
    }
}

/// Returns `None` if there are no field rules.
fn field_rules(rules: &Rules) -> Option<Value> {
    let texts = |paths: &BTreeSet<FieldPath>| Vec::from_iter(paths.iter().map(FieldPath::to_string));
    (rules.create_only || !rules.member_owned.is_empty() || !rules.member_adds.is_empty())
        .then(|| json!([texts(&rules.member_owned), texts(&rules.member_adds), rules.create_only]))
}

fn version_of(copy: &Meta) -> String {
    match copy.generation {
        0 => format!("rv:{}", copy.resource_version),
        generation => format!("gen:{generation}"),
    }
}

/// The name of the PropagatedVersion for a target.
pub fn record_name(kind: &str, name: &str) -> String {
    shorten(&format!("{}-{name}", kind.to_lowercase()), "", 253)
}

/// Builds the status to store. A holder whose copy is not up to date gets an empty version.
pub fn store(sources: &Sources, holders: &Holders) -> PropagatedVersionStatus {
    let cluster_versions = holders.iter().map(|(cluster, holder)| {
        let is_current = sources.of(cluster).is_some_and(|source| holder.was_given(source, cluster));
        let written = holder.written.as_ref().filter(|_| is_current);
        ClusterVersion {
            cluster_name: cluster.clone(),
            version: written.map(|written| written.version.clone()).unwrap_or_default(),
            health: holder.verdict.as_ref().map(|verdict| verdict.health),
            health_message: holder.verdict.as_ref().map(|it| it.message.clone()).filter(|it| !it.is_empty()),
            warning: written.and_then(|written| written.warning.clone()),
            spent_run: holder.spent_run.clone(),
        }
    });
    let (template_version, overrides_version) = spec_digests(sources);
    PropagatedVersionStatus { template_version, overrides_version, cluster_versions: cluster_versions.collect() }
}

/// The inverse of `store`. A record of a different spec still shows which members have copies.
pub fn load(sources: &Sources, record: &PropagatedVersionStatus) -> Holders {
    let same_spec = spec_digests(sources) == (record.template_version.clone(), record.overrides_version.clone());
    let holders = record.cluster_versions.iter().cloned().map(|recorded| {
        let ClusterVersion { cluster_name, version, health, health_message, warning, spent_run } = recorded;
        let source = sources.of(&cluster_name).filter(|_| same_spec && !version.is_empty());
        let wanted = source.and_then(|source| Wanted::of(source, &cluster_name).ok());
        let written = wanted.map(|wanted| Written { digest: wanted.digest, version, uid: None, warning });
        let verdict = health.map(|health| Verdict { health, message: health_message.unwrap_or_default() });
        (cluster_name, Holder { written, verdict, spent_run })
    });
    holders.collect()
}

/// Returns a digest of the template, and a digest of everything else that affects what is written to members.
fn spec_digests(sources: &Sources) -> (String, String) {
    let (spec, held_back) = (&sources.current.spec, sources.held_back());
    let template = spec.template.as_ref().map(|template| digest(&json!(template))).unwrap_or_default();
    let mut rest = json!({"overrides": (!spec.overrides.is_empty()).then_some(&spec.overrides)});
    if spec.retain_replicas {
        rest["retainReplicas"] = json!(true);
    }
    if let Some(rules) = field_rules(&sources.current.rules) {
        rest["fieldRules"] = rules;
    }
    if !held_back.is_empty() {
        rest["heldBack"] = json!(held_back);
    }
    (template, digest(&rest))
}

/// The MD5 of `value` as Go's JSON encoder writes it, which is the form of upstream's records.
fn digest(value: &Value) -> String {
    let text = value.to_string().replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026") + "\n";
    Md5::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::super::render::tests::{ruled, source};
    use super::*;
    use crate::api::kubefed::rollout::{Revision, RolloutState};
    use crate::api::kubefed::rules::MEMBER_OWNED;

    fn written(source: &Source) -> (Wanted, Meta, Written) {
        let wanted = Wanted::of(source, "a").unwrap();
        let copy = Meta { generation: 3, ..Meta::of(&wanted.object) };
        let written = Written { uid: None, ..Written::new(&wanted, &copy, Some("careful".into())) };
        (wanted, copy, written)
    }

    fn deployment(image: &str) -> Source {
        source("apps", "Deployment", json!({"template": {"spec": {"image": image}}}))
    }

    fn holding(written: Option<Written>) -> Holders {
        [("a".into(), Holder { written, verdict: Some(Verdict::failed("why")), spent_run: Some("1".into()) })].into()
    }

    #[test]
    fn record_survives_a_restart_but_not_an_edit_made_meanwhile() {
        let unstaged = |source| Sources::new(&Arc::new(source), None);
        let holders = holding(Some(written(&deployment("v1")).2));
        let record = store(&unstaged(deployment("v1")), &holders);
        assert_eq!(record.cluster_versions[0].version, "gen:3");
        assert_eq!(load(&unstaged(deployment("v1")), &record), holders);
        for edited in [deployment("v2"), ruled(deployment("v1"), &[(MEMBER_OWNED, "/spec/x")])].map(unstaged) {
            assert_eq!(load(&edited, &record), holding(None));
            assert_eq!(store(&edited, &holders).cluster_versions[0].version, "");
        }
    }

    #[test]
    fn a_wave_released_just_before_a_restart_is_not_taken_for_delivered() {
        let (old, new) = (Revision::of(&deployment("v1").spec), Arc::new(deployment("v2")));
        let at = |revision: &Revision| {
            let (clusters, revisions) = ([("a".into(), revision.id())].into(), [(old.id(), old.clone())].into());
            Sources::new(&new, Some(&RolloutState { clusters, revisions, ..Default::default() }))
        };
        let holders = holding(Some(written(&deployment("v1")).2));
        let record = store(&at(&old), &holders);
        assert_eq!(load(&at(&old), &record), holders);
        assert_eq!(load(&at(&Revision::of(&new.spec)), &record), holding(None));
    }

    #[test]
    fn label_drift_shows_although_the_generation_stands() {
        let overrides =
            json!([{"clusterName": "a", "clusterOverrides": [{"op": "remove", "path": "/metadata/labels/no"}]}]);
        let spec = json!({"template": {"metadata": {"labels": {"app": "web", "tier": "1"}}}, "overrides": overrides});
        let (wanted, copy, written) =
            written(&ruled(source("apps", "Deployment", spec), &[(MEMBER_OWNED, "/metadata/labels/tier")]));
        for (label, is_covered) in [("theirs", true), ("tier", true), ("app", false), ("no", false)] {
            let changed = Meta { labels: copy.labels.iter().chain([(label, "other")]).collect(), ..copy.clone() };
            assert_eq!(written.covers(&wanted, &changed), is_covered, "{label}");
        }
    }
}
