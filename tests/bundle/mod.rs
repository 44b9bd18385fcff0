//! `paddock-bundle`, run on a small operator that is not ours.

mod accept;
mod api_server;
mod catalog;
mod catalog_upkeep;
mod diff;
mod edges;
mod generate;
mod generate_faults;
mod image;
mod init;
mod input;
mod odd_registry;
mod ours;
mod peers;
mod pin;
mod real_olm;
mod reports;
mod validate;

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use serde_json::Value;
use testbed::{Scratch, parse_yaml};

const CSV: &str = "bundle/manifests/widget.clusterserviceversion.yaml";
const CRD: &str = "bundle/manifests/widgets.example.com.crd.yaml";
const ANNOTATIONS: &str = "bundle/metadata/annotations.yaml";
const OPERATOR: &str = "config/operator.yaml";
/// The schema of `spec`, as a pointer into the CRD.
const SPEC: &str = "/spec/versions/0/schema/openAPIV3Schema/properties/spec";
const PACKAGE: &str = "package.yaml";

/// A folder with the widget operator's package file and manifests, in which commands run.
struct Project(Scratch);

impl Project {
    fn new() -> Self {
        let project = Self(Scratch::default());
        project.write(PACKAGE, include_str!("widget/package.yaml"));
        project.write("icon.svg", include_str!("widget/icon.svg"));
        project.write(OPERATOR, include_str!("widget/operator.yaml"));
        project
    }

    fn with_bundle() -> Self {
        let project = Self::new();
        project.generate("").succeeds();
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    fn yaml(&self, name: &str) -> Value {
        parse_yaml(&self.read(name)).remove(0)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        self.0.write(name, contents);
    }

    fn append(&self, name: &str, text: &str) {
        self.write(name, self.read(name) + text);
    }

    fn replace(&self, name: &str, old: &str, new: &str) {
        assert!(self.read(name).contains(old), "{name} has no {old:?}");
        self.write(name, self.read(name).replacen(old, new, 1));
    }

    /// Sets the field at a JSON pointer to some YAML; `null` removes it.
    fn set(&self, name: &str, pointer: &str, yaml: &str) {
        let (mut document, value) = (self.yaml(name), serde_yaml::from_str::<Value>(yaml).unwrap());
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        match document.pointer_mut(parent).unwrap_or_else(|| panic!("{name} has no {parent}")) {
            Value::Array(items) if key == "-" => items.push(value),
            Value::Object(fields) if value.is_null() => drop(fields.remove(key).expect("a field to remove")),
            parent => parent[key] = value,
        }
        self.write(name, format!("{document:#}"));
    }

    /// `file:line` of the first line that holds `text`.
    fn place(&self, name: &str, text: &str) -> String {
        format!("{name}:{}", 1 + self.read(name).lines().position(|line| line.contains(text)).unwrap())
    }

    /// A command that sees no login, cluster or proxy of this machine.
    fn command(&self, program: impl AsRef<Path>, arguments: &str) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(shell_words::split(arguments).unwrap()).current_dir(self.path("")).stdin(Stdio::null());
        command.env_clear().env("HOME", self.path("home")).env("PATH", self.path("bin"));
        command
    }

    fn tool(&self, arguments: &str) -> Command {
        self.command(env!("CARGO_BIN_EXE_paddock-bundle"), arguments)
    }

    fn run(&self, arguments: &str) -> Outcome {
        Outcome::of(&mut self.tool(arguments))
    }

    fn generate(&self, flags: &str) -> Outcome {
        self.release("1.0.0", "bundle", flags)
    }

    fn release(&self, version: &str, out: &str, flags: &str) -> Outcome {
        self.run(&format!("generate --package {PACKAGE} --manifests config --version {version} --out {out} {flags}"))
    }

    /// Every file below a folder.
    fn files(&self, folder: &str) -> BTreeMap<PathBuf, Vec<u8>> {
        let (root, mut files) = (self.path(folder), BTreeMap::new());
        let mut pending = vec![root.clone()];
        while let Some(path) = pending.pop() {
            match fs::read_dir(&path) {
                Ok(entries) => pending.extend(entries.map(|entry| entry.unwrap().path())),
                Err(_) => drop(files.insert(path.strip_prefix(&root).unwrap().to_owned(), fs::read(&path).unwrap())),
            }
        }
        files
    }

    /// The ids of a command's rules, each with whether it is an error.
    fn rules(&self, command: &str) -> BTreeMap<String, bool> {
        let all = self.run("rules --output json").json();
        let rule = |rule: &Value| (rule["rule"].as_str().unwrap().to_owned(), rule["severity"] == "error");
        all[command].as_array().unwrap().iter().map(rule).collect()
    }
}

#[derive(Debug)]
struct Outcome {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Outcome {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    fn succeeds(self) -> Self {
        assert_eq!(self.code, Some(0), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    fn fails(self) -> Self {
        assert_eq!(self.code, Some(1), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{self:?}"))
    }

    /// The rule of each finding in a JSON report.
    fn findings(&self) -> Vec<String> {
        self.json()["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|found| found["rule"].as_str().unwrap().to_owned())
            .collect()
    }
}

#[test]
fn every_command_has_help_with_an_example_and_wrong_usage_gives_2() {
    let project = Project::new();
    let commands = "init,generate,validate,diff,build,push,catalog,catalog add,catalog render,catalog remove,\
                    catalog promote,catalog deprecate,catalog graph,catalog check,catalog build,\
                    community,templates,rules,completions,";
    for command in commands.split(',') {
        project.run(&format!("{command} --help")).succeeds().says("Example");
    }
    project.run("completions bash").succeeds().says("--plain-http");
    assert_eq!(project.release("1.10", "bundle", "").code, Some(2));
    assert_eq!(project.generate("--skip-range ^1.0.0").code, Some(2));
}
