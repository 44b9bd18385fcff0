//! The Azure DevOps client: an agent pool's queue and its registered agents. It knows no Kubernetes.
//!
//! It follows no redirect and no link, believes only a 200 with JSON, and obeys the service's throttling signals.

#[cfg(test)]
mod checks;
mod client;
mod demands;
mod error;
mod model;
mod organization;
mod pace;

pub use client::{Client, Observer, Proxy, Removal, Route, Token};
pub use demands::Capabilities;
pub use error::Error;
pub use model::{Agent, Job, PoolId};
pub use organization::Organization;
pub use pace::Pace;
