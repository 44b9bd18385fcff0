//! The list-then-watch loop for one kind in one namespace.
//!
//! It replaces kube's `watcher`, which has no deadline on a list, resets its backoff on each attempt, and cannot report
//! that a kind is not installed or that a broken watch has recovered.
//!
//! A restore of etcd moves resource versions back. The API server then accepts a watch from a version that it has not
//! reached, and sends nothing. So a watch is resumed only if it ran for its full time and the server is not behind
//! it. After anything else, the objects are listed again.

use std::time::Duration;

use futures::{AsyncBufReadExt, StreamExt};
use tokio::time::Instant;

use super::leadership::PendingRelist;
use super::list::{Detail, Selection};
use super::object::ordinal;
use super::wire::{Line, RawObject};
use super::{ApiError, Backoff, Client, Kind, Scope};

/// The server ends each watch after this long, so a silently dead connection is noticed soon after.
const WATCH_SECONDS: u64 = 60;
/// A watch that ends at least this much too early was ended by something else, such as a server shutdown. A request
/// that takes this long may have waited for a server to start.
const SLACK: Duration = Duration::from_secs(5);
/// The objects are relisted at least this often. That ends any staleness that cannot be detected, as when etcd is
/// restored under a running API server and passes our resource version before we check.
const RELIST: Backoff = Backoff::new(Duration::from_secs(3600), Duration::from_secs(3600));
const RETRY: Backoff = Backoff::new(Duration::from_millis(200), Duration::from_secs(5));

/// What to watch.
#[derive(Clone)]
pub struct Watch {
    pub(super) client: Client,
    pub(super) kind: Kind,
    pub(super) scope: Scope,
    labels: String,
    fields: String,
    detail: Detail,
    /// Existing objects are not wanted, so a list fetches only the resource version.
    changes_only: bool,
}

/// Where a watch that has ended can be resumed.
struct Position {
    version: String,
    list_again_at: Instant,
}

/// How a watch request ended, if not with an error.
enum Ending {
    OnTime(Position),
    Early,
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
    /// All objects seen so far must be forgotten, and no list replaces them for now.
    Cleared,
    Health(Health),
}

impl Watch {
    pub fn new(client: &Client, kind: Kind, scope: Scope) -> Self {
        let (labels, fields) = Default::default();
        Self { client: client.clone(), kind, scope, labels, fields, detail: Detail::Whole, changes_only: false }
    }

    /// Asks the API server to send only the objects' metadata.
    pub fn metadata_only(self) -> Self {
        Self { detail: Detail::Metadata, ..self }
    }

    /// Reports only the objects that change from now on.
    pub(super) fn changes_only(self) -> Self {
        Self { changes_only: true, ..self.metadata_only() }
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
            // A standby cannot tell whether its watch lags. Acting on stale data would undo the last leader's work, and
            // reopen destinations that a team has removed. So a new leader starts from a fresh list.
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
        let Self { kind, labels, fields, detail, .. } = self;
        let selection = Selection { kind, namespace, labels, fields, detail: *detail };
        let (mut position, mut retries, mut last_failure) = (None, 0, None);
        loop {
            let mut opened = None;
            let attempt = async {
                let from = self.resume_or_list(selection, position.take(), sink).await?;
                relist = None;
                opened = Some(Instant::now());
                self.follow(selection, from, sink).await
            };
            let outcome = attempt.await;
            // Only a watch that lasted a while resets the backoff, so a proxy that ends every watch at once causes few
            // lists.
            if opened.is_some_and(|opened: Instant| opened.elapsed() > SLACK) {
                retries = 0;
            }
            let error = match outcome {
                Ok(Ending::OnTime(reached)) => {
                    (position, last_failure) = (Some(reached), None);
                    continue;
                }
                Ok(Ending::Early) => {
                    tokio::time::sleep(RETRY.jittered(retries)).await;
                    (retries, last_failure) = (retries.saturating_add(1), None);
                    continue;
                }
                Err(error) => error,
            };
            // The API server checks permissions first, so a kind that is not installed may also give a 403.
            if error.is_not_found() || (error.code == Some(403) && self.client.lacks(&self.kind).await) {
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
            // Objects that cannot be relisted are forgotten, so that they do not block other kinds or namespaces.
            if relist.is_some() && (error.code == Some(403) || RETRY.is_at_longest(retries)) {
                sink(WatchEvent::Cleared);
                relist = None;
            }
            tokio::time::sleep(RETRY.jittered(retries)).await;
            retries = retries.saturating_add(1);
        }
    }

    /// Where to watch from: the `last` position if it can be trusted, or else that of a new list.
    async fn resume_or_list(
        &self,
        selection: Selection<'_>,
        last: Option<Position>,
        sink: &mut (dyn FnMut(WatchEvent) + Send),
    ) -> Result<Position, ApiError> {
        let asked = Instant::now();
        if let Some(last) = last.filter(|last| asked < last.list_again_at) {
            if ordinal(&self.client.latest_version(selection).await?) < ordinal(&last.version) {
                let (namespace, plural) = (selection.namespace, &self.kind.plural);
                tracing::warn!(namespace, "the versions of {plural} have gone back, as after a restore; listing again");
            } else if asked.elapsed() < SLACK {
                return Ok(last);
            }
        }
        sink(WatchEvent::ListStarted);
        let version = match self.changes_only {
            true => self.client.latest_version(selection).await?,
            false => self.client.list_pages(selection, &mut |item| sink(WatchEvent::Seen(item))).await?,
        };
        // A cache orders events by these numbers, and would silently go stale without them.
        let unordered = format!("its resource version {version:?} is not a number, so paddock cannot follow it");
        let unordered = |_| ApiError::new(&format!("list {}", self.kind.plural), None, unordered);
        sink(WatchEvent::ListEnded { version: version.parse().map_err(unordered)? });
        Ok(Position { version, list_again_at: Instant::now() + RELIST.jittered(0) })
    }

    /// Follows one watch request to its end.
    async fn follow(
        &self,
        selection: Selection<'_>,
        mut position: Position,
        sink: &mut (dyn FnMut(WatchEvent) + Send),
    ) -> Result<Ending, ApiError> {
        let path = selection.path(&[
            ("watch", "true"),
            ("allowWatchBookmarks", "true"),
            ("timeoutSeconds", &WATCH_SECONDS.to_string()),
            ("resourceVersion", &position.version),
        ]);
        let accept = match self.detail {
            Detail::Whole => "application/json",
            Detail::Metadata => "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1",
        };
        let action = format!("watch {}", self.kind.plural);
        let mut lines = Box::pin(self.client.stream(&action, &path, accept).await?.lines());
        sink(WatchEvent::Health(Health::Live));

        let end = Instant::now() + Duration::from_secs(WATCH_SECONDS);
        let broken = |cause: &dyn std::fmt::Display| ApiError::new(&action, None, cause);
        while let Some(line) = tokio::time::timeout_at(end + 2 * SLACK, lines.next()).await.map_err(|it| broken(&it))? {
            let line = line.map_err(|error| broken(&error))?;
            let Line { verb, object } = serde_json::from_str(&line).map_err(|_| ApiError::unreadable(&action))?;
            let object = RawObject::new(&self.kind, object).ok_or_else(|| ApiError::unreadable(&action))?;
            if !object.resource_version.is_empty() {
                position.version.clone_from(&object.resource_version);
            }
            match verb {
                "ADDED" | "MODIFIED" => sink(WatchEvent::Seen(object)),
                "DELETED" => sink(WatchEvent::Deleted(object)),
                "ERROR" => {
                    let status = object.read(self.client.reading);
                    let code = status["code"].as_u64().and_then(|code| code.try_into().ok());
                    return Err(ApiError::new(&action, code, status["message"].as_str().unwrap_or_default()));
                }
                _ => {}
            }
        }
        Ok(if Instant::now() + SLACK < end { Ending::Early } else { Ending::OnTime(position) })
    }
}
