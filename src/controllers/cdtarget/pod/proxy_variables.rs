//! The team's proxy settings as variables, in one format that the agent, its tasks and sidecars all understand.
//!
//! No login is written into a pod. It comes from the team's Secret when a container starts.

use k8s_openapi::api::core::v1::{EnvVar, SecretKeySelector};
use serde_json::Value;

use super::template::PodTemplate;
use super::variable::{from_secret, plain};
use crate::api::items;
use crate::controllers::cdtarget::proxy::{Endpoint, Login, PROXY_KEYS, ProxySettings};
use crate::controllers::cdtarget::target::AgentSpec;
use crate::runtime::podset::literal;

/// Some programs read these in upper case and some in lower.
const COMMON: [&str; 3] = ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"];

pub struct ProxyVariables<'a> {
    pub secret: &'a str,
    /// `None` if the Secret is missing or was not read. Its values are then passed on as they are.
    pub settings: Option<&'a ProxySettings>,
}

impl ProxyVariables<'_> {
    /// As release 0.1.0 set them.
    pub fn original(&self, spec: &AgentSpec) -> Vec<EnvVar> {
        let is_teams =
            |name: &str| items(&spec.pod_fields["spec"]["containers"][0]["env"]).any(|it| it["name"] == name);
        let lower_case = COMMON.into_iter().filter(|key| !is_teams(key)).map(|key| self.read(&key.to_lowercase(), key));
        PROXY_KEYS.map(|key| self.read(key, key)).into_iter().chain(lower_case).collect()
    }

    /// The image's entry point also gets the raw credentials, so it can pass them on whatever characters they contain.
    pub fn for_agent(&self, spec: &AgentSpec) -> Vec<EnvVar> {
        let others =
            PROXY_KEYS.into_iter().filter(|key| !COMMON.contains(key)).map(|key| self.read(key, self.key(key)));
        others.chain(self.common(&spec.own_variables().collect::<Vec<_>>())).collect()
    }

    pub fn add_to_sidecars(&self, template: &mut PodTemplate, spec: &AgentSpec) {
        template.prepend_to_sidecars(&spec.pod_template, |own| self.common(&own.iter().collect::<Vec<_>>()));
    }

    /// Leaves out each setting that the container has among its `own` variables, in upper or lower case.
    fn common(&self, own: &[&Value]) -> Vec<EnvVar> {
        let is_set =
            |key: &str| own.iter().any(|it| it["name"].as_str().is_some_and(|it| it.eq_ignore_ascii_case(key)));
        let mut variables = Vec::new();
        for key in COMMON.into_iter().filter(|key| !is_set(key)) {
            for name in [key.to_owned(), key.to_lowercase()] {
                for variable in self.setting(&name, key) {
                    if !variables.contains(&variable) {
                        variables.push(variable);
                    }
                }
            }
        }
        variables
    }

    /// The variable `name`, after any that it refers to.
    fn setting(&self, name: &str, key: &str) -> Vec<EnvVar> {
        let Some(settings) = self.settings else { return vec![self.read(name, key)] };
        let url = |endpoint: &Option<Endpoint>| endpoint.iter().flat_map(|it| self.url(name, it)).collect();
        match key {
            "HTTP_PROXY" => url(&settings.http),
            "HTTPS_PROXY" => url(&settings.https),
            _ if settings.is_bypass_verbatim || settings.bypass.is_empty() => vec![self.read(name, self.key(key))],
            _ => vec![plain(name, literal(&settings.bypass.to_string()))],
        }
    }

    fn url(&self, name: &str, endpoint: &Endpoint) -> Vec<EnvVar> {
        let part = |key: &str| self.read(&format!("PADDOCK_{}", key.to_uppercase()), key);
        let (scheme, server) = (endpoint.url.scheme(), literal(&endpoint.server()));
        match endpoint.login {
            Login::None { is_verbatim: true } | Login::InUrl { has_scheme: true } => {
                vec![self.read(name, &endpoint.key)]
            }
            Login::InUrl { has_scheme: false } => {
                let rest = part(&endpoint.key);
                let url = plain(name, format!("{scheme}://$({})", rest.name));
                vec![rest, url]
            }
            Login::Apart if endpoint.is_login_plain => {
                let keys = ["PROXY_USER", "PROXY_PW"].into_iter().filter_map(|key| self.settings?.key(key));
                let mut variables: Vec<_> = keys.map(part).collect();
                let login: Vec<_> = variables.iter().map(|variable| format!("$({})", variable.name)).collect();
                variables.push(plain(name, format!("{scheme}://{}@{server}", login.join(":"))));
                variables
            }
            Login::None { is_verbatim: false } | Login::Apart => vec![plain(name, format!("{scheme}://{server}"))],
        }
    }

    fn key<'a>(&'a self, key: &'a str) -> &'a str {
        self.settings.and_then(|settings| settings.key(key)).unwrap_or(key)
    }

    fn read(&self, name: &str, key: &str) -> EnvVar {
        from_secret(name, SecretKeySelector { name: self.secret.into(), key: key.into(), optional: Some(true) })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use serde_json::json;

    use super::*;

    /// What a container with these variables of its `own` is given, once the kubelet has filled in the Secret.
    fn given(secret: &[(&str, &str)], own: Value) -> BTreeMap<String, String> {
        let settings = ProxySettings::read(&secret.iter().copied().collect()).unwrap();
        let variables = ProxyVariables { secret: "proxy", settings: Some(&settings) };
        let variables = variables.common(&items(&own).collect::<Vec<_>>());
        assert!(!json!(variables).to_string().contains("s3cret"));
        let mut given = BTreeMap::<String, String>::new();
        for EnvVar { name, value, value_from } in variables {
            let expand = |text| given.iter().fold(text, |text: String, (k, v)| text.replace(&format!("$({k})"), v));
            let key = value_from.and_then(|source| source.secret_key_ref).map(|selector| selector.key);
            let stored = secret.iter().find(|(name, _)| Some(*name) == key.as_deref()).map(|it| it.1.to_owned());
            given.extend(value.map(expand).or(stored).map(|value| (name, value)));
        }
        given
    }

    #[test]
    fn every_spelling_gives_a_url_in_both_cases_and_no_login_is_in_the_pod() {
        for (secret, url) in [
            (&[("https_proxy", "http://p.example:3128")][..], "http://p.example:3128"),
            (&[("PROXY_URL", "p.example:3128\n")], "http://p.example:3128"),
            (&[("HTTP_PROXY", "me:s3cret@p.example:3128")], "http://me:s3cret@p.example:3128"),
            (&[("HTTPS_PROXY", "http://me:s3cret@p.example:3128")], "http://me:s3cret@p.example:3128"),
            (
                &[("HTTP_PROXY", "p.example:1"), ("PROXY_USER", "me"), ("proxy_pw", "s3cret")],
                "http://me:s3cret@p.example:1",
            ),
            (&[("HTTP_PROXY", "p.example:1"), ("PROXY_USER", "me"), ("PROXY_PW", "s3cret@")], "http://p.example:1"),
        ] {
            let given = given(secret, json!([]));
            assert_eq!([&given["HTTPS_PROXY"], &given["https_proxy"]], [url; 2], "{secret:?}");
        }
    }

    #[test]
    fn a_container_keeps_a_setting_of_its_own_in_either_case() {
        let secret = [("HTTPS_PROXY", "p.example:3128"), ("NO_PROXY", "*.corp;10.*")];
        let given = given(&secret, json!([{"name": "https_proxy", "value": ""}]));
        assert_eq!(json!(given), json!({"NO_PROXY": ".corp,10.0.0.0/8", "no_proxy": ".corp,10.0.0.0/8"}));
    }
}
