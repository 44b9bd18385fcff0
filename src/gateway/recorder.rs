//! Records each connection in the log, the metrics and the team's report. Host names are never used as metric labels.

use std::net::IpAddr;
use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;

use super::directory::{Access, Caller};
use super::log::{Line, Log};
use super::refusal::Refusal;
use super::reports::Reports;
use crate::api::connection_report::{ReportEntry, Verdict};
use crate::fence::{Door, Host};
use crate::runtime::Metrics;

type Label = (&'static str, &'static str);

pub struct Recorder {
    pub log: Arc<Log>,
    pub reports: Reports,
    pub open_connections: Gauge,
    connections: Family<[Label; 2], Counter>,
    bytes: Family<[Label; 1], Counter>,
    queries: Family<[Label; 1], Counter>,
    dropped_lines: Counter,
}

/// Who tried to reach what.
pub struct Attempt {
    pub began: Timestamp,
    pub door: Door,
    pub source: IpAddr,
    /// The agent, with the access that it had when the attempt began.
    pub caller: Option<(Arc<Caller>, Arc<Access>)>,
    pub name: Option<Host>,
    pub port: u16,
}

#[derive(Clone, Copy)]
pub struct Outcome<'a> {
    pub verdict: Verdict,
    pub cause: &'a str,
    pub address: Option<IpAddr>,
    pub bytes_sent: u64,
    pub bytes_received: u64,
    pub ended: Option<&'static str>,
}

impl<'a> Outcome<'a> {
    pub fn new(verdict: Verdict, cause: &'a str) -> Self {
        Self { verdict, cause, address: None, bytes_sent: 0, bytes_received: 0, ended: None }
    }
}

impl Recorder {
    pub fn start(metrics: &Metrics) -> Self {
        let (reports, open_connections, connections, bytes, queries, dropped_lines) = Default::default();
        let this = Self { log: Log::start(), reports, open_connections, connections, bytes, queries, dropped_lines };
        metrics.register("paddock_gateway_open_connections", "Connections from agents", this.open_connections.clone());
        metrics.register(
            "paddock_gateway_connections",
            "Connections, by listener and verdict",
            this.connections.clone(),
        );
        metrics.register(
            "paddock_gateway_bytes",
            "What agents sent and received on connections that have ended",
            this.bytes.clone(),
        );
        metrics.register("paddock_gateway_queries", "DNS queries, by how they were answered", this.queries.clone());
        metrics.register(
            "paddock_gateway_dropped_log_lines",
            "Log lines dropped because standard output was too slow",
            this.dropped_lines.clone(),
        );
        this
    }

    pub fn refused(&self, attempt: &Attempt, refusal: &Refusal) {
        let cause = refusal.to_string();
        let outcome = Outcome::new(refusal.verdict(), &cause);
        self.began(attempt, outcome);
        self.write_line(attempt, outcome);
    }

    /// Reports a connection when it starts, so that a long download appears in the report while it runs.
    pub fn began(&self, attempt: &Attempt, outcome: Outcome) {
        self.connections.get_or_create(&[("door", attempt.door.name()), ("verdict", outcome.verdict.name())]).inc();
        self.report(attempt, outcome, 1);
    }

    pub fn ended(&self, attempt: &Attempt, outcome: Outcome) {
        self.bytes.get_or_create(&[("direction", "sent")]).inc_by(outcome.bytes_sent);
        self.bytes.get_or_create(&[("direction", "received")]).inc_by(outcome.bytes_received);
        self.report(attempt, outcome, 0);
        self.write_line(attempt, outcome);
    }

    pub fn answered(&self, how: &'static str) {
        self.queries.get_or_create(&[("answer", how)]).inc();
    }

    /// A connection to a port that the gateway does not serve never arrives here, so its DNS lookup is the only trace
    /// of it.
    pub fn looked_up_unlisted(&self, attempt: &Attempt) {
        self.report(
            attempt,
            Outcome::new(Verdict::LookedUp, "it is not listed; only its ports 80 and 443 go through the gateway"),
            1,
        );
    }

    fn report(&self, attempt: &Attempt, outcome: Outcome, count: i64) {
        let Some((caller, access)) = &attempt.caller else { return };
        let bytes = |count: u64| count.try_into().unwrap_or(i64::MAX);
        let entry = ReportEntry {
            name: attempt.name.as_ref().map(Host::to_string).unwrap_or_default(),
            port: attempt.port.into(),
            verdict: outcome.verdict,
            cause: outcome.cause.to_owned(),
            count,
            bytes_sent: bytes(outcome.bytes_sent),
            bytes_received: bytes(outcome.bytes_received),
            last_seen: Time(attempt.began),
            pod: caller.pod.clone(),
            job: caller.job.lock().clone(),
        };
        self.reports.add(access, entry);
    }

    fn write_line(&self, attempt: &Attempt, outcome: Outcome) {
        let (caller, access) = attempt.caller.as_ref().map(|(caller, access)| (caller, access)).unzip();
        let job = caller.and_then(|caller| caller.job.lock().clone());
        let line = Line {
            timestamp: attempt.began,
            message: "connection",
            namespace: access.map(|access| access.target.namespace.as_str()),
            target: access.map(|access| access.target.name.as_str()),
            pod: caller.map(|caller| caller.pod.as_str()),
            job: job.as_deref(),
            source: attempt.source,
            door: attempt.door.name(),
            name: attempt.name.as_ref().map(Host::as_str),
            port: attempt.port,
            verdict: outcome.verdict,
            cause: outcome.cause,
            address: outcome.address,
            bytes_sent: outcome.bytes_sent,
            bytes_received: outcome.bytes_received,
            seconds: (Timestamp::now().duration_since(attempt.began).as_secs_f64().max(0.0) * 1000.0).round() / 1000.0,
            ended: outcome.ended,
        };
        if !self.log.add(&line) {
            self.dropped_lines.inc();
        }
    }
}
