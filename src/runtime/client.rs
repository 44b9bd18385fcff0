//! Calls to an API server, for any kind. Each has a deadline and is counted, and only a leader writes.

use std::time::Duration;

use futures::AsyncBufRead;
use http::{Method, Request, header};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResourceList;
use kube::api::{DeleteParams, Preconditions};
use serde_json::{Value, json};

use super::discovery::{Discovery, Served};
use super::leadership::Leadership;
use super::wire::{self, Page, RawObject};
use super::{Key, Kind, Meta, Metrics};

const JSON: &str = "application/json";
const JSON_PATCH: &str = "application/json-patch+json";
/// The query of every write.
const WRITE: &str = "fieldManager=paddock";
/// The query of a write that holds fields from a user, so that a misspelt one is reported and not dropped.
const STRICT_WRITE: &str = "fieldManager=paddock&fieldValidation=Strict";
const PAGE_SIZE: &str = "100";

#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot {action}: {message}")]
pub struct ApiError {
    /// Such as `create ConfigMap team/web-config`.
    action: String,
    /// The HTTP status, if the server answered.
    pub code: Option<u16>,
    pub message: String,
    is_timeout: bool,
}

impl ApiError {
    pub(super) fn new(action: &str, code: Option<u16>, message: impl ToString) -> Self {
        Self { action: action.to_owned(), code, message: message.to_string(), is_timeout: false }
    }

    pub(super) fn unreadable(action: &str) -> Self {
        Self::new(action, None, "the reply is not the JSON that was expected")
    }

    fn from_kube(action: &str, error: &kube::Error) -> Self {
        if let kube::Error::Api(status) = error {
            return Self::new(action, Some(status.code), without_long_values(&status.message));
        }
        let mut cause: &dyn std::error::Error = error;
        while let Some(deeper) = cause.source() {
            cause = deeper;
        }
        Self::new(action, None, cause)
    }

    pub fn is_not_found(&self) -> bool {
        self.code == Some(404)
    }

    /// The name is taken, or the object changed after it was read.
    pub fn is_conflict(&self) -> bool {
        self.code == Some(409)
    }

    pub fn is_timeout(&self) -> bool {
        self.is_timeout
    }
}

#[derive(Clone)]
pub struct Client {
    kube: kube::Client,
    timeout: Duration,
    metrics: Metrics,
    discovery: Discovery,
    pub(super) leadership: Leadership,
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
        let kube = kube::Client::try_from(config).map_err(|error| ApiError::from_kube("set up a client", &error))?;
        let (discovery, leadership) = (Discovery::default(), Leadership::uncontested());
        Ok(Self { kube, timeout: Duration::from_secs(30), metrics, discovery, leadership })
    }

    /// A client of another cluster, under this one's leadership and metrics.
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

    /// Has the watches of kinds that are not installed look for them now. Otherwise they do every half minute.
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

    /// Every object that matches the label selector; an empty namespace means all.
    pub async fn list(&self, kind: &Kind, namespace: &str, labels: &str) -> Result<Vec<Value>, ApiError> {
        let mut objects = Vec::new();
        self.list_pages(kind, namespace, &[("labelSelector", labels)], &mut |object| objects.push(object.read()))
            .await?;
        Ok(objects)
    }

    /// Hands over a page at a time, so that a long list is never whole in memory. Returns the list's version.
    pub(super) async fn list_pages(
        &self,
        kind: &Kind,
        namespace: &str,
        selectors: &[(&str, &str)],
        each: &mut (dyn FnMut(RawObject) + Send),
    ) -> Result<String, ApiError> {
        let (action, mut next) = (format!("list {}", kind.plural), String::new());
        loop {
            let query = [selectors, &[("limit", PAGE_SIZE), ("continue", &next)]].concat();
            let path = with_query(kind.collection_path(namespace), &query);
            let text = self.send(&action, Request::get(path).body(Vec::new())).await?;
            let Page { metadata, items } = serde_json::from_str(&text).map_err(|_| ApiError::unreadable(&action))?;
            for item in items.unwrap_or_default() {
                each(RawObject::new(kind, item).ok_or_else(|| ApiError::unreadable(&action))?);
            }
            if metadata.r#continue.is_empty() {
                return Ok(metadata.resource_version);
            }
            next = metadata.r#continue;
        }
    }

    pub async fn create(&self, kind: &Kind, object: &Value) -> Result<Value, ApiError> {
        self.post(kind, object, WRITE).await
    }

    pub(super) async fn create_strictly(&self, kind: &Kind, object: &Value) -> Result<Value, ApiError> {
        self.post(kind, object, STRICT_WRITE).await
    }

    /// Whether the API server would create `object` once its name is free. Nothing is written.
    pub(super) async fn try_create(&self, kind: &Kind, object: &Value) -> Result<(), ApiError> {
        match self.post(kind, object, &format!("{STRICT_WRITE}&dryRun=All")).await {
            // The name is checked last.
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

    pub async fn merge_patch(&self, kind: &Kind, key: &Key, patch: &Value) -> Result<Value, ApiError> {
        self.patch(kind, key, WRITE, Body { media_type: "application/merge-patch+json", content: patch }).await
    }

    pub async fn strategic_patch(&self, kind: &Kind, key: &Key, patch: &Value) -> Result<Value, ApiError> {
        self.patch(kind, key, WRITE, Body { media_type: "application/strategic-merge-patch+json", content: patch })
            .await
    }

    pub(super) async fn json_patch_strictly(&self, kind: &Kind, key: &Key, patch: &Value) -> Result<Value, ApiError> {
        self.patch(kind, key, STRICT_WRITE, Body { media_type: JSON_PATCH, content: patch }).await
    }

    /// Replaces the whole status of exactly this object, not of a later one with its name.
    pub(super) async fn write_status(&self, kind: &Kind, object: &Meta, status: &Value) -> Result<Value, ApiError> {
        let operations = json!([
            {"op": "test", "path": "/metadata/uid", "value": object.uid},
            {"op": "add", "path": "/status", "value": status},
        ]);
        let (key, body) = (&object.key, Body { media_type: JSON_PATCH, content: &operations });
        let path = format!("{}/status?{WRITE}", kind.path(key));
        self.call(Method::PATCH, &format!("update {kind} {key}/status"), path, Some(body)).await
    }

    /// Fails with a conflict if `object` is stale, so others' entries are safe.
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
        if method != Method::GET && !self.leadership.is_held() {
            return Err(ApiError::new(action, None, "this replica is not the leader"));
        }
        let request = Request::builder().method(method).uri(path);
        let request = match body {
            Some(Body { media_type, content }) => {
                request.header(header::CONTENT_TYPE, media_type).body(content.to_string().into_bytes())
            }
            None => request.body(Vec::new()),
        };
        // Decoded here, because kube logs a body that it cannot decode, and that may be a Secret.
        wire::parse(&self.send(action, request).await?).ok_or_else(|| ApiError::unreadable(action))
    }

    pub(super) async fn send(&self, action: &str, request: http::Result<Request<Vec<u8>>>) -> Result<String, ApiError> {
        let request = request.map_err(|error| ApiError::new(action, None, error))?;
        let method = request.method().clone();
        let reply = tokio::time::timeout(self.timeout, Box::pin(self.kube.request_text(request))).await;
        self.finish(action, method.as_str(), reply.ok())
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
            None => Err(ApiError {
                is_timeout: true,
                ..ApiError::new(action, None, "the API server did not answer in time")
            }),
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

/// Appends the parameters that have a value.
pub(super) fn with_query(path: String, parameters: &[(&str, &str)]) -> String {
    let given = parameters.iter().filter(|(_, value)| !value.is_empty());
    format!("{path}?{}", url::form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish())
}

/// A refusal may quote the whole object, secrets included, before it gives the reason.
fn without_long_values(message: &str) -> String {
    const MARK: &str = "Invalid value: \"";
    const LONGEST: usize = 120;
    let (mut kept, mut rest) = (String::new(), message);
    while let Some((before, after)) = rest.split_once(MARK) {
        let mut is_escaped = false;
        let closes = |letter| {
            let closes = letter == '"' && !is_escaped;
            is_escaped = letter == '\\' && !is_escaped;
            closes
        };
        let (value, tail) = after.split_at(after.find(closes).unwrap_or(after.len()));
        kept.extend([before, MARK, if value.len() > LONGEST { "..." } else { value }]);
        rest = tail;
    }
    kept + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quoted_object_is_cut_from_a_refusal_and_a_short_value_is_not() {
        let object = format!("{:?}", format!(r#"{{"password":"{}"}}"#, "secret".repeat(30)));
        let message =
            format!(r#"patch: Invalid value: {object}: unknown field "x", name: Invalid value: "A": too loud"#);
        assert_eq!(
            without_long_values(&message),
            r#"patch: Invalid value: "...": unknown field "x", name: Invalid value: "A": too loud"#
        );
    }
}
