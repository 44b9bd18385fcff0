//! The package file, which holds the parts of a bundle that cannot be derived from the manifests.

use std::{
    collections::BTreeMap,
    ops::Deref,
    path::{Path, PathBuf},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::notes::Notes;
use crate::{
    olm::{bundle::INSTALL_MODES, names},
    yaml::{self, Document},
};

/// The usual names of the package file, and of the lock file beside it.
pub const PACKAGE_FILE: &str = "package.yaml";
pub const LOCK_FILE: &str = "images.lock.yaml";

pub struct PackageFile {
    pub package: PackageSettings,
    pub document: Document,
    pub path: PathBuf,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct PackageSettings {
    pub name: String,
    /// The part of the CSV's name before `.vVERSION`, if it differs from the package's name.
    pub csv_name: Option<String>,
    pub display_name: String,
    pub summary: String,
    pub description: String,
    pub icon: Option<PathBuf>,
    pub provider: Link,
    pub maintainers: Vec<Maintainer>,
    pub links: Vec<Link>,
    pub repository: String,
    pub support: String,
    pub keywords: List,
    pub categories: List,
    pub capabilities: String,
    pub maturity: String,
    pub created_at: String,
    pub min_kube_version: Option<String>,
    pub install_modes: List,
    pub channels: List,
    pub default_channel: Option<String>,
    pub replaces: Option<String>,
    pub skips: List,
    pub skip_range: Option<String>,
    pub examples: List,
    pub extra_service_accounts: List,
    pub roles: BTreeMap<String, RoleScope>,
    pub omit: List,
    pub derive_descriptors: Switch,
    pub crds: BTreeMap<String, CrdSettings>,
    #[serde(rename = "requiredCRDs")]
    pub required_crds: Vec<RequiredCrd>,
    pub required_packages: BTreeMap<String, String>,
    pub related_images: BTreeMap<String, String>,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub bundle_annotations: BTreeMap<String, String>,
    pub scorecard_image: Option<String>,
    /// Extra fields of the CSV's spec. They are read from `document`, where numbers have not been converted to strings.
    extra_spec: BTreeMap<String, Value>,
    /// Arbitrary values for the author's own templates.
    pub values: BTreeMap<String, Value>,
}

/// Where the rules of a role apply under OLM.
#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum RoleScope {
    /// In `permissions`, even if a ClusterRoleBinding binds it.
    WatchedNamespaces,
    /// As a separate Role and RoleBinding, which OLM does not copy to other namespaces.
    OwnNamespace,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "a mapping with name and url")]
pub struct Link {
    name: String,
    url: String,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "a mapping with name and email")]
pub struct Maintainer {
    name: String,
    email: String,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = "a mapping")]
pub struct CrdSettings {
    pub display_name: Option<String>,
    pub description: Option<String>,
    pub resources: Vec<OwnedResource>,
    /// Keyed by field path, which starts with `spec.` or `status.`.
    pub descriptors: BTreeMap<String, FieldDescriptor>,
    /// These three lists have the CSV's format. If one is given, it replaces the derived list.
    pub spec_descriptors: Option<Vec<ListedDescriptor>>,
    pub status_descriptors: Option<Vec<ListedDescriptor>>,
    pub action_descriptors: Option<Vec<ListedDescriptor>>,
    /// Settings for individual versions. They replace the settings above for that version.
    pub versions: BTreeMap<String, CrdSettings>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a mapping with path")]
pub struct ListedDescriptor {
    path: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    display_name: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    description: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty", rename = "x-descriptors")]
    hints: Vec<String>,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    value: Value,
}

/// On unless it is switched off.
#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize)]
#[serde(try_from = "String", into = "bool")]
pub enum Switch {
    #[default]
    On,
    Off,
}

impl TryFrom<String> for Switch {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match text.to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" => Ok(Self::On),
            "false" | "no" | "off" => Ok(Self::Off),
            _ => Err("write true or false"),
        }
    }
}

impl From<Switch> for bool {
    fn from(switch: Switch) -> Self {
        switch == Switch::On
    }
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, expecting = "a mapping with kind and version")]
pub struct OwnedResource {
    kind: String,
    version: String,
    #[serde(default)]
    name: String,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = "a mapping")]
pub struct FieldDescriptor {
    pub display_name: Option<String>,
    pub description: Option<String>,
    #[serde(rename = "x-descriptors")]
    pub hints: Option<Vec<String>>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a mapping with name, version and kind")]
pub struct RequiredCrd {
    name: String,
    version: String,
    kind: String,
    #[serde(default)]
    display_name: String,
    #[serde(default)]
    description: String,
}

/// A list of strings, which may also be written as one comma-separated string.
#[derive(Default, Deserialize, Serialize)]
#[serde(from = "WrittenList")]
pub struct List(Vec<String>);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a list of text, or one text with commas")]
enum WrittenList {
    Items(Vec<Option<String>>),
    Text(String),
}

impl From<WrittenList> for List {
    fn from(written: WrittenList) -> Self {
        let items: Vec<&str> = match &written {
            WrittenList::Items(items) => items.iter().flatten().map(String::as_str).collect(),
            WrittenList::Text(text) => text.split([',', '\n']).collect(),
        };
        Self(items.into_iter().map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect())
    }
}

impl Deref for List {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.0
    }
}

/// Converts booleans back from strings, because a template's `#if` would treat the string `"false"` as true.
fn restore_switches<'a>(values: impl IntoIterator<Item = (&'a String, &'a mut Value)>, typed: &Value) {
    for (name, value) in values {
        match value {
            Value::Object(inner) => restore_switches(inner, &typed[name]),
            _ if typed[name].is_boolean() && (*value == "true" || *value == "false") => *value = typed[name].clone(),
            _ => {}
        }
    }
}

impl PackageFile {
    /// Invalid fields are recorded in `notes`, and then treated as absent.
    pub fn read(path: &Path, notes: &mut Notes) -> Result<Self, yaml::Error> {
        let mut document = yaml::read_one(path)?;
        if !document.value.is_object() {
            return Err(document.root().error("a package file is a mapping, which starts with `name: PACKAGE`"));
        }
        let (mut package, errors) = document.salvage_as_text::<PackageSettings>();
        notes.errors.extend(errors);
        restore_switches(&mut package.values, &document.value["values"]);
        if !names::is_label(&package.name) {
            let message = "give the package a name of at most 63 lower-case letters, digits and dashes";
            notes.refuse(&document.at("name"), message);
            "unnamed".clone_into(&mut package.name);
        }
        Ok(Self { package, document, path: path.to_owned() })
    }

    /// Resolves a path from the package file, relative to that file's folder.
    pub fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        self.path.parent().unwrap_or(Path::new("")).join(path)
    }

    /// All four modes, as a CSV lists them.
    pub fn install_modes(&self, notes: &mut Notes) -> Vec<Value> {
        let mut supported = Vec::new();
        for (index, name) in self.package.install_modes.iter().enumerate() {
            match INSTALL_MODES.into_iter().find(|mode| mode.eq_ignore_ascii_case(name)) {
                Some(mode) => supported.push(mode),
                None => notes.refuse(
                    &self.document.at("installModes").item(index),
                    format!("{name:?} is none of {}", INSTALL_MODES.join(", ")),
                ),
            }
        }
        if supported.is_empty() {
            supported.push("AllNamespaces");
        }
        INSTALL_MODES.map(|mode| json!({"type": mode, "supported": supported.contains(&mode)})).into()
    }

    /// The icon, as a CSV lists it.
    pub fn icon(&self) -> Result<Vec<Value>, yaml::Error> {
        let Some(path) = &self.package.icon else { return Ok(Vec::new()) };
        let node = self.document.at("icon");
        let format = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("svg") => "svg+xml",
            Some("png") => "png",
            Some("jpg" | "jpeg") => "jpeg",
            Some("gif") => "gif",
            _ => return Err(node.error("name a file that ends in .svg, .png, .jpg or .gif")),
        };
        let bytes = yaml::read_bytes(&self.resolve(path)).map_err(|error| node.error(error))?;
        Ok(vec![json!({"base64data": BASE64_STANDARD.encode(bytes), "mediatype": format!("image/{format}")})])
    }
}
