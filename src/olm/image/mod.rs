//! OCI images, built with no container engine. The same files give the same digest, because layers record no times or
//! owners.

mod blobs;
mod credentials;
mod layer;
mod layout;
mod registry;
mod reply;
mod session;

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use self::blobs::{Blobs, DOCKER_LAYER, Descriptor, INDEX, LAYER, Manifest, is_linux};
pub use self::{blobs::Platform, layout::is_layout, registry::Registry, session::Transport};
use super::{
    bundle::{Bundle, FOLDERS},
    tree::Tree,
};

/// Where a base image may have opm. In most, `/bin` is a link to `/usr/bin`.
const OPM_PATHS: [&str; 2] = ["bin/opm", "usr/bin/opm"];

pub struct Image {
    root: Descriptor,
    blobs: Blobs,
}

impl Image {
    pub fn digest(&self) -> &str {
        &self.root.digest
    }

    pub fn of_bundle(bundle: &Bundle) -> Result<Self> {
        let mut blobs = Blobs::default();
        let (packed, diff_id) = layer::pack("", &bundle.tree)?;
        let layer = blobs.add(LAYER, packed);
        // Nothing in a bundle runs, but the format wants a platform. A fixed one keeps the digest the same everywhere.
        let config = json!({
            "architecture": "amd64",
            "os": "linux",
            "config": {"Labels": bundle.labels},
            "rootfs": {"type": "layers", "diff_ids": [diff_id]},
        });
        Ok(Self { root: blobs.add_manifest(&config, &[layer]), blobs })
    }

    /// Builds an image that serves `catalog`, for every Linux platform of `base`. `base` must have `/bin/opm`.
    pub fn of_catalog(catalog: &Tree, base: Image) -> Result<Self> {
        let (packed, diff_id) = layer::pack("configs/", catalog)?;
        let platforms = base.platforms()?;
        let mut blobs = base.blobs;
        let layer = blobs.add(LAYER, packed);
        let mut manifests = Vec::new();
        for platform in platforms {
            let Manifest { config, mut layers, .. } = blobs.manifest(&platform)?;
            let contents = layers.iter().map(|layer| blobs.get(layer)).collect::<Result<Vec<_>>>()?;
            ensure!(
                layer::hold_any(contents.into_iter(), &OPM_PATHS).context("cannot unpack the base image")?,
                "the base image has no /bin/opm to serve the catalog; name one such as quay.io/operator-framework/opm"
            );
            let config = blobs.get(&config.context("the base image has no configuration")?)?;
            let config = serving_config(config, &diff_id).context("cannot read the base image's configuration")?;
            layers
                .iter_mut()
                .filter(|each| each.media_type == DOCKER_LAYER)
                .for_each(|each| each.media_type = LAYER.into());
            layers.push(layer.clone());
            manifests.push(Descriptor { platform: platform.platform, ..blobs.add_manifest(&config, &layers) });
        }
        let root = match &manifests[..] {
            [only] => Descriptor { platform: Value::Null, ..only.clone() },
            _ => blobs.add_json(INDEX, &json!({"schemaVersion": 2, "mediaType": INDEX, "manifests": manifests})),
        };
        Ok(Self { root, blobs })
    }

    /// Extracts the bundle from this image. `name` identifies the image in messages.
    pub fn bundle(&self, name: &str) -> Result<Bundle> {
        let (mut tree, manifest) = (Tree::new(name), self.blobs.manifest(&self.platforms()?[0])?);
        for layer in &manifest.layers {
            layer::unpack(self.blobs.get(layer)?, &FOLDERS, &mut tree)
                .with_context(|| format!("cannot unpack {name}"))?;
        }
        let config = self.blobs.get(&manifest.config.with_context(|| format!("{name} has no configuration"))?)?;
        let mut config: Value = serde_json::from_slice(config).unwrap_or_default();
        let labels = config.pointer_mut("/config/Labels").map(Value::take).unwrap_or_default();
        let mut bundle = Bundle::parse(tree)?;
        bundle.image_labels = Some(serde_json::from_value::<BTreeMap<_, _>>(labels).unwrap_or_default());
        Ok(bundle)
    }

    /// The manifests of the image's Linux platforms: at least one.
    fn platforms(&self) -> Result<Vec<Descriptor>> {
        let root = self.blobs.manifest(&self.root)?;
        if root.config.is_some() {
            return Ok(vec![self.root.clone()]);
        }
        let linux: Vec<Descriptor> = root.manifests.into_iter().filter(is_linux).collect();
        ensure!(!linux.is_empty(), "the image has no Linux platform");
        Ok(linux)
    }

    /// Every blob and manifest of the image. Each part comes before the manifest that refers to it, so the root is
    /// last.
    fn parts(&self) -> Result<Vec<Descriptor>> {
        let (mut parts, mut pending) = (Vec::new(), vec![self.root.clone()]);
        while let Some(part) = pending.pop() {
            if part.is_manifest() {
                pending.extend(self.blobs.manifest(&part)?.children());
            }
            parts.push(part);
        }
        parts.reverse();
        Ok(parts)
    }
}

fn serving_config(base: &[u8], diff_id: &str) -> Result<Value> {
    let mut config: Value = serde_json::from_slice(base)?;
    let Some(Value::Array(layers)) = config.pointer_mut("/rootfs/diff_ids") else { bail!("it lists no layers") };
    layers.push(diff_id.into());
    if let Some(Value::Array(history)) = config.get_mut("history") {
        history.push(json!({"created_by": "paddock-bundle catalog build"}));
    }
    // Without --cache-dir, opm builds its cache at start; with it, a cache that was not built into the image is fatal.
    let serve = json!({"config": {
        "Entrypoint": ["/bin/opm"],
        "Cmd": ["serve", "/configs"],
        "ExposedPorts": {"50051/tcp": {}},
        "Labels": {"operators.operatorframework.io.index.configs.v1": "/configs"},
    }});
    json_patch::merge(&mut config, &serve);
    Ok(config)
}
