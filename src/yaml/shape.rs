//! Checks a document against the fields and types of a JSON Schema, as `schemars` writes them for Kubernetes' types.

use serde_json::Value;

use super::document::Node;

pub enum Misfit<'s> {
    /// What the value should be, such as "a list".
    WrongType(&'static str),
    Missing,
    /// Its name, and the fields that its mapping may have.
    Unknown {
        name: String,
        known: Vec<&'s str>,
    },
}

/// Each field of `node` that does not fit `schema`, whose references lead to its own `$defs`. A null fits anything.
pub fn misfits<'a, 's>(
    node: &Node<'a>,
    schema: &'s Value,
    is_quantity: fn(&str) -> bool,
) -> Vec<(Node<'a>, Misfit<'s>)> {
    let mut walk = Walk { definitions: &schema["$defs"], is_quantity, found: Vec::new() };
    walk.check(node, schema);
    walk.found
}

struct Walk<'a, 's> {
    definitions: &'s Value,
    is_quantity: fn(&str) -> bool,
    found: Vec<(Node<'a>, Misfit<'s>)>,
}

impl<'a, 's> Walk<'a, 's> {
    fn check(&mut self, node: &Node<'a>, schema: &'s Value) {
        let (value, reference) = (node.value(), schema["$ref"].as_str().and_then(|it| it.rsplit('/').next()));
        let (fits, wanted) = match (reference, schema["type"].as_str()) {
            _ if node.is_absent() => return,
            (Some(name), _)
                if name.ends_with("Quantity") && value.as_str().is_some_and(|it| !(self.is_quantity)(it)) =>
            {
                return self.found.push((node.clone(), Misfit::WrongType("a quantity, such as 500m or 4Gi")));
            }
            // The schema declares these two as strings, but numbers are valid too.
            (Some(name), _) if name.ends_with("Quantity") || name.ends_with("IntOrString") => {
                (value.is_string() || value.is_number(), "a number or text")
            }
            (Some(name), _) => return self.check(node, &self.definitions[name]),
            (_, Some("object")) => (value.is_object(), "a mapping"),
            (_, Some("array")) => (value.is_array(), "a list"),
            (_, Some("string")) => (value.is_string(), "text; put it in quotes"),
            (_, Some("integer")) => (value.is_i64(), "a whole number"),
            (_, Some("boolean")) => (value.is_boolean(), "true or false"),
            _ => return,
        };
        if !fits {
            return self.found.push((node.clone(), Misfit::WrongType(wanted)));
        }
        let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        self.found.extend(required.map(|name| node.get(name)).filter(Node::is_absent).map(|it| (it, Misfit::Missing)));
        node.items().for_each(|item| self.check(&item, &schema["items"]));
        for (name, field) in node.fields() {
            match (&schema["properties"][name], schema["properties"].as_object()) {
                (Value::Null, Some(known)) => {
                    let known = known.keys().map(String::as_str).collect();
                    self.found.push((field, Misfit::Unknown { name: name.to_owned(), known }));
                }
                (Value::Null, None) => self.check(&field, &schema["additionalProperties"]),
                (schema, _) => self.check(&field, schema),
            }
        }
    }
}
