//! What `make fuzz` feeds to our parsers. Each target panics if a promise of its parser is broken.
//!
//! Only tests and the fuzzer compile this. Where a target needs several inputs, a line of `===` separates them.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::{
    api::kubefed::federated::ClusterOverrides,
    azure::Capabilities,
    controllers::kubefed::sync::overrides,
    fence::{GatewayRules, Host, PolicyState, Resolved},
    gateway::{hello::HelloReader, name_server, request},
    olm::{bundle::Bundle, catalog, diff, edges::Edges, init, tree::Tree, validate},
    yaml,
};

/// Returns whether the input was well-formed enough to reach the checks.
pub type Target = fn(&[u8]) -> bool;

pub const TARGETS: [(&str, Target); 9] = [
    ("bundle", bundle),
    ("demands", demands),
    ("gateway-hello", hello),
    ("gateway-query", query),
    ("gateway-request", request),
    ("gateway-rules", gateway_rules),
    ("overrides", overrides),
    ("policy", policy),
    ("yaml", yaml),
];

/// Each part's first line, and the rest of it.
fn named_parts(input: &[u8]) -> BTreeMap<String, String> {
    let text = String::from_utf8_lossy(input);
    let parts = text.split("\n===\n").map(|part| part.split_once('\n').unwrap_or((part, "")));
    parts.map(|(name, rest)| (name.to_owned(), rest.to_owned())).collect()
}

fn policy(input: &[u8]) -> bool {
    let data = named_parts(input);
    let state = PolicyState::parse(&data);
    if !input.contains(&b'\r') {
        let from_windows = data.iter().map(|(key, text)| (key.clone(), text.replace('\n', "\r\n"))).collect();
        assert_eq!(PolicyState::parse(&from_windows), state);
    }
    let Some(policy) = state.valid() else { return false };
    for net in &policy.denied {
        assert!(policy.admit(net).is_err(), "{net} is both denied and admitted");
    }
    assert!(policy.admit(&"169.254.169.254/32".parse().expect("a range")).is_err(), "the metadata address is open");
    true
}

/// The name that is checked, looked up and logged has only one spelling, and occurs in what the client sent.
fn assert_is_plain(host: &Host, sent: &[u8]) {
    let name = host.as_str();
    assert!(name.bytes().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit() || b"-.".contains(&it)), "{name}");
    assert!(name.parse::<std::net::IpAddr>().is_err() && Host::from_wire(name).as_ref() == Some(host), "{name}");
    let is_sent = |label: &str| sent.windows(label.len()).any(|it| it.eq_ignore_ascii_case(label.as_bytes()));
    assert!(name.split('.').all(is_sent), "{name}");
}

/// The first byte says how large the segments are.
fn hello(input: &[u8]) -> bool {
    let Some((size, bytes)) = input.split_first() else { return false };
    let read = |size: usize| {
        let mut reader = HelloReader::default();
        bytes.chunks(size).find_map(|piece| reader.read(piece).transpose()).and_then(Result::ok)
    };
    let (whole, in_pieces) = (read(usize::MAX), read(usize::from(*size) + 1));
    // Bytes that follow a hello in the same segment may make it invalid, but can never change its name.
    assert!(whole.is_none() || whole == in_pieces);
    in_pieces.inspect(|host| assert_eq!(Host::from_wire(host.as_str()).as_ref(), Some(host))).is_some()
}

fn query(input: &[u8]) -> bool {
    let Some(query) = name_server::read_query(input).and_then(|mut message| message.queries.pop()) else {
        return false;
    };
    let (Some(host), is_whole) = name_server::host_at_end(&query.name) else { return false };
    assert_is_plain(&host, input);
    let labels: Vec<_> = host.as_str().rsplit('.').collect();
    assert!(labels.iter().zip(query.name.iter().rev()).all(|(ours, sent)| sent.eq_ignore_ascii_case(ours.as_bytes())));
    assert_eq!(is_whole, labels.len() == query.name.iter().len());
    true
}

/// The input has the method, the target and each Host header on separate lines.
fn request(input: &[u8]) -> bool {
    let mut lines = input.split(|byte| *byte == b'\n').filter(|line| !line.is_empty());
    let start = http::Request::builder().method(lines.next().unwrap_or_default()).uri(lines.next().unwrap_or_default());
    let Ok(sent) = lines.fold(start, |all, host| all.header("host", host)).body(()) else { return false };
    let Ok((host, port)) = request::destination(&sent) else { return false };
    assert_is_plain(&host, input);
    assert!(port > 0 && sent.uri().host().is_none_or(|named| Host::from_wire(named) == Some(host)));
    true
}

fn gateway_rules(input: &[u8]) -> bool {
    let Some(rules) = std::str::from_utf8(input).ok().and_then(GatewayRules::from_text) else { return false };
    assert_eq!(GatewayRules::from_text(&rules.to_text()).as_ref(), Some(&rules));
    let metadata = Resolved::To([169, 254, 169, 254].into());
    for host in rules.names.open().flat_map(|rule| &rule.hosts) {
        assert!(
            [80, 443].iter().all(|port| rules.judge(host, *port, metadata).is_err()),
            "the metadata address is open"
        );
    }
    true
}

fn demands(input: &[u8]) -> bool {
    let mut parts = named_parts(input);
    let demands: Vec<String> = parts.remove("demands").unwrap_or_default().lines().map(str::to_owned).collect();
    let capabilities: Capabilities = parts.into_iter().collect();
    let met = capabilities.meet(&demands.iter().collect());
    let retyped: Vec<String> =
        demands.iter().rev().map(|demand| format!(" {} ", demand.to_ascii_uppercase())).collect();
    assert_eq!(capabilities.meet(&retyped.iter().collect()), met);
    met
}

fn overrides(input: &[u8]) -> bool {
    let Ok((before, all)) = serde_json::from_slice::<(Value, Vec<ClusterOverrides>)>(input) else { return false };
    let mut after = before.clone();
    let applied =
        overrides::for_cluster(&all, "a").and_then(|list| overrides::apply(&mut after, list, |_, _| false)).is_ok();
    for path in ["/kind", "/metadata/name", "/metadata/namespace"].into_iter().filter(|_| applied) {
        assert_eq!(after.pointer(path), before.pointer(path));
    }
    applied
}

fn yaml(input: &[u8]) -> bool {
    let Ok(documents) = yaml::parse("input", input) else { return false };
    for document in documents {
        for text in [yaml::to_string(&document.value), yaml::to_inline(&document.value)] {
            assert_eq!(yaml::parse("output", &text).expect("we read what we write")[0].value, document.value, "{text}");
        }
    }
    true
}

fn bundle(input: &[u8]) -> bool {
    let mut tree = Tree::default();
    named_parts(input).into_iter().for_each(|(path, contents)| tree.insert(path, contents));
    let Ok(bundle) = Bundle::parse(tree) else { return false };
    let valid = !validate::check(&bundle, None).has_errors();
    validate::olm_v1::judge(&bundle);
    if let Ok(same) = diff::compare(&bundle, &bundle, diff::Route::Declared(Edges::Csv)) {
        assert!(same.rights_added.is_empty() && same.rights_removed.is_empty());
    }
    if let Ok(start) = init::from_bundle(&bundle) {
        start.files("package.yaml".as_ref());
        init::manifests(&bundle, "config".as_ref());
    }
    let mut listed = catalog::Catalog::parse(&Tree::default()).expect("an empty catalog has no faults");
    if listed.add(&[catalog::Release { bundle, image: "example.com/bundle:1".into(), edges: Edges::Semver }]).is_ok() {
        catalog::check(&listed.files());
    }
    valid
}

#[cfg(test)]
mod tests {
    use std::{fs, path::Path};

    /// An input that once failed is kept beside the valid one.
    #[test]
    fn every_seed_passes_and_the_sound_one_reaches_the_checks() {
        for (name, target) in super::TARGETS {
            let seeds = Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/seeds").join(name);
            assert!(target(&fs::read(seeds.join("sound")).unwrap()), "{name}");
            for seed in fs::read_dir(seeds).unwrap() {
                target(&fs::read(seed.unwrap().path()).unwrap());
            }
        }
    }
}
