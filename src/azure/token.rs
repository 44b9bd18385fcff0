//! A credential that is hidden from debug output.

use std::fmt;

/// A personal access token, an access token from Entra, or the assertion that gets one. It never prints.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Token(String);

impl Token {
    pub fn new(text: &str) -> Self {
        Self(text.to_owned())
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }

    /// The start of a server's message, without this token in case the server has echoed it.
    pub(super) fn safe_excerpt(&self, message: &str) -> String {
        const LONGEST_MESSAGE: usize = 300;
        message.replace(&self.0, "***").chars().take(LONGEST_MESSAGE).collect()
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Token")
    }
}
