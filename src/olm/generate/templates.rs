//! Renders Handlebars templates into YAML, in such a way that no text can break out of its field.
//!
//! Handlebars outputs only the template's own YAML: each `{{text}}` and `{{yaml value}}` leaves a marker, and the
//! markers are replaced after the YAML has been parsed. Expressions can therefore appear anywhere: bare, in quotes, or
//! inside other text.

use std::{path::Path, sync::Arc};

use handlebars::{Context, Handlebars, Helper, HelperResult, Output, RenderContext, RenderErrorReason};
use parking_lot::Mutex;
use serde_json::{Map, Value};

use super::template_limits;
use crate::{
    olm::tree,
    yaml::{self, Location},
};

pub const CSV: &str = "clusterserviceversion.yaml.hbs";
pub const ANNOTATIONS: &str = "annotations.yaml.hbs";
pub const SCORECARD: &str = "scorecard.yaml.hbs";

pub const BUILT_IN: [(&str, &str); 3] = [
    (CSV, include_str!("../../../templates/clusterserviceversion.yaml.hbs")),
    (ANNOTATIONS, include_str!("../../../templates/annotations.yaml.hbs")),
    (SCORECARD, include_str!("../../../templates/scorecard.yaml.hbs")),
];

/// A marker is the number of a value, between two characters from Unicode's private use area.
const OPEN: char = '\u{E000}';
const CLOSE: char = '\u{E001}';

pub struct Templates(Vec<Template>);

struct Template {
    name: &'static str,
    file: String,
    text: String,
}

impl Templates {
    /// Loads the built-in templates, replacing those that `folder` has a file for.
    pub fn load(folder: Option<&Path>) -> Result<Self, yaml::Error> {
        let mut all =
            BUILT_IN.map(|(name, text)| Template { name, file: format!("<built-in>/{name}"), text: text.to_owned() });
        let Some(folder) = folder else { return Ok(Self(all.into())) };
        let known = format!("the templates are {CSV}, {ANNOTATIONS} and {SCORECARD}");
        let names = tree::list(folder, &|name| name.ends_with(".hbs"))?;
        if names.is_empty() {
            return Err(Location::file(folder.display().to_string()).error(format!("no template is here; {known}")));
        }
        for name in names {
            let path = folder.join(&name);
            let file = path.display().to_string();
            let template = all.iter_mut().find(|template| template.name == name);
            let template = template.ok_or_else(|| Location::file(&file).error(format!("unknown name; {known}")))?;
            (template.file, template.text) = (file, yaml::read_text(&path)?);
        }
        Ok(Self(all.into()))
    }

    /// Renders a template. Returns `None` if the output contains no document.
    pub fn render(&self, name: &str, context: &Value) -> Result<Option<Value>, yaml::Error> {
        let Template { file, text, .. } =
            self.0.iter().find(|template| template.name == name).expect("a built-in name");
        let at = |line| Location { file: file.clone(), line };
        let values = Arc::new(Mutex::new(Vec::new()));
        let mut engine = engine(&values);
        engine
            .register_template_string(name, text)
            .map_err(|error| at(error.pos().map(|(line, _)| line)).error(error.reason().to_string()))?;
        engine.get_template(name).map_or(Ok(()), template_limits::check).map_err(|reason| at(None).error(reason))?;
        let rendered =
            engine.render(name, context).map_err(|error| at(error.line_no).error(error.reason().to_string()))?;
        match &yaml::parse(&format!("{file} (rendered)"), rendered)?[..] {
            [] => Ok(None),
            [only] => Ok(Some(fill(&only.value, &values.lock()))),
            [_, second, ..] => Err(second.root().error("a template must render only one document")),
        }
    }
}

fn engine(values: &Arc<Mutex<Vec<Value>>>) -> Handlebars<'static> {
    let values = values.clone();
    let mark = move |value: Value| {
        let mut values = values.lock();
        values.push(value);
        format!("{OPEN}{}{CLOSE}", values.len() - 1)
    };
    let mark_text = mark.clone();
    let mark_value = move |call: &Helper,
                           _: &Handlebars,
                           _: &Context,
                           _: &mut RenderContext,
                           out: &mut dyn Output|
          -> HelperResult {
        let argument = call.param(0).ok_or(RenderErrorReason::ParamNotFoundForIndex("yaml", 0))?;
        if argument.is_value_missing() {
            return Err(RenderErrorReason::MissingVariable(argument.relative_path().cloned()).into());
        }
        Ok(out.write(&mark(argument.value().clone()))?)
    };
    let mut engine = Handlebars::new();
    engine.set_strict_mode(true);
    engine.register_escape_fn(move |text| mark_text(text.into()));
    engine.register_helper("yaml", Box::new(mark_value));
    engine
}

/// Replaces markers with their values. A field with a literal key is omitted if its marker's value is empty.
fn fill(template: &Value, values: &[Value]) -> Value {
    match template {
        Value::String(text) => match text.strip_prefix(OPEN).and_then(|rest| marked(rest, values)) {
            Some((value, "")) => value.clone(),
            _ => fill_text(text, values).into(),
        },
        Value::Array(items) => items.iter().map(|item| fill(item, values)).collect(),
        Value::Object(fields) => {
            let mut filled = Map::new();
            for (key, field) in fields {
                let value = fill(field, values);
                if !is_empty(&value) || value == *field && !field.is_null() || key.contains(OPEN) {
                    filled.insert(fill_text(key, values), value);
                }
            }
            filled.into()
        }
        scalar => scalar.clone(),
    }
}

fn fill_text(text: &str, values: &[Value]) -> String {
    let mut pieces = text.split(OPEN);
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match marked(piece, values) {
            Some((Value::String(text), rest)) => filled.extend([text.as_str(), rest]),
            Some((value, rest)) => filled.extend([yaml::to_inline(value).as_str(), rest]),
            None => filled.extend([OPEN.to_string().as_str(), piece]),
        }
    }
    filled
}

/// Takes the text after an `OPEN`, and returns the marker's value and the text after the marker.
fn marked<'a>(text: &'a str, values: &'a [Value]) -> Option<(&'a Value, &'a str)> {
    let (number, rest) = text.split_once(CLOSE)?;
    Some((values.get(number.parse::<usize>().ok()?)?, rest))
}

pub fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}
