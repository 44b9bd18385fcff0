//! Who signs in, and where.

use url::Url;

/// The audience that an assertion must have.
pub const AUDIENCE: &str = "api://AzureADTokenExchange";

/// An app registration or a managed identity.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Identity {
    pub authority: Url,
    pub tenant: String,
    pub client: String,
}
