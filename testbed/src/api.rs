//! A JSON client for tests. It shares no code with the operator's, and panics where a test would.

use std::time::{Duration, Instant};

use reqwest::Method;
use serde_json::{Value, json};

/// Generous, since a passing test never waits it out.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Polls until `check` gives a value. Its last error says what was seen instead.
pub async fn eventually<T>(what: &str, check: impl AsyncFnMut() -> Result<T, String>) -> T {
    // Someone who expects a failure need not wait two minutes for it.
    let shorter = std::env::var("PADDOCK_PATIENCE_SECONDS").ok().and_then(|text| text.parse().ok());
    within(shorter.map_or(PATIENCE, Duration::from_secs), what, check).await
}

/// `eventually`, for what is known to take longer.
pub async fn within<T>(patience: Duration, what: &str, mut check: impl AsyncFnMut() -> Result<T, String>) -> T {
    let started = Instant::now();
    loop {
        match check().await {
            Ok(value) => return value,
            Err(seen) if started.elapsed() > patience => panic!("gave up waiting for {what}; last saw: {seen}"),
            Err(_) => {
                tokio::time::sleep(
                    (started.elapsed() / 10).clamp(Duration::from_millis(20), Duration::from_millis(250)),
                )
                .await
            }
        }
    }
}

/// The entry of `status.conditions` with this type, or null.
pub fn condition<'a>(object: &'a Value, name: &str) -> &'a Value {
    object["status"]["conditions"]
        .as_array()
        .and_then(|all| all.iter().find(|it| it["type"] == name))
        .unwrap_or(&Value::Null)
}

/// Every object in a YAML stream, with each `kind: List` replaced by its items.
pub fn parse_yaml(text: &str) -> Vec<Value> {
    use serde::Deserialize;
    let documents =
        serde_yaml::Deserializer::from_str(text).map(|document| Value::deserialize(document).expect("valid YAML"));
    let opened = documents.flat_map(|it| {
        if it["kind"] == "List" { it["items"].as_array().cloned().unwrap_or_default() } else { vec![it] }
    });
    opened.filter(|object| !object.is_null()).collect()
}

#[derive(Debug)]
pub struct Refusal {
    /// 0 if the server did not answer.
    pub code: u16,
    pub message: String,
}

/// Kinds are written `v1/Pod` or `apps/v1/Deployment`. An empty namespace means none, or all.
#[derive(Clone)]
pub struct Api {
    http: reqwest::Client,
    server: String,
    token: String,
}

impl Api {
    pub fn new(server: &str, ca_pem: &str, token: &str) -> Self {
        crate::install_tls_provider();
        let ca = reqwest::Certificate::from_pem(ca_pem.as_bytes()).expect("a PEM certificate");
        let http =
            reqwest::Client::builder().tls_certs_only([ca]).no_proxy().timeout(PATIENCE).build().expect("a client");
        Self { http, server: server.to_owned(), token: token.to_owned() }
    }

    pub fn path(kind: &str, namespace: &str, name: &str) -> String {
        let (version, kind) = kind.rsplit_once('/').expect("a kind such as v1/Pod");
        let kind = kind.to_lowercase();
        let plural = match kind.strip_suffix('y') {
            Some(stem) => format!("{stem}ies"),
            None if kind.ends_with("ss") || kind.ends_with("us") => format!("{kind}es"),
            None if kind.ends_with('s') => kind,
            None => format!("{kind}s"),
        };
        let root = if version.contains('/') { "apis" } else { "api" };
        let scope = if namespace.is_empty() { String::new() } else { format!("/namespaces/{namespace}") };
        format!("/{root}/{version}{scope}/{plural}/{name}").trim_end_matches('/').to_owned()
    }

    fn path_of(object: &Value, with_name: bool) -> String {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let kind = format!("{}/{}", text(&object["apiVersion"]), text(&object["kind"]));
        let name = if with_name { text(&object["metadata"]["name"]) } else { String::new() };
        Self::path(&kind, &text(&object["metadata"]["namespace"]), &name)
    }

    /// Any request. `body` is a media type and the content.
    pub async fn call(&self, method: Method, path: &str, body: Option<(&str, &Value)>) -> Result<Value, Refusal> {
        let mut request = self.http.request(method, format!("{}{path}", self.server)).bearer_auth(&self.token);
        if let Some((media, body)) = body {
            request = request.header("content-type", media).body(body.to_string());
        }
        let unanswered = |error: reqwest::Error| Refusal { code: 0, message: format!("{error:?}") };
        let reply = request.send().await.map_err(unanswered)?;
        let (status, text) = (reply.status(), reply.text().await.map_err(unanswered)?);
        let value = serde_json::from_str(&text).unwrap_or_else(|_| json!(text));
        match status.is_success() {
            true => Ok(value),
            false => {
                Err(Refusal { code: status.as_u16(), message: value["message"].as_str().unwrap_or(&text).to_owned() })
            }
        }
    }

    pub async fn get(&self, kind: &str, namespace: &str, name: &str) -> Option<Value> {
        unless_absent(self.call(Method::GET, &Self::path(kind, namespace, name), None).await)
    }

    /// `labels` is a selector such as `app=web`, or empty.
    pub async fn list(&self, kind: &str, namespace: &str, labels: &str) -> Vec<Value> {
        let path = format!("{}?labelSelector={labels}", Self::path(kind, namespace, ""));
        self.call(Method::GET, &path, None).await.unwrap()["items"].as_array().cloned().unwrap_or_default()
    }

    /// Creates as the field manager `manager`.
    pub async fn try_create(&self, object: &Value, manager: &str) -> Result<Value, Refusal> {
        let path = format!("{}?fieldManager={manager}", Self::path_of(object, false));
        self.call(Method::POST, &path, Some(("application/json", object))).await
    }

    pub async fn create(&self, object: &Value) -> Value {
        self.try_create(object, "test").await.unwrap()
    }

    /// A forced server-side apply, which refuses unknown fields.
    pub async fn try_apply(&self, object: &Value) -> Result<Value, Refusal> {
        let path = format!("{}?fieldManager=test&force=true&fieldValidation=Strict", Self::path_of(object, true));
        self.call(Method::PATCH, &path, Some(("application/apply-patch+yaml", object))).await
    }

    pub async fn apply(&self, object: &Value) -> Value {
        self.try_apply(object).await.unwrap()
    }

    /// Applies in order, and waits until each CRD is served.
    pub async fn apply_all(&self, objects: &[Value]) {
        for object in objects {
            self.apply(object).await;
        }
        for crd in objects.iter().filter(|object| object["kind"] == "CustomResourceDefinition") {
            let name = crd["metadata"]["name"].as_str().unwrap();
            let is_served = |crd: &Value| condition(crd, "Established")["status"] == "True";
            self.wait("apiextensions.k8s.io/v1/CustomResourceDefinition", "", name, is_served).await;
        }
    }

    /// A merge patch. `name` may end in a subresource, as in `web/status`.
    pub async fn try_patch(&self, kind: &str, namespace: &str, name: &str, patch: &Value) -> Result<Value, Refusal> {
        self.call(Method::PATCH, &Self::path(kind, namespace, name), Some(("application/merge-patch+json", patch)))
            .await
    }

    pub async fn patch(&self, kind: &str, namespace: &str, name: &str, patch: Value) -> Value {
        self.try_patch(kind, namespace, name, &patch).await.unwrap()
    }

    pub async fn delete(&self, kind: &str, namespace: &str, name: &str) {
        self.delete_with(kind, namespace, name, json!({})).await;
    }

    pub async fn delete_with(&self, kind: &str, namespace: &str, name: &str, options: Value) {
        unless_absent(
            self.call(Method::DELETE, &Self::path(kind, namespace, name), Some(("application/json", &options))).await,
        );
    }

    /// Waits until the object exists and `holds`, and returns it.
    #[track_caller]
    pub fn wait(
        &self,
        kind: &str,
        namespace: &str,
        name: &str,
        holds: impl Fn(&Value) -> bool,
    ) -> impl Future<Output = Value> {
        let what = format!("{kind} {namespace}/{name} at {}", std::panic::Location::caller());
        async move {
            eventually(&what, async || match self.get(kind, namespace, name).await {
                Some(object) if holds(&object) => Ok(object),
                Some(mut object) => {
                    object.pointer_mut("/metadata/managedFields").map(Value::take);
                    Err(object.to_string())
                }
                None => Err("nothing".into()),
            })
            .await
        }
    }

    pub async fn wait_gone(&self, kind: &str, namespace: &str, name: &str) {
        let what = format!("{kind} {namespace}/{name} to go");
        eventually(&what, async || self.get(kind, namespace, name).await.map_or(Ok(()), |it| Err(it.to_string())))
            .await;
    }

    /// A new namespace with a random suffix, in which pods can be made at once.
    pub async fn namespace(&self, prefix: &str) -> String {
        let name = format!("{prefix}-{:06x}", fastrand::u32(..1 << 24));
        self.ensure_namespace(&name).await;
        name
    }

    pub async fn ensure_namespace(&self, name: &str) {
        self.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})).await;
        // kube-controller-manager may not be running, or may have created this account already.
        let account =
            json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default", "namespace": name}});
        if let Err(refusal) = self.try_create(&account, "test").await {
            assert_eq!(refusal.code, 409, "{refusal:?}");
        }
    }

    /// A token of a service account, good for a day.
    pub async fn token(&self, namespace: &str, account: &str) -> String {
        let path = Self::path("v1/ServiceAccount", namespace, &format!("{account}/token"));
        let request = json!({"spec": {"expirationSeconds": 86_400}});
        let reply = self.call(Method::POST, &path, Some(("application/json", &request))).await.unwrap();
        reply["status"]["token"].as_str().unwrap().to_owned()
    }

    /// The Events about objects with this name.
    pub async fn events(&self, namespace: &str, name: &str) -> Vec<Value> {
        let mut events = self.list("v1/Event", namespace, "").await;
        events.retain(|event| event["involvedObject"]["name"] == name);
        events
    }
}

fn unless_absent(result: Result<Value, Refusal>) -> Option<Value> {
    match result {
        Err(Refusal { code: 404, .. }) => None,
        other => Some(other.unwrap()),
    }
}
