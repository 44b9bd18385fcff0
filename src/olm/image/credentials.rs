//! Finds the login for a registry where `docker login` and `podman login` leave it.

use std::{collections::BTreeMap, env, path::PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use base64::{Engine, prelude::BASE64_STANDARD};
use docker_credential::{CredentialRetrievalError as HelperError, DockerCredential};
use oci_spec::distribution::Reference;
use serde::Deserialize;
use serde_json::json;

/// Holds what a `config.json` would. Docker reads it before any file, and GitLab's runners set it.
const INLINE_VARIABLE: &str = "DOCKER_AUTH_CONFIG";
/// The key under which Docker keeps the login for Docker Hub.
const DOCKER_HUB: &str = "https://index.docker.io/v1/";

pub struct Login {
    pub secret: Secret,
    /// The file or variable that the login came from.
    pub source: String,
}

pub enum Secret {
    Password {
        user: String,
        password: String,
    },
    /// An OAuth 2 refresh token, for the registry's token server.
    IdentityToken(String),
    /// A bearer token, for the registry itself.
    RegistryToken(String),
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Config {
    auths: Option<BTreeMap<String, Entry>>,
    cred_helpers: Option<BTreeMap<String, String>>,
    creds_store: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    auth: Option<String>,
    username: Option<String>,
    password: Option<String>,
    identitytoken: Option<String>,
    registrytoken: Option<String>,
}

pub fn find(image: &Reference) -> Result<Option<Login>> {
    let inline = env::var(INLINE_VARIABLE).map(|text| Ok((INLINE_VARIABLE.to_owned(), text)));
    let present = files().into_iter().filter(|path| !matches!(path.try_exists(), Ok(false)));
    let on_disk = present.map(|path| crate::yaml::read_text(&path).map(|text| (path.display().to_string(), text)));
    for config in inline.into_iter().chain(on_disk) {
        let (source, text) = config?;
        if let Some(secret) = Config::parse(&text).and_then(|config| config.secret(image)).context(source.clone())? {
            return Ok(Some(Login { secret, source }));
        }
    }
    Ok(None)
}

/// The files, in the order in which Podman tries them. If REGISTRY_AUTH_FILE or DOCKER_CONFIG is set, only its file is
/// used.
fn files() -> Vec<PathBuf> {
    let variable = |name: &str| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let below = |name: &str, path: &str| variable(name).map(|folder| folder.join(path));
    if let Some(only) = variable("REGISTRY_AUTH_FILE").or_else(|| below("DOCKER_CONFIG", "config.json")) {
        return vec![only];
    }
    let podman =
        below("XDG_CONFIG_HOME", "containers/auth.json").or_else(|| below("HOME", ".config/containers/auth.json"));
    [below("XDG_RUNTIME_DIR", "containers/auth.json"), podman, below("HOME", ".docker/config.json")]
        .into_iter()
        .flatten()
        .collect()
}

impl Config {
    fn parse(text: &str) -> Result<Self> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        // The parser's own message may quote a secret.
        serde_json::from_str(text)
            .map_err(|error| anyhow!("line {} is not JSON as `docker login` writes it; log in again", error.line()))
    }

    /// As in Docker, the registry's own helper is tried first, then the credential store, and then the file's entries.
    fn secret(&self, image: &Reference) -> Result<Option<Secret>> {
        let registry = image.registry();
        let own_helper = self.cred_helpers.iter().flatten().find(|(key, _)| scope_of(key) == registry);
        let store_key = if registry == "docker.io" { DOCKER_HUB } else { registry };
        let helper = own_helper.map(|(key, helper)| (key.as_str(), helper));
        let helper = helper.or(self.creds_store.as_ref().map(|store| (store_key, store)));
        if let Some((key, helper)) = helper.filter(|(_, helper)| !helper.is_empty())
            && let Some(secret) = ask_helper(helper, key)?
        {
            return Ok(Some(secret));
        }
        // Podman also stores logins for a path within a registry, and the longest match wins.
        let whole = format!("{registry}/{}/", image.repository());
        let mut entries: Vec<_> =
            self.auths.iter().flatten().filter(|(key, _)| whole.starts_with(&format!("{}/", scope_of(key)))).collect();
        entries.sort_by_key(|(key, _)| std::cmp::Reverse((scope_of(key).len(), *key == store_key)));
        let read = |(key, entry): (&String, &Entry)| {
            entry.secret().with_context(|| format!("the login for {key} is damaged; log in again")).transpose()
        };
        entries.into_iter().find_map(read).transpose()
    }
}

/// The registry, or the path within one, that a key applies to. Older clients wrote URLs, whose paths are ignored.
fn scope_of(key: &str) -> &str {
    match key.split_once("://").map_or(key, |(_, rest)| rest.split('/').next().unwrap_or(rest)).trim_end_matches('/') {
        "index.docker.io" | "registry-1.docker.io" => "docker.io",
        scope => scope,
    }
}

impl Entry {
    fn secret(&self) -> Result<Option<Secret>> {
        let given = |field: &Option<String>| field.clone().filter(|text| !text.is_empty());
        let token = given(&self.registrytoken).map(Secret::RegistryToken);
        if let Some(token) = token.or(given(&self.identitytoken).map(Secret::IdentityToken)) {
            return Ok(Some(token));
        }
        let Some(auth) = given(&self.auth) else {
            let pair = given(&self.username).zip(given(&self.password));
            return Ok(pair.map(|(user, password)| Secret::Password { user, password }));
        };
        let decoded = BASE64_STANDARD.decode(auth.trim()).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        match decoded.as_deref().and_then(|pair| pair.split_once(':')) {
            Some((user, password)) => Ok(Some(Secret::Password { user: user.into(), password: password.into() })),
            None => bail!("auth is not USER:PASSWORD in base64"),
        }
    }
}

fn ask_helper(helper: &str, key: &str) -> Result<Option<Secret>> {
    let config = json!({"credsStore": helper}).to_string();
    match docker_credential::get_credential_from_reader(config.as_bytes(), key) {
        Ok(DockerCredential::UsernamePassword(_, password)) if password.is_empty() => Ok(None),
        Ok(DockerCredential::UsernamePassword(user, password)) => Ok(Some(Secret::Password { user, password })),
        Ok(DockerCredential::IdentityToken(token)) => Ok(Some(Secret::IdentityToken(token))),
        Err(HelperError::HelperFailure { stdout, .. }) if stdout.contains("credentials not found") => Ok(None),
        Err(HelperError::HelperCommunicationError) => {
            bail!("cannot run the credential helper docker-credential-{helper} for {key}; is it on PATH?")
        }
        // What a helper printed may hold a secret.
        Err(_) => bail!("the credential helper docker-credential-{helper} failed for {key}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn user(config: serde_json::Value, image: &str) -> Option<String> {
        match Config::parse(&config.to_string()).unwrap().secret(&image.parse().unwrap()).unwrap()? {
            Secret::Password { user, .. } => Some(user),
            Secret::IdentityToken(_) | Secret::RegistryToken(_) => Some("a token".to_owned()),
        }
    }

    #[test]
    fn the_closest_key_gives_the_login_however_it_is_spelt() {
        let login = |user: &str| json!({"username": user, "password": "secret"});
        let config = json!({"credsStore": "", "credHelpers": null, "auths": {
            "https://example.com/v2/": login("host"),
            "example.com/team": login("team"),
            "example.com/team/empty": {"auth": ""},
            "example.com:5000": login("port"),
            DOCKER_HUB: login("hub"),
        }});
        for (image, wanted) in [
            ("example.com/teams/a", Some("host")),
            ("example.com/team/a", Some("team")),
            ("example.com/team/empty", Some("team")),
            ("example.com:5000/a", Some("port")),
            ("busybox", Some("hub")),
            ("example.com.example.org/a", None),
        ] {
            assert_eq!(user(config.clone(), image).as_deref(), wanted, "{image}");
        }
    }

    #[test]
    fn a_damaged_file_is_reported_without_its_text() {
        let error = Config::parse(r#"{"auths": {"example.com": "hunter2"}}"#).err().unwrap();
        assert_eq!(format!("{error:#}"), "line 1 is not JSON as `docker login` writes it; log in again");
    }
}
