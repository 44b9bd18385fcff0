//! File-based catalogs: folders of YAML or JSON streams that list packages, channels and bundles.
//!
//! Adding a bundle rewrites only the files of its package, and keeps every field and schema that we do not know.

mod blob;
mod entry;
mod graph;
mod ignore;

use std::{collections::BTreeSet, path::Path};

use anyhow::{Result, bail, ensure};
use semver::Version;
use serde_json::{Value, json};

use self::blob::{BUNDLE, CHANNEL, PACKAGE, package_of, version_of};
pub use self::graph::{check, rules};
use super::{bundle::Bundle, names, range::Range, tree::Tree};
use crate::yaml::{self, Document};

/// The files that opm would load from `folder`.
pub fn read(folder: &Path) -> Result<Tree, yaml::Error> {
    let mut tree = Tree::new(folder);
    for path in ignore::included_files(folder)? {
        let contents = yaml::read_bytes(&folder.join(&path))?;
        tree.insert(path, contents);
    }
    Ok(tree)
}

/// Every document, with the path of its file.
fn documents(tree: &Tree) -> Result<Vec<(String, Document)>, yaml::Error> {
    let mut all = Vec::new();
    for (path, contents) in &tree.files {
        all.extend(yaml::parse(&tree.name(path), contents)?.into_iter().map(|document| (path.clone(), document)));
    }
    Ok(all)
}

/// A bundle, and the image that clusters will pull it from.
pub struct Release {
    pub bundle: Bundle,
    pub image: String,
}

/// `catalog` with each bundle in it. A bundle of the same name is replaced.
pub fn add(catalog: &Tree, releases: &[Release]) -> Result<Tree> {
    let before: Vec<Blob> =
        documents(catalog)?.into_iter().map(|(path, blob)| Blob { path, value: blob.value }).collect();
    let mut blobs = Catalog(before.clone());
    for Release { bundle, image } in releases {
        blobs.add(bundle, image)?;
    }
    for Release { bundle, .. } in releases {
        blobs.link_skip_ranges(bundle);
    }
    let of_file = |blobs: &[Blob], path: &str| -> Vec<Value> {
        blobs.iter().filter(|blob| blob.path == path).map(|blob| blob.value.clone()).collect()
    };
    let mut tree = catalog.clone();
    for path in blobs.0.iter().chain(&before).map(|blob| &blob.path).collect::<BTreeSet<_>>() {
        let mut values = of_file(&blobs.0, path);
        if values != of_file(&before, path) {
            values.sort_by_cached_key(|blob| {
                let rank = [PACKAGE, CHANNEL, BUNDLE].iter().position(|schema| blob["schema"] == *schema);
                (package_of(blob).to_owned(), rank.unwrap_or(usize::MAX), version_of(blob), blob["name"].to_string())
            });
            let as_json = || values.iter().map(|blob| format!("{blob:#}\n")).collect();
            tree.insert(path, if path.ends_with(".json") { as_json() } else { yaml::to_stream(&values) });
        }
    }
    Ok(tree)
}

#[derive(Clone)]
struct Blob {
    /// The path of its file.
    path: String,
    value: Value,
}

struct Catalog(Vec<Blob>);

impl Catalog {
    fn of<'a>(&'a mut self, schema: &'a str, package: &'a str) -> impl Iterator<Item = &'a mut Value> {
        self.0
            .iter_mut()
            .map(|blob| &mut blob.value)
            .filter(move |blob| blob["schema"] == schema && package_of(blob) == package)
    }

    /// The blob of this name. A new one goes into the file of its package.
    fn entry(&mut self, schema: &str, package: &str, name: &str) -> &mut Value {
        let is_wanted = |Blob { value: blob, .. }: &Blob| {
            blob["schema"] == schema && package_of(blob) == package && blob["name"] == name
        };
        let index = self.0.iter().position(is_wanted).unwrap_or_else(|| {
            let home = self.0.iter().find(|blob| blob.value["schema"] == PACKAGE && blob.value["name"] == package);
            let path = home.map_or_else(|| format!("{package}/catalog.yaml"), |home| home.path.clone());
            let mut blob = json!({"schema": schema, "name": name});
            if schema != PACKAGE {
                blob["package"] = package.into();
            }
            self.0.push(Blob { path, value: blob });
            self.0.len() - 1
        });
        &mut self.0[index].value
    }

    fn add(&mut self, bundle: &Bundle, image: &str) -> Result<()> {
        let (package, name, channels) = (bundle.package(), bundle.csv.name(), bundle.channels());
        ensure!(names::is_image(image), "{image:?} is not an image such as example.com/team/bundle:v1.2.0");
        if let Some(other) =
            self.0.iter().map(|blob| &blob.value).find(|blob| blob["image"] == image && blob["name"] != name)
        {
            bail!("{image} is already the image of {}; give {name} one of its own", other["name"]);
        }
        let version = Some(bundle.version()?);
        if self.of(BUNDLE, package).all(|known| version_of(known) <= version) {
            entry::describe_package(self.entry(PACKAGE, package, package), bundle);
        }
        *self.entry(BUNDLE, package, name) = entry::bundle(bundle, image)?;

        for channel in &channels {
            self.entry(CHANNEL, package, channel);
        }
        for channel in self.of(CHANNEL, package) {
            let mut entries = channel["entries"].as_array().cloned().unwrap_or_default();
            let known = entries.iter().position(|entry| entry["name"] == name);
            match (known, channels.iter().any(|wanted| channel["name"] == *wanted)) {
                (Some(index), true) => entries[index] = entry::edges(bundle),
                (None, true) => entries.push(entry::edges(bundle)),
                // A release that was promoted to a further channel by hand stays there.
                (_, false) => continue,
            }
            channel["entries"] = entries.into();
        }
        Ok(())
    }

    /// A skip range leads to a bundle, but does not shape its channel, which would be left with several heads. So an
    /// entry that replaces nothing is made to replace the release before it, if its skip range covers that one anyway.
    fn link_skip_ranges(&mut self, added: &Bundle) {
        let bundles = self.of(BUNDLE, added.package());
        let versions: Vec<(Value, Option<Version>)> =
            bundles.map(|blob| (blob["name"].clone(), version_of(blob))).collect();
        let version = |entry: &Value| {
            versions.iter().find(|(name, _)| *name == entry["name"]).and_then(|(_, found)| found.clone())
        };
        for channel in self.of(CHANNEL, added.package()) {
            let Some(entries) = channel.get_mut("entries").and_then(Value::as_array_mut) else { continue };
            if !entries.iter().any(|entry| entry["name"] == added.csv.name()) {
                continue;
            }
            entries.sort_by_cached_key(version);
            for index in 1..entries.len() {
                let (previous, entry) = (&entries[index - 1], &entries[index]);
                let range = entry["skipRange"].as_str().and_then(|range| range.parse::<Range>().ok());
                let is_covered = range.zip(version(previous)).is_some_and(|(range, version)| range.contains(&version));
                let skips =
                    |other: &Value| other["skips"].as_array().is_some_and(|all| all.contains(&previous["name"]));
                // An entry that replaces what its predecessor replaces has had a release put in between.
                let is_loose = entry["replaces"].is_null() || entry["replaces"] == previous["replaces"];
                if is_covered && is_loose && !entries.iter().any(skips) {
                    entries[index]["replaces"] = previous["name"].clone();
                }
            }
        }
    }
}
