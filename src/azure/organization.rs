//! The base URL of an Azure DevOps Services organization or of a Server collection.

use std::fmt;

use url::Url;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Organization(Url);

impl Organization {
    /// The error never repeats the text, which may hold a password.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let mut url = Url::parse(text.trim()).map_err(|_| "is not a URL such as https://dev.azure.com/example")?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err("must start with https:// or http://");
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err("must not hold a user name or password");
        }
        if url.query().is_some() || url.fragment().is_some() {
            return Err("must not have a query or a fragment");
        }
        let path = url.path().trim_end_matches('/').to_owned();
        url.set_path(&path);
        Ok(Self(url))
    }

    /// The same for every spelling of one organization.
    pub fn identity(&self) -> String {
        match self.0.host_str().and_then(|host| host.strip_suffix(".visualstudio.com")) {
            Some(name) => format!("https://dev.azure.com/{name}"),
            None => self.to_string().to_lowercase(),
        }
    }

    pub fn url(&self) -> &Url {
        &self.0
    }

    pub fn is_https(&self) -> bool {
        self.0.scheme() == "https"
    }

    pub(super) fn endpoint(&self, path: &str) -> Url {
        let mut url = self.0.clone();
        url.set_path(&format!("{}/_apis/distributedtask/{path}", self.0.path().trim_end_matches('/')));
        url
    }
}

impl fmt::Display for Organization {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.as_str().trim_end_matches('/'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_base_url_keeps_its_path() {
        for (base, prefix) in [
            ("https://dev.azure.com/example", "https://dev.azure.com/example"),
            (" https://dev.azure.com/example//\n", "https://dev.azure.com/example"),
            ("https://example.visualstudio.com/", "https://example.visualstudio.com"),
            ("https://tfs.example.com:8443/tfs/Main Collection", "https://tfs.example.com:8443/tfs/Main%20Collection"),
        ] {
            let endpoint = Organization::parse(base).unwrap().endpoint("pools");
            assert_eq!(endpoint.as_str(), format!("{prefix}/_apis/distributedtask/pools"));
        }
    }

    #[test]
    fn spellings_of_one_organization_share_an_identity() {
        let identity = |text| Organization::parse(text).unwrap().identity();
        assert_eq!(identity("https://Example.visualstudio.com"), identity("https://dev.azure.com/EXAMPLE/"));
        assert_ne!(identity("https://dev.azure.com/a"), identity("https://dev.azure.com/b"));
    }

    #[test]
    fn urls_that_could_mislead_are_refused() {
        for text in ["dev.azure.com/a", "file:///a", "https://dev.azure.com@example.com/", "https://example.com/a?b"] {
            assert!(Organization::parse(text).is_err(), "{text}");
        }
    }
}
