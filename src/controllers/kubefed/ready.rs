//! Reads KubeFed's resources whose only condition is `Ready`, and reports the result of reconciling them.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use k8s_openapi::jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::api::{InvalidField, parse_field};
use crate::runtime::{Cache, Cached, Conditions, Context, Event, Halt, Problem, Report, Resources, Watch};

pub struct Resource<S> {
    spec: Result<S, InvalidField>,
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

/// The reason and message of a `Ready` condition that is true.
pub struct Ready {
    pub reason: &'static str,
    pub message: String,
}

pub fn start<S>(context: &Context, controller: &'static str, watch: Watch) -> Resources<Resource<S>>
where
    S: DeserializeOwned + Send + Sync + 'static,
{
    let view = |object: &Value| Resource { spec: parse_field(object, "spec"), status: object["status"].clone() };
    Resources::new(context, controller, Cache::start(watch, view))
}

/// Reports `status` with the conditions for `outcome`. Returns the result for the work queue.
pub async fn report<S: Send + Sync + 'static>(
    resources: &Resources<Resource<S>>,
    resource: &Cached<Resource<S>>,
    status: impl Serialize,
    outcome: Result<Ready, Halt>,
) -> Result<(), Halt> {
    let outcome = match outcome {
        Ok(ready) => Ok(ready),
        Err(halt) => Err(halt.into_problem()?),
    };
    let previous: Vec<Condition> = resource.view.recorded("conditions");
    let mut conditions = Conditions::new(&previous, resource.meta.generation, Timestamp::now());
    match &outcome {
        Ok(ready) => conditions.set_ready(None, ready.reason, &ready.message),
        Err(problem) => conditions.set_ready(Some(problem), "", ""),
    }
    let event = conditions.transition("Ready").map(|ready| match outcome {
        Ok(_) => Event::normal(&ready.reason, &ready.message),
        Err(_) => Event::warning(&ready.reason, &ready.message),
    });
    let mut status = json!(status);
    status["conditions"] = json!(conditions.finish());
    status["observedGeneration"] = resource.meta.generation.into();
    resources.report(&resource.meta, &resource.view.status, Report { status, events: Vec::from_iter(event) }).await?;
    Ok(outcome.map(drop)?)
}
