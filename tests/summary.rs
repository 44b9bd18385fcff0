//! The summary that ends `make test`, with a script in cargo's place.

use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Output};

use testbed::{Scratch, repository};

fn run_with_cargo(script: &str) -> Output {
    let scratch = Scratch::default();
    let cargo = scratch.path("cargo");
    // A file that this process had open for writing could be inherited by another test's child, and refuse to run.
    let source = scratch.write("source", format!("#!/bin/sh\n{script}"));
    std::fs::set_permissions(&source, PermissionsExt::from_mode(0o755)).unwrap();
    assert!(Command::new("cp").args([&source, &cargo]).status().unwrap().success());
    let path = format!("{}:{}", scratch.path("").display(), std::env::var("PATH").unwrap());
    Command::new(repository().join("hack/test")).env("PATH", path).output().unwrap()
}

fn summary(output: &Output) -> &str {
    std::str::from_utf8(&output.stdout).unwrap().rsplit("\n\n").next().unwrap()
}

#[test]
fn each_test_is_counted_once_and_a_skipped_one_never_as_passed() {
    let output = run_with_cargo(
        r#"cat >>"$PADDOCK_TEST_REPORT" <<END
skipped two::needs needs opm on PATH
note: a stand-in was used
skipped two::needs needs crane on PATH
skipped two::needs needs crane on PATH
skipped then::fails needs opm on PATH
note: a stand-in was used
END
cat <<END
test real::pool ... ignored, needs an organization
test result: ok. 5 passed; 0 failed; 1 ignored; 0 measured; 0 filtered out; finished in 0.10s
failures:
    then::fails

test result: FAILED. 3 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.10s
END
exit 101"#,
    );
    let expected = "note: a stand-in was used\n\
                    skipped: real::pool needs an organization\n\
                    skipped: two::needs needs crane on PATH, needs opm on PATH\n\
                    7 passed, 1 failed, 2 skipped\n";
    assert_eq!((summary(&output), output.status.code()), (expected, Some(101)));
}

#[test]
fn a_binary_that_gives_no_result_is_a_failure() {
    let passes = "echo 'test result: ok. 5 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out'";
    let output = run_with_cargo(passes);
    assert_eq!((summary(&output), output.status.code()), ("5 passed, 0 failed, 0 skipped\n", Some(0)));
    let output = run_with_cargo(&format!("{passes}; exit 101"));
    assert!(summary(&output).ends_with("\n5 passed, 1 failed, 0 skipped\n") && !output.status.success());
}
