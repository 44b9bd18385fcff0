//! A real etcd on loopback, which a test can back up and restore.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use serde_json::{Value, json};

use crate::{Process, Scratch, eventually, free_port, program};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Durability {
    /// Without fsync. Its log on disk may then be behind its database, so a copy is of no use.
    Fast,
    Synced,
}

pub struct Etcd {
    /// The client URL.
    pub url: String,
    peer_url: String,
    folder: PathBuf,
    durability: Durability,
    process: Mutex<Option<Process>>,
}

impl Etcd {
    pub(crate) fn start(scratch: &Scratch, durability: Durability) -> Self {
        let [url, peer_url] = [free_port(), free_port()].map(|port| format!("http://127.0.0.1:{port}"));
        let etcd = Self { url, peer_url, folder: scratch.path(""), durability, process: Mutex::default() };
        etcd.spawn();
        etcd
    }

    fn spawn(&self) {
        let Self { url, peer_url, .. } = self;
        let mut command = Command::new(program("etcd"));
        command.current_dir(&self.folder).env("ETCD_UNSUPPORTED_ARCH", "arm64").arg("--data-dir=etcd");
        command.args((self.durability == Durability::Fast).then_some("--unsafe-no-fsync"));
        command.args(["--listen-client-urls", url, "--advertise-client-urls", url, "--listen-peer-urls", peer_url]);
        command.args(["--initial-advertise-peer-urls", peer_url, "--initial-cluster", &format!("default={peer_url}")]);
        *self.process.lock().unwrap() = Some(Process::spawn(&mut command, &self.folder.join("etcd.log")));
    }

    /// A call to etcd's JSON gateway, such as `kv/range`.
    pub async fn call(url: &str, path: &str, request: Value) -> reqwest::Result<reqwest::Response> {
        crate::install_tls_provider();
        let http = reqwest::Client::builder().tls_certs_only([]).no_proxy().build()?;
        http.post(format!("{url}/v3/{path}")).json(&request).send().await?.error_for_status()
    }

    /// Copies the data as it is now.
    pub fn back_up(&self) {
        assert!(self.durability == Durability::Synced, "use ControlPlane::start_restorable");
        let process = self.process.lock().unwrap();
        let process = process.as_ref().expect("it is running");
        process.signal("STOP");
        copy_folder(&self.folder.join("etcd"), &self.folder.join("etcd-backup"));
        process.signal("CONT");
    }

    /// Goes back to the last backup, with no bump of the revision.
    pub async fn restore(&self) {
        self.process.lock().unwrap().take();
        copy_folder(&self.folder.join("etcd-backup"), &self.folder.join("etcd"));
        self.spawn();
        let read =
            async || Self::call(&self.url, "kv/range", json!({"key": "AA=="})).await.map_err(|it| it.to_string());
        eventually("etcd", read).await;
    }

    /// Writes this many revisions that no API server reads, as a busy cluster would.
    pub async fn advance(&self, revisions: usize) {
        for _ in 0..revisions {
            Self::call(&self.url, "kv/put", json!({"key": "dGVzdGJlZA=="})).await.expect("etcd takes a write");
        }
    }
}

fn copy_folder(from: &Path, to: &Path) {
    let _ = std::fs::remove_dir_all(to);
    assert!(Command::new("cp").arg("-R").args([from, to]).status().is_ok_and(|status| status.success()));
}
