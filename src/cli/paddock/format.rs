//! `-o`.

use serde_json::Value;

use crate::cli::output;
use crate::yaml;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    #[value(aliases = ["wide", "text"])]
    Table,
    Json,
    Yaml,
}

impl Format {
    /// Prints `data`, or for a person what `text` gives.
    pub fn print(self, data: &Value, text: impl FnOnce() -> String) -> std::io::Result<()> {
        output::print(&match self {
            Self::Table => text(),
            Self::Json => format!("{data:#}\n"),
            Self::Yaml => yaml::to_string(data),
        })
    }

    /// Prints records whole, or these of their fields as a table.
    pub fn print_records(self, records: Vec<Value>, columns: &[&str]) -> std::io::Result<()> {
        let cell = |value: &Value| match value {
            Value::Null => "-".to_owned(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        let heading = columns.iter().map(|column| column.to_uppercase()).collect();
        let rows = records.iter().map(|record| columns.iter().map(|column| cell(&record[column])).collect());
        let table = output::table(std::iter::once(heading).chain(rows));
        self.print(&records.into(), || table)
    }
}

/// Prints these fields of each record. A spreadsheet would run a cell that starts like a formula, so such a cell gets an
/// apostrophe before it.
pub fn print_csv(records: &[Value], columns: &[&str]) -> anyhow::Result<()> {
    let cell = |value: &Value| match value.as_str().unwrap_or_default() {
        text if text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']) => {
            format!("'{text}")
        }
        text => text.to_owned(),
    };
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(columns)?;
    for record in records {
        writer.write_record(columns.iter().map(|column| cell(&record[column])))?;
    }
    Ok(output::print(&String::from_utf8(writer.into_inner()?)?)?)
}
