//! Kubernetes' rules for names and labels.

/// An RFC 1123 label, such as a namespace's name.
pub fn is_label(text: &str) -> bool {
    text.len() <= 63 && is_word(text, |letter| letter.is_ascii_lowercase() || letter.is_ascii_digit(), "-")
}

/// An RFC 1123 subdomain, such as most objects' names.
pub fn is_subdomain(text: &str) -> bool {
    let is_part = |part| is_word(part, |letter| letter.is_ascii_lowercase() || letter.is_ascii_digit(), "-");
    text.len() <= 253 && text.split('.').all(is_part)
}

pub fn is_label_key(text: &str) -> bool {
    let (prefix, name) = text.split_once('/').map_or((None, text), |(prefix, name)| (Some(prefix), name));
    prefix.is_none_or(is_subdomain) && !name.is_empty() && is_label_value(name)
}

pub fn is_label_value(text: &str) -> bool {
    text.is_empty() || (text.len() <= 63 && is_word(text, |letter| letter.is_ascii_alphanumeric(), "-_."))
}

fn is_word(text: &str, is_letter: fn(char) -> bool, joiners: &str) -> bool {
    text.starts_with(is_letter)
        && text.ends_with(is_letter)
        && text.chars().all(|it| is_letter(it) || joiners.contains(it))
}
