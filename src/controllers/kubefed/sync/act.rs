//! Carries out one action in one member.
//!
//! Caches only suggest work. Each action reads the member's object again, and writes with the UID and resource version
//! of that read as preconditions. We therefore change or delete only objects that we have just verified to be ours.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::copies::CopyView;
use super::ownership;
use super::plan::{self, Action};
use super::source::Source;
use super::state::{ClusterProblem, Failure};
use super::versions::{Wanted, Written};
use crate::api::kubefed::{DELETE_OPTION_ANNOTATION, GUARDED_LABEL, MANAGED_LABEL};
use crate::controllers::kubefed::kinds::{CLAIM, NAMESPACE, SECRET};
use crate::runtime::{ApiError, Cache, Client, Key, Kind, Meta, Warned};

/// A member's controllers often write just after we read.
const TRIES: usize = 4;
const LONGEST_WARNING: usize = 500;

pub struct Job {
    pub action: Action,
    pub source: Arc<Source>,
    pub cluster: String,
    pub kind: Kind,
    pub key: Key,
    pub member: Client,
    pub host: Client,
    pub cache: Option<Cache<CopyView>>,
    /// If true, a create is tried without reading first. That is safe, because a create cannot overwrite anything.
    pub is_likely_absent: bool,
    /// What was last written to the member.
    pub written: Option<Written>,
    /// Whether the copy is a Job that has already run, and so must not be recreated.
    pub is_spent: bool,
    pub adopt: bool,
    /// The unparsed value of the federated object's `kubefed.io/deleteoption` annotation.
    pub delete_options: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    Create,
    Update,
    Delete,
    Unlabel,
}

/// What the member contains after the action.
#[derive(Clone, Debug, PartialEq)]
pub enum Holds {
    Current(Written),
    Nothing,
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub holds: Holds,
    pub failure: Option<Failure>,
    /// The write that was made or tried.
    pub verb: Option<Verb>,
    /// Describes the drift, if the write only restored what had been written before.
    pub repaired: Option<String>,
}

impl Outcome {
    fn done(holds: Holds, verb: Option<Verb>) -> Self {
        Self { holds, failure: None, verb, repaired: None }
    }

    fn stuck(holds: Holds, problem: ClusterProblem, message: impl std::fmt::Display) -> Self {
        Self { failure: Some(Failure::new(problem, message)), ..Self::done(holds, None) }
    }
}

/// A request that failed: a read, or the write `verb`.
struct Refused(Option<Verb>, ApiError);

impl Job {
    pub async fn run(&self) -> Outcome {
        if let (Action::Ensure(wanted), true) = (&self.action, self.is_likely_absent && !self.is_spent) {
            match self.create(wanted).await {
                Ok(outcome) => return outcome,
                Err(error) if error.code.is_none() => return self.failed(Refused(Some(Verb::Create), error)),
                // Any rejection may be caused by an existing object of this name, for example one that uses the
                // Service's port.
                Err(_) => {}
            }
        }
        let mut tries = 0;
        loop {
            tries += 1;
            match self.try_once().await {
                Ok(outcome) => return outcome,
                Err(Refused(_, error)) if error.is_conflict() && tries < TRIES => {}
                Err(refused) => return self.failed(refused),
            }
        }
    }

    async fn try_once(&self) -> Result<Outcome, Refused> {
        let live = self.read().await?;
        let held = |why: &str| Outcome {
            failure: Some(plan::deletion_held(&self.cluster, why)),
            ..Outcome::done(Holds::Unknown, None)
        };
        match (&self.action, live) {
            (Action::Ensure(_), None) if self.is_spent => Ok(Outcome::done(Holds::Unknown, None)),
            (Action::Ensure(wanted), None) => {
                self.create(wanted).await.map_err(|error| Refused(Some(Verb::Create), error))
            }
            (Action::Ensure(wanted), Some(live)) => self.update(wanted, &live).await,
            (Action::Forget, Some(live)) if is_managed(&live) => Ok(held("its deletion is guarded")),
            (Action::Delete | Action::DeleteUnlessGuarded, Some(live))
                if is_managed(&live) && !self.is_hosts_namespace(&live).await? =>
            {
                match self.guarded_claim().await? {
                    Some(claim) => Ok(held(&format!("the guarded claim {claim} is in the namespace"))),
                    None => self.delete(&Meta::of(&live)).await,
                }
            }
            (_, Some(live)) if is_managed(&live) => self.unlabel(&Meta::of(&live)).await,
            _ => Ok(Outcome::done(Holds::Nothing, None)),
        }
    }

    async fn create(&self, wanted: &Wanted) -> Result<Outcome, ApiError> {
        let Warned { object, warnings } = self.member.create_with_warnings(&self.kind, &wanted.object).await?;
        let repaired = self.written_before(wanted).map(|_| "something in the member keeps deleting it".into());
        Ok(Outcome { repaired, ..self.current(wanted, &object, Some(Verb::Create), self.warning(wanted, &warnings)) })
    }

    async fn read(&self) -> Result<Option<Value>, Refused> {
        self.member.get_with_managers(&self.kind, &self.key).await.map_err(|error| Refused(None, error))
    }

    async fn update(&self, wanted: &Wanted, live: &Value) -> Result<Outcome, Refused> {
        if live["metadata"]["labels"][MANAGED_LABEL] == "false" {
            let message = format!("it is labelled {MANAGED_LABEL}=false there; remove the label to have it managed");
            return Ok(Outcome::stuck(Holds::Nothing, ClusterProblem::ManagedLabelFalse, message));
        }
        if !is_managed(live) && !self.adopt && !self.is_hosts_namespace(live).await? {
            let message =
                format!("it exists there and adoption is disabled; delete it, or label it {MANAGED_LABEL}=true");
            return Ok(Outcome::stuck(Holds::Nothing, ClusterProblem::AlreadyExists, message));
        }
        if !live["metadata"]["deletionTimestamp"].is_null() {
            return Ok(Outcome::stuck(
                Holds::Unknown,
                ClusterProblem::WaitingForRemoval,
                "it is being deleted, and will be recreated",
            ));
        }
        let earlier_warning = self.written_before(wanted).and_then(|written| written.warning.clone());
        if self.source.rules.create_only {
            let labelled = self.label(wanted, live).await?;
            let verb = labelled.is_some().then_some(Verb::Update);
            return Ok(self.current(wanted, labelled.as_ref().unwrap_or(live), verb, earlier_warning));
        }
        let update = match self.source.render(&self.cluster, Some(live)) {
            Ok(update) => update,
            Err(failure) => return Ok(Outcome::stuck(Holds::Unknown, failure.problem, failure.message)),
        };
        if self.written_before(wanted).is_some() && ownership::already_holds(live, &update) {
            return Ok(self.current(wanted, live, None, earlier_warning));
        }
        let Warned { object: updated, mut warnings } =
            self.replace(&update, live).await.map_err(|error| Refused(Some(Verb::Update), error))?;
        warnings.extend(ownership::overruled(&self.source, &wanted.object, &update));
        let changed = updated["metadata"]["resourceVersion"] != live["metadata"]["resourceVersion"];
        let repaired =
            self.written_before(wanted).filter(|_| changed).map(|_| ownership::describe_repair(live, &updated));
        let outcome = self.current(wanted, &updated, changed.then_some(Verb::Update), self.warning(wanted, &warnings));
        Ok(Outcome { repaired, ..outcome })
    }

    /// Replaces the object. A member's admission may have set an immutable field at creation, and the member then
    /// rejects updates that lack it. In that case this retries with the fields that no client owns.
    async fn replace(&self, update: &Value, live: &Value) -> Result<Warned, ApiError> {
        let refusal = match self.member.replace_with_warnings(&self.kind, update).await {
            Err(error) if error.code == Some(422) => error,
            reply => return reply,
        };
        let mut filled = update.clone();
        ownership::fill_unowned(&mut filled, live);
        if filled == *update { Err(refusal) } else { self.member.replace_with_warnings(&self.kind, &filled).await }
    }

    fn written_before(&self, wanted: &Wanted) -> Option<&Written> {
        self.written.as_ref().filter(|written| written.digest == wanted.digest)
    }

    fn warning(&self, wanted: &Wanted, warnings: &[String]) -> Option<String> {
        let text = warnings.join("; ");
        let text = if self.kind == SECRET { redact(text, &wanted.object) } else { text };
        (!text.is_empty()).then(|| text.chars().take(LONGEST_WARNING).collect())
    }

    fn current(&self, wanted: &Wanted, copy: &Value, verb: Option<Verb>, warning: Option<String>) -> Outcome {
        if let Some(cache) = &self.cache {
            cache.record(copy);
        }
        Outcome::done(Holds::Current(Written::new(wanted, &Meta::of(copy), warning)), verb)
    }

    /// Returns the name of a guarded PersistentVolumeClaim that would be deleted along with the namespace, if any.
    async fn guarded_claim(&self) -> Result<Option<String>, Refused> {
        if self.action != Action::DeleteUnlessGuarded {
            return Ok(None);
        }
        match self.member.list(&CLAIM, &self.key.name, &format!("{GUARDED_LABEL}=true,{MANAGED_LABEL}=true")).await {
            Ok(claims) => Ok(claims.iter().map(Meta::of).find(|it| it.deleted.is_none()).map(|it| it.key.name)),
            // An account that may not list claims has propagated none.
            Err(error) if error.code == Some(403) => Ok(None),
            Err(error) => Err(Refused(None, error)),
        }
    }

    /// Sets our labels on a create-only copy. Returns `None` if it already has them.
    async fn label(&self, wanted: &Wanted, live: &Value) -> Result<Option<Value>, Refused> {
        let labels = |object: &Value| -> Value {
            [MANAGED_LABEL, GUARDED_LABEL]
                .map(|key| (key, object["metadata"]["labels"][key].clone()))
                .into_iter()
                .collect()
        };
        if labels(live) == labels(&wanted.object) {
            return Ok(None);
        }
        let metadata =
            json!({"resourceVersion": live["metadata"]["resourceVersion"], "labels": labels(&wanted.object)});
        let patched = self.member.merge_patch(&self.kind, &self.key, &json!({"metadata": metadata})).await;
        patched.map(Some).map_err(|error| Refused(Some(Verb::Update), error))
    }

    async fn delete(&self, live: &Meta) -> Result<Outcome, Refused> {
        let waiting = Outcome::stuck(Holds::Unknown, ClusterProblem::WaitingForRemoval, "it is being deleted");
        if live.deleted.is_some() {
            return Ok(waiting);
        }
        let options = match delete_options(self.delete_options.as_deref(), live) {
            Ok(options) => options,
            Err(problem) => return Ok(Outcome::stuck(Holds::Unknown, ClusterProblem::DeletionFailed, problem)),
        };
        let deleted = self.member.delete_with(&self.kind, &self.key, &options).await;
        deleted.map_err(|error| Refused(Some(Verb::Delete), error))?;
        let remains = self.read().await?.is_some_and(|after| after["metadata"]["uid"] == *live.uid);
        let outcome = if remains { waiting } else { Outcome::done(Holds::Nothing, None) };
        Ok(Outcome { verb: Some(Verb::Delete), ..outcome })
    }

    async fn unlabel(&self, live: &Meta) -> Result<Outcome, Refused> {
        let patch = json!({"metadata": {"resourceVersion": live.resource_version, "labels": {MANAGED_LABEL: null}}});
        let patched = self.member.merge_patch(&self.kind, &self.key, &patch).await;
        patched.map_err(|error| Refused(Some(Verb::Unlabel), error))?;
        Ok(Outcome::done(Holds::Nothing, Some(Verb::Unlabel)))
    }

    /// Whether `live` is the host's own namespace, as when the host is also a member. Deleting that namespace would
    /// delete the federated objects in it.
    async fn is_hosts_namespace(&self, live: &Value) -> Result<bool, Refused> {
        if !self.source.target.is_namespace() {
            return Ok(false);
        }
        let hosts = self.host.get(&NAMESPACE, &self.key).await.map_err(|error| Refused(None, error))?;
        Ok(hosts.is_some_and(|hosts| hosts["metadata"]["uid"] == live["metadata"]["uid"]))
    }

    fn failed(&self, Refused(verb, error): Refused) -> Outcome {
        let (failed, timed_out) = match verb {
            None => (ClusterProblem::RetrievalFailed, ClusterProblem::RetrievalFailed),
            Some(Verb::Create) => (ClusterProblem::CreationFailed, ClusterProblem::CreationTimedOut),
            Some(Verb::Update) => (ClusterProblem::UpdateFailed, ClusterProblem::UpdateTimedOut),
            Some(Verb::Delete) => (ClusterProblem::DeletionFailed, ClusterProblem::DeletionTimedOut),
            Some(Verb::Unlabel) => (ClusterProblem::LabelRemovalFailed, ClusterProblem::LabelRemovalTimedOut),
        };
        let never_made = verb == Some(Verb::Create) && matches!(error.code, Some(400..=404 | 422));
        let message = match &self.action {
            Action::Ensure(wanted) if self.kind == SECRET => redact(error.to_string(), &wanted.object),
            // The Secret's values are not known here, so they cannot be redacted from the error.
            _ if self.kind == SECRET
                && verb.is_some()
                && let Some(code) = error.code =>
            {
                format!("the member refused to change the Secret (HTTP {code})")
            }
            _ => error.to_string(),
        };
        let holds = if never_made { Holds::Nothing } else { Holds::Unknown };
        Outcome { verb, ..Outcome::stuck(holds, if error.is_timeout() { timed_out } else { failed }, message) }
    }
}

fn is_managed(live: &Value) -> bool {
    live["metadata"]["labels"][MANAGED_LABEL] == "true"
}

/// The user's options, with preconditions that pin the object just read.
fn delete_options(annotation: Option<&str>, live: &Meta) -> Result<Value, String> {
    let given: Value =
        serde_json::from_str(annotation.unwrap_or("{}")).ok().filter(Value::is_object).ok_or_else(|| {
            format!(
                r#"the annotation {DELETE_OPTION_ANNOTATION} must be JSON, such as {{"propagationPolicy":"Orphan"}}"#
            )
        })?;
    let default_policy = if given["orphanDependents"] == true { "Orphan" } else { "Background" };
    let or = |value: &Value, default: &str| if value.is_null() { json!(default) } else { value.clone() };
    let preconditions = json!({"uid": live.uid, "resourceVersion": live.resource_version});
    if let Some(field) = ["uid", "resourceVersion"].into_iter().find(|field| {
        given["preconditions"].get(field).is_some_and(|asked| !asked.is_null() && *asked != preconditions[field])
    }) {
        return Err(format!(
            "the copy's {field} is not the one that the annotation {DELETE_OPTION_ANNOTATION} requires"
        ));
    }
    Ok(json!({
        "gracePeriodSeconds": given["gracePeriodSeconds"],
        "propagationPolicy": or(&given["propagationPolicy"], default_policy),
        "preconditions": preconditions,
    }))
}

/// Removes a Secret's values from `message`. A member's admission may quote what it rejects, and more people can read
/// Events than Secrets.
fn redact(message: String, secret: &Value) -> String {
    let values =
        ["data", "stringData"].into_iter().filter_map(|field| secret[field].as_object()).flat_map(|map| map.values());
    let texts = values.map(|value| value.as_str().map_or_else(|| value.to_string(), String::from));
    // The API server turns stringData into data before admission sees it, and a policy may quote either form.
    let texts = texts.flat_map(|text| {
        let decoded = STANDARD.decode(&text).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        [STANDARD.encode(&text), text, decoded.unwrap_or_default()]
    });
    texts.filter(|text| text.len() > 3).fold(message, |message, text| message.replace(&text, "[redacted]"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_delete_is_pinned_to_the_object_that_was_read() {
        let live = Meta { uid: "u".into(), resource_version: "7".into(), ..Meta::default() };
        for annotation in [None, Some(r#"{"gracePeriodSeconds":0,"preconditions":{"uid":"u"}}"#)] {
            let options = delete_options(annotation, &live).unwrap();
            assert_eq!(options["preconditions"], json!({"uid": "u", "resourceVersion": "7"}));
            assert_eq!(options["propagationPolicy"], "Background");
        }
        for refused in ["Orphan", "[]", r#"{"preconditions":{"uid":"other"}}"#] {
            assert!(delete_options(Some(refused), &live).unwrap_err().contains(DELETE_OPTION_ANNOTATION));
        }
    }

    #[test]
    fn a_secrets_values_stay_out_of_messages() {
        let secret = json!({"data": {"a": "aHVudGVyMg=="}, "stringData": {"pin": 123456}});
        assert_eq!(redact("bad hunter2 and MTIzNDU2".into(), &secret), "bad [redacted] and [redacted]");
        assert_eq!(redact("bad aHVudGVyMg== and 123456".into(), &secret), "bad [redacted] and [redacted]");
    }
}
