//! Results go to standard output, and all else to standard error.

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

/// Prints `text`. A reader that has seen enough, such as `head`, is no error.
pub fn print(text: &str) -> std::io::Result<()> {
    match std::io::stdout().lock().write_all(text.as_bytes()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

/// Lines of cells, in aligned columns.
pub fn table(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut columns = tabwriter::TabWriter::new(Vec::new()).padding(3);
    for row in rows {
        let cells: Vec<_> = row.iter().map(|cell| cell.replace(char::is_control, " ")).collect();
        // Writing to memory cannot fail.
        let _ = writeln!(columns, "{}", cells.join("\t"));
    }
    let text = String::from_utf8_lossy(&columns.into_inner().unwrap_or_default()).into_owned();
    text.lines().map(|line| format!("{}\n", line.trim_end())).collect()
}

/// Reports a failure with its causes, as exit code 1.
pub fn exit(result: anyhow::Result<ExitCode>) -> ExitCode {
    result.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
