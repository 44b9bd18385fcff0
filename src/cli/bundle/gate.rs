//! The flags that decide which findings count and which are shown.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;

use super::review::Review;
use crate::olm::{
    accept::{self, Acceptances},
    bundle::Bundle,
    diff,
    edges::Edges,
    finding::{Findings, Level, Rule, Severity},
    validate,
};

#[derive(Args)]
pub struct AcceptOption {
    /// A file of accepted findings [default: accepted-findings.yaml, if the current folder has it]
    #[arg(long, value_name = "FILE")]
    accept: Option<PathBuf>,
}

/// What a bundle is being validated for.
#[derive(Clone, Copy)]
pub enum Purpose {
    Publishing,
    Catalog(Edges),
}

impl Purpose {
    /// A catalog accepts any bundle that OLM can install and upgrade to, so other errors are only warnings there.
    fn tolerates(self, rule: &Rule) -> bool {
        let Self::Catalog(edges) = self else { return false };
        rule.level == Level::Installable || rule == validate::rules::SKIP_RANGE && edges != Edges::Csv
    }
}

impl AcceptOption {
    pub fn read(&self) -> Result<Acceptances> {
        let usual = Some(Path::new(accept::DEFAULT_FILE)).filter(|path| path.exists());
        Ok(self.accept.as_deref().or(usual).map(Acceptances::read).transpose()?.unwrap_or_default())
    }

    /// Fails if a bundle has errors that are not accepted.
    pub fn require_valid<'a>(&self, bundles: impl IntoIterator<Item = (&'a Bundle, Purpose)>) -> Result<()> {
        let acceptances = self.read()?;
        for (bundle, purpose) in bundles {
            let mut findings = validate::check(bundle, None);
            acceptances.take(&mut findings);
            for finding in findings.0.extract_if(.., |it| purpose.tolerates(it.rule)) {
                eprintln!("{}: warning[{}]: {}", finding.location, finding.rule.id, finding.message);
            }
            findings.refuse_errors(&bundle.tree.root.display().to_string())?;
        }
        eprint!("{}", acceptances.unused(validate::rules::ALL));
        Ok(())
    }
}

#[derive(Args)]
pub struct ReviewOptions {
    #[command(flatten)]
    pub accept: AcceptOption,
    /// Leave out the warnings of these rules
    #[arg(long, value_name = "RULES", value_delimiter = ',', value_parser = warning_rule)]
    ignore: Vec<&'static str>,
    /// Show every warning, instead of folding those of the same rule into the first
    #[arg(long)]
    unfold: bool,
}

fn warning_rule(id: &str) -> Result<&'static str, &'static str> {
    let mut rules = validate::rules::ALL.iter().chain(diff::rules::ALL).chain(accept::rules::ALL);
    let rule = rules.find(|rule| rule.id == id.trim() && rule.severity == Severity::Warning);
    rule.map(|rule| rule.id).ok_or("no warning has this id; see `paddock-bundle rules`, and --accept for errors")
}

impl ReviewOptions {
    pub fn review(&self, mut findings: Findings, acceptances: &Acceptances) -> Review {
        let accepted = acceptances.take(&mut findings);
        findings.0.retain(|finding| !self.ignore.contains(&finding.rule.id));
        Review { findings: if self.unfold { findings } else { findings.folded() }, accepted }
    }

    /// Unused entries are never folded, because each one must be removed.
    pub fn unused(&self, mut entries: Findings) -> Review {
        entries.0.retain(|finding| !self.ignore.contains(&finding.rule.id));
        Review { findings: entries, accepted: Vec::new() }
    }
}
