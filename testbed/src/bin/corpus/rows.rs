//! The rows of the table.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Instant;

use rayon::prelude::*;
use serde_json::Value;
use testbed::Scratch;
use testbed::olm::{csv_differences, probes};

use crate::checkout::{Package, children};

/// The one error that opm and operator-sdk miss by design: like OLM, they read only a file's first document.
const SILENT_LOSS: &str = "second-document";

pub struct Run {
    pub packages: Vec<Package>,
    pub ours: PathBuf,
    pub opm: Option<PathBuf>,
    pub sdk: Option<PathBuf>,
    pub scratch: Scratch,
}

pub struct Row {
    pub subject: &'static str,
    pub ours: String,
    pub peer: String,
    /// The cases that count as failures or differences in this row.
    pub cases: Vec<String>,
}

fn row(subject: &'static str, ours: String, peer: Option<String>, cases: Vec<String>) -> Row {
    Row { subject, ours, peer: peer.unwrap_or_default(), cases }
}

fn json(output: &Output) -> Value {
    serde_json::from_slice(&output.stdout).unwrap_or_default()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn error_rules(report: &Value) -> BTreeSet<&str> {
    items(&report["findings"]).filter(|it| it["severity"] == "error").filter_map(|it| it["rule"].as_str()).collect()
}

fn complaint(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr)
        .lines()
        .filter(|line| !line.contains("warning"))
        .take(2)
        .collect::<Vec<_>>()
        .join(" ")
}

impl Run {
    pub fn bundles(&self) -> Vec<&PathBuf> {
        self.packages.iter().flat_map(|package| &package.bundles).collect()
    }

    fn run(&self, program: &Path, words: &str, paths: impl IntoIterator<Item: AsRef<OsStr>>) -> Output {
        let mut command = Command::new(program);
        command
            .args(words.split(' '))
            .args(paths)
            .current_dir(self.scratch.path(""))
            .output()
            .expect("the program runs")
    }

    /// Whether `program` succeeds, if it is there.
    fn passes(&self, program: &Option<PathBuf>, words: &str, path: impl AsRef<OsStr>) -> Option<bool> {
        program.as_ref().map(|program| self.run(program, words, [path]).status.success())
    }

    pub fn catalog_add(&self) -> Vec<Row> {
        let add = |Package { name, bundles }: &Package| {
            let command = format!("catalog add catalogs/{name} --image example.com/{{package}}:v{{version}}");
            let as_declared = self.run(&self.ours, &command, bundles);
            let works = as_declared.status.success()
                || self.run(&self.ours, &format!("{command} --edges semver"), bundles).status.success();
            let refusal = (!as_declared.status.success()).then(|| format!("{name}: {}", complaint(&as_declared)));
            (works, refusal, works && self.passes(&self.opm, "validate", format!("catalogs/{name}")) == Some(true))
        };
        let outcomes: Vec<(bool, Option<String>, bool)> = self.packages.par_iter().map(add).collect();
        let working = outcomes.iter().filter(|(works, ..)| *works).count();
        let by_version = outcomes.iter().filter(|(works, refusal, _)| *works && refusal.is_some()).count();
        let valid = outcomes.iter().filter(|(.., is_valid)| *is_valid).count();
        vec![row(
            "`catalog add` of a package's releases",
            format!("{working} of {} work, {by_version} of them only with `--edges semver`", outcomes.len()),
            self.opm.as_ref().map(|_| format!("`opm validate` accepts {valid} of these catalogs")),
            outcomes.into_iter().filter_map(|(_, refusal, _)| refusal).collect(),
        )]
    }

    pub fn diff(&self) -> Vec<Row> {
        let upgrades: Vec<&[PathBuf]> = self.packages.iter().flat_map(|package| package.bundles.windows(2)).collect();
        let reports: Vec<Value> =
            upgrades.par_iter().map(|pair| json(&self.run(&self.ours, "diff -o json", *pair))).collect();
        let edgeless = reports.iter().filter(|report| error_rules(report) == BTreeSet::from(["edge-missing"]));
        let cases: Vec<String> = edgeless.map(|report| format!("{} to {}", report["from"], report["to"])).collect();
        let not_safe = reports.iter().filter(|report| report["safe"] != true).count();
        let ours = format!("{not_safe} of {} unsafe, {} only for a missing edge", reports.len(), cases.len());
        vec![row("`diff` of published upgrades", ours, None, cases)]
    }

    pub fn validate(&self) -> Vec<Row> {
        let (bundles, started) = (self.bundles(), Instant::now());
        let report = json(&self.run(&self.ours, "validate -o json", &bundles));
        let seconds = started.elapsed().as_secs_f64();
        let reports: Vec<&Value> = if bundles.len() == 1 { vec![&report] } else { items(&report["bundles"]).collect() };
        let warnings =
            reports.iter().flat_map(|it| items(&it["findings"])).filter(|it| it["severity"] == "warning").count();

        // operator-sdk takes one bundle, so its runs share the cores as ours do.
        let started = Instant::now();
        let judge = |sdk: &PathBuf| {
            bundles.par_iter().map(|it| json(&self.run(sdk, "bundle validate -o json-alpha1", [it]))).collect()
        };
        let theirs: Option<Vec<Value>> = self.sdk.as_ref().map(judge);
        let their_seconds = started.elapsed().as_secs_f64();
        let their_warnings = |all: &Vec<Value>| {
            all.iter().flat_map(|it| items(&it["outputs"])).filter(|it| it["type"] == "warning").count()
        };
        let mut rows = self.errors(&bundles, &reports, theirs.as_deref());
        rows.extend([
            row(
                "`validate`, warnings shown",
                warnings.to_string(),
                theirs.as_ref().map(|all| format!("operator-sdk: {}", their_warnings(all))),
                Vec::new(),
            ),
            row(
                "`validate`, time for all",
                format!("{seconds:.1} s"),
                theirs.map(|_| {
                    format!("operator-sdk: {their_seconds:.0} s, {:.0} times as long", their_seconds / seconds)
                }),
                Vec::new(),
            ),
        ]);
        rows
    }

    fn errors(&self, bundles: &[&PathBuf], ours: &[&Value], theirs: Option<&[Value]>) -> Vec<Row> {
        let failing = bundles.iter().zip(ours).filter(|(_, report)| report["valid"] != true);
        let mut rows =
            vec![row("`validate`, bundles with errors", failing.clone().count().to_string(), None, Vec::new())];
        let (Some(theirs), Some(opm)) = (theirs, &self.opm) else { return rows };
        let describe =
            |(bundle, report): (&&PathBuf, &&Value)| format!("{} {:?}", bundle.display(), error_rules(report));
        let suite = "bundle validate --select-optional suite=operatorframework";
        let disputed = failing
            .filter(|(bundle, _)| self.passes(&self.sdk, suite, bundle) == Some(true) && self.opm_takes(opm, bundle));
        let (silent, wrong): (Vec<_>, Vec<_>) =
            disputed.partition(|(_, report)| error_rules(report) == BTreeSet::from([SILENT_LOSS]));
        let note = format!("{} more lose a file's second document, which neither peer reports", silent.len());
        rows.push(row(
            "`validate`, false errors",
            wrong.len().to_string(),
            Some(note),
            wrong.into_iter().map(describe).collect(),
        ));
        let missed = bundles
            .iter()
            .zip(ours)
            .zip(theirs)
            .filter(|((_, ours), theirs)| ours["valid"] == true && theirs["passed"] != true);
        let first_error = |report: &Value| {
            items(&report["outputs"]).find(|it| it["type"] == "error").map(|it| it["message"].to_string())
        };
        let cases: Vec<String> = missed
            .map(|((bundle, _), theirs)| format!("{} {}", bundle.display(), first_error(theirs).unwrap_or_default()))
            .collect();
        rows.push(row("`validate`, passed where operator-sdk fails", cases.len().to_string(), None, cases));
        rows
    }

    /// Whether opm renders a bundle, and accepts a catalog of that bundle alone with its skip range.
    fn opm_takes(&self, opm: &Path, bundle: &Path) -> bool {
        let blob = json(&self.run(opm, "render", [bundle]));
        let (package, range) = (&blob["package"], &csv_of(bundle)["metadata"]["annotations"]["olm.skipRange"]);
        let others = [
            serde_json::json!({"schema": "olm.package", "name": package, "defaultChannel": "only"}),
            serde_json::json!({"schema": "olm.channel", "package": package, "name": "only", "entries": [{"name": blob["name"], "skipRange": range}]}),
        ];
        fs::create_dir_all(self.scratch.path("alone")).expect("the scratch folder can be written");
        self.scratch.write("alone/catalog.json", format!("{blob}\n{}\n{}\n", others[0], others[1]));
        self.run(opm, "validate", ["alone"]).status.success()
    }

    pub fn probes(&self) -> Vec<Row> {
        let (probes, mut cases) = (probes(), Vec::new());
        fs::create_dir_all(self.scratch.path("probe")).expect("the scratch folder can be written");
        for probe in &probes {
            self.scratch.write("probe/catalog.yaml", &probe.catalog);
            let wanted = self.passes(&self.opm, "validate", "probe").unwrap_or(probe.breaks.is_none());
            if self.run(&self.ours, "catalog check", ["probe"]).status.success() != wanted {
                cases.push(probe.name.clone());
            }
        }
        let judge = if self.opm.is_some() { "`opm validate`" } else { "opm's verdicts as recorded" };
        let ours = format!("{} of {} get a different verdict", cases.len(), probes.len());
        vec![row("Small catalogs that probe opm's rules", ours, Some(judge.to_owned()), cases)]
    }

    pub fn round_trip(&self) -> Vec<Row> {
        let newest = self.packages.par_iter().filter_map(|package| Some((&package.name, package.bundles.last()?)));
        let failure =
            |(name, bundle): (&String, &PathBuf)| Some(format!("{name}: {}", self.remake(name, bundle).err()?));
        let cases: Vec<String> = newest.filter_map(failure).collect();
        let ours = format!("{} of {} differ only as listed", self.packages.len() - cases.len(), self.packages.len());
        vec![row("`init` and `generate` of each newest bundle", ours, None, cases)]
    }

    fn remake(&self, name: &str, bundle: &Path) -> Result<(), String> {
        let succeeded = |output: Output| if output.status.success() { Ok(output) } else { Err(complaint(&output)) };
        let init = format!("init --out remade/{name}/package.yaml --manifests remade/{name}/config");
        let advice = String::from_utf8_lossy(&succeeded(self.run(&self.ours, &init, [bundle]))?.stdout).into_owned();
        let flags = advice.split_once("paddock-bundle ").and_then(|(_, command)| command.split_once(" --out "));
        let (generate, out) =
            (flags.ok_or("init names no command")?.0.replace('\'', ""), format!("remade/{name}/bundle"));
        succeeded(self.run(&self.ours, &generate, ["--out", &out]))?;
        match &csv_differences(&csv_of(bundle), &csv_of(&self.scratch.path(&out)))[..] {
            [] => Ok(()),
            [first, rest @ ..] => Err(format!("{first} differs, and {} more", rest.len())),
        }
    }
}

fn csv_of(bundle: &Path) -> Value {
    let texts = children(&bundle.join("manifests")).unwrap_or_default().into_iter().flat_map(fs::read_to_string);
    let candidates = texts.filter(|text| text.contains("ClusterServiceVersion"));
    let mut objects = candidates.filter_map(|text| serde_yaml::from_str::<Value>(&text).ok());
    objects.find(|object| object["kind"] == "ClusterServiceVersion").unwrap_or_default()
}
