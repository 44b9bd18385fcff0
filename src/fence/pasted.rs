//! One item of a team's list, as it arrives from a spreadsheet, a ticket or a firewall's configuration.

use std::net::{IpAddr, Ipv4Addr};

pub const REMARK_HINT: &str = "; a remark goes last, after #";

/// Zero-width spaces and joiners, direction marks, the soft hyphen and the byte order mark.
fn is_invisible(letter: char) -> bool {
    matches!(letter, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

/// The entries in `item`. They are separated by commas, semicolons or white space, and `#` starts a comment.
///
/// Some entries contain spaces and are kept whole, so that `10.0.0.1 - 10.0.0.9` or `10.0.0.0 255.255.255.0` is never
/// mistaken for two addresses.
pub fn split(item: &str) -> Vec<String> {
    let plain_dash = |letter| if ('\u{2010}'..='\u{2015}').contains(&letter) { '-' } else { letter };
    let item: String = item.chars().filter(|letter| !is_invisible(*letter)).map(plain_dash).collect();
    let lines = item.split(['\n', '\r']).map(|line| line.split('#').next().unwrap_or_default());
    lines.flat_map(|line| line.split([',', ';'])).flat_map(split_columns).collect()
}

/// Prose stays whole, and so is refused: `not 10.0.0.1` must not open that address.
fn split_columns(part: &str) -> Vec<String> {
    // People write a YAML list inside the string.
    let words: Vec<_> = part.split_whitespace().skip_while(|word| *word == "-").collect();
    let mut entries: Vec<String> = Vec::new();
    for word in &words {
        match entries.last_mut().and_then(|entry| Some((joiner(entry, word)?, entry))) {
            Some((joiner, entry)) => entry.extend([joiner, if *word == "to" { "" } else { word }]),
            None => entries.push((*word).to_owned()),
        }
    }
    let is_prose = entries.len() > 1 && !entries.iter().all(|entry| is_like_an_entry(entry));
    if is_prose { vec![words.join(" ")] } else { entries }
}

fn is_like_an_entry(word: &str) -> bool {
    word.contains(['.', ':']) && word.ends_with(|letter: char| letter.is_alphanumeric() || letter == '*')
}

/// If `word` continues `entry`, returns the text that joins them.
fn joiner(entry: &str, word: &str) -> Option<&'static str> {
    let is_netmask = word.parse::<Ipv4Addr>().is_ok_and(|mask| matches!(mask.octets(), [255 | 0, ..]));
    if entry.ends_with(['-', '/']) || word.starts_with(['-', '/']) {
        Some("")
    } else if entry.parse::<IpAddr>().is_err() {
        None
    } else if word == "to" {
        Some("-")
    } else {
        is_netmask.then_some("/")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_comments_and_invisible_characters_are_read_and_what_belongs_together_stays_so() {
        for (item, entries) in [
            ("10.0.0.1 10.0.0.2\t10.0.0.3;10.0.0.4,\u{a0}10.0.0.5", "10.0.0.1|10.0.0.2|10.0.0.3|10.0.0.4|10.0.0.5"),
            ("10.0.0.6 # db, 10.0.0.7\r\n- 10.0.0.8", "10.0.0.6|10.0.0.8"),
            ("\u{feff}10.0.\u{200b}0.9\u{200e}", "10.0.0.9"),
            ("10.0.0.1 \u{2013} 10.0.0.9 10.0.1.1 to 10.0.1.9", "10.0.0.1-10.0.0.9|10.0.1.1-10.0.1.9"),
            ("10.0.0.0 255.255.255.0 10.0.1.0 / 24", "10.0.0.0/255.255.255.0|10.0.1.0/24"),
            ("a-b.example.com c.example.com", "a-b.example.com|c.example.com"),
            ("not  10.0.0.1, db.example.com the database", "not 10.0.0.1|db.example.com the database"),
            ("except: 10.0.0.1;10.0.0.2 ... 10.0.0.9", "except: 10.0.0.1|10.0.0.2 ... 10.0.0.9"),
            ("10.4.0.0 0.15.255.255", "10.4.0.0/0.15.255.255"),
            (" # nothing", ""),
        ] {
            assert_eq!(split(item).join("|"), entries, "{item:?}");
        }
    }

    #[test]
    fn any_text_gives_entries_that_split_no_further() {
        let pieces = ["10.0.0.1", "255.255.0.0", " ", "-", "/", ",", ";", "#", "\n", "\u{200b}", "é", "to", "\u{2013}"];
        for seed in 0..3000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let item: String = (0..random.usize(..10)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            for entry in split(&item) {
                assert_eq!(split(&entry), [entry], "seed {seed}: {item:?}");
            }
        }
    }
}
