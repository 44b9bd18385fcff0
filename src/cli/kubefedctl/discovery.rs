//! The types that a cluster serves, and which of them a user means by a name.

use anyhow::{Context, Result, bail};
use futures::future::join_all;
use serde_json::Value;

use super::cluster_client::ClusterClient;
use crate::api::items;
use crate::api::kubefed::core::{ApiType, FederatedTypeConfig, Scope};

/// One version of one type.
#[derive(Clone, Debug)]
pub struct Served {
    pub api: ApiType,
    pub short_names: Vec<String>,
    singular: String,
    /// Whether objects can be created and listed, as a copy must be.
    pub is_stored: bool,
    pub is_scalable: bool,
}

impl Served {
    /// Whether `name` is its plural, singular, kind or short name, alone or followed by `.GROUP` or `.VERSION.GROUP`.
    pub fn is_called(&self, name: &str) -> bool {
        let ApiType { group, version, kind, plural_name, .. } = &self.api;
        let name = name.trim().to_ascii_lowercase();
        let (word, qualifier) = name.split_once('.').unwrap_or((&name, group));
        let mut words = [plural_name, &self.singular, kind].into_iter().chain(&self.short_names);
        (qualifier == group || qualifier == format!("{version}.{group}"))
            && words.any(|known| known.eq_ignore_ascii_case(word))
    }

    /// The one of `configs` that federates this type, in whatever version.
    pub fn config<'a>(&self, configs: &'a [FederatedTypeConfig]) -> Option<&'a FederatedTypeConfig> {
        configs.iter().find(|config| config.spec.target_type.qualified_name() == self.api.qualified_name())
    }

    /// A template has no `apiVersion`, so it must be read in the version that will be written.
    pub fn version_in_use<'a>(&'a self, configs: &'a [FederatedTypeConfig]) -> &'a ApiType {
        self.config(configs).map_or(&self.api, |config| &config.spec.target_type)
    }
}

/// Every version of every type, a group's preferred version first.
pub struct Discovery {
    served: Vec<Served>,
    /// Group versions that did not respond, such as an aggregated API whose server is down.
    pub unavailable: Vec<String>,
}

impl Discovery {
    pub async fn of(cluster: &ClusterClient) -> Result<Self> {
        let read = async |path: String| {
            let text = cluster.client.get_text(&path).await.with_context(|| cluster.context.clone())?;
            serde_json::from_str::<Value>(&text).with_context(|| format!("{}: {path} is not JSON", cluster.context))
        };
        let mut discovery = Self { served: resources("v1", &read("/api/v1".into()).await?), unavailable: Vec::new() };
        let groups = read("/apis".into()).await?;
        let versions = items(&groups["groups"]).flat_map(|group| items(&group["versions"]));
        let versions: Vec<&str> = versions.filter_map(|version| version["groupVersion"].as_str()).collect();
        let lists = join_all(versions.iter().map(|version| read(format!("/apis/{version}")))).await;
        for (version, list) in versions.into_iter().zip(lists) {
            match list {
                Ok(list) => discovery.served.extend(resources(version, &list)),
                Err(_) => discovery.unavailable.push(version.to_owned()),
            }
        }
        Ok(discovery)
    }

    /// Each type once, in the version that the cluster prefers.
    pub fn preferred(&self) -> Vec<&Served> {
        first_versions(self.served.iter())
    }

    /// The one type called `name`. The core group wins over others; any other tie is an error.
    pub fn resolve(&self, name: &str, version: Option<&str>) -> Result<&Served> {
        let matching =
            self.served.iter().filter(|it| it.is_called(name) && version.is_none_or(|v| v == it.api.version));
        match first_versions(matching).as_slice() {
            [only] => Ok(only),
            [core, ..] if core.api.group.is_empty() => Ok(core),
            [] => {
                let version = version.map(|version| format!(" in version {version}")).unwrap_or_default();
                let down =
                    self.unavailable.iter().map(|group| format!(" ({group} did not answer)")).collect::<String>();
                bail!("the host serves no type {name:?}{version}{down}; `kubectl api-resources` lists its types")
            }
            several => {
                let names: Vec<_> = several.iter().map(|it| it.api.qualified_name()).collect();
                bail!("{name:?} could be any of {}; give one of these names", names.join(", "))
            }
        }
    }
}

fn first_versions<'a>(served: impl Iterator<Item = &'a Served>) -> Vec<&'a Served> {
    let mut seen = std::collections::BTreeSet::new();
    served.filter(|it| seen.insert(it.api.qualified_name())).collect()
}

fn resources(group_version: &str, list: &Value) -> Vec<Served> {
    let (group, version) = group_version.rsplit_once('/').unwrap_or(("", group_version));
    let resource = |entry: &Value| {
        let plural = entry["name"].as_str().filter(|name| !name.contains('/'))?;
        let scope = if entry["namespaced"] == true { Scope::Namespaced } else { Scope::Cluster };
        Some(Served {
            api: ApiType::new(group, version, entry["kind"].as_str()?, plural, scope),
            short_names: items(&entry["shortNames"]).filter_map(Value::as_str).map(String::from).collect(),
            singular: entry["singularName"].as_str().filter(|name| !name.is_empty()).unwrap_or(plural).to_owned(),
            is_stored: ["create", "list"].iter().all(|needed| items(&entry["verbs"]).any(|verb| verb == needed)),
            is_scalable: items(&list["resources"]).any(|other| other["name"] == format!("{plural}/scale")),
        })
    };
    items(&list["resources"]).filter_map(resource).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn resolve(name: &str, version: Option<&str>) -> Result<String, String> {
        let one = |group_version, kind: &str, short| {
            let plural = format!("{}s", kind.to_lowercase());
            resources(group_version, &json!({"resources": [{"name": plural, "kind": kind, "shortNames": [short]}]}))
        };
        let served = [
            one("v1", "Service", "svc"),
            one("a.example.com/v2", "Widget", "wd"),
            one("a.example.com/v1", "Widget", "wd"),
            one("b.example.com/v1", "Widget", "wg"),
            one("b.example.com/v1", "Service", "ksvc"),
        ];
        let discovery = Discovery { served: served.concat(), unavailable: Vec::new() };
        discovery.resolve(name, version).map(|found| found.api.api_version()).map_err(|error| error.to_string())
    }

    #[test]
    fn core_wins_and_any_other_tie_is_an_error() {
        for name in ["services", "Service", "SVC"] {
            assert_eq!(resolve(name, None).unwrap(), "v1");
        }
        assert_eq!(resolve("services.b.example.com", None).unwrap(), "b.example.com/v1");
        assert_eq!(resolve("wd", None).unwrap(), "a.example.com/v2");
        assert_eq!(resolve("wd", Some("v1")).unwrap(), "a.example.com/v1");
        assert_eq!(resolve("widgets.v1.a.example.com", None).unwrap(), "a.example.com/v1");
        assert!(resolve("widget", None).unwrap_err().contains("widgets.a.example.com, widgets.b.example.com"));
        assert!(resolve("", None).unwrap_err().contains("no type"));
    }
}
