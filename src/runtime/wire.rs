//! Reads what an API server sends, and no more of it than is needed.
//!
//! Building JSON trees is most of the operator's work. So `managedFields`, half of a small object, is skipped, and
//! an object that a cache already has is known by its name and version alone.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::{Key, Kind};
use crate::api::size::{LEFT_OUT, Size};

const TOO_DEEP: &str = "a value that nests more than 127 levels deep";
/// A frugal reading keeps at most this many values of an object, apart from its metadata. That is more than in any
/// object that we write or accept, and at most 20 MiB once parsed.
const MOST_VALUES: usize = 60_000;
/// How far down a large part is searched for the smaller parts that can be kept.
const DEEPEST_SEARCH: usize = 8;
/// A list or map with more members than this is kept or left out whole.
const MOST_MEMBERS_SEARCHED: usize = 64;

/// How much of an object is parsed and kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reading {
    Whole,
    /// For objects that any tenant can write. The largest parts of a very large object become `LEFT_OUT`, and caches
    /// keep none of others' annotations. Such an object must never be written back.
    Frugal,
}

impl Reading {
    /// A JSON object, without `metadata.managedFields`.
    pub fn parse(self, text: &str) -> Option<Value> {
        // Each value takes at least a byte.
        if self == Self::Frugal && text.len() > MOST_VALUES && Size::of(text).values > MOST_VALUES {
            return parse_frugally(text);
        }
        let mut from = serde_json::Deserializer::from_str(text);
        Without(&["metadata", "managedFields"]).deserialize(&mut from).ok().or_else(|| parse_by_field(text))
    }
}

/// One line of a watch.
#[derive(Deserialize)]
pub(super) struct Line<'a> {
    #[serde(rename = "type")]
    pub verb: &'a str,
    #[serde(borrow)]
    pub object: &'a RawValue,
}

/// One page of a list.
#[derive(Deserialize)]
pub(super) struct Page<'a> {
    #[serde(default)]
    pub metadata: Head,
    #[serde(borrow)]
    pub items: Option<Vec<&'a RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Head {
    namespace: String,
    name: String,
    pub resource_version: String,
    pub r#continue: String,
}

/// An object of which only the name and version have been read.
pub(super) struct RawObject<'a> {
    pub key: Key,
    pub resource_version: String,
    kind: &'a Kind,
    text: &'a str,
}

impl<'a> RawObject<'a> {
    pub fn new(kind: &'a Kind, object: &'a RawValue) -> Option<Self> {
        #[derive(Deserialize)]
        struct Envelope {
            #[serde(default)]
            metadata: Head,
        }
        let Head { namespace, name, resource_version, .. } =
            serde_json::from_str::<Envelope>(object.get()).ok()?.metadata;
        Some(Self { key: Key::new(namespace, name), resource_version, kind, text: object.get() })
    }

    pub fn read(&self, reading: Reading) -> Value {
        let mut object = reading.parse(self.text).unwrap_or_else(|| json!({}));
        // Lists of built-in kinds leave these out.
        (object["apiVersion"], object["kind"]) = (json!(self.kind.api_version), json!(self.kind.name));
        object
    }
}

fn parse_frugally(text: &str) -> Option<Value> {
    let mut fields: BTreeMap<String, &RawValue> = serde_json::from_str(text).ok()?;
    let metadata = Without(&["managedFields"]).deserialize(fields.remove("metadata")?).ok()?;
    let values = read_smallest_first(fields.values().copied().collect(), &mut { MOST_VALUES }, 0);
    Some(fields.into_keys().zip(values).chain([("metadata".into(), metadata)]).collect())
}

/// Reads `parts` while the `budget` of values lasts. The smallest come first, so a large part never crowds out a small
/// one.
fn read_smallest_first(parts: Vec<&RawValue>, budget: &mut usize, depth: usize) -> Vec<Value> {
    let mut by_size: Vec<_> = parts.iter().enumerate().map(|(place, it)| (Size::of(it.get()).values, place)).collect();
    by_size.sort_unstable();
    let mut values = vec![Value::Null; parts.len()];
    for (size, place) in by_size {
        values[place] = match budget.checked_sub(size) {
            Some(left) => {
                *budget = left;
                Value::deserialize(parts[place]).unwrap_or_else(|_| json!(TOO_DEEP))
            }
            None => read_members(parts[place], budget, depth + 1).unwrap_or_else(|| json!(LEFT_OUT)),
        };
    }
    values
}

/// What fits of a list or map that does not fit whole.
fn read_members(part: &RawValue, budget: &mut usize, depth: usize) -> Option<Value> {
    let is_searched = |members: usize| depth <= DEEPEST_SEARCH && members <= MOST_MEMBERS_SEARCHED;
    *budget = budget.checked_sub(MOST_MEMBERS_SEARCHED)?;
    if let Ok(items) = Vec::<&RawValue>::deserialize(part) {
        return is_searched(items.len()).then(|| read_smallest_first(items, budget, depth).into());
    }
    let fields = BTreeMap::<String, &RawValue>::deserialize(part).ok().filter(|it| is_searched(it.len()))?;
    let values = read_smallest_first(fields.values().copied().collect(), budget, depth);
    Some(fields.into_keys().zip(values).collect())
}

/// An API server stores deeper nesting than serde_json can read. Such a part becomes a string that matches no type, so
/// only that one object is reported as malformed.
fn parse_by_field(text: &str) -> Option<Value> {
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(text).ok()?;
    let read = |(field, part): (String, &RawValue)| {
        // `managedFields` repeats the deep nesting, so it is skipped.
        let value = match field.as_str() {
            "metadata" => Without(&["managedFields"]).deserialize(part),
            _ => Value::deserialize(part),
        };
        (field, value.unwrap_or_else(|_| json!(TOO_DEEP)))
    };
    Some(fields.into_iter().map(read).collect())
}

/// Reads an object, apart from the field at this path.
#[derive(Clone, Copy)]
struct Without(&'static [&'static str]);

impl<'de> DeserializeSeed<'de> for Without {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Value, D::Error> {
        from.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Without {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut from: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(field) = from.next_key::<String>()? {
            let value = match self.0 {
                [last] if field == *last => {
                    from.next_value::<IgnoredAny>()?;
                    continue;
                }
                [first, rest @ ..] if field == *first => from.next_value_seed(Self(rest))?,
                _ => from.next_value()?,
            };
            fields.insert(field, value);
        }
        Ok(fields.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Value {
        let kind = Kind::new("v1", "Pod", "pods");
        RawObject::new(&kind, serde_json::from_str(text).unwrap()).unwrap().read(Reading::Whole)
    }

    #[test]
    fn only_the_objects_own_managed_fields_are_left_out() {
        let inner = json!({"metadata": {"managedFields": 1}});
        let sent = json!({"metadata": {"name": "a\"b", "managedFields": [{"f:spec": {}}]}, "spec": inner});
        let kept = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a\"b"}, "spec": inner});
        assert_eq!(read(&sent.to_string()), kept);
        assert_eq!(Reading::Whole.parse("[]"), None);
    }

    #[test]
    fn an_object_that_nests_too_deeply_keeps_its_metadata() {
        let deep = format!("{}1{}", r#"{"a":"#.repeat(500), "}".repeat(500));
        let object =
            read(&format!(r#"{{"metadata":{{"name":"a","uid":"u","managedFields":[{deep}]}},"spec":{deep}}}"#));
        assert_eq!((&object["metadata"]["uid"], &object["spec"]), (&json!("u"), &json!(TOO_DEEP)));
    }

    #[test]
    fn a_frugal_reading_leaves_out_only_what_is_too_large() {
        let (many, finalizers) = (vec![json!({"key": "a"}); MOST_VALUES], vec!["a"; MOST_VALUES]);
        let object = |tolerations: Value, args: Value| {
            let pod = json!({"tolerations": tolerations, "containers": [{"name": "agent", "args": args}]});
            json!({"metadata": {"finalizers": finalizers}, "spec": {"ip": ["10.0.0.1"], "pod": pod}, "status": {"a": 1}})
        };
        let text = object(json!(many), json!(many)).to_string();
        assert!(Reading::Frugal.parse(&text) == Some(object(json!(LEFT_OUT), json!(LEFT_OUT))));
        assert!(Reading::Whole.parse(&text) == Some(object(json!(many), json!(many))));
    }

    #[test]
    fn a_frugal_reading_is_bounded_however_the_values_are_spread() {
        for (width, depth) in [(2, 17), (7, 6), (60, 3), (400, 2)] {
            let spec = (0..depth).fold("1".to_owned(), |inner, _| format!("[{}]", vec![inner; width].join(",")));
            let read = Reading::Frugal.parse(&format!(r#"{{"metadata":{{}},"spec":{spec}}}"#)).unwrap().to_string();
            assert!(read.contains(LEFT_OUT) && Size::of(&read).values <= MOST_VALUES + 10, "{width} by {depth}");
        }
    }
}
