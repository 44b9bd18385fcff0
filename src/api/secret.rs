//! The values of a Secret, read in one way wherever they are used.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

/// Does not implement `Debug`, so that it cannot be logged.
#[derive(Default)]
pub struct SecretData(BTreeMap<String, Vec<u8>>);

/// The value is not UTF-8. For example, it is the UTF-16 that PowerShell writes.
#[derive(Debug, PartialEq, Eq)]
pub struct NotUtf8;

impl SecretData {
    pub fn of(secret: &Value) -> Self {
        let decode = |encoded: &Value| BASE64_STANDARD.decode(encoded.as_str()?).ok();
        let entries = secret["data"].as_object().into_iter().flatten();
        entries.filter_map(|(key, encoded)| Some((key.clone(), decode(encoded)?))).collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_slice()))
    }

    pub fn bytes(&self, key: &str) -> Option<&[u8]> {
        self.0.get(key).map(Vec::as_slice)
    }

    /// The value without the white space and byte order marks that editors and `echo` put around it. `None` if it is
    /// absent or nothing else is left.
    pub fn text(&self, key: &str) -> Result<Option<&str>, NotUtf8> {
        let text = std::str::from_utf8(self.bytes(key).unwrap_or_default()).map_err(|_| NotUtf8)?;
        let text = text.trim_matches(|letter: char| letter.is_whitespace() || letter == '\u{feff}');
        Ok(Some(text).filter(|text| !text.is_empty()))
    }
}

impl<K: Into<String>, V: Into<Vec<u8>>> FromIterator<(K, V)> for SecretData {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        Self(entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(value: &[u8]) -> Result<Option<String>, NotUtf8> {
        let secret = serde_json::json!({"data": {"key": BASE64_STANDARD.encode(value)}});
        Ok(SecretData::of(&secret).text("key")?.map(String::from))
    }

    #[test]
    fn what_an_editor_puts_around_a_value_is_no_part_of_it() {
        assert_eq!(read("\u{feff} a b\r\n".as_bytes()), Ok(Some("a b".into())));
        for blank in ["", "\n", "\u{feff}", "\u{feff}\r\n", "\n\u{feff}", "\u{a0}", "\x0b"] {
            assert_eq!(read(blank.as_bytes()), Ok(None), "{blank:?}");
        }
        assert_eq!(read(b"\xff\xfea\0"), Err(NotUtf8));
    }
}
