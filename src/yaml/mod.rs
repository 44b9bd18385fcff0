//! The one place that reads and writes YAML.
//!
//! Reading follows kubectl, so that a file means here what it means to a cluster, and remembers the line of every
//! field. Writing gives text that kubectl reads back as the same value.

mod decode;
mod document;
mod location;
mod mark;
mod read_back;
mod scalar;
mod shape;
#[cfg(test)]
mod tests;
mod tree;
mod write;

use std::{fs::File, io::Read, path::Path};

pub use decode::MAX_BYTES;
pub use document::{Document, Node};
pub use location::{Error, Location};
pub use read_back::read_back;
pub use shape::{Misfit, misfits};
pub use tree::Stream;
pub use write::{to_inline, to_stream, to_string};

const MAX_DOCUMENTS: usize = 10_000;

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
    match documents.get(MAX_DOCUMENTS) {
        Some(first_over) => {
            Err(first_over.root().error(format!("the file holds over {MAX_DOCUMENTS} objects; split it")))
        }
        None => Ok(documents),
    }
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
