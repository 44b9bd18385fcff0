//! What an image is made of: blobs that are known by their digests, and the descriptors and manifests that name them.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

pub const INDEX: &str = "application/vnd.oci.image.index.v1+json";
pub const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
pub const CONFIG: &str = "application/vnd.oci.image.config.v1+json";
pub const LAYER: &str = "application/vnd.oci.image.layer.v1.tar+gzip";
pub const DOCKER_INDEX: &str = "application/vnd.docker.distribution.manifest.list.v2+json";
pub const DOCKER_MANIFEST: &str = "application/vnd.docker.distribution.manifest.v2+json";
pub const DOCKER_LAYER: &str = "application/vnd.docker.image.rootfs.diff.tar.gzip";

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Descriptor {
    pub media_type: String,
    pub digest: String,
    pub size: u64,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub platform: Value,
}

impl Descriptor {
    pub fn is_manifest(&self) -> bool {
        [INDEX, MANIFEST, DOCKER_INDEX, DOCKER_MANIFEST].contains(&self.media_type.as_str())
    }
}

/// An image's manifest, or an index of them.
#[derive(Deserialize)]
pub struct Manifest {
    pub config: Option<Descriptor>,
    #[serde(default)]
    pub layers: Vec<Descriptor>,
    #[serde(default)]
    pub manifests: Vec<Descriptor>,
}

impl Manifest {
    pub fn children(self) -> impl Iterator<Item = Descriptor> {
        self.config.into_iter().chain(self.layers).chain(self.manifests)
    }
}

/// Contents by digest.
#[derive(Default)]
pub struct Blobs(pub BTreeMap<String, Vec<u8>>);

impl Blobs {
    pub fn add(&mut self, media_type: &str, contents: Vec<u8>) -> Descriptor {
        let (digest, size) = (digest(&contents), contents.len() as u64);
        self.0.insert(digest.clone(), contents);
        Descriptor { media_type: media_type.to_owned(), digest, size, platform: Value::Null }
    }

    pub fn add_json(&mut self, media_type: &str, value: &Value) -> Descriptor {
        self.add(media_type, value.to_string().into_bytes())
    }

    pub fn add_manifest(&mut self, config: &Value, layers: &[Descriptor]) -> Descriptor {
        let config = self.add_json(CONFIG, config);
        self.add_json(MANIFEST, &json!({"schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": layers}))
    }

    pub fn get(&self, descriptor: &Descriptor) -> Result<&[u8]> {
        self.0
            .get(&descriptor.digest)
            .map(Vec::as_slice)
            .with_context(|| format!("the image lacks {}", descriptor.digest))
    }

    pub fn manifest(&self, descriptor: &Descriptor) -> Result<Manifest> {
        serde_json::from_slice(self.get(descriptor)?)
            .with_context(|| format!("{} is not an image manifest", descriptor.digest))
    }
}

/// An operating system and an architecture, written as `linux/amd64`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct Platform {
    pub os: String,
    pub architecture: String,
}

impl Platform {
    /// The platform that an index's entry or an image's configuration names. That of an attestation is `unknown`.
    pub(super) fn of(value: &Value) -> Option<Self> {
        let known = |field: &str| value[field].as_str().filter(|name| !["", "unknown"].contains(name));
        Some(Self { os: known("os")?.to_owned(), architecture: known("architecture")?.to_owned() })
    }
}

impl TryFrom<String> for Platform {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let (os, architecture) = text.split_once('/').ok_or("write a platform such as linux/amd64")?;
        Ok(Self { os: os.to_owned(), architecture: architecture.to_owned() })
    }
}

impl From<Platform> for String {
    fn from(platform: Platform) -> Self {
        format!("{}/{}", platform.os, platform.architecture)
    }
}

/// An entry without a platform matches any platform.
pub fn is_linux(manifest: &Descriptor) -> bool {
    manifest.platform.is_null() || manifest.platform["os"] == "linux"
}

pub fn digest(contents: &[u8]) -> String {
    Sha256::digest(contents).iter().fold("sha256:".to_owned(), |text, byte| format!("{text}{byte:02x}"))
}
