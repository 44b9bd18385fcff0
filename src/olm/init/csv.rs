//! A package file from a CSV: a bundle's, or the base that operator-sdk fills in.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::{Map, Value};

use super::start::{Start, pick};
use crate::{
    olm::{
        bundle::{self, Bundle, containers, service_account, strings},
        finding::Findings,
        generate::{OWN_VERSION, related_name},
        image_mentions::RELATED_IMAGE_PREFIX,
        validate,
    },
    yaml::{Document, Node},
};

/// Annotations of the CSV that have a key of their own in a package file.
const NAMED_ANNOTATIONS: [(&str, &str); 5] = [
    ("repository", "repository"),
    ("support", "support"),
    ("categories", "categories"),
    ("capabilities", "capabilities"),
    ("olm.skipRange", "skipRange"),
];
/// Annotations that `generate` derives, and those that describe a single build.
const DROPPED_ANNOTATIONS: [&str; 6] = [
    "alm-examples",
    "containerImage",
    "createdAt",
    "description",
    "operators.operatorframework.io/builder",
    "operators.operatorframework.io/project_layout",
];
/// Fields of the spec that neither the manifests nor a key of the package file give.
const EXTRA_SPEC: [&str; 6] = ["annotations", "apiservicedefinitions", "cleanup", "labels", "nativeAPIs", "selector"];
const DESCRIPTOR_LISTS: [&str; 3] = ["specDescriptors", "statusDescriptors", "actionDescriptors"];

pub fn read(csv: &Document, bundle: Option<&Bundle>) -> Result<Start> {
    let (mut start, spec, annotations) = (Start::default(), csv.at("spec"), csv.at("metadata.annotations"));
    let prefix = csv.name().split_once(".v").or(csv.name().split_once('.')).map_or(csv.name(), |(prefix, _)| prefix);
    let name = bundle.map_or(prefix, Bundle::package);
    start.set("name", name);
    start.set("csvName", Some(prefix).filter(|prefix| *prefix != name && spec.get("release").is_absent()));
    start.set("displayName", spec.get("displayName").str());
    start.set("summary", annotations.get("description").str());
    start.set("description", spec.get("description").str());
    icon(csv, &mut start);
    start.set("provider", pick(&spec.get("provider"), &["name", "url"]));
    start.set("maintainers", each(&spec.get("maintainers"), &["name", "email"]));
    start.set("links", each(&spec.get("links"), &["name", "url"]));
    start.set("keywords", spec.get("keywords").value().clone());
    start.set("maturity", spec.get("maturity").str());
    let version = spec.get("version").str();
    for (annotation, key) in NAMED_ANNOTATIONS {
        let text = annotations.get(annotation).str();
        let up_to_own = text.trim().strip_suffix(&format!("<{version}")).filter(|_| key == "skipRange");
        start.set(key, up_to_own.map_or(text.to_owned(), |rest| format!("{rest}<{OWN_VERSION}")));
    }
    start.set("minKubeVersion", spec.get("minKubeVersion").str());
    let modes = spec.get("installModes").items().filter(|mode| mode.get("supported").is_true());
    start.set("installModes", modes.map(|mode| mode.get("type").str()).collect::<Value>());
    start.set("labels", csv.at("metadata.labels").value().clone());
    let is_further =
        |key: &str| !DROPPED_ANNOTATIONS.contains(&key) && NAMED_ANNOTATIONS.iter().all(|(named, _)| *named != key);
    let further = annotations.fields().filter(|(key, _)| is_further(key));
    start.set("annotations", further.map(|(key, text)| (key, text.value().clone())).collect::<Value>());
    if let Some(bundle) = bundle {
        bundle_settings(bundle, &mut start);
        release_flags(bundle, &mut start)?;
    }
    start.set("relatedImages", related_images(&spec));
    let required = spec.at("customresourcedefinitions.required");
    start.set("requiredCRDs", each(&required, &["name", "version", "kind", "displayName", "description"]));
    start.set("extraSpec", pick(&spec, &EXTRA_SPEC));
    start.set("deriveDescriptors", false);
    start.set("crds", crds(&spec));
    let mut misfits = Findings::default();
    validate::schema::check_csv(&csv.root(), &mut misfits);
    let unknown = misfits
        .0
        .into_iter()
        .filter(|it| it.rule == validate::rules::UNKNOWN_FIELD && !it.field.contains(".deployments["));
    start.notes.extend(unknown.map(|finding| finding.location.error(format!("left out: {}", finding.message))));
    Ok(start)
}

fn each(list: &Node, names: &[&str]) -> Value {
    list.items().map(|item| pick(&item, names)).collect()
}

fn icon(csv: &Document, start: &mut Start) {
    let icon = csv.at("spec.icon[0]");
    let ending = icon.get("mediatype").str().trim_start_matches("image/").trim_end_matches("+xml");
    match bundle::icon(csv) {
        _ if icon.get("base64data").str().is_empty() => {}
        Some(image) if ["svg", "png", "jpeg", "gif"].contains(&ending) => {
            start.attachments.push((format!("icon.{ending}"), image));
            start.set("icon", format!("icon.{ending}"));
        }
        _ => start.notes.push(icon.error("left out, as it is not an SVG, PNG, JPEG or GIF in base64")),
    }
}

/// Reads the settings from a bundle's other files, and from the parts of the CSV that a CSV base lacks.
fn bundle_settings(bundle: &Bundle, start: &mut Start) {
    start.set("channels", bundle.channels());
    start.set("defaultChannel", bundle.annotation_text("channel.default"));
    let further = bundle.labels.iter().filter(|(key, _)| !key.starts_with("operators.operatorframework.io."));
    start.set("bundleAnnotations", further.map(|(key, text)| (key, text.as_str())).collect::<Value>());

    let deployed: Vec<&str> = bundle.deployments().map(|deployment| service_account(&deployment)).collect();
    let grants = ["permissions", "clusterPermissions"].map(|list| bundle.csv.at("spec.install.spec").get(list));
    let granted = grants.iter().flat_map(Node::items).filter(|grant| !grant.at("rules[0]").is_absent());
    let accounts: BTreeSet<&str> =
        granted.map(|grant| grant.get("serviceAccountName").str()).chain(deployed.clone()).collect();
    start.set(
        "extraServiceAccounts",
        accounts.iter().copied().filter(|name| !deployed.contains(name)).collect::<Value>(),
    );

    // As separate files these roles apply in one namespace. In the CSV they would apply in every watched namespace.
    let local = bundle.objects.iter().filter(|binding| {
        let role = |object: &Document| object.kind() == "Role" && object.name() == binding.at("roleRef.name").str();
        let is_ours = |subject: Node| {
            subject.get("kind").str() == "ServiceAccount" && accounts.contains(subject.get("name").str())
        };
        binding.kind() == "RoleBinding"
            && binding.at("roleRef.kind").str() == "Role"
            && bundle.objects.iter().any(role)
            && binding.at("subjects").items().any(is_ours)
    });
    start.set("roles", local.map(|binding| (binding.at("roleRef.name").str(), "ownNamespace")).collect::<Value>());

    let (packages, others): (Vec<_>, Vec<_>) =
        bundle.dependencies().partition(|it| it.get("type").str() == "olm.package");
    let range = |dependency: &Node| {
        (dependency.at("value.packageName").str().to_owned(), dependency.at("value.version").value().clone())
    };
    // `generate` either writes the file of dependencies or keeps the author's, so a mixed list stays as it is.
    if others.is_empty() {
        start.set("requiredPackages", packages.iter().map(range).collect::<Value>());
    }
    let properties = bundle.properties().into_iter().map(|property| property.source);
    let in_files = properties.filter(|source| source.path().starts_with("properties")).take(1);
    for source in others.into_iter().take(1).chain(in_files) {
        start
            .notes
            .push(source.location().error("keep this file in the new bundle's metadata/, where generate leaves it"));
    }
}

/// Upgrade edges become flags, because they belong to one release while the package file applies to all releases.
fn release_flags(bundle: &Bundle, start: &mut Start) -> Result<()> {
    let own = bundle.version()?;
    for (flag, value) in [
        ("--version", own.version.to_string()),
        ("--release", own.release.map(|release| release.to_string()).unwrap_or_default()),
        ("--replaces", bundle.csv.at("spec.replaces").str().to_owned()),
        ("--skips", strings(&bundle.csv.at("spec.skips")).join(",")),
    ] {
        if !value.is_empty() {
            start.release_flags.extend([flag.to_owned(), value]);
        }
    }
    Ok(())
}

/// The related images that `generate` would not find in the Deployments.
fn related_images(spec: &Node) -> Value {
    let mut found = BTreeMap::new();
    for container in spec.at("install.spec.deployments").items().flat_map(|deployment| containers(&deployment)) {
        found.insert(container.get("image").str(), None);
        for variable in container.get("env").items() {
            if let Some(name) = variable.get("name").str().strip_prefix(RELATED_IMAGE_PREFIX) {
                found.insert(variable.get("value").str(), Some(related_name(name)));
            }
        }
    }
    let mut listed = Map::new();
    for (index, related) in spec.get("relatedImages").items().enumerate() {
        let (name, image) = (related.get("name").str(), related.get("image").str());
        let is_taken = name.is_empty() || listed.contains_key(name) || found.values().flatten().any(|it| it == name);
        if !found.contains_key(image) {
            listed.insert(if is_taken { format!("image-{index}") } else { name.to_owned() }, image.into());
        }
    }
    listed.into()
}

/// The settings of each owned CRD. A version that differs from the first gets its own.
fn crds(spec: &Node) -> Value {
    let mut crds = Map::new();
    for owned in spec.at("customresourcedefinitions.owned").items() {
        let mut settings = pick(&owned, &["displayName", "description"]);
        let resource =
            |resource: Node| Value::from_iter(["kind", "name", "version"].map(|key| (key, resource.get(key).str())));
        if !owned.at("resources[0]").is_absent() {
            settings["resources"] = owned.get("resources").items().map(resource).collect();
        }
        for list in DESCRIPTOR_LISTS.into_iter().filter(|list| !owned.get(list).item(0).is_absent()) {
            let described = |descriptor: Node| {
                let mut fields = pick(&descriptor, &["displayName", "description", "x-descriptors", "value"]);
                fields["path"] = descriptor.get("path").str().into();
                fields
            };
            settings[list] = owned.get(list).items().map(described).collect();
        }
        let shared = crds.entry(owned.get("name").str()).or_insert_with(|| settings.clone());
        let differs =
            |(key, value): (&String, &Value)| key != "versions" && shared[key] != settings[key] && !value.is_null();
        if [&*shared, &settings].into_iter().filter_map(Value::as_object).flatten().any(differs) {
            shared["versions"][owned.get("version").str()] = settings;
        }
    }
    crds.into()
}
