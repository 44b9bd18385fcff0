//! Services as teams list them, and as admins allow them.

use std::fmt;

use crate::api::names::is_label;

/// One port of a Service, written `NAMESPACE/NAME:PORT`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ServiceName {
    pub namespace: String,
    pub name: String,
    pub port: u16,
}

/// An entry of `allowedServices`. An absent name or port stands for any.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct ServicePattern {
    /// `None` means the target's own namespace.
    namespace: Option<String>,
    name: Option<String>,
    port: Option<u16>,
}

impl ServiceName {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.to_lowercase();
        if let Some((namespace, name)) = text.split(':').next().and_then(Self::split_dns_name) {
            let port = text.split_once(':').map_or("PORT", |(_, port)| port);
            return Err(format!("write it as {namespace}/{name}:{port}"));
        }
        match ServicePattern::parse(&text) {
            Ok(ServicePattern { namespace: Some(namespace), name: Some(name), port: Some(port) }) => {
                Ok(Self { namespace, name, port })
            }
            _ => Err("write NAMESPACE/NAME:PORT, with the port's number, such as default/kubernetes:443".into()),
        }
    }

    /// The namespace and the name in `NAME.NAMESPACE.svc`, with or without `.cluster.local`.
    pub fn split_dns_name(host: &str) -> Option<(&str, &str)> {
        match host.split('.').collect::<Vec<_>>()[..] {
            [name, namespace, "svc"] | [name, namespace, "svc", "cluster", "local"] => Some((namespace, name)),
            _ => None,
        }
    }

    pub fn is_api_server(&self) -> bool {
        (self.namespace.as_str(), self.name.as_str()) == ("default", "kubernetes")
    }
}

impl ServicePattern {
    pub fn parse(text: &str) -> Result<Self, String> {
        const FORM: &str =
            "write NAMESPACE/NAME or NAMESPACE/*, and :PORT for one port only; . is the team's own namespace";
        let text = text.to_lowercase();
        let (place, port) = text.split_once(':').map_or((text.as_str(), None), |(place, port)| (place, Some(port)));
        let (namespace, name) = place.split_once('/').ok_or(FORM)?;
        let part = |word: &str, any| match word {
            _ if word == any => Ok(None),
            _ if is_label(word) => Ok(Some(word.to_owned())),
            _ => Err(FORM),
        };
        let port = port.map(|port| port.parse().ok().filter(|port| *port > 0).ok_or(FORM)).transpose()?;
        Ok(Self { namespace: part(namespace, ".")?, name: part(name, "*")?, port })
    }

    /// `own` is the namespace of the target that asks.
    pub fn covers(&self, service: &ServiceName, own: &str) -> bool {
        self.namespace.as_deref().unwrap_or(own) == service.namespace
            && self.name.as_ref().is_none_or(|name| *name == service.name)
            && self.port.is_none_or(|port| port == service.port)
    }
}

impl fmt::Display for ServiceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}:{}", self.namespace, self.name, self.port)
    }
}

impl fmt::Display for ServicePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace.as_deref().unwrap_or("."), self.name.as_deref().unwrap_or("*"))?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_covers_its_namespace_name_and_port() {
        let covers = |pattern, service| {
            ServicePattern::parse(pattern).unwrap().covers(&ServiceName::parse(service).unwrap(), "team")
        };
        assert!(covers("Tools/*", "tools/vault:8200") && covers("./db:5432", "team/db:5432"));
        assert!(!covers("./*", "tools/vault:8200") && !covers("a/b:1", "a/b:2") && !covers("a/b", "a/c:1"));
        assert!(["*/*", "a", "a/b:0", "a/b:http", "a/b/c", "/b"].iter().all(|it| ServicePattern::parse(it).is_err()));
        assert_eq!(ServiceName::parse("vault.tools.svc:8200").unwrap_err(), "write it as tools/vault:8200");
    }
}
