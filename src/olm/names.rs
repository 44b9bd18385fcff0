//! Names of images and APIs, and patterns that match names.

pub use crate::api::names::{is_label, is_label_key, is_label_value, is_subdomain};

pub fn is_image(reference: &str) -> bool {
    reference.parse::<oci_client::Reference>().is_ok()
}

/// Splits an `apiVersion` into group and version. The core group has no name.
pub fn group_and_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

/// Whether `text` matches `pattern`, in which `*` stands for any run of characters.
pub fn matches(pattern: &str, text: &str) -> bool {
    let mut pieces = pattern.split('*');
    let Some(mut rest) = pieces.next().and_then(|first| text.strip_prefix(first)) else { return false };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    for piece in pieces {
        match rest.split_once(piece) {
            Some((_, after)) => rest = after,
            None => return false,
        }
    }
    rest.ends_with(last)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_matches_any_run_but_pieces_do_not_overlap() {
        assert!(matches("a*c*", "abcd") && matches("*.md", ".md") && matches("a", "a"));
        assert!(!matches("a", "ab") && !matches("ab*ba", "aba") && !matches("a*c", "abcd"));
    }
}
