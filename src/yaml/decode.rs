//! From bytes, as editors and shells save them, to text.

use super::{Error, Location};

/// The largest file that we read.
pub const MAX_BYTES: usize = 16 << 20;

pub fn check_size(file: &str, bytes: &[u8]) -> Result<(), Error> {
    match bytes.len() > MAX_BYTES {
        true => Err(Location::file(file).error(format!("the file is over {} MiB; split it", MAX_BYTES >> 20))),
        false => Ok(()),
    }
}

pub fn text(file: &str, bytes: &[u8]) -> Result<String, Error> {
    check_size(file, bytes)?;
    let mut text = match bytes {
        [0xFF, 0xFE, ..] | [1..=0x7F, 0, ..] => utf16(file, bytes, u16::from_le_bytes)?,
        [0xFE, 0xFF, ..] | [0, 1..=0x7F, ..] => utf16(file, bytes, u16::from_be_bytes)?,
        _ => utf8(file, bytes)?,
    };
    // Files that were joined with `cat` have a byte-order mark at the start of a later line.
    if text.contains('\r') || text.contains('\u{FEFF}') {
        let unmarked = text.trim_start_matches('\u{FEFF}');
        text = unmarked.replace("\r\n", "\n").replace('\r', "\n").replace("\n\u{FEFF}", "\n");
    }
    match text.find('\0') {
        Some(at) => Err(not_text(file, &text.as_bytes()[..at])),
        None => Ok(text),
    }
}

fn utf8(file: &str, bytes: &[u8]) -> Result<String, Error> {
    str::from_utf8(bytes).map(str::to_owned).map_err(|error| not_text(file, &bytes[..error.valid_up_to()]))
}

fn utf16(file: &str, bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Error> {
    let (pairs, rest) = bytes.as_chunks();
    let mut text = String::new();
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(character.map_err(|_| not_text(file, text.as_bytes()))?);
    }
    if rest.is_empty() { Ok(text) } else { Err(not_text(file, text.as_bytes())) }
}

fn not_text(file: &str, before: &[u8]) -> Error {
    let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
    Location::line(file, line).error("this is not UTF-8 or UTF-16 text; save the file as UTF-8")
}
