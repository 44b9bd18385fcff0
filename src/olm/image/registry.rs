//! Pushes and pulls images.

use std::{
    collections::{BTreeSet, btree_map::Entry},
    path::PathBuf,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use oci_client::{
    Client, Reference, RegistryOperation,
    client::{Certificate, CertificateEncoding, ClientConfig, ClientProtocol},
};

use super::{
    Image,
    blobs::{Blobs, DOCKER_INDEX, DOCKER_MANIFEST, Descriptor, INDEX, MANIFEST, is_linux},
    credentials::{self, Login},
};

const MANIFEST_TYPES: [&str; 4] = [INDEX, MANIFEST, DOCKER_INDEX, DOCKER_MANIFEST];
const THIS_MACHINE: [&str; 2] = ["localhost", "127.0.0.1"];
/// Images are held in memory. opm's, on all its platforms, is a fraction of this.
const MAX_PULLED: u64 = 2 << 30;

#[derive(Clone, Debug, Default)]
pub struct Transport {
    pub plain_http: bool,
    pub ca_file: Option<PathBuf>,
}

/// A connection to the repository of one image.
pub struct Registry {
    client: Client,
    image: Reference,
    login: Login,
    plain_http: bool,
    runtime: tokio::runtime::Runtime,
}

impl Registry {
    pub fn of(image: &str, transport: &Transport) -> Result<Self> {
        let image: Reference = image
            .parse()
            .with_context(|| format!("{image:?} is not an image such as example.com/team/bundle:v1.2.0"))?;
        crate::tls::install_provider();
        let mut config = ClientConfig {
            protocol: if transport.plain_http { ClientProtocol::Http } else { ClientProtocol::Https },
            // Every registry takes a blob in one piece; several mishandle chunks.
            use_monolithic_push: true,
            connect_timeout: Some(Duration::from_secs(20)),
            read_timeout: Some(Duration::from_secs(300)),
            user_agent: concat!("paddock-bundle/", env!("CARGO_PKG_VERSION")),
            ..ClientConfig::default()
        };
        if THIS_MACHINE.contains(&image.registry().split(':').next().unwrap_or_default()) {
            // Like Docker, use no proxy for this machine. Only naming a proxy turns the environment's off.
            config.http_proxy = Some(format!("http://{}", image.registry()));
            config.no_proxy = Some(THIS_MACHINE.join(","));
        }
        if let Some(path) = &transport.ca_file {
            let data = crate::yaml::read_bytes(path)?;
            config.extra_root_certificates.push(Certificate { encoding: CertificateEncoding::Pem, data });
        }
        Ok(Self {
            client: Client::try_from(config).context("cannot set up TLS; are CA certificates installed?")?,
            login: credentials::find(&image)?,
            image,
            plain_http: transport.plain_http,
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build()?,
        })
    }

    /// Returns the image's name by digest.
    pub fn push(&self, image: &Image) -> Result<String> {
        self.runtime.block_on(self.upload(image)).map_err(|error| self.explain("push", error))?;
        Ok(format!("{}/{}@{}", self.image.registry(), self.image.repository(), image.digest()))
    }

    pub fn pull(&self) -> Result<Image> {
        self.runtime.block_on(self.download()).map_err(|error| self.explain("pull", error))
    }

    async fn upload(&self, image: &Image) -> Result<()> {
        self.client.auth(&self.image, &self.login.auth, RegistryOperation::Push).await?;
        let mut sent = BTreeSet::new();
        for part in image.parts()?.into_iter().filter(|part| sent.insert(part.digest.clone())) {
            let contents = image.blobs.get(&part)?.to_vec();
            if part.is_manifest() {
                let is_root = part.digest == image.root.digest;
                let name = if is_root { self.image.clone() } else { self.image.clone_with_digest(part.digest) };
                self.client.push_manifest_raw(&name, contents, part.media_type.parse()?).await?;
            } else if !self.client.blob_exists(&self.image, &part.digest).await.unwrap_or(false) {
                self.client.push_blob(&self.image, contents, &part.digest).await?;
            }
        }
        Ok(())
    }

    async fn download(&self) -> Result<Image> {
        self.client.auth(&self.image, &self.login.auth, RegistryOperation::Pull).await?;
        let mut blobs = Blobs::default();
        let root = self.download_manifest(&self.image, &mut blobs).await?;
        let mut manifests = vec![root.clone()];
        for platform in blobs.manifest(&root)?.manifests.into_iter().filter(is_linux) {
            manifests.push(self.download_manifest(&self.image.clone_with_digest(platform.digest), &mut blobs).await?);
        }
        let mut parts = Vec::new();
        for manifest in &manifests {
            parts.extend(blobs.manifest(manifest)?.children().filter(|part| !part.is_manifest()));
        }
        let size = parts.iter().fold(0, |sum: u64, part| sum.saturating_add(part.size));
        ensure!(size <= MAX_PULLED, "the image is over {} GiB", MAX_PULLED >> 30);
        for part in parts {
            if let Entry::Vacant(place) = blobs.0.entry(part.digest.clone()) {
                let mut contents = Vec::new();
                self.client.pull_blob(&self.image, part.digest.as_str(), &mut contents).await?;
                place.insert(contents);
            }
        }
        Ok(Image { root, blobs })
    }

    async fn download_manifest(&self, name: &Reference, blobs: &mut Blobs) -> Result<Descriptor> {
        let (contents, _) = self.client.pull_manifest_raw(name, &self.login.auth, &MANIFEST_TYPES).await?;
        Ok(blobs.add(MANIFEST, contents.to_vec()))
    }

    fn explain(&self, verb: &str, error: anyhow::Error) -> anyhow::Error {
        let (cause, registry) = (error.root_cause().to_string(), self.image.registry());
        let whole = format!("{error:#}").to_lowercase();
        let says = |words: &[&str]| words.iter().any(|word| whole.contains(word));
        let refused = says(&["unauthorized", "not authorized", "authentication", "denied", "code: 401", "code: 403"]);
        let advice = match &self.login.source {
            Some(file) if refused => format!("; the registry refused the login from {}", file.display()),
            None if refused => format!("; log in with `docker login {registry}` or `podman login {registry}`"),
            _ if says(&["certificate"]) => "; name the registry's CA with --ca-file".to_owned(),
            _ if !self.plain_http && says(&["corrupt message"]) => "; if it has no TLS, add --plain-http".to_owned(),
            _ => String::new(),
        };
        anyhow::anyhow!("cannot {verb} {}: {}{advice}", self.image, cause.trim_end())
    }
}
