//! No spec and no policy yields a rule that allows more than the policy does, under any enforcement.
//!
//! The oracle reads the JSON that would be written, with NetworkPolicy's and Cilium's own meaning of an empty list,
//! and shares no code with the planner.

use std::collections::BTreeMap;
use std::net::IpAddr;

use ipnet::IpNet;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::*;

const TEAM_HOST: &str = "db.example.com";
const ADMIN_HOST: &str = "proxy.example.org";
const MODES: [&str; 2] = ["addresses", "cilium"];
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

/// A connection that an agent tries.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Probe {
    address: IpAddr,
    port: u16,
    protocol: &'static str,
}

/// A team's spec, the admin's policy, and what DNS says.
#[derive(Debug, Clone)]
struct Case {
    mode: &'static str,
    ip: Vec<&'static str>,
    name_servers: Vec<&'static str>,
    lists_host: bool,
    team_answer: Vec<&'static str>,
    admin_answer: Vec<&'static str>,
    allows_host: bool,
    ports: Vec<(&'static str, u16, u16, &'static str)>,
    allowed: Vec<&'static str>,
    denied: Vec<&'static str>,
    min_prefix: u8,
    proxy: Vec<&'static str>,
    has_admin_host: bool,
    unlisted: &'static str,
}

/// What a cluster holds after a decision.
struct Written {
    policies: Rendered,
    extra: Vec<Extra>,
    team_hosts: Vec<Host>,
    resolved_team_hosts: Vec<Host>,
    hosts: BTreeMap<Host, HostRecord>,
}

impl Written {
    fn of(allowed: &AllowList) -> Self {
        let (policies, team_hosts) = (render(allowed, &BTreeMap::new()), allowed.team_hosts().to_vec());
        let rules = policies.extra.as_ref().map(network_policy::read).unwrap_or_default();
        let extra = Extra::read(&rules, &Extra::record(&allowed.extra));
        Self { policies, extra, team_hosts, resolved_team_hosts: Vec::new(), hosts: BTreeMap::new() }
    }

    fn read(&self) -> AllowList {
        let Self { policies, team_hosts, .. } = self;
        AllowList {
            team: network_policy::read(&policies.team),
            shared: network_policy::read(&policies.shared),
            extra: self.extra.clone(),
            names: policies.cilium.as_ref().map_or(Names::AsAddresses, |spec| spec.names(team_hosts)),
        }
    }
}

impl Case {
    fn random(random: &mut fastrand::Rng, mode: &'static str) -> Self {
        fn some<T: Copy>(random: &mut fastrand::Rng, from: &[T], most: usize) -> Vec<T> {
            (0..random.usize(..=most)).map(|_| from[random.usize(..from.len())]).collect()
        }
        let entries = [&NETS[..], &JUNK].concat();
        Self {
            mode,
            ip: some(random, &entries, 6),
            name_servers: some(random, &entries, 2),
            lists_host: random.usize(..4) > 0,
            team_answer: some(random, &PROBED_ADDRESSES, 3),
            admin_answer: some(random, &PROBED_ADDRESSES, 3),
            allows_host: random.usize(..4) > 0,
            ports: some(random, &PORTS, 3),
            allowed: some(random, &NETS, 2),
            denied: some(random, &NETS[2..8], 2),
            min_prefix: [0, 16, 24, 32][random.usize(..4)],
            proxy: some(random, &NETS[1..8], 1),
            has_admin_host: random.bool(),
            unlisted: ["deny", "deny", "public-https", "allow"][random.usize(..4)],
        }
    }

    /// Another spec and policy, in a world where DNS says the same.
    fn edited(&self, random: &mut fastrand::Rng, mode: &'static str) -> Self {
        Self {
            team_answer: self.team_answer.clone(),
            admin_answer: self.admin_answer.clone(),
            ..Self::random(random, mode)
        }
    }

    fn data(&self) -> BTreeMap<String, String> {
        let platform = self.proxy.iter().chain(self.has_admin_host.then_some(&ADMIN_HOST));
        let entries = [
            ("hostPolicy", self.mode.to_owned()),
            ("ports", self.ports.iter().map(|port| port.0).collect::<Vec<_>>().join("\r\n")),
            ("allowedCIDRs", self.allowed.join(", ")),
            ("deniedCIDRs", self.denied.join(" ")),
            ("minPrefixLengthIPv4", self.min_prefix.to_string()),
            ("platformEgress", platform.map(|place| format!("{place}:3128 ")).collect()),
            ("unlistedEgress", self.unlisted.to_owned()),
            ("allowedHosts", if self.allows_host { "*.example.com" } else { "*.example.net" }.to_owned()),
        ];
        entries.into_iter().map(|(key, text)| (key.to_owned(), text)).collect()
    }

    fn data_broken_at(&self, key: &str) -> BTreeMap<String, String> {
        let mut data = self.data();
        data.entry(key.to_owned()).or_default().push_str("\nba!nana");
        data
    }

    /// Makes a decision, with the policies that were written `before` as the live state.
    fn write(&self, data: &BTreeMap<String, String>, before: Option<&Written>) -> Written {
        let entries =
            |texts: &[&str]| Entries { field: "", texts: texts.iter().map(|it| it.to_string()).collect(), limit: 99 };
        let destinations = Destinations {
            addresses: entries(&self.ip),
            hosts: entries(if self.lists_host { &[TEAM_HOST] } else { &[] }),
            name_servers: entries(&self.name_servers),
            ..Destinations::default()
        };
        let Decision { allowed, findings } = decide(&Inputs {
            destinations: &destinations,
            policy: &PolicyState::parse(data),
            has_cilium: true,
            gateway_namespace: "",
            has_agents_on_former_dns: false,
            answers: &self.answers(),
            services: &BTreeMap::new(),
            earlier_hosts: &before.map(|before| before.hosts.clone()).unwrap_or_default(),
            live: &before.map(Written::read).unwrap_or_default(),
            now: Timestamp::UNIX_EPOCH,
        });
        Written { hosts: findings.hosts, resolved_team_hosts: findings.resolved_team_hosts, ..Written::of(&allowed) }
    }

    fn answers(&self) -> BTreeMap<Host, Answer> {
        let answer = |addresses: &[&str]| Ok(addresses.iter().map(|address| address.parse().unwrap()).collect());
        [(TEAM_HOST, &self.team_answer), (ADMIN_HOST, &self.admin_answer)]
            .map(|(host, addresses)| (Host::parse(host).unwrap(), answer(addresses)))
            .into()
    }

    /// What is left of the `live` policies under this case's policy, once their target is gone.
    fn narrow_orphan(&self, live: &Written) -> Written {
        let orphan = Orphan {
            namespace: String::new(),
            live: live.read(),
            resolved_team_hosts: live.resolved_team_hosts.clone(),
        };
        let mut answers = self.answers();
        answers.retain(|host, _| host.as_str() == ADMIN_HOST && self.mode == "addresses");
        let narrowed = orphan.narrow(&PolicyState::parse(&self.data()), &answers);
        Written { resolved_team_hosts: orphan.resolved_team_hosts, ..Written::of(&narrowed) }
    }

    /// Whether the policy allows `probe`, as the admin's guide describes it.
    fn may_reach(&self, probe: Probe) -> bool {
        let Probe { address, port, protocol } = probe;
        let is_denied = holds(&["127.0.0.0/8", "169.254.0.0/16", "168.63.129.16", "fe80::/10"], address)
            || holds(&self.denied, address);
        let is_within_limits = !is_denied && (self.allowed.is_empty() || holds(&self.allowed, address));
        let is_narrow = |net: &IpNet| net.prefix_len() >= if address.is_ipv4() { self.min_prefix } else { 64 };
        let is_listed =
            self.ip.iter().filter_map(|text| net(text)).any(|net| is_narrow(&net) && net.contains(&address));
        let is_admins_port =
            self.ports.iter().any(|it| (it.1..=it.2).contains(&port) && ["", protocol].contains(&it.3));
        let is_name_server =
            port == 53 && !self.ports.is_empty() && self.name_servers.iter().any(|it| it.parse() == Ok(address));
        // Cilium does not enforce allowedCIDRs, and cannot deny an address that the admin opens.
        let (team_name_may_lead_there, admin_name_may_lead_there) = match self.mode {
            "cilium" => (!is_denied || holds(&self.proxy, address), !is_denied || holds(&self.proxy, address)),
            _ => (is_within_limits, !is_denied),
        };
        let is_team_host = self.lists_host && self.allows_host && holds(&self.team_answer, address);
        let is_admin_host = self.has_admin_host && holds(&self.admin_answer, address);
        let is_open_to_team = (is_within_limits && ((is_listed && is_admins_port) || is_name_server))
            || (is_team_host && team_name_may_lead_there && is_admins_port);
        let is_platform = port == 3128 && (holds(&self.proxy, address) || (is_admin_host && admin_name_may_lead_there));
        let is_public = !is_denied && !holds(&["10.0.0.0/8", "192.168.0.0/16"], address);
        (protocol != "SCTP" && (is_open_to_team || is_platform))
            || (self.unlisted == "public-https" && is_public && (port, protocol) == (443, "TCP"))
            || self.unlisted == "allow"
    }

    /// The probes that the written policies let through.
    fn reach(&self, written: &Written) -> Vec<Probe> {
        let list = |list: &Value| list.as_array().cloned().unwrap_or_default();
        let Rendered { team, shared, cilium, .. } = &written.policies;
        let network = [list(&json!(team)["egress"]), list(&json!(shared)["egress"])].concat();
        let (by_name, denials) = (list(&json!(cilium)["egress"]), list(&json!(cilium)["egressDeny"]));
        let mut reached = Vec::new();
        for address in PROBED_ADDRESSES.map(|text| text.parse::<IpAddr>().unwrap()) {
            let has = |cidr: &Value| cidr.as_str().is_some_and(|it| it.parse::<IpNet>().unwrap().contains(&address));
            let in_block = |block: &Value| has(&block["cidr"]) && !list(&block["except"]).iter().any(has);
            let leads_there = |name: &Value| {
                holds(if name["matchName"] == TEAM_HOST { &self.team_answer } else { &self.admin_answer }, address)
            };
            let cilium_ports = |rule: &Value| list(&rule["toPorts"]).iter().flat_map(|it| list(&it["ports"])).collect();
            let is_peer = |rule: &&Value| {
                list(&rule["to"]).is_empty() || list(&rule["to"]).iter().any(|it| in_block(&it["ipBlock"]))
            };
            let by_address = network.iter().filter(is_peer).map(|rule| list(&rule["ports"]));
            let selects = |rule: &&Value| {
                list(&rule["toFQDNs"]).iter().any(leads_there) || list(&rule["toCIDRSet"]).iter().any(in_block)
            };
            let by_name = by_name.iter().filter(selects).map(cilium_ports);
            let opened: Vec<Vec<Value>> = by_address.chain(by_name).collect();
            let denied: Vec<Vec<Value>> =
                denials.iter().filter(|rule| list(&rule["toCIDRSet"]).iter().any(in_block)).map(cilium_ports).collect();
            for port in PROBED_PORTS {
                for protocol in ["TCP", "UDP", "SCTP"] {
                    let is_port = |entry: &Value| {
                        let first = entry["port"].as_u64().or_else(|| entry["port"].as_str()?.parse().ok()).unwrap();
                        entry["protocol"] == protocol
                            && (first..=entry["endPort"].as_u64().unwrap_or(first)).contains(&port.into())
                    };
                    let matches = |ports: &Vec<Value>| ports.is_empty() || ports.iter().any(is_port);
                    if opened.iter().any(matches) && !denied.iter().any(matches) {
                        reached.push(Probe { address, port, protocol });
                    }
                }
            }
        }
        reached
    }
}

#[test]
fn no_spec_and_no_policy_opens_more_than_the_policy_allows() {
    for mode in MODES {
        let mut team_openings = 0;
        for seed in 0..800 {
            let case = Case::random(&mut fastrand::Rng::with_seed(seed), mode);
            let reached = case.reach(&case.write(&case.data(), None));
            team_openings += reached.iter().filter(|probe| probe.port == 22 && case.unlisted == "deny").count();
            for probe in reached {
                assert!(case.may_reach(probe), "seed {seed}: {probe:?} is open for {case:#?}");
            }
        }
        assert!(team_openings > 100, "a planner that opens nothing would pass");
    }
}

#[test]
fn a_broken_policy_never_widens_and_settles_at_once() {
    for seed in 0..600 {
        let mut random = fastrand::Rng::with_seed(seed);
        let before = Case::random(&mut random, MODES[seed as usize % 2]);
        let after = before.edited(&mut random, MODES[seed as usize / 2 % 2]);
        let key = random.choice(after.data().into_keys().chain(["port".into()]).collect::<Vec<_>>()).unwrap();
        let live = before.write(&before.data(), None);
        let narrowed = after.write(&after.data_broken_at(&key), Some(&live));
        let was_open = before.reach(&live);
        assert!(after.reach(&narrowed).iter().all(|probe| was_open.contains(probe)), "seed {seed}");
        assert_eq!(
            after.write(&after.data_broken_at(&key), Some(&narrowed)).policies,
            narrowed.policies,
            "seed {seed}"
        );
    }
}

#[test]
fn the_sound_keys_of_a_broken_policy_still_close_what_they_forbid() {
    for mode in MODES {
        for seed in 0..400 {
            let mut random = fastrand::Rng::with_seed(seed);
            let before = Case::random(&mut random, mode);
            let after = before.edited(&mut random, mode);
            let live = before.write(&before.data(), None);
            for probe in after.reach(&after.write(&after.data_broken_at("hostGracePeriod"), Some(&live))) {
                assert!(after.may_reach(probe), "seed {seed}: {probe:?} stays open from {before:#?} to {after:#?}");
            }
        }
    }
}

#[test]
fn a_fault_alone_closes_nothing_and_a_team_can_still_withdraw_its_host() {
    for mode in MODES {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let case = Case::random(&mut random, mode);
            let key = random.choice(case.data().into_keys().collect::<Vec<_>>()).unwrap();
            let live = case.write(&case.data(), None);
            let kept = case.write(&case.data_broken_at(&key), Some(&live));
            assert_eq!(case.reach(&kept), case.reach(&live), "seed {seed}: {key} of {case:#?}");
            let withdrawn = Case { lists_host: false, ..case.clone() }.write(&case.data_broken_at(&key), Some(&live));
            assert!(!json!(withdrawn.policies.cilium).to_string().contains(TEAM_HOST), "seed {seed}");
        }
    }
}

#[test]
fn an_orphan_keeps_all_until_the_admin_narrows_and_then_only_what_is_still_allowed() {
    for seed in 0..600 {
        let (mut random, mode) = (fastrand::Rng::with_seed(seed), MODES[seed as usize % 2]);
        let before = Case::random(&mut random, mode);
        let live = before.write(&before.data(), None);
        assert_eq!(before.narrow_orphan(&live).policies, live.policies, "seed {seed}: {before:#?}");

        let orphan = Orphan {
            namespace: String::new(),
            live: live.read(),
            resolved_team_hosts: live.resolved_team_hosts.clone(),
        };
        for data in [before.data(), before.data_broken_at("hostGracePeriod")] {
            let unanswered = orphan.narrow(&PolicyState::parse(&data), &BTreeMap::new());
            assert_eq!(Written::of(&unanswered).policies, live.policies, "seed {seed}: {before:#?}");
        }

        let Case { ip, name_servers, lists_host, .. } = before.clone();
        let after = Case { ip, name_servers, lists_host, ..before.edited(&mut random, mode) };
        let (narrowed, was_open) = (after.narrow_orphan(&live), before.reach(&live));
        for probe in after.reach(&narrowed) {
            assert!(
                was_open.contains(&probe) && after.may_reach(probe),
                "seed {seed}: {probe:?} from {before:#?} to {after:#?}"
            );
        }
        assert_eq!(after.narrow_orphan(&narrowed).policies, narrowed.policies, "seed {seed}");
    }
}

#[test]
fn two_installs_open_only_what_both_allow_and_neither_then_writes_again() {
    let mut team_openings = 0;
    for seed in 0..600 {
        let mut random = fastrand::Rng::with_seed(seed);
        let first = Case::random(&mut random, MODES[seed as usize % 2]);
        let Case { ip, name_servers, lists_host, .. } = first.clone();
        let second = Case { ip, name_servers, lists_host, ..first.edited(&mut random, MODES[seed as usize / 2 % 2]) };
        let theirs = limit(&second.write(&second.data(), None).read(), &PolicyState::parse(&second.data()));
        let as_read = Limit::from_text(&theirs.to_text()).unwrap();
        let both = Written::of(&as_read.narrow(&first.write(&first.data(), None).read()));
        for probe in first.reach(&both) {
            assert!(
                first.may_reach(probe) && second.may_reach(probe),
                "seed {seed}: {probe:?} for {first:#?} {second:#?}"
            );
            team_openings += usize::from(probe.port == 22 && first.unlisted == "deny");
        }
        assert_eq!(Written::of(&theirs.narrow(&both.read())).policies, both.policies, "seed {seed}");
    }
    assert!(team_openings > 0, "installs that open nothing would pass");
}

#[test]
fn the_index_of_rules_answers_as_the_rules_do() {
    for seed in 0..200 {
        let case = Case::random(&mut fastrand::Rng::with_seed(seed), "addresses");
        let AllowList { team, shared, .. } = case.write(&case.data(), None).read();
        let rules = [team, shared].concat();
        let asked = NETS.iter().filter_map(|text| net(text)).map(Peer::from);
        for peer in asked.chain(rules.iter().flat_map(|rule| rule.peers.clone())) {
            assert_eq!(Coverage::of(&rules).ports_to(&peer), Rule::ports_to(&rules, &peer), "seed {seed}: {peer}");
        }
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
        let policy = PolicyState::parse(&[(key.to_owned(), text)].into());
        let is_placed = |fault: &Fault| matches!(fault, Fault::Line { key: at, line, .. } if at == key && (1..=lines).contains(line));
        assert!(policy.faults().iter().all(is_placed), "seed {seed}");
    }
}
