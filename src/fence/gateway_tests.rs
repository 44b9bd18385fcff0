//! The gateway's decision, on the function alone: nothing here is dialled.

use std::collections::BTreeMap;

use k8s_openapi::jiff::Timestamp;

use super::*;

#[derive(Clone, Default)]
struct Case {
    keys: Vec<(&'static str, &'static str)>,
    hosts: Vec<&'static str>,
    presets: Vec<&'static str>,
    is_learning: bool,
}

impl Case {
    fn policy(&self) -> PolicyState {
        let usual =
            [("hostPolicy", "gateway"), ("ports", "443"), ("allowedHosts", "*.example.com"), ("allowedPresets", "any")];
        let data = usual.iter().chain(&self.keys).map(|(key, text)| (key.to_string(), text.to_string())).collect();
        let grants = self.is_learning.then(|| Grant::parse("learn", &[], true, Timestamp::MAX).unwrap());
        effective(&PolicyState::parse(&data), &Selection::None, grants.into_iter().collect())
    }

    fn decide_after(
        &self,
        live: &AllowList,
        earlier_hosts: &BTreeMap<Host, HostRecord>,
        has_older_agents: bool,
    ) -> Decision {
        let entries =
            |texts: &[&str]| Entries { field: "", texts: texts.iter().map(|it| it.to_string()).collect(), limit: 9 };
        let destinations =
            Destinations { hosts: entries(&self.hosts), presets: entries(&self.presets), ..Default::default() };
        let policy = self.policy();
        let names = names_to_resolve(&destinations, &policy).into_iter();
        decide(&Inputs {
            destinations: &destinations,
            policy: &policy,
            has_cilium: true,
            gateway_namespace: "paddock-system",
            has_agents_on_former_dns: has_older_agents,
            answers: &names.map(|name| (name, Ok(["198.51.100.7".parse().unwrap()].into()))).collect(),
            services: &BTreeMap::new(),
            earlier_hosts,
            live,
            now: Timestamp::UNIX_EPOCH,
        })
    }

    fn decide(&self) -> Decision {
        self.decide_after(&AllowList::default(), &BTreeMap::new(), false)
    }

    fn with(&self, key: &'static str, value: &'static str) -> Self {
        Self { keys: [&self.keys[..], &[(key, value)]].concat(), ..self.clone() }
    }

    fn random(random: &mut fastrand::Rng) -> Self {
        let mut pick = |key, values: &[&'static str]| (key, values[random.usize(..values.len())]);
        let keys = vec![
            pick("ports", &["443", "443 22", "80/tcp", "none"]),
            pick("allowedHosts", &["*.example.com", "*.cdn.example.com", "none"]),
            pick("allowedPresets", &["any", "own", "none"]),
            pick("allowedCIDRs", &["any", "any", "10.0.0.0/8"]),
            pick("deniedCIDRs", &["none", "10.9.0.0/16", "198.51.100.7"]),
            pick("platformEgress", &["none", "*.example.org:443", "db.example.com:5432"]),
            pick("preset.own", &["*.example.net", "*.example.net:22 *.example.com"]),
            pick("unlistedEgress", &["deny", "deny", "deny", "public-https", "allow"]),
            pick("internalZones", &["none", "example.net", "a.example.net"]),
        ];
        let mut some = |all: &[&'static str]| all.iter().copied().filter(|_| random.bool()).collect();
        let (hosts, presets) =
            (some(&["*.cdn.example.com", "db.example.com", "x.example.org"]), some(&["own", "github"]));
        Self { keys, hosts, presets, is_learning: random.usize(..4) == 0 }
    }

    /// The admin's guide, word for word, for the values that `random` picks from.
    fn may_reach(&self, (name, port, address): Probe) -> bool {
        let key = |key| self.keys.iter().rfind(|(name, _)| *name == key).unwrap().1;
        let is_private = address.starts_with("10.");
        let is_allowed_host = key("allowedHosts").strip_prefix('*').is_some_and(|suffix| name.ends_with(suffix));
        let is_listed = self.hosts.contains(&name)
            || (name.ends_with(".cdn.example.com") && self.hosts.contains(&"*.cdn.example.com"));
        let is_teams_port = key("ports").split([' ', '/']).any(|it| it == port.to_string());
        let by_team = is_listed && is_allowed_host && is_teams_port && (is_private || key("allowedCIDRs") == "any");
        let in_list = |list: &str| {
            list.split(' ').map(|it| it.split_once(':').unwrap_or((it, "443"))).any(|(pattern, its_port)| {
                its_port == port.to_string()
                    && pattern.strip_prefix('*').map_or(pattern == name, |it| name.ends_with(it))
            })
        };
        let by_own = self.presets.contains(&"own") && key("allowedPresets") != "none" && in_list(key("preset.own"));
        let by_github = self.presets.contains(&"github") && key("allowedPresets") == "any" && in_list("github.com");
        let by_default =
            key("unlistedEgress") == "allow" || (key("unlistedEgress") == "public-https" && !is_private && port == 443);
        let by_learning = self.is_learning && !is_private && [80, 443].contains(&port);
        let is_denied = address.starts_with(key("deniedCIDRs").trim_end_matches("0.0/16"));
        !is_denied && (by_team || by_own || by_github || in_list(key("platformEgress")) || by_default || by_learning)
    }
}

type Probe = (&'static str, u16, &'static str);

fn probes() -> impl Iterator<Item = Probe> {
    let names =
        ["a.b.cdn.example.com", "db.example.com", "x.example.org", "a.example.net", "github.com", "example.com"];
    let addresses = ["198.51.100.7", "203.0.113.1", "10.1.0.1", "10.9.0.1"];
    names.into_iter().flat_map(move |name| {
        [22, 80, 443, 5432].into_iter().flat_map(move |port| addresses.map(|it| (name, port, it)))
    })
}

/// The rules after a round trip through their stored text, as the gateway gets them.
fn passes(allowed: &AllowList) -> Vec<Probe> {
    let rules = GatewayRules::from_text(&allowed.gateway().unwrap().to_text()).unwrap();
    let passes = |(name, port, address): &Probe| {
        rules.judge(&Host::known(name), *port, Resolved::To(address.parse().unwrap())).is_ok()
    };
    probes().filter(passes).collect()
}

fn as_the_gateway_narrows(allowed: &AllowList, case: &Case) -> AllowList {
    let stored = Orphan { namespace: String::new(), live: allowed.clone(), resolved_team_hosts: Vec::new() };
    stored.narrow(&case.policy(), &BTreeMap::new())
}

#[test]
fn the_gateway_passes_exactly_what_the_policy_and_the_spec_allow_and_dns_is_closed() {
    for seed in 0..300 {
        let case = Case::random(&mut fastrand::Rng::with_seed(seed));
        let allowed = case.decide().allowed;
        assert_eq!(passes(&allowed), probes().filter(|it| case.may_reach(*it)).collect::<Vec<_>>(), "seed {seed}");
        let narrowed = as_the_gateway_narrows(&allowed, &case);
        assert_eq!(render(&narrowed, &BTreeMap::new()), render(&allowed, &BTreeMap::new()), "seed {seed}");
        assert!(
            !allowed.opens_cluster_dns() && render_for_cilium(&allowed, &BTreeMap::new()).opens_nothing(),
            "seed {seed}"
        );
    }
}

#[test]
fn stored_rules_get_no_more_than_the_admin_allows_now_and_a_broken_policy_neither_opens_nor_closes() {
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (before, after) = (Case::random(&mut random), Case::random(&mut random));
        let Decision { allowed: live, findings } = before.decide();
        let (was_open, same_spec) =
            (passes(&live), Case { hosts: before.hosts.clone(), presets: before.presets.clone(), ..after.clone() });
        for probe in passes(&as_the_gateway_narrows(&live, &after)) {
            assert!(was_open.contains(&probe) && same_spec.may_reach(probe), "seed {seed}: {probe:?}");
        }
        let key = random
            .choice(before.keys.iter().map(|(key, _)| *key).chain(["hostPolicy", "misspelt"]).collect::<Vec<_>>())
            .unwrap();
        let kept = before.with(key, "ba!nana").decide_after(&live, &findings.hosts, false).allowed;
        assert_eq!(
            (passes(&kept), &kept.gateway().unwrap().direct),
            (was_open.clone(), &live.gateway().unwrap().direct),
            "seed {seed}: {key}"
        );
        let edited = after.with(key, "ba!nana").decide_after(&live, &findings.hosts, false).allowed;
        assert!(
            passes(&edited).iter().all(|probe| was_open.contains(probe)) && !edited.opens_cluster_dns(),
            "seed {seed}: {key}"
        );
    }
}

#[test]
fn no_spelling_of_a_forbidden_address_passes_and_learning_reaches_only_public_ones() {
    let case = Case {
        keys: vec![("deniedCIDRs", "10.9.0.0/16")],
        hosts: vec!["*.example.com"],
        is_learning: true,
        ..Case::default()
    };
    let allowed = case.decide().allowed;
    let passes = |name, address: &str| {
        allowed.gateway().unwrap().judge(&Host::known(name), 443, Resolved::To(address.parse().unwrap())).is_ok()
    };
    let never = "127.0.0.1 0.0.0.0 169.254.169.254 168.63.129.16 100.100.100.200 10.9.0.1 :: ::1 fe80::1 fd00:ec2::254 \
                 ::ffff:127.0.0.1 ::ffff:169.254.169.254 ::ffff:10.9.0.1 ::10.9.0.1 64:ff9b::a9fe:a9fe 64:ff9b::10.9.0.1 \
                 64:ff9b:1::a9fe:a9fe 2002:a9fe:a9fe::1 2001:0:4136:e378:8000:63bf:5601:5601";
    let private = "10.1.0.1 172.16.0.1 192.168.0.1 100.64.0.1 198.18.0.1 fd12::1 ::ffff:10.1.0.1 64:ff9b::100.64.0.1";
    let public = "203.0.113.1 2001:db8::1 ::ffff:203.0.113.1 64:ff9b::203.0.113.1";
    for (addresses, expected) in [(never, [false, false]), (private, [true, false]), (public, [true, true])] {
        for address in addresses.split_whitespace() {
            assert_eq!(
                [passes("a.example.com", address), passes("learned.example.org", address)],
                expected,
                "{address}"
            );
        }
    }
}

#[test]
fn azure_devops_passes_only_within_its_ranges_and_a_proxy_is_not_trusted_with_ranges() {
    let case = Case { hosts: vec!["*.example.com"], presets: vec!["github"], ..Case::default() };
    let judge = |case: &Case, name, resolved| {
        case.decide().allowed.gateway().unwrap().judge(&Host::known(name), 443, resolved).map(|it| it.to_string())
    };
    let to = |address: &str| Resolved::To(address.parse().unwrap());
    assert_eq!(judge(&case, "dev.azure.com", to("150.171.73.16")), Ok("azureDevOpsCIDRs".into()));
    assert_eq!(judge(&case, "dev.azure.com", to("203.0.113.1")), Err(Denial::NotListed));
    assert_eq!(
        judge(&case.with("azureDevOpsCIDRs", "none"), "dev.azure.com", Resolved::NotYet),
        Err(Denial::NotListed)
    );
    assert!(judge(&case, "a.example.com", Resolved::ByProxy).is_ok());
    let bounded = case.with("allowedCIDRs", "10.0.0.0/8");
    assert_eq!(judge(&bounded, "a.example.com", Resolved::ByProxy), Err(Denial::Unjudged));
    assert_eq!(judge(&bounded, "github.com", Resolved::ByProxy), Ok("preset github".into()));
}

#[test]
fn an_exact_name_with_other_ports_is_opened_by_address_on_every_port_that_it_has() {
    let (host, address) = (Host::known("db.example.com"), "198.51.100.7".parse().unwrap());
    let web_only = Case { hosts: vec!["db.example.com"], ..Case::default() };
    let allowed = web_only.decide().allowed;
    assert!(allowed.look_up(QueryName::Host(&host), &[]) == Lookup::Gateway && !allowed.opens_directly(address));

    let case = Case { presets: vec!["own"], ..web_only.with("ports", "22").with("preset.own", "*.example.com") };
    let allowed = case.decide().allowed;
    assert_eq!(allowed.look_up(QueryName::Host(&host), &[]), Lookup::Direct(&[address]));
    assert_eq!([22, 443, 80].map(|port| allowed.opens_address(address, port)), [true, true, false]);
    // A resolver first tries it under each search domain, where a wildcard must not catch it.
    let (tried, domains) = (Host::known("db.example.com.corp.example.com"), [Host::known("corp.example.com")]);
    assert_eq!(allowed.look_up(QueryName::Host(&tried), &domains), Lookup::NoSuchName);
    assert_eq!(allowed.look_up(QueryName::Host(&Host::known("wiki.corp.example.com")), &domains), Lookup::Gateway);
}

#[test]
fn agents_from_before_the_gateway_keep_their_dns_and_their_addresses_until_they_have_ended() {
    let (case, address) = (Case { hosts: vec!["db.example.com"], ..Case::default() }, "198.51.100.7".parse().unwrap());
    let before = case.with("hostPolicy", "addresses").decide();
    let during = case.decide_after(&before.allowed, &before.findings.hosts, true);
    assert!(
        during.allowed.opens_cluster_dns()
            && during.allowed.opens_address(address, 443)
            && during.findings.open_dns.is_some()
    );
    let after = case.decide_after(&during.allowed, &during.findings.hosts, false);
    assert!(
        !after.allowed.opens_cluster_dns()
            && !after.allowed.opens_address(address, 443)
            && after.findings.open_dns.is_none()
    );
    assert!(!case.decide_after(&after.allowed, &after.findings.hosts, true).allowed.opens_cluster_dns());
}

#[test]
fn the_admin_amends_a_preset_and_a_team_is_told_why_one_is_refused() {
    let case = Case { presets: vec!["GitHub"], ..Case::default() }
        .with("preset.github", "- ghcr.io # images\r\n-api.github.com, ssh.github.com:22/tcp");
    let allowed = case.decide().allowed;
    let ports = |name| allowed.gateway().unwrap().listed_ports(&Host::known(name)).to_string();
    assert_eq!(
        ["ghcr.io", "github.com", "ssh.github.com", "api.github.com"].map(ports),
        ["443/tcp", "443/tcp", "22/tcp", "no port"]
    );
    let reason = |case: Case| case.decide().findings.refused.remove(0).reason;
    assert!(reason(Case { presets: vec!["githib"], ..Case::default() }).contains("did you mean github?"));
    assert!(reason(case.with("allowedPresets", "azure")).contains("the admin's allowedPresets"));
    assert!(reason(case.with("hostPolicy", "addresses")).contains("hostPolicy: gateway"));
    assert!(
        case.with("preset.github", "https://github.com/x").policy().faults()[0]
            .to_string()
            .contains("no scheme, port or path")
    );
}

#[test]
fn under_cilium_presets_are_names_and_dns_is_narrowed_unless_agents_already_rely_on_it() {
    let case = Case { presets: vec!["terraform"], ..Case::default() }.with("hostPolicy", "cilium");
    let written = |allowed: &AllowList| {
        let Rendered { shared, cilium, .. } = render(allowed, &BTreeMap::new());
        let spec = cilium.unwrap();
        assert_eq!(
            spec.names(allowed.team_hosts()).rules().map(|it| (&it.presets, &it.lookups)),
            allowed.names.rules().map(|it| (&it.presets, &it.lookups))
        );
        (serde_json::json!(shared).to_string().contains("kube-system"), serde_json::json!(spec).to_string())
    };
    let narrowed = case.decide().allowed;
    let (has_plain_dns_rule, spec) = written(&narrowed);
    assert!(!has_plain_dns_rule && !spec.contains(r#""matchPattern":"*""#), "{spec}");
    assert!(
        spec.contains(r#""toFQDNs":[{"matchName":"registry.terraform.io"}"#) && spec.contains("*.*.*.cluster.local")
    );
    let resolves = |name| narrowed.resolves(&Host::known(name));
    assert_eq!(
        ["registry.terraform.io", "a.b.svc.cluster.local", "secret.example.org"].map(resolves),
        [true, true, false]
    );

    let open = case.with("internalZones", "any").decide().allowed;
    assert!(written(&open).0 && written(&case.with("unlistedEgress", "public-https").decide().allowed).0);
    let upgraded = case.decide_after(&open, &BTreeMap::new(), false);
    assert!(written(&upgraded.allowed).0 && upgraded.findings.open_dns.is_some());
    assert!(!written(&case.with("internalZones", "none").decide_after(&open, &BTreeMap::new(), false).allowed).0);
}

/// A later release must read what this one has stored.
#[test]
fn the_stored_form_of_the_rules_stays_readable() {
    let text = r#"{"allowed":["10.0.0.0/8"],"azureDevops":["150.171.22.0/24"],"clusterDomain":"cluster.local","denied":["10.9.0.0/16"],"direct":{"db.example.com":["10.1.0.1"]},"learning":["learn"],"names":{"granted":[["restore",{"hosts":["a.example.org"],"ports":"22"}]],"lookups":{"zones":["cluster.local"]},"platform":[{"hosts":["b.example.org"],"ports":"80-90/tcp"}],"presets":[["own",{"hosts":["*.example.net"],"ports":"443/tcp"}]],"team":{"hosts":["db.example.com"],"ports":"22,443"}},"offer":{"hosts":["*.example.com"],"presets":{"own":{"*.example.net":"443/tcp"}}},"unlisted":"public-https"}"#;
    assert_eq!(GatewayRules::from_text(text).unwrap().to_text(), text);
}
