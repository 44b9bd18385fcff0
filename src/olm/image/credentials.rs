//! Finds the login for a registry where `docker login` and `podman login` leave it.

use std::{env, path::PathBuf};

use anyhow::{Context, Result, bail};
use docker_credential::{CredentialRetrievalError as Failure, DockerCredential};
use oci_client::{Reference, secrets::RegistryAuth};

pub struct Login {
    pub auth: RegistryAuth,
    /// The file that named it.
    pub source: Option<PathBuf>,
}

/// The files in the order in which Podman tries them. One that a variable names is the only one.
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

/// The keys that a login may be under, best first. Podman also keeps logins for a part of a registry.
fn keys(image: &Reference) -> Vec<String> {
    let whole = format!("{}/{}", image.registry(), image.repository());
    let mut keys = vec![whole.clone()];
    keys.extend(whole.rmatch_indices('/').map(|(end, _)| whole[..end].to_owned()));
    if image.registry() == "docker.io" {
        keys.push("https://index.docker.io/v1/".to_owned());
    }
    keys
}

pub fn find(image: &Reference) -> Result<Login> {
    for path in files() {
        let file = path.display();
        if matches!(path.try_exists(), Ok(false)) {
            continue;
        }
        let contents = crate::yaml::read_bytes(&path)?;
        let contents = contents.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&contents);
        let config: serde_json::Value =
            serde_json::from_slice(contents).with_context(|| format!("{file} is not JSON"))?;
        // A helper is asked only for a whole registry: it may answer with a prompt, or a call to a cloud.
        let is_candidate =
            |key: &String| !key.contains('/') || key.contains("://") || config["auths"].get(key).is_some();
        for key in keys(image).into_iter().filter(is_candidate) {
            let auth = match docker_credential::get_credential_from_reader(contents, &key) {
                Ok(DockerCredential::UsernamePassword(user, password)) => RegistryAuth::Basic(user, password),
                // Azure Container Registry, which issues these, takes one as the password of this user.
                Ok(DockerCredential::IdentityToken(token)) => {
                    RegistryAuth::Basic("00000000-0000-0000-0000-000000000000".to_owned(), token)
                }
                Err(Failure::NoCredentialConfigured) => continue,
                Err(Failure::HelperFailure { stdout, .. }) if stdout.contains("credentials not found") => continue,
                // What a helper printed may hold a secret.
                Err(Failure::HelperFailure { helper, .. }) => {
                    bail!("{file}: the credential helper {helper} failed for {key}")
                }
                Err(Failure::HelperCommunicationError) => {
                    bail!("{file}: cannot run the credential helper for {key}; is it on PATH?")
                }
                Err(failure) => bail!("{file}: cannot read the login for {key}: {failure}"),
            };
            return Ok(Login { auth, source: Some(path) });
        }
    }
    Ok(Login { auth: RegistryAuth::Anonymous, source: None })
}
