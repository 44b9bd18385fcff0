//! The flags of the commands that reach a registry, and arguments that may name an image there.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;

use crate::olm::{
    bundle::Bundle,
    image::{Registry, Transport},
};

/// Marks an argument as an image in a registry, not a folder.
pub const IMAGE_PREFIX: &str = "docker://";

#[derive(Args)]
#[command(next_help_heading = "Registry options")]
pub struct RegistryOptions {
    /// Connect to registries over HTTP, without TLS
    #[arg(long)]
    plain_http: bool,
    /// Also trust this CA certificate (PEM)
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
}

impl RegistryOptions {
    pub fn transport(&self) -> Transport {
        Transport { plain_http: self.plain_http, ca_file: self.ca_file.clone() }
    }

    pub fn connect(&self, image: &str) -> Result<Registry> {
        Registry::of(image.trim_start_matches(IMAGE_PREFIX), &self.transport())
    }

    /// Reads a bundle from a folder, or from `docker://IMAGE`.
    pub fn open(&self, source: &str) -> Result<Bundle> {
        Ok(match source.strip_prefix(IMAGE_PREFIX) {
            Some(image) => self.connect(image)?.pull()?.bundle(image)?,
            None => Bundle::read(Path::new(source))?,
        })
    }
}
