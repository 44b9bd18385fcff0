//! The namespaces that a watch covers.

use std::collections::BTreeSet;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Every namespace; also the scope of a cluster-scoped kind.
    All,
    Namespaces(BTreeSet<String>),
}

impl Scope {
    pub fn namespace(name: &str) -> Self {
        Self::Namespaces([name.to_owned()].into())
    }

    /// Reads `WATCH_NAMESPACE`: empty, one name, or a list with commas.
    pub fn parse(list: &str) -> Self {
        let names: BTreeSet<_> = list.split([',', ' ']).filter(|name| !name.is_empty()).map(String::from).collect();
        if names.is_empty() { Self::All } else { Self::Namespaces(names) }
    }

    pub fn contains(&self, namespace: &str) -> bool {
        match self {
            Self::All => true,
            Self::Namespaces(names) => names.contains(namespace),
        }
    }

    /// One watch is opened for each of these, so that permissions in each namespace are enough.
    pub fn shards(&self) -> Vec<String> {
        match self {
            Self::All => vec![String::new()],
            Self::Namespaces(names) => names.iter().cloned().collect(),
        }
    }
}
