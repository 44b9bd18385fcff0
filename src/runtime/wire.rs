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

const TOO_DEEP: &str = "a value that nests more than 127 levels deep";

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

    pub fn read(&self) -> Value {
        let mut object = parse(self.text).unwrap_or_else(|| json!({}));
        // Lists of built-in kinds leave these out.
        (object["apiVersion"], object["kind"]) = (json!(self.kind.api_version), json!(self.kind.name));
        object
    }
}

/// A JSON object, without `metadata.managedFields`.
pub(super) fn parse(text: &str) -> Option<Value> {
    let mut from = serde_json::Deserializer::from_str(text);
    Without(&["metadata", "managedFields"]).deserialize(&mut from).ok().or_else(|| parse_by_field(text))
}

/// An API server stores deeper nests than serde_json reads. Such a part becomes a text that fits no type, so only its
/// own object is reported as malformed.
fn parse_by_field(text: &str) -> Option<Value> {
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(text).ok()?;
    let read = |(field, part): (String, &RawValue)| {
        // `managedFields` mirrors the nest.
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
        RawObject::new(&kind, serde_json::from_str(text).unwrap()).unwrap().read()
    }

    #[test]
    fn only_the_objects_own_managed_fields_are_left_out() {
        let inner = json!({"metadata": {"managedFields": 1}});
        let sent = json!({"metadata": {"name": "a\"b", "managedFields": [{"f:spec": {}}]}, "spec": inner});
        let kept = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a\"b"}, "spec": inner});
        assert_eq!(read(&sent.to_string()), kept);
        assert_eq!(parse("[]"), None);
    }

    #[test]
    fn an_object_that_nests_too_deeply_keeps_its_metadata() {
        let deep = format!("{}1{}", r#"{"a":"#.repeat(500), "}".repeat(500));
        let object =
            read(&format!(r#"{{"metadata":{{"name":"a","uid":"u","managedFields":[{deep}]}},"spec":{deep}}}"#));
        assert_eq!((&object["metadata"]["uid"], &object["spec"]), (&json!("u"), &json!(TOO_DEEP)));
    }
}
