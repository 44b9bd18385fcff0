//! The controllers. None imports another.
