//! The connection log: one JSON line on standard output for each connection.
//!
//! A separate thread writes the lines in batches, so a slow log reader never delays a connection.

use std::io::Write;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use parking_lot::{Condvar, Mutex};
use serde::Serialize;

use crate::api::connection_report::Verdict;

/// Lines past this many bytes of backlog are dropped, and counted.
const LARGEST_BACKLOG: usize = 8 << 20;
const GATHER: Duration = Duration::from_millis(20);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Line<'a> {
    /// When the connection began.
    pub timestamp: Timestamp,
    pub message: &'static str,
    pub namespace: Option<&'a str>,
    pub target: Option<&'a str>,
    pub pod: Option<&'a str>,
    pub job: Option<&'a str>,
    pub source: IpAddr,
    pub door: &'static str,
    pub name: Option<&'a str>,
    pub port: u16,
    pub verdict: Verdict,
    pub cause: &'a str,
    /// The address that was dialled. Absent if the connection went through the company's proxy.
    pub address: Option<IpAddr>,
    pub bytes_sent: u64,
    pub bytes_received: u64,
    pub seconds: f64,
    pub ended: Option<&'static str>,
}

#[derive(Default)]
pub struct Log {
    backlog: Mutex<Vec<u8>>,
    has_lines: Condvar,
}

impl Log {
    pub fn start() -> Arc<Self> {
        let log = Arc::<Self>::default();
        let writer = log.clone();
        std::thread::spawn(move || {
            loop {
                writer.has_lines.wait_while(&mut writer.backlog.lock(), |backlog| backlog.is_empty());
                writer.flush();
                std::thread::sleep(GATHER);
            }
        });
        log
    }

    /// Returns whether there was room for it.
    pub fn add(&self, line: &Line) -> bool {
        let mut backlog = self.backlog.lock();
        let has_room = backlog.len() < LARGEST_BACKLOG && serde_json::to_writer(&mut *backlog, line).is_ok();
        backlog.extend(has_room.then_some(b'\n'));
        self.has_lines.notify_one();
        has_room
    }

    pub fn flush(&self) {
        let mut output = std::io::stdout().lock();
        let lines = std::mem::take(&mut *self.backlog.lock());
        // There is nowhere left to report that the log cannot be written.
        let _ = output.write_all(&lines).and_then(|()| output.flush());
    }
}
