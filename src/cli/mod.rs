//! The command lines of our programs. Each module's `main` is that program.

mod output;
pub mod paddock;
