//! Looks for the Secret that a team meant, when the one that it named has no token.

use std::collections::HashMap;

use k8s_openapi::api::core::v1::Secret;
use parking_lot::Mutex;

use super::secrets::Digests;
use super::target::ValidTarget;
use crate::api::names::near_miss;
use crate::runtime::{Client, Key, Kind};

/// The search lists the namespace's Secrets, so it runs only once for each version of a spec.
#[derive(Default)]
pub struct TokenHints(Mutex<HashMap<Key, Hint>>);

struct Hint {
    generation: i64,
    secret: Option<String>,
}

impl TokenHints {
    /// A Secret with a token, whose name is close to the target's `tokenRef`.
    pub async fn similar_secret(&self, client: &Client, target: &ValidTarget) -> Option<String> {
        let generation = target.meta.generation;
        if let Some(known) = self.0.lock().get(target.key()).filter(|known| known.generation == generation) {
            return known.secret.clone();
        }
        let secret = find(client, target).await;
        self.0.lock().insert(target.key().clone(), Hint { generation, secret: secret.clone() });
        secret
    }

    pub fn forget(&self, target: &Key) {
        self.0.lock().remove(target);
    }
}

/// A hint is not worth a failure, so a failed read gives none.
async fn find(client: &Client, target: &ValidTarget) -> Option<String> {
    let (kind, named) = (Kind::of::<Secret>(), target.secrets.token.as_deref()?);
    let is_close = |name: &str| name != named && near_miss(named, [name]).is_some();
    let names = client.list_names(&kind, &target.key().namespace, is_close).await.ok()?;
    let closest = near_miss(named, names.iter().map(String::as_str))?;
    let secret = client.get(&kind, &target.key().sibling(closest)).await.ok()??;
    Digests::of(&secret).ok()?.has_token().then(|| closest.to_owned())
}
