//! The docs' links, commands and examples.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use serde_json::{Value, json};
use testbed::{ControlPlane, built, manifests, parse_yaml, repository};

/// What the tests need of one Markdown file.
#[derive(Default)]
struct Page {
    anchors: BTreeSet<String>,
    links: Vec<String>,
    /// Each with its language.
    blocks: Vec<(String, String)>,
}

impl Page {
    fn parse(text: &str) -> Self {
        let (mut page, mut content, mut language) = (Self::default(), String::new(), String::new());
        for event in Parser::new_ext(text, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.to_string())
                }
                Event::Start(Tag::Heading { .. }) => content.clear(),
                Event::Start(Tag::CodeBlock(kind)) => {
                    content.clear();
                    language = if let CodeBlockKind::Fenced(name) = kind { name.to_string() } else { String::new() };
                }
                Event::Text(text) | Event::Code(text) => content += &text,
                Event::End(TagEnd::Heading(_)) => drop(page.anchors.insert(anchor(&content))),
                Event::End(TagEnd::CodeBlock) => page.blocks.push((language.clone(), content.clone())),
                _ => {}
            }
        }
        page
    }

    fn blocks_in<'a>(&'a self, languages: &'a [&str]) -> impl Iterator<Item = &'a str> {
        self.blocks.iter().filter(|(language, _)| languages.contains(&language.as_str())).map(|(_, text)| text.as_str())
    }
}

/// As GitHub makes it from a heading.
fn anchor(heading: &str) -> String {
    heading.to_lowercase().replace(|it: char| !it.is_alphanumeric() && !" -_".contains(it), "").replace(' ', "-")
}

fn pages() -> BTreeMap<PathBuf, Page> {
    let root = repository().canonicalize().unwrap();
    let in_root = root.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let in_docs = ignore::Walk::new(root.join("docs")).map(|entry| entry.unwrap().into_path());
    let paths = in_root.chain(in_docs).filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    paths.map(|path| (path.clone(), Page::parse(&std::fs::read_to_string(path).unwrap()))).collect()
}

#[test]
fn every_link_leads_somewhere_and_every_page_is_linked_to() {
    let (pages, mut broken, mut reached) = (pages(), Vec::new(), BTreeSet::new());
    for (path, page) in &pages {
        for link in page.links.iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { Ok(path.clone()) } else { path.with_file_name(file).canonicalize() };
            match target {
                Ok(target) if anchor.is_empty() || pages.get(&target).is_some_and(|it| it.anchors.contains(anchor)) => {
                    reached.extend((target != *path).then_some(target));
                }
                _ => broken.push(format!("{}: {link}", path.display())),
            }
        }
    }
    reached.insert(repository().join("README.md").canonicalize().unwrap());
    broken.extend(
        pages.keys().filter(|path| !reached.contains(*path)).map(|it| format!("{}: no link leads here", it.display())),
    );
    assert!(pages.len() > 40 && broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_pages_that_code_and_manifests_name_exist() {
    let (mention, mut count) = (regex::Regex::new(r"(?:^|[^/\w])(docs/[\w/-]+\.md)").unwrap(), 0);
    for entry in ignore::WalkBuilder::new(repository()).require_git(false).build().map(Result::unwrap) {
        let is_recorded = entry.path().starts_with(repository().join("tests/data"));
        let text = std::fs::read_to_string(entry.path()).ok().filter(|_| !is_recorded).unwrap_or_default();
        for page in mention.captures_iter(&text) {
            assert!(repository().join(&page[1]).exists(), "{} names {}", entry.path().display(), &page[1]);
            count += 1;
        }
    }
    assert!(count > 10);
}

/// The words of each command in a block, split at pipes and `&&`.
fn commands(block: &str) -> Vec<Vec<String>> {
    let has_prompts = block.lines().any(|line| line.starts_with("$ "));
    let joined = block.replace("\\\n", " ");
    let lines = joined.lines().filter_map(|line| if has_prompts { line.strip_prefix("$ ") } else { Some(line) });
    let lines = lines.filter_map(|line| shell_words::split(line).ok());
    lines
        .flat_map(|words| words.split(|word| word == "|" || word == "&&").map(<[_]>::to_vec).collect::<Vec<_>>())
        .collect()
}

#[test]
fn every_command_has_the_subcommands_flags_and_targets_that_the_docs_give_it() {
    let targets =
        Command::new("make").args(["--no-print-directory", "help"]).current_dir(repository()).output().unwrap();
    let targets = String::from_utf8(targets.stdout).unwrap();
    let (mut helps, mut unknown, mut count) = (BTreeMap::new(), Vec::new(), 0);
    for (path, page) in &pages() {
        for words in page.blocks_in(&["sh", "console"]).flat_map(commands) {
            let Some((program, arguments)) = words.split_first() else { continue };
            let mut report = |word: &String| unknown.push(format!("{}: {program} {word}", path.display()));
            // That page's Makefile is the reader's own.
            if program == "make" && !path.ends_with("from-operator-sdk.md") {
                let is_known = |word: &&String| {
                    word.starts_with('-') || word.contains('=') || targets.contains(&format!("  {word} "))
                };
                arguments.iter().filter(|word| !is_known(word)).for_each(&mut report);
            } else if ["paddock", "paddock-bundle", "kubefedctl"].contains(&program.as_str()) {
                let depth =
                    if ["catalog", "orphaning-deletion", "rollout"].contains(&arguments[0].as_str()) { 2 } else { 1 };
                let help =
                    helps.entry(words[..=depth].to_vec()).or_insert_with(|| help(&built(program), &arguments[..depth]));
                let Some(help) = help else {
                    report(&arguments[0]);
                    continue;
                };
                let is_known = |flag: &&String| {
                    help.split([' ', '\n', '[', '=', ',']).any(|it| Some(it) == flag.split('=').next())
                };
                arguments.iter().filter(|word| word.starts_with("--") && !is_known(word)).for_each(&mut report);
                count += 1;
            }
        }
    }
    assert!(count > 50 && unknown.is_empty(), "{unknown:#?}");
}

fn help(program: &Path, subcommand: &[String]) -> Option<String> {
    let output = Command::new(program).args(subcommand).arg("--help").output().unwrap();
    output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
}

/// A block with only `spec` shows a part of a CDTarget, in the teams' pages.
fn as_object(path: &Path, document: Value) -> Option<Value> {
    if document["apiVersion"].is_string() {
        return Some(document).filter(|object| object["kind"] != "Kustomization");
    }
    let is_a_part =
        document.as_object()?.keys().eq(["spec"]) && path.parent()?.ends_with("teams") && !path.ends_with("myapp.md");
    let mut target = parse_yaml(include_str!("../manifests/paddock/samples/cdtarget.yaml")).remove(0);
    json_patch::merge(&mut target, &document);
    is_a_part.then_some(target)
}

#[tokio::test]
async fn the_api_server_accepts_every_object_in_the_docs() {
    let plane = ControlPlane::start().await;
    let (api, mut refused, mut count) = (plane.admin(), Vec::new(), 0);
    for package in ["paddock", "paddock-kubefed"] {
        api.apply_all(&manifests(&["--package", package, "--only=crds"])).await;
    }
    for (path, page) in &pages() {
        let documents = page.blocks_in(&["yaml"]).flat_map(parse_yaml);
        for mut object in documents.filter_map(|document| as_object(path, document)) {
            // A control plane creates the federated kinds, and the tests of federation apply their examples.
            if object["apiVersion"] == "types.kubefed.io/v1beta1" {
                continue;
            }
            object["metadata"]["namespace"] = json!("default");
            let file = plane.scratch.write("example.json", object.to_string());
            let output =
                plane.kubectl(&["create", "--dry-run=server", "--validate=strict", "-f", file.to_str().unwrap()]);
            if !output.status.success() {
                refused.push(format!("{}: {}", path.display(), String::from_utf8_lossy(&output.stderr)));
            }
            count += 1;
        }
    }
    assert!(count > 15 && refused.is_empty(), "{count} examples: {refused:#?}");
}
