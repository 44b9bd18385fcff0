//! How large a piece of JSON is, found without parsing it.
//!
//! Bytes alone say little: a list of small maps takes eighty times as much memory once it is parsed. So limits also
//! count values.

use std::fmt;

/// Replaces a part of an object that had too many values to parse. It deserializes only as a string.
pub const LEFT_OUT: &str = "paddock left out a part that holds too many values";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    pub bytes: usize,
    /// Every string, number, list and map. An empty list or map counts twice.
    pub values: usize,
}

impl Size {
    pub fn of(json: &str) -> Self {
        let (mut values, mut is_in_text, mut is_escaped) = (1, false, false);
        for byte in json.bytes() {
            match byte {
                _ if is_escaped => is_escaped = false,
                b'\\' => is_escaped = true,
                b'"' => is_in_text = !is_in_text,
                b',' | b'[' | b'{' if !is_in_text => values += 1,
                _ => {}
            }
        }
        Self { bytes: json.len(), values }
    }

    pub fn exceeds(self, limit: Self) -> bool {
        self.bytes > limit.bytes || self.values > limit.values
    }

    /// One figure for the memory that it takes when parsed, in units of about one value.
    pub fn weight(self) -> usize {
        self.values + self.bytes / 256
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} KiB and {} values", self.bytes.div_ceil(1024), self.values)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// A random value without empty lists or maps, and how many values it holds.
    fn tree(random: &mut fastrand::Rng, depth: usize) -> (Value, usize) {
        let text = |random: &mut fastrand::Rng| -> String {
            (0..random.usize(..6)).filter_map(|_| random.choice(['"', '\\', ',', '[', '{', 'é', '\n'])).collect()
        };
        if depth == 0 || random.bool() {
            return (if random.bool() { json!(text(random)) } else { json!(1.5) }, 1);
        }
        let (children, counts): (Vec<_>, Vec<_>) = (0..random.usize(1..4)).map(|_| tree(random, depth - 1)).unzip();
        let value = match random.bool() {
            true => Value::from(children),
            false => children.into_iter().enumerate().map(|(at, it)| (format!("{at}{}", text(random)), it)).collect(),
        };
        (value, 1 + counts.iter().sum::<usize>())
    }

    #[test]
    fn values_are_counted_whatever_their_texts_hold() {
        for seed in 0..500 {
            let (value, count) = tree(&mut fastrand::Rng::with_seed(seed), 4);
            assert_eq!(Size::of(&value.to_string()).values, count, "seed {seed}: {value}");
        }
    }
}
