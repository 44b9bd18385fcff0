//! Names of images and APIs, and patterns that match names.

pub use crate::api::names::{is_label, is_label_key, is_label_value, is_subdomain};

/// `[HOST[:PORT]/]PATH[:TAG][@DIGEST]`. oci-spec has this as a Unicode regular expression, and compiling that takes
/// ten times as long as all the rest of a validation.
pub fn is_image(reference: &str) -> bool {
    let (rest, digest) = reference.split_once('@').map_or((reference, None), |(rest, digest)| (rest, Some(digest)));
    let tagged = rest.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    let (name, tag) = tagged.map_or((rest, None), |(name, tag)| (name, Some(tag)));
    let path = name.split_once('/').filter(|(host, _)| is_registry(host)).map_or(name, |(_, path)| path);
    name.len() <= 255 && path.split('/').all(is_path_part) && tag.is_none_or(is_tag) && digest.is_none_or(is_digest)
}

fn is_registry(text: &str) -> bool {
    let (host, port) = text.split_once(':').unwrap_or((text, "0"));
    is_subdomain(&host.to_ascii_lowercase()) && !port.is_empty() && port.bytes().all(|digit| digit.is_ascii_digit())
}

fn is_path_part(text: &str) -> bool {
    let is_letter = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit();
    let is_joiner = |run: &str| [".", "_", "__"].contains(&run) || run.bytes().all(|letter| letter == b'-');
    text.starts_with(is_letter) && text.ends_with(is_letter) && text.split(is_letter).all(is_joiner)
}

fn is_tag(text: &str) -> bool {
    let is_letter = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    text.len() <= 128
        && text.starts_with(is_letter)
        && text.chars().all(|letter| is_letter(letter) || ".-".contains(letter))
}

pub fn is_digest(text: &str) -> bool {
    text.split_once(':').is_some_and(|(algorithm, hex)| {
        matches!((algorithm, hex.len()), ("sha256", 64) | ("sha384", 96) | ("sha512", 128))
            && hex.bytes().all(|digit| digit.is_ascii_hexdigit())
    })
}

/// Splits an `apiVersion` into group and version. The core group has no name.
pub fn group_and_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

/// Whether `text` matches `pattern`, in which `*` matches any sequence of characters.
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
    fn images_are_judged_as_the_registry_client_judges_them() {
        let digest = format!("@sha256:{}", "0a".repeat(32));
        let pieces = ["a", "b1", "a", "C", ".", "_", "-", "/", "/", ":", ":50", " ", "@sha256:0a", &digest];
        let (mut random, mut valid) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..5000 {
            let text: String = (0..random.usize(..7)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            assert_eq!(is_image(&text), text.parse::<oci_spec::distribution::Reference>().is_ok(), "{text:?}");
            valid += usize::from(is_image(&text));
        }
        assert!(valid > 200);
    }

    #[test]
    fn a_star_matches_any_run_but_pieces_do_not_overlap() {
        assert!(matches("a*c*", "abcd") && matches("*.md", ".md") && matches("a", "a"));
        assert!(!matches("a", "ab") && !matches("ab*ba", "aba") && !matches("a*c", "abcd"));
    }
}
