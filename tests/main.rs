//! Tests of the built programs, a module per capability.
