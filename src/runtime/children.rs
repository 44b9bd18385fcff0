//! The objects of one kind that a controller keeps for its resources.
//!
//! An object is made with a create, which cannot overwrite someone else's, and mended with one patch
//! that replaces its content, guarded by the version that was judged. Server-side apply would do less: it
//! leaves fields that others add (an extra `hostNetwork`, say) and those of the operator that we replace.

use std::collections::HashMap;
use std::sync::Arc;

use http::Method;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::fingerprint::{ENVELOPE, Fingerprint};
use super::{ApiError, Cache, Cached, Client, Health, Key, Kind, Marks, Meta, Owner, Queue, Watch};

/// On every child, with its controller's name. Watches select it, so others' objects cost no memory.
pub const MANAGED_LABEL: &str = "paddock/managed";
/// Labels and annotations with this prefix are always ours.
const OUR_PREFIX: &str = "paddock/";
/// The other label and annotation keys that we set, so that we can take them away again.
const OUR_KEYS: &str = "paddock/keys";
/// `NAMESPACE/NAME/UID` of the owner, where an owner reference is impossible or would have the child collected.
const OWNER: &str = "paddock/owner";

#[derive(Debug)]
pub struct Child<T> {
    /// What the controller reads of it.
    pub facts: T,
    fingerprint: Fingerprint,
    /// Fields that others may set, by JSON pointer.
    theirs: Box<[(&'static str, Value)]>,
    /// Content beside a `spec`, such as a Cilium policy's `specs`. We never write any.
    extras: Box<[String]>,
}

impl<T> Cached<Child<T>> {
    /// The key and UID of the resource that it was made for.
    pub fn owner(&self) -> Option<(Key, &str)> {
        owner_of(&self.meta)
    }
}

pub enum Found<T> {
    Absent,
    Ours(Arc<Cached<Child<T>>>),
    /// Someone else's object has the name.
    Foreign,
}

impl<T> Found<T> {
    pub fn facts(&self) -> Option<&T> {
        self.ours().map(|child| &child.view.facts)
    }

    pub fn ours(&self) -> Option<&Cached<Child<T>>> {
        match self {
            Self::Ours(child) => Some(child),
            Self::Absent | Self::Foreign => None,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ChildError {
    #[error("{kind} {key} exists and belongs to something else, so it is left alone; rename or remove one of the two")]
    Foreign { kind: Kind, key: Key },
    /// Not a failure: look again, and plan again.
    #[error("{kind} {key} changed while it was being written")]
    Stale { kind: Kind, key: Key },
    #[error(transparent)]
    Api(#[from] ApiError),
}

pub struct Children<T = ()> {
    pub cache: Cache<Child<T>>,
    client: Client,
    controller: &'static str,
    /// What we last sent and what the server made of it. Where admission changes an object, the two
    /// differ for good, and writing again would not help.
    altered: Arc<Mutex<HashMap<Key, (Fingerprint, Fingerprint)>>>,
}

impl<T: Send + Sync + 'static> Children<T> {
    /// Watches `controller`'s children, and queues the owner of one that changes.
    pub fn start(watch: Watch, controller: &'static str, queue: &Queue, facts: fn(&Value) -> T) -> Self {
        let client = watch.client.clone();
        let view = move |object: &Value| Child {
            facts: facts(object),
            fingerprint: Fingerprint::of(object),
            theirs: their_fields(object),
            extras: extra_fields(object),
        };
        let cache = Cache::start(watch.labels(format!("{MANAGED_LABEL}={controller}")), view);
        let altered = Arc::<Mutex<HashMap<_, _>>>::default();
        let (queue, memory) = (queue.clone(), altered.clone());
        cache.on_change(move |change| {
            for state in change.states().filter(|_| !change.is_echo) {
                if change.new.is_none() {
                    memory.lock().remove(&state.meta.key);
                }
                match (owner_of(&state.meta), &change.old) {
                    (Some((key, _)), Some(_)) => queue.add(key),
                    (Some((key, _)), None) => queue.add_bulk(key),
                    (None, _) => {}
                }
            }
        });
        Self { cache, client, controller, altered }
    }

    /// What has the name `key`. The cache misses objects that lack our label, so a miss is checked with
    /// the API server, unless `trust_miss` says that the owner is new and a create can find out as well.
    pub async fn find(&self, owner: &Meta, key: &Key, trust_miss: bool) -> Result<Found<T>, ApiError> {
        let health = self.cache.health(&key.namespace);
        let found = match self.cache.get(key) {
            Some(cached) if health == Health::Live && !cached.is_deleting() => Some(cached),
            None if health == Health::NotInstalled || (health == Health::Live && trust_miss) => None,
            _ => self.client.get(self.cache.kind(), key).await?.map(|object| self.cache.view_of(&object)),
        };
        Ok(match found {
            None => Found::Absent,
            Some(child) if owner_of(&child.meta).is_some_and(|(_, uid)| uid == owner.uid) => Found::Ours(child),
            Some(_) => Found::Foreign,
        })
    }

    /// Makes what was `found` into `wanted`, with a controller reference to `owner`. Returns whether it wrote.
    pub async fn ensure(
        &self,
        kind: &Kind,
        owner: &Meta,
        found: &Found<T>,
        mut wanted: Value,
    ) -> Result<bool, ChildError> {
        wanted["metadata"]["ownerReferences"] = json!([owner.controller_reference(kind)]);
        self.write(found, wanted).await
    }

    /// Like `ensure`, but the garbage collector knows nothing of the tie, so the caller must `remove` it.
    pub async fn ensure_detached(&self, owner: &Meta, found: &Found<T>, mut wanted: Value) -> Result<bool, ChildError> {
        wanted["metadata"]["annotations"][OWNER] =
            json!(format!("{}/{}/{}", owner.key.namespace, owner.key.name, owner.uid));
        self.write(found, wanted).await
    }

    /// Whether the API server would create `wanted` once its name is free. Nothing is written.
    pub async fn check(&self, wanted: &Value) -> Result<(), ApiError> {
        let (kind, key) = (self.cache.kind(), Key::of(wanted));
        let path = format!("{}?dryRun=All&fieldValidation=Strict", kind.collection_path(&key.namespace));
        match self
            .client
            .call(Method::POST, &format!("create {kind} {key}"), path, Some(("application/json", wanted)))
            .await
        {
            // The name is checked last.
            Err(error) if !error.is_conflict() => Err(error),
            _ => Ok(()),
        }
    }

    /// Deletes what was `found`, if it is ours.
    pub async fn remove(&self, found: &Found<T>) -> Result<(), ApiError> {
        match found.ours() {
            Some(child) if !child.is_deleting() => self.cache.delete(&child.meta).await,
            _ => Ok(()),
        }
    }

    async fn write(&self, found: &Found<T>, mut wanted: Value) -> Result<bool, ChildError> {
        let (kind, key) = (self.cache.kind(), Key::of(&wanted));
        self.mark(&mut wanted);
        let sent = Fingerprint::of(&wanted);
        let live = match found {
            Found::Foreign => return Err(ChildError::Foreign { kind: kind.clone(), key }),
            Found::Absent => return self.send(Method::POST, (&key, ""), &wanted, sent).await,
            Found::Ours(live) => live,
        };
        let seen = live.view.fingerprint;
        let is_same = seen == sent || self.altered.lock().get(&key) == Some(&(sent, seen));
        let (marks, content) = (mend_marks(&live.meta, &wanted), mend_content(&live.view, wanted, is_same));
        if marks.is_empty() && content.is_empty() {
            return Ok(false);
        }
        let result = self.patch(live, &[&content[..], &marks].concat(), sent).await;
        // Labels come from users. One that is refused must not hold back a change to a policy's rules.
        if matches!(&result, Err(ChildError::Api(error)) if error.code.is_some())
            && !marks.is_empty()
            && !content.is_empty()
        {
            self.patch(live, &content, sent).await?;
        }
        result
    }

    /// Patches the object as it was `judged`. A status that has moved meanwhile does not count: the caller's own
    /// steps may keep moving it, as when it deletes a Deployment's pods, and starting over would never end.
    async fn patch(
        &self,
        judged: &Cached<Child<T>>,
        operations: &[Value],
        sent: Fingerprint,
    ) -> Result<bool, ChildError> {
        const RETRIES: usize = 8;
        let send = async |version: &str| {
            let guard = json!({"op": "replace", "path": "/metadata/resourceVersion", "value": version});
            self.send(Method::PATCH, (&judged.meta.key, version), &[operations, &[guard]].concat().into(), sent).await
        };
        let mut result = send(&judged.meta.resource_version).await;
        for _ in 0..RETRIES {
            let Err(ChildError::Stale { kind, key }) = &result else { break };
            let Some(now) = self.client.get(kind, key).await? else { break };
            let meta = Meta::of(&now);
            if !meta.is_same_but_for_version(&judged.meta) || Fingerprint::of(&now) != judged.view.fingerprint {
                break;
            }
            result = send(&meta.resource_version).await;
        }
        result
    }

    async fn send(
        &self,
        method: Method,
        (key, guard): (&Key, &str),
        body: &Value,
        sent: Fingerprint,
    ) -> Result<bool, ChildError> {
        let (kind, key) = (self.cache.kind(), key.clone());
        let (verb, path, media) = match method {
            Method::POST => ("create", kind.collection_path(&key.namespace), "application/json"),
            _ => ("update", kind.path(&key), "application/json-patch+json"),
        };
        // Strict, so that a misspelt field from a user is reported and not dropped.
        let path = format!("{path}?fieldManager=paddock&fieldValidation=Strict");
        let action = format!("{verb} {kind} {key}");
        let request = self.client.call(method, &action, path, Some((media, body)));
        let stored = match self.cache.write((&key, guard), request).await {
            Err(error) if error.is_conflict() => return Err(ChildError::Stale { kind: kind.clone(), key }),
            written => written?.view.fingerprint,
        };
        tracing::info!("{verb}d {kind} {key}");
        if stored != sent {
            self.altered.lock().insert(key, (sent, stored));
        }
        Ok(true)
    }

    fn mark(&self, wanted: &mut Value) {
        let metadata = &mut wanted["metadata"];
        metadata["labels"][MANAGED_LABEL] = json!(self.controller);
        let keys = ["labels", "annotations"].into_iter().filter_map(|field| metadata[field].as_object()).flatten();
        let keys: Vec<_> = keys.map(|(key, _)| key.as_str()).filter(|key| !key.starts_with(OUR_PREFIX)).collect();
        if !keys.is_empty() {
            metadata["annotations"][OUR_KEYS] = json!(keys.join(","));
        }
    }
}

/// The owner's key and UID.
fn owner_of(child: &Meta) -> Option<(Key, &str)> {
    if let Some(Owner { name, uid, .. }) = child.controller.as_deref() {
        return Some((child.key.sibling(name), uid));
    }
    let mut parts = child.annotation(OWNER)?.split('/');
    Some((Key::new(parts.next()?, parts.next()?), parts.next()?))
}

fn their_fields(object: &Value) -> Box<[(&'static str, Value)]> {
    let pointers: &[_] = match object["kind"].as_str() {
        Some("Deployment") => {
            &["/spec/replicas", "/spec/template/metadata/annotations/kubectl.kubernetes.io~1restartedAt"]
        }
        _ => &[],
    };
    pointers.iter().filter_map(|pointer| Some((*pointer, object.pointer(pointer)?.clone()))).collect()
}

fn extra_fields(object: &Value) -> Box<[String]> {
    let fields = object.as_object().filter(|fields| fields.contains_key("spec")).into_iter().flatten();
    fields
        .map(|(field, _)| field)
        .filter(|field| *field != "spec" && !ENVELOPE.contains(&field.as_str()))
        .cloned()
        .collect()
}

/// The JSON patch that gives `live` the content of `wanted`.
fn mend_content<T>(live: &Child<T>, mut wanted: Value, mut has_same_content: bool) -> Vec<Value> {
    let mut patch = Vec::new();
    for (pointer, value) in &live.theirs {
        match wanted.pointer(pointer) {
            Some(ours) => has_same_content &= ours == value,
            None => {
                *pointer.split('/').skip(1).fold(&mut wanted, |at, step| &mut at[step.replace("~1", "/")]) =
                    value.clone()
            }
        }
    }
    if !has_same_content {
        let content = wanted.as_object().into_iter().flatten().filter(|(field, _)| !ENVELOPE.contains(&field.as_str()));
        patch.extend(content.map(|(field, value)| json!({"op": "add", "path": format!("/{field}"), "value": value})));
        patch.extend(live.extras.iter().map(|field| json!({"op": "remove", "path": format!("/{}", escape(field))})));
    }
    patch
}

fn mend_marks(live: &Meta, wanted: &Value) -> Vec<Value> {
    let set_before: Vec<_> = live.annotation(OUR_KEYS).unwrap_or_default().split(',').collect();
    let maps = [("labels", &live.labels), ("annotations", &live.annotations)];
    maps.into_iter()
        .flat_map(|(field, present)| mend_map(field, present, &wanted["metadata"][field], &set_before))
        .collect()
}

/// Sets our labels or annotations, removes those that we no longer want, and leaves others' alone.
fn mend_map(field: &str, present: &Marks, wanted: &Value, set_before: &[&str]) -> Vec<Value> {
    if present.is_empty() {
        let whole = json!({"op": "add", "path": format!("/metadata/{field}"), "value": wanted});
        return wanted.as_object().filter(|entries| !entries.is_empty()).map(|_| whole).into_iter().collect();
    }
    let path = |key: &str| format!("/metadata/{field}/{}", escape(key));
    let set = wanted.as_object().into_iter().flatten();
    let set = set.filter(|(key, value)| present.get(key) != value.as_str());
    let is_ours = |key: &str| key.starts_with(OUR_PREFIX) || set_before.contains(&key);
    let dropped = present.iter().map(|(key, _)| key).filter(|key| is_ours(key) && wanted.get(key).is_none());
    set.map(|(key, value)| json!({"op": "add", "path": path(key), "value": value}))
        .chain(dropped.map(|key| json!({"op": "remove", "path": path(key)})))
        .collect()
}

fn escape(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}
