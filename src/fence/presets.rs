//! Named lists of the hosts that a tool or a service needs. Some are shipped, and the admin amends them or adds more.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};

use super::name_rules::NameRule;
use super::{Host, Ports};
use crate::api::names::is_label;

/// The prefix of the keys that define presets in the admin's ConfigMap.
pub(super) const KEY_PREFIX: &str = "preset.";

/// From the vendors' lists of February to May 2026. In Cilium a `*` matches one label, so the deeper names that are
/// known to occur have patterns of their own.
const SHIPPED: [(&str, &str); 5] = [
    (
        "azure-artifacts",
        "*.dev.azure.com *.pkgs.visualstudio.com *.vsblob.visualstudio.com *.vstmr.visualstudio.com *.vsassets.io \
         *.vsblob.vsassets.io *.vstmrblob.vsassets.io *.blob.core.windows.net *.dedup.microsoft.com",
    ),
    ("azure", "login.microsoftonline.com management.azure.com management.core.windows.net graph.microsoft.com"),
    (
        "github",
        "github.com api.github.com codeload.github.com raw.githubusercontent.com objects.githubusercontent.com \
         release-assets.githubusercontent.com",
    ),
    (
        "docker-hub",
        "registry-1.docker.io auth.docker.io production.cloudfront.docker.com production.cloudflare.docker.com",
    ),
    ("terraform", "registry.terraform.io releases.hashicorp.com"),
];

/// Each preset's hosts and ports, by the preset's name. Every `Policy` has a copy, so the map is shared.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Presets(Arc<BTreeMap<String, BTreeMap<Host, Ports>>>);

/// One word of a `preset.NAME` key.
#[derive(Clone)]
pub(super) enum Amendment {
    Add(Host, Ports),
    Remove(Host),
}

impl Amendment {
    /// `NAME` for TCP port 443, `NAME:PORT`, or `-NAME`.
    pub fn parse(word: &str) -> Result<Self, String> {
        if let Some(name) = word.strip_prefix('-') {
            return Host::parse(name).map(Self::Remove);
        }
        let (name, ports) = word.rsplit_once(':').filter(|_| !word.contains("://")).unwrap_or((word, "443/tcp"));
        Ok(Self::Add(Host::parse(name)?, Ports::parse(ports)?))
    }
}

/// A preset's name as someone typed it.
pub(super) fn parse_name(text: &str) -> Result<String, String> {
    let name = Some(text.to_ascii_lowercase()).filter(|name| is_label(name));
    name.ok_or_else(|| "a preset's name has only letters, digits and dashes".into())
}

impl Presets {
    pub fn shipped() -> Self {
        static PARSED: LazyLock<Presets> = LazyLock::new(|| {
            let mut presets = Presets::default();
            for (name, hosts) in SHIPPED {
                let read = |word| Amendment::parse(word).expect("a name written in the code is valid");
                presets.amend(name, hosts.split_whitespace().map(read));
            }
            presets
        });
        PARSED.clone()
    }

    pub(super) fn amend(&mut self, name: &str, amendments: impl IntoIterator<Item = Amendment>) {
        let hosts = Arc::make_mut(&mut self.0).entry(name.to_owned()).or_default();
        for amendment in amendments {
            match amendment {
                Amendment::Add(host, ports) => {
                    let all = hosts.entry(host).or_default();
                    *all = all.union(&ports);
                }
                Amendment::Remove(host) => drop(hosts.remove(&host)),
            }
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn hosts(&self, name: &str) -> impl Iterator<Item = (&Host, &Ports)> + use<'_> {
        self.0.get(name).into_iter().flatten()
    }

    /// The preset's rules, one for each set of ports.
    pub(super) fn rules(&self, name: &str) -> Vec<NameRule> {
        let mut by_ports = BTreeMap::<_, Vec<_>>::new();
        self.hosts(name).for_each(|(host, ports)| by_ports.entry(ports.clone()).or_default().push(host.clone()));
        by_ports.into_iter().map(|(ports, hosts)| NameRule { hosts, ports }).collect()
    }

    pub(super) fn only(&self, names: &[String]) -> Self {
        let kept = self.0.iter().filter(|(name, _)| names.contains(name));
        Self(Arc::new(kept.map(|(name, hosts)| (name.clone(), hosts.clone())).collect()))
    }
}
