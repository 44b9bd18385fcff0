//! The one place that reads and writes YAML.
//!
//! Reading follows kubectl, so that a file means here what it means to a cluster, and remembers the line of every
//! field. Writing gives text that kubectl reads back as the same value.

mod decode;
mod node;
mod scalar;
#[cfg(test)]
mod tests;
mod tree;
mod write;

use std::{fmt, fs::File, io::Read, path::Path, sync::Arc};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

pub use node::Node;
use tree::Mark;
pub use write::{to_inline, to_stream, to_string};

/// The largest file that we read.
pub const MAX_BYTES: usize = 16 << 20;

/// A place in a file. `line` counts from 1, and is absent when the whole file is meant.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Location {
    pub file: String,
    pub line: Option<usize>,
}

impl Location {
    pub fn file(file: impl Into<String>) -> Self {
        Self { file: file.into(), line: None }
    }

    fn line(file: &str, line: usize) -> Self {
        Self { file: file.to_owned(), line: Some(line) }
    }

    pub fn error(self, message: impl Into<String>) -> Error {
        Error { location: self, message: message.into() }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}", self.file),
            None => f.write_str(&self.file),
        }
    }
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{location}: {message}")]
pub struct Error {
    pub location: Location,
    pub message: String,
}

/// One YAML document, and where each of its fields stands.
#[derive(Clone, Debug)]
pub struct Document {
    pub value: Value,
    file: Arc<str>,
    mark: Mark,
}

impl Document {
    pub fn root(&self) -> Node<'_> {
        Node::new(&self.file, &self.value, &self.mark)
    }

    /// The field at a path such as `spec.ip[2]`. An absent field is null, and stands where its nearest parent does.
    pub fn at(&self, path: &str) -> Node<'_> {
        self.root().at(path)
    }

    /// The object's `kind`, or nothing.
    pub fn kind(&self) -> &str {
        self.value["kind"].as_str().unwrap_or_default()
    }

    /// The object's `metadata.name`, or nothing.
    pub fn name(&self) -> &str {
        self.value["metadata"]["name"].as_str().unwrap_or_default()
    }

    /// See [`Node::parse`].
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Error> {
        self.root().parse()
    }

    /// The items of a `kind: List`, or else the document itself.
    fn flatten(self, into: &mut Vec<Document>) {
        let items = self.at("items");
        if self.kind() == "List" && items.is_absent() || self.kind().ends_with("List") && items.value().is_array() {
            items.items().for_each(|item| item.to_document().flatten(into));
        } else {
            into.push(self);
        }
    }
}

/// A file just as it is written: lists are not unpacked, and of a repeated key the last counts.
pub struct Stream {
    pub documents: Vec<Document>,
    pub repeated_keys: Vec<Error>,
}

impl Stream {
    pub fn parse(file: &str, bytes: &[u8]) -> Result<Self, Error> {
        tree::parse(file, &decode::text(file, bytes)?)
    }
}

/// Reads the documents of a file, or of standard input if `path` is `-`. See [`parse`].
pub fn read(path: &Path) -> Result<Vec<Document>, Error> {
    parse(&display_name(path), read_bytes(path)?)
}

/// Reads a file that must hold just one document.
pub fn read_one(path: &Path) -> Result<Document, Error> {
    let mut documents = read(path)?.into_iter();
    match (documents.next(), documents.next()) {
        (Some(only), None) => Ok(only),
        (None, _) => Err(Location::file(display_name(path)).error("the file is empty")),
        (_, Some(second)) => Err(second.root().error("a second document starts here; keep one in this file")),
    }
}

/// Parses YAML or JSON. Empty documents are left out, a `kind: List` gives its items, and a repeated key is refused.
pub fn parse(file: &str, bytes: impl AsRef<[u8]>) -> Result<Vec<Document>, Error> {
    let stream = Stream::parse(file, bytes.as_ref())?;
    if let Some(repeated) = stream.repeated_keys.into_iter().next() {
        return Err(repeated);
    }
    let mut documents = Vec::new();
    stream.documents.into_iter().for_each(|document| document.flatten(&mut documents));
    Ok(documents)
}

/// Reads a text file that is not YAML yet, with the same limit and encodings, and with `\n` as its line end.
pub fn read_text(path: &Path) -> Result<String, Error> {
    decode::text(&display_name(path), &read_bytes(path)?)
}

/// Reads a file, or standard input if `path` is `-`, and gives up once it is longer than [`MAX_BYTES`].
pub fn read_bytes(path: &Path) -> Result<Vec<u8>, Error> {
    let name = display_name(path);
    let limit = MAX_BYTES as u64 + 1;
    let mut bytes = Vec::new();
    let outcome = match path == Path::new("-") {
        true => std::io::stdin().take(limit).read_to_end(&mut bytes),
        false => File::open(path).and_then(|file| file.take(limit).read_to_end(&mut bytes)),
    };
    outcome.map_err(|error| Location::file(&name).error(format!("cannot read it: {error}")))?;
    decode::check_size(&name, &bytes)?;
    Ok(bytes)
}

/// The name that a file goes by in messages.
pub fn display_name(path: &Path) -> String {
    if path == Path::new("-") { "<stdin>".to_owned() } else { path.display().to_string() }
}
