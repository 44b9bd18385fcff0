//! Hands an access token to the pods that register, through a Secret that only their init container reads.
//!
//! So the pods need no access to Entra, and never see an assertion.

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;

use super::TokenSecret;
use super::identity::Identity;
use crate::azure::Token;
use crate::runtime::{Children, Key, Meta, SyncError};

#[derive(Clone, Copy)]
pub struct TokenDelivery<'a> {
    pub secrets: &'a Children<Secret>,
    pub secret: &'a TokenSecret,
    pub group: &'a Identity,
}

impl TokenDelivery<'_> {
    pub fn has_secret(&self) -> bool {
        self.secrets.cache.get(&self.key()).is_some()
    }

    /// It writes nothing if the Secret holds `token` already.
    pub async fn deliver(&self, token: &Token) -> Result<(), SyncError> {
        let owner = Meta { key: self.group.owner.clone(), uid: self.group.uid.clone(), ..Meta::default() };
        let secret = Secret {
            metadata: self.secret.metadata.clone(),
            type_: Some("Opaque".into()),
            data: Some([(self.secret.key.to_owned(), ByteString(token.reveal().into()))].into()),
            ..Secret::default()
        };
        self.secrets.keep(&owner, secret).await
    }

    fn key(&self) -> Key {
        self.group.owner.sibling(self.secret.metadata.name.clone().unwrap_or_default())
    }
}
