//! Packs files into an image layer, and unpacks them.

use std::{
    collections::BTreeSet,
    io::{self, Read, Write},
};

use anyhow::{Result, ensure};
use flate2::{Compression, read::MultiGzDecoder, write::GzEncoder};
use ruzstd::decoding::{FrameDecoder, StreamingDecoder};
use tar::{Archive, Builder, Entry, EntryType, Header};

use super::blobs::digest;
use crate::{
    olm::tree::{Tree, file_name},
    yaml::MAX_BYTES,
};

/// The most that a layer of a bundle's image may unpack to.
const MAX_UNPACKED: u64 = 64 << 20;
/// The most that is read of a layer of a base image.
const MAX_SEARCHED: u64 = 8 << 30;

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

/// Applies a layer to `tree`, taking only the files in `folders`.
pub fn unpack(layer: &[u8], folders: &[&str], tree: &mut Tree) -> Result<()> {
    let mut added = Vec::new();
    for entry in Archive::new(decompressed(layer)?.take(MAX_UNPACKED)).entries()? {
        let mut entry = entry?;
        let path = path_of(&entry)?;
        if let Some(deleted) = deleted_by(&path) {
            tree.files.retain(|known, _| !is_within(known, &deleted));
        } else if folders.iter().any(|folder| is_within(&path, folder)) && entry.header().entry_type().is_file() {
            ensure!(path.split('/').all(|step| !["", ".."].contains(&step)), "the path {path} leaves its folder");
            ensure!(entry.size() <= MAX_BYTES as u64, "{path} is over {} MiB", MAX_BYTES >> 20);
            let mut contents = Vec::new();
            entry.read_to_end(&mut contents)?;
            added.push((path, contents));
        }
    }
    tree.files.extend(added);
    Ok(())
}

/// Whether these layers, the lowest first, leave a file or link at one of `paths`.
pub fn hold_any<'a>(layers: impl DoubleEndedIterator<Item = &'a [u8]>, paths: &[&str]) -> Result<bool> {
    let mut possible = paths.to_vec();
    for layer in layers.rev() {
        let mut deleted = Vec::new();
        for entry in Archive::new(decompressed(layer)?.take(MAX_SEARCHED)).entries()? {
            let path = path_of(&entry?)?;
            if possible.contains(&path.as_str()) {
                return Ok(true);
            }
            deleted.extend(deleted_by(&path));
        }
        possible.retain(|path| !deleted.iter().any(|deleted| is_within(path, deleted)));
    }
    Ok(false)
}

/// Detects the compression from the layer's first bytes, as container runtimes do, because the media type is often
/// wrong.
fn decompressed(layer: &[u8]) -> Result<Box<dyn Read + '_>> {
    Ok(match layer {
        [0x1F, 0x8B, ..] => Box::new(MultiGzDecoder::new(layer)),
        [0x28, 0xB5, 0x2F, 0xFD, ..] => Box::new(ZstdFrames { frame: Some(StreamingDecoder::new(layer)?) }),
        _ => Box::new(layer),
    })
}

/// Reads consecutive zstd frames, because `zstd:chunked` layers have one for each file. Their skippable frames come
/// after the end of the archive.
struct ZstdFrames<'a> {
    frame: Option<StreamingDecoder<&'a [u8], FrameDecoder>>,
}

impl Read for ZstdFrames<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(mut frame) = self.frame.take() {
            let count = frame.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                self.frame = Some(frame);
                return Ok(count);
            }
            let rest = frame.into_inner();
            if !rest.is_empty() {
                self.frame = Some(StreamingDecoder::new(rest).map_err(io::Error::other)?);
            }
        }
        Ok(0)
    }
}

fn path_of(entry: &Entry<impl Read>) -> Result<String> {
    Ok(entry.path()?.to_string_lossy().trim_start_matches("./").trim_start_matches('/').to_owned())
}

/// Returns the path that a whiteout deletes from earlier layers. `.wh.NAME` deletes a file or folder, and
/// `.wh..wh..opq` deletes a folder's contents.
fn deleted_by(path: &str) -> Option<String> {
    let name = file_name(path);
    let folder = path.strip_suffix(name)?;
    match name.strip_prefix(".wh.")? {
        ".wh..opq" => Some(folder.trim_end_matches('/').to_owned()),
        deleted => Some(format!("{folder}{deleted}")),
    }
}

fn is_within(path: &str, folder: &str) -> bool {
    folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

#[cfg(test)]
mod tests {
    use ruzstd::encoding::{CompressionLevel, compress_to_vec};

    use super::*;

    fn layer(paths: &[&str]) -> Vec<u8> {
        let mut tree = Tree::default();
        paths.iter().for_each(|path| tree.insert(*path, *path));
        pack("", &tree).unwrap().0
    }

    fn files(layers: &[Vec<u8>]) -> Vec<String> {
        let mut tree = Tree::default();
        layers.iter().for_each(|layer| unpack(layer, &["a", "b/c"], &mut tree).unwrap());
        tree.files.into_keys().collect()
    }

    #[test]
    fn a_whiteout_deletes_files_and_whole_folders_of_earlier_layers_only() {
        let first = layer(&["a/1", "a/10", "a/old/2", "b/c/3", "other"]);
        for (second, wanted) in [
            (&["a/.wh.1", "a/.wh.old"][..], &["a/10", "b/c/3"][..]),
            (&[".wh.b"], &["a/1", "a/10", "a/old/2"]),
            (&["a/+new", "a/.wh..wh..opq"], &["a/+new", "b/c/3"]),
            (&[".wh..wh..opq"], &[]),
        ] {
            let layers = [first.clone(), layer(second)];
            assert_eq!(files(&layers), wanted, "{second:?}");
            assert_eq!(hold_any(layers.iter().map(Vec::as_slice), &["a/1"]).unwrap(), wanted.contains(&"a/1"));
        }
    }

    #[test]
    fn a_layer_may_be_plain_or_in_several_zstd_frames() {
        let mut plain = Vec::new();
        decompressed(&layer(&["a/1", "a/2"])).unwrap().read_to_end(&mut plain).unwrap();
        let frames = plain.chunks(700).flat_map(|chunk| compress_to_vec(chunk, CompressionLevel::Fastest)).collect();
        assert_eq!([files(&[frames]), files(&[plain])], [["a/1", "a/2"]; 2]);
    }
}
