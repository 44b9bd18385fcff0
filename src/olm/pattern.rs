//! The `pattern` of a CRD's schema, which the API server reads as a Go regular expression.
//!
//! Go and the regex crate share RE2's syntax, and differ in the corners that `translate` deals with.

use std::{collections::HashSet, iter::Peekable, str::Chars};

use regex::Regex;
use regex_automata::{
    Anchored, MatchKind,
    dfa::{Automaton, StartKind, dense},
    util::start,
};

const MAX_REPEAT: u32 = 1000;
/// Two patterns whose automata are larger than this are not compared.
const MAX_AUTOMATON_BYTES: usize = 1 << 20;
const MAX_COMPARED_STATES: usize = 50_000;

/// Why Go refuses `pattern`, if it does.
pub fn fault(pattern: &str) -> Option<String> {
    let parse = |text: String| regex_syntax::ast::parse::Parser::new().parse(&text).map_err(|it| it.kind().to_string());
    translate(pattern).and_then(parse).err()
}

/// `None` if Go refuses the pattern, or if it is too large to compile.
pub fn compile(pattern: &str) -> Option<Regex> {
    Regex::new(&translate(pattern).ok()?).ok()
}

/// Whether `new` is proven to match every text that `old` matches.
pub fn only_grew(old: &str, new: &str) -> bool {
    includes(new, old).unwrap_or(false)
}

/// Walks both automata at once, in search of a text that only `inner` matches.
fn includes(outer: &str, inner: &str) -> Option<bool> {
    let automaton = |pattern: &str| {
        let limit = Some(MAX_AUTOMATON_BYTES);
        let config = dense::Config::new().match_kind(MatchKind::All).start_kind(StartKind::Anchored);
        let whole_text = format!("(?s:.*)(?:{})(?s:.*)$", translate(pattern).ok()?);
        dense::Builder::new()
            .configure(config.dfa_size_limit(limit).determinize_size_limit(limit))
            .build(&whole_text)
            .ok()
    };
    let (outer, inner, start) = (automaton(outer)?, automaton(inner)?, start::Config::new().anchored(Anchored::Yes));
    let mut pending = vec![(outer.start_state(&start).ok()?, inner.start_state(&start).ok()?)];
    let mut seen = HashSet::new();
    while let Some((in_outer, in_inner)) = pending.pop() {
        if inner.is_match_state(inner.next_eoi_state(in_inner)) && !outer.is_match_state(outer.next_eoi_state(in_outer))
        {
            return Some(false);
        }
        let next = (0..=u8::MAX).map(|byte| (outer.next_state(in_outer, byte), inner.next_state(in_inner, byte)));
        pending.extend(next.filter(|states| seen.insert(*states)));
        if seen.len() > MAX_COMPARED_STATES {
            return None;
        }
    }
    Some(true)
}

type Letters<'a> = Peekable<Chars<'a>>;

fn translate(pattern: &str) -> Result<String, String> {
    let (mut out, mut letters, mut is_after_repeat) = (String::new(), pattern.chars().peekable(), false);
    while let Some(letter) = letters.next() {
        let counts = if letter == '{' { repeat_counts(&mut letters)? } else { None };
        let is_repeat = counts.is_some() || "*+?".contains(letter) && !out.ends_with('(');
        if is_repeat && is_after_repeat {
            return Err("one repetition follows another".to_owned());
        }
        is_after_repeat = is_repeat;
        match (letter, counts) {
            (_, Some(counts)) => out += &format!("{{{counts}}}"),
            ('{', None) => out += r"\{",
            ('[', _) => out += &class(&mut letters)?,
            ('\\', _) if letters.next_if_eq(&'Q').is_some() => {
                let rest: String = letters.clone().collect();
                let quoted = rest.split_once(r"\E").map_or(rest.as_str(), |(quoted, _)| quoted);
                out += &regex::escape(quoted);
                letters.nth(quoted.chars().count() + 1);
            }
            ('\\', _) => out += &escape(&mut letters)?,
            _ => out.push(letter),
        }
        if is_repeat {
            out.extend(letters.next_if_eq(&'?'));
        }
    }
    Ok(out)
}

/// Reads `2,5}` after a brace. If anything else follows, the brace is a plain character.
fn repeat_counts(letters: &mut Letters) -> Result<Option<String>, String> {
    let mut ahead = letters.clone();
    let counts: String = std::iter::from_fn(|| ahead.next_if(|it| it.is_ascii_digit() || *it == ',')).collect();
    if ahead.next() != Some('}')
        || !counts.starts_with(|it: char| it.is_ascii_digit())
        || counts.matches(',').count() > 1
    {
        return Ok(None);
    }
    if counts.split(',').any(|count| !count.is_empty() && !count.parse().is_ok_and(|count: u32| count <= MAX_REPEAT)) {
        return Err(format!("a count of repetitions is over {MAX_REPEAT}"));
    }
    *letters = ahead;
    Ok(Some(counts))
}

/// Reads a class after its opening bracket. Go has no nested classes and no operators between them.
fn class(letters: &mut Letters) -> Result<String, String> {
    let mut out = String::from("[");
    out.extend(letters.next_if_eq(&'^'));
    let start = out.len();
    while out.len() == start || letters.next_if_eq(&']').is_none() {
        let member = class_member(letters)?;
        let is_set = member.starts_with('[') || member.starts_with(r"\p") || member.starts_with(r"\P");
        out += &member;
        let mut ahead = letters.clone();
        if !is_set && ahead.next() == Some('-') && ahead.peek() != Some(&']') {
            *letters = ahead;
            out += &format!("-{}", class_member(letters)?);
        }
    }
    Ok(out + "]")
}

fn class_member(letters: &mut Letters) -> Result<String, String> {
    match letters.next().ok_or("a character class is not closed")? {
        '\\' => escape(letters),
        '[' if letters.peek() == Some(&':') && letters.clone().skip(1).collect::<String>().contains(":]") => {
            Ok(format!("[{}]", letters.take_while(|letter| *letter != ']').collect::<String>()))
        }
        letter => Ok(regex::escape(&letter.to_string())),
    }
}

/// Reads what follows a backslash. In Go, `\d`, `\s`, `\w` and `\b` know only ASCII.
fn escape(letters: &mut Letters) -> Result<String, String> {
    let is_octal = |letter: &char| letter.is_digit(8);
    Ok(match letters.next().ok_or("the pattern ends in a backslash")? {
        'd' => "[0-9]".into(),
        'D' => "[^0-9]".into(),
        's' => r"[\t\n\f\r ]".into(),
        'S' => r"[^\t\n\f\r ]".into(),
        'w' => "[0-9A-Za-z_]".into(),
        'W' => "[^0-9A-Za-z_]".into(),
        letter @ ('b' | 'B') => format!(r"(?-u:\{letter})"),
        letter @ ('p' | 'P' | 'x') => {
            let argument: String = match letters.next_if_eq(&'{') {
                Some(_) => letters.take_while(|letter| *letter != '}').collect(),
                None => letters.take(if letter == 'x' { 2 } else { 1 }).collect(),
            };
            format!(r"\{letter}{{{argument}}}")
        }
        first @ '0'..='7' if first == '0' || letters.peek().is_some_and(is_octal) => {
            let digits = [Some(first), letters.next_if(is_octal), letters.next_if(is_octal)];
            let code =
                digits.into_iter().flatten().filter_map(|digit| digit.to_digit(8)).fold(0, |code, it| code * 8 + it);
            format!(r"\x{{{code:x}}}")
        }
        letter if "aftnrvAz".contains(letter) => format!(r"\{letter}"),
        letter if letter.is_ascii() && !letter.is_ascii_alphanumeric() => regex::escape(&letter.to_string()),
        letter => return Err(format!(r"Go does not support \{letter}")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_mean_what_they_mean_in_go() {
        for (pattern, matched, unmatched) in [
            ("^[[:alnum:]]+$", "a1", "a-"),
            (r"^[\w-.]+$", "a-.", "é"),
            (r"^\d$", "7", "٧"),
            (r"^${a}|a{,2}$", "a{,2}", "aa"),
            (r"^\Qa.b\E+$", "a.bb", "axb"),
            ("^[a&&b[]$", "&", "c"),
            ("^[]a-]$", "]", "b"),
            (r"^\<\_\101\x41\pL$", "<_AAé", "<_AA1"),
            (r"^[\(]+?a{1,2}?$", "(aa", "aa"),
        ] {
            let regex = compile(pattern).unwrap_or_else(|| panic!("{pattern}: {:?}", fault(pattern)));
            assert!(fault(pattern).is_none() && regex.is_match(matched) && !regex.is_match(unmatched), "{pattern}");
        }
        for pattern in ["(?=a)", "(?<!a)b", r"(a)\1", r"a\Z", r"\u0041", "a{1001}", "a*+", "[a", "(a", "[b-a]", "*a"] {
            assert!(fault(pattern).is_some(), "{pattern}");
        }
    }

    #[test]
    fn a_pattern_that_only_grew_refuses_no_text_that_the_old_one_took() {
        assert!(only_grew("^[a-z]+$", "^[a-z0-9]+$") && only_grew("^a$", "a") && only_grew("^(a|b)$", "^(b|c|a)$"));
        assert!(!only_grew("^[a-z0-9]+$", "^[a-z]+$") && !only_grew("a", "^a") && !only_grew("(", "a"));
        let mut random = fastrand::Rng::with_seed(1);
        let mut joined =
            |pieces: &[&str]| (0..random.usize(..4)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let mut proven = 0;
        for _ in 0..60 {
            let [old, new]: [String; 2] = [0, 1].map(|_| joined(&["a", "b", "[ab]", "a*", "b?", "^", "$", "|"]));
            let texts: Vec<String> = (0..50).map(|_| joined(&["a", "b", "c"])).collect();
            if only_grew(&old, &new) {
                let (before, after) = (compile(&old).unwrap(), compile(&new).unwrap());
                assert!(texts.iter().all(|text| !before.is_match(text) || after.is_match(text)), "{old} to {new}");
                proven += 1;
            }
        }
        assert!(proven > 10);
    }
}
