//! The comment that marks a file as generated.

/// The first line of every file that we write. It distinguishes our files from those that a person added.
pub const HEADER: &str = "# Written by paddock-bundle generate. Edit the manifests or the package file instead.\n";

pub fn is_generated(contents: &[u8]) -> bool {
    contents.starts_with(HEADER.trim_end().as_bytes())
}
