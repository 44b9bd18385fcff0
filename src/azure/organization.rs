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

    /// What to write instead, if `text` is the address of a page, as a browser shows it, or lacks the organization.
    pub fn correction(text: &str) -> Option<String> {
        let url = Url::parse(text.trim()).ok()?;
        let (host, origin) = (url.host_str()?, url.origin().ascii_serialization());
        let steps: Vec<_> = url.path_segments()?.filter(|step| !step.is_empty()).collect();
        // Names of organizations, collections and projects never start with an underscore.
        let page = steps.iter().position(|step| step.starts_with('_'));
        let is_default_collection = steps.first().is_some_and(|step| step.eq_ignore_ascii_case("DefaultCollection"));
        let base = match host {
            "dev.azure.com" if steps.is_empty() || page == Some(0) => {
                return Some(format!("it names no organization; write {origin}/ORGANIZATION"));
            }
            "dev.azure.com" => 1,
            _ if host.ends_with(".visualstudio.com") => usize::from(is_default_collection),
            // On an Azure DevOps Server, a URL does not show which segment is the collection and which the project.
            _ => return page.map(|_| "it is the address of a page; end it after the collection's name".into()),
        };
        let wanted = [&[origin.as_str()], &steps[..base]].concat().join("/");
        (steps.len() > base).then(|| format!("it is the address of a project or a page; write {wanted}"))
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

    #[test]
    fn an_address_from_the_browser_gets_the_one_to_write() {
        for (text, cure) in [
            ("https://dev.azure.com/bank/Payments", "write https://dev.azure.com/bank"),
            ("https://me@dev.azure.com/bank/_settings/agentpools?poolId=9", "write https://dev.azure.com/bank"),
            ("https://dev.azure.com/", "write https://dev.azure.com/ORGANIZATION"),
            ("https://bank.visualstudio.com/Payments/_build", "write https://bank.visualstudio.com"),
            ("https://tfs.example.com/tfs/Main/Payments/_git/api", "after the collection's name"),
        ] {
            assert!(Organization::correction(text).is_some_and(|it| it.ends_with(cure)), "{text}");
        }
        for text in
            ["https://dev.azure.com/bank/", "https://bank.visualstudio.com/DefaultCollection", "https://a.example/b/c"]
        {
            assert_eq!(Organization::correction(text), None);
        }
    }
}
