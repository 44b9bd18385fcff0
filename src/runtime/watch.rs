//! The list-then-watch loop for one kind in one namespace.
//!
//! It stands in for kube's `watcher`, which has no deadline on a list, resets its backoff on each
//! attempt, and cannot say that a kind is not installed or that a broken watch has recovered.

use std::time::Duration;

use futures::{AsyncBufReadExt, StreamExt};
use http::Request;
use http::header::ACCEPT;

use super::client::with_query;
use super::leader::Doubt;
use super::wire::{Line, Page, Unread};
use super::{ApiError, Client, Kind, Scope};

/// The server ends each watch after this long, so a silently dead connection is noticed soon after.
const WATCH_SECONDS: u64 = 60;
const FIRST_RETRY: Duration = Duration::from_millis(200);
const LAST_RETRY: Duration = Duration::from_secs(5);

/// What to watch.
#[derive(Clone)]
pub struct Watch {
    pub(super) client: Client,
    pub(super) kind: Kind,
    pub(super) scope: Scope,
    labels: String,
    fields: String,
    pub(super) changes_only: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Health {
    Loading,
    Live,
    /// The API server does not serve the kind. The watch starts by itself when it does.
    NotInstalled,
    /// What was seen before may be stale or incomplete.
    Failing(String),
}

pub(super) enum Event<'a> {
    ListStarted,
    /// Listed, added or modified.
    Seen(Unread<'a>),
    ListEnded {
        version: u64,
    },
    Deleted(Unread<'a>),
    Health(Health),
}

impl Watch {
    pub fn new(client: &Client, kind: Kind, scope: Scope) -> Self {
        Self { client: client.clone(), kind, scope, labels: String::new(), fields: String::new(), changes_only: false }
    }

    pub fn labels(self, selector: impl Into<String>) -> Self {
        Self { labels: selector.into(), ..self }
    }

    pub fn fields(self, selector: impl Into<String>) -> Self {
        Self { fields: selector.into(), ..self }
    }

    /// Runs until cancelled.
    pub(super) async fn run(self, namespace: String, mut sink: Box<dyn FnMut(Event) + Send>) {
        let leadership = &self.client.leadership;
        let doubt = leadership.doubt();
        if doubt.is_some() {
            // A standby cannot tell that its watch is behind. Acting on it would undo the last leader's work, and
            // open again what a team has withdrawn, so a new leader starts from a new list.
            tokio::select! {
                () = leadership.won() => {}
                () = self.keep_following(&namespace, None, &mut *sink) => {}
            }
        }
        self.keep_following(&namespace, doubt, &mut *sink).await;
    }

    /// Drops `doubt` once nothing from before this call is left in `sink`.
    async fn keep_following(&self, namespace: &str, mut doubt: Option<Doubt>, sink: &mut (dyn FnMut(Event) + Send)) {
        let mut version = None;
        let mut pause = FIRST_RETRY;
        let mut last_failure = None;
        loop {
            let Err(error) = self.follow(namespace, &mut version, &mut doubt, sink).await else {
                (pause, last_failure) = (FIRST_RETRY, None);
                // A proxy that ends every watch at once must not make this spin.
                tokio::time::sleep(FIRST_RETRY).await;
                continue;
            };
            // An answer may mean that our version is of no use any more. A lost connection doesn't.
            if error.code.is_some_and(|code| code != 429) {
                version = None;
            }
            if error.is_not_found() {
                sink(Event::ListStarted);
                sink(Event::ListEnded { version: u64::MAX });
                sink(Event::Health(Health::NotInstalled));
                doubt = None;
            } else if error.code != Some(410) {
                if last_failure.replace(error.message.clone()).as_ref() != Some(&error.message) {
                    tracing::warn!(namespace, "{error}");
                }
                sink(Event::Health(Health::Failing(error.to_string())));
            }
            // What cannot be listed again is forgotten, so that it holds up no other kind or namespace.
            if doubt.is_some() && (error.code == Some(403) || pause == LAST_RETRY) {
                sink(Event::ListStarted);
                sink(Event::ListEnded { version: 0 });
                doubt = None;
            }
            tokio::time::sleep(pause.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
            pause = LAST_RETRY.min(pause * 2);
        }
    }

    /// Lists if it must, then follows one watch request to its end.
    async fn follow(
        &self,
        namespace: &str,
        version: &mut Option<String>,
        doubt: &mut Option<Doubt>,
        sink: &mut (dyn FnMut(Event) + Send),
    ) -> Result<(), ApiError> {
        let selectors = [("labelSelector", self.labels.as_str()), ("fieldSelector", self.fields.as_str())];
        let from = match version {
            Some(known) => known.clone(),
            None => {
                sink(Event::ListStarted);
                let listed = self.list(namespace, &selectors, sink).await?;
                sink(Event::ListEnded { version: ordinal(&listed) });
                *doubt = None;
                version.insert(listed).clone()
            }
        };
        let seconds = WATCH_SECONDS.to_string();
        let options = [
            ("watch", "true"),
            ("allowWatchBookmarks", "true"),
            ("timeoutSeconds", &seconds),
            ("resourceVersion", &from),
        ];
        let path = with_query(self.kind.collection_path(namespace), &[&selectors[..], &options].concat());
        let accept = match self.changes_only {
            true => "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1",
            false => "application/json",
        };
        let action = format!("watch {}", self.kind.plural);
        let mut lines = Box::pin(self.client.stream(&action, &path, accept).await?.lines());
        sink(Event::Health(Health::Live));

        let deadline = tokio::time::Instant::now() + Duration::from_secs(WATCH_SECONDS + 10);
        let broken = |cause: &dyn std::fmt::Display| ApiError::new(&action, None, cause);
        while let Some(line) = tokio::time::timeout_at(deadline, lines.next()).await.map_err(|error| broken(&error))? {
            let line = line.map_err(|error| broken(&error))?;
            let Line { verb, object } = serde_json::from_str(&line).map_err(|_| ApiError::unreadable(&action))?;
            let object = Unread::new(&self.kind, object).ok_or_else(|| ApiError::unreadable(&action))?;
            if !object.resource_version.is_empty() {
                *version = Some(object.resource_version.clone());
            }
            match verb {
                "ADDED" | "MODIFIED" => sink(Event::Seen(object)),
                "DELETED" => sink(Event::Deleted(object)),
                "ERROR" => {
                    let status = object.read();
                    let code = status["code"].as_u64().and_then(|code| code.try_into().ok());
                    return Err(ApiError::new(&action, code, status["message"].as_str().unwrap_or_default()));
                }
                _ => {}
            }
        }
        Ok(())
    }

    async fn list(
        &self,
        namespace: &str,
        selectors: &[(&str, &str)],
        sink: &mut (dyn FnMut(Event) + Send),
    ) -> Result<String, ApiError> {
        if !self.changes_only {
            return self.client.list_pages(&self.kind, namespace, selectors, &mut |item| sink(Event::Seen(item))).await;
        }
        // Only the version to start from is wanted.
        let path = with_query(self.kind.collection_path(namespace), &[("limit", "1")]);
        let request =
            Request::get(path).header(ACCEPT, "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1");
        let action = format!("list {}", self.kind.plural);
        let page = self.client.send(&action, request.body(Vec::new())).await?;
        let page: Page = serde_json::from_str(&page).map_err(|_| ApiError::unreadable(&action))?;
        Ok(page.metadata.resource_version)
    }
}

/// Resource versions of one kind are integers that grow with each write.
pub(super) fn ordinal(resource_version: &str) -> u64 {
    resource_version.parse().unwrap_or_default()
}
