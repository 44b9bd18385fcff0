//! The rows of `status`. Pure.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::Value;

use crate::api::kubefed::core::{
    CORDON_ANNOTATION, ControllerState, Cordon, FederatedTypeConfig, KubeFedClusterStatus, PropagatedVersionStatus,
};
use crate::api::kubefed::federated::{ClusterStatus, FederatedStatus, Labels, Placement, ROLLED_OUT};
use crate::api::{items, parse_field};
use crate::cli::kubefedctl::object::rollout_state;
use crate::controllers::kubefed::placement;
use crate::runtime::Meta;

#[derive(Serialize)]
pub struct MemberRow {
    pub name: String,
    ready: bool,
    version: String,
    region: String,
    cordoned: bool,
    detail: String,
    #[serde(skip)]
    labels: Labels,
}

impl MemberRow {
    pub fn of(cluster: &Value) -> Self {
        let (meta, status) =
            (Meta::of(cluster), parse_field::<KubeFedClusterStatus>(cluster, "status").unwrap_or_default());
        let trouble = match status.ready_condition() {
            _ if status.is_ready() => String::new(),
            Some(ready) => joined([&ready.reason, &ready.message].map(Option::as_deref), ": "),
            None => "not probed yet".to_owned(),
        };
        let cordon = match Cordon::of(meta.annotation(CORDON_ANNOTATION)) {
            Cordon::Open => None,
            Cordon::Cordoned => Some("cordoned"),
            Cordon::Draining => Some("cordoned and draining"),
        };
        Self {
            labels: meta.labels.to_map(),
            name: meta.key.name,
            ready: status.is_ready(),
            version: status.kubernetes_version.unwrap_or_default(),
            region: status.region.unwrap_or_default(),
            cordoned: cordon.is_some(),
            detail: joined([cordon, Some(&trouble)], "; "),
        }
    }
}

/// One object in one cluster. A row without a cluster applies to the whole object.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ObjectRow {
    pub namespace: String,
    pub kind: String,
    pub name: String,
    pub cluster: String,
    state: String,
    health: String,
    detail: String,
    /// Whether the cluster has no copy because the placements deliberately exclude it.
    #[serde(skip)]
    pub is_unselected: bool,
}

impl ObjectRow {
    fn about(&self, cluster: &str, state: &str, detail: &str) -> Self {
        Self { cluster: cluster.to_owned(), state: state.to_owned(), detail: detail.to_owned(), ..self.clone() }
    }
}

/// The context that is needed to explain an object's rows.
pub struct Fleet {
    pub members: Vec<MemberRow>,
    /// The placement of each federated namespace.
    pub namespaces: BTreeMap<String, Placement>,
    /// PropagatedVersions, by the UID of their federated object. They hold what upstream's CRDs prune from its status.
    pub records: BTreeMap<String, PropagatedVersionStatus>,
}

impl Fleet {
    pub fn rows(&self, config: &FederatedTypeConfig, object: &Value) -> Vec<ObjectRow> {
        let (meta, status) = (Meta::of(object), parse_field::<FederatedStatus>(object, "status").unwrap_or_default());
        let (namespace, name) = (meta.key.namespace.clone(), meta.key.name.clone());
        let row = ObjectRow { namespace, name, kind: config.spec.target_type.kind.clone(), ..ObjectRow::default() };
        if let Some((state, detail)) = trouble_of(config) {
            return vec![row.about("", state, &detail)];
        }
        if status.observed_generation != Some(meta.generation) && meta.deleted.is_none() {
            return vec![row.about("", "Pending", "the control plane has not seen the last edit yet")];
        }
        let mut rows: Vec<_> = status.clusters.iter().map(|cluster| self.copy_row(&row, &meta, cluster)).collect();
        rows.extend(self.unknown_names(&row, object));
        let failure = status.propagation().filter(|condition| condition.status != "True");
        match failure.and_then(|condition| Some((condition.reason.as_deref()?, condition.message.as_deref()))) {
            Some((reason, message)) if reason != "CheckClusters" || rows.is_empty() => {
                rows.push(row.about("", reason, message.unwrap_or_default()));
                return rows;
            }
            _ if meta.deleted.is_some() => return rows,
            _ => {}
        }
        let absent = self.members.iter().filter(|member| status.clusters.iter().all(|it| it.name != member.name));
        rows.extend(absent.filter_map(|member| self.why_not(&row, config, object, member)));
        if rows.iter().all(|row| row.is_unselected) {
            rows.push(row.about("", "NotPlaced", "its placement, or its namespace's, selects no cluster"));
        }
        if let Some(rollout) = status.condition(ROLLED_OUT).filter(|condition| condition.status == "False") {
            let halted = rollout_state(&meta).and_then(|state| state.halted);
            let state = format!("Rollout{}", rollout.reason.as_deref().unwrap_or_default());
            rows.push(row.about("", &state, &rollout.message.clone().or(halted).unwrap_or_default()));
        }
        rows
    }

    fn copy_row(&self, row: &ObjectRow, object: &Meta, cluster: &ClusterStatus) -> ObjectRow {
        let mut recorded = self.records.get(&object.uid).into_iter().flat_map(|record| &record.cluster_versions);
        let recorded = recorded.find(|it| it.cluster_name == cluster.name).cloned().unwrap_or_default();
        let good = if object.deleted.is_some() { "Deleting" } else { "Propagated" };
        let is_away = cluster.status.as_deref() == Some("ClusterNotReady");
        let health = cluster.health.or(recorded.health).filter(|_| !is_away);
        let warning = recorded.warning.map(|warning| format!("warning: {warning}"));
        let parts = [&cluster.message, &health.and(recorded.health_message), &warning];
        let detail = joined(parts.map(Option::as_deref), "; ");
        let health = health.map(|health| health.to_string()).unwrap_or_default();
        ObjectRow { health, ..row.about(&cluster.name, cluster.status.as_deref().unwrap_or(good), &detail) }
    }

    /// Returns a row for each unknown cluster that the object names. The control plane ignores such names.
    fn unknown_names(&self, row: &ObjectRow, object: &Value) -> Vec<ObjectRow> {
        let placed = items(&object["spec"]["placement"]["clusters"]).map(|it| (it["name"].as_str(), "the placement"));
        let overridden = items(&object["spec"]["overrides"]).map(|it| (it["clusterName"].as_str(), "an override"));
        let named: BTreeMap<_, _> = overridden.chain(placed).filter_map(|(name, by)| Some((name?, by))).collect();
        let unknown = named.into_iter().filter(|(name, _)| self.members.iter().all(|member| member.name != *name));
        unknown
            .map(|(name, by)| row.about(name, "NotJoined", &format!("{by} names it, but no member has this name")))
            .collect()
    }

    /// Why `member` has no copy.
    fn why_not(
        &self,
        row: &ObjectRow,
        config: &FederatedTypeConfig,
        object: &Value,
        member: &MemberRow,
    ) -> Option<ObjectRow> {
        let (target, own) = (&config.spec.target_type, parse_field::<Placement>(&object["spec"], "placement").ok());
        let about =
            |state, detail: &str, is_unselected| ObjectRow { is_unselected, ..row.about(&member.name, state, detail) };
        if let Some(why) = leaves_out(own.as_ref(), member) {
            return Some(about("NotSelected", &format!("its placement {why}"), true));
        }
        let namespace = self.namespaces.get(&row.namespace).filter(|_| target.is_namespaced());
        if let Some(why) = namespace.and_then(|placement| leaves_out(Some(placement), member)) {
            let is_named = own.is_some_and(|own| own.clusters.is_some());
            return Some(about(
                "NamespaceNotPlaced",
                &format!("the placement of the FederatedNamespace {why}"),
                !is_named,
            ));
        }
        let remedy = format!("it takes no new workload until `kubefedctl uncordon {}`", member.name);
        (member.cordoned && target.is_workload()).then(|| about("Cordoned", &remedy, false))
    }
}

/// The state of every object of a type that is not being propagated, and why.
fn trouble_of(config: &FederatedTypeConfig) -> Option<(&'static str, String)> {
    let controller = config.status.clone().unwrap_or_default();
    match controller.message {
        Some(message) if message.contains("forbidden") => Some(("Forbidden", message)),
        Some(message) => Some(("NotRunning", message)),
        None if controller.propagation_controller == ControllerState::Running => None,
        None if config.spec.propagation.is_enabled() => Some(("NotRunning", "is the control plane up?".into())),
        None => Some(("NotRunning", "the type is disabled".into())),
    }
}

/// How `placement` leaves `member` out, if it does.
fn leaves_out(placement: Option<&Placement>, member: &MemberRow) -> Option<String> {
    let only = BTreeMap::from([(member.name.clone(), member.labels.clone())]);
    if placement::select(placement, &only).is_ok_and(|selected| !selected.is_empty()) {
        return None;
    }
    Some(match placement {
        Some(Placement { clusters: None, cluster_selector: Some(selector) }) => {
            let expressions = selector.match_expressions.iter().flatten().map(|expression| &expression.key);
            let keys: BTreeSet<_> =
                selector.match_labels.iter().flatten().map(|(key, _)| key).chain(expressions).collect();
            let has =
                |key: &String| member.labels.get(key).map_or(format!("no label {key}"), |it| format!("{key}={it}"));
            let wanted = kube::core::Selector::try_from(selector.clone()).map(|it| it.to_string()).unwrap_or_default();
            format!("selects {wanted}, and the member has {}", Vec::from_iter(keys.into_iter().map(has)).join(", "))
        }
        _ => "does not name it".to_owned(),
    })
}

fn joined<const N: usize>(parts: [Option<&str>; N], separator: &str) -> String {
    Vec::from_iter(parts.into_iter().flatten().filter(|part| !part.is_empty())).join(separator)
}
