//! The record of what each member was last given, which lets a settled copy cost no request, even after a restart.

use std::collections::BTreeMap;

use md5::{Digest, Md5};
use serde_json::{Value, json};

use super::render::Source;
use crate::api::kubefed::{
    MANAGED_KEYS_ANNOTATION,
    core::{ClusterVersion, PropagatedVersionStatus},
    federated::FederatedSpec,
};
use crate::runtime::{Meta, StringMap, shorten};

/// The members that hold a copy, or may: those with `None` are not known to be up to date.
pub type Holders = BTreeMap<String, Option<Written>>;

/// A copy that was seen to be right.
#[derive(Clone, Debug, PartialEq)]
pub struct Written {
    /// The `Wanted::digest` that it was right for.
    pub digest: String,
    pub version: String,
    /// Tells a copy from one made anew with the same generation. A PropagatedVersion has no place for it.
    pub uid: Option<String>,
}

impl Written {
    pub fn new(wanted: &Wanted, copy: &Meta) -> Self {
        Self { digest: wanted.digest.clone(), version: version_of(copy), uid: Some(copy.uid.clone()) }
    }

    /// Whether `copy` is still what was written, and that is still what is wanted.
    pub fn covers(&self, wanted: &Wanted, copy: &Meta) -> bool {
        self.digest == wanted.digest
            && self.version == version_of(copy)
            && self.uid.as_ref().is_none_or(|uid| copy.uid == *uid)
            && wanted.metadata_is_on(copy)
    }
}

/// One member's copy as rendered, without what the member adds.
#[derive(Clone, Debug, PartialEq)]
pub struct Wanted {
    pub object: Value,
    pub digest: String,
}

impl Wanted {
    pub fn new(source: &Source, object: Value) -> Self {
        Self { digest: digest(&json!([object, source.spec.retain_replicas])), object }
    }

    /// Labels and annotations change without a new generation.
    fn metadata_is_on(&self, copy: &Meta) -> bool {
        let wanted = &self.object["metadata"];
        let present = |field, actual: &StringMap| {
            let mut entries = wanted[field].as_object().into_iter().flatten();
            entries.all(|(key, value)| actual.get(key).is_some_and(|actual| value == actual))
        };
        present("labels", &copy.labels)
            && present("annotations", &copy.annotations)
            && wanted["annotations"][MANAGED_KEYS_ANNOTATION].as_str() == copy.annotation(MANAGED_KEYS_ANNOTATION)
    }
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

/// What to store. A holder that has not been given the present spec has an empty version.
pub fn store(source: &Source, holders: &Holders) -> PropagatedVersionStatus {
    let cluster_versions = holders.iter().map(|(cluster, written)| {
        let current =
            written.as_ref().filter(|written| Some(&written.digest) == wanted_digest(source, cluster).as_ref());
        ClusterVersion {
            cluster_name: cluster.clone(),
            version: current.map(|written| written.version.clone()).unwrap_or_default(),
        }
    });
    let (template_version, overrides_version) = spec_digests(&source.spec);
    PropagatedVersionStatus { template_version, overrides_version, cluster_versions: cluster_versions.collect() }
}

/// The inverse of `store`. A record of another spec still says who holds copies.
pub fn load(source: &Source, record: &PropagatedVersionStatus) -> Holders {
    let same_spec = spec_digests(&source.spec) == (record.template_version.clone(), record.overrides_version.clone());
    (record.cluster_versions.iter())
        .map(|ClusterVersion { cluster_name, version }| {
            let digest = wanted_digest(source, cluster_name).filter(|_| same_spec && !version.is_empty());
            (cluster_name.clone(), digest.map(|digest| Written { digest, version: version.clone(), uid: None }))
        })
        .collect()
}

fn wanted_digest(source: &Source, cluster: &str) -> Option<String> {
    Some(Wanted::new(source, source.render(cluster, None).ok()?).digest)
}

fn spec_digests(spec: &FederatedSpec) -> (String, String) {
    let template = spec.template.as_ref().map(|template| digest(&json!(template))).unwrap_or_default();
    let mut overrides = json!({"overrides": (!spec.overrides.is_empty()).then_some(&spec.overrides)});
    if spec.retain_replicas {
        overrides["retainReplicas"] = json!(true);
    }
    (template, digest(&overrides))
}

/// The MD5 of `value` as Go's JSON encoder writes it, which is the form of upstream's records.
fn digest(value: &Value) -> String {
    let text = value.to_string().replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026") + "\n";
    Md5::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::{super::render::tests::source, *};

    fn written(source: &Source, cluster: &str) -> (Wanted, Meta, Written) {
        let wanted = Wanted::new(source, source.render(cluster, None).unwrap());
        let copy = Meta { generation: 3, ..Meta::of(&wanted.object) };
        let written = Written::new(&wanted, &copy);
        (wanted, copy, written)
    }

    #[test]
    fn record_survives_a_restart_but_not_an_edit_made_meanwhile() {
        let before = source("apps", "Deployment", json!({"template": {"spec": {"replicas": 1}}}));
        let holders =
            Holders::from([("a".into(), Some(Written { uid: None, ..written(&before, "a").2 })), ("b".into(), None)]);
        let record = store(&before, &holders);
        assert_eq!(record.cluster_versions[0].version, "gen:3");
        assert_eq!(load(&before, &record), holders);
        let after = source("apps", "Deployment", json!({"template": {"spec": {"replicas": 2}}}));
        assert_eq!(load(&after, &record), Holders::from([("a".into(), None), ("b".into(), None)]));
        assert_eq!(store(&after, &holders).cluster_versions[0].version, "");
    }

    #[test]
    fn label_drift_shows_although_the_generation_stands() {
        let source = source("apps", "Deployment", json!({"template": {"metadata": {"labels": {"app": "web"}}}}));
        let (wanted, mut copy, written) = written(&source, "a");
        copy.labels = copy.labels.iter().chain([("theirs", "1")]).collect();
        assert!(written.covers(&wanted, &copy));
        copy.labels = copy.labels.iter().chain([("app", "other")]).collect();
        assert!(!written.covers(&wanted, &copy));
    }
}
