//! Detects a spec that is too large to plan agents from, and extracts the fields that the fence still needs.
//!
//! The CRD cannot refuse such a spec, since targets that are already stored must stay editable.

use serde_json::{Value, json};

use crate::api::InvalidField;
use crate::api::size::{LEFT_OUT, Size};

/// The byte limit equals that of kubectl's last-applied-configuration annotation.
pub const LARGEST: Size = Size { bytes: 256 << 10, values: 10_000 };

/// The fields needed to keep the fence up to date, and to shut running agents down cleanly.
const ESSENTIAL: [&str; 15] = [
    "/ip",
    "/services",
    "/hosts",
    "/dnsConfig/nameservers",
    "/podTemplate/spec/dnsConfig/nameservers",
    "/podTemplate/spec/terminationGracePeriodSeconds",
    "/additionalSelector",
    "/tokenRef",
    "/workloadIdentity",
    "/proxyRef",
    "/caCertRef",
    "/scaler",
    "/builtin",
    "/config/url",
    "/config/poolName",
];

/// `text` is `spec` as JSON. The error names the field that holds most of it.
pub fn check(spec: &Value, text: &str) -> Result<(), InvalidField> {
    if fits(text) {
        return Ok(());
    }
    let (mut field, mut part) = ("spec".to_owned(), spec);
    while let Some((name, largest)) = largest_field(part).filter(|_| field.len() < 100) {
        (field, part) = (format!("{field}.{}", &name[..name.floor_char_boundary(64)]), largest);
    }
    let reason =
        format!("it takes the spec past the limit of {LARGEST}; shorten it, or move its content to a ConfigMap");
    Err(InvalidField::new(field, reason))
}

/// The essential fields of `spec`, except any that is too large by itself.
pub fn essentials(spec: &Value) -> Value {
    let mut kept = json!({"additionalSelector": {}, "tokenRef": "", "config": {"url": "", "poolName": ""}});
    for path in ESSENTIAL {
        if let Some(value) = spec.pointer(path).filter(|value| fits(&value.to_string())) {
            *path.split('/').skip(1).fold(&mut kept, |parent, step| &mut parent[step]) = value.clone();
        }
    }
    kept
}

fn fits(text: &str) -> bool {
    !Size::of(text).exceeds(LARGEST) && !text.contains(LEFT_OUT)
}

/// The field of a map that outweighs all its others, if one does.
fn largest_field(map: &Value) -> Option<(&String, &Value)> {
    let weigh = |value: &Value| match value.to_string() {
        text if text.contains(LEFT_OUT) => u64::from(u32::MAX),
        text => Size::of(&text).weight() as u64,
    };
    let weights: Vec<_> = map.as_object()?.iter().map(|field| (weigh(field.1), field)).collect();
    let total: u64 = weights.iter().map(|(weight, _)| weight).sum();
    weights.into_iter().max_by_key(|(weight, _)| *weight).filter(|(it, _)| 2 * it >= total).map(|(_, field)| field)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refused_field(spec: &Value) -> Option<String> {
        check(spec, &spec.to_string()).err().map(|invalid| invalid.field)
    }

    #[test]
    fn the_field_that_holds_the_excess_is_named() {
        let variables = |count| vec![json!({"name": "A", "value": "b"}); count];
        assert_eq!(refused_field(&json!({"ip": vec!["2001:db8::1/128"; 1000], "env": variables(2000)})), None);
        for (spec, field) in [
            (json!({"ip": ["10.0.0.1"], "env": variables(4000)}), "spec.env"),
            (json!({"agentImage": "a".repeat(300 << 10), "env": variables(5)}), "spec.agentImage"),
            (json!({"podTemplate": {"spec": {"tolerations": LEFT_OUT, "a": 1}}}), "spec.podTemplate.spec.tolerations"),
            (json!({"triggerMeta": Value::from_iter((0..20_000).map(|it| (it.to_string(), "")))}), "spec.triggerMeta"),
        ] {
            assert_eq!(refused_field(&spec).as_deref(), Some(field));
        }
    }

    #[test]
    fn what_decides_the_fence_is_kept_unless_it_is_too_large_itself() {
        let pod = json!({"spec": {"dnsConfig": {"nameservers": ["10.0.0.53"]}, "tolerations": LEFT_OUT}});
        let kept = essentials(&json!({"ip": ["10.0.0.1"], "hosts": ["a".repeat(300 << 10)], "podTemplate": pod}));
        assert_eq!((&kept["ip"], &kept["hosts"]), (&json!(["10.0.0.1"]), &Value::Null));
        assert_eq!(kept["podTemplate"], json!({"spec": {"dnsConfig": {"nameservers": ["10.0.0.53"]}}}));
    }
}
