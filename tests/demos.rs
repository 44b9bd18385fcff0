//! The demos are the first thing that people run, so they must reach their ends.

use std::process::Command;

fn assert_shows(program: &str, parts: &[&str]) {
    let output = Command::new(testbed::built(program)).current_dir(testbed::repository()).output().unwrap();
    let (shown, errors) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success() && parts.iter().all(|part| shown.contains(part)), "{shown}{errors}");
}

#[test]
fn the_demo_runs_jobs_opens_a_refused_download_and_renders_a_valid_bundle() {
    assert_shows("demo", &["- azure-artifacts", "hello from the web", r#""job":"4""#, "0 errors, 0 warnings"]);
}

#[test]
fn the_federation_demo_halts_a_bad_image_and_undoes_it() {
    assert_shows("demo-kubefed", &["web rolled back"]);
}
