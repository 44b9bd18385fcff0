//! Blobs, as opm calls the documents of a catalog: their schemas, and the fields that identify one.

use std::sync::LazyLock;

use serde_json::Value;

use crate::{
    olm::version::BundleVersion,
    yaml::{self, Document, Misfit, Node},
};

pub const PACKAGE: &str = "olm.package";
pub const CHANNEL: &str = "olm.channel";
pub const BUNDLE: &str = "olm.bundle";
pub const DEPRECATIONS: &str = "olm.deprecations";

static SHAPES: LazyLock<Value> = LazyLock::new(|| {
    yaml::parse("catalog.schema.yaml", include_str!("catalog.schema.yaml")).expect("valid YAML").remove(0).value
});

pub fn package_of(blob: &Value) -> &str {
    blob[if blob["schema"] == PACKAGE { "name" } else { "package" }].as_str().unwrap_or_default()
}

pub fn name_of(blob: &Value) -> &str {
    blob["name"].as_str().unwrap_or_default()
}

pub fn version_of(bundle: &Value) -> Option<BundleVersion> {
    let property = bundle["properties"].as_array()?.iter().find(|property| property["type"] == PACKAGE)?;
    let release = property["value"]["release"].as_str().filter(|release| !release.is_empty());
    Some(BundleVersion {
        version: property["value"]["version"].as_str()?.parse().ok()?,
        release: release.map(str::parse).transpose().ok()?,
    })
}

/// opm reads keys case-insensitively. This normalises the case of the keys that opm knows.
pub fn respell(blob: &mut Document) {
    blob.respell("", &SHAPES["anyBlob"]);
    let shape = &SHAPES["blobs"][blob.at("schema").str()];
    blob.respell("", shape);
    let kinds: Vec<String> = blob.at("properties").items().map(|it| it.get("type").str().to_owned()).collect();
    for (index, kind) in kinds.iter().enumerate() {
        blob.respell(&format!("properties/{index}/value"), &SHAPES["properties"][kind]);
    }
}

/// The fields that opm cannot read, each with the type that it expects.
pub fn mistyped<'a>(blob: &Node<'a>) -> Vec<(Node<'a>, &'static str)> {
    let schema = blob.get("schema").str();
    let mut shaped = vec![(blob.clone(), &SHAPES["anyBlob"]), (blob.clone(), &SHAPES["blobs"][schema])];
    for property in blob.get("properties").items().filter(|_| schema == BUNDLE) {
        shaped.push((property.get("value"), &SHAPES["properties"][property.get("type").str()]));
    }
    let misfits = shaped.iter().flat_map(|(node, shape)| yaml::misfits(node, shape, |_| true));
    misfits
        .filter_map(|(node, misfit)| if let Misfit::WrongType(wanted) = misfit { Some((node, wanted)) } else { None })
        .collect()
}
