//! `status`: the members, and where each federated object is or why it is not.

use anyhow::{Result, bail};
use futures::future::try_join_all;
use serde::Serialize;
use serde_json::{Value, json};

use super::host::{Options, given};
use super::orphaning::resolve_federated;
use super::output::print;
use crate::api::items;
use crate::api::kubefed::core::{ControllerState, FederatedTypeConfig, KubeFedClusterStatus, Scope};
use crate::api::kubefed::federated::FederatedStatus;
use crate::cli::output;
use crate::controllers::kubefed::kinds;
use crate::runtime::Meta;
use crate::yaml;

#[derive(clap::Args)]
pub struct Status {
    /// Only this type: a federated type, or the type that it federates
    #[arg(value_name = "TYPE")]
    kind: Option<String>,
    /// Only objects of this name
    name: Option<String>,
    /// Only objects in this namespace
    #[arg(short, long)]
    namespace: Option<String>,
    /// Objects in every namespace, which is the default
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    /// Print the rows for a program to read
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Json,
    Yaml,
}

#[derive(Serialize)]
struct MemberRow {
    name: String,
    ready: bool,
    version: String,
    region: String,
    detail: String,
}

/// One object in one cluster; or, without a cluster, something that holds for the whole object.
#[derive(Debug, Serialize)]
struct ObjectRow {
    namespace: String,
    kind: String,
    name: String,
    cluster: String,
    state: String,
    detail: String,
}

impl Status {
    pub async fn run(self, options: &Options) -> Result<()> {
        let host = options.host().await?;
        let is_cluster_wide = host.control_plane().await?.scope == Scope::Cluster;
        let namespace = given(&self.namespace).unwrap_or(if is_cluster_wide { "" } else { &host.namespace });
        if !is_cluster_wide && namespace != host.namespace {
            bail!("the control plane in {} is Namespaced, and propagates nothing from {namespace}", host.namespace);
        }
        let mut configs = host.type_configs().await?;
        configs.retain(|config| namespace.is_empty() || config.spec.federated_type.is_namespaced());
        if let Some(kind) = &self.kind {
            let wanted = resolve_federated(&host, kind).await?.qualified_name();
            configs.retain(|config| config.spec.federated_type.qualified_name() == wanted);
        }

        let members: Vec<_> =
            host.cluster.list(&kinds::CLUSTER, &host.namespace).await?.iter().map(member_row).collect();
        let list = async |config: &FederatedTypeConfig| {
            let objects = host.cluster.list(&kinds::of(&config.spec.federated_type), namespace).await?;
            anyhow::Ok(objects.iter().flat_map(|object| object_rows(config, object, &members)).collect::<Vec<_>>())
        };
        let mut objects: Vec<ObjectRow> = try_join_all(configs.iter().map(list)).await?.into_iter().flatten().collect();
        objects.retain(|row| self.name.as_ref().is_none_or(|name| *name == row.name));
        objects.sort_by_cached_key(|row| [&row.namespace, &row.kind, &row.name, &row.cluster].map(String::clone));
        if let Some((kind, name)) = self.kind.as_ref().zip(self.name.as_ref()).filter(|_| objects.is_empty()) {
            bail!("no {kind} named {name:?} is federated");
        }

        let report = json!({"clusters": members, "objects": objects});
        match self.output {
            Some(Format::Json) => print(&format!("{report:#}\n")),
            Some(Format::Yaml) => print(&yaml::to_string(&report)),
            None => {
                let clusters = table(
                    &report["clusters"],
                    &["name", "ready", "version", "region", "detail"],
                    "No cluster has joined.",
                );
                let columns = ["namespace", "kind", "name", "cluster", "state", "detail"];
                print(&format!("{clusters}\n{}", table(&report["objects"], &columns, "Nothing is federated.")))
            }
        }
    }
}

fn member_row(cluster: &Value) -> MemberRow {
    let status: KubeFedClusterStatus = serde_json::from_value(cluster["status"].clone()).unwrap_or_default();
    let detail = match status.ready_condition() {
        _ if status.is_ready() => String::new(),
        Some(ready) => [&ready.reason, &ready.message].into_iter().flatten().cloned().collect::<Vec<_>>().join(": "),
        None => "not probed yet".to_owned(),
    };
    MemberRow {
        name: Meta::of(cluster).key.name,
        ready: status.is_ready(),
        version: status.kubernetes_version.unwrap_or_default(),
        region: status.region.unwrap_or_default(),
        detail,
    }
}

fn object_rows(config: &FederatedTypeConfig, object: &Value, members: &[MemberRow]) -> Vec<ObjectRow> {
    let meta = Meta::of(object);
    let status: FederatedStatus = serde_json::from_value(object["status"].clone()).unwrap_or_default();
    let row = |cluster: &str, state: &str, detail: Option<&str>| ObjectRow {
        namespace: meta.key.namespace.clone(),
        kind: config.spec.target_type.kind.clone(),
        name: meta.key.name.clone(),
        cluster: cluster.to_owned(),
        state: state.to_owned(),
        detail: detail.unwrap_or_default().to_owned(),
    };
    let controller = config.status.clone().unwrap_or_default();
    if controller.propagation_controller != ControllerState::Running {
        let fallback =
            if config.spec.propagation.is_enabled() { "is the control plane up?" } else { "the type is disabled" };
        return vec![row("", "NotRunning", controller.message.as_deref().or(Some(fallback)))];
    }
    if status.observed_generation != Some(meta.generation) && meta.deleted.is_none() {
        return vec![row("", "Pending", Some("the control plane has not seen the last edit yet"))];
    }
    let good = if meta.deleted.is_some() { "Deleting" } else { "Propagated" };
    let mut rows: Vec<_> = status
        .clusters
        .iter()
        .map(|it| row(&it.name, it.status.as_deref().unwrap_or(good), it.message.as_deref()))
        .collect();
    // The control plane passes over a name that it does not know, so only this shows a typo.
    let named = items(&object["spec"]["placement"]["clusters"]).filter_map(|cluster| cluster["name"].as_str());
    let unknown = named.filter(|&name| members.iter().all(|member| member.name != name));
    rows.extend(
        unknown.map(|name| row(name, "NotJoined", Some("the placement names it, but no member has this name"))),
    );
    let failure = status.propagation().filter(|condition| condition.status != "True");
    match failure.and_then(|condition| condition.reason.as_deref().map(|reason| (reason, &condition.message))) {
        Some((reason, message)) if reason != "CheckClusters" || rows.is_empty() => {
            rows.push(row("", reason, message.as_deref()))
        }
        None if rows.is_empty() => {
            rows.push(row("", "NotPlaced", Some("its placement, or its namespace's, selects no cluster")))
        }
        _ => {}
    }
    rows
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
