//! A bundle's rendered files, before they are validated.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{
    deployments,
    header::HEADER,
    images,
    input::{Input, WEBHOOK_KINDS},
    notes::Notes,
    origins::Origins,
    owned,
    package::PackageFile,
    rbac,
    release::Release,
    templates::{self, Templates},
    webhooks,
};
use crate::{
    olm::{
        bundle::{self, ANNOTATIONS_FILE, DEPENDENCIES_FILE, SCORECARD_FILE},
        crd, names,
        tree::Tree,
    },
    yaml::{self, Document, Node},
};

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

pub struct Draft<'a> {
    pub tree: Tree,
    pub origins: Origins,
    pub written: Vec<Written>,
    pub notes: &'a mut Notes,
}

/// A generated file, with the value that it must read back as.
pub struct Written {
    name: String,
    text: String,
    meant: Value,
}

impl Written {
    pub fn read_back(self) -> Result<(), yaml::Error> {
        yaml::read_back(&self.name, &self.text, &self.meant)
    }
}

impl Draft<'_> {
    pub fn render(
        &mut self,
        input: &Input,
        file: &PackageFile,
        release: &Release,
        templates: &Templates,
    ) -> Result<()> {
        let csv_path = format!("manifests/{}.clusterserviceversion.yaml", file.package.name);
        self.trace_flags(release, &csv_path);
        let mut context = json!(file.package);
        merge(&mut context, release.values(file, input, self.notes));
        merge(&mut context, self.listing(file, &csv_path));
        merge(&mut context, self.install(input, file, &csv_path));

        let scorecard = templates.render(templates::SCORECARD, &context)?;
        context["scorecard"] = scorecard.is_some().into();
        if let Some(scorecard) = scorecard {
            self.write(SCORECARD_FILE, scorecard);
        }
        for (template, path) in [(templates::CSV, csv_path.as_str()), (templates::ANNOTATIONS, ANNOTATIONS_FILE)] {
            let mut rendered =
                templates.render(template, &context)?.with_context(|| format!("{template} renders no document"))?;
            let extra = file.document.at("extraSpec");
            if template == templates::CSV && !extra.is_absent() {
                json_patch::merge(&mut rendered, &json!({"spec": extra.value()}));
            }
            self.write(path, rendered);
        }
        self.dependencies(file);
        Ok(())
    }

    fn trace_flags(&mut self, release: &Release, csv_path: &str) {
        for (is_given, path, field, flag) in [
            (true, csv_path, "metadata.name", "--version"),
            (true, csv_path, "spec.version", "--version"),
            (release.version.release.is_some(), csv_path, "spec.release", "--release"),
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

    /// The template values that come from the package file alone but need converting or defaulting.
    fn listing(&mut self, file: &PackageFile, csv_path: &str) -> Value {
        let package = &file.package;
        for (field, source) in FROM_PACKAGE {
            self.origins.add(&self.tree.name(csv_path), field, &file.document.at(source));
        }
        for (field, source) in file.document.at("extraSpec").fields() {
            self.origins.add(&self.tree.name(csv_path), format!("spec.{field}"), &source);
        }
        self.origins.add(&self.tree.name(ANNOTATIONS_FILE), "", &file.document.at("channels"));
        for (key, source) in file.document.at("bundleAnnotations").fields() {
            self.origins.add(&self.tree.name(ANNOTATIONS_FILE), format!("annotations.{key}"), &source);
        }
        let tests = SCORECARD_TESTS.map(|name| json!({"name": name, "suite": name.split('-').next()}));
        json!({
            "displayName": if package.display_name.is_empty() { &package.name } else { &package.display_name },
            "categories": package.categories.join(", "),
            "icon": self.notes.check(file.icon()).unwrap_or_default(),
            "installModes": file.install_modes(self.notes),
            "scorecardImage": package.scorecard_image.as_deref().unwrap_or(SCORECARD_IMAGE),
            "scorecardTests": tests,
        })
    }

    /// The values that come from the manifests. What does not go into the CSV is written as files.
    fn install(&mut self, input: &Input, file: &PackageFile, csv_path: &str) -> Value {
        let webhooks = webhooks::collect(input, self.notes);
        let deployments = deployments::collect(input, &webhooks, self.notes);
        let rbac = rbac::sort(input, file, self.notes);
        let owned = owned::entries(input, file, self.notes);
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
            let outcome = self.object(object);
            self.notes.check(outcome);
        }
        json!({
            "almExamples": if examples.is_empty() { String::new() } else { format!("{:#}", json!(examples)) },
            "containerImage": images::operator_image(input),
            "relatedImages": images::related(input, file, self.notes),
            "deployments": deployments.iter().map(deployments::entry).collect::<Vec<_>>(),
            "permissions": rbac::entries(&rbac.permissions),
            "clusterPermissions": rbac::entries(&rbac.cluster_permissions),
            "ownedCRDs": owned.iter().map(|(entry, _)| entry).collect::<Vec<_>>(),
            "webhooks": webhooks.iter().map(|webhook| &webhook.definition).collect::<Vec<_>>(),
        })
    }

    fn object(&mut self, object: &Document) -> Result<(), yaml::Error> {
        let (kind, name) = (object.kind(), object.name());
        if !bundle::KINDS.contains(&kind) {
            if !["Deployment", "Namespace"].contains(&kind) && !WEBHOOK_KINDS.contains(&kind) {
                let reason = match kind {
                    bundle::CSV_KIND => "the package file replaces it",
                    _ => "a bundle cannot hold that kind",
                };
                self.notes.warn(&object.root(), format!("{kind} {name} is left out: {reason}"));
            }
            return Ok(());
        }
        if kind == "Secret" && ["data", "stringData"].iter().any(|field| object.at(field).fields().next().is_some()) {
            self.notes.warn(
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
        self.write(&path, portable(object));
        Ok(())
    }

    fn dependencies(&mut self, file: &PackageFile) {
        let mut dependencies = Vec::new();
        for (index, (name, range)) in file.package.required_packages.iter().enumerate() {
            let source = file.document.at("requiredPackages").get(name);
            self.origins.add(&self.tree.name(DEPENDENCIES_FILE), format!("dependencies[{index}]"), &source);
            dependencies.push(json!({"type": "olm.package", "value": {"packageName": name, "version": range}}));
        }
        if !dependencies.is_empty() {
            self.write(DEPENDENCIES_FILE, json!({"dependencies": dependencies}));
        }
    }

    fn write(&mut self, path: &str, value: Value) {
        let text = HEADER.to_owned() + &yaml::to_string(&value);
        self.tree.insert(path, text.clone());
        self.written.push(Written { name: self.tree.name(path), text, meant: value });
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
        // OLM injects its own CA, and cert-manager would keep overwriting it.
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
