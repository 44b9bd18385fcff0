//! The labels or annotations of a cached object.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::Value;

/// No UTF-8 text has this byte.
const END: u8 = 0xFF;

/// Keys and values in one allocation, in the order of the keys. The smallest `BTreeMap` takes ten times as much,
/// and each cached object has two of these.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct StringMap(Box<[u8]>);

impl StringMap {
    /// The entries of a JSON object. A value that is no string counts as empty.
    pub fn of(object: &Value) -> Self {
        entries(object).collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        let mut texts = self.0.split(|byte| *byte == END).flat_map(str::from_utf8);
        std::iter::from_fn(move || Some((texts.next()?, texts.next()?)))
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.iter().find_map(|(found, value)| (found == key).then_some(value))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn to_map(&self) -> BTreeMap<String, String> {
        self.iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
    }
}

pub(super) fn entries(object: &Value) -> impl Iterator<Item = (&str, &str)> {
    object.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value.as_str().unwrap_or_default()))
}

/// If a key occurs twice, the last value wins.
impl<'a> FromIterator<(&'a str, &'a str)> for StringMap {
    fn from_iter<I: IntoIterator<Item = (&'a str, &'a str)>>(entries: I) -> Self {
        let sorted: BTreeMap<_, _> = entries.into_iter().collect();
        let parts: Vec<_> =
            sorted.into_iter().flat_map(<[_; 2]>::from).flat_map(|it| [it.as_bytes(), &[END]]).collect();
        Self(parts.concat().into())
    }
}

impl fmt::Debug for StringMap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn any_text_comes_back_as_it_went_in() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut text = || (0..random.usize(..3)).map(|_| ['\0', 'a', 'ÿ', '\u{ffff}'][random.usize(..4)]).collect();
        for size in 0..500 {
            let map: BTreeMap<String, String> = (0..size % 5).map(|_| (text(), text())).collect();
            let compact = StringMap::of(&json!(map));
            assert_eq!((compact.to_map(), compact.is_empty()), (map.clone(), map.is_empty()));
            assert!(map.iter().all(|(key, value)| compact.get(key) == Some(value)));
        }
    }
}
