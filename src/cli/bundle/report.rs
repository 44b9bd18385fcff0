//! Prints a command's result in the format that was asked for.

use std::{fmt::Display, process::ExitCode};

use anyhow::Result;
use clap::{Args, ValueEnum};
use serde_json::Value;

use super::{annotate, review::Review};
use crate::cli::output;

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
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// GitHub Actions workflow commands, which annotate a pull request
    Github,
}

pub struct Report {
    pub review: Review,
    /// `text` is the whole text output, and `summary` is that output without the findings.
    pub text: String,
    pub summary: String,
    pub json: Value,
}

impl Report {
    /// A report whose text is its findings, and then `summary`.
    pub fn new(review: Review, summary: String, mut json: Value) -> Self {
        json["findings"] = serde_json::json!(review.findings);
        json["accepted"] = serde_json::json!(review.accepted);
        Self { text: format!("{}{summary}", review.findings), review, summary, json }
    }
}

impl OutputOptions {
    pub fn report(&self, Report { review, text, summary, json }: Report) -> Result<ExitCode> {
        match self.output {
            Format::Text => print(text)?,
            Format::Json => print(format_args!("{json:#}"))?,
            Format::Sarif => print(format_args!("{:#}", annotate::sarif(&review)))?,
            Format::Github => print(annotate::github(&review.findings, &summary))?,
        };
        Ok(if review.passed() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

pub fn print(result: impl Display) -> Result<ExitCode> {
    output::print(&format!("{}\n", result.to_string().trim_end()))?;
    Ok(ExitCode::SUCCESS)
}
