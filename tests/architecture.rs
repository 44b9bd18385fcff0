//! Imports point one way.

use std::path::{Path, PathBuf};

use testbed::repository;

/// Each top-level module, with the others that it may use.
const MAY_IMPORT: [(&str, &str); 10] = [
    ("fuzz", "olm controllers azure api yaml"),
    ("cli", "install olm controllers runtime azure api yaml tls"),
    ("install", "controllers runtime api yaml"),
    ("olm", "api yaml tls"),
    ("controllers", "runtime azure api yaml tls"),
    ("runtime", "api tls"),
    ("azure", "tls"),
    ("api", ""),
    ("yaml", ""),
    ("tls", ""),
];

fn rust_files(path: &Path) -> Vec<PathBuf> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| rust_files(&entry.unwrap().path())).collect(),
        Err(_) => path.extension().filter(|ending| *ending == "rs").map(|_| path.to_owned()).into_iter().collect(),
    }
}

/// The first step of each path that follows `prefix`, with `{a, b::{c}}` opened.
fn steps_after<'a>(source: &'a str, prefix: &str) -> Vec<&'a str> {
    let word = |text: &'a str| {
        text.trim_start().split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap()
    };
    let mut steps = Vec::new();
    for rest in source.split(prefix).skip(1) {
        steps.push(word(rest));
        let mut depth = 0;
        for (at, letter) in rest.char_indices() {
            depth += i32::from(letter == '{') - i32::from(letter == '}');
            match (depth, letter) {
                (..=0, _) => break,
                (1, '{' | ',') => steps.push(word(&rest[at + 1..])),
                _ => {}
            }
        }
    }
    steps.into_iter().filter(|step| !step.is_empty()).collect()
}

#[test]
fn imports_point_one_way_and_no_controller_imports_another() {
    assert_eq!(steps_after("use crate::{api::{a, b}, olm};\ncrate::cli::x()", "crate::"), ["api", "olm", "cli"]);
    let root = repository().join("src");
    for file in rust_files(&root) {
        let parts: Vec<_> =
            file.strip_prefix(&root).unwrap().iter().map(|it| it.to_str().unwrap().trim_end_matches(".rs")).collect();
        if ["bin", "lib"].contains(&parts[0]) {
            continue;
        }
        let (_, allowed) =
            MAY_IMPORT.iter().find(|(module, _)| *module == parts[0]).expect("each module has its place");
        let source = std::fs::read_to_string(&file).unwrap();
        for import in steps_after(&source, "crate::") {
            assert!(
                import == parts[0] || allowed.split(' ').any(|it| it == import),
                "{} imports {import}",
                file.display()
            );
        }
        if parts[0] == "controllers" && parts[1] != "mod" {
            let others = steps_after(&source, "controllers::").into_iter().filter(|other| *other != parts[1]);
            assert_eq!(others.collect::<Vec<_>>(), [""; 0], "{}", file.display());
        }
    }
}
