//! `.indexignore` files, which keep files out of a catalog as `.gitignore` keeps them out of a repository.

use std::path::Path;

use crate::{
    olm::{names, tree},
    yaml,
};

const FILE: &str = ".indexignore";

pub fn included_files(root: &Path) -> Result<Vec<String>, yaml::Error> {
    let (mut lists, mut files): (Vec<_>, Vec<_>) = tree::list(root, &|path| tree::file_name(path) != ".git")?
        .into_iter()
        .partition(|path| tree::file_name(path) == FILE);
    lists.sort_by_key(String::len);
    let mut patterns = Vec::new();
    for list in &lists {
        let text = yaml::read_text(&root.join(list))?;
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        patterns.extend(lines.map(|line| (list.trim_end_matches(FILE), line.to_owned())));
    }
    files.retain(|path| {
        let applies = |(folder, line): &&(&str, String)| {
            path.strip_prefix(folder).is_some_and(|below| covers(line.trim_start_matches('!'), below))
        };
        patterns.iter().rfind(applies).is_none_or(|(_, line)| line.starts_with('!'))
    });
    Ok(files)
}

/// Whether a pattern matches the file at `path`, or a folder on the way to it.
fn covers(pattern: &str, path: &str) -> bool {
    let mut steps: Vec<&str> = path.split('/').collect();
    if pattern.ends_with('/') {
        steps.pop();
    }
    let pattern = pattern.trim_end_matches('/');
    let anywhere = (!pattern.contains('/')).then_some("**");
    // How many steps of the path the pattern may have used up so far.
    let mut reached = vec![0];
    for piece in anywhere.into_iter().chain(pattern.trim_start_matches('/').split('/')) {
        reached = match (piece, reached.first()) {
            ("**", Some(&least)) => (least..=steps.len()).collect(),
            _ => reached
                .into_iter()
                .filter(|&at| steps.get(at).is_some_and(|step| names::matches(piece, step)))
                .map(|at| at + 1)
                .collect(),
        };
    }
    !reached.is_empty()
}

#[cfg(test)]
mod tests {
    use super::covers;

    #[test]
    fn patterns_work_as_in_git() {
        assert!(covers("*.md", "a/README.md") && covers("objects/", "a/objects/b.yaml") && covers("a/**/c", "a/b/b/c"));
        assert!(!covers("/b.yaml", "a/b.yaml") && !covers("b/", "a/b") && !covers("*.md", "a.yaml"));
    }
}
