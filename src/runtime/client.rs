//! Calls to an API server, for any kind. Each has a deadline and is counted, and only a leader writes.

use std::time::Duration;

use futures::{AsyncBufRead, AsyncReadExt};
use http::request::Builder;
use http::{Method, Request, header};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResourceList;
use k8s_openapi::jiff::Timestamp;
use kube::api::{DeleteParams, Preconditions};
use kube::client::ClientBuilder;
use serde_json::{Value, json};
use tower::util::MapResponseLayer;

use super::clock::ServerClock;
use super::discovery::{Discovery, Served};
use super::leadership::Leadership;
use super::warnings::{self, Warned};
use super::wire::Reading;
use super::{ApiError, Key, Kind, Meta, Metrics};

const JSON: &str = "application/json";
const JSON_PATCH: &str = "application/json-patch+json";
/// The query of every write.
const WRITE: &str = "fieldManager=paddock";
/// The query of a write that holds fields from a user, so that a misspelt one is reported and not dropped.
const STRICT_WRITE: &str = "fieldManager=paddock&fieldValidation=Strict";

#[derive(Clone)]
pub struct Client {
    kube: kube::Client,
    timeout: Duration,
    metrics: Metrics,
    discovery: Discovery,
    clock: ServerClock,
    pub(super) reading: Reading,
    pub(super) leadership: Leadership,
}

/// What must still be true of an object for its status to be written.
#[derive(Clone, Copy)]
pub enum Precondition {
    /// It is not a later object with the same name.
    SameObject,
    /// Nobody has written it since it was read.
    SameVersion,
}

/// The content of a write.
struct Body<'a> {
    media_type: &'static str,
    content: &'a Value,
}

impl Client {
    /// A client for a command line: it may always write.
    pub fn new(config: kube::Config) -> Result<Self, ApiError> {
        Self::with_metrics(config, Metrics::default())
    }

    pub(super) fn with_metrics(mut config: kube::Config, metrics: Metrics) -> Result<Self, ApiError> {
        crate::tls::install_provider();
        // kube would repeat a POST whose reply was lost. The queue retries instead, from fresh state.
        config.default_retry = false;
        let builder =
            ClientBuilder::try_from(config).map_err(|error| ApiError::from_kube("set up a client", &error))?;
        let clock = ServerClock::default();
        let watcher = clock.clone();
        let read_date = MapResponseLayer::new(move |response: http::Response<_>| {
            watcher.note(response.headers());
            response
        });
        Ok(Self {
            kube: builder.with_layer(&read_date).build(),
            timeout: Duration::from_secs(30),
            metrics,
            discovery: Discovery::default(),
            clock,
            reading: Reading::Whole,
            leadership: Leadership::uncontested(),
        })
    }

    /// The time on the API server's clock, which is the one to compare its timestamps with.
    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    /// A client for another cluster, which shares this client's leadership and metrics.
    pub fn for_cluster(&self, kube: kube::Client) -> Self {
        Self { kube, discovery: Discovery::default(), ..self.clone() }
    }

    pub fn with_timeout(&self, timeout: Duration) -> Self {
        Self { timeout, ..self.clone() }
    }

    /// A client that writes only while `leadership` is held.
    pub(super) fn led_by(&self, leadership: Leadership) -> Self {
        Self { leadership, ..self.clone() }
    }

    pub fn default_namespace(&self) -> &str {
        self.kube.default_namespace()
    }

    pub async fn get(&self, kind: &Kind, key: &Key) -> Result<Option<Value>, ApiError> {
        absent_if_not_found(self.call(Method::GET, &format!("get {kind} {key}"), kind.path(key), None).await)
    }

    /// Like `get`, with the `managedFields` that all other calls leave out.
    pub async fn get_with_managers(&self, kind: &Kind, key: &Key) -> Result<Option<Value>, ApiError> {
        let action = format!("get {kind} {key}");
        let reply = self.send(&action, Request::get(kind.path(key)).body(Vec::new())).await;
        absent_if_not_found(reply.and_then(|text| match serde_json::from_str(&text) {
            Ok(object @ Value::Object(_)) => Ok(object),
            _ => Err(ApiError::unreadable(&action)),
        }))
    }

    /// Any path, such as `/healthz` or a discovery document.
    pub async fn get_text(&self, path: &str) -> Result<String, ApiError> {
        self.send(&format!("get {path}"), Request::get(path).body(Vec::new())).await
    }

    /// Resolves when a kind that was not found is worth listing again.
    pub(super) async fn until_served(&self, kind: &Kind) {
        let (client, path) = (self.clone(), kind.group_path());
        self.discovery.until_served(kind, move || client.clone().read_group(path.clone())).await;
    }

    /// Whether discovery, which every account may read, says that there is no such kind.
    pub async fn lacks(&self, kind: &Kind) -> bool {
        let served = self.clone().read_group(kind.group_path()).await;
        served.is_some_and(|plurals| plurals.iter().all(|plural| *plural != kind.plural))
    }

    /// Makes the watches of uninstalled kinds check for them now. Otherwise they check every half minute.
    pub fn look_for_new_kinds(&self) {
        self.discovery.restart();
    }

    async fn read_group(self, path: String) -> Served {
        match self.get_text(&path).await {
            Ok(text) => {
                let group: APIResourceList = serde_json::from_str(&text).ok()?;
                Some(group.resources.into_iter().map(|resource| resource.name).collect())
            }
            Err(error) => error.is_not_found().then(Vec::new),
        }
    }

    pub async fn create(&self, kind: &Kind, object: &Value) -> Result<Value, ApiError> {
        self.post(kind, object, WRITE).await
    }

    /// Creates a subresource, such as the `token` of a service account.
    pub async fn create_subresource(
        &self,
        kind: &Kind,
        key: &Key,
        name: &str,
        request: &Value,
    ) -> Result<Value, ApiError> {
        let (action, path) = (format!("create a {name} of {kind} {key}"), format!("{}/{name}", kind.path(key)));
        self.call(Method::POST, &action, path, Some(Body { media_type: JSON, content: request })).await
    }

    pub(super) async fn create_strictly(&self, kind: &Kind, object: &Value) -> Result<Value, ApiError> {
        self.post(kind, object, STRICT_WRITE).await
    }

    /// Whether the API server would create `object` once its name is free. Nothing is written.
    pub async fn try_create(&self, kind: &Kind, object: &Value) -> Result<(), ApiError> {
        match self.post(kind, object, &format!("{STRICT_WRITE}&dryRun=All")).await {
            // The API server checks the name last, so a conflict means that everything else passed.
            Err(error) if !error.is_conflict() => Err(error),
            _ => Ok(()),
        }
    }

    /// With `metadata.resourceVersion` in `object`, this fails if someone else wrote first.
    pub async fn replace(&self, kind: &Kind, object: &Value) -> Result<Value, ApiError> {
        let (key, body) = (Key::of(object), Body { media_type: JSON, content: object });
        self.call(Method::PUT, &format!("update {kind} {key}"), format!("{}?{WRITE}", kind.path(&key)), Some(body))
            .await
    }

    /// Like `create`, but also returns the server's warnings.
    pub async fn create_with_warnings(&self, kind: &Kind, object: &Value) -> Result<Warned, ApiError> {
        let key = Key::of(object);
        let request = Request::post(format!("{}?{WRITE}", kind.collection_path(&key.namespace)));
        self.write_with_warnings(&format!("create {kind} {key}"), request, object).await
    }

    /// Like `replace`, but also returns the server's warnings.
    pub async fn replace_with_warnings(&self, kind: &Kind, object: &Value) -> Result<Warned, ApiError> {
        let key = Key::of(object);
        let request = Request::put(format!("{}?{WRITE}", kind.path(&key)));
        self.write_with_warnings(&format!("update {kind} {key}"), request, object).await
    }

    async fn write_with_warnings(&self, action: &str, request: Builder, object: &Value) -> Result<Warned, ApiError> {
        self.check_leadership(action)?;
        let request = request.header(header::CONTENT_TYPE, JSON).body(object.to_string().into_bytes());
        let request = request.map_err(|error| ApiError::new(action, None, error))?;
        let method = request.method().clone();
        let reply = tokio::time::timeout(self.timeout, Box::pin(warnings::exchange(&self.kube, request))).await;
        let (text, warnings) = self.finish(action, method.as_str(), reply.ok())?;
        Ok(Warned { object: self.reading.parse(&text).ok_or_else(|| ApiError::unreadable(action))?, warnings })
    }

    fn check_leadership(&self, action: &str) -> Result<(), ApiError> {
        if self.leadership.is_held() {
            Ok(())
        } else {
            Err(ApiError::new(action, None, "this replica is not the leader"))
        }
    }

    pub async fn merge_patch(&self, kind: &Kind, key: &Key, patch: &Value) -> Result<Value, ApiError> {
        self.patch(kind, key, WRITE, Body { media_type: "application/merge-patch+json", content: patch }).await
    }

    pub async fn strategic_patch(&self, kind: &Kind, key: &Key, patch: &Value) -> Result<Value, ApiError> {
        self.patch(kind, key, WRITE, Body { media_type: "application/strategic-merge-patch+json", content: patch })
            .await
    }

    pub async fn json_patch(&self, kind: &Kind, key: &Key, patch: &Value) -> Result<Value, ApiError> {
        self.patch(kind, key, WRITE, Body { media_type: JSON_PATCH, content: patch }).await
    }

    pub(super) async fn json_patch_strictly(&self, kind: &Kind, key: &Key, patch: &Value) -> Result<Value, ApiError> {
        self.patch(kind, key, STRICT_WRITE, Body { media_type: JSON_PATCH, content: patch }).await
    }

    /// Replaces the whole status.
    pub(super) async fn write_status(
        &self,
        kind: &Kind,
        object: &Meta,
        precondition: Precondition,
        status: &Value,
    ) -> Result<Value, ApiError> {
        let guard = match precondition {
            Precondition::SameObject => json!({"op": "test", "path": "/metadata/uid", "value": object.uid}),
            Precondition::SameVersion => version_guard(&object.resource_version),
        };
        let operations = json!([guard, {"op": "add", "path": "/status", "value": status}]);
        let (key, body) = (&object.key, Body { media_type: JSON_PATCH, content: &operations });
        let path = format!("{}/status?{WRITE}", kind.path(key));
        self.call(Method::PATCH, &format!("update {kind} {key}/status"), path, Some(body)).await
    }

    /// Fails with a conflict if `object` is stale, so other controllers' finalizers are never lost.
    pub async fn set_finalizers(&self, kind: &Kind, object: &Meta, finalizers: Vec<&str>) -> Result<Value, ApiError> {
        let patch = json!({"metadata": {"resourceVersion": object.resource_version, "finalizers": finalizers}});
        self.merge_patch(kind, &object.key, &patch).await
    }

    /// Deletes exactly this object, not a later one with its name. One that is already gone is fine.
    pub async fn delete(&self, kind: &Kind, object: &Meta) -> Result<(), ApiError> {
        let preconditions = Preconditions { uid: Some(object.uid.clone()), resource_version: None };
        let options = json!(DeleteParams::background().preconditions(preconditions));
        self.delete_with(kind, &object.key, &options).await.map(drop)
    }

    /// Deletes with the caller's `DeleteOptions`. `None` means that it was already gone.
    pub async fn delete_with(&self, kind: &Kind, key: &Key, options: &Value) -> Result<Option<Value>, ApiError> {
        let (action, body) = (format!("delete {kind} {key}"), Body { media_type: JSON, content: options });
        absent_if_not_found(self.call(Method::DELETE, &action, kind.path(key), Some(body)).await)
    }

    async fn post(&self, kind: &Kind, object: &Value, query: &str) -> Result<Value, ApiError> {
        let (key, body) = (Key::of(object), Body { media_type: JSON, content: object });
        let path = format!("{}?{query}", kind.collection_path(&key.namespace));
        self.call(Method::POST, &format!("create {kind} {key}"), path, Some(body)).await
    }

    async fn patch(&self, kind: &Kind, key: &Key, query: &str, body: Body<'_>) -> Result<Value, ApiError> {
        let path = format!("{}?{query}", kind.path(key));
        self.call(Method::PATCH, &format!("update {kind} {key}"), path, Some(body)).await
    }

    /// Any call that answers in JSON.
    async fn call(
        &self,
        method: Method,
        action: &str,
        path: String,
        body: Option<Body<'_>>,
    ) -> Result<Value, ApiError> {
        if method != Method::GET {
            self.check_leadership(action)?;
        }
        let request = Request::builder().method(method).uri(path);
        let request = match body {
            Some(Body { media_type, content }) => {
                request.header(header::CONTENT_TYPE, media_type).body(content.to_string().into_bytes())
            }
            None => request.body(Vec::new()),
        };
        // Decoded here, because kube logs a body that it cannot decode, and that may be a Secret.
        self.reading.parse(&self.send(action, request).await?).ok_or_else(|| ApiError::unreadable(action))
    }

    pub(super) async fn send(&self, action: &str, request: http::Result<Request<Vec<u8>>>) -> Result<String, ApiError> {
        let request = request.map_err(|error| ApiError::new(action, None, error))?;
        let method = request.method().clone();
        let reply = tokio::time::timeout(self.timeout, Box::pin(self.kube.request_text(request))).await;
        self.finish(action, method.as_str(), reply.ok())
    }

    /// A GET that is abandoned, returning `None`, once its reply exceeds `limit` bytes.
    pub(super) async fn get_at_most(
        &self,
        action: &str,
        path: &str,
        accept: &str,
        limit: u64,
    ) -> Result<Option<String>, ApiError> {
        let request = Request::get(path).header(header::ACCEPT, accept).body(Vec::new());
        let request = request.map_err(|error| ApiError::new(action, None, error))?;
        let read = async {
            let mut body = Box::pin(self.kube.request_stream(request).await?).take(limit);
            let mut bytes = Vec::new();
            body.read_to_end(&mut bytes).await.map_err(kube::Error::ReadEvents)?;
            (body.limit() > 0).then(|| String::from_utf8(bytes).map_err(kube::Error::FromUtf8)).transpose()
        };
        self.finish(action, "GET", tokio::time::timeout(self.timeout, Box::pin(read)).await.ok())
    }

    /// Opens a watch: a stream of JSON lines.
    pub(super) async fn stream(
        &self,
        action: &str,
        path: &str,
        accept: &str,
    ) -> Result<impl AsyncBufRead + use<>, ApiError> {
        let request = Request::get(path).header(header::ACCEPT, accept).header(header::ACCEPT_ENCODING, "identity");
        let request = request.body(Vec::new()).map_err(|error| ApiError::new(action, None, error))?;
        let reply = tokio::time::timeout(self.timeout, Box::pin(self.kube.request_stream(request))).await;
        self.finish(action, "WATCH", reply.ok())
    }

    fn finish<T>(&self, action: &str, verb: &str, reply: Option<kube::Result<T>>) -> Result<T, ApiError> {
        let result = match reply {
            Some(result) => result.map_err(|error| ApiError::from_kube(action, &error)),
            None => Err(ApiError::timed_out(action)),
        };
        self.metrics.count_api_call(verb, result.as_ref().map_or_else(|error| error.code, |_| Some(200)));
        result
    }
}

fn absent_if_not_found(result: Result<Value, ApiError>) -> Result<Option<Value>, ApiError> {
    match result {
        Err(error) if error.is_not_found() => Ok(None),
        other => other.map(Some),
    }
}

/// The operation that makes a JSON patch fail with a conflict unless the object is at this version.
pub(super) fn version_guard(version: &str) -> Value {
    json!({"op": "replace", "path": "/metadata/resourceVersion", "value": version})
}

/// Appends the parameters that have a value.
pub(super) fn with_query(path: String, parameters: &[(&str, &str)]) -> String {
    let given = parameters.iter().filter(|(_, value)| !value.is_empty());
    format!("{path}?{}", url::form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish())
}
