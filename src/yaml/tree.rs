//! Builds values, with their line numbers, from the parser's events.

use std::{collections::HashMap, sync::Arc};

use serde::de::IgnoredAny;
use serde_json::{Map, Value};
use serde_saphyr::granit_parser::{Event, Options, Parser, ScalarStyle, StrInput, Tag};

use super::{Document, Error, Location, MAX_BYTES, decode, mark::Mark, scalar};

const MAX_DEPTH: usize = 128;
/// A small value takes a hundred times its text once it is parsed, so the limit on bytes does not bound memory.
const MAX_VALUES: usize = 500_000;
/// Anchors and aliases may copy as much as a file may hold, counting this many bytes for each value.
const VALUE_WEIGHT: usize = 64;

const NO_BREAK_SPACE: &str = "this line has a no-break space (U+00A0); replace it with a plain one";

/// A file exactly as it is written: a `kind: List` is not unpacked, and if a key is repeated, its last value wins.
pub struct Stream {
    pub documents: Vec<Document>,
    pub repeated_keys: Vec<Error>,
}

impl Stream {
    pub fn parse(file: &str, bytes: &[u8]) -> Result<Self, Error> {
        parse(file, &decode::text(file, bytes)?)
    }
}

#[derive(Clone)]
struct Subtree {
    value: Value,
    mark: Mark,
    depth: usize,
    weight: usize,
}

impl Subtree {
    fn new(value: Value, line: usize) -> Self {
        let weight = VALUE_WEIGHT + value.as_str().map_or(0, str::len);
        Self { value, mark: Mark { line, ..Mark::default() }, depth: 1, weight }
    }

    fn count(&mut self, child: &Subtree) {
        self.depth = self.depth.max(child.depth + 1);
        self.weight += child.weight;
    }
}

fn parse(file: &str, text: &str) -> Result<Stream, Error> {
    let file = Arc::from(file);
    let mut stream = Stream { documents: Vec::new(), repeated_keys: Vec::new() };
    let (mut lines_before, mut spent) = (0, Spent::default());
    let mut previous = "";
    for part in json_values(text).unwrap_or_else(|| vec![text]) {
        lines_before += std::mem::replace(&mut previous, part).matches('\n').count();
        let mut options = Options::default();
        options.emit_comments = false;
        options.block_scalar_eof_without_line_feed = true;
        let parser = Parser::new_from_str_with_options(part, options);
        let (stream, spent) = (&mut stream, &mut spent);
        Builder { file: &file, text: part, parser, lines_before, anchors: HashMap::new(), spent, stream }
            .documents()?;
    }
    stream.repeated_keys.sort_by_key(|error| error.location.line);
    Ok(stream)
}

/// kubectl and opm also read JSON objects that follow each other with nothing between, which is not YAML.
fn json_values(text: &str) -> Option<Vec<&str>> {
    if !text.trim_start().starts_with('{') {
        return None;
    }
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let (mut parts, mut start) = (Vec::new(), 0);
    while let Some(value) = values.next() {
        value.ok()?;
        parts.push(text.get(start..values.byte_offset())?);
        start = values.byte_offset();
    }
    Some(parts)
}

/// Looks for the usual damage from pasting out of a web page or a chat, on the line where parsing failed or the line
/// before.
fn likely_cause(text: &str, line: usize) -> Option<(usize, &'static str)> {
    let cause = |text: &str| {
        let indent = &text[..text.len() - text.trim_start().len()];
        if text.starts_with("```") {
            Some("remove the Markdown fence (```)")
        } else if indent.contains('\t') {
            Some("indent with spaces, not tabs")
        } else {
            (indent.contains('\u{A0}') || text.contains(":\u{A0}") || text.contains("-\u{A0}"))
                .then_some(NO_BREAK_SPACE)
        }
    };
    (1..)
        .zip(text.lines())
        .take(line)
        .skip(line.saturating_sub(2))
        .find_map(|(number, text)| Some((number, cause(text)?)))
}

/// How much of its limits a file has used.
#[derive(Default)]
struct Spent {
    values: usize,
    /// The weight of what anchors and aliases have copied.
    copied: usize,
}

struct Builder<'a> {
    file: &'a Arc<str>,
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    lines_before: usize,
    anchors: HashMap<usize, Subtree>,
    spent: &'a mut Spent,
    stream: &'a mut Stream,
}

impl<'a> Builder<'a> {
    fn documents(mut self) -> Result<(), Error> {
        loop {
            match self.next()? {
                (Event::StreamEnd, _) => return Ok(()),
                (event, line) if event.is_node() => {
                    let Subtree { value, mark, .. } = self.value(event, line, 1)?;
                    if !value.is_null() {
                        self.stream.documents.push(Document { value, mark, file: self.file.clone() });
                    }
                }
                _ => {}
            }
        }
    }

    fn next(&mut self) -> Result<(Event<'a>, usize), Error> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => Ok((event, self.lines_before + span.start.line())),
            Some(Err(error)) => {
                let (line, reason) = likely_cause(self.text, error.marker().line())
                    .map_or_else(|| (error.marker().line(), error.info()), |(line, cause)| (line, cause.to_owned()));
                Err(self.error(self.lines_before + line, format!("invalid YAML: {reason}")))
            }
            None => Ok((Event::StreamEnd, self.lines_before)),
        }
    }

    fn error(&self, line: usize, message: impl Into<String>) -> Error {
        Location::line(self.file, line).error(message)
    }

    /// A `tree` that is not a key.
    fn value(&mut self, event: Event<'a>, line: usize, depth: usize) -> Result<Subtree, Error> {
        self.spent.values += 1;
        match self.spent.values > MAX_VALUES {
            true => Err(self.error(line, format!("the file holds over {MAX_VALUES} values; split it"))),
            false => self.tree(event, line, depth),
        }
    }

    fn tree(&mut self, event: Event<'a>, line: usize, depth: usize) -> Result<Subtree, Error> {
        self.check_depth(depth, line)?;
        let anchor = event.anchor_id();
        let tree = match event {
            Event::Scalar(text, style, _, tag) => self.scalar(&text, style, tag.as_deref(), line)?,
            Event::SequenceStart(..) => self.sequence(line, depth)?,
            Event::MappingStart(..) => self.mapping(line, depth)?,
            Event::Alias(id) => self.alias(id, line, depth)?,
            _ => return Err(self.error(line, "invalid YAML: a value is missing")),
        };
        if let Some(id) = anchor {
            self.charge(tree.weight, line)?;
            self.anchors.insert(id, tree.clone());
        }
        Ok(tree)
    }

    fn check_depth(&self, depth: usize, line: usize) -> Result<(), Error> {
        match depth > MAX_DEPTH {
            true => Err(self.error(line, format!("values are nested more than {MAX_DEPTH} deep"))),
            false => Ok(()),
        }
    }

    fn charge(&mut self, weight: usize, line: usize) -> Result<(), Error> {
        self.spent.copied += weight;
        match self.spent.copied > MAX_BYTES {
            true => Err(self.error(line, format!("aliases expand to over {} MiB; use fewer", MAX_BYTES >> 20))),
            false => Ok(()),
        }
    }

    fn alias(&mut self, id: usize, line: usize, depth: usize) -> Result<Subtree, Error> {
        let tree = self.anchors.get(&id).cloned().ok_or_else(|| self.error(line, "this alias is inside its anchor"))?;
        self.check_depth(depth + tree.depth - 1, line)?;
        self.charge(tree.weight, line)?;
        Ok(tree)
    }

    fn scalar(&self, text: &str, style: ScalarStyle, tag: Option<&Tag>, line: usize) -> Result<Subtree, Error> {
        // The no-break space would become part of a key or a string, although it looks like indentation or a list item.
        if style == ScalarStyle::Plain && text.trim_start_matches('-').starts_with('\u{A0}') {
            return Err(self.error(line, NO_BREAK_SPACE));
        }
        let typed = match tag {
            Some(tag) => matches!(tag.core_suffix(), Some("int" | "float" | "bool" | "null")),
            None => style == ScalarStyle::Plain,
        };
        let value = if typed { scalar::resolve(text) } else { Some(text.into()) };
        let value =
            value.ok_or_else(|| self.error(line, format!("Kubernetes has no number {text}; put it in quotes")))?;
        let mut tree = Subtree::new(value, line);
        tree.mark.spelling = (tree.value.is_number() || tree.value.is_boolean()).then(|| text.into());
        Ok(tree)
    }

    fn sequence(&mut self, line: usize, depth: usize) -> Result<Subtree, Error> {
        let (mut tree, mut items) = (Subtree::new(Value::Null, line), Vec::new());
        loop {
            let item = match self.next()? {
                (Event::SequenceEnd, _) => return Ok(Subtree { value: items.into(), ..tree }),
                (event, line) => self.value(event, line, depth + 1)?,
            };
            tree.count(&item);
            items.push(item.value);
            tree.mark.items.push(item.mark);
        }
    }

    fn mapping(&mut self, line: usize, depth: usize) -> Result<Subtree, Error> {
        let (mut tree, mut fields, mut merged) = (Subtree::new(Value::Null, line), Map::new(), Vec::new());
        let mut marks = Vec::new();
        loop {
            let (event, line) = self.next()?;
            if event == Event::MappingEnd {
                break;
            }
            let merges = event.scalar() == Some(("<<", ScalarStyle::Plain));
            let key = self.key(event, line, depth)?;
            let (event, value_line) = self.next()?;
            let field = self.value(event, value_line, depth + 1)?;
            tree.count(&field);
            tree.weight += key.len();
            if merges {
                match field.value {
                    Value::Array(sources) => merged.extend(sources.into_iter().zip(field.mark.items)),
                    source => merged.push((source, field.mark)),
                }
                continue;
            }
            marks.push((key.clone(), Mark { line, ..field.mark }));
            fields.insert(key, field.value);
        }
        marks.sort_by(|(one, _), (other, _)| one.cmp(other));
        if marks.len() > fields.len() {
            self.keep_last_of_repeated(&mut marks);
        }
        let has_merges = !merged.is_empty();
        for (source, mark) in merged {
            let Value::Object(source) = source else {
                return Err(self.error(mark.line, "<< takes a mapping or a list of mappings"));
            };
            marks.extend(mark.fields.into_iter().filter(|(key, _)| !fields.contains_key(key)));
            for (key, value) in source {
                fields.entry(key).or_insert(value);
            }
        }
        if has_merges {
            marks.sort_by(|(one, _), (other, _)| one.cmp(other));
        }
        tree.mark.fields = marks.into();
        Ok(Subtree { value: fields.into(), ..tree })
    }

    /// `marks` are sorted by key, and those of one key are in the order of their lines.
    fn keep_last_of_repeated(&mut self, marks: &mut Vec<(String, Mark)>) {
        marks.dedup_by(|(key, later), (earlier_key, earlier)| {
            let is_repeated = key == earlier_key;
            if is_repeated {
                let message = format!(
                    "{key:?} is already set on line {}; remove one, or separate documents with ---",
                    earlier.line
                );
                self.stream.repeated_keys.push(self.error(later.line, message));
                std::mem::swap(earlier, later);
            }
            is_repeated
        });
    }

    fn key(&mut self, event: Event<'a>, line: usize, depth: usize) -> Result<String, Error> {
        match self.tree(event, line, depth + 1)?.value {
            Value::String(key) => Ok(key),
            key @ (Value::Bool(_) | Value::Number(_)) => Ok(key.to_string()),
            _ => Err(self.error(line, "a key must be text; put quotes around text that starts with { or [")),
        }
    }
}
