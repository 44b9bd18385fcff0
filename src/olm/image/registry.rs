//! Pushes and pulls images, by the OCI distribution specification.

use std::{
    collections::{BTreeSet, btree_map::Entry},
    time::Duration,
};

use anyhow::{Context, Result, anyhow, ensure};
use hyper::body::Bytes;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use oci_spec::distribution::Reference;
use reqwest::{
    Method,
    header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, LOCATION},
};
use serde_json::Value;

use super::{
    Image,
    blobs::{Blobs, DOCKER_INDEX, DOCKER_MANIFEST, Descriptor, INDEX, MANIFEST, Platform, digest, is_linux},
    credentials,
    reply::{self, Failure, MAX_DOCUMENT, Refused, successful, with_retries},
    session::{Access, Session, Transport},
};
use crate::olm::names;

const MANIFEST_TYPES: [&str; 4] = [INDEX, MANIFEST, DOCKER_INDEX, DOCKER_MANIFEST];
/// Images are held in memory. opm's image, with all its platforms, is a fraction of this size.
const MAX_PULLED: u64 = 2 << 30;

/// An image reference, and how to reach its registry.
pub struct Registry {
    image: Reference,
    transport: Transport,
}

/// An image's digest and platforms, which can be read without pulling its layers.
pub struct Resolved {
    pub digest: String,
    pub platforms: BTreeSet<Platform>,
}

impl Registry {
    pub fn of(image: &str, transport: &Transport) -> Result<Self> {
        let image = image
            .parse()
            .with_context(|| format!("{image:?} is not an image such as example.com/team/bundle:v1.2.0"))?;
        Ok(Self { image, transport: transport.clone() })
    }

    /// Returns the image's name by digest.
    pub fn push(&self, image: &Image) -> Result<String> {
        self.transfer("push", Access::Push, async |transfer| transfer.push(image).await)?;
        Ok(format!("{}/{}@{}", self.image.registry(), self.image.repository(), image.digest()))
    }

    pub fn pull(&self) -> Result<Image> {
        self.transfer("pull", Access::Pull, async |transfer| transfer.pull().await)
    }

    pub fn resolve(&self) -> Result<Resolved> {
        self.transfer("look up", Access::Pull, async |transfer| transfer.resolve().await)
    }

    fn transfer<T>(&self, verb: &str, access: Access, work: impl AsyncFn(&Transfer) -> Result<T>) -> Result<T> {
        // The bar draws on standard error, and only if that is a terminal.
        let style = ProgressStyle::with_template("{spinner} {wide_msg} {bytes}/{total_bytes} {elapsed}")?;
        let progress = ProgressBar::new(0).with_style(style).with_finish(ProgressFinish::AndClear);
        let transfer = Transfer {
            session: Session::new(&self.image, access, credentials::find(&self.image)?, &self.transport)?,
            name: self.image.digest().or(self.image.tag()).unwrap_or("latest"),
            progress: progress.with_message(format!("{verb} {}", self.image)),
        };
        transfer.progress.enable_steady_tick(Duration::from_millis(100));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(work(&transfer)).map_err(|error| {
            anyhow!("cannot {verb} {}: {}{}", self.image, error.root_cause(), self.advice(&error, &transfer.session))
        })
    }

    fn advice(&self, error: &anyhow::Error, session: &Session) -> String {
        let (registry, cause) = (self.image.registry(), error.root_cause().to_string());
        match &session.login {
            Some(login) if error.is::<Refused>() => format!("; the registry refused the login from {}", login.source),
            None if error.is::<Refused>() => {
                format!("; log in with `docker login {registry}` or `podman login {registry}`")
            }
            _ if cause.contains("certificate") => "; name the registry's CA with --ca-file".to_owned(),
            _ if cause.contains("corrupt message") => "; if it has no TLS, add --plain-http".to_owned(),
            _ => String::new(),
        }
    }
}

struct Transfer<'a> {
    session: Session,
    /// The image's digest or tag.
    name: &'a str,
    progress: ProgressBar,
}

impl Transfer<'_> {
    async fn push(&self, image: &Image) -> Result<()> {
        let (mut parts, mut seen) = (image.parts()?, BTreeSet::new());
        parts.retain(|part| seen.insert(part.digest.clone()));
        self.progress.set_length(total_size(&parts));
        for part in &parts {
            let contents = Bytes::copy_from_slice(image.blobs.get(part)?);
            let name = if part.digest == image.root.digest { self.name } else { &part.digest };
            match part.is_manifest() {
                true => with_retries(&self.progress, || self.put_manifest(name, part, &contents)).await?,
                false => with_retries(&self.progress, || self.put_blob(part, &contents)).await?,
            }
            self.progress.inc(part.size);
        }
        Ok(())
    }

    async fn put_manifest(&self, name: &str, manifest: &Descriptor, contents: &Bytes) -> Result<(), Failure> {
        let url = self.session.url(&format!("manifests/{name}"))?;
        let with_body = |request: reqwest::RequestBuilder| {
            request.header(CONTENT_TYPE, &manifest.media_type).body(contents.clone())
        };
        successful(self.session.send(Method::PUT, &url, with_body).await?).await.map(drop)
    }

    /// Uploads a blob in one piece. Every registry supports that, but several mishandle chunked uploads.
    async fn put_blob(&self, blob: &Descriptor, contents: &Bytes) -> Result<(), Failure> {
        let url = self.session.url(&format!("blobs/{}", blob.digest))?;
        if self.session.send(Method::HEAD, &url, |request| request).await?.status().is_success() {
            return Ok(());
        }
        let uploads = self.session.url("blobs/uploads/")?;
        let opened = self.session.send(Method::POST, &uploads, |request| request.header(CONTENT_LENGTH, 0)).await?;
        let opened = successful(opened).await?;
        let location =
            opened.headers().get(LOCATION).and_then(|location| opened.url().join(location.to_str().ok()?).ok());
        let mut url = location.context("the registry started an upload but returned no Location for it")?;
        url.query_pairs_mut().append_pair("digest", &blob.digest);
        let with_body = |request: reqwest::RequestBuilder| {
            request.header(CONTENT_TYPE, "application/octet-stream").body(contents.clone())
        };
        successful(self.session.send(Method::PUT, &url, with_body).await?).await.map(drop)
    }

    async fn pull(&self) -> Result<Image> {
        let mut blobs = Blobs::default();
        let root = blobs.add(MANIFEST, self.manifest(self.name).await?);
        let mut manifests = vec![root.clone()];
        for platform in blobs.manifest(&root)?.manifests.into_iter().filter(is_linux) {
            manifests.push(blobs.add(MANIFEST, self.manifest(checked_digest(&platform)?).await?));
        }
        let mut parts = Vec::new();
        for manifest in &manifests {
            parts.extend(blobs.manifest(manifest)?.children().filter(|part| !part.is_manifest()));
        }
        ensure!(total_size(&parts) <= MAX_PULLED, "the image is over {} GiB", MAX_PULLED >> 30);
        self.progress.inc_length(total_size(&parts));
        for part in parts {
            if let Entry::Vacant(place) = blobs.0.entry(part.digest.clone()) {
                place.insert(self.get("blobs", checked_digest(&part)?, part.size).await?);
            }
        }
        Ok(Image { root, blobs })
    }

    async fn resolve(&self) -> Result<Resolved> {
        let mut blobs = Blobs::default();
        let root = blobs.add(MANIFEST, self.manifest(self.name).await?);
        let manifest = blobs.manifest(&root)?;
        let mut platforms: Vec<Value> = manifest.manifests.into_iter().map(|each| each.platform).collect();
        if let Some(config) = &manifest.config {
            let config = self.get("blobs", checked_digest(config)?, MAX_DOCUMENT).await?;
            platforms.push(serde_json::from_slice(&config).context("the image's configuration is not JSON")?);
        }
        ensure!(!platforms.is_empty(), "the registry sends no image manifest");
        Ok(Resolved { digest: root.digest, platforms: platforms.iter().filter_map(Platform::of).collect() })
    }

    async fn manifest(&self, name: &str) -> Result<Vec<u8>> {
        self.get("manifests", name, MAX_DOCUMENT).await
    }

    /// Downloads a manifest or blob. If `name` is a digest, the contents are verified against it.
    async fn get(&self, collection: &str, name: &str, limit: u64) -> Result<Vec<u8>> {
        let (url, start) = (self.session.url(&format!("{collection}/{name}"))?, self.progress.position());
        let download = || async {
            self.progress.set_position(start);
            let accepted = format!("{}, */*;q=0.1", MANIFEST_TYPES.join(", "));
            let reply = self.session.send(Method::GET, &url, |request| request.header(ACCEPT, &accepted)).await?;
            reply::body(successful(reply).await?, limit, &self.progress).await
        };
        let contents = with_retries(&self.progress, download).await?;
        ensure!(
            !name.contains(':') || digest(&contents) == name,
            "the content that the registry sent for {name} has another digest"
        );
        Ok(contents)
    }
}

/// A digest becomes part of a URL, and this one comes from the registry.
fn checked_digest(part: &Descriptor) -> Result<&str> {
    ensure!(
        names::is_digest(&part.digest),
        "the image's manifest names {:?}, which is not a valid digest",
        part.digest
    );
    Ok(&part.digest)
}

fn total_size(parts: &[Descriptor]) -> u64 {
    parts.iter().fold(0, |sum, part| sum.saturating_add(part.size))
}
