//! An image as a folder, in the OCI image layout that skopeo, crane and Podman read.

use std::{fs, path::Path};

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;

use super::{
    Image,
    blobs::{Blobs, INDEX, Manifest, digest},
};
use crate::olm::tree::{self, Tree};

pub fn is_layout(folder: &Path) -> bool {
    folder.join("oci-layout").is_file()
}

fn blob_path(digest: &str) -> Result<String> {
    let hex = digest.strip_prefix("sha256:").filter(|hex| hex.chars().all(|c| c.is_ascii_hexdigit()));
    Ok(format!("blobs/sha256/{}", hex.with_context(|| format!("{digest:?} is not a SHA-256 digest"))?))
}

impl Image {
    /// Writes the image to `folder`, replacing any image that is there.
    pub fn save(&self, folder: &Path) -> Result<()> {
        let present = if folder.exists() { tree::list(folder, &|_| true)? } else { Vec::new() };
        ensure!(
            present.is_empty() || is_layout(folder),
            "{} holds other files than an image; name a new folder",
            folder.display()
        );
        let index = crate::yaml::read_bytes(&folder.join("index.json")).unwrap_or_default();
        let held = serde_json::from_slice::<serde_json::Value>(&index).unwrap_or_default()["manifests"]
            .as_array()
            .map_or(0, Vec::len);
        ensure!(held <= 1, "{} holds {held} images, which would be lost; name a new folder", folder.display());
        let mut tree = Tree::new(folder);
        tree.insert("oci-layout", json!({"imageLayoutVersion": "1.0.0"}).to_string());
        tree.insert(
            "index.json",
            json!({"schemaVersion": 2, "mediaType": INDEX, "manifests": [self.root]}).to_string(),
        );
        for part in self.parts()? {
            tree.insert(blob_path(&part.digest)?, self.blobs.get(&part)?);
        }
        let mut changes = tree.changes_from(&Tree::default());
        let stale = present.iter().filter(|path| path.starts_with("blobs/") && tree.may_remove(path));
        changes.removed.extend(stale.map(|path| folder.join(path)));
        changes.apply()
    }

    pub fn load(folder: &Path) -> Result<Self> {
        let read = |path: &str| {
            let file = folder.join(path);
            // A pipe or a device would be read without end.
            ensure!(file.is_file() || !file.exists(), "{} is not a plain file", file.display());
            fs::read(&file).with_context(|| format!("cannot read {}", file.display()))
        };
        let index: Manifest = serde_json::from_slice(&read("index.json")?)
            .with_context(|| format!("{}/index.json is not an image index", folder.display()))?;
        let [root] = &index.manifests[..] else {
            bail!("{} must hold one image, and holds {}", folder.display(), index.manifests.len());
        };
        let (mut blobs, mut pending) = (Blobs::default(), vec![root.clone()]);
        while let Some(part) = pending.pop() {
            let path = blob_path(&part.digest)?;
            let contents = read(&path)?;
            ensure!(
                digest(&contents) == part.digest,
                "{} is damaged; build the image again",
                folder.join(path).display()
            );
            if blobs.0.insert(part.digest.clone(), contents).is_none() && part.is_manifest() {
                pending.extend(blobs.manifest(&part)?.children());
            }
        }
        Ok(Self { root: root.clone(), blobs })
    }
}
