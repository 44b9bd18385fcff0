//! Version ranges in OLM's syntax, which is that of blang/semver: a space means AND and `||` means OR.
//!
//! It differs from Cargo's: there is no `^`, `~` or comma, and prereleases are compared like any other version.

use std::{cmp::Ordering, str::FromStr};

use semver::Version;

#[derive(Debug)]
pub struct Range {
    alternatives: Vec<Vec<Comparison>>,
}

#[derive(Debug)]
struct Comparison {
    accepted: &'static [Ordering],
    version: Version,
}

const BELOW: &[Ordering] = &[Ordering::Less];
const AT_LEAST: &[Ordering] = &[Ordering::Greater, Ordering::Equal];

impl Range {
    pub fn contains(&self, version: &Version) -> bool {
        let holds =
            |comparison: &Comparison| comparison.accepted.contains(&version.cmp_precedence(&comparison.version));
        self.alternatives.iter().any(|all| all.iter().all(holds))
    }
}

impl FromStr for Range {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // OLM ignores a one-character word, such as the dash in `>=1.0.0 - <2.0.0`, unless it is an operator.
        let words: Vec<&str> =
            text.split(' ').filter(|word| word.len() > 1 || word.contains(['<', '>', '='])).collect();
        let alternatives = words.split(|word| *word == "||").map(alternative).collect::<Result<_, _>>();
        Ok(Self {
            alternatives: alternatives.map_err(|reason| format!("{text:?} is not a valid OLM range: {reason}"))?,
        })
    }
}

fn alternative(words: &[&str]) -> Result<Vec<Comparison>, String> {
    let (mut all, mut words) = (Vec::new(), words.iter());
    while let Some(word) = words.next() {
        let apart = if word.ends_with(['<', '>', '=']) { words.next().unwrap_or(&"") } else { "" };
        all.extend(comparisons(&format!("{word}{apart}"))?);
    }
    if all.is_empty() { Err("a comparison is missing".to_owned()) } else { Ok(all) }
}

fn comparisons(word: &str) -> Result<Vec<Comparison>, String> {
    let (operator, version) = word.split_at(word.find(|c: char| c.is_ascii_digit()).unwrap_or(word.len()));
    let accepted: &[Ordering] = match operator {
        "" | "=" | "==" => &[Ordering::Equal],
        "!" | "!=" => &[Ordering::Less, Ordering::Greater],
        "<" => BELOW,
        "<=" => &[Ordering::Less, Ordering::Equal],
        ">" => &[Ordering::Greater],
        ">=" => AT_LEAST,
        _ => return Err(format!("{word:?} must be a version after one of < <= > >= = !=")),
    };
    let Some((first, next)) = wildcard(version) else {
        // OLM treats any x as a wildcard, even in a prerelease. Such a comparison then works only with these two
        // operators.
        if version.contains('x') && !["<", ">="].contains(&operator) {
            return Err(format!("OLM reads the x in {version:?} as a wildcard; compare with < or >= instead"));
        }
        let version = version
            .replacen(".x", ".0", 1)
            .parse()
            .map_err(|_| format!("{version:?} is not a full version such as 1.2.0, or 1.2.x"))?;
        return Ok(vec![Comparison { accepted, version }]);
    };
    let bounds = match operator {
        ">" => vec![(AT_LEAST, next)],
        ">=" => vec![(AT_LEAST, first)],
        "<" => vec![(BELOW, first)],
        "<=" => vec![(BELOW, next)],
        // OLM joins these two with AND, so that nothing matches.
        "!" | "!=" => vec![(BELOW, first), (AT_LEAST, next)],
        _ => vec![(AT_LEAST, first), (BELOW, next)],
    };
    Ok(bounds.into_iter().map(|(accepted, version)| Comparison { accepted, version }).collect())
}

/// Returns the first version that `1.x` or `1.2.x` matches, and the first version above that range. OLM reads `1.x.x`
/// as `1.0.x`.
fn wildcard(text: &str) -> Option<(Version, Version)> {
    let parts: Vec<&str> = text.strip_suffix(".x")?.split('.').collect();
    let major: u64 = parts.first()?.parse().ok()?;
    let minor: u64 = match parts[1..] {
        [] => return Some((Version::new(major, 0, 0), Version::new(major.checked_add(1)?, 0, 0))),
        ["x"] => 0,
        [minor] => minor.parse().ok()?,
        _ => return None,
    };
    Some((Version::new(major, minor, 0), Version::new(major, minor.checked_add(1)?, 0)))
}

/// Reads a Kubernetes version as people write it: `1.30`, `v1.30` or `1.30.2`.
pub fn kube_version(text: &str) -> Result<Version, String> {
    let bare = text.trim().trim_start_matches('v');
    bare.parse()
        .or_else(|_| format!("{bare}.0").parse())
        .map_err(|_| format!("{text:?} is not a version such as 1.30.0"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn contains(range: &str, version: &str) -> bool {
        range.parse::<Range>().unwrap().contains(&version.parse().unwrap())
    }

    #[test]
    fn ranges_mean_what_they_mean_to_olm() {
        assert!(contains(">=1.0.0 <2.0.0", "2.0.0-rc.1"), "a prerelease matches by order");
        assert!(contains("<1.0.0 || >= 3.0.0", "3.0.0+build") && !contains("<1.0.0 || >= 3.0.0", "2.0.0"));
        assert!(contains("1.2.x", "1.2.9") && !contains("1.2.x", "1.3.0") && contains("<=1.x", "1.9.0"));
        assert!(!contains("1.2.0", "1.2.1"), "a bare version is exact, not a caret range");
        assert!(!contains(">1.0.0 !1.5.0", "1.5.0"));
    }

    #[test]
    fn cargos_syntax_is_refused() {
        for range in ["^1.0.0", "~1.0.0", ">=1.0.0, <2.0.0", ">=1.0", "*", "", ">=v1.0.0", "1.0.0 ||", ">="] {
            assert!(range.parse::<Range>().is_err(), "{range}");
        }
    }

    #[test]
    fn an_x_in_a_prerelease_works_only_after_two_operators() {
        assert!(contains("<1.0.0-hotfix", "1.0.0-a") && contains(">=1.0.0-hotfix", "1.0.0"));
        for operator in ["<=", ">", "=", "", "!="] {
            assert!(format!("{operator}1.0.0-hotfix").parse::<Range>().is_err(), "{operator}");
        }
    }

    #[test]
    fn a_bound_and_its_opposite_split_all_versions() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let [a, b, c, d, e, f] = std::array::from_fn(|_| random.u8(..3));
            let bound = random.choice([format!("{a}.{b}.{c}"), format!("{a}.{b}.x"), format!("{a}.x")]).unwrap();
            let version = format!("{d}.{e}.{f}{}", if random.bool() { "-rc" } else { "" });
            let holds = |operator: &str| contains(&format!("{operator}{bound}"), &version);
            assert!(holds("<") != holds(">=") && holds("<=") != holds(">"), "{version} against {bound}");
        }
    }
}
