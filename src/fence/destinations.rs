//! What a team asks to reach, as it was written.

use std::collections::BTreeMap;

use super::pasted;

const LONGEST_QUOTE: usize = 256;

#[derive(Clone, Debug, Default)]
pub struct Destinations {
    /// The team's namespace.
    pub namespace: String,
    /// Addresses and ranges.
    pub addresses: Entries,
    pub hosts: Entries,
    pub presets: Entries,
    pub services: Entries,
    /// The agents' own name servers.
    pub name_servers: Entries,
}

/// One list in a spec. Each entry is checked separately, so a bad entry never blocks the removal of another.
#[derive(Clone, Debug, Default)]
pub struct Entries {
    /// Where the list was written, such as `spec.ip`.
    pub field: &'static str,
    pub texts: Vec<String>,
    /// The maximum number of entries that are read.
    pub limit: usize,
}

/// An entry that was left out.
#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    /// Where it was written, such as `spec.ip[2]`.
    pub field: String,
    pub entry: String,
    pub reason: String,
}

impl Entries {
    /// The individual entries, split as `accept` splits them.
    pub fn split(&self) -> impl Iterator<Item = String> {
        self.texts.iter().flat_map(|text| pasted::split(text)).take(self.limit)
    }

    /// The entries that pass `read`, each with its field.
    pub(super) fn accept<T: Ord>(
        &self,
        refused: &mut Vec<Refusal>,
        read: impl Fn(&str) -> Result<T, String>,
    ) -> BTreeMap<T, String> {
        let lines = self.texts.iter().enumerate();
        let parts = lines.flat_map(|(index, line)| pasted::split(line).into_iter().map(move |part| (index, part)));
        let mut accepted = BTreeMap::new();
        for (count, (index, text)) in parts.enumerate().take(self.limit + 1) {
            let field = format!("{}[{index}]", self.field);
            let too_many = || Err(format!("it and all later entries are past the limit of {} entries", self.limit));
            match if count < self.limit { read(&text) } else { too_many() } {
                Ok(item) => drop(accepted.entry(item).or_insert(field)),
                Err(reason) => {
                    let entry = text[..text.floor_char_boundary(LONGEST_QUOTE)].to_owned();
                    refused.push(Refusal { field, entry, reason });
                }
            }
        }
        accepted
    }
}
