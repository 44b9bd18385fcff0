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
    let (code, printed, _) = render(&FILE.replace("https://dev.azure.com/example", SERVER), "  ports: 22/tcp");
    let (team, _operator) = Team::running().await;
    team.set_policy(json!({"ports": "22/tcp"})).await;
    let config = json!({"url": SERVER, "poolName": "on"});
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
        (
            "  podTemplate: {spec: {nodeselector: {a: b}}}\n",
            "",
            "spec.podTemplate.spec.nodeselector: a pod has no such field; did you mean nodeSelector?",
        ),
        (
            "  podTemplate: {spec: {tolerations: {key: a}}}\n",
            "",
            "spec.podTemplate.spec.tolerations: it must be a list",
        ),
        (
            "  podTemplate: {spec: {containers: [{name: agent, env: [{name: A, value: 1}]}]}}\n",
            "",
            "env[0].value: it must be text",
        ),
        ("  podTemplate: {spec: {containers: [{name: agnet}]}}\n", "", "give \"agnet\" an image, or name it agent"),
        (
            "  podTemplate: {spec: {volumes: [{name: a, emptyDir: {sizeLimit: 4GB}}]}}\n",
            "",
            "sizeLimit: it must be a quantity",
        ),
        ("  agentResources: {limits: {memory: 4GB}}\n", "", "spec.agentResources.limits.memory"),
        ("  scaler: builtin\n", "", "\"builtin\" is not one of \"Keda\" or \"Builtin\""),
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

#[test]
fn render_reads_what_people_paste_or_says_what_to_write() {
    let pasted = "    - \"10.1.0.1 10.1.0.2;10.1.0.3\\t\u{200b}10.1.0.4 # db\"\n";
    let (code, printed, errors) = render(&format!("{FILE}{pasted}"), "");
    assert!(code == 0 && (1..=4).all(|last| printed.contains(&format!("10.1.0.{last}/32"))), "{errors}");
    for (entry, told) in [
        ("10.20.0.1-10.20.0.9", "10.20.0.4/30"),
        ("10.20.0.0/255.255.255.0", "10.20.0.0/24"),
        ("10.20.0.*", "10.20.0.0/24"),
    ] {
        let (code, _, errors) = render(&format!("{FILE}    - {entry}\n"), "");
        assert!(code == 1 && errors.contains(told), "{errors}");
    }
    for (path, told) in [
        ("/bank/Payments", "https://dev.azure.com/bank"),
        ("/bank/_settings/agentpools", "https://dev.azure.com/bank"),
        ("", "organization"),
    ] {
        let (code, _, errors) = render(&FILE.replace("/example", path), "");
        assert!(code == 1 && errors.contains("spec.config.url") && errors.contains(told), "{errors}");
    }
}

#[test]
fn render_reads_a_folder_and_warns_of_what_may_be_a_mistake() {
    let folder = Scratch::default();
    folder.write("a.yaml", format!("{FILE}  capabilities: {{java: 17}}\n"));
    folder.write("b.yml", FILE.replace("name: web", "name: two") + "  podTemplate: {spec: {fromTheFuture: 1}}\n");
    folder.write("README.md", "{ not YAML");
    let (code, printed, warnings) = paddock(Path::new("none"), &["render", "-f", folder.path("").to_str().unwrap()]);
    assert_eq!((code, parse_yaml(&printed).len()), (0, 12));
    assert!(
        warnings.contains("JAVA_VERSION") && warnings.contains("fromTheFuture: paddock knows no such"),
        "{warnings}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn explain_knows_the_proxy_and_warns_of_a_refusal_beforehand() {
    let (team, dns) = (Team::on(shared_plane()).await, DnsServer::start().await);
    let server = dns.address.to_string();
    dns.set("far.example.com", Answer::Lasting("192.0.2.7"));
    dns.set("near.example.com", Answer::Lasting("10.0.0.7"));
    let policy = json!({"ports": "443", "allowedCIDRs": "10.0.0.0/8", "allowedHosts": "*.example.com", "platformEgress": "10.5.0.1:3128"});
    team.set_policy(policy).await;
    let _operator = team.tenant.run(&["--dns-server", &server]).await;
    team.set_secret("proxy", json!({"https_proxy": "me:s3cret@10.5.0.1:3128", "NO_PROXY": "near.example.com"})).await;
    team.apply("web", json!({"proxyRef": "proxy"}), "Reconciled").await;
    let admin = team.tenant.plane.admin_kubeconfig();
    let explains = |host, code, told: &str| {
        let answer = paddock(&admin, &["explain", "web", host, "-n", &team.name, "--dns-server", &server]);
        assert!(answer.0 == code && answer.1.contains(told) && !answer.1.contains("s3cret"), "{host}: {answer:?}");
    };
    explains("https://far.example.com/a", 0, "the request goes to the target's proxy, 10.5.0.1:3128");
    explains("https://near.example.com", 1, "to open: the team adds near.example.com to spec.hosts\n");
    explains("far.example.com:443", 1, "would be refused in spec.hosts, since its address 192.0.2.7 is left out");
    explains("far.example.com:443", 1, "programs that speak HTTP use the proxy");
    explains("typo.example.com:443", 1, "check the name first");

    let (folder, data) = (Scratch::default(), json!({"ports": "443"}));
    let file =
        folder.write("new.json", team.object("v1/ConfigMap", "cdtarget-ports", json!({"data": data})).to_string());
    let (_, _, warnings) = paddock(&admin, &["render", "--policy", file.to_str().unwrap(), "--live", "-n", &team.name]);
    assert!(warnings.contains("web: no agent would start, since the proxy 10.5.0.1:3128 is not in"), "{warnings}");
    team.set_policy(data).await;
    team.reason("web", "ProxyNotAllowed").await;
    explains("https://far.example.com", 1, "to open: the admin adds 10.5.0.1:3128/tcp to platformEgress");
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
        (&user, "169.254.169.254:80", 1, "to open: the admin adds 169.254.169.254 to platformEgress"),
        (
            &admin,
            "other.example.com:22",
            1,
            "other.example.com would be refused in spec.hosts, since it is not among the admin's allowedHosts",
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
