//! Reads the kubeconfig for a command.

use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use kube::config::Kubeconfig;

use crate::yaml::MAX_BYTES;

/// The file at `path`, or else those that `KUBECONFIG` names, or the usual one.
pub fn read(path: Option<&Path>) -> Result<Kubeconfig> {
    let from_environment = || std::env::split_paths(&std::env::var_os("KUBECONFIG").unwrap_or_default()).collect();
    let files: Vec<PathBuf> = path.map_or_else(from_environment, |path| vec![path.to_owned()]);
    for (file, found) in files.iter().filter_map(|file| Some((file.display(), file.metadata().ok()?))) {
        // kube would read a device such as /dev/zero without end. People write /dev/null for none.
        let is_endless = found.file_type().is_char_device() && file.to_string() != "/dev/null";
        ensure!(
            !is_endless && found.len() <= MAX_BYTES as u64,
            "{file} is not a file of up to {} MiB",
            MAX_BYTES >> 20
        );
    }
    path.map_or_else(Kubeconfig::read, Kubeconfig::read_from).map_err(|error| first_line(&error))
}

/// A syntax error quotes the lines around it, which may hold a key.
pub fn first_line(error: &dyn std::fmt::Display) -> anyhow::Error {
    anyhow!("{}", error.to_string().lines().next().unwrap_or_default())
}
