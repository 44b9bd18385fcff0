//! Text that reaches a container as it was written.

/// The kubelet turns `$$` into `$` in arguments and variables, and fills in `$(NAME)` where the pod has such a
/// variable. Those that Kubernetes and paddock define are in capitals, so a shell's `$(date)` is left readable.
pub fn literal(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    // From the end, so that what follows each character is known without reading ahead.
    let (mut next, mut is_in_variable, mut opens_variable) = (None, false, false);
    for character in text.chars().rev() {
        escaped.push(character);
        if character == '$' && (next == Some('$') || opens_variable) {
            escaped.push('$');
        }
        opens_variable = character == '(' && is_in_variable && next != Some(')');
        is_in_variable =
            character == ')' || (is_in_variable && !character.is_lowercase() && !character.is_whitespace());
        next = Some(character);
    }
    escaped.chars().rev().collect()
}

/// The text that `literal` was given.
pub fn from_literal(escaped: &str) -> String {
    escaped.replace("$$", "$")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_kubelet_would_rewrite_is_escaped() {
        for (text, escaped) in [
            ("$HOME $(date) $", "$HOME $(date) $"),
            ("kill $$", "kill $$$"),
            ("$(AZP_TOKEN)", "$$(AZP_TOKEN)"),
            ("$$(AZP_TOKEN)", "$$$$(AZP_TOKEN)"),
        ] {
            assert_eq!(literal(text), escaped);
        }
    }

    /// A direct implementation of the rule, which reads ahead from every `$`.
    fn by_reading_ahead(text: &str) -> String {
        let is_variable = |name: &str| !name.is_empty() && !name.contains(|c: char| c.is_lowercase() || c == ' ');
        let is_escaped = |rest: &str| {
            let reference = rest.strip_prefix('(').and_then(|rest| rest.split_once(')'));
            rest.starts_with('$') || reference.is_some_and(|(name, _)| is_variable(name))
        };
        let escape = |(at, it)| if it == '$' && is_escaped(&text[at + 1..]) { "$$".into() } else { String::from(it) };
        text.char_indices().map(escape).collect()
    }

    #[test]
    fn any_text_is_escaped_by_the_rule_and_can_be_read_back() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let text: String =
                (0..random.usize(..9)).filter_map(|_| random.choice(['$', '(', ')', 'A', 'é', ' '])).collect();
            assert_eq!((literal(&text), from_literal(&literal(&text))), (by_reading_ahead(&text), text));
        }
    }
}
