//! Tests of the built programs, a module per capability.

mod agent_image;
mod azure_stand_in;
mod bundle;
mod cdtarget;
mod kubefed;
mod myapp;
