//! Collects an operator's manifests and examples.

use std::{
    collections::{BTreeMap, HashSet},
    path::{Path, PathBuf},
};

use rayon::prelude::*;

use super::{
    notes::Notes,
    package::{LOCK_FILE, PACKAGE_FILE, PackageFile},
};
use crate::{
    olm::{accept, bundle, crd::Crd, names, tree},
    yaml::{self, Document, Location},
};

/// Where the manifests are, and which files among them are not manifests.
pub struct Sources<'a> {
    pub manifests: &'a [PathBuf],
    /// The package file, the lock file, and the folders of the bundle of an earlier run.
    pub others: Vec<PathBuf>,
}

/// The keys of a kustomization that do not modify its resources.
const HARMLESS_KUSTOMIZE_KEYS: [&str; 6] =
    ["apiVersion", "configurations", "kind", "metadata", "namespace", "resources"];
/// The usual name of the file that a kustomization lists under `configurations`.
const KUSTOMIZE_CONFIGURATION: &str = "kustomizeconfig.yaml";

pub const WEBHOOK_KINDS: [&str; 2] = ["ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"];

/// OLM takes a bundle of at most 1 MiB, compressed.
const MOST_OBJECTS: usize = 5000;

pub struct Input {
    /// In the order in which they were read.
    pub objects: Vec<Document>,
    /// Resources of the kinds that `objects` define.
    pub examples: Vec<Document>,
}

impl Input {
    /// Returns `None` if a file cannot be read or there is no Deployment, because later errors would only be
    /// consequences.
    pub fn read(sources: &Sources, file: &PackageFile, notes: &mut Notes) -> Option<Self> {
        let (mut objects, mut samples, earlier_errors) = (Vec::new(), Vec::new(), notes.errors.len());
        for path in sources.manifests {
            let files = notes.check(files(path, sources)).unwrap_or_default();
            let parsed: Vec<_> = files.par_iter().map(|(path, _)| yaml::read(path)).collect();
            for ((path, is_sample), documents) in files.iter().zip(parsed) {
                if *is_sample { &mut samples } else { &mut objects }.extend(objects_among(path, documents, notes));
            }
        }
        for path in file.package.examples.iter() {
            for (path, _) in notes.check(files(&file.resolve(path), sources)).unwrap_or_default() {
                samples.extend(objects_among(&path, yaml::read(&path), notes));
            }
        }
        if let Some(first_over) = objects.iter().chain(&samples).nth(MOST_OBJECTS) {
            let message = format!("the manifests hold over {MOST_OBJECTS} objects; name only the operator's own");
            notes.refuse(&first_over.root(), message);
        }
        if notes.errors.len() > earlier_errors {
            return None;
        }
        omit(&mut objects, file, notes);
        if !objects.iter().any(|object| object.kind() == "Deployment") {
            let paths: Vec<String> = sources.manifests.iter().map(|path| yaml::display_name(path)).collect();
            let message = "there is no Deployment here, outside samples folders; an operator needs one";
            notes.errors.push(Location::file(paths.join(", ")).error(message));
            return None;
        }

        let crds: Vec<Document> = Crd::among(&objects).map(|crd| crd.0.clone()).collect();
        let is_example = |object: &Document| Crd::among(&crds).any(|crd| crd.defines(&object.root()));
        let mut examples: Vec<_> = objects.extract_if(.., |object| is_example(object)).chain(samples).collect();
        let mut seen = HashSet::new();
        examples.retain(|example| is_example(example) && seen.insert(example.value.to_string()));
        Some(Self { objects: without_repeats(objects, notes), examples })
    }

    pub fn of_kind<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Document> {
        self.objects.iter().filter(move |object| object.kind() == kind)
    }

    /// Every object and example, to edit.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut serde_json::Value> {
        self.objects.iter_mut().chain(&mut self.examples).map(|document| &mut document.value)
    }

    pub fn find(&self, kind: &str, name: &str) -> Option<&Document> {
        self.objects.iter().find(|object| object.kind() == kind && object.name() == name)
    }
}

/// The manifest files at `path`, and whether each is in a `samples` folder. Secrets and other objects there must not be
/// shipped.
fn files(path: &Path, sources: &Sources) -> Result<Vec<(PathBuf, bool)>, yaml::Error> {
    if !path.is_dir() {
        return Ok(vec![(path.to_owned(), path.parent().is_some_and(|folder| folder.ends_with("samples")))]);
    }
    let others: Vec<PathBuf> = sources.others.iter().flat_map(|other| other.canonicalize()).collect();
    let is_manifest = |name: &String| {
        let (path, name) = (path.join(name), name.to_ascii_lowercase());
        [".yaml", ".yml", ".json"].iter().any(|ending| name.ends_with(ending))
            && ![PACKAGE_FILE, LOCK_FILE, accept::DEFAULT_FILE, KUSTOMIZE_CONFIGURATION]
                .contains(&tree::file_name(&name))
            && !path.canonicalize().is_ok_and(|path| others.iter().any(|other| path.starts_with(other)))
    };
    let names = tree::list(path, &|name| !tree::file_name(name).starts_with('.'))?.into_iter().filter(is_manifest);
    let is_sample = |name: &str| path.ends_with("samples") || name.split('/').any(|folder| folder == "samples");
    Ok(names.map(|name| (path.join(&name), is_sample(&name))).collect())
}

fn objects_among(path: &Path, documents: Result<Vec<Document>, yaml::Error>, notes: &mut Notes) -> Vec<Document> {
    let mut objects = Vec::new();
    for object in notes.check(documents).unwrap_or_default() {
        let api_version = object.at("apiVersion").str();
        if path.file_stem().is_some_and(|stem| stem == "kustomization") || api_version.starts_with("kustomize.config.")
        {
            if let Some((_, field)) = object.root().fields().find(|(key, _)| !HARMLESS_KUSTOMIZE_KEYS.contains(key)) {
                notes.warn(
                    &field,
                    "kustomizations are not applied; to apply them, pipe `kustomize build` to --manifests -",
                );
            }
            continue;
        }
        notes.check(check_identity(&object));
        objects.push(object);
    }
    objects
}

fn check_identity(object: &Document) -> Result<(), yaml::Error> {
    if let Some(field) = ["apiVersion", "kind"].map(|field| object.at(field)).iter().find(|it| it.str().is_empty()) {
        return Err(
            field.error("a Kubernetes object needs this field; keep other YAML, such as patches, out of --manifests")
        );
    }
    let (kind, name) = (object.kind(), object.at("metadata.name"));
    let installed = || bundle::KINDS.into_iter().chain(["Deployment"]);
    if let Some(meant) =
        installed().chain(WEBHOOK_KINDS).find(|known| known.eq_ignore_ascii_case(kind) && *known != kind)
    {
        return Err(object.at("kind").error(format!("Kubernetes has no kind {kind}; write {meant}")));
    }
    if installed().any(|known| known == kind) && (name.is_absent() || name.parse::<String>()?.is_empty()) {
        return Err(name.error(format!("a {kind} needs a name")));
    }
    Ok(())
}

fn omit(objects: &mut Vec<Document>, file: &PackageFile, notes: &mut Notes) {
    let matches =
        |pattern: &str, object: &Document| names::matches(pattern, &format!("{}/{}", object.kind(), object.name()));
    let patterns = &file.package.omit;
    for (index, pattern) in patterns.iter().enumerate() {
        if !objects.iter().any(|object| matches(pattern, object)) {
            let message = format!("{pattern:?} matches no object; write KIND/NAME, where * matches any text");
            notes.refuse(&file.document.at("omit").item(index), message);
        }
    }
    objects.retain(|object| !patterns.iter().any(|pattern| matches(pattern, object)));
}

/// A bundle has no namespaces, so kind and name must tell its objects apart.
fn without_repeats(objects: Vec<Document>, notes: &mut Notes) -> Vec<Document> {
    let (mut unique, mut seen) = (Vec::<Document>::new(), BTreeMap::<_, usize>::new());
    for object in objects {
        let key = (object.kind().to_owned(), object.name().to_owned());
        match seen.get(&key).map(|&index| &unique[index]) {
            Some(first) if first.value == object.value => {}
            Some(first) => {
                let (kind, name, first) = (key.0, key.1, first.root().location());
                notes.refuse(&object.root(), format!("{kind} {name} is also at {first}; remove or rename one"));
            }
            None => {
                seen.insert(key, unique.len());
                unique.push(object);
            }
        }
    }
    unique
}
