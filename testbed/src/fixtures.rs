//! Other projects' files, which are kept outside this repository.

use std::io::Write;
use std::path::{Path, PathBuf};

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the testbed is inside the repository")
}

/// A file or folder under `PADDOCK_FIXTURES`, or else under `../shared/fixtures`.
pub fn fixture_if_present(name: &str) -> Option<PathBuf> {
    let root =
        std::env::var_os("PADDOCK_FIXTURES").map_or_else(|| repository().join("../shared/fixtures"), PathBuf::from);
    Some(root.join(name)).filter(|path| path.exists())
}

/// Like `fixture_if_present`, and says that the test is skipped if it is absent.
pub fn fixture(name: &str) -> Option<PathBuf> {
    fixture_if_present(name).or_else(|| skip(&format!("the fixture {name}")))
}

/// Another project's program on PATH. Says that the test is skipped if it is absent.
pub fn peer(name: &str) -> Option<PathBuf> {
    crate::find_program(name).or_else(|| skip(&format!("{name} on PATH")))
}

fn skip(need: &str) -> Option<PathBuf> {
    // Written directly, because the harness hides what a passing test prints.
    let _ =
        writeln!(std::io::stderr(), "SKIPPED {}: it needs {need}", std::thread::current().name().unwrap_or("a test"));
    None
}
