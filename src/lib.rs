//! A Kubernetes operator for Azure Pipelines agents with restricted egress, with its own OLM bundle builder.
//!
//! The programs are the product: this library exports their entry points and nothing else.

mod api;
mod azure;
pub mod cli;
mod controllers;
mod dns;
mod fence;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod gateway;
mod install;
mod olm;
mod runtime;
mod scaler;
mod tls;
mod yaml;
