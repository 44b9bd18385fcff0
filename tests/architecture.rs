//! Imports point one way: between top-level modules, between controllers, and between files.

mod imports;
mod modules;

use std::collections::BTreeSet;

use imports::Import;
use testbed::{Scratch, repository};

/// Each top-level module, with the modules and items of ours that it may use.
const MAY_IMPORT: &[(&str, &str)] = &[
    ("fuzz", "olm controllers gateway fence azure api yaml"),
    ("cli", "install olm controllers gateway dns fence runtime azure api yaml tls"),
    ("install", "controllers fence::policy_keys runtime api yaml"),
    ("olm", "api yaml tls"),
    ("controllers", "gateway scaler dns fence runtime azure api yaml tls"),
    ("gateway", "dns fence runtime api::connection_report"),
    ("dns", "fence"),
    ("scaler", "runtime azure api::names api::items"),
    ("fence", "api::names"),
    ("runtime", "api tls"),
    ("azure", "tls"),
    ("api", ""),
    ("yaml", ""),
    ("tls", ""),
];

/// What every controller may import of the module `controllers`.
const SHARED_BY_CONTROLLERS: [&str; 3] = ["declaration", "operator_pod", "settings"];

/// Whether `item` is `path` or lies below it.
fn is_within(item: &str, path: &str) -> bool {
    item.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
}

/// The rule that an import breaks, if any.
fn broken_rule(import: &Import) -> Option<&'static str> {
    let Import { file, item, defined_in, .. } = import;
    let mut folders = file.trim_end_matches(".rs").split('/');
    let (top, second) = (folders.next()?, folders.next());
    if defined_in.is_none() {
        let does_io = is_within(item, "tokio") || is_within(item, "kube") && !is_within(item, "kube::core");
        return (top == "fence" && does_io).then_some("the fence does no I/O");
    }
    let Some((_, allowed)) = MAY_IMPORT.iter().find(|(module, _)| *module == top) else {
        return Some("its module has no row in MAY_IMPORT");
    };
    if !allowed.split_whitespace().chain([top]).any(|path| is_within(item, path)) {
        return Some("MAY_IMPORT does not allow it");
    }
    let controller = second.filter(|name| top == "controllers" && *name != "mod")?;
    let mut open_to_it = SHARED_BY_CONTROLLERS.into_iter().chain([controller]);
    (is_within(item, "controllers") && !open_to_it.any(|module| is_within(item, &format!("controllers::{module}"))))
        .then_some("no controller imports another")
}

fn wrong_directions(imports: &BTreeSet<Import>) -> Vec<String> {
    let describe = |import: &Import| Some(format!("{} imports {}: {}", import.file, import.item, broken_rule(import)?));
    imports.iter().filter_map(describe).collect()
}

fn our_imports() -> BTreeSet<Import> {
    let imports = imports::of_crate(&repository().join("src"));
    assert!(imports.iter().any(|import| import.file.starts_with("cli/") && is_within(&import.item, "olm")));
    imports
}

#[test]
fn imports_point_one_way_and_no_controller_imports_another() {
    let wrong = wrong_directions(&our_imports());
    assert!(wrong.is_empty(), "these imports point the wrong way:\n{}", wrong.join("\n"));
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let chains: Vec<_> = imports::circles(&our_imports()).iter().map(ToString::to_string).collect();
    assert!(chains.is_empty(), "these files in src/ import each other in a circle:\n{}", chains.join("\n"));
}

/// The imports of a made-up crate. Each line of `files` is a file's path, a colon, and its code.
fn imports_of(files: &str) -> BTreeSet<Import> {
    let scratch = Scratch::default();
    for (file, code) in files.lines().filter_map(|line| line.trim().split_once(": ")) {
        std::fs::create_dir_all(scratch.path(file).parent().unwrap()).unwrap();
        scratch.write(file, code);
    }
    imports::of_crate(&scratch.path(""))
}

fn circles_in(files: &str) -> Vec<String> {
    imports::circles(&imports_of(files)).iter().map(ToString::to_string).collect()
}

#[test]
fn a_circle_is_followed_through_re_exports_renames_and_inline_paths() {
    let files = "
        lib.rs: mod a; mod b; mod c;
        a.rs: use crate::{b::{Renamed as Other}}; pub struct A;
        b/mod.rs: mod inner; pub use self::inner::B as Renamed;
        b/inner.rs: use crate::c; pub struct B; fn f() { c::make(); }
        c.rs: pub fn make() { super::a::A::new(); }";
    assert_eq!(circles_in(files), ["a.rs -[B]-> b/inner.rs -[make]-> c.rs -[A]-> a.rs"]);
}

#[test]
fn a_parent_and_its_child_are_a_circle_only_if_each_uses_the_other() {
    let with_parent = |code: &str| {
        circles_in(&format!(
            "lib.rs: mod p;
             p/mod.rs: mod run; pub use run::{{run, LIMIT}}; pub struct Shared; {code}
             p/run.rs: use super::Shared; pub fn run() {{}} pub const LIMIT: u8 = 1;"
        ))
    };
    for (code, item) in [
        ("fn f() { run::run() }", "run"),
        ("fn f() { self::run::run() }", "run"),
        ("fn f() { let run = run(); }", "run"),
        ("fn f() { vec![(1, run::LIMIT)]; }", "LIMIT"),
        ("fn f() { vec![0..LIMIT]; }", "LIMIT"),
        ("fn f() { format!(\"{LIMIT}\"); }", "LIMIT"),
        ("fn f(n: u8) { match n { LIMIT => {} _ => {} } }", "LIMIT"),
        ("struct S { #[serde(default = \"run::run\")] field: () }", "run"),
        ("mod inline { fn f() { super::run() } }", "run"),
        ("use run::*;", "*"),
    ] {
        assert_eq!(with_parent(code), [format!("p/mod.rs -[{item}]-> p/run.rs -[Shared]-> p/mod.rs")], "{code}");
    }
    for code in [
        "",
        "/** Calls [`run::run`]. */ fn f() {}",
        "fn f(run: u8) -> u8 { run }",
        "fn f() { vec![Shared { run: other.run() }]; }",
        "#[cfg(test)] mod tests;",
        "#[cfg(test)] mod tests { use super::run::run; }",
        "impl Shared { #[cfg(test)] fn f() { run() } }",
    ] {
        assert_eq!(with_parent(code), [""; 0], "{code}");
    }
}

#[test]
fn an_import_in_the_wrong_direction_is_named() {
    let imports = imports_of(
        "lib.rs: mod api; mod controllers; mod fence; mod scaler; mod stray;
         api.rs: pub fn items() {} pub mod names { pub fn is_label() {} } pub mod cdtarget { pub struct Spec; }
         controllers/mod.rs: mod one; mod two; fn all() { one::run(); two::run(); }
         controllers/one.rs: pub fn run() { crate::fence::decide(); crate::scaler::round(); super::two::run(); }
         controllers/two.rs: pub fn run() { tokio::spawn(); }
         fence.rs: use crate::api::{items, names}; use kube::Client; fn decide() { names::is_label(); tokio::spawn(); }
         scaler.rs: pub use crate::api::cdtarget::Spec; fn round() { crate::api::items(); crate::fence::decide(); }
         stray.rs: use crate::api::items;",
    );
    let expected = [
        "controllers/one.rs imports controllers::two::run: no controller imports another",
        "fence.rs imports api::items: MAY_IMPORT does not allow it",
        "fence.rs imports kube::Client: the fence does no I/O",
        "fence.rs imports tokio::spawn: the fence does no I/O",
        "scaler.rs imports api::cdtarget::Spec: MAY_IMPORT does not allow it",
        "scaler.rs imports fence::decide: MAY_IMPORT does not allow it",
        "stray.rs imports api::items: its module has no row in MAY_IMPORT",
    ];
    assert_eq!(wrong_directions(&imports), expected);
}
