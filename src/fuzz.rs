//! What `make fuzz` feeds to our parsers. Each target panics if a promise of its parser is broken.
//!
//! Only tests and the fuzzer compile this. Where a target needs several inputs, a line of `===` parts them.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::{
    api::kubefed::federated::ClusterOverrides,
    azure::Capabilities,
    controllers::kubefed::sync::overrides,
    fence::PolicyState,
    olm::{bundle::Bundle, catalog, diff, tree::Tree, validate},
    yaml,
};

/// Returns whether the input was well-formed enough to reach the checks.
pub type Target = fn(&[u8]) -> bool;

pub const TARGETS: [(&str, Target); 5] =
    [("bundle", bundle), ("demands", demands), ("overrides", overrides), ("policy", policy), ("yaml", yaml)];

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
    if let Ok(same) = diff::compare(&bundle, &bundle) {
        assert!(same.rights_added.is_empty() && same.rights_removed.is_empty());
    }
    if let Ok(listed) =
        catalog::add(&Tree::default(), &[catalog::Release { bundle, image: "example.com/bundle:1".into() }])
    {
        catalog::check(&listed);
    }
    valid
}

#[cfg(test)]
mod tests {
    use std::{fs, path::Path};

    /// An input that once failed is kept beside the sound one.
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
