//! The resources of one kind that a controller serves: their cache, their queue and their `Ready` condition.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use k8s_openapi::jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::parse_field;
use crate::runtime::{ApiError, Cache, Cached, ChildError, Conditions, Context, Key, Problem, Queue, Severity, Watch};

/// Time for a watch to deliver the write that got in first.
const CATCH_UP: Duration = Duration::from_millis(100);

pub struct Resource<S> {
    spec: Result<S, String>,
    pub status: Value,
}

impl<S> Resource<S> {
    pub fn spec(&self) -> Result<&S, Problem> {
        self.spec.as_ref().map_err(|fault| Problem::stalled("InvalidSpec", fault))
    }

    /// One field of the status, or its default if that is absent or unreadable.
    pub fn recorded<T: DeserializeOwned + Default>(&self, field: &str) -> T {
        parse_field(&self.status, field).unwrap_or_default()
    }
}

/// The reason and message of a true `Ready`, or why the work stopped short of that.
pub type Outcome = Result<(&'static str, String), Halt>;

pub enum Halt {
    /// A cache is still loading, and queues the resource when it is done. There is nothing to report.
    Loading,
    /// Someone else wrote first. There is nothing to report, only to look again.
    Stale,
    Problem(Problem),
}

impl From<Problem> for Halt {
    fn from(problem: Problem) -> Self {
        Self::Problem(problem)
    }
}

impl From<ApiError> for Halt {
    fn from(error: ApiError) -> Self {
        if error.is_conflict() { Self::Stale } else { Self::Problem(error.into()) }
    }
}

impl From<ChildError> for Halt {
    fn from(error: ChildError) -> Self {
        match error {
            // Nothing watches others' objects, so only a retry notices that one has gone.
            ChildError::Foreign { .. } => Problem::transient("Conflict", error).into(),
            ChildError::Stale { .. } => Self::Stale,
            ChildError::Api(error) => error.into(),
        }
    }
}

pub struct Resources<S> {
    pub cache: Cache<Resource<S>>,
    pub queue: Queue,
    context: Context,
}

impl<S: DeserializeOwned + Send + Sync + 'static> Resources<S> {
    pub fn start(context: &Context, watch: Watch) -> Arc<Self> {
        let view = |object: &Value| Resource { spec: parse_field(object, "spec"), status: object["status"].clone() };
        let (cache, queue) = (Cache::start(watch, view), Queue::default());
        queue.follow(&cache);
        Arc::new(Self { cache, queue, context: context.clone() })
    }

    /// Queues the resource at `key`, if there is one.
    pub fn wake(&self, key: &Key) {
        if self.cache.get(key).is_some() {
            self.queue.add(key.clone());
        }
    }

    pub fn wake_all(&self) {
        self.cache.all().iter().for_each(|resource| self.queue.add_bulk(resource.meta.key.clone()));
    }

    /// Queues every resource whenever anything in `shared`, which all of them depend on, is edited.
    pub fn depend_on<T: Send + Sync + 'static>(self: &Arc<Self>, shared: &Cache<T>) {
        let (on_change, on_health) = (self.clone(), self.clone());
        shared.on_change(move |change| {
            if change.is_edit() {
                on_change.wake_all();
            }
        });
        shared.on_health(move |_, _| on_health.wake_all());
    }

    /// Writes `status` with the conditions that `outcome` gives, if that is news. Returns what the queue is to know.
    pub async fn report(
        &self,
        resource: &Cached<Resource<S>>,
        mut status: Value,
        outcome: Outcome,
    ) -> Result<(), Problem> {
        let (kind, meta) = (self.cache.kind(), &resource.meta);
        let outcome = match outcome {
            Ok(ready) => Ok(ready),
            Err(Halt::Problem(problem)) => Err(problem),
            Err(Halt::Loading) => return Ok(()),
            Err(Halt::Stale) => {
                self.queue.add_after(meta.key.clone(), CATCH_UP);
                return Ok(());
            }
        };
        let previous: Vec<Condition> = resource.view.recorded("conditions");
        let mut conditions = Conditions::new(&previous, meta.generation, Timestamp::now());
        let (reason, message) = outcome.as_ref().map_or(("", ""), |(reason, message)| (*reason, message.as_str()));
        conditions.set_ready(outcome.as_ref().err(), reason, message);
        let news = conditions.transition("Ready").cloned();
        status["conditions"] = json!(conditions.finish());
        status["observedGeneration"] = meta.generation.into();
        if status != resource.view.status {
            self.cache.record(&self.context.client.write_status(kind, meta, &status).await?);
        }
        if let Some(news) = news {
            let severity = if outcome.is_ok() { Severity::Normal } else { Severity::Warning };
            self.context.events.publish(kind, meta, severity, &news.reason, &news.message).await;
        }
        outcome.map(drop)
    }
}
