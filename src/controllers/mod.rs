//! The controllers. None imports another.

pub mod cdtarget;
pub mod kubefed;
pub mod myapp;

use crate::runtime::Controller;

pub const ALL: &[Controller] =
    &[cdtarget::CONTROLLER, myapp::CONTROLLER, kubefed::OPERATOR, kubefed::CONTROL_PLANE, kubefed::WEBHOOK];
