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
mod transport;
mod version;

pub use client::{Client, Observer, Removal, Token};
pub use demands::{Capabilities, Demands, is_tool};
pub use error::Error;
pub use model::{Agent, Job, PoolId};
pub use organization::Organization;
pub use pace::Pace;
pub use transport::{Authorities, Proxy, Route, Transport, Via};
pub use version::Version;
