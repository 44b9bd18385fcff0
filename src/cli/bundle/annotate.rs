//! Prints findings in the formats that annotate the lines of a pull request.

use std::{collections::BTreeMap, env, path::Path};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::review::Review;
use crate::olm::finding::{Finding, Findings};

const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// Returns a file's path relative to the checkout in GitHub Actions, and relative to the current folder elsewhere.
fn in_repository(file: &str) -> String {
    let top = env::var_os("GITHUB_WORKSPACE").unwrap_or(".".into());
    let relative = || {
        Some(Path::new(file).canonicalize().ok()?.strip_prefix(Path::new(&top).canonicalize().ok()?).ok()?.to_owned())
    };
    relative().map_or_else(|| file.to_owned(), |path| path.display().to_string())
}

pub fn github(findings: &Findings, summary: &str) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let command = |finding: &Finding| {
        let (rule, file) = (finding.rule, property(&in_repository(&finding.location.file)));
        let line = finding.location.line.map(|line| format!(",line={line}")).unwrap_or_default();
        let message = format!("{}\nfix: {}\npath: {}", finding.message_with_count(), rule.fix, finding.path);
        format!("::{} file={file}{line},title={}::{}\n", rule.severity, rule.id, data(&message))
    };
    // A name from a bundle must not be able to inject a workflow command.
    let defused = summary
        .lines()
        .map(|line| format!("{}\n", line.replace("::", ": :").replace("##[", "## [").replace('\r', " ")));
    findings.0.iter().map(command).chain(defused).collect()
}

pub fn sarif(review: &Review) -> Value {
    let mut results: Vec<Value> = review.findings.0.iter().map(result).collect();
    for accepted in &review.accepted {
        let mut suppressed = result(&accepted.finding);
        suppressed["suppressions"] = json!([{"kind": "external", "justification": accepted.reason}]);
        results.push(suppressed);
    }
    let all = review.findings.0.iter().chain(review.accepted.iter().map(|accepted| &accepted.finding));
    let rules: BTreeMap<&str, Value> = all
        .map(|Finding { rule, .. }| {
            let described = json!({
                "id": rule.id,
                "shortDescription": {"text": rule.id},
                "help": {"text": rule.fix},
                "defaultConfiguration": {"level": rule.severity},
            });
            (rule.id, described)
        })
        .collect();
    let driver = json!({
        "name": "paddock-bundle",
        "version": env!("CARGO_PKG_VERSION"),
        "rules": Vec::from_iter(rules.values()),
    });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": results}],
    })
}

fn result(finding: &Finding) -> Value {
    let related = |(index, repeat): (usize, &Finding)| {
        let place = physical_location(repeat);
        json!({"id": index, "physicalLocation": place, "message": {"text": repeat.message}})
    };
    json!({
        "ruleId": finding.rule.id,
        "level": finding.rule.severity,
        "message": {"text": format!("{}. {}", finding.message_with_count(), finding.rule.fix)},
        "locations": [{"physicalLocation": physical_location(finding), "logicalLocations": [{"name": finding.path}]}],
        "relatedLocations": finding.repeats.iter().enumerate().map(related).collect::<Value>(),
    })
}

fn physical_location(finding: &Finding) -> Value {
    let uri = utf8_percent_encode(&in_repository(&finding.location.file), ESCAPED_IN_PATHS).to_string();
    json!({"artifactLocation": {"uri": uri}, "region": {"startLine": finding.location.line.unwrap_or(1)}})
}
