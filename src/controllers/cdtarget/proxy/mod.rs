//! A team's proxy settings, read once, so that they mean the same to everything that uses them.
//!
//! The entry point of the agent's image reads its variables by the same rules.

mod bypass;
mod reach;
mod settings;

pub use reach::{RECHECK, closed_proxy, look_up};
pub use settings::{Endpoint, Login, PROXY_KEYS, ProxySettings, is_proxy_key, spelling};
