//! `paddock status NAME`: one target on a screen.

use std::fmt;

use anyhow::Result;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use serde::Serialize;
use serde_json::{Value, json};

use super::cluster::{ClusterView, LiveTarget};
use super::format::Format;
use crate::api::cdtarget::{AgentsStatus, DEFAULT_MAX_REPLICAS, Scaler};
use crate::api::names::AGENT_CONTAINER;
use crate::api::schedule::ScheduleStatus;
use crate::cli::output;
use crate::controllers::cdtarget::plan::capabilities;
use crate::controllers::cdtarget::target::selector_text;
use crate::controllers::cdtarget::{
    ENTRIES_REFUSED, JOBS_WAITING, KEDA_STOPS_BUSY_AGENTS, PARALLEL_JOB_LIMIT, SCALED_TO_ZERO, WARNINGS,
};
use crate::runtime::podset::{Phase, PodSummary};
use crate::runtime::{ApiError, Kind};

/// The text output shows at most this many pods, refused entries and capabilities.
const MOST_SHOWN: usize = 10;

/// What a finding means for the team, most severe first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
enum Effect {
    NotReady,
    JobsWait,
    Warning,
}

/// A condition that a person should know of.
#[derive(Serialize)]
pub struct Finding<'a> {
    effect: Effect,
    reason: Option<&'a str>,
    message: &'a str,
}

impl fmt::Display for Finding<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.reason {
            Some(reason) => write!(f, "{reason}: {}", self.message),
            None => f.write_str(self.message),
        }
    }
}

/// The most severe finding comes first. A cause that several conditions report is listed once.
pub fn findings(target: &LiveTarget) -> Vec<Finding<'_>> {
    if !target.is_current() {
        let message = "the operator has not acted on the latest spec";
        return vec![Finding { effect: Effect::NotReady, reason: None, message }];
    }
    let mut all: Vec<_> = target.status.conditions.iter().filter_map(|it| Some((effect(target, it)?, it))).collect();
    all.sort_by_key(|(effect, _)| *effect);
    let mut findings = Vec::<Finding>::new();
    for (effect, Condition { reason, message, .. }) in all {
        if findings.iter().all(|earlier| !message.ends_with(earlier.message)) {
            findings.push(Finding { effect, reason: Some(reason), message });
        }
    }
    findings
}

fn effect(target: &LiveTarget, condition: &Condition) -> Option<Effect> {
    let (reason, is_true) = (condition.reason.as_str(), condition.status == "True");
    let may_have_jobs = target.status.queued_jobs != Some(0);
    match condition.type_.as_str() {
        "Stalled" | "Reconciling" | "ReconcileSuccess" => None,
        "Ready" => (!is_true).then_some(Effect::NotReady),
        JOBS_WAITING => Some(Effect::JobsWait),
        _ if reason == PARALLEL_JOB_LIMIT => Some(Effect::JobsWait),
        name if WARNINGS.contains(&name) || reason == KEDA_STOPS_BUSY_AGENTS => Some(Effect::Warning),
        _ if is_true || reason == SCALED_TO_ZERO => None,
        // This condition only points to `Ready`.
        "Scaling" if reason == "Held" && !target.is_ready() => None,
        "AgentsAvailable" if may_have_jobs => Some(Effect::JobsWait),
        _ => Some(Effect::Warning),
    }
}

pub struct Overview<'a> {
    target: &'a LiveTarget,
    /// Pods with a problem come first.
    pods: Result<Vec<PodSummary>, ApiError>,
}

impl<'a> Overview<'a> {
    pub async fn read(cluster: &ClusterView, target: &'a LiveTarget) -> Self {
        let (kind, labels) = (Kind::of::<Pod>(), selector_text(&target.validated().own_label()));
        let summary = |pod: Value| Some(PodSummary::read(&pod, AGENT_CONTAINER));
        let mut pods = cluster.client.list_as(&kind, &cluster.namespace, &labels, summary).await;
        pods.iter_mut().for_each(|pods| pods.sort_by_key(|pod| pod.trouble.is_none()));
        Self { target, pods }
    }

    pub fn print(&self, format: Format) -> Result<()> {
        let (LiveTarget { meta, spec, status }, findings) = (self.target, findings(self.target));
        let pod = |pod: &PodSummary| json!({"name": pod.name, "state": state(pod), "trouble": pod.trouble});
        let data = json!({
            "namespace": meta.key.namespace, "target": meta.key.name, "ready": self.target.is_ready(),
            "pool": spec.config.as_ref().map(|config| &config.pool_name), "scaler": self.scaler(),
            "priority": spec.priority.unwrap_or(0), "agents": status.agents, "queued": status.queued_jobs,
            "schedule": status.schedule, "cache": status.cache,
            "capabilities": self.capabilities(), "egress": status.egress, "policy": status.policy, "findings": findings,
            "pods": self.pods.as_ref().ok().map(|pods| pods.iter().map(pod).collect::<Vec<_>>()),
        });
        Ok(format.print(&data, || output::table(self.lines(&findings)) + &self.pod_table())?)
    }

    fn scaler(&self) -> Scaler {
        self.target.spec.scaler.unwrap_or(Scaler::Keda)
    }

    fn policy(&self) -> String {
        let Some(policy) = &self.target.status.policy else { return String::new() };
        let agents = policy.max_agents.zip(policy.agent_share);
        let agents = agents.map(|(limit, share)| format!("; up to {share} of the namespace's {limit} agents"));
        let defaults = (!policy.defaults.is_empty()).then(|| format!("; defaults for {}", policy.defaults.join(", ")));
        policy.title().or(Some("none".into())).into_iter().chain(agents).chain(defaults).collect()
    }

    /// By name, with a value only where the team has declared one: other variables may be private.
    fn capabilities(&self) -> Vec<String> {
        let describe = |name: &str| match self.target.spec.capabilities.get(name) {
            Some(value) if !value.is_empty() => format!("{name}={value}"),
            _ => name.to_owned(),
        };
        capabilities(&self.target.validated()).iter().map(|(name, _)| describe(name)).collect()
    }

    fn lines(&self, findings: &[Finding]) -> Vec<Vec<String>> {
        let LiveTarget { meta, spec, status } = self.target;
        let found = |effect| findings.iter().filter(move |it| it.effect == effect).map(Finding::to_string);
        let ready = found(Effect::NotReady).next().map_or("yes".to_owned(), |cause| format!("no, {cause}"));
        // A URL that is refused may hold a login.
        let pool = self.target.validated().builtin.pool.map(|pool| format!("{} at {}", pool.name, pool.organization));
        let scheduled = status.schedule.as_ref().map(|schedule| schedule.min_replica_count);
        let (least, most) =
            (scheduled.or(spec.min_replica_count).unwrap_or(0), spec.max_replica_count.unwrap_or(DEFAULT_MAX_REPLICAS));
        let scaler = format!("{:?}, {least} to {most} agents, priority {}", self.scaler(), spec.priority.unwrap_or(0));
        let queued =
            status.queued_jobs.map_or("unknown, since paddock is not reading the pool".to_owned(), |it| it.to_string());
        let egress = status.egress.clone().unwrap_or_default();
        let refused = egress.refused.iter().map(|it| format!("{}: {:?}: {}", it.field, it.entry, it.reason));
        let is_told = egress.refused.len() == 1 && findings.iter().any(|it| it.reason == Some(ENTRIES_REFUSED));

        let mut lines = vec![
            ("Target", meta.key.to_string()),
            ("Ready", ready),
            ("Pool", pool.unwrap_or_else(|| "none".into())),
            ("Scaler", scaler),
            ("Schedule", status.schedule.as_ref().map(next_change).unwrap_or_default()),
            ("Policy", self.policy()),
            ("Capabilities", first_few(self.capabilities()).join(", ")),
            ("Open addresses", egress.addresses.to_string()),
            ("Open Services", first_few(egress.services.clone()).join(", ")),
            ("Agents", status.agents.as_ref().map_or("unknown".to_owned(), agents)),
            (
                "Caches",
                status.cache.map(|it| format!("{}, of which {} in use", it.claims, it.lent)).unwrap_or_default(),
            ),
            ("Queued jobs", queued),
        ];
        lines.extend(found(Effect::JobsWait).map(|cause| ("Jobs wait", cause)));
        lines.extend(first_few(refused.filter(|_| !is_told).collect()).into_iter().map(|entry| ("Refused", entry)));
        let policy = status.policy.clone().unwrap_or_default();
        lines.extend(policy.limits.iter().map(|(key, value)| ("Limit", format!("{key}: {value}"))));
        let grants = policy.grants.iter().map(|grant| format!("{}, until {}", grant.name, grant.expires.0));
        lines.extend(first_few(grants.collect()).into_iter().map(|grant| ("Grant", grant)));
        lines.extend(found(Effect::Warning).map(|warning| ("Warning", warning)));
        lines
            .into_iter()
            .filter(|(_, text)| !text.is_empty())
            .map(|(label, text)| vec![format!("{label}:"), text])
            .collect()
    }

    fn pod_table(&self) -> String {
        let pods = match &self.pods {
            Ok(pods) if pods.is_empty() => return String::new(),
            Ok(pods) => pods,
            Err(error) => return format!("\nThe pods are not shown: {error}\n"),
        };
        let row =
            |pod: &PodSummary| vec![pod.name.clone(), state(pod).into(), pod.trouble.clone().unwrap_or("-".into())];
        let heading = ["POD", "STATE", "TROUBLE"].map(String::from).to_vec();
        let table = output::table([heading].into_iter().chain(pods.iter().take(MOST_SHOWN).map(row)));
        format!("\n{table}{}", rest(pods.len()).map(|rest| rest + "\n").unwrap_or_default())
    }
}

fn agents(counts: &AgentsStatus) -> String {
    let starting = (counts.total - counts.ready).max(0);
    match counts.busy.zip(counts.idle) {
        Some((busy, idle)) => format!("{busy} busy, {idle} idle, {starting} starting"),
        None => format!("{} ready, {starting} starting", counts.ready),
    }
}

fn next_change(schedule: &ScheduleStatus) -> String {
    match schedule.next_change.as_ref().zip(schedule.next_min_replica_count) {
        Some((time, least)) => format!("the minimum becomes {least} at {}", time.0),
        None => "the minimum does not change within a week".into(),
    }
}

fn state(pod: &PodSummary) -> &'static str {
    match pod.phase {
        Phase::Ended { failed: true, .. } => "Failed",
        Phase::Ended { failed: false, .. } => "Completed",
        _ if pod.is_terminating() => "Terminating",
        Phase::Unscheduled => "Unscheduled",
        Phase::Pending => "Starting",
        Phase::Running => "NotReady",
        Phase::Ready { .. } => "Running",
    }
}

fn rest(count: usize) -> Option<String> {
    (count > MOST_SHOWN).then(|| format!("and {} more, which -o yaml lists", count - MOST_SHOWN))
}

fn first_few(items: Vec<String>) -> Vec<String> {
    let rest = rest(items.len());
    items.into_iter().take(MOST_SHOWN).chain(rest).collect()
}
