//! File-based catalogs: folders of YAML or JSON streams that list packages, channels and bundles.
//!
//! An edit rewrites only the files that it changes, and keeps every field and schema that we do not know.

mod add;
mod blob;
mod channel;
mod check;
pub mod draw;
mod entry;
mod ignore;
pub mod template;
mod upkeep;

use std::{collections::BTreeSet, path::Path};

use serde_json::{Value, json};

pub use self::{
    add::Release,
    check::{check, rules},
};
use self::{
    blob::{BUNDLE, CHANNEL, PACKAGE, name_of, package_of, version_of},
    channel::{Channel, Versions},
};
use super::tree::Tree;
use crate::yaml::{self, Document, Stream};

/// The files that opm would load from `folder`.
pub fn read(folder: &Path) -> Result<Tree, yaml::Error> {
    let mut tree = Tree::new(folder);
    for path in ignore::included_files(folder)? {
        let contents = yaml::read_bytes(&folder.join(&path))?;
        tree.insert(path, contents);
    }
    Ok(tree)
}

/// Every document, with the path of its file. As in opm, the last value of a repeated key wins.
fn documents(tree: &Tree) -> Result<Vec<(String, Document)>, yaml::Error> {
    let mut all = Vec::new();
    for (path, contents) in &tree.files {
        for mut document in Stream::parse(&tree.name(path), contents)?.documents {
            blob::respell(&mut document);
            all.push((path.clone(), document));
        }
    }
    Ok(all)
}

/// A catalog that can be edited.
pub struct Catalog {
    files: Tree,
    as_read: Vec<Blob>,
    blobs: Vec<Blob>,
}

#[derive(Clone)]
struct Blob {
    /// The path of its file.
    path: String,
    value: Value,
}

impl Catalog {
    pub fn parse(files: &Tree) -> Result<Self, yaml::Error> {
        let mut blobs = Vec::new();
        for (path, document) in documents(files)? {
            if let Some((field, wanted)) = blob::mistyped(&document.root()).first() {
                return Err(field.error(format!("this must be {wanted}")));
            }
            blobs.push(Blob { path, value: document.value });
        }
        Ok(Self { files: files.clone(), as_read: blobs.clone(), blobs })
    }

    /// The catalog's files as they are after the edits.
    pub fn files(&self) -> Tree {
        let of_file = |blobs: &[Blob], path: &str| -> Vec<Value> {
            blobs.iter().filter(|blob| blob.path == path).map(|blob| blob.value.clone()).collect()
        };
        let mut tree = self.files.clone();
        for path in self.blobs.iter().chain(&self.as_read).map(|blob| &blob.path).collect::<BTreeSet<_>>() {
            let mut values = of_file(&self.blobs, path);
            if values.is_empty() {
                tree.files.remove(path);
            } else if values != of_file(&self.as_read, path) {
                values.sort_by_cached_key(|blob| {
                    let rank = [PACKAGE, CHANNEL, BUNDLE].iter().position(|schema| blob["schema"] == *schema);
                    (
                        package_of(blob).to_owned(),
                        rank.unwrap_or(usize::MAX),
                        version_of(blob),
                        blob["name"].to_string(),
                    )
                });
                let as_json = || values.iter().map(|blob| format!("{blob:#}\n")).collect();
                tree.insert(path, if path.ends_with(".json") { as_json() } else { yaml::to_stream(&values) });
            }
        }
        tree
    }

    pub fn channels(&self, package: &str) -> Vec<Channel> {
        let mut channels: Vec<Channel> = self.of(CHANNEL, package).map(Channel::of).collect();
        channels.sort_by(|one, other| one.name.cmp(&other.name));
        channels
    }

    pub fn versions(&self, package: &str) -> Versions {
        self.of(BUNDLE, package).filter_map(|blob| Some((name_of(blob).to_owned(), version_of(blob)?))).collect()
    }

    fn packages(&self) -> BTreeSet<&str> {
        self.blobs.iter().filter(|blob| blob.value["schema"] == PACKAGE).map(|blob| name_of(&blob.value)).collect()
    }

    fn default_channel<'a>(&'a self, package: &'a str) -> &'a str {
        self.of(PACKAGE, package).find_map(|blob| blob["defaultChannel"].as_str()).unwrap_or_default()
    }

    fn of<'a>(&'a self, schema: &'a str, package: &'a str) -> impl Iterator<Item = &'a Value> {
        let values = self.blobs.iter().map(|blob| &blob.value);
        values.filter(move |blob| blob["schema"] == schema && package_of(blob) == package)
    }

    /// Returns the blob with this name, creating it in its package's file if it does not exist.
    fn blob(&mut self, schema: &str, package: &str, name: &str) -> &mut Value {
        let is_wanted = |Blob { value: blob, .. }: &Blob| {
            blob["schema"] == schema && package_of(blob) == package && name_of(blob) == name
        };
        let index = self.blobs.iter().position(is_wanted).unwrap_or_else(|| {
            let mut blob = json!({"schema": schema});
            if !name.is_empty() {
                blob["name"] = name.into();
            }
            if schema != PACKAGE {
                blob["package"] = package.into();
            }
            self.blobs.push(Blob { path: self.home(package), value: blob });
            self.blobs.len() - 1
        });
        &mut self.blobs[index].value
    }

    fn home(&self, package: &str) -> String {
        let home = self.blobs.iter().find(|blob| blob.value["schema"] == PACKAGE && blob.value["name"] == package);
        home.map_or_else(|| format!("{package}/catalog.yaml"), |home| home.path.clone())
    }

    fn store(&mut self, package: &str, channel: &Channel) {
        let blob = self.blob(CHANNEL, package, &channel.name);
        if Channel::of(blob) != *channel {
            blob["entries"] = json!(channel.entries);
        }
    }
}
