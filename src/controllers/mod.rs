//! The controllers. None imports another.

pub mod kubefed;
mod myapp;

use crate::runtime::Controller;

pub const ALL: &[Controller] = &[myapp::CONTROLLER, kubefed::OPERATOR, kubefed::CONTROL_PLANE];
