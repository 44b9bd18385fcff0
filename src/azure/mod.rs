//! The Azure DevOps client: an agent pool's queue and its registered agents. It knows nothing about Kubernetes.
//!
//! It follows no redirect and no link, believes only a 200 with JSON, and obeys the service's throttling signals.

#[cfg(test)]
mod checks;
mod client;
mod demands;
pub mod entra;
mod error;
mod model;
mod organization;
mod pace;
mod token;
mod transport;
mod version;

pub use client::{Client, Login, Removal};
pub use demands::{Capabilities, Demands, is_tool};
pub use error::{Error, SignInFailure};
pub use model::{Agent, Job, PoolId};
pub use organization::Organization;
pub use pace::Pace;
pub use token::Token;
pub use transport::{Authorities, Observer, Proxy, Route, Transport, Via};
pub use version::Version;
