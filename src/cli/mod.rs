//! The command lines of our programs. Each module's `main` is that program.

pub mod bundle;
mod kubeconfig;
pub mod kubefedctl;
mod output;
pub mod paddock;
