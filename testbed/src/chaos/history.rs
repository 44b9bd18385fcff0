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

/// The API server's flags: objects are stored as JSON, and watches feel a compaction, as no cache stands between.
pub const API_SERVER_FLAGS: [&str; 2] = ["--storage-media-type=application/json", "--watch-cache=false"];
const FOLLOWED: [&str; 7] = ["cdtargets", "configmaps", "deployments", "myapps", "networkpolicies", "pods", "secrets"];

pub struct History {
    pub world: Arc<Mutex<World>>,
    etcd: Etcd,
    revision: watch::Receiver<u64>,
    _reader: JoinSet<()>,
}

#[derive(Clone)]
struct Etcd {
    http: reqwest::Client,
    url: String,
}

impl Etcd {
    async fn call(&self, path: &str, request: Value) -> reqwest::Result<reqwest::Response> {
        self.http.post(format!("{}/v3/{path}", self.url)).json(&request).send().await?.error_for_status()
    }
}

impl History {
    /// Follows the namespaces whose names start with `prefix`.
    pub fn start(url: &str, prefix: &str, journal: &Journal) -> Result<Self> {
        let etcd = Etcd { http: reqwest::Client::builder().tls_certs_only([]).no_proxy().build()?, url: url.into() };
        let (world, (progress, revision)) = (Arc::<Mutex<World>>::default(), watch::channel(0));
        let reader = Reader { world: world.clone(), prefix: prefix.into(), journal: journal.clone(), progress };
        let (mut tasks, source) = (JoinSet::new(), etcd.clone());
        tasks.spawn(async move {
            let Err(error) = reader.read(&source).await;
            reader.journal.fail(format!("the history has a gap: {error:#}"));
        });
        Ok(Self { world, etcd, revision, _reader: tasks })
    }

    /// Waits until all that has happened so far is judged, and gives its revision.
    pub async fn catch_up(&self) -> Result<u64> {
        let reply: Value = self.etcd.call("kv/range", json!({"key": "AA=="})).await?.json().await?;
        let latest = text(&reply["header"]["revision"]).parse()?;
        self.revision.clone().wait_for(|revision| *revision >= latest).await?;
        Ok(latest)
    }

    pub async fn compact(&self) -> Result<()> {
        // A revision of our own, since etcd refuses to compact at the same one twice.
        self.etcd.call("kv/put", json!({"key": BASE64_STANDARD.encode("chaos")})).await?;
        self.etcd.call("kv/compaction", json!({"revision": self.catch_up().await?})).await?;
        Ok(())
    }
}

struct Reader {
    world: Arc<Mutex<World>>,
    prefix: String,
    journal: Journal,
    progress: watch::Sender<u64>,
}

impl Reader {
    async fn read(&self, etcd: &Etcd) -> Result<std::convert::Infallible> {
        let everything = json!({"create_request": {"key": "AA==", "range_end": "AA==", "start_revision": 1}});
        let (mut stream, mut unread) = (etcd.call("watch", everything).await?, Vec::new());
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
            self.journal.count("changes judged");
            let judged = lock(&self.world).change(resource, name, object);
            if let Err(broken) = judged {
                self.journal.fail(format!("{broken} (revision {revision})"));
            }
        }
        self.progress.send_replace(revision);
        Ok(())
    }
}
