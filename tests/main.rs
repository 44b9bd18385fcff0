//! Tests of the built programs, a module per capability.

mod agent_image;
mod architecture;
mod azure_stand_in;
mod azure_survey;
mod builtin;
mod bundle;
mod cdtarget;
mod chaos;
mod compatibility;
mod demos;
mod docs;
mod gateway;
mod install;
mod kubefed;
mod monitoring;
mod myapp;
mod recipes;
mod runtime;
mod summary;
