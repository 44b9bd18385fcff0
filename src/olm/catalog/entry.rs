//! Builds a catalog's entries for one bundle.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value, json};

use super::{
    blob::{BUNDLE, PACKAGE},
    channel::Entry,
};
use crate::{
    olm::{
        bundle::{self, Bundle, containers},
        names,
        range::Range,
    },
    yaml::Node,
};

/// The fields of `olm.csv.metadata`, which consoles use to display a bundle, and their paths in the CSV.
const METADATA: [(&str, &str); 14] = [
    ("annotations", "metadata.annotations"),
    ("apiServiceDefinitions", "spec.apiservicedefinitions"),
    ("crdDescriptions", "spec.customresourcedefinitions"),
    ("description", "spec.description"),
    ("displayName", "spec.displayName"),
    ("installModes", "spec.installModes"),
    ("keywords", "spec.keywords"),
    ("labels", "metadata.labels"),
    ("links", "spec.links"),
    ("maintainers", "spec.maintainers"),
    ("maturity", "spec.maturity"),
    ("minKubeVersion", "spec.minKubeVersion"),
    ("nativeAPIs", "spec.nativeAPIs"),
    ("provider", "spec.provider"),
];

/// Copies the default channel, icon and description to the package from `bundle`, which should be its newest.
pub fn describe_package(package: &mut Value, bundle: &Bundle) {
    match bundle.annotation_text("channel.default") {
        "" if !package["defaultChannel"].is_null() => {}
        "" => package["defaultChannel"] = json!(bundle.channels().first()),
        channel => package["defaultChannel"] = channel.into(),
    }
    let icon = bundle.csv.at("spec.icon[0]");
    if bundle::icon(&bundle.csv).is_some() {
        let data = icon.get("base64data").str().replace(char::is_whitespace, "");
        package["icon"] = json!({"base64data": data, "mediatype": icon.get("mediatype").str()});
    }
    if !bundle.csv_annotation("description").is_absent() {
        package["description"] = bundle.csv_annotation("description").value().clone();
    }
}

/// The bundle's entry in a channel. opm would refuse the whole catalog for a skip range that it cannot read.
pub fn edges(bundle: &Bundle) -> Entry {
    let csv = &bundle.csv;
    let mut entry = Entry::of(&present([
        ("name", csv.at("metadata.name")),
        ("replaces", csv.at("spec.replaces")),
        ("skips", csv.at("spec.skips")),
        ("skipRange", bundle.csv_annotation("olm.skipRange")),
    ]));
    if entry.skip_range.parse::<Range>().is_err() {
        entry.skip_range.clear();
    }
    entry
}

pub fn bundle(bundle: &Bundle, image: &str) -> Result<Value> {
    let mut images = BTreeMap::from([(image, "")]);
    let deployed = bundle.deployments().flat_map(|deployment| containers(&deployment));
    images.extend(deployed.map(|container| (container.get("image").str(), "")));
    images.extend(
        bundle.csv.at("spec.relatedImages").items().map(|each| (each.get("image").str(), each.get("name").str())),
    );
    images.retain(|image, _| names::is_image(image));
    Ok(json!({
        "schema": BUNDLE,
        "package": bundle.package(),
        "name": bundle.csv.name(),
        "image": image,
        "properties": properties(bundle)?,
        "relatedImages": images.iter().map(|(image, name)| json!({"name": name, "image": image})).collect::<Vec<_>>(),
    }))
}

fn properties(bundle: &Bundle) -> Result<Vec<Value>> {
    let mut all = Vec::new();
    let mut add = |kind: &str, value: Value| all.push(json!({"type": kind, "value": value}));
    let own = bundle.version()?;
    let mut identity = json!({"packageName": bundle.package(), "version": own.version.to_string()});
    if let Some(release) = own.release {
        identity["release"] = release.to_string().into();
    }
    add(PACKAGE, identity);
    for crd in bundle.crds() {
        for version in crd.versions() {
            add("olm.gvk", json!({"group": crd.group(), "kind": crd.kind(), "version": version.name}));
        }
    }
    for (list, kind) in [
        ("spec.apiservicedefinitions.owned", "olm.gvk"),
        ("spec.apiservicedefinitions.required", "olm.gvk.required"),
        ("spec.customresourcedefinitions.required", "olm.gvk.required"),
    ] {
        for api in bundle.csv.at(list).items() {
            let group =
                api.get("group").value().as_str().or(api.get("name").str().split_once('.').map(|(_, group)| group));
            add(kind, json!({"group": group, "kind": api.get("kind").str(), "version": api.get("version").str()}));
        }
    }
    for dependency in bundle.dependencies() {
        let value = dependency.get("value").value();
        match dependency.get("type").str() {
            PACKAGE => add(
                "olm.package.required",
                json!({"packageName": value["packageName"], "versionRange": value["version"]}),
            ),
            "olm.constraint" => add("olm.constraint", value.clone()),
            kind => add(&format!("{kind}.required"), value.clone()),
        }
    }
    add("olm.csv.metadata", present(METADATA.map(|(name, path)| (name, bundle.csv.at(path)))));
    // A bundle has one olm.package property, and its annotations and CSV decide what that says.
    for property in bundle.properties().into_iter().filter(|property| property.kind != PACKAGE) {
        add(&property.kind, property.value);
    }
    all.sort_by_cached_key(Value::to_string);
    all.dedup();
    Ok(all)
}

fn present<'a>(fields: impl IntoIterator<Item = (&'a str, Node<'a>)>) -> Value {
    let fields = fields.into_iter().filter(|(_, node)| !node.is_absent() && *node.value() != "");
    fields.map(|(name, node)| (name, node.value().clone())).collect()
}
