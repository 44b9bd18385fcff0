//! Which proxy serves which URL. The settings contain no credentials, only where to find them.

use percent_encoding::percent_decode_str;
use url::Url;

use super::bypass::Bypass;
use crate::api::secret::SecretData;

pub const PROXY_KEYS: [&str; 7] =
    ["HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY", "NO_PROXY", "PROXY_URL", "PROXY_USER", "PROXY_PW"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ProxySettings {
    pub http: Option<Endpoint>,
    pub https: Option<Endpoint>,
    pub bypass: Bypass,
    /// `NO_PROXY` is stored just as `bypass` prints.
    pub is_bypass_verbatim: bool,
    /// The keys that have a value, as the Secret spells them.
    keys: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Endpoint {
    /// With nothing but its scheme, host and port.
    pub url: Url,
    /// The key that it was read from.
    pub key: String,
    pub login: Login,
    /// The stored credentials can go into a URL without escaping. A pod's variables cannot escape them.
    pub is_login_plain: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Login {
    None {
        /// The value is a URL just as it is stored.
        is_verbatim: bool,
    },
    InUrl {
        has_scheme: bool,
    },
    /// In `PROXY_USER` and `PROXY_PW`, which override any credentials in the URL.
    Apart,
}

/// The value is not repeated, since it may hold a password.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0} in spec.proxyRef is not a URL such as http://proxy.example.com:3128")]
pub struct NotAProxy(String);

impl NotAProxy {
    pub fn key(&self) -> &str {
        &self.0
    }
}

/// How `secret` spells `key`: in upper case, or else in lower. `None` if neither has a value.
pub fn spelling(secret: &SecretData, key: &str) -> Option<String> {
    [key.to_owned(), key.to_lowercase()].into_iter().find(|key| secret.text(key) != Ok(None))
}

fn text<'a>(secret: &'a SecretData, key: &str) -> Option<&'a str> {
    secret.text(&spelling(secret, key)?).ok()?
}

impl ProxySettings {
    pub fn read(secret: &SecretData) -> Result<Self, NotAProxy> {
        let bypass = Bypass::parse(text(secret, "NO_PROXY").unwrap_or_default());
        let endpoint = |own_key| {
            let key = ["PROXY_URL", own_key, "HTTP_PROXY"].into_iter().find_map(|key| spelling(secret, key));
            key.filter(|_| !bypass.is_everything()).map(|key| Endpoint::read(secret, key)).transpose()
        };
        let keys = PROXY_KEYS.into_iter().filter_map(|key| spelling(secret, key)).collect();
        let stored = spelling(secret, "NO_PROXY").and_then(|key| secret.bytes(&key));
        let is_bypass_verbatim = stored == Some(bypass.to_string().as_bytes());
        Ok(Self { http: endpoint("HTTP_PROXY")?, https: endpoint("HTTPS_PROXY")?, bypass, is_bypass_verbatim, keys })
    }

    /// How the Secret spells one of the `PROXY_KEYS`, if it has it.
    pub fn key(&self, key: &str) -> Option<&str> {
        self.keys.iter().map(String::as_str).find(|spelt| spelt.eq_ignore_ascii_case(key))
    }

    pub fn endpoints(&self) -> impl Iterator<Item = &Endpoint> {
        self.http.iter().chain(&self.https)
    }

    /// The proxy for URLs of this scheme, whatever their host.
    pub fn for_scheme(&self, scheme: &str) -> Option<&Endpoint> {
        match scheme {
            "http" => self.http.as_ref(),
            "https" => self.https.as_ref(),
            _ => None,
        }
    }

    /// The proxy that a request for `url` goes through.
    pub fn for_url(&self, url: &Url) -> Option<&Endpoint> {
        let is_bypassed = self.bypass.holds(url.host_str()?, url.port_or_known_default()?);
        self.for_scheme(url.scheme()).filter(|_| !is_bypassed)
    }
}

/// The parts of `SCHEME://LOGIN@SERVER/`. People do not escape passwords, so the login is all up to the last `@`.
struct Parts<'a> {
    scheme: Option<&'a str>,
    login: Option<&'a str>,
    server: &'a str,
}

impl<'a> Parts<'a> {
    fn of(text: &'a str) -> Self {
        let scheme = text.split_once("://").filter(|(scheme, _)| scheme.bytes().all(|it| it.is_ascii_alphanumeric()));
        let rest = scheme.map_or(text, |(_, rest)| rest);
        let (login, server) = rest.rsplit_once('@').map_or((None, rest), |(login, server)| (Some(login), server));
        Self { scheme: scheme.map(|(scheme, _)| scheme), login, server: server.split('/').next().unwrap_or_default() }
    }
}

impl Endpoint {
    fn read(secret: &SecretData, key: String) -> Result<Self, NotAProxy> {
        let value = secret.text(&key).ok().flatten().unwrap_or_default();
        let Parts { scheme, login, server } = Parts::of(value);
        let url = Url::parse(&format!("{}://{server}", scheme.unwrap_or("http"))).ok();
        let is_bare = |url: &Url| url.query().is_none() && url.fragment().is_none() && url.path() == "/";
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https") && is_bare(url));
        let url = url.ok_or_else(|| NotAProxy(key.clone()))?;

        let is_made_of =
            |text: &[u8], marks: &[u8]| text.iter().all(|it| it.is_ascii_alphanumeric() || marks.contains(it));
        let is_plain = |key| {
            let stored = spelling(secret, key).and_then(|key| secret.bytes(&key));
            is_made_of(stored.unwrap_or_default(), b"-._~!$&'()*+,;=")
        };
        let is_trimmed = secret.bytes(&key) == Some(value.as_bytes());
        let (login, is_login_plain) = match login {
            _ if spelling(secret, "PROXY_USER").is_some() => {
                (Login::Apart, is_plain("PROXY_USER") && is_plain("PROXY_PW"))
            }
            Some(login) => {
                let is_plain = is_trimmed && is_made_of(login.as_bytes(), b"-._~!$&'()*+,;=:%");
                (Login::InUrl { has_scheme: scheme.is_some() }, is_plain)
            }
            None => (Login::None { is_verbatim: is_trimmed && scheme.is_some() }, true),
        };
        Ok(Self { url, key, login, is_login_plain })
    }

    /// The user and the password, from the `secret` that this was read from.
    pub fn credentials(&self, secret: &SecretData) -> Option<(String, String)> {
        match self.login {
            Login::None { .. } => None,
            Login::Apart => {
                Some((text(secret, "PROXY_USER")?.into(), text(secret, "PROXY_PW").unwrap_or_default().into()))
            }
            Login::InUrl { .. } => {
                let login = Parts::of(secret.text(&self.key).ok()??).login?;
                let (user, password) = login.split_once(':').unwrap_or((login, ""));
                let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
                Some((decode(user), decode(password)))
            }
        }
    }

    pub fn host(&self) -> &str {
        self.url.host_str().unwrap_or_default()
    }

    pub fn port(&self) -> u16 {
        self.url.port_or_known_default().unwrap_or_default()
    }

    /// Such as `proxy.example.com:3128`.
    pub fn server(&self) -> String {
        format!("{}:{}", self.host(), self.port())
    }
}

pub fn is_proxy_key(key: &str) -> bool {
    PROXY_KEYS.iter().any(|known| known.eq_ignore_ascii_case(key))
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    type Values = &'static [(&'static str, &'static str)];

    /// The Secret; the proxy for `https://` with its user and password; and `NO_PROXY`.
    const SPELLINGS: [(Values, &str, &str); 11] = [
        (&[("HTTPS_PROXY", "http://p.example:3128/")], "http://p.example:3128||", ""),
        (&[("https_proxy", "\u{feff}P.example:3128\r\n"), ("HTTP_PROXY", "other:1")], "http://p.example:3128||", ""),
        (&[("PROXY_URL", " "), ("HTTP_PROXY", "a:1"), ("http_proxy", "b:2")], "http://a:1||", ""),
        (&[("PROXY_URL", "HTTPS://a:1"), ("HTTPS_PROXY", "b:2")], "https://a:1||", ""),
        (
            &[("HTTP_PROXY", "a:1"), ("PROXY_USER", "CORP\\me\n"), ("PROXY_PW", "p@s s%41")],
            "http://a:1|CORP\\me|p@s s%41",
            "",
        ),
        (&[("HTTPS_PROXY", "http://me:p%40ss%5c%2@a:1")], "http://a:1|me|p@ss\\%2", ""),
        (&[("HTTPS_PROXY", "me:p@s/s:#?@a:1")], "http://a:1|me|p@s/s:#?", ""),
        (&[("HTTPS_PROXY", "http://old:old@a:1"), ("proxy_user", "new")], "http://a:1|new|", ""),
        (&[("HTTPS_PROXY", "a:1"), ("NO_PROXY", "x, *"), ("PROXY_USER", "me")], "||", "x,*"),
        (&[("no_proxy", "*.Corp; a.example\n10.20.*,10.1.0.0/16")], "||", ".corp,a.example,10.20.0.0/16,10.1.0.0/16"),
        (&[("NO_PROXY", r"^127\.0\.0\.1$;.*\.corp;10\..*;10.1.2.*")], "||", "127.0.0.1,.corp,10.0.0.0/8,10.1.2.0/24"),
    ];

    fn secret(values: Values) -> SecretData {
        values.iter().copied().collect()
    }

    #[test]
    fn every_spelling_is_read() {
        for (values, proxy, bypass) in SPELLINGS {
            let settings = ProxySettings::read(&secret(values)).unwrap();
            let url = settings.https.as_ref().map(|it| it.url.origin().ascii_serialization()).unwrap_or_default();
            let (user, password) = settings.https.and_then(|it| it.credentials(&secret(values))).unwrap_or_default();
            assert_eq!(
                [format!("{url}|{user}|{password}"), settings.bypass.to_string()],
                [proxy, bypass],
                "{values:?}"
            );
        }
    }

    #[test]
    fn the_images_entry_point_reads_every_spelling_the_same() {
        // In place of the agent's own script, this one prints what it is given.
        let folder = tempfile::tempdir().unwrap();
        let script = r#"#!/bin/bash
            proxy=$VSTS_AGENT_INPUT_PROXYURL user=$VSTS_AGENT_INPUT_PROXYUSERNAME
            printf '%s\n' "$proxy|$user|$VSTS_AGENT_INPUT_PROXYPASSWORD" "$no_proxy""#;
        let install = r#"mkdir installed && printf %s "$0" >installed/config.sh && chmod +x installed/config.sh"#;
        assert!(Command::new("sh").args(["-c", install, script]).current_dir(&folder).status().unwrap().success());
        for (values, proxy, bypass) in SPELLINGS {
            let output = Command::new(testbed::repository().join("images/agent/paddock-agent"))
                .arg("register")
                .env_clear()
                .envs([("PATH", "/usr/bin:/bin"), ("AZP_URL", "https://example.com"), ("AZP_TOKEN", "t")])
                .envs([
                    ("PADDOCK_AGENT_INSTALLED", folder.path().join("installed")),
                    ("PADDOCK_AGENT_HOME", folder.path().into()),
                ])
                .envs(values.iter().copied())
                .output()
                .unwrap();
            assert_eq!(String::from_utf8_lossy(&output.stdout), format!("{proxy}\n{bypass}\n"), "{output:?}");
        }
    }

    #[test]
    fn no_login_is_kept_or_repeated() {
        let refusal = ProxySettings::read(&secret(&[("PROXY_URL", "gopher://me:s3cret@example.com")])).unwrap_err();
        let settings = ProxySettings::read(&secret(&[("PROXY_URL", "me:s3cret@example.com")])).unwrap();
        assert!(!format!("{refusal} {settings:?}").contains("s3cret"));
    }
}
