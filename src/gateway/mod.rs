//! The gateway: the agents' name server, and their proxy for hosts that are allowed by name. It decrypts nothing, and
//! does not depend on the CDTarget type.
//!
//! ```text
//! agent ──DNS──────────▶ name_server ──▶ the cluster's DNS, only for internal zones
//!       ──TLS──────────▶ tls ──┐
//!       ──HTTP, CONNECT▶ http ─┴─ dial ─▶ an allowed address of the name, or the company's proxy
//! ```
//!
//! A connection is a `Visit` once the `Directory` has identified its pod and the connection limits have been applied.
//! It becomes a `Passage` once the egress rules have allowed its name and address, and ends when they no longer do.

mod company_proxy;
mod dial;
mod directory;
mod forward;
pub mod hello;
mod http;
mod listeners;
mod log;
mod message;
pub mod name_server;
mod passage;
mod pipe;
mod recorder;
mod refusal;
mod relay;
mod reports;
pub mod request;
mod resolver;
mod run;
mod settings;
mod shared;
mod sockets;
mod tls;
mod tunnel;
mod visit;
mod wire;

pub use company_proxy::CompanyProxy;
pub use directory::{Access, AgentPod, Directory};
pub use listeners::Listeners;
pub use run::run;
pub use settings::{Limits, Settings};
