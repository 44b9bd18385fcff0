//! Writes values in kubectl's style. Text is quoted wherever a YAML 1.1 or 1.2 reader might take it for something else.

use serde_json::{Map, Value};

use super::scalar;

/// A longer key must be written after `? `.
const MAX_SIMPLE_KEY: usize = 1000;

/// One document, with keys in order.
pub fn to_string(value: &Value) -> String {
    let mut out = String::new();
    match value {
        Value::String(_) => out = to_inline(value) + "\n",
        _ => write(&mut out, value, 0),
    }
    out
}

/// Documents with `---` between them.
pub fn to_stream<'a>(values: impl IntoIterator<Item = &'a Value>) -> String {
    values.into_iter().map(to_string).collect::<Vec<_>>().join("---\n")
}

/// The value on one line, with all text in quotes, so that it is valid anywhere in a document.
pub fn to_inline(value: &Value) -> String {
    match value {
        Value::String(text) => quoted(text),
        Value::Array(items) => format!("[{}]", items.iter().map(to_inline).collect::<Vec<_>>().join(", ")),
        Value::Object(fields) => {
            let field = |(key, value): (&String, _)| {
                let key = quoted(key);
                format!("{}{key}: {}", if key.len() > MAX_SIMPLE_KEY { "? " } else { "" }, to_inline(value))
            };
            format!("{{{}}}", fields.iter().map(field).collect::<Vec<_>>().join(", "))
        }
        scalar => scalar.to_string(),
    }
}

/// Writes from where `out` ends to the end of a line. Further lines start at `indent`.
fn write(out: &mut String, value: &Value, indent: usize) {
    match value {
        Value::Object(fields) if !fields.is_empty() => mapping(out, fields, indent),
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                pad(out, if index == 0 { 0 } else { indent });
                out.push_str("- ");
                write(out, item, indent + 2);
            }
        }
        Value::String(text) if fits_block(text) => {
            out.push_str(if text.ends_with('\n') { "|\n" } else { "|-\n" });
            for line in text.lines() {
                pad(out, if line.is_empty() { 0 } else { indent });
                out.extend([line, "\n"]);
            }
        }
        Value::String(text) => out.extend([&one_line(text), "\n"]),
        other => out.extend([&to_inline(other), "\n"]),
    }
}

fn mapping(out: &mut String, fields: &Map<String, Value>, indent: usize) {
    for (index, (key, value)) in fields.iter().enumerate() {
        pad(out, if index == 0 { 0 } else { indent });
        let key = one_line(key);
        if key.len() > MAX_SIMPLE_KEY {
            out.extend(["? ", &key, "\n"]);
            pad(out, indent);
        } else {
            out.push_str(&key);
        }
        let own_line = match value {
            Value::Object(fields) if !fields.is_empty() => Some(indent + 2),
            Value::Array(items) if !items.is_empty() => Some(indent),
            _ => None,
        };
        out.push_str(if own_line.is_some() { ":\n" } else { ": " });
        pad(out, own_line.unwrap_or(0));
        write(out, value, own_line.unwrap_or(indent + 2));
    }
}

fn pad(out: &mut String, width: usize) {
    out.extend(std::iter::repeat_n(' ', width));
}

fn one_line(text: &str) -> String {
    if is_plain(text) { text.to_owned() } else { quoted(text) }
}

fn is_plain(text: &str) -> bool {
    let is_flag = text.starts_with("--") && text[2..].starts_with(|c: char| c.is_ascii_alphabetic());
    // Other readers see dates, times and base-60 numbers in `2024-01-02` and `1:30`.
    let may_be_number = text.starts_with(|c: char| c.is_ascii_digit()) && text.contains([':', '-', '_', ',']);
    (is_flag || text.starts_with(|c: char| c.is_alphanumeric() || "/_$(".contains(c)))
        && !may_be_number
        && !is_wide_integer(text)
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !text.contains(" #")
        && !text.contains(needs_escape)
        && scalar::resolve(text).is_some_and(|value| value.is_string())
}

/// kubectl reads an integer of more than 64 bits as text, but serde_yaml goes up to 128.
fn is_wide_integer(text: &str) -> bool {
    [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().any(|(prefix, radix)| {
        text.strip_prefix(prefix)
            .is_some_and(|digits| !digits.starts_with('+') && u128::from_str_radix(digits, radix).is_ok())
    })
}

fn fits_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with(char::is_whitespace)
        && !text.ends_with("\n\n")
        && !text.split('\n').any(|line| line.ends_with(' ') || line.contains(needs_escape))
}

fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{FEFF}' | '\u{FFFE}' | '\u{FFFF}')
}

fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\n' => out.push_str("\\n"),
            '\t' => out.push_str("\\t"),
            _ if needs_escape(c) => out.push_str(&format!("\\u{:04X}", u32::from(c))),
            _ => out.push(c),
        }
    }
    out + "\""
}
