//! The Dockerfile that builds the same files and labels as `paddock-bundle build`.

use std::path::{self, Path};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::header::HEADER;
use crate::olm::bundle::{Bundle, FOLDERS};

pub fn render(bundle: &Bundle, path: &Path) -> Result<String> {
    let (path, root) = (path::absolute(path)?, path::absolute(&bundle.tree.root)?);
    let below = path.parent().and_then(|context| root.strip_prefix(context).ok());
    let below = below.context("--dockerfile must lie in or above the folder of --out, for Docker to see the bundle")?;
    let mut text = format!("{HEADER}FROM scratch\n\n");
    for (key, value) in &bundle.labels {
        ensure!(!value.contains(['\n', '\r']), "a Dockerfile cannot hold the label {key}, which has several lines");
        text += &format!("LABEL {}={}\n", word(key), word(value));
    }
    text.push('\n');
    for folder in FOLDERS.iter().filter(|folder| bundle.tree.files.keys().any(|path| path.starts_with(*folder))) {
        text += &format!("COPY {}\n", json!([below.join(folder).to_string_lossy(), format!("/{folder}/")]));
    }
    Ok(text)
}

fn word(text: &str) -> String {
    if !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "./+-_,".contains(c)) {
        return text.to_owned();
    }
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('$', "\\$"))
}
