//! The agents' pod: a typed base of ours, with the team's own JSON merged over it.
//!
//! Digests of the result decide when pods are replaced. So any change to it rolls every agent at the next upgrade,
//! which the snapshots of `paddock render` guard against.

mod agent;
mod environment;
mod single_use;
mod template;
mod trust;

pub use agent::{Inputs, Lifetime, default_image, template};
pub use environment::config_map;
pub use single_use::{AgentPod, single_use};
pub use template::PodTemplate;
