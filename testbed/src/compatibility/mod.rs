//! What a release printed and what it left in clusters, kept under `tests/data`.
//!
//! The `record` program writes that data with a release's programs. The tests in `tests/compatibility` check the
//! current programs against it. Both use this module, so that they set up the same environment.

pub mod agents;
pub mod federation;
pub mod render;
pub mod revisions;
pub mod stored;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::azure::Azure;
use crate::{Api, eventually, parse_yaml, repository};

/// Stands for the default image, whose real name changes with each version.
pub const AGENT_IMAGE: &str = "registry.example.com/paddock-agent:recorded";
/// The token in `secrets.yaml`.
const TOKEN: &str = "not-a-real-token";

/// A file or folder under `tests/data`.
pub fn data(name: &str) -> PathBuf {
    repository().join("tests/data").join(name)
}

fn read(file: &Path) -> String {
    std::fs::read_to_string(file).unwrap_or_else(|error| panic!("cannot read {}: {error}", file.display()))
}

fn write(file: &Path, content: &str) {
    let written = std::fs::create_dir_all(file.parent().unwrap()).and_then(|()| std::fs::write(file, content));
    written.unwrap_or_else(|error| panic!("cannot write {}: {error}", file.display()));
}

async fn create_secrets(api: &Api, namespace: &str) {
    for mut secret in parse_yaml(&read(&data("secrets.yaml"))) {
        secret["metadata"]["namespace"] = json!(namespace);
        api.create(&secret).await;
    }
}

/// The organization's URL goes into pods' revisions, so the stand-in must listen where it did for the recording. A
/// test run in another checkout may hold that address for a while.
async fn azure_at(address: &str) -> Azure {
    let address: SocketAddr = address.parse().expect("an address and a port");
    let start = async || Azure::start_on(address).await.map_err(|error| error.to_string());
    eventually(&format!("{address} to be free"), start).await
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
