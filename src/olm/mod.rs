//! The bundle builder. It reads plain Kubernetes manifests and knows no controller, so it packages any operator.
//!
//! ```text
//! manifests + package file ─generate─▶ bundle ─image─▶ registry
//!                                      │ │ └─catalog─▶ file-based catalog ─image─▶ registry
//!                               validate diff
//! ```

pub mod bundle;
pub mod catalog;
pub mod community;
mod crd;
pub mod diff;
pub mod finding;
pub mod generate;
pub mod image;
mod names;
pub mod range;
pub mod tree;
pub mod validate;

pub use validate::schema::faults as schema_faults;
