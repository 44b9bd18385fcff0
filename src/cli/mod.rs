//! The command lines of our programs. Each module's `main` is that program.

pub mod bundle;
pub mod kubefedctl;
mod output;
pub mod paddock;
