//! A version, as Azure DevOps compares them.

use std::fmt;

use serde::Deserialize;

/// Up to four numbers. A part that is missing or is no number counts as 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(from = "Written")]
pub struct Version([u32; 4]);

/// The service writes an agent's version as text, and that of a package as an object.
#[derive(Deserialize)]
#[serde(untagged)]
enum Written {
    Text(String),
    Parts {
        #[serde(default)]
        major: u32,
        #[serde(default)]
        minor: u32,
        #[serde(default)]
        patch: u32,
    },
}

impl Version {
    pub fn parse(text: &str) -> Self {
        let mut parts = text.trim().split('.').map(|part| part.parse().unwrap_or(0));
        Self(std::array::from_fn(|_| parts.next().unwrap_or(0)))
    }
}

impl From<Written> for Version {
    fn from(written: Written) -> Self {
        match written {
            Written::Text(text) => Self::parse(&text),
            Written::Parts { major, minor, patch } => Self([major, minor, patch, 0]),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch, _] = self.0;
        write!(f, "{major}.{minor}.{patch}")
    }
}
