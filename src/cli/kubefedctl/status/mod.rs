//! `status`: lists the members, and shows which of them have each federated object and why the others do not.

mod rows;

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value, json};

use self::rows::{Fleet, MemberRow, ObjectRow};
use super::host::{HostCluster, Options, given};
use super::leader;
use super::object::Selection;
use super::output::print;
use crate::api::parse_field;
use crate::cli::output;
use crate::controllers::kubefed::kinds;
use crate::runtime::{Key, Kind, Meta};
use crate::yaml;

#[derive(clap::Args)]
pub struct Status {
    #[command(flatten)]
    selection: Selection,
    /// Show only this member, including a row for each object that has no copy in it
    #[arg(long, value_name = "CLUSTER")]
    cluster: Option<String>,
    /// Print the rows in a machine-readable format
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Json,
    Yaml,
}

impl Status {
    pub async fn run(self, options: &Options) -> Result<()> {
        let (host, cluster) = (options.host().await?, given(&self.cluster));
        let selected = self.selection.resolve(&host).await?;
        if let Some(cluster) = cluster {
            host.member(cluster).await?;
        }
        let fleet = fleet(&host, &selected.namespace).await?;
        let listed = selected.list(&host).await?;
        let mut rows: Vec<_> = listed.iter().flat_map(|(config, object)| fleet.rows(config, object)).collect();
        rows.retain(|row| cluster.is_none_or(|cluster| row.cluster == cluster || row.cluster.is_empty()));
        // In an unfiltered listing, rows for clusters that a placement does not select would bury the rest.
        rows.retain(|row| !row.is_unselected || cluster.is_some() || selected.name.is_some());
        rows.sort_by_cached_key(|row| [&row.namespace, &row.kind, &row.name, &row.cluster].map(String::clone));
        let members: Vec<_> = fleet.members.iter().filter(|it| cluster.is_none_or(|name| it.name == name)).collect();

        let (unselected, objects): (Vec<&ObjectRow>, Vec<_>) = rows.iter().partition(|row| row.is_unselected);
        let report = json!({"clusters": members, "objects": objects, "notSelected": unselected});
        match self.output {
            Some(Format::Json) => print(&format!("{report:#}\n"))?,
            Some(Format::Yaml) => print(&yaml::to_string(&report))?,
            None => {
                let columns = ["name", "ready", "version", "region", "detail"];
                let clusters = table(&report["clusters"], &columns, "No cluster has joined.");
                let columns = ["namespace", "kind", "name", "cluster", "state", "health", "detail"];
                print(&format!("{clusters}\n{}", table(&json!(rows), &columns, "Nothing is federated.")))?;
            }
        }
        leader::ensure_running(&host).await
    }
}

async fn fleet(host: &HostCluster, namespace: &str) -> Result<Fleet> {
    let members = host.cluster.list(&kinds::CLUSTER, &host.namespace).await?.iter().map(MemberRow::of).collect();
    // These only add detail to the rows, so they are skipped if the user may not read them.
    let optional = async |kind: Kind| host.cluster.list(&kind, namespace).await.unwrap_or_default();
    let mut namespaces = BTreeMap::new();
    for config in host.type_configs().await?.iter().filter(|config| config.spec.target_type.is_namespace()) {
        let placed = |it: &Value| Some((Key::of(it).name, parse_field(&it["spec"], "placement").ok()?));
        namespaces.extend(optional(kinds::of(&config.spec.federated_type)).await.iter().filter_map(placed));
    }
    let mut records = optional(kinds::VERSION).await;
    if namespace.is_empty() {
        records.extend(optional(kinds::CLUSTER_VERSION).await);
    }
    let record = |it: &Value| Some((Meta::of(it).references.first()?.uid.clone(), parse_field(it, "status").ok()?));
    Ok(Fleet { members, namespaces, records: records.iter().filter_map(record).collect() })
}

fn table(rows: &Value, columns: &[&str], when_empty: &str) -> String {
    let Some(rows) = rows.as_array().filter(|rows| !rows.is_empty()) else { return format!("{when_empty}\n") };
    let cell = |row: &Value, column: &str| match &row[column] {
        Value::String(text) if text.is_empty() && column != "detail" => "-".to_owned(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let header = columns.iter().map(|column| column.to_uppercase()).collect();
    let body = rows.iter().map(|row| columns.iter().map(|column| cell(row, column)).collect());
    output::table(std::iter::once(header).chain(body))
}
