//! `paddock render`, `status` and `explain`.

use std::path::Path;
use std::process::Command;

use serde_json::json;
use testbed::dns::{Answer, DnsServer};
use testbed::{Scratch, built, eventually, parse_yaml, program};

use super::*;

/// The exit code, then standard output and standard error with runs of spaces made one.
pub fn paddock(kubeconfig: &Path, arguments: &[&str]) -> (i32, String, String) {
    let output = Command::new(built("paddock")).env("KUBECONFIG", kubeconfig).args(arguments).output().unwrap();
    let is_yaml = output.stdout.starts_with(b"apiVersion") || output.stdout.starts_with(b"---");
    let squeeze = |line: &str| format!("{}\n", line.split_whitespace().collect::<Vec<_>>().join(" "));
    let text = String::from_utf8(output.stdout).unwrap();
    let text = if is_yaml { text } else { text.lines().map(squeeze).collect() };
    (output.status.code().unwrap(), text, String::from_utf8(output.stderr).unwrap())
}

const FILE: &str = "\u{feff}apiVersion: cnad.gofound.nl/v1alpha1\r
kind: CDTarget\r
metadata: {name: web}\r
spec:\r
  tokenRef: token\r
  additionalSelector: {app: web}\r
  config: {url: 'https://dev.azure.com/example', poolName: 'on', workDir: }\r
  ip:\r
    - 10.0.0.1, 10.0.0.2\r
";

fn render(text: &str, policy: &str) -> (i32, String, String) {
    let folder = Scratch::default();
    let policy = folder.write(
        "policy.yaml",
        format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: cdtarget-ports}}\ndata:\n{policy}"),
    );
    let file = folder.write("target.yaml", text);
    paddock(Path::new("none"), &["render", "-f", file.to_str().unwrap(), "--policy", policy.to_str().unwrap()])
}

#[tokio::test]
async fn render_prints_what_the_operator_writes() {
    let (code, printed, _) = render(FILE, "  ports: 22/tcp");
    let (team, _operator) = Team::running().await;
    team.set_policy(json!({"ports": "22/tcp"})).await;
    let config = json!({"url": "https://dev.azure.com/example", "poolName": "on"});
    team.apply("web", json!({"ip": ["10.0.0.1", "10.0.0.2"], "config": config}), "Reconciled").await;
    team.opens("web", &["10.0.0.1/32,10.0.0.2/32 on 22/TCP"]).await;
    let objects = parse_yaml(&printed);
    assert_eq!((code, objects.len()), (0, 6));
    for object in objects {
        let kind = format!("{}/{}", object["apiVersion"].as_str().unwrap(), object["kind"].as_str().unwrap());
        let live = team.get(&kind, object["metadata"]["name"].as_str().unwrap()).await;
        let part = match kind.as_str() {
            DEPLOYMENT => "/spec/template/spec/containers/0/env",
            "v1/ConfigMap" => "/data",
            _ => "/spec",
        };
        assert_eq!(object.pointer(part).unwrap(), live.pointer(part).unwrap(), "{kind}");
    }
}

#[test]
fn render_names_the_file_the_line_and_the_cure() {
    for (addition, policy, told) in [
        ("    - 10.0.0.5/24\n", "", "target.yaml:10: spec.ip[1]: \"10.0.0.5/24\" is left out: it has host bits set"),
        ("  maxReplicas: 3\n", "", "target.yaml:10: spec.maxReplicas"),
        ("  minReplicaCount: 200\n", "", "target.yaml:10: spec.minReplicaCount: it must be from 0"),
        (
            "  podTemplate:\n    spec:\n      hostNetwork: true\n",
            "",
            "target.yaml:12: spec.podTemplate.spec.hostNetwork",
        ),
        (
            "---\n{apiVersion: stable.example.com/v1, kind: MyApp, metadata: {name: a},\n spec: {image: a, command: '\"'}}",
            "",
            "target.yaml:12: spec.command",
        ),
        ("", "  ports: 443\n", "policy.yaml:5: data.ports: a ConfigMap holds only text"),
        ("", "  ports:\n", "to open none, write none"),
        (
            "",
            "  platformEgress: '*.example.com:443'\n",
            "policy.yaml:5: data.platformEgress: *.example.com has no addresses",
        ),
        ("  scaler: Builtin\n", "  serverURLs: https://tfs.example.com\n", "target.yaml:7: spec.config.url"),
        ("", "  allowedCIDRs: 10.0.0.0/8\n  ports: |\n    22\n    ssh\n", "policy.yaml:6: key ports, line 2: \"ssh\""),
    ] {
        let (code, _, errors) = render(&format!("{FILE}{addition}"), policy);
        assert!(code == 1 && errors.contains(told), "{code} {errors}");
    }
    assert_eq!(paddock(Path::new("none"), &["render"]).0, 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_namespace_admin_learns_why_a_connection_is_open_or_shut() {
    let (team, dns) = (Team::on(shared_plane()).await, DnsServer::start().await);
    let server = dns.address.to_string();
    dns.set("db.example.com", Answer::Lasting("10.0.1.1"));
    dns.set("other.example.com", Answer::Lasting("10.0.9.9"));
    team.set_policy(json!({"ports": "22/tcp", "allowedHosts": "db.example.com"})).await;
    let _operator = team.tenant.run(&["--dns-server", &server]).await;
    team.apply("web", json!({"ip": ["10.0.0.0/24", "10.8.0.0/16"], "hosts": ["db.example.com"]}), "EntriesRefused")
        .await;
    team.opens("web", &["10.0.0.0/24,10.0.1.1/32 on 22/TCP"]).await;
    team.wait(TARGET, "web", |target| target["status"]["egress"]["addresses"] == 2).await;
    let user = team.tenant.plane.account_kubeconfig(&team.name, team.user("admin").await).await;
    let explain = |kubeconfig: &Path, host| {
        paddock(
            kubeconfig,
            &[
                "explain",
                "web",
                host,
                "-n",
                &team.name,
                "--dns-server",
                &server,
                "--policy-namespace",
                &team.tenant.system,
            ],
        )
    };
    eventually("the role to hold", async || {
        Some(explain(&user, "10.0.0.7:22")).filter(|it| it.0 == 0).ok_or_else(String::new)
    })
    .await;

    let admin = team.tenant.plane.admin_kubeconfig();
    for (asker, host, code, told) in [
        (&user, "10.0.0.7:22", 0, "because: NetworkPolicy web, spec.egress[0] (10.0.0.0/24 on 22/tcp)"),
        (&user, "ssh://db.example.com", 0, "(10.0.1.1/32 on 22/tcp)"),
        (&user, "150.171.22.1", 0, "NetworkPolicy web-pool, spec.egress[3]"),
        (&user, "10.0.0.7:5432", 1, "to open: the admin adds 5432/tcp to the key ports"),
        (&user, "10.0.5.5:22", 1, "to open: the team adds 10.0.5.5 to spec.ip"),
        (&user, "10.8.0.1:22", 1, "spec.ip[1] lists 10.8.0.0/16, but it is wider than /24"),
        (&user, "169.254.169.254:80", 1, "to open: the admin adds it to platformEgress"),
        (
            &admin,
            "other.example.com:22",
            1,
            "the admin allows other.example.com first, since it is not among the admin's allowedHosts",
        ),
    ] {
        let answer = explain(asker, host);
        assert!(answer.0 == code && answer.1.contains(told), "{host}: {answer:?}");
    }

    let wide = json!({"podSelector": {}, "policyTypes": ["Egress"], "egress": [{"to": [{"ipBlock": {"cidr": "10.0.0.0/8"}}]}]});
    team.api.create(&team.object(POLICY, "legacy", json!({"spec": wide}))).await;
    let (code, answer, _) = explain(&user, "10.0.5.5:22");
    assert!(
        code == 0
            && answer.contains("note: NetworkPolicy legacy is not paddock's and opens more: 10.0.0.0/8 on any port"),
        "{answer}"
    );

    let (_, table, _) = paddock(&user, &["status", "-n", &team.name]);
    assert!(
        table.starts_with(
            "TARGET READY POOL AGENTS BUSY QUEUED ADDRESSES PROBLEM\nweb false pool 0/1 - - 2 EntriesRefused: "
        ),
        "{table}"
    );
    let (_, audit, _) = paddock(&user, &["status", "--egress", "-n", &team.name, "-o", "json"]);
    let theirs = json!({"namespace": team.name, "target": "web", "destination": "10.0.0.0/8", "ports": "any port", "policy": "legacy", "paddocks": false});
    assert!(serde_json::from_str::<Vec<Value>>(&audit).unwrap().contains(&theirs), "{audit}");
    let (code, _, refusal) = paddock(&user, &["status", "-A"]);
    assert!(code == 1 && refusal.contains("forbidden"), "{refusal}");

    let mut plugin = Command::new(program("kubectl"));
    plugin.env("PATH", built("kubectl-paddock").parent().unwrap()).args([
        "paddock",
        "status",
        "-A",
        "--context",
        "testbed",
        "--kubeconfig",
    ]);
    assert!(String::from_utf8(plugin.arg(&admin).output().unwrap().stdout).unwrap().contains(&team.name));
}

#[tokio::test]
async fn an_admin_sees_who_would_lose_or_gain_what_before_changing_the_policy() {
    let (team, _operator) = Team::running().await;
    team.apply("web", json!({"ip": ["10.0.0.1", "10.9.0.1"]}), "Reconciled").await;
    team.apply("idle", json!({}), "Reconciled").await;
    let data = json!({"ports": "22 443 8443/tcp", "deniedCIDRs": "10.9.0.0/16"});
    let folder = Scratch::default();
    let file =
        folder.write("new.json", team.object("v1/ConfigMap", "cdtarget-ports", json!({"data": data})).to_string());
    let arguments = ["render", "--policy", file.to_str().unwrap(), "--live", "-n", &team.name];
    let (code, table, summary) = paddock(&team.tenant.plane.admin_kubeconfig(), &arguments);
    let expected = "NAMESPACE TARGET CHANGE DESTINATION PORTS WHY
NS web loses 10.0.0.1/32 5986 -
NS web loses 10.9.0.1/32 22,443,5986 it touches 10.9.0.0/16, which is among the deniedCIDRs
NS web gains 10.0.0.1/32 8443/tcp -
";
    assert_eq!(
        (code, table.replace(&team.name, "NS").as_str(), summary.as_str()),
        (0, expected, "1 of 2 targets would change.\n")
    );

    team.set_policy(data).await;
    team.reason("web", "EntriesRefused").await;
    assert_eq!(paddock(&team.tenant.plane.admin_kubeconfig(), &arguments).2, "0 of 2 targets would change.\n");
}

#[test]
fn files_past_a_limit_are_refused() {
    let (folder, nowhere) = (Scratch::default(), Path::new("/nonexistent"));
    let spec = testbed::tenants::variables(4000);
    let target = json!({"apiVersion": "cnad.gofound.nl/v1alpha1", "kind": "CDTarget", "spec": spec});
    let policy =
        json!({"kind": "ConfigMap", "metadata": {"name": "cdtarget-ports"}, "data": {"ports": "22 ".repeat(400_000)}});
    let file = |name: &str, object: Value| folder.write(name, object.to_string()).display().to_string();
    for (arguments, told) in [
        (["render", "-f", &file("target.json", target)], "target.json:1: spec.env: it takes the spec past the limit"),
        (["render", "--policy", &file("policy.json", policy)], "a ConfigMap holds at most 1 MiB"),
        (["status", "--kubeconfig", "/dev/zero"], "/dev/zero is not a file of up to 16 MiB"),
    ] {
        let (code, _, errors) = paddock(nowhere, &arguments);
        assert!(code == 1 && errors.contains(told), "{errors}");
    }
}
