//! Resource types, a module per API group. No I/O happens here.

pub mod cdtarget;
pub mod kubefed;
pub mod myapp;
pub mod names;

/// The items of a field that should be a list; none if it is anything else.
pub fn items(list: &serde_json::Value) -> std::slice::Iter<'_, serde_json::Value> {
    list.as_array().map_or(&[][..], Vec::as_slice).iter()
}
