//! What `validate`, `diff` and `catalog check` have to say.

use std::fmt::{self, Display};

use serde::Serialize;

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

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Rule {
    #[serde(rename = "rule")]
    pub id: &'static str,
    pub severity: Severity,
    pub fix: &'static str,
}

/// Declares each rule as a constant, and all of them as `ALL`.
macro_rules! rules {
    ($($severity:ident $name:ident $id:literal $fix:literal;)*) => {
        $(pub const $name: &$crate::olm::finding::Rule = &$crate::olm::finding::Rule {
            id: $id,
            severity: $crate::olm::finding::Severity::$severity,
            fix: $fix,
        };)*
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
    pub message: String,
}

impl Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { location, rule, message, .. } = self;
        write!(f, "{location}: {}[{}]: {message}\n  fix: {}", rule.severity, rule.id, rule.fix)
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Findings(pub Vec<Finding>);

impl Findings {
    pub fn add(&mut self, rule: &'static Rule, node: &Node, message: impl Into<String>) {
        self.0.push(Finding {
            location: node.location(),
            rule,
            field: node.path().to_owned(),
            message: message.into(),
        });
    }

    pub fn add_error(&mut self, rule: &'static Rule, error: yaml::Error) {
        self.0.push(Finding { location: error.location, rule, field: String::new(), message: error.message });
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.0.iter().filter(|finding| finding.rule.severity == severity).count()
    }

    pub fn has_errors(&self) -> bool {
        self.count(Severity::Error) > 0
    }

    /// In the order of the files, and each finding once.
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
