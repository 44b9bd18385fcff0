//! Ways to measure that put little load on what is measured.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use futures::StreamExt;
use reqwest::Method;
use serde_json::Value;
pub use testbed::process_figure;
use testbed::{Api, ControlPlane};

/// More than paddock has workers, so that the API server is the limit.
const IN_FLIGHT: usize = 32;
const GIVE_UP: Duration = Duration::from_secs(3600);
const JSON: &str = "application/json";
pub const MERGE: &str = "application/merge-patch+json";

/// Does `work` for each item, many at once, and gives the seconds that it took.
pub async fn flood<T>(items: impl IntoIterator<Item = T>, work: impl AsyncFn(T)) -> f64 {
    let started = Instant::now();
    futures::stream::iter(items).for_each_concurrent(IN_FLIGHT, |item| work(item)).await;
    started.elapsed().as_secs_f64()
}

/// A create that fails on unknown fields, as paddock's do.
pub async fn post(api: &Api, object: &Value) -> Value {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let kind = format!("{}/{}", text(&object["apiVersion"]), text(&object["kind"]));
    let path =
        Api::path(&kind, &text(&object["metadata"]["namespace"]), "") + "?fieldManager=bare&fieldValidation=Strict";
    api.call(Method::POST, &path, Some((JSON, object))).await.unwrap()
}

/// Counts service accounts' successful writes, and anyone's new pods, from now on, by following the audit log.
pub struct Audit {
    log: BufReader<File>,
    line: String,
    pub writes: usize,
}

impl Audit {
    pub fn follow(plane: &ControlPlane) -> Self {
        let mut log = BufReader::new(File::open(plane.scratch.path("audit.log")).unwrap());
        log.seek(SeekFrom::End(0)).unwrap();
        Self { log, line: String::new(), writes: 0 }
    }

    /// Reads what has come. `each` gets the path of every write that succeeded.
    pub fn read(&mut self, mut each: impl FnMut(&str)) {
        while self.log.read_line(&mut self.line).unwrap() > 0 && self.line.ends_with('\n') {
            // The federation's clusters also log each request as it arrives. That entry has no code.
            self.writes += usize::from(!self.line.contains("\"stage\":\"RequestReceived\""));
            if self.line.contains("\"code\":20") {
                let path = self.line.split("\"requestURI\":\"").nth(1).unwrap_or_default();
                each(path.split(['?', '"']).next().unwrap_or_default());
            }
            self.line.clear();
        }
    }

    /// Waits for `count` writes to paths that hold all of `parts`; to different paths if `distinct`.
    pub async fn wait(&mut self, parts: &[&str], count: usize, distinct: bool) {
        let (started, mut paths, mut total) = (Instant::now(), HashSet::new(), 0);
        while if distinct { paths.len() } else { total } < count {
            assert!(started.elapsed() < GIVE_UP, "only {total} of {count} writes to {parts:?} came");
            tokio::time::sleep(Duration::from_millis(10)).await;
            self.read(|path| {
                if parts.iter().all(|part| path.contains(part)) {
                    total += 1;
                    paths.insert(path.to_owned());
                }
            });
        }
    }
}

#[derive(Clone, Copy)]
pub struct Memory {
    pub resident: f64,
    /// Without the pages of programs' and libraries' files, which the kernel can drop and share.
    pub private: f64,
    pub peak: f64,
}

impl Memory {
    /// In MiB.
    pub fn of(pid: u32) -> Self {
        let [resident, private, peak] = ["VmRSS", "RssAnon", "VmHWM"].map(|field| process_figure(pid, field) / 1024.0);
        Self { resident, private, peak }
    }
}

/// The processor time that a process has used, in seconds.
pub fn cpu_seconds(pid: u32) -> f64 {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let fields = stat.rsplit(") ").next().unwrap().split(' ');
    fields.skip(11).take(2).map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / 100.0
}

pub fn percentile(mut samples: Vec<f64>, rank: usize) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[(samples.len() * rank).div_ceil(100).max(1) - 1]
}

/// Another project's program: the one that `variable` names, or the one on PATH.
pub fn peer(name: &str, variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).map(PathBuf::from).or_else(|| testbed::find_program(name))
}
