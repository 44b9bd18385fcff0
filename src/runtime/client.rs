//! Calls to an API server, for any kind. Each has a deadline and is counted, and only a leader writes.

use std::time::Duration;

use futures::AsyncBufRead;
use http::{Method, Request, header};
use serde_json::{Value, json};

use super::leader::Leadership;
use super::wire::{self, Page, Unread};
use super::{Key, Kind, Meta, Metrics};

const JSON: &str = "application/json";
const PAGE_SIZE: &str = "100";

#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot {action}: {message}")]
pub struct ApiError {
    /// Such as `create ConfigMap team/web-config`.
    action: String,
    /// The HTTP status, if the server answered.
    pub code: Option<u16>,
    pub message: String,
}

impl ApiError {
    const TIMED_OUT: &str = "the API server did not answer in time";

    pub(super) fn new(action: &str, code: Option<u16>, message: impl ToString) -> Self {
        Self { action: action.to_owned(), code, message: message.to_string() }
    }

    pub(super) fn unreadable(action: &str) -> Self {
        Self::new(action, None, "the reply is not the JSON that was expected")
    }

    fn from_kube(action: &str, error: &kube::Error) -> Self {
        if let kube::Error::Api(status) = error {
            return Self::new(action, Some(status.code), without_echo(&status.message));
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
        self.code.is_none() && self.message == Self::TIMED_OUT
    }
}

#[derive(Clone)]
pub struct Client {
    kube: kube::Client,
    timeout: Duration,
    metrics: Metrics,
    pub(super) leadership: Leadership,
}

impl Client {
    /// A client for a command line: it may always write.
    pub fn new(config: kube::Config) -> Result<Self, ApiError> {
        Self::for_operator(config, Metrics::default(), Leadership::uncontested())
    }

    pub(super) fn for_operator(
        mut config: kube::Config,
        metrics: Metrics,
        leadership: Leadership,
    ) -> Result<Self, ApiError> {
        crate::tls::install_provider();
        // kube would repeat a POST whose reply was lost. The queue retries instead, from fresh state.
        config.default_retry = false;
        let kube = kube::Client::try_from(config).map_err(|error| ApiError::from_kube("set up a client", &error))?;
        Ok(Self { kube, timeout: Duration::from_secs(30), metrics, leadership })
    }

    /// A client of another cluster, under this one's leadership and metrics.
    pub fn for_cluster(&self, kube: kube::Client) -> Self {
        Self { kube, ..self.clone() }
    }

    pub fn with_timeout(&self, timeout: Duration) -> Self {
        Self { timeout, ..self.clone() }
    }

    /// For the Lease itself, which is written before there is a leader.
    pub(super) fn ungated(&self) -> Self {
        Self { leadership: Leadership::uncontested(), ..self.clone() }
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
        each: &mut (dyn FnMut(Unread) + Send),
    ) -> Result<String, ApiError> {
        let (action, mut next) = (format!("list {}", kind.plural), String::new());
        loop {
            let query = [selectors, &[("limit", PAGE_SIZE), ("continue", &next)]].concat();
            let path = with_query(kind.collection_path(namespace), &query);
            let text = self.send(&action, Request::get(path).body(Vec::new())).await?;
            let Page { metadata, items } = serde_json::from_str(&text).map_err(|_| ApiError::unreadable(&action))?;
            for item in items.unwrap_or_default() {
                each(Unread::new(kind, item).ok_or_else(|| ApiError::unreadable(&action))?);
            }
            if metadata.r#continue.is_empty() {
                return Ok(metadata.resource_version);
            }
            next = metadata.r#continue;
        }
    }

    pub async fn create(&self, kind: &Kind, object: &Value) -> Result<Value, ApiError> {
        let key = Key::of(object);
        let path = format!("{}?fieldManager=paddock", kind.collection_path(&key.namespace));
        self.call(Method::POST, &format!("create {kind} {key}"), path, Some((JSON, object))).await
    }

    /// With `metadata.resourceVersion` in `object`, this fails if someone else wrote first.
    pub async fn replace(&self, kind: &Kind, object: &Value) -> Result<Value, ApiError> {
        let key = Key::of(object);
        let path = format!("{}?fieldManager=paddock", kind.path(&key));
        self.call(Method::PUT, &format!("update {kind} {key}"), path, Some((JSON, object))).await
    }

    pub async fn merge_patch(&self, kind: &Kind, key: &Key, patch: &Value) -> Result<Value, ApiError> {
        self.patch(kind, key, "", "application/merge-patch+json", patch).await
    }

    /// Replaces the whole status of exactly this object, not of a later one with its name.
    pub async fn write_status(&self, kind: &Kind, object: &Meta, status: &Value) -> Result<Value, ApiError> {
        let operations = json!([
            {"op": "test", "path": "/metadata/uid", "value": object.uid},
            {"op": "add", "path": "/status", "value": status},
        ]);
        self.patch(kind, &object.key, "/status", "application/json-patch+json", &operations).await
    }

    /// Adds or removes one finalizer. Fails with a conflict if `object` is stale, so others' entries are safe.
    pub async fn set_finalizer(&self, kind: &Kind, object: &Meta, name: &str, held: bool) -> Result<Value, ApiError> {
        let others = object.finalizers.iter().map(String::as_str).filter(|other| *other != name);
        let finalizers: Vec<_> = others.chain(held.then_some(name)).collect();
        let patch = json!({"metadata": {"resourceVersion": object.resource_version, "finalizers": finalizers}});
        self.merge_patch(kind, &object.key, &patch).await
    }

    /// Deletes exactly this object, not a later one with its name. One that is already gone is fine.
    pub async fn delete(&self, kind: &Kind, object: &Meta) -> Result<(), ApiError> {
        let options = json!({"preconditions": {"uid": object.uid}, "propagationPolicy": "Background"});
        self.delete_with(kind, &object.key, &options).await.map(drop)
    }

    /// Deletes with the caller's `DeleteOptions`. `None` means that it was already gone.
    pub async fn delete_with(&self, kind: &Kind, key: &Key, options: &Value) -> Result<Option<Value>, ApiError> {
        let action = format!("delete {kind} {key}");
        absent_if_not_found(self.call(Method::DELETE, &action, kind.path(key), Some((JSON, options))).await)
    }

    async fn patch(&self, kind: &Kind, key: &Key, part: &str, media: &str, body: &Value) -> Result<Value, ApiError> {
        let path = format!("{}{part}?fieldManager=paddock", kind.path(key));
        self.call(Method::PATCH, &format!("update {kind} {key}{part}"), path, Some((media, body))).await
    }

    /// Any call that answers in JSON. `body` is a media type and the content.
    pub async fn call(
        &self,
        method: Method,
        action: &str,
        path: String,
        body: Option<(&str, &Value)>,
    ) -> Result<Value, ApiError> {
        if method != Method::GET && !self.leadership.is_held() {
            return Err(ApiError::new(action, None, "this replica is not the leader"));
        }
        let request = Request::builder().method(method).uri(path);
        let request = match body {
            Some((media, body)) => request.header(header::CONTENT_TYPE, media).body(body.to_string().into_bytes()),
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
            None => Err(ApiError::new(action, None, ApiError::TIMED_OUT)),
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
fn without_echo(message: &str) -> String {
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
            without_echo(&message),
            r#"patch: Invalid value: "...": unknown field "x", name: Invalid value: "A": too loud"#
        );
    }
}
