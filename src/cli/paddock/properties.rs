//! Any mix of a ConfigMap, team policies, grants and a spec opens what a plain model of the admin's guide says, and
//! `explain` and `who-can` report what the written policies open.
//!
//! The model and the reader of the policies share no code with the planner.

use std::net::IpAddr;

use fastrand::Rng;
use ipnet::IpNet;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::cluster::LiveTarget;
use super::destination::Destination;
use super::judge::Judge;
use super::reach::Fence;
use super::rules::AdminRules;
use super::who_can::records;
use crate::api::items;
use crate::controllers::cdtarget::Observed;
use crate::controllers::cdtarget::inheritance::validate_under;
use crate::controllers::cdtarget::plan::plan;
use crate::fence::PolicyState;
use crate::runtime::{Key, Meta};

const NETS: [&str; 7] =
    ["10.0.0.0/8", "10.1.0.0/16", "10.1.2.0/24", "10.1.2.3/32", "10.2.0.1/32", "169.254.169.254/32", "203.0.113.0/24"];
const ADDRESSES: [&str; 6] = ["10.1.2.3", "10.1.2.4", "10.1.9.9", "10.2.0.1", "169.254.169.254", "203.0.113.7"];
const PORTS: [u16; 3] = [22, 443, 5432];
/// In seconds. Grants expire before it, between it and `LATER`, or after both.
const NOW: i64 = 1000;
const LATER: i64 = 2000;

type Probe = (IpAddr, u16);

#[derive(Clone, Debug)]
struct World {
    /// In the form of a policy's spec.
    default: Value,
    requires_policy: bool,
    tier: &'static str,
    policies: Vec<Value>,
    grants: Vec<Value>,
    ip: Vec<&'static str>,
    /// A policy that someone else wrote for the same pods.
    foreign: Option<(&'static str, u16)>,
}

fn some<T: Copy>(random: &mut Rng, from: &[T], least: usize, most: usize) -> Vec<T> {
    (0..random.usize(least..=most)).map(|_| from[random.usize(..from.len())]).collect()
}

fn entries(random: &mut Rng, least: usize) -> Vec<String> {
    let nets = some(random, &NETS, least, 2);
    nets.into_iter().map(|net| format!("{net}:{}/tcp", PORTS[random.usize(..PORTS.len())])).collect()
}

fn some_keys(random: &mut Rng) -> Value {
    let all = [
        ("ports", json!(some(random, &PORTS, 0, 3))),
        ("allowedCIDRs", json!(some(random, &NETS, 0, 3))),
        ("deniedCIDRs", json!(some(random, &NETS[1..], 0, 1))),
        ("minPrefixLengthIPv4", json!([8, 16, 32][random.usize(..3)])),
        ("platformEgress", json!(entries(random, 0))),
        ("unlistedEgress", json!(["deny", "deny", "deny", "public-https", "allow"][random.usize(..5)])),
    ];
    all.into_iter()
        .filter(|_| random.usize(..5) < 2)
        .map(|(key, value)| (key.to_owned(), value))
        .collect::<Map<_, _>>()
        .into()
}

fn holds(net: &str, address: IpAddr) -> bool {
    net.parse::<IpNet>().unwrap().contains(&address)
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    items(list).map(|item| item.as_str().unwrap())
}

fn has_entry(list: &Value, (address, port): Probe) -> bool {
    texts(list).filter_map(|entry| entry.strip_suffix(&format!(":{port}/tcp"))).any(|net| holds(net, address))
}

fn probes() -> impl Iterator<Item = Probe> {
    ADDRESSES.into_iter().flat_map(|address| PORTS.map(|port| (address.parse().unwrap(), port)))
}

impl World {
    fn random(random: &mut Rng) -> Self {
        let policy = |random: &mut Rng| {
            let mut spec = some_keys(random);
            spec["priority"] = random.i32(0..3).into();
            spec["namespaceSelector"] = json!({"matchLabels": {"tier": (["a", "a", "b"][random.usize(..3)])}});
            spec
        };
        let grant = |random: &mut Rng| {
            let expires = Timestamp::from_second([NOW, NOW + 1, LATER + 1][random.usize(..3)]).unwrap();
            let (namespace, target) =
                (["team", "team", "other"][random.usize(..3)], [None, Some("web"), Some("db")][random.usize(..3)]);
            json!({"namespace": namespace, "target": target, "to": entries(random, 1), "expires": expires, "reason": "-"})
        };
        Self {
            default: some_keys(random),
            requires_policy: random.usize(..4) == 0,
            tier: ["a", "a", "c"][random.usize(..3)],
            policies: (0..random.usize(..4)).map(|_| policy(random)).collect(),
            grants: (0..random.usize(..5)).map(|_| grant(random)).collect(),
            ip: some(random, &NETS, 0, 4),
            foreign: (random.usize(..4) == 0)
                .then(|| (NETS[random.usize(..NETS.len())], PORTS[random.usize(..PORTS.len())])),
        }
    }

    /// The policies with the highest priority among those that select the namespace.
    fn chosen(&self) -> Vec<&Value> {
        let selecting =
            || self.policies.iter().filter(|spec| spec["namespaceSelector"]["matchLabels"]["tier"] == self.tier);
        let highest = selecting().map(|spec| spec["priority"].as_i64()).max().flatten();
        selecting().filter(|spec| spec["priority"].as_i64() == highest).collect()
    }

    fn is_granted(&self, probe: Probe, now: i64) -> bool {
        self.grants.iter().any(|grant| {
            let is_ours = grant["namespace"] == "team" && (grant["target"].is_null() || grant["target"] == "web");
            let expires: Timestamp = grant["expires"].as_str().unwrap().parse().unwrap();
            is_ours && now < expires.as_second() && has_entry(&grant["to"], probe)
        })
    }

    /// The admin's guide, for a target that had nothing open before.
    fn may_reach(&self, probe @ (address, port): Probe) -> bool {
        let own = match self.chosen()[..] {
            [] if !self.requires_policy => &Value::Null,
            [only] => only,
            _ => return false,
        };
        let key = |name: &str| own.get(name).or(self.default.get(name));
        let denied = texts(&self.default["deniedCIDRs"]).chain(texts(&own["deniedCIDRs"])).chain(["169.254.0.0/16"]);
        let denied: Vec<IpNet> = denied.map(|net| net.parse().unwrap()).collect();
        let is_denied = denied.iter().any(|net| net.contains(&address));
        let is_admitted = |net: &IpNet| {
            denied.iter().all(|denied| !denied.contains(net) && !net.contains(denied))
                && u64::from(net.prefix_len()) >= key("minPrefixLengthIPv4").and_then(Value::as_u64).unwrap_or(24)
                && key("allowedCIDRs").is_none_or(|all| texts(all).any(|it| it.parse::<IpNet>().unwrap().contains(net)))
        };
        let is_listed =
            self.ip.iter().map(|net| net.parse().unwrap()).any(|net| is_admitted(&net) && net.contains(&address));
        let is_teams_port = key("ports").map_or(port != 5432, |ports| items(ports).any(|it| *it == port));
        let unlisted = key("unlistedEgress").and_then(Value::as_str);
        (is_listed && is_teams_port)
            || key("platformEgress").is_some_and(|list| has_entry(list, probe))
            || (self.is_granted(probe, NOW) && !is_denied)
            || (unlisted == Some("public-https") && port == 443 && !is_denied && !holds("10.0.0.0/8", address))
            || unlisted == Some("allow")
    }

    fn rules(&self) -> AdminRules {
        let text = |value: &Value| match value {
            Value::Array(list) if list.is_empty() => "none".to_owned(),
            other => other.to_string().replace(['[', ']'], ""),
        };
        let keys = self.default.as_object().unwrap().iter().map(|(key, value)| (key.clone(), text(value)));
        let data = keys.chain([("requirePolicy".into(), self.requires_policy.to_string())]).collect();
        let mut rules = AdminRules::new(PolicyState::parse(&data), "admin");
        rules.add(&json!({"kind": "Namespace", "metadata": {"name": "team", "labels": {"tier": self.tier}}}));
        for (kind, specs) in [("CDTargetPolicy", &self.policies), ("EgressGrant", &self.grants)] {
            for (index, spec) in specs.iter().enumerate() {
                rules.add(&json!({"kind": kind, "metadata": {"name": format!("n{index}")}, "spec": spec}));
            }
        }
        rules
    }

    fn target(&self) -> LiveTarget {
        let spec = json!({"ip": self.ip, "additionalSelector": {"app": "web"}, "tokenRef": "token"});
        LiveTarget::of(&json!({"metadata": {"namespace": "team", "name": "web", "uid": "1"}, "spec": spec}))
    }

    /// The NetworkPolicies that the operator writes at `now`, over the `live` ones.
    fn write(&self, rules: &AdminRules, live: &[Value], now: i64) -> Vec<Value> {
        let (LiveTarget { meta, spec, status }, now) = (self.target(), Timestamp::from_second(now).unwrap());
        let limits = rules.limits(&meta.key, now);
        let target = validate_under(&limits, meta, Ok(spec), status);
        let observed = Observed::assumed_under(&limits).with_policies(&target, live, &[]);
        let mut objects = plan(&target, &observed, now).objects(&target);
        objects.retain(|object| object["kind"] == "NetworkPolicy");
        let owner = json!([{"kind": "CDTarget", "name": "web", "uid": "1", "controller": true}]);
        objects.iter_mut().for_each(|object| object["metadata"]["ownerReferences"] = owner.clone());
        objects
    }
}

/// As Kubernetes reads them.
fn opens(policies: &[Value], (address, port): Probe) -> bool {
    let is_peer = |peer: &Value| {
        let block = &peer["ipBlock"];
        block["cidr"].as_str().is_some_and(|net| holds(net, address))
            && !texts(&block["except"]).any(|net| holds(net, address))
    };
    let is_port = |entry: &Value| entry["protocol"] == "TCP" && entry["port"] == port;
    policies.iter().flat_map(|policy| items(&policy["spec"]["egress"])).any(|rule| {
        (rule["to"].is_null() || items(&rule["to"]).any(is_peer))
            && (rule["ports"].is_null() || items(&rule["ports"]).any(is_port))
    })
}

#[tokio::test]
async fn the_policies_open_what_the_model_allows_and_the_commands_report_them() {
    let (mut granted, mut shut) = (0, 0);
    for seed in 0..700 {
        let world = World::random(&mut Rng::with_seed(seed));
        let ours = world.write(&world.rules(), &[], NOW);
        let foreign = world.foreign.map(|(net, port)| {
            let rule = json!({"to": [{"ipBlock": {"cidr": net}}], "ports": [{"port": port, "protocol": "TCP"}]});
            let spec = json!({"podSelector": {}, "policyTypes": ["Egress"], "egress": [rule]});
            json!({"kind": "NetworkPolicy", "metadata": {"name": "theirs"}, "spec": spec})
        });
        let (all, target) = (Vec::from_iter(ours.iter().cloned().chain(foreign)), world.target());
        let fence = Fence::new(|it: &Meta| it.is_owned_by(&target.meta), &target.validated().own_label(), &all, &[]);
        for probe @ (address, port) in probes() {
            assert_eq!(opens(&ours, probe), world.may_reach(probe), "seed {seed}: {probe:?} in {world:#?}");
            let destination = Destination::parse(&format!("{address}:{port}")).unwrap();
            let verdict = Judge::default().judge(&destination, &target, &fence).await;
            let listed = records(&destination, &target, &verdict, &Default::default());
            assert_eq!([verdict.is_allowed(), !listed.is_empty()], [opens(&all, probe); 2], "seed {seed}: {probe:?}");
            let is_by_grant =
                listed.iter().any(|record| record["through"].as_str().unwrap().starts_with("EgressGrant"));
            assert!(!is_by_grant || world.is_granted(probe, NOW), "seed {seed}: {probe:?}");
            (granted, shut) = (granted + usize::from(is_by_grant), shut + usize::from(listed.is_empty()));
        }
    }
    assert!(granted > 100 && shut > 1000, "{granted} by grants and {shut} shut");
}

#[test]
fn while_the_limits_are_in_doubt_nothing_widens_and_grants_still_expire() {
    let mut closed = 0;
    for seed in 0..500 {
        let mut random = Rng::with_seed(seed);
        let before = World::random(&mut random);
        let live = before.write(&before.rules(), &[], NOW);
        let mut after = World { ip: some(&mut random, &NETS, 0, 4), ..before.clone() };
        after.grants.extend(World::random(&mut random).grants);
        let mut rules = after.rules();
        match seed % 2 {
            0 => rules.default = PolicyState::unreadable("it is gone").into(),
            _ => ["one", "two"].into_iter().for_each(|name| {
                let spec = json!({"namespaceSelector": {}, "priority": 9, "ports": PORTS, "unlistedEgress": "allow"});
                rules.add(&json!({"kind": "CDTargetPolicy", "metadata": {"name": name}, "spec": spec}));
            }),
        }
        let frozen = after.write(&rules, &live, LATER);
        let extra = |all: &[Value]| Vec::from_iter(all.iter().filter(|it| Key::of(it).name == "web-extra").cloned());
        for probe in probes() {
            assert!(!opens(&frozen, probe) || opens(&live, probe), "seed {seed}: {probe:?}");
            assert!(!opens(&extra(&frozen), probe) || before.is_granted(probe, LATER), "seed {seed}: {probe:?}");
            closed += usize::from(opens(&extra(&live), probe) && !opens(&frozen, probe));
        }
        assert_eq!(after.write(&rules, &frozen, LATER), frozen, "seed {seed}");
    }
    assert!(closed > 20, "only {closed} grants were seen to close");
}
