//! `validate`, `diff` and `rules`.

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::{Args, ValueEnum};
use rayon::prelude::*;
use semver::Version;
use serde_json::{Value, json};

use super::{
    edges::EdgesOption,
    gate::ReviewOptions,
    registry::RegistryOptions,
    report::{OutputOptions, Report, print},
    review::Review,
};
use crate::cli::output;
use crate::olm::{
    accept::{self, Acceptances},
    bundle::Unusable,
    catalog::{self, Catalog},
    diff::{self, Route},
    finding::{Level, Rule},
    range,
    validate::{
        self,
        olm_v1::{Installable, Verdict},
    },
};

/// Check bundles against the rules of OLM, operator-sdk, OperatorHub and OpenShift
#[derive(Args)]
#[command(after_help = "\
Examples:
  paddock-bundle validate bundle
  paddock-bundle validate operators/*/*/ --output github
  paddock-bundle validate docker://example.com/team/widget-bundle:v1.2.0 --output json

Only errors give exit code 1. `paddock-bundle rules` lists the rules.")]
pub struct Validate {
    /// Bundles: folders, or docker://IMAGE
    #[arg(required = true)]
    bundles: Vec<String>,
    /// A Kubernetes release that the bundles must work on; APIs that it has removed become errors
    #[arg(long, value_name = "VERSION", value_parser = range::kube_version)]
    kube_version: Option<Version>,
    /// Also show style warnings, such as what the scorecard asks for
    #[arg(long)]
    pedantic: bool,
    #[command(flatten)]
    review: ReviewOptions,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    registry: RegistryOptions,
}

struct Judged<'a> {
    source: &'a str,
    review: Review,
    olm_v1: Option<Verdict>,
}

impl Validate {
    pub fn run(self) -> Result<ExitCode> {
        let acceptances = self.review.accept.read()?;
        let judged = self.bundles.par_iter().map(|source| self.judge(source, &acceptances));
        let mut judged = judged.collect::<Result<Vec<_>>>()?;
        // If a bundle could not be read, accepted entries that look unused may belong to it.
        let ran = if judged.iter().all(|it| it.olm_v1.is_some()) { validate::rules::ALL } else { &[] };
        let unused = self.review.unused(acceptances.unused(ran));
        if judged.len() > 1 {
            return self.output.report(joined(judged.into_iter().map(Judged::report).collect(), unused));
        }
        let mut only = judged.remove(0);
        only.review.append(unused);
        self.output.report(only.report())
    }

    fn judge<'a>(&self, source: &'a str, acceptances: &Acceptances) -> Result<Judged<'a>> {
        let bundle = match self.registry.open(source) {
            Ok(bundle) => bundle,
            Err(error) => {
                let findings = validate::explain(error.downcast::<Unusable>()?);
                return Ok(Judged { source, review: Review { findings, accepted: Vec::new() }, olm_v1: None });
            }
        };
        let mut review = self.review.review(validate::check(&bundle, self.kube_version.as_ref()), acceptances);
        if !self.pedantic {
            review.findings = review.findings.without_taste();
        }
        Ok(Judged { source, review, olm_v1: Some(validate::olm_v1::judge(&bundle)) })
    }
}

impl Judged<'_> {
    fn report(self) -> Report {
        let Self { source, review, olm_v1 } = self;
        let verdict = olm_v1.as_ref().filter(|verdict| review.passed() || verdict.installable == Installable::No);
        let verdict = verdict.map(|verdict| format!("\n{verdict}")).unwrap_or_default();
        let json = json!({"bundle": source, "valid": review.passed(), "olmV1": olm_v1});
        let summary = format!("{source}: {}{verdict}", review.tally());
        Report::new(review, summary, json)
    }
}

/// Combines the reports on several bundles. `review` holds the findings that belong to none of them.
fn joined(reports: Vec<Report>, mut review: Review) -> Report {
    let (count, invalid) = (reports.len(), reports.iter().filter(|report| !report.review.passed()).count());
    let text =
        reports.iter().map(|report| format!("{}\n", report.text)).collect::<String>() + &review.findings.to_string();
    let (findings, mut bundles) = (json!(review.findings), Vec::new());
    for report in reports {
        bundles.push(report.json);
        review.append(report.review);
    }
    let summary = format!("{count} bundles, of which {invalid} not valid: {}", review.tally());
    let json = json!({"valid": invalid == 0, "bundles": bundles, "findings": findings});
    Report { review, text: text + &summary, summary, json }
}

/// Report whether an upgrade may fail or lose stored data, and which permissions it adds
#[derive(Args)]
#[command(after_help = "\
Examples:
  paddock-bundle diff releases/1.1.0 bundle
  paddock-bundle diff releases/1.1.0 releases/1.2.0 --catalog catalog
  paddock-bundle diff docker://example.com/team/widget-bundle:v1.1.0 bundle --output json

An unsafe upgrade gives exit code 1.")]
pub struct Diff {
    /// The installed bundle: a folder, or docker://IMAGE
    old: String,
    /// The bundle to upgrade to
    new: String,
    #[command(flatten)]
    edges: EdgesOption,
    /// Take the edges and channels from this file-based catalog
    #[arg(long, value_name = "DIR", conflicts_with = "edges")]
    catalog: Option<PathBuf>,
    #[command(flatten)]
    review: ReviewOptions,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    registry: RegistryOptions,
}

impl Diff {
    pub fn run(self) -> Result<ExitCode> {
        let acceptances = self.review.accept.read()?;
        let (old, new) = (self.registry.open(&self.old)?, self.registry.open(&self.new)?);
        let catalog = self.catalog.as_deref().map(|folder| Catalog::parse(&catalog::read(folder)?)).transpose()?;
        let route = match &catalog {
            Some(catalog) => Route::InCatalog(catalog),
            None => Route::Declared(self.edges.of(&new)?),
        };
        let diff::Diff { findings, rights_added, rights_removed } = diff::compare(&old, &new, route)?;
        let mut review = self.review.review(findings, &acceptances);
        review.append(self.review.unused(acceptances.unused(diff::rules::ALL)));

        let mut summary = String::new();
        for (title, sign, rights) in [("added", '+', &rights_added), ("removed", '-', &rights_removed)] {
            summary += &format!("Rights {title}:{}\n", if rights.is_empty() { " none" } else { "" });
            summary.extend(rights.iter().map(|right| format!("  {sign} {right}\n")));
        }
        let (from, to, safe) = (old.csv.name(), new.csv.name(), review.passed());
        let verdict = if safe { "safe" } else { "unsafe" };
        summary += &format!("The upgrade from {from} to {to} is {verdict}: {}", review.tally());
        let json =
            json!({"from": from, "to": to, "safe": safe, "rightsAdded": rights_added, "rightsRemoved": rights_removed});
        self.output.report(Report::new(review, summary, json))
    }
}

/// List the rules of validate, diff and catalog check
#[derive(Args)]
#[command(after_help = "Example:\n  paddock-bundle rules --output json")]
pub struct Rules {
    /// How to print the list
    #[arg(long, short, value_enum, default_value = "text", value_name = "FORMAT")]
    output: ListFormat,
}

#[derive(Clone, Copy, ValueEnum)]
enum ListFormat {
    Text,
    Json,
}

impl Rules {
    pub fn run(self) -> Result<ExitCode> {
        let groups = [
            ("validate", validate::rules::ALL),
            ("diff", diff::rules::ALL),
            ("catalog", catalog::rules::ALL),
            ("accept", accept::rules::ALL),
        ];
        let row = |command: &str, rule: &Rule| {
            let weight = if rule.level == Level::Taste { "pedantic".to_owned() } else { rule.severity.to_string() };
            vec![command.into(), rule.id.into(), weight, rule.fix.into()]
        };
        let described = |rule: &&Rule| {
            let pedantic = rule.level == Level::Taste;
            json!({"rule": rule.id, "severity": rule.severity, "pedantic": pedantic, "fix": rule.fix})
        };
        match self.output {
            ListFormat::Text => {
                print(output::table(groups.iter().flat_map(|(command, rules)| rules.iter().map(|it| row(command, it)))))
            }
            ListFormat::Json => {
                let lists = groups.map(|(command, rules)| (command, rules.iter().map(described).collect::<Value>()));
                print(format_args!("{:#}", Value::from_iter(lists)))
            }
        }
    }
}
