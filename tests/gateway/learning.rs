//! What a team sees and does, with the rights of a namespace's admin.

use hickory_resolver::proto::rr::RecordType;
use serde_json::{Value, json};
use testbed::dns::Answer;
use testbed::{eventually, shared_plane};

use super::{AGENT, Lab, assert_is_reset};
use crate::cdtarget::commands::paddock;
use crate::cdtarget::{GRANT, TARGET};

#[tokio::test]
async fn a_team_sees_what_was_refused_learns_the_rest_and_gets_the_patch_that_opens_it() {
    let keys = json!({"allowedPresets": "github mirror", "preset.mirror": "*.mirror.example.net", "ports": "443"});
    let Some(lab) = Lab::new(keys, json!({"hosts": ["echo.cdn.example.com"]})).await else { return };
    let (gateway, team) = (lab.gateway(&[]).await, &lab.team);
    let kubeconfig = shared_plane().account_kubeconfig(&team.name, team.user("admin").await).await;
    // The command may ask the DNS server, which runs on this thread.
    let run = async |line: &str| {
        let (kubeconfig, line) = (kubeconfig.clone(), format!("{line} -n {}", team.name));
        tokio::task::spawn_blocking(move || paddock(&kubeconfig, &line.split(' ').collect::<Vec<_>>())).await.unwrap()
    };
    let shows = async |parts: &[&str]| {
        eventually("the report", async || {
            let (_, table, errors) = run("connections shop").await;
            if parts.iter().all(|part| table.contains(part)) { Ok(table) } else { Err(table + &errors) }
        })
        .await
    };
    let learned = [
        "github.com",
        "api.github.com",
        "a.files.example.com",
        "b.files.example.com",
        "c.files.example.com",
        "tools.example.org",
    ];
    learned
        .iter()
        .chain(&["eu.mirror.example.net"])
        .for_each(|name| lab.dns.set(name, Answer::Lasting("203.0.113.20")));
    lab.dns.set("private.example.org", Answer::Lasting("10.96.0.10"));

    lab.until_open(AGENT, "echo.cdn.example.com").await;
    lab.ask(AGENT, "eu.mirror.example.net", RecordType::A).await;
    lab.assert_denied(AGENT, "eu.mirror.example.net").await;
    lab.ask(AGENT, "ssh.example.org", RecordType::A).await;
    let table = shows(&[
        "eu.mirror.example.net 443 refused 1 ",
        "ssh.example.org - looked-up",
        "echo.cdn.example.com 443 allowed 1 ",
    ])
    .await;
    assert!(table.lines().count() == 4 && table.contains("it is not among the target's hosts or presets"), "{table}");
    let explain = async |name: &str| run(&format!("explain shop {name} --dns-server {}", lab.dns.address)).await;
    let (code, answer, _) = explain("https://eu.mirror.example.net").await;
    assert!(code == 1 && answer.contains("to open: the team adds mirror to spec.presets"), "{answer}");

    let mut grant = team.grant("learn", &[], 3600);
    assert!(team.api.try_apply(&grant).await.unwrap_err().message.contains("or set learn: true"));
    grant["spec"]["learn"] = true.into();
    team.api.apply(&grant).await;
    let mut open = Vec::new();
    for name in learned {
        open.push(lab.until_open(AGENT, name).await);
    }
    lab.assert_denied(AGENT, "private.example.org").await;
    shows(&["tools.example.org 443 learned 1 ", "its address 10.96.0.10 is refused: it is not public"]).await;
    assert_eq!((explain("tools.example.org:443").await.0, explain("private.example.org:443").await.0), (0, 1));

    let (code, patch, notes) = run("suggest shop -o json").await;
    let patch: Value = serde_json::from_str(&patch).unwrap();
    let hosts = ["echo.cdn.example.com", "*.files.example.com", "tools.example.org"];
    assert_eq!((code, &patch), (0, &json!({"spec": {"presets": ["github", "mirror"], "hosts": hosts}})));
    assert_eq!(notes, "note: tools.example.org is refused until the admin adds it to allowedHosts, or to a preset\n");

    team.patch(TARGET, "shop", patch).await;
    eventually("the patch to reach the gateway", async || {
        lab.tls(AGENT, "eu.mirror.example.net").await.unwrap();
        gateway.connections().iter().find(|line| line["cause"] == "preset mirror").map(drop).ok_or_else(String::new)
    })
    .await;
    team.api.delete(GRANT, "", &team.admins_name("learn")).await;
    assert_is_reset(open.last_mut().unwrap()).await;
    for (name, stream) in learned.iter().zip(&mut open).take(5) {
        assert!(super::still_echoes(stream).await, "{name}");
    }
    gateway.logged(json!({"name": "tools.example.org", "verdict": "learned", "ended": "withdrawn"})).await;
    assert_eq!(run("suggest shop").await.1, "spec: {}\n");

    // The commands give the gateway's own answers.
    let (code, answer, _) = explain("api.github.com:443").await;
    assert!(code == 0 && answer.contains("the gateway (api.github.com on 443/tcp), for preset github"), "{answer}");
    assert_eq!(explain("api.github.com:80").await.0, 1);
    let (_, who, _) = run(&format!("who-can a.files.example.com:443 --dns-server {}", lab.dns.address)).await;
    assert!(who.contains("shop a.files.example.com 443"), "{who}");
    assert!(run("status --egress").await.1.contains("*.mirror.example.net 443/tcp the gateway (preset mirror)"));
}
