//! What paddock makes of a target is the same, byte for byte, as in the snapshots.

use std::collections::BTreeSet;
use std::path::Path;

use testbed::compatibility::{data, render, revisions};

/// If `actual` is not what `snapshot` holds, keeps it in the build folder and gives the command that shows how.
fn diff_command(snapshot: &Path, actual: &str) -> Option<String> {
    if std::fs::read(snapshot).is_ok_and(|expected| expected == actual.as_bytes()) {
        return None;
    }
    let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(snapshot.file_name().unwrap());
    std::fs::write(&kept, actual).unwrap();
    Some(format!("diff -uN {} {}", snapshot.display(), kept.display()))
}

#[test]
fn render_prints_what_the_snapshots_hold() {
    let cases = render::cases();
    let commands: Vec<_> = cases.iter().filter_map(|case| diff_command(&case.snapshot(), &case.transcript())).collect();
    assert!(commands.is_empty(), "the output has changed; see how with\n{}", commands.join("\n"));

    let files = std::fs::read_dir(data("render/snapshots")).unwrap().map(|entry| entry.unwrap().path());
    let checked: BTreeSet<_> = cases.iter().map(render::Case::snapshot).collect();
    let unchecked: Vec<_> = files.filter(|file| !checked.contains(file)).collect();
    assert!(unchecked.is_empty(), "these snapshots have no input: {unchecked:?}");
}

#[tokio::test]
async fn builtin_pods_get_the_recorded_revisions() {
    if let Some(command) = diff_command(&revisions::snapshot(), &revisions::observe().await) {
        panic!("revisions have changed, so an upgrade would replace agents; see which with\n{command}");
    }
}
