//! Small catalogs, each of which tries one of opm's rules.

use serde::Deserialize;

pub struct Probe {
    pub name: String,
    pub catalog: String,
    /// The rule that `catalog check` reports. opm accepts a catalog that breaks no rule.
    pub breaks: Option<String>,
}

#[derive(Deserialize)]
struct File {
    sound: String,
    probes: Vec<Edit>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Edit {
    name: String,
    breaks: Option<String>,
    /// Pairs of a text and what takes the place of each occurrence.
    #[serde(default)]
    replace: Vec<[String; 2]>,
    /// Further documents.
    #[serde(default)]
    add: Vec<String>,
}

pub fn probes() -> Vec<Probe> {
    let file: File = serde_yaml::from_str(include_str!("probes.yaml")).expect("the probes can be read");
    let apply = |Edit { name, breaks, replace, add }: Edit| {
        let mut catalog = file.sound.clone();
        for [old, new] in replace {
            assert!(catalog.contains(&old), "{name}: the catalog has no {old:?}");
            catalog = catalog.replace(&old, &new);
        }
        catalog.extend(add.iter().map(|document| format!("---\n{document}\n")));
        Probe { name, catalog, breaks }
    };
    file.probes.into_iter().map(apply).collect()
}
