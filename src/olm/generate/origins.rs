//! Remembers where each part of a new bundle came from, so that a finding names the line that its author can edit.

use crate::{
    olm::finding::Finding,
    yaml::{Document, Location, Node},
};

#[derive(Default)]
pub struct Origins(Vec<Origin>);

struct Origin {
    file: String,
    field: String,
    source: Source,
}

enum Source {
    File(Document),
    Flag(&'static str),
}

impl Origins {
    /// `field` of the bundle's `file`, and all below it, came from `source`.
    pub fn add(&mut self, file: &str, field: impl Into<String>, source: &Node) {
        self.0.push(Origin { file: file.to_owned(), field: field.into(), source: Source::File(source.to_document()) });
    }

    /// Like [`Origins::add`], but for a command-line flag, which takes precedence over files.
    pub fn add_flag(&mut self, file: &str, field: &str, flag: &'static str) {
        self.0.insert(0, Origin { file: file.to_owned(), field: field.to_owned(), source: Source::Flag(flag) });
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
            finding.location = match &origin.source {
                Source::File(document) => document.at(rest).location(),
                Source::Flag(flag) => Location::file(*flag),
            };
        }
    }
}
