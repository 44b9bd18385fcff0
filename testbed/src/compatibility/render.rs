//! Snapshots of `paddock render`.

use std::path::PathBuf;
use std::process::Command;

use super::{AGENT_IMAGE, data, read, write};
use crate::{Scratch, built};

/// An input that has this line is rendered a second time, with the Builtin scaler in its place.
const KEDA: &str = "scaler: Keda";

/// One run of `paddock render`.
pub struct Case {
    /// The input's file name, without `.yaml`.
    pub input: String,
    pub variant: Variant,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Variant {
    AsWritten,
    Builtin,
    Egress,
}

/// The cases of every file in `tests/data/render/inputs`.
pub fn cases() -> Vec<Case> {
    let entries = std::fs::read_dir(data("render/inputs")).expect("the inputs can be listed");
    let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    files.sort();
    let mut cases = Vec::new();
    for file in files {
        let input = file.file_stem().unwrap().to_string_lossy();
        let second = if read(&file).contains(KEDA) { Variant::Builtin } else { Variant::Egress };
        cases.extend([Variant::AsWritten, second].map(|variant| Case { input: input.to_string(), variant }));
    }
    cases
}

impl Case {
    pub fn manifests(&self) -> String {
        let written = read(&data(&format!("render/inputs/{}.yaml", self.input)));
        if self.variant == Variant::Builtin { written.replace(KEDA, "scaler: Builtin") } else { written }
    }

    pub fn snapshot(&self) -> PathBuf {
        let variant = match self.variant {
            Variant::AsWritten => "",
            Variant::Builtin => ".builtin",
            Variant::Egress => ".egress",
        };
        data(&format!("render/snapshots/{}{variant}.txt", self.input))
    }

    /// Runs it, and gives the command, the exit code and both outputs.
    pub fn transcript(&self) -> String {
        let (scratch, file) = (Scratch::default(), format!("{}.yaml", self.input));
        scratch.write(&file, self.manifests());
        let mut arguments = vec!["render", "-f", &file];
        arguments.extend((self.variant == Variant::Egress).then_some("--egress"));
        let mut command = Command::new(built("paddock"));
        command.env_clear().env("RELATED_IMAGE_AGENT", AGENT_IMAGE).current_dir(scratch.path(""));
        let output = command.args(&arguments).output().expect("paddock runs");
        format!(
            "$ paddock {}\n=== exit code {}\n=== standard error\n{}=== standard output\n{}",
            arguments.join(" "),
            output.status.code().expect("no signal ends paddock"),
            String::from_utf8(output.stderr).expect("paddock prints UTF-8"),
            String::from_utf8(output.stdout).expect("paddock prints UTF-8"),
        )
    }
}

pub fn record() {
    cases().iter().for_each(|case| write(&case.snapshot(), &case.transcript()));
}
