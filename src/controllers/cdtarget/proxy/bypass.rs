//! `NO_PROXY`, which curl, Go, .NET and the agent each spell in their own way.

use std::fmt;
use std::net::IpAddr;

use ipnet::IpNet;

use crate::fence::starred_range;

const EVERYTHING: &str = "*";

/// The entries in the form that most programs read: names, addresses and ranges.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bypass(String);

impl Bypass {
    pub fn parse(text: &str) -> Self {
        let entries = text.split(|it: char| it.is_whitespace() || it == ',' || it == ';').filter(|it| !it.is_empty());
        Self(entries.map(plain_entry).collect::<Vec<_>>().join(","))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_everything(&self) -> bool {
        self.0.split(',').any(|entry| entry == EVERYTHING)
    }

    /// A name matches itself and all its subdomains.
    pub fn holds(&self, host: &str, port: u16) -> bool {
        let host = host.trim_matches(['[', ']']).trim_end_matches('.').to_ascii_lowercase();
        let (address, port) = (host.parse::<IpAddr>().ok(), format!(":{port}"));
        self.0.split(',').any(|entry| {
            let entry = entry.strip_suffix(&port).unwrap_or(entry).trim_matches(['[', ']']);
            match address {
                _ if entry == EVERYTHING => true,
                Some(address) => {
                    entry.parse() == Ok(address) || entry.parse::<IpNet>().is_ok_and(|net| net.contains(&address))
                }
                None => host
                    .strip_suffix(entry.trim_matches('.'))
                    .is_some_and(|rest| !entry.is_empty() && (rest.is_empty() || rest.ends_with('.'))),
            }
        })
    }
}

impl fmt::Display for Bypass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Undoes the wildcards of Windows and the regular expressions of the agent.
fn plain_entry(entry: &str) -> String {
    let entry = entry.strip_prefix('^').unwrap_or(entry);
    let entry = entry.strip_suffix('$').unwrap_or(entry).replace("\\.", ".").to_ascii_lowercase();
    let entry = entry.strip_prefix(".*").map_or_else(|| entry.clone(), |rest| format!("*{rest}"));
    let entry = entry.strip_suffix("..*").map_or_else(|| entry.clone(), |start| format!("{start}.*"));
    match starred_range(&entry).filter(|_| entry.ends_with('*')) {
        Some(range) => range.to_string(),
        None if entry == EVERYTHING => entry,
        None => entry.strip_prefix('*').unwrap_or(&entry).to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_matched_as_people_expect() {
        for (list, host, is_held) in [
            ("example.test;127.0.0.1", "127.0.0.1", true),
            (r"127\.0\.0\.1", "127.0.0.1", true),
            ("*", "dev.azure.com", true),
            ("*.corp", "tfs.corp", true),
            (r"^.*\.corp$", "TFS.corp.", true),
            ("corp", "a.b.corp", true),
            ("corp", "notcorp", false),
            ("10.20.*", "10.20.3.4", true),
            ("10.16.0.0/12", "10.32.0.1", false),
            ("0.1", "10.0.0.1", false),
            ("tfs.corp:443", "tfs.corp", true),
            ("tfs.corp:8080", "tfs.corp", false),
            ("[2001:db8::1]", "[2001:db8::1]", true),
            ("", "tfs.corp", false),
            (".", "tfs.corp", false),
        ] {
            assert_eq!(Bypass::parse(list).holds(host, 443), is_held, "{list} {host}");
        }
    }

    #[test]
    fn separators_never_change_the_meaning_and_no_text_panics() {
        let pieces = ["*", ".", "\\", "^", "$", "10", "corp", "é", ":", "[", "/"];
        for seed in 0..2000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut entry =
                || (0..random.usize(1..6)).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>();
            let entries = [entry(), entry(), entry()];
            let [commas, others] = [",", " ;\r\n"].map(|separator| Bypass::parse(&entries.join(separator)));
            assert_eq!(commas, others, "seed {seed}");
            let by_one = entries.iter().any(|entry| Bypass::parse(entry).holds("10.corp", 10));
            assert_eq!(commas.holds("10.corp", 10), by_one, "seed {seed}");
        }
    }
}
