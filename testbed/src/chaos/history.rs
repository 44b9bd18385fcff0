//! Every change in the cluster, read from etcd itself: in one order across all kinds, and with no gap when the API
//! server restarts.

use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::invariants::World;
use super::{Journal, items, lock, text};
use crate::Etcd;

/// The API server's flags: objects are stored as JSON, and the watch cache is off, so that a compaction affects
/// watches.
pub const API_SERVER_FLAGS: [&str; 2] = ["--storage-media-type=application/json", "--watch-cache=false"];
const FOLLOWED: [&str; 7] = ["cdtargets", "configmaps", "deployments", "myapps", "networkpolicies", "pods", "secrets"];

pub struct History {
    pub world: Arc<Mutex<World>>,
    etcd: String,
    reader: Reader,
    reading: Mutex<JoinSet<()>>,
}

/// The history as of a backup.
pub struct Bookmark {
    world: World,
    revision: u64,
}

impl History {
    /// Follows the namespaces whose names start with `prefix`.
    pub fn start(etcd: &Etcd, prefix: &str, journal: &Journal) -> Self {
        let (world, progress) = (Arc::<Mutex<World>>::default(), watch::Sender::new(0));
        let reader = Reader { world: world.clone(), prefix: prefix.into(), journal: journal.clone(), progress };
        let history = Self { world, etcd: etcd.url.clone(), reader, reading: Mutex::default() };
        history.read_on();
        history
    }

    fn read_on(&self) {
        let (reader, etcd) = (self.reader.clone(), self.etcd.clone());
        lock(&self.reading).spawn(async move {
            let Err(error) = reader.read(&etcd).await;
            reader.journal.fail(format!("the history has a gap: {error:#}"));
        });
    }

    /// Waits until every change so far has been checked, and returns the latest revision.
    pub async fn catch_up(&self) -> Result<u64> {
        let reply: Value = Etcd::call(&self.etcd, "kv/range", json!({"key": "AA=="})).await?.json().await?;
        let latest = text(&reply["header"]["revision"]).parse()?;
        self.reader.progress.subscribe().wait_for(|revision| *revision >= latest).await?;
        Ok(latest)
    }

    pub async fn compact(&self, etcd: &Etcd) -> Result<()> {
        // Add revisions first, since etcd refuses to compact at the same revision twice.
        etcd.advance(2).await;
        Etcd::call(&self.etcd, "kv/compaction", json!({"revision": self.catch_up().await?})).await?;
        Ok(())
    }

    pub fn back_up(&self, etcd: &Etcd) -> Bookmark {
        let revision = *self.reader.progress.borrow();
        let bookmark = Bookmark { revision, world: lock(&self.world).clone() };
        etcd.back_up();
        bookmark
    }

    /// Rolls back etcd and the history together.
    pub async fn restore(&self, etcd: &Etcd, bookmark: Bookmark) {
        let mut reading = std::mem::take(&mut *lock(&self.reading));
        reading.shutdown().await;
        etcd.restore().await;
        lock(&self.world).go_back_to(bookmark.world);
        self.reader.progress.send_replace(bookmark.revision);
        self.read_on();
    }
}

#[derive(Clone)]
struct Reader {
    world: Arc<Mutex<World>>,
    prefix: String,
    journal: Journal,
    progress: watch::Sender<u64>,
}

impl Reader {
    async fn read(&self, etcd: &str) -> Result<std::convert::Infallible> {
        let next = *self.progress.borrow() + 1;
        let everything = json!({"create_request": {"key": "AA==", "range_end": "AA==", "start_revision": next}});
        let (mut stream, mut unread) = (Etcd::call(etcd, "watch", everything).await?, Vec::new());
        loop {
            let chunk = stream.chunk().await?.context("etcd ended the watch")?;
            unread.extend_from_slice(&chunk);
            let Some(last) = chunk.iter().rposition(|byte| *byte == b'\n') else { continue };
            let rest = unread.split_off(unread.len() - chunk.len() + last);
            for message in serde_json::Deserializer::from_slice(&std::mem::replace(&mut unread, rest)).into_iter() {
                let message: Value = message?;
                anyhow::ensure!(message["error"].is_null() && message["result"]["canceled"] != true, "{message}");
                items(&message["result"]["events"]).iter().try_for_each(|event| self.take(&event["kv"]))?;
            }
        }
    }

    fn take(&self, entry: &Value) -> Result<()> {
        let revision = text(&entry["mod_revision"]).parse()?;
        let key = String::from_utf8(BASE64_STANDARD.decode(text(&entry["key"]))?)?;
        if let [.., resource, namespace, name] = key.split('/').collect::<Vec<_>>()[..]
            && FOLLOWED.contains(&resource)
            && namespace.starts_with(&self.prefix)
        {
            // A deletion has no value.
            let stored = entry["value"].as_str().map(|value| BASE64_STANDARD.decode(value)).transpose()?;
            let mut object: Option<Value> = stored.map(|bytes| serde_json::from_slice(&bytes)).transpose()?;
            object.iter_mut().for_each(|object| object["metadata"]["managedFields"] = Value::Null);
            let shown = object.as_ref().map_or("deleted".into(), Value::to_string);
            self.journal.note(format!("revision {revision}: {resource}/{name} {shown}"));
            self.journal.count("changes checked");
            let judged = lock(&self.world).change(resource, name, object);
            if let Err(broken) = judged {
                self.journal.fail(format!("{broken} (revision {revision})"));
            }
        }
        self.progress.send_replace(revision);
        Ok(())
    }
}
