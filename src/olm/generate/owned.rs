//! Derives the CSV's owned CRDs, with the descriptors that consoles build their forms from.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{
    input::Input,
    package::{CrdSettings, PackageFile},
};
use crate::{
    olm::crd::{self, Crd, CrdVersion},
    yaml,
};

const UI: &str = "urn:alm:descriptor:com.tectonic.ui";

pub fn entries<'a>(input: &'a Input, file: &PackageFile) -> Result<Vec<(Value, Crd<'a>)>, yaml::Error> {
    let mut crds: Vec<Crd> = Crd::among(&input.objects).collect();
    crds.sort_by_key(|crd| crd.name());
    check_settings(&crds, file)?;
    let (mut entries, default) = (Vec::new(), CrdSettings::default());
    for crd in crds {
        let settings = file.package.crds.get(crd.name()).unwrap_or(&default);
        for version in crd.versions().iter().filter(|version| version.served) {
            let description = settings.description.as_deref().unwrap_or(version.schema.get("description").str());
            let entry = json!({
                "name": crd.name(),
                "version": version.name,
                "kind": crd.kind(),
                "displayName": settings.display_name.clone().unwrap_or_else(|| title(crd.kind())),
                "description": description,
                "resources": settings.resources,
                "specDescriptors": descriptors("spec", crd, version, settings, input),
                "statusDescriptors": descriptors("status", crd, version, settings, input),
            });
            entries.push((without_empty_fields(entry), crd));
        }
    }
    Ok(entries)
}

fn check_settings(crds: &[Crd], file: &PackageFile) -> Result<(), yaml::Error> {
    for (name, settings) in file.document.at("crds").fields() {
        let Some(crd) = crds.iter().find(|crd| crd.name() == name) else {
            let known: Vec<&str> = crds.iter().map(|crd| crd.name()).collect();
            return Err(settings.error(format!("the manifests hold no such CRD, only: {}", known.join(", "))));
        };
        for (path, descriptor) in settings.get("descriptors").fields() {
            let exists = crd.versions().iter().any(|version| crd::has_field(version.schema.value(), path));
            if !exists || !(path.starts_with("spec.") || path.starts_with("status.")) {
                return Err(
                    descriptor.error(format!("{} has no such field; write a path such as spec.size", crd.kind()))
                );
            }
        }
    }
    Ok(())
}

/// Describes the fields of `spec` or `status`, two levels deep, and those that an example or the package file names.
fn descriptors(section: &str, crd: Crd, version: &CrdVersion, settings: &CrdSettings, input: &Input) -> Vec<Value> {
    let schema = version.schema.get("properties").get(section);
    let mut fields: BTreeMap<String, &Value> = BTreeMap::new();
    for (name, field) in schema.get("properties").fields() {
        fields.insert(name.to_owned(), field.value());
        if !is_resource_requirements(field.value()) {
            fields.extend(
                field.get("properties").fields().map(|(inner, field)| (format!("{name}.{inner}"), field.value())),
            );
        }
    }
    let examples = input.examples.iter().filter(|example| crd.defines(&example.root()));
    let shown = examples.flat_map(|example| example.at(section).fields()).map(|(name, _)| name);
    let configured = settings.descriptors.keys().filter_map(|path| path.strip_prefix(section)?.strip_prefix('.'));
    for path in shown.chain(configured).filter(|path| crd::has_field(schema.value(), path)) {
        let field = path.split('.').fold(schema.value(), |parent, step| &parent["properties"][step]);
        fields.insert(path.to_owned(), field);
    }
    let descriptor = |(path, field): (String, &Value)| {
        let set = settings.descriptors.get(&format!("{section}.{path}"));
        let name = path.rsplit('.').next().unwrap_or(&path);
        without_empty_fields(json!({
            "path": path,
            "displayName": set.and_then(|set| set.display_name.clone()).unwrap_or_else(|| title(name)),
            "description": set.and_then(|set| set.description.as_deref()).or(field["description"].as_str()),
            "x-descriptors": set.and_then(|set| set.hints.clone()).unwrap_or_else(|| hints(section, name, field)),
        }))
    };
    fields.into_iter().map(descriptor).collect()
}

fn hints(section: &str, name: &str, field: &Value) -> Vec<String> {
    if let ("spec", Some(choices)) = (section, field["enum"].as_array()) {
        return choices.iter().filter_map(Value::as_str).map(|choice| format!("{UI}:select:{choice}")).collect();
    }
    vec![match (section, name, field["type"].as_str().unwrap_or_default()) {
        ("status", "conditions", "array") => "urn:alm:descriptor:io.kubernetes.conditions".to_owned(),
        ("status", "phase", "string") => "urn:alm:descriptor:io.kubernetes.phase".to_owned(),
        ("status", ..) => return Vec::new(),
        (_, "replicas", "integer") => format!("{UI}:podCount"),
        (.., "integer" | "number") => format!("{UI}:number"),
        (.., "boolean") => format!("{UI}:booleanSwitch"),
        (.., "string") => format!("{UI}:text"),
        _ if is_resource_requirements(field) => format!("{UI}:resourceRequirements"),
        _ => return Vec::new(),
    }]
}

fn is_resource_requirements(field: &Value) -> bool {
    field["properties"]["limits"].is_object() && field["properties"]["requests"].is_object()
}

/// `caCertRef` as `Ca Cert Ref`, and `allowedCIDRs` as `Allowed CIDRs`.
fn title(name: &str) -> String {
    let (mut title, mut previous) = (String::new(), ' ');
    for c in name.chars().map(|c| if c == '_' || c == '-' { ' ' } else { c }) {
        if c.is_uppercase() && previous.is_lowercase() {
            title.push(' ');
        }
        title.push(if previous == ' ' { c.to_ascii_uppercase() } else { c });
        previous = c;
    }
    title
}

fn without_empty_fields(mut entry: Value) -> Value {
    if let Some(fields) = entry.as_object_mut() {
        fields.retain(|_, field| !super::templates::is_empty(field));
    }
    entry
}
