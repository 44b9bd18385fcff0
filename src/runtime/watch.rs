//! The list-then-watch loop for one kind in one namespace.
//!
//! It stands in for kube's `watcher`, which has no deadline on a list, resets its backoff on each
//! attempt, and cannot say that a kind is not installed or that a broken watch has recovered.

use std::time::Duration;

use futures::{AsyncBufReadExt, StreamExt};
use http::Request;
use http::header::ACCEPT;

use super::client::with_query;
use super::leadership::PendingRelist;
use super::wire::{Line, Page, RawObject};
use super::{ApiError, Backoff, Client, Kind, Scope};

/// The server ends each watch after this long, so a silently dead connection is noticed soon after.
const WATCH_SECONDS: u64 = 60;
const RETRY: Backoff = Backoff::new(Duration::from_millis(200), Duration::from_secs(5));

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

pub(super) enum WatchEvent<'a> {
    ListStarted,
    /// Listed, added or modified.
    Seen(RawObject<'a>),
    ListEnded {
        version: u64,
    },
    Deleted(RawObject<'a>),
    /// All that was seen is void, and no list replaces it for now.
    Cleared,
    Health(Health),
}

impl Watch {
    pub fn new(client: &Client, kind: Kind, scope: Scope) -> Self {
        Self { client: client.clone(), kind, scope, labels: String::new(), fields: String::new(), changes_only: false }
    }

    pub fn labels(self, selector: impl Into<String>) -> Self {
        Self { labels: selector.into(), ..self }
    }

    /// Narrows the watch to the objects with this name.
    pub fn named(self, name: &str) -> Self {
        Self { fields: format!("metadata.name={name}"), ..self }
    }

    /// Runs until cancelled.
    pub(super) async fn run(self, namespace: String, mut sink: Box<dyn FnMut(WatchEvent) + Send>) {
        let leadership = &self.client.leadership;
        let relist = leadership.require_relist();
        if relist.is_some() {
            // A standby cannot tell that its watch is behind. Acting on it would undo the last leader's work, and
            // open again what a team has withdrawn, so a new leader starts from a new list.
            tokio::select! {
                () = leadership.won() => {}
                () = self.keep_following(&namespace, None, &mut *sink) => {}
            }
        }
        self.keep_following(&namespace, relist, &mut *sink).await;
    }

    /// Drops `relist` once nothing from before this call is left in `sink`.
    async fn keep_following(
        &self,
        namespace: &str,
        mut relist: Option<PendingRelist>,
        sink: &mut (dyn FnMut(WatchEvent) + Send),
    ) {
        let mut version = None;
        let mut retries = 0;
        let mut last_failure = None;
        loop {
            let Err(error) = self.follow(namespace, &mut version, &mut relist, sink).await else {
                (retries, last_failure) = (0, None);
                // A proxy that ends every watch at once must not make this spin.
                tokio::time::sleep(RETRY.delay(0)).await;
                continue;
            };
            // An answer may mean that our version is of no use any more. A lost connection doesn't.
            if error.code.is_some_and(|code| code != 429) {
                version = None;
            }
            if error.is_not_found() {
                sink(WatchEvent::Cleared);
                sink(WatchEvent::Health(Health::NotInstalled));
                relist = None;
                self.client.until_served(&self.kind).await;
            } else if error.code != Some(410) {
                if last_failure.replace(error.message.clone()).as_ref() != Some(&error.message) {
                    tracing::warn!(namespace, "{error}");
                }
                sink(WatchEvent::Health(Health::Failing(error.to_string())));
            }
            // What cannot be listed again is forgotten, so that it holds up no other kind or namespace.
            if relist.is_some() && (error.code == Some(403) || RETRY.is_at_longest(retries)) {
                sink(WatchEvent::Cleared);
                relist = None;
            }
            tokio::time::sleep(RETRY.jittered(retries)).await;
            retries = retries.saturating_add(1);
        }
    }

    /// Lists if it must, then follows one watch request to its end.
    async fn follow(
        &self,
        namespace: &str,
        version: &mut Option<String>,
        relist: &mut Option<PendingRelist>,
        sink: &mut (dyn FnMut(WatchEvent) + Send),
    ) -> Result<(), ApiError> {
        let selectors = [("labelSelector", self.labels.as_str()), ("fieldSelector", self.fields.as_str())];
        let from = match version {
            Some(known) => known.clone(),
            None => {
                sink(WatchEvent::ListStarted);
                let listed = self.list(namespace, &selectors, sink).await?;
                // A cache orders what it sees by these numbers, and would go stale in silence without them.
                let unordered = format!("its resource version {listed:?} is not a number, so paddock cannot follow it");
                let unordered = |_| ApiError::new(&format!("list {}", self.kind.plural), None, unordered);
                sink(WatchEvent::ListEnded { version: listed.parse().map_err(unordered)? });
                *relist = None;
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
        sink(WatchEvent::Health(Health::Live));

        let deadline = tokio::time::Instant::now() + Duration::from_secs(WATCH_SECONDS + 10);
        let broken = |cause: &dyn std::fmt::Display| ApiError::new(&action, None, cause);
        while let Some(line) = tokio::time::timeout_at(deadline, lines.next()).await.map_err(|error| broken(&error))? {
            let line = line.map_err(|error| broken(&error))?;
            let Line { verb, object } = serde_json::from_str(&line).map_err(|_| ApiError::unreadable(&action))?;
            let object = RawObject::new(&self.kind, object).ok_or_else(|| ApiError::unreadable(&action))?;
            if !object.resource_version.is_empty() {
                *version = Some(object.resource_version.clone());
            }
            match verb {
                "ADDED" | "MODIFIED" => sink(WatchEvent::Seen(object)),
                "DELETED" => sink(WatchEvent::Deleted(object)),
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
        sink: &mut (dyn FnMut(WatchEvent) + Send),
    ) -> Result<String, ApiError> {
        if !self.changes_only {
            return self
                .client
                .list_pages(&self.kind, namespace, selectors, &mut |item| sink(WatchEvent::Seen(item)))
                .await;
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
