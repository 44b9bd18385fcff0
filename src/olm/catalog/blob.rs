//! Blobs, as opm calls the documents of a catalog: their schemas, and the fields that identify one.

use semver::Version;
use serde_json::Value;

pub const PACKAGE: &str = "olm.package";
pub const CHANNEL: &str = "olm.channel";
pub const BUNDLE: &str = "olm.bundle";

pub fn package_of(blob: &Value) -> &str {
    blob[if blob["schema"] == PACKAGE { "name" } else { "package" }].as_str().unwrap_or_default()
}

pub fn version_of(bundle: &Value) -> Option<Version> {
    let property = bundle["properties"].as_array()?.iter().find(|property| property["type"] == PACKAGE)?;
    property["value"]["version"].as_str()?.parse().ok()
}
