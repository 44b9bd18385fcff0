//! The findings of `validate`, `diff` and `catalog check`.

use std::{
    collections::BTreeMap,
    fmt::{self, Display},
};

use serde::Serialize;

use super::tree::file_name;
use crate::yaml::{self, Location, Node};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

impl Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Error { "error" } else { "warning" })
    }
}

/// How serious it is to break a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// OLM, opm or the API server refuses it.
    Error,
    /// operator-sdk or OperatorHub treats it as an error, or part of the bundle is silently dropped. OLM still installs
    /// such a bundle, so it may be added to a catalog.
    Installable,
    Warning,
    /// A warning that is shown only on request.
    Taste,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Rule {
    #[serde(rename = "rule")]
    pub id: &'static str,
    pub severity: Severity,
    #[serde(skip)]
    pub level: Level,
    pub fix: &'static str,
}

impl Rule {
    pub const fn new(level: Level, id: &'static str, fix: &'static str) -> Self {
        let severity =
            if matches!(level, Level::Error | Level::Installable) { Severity::Error } else { Severity::Warning };
        Self { id, severity, level, fix }
    }
}

/// Declares each rule as a constant, and all of them as `ALL`.
macro_rules! rules {
    ($($level:ident $name:ident $id:literal $fix:literal;)*) => {
        $(pub const $name: &$crate::olm::finding::Rule =
            &$crate::olm::finding::Rule::new($crate::olm::finding::Level::$level, $id, $fix);)*
        pub const ALL: &[&$crate::olm::finding::Rule] = &[$($name),*];
    };
}
pub(crate) use rules;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding {
    #[serde(flatten)]
    pub location: Location,
    #[serde(flatten)]
    pub rule: &'static Rule,
    /// The path of the field at fault, or nothing if a whole file is meant.
    pub field: String,
    /// The path that an author uses to accept the finding: `FILE:FIELD`. It has no folders, and no line number that
    /// could shift.
    pub path: String,
    pub message: String,
    /// Further findings of the same rule, which are shown as a count.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub repeats: Vec<Finding>,
}

impl Finding {
    fn new(rule: &'static Rule, location: Location, field: &str, message: String) -> Self {
        let path = format!("{}{}{field}", file_name(&location.file), if field.is_empty() { "" } else { ":" });
        Self { location, rule, field: field.to_owned(), path, message, repeats: Vec::new() }
    }

    pub fn message_with_count(&self) -> String {
        match self.repeats.len() {
            0 => self.message.clone(),
            count => format!("{} (and {count} more like it)", self.message),
        }
    }
}

impl Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { location, rule, path, .. } = self;
        let message = self.message_with_count();
        write!(f, "{location}: {}[{}]: {message}\n  fix: {}\n  path: {path}", rule.severity, rule.id, rule.fix)
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Findings(pub Vec<Finding>);

impl Findings {
    pub fn add(&mut self, rule: &'static Rule, node: &Node, message: impl Into<String>) {
        self.add_as(rule, node, node.path(), message);
    }

    /// Like [`Findings::add`], but the finding's `path` names `subject` instead of the node's own path.
    pub fn add_as(&mut self, rule: &'static Rule, node: &Node, subject: &str, message: impl Into<String>) {
        let finding = Finding::new(rule, node.location(), subject, message.into());
        self.0.push(Finding { field: node.path().to_owned(), ..finding });
    }

    pub fn add_error(&mut self, rule: &'static Rule, error: yaml::Error) {
        self.0.push(Finding::new(rule, error.location, "", error.message));
    }

    /// Adds the findings for a document that is embedded as text in `node`.
    pub fn adopt(&mut self, inner: Findings, node: &Node) {
        let moved =
            |it: Finding| Finding::new(it.rule, node.location(), &format!("{}{}", node.path(), it.field), it.message);
        self.0.extend(inner.0.into_iter().map(moved));
    }

    pub fn without_taste(mut self) -> Self {
        self.0.retain(|finding| finding.rule.level != Level::Taste);
        self
    }

    /// Folds each rule's later warnings into its first. Errors are not folded, because each one must be fixed.
    pub fn folded(self) -> Self {
        let mut folded: Vec<Finding> = Vec::new();
        let mut first_of_rule = BTreeMap::new();
        for finding in self.0 {
            match *first_of_rule.entry(finding.rule.id).or_insert(folded.len()) {
                first if first < folded.len() && finding.rule.severity == Severity::Warning => {
                    folded[first].repeats.push(finding);
                }
                _ => folded.push(finding),
            }
        }
        Self(folded)
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.0.iter().filter(|finding| finding.rule.severity == severity).count()
    }

    pub fn has_errors(&self) -> bool {
        self.count(Severity::Error) > 0
    }

    /// Sorts the findings by location, and removes duplicates.
    pub fn sorted(mut self) -> Self {
        self.0.sort();
        self.0.dedup();
        self
    }

    /// Fails with the errors among these findings, if there are any.
    pub fn refuse_errors(mut self, subject: &str) -> anyhow::Result<Self> {
        if !self.has_errors() {
            return Ok(self);
        }
        self.0.retain(|finding| finding.rule.severity == Severity::Error);
        anyhow::bail!("{subject} is not valid\n{}", self.sorted().to_string().trim_end())
    }
}

impl Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|finding| writeln!(f, "{finding}"))
    }
}
