//! The resources of one kind that a controller serves: their cache and queue, and all writes to them.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{ApiError, Cache, Cached, Concurrency, Context, Event, Halt, Key, Meta, Precondition, Problem, Queue};
use crate::api::items;

const NO_ROOM: &str =
    "the object is as large as the cluster can store, so it has no room for a status; make it smaller";
const INVALID_SPEC: &str = "the API server accepts no status while the spec breaks a rule of its CRD; correct the spec";

pub struct Resources<T> {
    pub cache: Cache<T>,
    pub queue: Queue,
    /// The name of the controller, as metrics and the label on its children have it.
    pub(super) controller: &'static str,
    pub(super) context: Context,
    unreported: Arc<Mutex<HashMap<Key, Unreported>>>,
}

/// A status that was too large to store in its resource. Each attempt at that size costs the API server about half a
/// second of CPU time, so the write is not retried until the resource or its readiness has changed.
#[derive(PartialEq)]
struct Unreported {
    resource_version: String,
    cause: &'static str,
    /// The Event that was published instead of the status.
    event: Event,
}

/// A resource's next status, and the Events that describe what changed in it.
#[derive(Debug)]
pub struct Report<S> {
    pub status: S,
    pub events: Vec<Event>,
}

impl<S> From<S> for Report<S> {
    fn from(status: S) -> Self {
        Self { status, events: Vec::new() }
    }
}

impl<T> Clone for Resources<T> {
    fn clone(&self) -> Self {
        let Self { cache, queue, controller, context, unreported } = self;
        Self {
            cache: cache.clone(),
            queue: queue.clone(),
            controller,
            context: context.clone(),
            unreported: unreported.clone(),
        }
    }
}

impl<T: Send + Sync + 'static> Resources<T> {
    /// Queues each object of `cache` when it is created, edited or deleted.
    pub fn new(context: &Context, controller: &'static str, cache: Cache<T>) -> Self {
        let queue = Queue::default();
        queue.follow(&cache);
        let unreported = Arc::<Mutex<HashMap<Key, Unreported>>>::default();
        let told = unreported.clone();
        cache.on_change(move |change| {
            if let (Some(gone), None) = (&change.old, &change.new) {
                told.lock().remove(&gone.meta.key);
            }
        });
        Self { cache, queue, controller, context: context.clone(), unreported }
    }

    /// Waits for leadership, then reconciles resources until cancelled.
    pub async fn run<F>(&self, concurrency: Concurrency, reconcile: impl Fn(Key) -> F)
    where
        F: Future<Output = Result<(), Halt>> + Send,
    {
        self.queue.run(&self.context, self.controller, concurrency, reconcile).await;
    }

    /// Queues the resource at `key`, if there is one.
    pub fn wake(&self, key: &Key) {
        if self.cache.get(key).is_some() {
            self.queue.add(key.clone());
        }
    }

    /// A listener that queues every resource. It does not keep the watches alive, so this cache may hold it too.
    pub fn wake_all(&self) -> impl Fn() + Clone + Send + Sync + use<T> {
        let (keys, queue) = (self.cache.key_lister(), self.queue.clone());
        move || keys().into_iter().for_each(|key| queue.add_bulk(key))
    }

    /// Queues every resource whenever anything in `shared`, which all of them depend on, is edited.
    pub fn depend_on<U: Send + Sync + 'static>(&self, shared: &Cache<U>) {
        let (on_change, on_health) = (self.wake_all(), self.wake_all());
        shared.on_change(move |change| {
            if change.is_edit() {
                on_change();
            }
        });
        shared.on_health(move |_| on_health());
    }

    /// Returns the resource as it is afterwards, or `None` if it had the finalizer already.
    pub async fn add_finalizer(&self, resource: &Meta, name: &str) -> Result<Option<Arc<Cached<T>>>, Halt> {
        if resource.has_finalizer(name) {
            return Ok(None);
        }
        let finalizers = resource.finalizers.iter().map(String::as_str).chain([name]).collect();
        self.cache.set_finalizers(resource, finalizers).await.map(Some).map_err(write_failed)
    }

    pub async fn remove_finalizer(&self, resource: &Meta, name: &str) -> Result<(), Halt> {
        if resource.has_finalizer(name) {
            self.cache.set_finalizers(resource, resource.finalizers_without(name)).await.map_err(write_failed)?;
        }
        Ok(())
    }

    /// Sets an annotation, or removes it, on exactly this resource.
    pub async fn annotate(&self, resource: &Meta, key: &str, value: Option<&str>) -> Result<(), Halt> {
        self.cache.annotate(resource, key, value).await.map(drop).map_err(write_failed)
    }

    /// Writes the status if it differs from the `stored` one, and then publishes its Events. So each change is
    /// announced once, and only after it is visible in the status.
    pub async fn report<S>(&self, resource: &Meta, stored: &S, report: Report<S>) -> Result<(), Halt>
    where
        S: Serialize + PartialEq,
    {
        self.report_if(resource, Precondition::SameObject, stored, report, Map::new()).await
    }

    /// Like `report`, with a choice of what must not have changed. An object with no room for its status gets only
    /// `Ready` and the `essential` fields.
    pub async fn report_if<S>(
        &self,
        resource: &Meta,
        precondition: Precondition,
        stored: &S,
        report: Report<S>,
        essential: Map<String, Value>,
    ) -> Result<(), Halt>
    where
        S: Serialize + PartialEq,
    {
        let Report { status, events } = report;
        if status == *stored {
            return Ok(());
        }
        let status: Value = json!(status);
        if self
            .unreported
            .lock()
            .get(&resource.key)
            .is_some_and(|last| *last == Unreported::of(resource, &status, last.cause))
        {
            return Ok(());
        }
        let mut written = self.cache.write_status_if(resource, precondition, &status).await;
        if written.as_ref().is_err_and(ApiError::is_too_large) {
            written = self.cache.write_status_if(resource, precondition, &shortest(&status, essential)).await;
        }
        match written {
            Ok(_) => drop(self.unreported.lock().remove(&resource.key)),
            // It has been deleted, or its CRD has no status subresource. A retry helps with neither.
            Err(error) if error.is_not_found() => {
                tracing::info!("{error}");
                return Ok(());
            }
            Err(error) if error.is_too_large() => {
                self.tell_in_place_of(Unreported::of(resource, &status, NO_ROOM), resource).await;
                return Ok(());
            }
            Err(error) if error.is_about_invalid_spec() => {
                self.tell_in_place_of(Unreported::of(resource, &status, INVALID_SPEC), resource).await;
                return Ok(());
            }
            Err(error) => return Err(error.into()),
        }
        for event in events {
            self.publish(resource, event).await;
        }
        Ok(())
    }

    /// Publishes, once, an Event that summarizes a status which cannot be written.
    async fn tell_in_place_of(&self, unreported: Unreported, resource: &Meta) {
        let event = unreported.event.clone();
        let last = self.unreported.lock().insert(resource.key.clone(), unreported);
        if last.is_none_or(|last| last.event != event) {
            self.publish(resource, event).await;
        }
    }

    /// Fails unless the API server, and not only the cache, has exactly this resource, and it is not being deleted.
    /// Only then may it become an object's owner: the garbage collector would delete anything that a deleted owner
    /// adopted.
    pub async fn confirm_alive(&self, resource: &Meta) -> Result<(), Halt> {
        let live = self.context.client.get(self.cache.kind(), &resource.key).await?.map(|live| Meta::of(&live));
        match live {
            Some(live) if live.uid == resource.uid && live.deleted.is_none() => Ok(()),
            _ => Err(Halt::Conflict),
        }
    }

    /// For an Event about something that was done, of which the status keeps no record.
    pub async fn publish(&self, resource: &Meta, event: Event) {
        event.publish(&self.context.client, self.cache.kind(), resource).await;
    }
}

impl Unreported {
    fn of(resource: &Meta, status: &Value, cause: &'static str) -> Self {
        let not_ready = items(&status["conditions"]).find(|it| it["type"] == "Ready" && it["status"] == "False");
        let message = match not_ready.and_then(|condition| condition["message"].as_str()) {
            Some(problem) => format!("{cause}. It is not ready: {problem}"),
            None => cause.to_owned(),
        };
        Self {
            resource_version: resource.resource_version.clone(),
            cause,
            event: Event::warning("StatusNotWritten", message),
        }
    }
}

/// Classifies a failed write of a resource's metadata. If the object is too large, the resource waits for an edit,
/// which the watch will report.
fn write_failed(error: ApiError) -> Halt {
    match error.is_too_large() {
        true => Problem::stalled("ObjectTooLarge", format!("{error}; make the object smaller")).into(),
        false => Halt::conflict_if_gone(error),
    }
}

/// The smallest status that is still accurate.
fn shortest(status: &Value, mut fields: Map<String, Value>) -> Value {
    let ready = items(&status["conditions"]).filter(|condition| condition["type"] == "Ready").cloned().collect();
    fields.extend([("observedGeneration".into(), status["observedGeneration"].clone()), ("conditions".into(), ready)]);
    fields.into()
}
