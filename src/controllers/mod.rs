//! The controllers. None imports another.

pub mod kubefed;

use crate::runtime::Controller;

pub const ALL: &[Controller] = &[];
