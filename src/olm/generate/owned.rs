//! Derives the CSV's owned CRDs, with the descriptors that consoles build their forms from.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{
    input::Input,
    notes::Notes,
    package::{CrdSettings, ListedDescriptor, PackageFile, Switch},
};
use crate::olm::crd::{self, Crd, CrdVersion};

const UI: &str = "urn:alm:descriptor:com.tectonic.ui";

pub fn entries<'a>(input: &'a Input, file: &PackageFile, notes: &mut Notes) -> Vec<(Value, Crd<'a>)> {
    let mut crds: Vec<Crd> = Crd::among(&input.objects).collect();
    crds.sort_by_key(|crd| crd.name());
    check_settings(&crds, file, notes);
    let (mut entries, default) = (Vec::new(), CrdSettings::default());
    for crd in crds {
        let shared = file.package.crds.get(crd.name()).unwrap_or(&default);
        for version in crd.versions().iter().filter(|version| version.served) {
            let settings = shared.versions.get(version.name).unwrap_or(shared);
            let description = settings.description.as_deref().unwrap_or(version.schema.get("description").str());
            let section = |name: &str, listed: &Option<Vec<ListedDescriptor>>| match listed {
                Some(listed) => json!(listed),
                None if file.package.derive_descriptors == Switch::Off => {
                    descriptors(name, version, settings, Vec::new())
                }
                None => descriptors(name, version, settings, derived_paths(name, crd, version, input)),
            };
            let entry = json!({
                "name": crd.name(),
                "version": version.name,
                "kind": crd.kind(),
                "displayName": settings.display_name.clone().unwrap_or_else(|| title(crd.kind())),
                "description": description,
                "resources": settings.resources,
                "specDescriptors": section("spec", &settings.spec_descriptors),
                "statusDescriptors": section("status", &settings.status_descriptors),
                "actionDescriptors": settings.action_descriptors,
            });
            entries.push((without_empty_fields(entry), crd));
        }
    }
    entries
}

fn check_settings(crds: &[Crd], file: &PackageFile, notes: &mut Notes) {
    for (name, shared) in file.document.at("crds").fields() {
        let Some(crd) = crds.iter().find(|crd| crd.name() == name) else {
            let known: Vec<&str> = crds.iter().map(|crd| crd.name()).collect();
            notes.refuse(&shared, format!("the manifests hold no such CRD, only: {}", known.join(", ")));
            continue;
        };
        for (_, settings) in shared.get("versions").fields().filter(|(name, _)| crd.version(name).is_none()) {
            notes.refuse(&settings, format!("{} has no such version", crd.kind()));
        }
        let all = shared.get("versions").fields().map(|(_, settings)| settings).chain([shared]);
        for (path, descriptor) in all.flat_map(|settings| settings.get("descriptors").fields()) {
            let exists = crd.versions().iter().any(|version| crd::has_field(version.schema.value(), path));
            if !exists || !(path.starts_with("spec.") || path.starts_with("status.")) {
                notes.refuse(&descriptor, format!("{} has no such field; write a path such as spec.size", crd.kind()));
            }
        }
    }
}

/// The fields of `spec` or `status`, two levels deep, and those that an example has.
fn derived_paths<'a>(section: &str, crd: Crd, version: &CrdVersion<'a>, input: &Input) -> Vec<(String, &'a Value)> {
    let schema = version.schema.get("properties").get(section);
    let mut fields = Vec::new();
    for (name, field) in schema.get("properties").fields() {
        fields.push((name.to_owned(), field.value()));
        if !is_resource_requirements(field.value()) {
            fields.extend(
                field.get("properties").fields().map(|(inner, field)| (format!("{name}.{inner}"), field.value())),
            );
        }
    }
    let examples = input.examples.iter().filter(|example| crd.defines(&example.root()));
    let shown = examples.flat_map(|example| example.at(section).fields()).map(|(name, _)| name);
    fields.extend(shown.filter_map(|path| field_at(schema.value(), path)));
    fields
}

fn field_at<'a>(schema: &'a Value, path: &str) -> Option<(String, &'a Value)> {
    let field = path.split('.').fold(schema, |parent, step| &parent["properties"][step]);
    crd::has_field(schema, path).then(|| (path.to_owned(), field))
}

/// Describes the `derived` fields, and those that the package file names.
fn descriptors(section: &str, version: &CrdVersion, settings: &CrdSettings, derived: Vec<(String, &Value)>) -> Value {
    let schema = &version.schema.value()["properties"][section];
    let configured = settings.descriptors.keys().filter_map(|path| path.strip_prefix(section)?.strip_prefix('.'));
    let fields: BTreeMap<String, &Value> =
        derived.into_iter().chain(configured.filter_map(|path| field_at(schema, path))).collect();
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
