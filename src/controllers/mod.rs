//! The controllers. None imports another.

use crate::runtime::Controller;

pub const ALL: &[Controller] = &[];
