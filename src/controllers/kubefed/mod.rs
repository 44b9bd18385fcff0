//! KubeFed.

pub mod kinds;
