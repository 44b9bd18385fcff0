//! What all controllers share. It knows none of their kinds or settings.
//!
//! ```text
//! API server ─watch─▶ Cache ─wakes─▶ Queue ─▶ reconcile ─▶ Children::sync, Resources::report ─▶ API server
//!                       ▲──────────── our own writes are recorded at once ───┘
//! ```
//!
//! Objects travel as JSON, and each cache keeps only the small view that its controller reads. So one
//! client and one watch loop serve every kind, and one malformed object never fails a list.

mod api_error;
mod backoff;
mod cache;
mod children;
mod client;
mod clock;
mod conditions;
mod context;
mod discovery;
mod election;
mod events;
mod halt;
mod in_use;
mod leadership;
mod list;
mod manifest;
mod metrics;
mod names;
mod object;
mod on_demand;
pub mod podset;
mod probes;
mod process;
mod queue;
mod resources;
mod scope;
mod stopwatches;
mod store;
mod string_map;
mod task;
mod upgradeable;
mod warnings;
mod watch;
mod wire;

pub use api_error::ApiError;
pub use backoff::Backoff;
pub use cache::Cache;
pub use children::{Child, Children, Found, Lookup, SyncError, adoption_patch};
pub use client::{Client, Precondition};
pub use conditions::Conditions;
pub use context::Context;
pub use election::Election;
pub use events::Event;
pub use halt::{Class, Halt, Problem};
pub use in_use::InUse;
pub use manifest::Manifest;
pub use metrics::Metrics;
pub use names::{digest, shorten};
pub use object::{Key, Kind, MANAGED_LABEL, Meta};
pub use on_demand::OnDemand;
pub use process::{Process, Runnable};
pub use queue::{Concurrency, Queue};
pub use resources::{Report, Resources};
pub use scope::Scope;
pub use stopwatches::Stopwatches;
pub use store::{Cached, Change, Origin};
pub use string_map::StringMap;
pub use task::Task;
pub use warnings::Warned;
pub use watch::{Health, Watch};
