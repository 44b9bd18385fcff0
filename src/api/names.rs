//! Kubernetes' rules for names, labels and quantities, and the names that users rely on.

/// The container of an agent's pod that runs the agent, and that `spec.podTemplate` names to change it.
pub const AGENT_CONTAINER: &str = "agent";

/// On a single-use agent's pod that connects through the gateway: the ID of its job's request in the pool.
pub const JOB_ANNOTATION: &str = "paddock/job";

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

/// Such as `500m`, `4Gi` or `1e3`.
pub fn is_quantity(text: &str) -> bool {
    let text = text.trim();
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (number, unit) =
        unsigned.split_at(unsigned.find(|it: char| !it.is_ascii_digit() && it != '.').unwrap_or(unsigned.len()));
    let is_exponent = || unit.strip_prefix(['e', 'E']).is_some_and(|power| power.parse::<i32>().is_ok());
    let units = ["", "n", "u", "m", "k", "M", "G", "T", "P", "E", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
    number.parse::<f64>().is_ok() && (units.contains(&unit) || is_exponent())
}

/// The item of `known` that `typed` is most likely a typo of: it differs in case, or by up to two letters.
pub fn near_miss<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let (typed, most_edits) = (typed.to_lowercase(), if typed.len() < 4 { 1 } else { 2 });
    let comparable = known.into_iter().filter(|name| name.len().abs_diff(typed.len()) <= most_edits);
    let edits = comparable.map(|name| (strsim::osa_distance(&typed, &name.to_lowercase()), name));
    edits.filter(|(edits, _)| *edits <= most_edits).min().map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_have_kubernetes_own_units() {
        assert!(["1", "0.5", ".5", "500m", "4Gi", "+2G", "1e3", "12E-2", "1E"].into_iter().all(is_quantity));
        assert!(!["", "4GB", "4gi", "4 Gi", "1K", "1,5", "1.2.3", "Gi", "1e"].into_iter().any(is_quantity));
    }

    #[test]
    fn a_near_miss_is_the_closest_name_and_never_a_far_one() {
        let known = ["nodeName", "nodeSelector", "token", "os"];
        let found = ["nodeselector", "nodeSelctor", "tokk", "proxy", "ip"].map(|typed| near_miss(typed, known));
        assert_eq!(found, [Some("nodeSelector"), Some("nodeSelector"), Some("token"), None, None]);
    }
}
