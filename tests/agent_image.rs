//! The agent image's entry point, run here with the stand-in agent in place of the real one.

use std::process::Command;
use std::time::Duration;

use testbed::azure::{Azure, Outcome, State};
use testbed::{Process, Scratch, eventually, repository};

const TOKEN: &str = "s3cret-token";

struct Container {
    azure: Azure,
    scratch: Scratch,
}

impl Container {
    async fn new() -> Self {
        let (azure, scratch) = (Azure::start().await.unwrap(), Scratch::default());
        azure.state().add_pool("Linux & Co", TOKEN);
        std::fs::create_dir(scratch.path("home")).unwrap();
        Self { azure, scratch }
    }

    fn start(&self, arguments: &[&str], variables: &[(&str, &str)]) -> Process {
        let mut command = Command::new(repository().join("images/agent/paddock-agent"));
        command.args(arguments).env_clear().envs(variables.iter().copied());
        command
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("AZP_URL", self.azure.url())
            .env("AZP_POOL", "Linux & Co");
        command.env("PADDOCK_AGENT_INSTALLED", repository().join("testbed/agent"));
        command.env("PADDOCK_AGENT_HOME", self.scratch.path("home"));
        Process::spawn(&mut command, &self.scratch.path("log"))
    }

    /// As the built-in scaler does it: `register` with the token, then `run` without.
    async fn start_isolated(&self, variables: &[(&str, &str)]) -> Process {
        let padded = format!("\u{feff}{TOKEN}\r\n");
        assert_eq!(exit_code(&mut self.start(&["register"], &[("AZP_TOKEN", &padded)])).await, 0);
        let process = self.start(&["run", "--once"], variables);
        self.until("the agent to listen", |state| state.idle() == 1).await;
        process
    }

    fn queue(&self, script: &str) {
        let mut state = self.azure.state();
        let job = state.queue("Linux & Co", &[], Duration::ZERO);
        state.job(job).script = script.to_owned();
    }

    async fn until(&self, what: &str, holds: impl Fn(&State) -> bool) {
        eventually(what, async || holds(&self.azure.state()).then_some(()).ok_or_else(String::new)).await;
    }
}

async fn exit_code(process: &mut Process) -> i32 {
    eventually("the entry point to end", async || process.exit_status().ok_or_else(|| process.log()))
        .await
        .code()
        .unwrap()
}

#[tokio::test]
async fn sigterm_waits_for_the_job() {
    let container = Container::new().await;
    let mut process = container.start_isolated(&[]).await;
    container.queue("touch ../working; until [[ -e ../release ]]; do sleep 0.05; done");
    container.until("the job to start", |_| container.scratch.path("home/working").exists()).await;
    process.signal("TERM");
    container.until("the signal to be held", |_| process.log().contains("finishing the job first")).await;
    container.scratch.write("home/release", "");
    assert_eq!(exit_code(&mut process).await, 0);
    assert_eq!(container.azure.state().count(Outcome::Succeeded), 1);
}

#[tokio::test]
async fn an_idle_agent_stops_on_sigterm_and_removes_the_registration_that_it_made() {
    let container = Container::new().await;
    let mut process = container.start(&[], &[("AZP_TOKEN", TOKEN)]);
    container.until("the agent to listen", |state| state.idle() == 1).await;
    process.signal("TERM");
    assert_eq!(exit_code(&mut process).await, 0);
    assert!(container.azure.state().agents.is_empty());
}

#[tokio::test]
async fn the_agent_comes_back_after_updating_itself() {
    let container = Container::new().await;
    let mut process = container.start_isolated(&[("STAND_IN_UPDATES", "1")]).await;
    container.queue("true");
    assert_eq!(exit_code(&mut process).await, 0);
    assert!(process.log().contains("updating itself"));
    assert_eq!(container.azure.state().count(Outcome::Succeeded), 1);
}

#[tokio::test]
async fn a_job_gets_the_pods_variables_and_finds_no_token_even_in_one_container() {
    let container = Container::new().await;
    let variables = [
        ("AZP_TOKEN", TOKEN),
        ("HTTPS_PROXY", "http://user:pw@proxy.example.com"),
        ("PROXY_PW", "pw"),
        ("agent", "linux"),
    ];
    let mut process = container.start(&["--once"], &variables);
    container.until("the agent to listen", |state| state.idle() == 1).await;
    let published = container.azure.state().agents[&1].capabilities.clone();
    assert!(published.values().all(|value| !value.contains("pw@") && value != "pw"), "{published:?}");

    let entry_point = process.id();
    container.queue(&format!(
        "env; grep -r s3cret ..; cat /proc/{{{entry_point},$PPID}}/{{environ,cmdline}} | tr '\\0' ' '"
    ));
    assert_eq!(exit_code(&mut process).await, 0);
    let output = container.azure.state().job(1).output.clone();
    assert!(
        output.contains("https_proxy=http://") && output.contains("agent=linux") && output.contains("run-and-remove")
    );
    assert!(!output.contains(TOKEN) && !process.log().contains(TOKEN), "{output}");
}

#[tokio::test]
async fn a_failed_registration_is_a_failed_container() {
    let container = Container::new().await;
    for (arguments, token) in [(&["register"][..], "wrong"), (&[], "wrong"), (&["register"], " \n")] {
        assert_eq!(exit_code(&mut container.start(arguments, &[("AZP_TOKEN", token)])).await, 1, "{arguments:?}");
    }
}
