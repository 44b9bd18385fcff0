//! Draws a catalog's upgrade graphs.

use anyhow::{Result, ensure};

use super::{
    Catalog,
    blob::{BUNDLE, CHANNEL, PACKAGE},
    channel::{Channel, Entry, Versions},
};

/// One channel, with its newest bundle first.
pub struct Graph {
    title: String,
    channel: Channel,
    versions: Versions,
    deprecated: Vec<String>,
}

/// The graphs of a package or of all, and of a channel or of all.
pub fn graphs(catalog: &Catalog, only_package: Option<&str>, only_channel: Option<&str>) -> Result<Vec<Graph>> {
    let mut graphs = Vec::new();
    for package in catalog.packages().into_iter().filter(|name| only_package.is_none_or(|only| only == *name)) {
        let versions = catalog.versions(package);
        for mut channel in
            catalog.channels(package).into_iter().filter(|it| only_channel.is_none_or(|only| only == it.name))
        {
            channel.sort(&versions);
            channel.entries.reverse();
            let is_deprecated = catalog.is_deprecated(PACKAGE, package, package)
                || catalog.is_deprecated(CHANNEL, package, &channel.name);
            let marks =
                marks([(catalog.default_channel(package) == channel.name, "default"), (is_deprecated, "deprecated")]);
            let names = channel.entries.iter().map(|entry| entry.name.clone());
            let deprecated = names.filter(|name| catalog.is_deprecated(BUNDLE, package, name)).collect();
            let title = format!("{package}, channel {}{marks}", channel.name);
            graphs.push(Graph { title, channel, versions: versions.clone(), deprecated });
        }
    }
    ensure!(!graphs.is_empty(), "{} has no such package or channel", catalog.files.root.display());
    Ok(graphs)
}

fn marks(all: [(bool, &str); 2]) -> String {
    let marks: Vec<&str> = all.into_iter().filter(|(applies, _)| *applies).map(|(_, mark)| mark).collect();
    if marks.is_empty() { String::new() } else { format!(" ({})", marks.join(", ")) }
}

impl Graph {
    fn label(&self, name: &str) -> String {
        let is_deprecated = self.deprecated.iter().any(|deprecated| deprecated == name);
        format!("{name}{}", marks([(self.channel.heads().contains(&name), "head"), (is_deprecated, "deprecated")]))
    }

    /// Each bundle that upgrades to `entry`, and by which kind of edge.
    fn sources<'a>(&'a self, entry: &'a Entry) -> Vec<(&'a str, &'static str)> {
        let replaced = Some((entry.replaces.as_str(), "replaces")).filter(|(name, _)| !name.is_empty());
        let mut sources: Vec<_> =
            replaced.into_iter().chain(entry.skips.iter().map(|name| (&**name, "skips"))).collect();
        for other in self.channel.entries.iter().filter(|other| other.name != entry.name) {
            let is_covered = self.versions.get(&other.name).is_some_and(|known| entry.range_covers(&known.version));
            if is_covered && sources.iter().all(|(name, _)| *name != other.name) {
                sources.push((&other.name, "skipRange"));
            }
        }
        sources
    }
}

pub fn text(graphs: &[Graph]) -> String {
    let mut out = String::new();
    for graph in graphs {
        out += &format!("{}\n", graph.title);
        for entry in &graph.channel.entries {
            out += &format!("  {}\n", graph.label(&entry.name));
            let skips = entry.skips.join(", ");
            for (kind, source) in [("replaces", &entry.replaces), ("skips", &skips), ("skipRange", &entry.skip_range)] {
                if !source.is_empty() {
                    out += &format!("    <- {kind} {source}\n");
                }
            }
        }
    }
    out
}

/// Arrows point in the direction of an upgrade. Names appear only in quoted labels, so that none is parsed as Mermaid.
pub fn mermaid(graphs: &[Graph]) -> String {
    let quoted = |text: &str| {
        let is_plain = |letter: char| letter.is_alphanumeric() || " .,-()".contains(letter);
        let escape = |letter: char| if is_plain(letter) { letter.to_string() } else { format!("#{};", letter as u32) };
        format!("[\"{}\"]", text.chars().map(escape).collect::<String>())
    };
    let mut out = String::from("flowchart LR\n");
    for (number, graph) in graphs.iter().enumerate() {
        let mut nodes: Vec<&str> = graph.channel.entries.iter().map(|entry| entry.name.as_str()).collect();
        let mut arrows = String::new();
        for (to, entry) in graph.channel.entries.iter().enumerate() {
            for (name, kind) in graph.sources(entry) {
                let from = nodes.iter().position(|known| *known == name).unwrap_or_else(|| {
                    nodes.push(name);
                    nodes.len() - 1
                });
                let arrow = if kind == "replaces" { "-->" } else { "-.->" };
                arrows += &format!("    c{number}b{from} {arrow}|{kind}| c{number}b{to}\n");
            }
        }
        out += &format!("  subgraph c{number}{}\n", quoted(&graph.title));
        for (index, name) in nodes.iter().enumerate() {
            let label =
                if graph.channel.has(name) { graph.label(name) } else { format!("{name} (not in the channel)") };
            out += &format!("    c{number}b{index}{}\n", quoted(&label));
        }
        out += &format!("{arrows}  end\n");
    }
    out
}
