//! The bundle builder. It reads plain Kubernetes manifests and knows no controller, so it packages any operator.
//!
//! ```text
//! manifests + package file ─generate─▶ bundle ─image─▶ registry
//!                                      │ │ └─catalog─▶ file-based catalog ─image─▶ registry
//!                               validate diff
//! ```

pub mod accept;
pub mod bundle;
pub mod catalog;
pub mod community;
mod crd;
pub mod diff;
pub mod edges;
pub mod finding;
pub mod generate;
pub mod image;
mod image_mentions;
pub mod init;
mod names;
mod pattern;
pub mod range;
pub mod tree;
pub mod validate;
pub mod version;

pub use validate::admission::faults as schema_faults;
