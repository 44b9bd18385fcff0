//! Collects an operator's manifests and examples.

use std::{
    collections::{BTreeMap, HashSet},
    path::{Path, PathBuf},
};

use super::{notes::Notes, package::PackageFile};
use crate::{
    olm::{bundle, crd::Crd, names, tree},
    yaml::{self, Document, Location},
};

/// Where the manifests are, and the files that may lie among them without being any.
pub struct Sources<'a> {
    pub manifests: &'a [PathBuf],
    pub package: &'a Path,
    /// The bundle's folder.
    pub out: &'a Path,
}

/// What a kustomization may say and still leave its resources as they are written.
const HARMLESS_KUSTOMIZE_KEYS: [&str; 5] = ["apiVersion", "kind", "metadata", "namespace", "resources"];

/// OLM takes a bundle of at most 1 MiB, compressed.
const MOST_OBJECTS: usize = 5000;

pub struct Input {
    /// In the order in which they were read.
    pub objects: Vec<Document>,
    /// Resources of the kinds that `objects` define.
    pub examples: Vec<Document>,
}

impl Input {
    pub fn read(sources: &Sources, file: &PackageFile, notes: &mut Notes) -> Result<Self, yaml::Error> {
        let (mut objects, mut samples) = (Vec::new(), Vec::new());
        for path in sources.manifests {
            for (path, is_sample) in files(path, sources)? {
                if is_sample { &mut samples } else { &mut objects }.extend(read_objects(&path, notes)?);
            }
        }
        for path in file.package.examples.iter() {
            for (path, _) in files(&file.resolve(path), sources)? {
                samples.extend(read_objects(&path, notes)?);
            }
        }
        if let Some(first_over) = objects.iter().chain(&samples).nth(MOST_OBJECTS) {
            let message = format!("the manifests hold over {MOST_OBJECTS} objects; name only the operator's own");
            return Err(first_over.root().error(message));
        }
        omit(&mut objects, file)?;
        if !objects.iter().any(|object| object.kind() == "Deployment") {
            let paths: Vec<String> = sources.manifests.iter().map(|path| yaml::display_name(path)).collect();
            return Err(Location::file(paths.join(", "))
                .error("there is no Deployment here, outside samples folders; an operator needs one"));
        }

        let crds: Vec<Document> = Crd::among(&objects).map(|crd| crd.0.clone()).collect();
        let is_example = |object: &Document| Crd::among(&crds).any(|crd| crd.defines(&object.root()));
        let mut examples: Vec<_> = objects.extract_if(.., |object| is_example(object)).chain(samples).collect();
        let mut seen = HashSet::new();
        examples.retain(|example| is_example(example) && seen.insert(example.value.to_string()));
        Ok(Self { objects: without_repeats(objects)?, examples })
    }

    pub fn of_kind<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Document> {
        self.objects.iter().filter(move |object| object.kind() == kind)
    }

    pub fn find(&self, kind: &str, name: &str) -> Option<&Document> {
        self.objects.iter().find(|object| object.kind() == kind && object.name() == name)
    }
}

/// The manifest files at `path`, and whether each lies in a `samples` folder, whose Secrets and such must not ship.
fn files(path: &Path, sources: &Sources) -> Result<Vec<(PathBuf, bool)>, yaml::Error> {
    if !path.is_dir() {
        return Ok(vec![(path.to_owned(), path.parent().is_some_and(|folder| folder.ends_with("samples")))]);
    }
    // The folder may also hold the package file, and the bundle of an earlier run.
    let others = bundle::FOLDERS.map(|folder| sources.out.join(folder));
    let others: Vec<PathBuf> =
        others.iter().map(PathBuf::as_path).chain([sources.package]).flat_map(Path::canonicalize).collect();
    let is_manifest = |name: &String| {
        let (path, name) = (path.join(name), name.to_ascii_lowercase());
        [".yaml", ".yml", ".json"].iter().any(|ending| name.ends_with(ending))
            && tree::file_name(&name) != "package.yaml"
            && !path.canonicalize().is_ok_and(|path| others.iter().any(|other| path.starts_with(other)))
    };
    let names = tree::list(path, &|name| !tree::file_name(name).starts_with('.'))?.into_iter().filter(is_manifest);
    let is_sample = |name: &str| path.ends_with("samples") || name.split('/').any(|folder| folder == "samples");
    Ok(names.map(|name| (path.join(&name), is_sample(&name))).collect())
}

fn read_objects(path: &Path, notes: &mut Notes) -> Result<Vec<Document>, yaml::Error> {
    let mut objects = Vec::new();
    for object in yaml::read(path)? {
        let api_version = object.at("apiVersion").str();
        if path.file_stem().is_some_and(|stem| stem == "kustomization") || api_version.starts_with("kustomize.config.")
        {
            if let Some((_, field)) = object.root().fields().find(|(key, _)| !HARMLESS_KUSTOMIZE_KEYS.contains(key)) {
                notes.add(
                    &field,
                    "kustomizations are not applied; to apply them, pipe `kustomize build` to --manifests -",
                );
            }
            continue;
        }
        for field in ["apiVersion", "kind"] {
            if object.at(field).str().is_empty() {
                return Err(object.at(field).error(
                    "a Kubernetes object needs this field; keep other YAML, such as patches, out of --manifests",
                ));
            }
        }
        let name = object.at("metadata.name");
        let is_installed = object.kind() == "Deployment" || bundle::KINDS.contains(&object.kind());
        if is_installed && (name.is_absent() || name.parse::<String>()?.is_empty()) {
            return Err(name.error(format!("a {} needs a name", object.kind())));
        }
        objects.push(object);
    }
    Ok(objects)
}

fn omit(objects: &mut Vec<Document>, file: &PackageFile) -> Result<(), yaml::Error> {
    let matches =
        |pattern: &str, object: &Document| names::matches(pattern, &format!("{}/{}", object.kind(), object.name()));
    let patterns = &file.package.omit;
    if let Some(index) = patterns.iter().position(|pattern| !objects.iter().any(|object| matches(pattern, object))) {
        let message = format!("{:?} matches no object; write KIND/NAME, where * stands for any text", patterns[index]);
        return Err(file.document.at("omit").item(index).error(message));
    }
    objects.retain(|object| !patterns.iter().any(|pattern| matches(pattern, object)));
    Ok(())
}

/// A bundle has no namespaces, so kind and name must tell its objects apart.
fn without_repeats(objects: Vec<Document>) -> Result<Vec<Document>, yaml::Error> {
    let (mut unique, mut seen) = (Vec::<Document>::new(), BTreeMap::<_, usize>::new());
    for object in objects {
        let key = (object.kind().to_owned(), object.name().to_owned());
        match seen.get(&key).map(|&index| &unique[index]) {
            Some(first) if first.value == object.value => {}
            Some(first) => {
                let (kind, name, first) = (key.0, key.1, first.root().location());
                return Err(object.root().error(format!("{kind} {name} is also at {first}; remove or rename one")));
            }
            None => {
                seen.insert(key, unique.len());
                unique.push(object);
            }
        }
    }
    Ok(unique)
}
