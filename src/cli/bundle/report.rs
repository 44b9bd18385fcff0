//! Prints a command's result, as text or JSON.

use std::{fmt::Display, process::ExitCode};

use anyhow::Result;
use clap::{Args, ValueEnum};
use serde_json::Value;

use crate::{
    cli::output,
    olm::finding::{Findings, Severity},
};

#[derive(Args)]
pub struct OutputOptions {
    /// How to print the result
    #[arg(long, short, value_enum, default_value = "text", value_name = "FORMAT")]
    output: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

/// A command's result, in both formats.
pub struct Report {
    /// Decides the exit code.
    pub passed: bool,
    pub text: String,
    pub json: Value,
}

impl OutputOptions {
    pub fn report(&self, Report { passed, text, json }: Report) -> Result<ExitCode> {
        match self.output {
            Format::Text => print(text)?,
            Format::Json => print(format_args!("{json:#}"))?,
        };
        Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

pub fn print(result: impl Display) -> Result<ExitCode> {
    output::print(&format!("{}\n", result.to_string().trim_end()))?;
    Ok(ExitCode::SUCCESS)
}

pub fn tally(findings: &Findings) -> String {
    let count = |severity| match findings.count(severity) {
        1 => format!("1 {severity}"),
        count => format!("{count} {severity}s"),
    };
    format!("{}, {}", count(Severity::Error), count(Severity::Warning))
}
