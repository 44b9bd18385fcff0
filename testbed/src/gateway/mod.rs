//! The built gateway, and the hosts that it is tried against.

mod hello;
mod process;
mod proxy;
mod web;

pub use hello::{client_hello, in_records};
pub use process::{Gateway, Replica, bridge};
pub use proxy::CompanyProxy;
pub use web::Web;
