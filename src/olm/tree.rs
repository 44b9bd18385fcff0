//! Files held in memory, so that every command can finish and check its work before it touches the disk.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use crate::yaml::{self, Location};

/// Deeper than this, a folder can only be a loop of symbolic links.
const MAX_DEPTH: usize = 24;
/// Symbolic links can make a few folders look like millions.
const MAX_ENTRIES: usize = 200_000;

#[derive(Clone, Debug, Default)]
pub struct Tree {
    /// Where the files are from, for messages.
    pub root: PathBuf,
    /// Contents by path below the root, with `/` between folders.
    pub files: BTreeMap<String, Vec<u8>>,
}

impl Tree {
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into(), files: BTreeMap::new() }
    }

    /// Reads those of `folders` that exist below `root`.
    pub fn read(root: &Path, folders: &[&str]) -> Result<Self, yaml::Error> {
        let mut tree = Self::new(root);
        for folder in folders.iter().filter(|folder| root.join(folder).is_dir()) {
            for path in list(&root.join(folder), &|_| true)? {
                let path = format!("{folder}/{path}");
                let contents = yaml::read_bytes(&root.join(&path))?;
                tree.files.insert(path, contents);
            }
        }
        Ok(tree)
    }

    pub fn insert(&mut self, path: impl Into<String>, contents: impl Into<Vec<u8>>) {
        self.files.insert(path.into(), contents.into());
    }

    /// The name that a file goes by in messages.
    pub fn name(&self, path: &str) -> String {
        self.root.join(path).display().to_string()
    }

    /// Whether a file on disk is stale and may be removed. A file in a symlinked folder is really elsewhere, so it is
    /// kept.
    pub fn may_remove(&self, path: &str) -> bool {
        let is_linked = path.match_indices('/').any(|(end, _)| self.root.join(&path[..end]).is_symlink());
        !self.files.contains_key(path) && !is_linked
    }

    /// Returns the changes on disk that would replace `old` with this tree.
    pub fn changes_from(&self, old: &Tree) -> Changes {
        let written = self.files.iter().filter(|(path, contents)| old.files.get(*path) != Some(contents));
        let removed = old.files.keys().filter(|path| self.may_remove(path));
        Changes {
            written: written.map(|(path, contents)| (self.root.join(path), contents.clone())).collect(),
            removed: removed.map(|path| self.root.join(path)).collect(),
        }
    }
}

#[derive(Default)]
pub struct Changes {
    pub written: Vec<(PathBuf, Vec<u8>)>,
    pub removed: Vec<PathBuf>,
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.written.is_empty() && self.removed.is_empty()
    }

    pub fn write_if_different(&mut self, path: &Path, text: String) {
        if yaml::read_bytes(path).ok().as_deref() != Some(text.as_bytes()) {
            self.written.push((path.to_owned(), text.into_bytes()));
        }
    }

    /// Writes every file to a temporary name before renaming any, so that a full disk leaves the old files intact.
    pub fn apply(&self) -> Result<()> {
        let failed = |path: &Path| format!("cannot write {}", path.display());
        let mut staged = Vec::new();
        for (path, contents) in &self.written {
            staged.push((stage(path, contents).with_context(|| failed(path))?, path));
        }
        for (file, path) in staged {
            file.persist(path).with_context(|| failed(path))?;
        }
        for path in &self.removed {
            fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))?;
        }
        Ok(())
    }
}

fn stage(path: &Path, contents: &[u8]) -> Result<tempfile::TempPath> {
    ensure!(!path.is_dir(), "a folder has that name");
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    // Unlike tempfile's own files, this one gets the usual permissions.
    let staged = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?.into_temp_path();
    fs::write(&staged, contents)?;
    Ok(staged)
}

/// Returns the sorted paths of the files below `root`. It skips files and folders whose path is not `wanted`, as well
/// as pipes, sockets and devices.
pub fn list(root: &Path, wanted: &dyn Fn(&str) -> bool) -> Result<Vec<String>, yaml::Error> {
    let (mut files, mut folders, mut count) = (Vec::new(), vec![String::new()], 0);
    while let Some(folder) = folders.pop() {
        let failed = |reason: String| Location::file(root.join(&folder).display().to_string()).error(reason);
        if folder.matches('/').count() > MAX_DEPTH {
            return Err(failed("folders are nested too deep; is there a loop of symbolic links?".to_owned()));
        }
        let entries = fs::read_dir(root.join(&folder)).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        for entry in entries.map_err(|error| failed(format!("cannot read this folder: {error}")))? {
            let path = format!("{folder}{}", entry.file_name().to_string_lossy());
            count += 1;
            if count > MAX_ENTRIES {
                return Err(Location::file(root.display().to_string())
                    .error(format!("it holds over {MAX_ENTRIES} files and folders")));
            }
            match fs::metadata(entry.path()) {
                _ if !wanted(&path) => {}
                Ok(found) if found.is_dir() => folders.push(path + "/"),
                // Opening a named pipe would wait for a writer for ever.
                Ok(found) if !found.is_file() => {}
                Ok(_) | Err(_) => files.push(path),
            }
        }
    }
    files.sort();
    Ok(files)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
