//! No spec and no policy yields a rule that allows more than the policy does.
//!
//! The oracle reads the JSON that would be written, with NetworkPolicy's own meaning of an empty list,
//! and shares no code with the planner.

use std::collections::BTreeMap;
use std::net::IpAddr;

use ipnet::IpNet;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::*;
use crate::api::cdtarget::CDTargetSpec;

const NETS: [&str; 12] = [
    "0.0.0.0/0",
    "10.0.0.0/8",
    "10.1.0.0/16",
    "10.1.2.0/24",
    "10.1.2.3",
    "10.2.0.1",
    "169.254.169.254",
    "203.0.113.0/24",
    "::/0",
    "2001:db8::/32",
    "2001:db8::1",
    "fe80::1",
];
const JUNK: [&str; 8] = ["", " ", "banana", "10.1.2.3/8", "10.0.0.0/", "::ffff:10.1.2.3", "/0", "010.1.2.3"];
const PORTS: [(&str, u16, u16, &str); 5] = [
    ("443", 443, 443, ""),
    ("22/tcp", 22, 22, "TCP"),
    ("53/udp", 53, 53, "UDP"),
    ("8000-8100", 8000, 8100, ""),
    ("1-65535", 1, 65535, ""),
];
const PROBED_ADDRESSES: [&str; 13] = [
    "10.1.2.3",
    "10.1.2.4",
    "10.1.9.9",
    "10.2.0.1",
    "192.168.0.1",
    "127.0.0.1",
    "169.254.169.254",
    "168.63.129.16",
    "203.0.113.7",
    "198.51.100.1",
    "2001:db8::1",
    "2001:db8::2",
    "fe80::1",
];
const PROBED_PORTS: [u16; 6] = [22, 53, 443, 3128, 8050, 65535];

fn net(text: &str) -> Option<IpNet> {
    if JUNK.contains(&text) { None } else { text.parse().ok().or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from)) }
}

fn holds(list: &[&str], address: IpAddr) -> bool {
    list.iter().filter_map(|text| net(text)).any(|net| net.contains(&address))
}

#[derive(Debug, Clone)]
struct Case {
    ip: Vec<&'static str>,
    name_servers: Vec<&'static str>,
    host_answer: Vec<&'static str>,
    allows_host: bool,
    ports: Vec<(&'static str, u16, u16, &'static str)>,
    allowed: Vec<&'static str>,
    denied: Vec<&'static str>,
    min_prefix: u8,
    proxy: Vec<&'static str>,
    unlisted: &'static str,
}

impl Case {
    fn random(random: &mut fastrand::Rng) -> Self {
        fn some<T: Copy>(random: &mut fastrand::Rng, from: &[T], most: usize) -> Vec<T> {
            (0..random.usize(..=most)).map(|_| from[random.usize(..from.len())]).collect()
        }
        let entries = [&NETS[..], &JUNK].concat();
        Self {
            ip: some(random, &entries, 6),
            name_servers: some(random, &entries, 2),
            host_answer: some(random, &PROBED_ADDRESSES, 2),
            allows_host: random.bool(),
            ports: some(random, &PORTS, 3),
            allowed: some(random, &NETS, 2),
            denied: some(random, &NETS[2..8], 2),
            min_prefix: [0, 16, 24, 32][random.usize(..4)],
            proxy: some(random, &NETS[1..8], 1),
            unlisted: ["deny", "deny", "public-https", "allow"][random.usize(..4)],
        }
    }

    fn data(&self) -> BTreeMap<String, String> {
        let entries = [
            ("ports", self.ports.iter().map(|port| port.0).collect::<Vec<_>>().join("\r\n")),
            ("allowedCIDRs", self.allowed.join(", ")),
            ("deniedCIDRs", self.denied.join(" ")),
            ("minPrefixLengthIPv4", self.min_prefix.to_string()),
            ("platformEgress", self.proxy.iter().map(|net| format!("{net}:3128")).collect()),
            ("unlistedEgress", self.unlisted.to_owned()),
            ("allowedHosts", if self.allows_host { "*.example.com" } else { "*.example.org" }.to_owned()),
        ];
        entries.into_iter().map(|(key, text)| (key.to_owned(), text)).collect()
    }

    fn decide(&self, data: &BTreeMap<String, String>, live: LiveRules) -> Egress {
        let spec = CDTargetSpec {
            ip: self.ip.iter().map(|text| text.to_string()).collect(),
            hosts: vec!["db.example.com".into()],
            dns_config: Some(json!({"nameservers": self.name_servers})),
            ..CDTargetSpec::default()
        };
        let answer = self.host_answer.iter().map(|address| address.parse().unwrap()).collect();
        let lookups = [(Host::parse("db.example.com").unwrap(), Ok(answer))].into();
        let policy = Policy::parse(data);
        let now = Timestamp::UNIX_EPOCH;
        decide(&Inputs {
            spec: &spec,
            policy: &policy,
            has_cilium: false,
            lookups: &lookups,
            earlier_hosts: &[],
            live,
            now,
        })
    }

    /// The policy as the admin's guide words it.
    fn may_reach(&self, address: IpAddr, port: u16, protocol: &str) -> bool {
        let is_denied = holds(&["127.0.0.0/8", "169.254.0.0/16", "168.63.129.16", "fe80::/10"], address)
            || holds(&self.denied, address);
        let is_within_limits = !is_denied && (self.allowed.is_empty() || holds(&self.allowed, address));
        let is_narrow = |net: &IpNet| net.prefix_len() >= if address.is_ipv4() { self.min_prefix } else { 64 };
        let is_listed =
            self.ip.iter().filter_map(|text| net(text)).any(|net| is_narrow(&net) && net.contains(&address))
                || (self.allows_host && holds(&self.host_answer, address));
        let is_admins_port =
            self.ports.iter().any(|it| (it.1..=it.2).contains(&port) && ["", protocol].contains(&it.3));
        let is_name_server =
            port == 53 && !self.ports.is_empty() && self.name_servers.iter().any(|it| it.parse() == Ok(address));
        let is_public = !is_denied && !holds(&["10.0.0.0/8", "192.168.0.0/16"], address);
        (protocol != "SCTP" && is_within_limits && ((is_listed && is_admins_port) || is_name_server))
            || (protocol != "SCTP" && port == 3128 && holds(&self.proxy, address))
            || (self.unlisted == "public-https" && is_public && (port, protocol) == (443, "TCP"))
            || self.unlisted == "allow"
    }
}

fn written(rules: &[Rule]) -> Value {
    json!({"spec": {"egress": rules.iter().filter_map(Rule::to_json).collect::<Vec<_>>()}})
}

/// The probes that the written policies let through.
fn reach(egress: &Egress) -> Vec<(IpAddr, u16, &'static str)> {
    let policy = written(&[egress.team.clone(), egress.pool.clone()].concat());
    let any_or = |list: &Value, matches: &dyn Fn(&Value) -> bool| {
        list.as_array().is_none_or(|all| all.is_empty() || all.iter().any(matches))
    };
    let mut reached = Vec::new();
    for address in PROBED_ADDRESSES.map(|text| text.parse::<IpAddr>().unwrap()) {
        let has = |cidr: &Value| cidr.as_str().is_some_and(|text| text.parse::<IpNet>().unwrap().contains(&address));
        let is_peer = |peer: &Value| {
            has(&peer["ipBlock"]["cidr"])
                && !peer["ipBlock"]["except"].as_array().is_some_and(|all| all.iter().any(has))
        };
        let rules: Vec<_> =
            policy["spec"]["egress"].as_array().unwrap().iter().filter(|rule| any_or(&rule["to"], &is_peer)).collect();
        for (port, protocol) in
            PROBED_PORTS.into_iter().flat_map(|port| ["TCP", "UDP", "SCTP"].map(|protocol| (port, protocol)))
        {
            let is_port = |entry: &Value| {
                let first = entry["port"].as_u64().unwrap();
                entry["protocol"] == protocol
                    && (first..=entry["endPort"].as_u64().unwrap_or(first)).contains(&port.into())
            };
            reached
                .extend(rules.iter().any(|rule| any_or(&rule["ports"], &is_port)).then_some((address, port, protocol)));
        }
    }
    reached
}

#[test]
fn no_spec_and_no_policy_opens_more_than_the_policy_allows() {
    let mut team_openings = 0;
    for seed in 0..1500 {
        let case = Case::random(&mut fastrand::Rng::with_seed(seed));
        let reached = reach(&case.decide(&case.data(), LiveRules::default()));
        team_openings += reached.iter().filter(|(_, port, _)| *port == 22 && case.unlisted == "deny").count();
        for (address, port, protocol) in reached {
            assert!(
                case.may_reach(address, port, protocol),
                "seed {seed}: {address}:{port}/{protocol} is open for {case:#?}"
            );
        }
    }
    assert!(team_openings > 100, "a planner that opens nothing would pass");
}

#[test]
fn a_broken_policy_never_widens_and_settles_at_once() {
    for seed in 0..600 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (before, after) = (Case::random(&mut random), Case::random(&mut random));
        let standing = before.decide(&before.data(), LiveRules::default());
        let mut broken = after.data();
        let key = random.choice(broken.keys().cloned().chain(["port".into()]).collect::<Vec<_>>()).unwrap();
        broken.entry(key).or_default().push_str("\nba!nana");
        let next = |from: &Egress| {
            let (team, pool) = (Rule::all_of(&written(&from.team)), Rule::all_of(&written(&from.pool)));
            after.decide(&broken, LiveRules { team: &team, pool: &pool, cilium: None })
        };
        let (narrowed, was_open) = (next(&standing), reach(&standing));
        assert!(reach(&narrowed).iter().all(|probe| was_open.contains(probe)), "seed {seed}");
        let again = next(&narrowed);
        assert_eq!(
            (written(&again.team), written(&again.pool)),
            (written(&narrowed.team), written(&narrowed.pool)),
            "seed {seed}"
        );
    }
}

#[test]
fn the_policy_parser_takes_any_text_without_a_panic() {
    let pieces = [
        "443",
        "-",
        "/",
        ":",
        "[",
        "]",
        "::",
        "10.0.0.1",
        "*.",
        "é",
        "\r",
        "\n",
        "#",
        " ",
        "tcp",
        "https://",
        "@",
        "99999999999",
        "h",
    ];
    let keys = [
        "ports",
        "allowedCIDRs",
        "platformEgress",
        "serverURLs",
        "allowedHosts",
        "hostGracePeriod",
        "minPrefixLengthIPv6",
    ];
    for seed in 0..3000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let text: String = (0..random.usize(1..8)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let key = keys[random.usize(..keys.len())];
        let lines = text.split(['\r', '\n']).count();
        let policy = Policy::parse(&[(key.to_owned(), text)].into());
        assert!(policy.faults.iter().all(|fault| fault.key == key && (1..=lines).contains(&fault.line)), "seed {seed}");
    }
}
