//! Text that reaches a container as it was written.

/// The kubelet turns `$$` into `$` in arguments and variables, and fills in `$(NAME)` where the pod has such a
/// variable. Those that Kubernetes and paddock define are in capitals, so a shell's `$(date)` is left readable.
pub fn literal(text: &str) -> String {
    let is_variable = |name: &str| !name.is_empty() && !name.contains(|c: char| c.is_lowercase() || c.is_whitespace());
    let mut escaped = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        escaped.push(character);
        if character == '$' {
            let rest = &text[at + 1..];
            let reference = rest.strip_prefix('(').and_then(|rest| rest.split_once(')'));
            if rest.starts_with('$') || reference.is_some_and(|(name, _)| is_variable(name)) {
                escaped.push('$');
            }
        }
    }
    escaped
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
}
