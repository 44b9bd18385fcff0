//! Files to a layer, and back.

use std::{
    collections::BTreeSet,
    io::{Read, Write},
};

use anyhow::{Result, ensure};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use tar::{Archive, Builder, EntryType, Header};

use super::blobs::digest;
use crate::{olm::tree::Tree, yaml::MAX_BYTES};

/// The most that a layer of a bundle's image may unpack to.
const MAX_UNPACKED: u64 = 64 << 20;

/// The gzipped layer with `tree` below `prefix`, and the digest of the archive in it.
pub fn pack(prefix: &str, tree: &Tree) -> Result<(Vec<u8>, String)> {
    let (mut archive, mut folders) = (Builder::new(Vec::new()), BTreeSet::new());
    let mut append = |path: &str, kind: EntryType, contents: &[u8]| {
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(if kind.is_dir() { 0o755 } else { 0o644 });
        header.set_size(contents.len() as u64);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(0);
        archive.append_data(&mut header, path, contents)
    };
    for (path, contents) in &tree.files {
        let path = format!("{prefix}{path}");
        for folder in path.match_indices('/').map(|(end, _)| &path[..=end]) {
            if folders.insert(folder.to_owned()) {
                append(folder, EntryType::Directory, &[])?;
            }
        }
        append(&path, EntryType::Regular, contents)?;
    }
    let archive = archive.into_inner()?;
    let mut packed = GzEncoder::new(Vec::new(), Compression::default());
    packed.write_all(&archive)?;
    Ok((packed.finish()?, digest(&archive)))
}

/// Lays a layer's files in `folders` over `tree`.
pub fn unpack(layer: &[u8], folders: &[&str], tree: &mut Tree) -> Result<()> {
    let plain: Box<dyn Read> =
        if layer.starts_with(&[0x1F, 0x8B]) { Box::new(GzDecoder::new(layer)) } else { Box::new(layer) };
    let mut added = Vec::new();
    for entry in Archive::new(plain.take(MAX_UNPACKED)).entries()? {
        let mut entry = entry?;
        let path = entry.path()?.to_string_lossy().trim_start_matches("./").trim_start_matches('/').to_owned();
        let is_wanted =
            folders.iter().any(|folder| path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/')));
        if !is_wanted || !entry.header().entry_type().is_file() {
            continue;
        }
        ensure!(path.split('/').all(|step| !["", ".."].contains(&step)), "the path {path} leaves its folder");
        ensure!(entry.size() <= MAX_BYTES as u64, "{path} is over {} MiB", MAX_BYTES >> 20);
        // A layer deletes a file of an earlier one by holding `.wh.NAME`, and all in a folder by `.wh..wh..opq`.
        match path.split_once("/.wh.") {
            Some((folder, ".wh..opq")) => tree.files.retain(|known, _| !known.starts_with(&format!("{folder}/"))),
            Some((folder, name)) => drop(tree.files.remove(&format!("{folder}/{name}"))),
            None => {
                let mut contents = Vec::new();
                entry.read_to_end(&mut contents)?;
                added.push((path, contents));
            }
        }
    }
    tree.files.extend(added);
    Ok(())
}
