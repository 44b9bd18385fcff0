//! The controllers. None imports another; they share only how they are declared, set up and deployed.

pub mod cdtarget;
pub mod declaration;
pub mod kubefed;
pub mod myapp;
pub mod operator_pod;
pub mod settings;

use self::declaration::Controller;

pub const ALL: &[Controller] =
    &[cdtarget::CONTROLLER, myapp::CONTROLLER, kubefed::OPERATOR, kubefed::CONTROL_PLANE, kubefed::WEBHOOK];
