//! Processes and folders that never outlive the test that made them, even if it is killed.

use std::collections::BTreeSet;
use std::fs::File;
use std::net::{TcpListener, UdpSocket};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Mutex;

/// A shell that runs `script` when this process ends: its `read` returns once our end of the pipe closes.
fn when_we_end(script: &str, argument: &str) -> Child {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("read _; {script}"), "sh", argument]);
    // Its own group, so that Ctrl-C does not end it first.
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
    shell.spawn().expect("sh is on PATH")
}

fn end(child: &mut Child) {
    let _ = child.kill();
    let _ = child.wait();
}

pub struct Process {
    child: Child,
    reaper: Child,
    log: PathBuf,
}

impl Process {
    /// Starts `command` with its output appended to the file `log`.
    pub fn spawn(command: &mut Command, log: &Path) -> Self {
        let output = || File::options().create(true).append(true).open(log).expect("the log can be written");
        let spawned = command.stdin(Stdio::null()).stdout(output()).stderr(output()).spawn();
        let child = spawned.unwrap_or_else(|error| panic!("cannot start {:?}: {error}", command.get_program()));
        Self { reaper: when_we_end("kill -9 \"$1\"", &child.id().to_string()), child, log: log.to_owned() }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Sends a signal by name, such as `TERM`, `STOP` or `CONT`.
    pub fn signal(&self, name: &str) {
        let sent = Command::new("sh").args(["-c", "kill -s \"$0\" \"$1\"", name, &self.id().to_string()]).status();
        assert!(sent.is_ok_and(|status| status.success()), "cannot send {name} to {}", self.id());
    }

    /// How it ended, if it has.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        let status = self.child.try_wait().expect("it is our child");
        if status.is_some() {
            // Its id is free for another process now.
            end(&mut self.reaper);
        }
        status
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    pub fn log_tail(&self) -> String {
        let log = self.log();
        let lines: Vec<_> = log.lines().collect();
        lines[lines.len().saturating_sub(40)..].join("\n")
    }
}

/// Dropping is `kill -9`.
impl Drop for Process {
    fn drop(&mut self) {
        end(&mut self.reaper);
        end(&mut self.child);
    }
}

/// A temporary folder that goes even when it is held in a static, which is never dropped.
pub struct Scratch {
    folder: tempfile::TempDir,
    reaper: Child,
}

impl Default for Scratch {
    fn default() -> Self {
        let folder = tempfile::Builder::new().prefix("paddock-testbed-").tempdir().expect("a temporary folder");
        // The pause lets the processes that write there die first.
        Self { reaper: when_we_end("sleep 1; rm -rf \"$1\"", &folder.path().to_string_lossy()), folder }
    }
}

impl Scratch {
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::write(&path, content).expect("the scratch folder can be written");
        path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        end(&mut self.reaper);
    }
}

/// A loopback port for another process to bind. It lies below the range that outgoing connections use.
pub fn free_port() -> u16 {
    static HANDED_OUT: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());
    loop {
        let address = ("127.0.0.1", fastrand::u16(10_000..32_000));
        if HANDED_OUT.lock().unwrap().insert(address.1)
            && TcpListener::bind(address).is_ok()
            && UdpSocket::bind(address).is_ok()
        {
            return address.1;
        }
    }
}

/// A program of the control plane: from `KUBEBUILDER_ASSETS`, else PATH, else where `make tools` puts it.
pub fn program(name: &str) -> PathBuf {
    find_program(name).unwrap_or_else(|| panic!("{name} is not in KUBEBUILDER_ASSETS or on PATH; run `make tools`"))
}

pub fn find_program(name: &str) -> Option<PathBuf> {
    let assets = std::env::var_os("KUBEBUILDER_ASSETS").filter(|it| !it.is_empty()).map(PathBuf::from);
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders =
        assets.into_iter().chain(std::env::split_paths(&path)).chain([crate::repository().join(".tools/bin")]);
    folders.map(|folder| folder.join(name)).find(|file| file.is_file())
}

/// A number from `/proc/PID/status`, such as `Threads`.
pub fn process_figure(pid: u32, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).expect("this needs Linux");
    let line = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':')).unwrap();
    line.split_whitespace().next().unwrap().parse().unwrap()
}
