//! The release-specific parts of a bundle: its version, channels, upgrade edges and minimum Kubernetes version.

use semver::Version;
use serde_json::{Value, json};

use super::{input::Input, notes::Notes, package::PackageFile};
use crate::olm::{range, version::BundleVersion};

/// The release's settings from the command line. They override the package file.
#[derive(Debug)]
pub struct Release {
    pub version: BundleVersion,
    pub channels: Vec<String>,
    pub default_channel: Option<String>,
    pub replaces: Option<String>,
    pub skips: Vec<String>,
    pub skip_range: Option<String>,
}

/// A placeholder for the bundle's own version in a skip range, so that the package file need not change with each
/// release.
pub const OWN_VERSION: &str = "VERSION";

/// Fields and the Kubernetes 1.x that first honoured them by default. All bundles need 1.16, for `apiextensions/v1`.
const FEATURES: [(&str, u64); 5] = [
    ("seccompProfile", 19),
    ("x-kubernetes-validations", 25),
    ("messageExpression", 27),
    ("optionalOldSelf", 30),
    ("selectableFields", 31),
];

impl Release {
    /// The values that templates see.
    pub fn values(&self, file: &PackageFile, input: &Input, notes: &mut Notes) -> Value {
        let (package, version) = (&file.package, &self.version.version);
        let prefix = package.csv_name.as_ref().unwrap_or(&package.name);
        let stable = ["stable".to_owned()];
        let (given_channels, own_channels) = (words(&self.channels), words(&package.channels));
        let channels =
            [&given_channels[..], &own_channels].into_iter().find(|list| !list.is_empty()).unwrap_or(&stable);
        // A release that is not in the package's usual channel names no default, so that it does not change the
        // package's default.
        let usual = own_channels.first().or(stable.first()).filter(|usual| channels.contains(usual));
        let default_channel = self.default_channel.as_ref().or(package.default_channel.as_ref()).or(usual);
        let skips = words(if self.skips.is_empty() { &package.skips } else { &self.skips });
        let mut csv_name = |field: &str, name: &String| match name.trim_start_matches('v') {
            version if version.parse::<Version>().is_ok() => format!("{prefix}.v{version}"),
            number if !number.is_empty() && number.chars().all(|letter| letter.is_ascii_digit() || letter == '.') => {
                let message = format!(
                    "{name:?}, here or in --{field}, is not a full version; write all three numbers, as in 1.2.0"
                );
                notes.refuse(&file.document.at(field), message);
                String::new()
            }
            _ => name.clone(),
        };
        let replaces = self.replaces.as_ref().or(package.replaces.as_ref()).map(|name| csv_name("replaces", name));
        let skips: Vec<String> = skips.iter().map(|name| csv_name("skips", name)).collect();
        let stated = package.min_kube_version.as_deref().and_then(|text| {
            notes.check(range::kube_version(text).map_err(|reason| file.document.at("minKubeVersion").error(reason)))
        });
        let min_kube_version = stated.unwrap_or_else(|| {
            Version::new(1, input.objects.iter().map(|object| oldest_minor(&object.value)).fold(16, u64::max), 0)
        });
        let skip_range = self.skip_range.as_ref().or(package.skip_range.as_ref());
        let skip_range = skip_range.map(|range| range.trim().replace(OWN_VERSION, &version.to_string()));
        json!({
            "csvName": self.version.demanded_name(&package.name).unwrap_or_else(|| format!("{prefix}.v{version}")),
            "version": version.to_string(),
            "release": self.version.release.as_ref().map(ToString::to_string).unwrap_or_default(),
            "channels": channels.join(","),
            "defaultChannel": default_channel.map_or("", String::as_str),
            "replaces": replaces.unwrap_or_default(),
            "skips": skips,
            "skipRange": skip_range.unwrap_or_default(),
            "minKubeVersion": min_kube_version.to_string(),
        })
    }
}

/// Splits the items at whitespace, which cannot be part of the name of a channel or release.
fn words(list: &[String]) -> Vec<String> {
    list.iter().flat_map(|item| item.split_whitespace()).map(String::from).collect()
}

fn oldest_minor(value: &Value) -> u64 {
    let of_field = |(key, field): (&String, &Value)| match (key.as_str(), field.as_str()) {
        ("apiVersion", Some("policy/v1")) => 21,
        _ => FEATURES.iter().find(|(name, _)| name == key).map_or(0, |(_, minor)| *minor).max(oldest_minor(field)),
    };
    match value {
        Value::Object(fields) => fields.iter().map(of_field).max().unwrap_or(0),
        Value::Array(items) => items.iter().map(oldest_minor).max().unwrap_or(0),
        _ => 0,
    }
}
