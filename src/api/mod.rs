//! Resource types, a module per API group. No I/O happens here.

pub mod cdtarget;
pub mod kubefed;
pub mod myapp;
pub mod names;
