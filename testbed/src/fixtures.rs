//! Other projects' files and programs, which are kept outside this repository, and the record of tests that lack them.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

/// Names the file in which `hack/test` collects the skips and notes of all test binaries.
const REPORT_VARIABLE: &str = "PADDOCK_TEST_REPORT";

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the testbed is inside the repository")
}

/// A file or folder under `PADDOCK_FIXTURES`, or else under `../shared/fixtures`. `None` means that there are no
/// fixtures at all; one that is missing among the others is a failure.
pub(crate) fn fixture_if_present(name: &str) -> Option<PathBuf> {
    let root =
        std::env::var_os("PADDOCK_FIXTURES").map_or_else(|| repository().join("../shared/fixtures"), PathBuf::from);
    let path = root.is_dir().then(|| root.join(name))?;
    assert!(path.exists(), "the fixture {name} is missing from {}", root.display());
    Some(path)
}

/// Like `fixture_if_present`, and counts the test as skipped if there are no fixtures.
pub fn fixture(name: &str) -> Option<PathBuf> {
    fixture_if_present(name).or_else(|| skipped(&format!("the fixture {name}")))
}

/// Another project's program on PATH. Counts the test as skipped if it is absent.
pub fn peer(name: &str) -> Option<PathBuf> {
    crate::find_program(name).or_else(|| skipped(&format!("{name} on PATH")))
}

/// Counts the test as skipped, for want of `need`. The test harness names each test's thread after the test.
pub fn skip(need: &str) {
    let thread = std::thread::current();
    report(&format!("skipped {} needs {need}\n", thread.name().expect("a test skips on its own thread")));
}

fn skipped(need: &str) -> Option<PathBuf> {
    skip(need);
    None
}

/// Something that whoever reads the result of the tests should know. The summary shows each note once.
pub(crate) fn note(text: &str) {
    report(&format!("note: {text}\n"));
}

/// One write for each line keeps those of parallel tests apart. `eprintln!` would not do, because the harness hides
/// what a passing test prints.
fn report(line: &str) {
    let written = match std::env::var_os(REPORT_VARIABLE) {
        Some(file) => File::options().append(true).open(file).and_then(|mut file| file.write_all(line.as_bytes())),
        None => std::io::stderr().write_all(line.as_bytes()),
    };
    written.expect("the report can be written");
}
