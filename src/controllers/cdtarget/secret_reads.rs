//! Reads the Secrets of a target: the team's own, and the admin's that it has from its policy's defaults.

use std::sync::Arc;

use super::admin_policy::INVALID_POLICY;
use super::failure::{Failure, Operand};
use super::inheritance::AdminSecret;
use super::limits::Source;
use super::secrets::{Digests, Secrets, TooLarge};
use super::services::Services;
use super::target::{Inherited, SecretNames, ValidTarget};
use crate::runtime::{Key, OnDemand, Problem};

/// Each is `None` unless the target inherits that Secret and it exists.
#[derive(Default)]
pub struct AdminsSecrets {
    pub proxy: Option<Arc<AdminSecret>>,
    pub certificates: Option<Arc<AdminSecret>>,
}

pub async fn read_secrets(
    services: &Services,
    target: &ValidTarget,
    source: &Source,
) -> Result<(Secrets, AdminsSecrets), Failure> {
    let had_defaults = !target.status.defaults().is_empty();
    if had_defaults && *source == Source::Undecided {
        let message = "paddock cannot determine which policy's defaults apply, so the agents stay as they are";
        return Err(Problem::stalled(INVALID_POLICY, message).into());
    }
    let (reader, SecretNames { token, proxy, certificates }) = (target.key(), &target.secrets);
    let Inherited { proxy: admins_proxy, certificates: admins_certificates, .. } = &target.inherited;

    let own_keys = [(token, &None), (proxy, admins_proxy), (certificates, admins_certificates)]
        .map(|(name, original)| name.as_ref().filter(|_| original.is_none()).map(|name| reader.sibling(name)));
    let [token, proxy, certificates] = read(&services.sources.secrets, reader, &own_keys, |digests| digests).await?;

    let admins_keys = [admins_proxy.clone(), admins_certificates.clone()];
    let mut admins = AdminsSecrets::default();
    if admins_keys.iter().any(Option::is_some) || services.sources.admins_secrets.get().is_some() {
        [admins.proxy, admins.certificates] =
            read(services.admins_secrets(), reader, &admins_keys, |it| &it.digests).await?;
    }
    let (proxy, certificates) = (digests(&proxy, &admins.proxy), digests(&certificates, &admins.certificates));
    let secrets = match target.builtin.identity {
        Some(_) => Secrets::without_token(proxy, certificates),
        None => Secrets::new(digests(&token, &None), proxy, certificates),
    };
    Ok((secrets, admins))
}

fn digests<'a>(
    own: &'a Option<Arc<Result<Digests, TooLarge>>>,
    admins: &'a Option<Arc<AdminSecret>>,
) -> Option<&'a Digests> {
    own.as_deref().or(admins.as_ref().map(|secret| &secret.digests))?.as_ref().ok()
}

/// From now on, only changes to these `keys` queue `reader`.
async fn read<T: Send + Sync + 'static, const N: usize>(
    secrets: &OnDemand<T>,
    reader: &Key,
    keys: &[Option<Key>; N],
    digests: fn(&T) -> &Result<Digests, TooLarge>,
) -> Result<[Option<Arc<T>>; N], Failure> {
    secrets.retain(reader, |read| keys.iter().flatten().any(|key| key == read));
    let mut found = [const { None }; N];
    for (key, found) in keys.iter().zip(&mut found) {
        let Some(key) = key else { continue };
        *found = secrets.read(key, reader).await.map_err(|error| Operand::Secret.read_failed(error))?;
        if let Some(Err(excess)) = found.as_deref().map(digests) {
            let problem = Problem::stalled("SecretTooLarge", format!("Secret {} {excess}", key.name));
            return Err(Failure { problem, operand_reason: Operand::Secret.read_reason() });
        }
    }
    Ok(found)
}
