//! What all controllers share.
//!
//! ```text
//! API server ─watch─▶ Cache ─wakes─▶ Queue ─▶ reconcile ─▶ Children, status, Events ─▶ API server
//!                       ▲──────────── our own writes are recorded at once ───┘
//! ```
//!
//! Objects travel as JSON, and each cache keeps only the small view that its controller reads. So one
//! client and one watch loop serve every kind, and one malformed object never fails a list.

mod cache;
mod children;
mod client;
mod conditions;
mod context;
mod declaration;
mod events;
mod fingerprint;
mod interner;
mod leader;
mod marks;
mod metrics;
mod names;
mod object;
mod on_demand;
pub mod podset;
mod probes;
mod problem;
mod process;
mod queue;
mod store;
mod task;
mod upgradeable;
mod watch;
mod wire;

pub use cache::Cache;
pub use children::{ChildError, Children, Found, MANAGED_LABEL};
pub use client::{ApiError, Client};
pub use conditions::Conditions;
pub use context::{Context, Scope, Settings};
pub use declaration::{Controller, Package, Permission, Reach};
pub use events::{Events, Severity};
pub use fingerprint::RESTARTED_AT;
pub use interner::Interner;
pub use leader::Election;
pub use marks::Marks;
pub use metrics::Metrics;
pub use names::{digest, shorten};
pub use object::{Key, Kind, Meta, Owner};
pub use on_demand::OnDemand;
pub use problem::{Class, Problem};
pub use process::{Listeners, run};
pub use queue::Queue;
pub use store::{Cached, Change};
pub use task::Task;
pub use watch::{Health, Watch};
