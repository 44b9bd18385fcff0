//! A parsed document, and a cursor into it that knows its path and line.

use std::{fmt::Display, sync::Arc};

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::{Path, Segment};

use super::{Error, Location, mark::Mark};

const MAX_ERRORS: usize = 50;

/// One YAML document, with the line of each of its fields.
#[derive(Clone, Debug)]
pub struct Document {
    pub value: Value,
    pub(super) file: Arc<str>,
    pub(super) mark: Mark,
}

impl Document {
    pub fn root(&self) -> Node<'_> {
        Node::new(&self.file, &self.value, &self.mark)
    }

    /// The field at a path such as `spec.ip[2]`. An absent field is null, and has the line of its nearest parent.
    pub fn at(&self, path: &str) -> Node<'_> {
        self.root().at(path)
    }

    /// The object's `kind`, or an empty string.
    pub fn kind(&self) -> &str {
        self.value["kind"].as_str().unwrap_or_default()
    }

    /// The object's `metadata.name`, or an empty string.
    pub fn name(&self) -> &str {
        self.value["metadata"]["name"].as_str().unwrap_or_default()
    }

    /// See [`Node::parse`].
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Error> {
        self.root().parse()
    }

    /// Like [`Node::parse_as_text`], but removes each invalid field and continues, to find all errors.
    pub fn salvage_as_text<T: DeserializeOwned + Default>(&mut self) -> (T, Vec<Error>) {
        let mut errors = Vec::new();
        loop {
            let (error, path) = match self.root().deserialize(cleaned(&self.value, Some(&self.mark))) {
                Ok(parsed) => return (parsed, errors),
                Err(fault) => *fault,
            };
            errors.push(error);
            if errors.len() == MAX_ERRORS || !remove(&mut self.value, &path.iter().collect::<Vec<_>>()) {
                return (T::default(), errors);
            }
        }
    }

    /// Gives each key below `place`, a path with slashes, the letter case that a JSON Schema has for it.
    pub fn respell(&mut self, place: &str, schema: &Value) {
        let mut steps = place.split('/').filter(|step| !step.is_empty());
        let found =
            steps.try_fold((&mut self.value, &mut self.mark), |(value, mark), step| match step.parse::<usize>() {
                Ok(index) => value.get_mut(index).zip(mark.items.get_mut(index)),
                Err(_) => value.get_mut(step).zip(mark.field_mut(step)),
            });
        if let Some((value, mark)) = found {
            respell(value, mark, schema);
        }
    }

    /// The items of a `kind: List`, or else the document itself.
    pub(super) fn flatten(self, into: &mut Vec<Document>) {
        let items = self.at("items");
        if self.kind() == "List" && items.is_absent() || self.kind().ends_with("List") && items.value().is_array() {
            items.items().for_each(|item| item.to_document().flatten(into));
        } else {
            into.push(self);
        }
    }
}

/// A field of a document. An absent field is null, and has the line of its nearest parent.
#[derive(Clone, Debug)]
pub struct Node<'a> {
    file: &'a Arc<str>,
    value: &'a Value,
    mark: &'a Mark,
    path: String,
}

impl<'a> Node<'a> {
    fn new(file: &'a Arc<str>, value: &'a Value, mark: &'a Mark) -> Self {
        Self { file, value, mark, path: String::new() }
    }

    pub fn value(&self) -> &'a Value {
        self.value
    }

    pub fn is_absent(&self) -> bool {
        self.value.is_null()
    }

    /// The string here, or an empty one.
    pub fn str(&self) -> &'a str {
        self.value.as_str().unwrap_or_default()
    }

    pub fn is_true(&self) -> bool {
        self.value.as_bool() == Some(true)
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn location(&self) -> Location {
        Location::line(self.file, self.mark.line)
    }

    /// An error that names this field, with its file and line.
    pub fn error(&self, message: impl Display) -> Error {
        let separator = if self.path.is_empty() { "" } else { ": " };
        self.location().error(format!("{}{separator}{message}", self.path))
    }

    /// The field of exactly this name, which may hold dots.
    pub fn get(&self, key: &str) -> Self {
        let path = if self.path.is_empty() { key.to_owned() } else { [&self.path, ".", key].concat() };
        Self { file: self.file, value: &self.value[key], mark: self.mark.field(key).unwrap_or(self.mark), path }
    }

    pub fn item(&self, index: usize) -> Self {
        let path = format!("{}[{index}]", self.path);
        Self { file: self.file, value: &self.value[index], mark: self.mark.items.get(index).unwrap_or(self.mark), path }
    }

    /// The field at a path such as `spec.ip[2]` or `metadata.labels[app.kubernetes.io/name]`.
    pub fn at(&self, path: &str) -> Self {
        let (mut node, mut rest) = (self.clone(), path);
        while !rest.is_empty() {
            let (step, after) = match rest.strip_prefix('[') {
                Some(inside) => inside.split_once(']').unwrap_or((inside, "")),
                None => rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len())),
            };
            node = match step.parse() {
                Ok(index) if !node.value.is_object() => node.item(index),
                _ => node.get(step),
            };
            rest = after.strip_prefix('.').unwrap_or(after);
        }
        node
    }

    /// The items of a list; anything else has none.
    pub fn items(&self) -> impl Iterator<Item = Node<'a>> + use<'a> {
        let list = self.clone();
        (0..self.value.as_array().map_or(0, Vec::len)).map(move |index| list.item(index))
    }

    /// The fields of a mapping, by name; anything else has none.
    pub fn fields(&self) -> impl Iterator<Item = (&'a str, Node<'a>)> + use<'a> {
        let mapping = self.clone();
        self.value.as_object().into_iter().flatten().map(move |(key, _)| (key.as_str(), mapping.get(key)))
    }

    pub fn to_document(&self) -> Document {
        Document { value: self.value.clone(), file: self.file.clone(), mark: self.mark.clone() }
    }

    /// Reads this field as a `T`. As in a cluster, a key with no value counts as absent.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Error> {
        self.deserialize(cleaned(self.value, None)).map_err(|fault| fault.0)
    }

    /// Like [`Node::parse`], for files of our own in which every scalar is text: `1.10` and `on` stay as written.
    pub fn parse_as_text<T: DeserializeOwned>(&self) -> Result<T, Error> {
        self.deserialize(cleaned(self.value, Some(self.mark))).map_err(|fault| fault.0)
    }

    fn deserialize<T: DeserializeOwned>(&self, value: Value) -> Result<T, Box<(Error, Path)>> {
        let error = match serde_path_to_error::deserialize(&value) {
            Ok(parsed) => return Ok(parsed),
            Err(error) => error,
        };
        let field = error.path().iter().fold(self.clone(), |node, segment| match segment {
            Segment::Seq { index } => node.item(*index),
            Segment::Map { key } | Segment::Enum { variant: key } => node.get(key),
            Segment::Unknown => node,
        });
        let explained = match &field.mark.spelling {
            Some(spelling) if takes_as_text::<T>(value, error.path(), spelling) => {
                field.error(format!("{spelling} is read as {}, not as text; write \"{spelling}\"", field.value))
            }
            _ => field.error(error.inner().to_string().replace("a sequence", "a list")),
        };
        Err(Box::new((explained, error.path().clone())))
    }
}

/// Removes the field at `path`. For an item of a list, the whole list is removed, so that no other item changes its
/// index.
fn remove(value: &mut Value, path: &[&Segment]) -> bool {
    match path {
        [Segment::Map { key }, below @ ..] => {
            value.get_mut(key).is_some_and(|field| remove(field, below))
                || value.as_object_mut().is_some_and(|fields| fields.remove(key).is_some())
        }
        [Segment::Seq { index }, below @ ..] => value.get_mut(index).is_some_and(|item| remove(item, below)),
        _ => false,
    }
}

/// Whether a `T` would have no complaint about the field at `path`, if that were `text`.
fn takes_as_text<T: DeserializeOwned>(mut value: Value, path: &Path, text: &str) -> bool {
    let field = path.iter().try_fold(&mut value, |value, segment| match segment {
        Segment::Seq { index } => value.get_mut(index),
        Segment::Map { key } | Segment::Enum { variant: key } => value.get_mut(key),
        Segment::Unknown => Some(value),
    });
    let Some(field) = field else { return false };
    *field = text.into();
    let retried = serde_path_to_error::deserialize::<_, T>(value);
    retried.err().is_none_or(|error| error.path().to_string() != path.to_string())
}

/// `value` without null fields and, if `mark` is given, with numbers and booleans as they were spelt.
fn cleaned(value: &Value, mark: Option<&Mark>) -> Value {
    match value {
        Value::Object(fields) => fields
            .iter()
            .filter(|(_, field)| !field.is_null())
            .map(|(key, field)| (key.clone(), cleaned(field, mark.and_then(|mark| mark.field(key)))))
            .collect(),
        Value::Array(items) => {
            items.iter().enumerate().map(|(index, item)| cleaned(item, mark.and_then(|m| m.items.get(index)))).collect()
        }
        scalar => mark.and_then(|mark| mark.spelling.as_deref()).map_or_else(|| scalar.clone(), Value::from),
    }
}

fn respell(value: &mut Value, mark: &mut Mark, schema: &Value) {
    if let Some(items) = value.as_array_mut() {
        items.iter_mut().zip(&mut mark.items).for_each(|(item, mark)| respell(item, mark, &schema["items"]));
    }
    let Some(fields) = value.as_object_mut() else { return };
    for (name, schema) in schema["properties"].as_object().into_iter().flatten() {
        let written = fields.keys().find(|key| key.eq_ignore_ascii_case(name) && !fields.contains_key(name)).cloned();
        if let Some((written, field)) = written.and_then(|written| fields.remove_entry(&written)) {
            fields.insert(name.clone(), field);
            mark.rename(&written, name);
        }
        if let Some((field, mark)) = fields.get_mut(name).zip(mark.field_mut(name)) {
            respell(field, mark, schema);
        }
    }
}
