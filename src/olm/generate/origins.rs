//! Remembers where each part of a new bundle came from, so that a finding names the line that its author can edit.

use crate::{
    olm::finding::Finding,
    yaml::{Document, Node},
};

#[derive(Default)]
pub struct Origins(Vec<Origin>);

struct Origin {
    file: String,
    field: String,
    source: Document,
}

impl Origins {
    /// `field` of the bundle's `file`, and all below it, came from `source`.
    pub fn add(&mut self, file: &str, field: impl Into<String>, source: &Node) {
        self.0.push(Origin { file: file.to_owned(), field: field.into(), source: source.to_document() });
    }

    pub fn trace(&self, finding: &mut Finding) {
        let below = |origin: &Origin| {
            let rest = finding.field.strip_prefix(&origin.field).filter(|_| origin.file == finding.location.file)?;
            let is_whole_step = origin.field.is_empty() || rest.is_empty() || rest.starts_with(['.', '[']);
            is_whole_step.then(|| rest.trim_start_matches('.'))
        };
        let nearest =
            self.0.iter().filter_map(|origin| Some((origin, below(origin)?))).min_by_key(|(_, rest)| rest.len());
        if let Some((origin, rest)) = nearest {
            finding.location = origin.source.at(rest).location();
        }
    }
}
