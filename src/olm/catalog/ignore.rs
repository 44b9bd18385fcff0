//! `.indexignore` files, which keep files out of a catalog as `.gitignore` keeps them out of a repository.
//!
//! opm differs from Git in one way: it tests every file, and never skips a whole folder. The last pattern that matches
//! a file or one of its parent folders decides, so `!*.yaml` includes a file again from a folder that `*` has excluded.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::{
    olm::tree,
    yaml::{self, Location},
};

const FILE: &str = ".indexignore";

pub fn included_files(root: &Path) -> Result<Vec<String>, yaml::Error> {
    let (mut lists, mut files): (Vec<_>, Vec<_>) = tree::list(root, &|path| tree::file_name(path) != ".git")?
        .into_iter()
        .partition(|path| tree::file_name(path) == FILE);
    // The patterns of a deeper folder come later, and so overrule those above it.
    lists.sort_by_key(String::len);
    let mut patterns = Vec::new();
    for list in &lists {
        let path = root.join(list);
        for (index, line) in yaml::read_text(&path)?.lines().enumerate() {
            let location = || Location { file: path.display().to_string(), line: Some(index + 1) };
            let pattern = Pattern::parse(list.trim_end_matches(FILE), line);
            patterns.push(pattern.map_err(|error| location().error(error.to_string()))?);
        }
    }
    files.retain(|path| {
        patterns.iter().rfind(|pattern| pattern.covers(path)).is_none_or(|pattern| pattern.is_negated())
    });
    Ok(files)
}

/// One line of an ignore file. Each line has its own matcher, because a shared one would prefer a match on the file's
/// name to a later match on its folder.
struct Pattern<'a> {
    /// The folder of the ignore file, below the catalog's: empty, or with a `/` at its end.
    folder: &'a str,
    matcher: Gitignore,
}

impl<'a> Pattern<'a> {
    fn parse(folder: &'a str, line: &str) -> Result<Self, ignore::Error> {
        // The matcher drops spaces at the end itself, unless they are escaped.
        let line = line.trim_start().trim_end_matches('\t');
        // The matcher would read `{a,b}` as alternatives, which neither Git nor opm does.
        let line = ['{', '}'].iter().fold(line.to_owned(), |line, &brace| {
            let escaped = format!("\\{brace}");
            line.replace(&escaped, &brace.to_string()).replace(brace, &escaped)
        });
        Ok(Self { folder, matcher: GitignoreBuilder::new(".").add_line(None, &line)?.build()? })
    }

    /// Whether it matches the file at `path`, or a folder on the way to it.
    fn covers(&self, path: &str) -> bool {
        let Some(below) = path.strip_prefix(self.folder) else { return false };
        let mut folders = below.match_indices('/').map(|(end, _)| &below[..end]);
        !self.matcher.matched(below, false).is_none()
            || folders.any(|folder| !self.matcher.matched(folder, true).is_none())
    }

    fn is_negated(&self) -> bool {
        self.matcher.num_whitelists() > 0
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn covers(pattern: &str, path: &str) -> bool {
        Pattern::parse("", pattern).unwrap().covers(path)
    }

    /// Which of the space-separated `files` are included, given ignore files by their folder.
    fn included(lists: &[(&str, &str)], files: &str) -> Result<String, yaml::Error> {
        let root = tempfile::tempdir().unwrap();
        for path in files.split(' ').map(|file| root.path().join(file)) {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "").unwrap();
        }
        for (folder, text) in lists {
            fs::write(root.path().join(folder).join(FILE), text).unwrap();
        }
        Ok(included_files(root.path())?.join(" "))
    }

    #[test]
    fn patterns_work_as_in_git() {
        assert!(covers("*.md", "a/README.md") && covers("objects/", "a/objects/b.yaml") && covers("a/**/c", "a/b/b/c"));
        assert!(!covers("/b.yaml", "a/b.yaml") && !covers("b/", "a/b") && !covers("*.md", "a.yaml"));
        assert!(covers("*/", "a/b.yaml") && !covers("*/", "b.yaml") && !covers("# a", "# a") && !covers("", "a"));
        assert!(covers("a/**", "a/b") && !covers("a/**", "a"));
    }

    #[test]
    fn wildcards_classes_and_escapes_work_as_in_git() {
        assert!(covers("v?.yaml", "v1.yaml") && !covers("v?.yaml", "v10.yaml"));
        assert!(covers("*.[mM][dD]", "README.MD") && covers("v[!0-4]", "v5") && !covers("v[!0-4]", "v4"));
        assert!(covers(r"\#notes", "#notes") && covers(r"\!old", "!old") && covers(r"a\ ", "a "));
        assert!(covers(r"\*", "*") && !covers(r"\*", "a"));
        assert!(!covers("*.{md,txt}", "a.md") && covers("{{name}", "{{name}") && covers(r"\{a}", "{a}"));
    }

    #[test]
    fn the_last_match_decides_even_below_an_excluded_folder() {
        let files = "README.md p/catalog.yaml p/objects/csv.yaml";
        for text in ["**/*\n!*.yaml\n**/objects/*.yaml\n", "*\n!*.yaml\nobjects/\n"] {
            assert_eq!(included(&[("", text)], files).unwrap(), "p/catalog.yaml", "{text}");
        }
    }

    #[test]
    fn a_nested_file_is_anchored_to_its_folder_and_overrules_those_above() {
        let lists = [("", "*.md\n"), ("p", "!keep.md\n/top.yaml\n")];
        let files = "keep.md p/keep.md p/q/top.yaml p/top.yaml pp/keep.md top.yaml";
        assert_eq!(included(&lists, files).unwrap(), "p/keep.md p/q/top.yaml top.yaml");
    }

    #[test]
    fn a_file_saved_on_windows_means_the_same() {
        let text = "\u{FEFF}*.md\r\n\r\n# Notes\r\n  *.txt \r\n*.log\t\r\n";
        assert_eq!(included(&[("", text)], "a.log a.md a.txt a.yaml").unwrap(), "a.yaml");
    }

    #[test]
    fn a_malformed_pattern_is_refused_with_its_line() {
        let error = included(&[("", "*.md\n[z-a]\n")], "a.yaml").unwrap_err().to_string();
        assert!(error.contains(".indexignore:2: ") && error.contains("[z-a]"), "{error}");
    }
}
