//! `validate`, `diff` and `rules`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use semver::Version;
use serde_json::json;

use super::{
    registry::RegistryOptions,
    report::{OutputOptions, Report, tally},
};
use crate::cli::output;
use crate::olm::{
    bundle::Unusable,
    catalog, diff,
    finding::{Rule, Severity},
    range, validate,
};

/// Judge a bundle by the rules of OLM, operator-sdk, OperatorHub and the scorecard
#[derive(Args)]
#[command(after_help = "\
Examples:
  paddock-bundle validate bundle
  paddock-bundle validate docker://example.com/team/widget-bundle:v1.2.0 --output json

Only errors give exit code 1. `paddock-bundle rules` lists the rules.")]
pub struct Validate {
    /// A bundle's folder, or docker://IMAGE
    bundle: String,
    /// A Kubernetes release that the bundle must work on; APIs that it has removed become errors
    #[arg(long, value_name = "VERSION", value_parser = range::kube_version)]
    kube_version: Option<Version>,
    /// Leave out the warnings of these rules
    #[arg(long, value_name = "RULES", value_delimiter = ',', value_parser = warning_rule)]
    ignore: Vec<&'static str>,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    registry: RegistryOptions,
}

fn warning_rule(id: &str) -> Result<&'static str, &'static str> {
    let rule = validate::rules::ALL.iter().find(|rule| rule.id == id.trim() && rule.severity == Severity::Warning);
    rule.map(|rule| rule.id).ok_or("no warning has this id; see `paddock-bundle rules`")
}

impl Validate {
    pub fn run(self) -> Result<ExitCode> {
        let (mut findings, olm_v1) = match self.registry.open(&self.bundle) {
            Ok(bundle) => {
                (validate::check(&bundle, self.kube_version.as_ref()), Some(validate::olm_v1::judge(&bundle)))
            }
            Err(error) => (validate::explain(error.downcast::<Unusable>()?), None),
        };
        findings.0.retain(|finding| !self.ignore.contains(&finding.rule.id));
        let valid = !findings.has_errors();
        let verdict = olm_v1.as_ref().filter(|_| valid).map(|verdict| format!("\n{verdict}")).unwrap_or_default();
        let text = format!("{findings}{}: {}{verdict}", self.bundle, tally(&findings));
        let json = json!({"bundle": self.bundle, "valid": valid, "findings": findings, "olmV1": olm_v1});
        self.output.report(Report { passed: valid, text, json })
    }
}

/// Say whether an upgrade may fail or lose stored data, and which rights it adds
#[derive(Args)]
#[command(after_help = "\
Examples:
  paddock-bundle diff releases/1.1.0 bundle
  paddock-bundle diff docker://example.com/team/widget-bundle:v1.1.0 bundle --output json

An unsafe upgrade gives exit code 1.")]
pub struct Diff {
    /// The installed bundle: a folder, or docker://IMAGE
    old: String,
    /// The bundle to upgrade to
    new: String,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    registry: RegistryOptions,
}

impl Diff {
    pub fn run(self) -> Result<ExitCode> {
        let diff = diff::compare(&self.registry.open(&self.old)?, &self.registry.open(&self.new)?)?;
        let mut text = diff.findings.to_string();
        for (title, sign, rights) in [("added", '+', &diff.rights_added), ("removed", '-', &diff.rights_removed)] {
            text += &format!("Rights {title}:{}\n", if rights.is_empty() { " none" } else { "" });
            text.extend(rights.iter().map(|right| format!("  {sign} {right}\n")));
        }
        let verdict = if diff.safe { "safe" } else { "unsafe" };
        text += &format!("The upgrade from {} to {} is {verdict}: {}", diff.from, diff.to, tally(&diff.findings));
        self.output.report(Report { passed: diff.safe, text, json: json!(diff) })
    }
}

/// List the rules of validate, diff and catalog check
#[derive(Args)]
#[command(after_help = "Example:\n  paddock-bundle rules --output json")]
pub struct Rules {
    #[command(flatten)]
    output: OutputOptions,
}

impl Rules {
    pub fn run(self) -> Result<ExitCode> {
        let groups = [("validate", validate::rules::ALL), ("diff", diff::rules::ALL), ("catalog", catalog::rules::ALL)];
        let row = |command: &str, rule: &Rule| {
            vec![command.into(), rule.id.into(), rule.severity.to_string(), rule.fix.into()]
        };
        let rows = groups.iter().flat_map(|(command, rules)| rules.iter().map(|rule| row(command, rule)));
        let json = groups.into_iter().map(|(command, rules)| (command, json!(rules))).collect();
        self.output.report(Report { passed: true, text: output::table(rows), json })
    }
}
