//! libFuzzer on the target that `FUZZ_TARGET` names. The targets are in paddock's `src/fuzz.rs`.

#![no_main]

use std::sync::LazyLock;

use paddock::fuzz::{TARGETS, Target};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let wanted = std::env::var("FUZZ_TARGET").unwrap_or_default();
    let found = TARGETS.into_iter().find(|(name, _)| *name == wanted);
    found.unwrap_or_else(|| panic!("FUZZ_TARGET must be one of {:?}", TARGETS.map(|(name, _)| name))).1
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    TARGET(input);
});
