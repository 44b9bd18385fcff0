//! Renders a bundle from an operator's plain manifests and a package file.
//!
//! The same input gives the same bytes: nothing comes from the clock, the environment or the order of a folder.

mod deployments;
mod dockerfile;
mod header;
mod input;
mod notes;
mod origins;
mod owned;
mod package;
mod rbac;
mod release;
mod template_limits;
pub mod templates;
mod webhooks;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

pub use self::{
    deployments::ImageOverride,
    release::{OWN_VERSION, Release},
};
use self::{
    header::{HEADER, is_generated},
    input::{Input, Sources},
    notes::Notes,
    origins::Origins,
    package::PackageFile,
    templates::Templates,
};
use super::{
    bundle::{self, ANNOTATIONS_FILE, Bundle, DEPENDENCIES_FILE, SCORECARD_FILE},
    crd,
    finding::Findings,
    names,
    tree::{Changes, Tree},
    validate,
};
use crate::yaml::{self, Document, Node};

const SCORECARD_IMAGE: &str = "quay.io/operator-framework/scorecard-test:v1.38.0";
const SCORECARD_TESTS: [&str; 6] = [
    "basic-check-spec",
    "olm-bundle-validation",
    "olm-crds-have-validation",
    "olm-crds-have-resources",
    "olm-spec-descriptors",
    "olm-status-descriptors",
];

/// Fields of the CSV, and the fields of the package file that they come from.
const FROM_PACKAGE: [(&str, &str); 17] = [
    ("metadata.labels", "labels"),
    ("metadata.annotations", "annotations"),
    ("metadata.annotations.alm-examples", "examples"),
    ("metadata.annotations.capabilities", "capabilities"),
    ("metadata.annotations.categories", "categories"),
    ("metadata.annotations.olm.skipRange", "skipRange"),
    ("spec.customresourcedefinitions.required", "requiredCRDs"),
    ("spec.displayName", "displayName"),
    ("spec.description", "description"),
    ("spec.icon", "icon"),
    ("spec.installModes", "installModes"),
    ("spec.links", "links"),
    ("spec.maintainers", "maintainers"),
    ("spec.minKubeVersion", "minKubeVersion"),
    ("spec.provider", "provider"),
    ("spec.replaces", "replaces"),
    ("spec.skips", "skips"),
];

pub struct Request {
    pub package: PathBuf,
    pub manifests: Vec<PathBuf>,
    pub templates: Option<PathBuf>,
    pub images: Vec<ImageOverride>,
    pub release: Release,
    pub out: PathBuf,
    pub dockerfile: Option<PathBuf>,
}

/// A valid bundle, not yet written.
pub struct Generated {
    pub name: String,
    pub changes: Changes,
    pub notes: Notes,
    pub warnings: Findings,
}

pub fn generate(request: &Request) -> Result<Generated> {
    let old = old_bundle(request)?;
    let mut draft = Draft { tree: Tree::new(&request.out), origins: Origins::default(), notes: Notes::default() };
    draft.render(request)?;
    let Draft { mut tree, origins, notes } = draft;
    for (path, contents) in &old.files {
        if !path.starts_with("manifests/") && !is_generated(contents) {
            // Any bundle has these two, whatever made it, and they hold nothing that the package file does not.
            let is_standard = path == ANNOTATIONS_FILE || path.starts_with("tests/");
            let kept = tree.files.entry(path.clone()).or_insert_with(|| contents.clone());
            ensure!(
                is_standard || kept == contents,
                "{} was not generated, and the package file would replace it; keep what it says in one of the two",
                old.name(path)
            );
        }
    }

    let bundle = Bundle::parse(tree)?;
    let mut findings = validate::check(&bundle, None);
    findings.0.iter_mut().for_each(|finding| origins.trace(finding));
    let warnings = findings.refuse_errors("nothing was written, as the bundle")?.sorted();

    let mut changes = bundle.tree.changes_from(&old);
    if let Some(path) = &request.dockerfile {
        let text = dockerfile::render(&bundle, path)?.into_bytes();
        let found = yaml::read_bytes(path).ok();
        let is_a_bundles =
            |text: &[u8]| is_generated(text) || String::from_utf8_lossy(text).contains("bundle.mediatype.v1");
        ensure!(
            found.as_deref().is_none_or(is_a_bundles),
            "{} builds something other than a bundle; name another --dockerfile, such as bundle.Dockerfile",
            path.display()
        );
        if found.as_ref() != Some(&text) {
            changes.written.push((path.clone(), text));
        }
    }
    Ok(Generated { name: bundle.csv.name().to_owned(), changes, notes, warnings })
}

/// What is at `--out` now. Its `manifests/` will be replaced, so it must be a bundle's and not our input.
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

struct Draft {
    tree: Tree,
    origins: Origins,
    notes: Notes,
}

impl Draft {
    fn render(&mut self, request: &Request) -> Result<()> {
        let file = PackageFile::read(&request.package)?;
        let templates = Templates::load(request.templates.as_deref())?;
        let sources = Sources { manifests: &request.manifests, package: &request.package, out: &request.out };
        let input = Input::read(&sources, &file, &mut self.notes)?;
        let csv_path = format!("manifests/{}.clusterserviceversion.yaml", file.package.name);

        self.trace_flags(&request.release, &csv_path);
        let mut context = json!(file.package);
        merge(&mut context, request.release.values(&file, &input)?);
        merge(&mut context, self.listing(&file, &csv_path)?);
        merge(&mut context, self.install(&input, &file, &request.images, &csv_path)?);

        let scorecard = templates.render(templates::SCORECARD, &context)?;
        context["scorecard"] = scorecard.is_some().into();
        if let Some(scorecard) = scorecard {
            self.write(SCORECARD_FILE, &scorecard)?;
        }
        for (template, path) in [(templates::CSV, csv_path.as_str()), (templates::ANNOTATIONS, ANNOTATIONS_FILE)] {
            let rendered =
                templates.render(template, &context)?.with_context(|| format!("{template} gives nothing"))?;
            self.write(path, &rendered)?;
        }
        Ok(self.dependencies(&file)?)
    }

    fn trace_flags(&mut self, release: &Release, csv_path: &str) {
        for (is_given, path, field, flag) in [
            (true, csv_path, "metadata.name", "--version"),
            (true, csv_path, "spec.version", "--version"),
            (release.replaces.is_some(), csv_path, "spec.replaces", "--replaces"),
            (!release.skips.is_empty(), csv_path, "spec.skips", "--skips"),
            (release.skip_range.is_some(), csv_path, "metadata.annotations.olm.skipRange", "--skip-range"),
            (!release.channels.is_empty(), ANNOTATIONS_FILE, "", "--channels"),
        ] {
            if is_given {
                self.origins.add_flag(&self.tree.name(path), field, flag);
            }
        }
    }

    /// The values that come from the package file alone, where they differ from how it has them.
    fn listing(&mut self, file: &PackageFile, csv_path: &str) -> Result<Value> {
        let package = &file.package;
        for (field, source) in FROM_PACKAGE {
            self.origins.add(&self.tree.name(csv_path), field, &file.document.at(source));
        }
        self.origins.add(&self.tree.name(ANNOTATIONS_FILE), "", &file.document.at("channels"));
        let tests = SCORECARD_TESTS.map(|name| json!({"name": name, "suite": name.split('-').next()}));
        Ok(json!({
            "displayName": if package.display_name.is_empty() { &package.name } else { &package.display_name },
            "categories": package.categories.join(", "),
            "icon": file.icon()?,
            "installModes": file.install_modes()?,
            "scorecardImage": package.scorecard_image.as_deref().unwrap_or(SCORECARD_IMAGE),
            "scorecardTests": tests,
        }))
    }

    /// The values that come from the manifests. What does not go into the CSV is written as files.
    fn install(
        &mut self,
        input: &Input,
        file: &PackageFile,
        images: &[ImageOverride],
        csv_path: &str,
    ) -> Result<Value> {
        let webhooks = webhooks::collect(input, &mut self.notes)?;
        let deployments = deployments::collect(input, &webhooks, images, &mut self.notes)?;
        let rbac = rbac::sort(input, file, &mut self.notes)?;
        let owned = owned::entries(input, file)?;
        let examples: Vec<Value> = input.examples.iter().map(portable).collect();

        let csv = self.tree.name(csv_path);
        let mut trace = |list: &str, sources: Vec<Node>| {
            sources
                .iter()
                .enumerate()
                .for_each(|(index, node)| self.origins.add(&csv, format!("{list}[{index}]"), node));
        };
        trace("metadata.annotations.alm-examples", input.examples.iter().map(Document::root).collect());
        trace("spec.customresourcedefinitions.owned", owned.iter().map(|(_, crd)| crd.0.at("metadata.name")).collect());
        trace("spec.install.spec.deployments", deployments.iter().map(Document::root).collect());
        trace("spec.webhookdefinitions", webhooks.iter().map(|webhook| webhook.source.clone()).collect());
        for (list, grants) in [("permissions", &rbac.permissions), ("clusterPermissions", &rbac.cluster_permissions)] {
            for (index, rules) in grants.values().enumerate() {
                trace(&format!("spec.install.spec.{list}[{index}].rules"), rules.clone());
            }
        }

        for object in input.objects.iter().filter(|object| !rbac::KINDS.contains(&object.kind())).chain(&rbac.files) {
            self.object(object)?;
        }
        Ok(json!({
            "almExamples": if examples.is_empty() { String::new() } else { serde_json::to_string_pretty(&examples)? },
            "containerImage": deployments::operator_image(&deployments),
            "relatedImages": deployments::related_images(&deployments, file)?,
            "deployments": deployments.iter().map(deployments::entry).collect::<Vec<_>>(),
            "permissions": rbac::entries(&rbac.permissions),
            "clusterPermissions": rbac::entries(&rbac.cluster_permissions),
            "ownedCRDs": owned.iter().map(|(entry, _)| entry).collect::<Vec<_>>(),
            "webhooks": webhooks.iter().map(|webhook| &webhook.definition).collect::<Vec<_>>(),
        }))
    }

    fn object(&mut self, object: &Document) -> Result<(), yaml::Error> {
        let (kind, name) = (object.kind(), object.name());
        if !bundle::KINDS.contains(&kind) {
            if !["Deployment", "Namespace"].contains(&kind) && !webhooks::KINDS.contains(&kind) {
                let reason = match kind {
                    bundle::CSV_KIND => "the package file takes its place",
                    _ => "a bundle cannot hold that kind",
                };
                self.notes.add(&object.root(), format!("{kind} {name} is left out: {reason}"));
            }
            return Ok(());
        }
        if kind == "Secret" && ["data", "stringData"].iter().any(|field| object.at(field).fields().next().is_some()) {
            self.notes.add(
                &object.root(),
                format!("whoever can pull the bundle can read Secret {name}; `omit` leaves it out"),
            );
        }
        let safe = |c: char| if c.is_ascii_alphanumeric() || "-.".contains(c) { c.to_ascii_lowercase() } else { '-' };
        let stem = name.trim_start_matches('.').chars().take(200).map(safe).collect::<String>();
        let path =
            format!("manifests/{stem}.{}.yaml", if kind == crd::KIND { "crd".into() } else { kind.to_lowercase() });
        if self.tree.files.contains_key(&path) {
            return Err(object
                .at("metadata.name")
                .error(format!("another {kind} would also be written to {path}; rename one")));
        }
        self.origins.add(&self.tree.name(&path), "", &object.root());
        self.write(&path, &portable(object))
    }

    fn dependencies(&mut self, file: &PackageFile) -> Result<(), yaml::Error> {
        let mut dependencies = Vec::new();
        for (index, (name, range)) in file.package.required_packages.iter().enumerate() {
            let source = file.document.at("requiredPackages").get(name);
            self.origins.add(&self.tree.name(DEPENDENCIES_FILE), format!("dependencies[{index}]"), &source);
            dependencies.push(json!({"type": "olm.package", "value": {"packageName": name, "version": range}}));
        }
        if !dependencies.is_empty() {
            self.write(DEPENDENCIES_FILE, &json!({"dependencies": dependencies}))?;
        }
        Ok(())
    }

    fn write(&mut self, path: &str, value: &Value) -> Result<(), yaml::Error> {
        let text = HEADER.to_owned() + &yaml::to_string(value);
        yaml::read_back(&self.tree.name(path), &text, value)?;
        self.tree.insert(path, text);
        Ok(())
    }
}

/// An object without what ties it to one namespace or cluster.
fn portable(object: &Document) -> Value {
    let mut value = object.value.clone();
    if let Some(metadata) = value.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata
            .retain(|key, _| ["name", "generateName", "labels", "annotations", "finalizers"].contains(&key.as_str()));
    }
    if let Some(annotations) = value.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut) {
        // OLM injects its own CA, and cert-manager would fight it.
        let dropped = ["cert-manager.io/inject-*", "kubectl.kubernetes.io/last-applied-configuration"];
        annotations.retain(|key, _| !dropped.iter().any(|pattern| names::matches(pattern, key)));
    }
    if let Some(fields) = value.as_object_mut().filter(|_| bundle::KINDS.contains(&object.kind())) {
        fields.remove("status");
    }
    value
}

fn merge(context: &mut Value, values: Value) {
    if let (Value::Object(context), Value::Object(values)) = (context, values) {
        context.extend(values);
    }
}
