//! The agents' pod: a typed base of ours, with the team's own JSON merged over it.
//!
//! Digests of the pod in its `Format::Original` decide when pods are replaced. So any change to that format rolls every
//! agent at the next upgrade. The snapshots of `paddock render` guard against such changes.

mod agent;
mod cache;
mod capabilities;
mod environment;
mod folders;
mod gateway;
mod proxy_variables;
mod registration;
mod restricted;
mod single_use;
mod template;
mod trust;
mod variable;

pub use agent::{Format, Inputs, Lifetime, default_image, template};
pub use capabilities::{capabilities, overwritten_capability};
pub use environment::config_map;
pub use gateway::{Gateway, uses_gateway};
pub use registration::isolate_token;
pub use single_use::{AgentPod, single_use};
pub use template::PodTemplate;
