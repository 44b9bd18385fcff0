//! Renders a bundle from an operator's plain manifests and a package file.
//!
//! The same input gives the same bytes: nothing comes from the clock, the environment or the order of a folder.

mod deployments;
mod dockerfile;
mod draft;
mod header;
mod images;
mod input;
mod notes;
mod origins;
mod owned;
mod package;
mod pin;
mod rbac;
mod release;
mod roles;
mod template_limits;
pub mod templates;
mod webhooks;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rayon::prelude::*;

use self::{
    draft::Draft,
    header::is_generated,
    input::{Input, Sources},
    notes::Notes,
    origins::Origins,
    package::PackageFile,
    templates::Templates,
};
pub use self::{
    images::ImageOverride,
    package::{LOCK_FILE, PACKAGE_FILE},
    pin::{Lookup, Pinning},
    release::{OWN_VERSION, Release},
};
pub(super) use self::{images::related_name, webhooks::CARRIED_OVER as WEBHOOK_FIELDS};
use super::{
    accept::Acceptances,
    bundle::{self, ANNOTATIONS_FILE, Bundle},
    finding::{Findings, Severity},
    tree::{Changes, Tree},
    validate,
};
use crate::yaml;

pub struct Request {
    pub package: PathBuf,
    pub manifests: Vec<PathBuf>,
    pub templates: Option<PathBuf>,
    pub images: Vec<ImageOverride>,
    pub pinning: Option<Pinning>,
    pub release: Release,
    pub out: PathBuf,
    pub dockerfile: Option<PathBuf>,
}

/// A valid bundle, not yet written.
pub struct Generated {
    pub name: String,
    pub changes: Changes,
    pub notes: Vec<yaml::Error>,
    pub warnings: Findings,
}

pub fn generate(request: &Request, acceptances: &Acceptances) -> Result<Generated> {
    let old = old_bundle(request)?;
    let mut notes = Notes::default();
    let Some(Prepared { input, file, templates, lock }) = prepare(request, &mut notes) else {
        return Err(notes.failure([]));
    };
    let mut draft =
        Draft { tree: Tree::new(&request.out), origins: Origins::default(), written: Vec::new(), notes: &mut notes };
    let rendered = draft.render(&input, &file, &request.release, &templates);
    let Draft { mut tree, origins, written, .. } = draft;
    let parse_and_check = || -> Result<_> {
        rendered.and_then(|()| keep_authors_files(&mut tree, &old))?;
        let bundle = Bundle::parse(tree)?;
        Ok((validate::check(&bundle, None), bundle))
    };
    let read_back = || written.into_par_iter().find_map_first(|file| file.read_back().err());
    let (checked, misread) = rayon::join(parse_and_check, read_back);
    let (mut findings, bundle) = match misread.map_or(checked, |error| Err(error.into())) {
        Ok(checked) => checked,
        Err(error) if notes.errors.is_empty() => return Err(error),
        Err(error) => return Err(notes.failure([format!("{error:#}")])),
    };

    acceptances.take(&mut findings);
    findings.0.iter_mut().for_each(|finding| origins.trace(finding));
    let warnings = findings.without_taste().sorted();
    let errors = warnings.0.iter().filter(|finding| finding.rule.severity == Severity::Error);
    let is_noted = |location: &yaml::Location| notes.errors.iter().any(|error| error.location == *location);
    if warnings.has_errors() || !notes.errors.is_empty() {
        return Err(notes.failure(errors.filter(|finding| !is_noted(&finding.location)).map(ToString::to_string)));
    }
    ensure!(
        request.release.version.release.is_none() || bundle.version()? == request.release.version,
        "--release: the CSV's template leaves it out; give it `name: {{{{csvName}}}}` and `release: {{{{release}}}}`"
    );

    let mut changes = bundle.tree.changes_from(&old);
    if let Some(path) = &request.dockerfile {
        changes.write_if_different(path, dockerfile_for(&bundle, path)?);
    }
    if let Some((pinning, text)) = request.pinning.as_ref().zip(lock) {
        changes.write_if_different(&pinning.lock, text);
    }
    Ok(Generated { name: bundle.csv.name().to_owned(), changes, notes: notes.warnings, warnings })
}

/// Everything that a bundle is rendered from, after images have been replaced and pinned.
struct Prepared {
    input: Input,
    file: PackageFile,
    templates: Templates,
    lock: Option<String>,
}

fn prepare(request: &Request, notes: &mut Notes) -> Option<Prepared> {
    let file = PackageFile::read(&request.package, notes);
    let mut file = notes.check(file)?;
    let templates = notes.check(Templates::load(request.templates.as_deref()));
    let mut others = vec![request.package.clone()];
    others.extend(bundle::FOLDERS.map(|folder| request.out.join(folder)));
    others.extend(request.pinning.iter().map(|pinning| pinning.lock.clone()));
    let mut input = Input::read(&Sources { manifests: &request.manifests, others }, &file, notes)?;
    request.images.iter().for_each(|image| image.apply(&mut input, &mut file, notes));
    let lock = request.pinning.as_ref().and_then(|pinning| pinning.apply(&mut input, &mut file, notes));
    Some(Prepared { input, file, templates: templates?, lock })
}

fn keep_authors_files(tree: &mut Tree, old: &Tree) -> Result<()> {
    for (path, contents) in
        old.files.iter().filter(|(path, text)| !path.starts_with("manifests/") && !is_generated(text))
    {
        // Every bundle has the annotations and tests, whichever tool made it, and the package file can regenerate them.
        let is_standard = path == ANNOTATIONS_FILE || path.starts_with("tests/");
        let kept = tree.files.entry(path.clone()).or_insert_with(|| contents.clone());
        ensure!(
            is_standard || kept == contents,
            "{} was not generated, and the package file would replace it; \
             remove either this file or the setting in the package file",
            old.name(path)
        );
    }
    Ok(())
}

fn dockerfile_for(bundle: &Bundle, path: &Path) -> Result<String> {
    let is_a_bundles =
        |text: &[u8]| is_generated(text) || String::from_utf8_lossy(text).contains("bundle.mediatype.v1");
    ensure!(
        yaml::read_bytes(path).ok().as_deref().is_none_or(is_a_bundles),
        "{} builds something other than a bundle; name another --dockerfile, such as bundle.Dockerfile",
        path.display()
    );
    dockerfile::render(bundle, path)
}

/// Reads the bundle that is at `--out` now. Its `manifests/` will be replaced, so this fails if the folder is not a
/// bundle or contains our input.
fn old_bundle(request: &Request) -> Result<Tree> {
    let (old, out) = (Tree::read(&request.out, &bundle::FOLDERS)?, request.out.display());
    ensure!(
        old.files.is_empty() || old.files.contains_key(ANNOTATIONS_FILE),
        "{out} has files that a bundle would replace, but no {ANNOTATIONS_FILE}; name a new folder or a bundle as --out"
    );
    let Ok(replaced) = request.out.join("manifests").canonicalize() else { return Ok(old) };
    for input in request.manifests.iter().chain([&request.package]) {
        let is_inside = input.canonicalize().is_ok_and(|input| input.starts_with(&replaced));
        ensure!(
            !is_inside,
            "{} is part of the bundle at {out}, which would replace it; name another --out",
            input.display()
        );
    }
    Ok(old)
}
